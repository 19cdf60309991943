//! Scalar evolution: how values change from one iteration of a loop to the next, and how often loops run.
//!
//! ```c
//! for (int i = 1; i < n; i++)      // counter i0 runs from 1 while n - 1 - i0 >= 0
//!   for (int j = 0; j < i; j++)    // counter i1 runs from 0 while i0 - 1 - i1 >= 0
//!     a[i * n + j] = 0;            // a + 8*n*i0 + 8*i1
//! ```
//!
//! Each loop of a [`Region`] gets a counter that goes up by one, and each integer or address a [`Recurrence`]: a
//! polynomial in the counters and in *parameters*, the values that the region does not change.
//!
//! Machine integers wrap and polynomials do not. So an answer comes with the [`Premises`] under which it is true, such
//! as "`n + 1` fits 32 bits". Nothing is assumed here: the caller proves the premises, tests them, or drops the answer.

mod carried;
mod chunks;
mod comparison;
pub mod delinearization;
mod evolution;
mod extremes;
mod form;
mod inclusive;
mod parameter;
pub mod polynomial;
mod region;
mod strides;
mod tables;
#[cfg(test)]
mod tests;
mod trip_count;

pub use comparison::Gap;
pub use evolution::{Invariants, ScalarEvolution};
pub use extremes::as_extreme;
pub use form::{Assumption, Lookup, Premises, Recurrence, Scope};
pub use parameter::Parameter;
pub use region::{CountedLoop, CountedLoops, Region};
pub use strides::Stride;
pub use tables::{RowValue, Uniform};
pub use trip_count::LoopEdges;
