//! Lifting the instructions that only pass values on: between lanes, along edges and through memory.

use std::sync::Arc;

use egg::Id;
use smallvec::SmallVec;

use super::Lifter;
use crate::analysis::control::points::Scope;
use crate::analysis::values::facts::Facts;
use crate::families::scalar::graph::language::Operation;
use crate::families::scalar::rules::term::{Kinds, MEMORY};
use crate::ir::{BlockId, Flags, Inst, InstId, Literal, Op, Opcode, Type, Value};

/// The opcode of the term that `inst` is, or would be if it were lifted.
pub fn opcode(inst: &Inst) -> Option<Opcode> {
    match inst.op {
        Op::Pure(opcode) => Some(opcode),
        Op::ExtractElement => Some(Opcode::ExtractElement),
        Op::InsertElement => Some(Opcode::InsertElement),
        Op::ShuffleVector(_) => Some(Opcode::ShuffleVector),
        Op::Phi if inst.operands.len() == 2 => Some(Opcode::Phi),
        Op::Load(access) if access.is_plain() => Some(Opcode::Load),
        _ => None,
    }
}

impl Lifter<'_> {
    pub(super) fn lane_move(&mut self, inst: &Inst, scope: Scope) -> Option<Id> {
        let Type::Vector(vector) = self.module.type_of(self.function, inst.operands[0]) else { return None };
        let mask = match &inst.op {
            _ if vector.scalable => return None,
            // A mask with a poison lane is no constant to rules.
            Op::ShuffleVector(mask) => {
                let lane = |index: &Option<u32>| Some(Literal::new(inst.ty.with_lane(Type::I32), (*index)?.into()));
                Some(mask.iter().map(lane).collect::<Option<Arc<_>>>()?)
            }
            _ => None,
        };
        let mut classes: SmallVec<[Id; 3]> =
            inst.operands.iter().map(|&operand| self.operand(operand, scope)).collect();
        classes.extend(mask.map(|mask| self.graph.add_lanes(mask, None)));
        Some(self.graph.add_operation(Operation::new(opcode(inst)?, Flags::empty(), inst.ty, &classes)))
    }

    /// Whether `block` has phis that can be terms: it has two predecessors, which are lifted before it.
    pub(super) fn is_merge(&self, block: BlockId) -> bool {
        let (function, start) = (self.function, |block| self.known.points.of_block(block).start);
        let is_phi = |id: &&InstId| function[**id].op == Op::Phi;
        let Some(&[a, b]) = function[block].insts.first().filter(is_phi).map(|&phi| &function[phi].blocks[..]) else {
            return false;
        };
        // Nothing may come between the phis and an exception pad.
        let is_pad = matches!(function[function[block].insts[function.phis(block).len()]].op, Op::Other(_));
        self.is_short && a != b && start(a).max(start(b)) < start(block) && !is_pad
    }

    /// `first` is the first phi of the block that has been lifted, or else this one.
    pub(super) fn phi(&mut self, id: InstId, block: BlockId, first: InstId) -> Option<Id> {
        let inst = &self.function[id];
        // Nothing can be computed between an `invoke` and the phi that takes its result.
        let is_late = inst.incoming().any(|(value, from)| value == self.function.terminator(from).into());
        if is_late
            || !inst.flags.is_empty()
            || Kinds::of(inst.ty).is_empty()
            || !self.equal_values(inst, block).is_empty()
        {
            return None;
        }
        let is_swapped = inst.blocks != self.function[first].blocks;
        let classes = [0, 1].map(|edge| self.value(inst.operands[edge ^ usize::from(is_swapped)]));
        Some(self.add_pinned(Opcode::Phi, id, first, &classes))
    }

    /// A load of which nothing is known stays a leaf. Otherwise its memory is a class with a store for each value
    /// that may be at its address, since storing a value where it is already changes nothing.
    pub(super) fn load(&mut self, id: InstId) -> Option<Id> {
        let contents = self.contents.remove(&id).filter(|_| !Kinds::of(self.function[id].ty).is_empty())?;
        let memory = self.graph.add_leaf(Value::Poison(MEMORY), Facts::unknown(MEMORY));
        for content in contents {
            let operands = [content.value, content.address].map(|value| self.value(value));
            let store = self
                .graph
                .add_operation(Operation::new(Opcode::Store, Flags::empty(), MEMORY, &operands).pinned_to(id));
            self.graph.egraph.union(memory, store);
        }
        let address = self.value(self.function[id].operands[0]);
        Some(self.add_pinned(Opcode::Load, id, id, &[address, memory]))
    }

    fn add_pinned(&mut self, opcode: Opcode, id: InstId, pin: InstId, operands: &[Id]) -> Id {
        let operation = Operation::new(opcode, Flags::empty(), self.function[id].ty, operands).pinned_to(pin);
        let class = self.graph.add_operation(operation);
        let facts = &mut *self.graph.egraph[class].data.facts;
        *facts = facts.meet(&self.known.everywhere(id.into()));
        class
    }
}
