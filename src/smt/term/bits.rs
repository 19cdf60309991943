//! Bit vectors. As in SMT-LIB, every operation is total, even division by 0.

use std::ops::Not;

use super::boolean::Bool;
use super::graph::{Term, Terms, operators};
use super::op::Op;
use super::sort::{Sort, mask};

pub enum BitsSort {}

pub type Bits<'t> = Term<'t, BitsSort>;

impl Terms {
    /// The low `width` bits of `value`.
    pub fn number(&self, value: u128, width: u32) -> Bits<'_> {
        assert!(width > 0, "a bit vector cannot be empty");
        self.make(Op::Constant(value & mask(width)), Sort::Bits(width), &[])
    }

    pub fn unknown_bits(&self, width: u32) -> Bits<'_> {
        assert!((1..=128).contains(&width), "a model holds 1 to 128 bits for each unknown");
        self.unknown(Sort::Bits(width))
    }

    /// That the first unknowns, as far as they are bit vectors, have these values.
    pub fn as_in(&self, values: &[u128]) -> Bool<'_> {
        let known = self.unknowns().into_iter().zip(values).enumerate().filter_map(|(number, (sort, &value))| {
            let unknown: Bits<'_> = matches!(sort, Sort::Bits(_)).then(|| self.make(Op::Unknown(number), sort, &[]))?;
            Some(unknown.equals(unknown.number(value)))
        });
        self.all(Vec::from_iter(known))
    }
}

impl<'t> Bool<'t> {
    /// As an `i1`.
    pub fn to_bit(self) -> Bits<'t> {
        self.ite(self.terms().number(1, 1), self.terms().number(0, 1))
    }
}

impl<'t> Bits<'t> {
    pub fn width(self) -> u32 {
        let Sort::Bits(width) = self.sort() else { unreachable!("the kind fixes the sort") };
        width
    }

    /// Its value, if it is a number.
    pub fn as_constant(self) -> Option<u128> {
        if let Op::Constant(value) = self.op() { Some(value) } else { None }
    }

    /// A number as wide as this term.
    pub fn number(self, value: u128) -> Self {
        self.terms().number(value, self.width())
    }

    pub fn is_zero(self) -> Bool<'t> {
        self.equals(self.number(0))
    }

    pub fn bit_is_set(self, position: u32) -> Bool<'t> {
        self.extract(position, 1).equals(self.terms().number(1, 1))
    }

    pub fn is_negative(self) -> Bool<'t> {
        self.bit_is_set(self.width() - 1)
    }

    pub fn unsigned_less(self, other: Self) -> Bool<'t> {
        self.binary(Op::ULess, other, Sort::Bool)
    }

    pub fn signed_less(self, other: Self) -> Bool<'t> {
        self.binary(Op::SLess, other, Sort::Bool)
    }

    pub fn udiv(self, divisor: Self) -> Self {
        self.binary(Op::UDiv, divisor, self.sort())
    }

    pub fn urem(self, divisor: Self) -> Self {
        self.binary(Op::URem, divisor, self.sort())
    }

    pub fn sdiv(self, divisor: Self) -> Self {
        self.binary(Op::SDiv, divisor, self.sort())
    }

    pub fn srem(self, divisor: Self) -> Self {
        self.binary(Op::SRem, divisor, self.sort())
    }

    pub fn lshr(self, amount: Self) -> Self {
        self.binary(Op::LShr, amount, self.sort())
    }

    pub fn ashr(self, amount: Self) -> Self {
        self.binary(Op::AShr, amount, self.sort())
    }

    /// `width` bits, from the position `low` up.
    pub fn extract(self, low: u32, width: u32) -> Self {
        assert!(width > 0 && low + width <= self.width(), "the bits lie outside the vector");
        if width == self.width() { self } else { self.unary(Op::Extract(low), Sort::Bits(width)) }
    }

    /// With `by` more bits.
    pub fn zero_extend(self, by: u32) -> Self {
        if by == 0 { self } else { self.unary(Op::ZeroExtend, Sort::Bits(self.width() + by)) }
    }

    pub fn sign_extend(self, by: u32) -> Self {
        if by == 0 { self } else { self.unary(Op::SignExtend, Sort::Bits(self.width() + by)) }
    }

    pub fn concat(self, low: Self) -> Self {
        low.assert_in(self.terms());
        self.terms().make(Op::Concat, Sort::Bits(self.width() + low.width()), &[self.id(), low.id()])
    }
}

operators! { Bits:
    Add::add => Op::Add,
    Sub::sub => Op::Sub,
    Mul::mul => Op::Mul,
    Shl::shl => Op::Shl,
    BitAnd::bitand => Op::And,
    BitOr::bitor => Op::Or,
    BitXor::bitxor => Op::Xor,
}

impl Not for Bits<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not, self.sort())
    }
}
