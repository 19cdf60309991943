//! The floating-point operations of SMT-LIB on known bits: computed exactly, then rounded once to nearest.
//!
//! Formulas convert through formats that no library has, so the format is a parameter.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};

use crate::smt::term::{Class, FloatFormat, FloatOp, Rounding};

/// Signs are true if negative.
#[derive(Clone)]
enum Exact {
    NaN,
    Infinite(bool),
    /// A whole number times a power of two.
    Finite(bool, BigUint, i64),
}

use Exact::{Finite, Infinite, NaN};

/// On operands of the format `from`. A result that is a float has the format `to`.
pub fn apply(op: FloatOp, from: FloatFormat, to: FloatFormat, [a, b, c]: [u128; 3]) -> u128 {
    let (sign, size) = (from.sign_bit(), a & (from.sign_bit() - 1));
    let is_nan = |bits: u128| bits & (sign - 1) > from.infinity();
    let exact = |bits| from.decode(bits);
    let result = match op {
        FloatOp::FromBits | FloatOp::Negate | FloatOp::Abs if is_nan(a) => NaN,
        FloatOp::FromBits | FloatOp::ToBits => return a,
        FloatOp::Negate => return a ^ sign,
        FloatOp::Abs => return size,
        FloatOp::Is(Class::NaN) => return is_nan(a).into(),
        FloatOp::Is(Class::Infinite) => return (size == from.infinity()).into(),
        FloatOp::Is(Class::Zero) => return (size == 0).into(),
        FloatOp::Is(Class::Subnormal) => return (size != 0 && size >> from.fraction_bits() == 0).into(),
        FloatOp::Is(Class::Negative) => return (a != size && !is_nan(a)).into(),
        FloatOp::Compare(wanted) => {
            let rank = |bits: u128| if bits & sign == 0 { bits as i128 } else { -((bits ^ sign) as i128) };
            return (!is_nan(a) && !is_nan(b) && rank(a).cmp(&rank(b)) == wanted).into();
        }
        FloatOp::ToSigned => {
            let whole = to_integer(from, a);
            let size = low_bits(whole.magnitude());
            return if whole.sign() == Sign::Minus { size.wrapping_neg() } else { size };
        }
        FloatOp::FromSigned => return from_integer(to, &(a as i128).into()),
        FloatOp::Convert => exact(a),
        FloatOp::Integral(rounding) => exact(a).integral(rounding),
        FloatOp::Add => exact(a).plus(exact(b)),
        FloatOp::Multiply => exact(a).times(exact(b)),
        FloatOp::Fma => exact(a).times(exact(b)).plus(exact(c)),
        FloatOp::Divide => exact(a).over(exact(b)),
        FloatOp::Remainder => exact(a).modulo(exact(b)),
        FloatOp::Sqrt => exact(a).root(),
    };
    to.round(result)
}

pub fn from_integer(format: FloatFormat, integer: &BigInt) -> u128 {
    format.round(Finite(integer.sign() == Sign::Minus, integer.magnitude().clone(), 0))
}

/// Towards zero. An infinity or a NaN gives 0.
pub fn to_integer(format: FloatFormat, bits: u128) -> BigInt {
    let Finite(negative, whole, exponent) = format.decode(bits).integral(Rounding::TowardsZero) else {
        return BigInt::ZERO;
    };
    BigInt::from_biguint(if negative { Sign::Minus } else { Sign::Plus }, whole << exponent)
}

pub fn low_bits(number: &BigUint) -> u128 {
    number.iter_u64_digits().take(2).rev().fold(0, |high, digit| high << 64 | u128::from(digit))
}

impl FloatFormat {
    /// The power of two that is the smallest subnormal number.
    fn least_exponent(self) -> i64 {
        2 - (1 << (self.exponent_bits - 1)) - i64::from(self.fraction_bits())
    }

    fn decode(self, bits: u128) -> Exact {
        let (negative, size) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        // The hidden bit is what stays of the exponent's field when these are taken off.
        let doublings = (size >> self.fraction_bits()).saturating_sub(1);
        let whole = size - (doublings << self.fraction_bits());
        match size.cmp(&self.infinity()) {
            Ordering::Greater => NaN,
            Ordering::Equal => Infinite(negative),
            Ordering::Less => Finite(negative, whole.into(), self.least_exponent() + doublings as i64),
        }
    }

    fn round(self, exact: Exact) -> u128 {
        let (negative, size) = match exact {
            NaN => (false, self.quiet_nan()),
            Infinite(negative) => (negative, self.infinity()),
            Finite(negative, whole, _) if whole.bits() == 0 => (negative, 0),
            Finite(negative, whole, exponent) => {
                let top = exponent + whole.bits() as i64 - 1;
                let unit = (top - i64::from(self.fraction_bits())).max(self.least_exponent());
                let kept = match u64::try_from(unit - exponent) {
                    Ok(lost @ 1..) => {
                        let is_tie = whole.trailing_zeros() == Some(lost - 1);
                        low_bits(&(&whole >> lost)) + u128::from(whole.bit(lost - 1) && (!is_tie || whole.bit(lost)))
                    }
                    _ => low_bits(&whole) << (exponent - unit),
                };
                let doublings = ((unit - self.least_exponent()) as u128).min(self.infinity() >> self.fraction_bits());
                (negative, ((doublings << self.fraction_bits()) + kept).min(self.infinity()))
            }
        };
        if negative { size | self.sign_bit() } else { size }
    }
}

/// A quotient or root gets this many further bits, more than any format keeps, and then one that says if it goes on.
const EXTRA_BITS: i64 = 256;

fn inexact(negative: bool, whole: BigUint, goes_on: bool, exponent: i64) -> Exact {
    Finite(negative, (whole << 1u8) + u8::from(goes_on), exponent - 1)
}

impl Exact {
    fn is_zero(&self) -> bool {
        matches!(self, Finite(_, whole, _) if whole.bits() == 0)
    }

    fn is_negative(&self) -> bool {
        matches!(self, Infinite(true) | Finite(true, ..))
    }

    fn integral(self, rounding: Rounding) -> Self {
        let Finite(negative, whole, exponent @ ..0) = &self else { return self };
        let (lost, lowest) = (exponent.unsigned_abs(), whole.trailing_zeros().unwrap_or(u64::MAX));
        let grows = match rounding {
            Rounding::Down => *negative && lowest < lost,
            Rounding::Up => !negative && lowest < lost,
            Rounding::TowardsZero => false,
            Rounding::TiesAway => whole.bit(lost - 1),
            Rounding::TiesToEven => whole.bit(lost - 1) && (lowest < lost - 1 || whole.bit(lost)),
        };
        Finite(*negative, (whole >> lost) + u8::from(grows), 0)
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (NaN, _) | (_, NaN) => NaN,
            (Infinite(a), Infinite(b)) if a != b => NaN,
            (Infinite(negative), _) | (_, Infinite(negative)) => Infinite(negative),
            (Finite(a, x, m), Finite(b, y, n)) => {
                let (x, y, exponent) = (x << (m - m.min(n)), y << (n - m.min(n)), m.min(n));
                match x.cmp(&y) {
                    _ if a == b => Finite(a, x + y, exponent),
                    Ordering::Less => Finite(b, y - x, exponent),
                    order => Finite(a && order.is_gt(), x - y, exponent),
                }
            }
        }
    }

    fn times(self, other: Self) -> Self {
        let (negative, has_zero) = (self.is_negative() != other.is_negative(), self.is_zero() || other.is_zero());
        match (self, other) {
            (Finite(_, x, m), Finite(_, y, n)) => Finite(negative, x * y, m + n),
            (NaN, _) | (_, NaN) => NaN,
            _ if has_zero => NaN,
            _ => Infinite(negative),
        }
    }

    fn over(self, other: Self) -> Self {
        let (negative, zeros) = (self.is_negative() != other.is_negative(), [self.is_zero(), other.is_zero()]);
        match (self, other, zeros) {
            (NaN, ..) | (_, NaN, _) | (Infinite(_), Infinite(_), _) | (.., [true, true]) => NaN,
            (Infinite(_), ..) | (.., [_, true]) => Infinite(negative),
            (_, Infinite(_), _) => Finite(negative, BigUint::ZERO, 0),
            (Finite(_, x, m), Finite(_, y, n), _) => {
                let scaled = x << EXTRA_BITS;
                let quotient = &scaled / &y;
                let goes_on = &quotient * y != scaled;
                inexact(negative, quotient, goes_on, m - n - EXTRA_BITS)
            }
        }
    }

    fn modulo(self, other: Self) -> Self {
        match (self, other) {
            (finite @ Finite(..), Infinite(_)) => finite,
            (Finite(negative, x, m), Finite(_, y, n)) if y.bits() != 0 => {
                Finite(negative, (x << (m - m.min(n))) % (y << (n - m.min(n))), m.min(n))
            }
            _ => NaN,
        }
    }

    fn root(self) -> Self {
        match self {
            _ if self.is_zero() => self,
            Infinite(false) => self,
            Finite(false, whole, exponent) => {
                let scaled = whole << (EXTRA_BITS + (exponent & 1));
                let root = scaled.sqrt();
                let goes_on = &root * &root != scaled;
                inexact(false, root, goes_on, (exponent - EXTRA_BITS) >> 1)
            }
            _ => NaN,
        }
    }
}
