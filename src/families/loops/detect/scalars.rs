//! How each statement gets the values that it uses: from its own blocks, from the counters, or from a slot.
//!
//! The work goes backwards from effects and results, so a copy holds only what is needed, and a
//! counter that nothing reads after its loop has no slot to order the iterations.

use rustc_hash::FxHashSet;

use super::hoisting::Evolution;
use super::instructions::{has_effects, program_order};
use super::shape::Shape;
use super::split::Owners;
use crate::analysis::recurrence::Recurrence;
use crate::families::loops::model::{Guard, Input, LoopTree, ScalarSlot, Statement};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, Flags, Inst, InstId, Op, Opcode, Type, Value};

/// What is known of where values come from.
#[derive(Clone, Copy)]
pub struct Dataflow<'a> {
    pub shape: &'a Shape,
    pub tree: &'a LoopTree,
    pub owners: &'a Owners,
    pub recomputed: &'a FxHashSet<InstId>,
}

struct Demand<'r, 'a> {
    flow: Dataflow<'r>,
    evolution: &'r mut Evolution<'a>,
    statements: &'r mut [Statement],
    exit_values: Vec<(Recurrence, usize)>,
    slots: FxHashSet<ScalarSlot>,
    /// Values, each with a statement that uses it.
    pending: Vec<(usize, Value)>,
}

/// The instructions of `blocks` that are computed again wherever they are used.
pub fn recomputable(evolution: &Evolution<'_>, blocks: &[BlockId]) -> Result<FxHashSet<InstId>, Refusal> {
    let (region, hoister) = (evolution.region(), evolution.invariants());
    let (function, uses) = (region.analyses.function, region.analyses.uses());
    let can_repeat = |inst: &Inst| {
        !inst.flags.contains(Flags::ANNOTATED)
            && inst.opcode().is_some_and(|opcode| !opcode.is_division() && opcode != Opcode::Freeze)
            // Each run of a floating-point operation may choose another NaN.
            && (!matches!(inst.ty.lane(), Type::Float(_)) || matches!(inst.opcode(), Some(Opcode::SIToFP | Opcode::UIToFP)))
    };
    let mut found = FxHashSet::default();
    for &block in blocks {
        // A test at the top runs once more than the body, and no statement stands for that last run.
        let tested = region.loops().iter().find(|own| own.header == block && !own.is_rotated());
        let outlives = |id: InstId| {
            let mut users = uses.of(id.into()).iter().filter_map(|used| uses.position(used.user));
            tested.is_some_and(|own| users.any(|(place, _)| !region.analyses.loops().contains(own.id, place)))
        };
        for &id in function[block].insts.iter().filter(|&&id| !hoister.contains(id)) {
            let inst = &function[id];
            let is_known = |id| found.contains(&id) || evolution.induction(id).is_some() || hoister.contains(id);
            let is_at_hand = |&operand: &Value| region.definition(operand).is_none_or(|(id, _)| is_known(id));
            let is_in_slot = |&operand: &Value| {
                region.definition(operand).is_some_and(|(id, place)| place != block || function[id].op == Op::Phi)
            };
            let can_have = |operand| is_at_hand(operand) || tested.is_some() && is_in_slot(operand);
            if can_repeat(inst) && inst.operands.iter().all(can_have) {
                found.insert(id);
            } else if tested.is_some() && inst.op != Op::Phi && (outlives(id) || has_effects(region.analyses, id)) {
                return Err(Reason::BusyHeader.at(id));
            }
        }
    }
    Ok(found)
}

impl Dataflow<'_> {
    /// Fills in what each statement needs, takes in and puts out. Returns the forms behind [`Input::ExitValue`], each
    /// with the statement that uses it.
    pub fn connect(
        self,
        evolution: &mut Evolution<'_>,
        statements: &mut [Statement],
        results: &[InstId],
    ) -> Result<Vec<(Recurrence, usize)>, Refusal> {
        let analyses = evolution.region().analyses;
        let function = analyses.function;
        let mut pending: Vec<_> = results.iter().map(|&id| (statements.len() - 1, id.into())).collect();
        for (index, statement) in statements.iter().enumerate() {
            for &block in &statement.blocks {
                let is_effect = |&&id: &&InstId| self.owners.statements[&id] == index && has_effects(analyses, id);
                pending.extend(function[block].insts.iter().filter(is_effect).map(|&id| (index, id.into())));
                if statement.blocks.last() != Some(&block) && !self.shape.decided.contains_key(&block) {
                    pending.extend(function[function.terminator(block)].operands.iter().map(|&test| (index, test)));
                }
            }
        }
        let (exit_values, slots, mut seen) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let mut demand = Demand { flow: self, evolution, statements, exit_values, slots, pending };
        let guards = Vec::from_iter(demand.statements.iter().flat_map(|statement| statement.guards.clone()));
        for Guard { slot, .. } in guards {
            if demand.slots.insert(slot) {
                demand.write(self.owners.statements[&slot.inst()], slot, function[slot.inst()].operands[0]);
            }
        }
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

impl Demand<'_, '_> {
    /// `None` if no statement computes `id`.
    fn supply(&mut self, statement: usize, id: InstId, block: BlockId) -> Option<()> {
        let region = self.evolution.region();
        let input = if let Some(level) = region.loop_of_phi(id) {
            match region.loops().path(self.statements[statement].scope).contains(&level) {
                true if self.evolution.induction(id).is_some() => Input::Induction,
                true => Input::Read(ScalarSlot::Current(id)),
                false if region.loops()[level].is_rotated() => self.fetch(statement, ScalarSlot::Last(id)),
                false => self.fetch(statement, ScalarSlot::Current(id)),
            }
        } else if self.flow.recomputed.contains(&id) {
            self.pending.extend(region.analyses.function[id].operands.iter().map(|&operand| (statement, operand)));
            Input::Recomputed
        } else if self.arm_values(id, block).is_some() {
            Input::Read(ScalarSlot::Current(id))
        } else if *self.flow.owners.statements.get(&id)? == statement {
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

    /// For a phi at which arms meet: the last statement of each, and the value that it hands on.
    fn arm_values(&self, id: InstId, block: BlockId) -> Option<Vec<(usize, Value)>> {
        let (Dataflow { shape, owners, .. }, phi) = (self.flow, &self.evolution.region().analyses.function[id]);
        let incoming = phi.incoming().filter(|_| phi.op == Op::Phi);
        let ends =
            incoming.filter_map(|(value, from)| Some((owners.last_of(*shape.arm_ends.get(&(from, block))?), value)));
        Some(Vec::from_iter(ends)).filter(|ends| !ends.is_empty())
    }

    /// A value from another statement: by its recurrence if it has one, and else from its slot.
    fn fetch(&mut self, statement: usize, slot: ScalarSlot) -> Input {
        let scope = self.statements[statement].scope;
        let form = self.evolution.at(slot.inst().into(), scope);
        // The run-time check vouches only for the tables through which something is accessed.
        let Some(form) = form.filter(|form| form.lookups.is_empty()) else { return Input::Read(slot) };
        self.exit_values.push((form, statement));
        Input::ExitValue(self.exit_values.len() - 1)
    }

    fn keep(&mut self, statement: usize, id: InstId, block: BlockId) {
        let region = self.evolution.region();
        let inst = &region.analyses.function[id];
        let rebuilt =
            inst.address_index().filter(|_| self.statements[statement].everywhere.addresses.contains_key(&id));
        for (index, &operand) in inst.operands.iter().enumerate() {
            if Some(index) != rebuilt && inst.blocks.get(index).is_none_or(|&from| region.has_edge(from, block)) {
                self.pending.push((statement, operand));
            }
        }
        self.statements[statement].needed.insert(id);
    }

    /// Makes the statements that define a slot write it.
    fn fill(&mut self, slot: ScalarSlot) -> Option<()> {
        let (id, region, Dataflow { tree, owners, .. }) = (slot.inst(), self.evolution.region(), self.flow);
        let Some(level) = region.loop_of_phi(id) else {
            let ends = self.arm_values(id, region.definition(id.into())?.1);
            for (statement, value) in ends.unwrap_or(vec![(*owners.statements.get(&id)?, id.into())]) {
                self.write(statement, slot, value);
            }
            return Some(());
        };
        let ([first, last], own) = (tree.ends(level), &region.loops()[level]);
        let incoming = |wanted| region.analyses.function[id].incoming().find(|&(_, from)| from == wanted);
        let (start, next) = (incoming(own.entering)?.0, incoming(own.latch)?.0);
        match slot {
            ScalarSlot::Last(_) => self.write(last, slot, id.into()),
            _ => {
                self.write(first - 1, slot, start);
                self.write(last, slot, next);
            }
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
