//! Computing terms without the solver.
//!
//! A [`Circuit`] gives the value of any term under a model. On it rest two searches for where the solver gives up, as
//! it soon does on multiplication and division: [`try_every_input`], and the [`Sampler`]. Neither handles reals.

mod circuit;
pub mod draw;
mod exhaustive;
mod gate;
mod ieee;
mod invert;
mod sampler;

pub use circuit::Circuit;
pub use exhaustive::try_every_input;
pub use sampler::Sampler;
