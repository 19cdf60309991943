//! The statement copier: one instance of a statement, given the values of its old counters.

use rustc_hash::FxHashMap;

use super::super::nest::{Closed, Input, Statement};
use super::emit::Emitter;
use crate::ir::{BlockId, Flags, Inst, InstId, Op, Opcode, Type, Value};

/// One copy in the making.
pub struct Instance<'a> {
    statement: &'a Statement,
    /// By level.
    counters: FxHashMap<usize, Value>,
    values: FxHashMap<InstId, Value>,
    blocks: FxHashMap<BlockId, BlockId>,
}

impl Instance<'_> {
    /// What stands for a value in this copy. One from before the nest stands for itself.
    pub fn value(&self, old: Value) -> Value {
        old.as_inst().and_then(|id| self.values.get(&id)).copied().unwrap_or(old)
    }
}

impl<'a> Emitter<'a> {
    pub fn copy(&mut self, index: usize, counters: &[Value]) -> Instance<'a> {
        let (function, statement) = (self.facts.function, &self.nest.statements[index]);
        let counters = self.nest.loops_of(index).iter().copied().zip(counters.iter().copied()).collect();
        let mut copy = Instance { statement, counters, values: self.hoisted.clone(), blocks: FxHashMap::default() };
        for &(id, input) in &statement.inputs {
            let value = match input {
                Input::Induction => self.rebuild(&copy, &self.nest.inductions[&id], function[id].ty),
                Input::ExitValue(index) => self.rebuild(&copy, &self.nest.exit_values[index], function[id].ty),
                Input::Recomputed => self.clone_inst(&copy, id),
                Input::Read(cell) => self.read(cell),
            };
            copy.values.insert(id, value);
        }
        // The first block goes on where the code before it ended.
        for (position, &block) in statement.blocks.iter().enumerate() {
            copy.blocks.insert(block, if position == 0 { self.builder.block() } else { self.block("stmt") });
        }
        for &block in &statement.blocks {
            self.builder.switch_to(copy.blocks[&block]);
            for &id in function[block].insts.iter().filter(|id| statement.needed.contains(id)) {
                let value =
                    if function[id].op == Op::Phi { self.merge(&copy, id, block) } else { self.clone_inst(&copy, id) };
                copy.values.insert(id, value);
            }
            if statement.blocks.last() != Some(&block) {
                match self.nest.decided.get(&block) {
                    Some(taken) => self.builder.jump(copy.blocks[taken]).into(),
                    None => self.clone_inst(&copy, function.terminator(block)),
                };
            }
        }
        self.cells.extend(statement.outputs.iter().map(|&(cell, value)| (cell, copy.value(value))));
        copy
    }

    fn clone_inst(&mut self, copy: &Instance<'_>, id: InstId) -> Value {
        let old = &self.facts.function[id];
        let mut new = Inst {
            operands: old.operands.iter().map(|&operand| copy.value(operand)).collect(),
            blocks: old.blocks.iter().map(|block| copy.blocks[block]).collect(),
            ..old.clone()
        };
        // It names the loops of the original.
        new.metadata.remove("llvm.access.group");
        self.builder.locate_at(id);
        if let Some((access, index)) = copy.statement.accesses.get(&id).zip(old.address_index()) {
            new.operands[index] = self.rebuild(copy, &access.address, self.type_of(old.operands[index]));
        }
        self.builder.insert(new).into()
    }

    /// A phi inside a statement. In the first block, only the edge from the code before it is left.
    fn merge(&mut self, copy: &Instance<'_>, id: InstId, block: BlockId) -> Value {
        let phi = &self.facts.function[id];
        let is_first = copy.statement.blocks[0] == block;
        let is_open = |from: BlockId| match is_first {
            true => self.nest.levels.iter().any(|level| level.exiting == from),
            false => copy.blocks.contains_key(&from) && self.nest.takes(from, block),
        };
        let mut incoming =
            phi.incoming().filter(|&(_, from)| is_open(from)).map(|(value, from)| (copy.value(value), from));
        if is_first {
            return incoming.next().map_or(Value::Poison(phi.ty), |(value, _)| value);
        }
        let incoming: Vec<_> = incoming.map(|(value, from)| (value, copy.blocks[&from])).collect();
        self.builder.phi(phi.ty, &incoming).into()
    }

    /// A value from its closed form. An address takes one 64-bit offset, which LLVM's vectorizer can follow.
    fn rebuild(&mut self, copy: &Instance<'_>, form: &Closed, ty: Type) -> Value {
        let offset = self
            .polynomial(&form.value, if form.base.is_some() { Type::I64 } else { ty }, |level| copy.counters[&level]);
        match form.base.map(|base| copy.value(base)) {
            None => offset,
            Some(base) if offset.as_int() == Some(0) => base,
            Some(base) => {
                let flags = if form.inbounds { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
                self.builder.pure(Opcode::Gep, flags, ty, &[base, offset, Value::int(Type::I64, 1)])
            }
        }
    }
}
