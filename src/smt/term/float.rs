//! Floating-point numbers. SMT-LIB has a single NaN, without a sign or a payload.

use std::cmp::Ordering;
use std::ops::{Neg, Sub};

use smallvec::smallvec;

use super::bits::Bits;
use super::boolean::Bool;
use super::graph::{Term, TermNode, operators};
use super::op::{Class, FloatOp, Op, Rounding};
use super::sort::{FloatFormat, Sort};

pub enum FloatSort {}

pub type Float<'t> = Term<'t, FloatSort>;

impl<'t> Float<'t> {
    pub fn from_bits(bits: Bits<'t>, format: FloatFormat) -> Self {
        assert_eq!(bits.width(), format.width(), "the bits do not fill the format");
        bits.unary(Op::Float(FloatOp::FromBits), Sort::Float(format))
    }

    pub fn from_signed(integer: Bits<'t>, format: FloatFormat) -> Self {
        integer.unary(Op::Float(FloatOp::FromSigned), Sort::Float(format))
    }

    pub fn format(self) -> FloatFormat {
        self.sort().format().expect("the kind fixes the sort")
    }

    /// Unspecified for a NaN.
    pub fn to_bits(self) -> Bits<'t> {
        self.unary(Op::Float(FloatOp::ToBits), Sort::Bits(self.format().width()))
    }

    /// Towards zero, and unspecified if the result does not fit.
    pub fn to_signed(self, width: u32) -> Bits<'t> {
        self.unary(Op::Float(FloatOp::ToSigned), Sort::Bits(width))
    }

    pub fn convert(self, format: FloatFormat) -> Self {
        self.unary(Op::Float(FloatOp::Convert), Sort::Float(format))
    }

    pub fn is(self, class: Class) -> Bool<'t> {
        self.unary(Op::Float(FloatOp::Is(class)), Sort::Bool)
    }

    /// As IEEE 754 compares: never true of a NaN, and the two zeros are equal.
    pub fn compares(self, ordering: Ordering, other: Self) -> Bool<'t> {
        self.binary(Op::Float(FloatOp::Compare(ordering)), other, Sort::Bool)
    }

    /// A negation is dropped, so that products of magnitudes which differ only in signs are one term.
    pub fn abs(self) -> Self {
        self.operand_of(Op::Float(FloatOp::Negate)).unwrap_or(self).unary(Op::Float(FloatOp::Abs), self.sort())
    }

    pub fn negated_if(self, condition: Bool<'t>) -> Self {
        condition.ite(-self, self)
    }

    /// To a whole number. For the solver it is defined on the bits, since Z3's own circuit is many times as large.
    pub fn integral(self, rounding: Rounding) -> Self {
        let (format, negative) = (self.format(), self.is(Class::Negative));
        let size = self.abs().to_bits();
        let [zero, one, whole] =
            [0, format.power_of_two(0), format.power_of_two(format.fraction_bits())].map(|bits| size.number(bits));
        let exponent = |bits: Bits<'t>| bits.lshr(bits.number(format.fraction_bits().into()));
        // What 1.0 adds to the bits of this number, and what 0.5 does.
        let unit = size.unsigned_less(one).ite(one, size.number(1) << (exponent(whole) - exponent(size)));
        let half =
            size.unsigned_less(one).ite(one - size.number(1 << format.fraction_bits()), unit.lshr(size.number(1)));
        let below = size.unsigned_less(one).ite(zero, size & (zero - unit));
        let fraction = size - below;
        let grows = match rounding {
            Rounding::Down => negative & !fraction.is_zero(),
            Rounding::Up => !negative & !fraction.is_zero(),
            Rounding::TowardsZero => self.terms().truth(false),
            Rounding::TiesAway => !fraction.unsigned_less(half),
            Rounding::TiesToEven => half.unsigned_less(fraction) | fraction.equals(half) & !(below & unit).is_zero(),
        };
        let rounded = Self::from_bits(
            negative.to_bit().concat(grows.ite(below + unit, below).extract(0, format.width() - 1)),
            format,
        );
        let definition = (self.is(Class::NaN) | !size.unsigned_less(whole)).ite(self, rounded);
        self.terms().intern(TermNode {
            op: Op::Float(FloatOp::Integral(rounding)),
            sort: self.sort(),
            operands: smallvec![self.id()],
            definition: Some(definition.id()),
        })
    }

    pub fn sqrt(self) -> Self {
        self.unary(Op::Float(FloatOp::Sqrt), self.sort())
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: Self, addend: Self) -> Self {
        self.assert_matches(factor);
        self.assert_matches(addend);
        self.terms().make(Op::Float(FloatOp::Fma), self.sort(), &[self.id(), factor.id(), addend.id()])
    }

    /// C's `fmod`. For the solver it is defined in a format so wide that the quotient and the product are exact.
    pub fn remainder(self, divisor: Self) -> Self {
        self.assert_matches(divisor);
        let format = self.format();
        let wide = FloatFormat {
            exponent_bits: format.exponent_bits + 3,
            significand_bits: (1 << format.exponent_bits) + 2 * format.significand_bits,
        };
        let [x, y] = [self, divisor].map(|operand| operand.abs().convert(wide));
        let rest =
            (x - y * (x / y).unary(Op::Float(FloatOp::Integral(Rounding::TowardsZero)), x.sort())).convert(format);
        let is_kept = divisor.is(Class::Infinite) & !self.is(Class::Infinite);
        let definition = is_kept.ite(self, rest.negated_if(self.is(Class::Negative)));
        self.terms().intern(TermNode {
            op: Op::Float(FloatOp::Remainder),
            sort: self.sort(),
            operands: smallvec![self.id(), divisor.id()],
            definition: Some(definition.id()),
        })
    }
}

operators! { Float:
    Add::add => Op::Float(FloatOp::Add),
    Mul::mul => Op::Float(FloatOp::Multiply),
    Div::div => Op::Float(FloatOp::Divide),
}

impl Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Op::Float(FloatOp::Negate), self.sort())
    }
}

impl Sub for Float<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}
