//! The values that follow from a work-item's id alone.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::OFFSET_BITS;
use super::launch::{ItemId, Launch, id_dimension, size_dimension};
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, Function, InstId, Literal, Module, Op, Opcode, Type, Value};

/// The steps for all the questions about one kernel.
const BUDGET: usize = 2_000_000;
/// How deep an expression is evaluated.
const MAX_DEPTH: u32 = 32;

pub struct Evaluator<'a> {
    module: &'a Module,
    /// That of an inlined kernel.
    body: &'a Function,
    shape: Option<ItemId>,
    budget: usize,
    pub item: ItemId,
    /// The phis whose values the caller knows. Other values are computed from them on demand.
    pub phis: FxHashMap<InstId, Literal>,
}

impl<'a> Evaluator<'a> {
    pub fn new(module: &'a Module, body: &'a Function, launch: &Launch) -> Self {
        Self { module, body, shape: launch.shape(), budget: BUDGET, item: [0; 3], phis: FxHashMap::default() }
    }

    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.budget = self.budget.saturating_sub(steps);
        if self.budget > 0 { Some(()) } else { None }
    }

    /// An integer, or the offset of a pointer in its variable.
    pub fn evaluate(&mut self, value: Value) -> Option<Literal> {
        self.within(value, MAX_DEPTH)
    }

    fn within(&mut self, value: Value, depth: u32) -> Option<Literal> {
        let (module, body) = (self.module, self.body);
        let offset = |bytes: u128| Literal::new(Type::Int(OFFSET_BITS), bytes);
        let id = match value {
            Value::Literal(literal) => return matches!(literal.ty, Type::Int(..=64)).then_some(literal),
            Value::Global(_) => return Some(offset(0)),
            _ => value.as_inst().filter(|_| depth > 0)?,
        };
        self.spend(1)?;
        let inst = &body[id];
        if let Some(gep) = inst.as_gep() {
            let mut bytes = self.within(gep.base, depth - 1)?.bits();
            for step in gep.steps() {
                let index = self.within(step.index, depth - 1)?.signed();
                bytes = bytes.wrapping_add_signed(index.wrapping_mul(step.scale));
            }
            return Some(offset(bytes));
        }
        let mut operand = |index: usize| self.within(inst.operands[index], depth - 1);
        match inst.op {
            Op::Pure(Opcode::AddrSpaceCast | Opcode::Freeze) => operand(0),
            Op::Pure(Opcode::Select) => {
                let chosen = if operand(0)?.bits() == 1 { 1 } else { 2 };
                operand(chosen)
            }
            // An offset is not an address, so it cannot be compared or cast.
            Op::Pure(opcode)
                if matches!((inst.ty, module.type_of(body, inst.operands[0])), (Type::Int(..=64), Type::Int(_))) =>
            {
                let operands: SmallVec<[_; 3]> = (0..inst.operands.len()).map(operand).collect::<Option<_>>()?;
                match fold(opcode, inst.flags - Flags::ANNOTATED, inst.ty, &operands)? {
                    Folded::Value(literal) => Some(literal),
                    _ => None,
                }
            }
            Op::Phi => self.phis.get(&id).copied(),
            _ => {
                let id = id_dimension(module, inst).map(|dimension| self.item[dimension]);
                let number = id.or_else(|| Some(self.shape?[size_dimension(module, body, inst)?]))?;
                Some(Literal::new(inst.ty, number.into()))
            }
        }
    }
}
