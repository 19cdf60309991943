//! Reading a pointer into an array as a [`Sum`] of the values of its function.

use super::formula::{Formulas, Node, Sum};
use crate::gpu::OFFSET_BITS;
use crate::gpu::inlined::InstanceId;
use crate::ir::{Flags, Function, Module, Opcode, Type, Value};

/// The operations of one address that are looked into.
const MOST_STEPS: u32 = 48;

pub struct OffsetReader<'a> {
    module: &'a Module,
    function: &'a Function,
    instance: InstanceId,
    formulas: &'a mut Formulas,
    steps: u32,
}

impl<'a> OffsetReader<'a> {
    pub fn new(module: &'a Module, function: &'a Function, instance: InstanceId, formulas: &'a mut Formulas) -> Self {
        Self { module, function, instance, formulas, steps: MOST_STEPS }
    }

    fn operation(&mut self, value: Value) -> Option<(Opcode, Flags, &'a [Value])> {
        // A constant cannot be a leaf, since it names the array's old place.
        self.steps = if matches!(value, Value::Const(_)) { self.steps } else { self.steps.checked_sub(1)? };
        self.module.operation(self.function, value)
    }

    pub fn pointer(&mut self, mut pointer: Value) -> Sum {
        let mut offset = Sum::default();
        while !matches!(pointer, Value::Global(_)) {
            let Some((Opcode::Gep | Opcode::AddrSpaceCast, _, operands)) = self.operation(pointer) else {
                return offset.plus(1, &self.formulas.add(Node::Pointer(self.instance, pointer)));
            };
            for step in self.module.gep(self.function, pointer).into_iter().flat_map(|gep| gep.steps()) {
                offset = offset.plus(step.scale as i32, &self.integer(step.index));
            }
            pointer = operands[0];
        }
        offset
    }

    fn integer(&mut self, value: Value) -> Sum {
        let constant = value.as_int().map(|number| Sum::constant(number as i32));
        constant
            .or_else(|| self.linear(value))
            .unwrap_or_else(|| self.formulas.add(Node::Integer(self.instance, value)))
    }

    /// The low 32 bits of these operations depend on no other bits, so they need no flags.
    fn linear(&mut self, value: Value) -> Option<Sum> {
        let (opcode, flags, operands) = self.operation(value)?;
        let is_wide = |value| matches!(self.module.type_of(self.function, value), Type::Int(OFFSET_BITS..));
        if !is_wide(value) || !is_wide(*operands.first()?) {
            return None;
        }
        let constant = operands.get(1).and_then(|operand| operand.as_int());
        let sign = match opcode {
            Opcode::ZExt | Opcode::SExt | Opcode::Trunc => return Some(self.integer(operands[0])),
            Opcode::Mul => return constant.map(|factor| self.integer(operands[0]).times(factor as i32)),
            Opcode::Shl => {
                let factor = 1i32.checked_shl(constant?.try_into().ok()?)?;
                return Some(self.integer(operands[0]).times(factor));
            }
            Opcode::Add => 1,
            Opcode::Or if flags.contains(Flags::DISJOINT) => 1,
            Opcode::Sub => -1,
            _ => return None,
        };
        let sum = self.integer(operands[0]).plus(sign, &self.integer(operands[1]));
        // `front - x` hides no row, and a guard may bound it where it bounds neither part.
        (sum.terms.len() < 2 || sum.terms.iter().any(|term| term.1.unsigned_abs() > 1)).then_some(sum)
    }
}
