//! How each statement gets the values that it uses: from its own blocks, from the counters, or from a slot.
//!
//! The work goes backwards from effects and results, so a copy holds only what is needed, and a
//! counter that nothing reads after its loop has no slot to order the iterations.

use rustc_hash::{FxHashMap, FxHashSet};

use super::guards::SkippedLoops;
use super::hoisting::Hoister;
use super::instructions::{has_effects, is_marker, program_order};
use super::shape::Shape;
use crate::analysis::recurrence::{Recurrence, ScalarEvolution, Scope};
use crate::families::loops::model::{Input, LoopTree, ScalarSlot, Statement};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, Flags, Inst, InstId, Op, Opcode, Type, Value};

/// What is known of where values come from.
#[derive(Clone, Copy)]
pub struct Dataflow<'a> {
    pub shape: &'a Shape,
    pub tree: &'a LoopTree,
    pub skipped: &'a SkippedLoops,
    /// The statement that holds each instruction.
    pub owners: &'a FxHashMap<InstId, usize>,
    pub recomputed: &'a FxHashSet<InstId>,
}

struct Demand<'r, 'a, 'h> {
    flow: Dataflow<'r>,
    evolution: &'r mut ScalarEvolution<'a, &'h Hoister<'h>>,
    statements: &'r mut [Statement],
    exit_values: Vec<(Recurrence, Scope)>,
    slots: FxHashSet<ScalarSlot>,
    /// Values, each with a statement that uses it.
    pending: Vec<(usize, Value)>,
}

/// The instructions of `blocks` that are computed again wherever they are used.
pub fn recomputable(
    evolution: &ScalarEvolution<'_, &Hoister<'_>>,
    blocks: &[BlockId],
) -> Result<FxHashSet<InstId>, Refusal> {
    let (region, hoister) = (evolution.region(), evolution.invariants());
    let (module, function) = (region.analyses.module, region.analyses.function);
    let can_repeat = |inst: &Inst| {
        !inst.flags.contains(Flags::ANNOTATED)
            && inst.opcode().is_some_and(|opcode| !opcode.is_division() && opcode != Opcode::Freeze)
            // Each run of a floating-point operation may choose another NaN.
            && (!matches!(inst.ty.lane(), Type::Float(_)) || matches!(inst.opcode(), Some(Opcode::SIToFP | Opcode::UIToFP)))
    };
    let mut found = FxHashSet::default();
    for &block in blocks {
        // A test at the top runs once more than the body, so it belongs to no statement.
        let is_test = region.loops().iter().any(|own| own.header == block && !own.is_rotated());
        for &id in function[block].insts.iter().filter(|&&id| !hoister.contains(id)) {
            let inst = &function[id];
            let is_known = |id| found.contains(&id) || evolution.inductions().contains_key(&id) || hoister.contains(id);
            let is_at_hand = |&operand: &Value| region.definition(operand).is_none_or(|(id, _)| is_known(id));
            if can_repeat(inst) && (is_test || inst.operands.iter().all(is_at_hand)) {
                found.insert(id);
            } else if is_test && !matches!(inst.op, Op::Phi | Op::Br) && !is_marker(module, inst) {
                return Err(Reason::BusyHeader.at(id));
            }
        }
    }
    Ok(found)
}

impl Dataflow<'_> {
    /// Fills in what each statement needs, takes in and puts out. Returns the forms behind [`Input::ExitValue`], each
    /// with the scope in which it is used.
    pub fn connect<'h>(
        self,
        evolution: &mut ScalarEvolution<'_, &'h Hoister<'h>>,
        statements: &mut [Statement],
        results: &[InstId],
    ) -> Result<Vec<(Recurrence, Scope)>, Refusal> {
        let analyses = evolution.region().analyses;
        let function = analyses.function;
        let mut pending: Vec<_> = results.iter().map(|&id| (statements.len() - 1, id.into())).collect();
        for (index, statement) in statements.iter().enumerate() {
            for &block in &statement.blocks {
                let is_effect = |&&id: &&InstId| self.owners[&id] == index && has_effects(analyses, id);
                pending.extend(function[block].insts.iter().filter(is_effect).map(|&id| (index, id.into())));
                if statement.blocks.last() != Some(&block) && !self.shape.decided.contains_key(&block) {
                    pending.extend(function[function.terminator(block)].operands.iter().map(|&test| (index, test)));
                }
            }
        }
        let (exit_values, slots, mut seen) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let mut demand = Demand { flow: self, evolution, statements, exit_values, slots, pending };
        while let Some((statement, value)) = demand.pending.pop() {
            if let Some((id, block)) = demand.evolution.region().definition(value)
                && !demand.evolution.invariants().contains(id)
                && seen.insert((statement, id))
            {
                demand.supply(statement, id, block).ok_or(Reason::ValueFromDeadBranch.at(id))?;
            }
        }
        for statement in demand.statements {
            statement.inputs.sort_by_key(|&(id, _)| program_order(analyses, id));
        }
        Ok(demand.exit_values)
    }
}

impl Demand<'_, '_, '_> {
    /// `None` if no statement computes `id`.
    fn supply(&mut self, statement: usize, id: InstId, block: BlockId) -> Option<()> {
        let region = self.evolution.region();
        let input = if let Some(level) = region.loop_of_phi(id) {
            match region.loops().path(self.statements[statement].scope).contains(&level) {
                true if self.evolution.inductions().contains_key(&id) => Input::Induction,
                true => Input::Read(ScalarSlot::Current(id)),
                false if region.loops()[level].is_rotated() => self.fetch(statement, ScalarSlot::Last(id)),
                false => self.fetch(statement, ScalarSlot::Current(id)),
            }
        } else if self.flow.recomputed.contains(&id) {
            self.pending.extend(region.analyses.function[id].operands.iter().map(|&operand| (statement, operand)));
            Input::Recomputed
        } else if *self.flow.owners.get(&id)? == statement {
            self.keep(statement, id, block);
            return Some(());
        } else {
            self.fetch(statement, ScalarSlot::Current(id))
        };
        self.statements[statement].inputs.push((id, input));
        match input {
            Input::Read(slot) if self.slots.insert(slot) => self.fill(slot),
            _ => Some(()),
        }
    }

    /// A value from another statement: by its recurrence if it has one, and else from its slot.
    fn fetch(&mut self, statement: usize, slot: ScalarSlot) -> Input {
        let scope = self.statements[statement].scope;
        let Some(form) = self.evolution.at(slot.inst().into(), scope) else { return Input::Read(slot) };
        self.exit_values.push((form, scope));
        Input::ExitValue(self.exit_values.len() - 1)
    }

    fn keep(&mut self, statement: usize, id: InstId, block: BlockId) {
        let region = self.evolution.region();
        let inst = &region.analyses.function[id];
        let rebuilt = inst.address_index().filter(|_| self.statements[statement].addresses.contains_key(&id));
        for (index, &operand) in inst.operands.iter().enumerate() {
            if Some(index) != rebuilt && inst.blocks.get(index).is_none_or(|&from| region.has_edge(from, block)) {
                self.pending.push((statement, operand));
            }
        }
        self.statements[statement].needed.insert(id);
    }

    /// Makes the statements that define a slot write it.
    fn fill(&mut self, slot: ScalarSlot) -> Option<()> {
        let (id, region, Dataflow { tree, skipped, owners, .. }) = (slot.inst(), self.evolution.region(), self.flow);
        let Some(level) = region.loop_of_phi(id) else {
            self.write(*owners.get(&id)?, slot, id.into());
            for (level, default) in skipped.defaults_of(id) {
                self.write(tree.ends(level)[0] - 1, slot, default);
            }
            return Some(());
        };
        let ([first, last], own) = (tree.ends(level), &region.loops()[level]);
        let incoming = |wanted| region.analyses.function[id].incoming().find(|&(_, from)| from == wanted);
        let (start, next) = (incoming(own.entering)?.0, incoming(own.latch)?.0);
        match slot {
            ScalarSlot::Current(_) => {
                self.write(first - 1, slot, start);
                self.write(last, slot, next);
            }
            ScalarSlot::Last(_) => self.write(last, slot, id.into()),
        }
        Some(())
    }

    fn write(&mut self, statement: usize, slot: ScalarSlot, value: Value) {
        // Seen through the phis that only pass it on, a copy between slots can be coalesced.
        let value = self.evolution.region().source(value);
        self.statements[statement].outputs.push((slot, value));
        self.pending.push((statement, value));
    }
}
