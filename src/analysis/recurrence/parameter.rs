//! The symbols of a recurrence other than counters.

use super::polynomial::{Monomial, Polynomial};
use crate::ir::{InstId, Value};

/// An integer that a region does not change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Read as signed, but a truth value as 0 or 1.
    Value(Value),
    /// A count of steps of some bytes between two pointers. The caller must show that it is a whole number.
    Distance { from: Value, to: Value, step: i64 },
    /// An earlier parameter over a positive number. That too must be shown to be whole.
    Quotient { dividend: usize, divisor: i64 },
    /// Of earlier parameters. It lets a bound such as `h * w` be affine.
    Product(Monomial),
    /// How often the second of two affine forms goes into the first, if it is positive and the first not negative.
    Steps([Polynomial; 2]),
    /// What the [`Uniform`](super::Uniform) with this key is in every row.
    Uniform(InstId),
    /// No invariant at all, but a name for an instruction's value while loops are being counted. No answer has one.
    Placeholder(InstId),
}

impl Parameter {
    /// The parameters from which it is computed.
    pub fn operands(&self) -> Vec<usize> {
        match self {
            Self::Quotient { dividend, .. } => vec![*dividend],
            Self::Product(factors) => Polynomial::term(1, factors).parameters().collect(),
            Self::Steps(forms) => forms.iter().flat_map(Polynomial::parameters).collect(),
            _ => Vec::new(),
        }
    }

    /// The values from which it is made. `all` are the parameters of its region.
    pub fn values(&self, all: &[Self]) -> Vec<Value> {
        match *self {
            Self::Value(value) => vec![value],
            Self::Distance { from, to, .. } => vec![from, to],
            Self::Uniform(id) | Self::Placeholder(id) => vec![id.into()],
            _ => self.operands().into_iter().flat_map(|index| all[index].values(all)).collect(),
        }
    }

    /// Those of its [values](Self::values) that are instructions.
    pub fn sources(&self, all: &[Self]) -> Vec<InstId> {
        self.values(all).into_iter().filter_map(Value::as_inst).collect()
    }
}
