//! The loop family, on its shipped rules and on random nests.

mod driver;
mod generator;
mod random;
mod rules;
mod tally;
