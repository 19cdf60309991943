//! How each statement gets the values that it uses: from its own blocks, from the counters, or from a cell.
//!
//! The work goes backwards from effects and results, so a copy holds only what is needed, and a
//! counter that nothing reads after its loop has no cell to order the iterations.

use rustc_hash::FxHashSet;

use super::closed::Reader;
use super::memory::{has_effects, is_marker};
use super::{Cell, Input, Item, Refusal};
use crate::ir::{BlockId, Flags, Inst, InstId, Op, Opcode, Type, Value};

struct Demand<'r, 'a> {
    reader: &'r mut Reader<'a>,
    recomputed: &'r FxHashSet<InstId>,
    cells: FxHashSet<Cell>,
    /// Values, each with a statement that uses it.
    pending: Vec<(usize, Value)>,
}

pub fn connect(reader: &mut Reader<'_>, recomputed: &FxHashSet<InstId>) -> Result<(), Refusal> {
    let (facts, function, nest) = (reader.facts, reader.facts.function, &reader.nest);
    let mut pending: Vec<_> = nest.results.iter().map(|&id| (nest.statements.len() - 1, id.into())).collect();
    for (index, statement) in nest.statements.iter().enumerate() {
        for &block in &statement.blocks {
            let is_effect = |id: &&InstId| reader.owners[id] == index && has_effects(facts, &function[**id]);
            pending.extend(function[block].insts.iter().filter(is_effect).map(|&id| (index, id.into())));
            if statement.blocks.last() != Some(&block) && !nest.decided.contains_key(&block) {
                pending.extend(function[function.terminator(block)].operands.iter().map(|&test| (index, test)));
            }
        }
    }
    let mut demand = Demand { reader, recomputed, cells: FxHashSet::default(), pending };
    let mut seen = FxHashSet::default();
    while let Some((statement, value)) = demand.pending.pop() {
        if seen.insert((statement, value)) {
            demand.supply(statement, value).ok_or("it uses a value from a branch that is assumed not to run")?;
        }
    }
    for statement in &mut reader.nest.statements {
        statement.inputs.sort_by_key(|&(id, _)| facts.position(id).map(|(_, number)| number));
    }
    Ok(())
}

/// The instructions that are computed again wherever they are used.
pub fn recomputable(reader: &Reader<'_>) -> Result<FxHashSet<InstId>, Refusal> {
    let (facts, nest) = (reader.facts, &reader.nest);
    let can_repeat = |inst: &Inst| {
        !inst.flags.contains(Flags::ANNOTATED)
            && inst.opcode().is_some_and(|opcode| !opcode.is_division() && opcode != Opcode::Freeze)
            // Each run of a floating-point operation may choose another NaN.
            && (!matches!(inst.ty.lane(), Type::Float(_)) || matches!(inst.opcode(), Some(Opcode::SIToFP | Opcode::UIToFP)))
    };
    let mut found = FxHashSet::default();
    for &block in &nest.blocks {
        // A test at the top runs once more than the body, so it belongs to no statement.
        let is_test = nest.levels.iter().any(|level| level.header == block && !level.is_rotated());
        for &id in facts.function[block].insts.iter().filter(|id| !nest.hoisted.contains_key(id)) {
            let inst = &facts.function[id];
            let is_closed = |&operand: &Value| {
                let is_known =
                    |id| found.contains(&id) || nest.inductions.contains_key(&id) || nest.hoisted.contains_key(&id);
                reader.defined(operand).is_none_or(|(id, _)| is_known(id))
            };
            if can_repeat(inst) && (is_test || inst.operands.iter().all(is_closed)) {
                found.insert(id);
            } else if is_test && !matches!(inst.op, Op::Phi | Op::Br) && !is_marker(facts, inst) {
                return Err("its header does more than test the counter");
            }
        }
    }
    Ok(found)
}

impl Demand<'_, '_> {
    fn supply(&mut self, statement: usize, value: Value) -> Option<()> {
        let (reader, nest) = (&*self.reader, &self.reader.nest);
        let Some((id, block)) = reader.defined(value).filter(|(id, _)| !nest.hoisted.contains_key(id)) else {
            return Some(());
        };
        let input = if let Some(level) = reader.level_of_phi(id) {
            match nest.loops_of(statement).contains(&level) {
                true if nest.inductions.contains_key(&id) => Input::Induction,
                true => Input::Read(Cell::Current(id)),
                false if nest.levels[level].is_rotated() => self.fetch(statement, Cell::Last(id)),
                false => self.fetch(statement, Cell::Current(id)),
            }
        } else if self.recomputed.contains(&id) {
            self.pending.extend(reader.facts.function[id].operands.iter().map(|&operand| (statement, operand)));
            Input::Recomputed
        } else if *reader.owners.get(&id)? == statement {
            self.keep(statement, id, block);
            return Some(());
        } else {
            self.fetch(statement, Cell::Current(id))
        };
        self.reader.nest.statements[statement].inputs.push((id, input));
        match input {
            Input::Read(cell) if self.cells.insert(cell) => self.fill(cell),
            _ => Some(()),
        }
    }

    /// A value from another statement: by its closed form if it has one, and else from its cell.
    fn fetch(&mut self, statement: usize, cell: Cell) -> Input {
        let scope = self.reader.nest.statements[statement].scope;
        let Some(form) = self.reader.closed(cell.inst().into(), scope) else { return Input::Read(cell) };
        self.reader.rely_on(&form, scope, false);
        self.reader.nest.exit_values.push(form);
        Input::ExitValue(self.reader.nest.exit_values.len() - 1)
    }

    fn keep(&mut self, statement: usize, id: InstId, block: BlockId) {
        let (inst, reader) = (&self.reader.facts.function[id], &*self.reader);
        let replaced = inst.address_index().filter(|_| reader.nest.statements[statement].accesses.contains_key(&id));
        let is_used = |&(index, _): &(usize, _)| {
            Some(index) != replaced && inst.blocks.get(index).is_none_or(|&from| reader.edges.contains(&(from, block)))
        };
        let operands = inst.operands.iter().copied().enumerate().filter(is_used);
        self.pending.extend(operands.map(|(_, operand)| (statement, operand)));
        self.reader.nest.statements[statement].needed.insert(id);
    }

    /// Makes the statements that define a cell write it.
    fn fill(&mut self, cell: Cell) -> Option<()> {
        let (id, reader) = (cell.inst(), &*self.reader);
        let Some(level) = reader.level_of_phi(id).map(|level| &reader.nest.levels[level]) else {
            let mut writes = vec![(*reader.owners.get(&id)?, id.into())];
            for level in &reader.nest.levels {
                let Item::Statement(first) = *level.body.first()? else { return None };
                let defaults = level.defaults.iter().flatten().filter(|&&(result, _)| result == id);
                writes.extend(defaults.map(|&(_, default)| (first - 1, default)));
            }
            writes.into_iter().for_each(|(statement, value)| self.write(statement, cell, value));
            return Some(());
        };
        let (&Item::Statement(first), &Item::Statement(last)) = level.body.first().zip(level.body.last())? else {
            return None;
        };
        let incoming = |wanted| reader.facts.function[id].incoming().find(|&(_, from)| from == wanted);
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

    fn write(&mut self, statement: usize, cell: Cell, mut value: Value) {
        // Seen through the phis that only pass it on, a copy between cells can be coalesced.
        while let Some(passed) = self.reader.sole_value(value) {
            value = passed;
        }
        self.reader.nest.statements[statement].outputs.push((cell, value));
        self.pending.push((statement, value));
    }
}
