//! The parts of a nest as the user knows them: by the names and the lines of the source.
//!
//! A name comes from debug info if it can. Any other starts with `%`, so that it is not taken for the source's: the
//! IR's own, or else `%L1` for the counter of the loop at depth 1, `%arg0` for an argument and `%v7` for other values.

mod forms;
mod places;
mod text;
mod values;

pub use forms::{Counter, NestWords};
pub use places::{location_of, number_of};
pub use text::{Comparison, Text, enumerate, quoted};
pub use values::Words;
