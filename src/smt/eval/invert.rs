//! Running a gate backwards. An answer is only a guess, which the sampler tries.

use fastrand::Rng;

use super::draw::some_integer;
use super::gate::{Gate, signed};
use super::ieee;
use crate::smt::term::{FloatOp, Op, mask};

/// A value of the operand at `side`, of `width` bits, that is likely to make `gate` give `wanted`.
pub fn invert(random: &mut Rng, gate: &Gate, side: usize, width: u32, values: [u128; 3], wanted: u128) -> Option<u128> {
    let (own, other) = (values[side], values[usize::from(side == 0)]);
    let (amount, any) = (other.min(128) as u32, some_integer(random, width.min(128)));
    let with_bits = |field: u128, bits: u128| own & !field | bits & field;
    Some(match (gate.op, side) {
        (Op::Add, _) => wanted.wrapping_sub(other),
        (Op::Sub, 0) => wanted.wrapping_add(other),
        (Op::Sub, _) => other.wrapping_sub(wanted),
        (Op::Not, _) => !wanted,
        (Op::Xor, _) => wanted ^ other,
        (Op::And, _) => own & !other | wanted,
        (Op::Or, _) => (own | !other) & wanted,
        (Op::Mul, _) if other != 0 => {
            let (zeros, odd) = (other.trailing_zeros(), other >> other.trailing_zeros());
            // Each of Newton's steps doubles the bits that are right.
            let improve = |inverse: u128, _| inverse.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(inverse)));
            with_bits(mask(width - zeros), (wanted >> zeros).wrapping_mul((0..6).fold(odd, improve)))
        }
        (Op::UDiv | Op::SDiv, 0) => wanted.wrapping_mul(other).wrapping_add(any.checked_rem(other)?),
        (Op::UDiv, _) => other.checked_div(wanted)?,
        (Op::URem, 0) => (any - any.checked_rem(other)?).wrapping_add(wanted),
        (Op::SRem, 0) => {
            any.wrapping_sub(signed(any, width).checked_rem(signed(other, width))? as u128).wrapping_add(wanted)
        }
        (Op::URem | Op::SRem, _) => other.wrapping_sub(wanted),
        (Op::Shl, 0) => with_bits(mask(width).unbounded_shr(amount), wanted.unbounded_shr(amount)),
        (Op::LShr | Op::AShr, 0) => with_bits(!mask(amount), wanted.unbounded_shl(amount)),
        (Op::Shl, _) => wanted.trailing_zeros().abs_diff(other.trailing_zeros()).into(),
        (Op::LShr | Op::AShr, _) => wanted.leading_zeros().abs_diff(other.leading_zeros()).into(),
        (Op::Extract(low), _) => with_bits(mask(gate.width).unbounded_shl(low), wanted.unbounded_shl(low)),
        (Op::Concat, 0) => wanted.unbounded_shr(gate.width - width),
        (Op::Concat | Op::ZeroExtend | Op::SignExtend, _) => wanted,
        (Op::Equal, _) if wanted == 1 => other,
        (Op::Float(op), _) => invert_float(gate, op, side, other, wanted)?,
        _ => return None,
    })
}

fn invert_float(gate: &Gate, op: FloatOp, side: usize, other: u128, wanted: u128) -> Option<u128> {
    let (from, to) = gate.formats();
    let backwards = |op, a, b| ieee::apply(op, to, from, [a, b, 0]);
    Some(match (op, side) {
        (FloatOp::Compare(_), _) => other,
        (FloatOp::FromBits | FloatOp::ToBits | FloatOp::Abs | FloatOp::Integral(_), _) => wanted,
        (FloatOp::Negate | FloatOp::Convert, _) => backwards(op, wanted, 0),
        (FloatOp::FromSigned, _) => backwards(FloatOp::ToSigned, wanted, 0),
        (FloatOp::ToSigned, _) => ieee::from_integer(from, &signed(wanted, gate.width).into()),
        (FloatOp::Add, _) => backwards(FloatOp::Add, wanted, other ^ from.sign_bit()),
        (FloatOp::Multiply, _) => backwards(FloatOp::Divide, wanted, other),
        (FloatOp::Divide, 0) => backwards(FloatOp::Multiply, wanted, other),
        (FloatOp::Divide, _) => backwards(FloatOp::Divide, other, wanted),
        (FloatOp::Sqrt, _) => backwards(FloatOp::Multiply, wanted, wanted),
        _ => return None,
    })
}
