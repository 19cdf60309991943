//! Bounds and base pointers that a nest computes or loads again in each iteration.
//!
//! The run-time test computes them once. A load moves there only if no store of the nest changes
//! what it reads, and if it cannot fault or the original is known, by then, to make it too.

use std::collections::BTreeSet;

use super::closed::Reader;
use super::{Assumption, Level, Refusal, Scope};
use crate::analysis::memory::alias::{Alias, alias, is_dereferenceable};
use crate::analysis::memory::tbaa::differ_in_type;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::ir::{BlockId, Flags, InstId, Op, Opcode, Type, Value};

const MAX_HOISTED: usize = 128;
const SANITIZERS: [&str; 4] = ["sanitize_address", "sanitize_hwaddress", "sanitize_memtag", "sanitize_thread"];

/// Which instructions may leave the loops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hoisting {
    Nothing,
    Arithmetic,
    Loads,
}

/// Instructions that the run-time test may run once some loops are known to be entered.
#[derive(Default)]
pub struct Stage {
    pub levels: BTreeSet<usize>,
    /// Under these, the original gets as far as the loads. All are affine.
    pub assumptions: BTreeSet<Assumption>,
    /// Operands first.
    pub insts: Vec<InstId>,
}

/// A loop's test or a decided branch, with what makes its description true.
pub struct Control {
    /// The branch, or `None` for the loop of `scope`.
    pub branch: Option<BlockId>,
    pub scope: Scope,
    pub assumptions: Vec<Assumption>,
}

impl Reader<'_> {
    /// What stands for `value` before the nest, if it is the same throughout. Equal computations get one answer.
    pub fn hoist(&mut self, value: Value, chain: u32) -> Option<Value> {
        let Some((id, _)) = self.defined(value) else { return Some(value) };
        if let Some(&first) = self.nest.hoisted.get(&id) {
            return Some(first.into());
        }
        let (function, chain) = (self.facts.function, chain.checked_sub(1)?);
        let inst = &function[id];
        let least = match inst.op {
            Op::Load(access) if access.is_plain() && !self.is_stored_to(inst.operands[0]) => Hoisting::Loads,
            Op::Pure(opcode) if opcode.is_division() && inst.operands[1].as_int()? <= 0 => return None,
            Op::Pure(opcode) if opcode != Opcode::Freeze && !inst.flags.contains(Flags::ANNOTATED) => {
                Hoisting::Arithmetic
            }
            _ => return None,
        };
        let is_scalar = matches!(inst.ty, Type::Int(_) | Type::Ptr(_));
        if self.hoisting < least || !is_scalar || self.nest.hoisted.len() >= MAX_HOISTED {
            return None;
        }
        let operands = inst.operands.iter().map(|&operand| self.hoist(operand, chain)).collect::<Option<Vec<_>>>()?;
        let is_same = |(other, others): &&(InstId, Vec<Value>)| {
            function[*other].opcode() == inst.opcode() && function[*other].ty == inst.ty && *others == operands
        };
        let first = self.invariants.iter().find(is_same).map_or(id, |&(first, _)| first);
        if first == id {
            self.invariants.push((id, operands));
        }
        self.nest.hoisted.insert(id, first);
        Some(first.into())
    }

    fn is_stored_to(&self, address: Value) -> bool {
        let function = self.facts.function;
        let mut insts = self.nest.blocks.iter().flat_map(|&block| &function[block].insts).map(|&id| &function[id]);
        self.hoisting < Hoisting::Loads
            || insts.any(|inst| matches!(inst.op, Op::Store(_)) && inst.address() == Some(address))
    }

    pub fn has_hoisted_loads(&self) -> bool {
        self.invariants.iter().any(|&(id, _)| self.facts.function[id].address().is_some())
    }

    /// The instructions that `first` stands for, in program order.
    fn twins(&self, first: InstId) -> Vec<InstId> {
        let mut twins: Vec<_> = self.nest.hoisted.iter().filter(|(_, to)| **to == first).map(|(&id, _)| id).collect();
        twins.sort_by_key(|&id| self.facts.position(id).map(|(_, number)| number));
        twins
    }

    /// Each store, with its statement and its base.
    fn stores(&self) -> impl Iterator<Item = (usize, InstId, Option<Value>)> {
        self.nest.statements.iter().enumerate().flat_map(|(index, statement)| {
            let writes = statement.accesses.iter().filter(|(_, access)| access.writes);
            writes.map(move |(&id, access)| (index, id, access.address.base))
        })
    }
}

/// Decides when each hoisted instruction runs, and what must be tested for it.
pub fn settle(reader: &mut Reader<'_>) -> Result<(), Refusal> {
    if let Some(reason) = reader.nest.ordered.filter(|_| reader.has_hoisted_loads()) {
        return Err(reason);
    }
    for statement in &mut reader.nest.statements {
        statement.accesses.retain(|id, _| !reader.nest.hoisted.contains_key(id));
    }
    reader.nest.watched = watched(reader)?;
    let mut waiting: BTreeSet<_> = reader.invariants.iter().map(|&(id, _)| id).collect();
    let mut stage = Stage::default();
    while !waiting.is_empty() {
        let mut next = None;
        for (id, operands) in &reader.invariants {
            let is_waiting = |value: &Value| value.as_inst().is_some_and(|id| waiting.contains(&id));
            if !waiting.contains(id) || operands.iter().any(is_waiting) {
                continue;
            }
            let Some(needs) = prerequisite(reader, *id, &waiting) else { continue };
            if needs.levels.is_subset(&stage.levels) && needs.assumptions.is_subset(&stage.assumptions) {
                stage.insts.push(*id);
                waiting.remove(id);
            } else {
                next = next.or(Some(needs));
            }
        }
        if next.is_none() && !waiting.is_empty() {
            return Err("a bound or a base pointer cannot safely be loaded ahead of the loops");
        }
        let done = std::mem::replace(&mut stage, next.unwrap_or_default());
        reader.nest.stages.extend(Some(done).filter(|done| !done.insts.is_empty()));
    }
    Ok(())
}

/// The hoisted loads that a store may change, each with the base of that store.
fn watched(reader: &Reader<'_>) -> Result<BTreeSet<(InstId, Value)>, Refusal> {
    let (facts, function) = (reader.facts, reader.facts.function);
    let mut watched = BTreeSet::new();
    for (&load, &first) in &reader.nest.hoisted {
        let Some(address) = function[load].address() else { continue };
        for (_, store, base) in reader.stores() {
            let base = base.ok_or("an address has no base")?;
            if alias(facts.module, function, address, base) == Alias::No
                || differ_in_type(&function[load], &function[store])
            {
                continue;
            } else if facts.module.type_of(function, address) != facts.module.type_of(function, base) {
                return Err("pointers into different address spaces may overlap");
            }
            watched.insert((first, base));
        }
    }
    Ok(watched)
}

/// What must be tested before `id` may run, if that can be said without the `waiting` values.
fn prerequisite(reader: &Reader<'_>, id: InstId, waiting: &BTreeSet<InstId>) -> Option<Stage> {
    let (facts, nest) = (reader.facts, &reader.nest);
    let inst = &facts.function[id];
    // A sanitizer reports a load of memory that is raced on, poisoned or out of its scope, though it cannot fault.
    let is_sanitized = SANITIZERS.iter().any(|name| facts.function.attributes.function.has(name));
    let cannot_fault = |address| {
        facts
            .module
            .size_of(inst.ty)
            .is_some_and(|bytes| is_dereferenceable(facts.module, facts.function, address, bytes))
    };
    if inst.address().is_none_or(|address| !is_sanitized && cannot_fault(address)) {
        return Some(Stage::default());
    }
    let is_known = |value: &Polynomial| {
        value.terms().flat_map(|(monomial, _)| monomial).all(|&variable| match variable {
            Variable::Parameter(index) => nest.sources(index).all(|id| !waiting.contains(&id)),
            Variable::Counter(_) => true,
        })
    };
    let is_testable = |stage: &Stage| {
        stage.levels.iter().all(|&level| is_known(&nest.levels[level].lower) && is_known(&nest.levels[level].test))
            && stage.assumptions.iter().all(|claim| claim.value.is_affine() && is_known(&claim.value))
    };
    // Until the overlap test has passed, what a watched load gave holds only up to the first store.
    let is_provisional = nest.watched.iter().any(|(load, _)| !waiting.contains(load));
    reader.twins(id).into_iter().find_map(|twin| {
        let (block, position) = facts.position(twin)?;
        let &(scope, statement) = reader.certain.get(&block)?;
        let stage = way_to(reader, block, scope);
        let comes_first = || {
            let is_later =
                |(other, store, _)| (other, facts.position(store).map(|at| at.1)) > (statement, Some(position));
            reader.stores().all(is_later) && stage.levels.iter().all(|&level| nest.levels[level].is_rectangular())
        };
        (is_testable(&stage) && (!is_provisional || comes_first())).then_some(stage)
    })
}

/// The conditions under which the original reaches a block that runs in every iteration of `scope`.
fn way_to(reader: &Reader<'_>, block: BlockId, scope: Scope) -> Stage {
    let (facts, nest) = (reader.facts, &reader.nest);
    let entered = nest.path(scope);
    let tested = entered.iter().rposition(|&level| !nest.levels[level].always_runs()).map_or(0, |last| last + 1);
    let ends = |level: &Level| facts.must_progress(level.latch);
    // The other loops matter if they may fail a check, never end, or leave a value to a later bound.
    let is_first = block == nest.levels[0].header;
    let all_matter =
        !is_first && (!nest.failures.is_empty() || reader.uses_exit_values || !nest.levels.iter().all(ends));
    let mut stage = Stage { levels: entered[..tested].iter().copied().collect(), ..Stage::default() };
    let is_guard =
        |control: &Control| control.branch.is_some_and(|at| at != block && facts.dominators.dominates(at, block));
    for control in reader.controls.iter().filter(|control| all_matter || is_guard(control)) {
        stage.levels.extend(nest.path(control.scope));
        stage.assumptions.extend(control.assumptions.iter().cloned());
    }
    let loops = reader.controls.iter().filter(|control| control.branch.is_none());
    for control in loops.filter(|control| control.scope.is_some_and(|level| stage.levels.contains(&level))) {
        stage.assumptions.extend(control.assumptions.iter().cloned());
    }
    stage
}
