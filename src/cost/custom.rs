//! A caller's own prices for scalar operations.

use std::fmt;
use std::sync::Arc;

use super::CostModel;
use crate::ir::{Flags, Literal, Opcode, Type};

/// A scalar operation, as much of it as its price may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Priced {
    /// What it computes.
    pub opcode: Opcode,
    /// What it promises.
    pub flags: Flags,
    /// The type of its result.
    pub ty: Type,
    /// The type of its first operand.
    pub operand_type: Type,
    /// By position, each operand that is a literal.
    pub literals: [Option<Literal>; 3],
}

impl Priced {
    /// `literal` is asked about each position that `opcode` has.
    pub fn new(
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        operand_type: Type,
        literal: impl Fn(usize) -> Option<Literal>,
    ) -> Self {
        let literals = std::array::from_fn(|index| (index < opcode.arity()).then(|| literal(index)).flatten());
        Self { opcode, flags, ty, operand_type, literals }
    }
}

#[derive(Clone)]
pub struct PriceFunction(Arc<Price>);

type Price = dyn Fn(&Priced, f64) -> f64 + Send + Sync;

impl PriceFunction {
    pub fn price(&self, operation: &Priced, usual: f64) -> f64 {
        self.0(operation, usual)
    }
}

impl fmt::Debug for PriceFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PriceFunction")
    }
}

impl CostModel {
    /// This model with each scalar operation priced by `price`, which is also given the model's own price.
    ///
    /// A price that is negative or not finite makes a run fail with [`Error::Extract`](crate::Error::Extract).
    pub fn with_prices(self, price: impl Fn(&Priced, f64) -> f64 + Send + Sync + 'static) -> Self {
        Self { custom: Some(PriceFunction(Arc::new(price))), ..self }
    }
}
