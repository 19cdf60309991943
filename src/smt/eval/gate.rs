//! What one operator computes. A truth value is one bit, and a float is its bits.

use num_bigint::{BigInt, BigUint};
use num_integer::Integer;

use super::ieee;
use crate::smt::term::{FloatFormat, FloatOp, Op, Sort, mask};

#[derive(Clone, Copy)]
pub struct Gate {
    pub op: Op,
    /// Their places in the circuit. The first `arity` count, and the rest repeat the last of those.
    pub operands: [usize; 3],
    pub arity: usize,
    pub width: u32,
    /// Its bits, or the low 128 of them.
    pub mask: u128,
    /// That of the first operand.
    pub operand_width: u32,
    /// Set for a float, and for unknown bits that are read as one.
    pub format: Option<FloatFormat>,
    pub operand_format: Option<FloatFormat>,
    /// It or an operand has more than 128 bits, as a product has that shows overflow.
    pub is_long: bool,
}

pub fn signed(value: u128, width: u32) -> i128 {
    let spare = 128u32.saturating_sub(width);
    (value << spare) as i128 >> spare
}

impl Gate {
    /// `given` has the place and the gate of each operand. `None` for a real, and for a float of more than 128 bits.
    pub fn new(op: Op, sort: Sort, given: &[(usize, &Self)]) -> Option<Self> {
        let width = sort.width().filter(|&width| width <= 128 || sort.format().is_none())?;
        let first = given.first().map(|&(_, gate)| gate);
        let place = |position: usize| given.get(position).or(given.last()).map_or(0, |&(place, _)| place);
        Some(Self {
            op,
            operands: [place(0), place(1), place(2)],
            arity: given.len(),
            width,
            mask: mask(width),
            operand_width: first.map_or(0, |gate| gate.width),
            format: sort.format(),
            operand_format: first.and_then(|gate| gate.format),
            is_long: given.iter().any(|(_, gate)| width.max(gate.width) > 128),
        })
    }

    pub fn constant(&self) -> Option<u128> {
        if let Op::Constant(value) = self.op { Some(value) } else { None }
    }

    /// For an operation on floats, the formats of its operands and of its result. If only one side has floats, both
    /// are that side's.
    pub fn formats(&self) -> (FloatFormat, FloatFormat) {
        let from = match self.op {
            Op::Float(FloatOp::FromBits | FloatOp::FromSigned) => self.format,
            _ => self.operand_format,
        };
        let from = from.expect("an operation on floats takes one or gives one");
        (from, self.format.unwrap_or(from))
    }

    /// Its value on these operands. Only a guess if it is long.
    pub fn apply(&self, a: u128, b: u128, c: u128) -> u128 {
        let width = self.operand_width;
        let value = match self.op {
            Op::Constant(value) => value,
            Op::Equal => (a == b) as u128,
            Op::Ite if a == 1 => b,
            Op::Ite => c,
            Op::Not => !a,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b).unwrap_or(u128::MAX),
            Op::URem => a.checked_rem(b).unwrap_or(a),
            Op::SDiv if b == 0 => (if signed(a, width) < 0 { 1 } else { -1i128 }) as u128,
            Op::SDiv => signed(a, width).wrapping_div(signed(b, width)) as u128,
            Op::SRem if b == 0 => a,
            Op::SRem => signed(a, width).wrapping_rem(signed(b, width)) as u128,
            Op::Shl => a.unbounded_shl(b.min(128) as u32),
            Op::LShr => a.unbounded_shr(b.min(128) as u32),
            Op::AShr => (signed(a, width) >> b.min(127)) as u128,
            Op::ULess => (a < b) as u128,
            Op::SLess => (signed(a, width) < signed(b, width)) as u128,
            Op::Extract(low) => a.unbounded_shr(low),
            Op::ZeroExtend => a,
            Op::SignExtend => signed(a, width) as u128,
            Op::Concat => a.unbounded_shl(self.width - width) | b,
            Op::Float(op) => {
                let (from, to) = self.formats();
                let a = if op == FloatOp::FromSigned { signed(a, width) as u128 } else { a };
                ieee::apply(op, from, to, [a, b, c])
            }
            Op::Unknown(_) | Op::Real(_) => unreachable!("an unknown is set, and no circuit holds a real"),
        };
        value & self.mask
    }

    /// Its value at any width, unless it is a choice.
    pub fn apply_long(&self, a: BigUint, b: BigUint) -> BigUint {
        let modulus = BigUint::ONE << self.width;
        let ones = &modulus - 1u8;
        let signed = |value: BigUint| {
            let is_negative = value.bit((self.operand_width - 1).into());
            BigInt::from(value) - (BigInt::from(is_negative) << self.operand_width)
        };
        let wrapped = |value: BigInt| value.mod_floor(&modulus.clone().into()).into_parts().1;
        let amount = u32::try_from(&b).map_or(self.width, |amount| amount.min(self.width));
        let is_by_zero = b == BigUint::ZERO;
        let value = match self.op {
            Op::Equal => (a == b).into(),
            Op::Not => a ^ &ones,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Add => a + b,
            Op::Sub => a + &modulus - b,
            Op::Mul => a * b,
            Op::URem | Op::SRem if is_by_zero => a,
            Op::SDiv if is_by_zero && a.bit((self.width - 1).into()) => BigUint::ONE,
            Op::UDiv | Op::SDiv if is_by_zero => ones.clone(),
            Op::UDiv => a / b,
            Op::URem => a % b,
            Op::SDiv => wrapped(signed(a) / signed(b)),
            Op::SRem => wrapped(signed(a) % signed(b)),
            Op::Shl => a << amount,
            Op::LShr => a >> amount,
            Op::AShr => wrapped(signed(a) >> amount),
            Op::ULess => (a < b).into(),
            Op::SLess => (signed(a) < signed(b)).into(),
            Op::Extract(low) => a >> low,
            Op::SignExtend if a.bit((self.operand_width - 1).into()) => {
                a + &modulus - (BigUint::ONE << self.operand_width)
            }
            Op::ZeroExtend | Op::SignExtend => a,
            Op::Concat => a << (self.width - self.operand_width) | b,
            Op::Float(FloatOp::FromSigned) => ieee::from_integer(self.formats().1, &signed(a)).into(),
            Op::Float(FloatOp::ToSigned) => wrapped(ieee::to_integer(self.formats().0, ieee::low_bits(&a))),
            Op::Unknown(_) | Op::Constant(_) | Op::Ite | Op::Float(_) | Op::Real(_) => {
                unreachable!("a choice is made by the circuit, and the rest are never long")
            }
        };
        value & ones
    }
}
