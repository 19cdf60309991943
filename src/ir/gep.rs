//! A view of a `getelementptr`, be it an instruction or a constant.

use super::{ConstantKind, Flags, Function, Inst, Module, Opcode, Value};

/// `base + index * scale + ...`, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Gep<'a> {
    pub base: Value,
    pub flags: Flags,
    steps: &'a [Value],
}

/// One index. A field of a struct is its offset at scale 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// An integer of any width, which is read as signed.
    pub index: Value,
    pub scale: i128,
}

impl<'a> Gep<'a> {
    /// `None` for any other operation.
    pub fn new(opcode: Opcode, flags: Flags, operands: &'a [Value]) -> Option<Self> {
        let (&base, steps) = operands.split_first().filter(|_| opcode == Opcode::Gep)?;
        Some(Self { base, flags, steps })
    }

    pub fn steps(self) -> impl ExactSizeIterator<Item = Step> + DoubleEndedIterator + Clone + use<'a> {
        let step = |pair: &[Value]| Step { index: pair[0], scale: pair[1].as_int().expect("a scale is a literal") };
        self.steps.chunks_exact(2).map(step)
    }

    /// The sum of the steps, if each index is a literal. It is not wrapped to the width of an address.
    pub fn constant_offset(self) -> Option<i128> {
        self.steps().try_fold(0i128, |sum, step| sum.checked_add(step.constant()?))
    }
}

impl Step {
    /// Its bytes, if the index is a literal.
    pub fn constant(self) -> Option<i128> {
        self.index.as_int()?.checked_mul(self.scale)
    }
}

impl Inst {
    pub fn as_gep(&self) -> Option<Gep<'_>> {
        Gep::new(self.opcode()?, self.flags, &self.operands)
    }
}

impl Module {
    /// The pure instruction or constant expression that computes `value`.
    pub fn operation<'a>(&'a self, function: &'a Function, value: Value) -> Option<(Opcode, Flags, &'a [Value])> {
        match value {
            Value::Inst(id) => Some((function[id].opcode()?, function[id].flags, &function[id].operands)),
            Value::Const(id) => match &self[id].kind {
                ConstantKind::Expr(opcode, flags, operands) => Some((*opcode, *flags, operands)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn gep<'a>(&'a self, function: &'a Function, value: Value) -> Option<Gep<'a>> {
        let (opcode, flags, operands) = self.operation(function, value)?;
        Gep::new(opcode, flags, operands)
    }
}
