//! The value of a term, at the widths at which it was found or at others.

use super::{Form, MAX_NAMES, Term, ValueType, mask, signed};
use crate::scalar::{Flags, Folded, IntPredicate, Literal, Opcode, Type, fold};

/// By index, for the variables or the symbols of a term.
pub type Values = [u64; MAX_NAMES];

/// For each width in a term, the width that takes its place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Widths([u8; 65]);

/// One member of the family of expressions that a general term stands for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RuleInstance {
    pub widths: Widths,
    pub symbols: Values,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Input {
    pub variables: Values,
    /// The variable that is poison, if one is.
    pub poison: Option<usize>,
}

impl Default for Widths {
    fn default() -> Self {
        Self(std::array::from_fn(|bits| bits as u8))
    }
}

impl Widths {
    pub fn of(&self, ty: ValueType) -> u32 {
        self.0[ty.bits() as usize].into()
    }

    pub fn with(mut self, ty: ValueType, width: u32) -> Self {
        self.0[ty.bits() as usize] = width as u8;
        self
    }
}

impl RuleInstance {
    /// `None` is poison, undefined behaviour, or a number that its type cannot hold.
    pub fn value(&self, term: &Term, input: &Input) -> Option<u64> {
        let width = self.widths.of(term.ty);
        let operand = |index: usize| self.value(&term.operands[index], input);
        let fitting = |value: i64| {
            let cut = value as u64 & mask(width);
            (signed(cut, width) == value || cut == value as u64).then_some(cut)
        };
        match term.form {
            Form::Op { opcode: Opcode::Select, .. } => operand(2 - operand(0)? as usize),
            Form::Op { opcode, flags, .. } => {
                let mut operands = [0; 3];
                for (index, value) in operands.iter_mut().enumerate().take(term.operands.len()) {
                    *value = operand(index)?;
                }
                apply(opcode, flags, self.widths.of(term.operands[0].ty), width, operands)
            }
            Form::Variable(index) => (input.poison != Some(index)).then_some(input.variables[index]),
            Form::Symbol(index) => Some(self.symbols[index]),
            Form::Number(value) if term.ty.is_float() => Some(value as u64),
            Form::Number(value) => fitting(value),
            Form::IntMin => Some(1 << (width - 1)),
            Form::IntMax => Some(mask(width) >> 1),
            Form::Width(ty) => fitting(self.widths.of(ty).into()),
            Form::Log2 => operand(0)?.checked_ilog2().map(u64::from),
            Form::PowerOfTwo => Some(operand(0)?.is_power_of_two().into()),
            Form::Fits | Form::Defined => Some(operand(0).is_some().into()),
            Form::NotUndef => Some(1),
            Form::WiderThan(ty, least) => Some((self.widths.of(ty) > least).into()),
        }
    }

    /// The value of a term without variables.
    pub fn constant(&self, term: &Term) -> Option<u64> {
        self.value(term, &Input::default())
    }

    pub fn satisfies(&self, guard: &Term) -> bool {
        self.constant(guard) == Some(1)
    }
}

/// An operation from operands of `from` bits to a result of `to` bits.
///
/// The search spends its time here, so the commonest cases do not go through the library's folder.
#[inline(always)]
pub fn apply(opcode: Opcode, flags: Flags, from: u32, to: u32, [a, b, c]: [u64; 3]) -> Option<u64> {
    use Opcode::*;
    let (x, y) = (f64::from_bits(a), f64::from_bits(b));
    let real = |value: f64| value.is_finite().then(|| (value + 0.0).to_bits());
    let amount = (b < from.into()).then_some(b);
    let value = match opcode {
        FAdd => real(x + y)?,
        FSub => real(x - y)?,
        FMul => real(x * y)?,
        FDiv => real(x / y)?,
        FNeg => real(-x)?,
        Select => [c, b][a as usize & 1],
        Gep => address(flags, to, [a, b, c])?,
        PtrToInt => a,
        _ if !flags.is_empty() => folded(opcode, flags, from, to, [a, b, c])?,
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << amount?,
        LShr => a >> amount?,
        AShr => (signed(a, from) >> amount?) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => signed(a, from).min(signed(b, from)) as u64,
        SMax => signed(a, from).max(signed(b, from)) as u64,
        USubSat => a.saturating_sub(b),
        Trunc | ZExt => a,
        SExt => signed(a, from) as u64,
        ICmp(predicate) => compare(predicate, a, b, from).into(),
        _ => folded(opcode, flags, from, to, [a, b, c])?,
    };
    Some(value & mask(to))
}

#[inline(always)]
fn compare(predicate: IntPredicate, a: u64, b: u64, bits: u32) -> bool {
    use IntPredicate::*;
    let sign = u64::from(predicate.is_signed()) << (bits - 1);
    let (a, b) = (a ^ sign, b ^ sign);
    match predicate {
        Eq => a == b,
        Ne => a != b,
        Ugt | Sgt => a > b,
        Uge | Sge => a >= b,
        Ult | Slt => a < b,
        Ule | Sle => a <= b,
    }
}

fn folded(opcode: Opcode, flags: Flags, from: u32, to: u32, operands: [u64; 3]) -> Option<u64> {
    let operands = operands.map(|value| Literal::new(Type::Int(from), value.into()));
    match fold(opcode, flags, Type::Int(to), &operands[..opcode.arity()])? {
        Folded::Value(literal) => Some(literal.bits() as u64),
        _ => None,
    }
}

/// Objects are the prover's business: here an address is in bounds unless it wraps.
fn address(flags: Flags, bits: u32, [base, index, scale]: [u64; 3]) -> Option<u64> {
    let exists = |address: i128| (0..=i128::from(mask(bits))).contains(&address);
    let offset = i128::from(signed(index, bits)) * i128::from(signed(scale, bits));
    let fits_signed = i128::from(signed(offset as u64, bits)) == offset && exists(i128::from(base) + offset);
    let fits_unsigned = index.checked_mul(scale).is_some_and(|offset| exists(i128::from(base) + i128::from(offset)));
    let wraps = flags.contains(Flags::NUSW) && !fits_signed || flags.contains(Flags::NUW) && !fits_unsigned;
    (!wraps).then(|| base.wrapping_add(offset as u64))
}

/// What two values must share to count as the same. Floats may differ by rounding.
#[inline(always)]
pub fn key(ty: ValueType, value: u64) -> u64 {
    if ty.is_float() { (f64::from_bits(value) as f32).to_bits().into() } else { value }
}
