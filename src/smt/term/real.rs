//! Real numbers. Only the solver can compute with them.

use std::ops::Neg;

use super::boolean::Bool;
use super::graph::{Term, Terms, operators};
use super::op::{Op, RealOp};
use super::sort::Sort;

pub enum RealSort {}

pub type Real<'t> = Term<'t, RealSort>;

impl Terms {
    /// Exactly `value`.
    pub fn real(&self, value: f64) -> Real<'_> {
        assert!(value.is_finite(), "no real is infinite or a NaN");
        self.make(Op::Constant(value.to_bits().into()), Sort::Real, &[])
    }

    pub fn unknown_real(&self) -> Real<'_> {
        self.unknown(Sort::Real)
    }
}

impl<'t> Real<'t> {
    pub fn less(self, other: Self) -> Bool<'t> {
        self.binary(Op::Real(RealOp::Less), other, Sort::Bool)
    }

    pub fn is_negative(self) -> Bool<'t> {
        self.less(self.terms().real(0.0))
    }

    pub fn negated_if(self, condition: Bool<'t>) -> Self {
        condition.ite(-self, self)
    }
}

operators! { Real:
    Add::add => Op::Real(RealOp::Add),
    Sub::sub => Op::Real(RealOp::Sub),
    Mul::mul => Op::Real(RealOp::Mul),
    Div::div => Op::Real(RealOp::Div),
}

impl Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Op::Real(RealOp::Negate), Sort::Real)
    }
}
