//! How each statement gets the values that it uses: from its own blocks, from the counters, or from a cell.
//!
//! The work goes backwards from effects and results, so a copy holds only what is needed, and a
//! counter that nothing reads after its loop has no cell to order the iterations.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::has_effects;
use super::{Cell, Facts, Input, Item, Nest, Refusal};
use crate::ir::{BlockId, Flags, Inst, InstId, Op, Opcode, Value};

struct Demand<'a> {
    facts: &'a Facts<'a>,
    nest: &'a mut Nest,
    owners: FxHashMap<BlockId, usize>,
    recomputed: FxHashSet<InstId>,
    cells: FxHashSet<Cell>,
    /// Values, each with a statement that uses it.
    pending: Vec<(usize, Value)>,
}

pub fn connect(facts: &Facts<'_>, nest: &mut Nest) -> Result<(), Refusal> {
    let function = facts.function;
    nest.results = facts.results(nest.levels[0].id).to_vec();
    nest.results.sort_unstable();
    nest.results.dedup();
    let mut pending: Vec<_> = nest.results.iter().map(|&id| (nest.statements.len() - 1, id.into())).collect();
    let mut owners = FxHashMap::default();
    for (index, statement) in nest.statements.iter().enumerate() {
        for &block in &statement.blocks {
            owners.insert(block, index);
            let effects = function[block].insts.iter().filter(|&&id| has_effects(facts, &function[id]));
            pending.extend(effects.map(|&id| (index, id.into())));
            if statement.blocks.last() != Some(&block) && !nest.decided.contains_key(&block) {
                pending.extend(function[function.terminator(block)].operands.iter().map(|&test| (index, test)));
            }
        }
    }
    let recomputed = recomputable(facts, nest)?;
    let mut demand = Demand { facts, nest, owners, recomputed, cells: FxHashSet::default(), pending };
    let mut seen = FxHashSet::default();
    while let Some((statement, value)) = demand.pending.pop() {
        if seen.insert((statement, value)) {
            demand.supply(statement, value).ok_or("it uses a value from a branch that is assumed not to run")?;
        }
    }
    for statement in &mut nest.statements {
        statement.inputs.sort_by_key(|&(id, _)| facts.position(id).map(|(_, number)| number));
    }
    Ok(())
}

/// The instructions that are computed again wherever they are used.
fn recomputable(facts: &Facts<'_>, nest: &Nest) -> Result<FxHashSet<InstId>, Refusal> {
    let can_repeat = |inst: &Inst| {
        !inst.flags.contains(Flags::ANNOTATED)
            && inst.opcode().is_some_and(|opcode| !opcode.is_division() && opcode != Opcode::Freeze)
    };
    let mut found = FxHashSet::default();
    for &block in &nest.blocks {
        // A test at the top runs once more than the body, so it belongs to no statement.
        let is_test = nest.levels.iter().any(|level| level.header == block && !level.is_rotated());
        for &id in &facts.function[block].insts {
            let inst = &facts.function[id];
            let is_closed = |&operand: &Value| {
                let inside = facts.defined_in(nest.levels[0].id, operand);
                inside.is_none_or(|(id, _)| found.contains(&id) || nest.inductions.contains_key(&id))
            };
            if can_repeat(inst) && (is_test || inst.operands.iter().all(is_closed)) {
                found.insert(id);
            } else if is_test && !matches!(inst.op, Op::Phi | Op::Br) {
                return Err("its header does more than test the counter");
            }
        }
    }
    Ok(found)
}

impl Demand<'_> {
    fn supply(&mut self, statement: usize, value: Value) -> Option<()> {
        let Some((id, block)) = self.facts.defined_in(self.nest.levels[0].id, value) else { return Some(()) };
        let inst = &self.facts.function[id];
        let input = if let Some(level) = self.level_of_phi(id) {
            match self.nest.loops_of(statement).contains(&level) {
                true if self.nest.inductions.contains_key(&id) => Input::Induction,
                false if self.nest.levels[level].is_rotated() => Input::Read(Cell::Last(id)),
                _ => Input::Read(Cell::Current(id)),
            }
        } else if self.recomputed.contains(&id) {
            self.pending.extend(inst.operands.iter().map(|&operand| (statement, operand)));
            Input::Recomputed
        } else if *self.owners.get(&block)? == statement {
            self.keep(statement, id, block);
            return Some(());
        } else {
            Input::Read(Cell::Current(id))
        };
        self.nest.statements[statement].inputs.push((id, input));
        match input {
            Input::Read(cell) if self.cells.insert(cell) => self.fill(cell, block),
            _ => Some(()),
        }
    }

    fn keep(&mut self, statement: usize, id: InstId, block: BlockId) {
        let (inst, nest) = (&self.facts.function[id], &*self.nest);
        let replaced = inst.address_index().filter(|_| nest.statements[statement].accesses.contains_key(&id));
        let is_reached = |from: BlockId| {
            self.owners.contains_key(&from) && nest.takes(from, block)
                || nest.levels.iter().any(|level| level.exiting == from)
        };
        let is_used = |&(index, _): &(usize, _)| {
            Some(index) != replaced && inst.blocks.get(index).is_none_or(|&from| is_reached(from))
        };
        let operands: Vec<_> = inst.operands.iter().copied().enumerate().filter(is_used).collect();
        self.pending.extend(operands.into_iter().map(|(_, operand)| (statement, operand)));
        self.nest.statements[statement].needed.insert(id);
    }

    /// Makes the statements that define a cell write it.
    fn fill(&mut self, cell: Cell, block: BlockId) -> Option<()> {
        let id = cell.inst();
        let Some(level) = self.level_of_phi(id).map(|level| &self.nest.levels[level]) else {
            self.write(*self.owners.get(&block)?, cell, id.into());
            return Some(());
        };
        let (&Item::Statement(first), &Item::Statement(last)) = level.body.first().zip(level.body.last())? else {
            return None;
        };
        let incoming = |wanted| self.facts.function[id].incoming().find(|&(_, from)| from == wanted);
        let (start, next) = (incoming(level.entering)?.0, incoming(level.latch)?.0);
        match cell {
            Cell::Current(_) => {
                self.write(first - 1, cell, start);
                self.write(last, cell, next);
            }
            Cell::Last(_) => self.write(last, cell, id.into()),
        }
        Some(())
    }

    fn write(&mut self, statement: usize, cell: Cell, value: Value) {
        self.nest.statements[statement].outputs.push((cell, value));
        self.pending.push((statement, value));
    }

    fn level_of_phi(&self, id: InstId) -> Option<usize> {
        let (block, _) = self.facts.position(id).filter(|_| self.facts.function[id].op == Op::Phi)?;
        self.nest.levels.iter().position(|level| level.header == block)
    }
}
