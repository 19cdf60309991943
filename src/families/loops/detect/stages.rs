//! When each hoisted instruction may run, and what must be tested for it.
//!
//! A load moves ahead of the loops only if no store of the nest changes what it reads, and if it cannot fault or the
//! original is known, by then, to make it too. In `for i < s->rows { for j < s->columns { ... } }`, `s->rows` can be
//! loaded at once, and `s->columns` in a second stage, once `s->rows > 0` has been tested.

use std::collections::{BTreeMap, BTreeSet};

use super::forest::Forest;
use super::guards::SkippedLoops;
use super::hoisting::Hoister;
use super::instructions::program_order;
use super::shape::{Control, Shape};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::alias::{Alias, alias, is_dereferenceable};
use crate::analysis::memory::tbaa::differ_in_type;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::analysis::recurrence::{CountedLoops, Parameter, Scope};
use crate::families::loops::model::{Address, Stage};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, InstId, Value};

const SANITIZERS: [&str; 4] = ["sanitize_address", "sanitize_hwaddress", "sanitize_memtag", "sanitize_thread"];

/// Hoisted loads that a store may change, each with the base of that store.
type Watched = BTreeSet<(InstId, Value)>;

pub struct Stager<'a> {
    pub forest: &'a Forest<'a>,
    pub loops: &'a CountedLoops,
    pub parameters: &'a [Parameter],
    pub shape: &'a Shape,
    pub controls: &'a [Control],
    pub skipped: &'a SkippedLoops,
    pub hoister: &'a Hoister<'a>,
    pub addresses: &'a BTreeMap<InstId, Address>,
    /// Whether a bound or an address rests on how an earlier loop ended.
    pub uses_exit_value: bool,
}

impl Stager<'_> {
    pub fn plan(&self) -> Result<(Vec<Stage>, Watched), Refusal> {
        let watched = self.watched()?;
        let mut waiting: BTreeSet<_> = self.hoister.distinct.iter().map(|&(id, _)| id).collect();
        let (mut stages, mut stage) = (Vec::new(), Stage::default());
        while !waiting.is_empty() {
            let mut next = None;
            for (id, operands) in &self.hoister.distinct {
                let is_waiting = |value: &Value| value.as_inst().is_some_and(|id| waiting.contains(&id));
                if !waiting.contains(id) || operands.iter().any(is_waiting) {
                    continue;
                }
                let Some(needs) = self.prerequisite(*id, &waiting, &watched) else { continue };
                if needs.levels.is_subset(&stage.levels) && needs.assumptions.is_subset(&stage.assumptions) {
                    stage.insts.push(*id);
                    waiting.remove(id);
                } else {
                    next = next.or(Some(needs));
                }
            }
            if next.is_none()
                && let Some(&(stuck, _)) = self.hoister.distinct.iter().find(|(id, _)| waiting.contains(id))
            {
                return Err(Reason::UnsafeToHoist.at(stuck));
            }
            let done = std::mem::replace(&mut stage, next.unwrap_or_default());
            if !done.insts.is_empty() {
                stages.push(done);
            }
        }
        Ok((stages, watched))
    }

    /// Each store, with the number of its segment.
    fn stores(&self) -> impl Iterator<Item = (usize, InstId)> {
        let function = self.forest.analyses.function;
        self.shape.segments.iter().enumerate().flat_map(move |(index, segment)| {
            let insts = segment.blocks.iter().flat_map(|&block| &function[block].insts);
            insts.filter(|id| self.addresses.get(id).is_some_and(|address| address.writes)).map(move |&id| (index, id))
        })
    }

    fn watched(&self) -> Result<Watched, Refusal> {
        let FunctionAnalyses { module, function, .. } = *self.forest.analyses;
        let mut watched = Watched::new();
        for (&load, &first) in &self.hoister.firsts {
            let Some(address) = function[load].address() else { continue };
            for (_, store) in self.stores() {
                let base = self.addresses[&store].form.base.ok_or(Reason::AddressWithoutBase.at(store))?;
                if alias(module, function, address, base) == Alias::No
                    || differ_in_type(&function[load], &function[store])
                {
                    continue;
                } else if module.type_of(function, address) != module.type_of(function, base) {
                    return Err(Reason::MixedAddressSpaces.at(store));
                }
                watched.insert((first, base));
            }
        }
        Ok(watched)
    }

    /// What must be tested before `id` may run, if that can be said without the `waiting` values.
    fn prerequisite(&self, id: InstId, waiting: &BTreeSet<InstId>, watched: &Watched) -> Option<Stage> {
        let (analyses, loops) = (self.forest.analyses, self.loops);
        let FunctionAnalyses { module, function, .. } = *analyses;
        // A sanitizer reports a load of memory that is raced on, poisoned or out of its scope, though it cannot fault.
        let is_sanitized = SANITIZERS.iter().any(|name| function.attributes.function.has(name));
        let cannot_fault = |address| {
            module.size_of(function[id].ty).is_some_and(|bytes| is_dereferenceable(module, function, address, bytes))
        };
        if function[id].address().is_none_or(|address| !is_sanitized && cannot_fault(address)) {
            return Some(Stage::default());
        }
        let is_known = |value: &Polynomial| {
            value.terms().flat_map(|(monomial, _)| monomial).all(|&variable| match variable {
                Variable::Parameter(index) => self.parameters[index].sources().all(|id| !waiting.contains(&id)),
                Variable::Counter(_) => true,
            })
        };
        let is_testable = |stage: &Stage| {
            stage.levels.iter().all(|&level| is_known(&loops[level].lower) && is_known(&loops[level].test))
                && stage.assumptions.iter().all(|claim| claim.value.is_affine() && is_known(&claim.value))
        };
        // Until the overlap test has passed, what a watched load gave holds only up to the first store.
        let is_provisional = watched.iter().any(|(load, _)| !waiting.contains(load));
        self.twins(id).into_iter().find_map(|twin| {
            let (block, _) = analyses.uses().position(twin)?;
            let &(scope, segment) = self.shape.certain.get(&block)?;
            let stage = self.way_to(block, scope);
            let comes_first = || {
                let own = (segment, program_order(analyses, twin));
                self.stores().all(|(other, store)| (other, program_order(analyses, store)) > own)
                    && stage.levels.iter().all(|&level| loops[level].is_rectangular())
            };
            (is_testable(&stage) && (!is_provisional || comes_first())).then_some(stage)
        })
    }

    /// The instructions that `first` stands for, in program order.
    fn twins(&self, first: InstId) -> Vec<InstId> {
        let mut twins: Vec<_> = self.hoister.firsts.iter().filter(|(_, to)| **to == first).map(|(&id, _)| id).collect();
        twins.sort_by_key(|&id| program_order(self.forest.analyses, id));
        twins
    }

    /// The conditions under which the original reaches a block that runs in every iteration of `scope`.
    fn way_to(&self, block: BlockId, scope: Scope) -> Stage {
        let (forest, loops, entered) = (self.forest, self.loops, self.loops.path(scope));
        let tested =
            entered.iter().rposition(|&level| !self.skipped.always_runs(loops, level)).map_or(0, |last| last + 1);
        // The other loops matter if they may fail a check, never end, or leave a value to a later bound.
        let all_end = loops.iter().all(|own| forest.must_progress(own.latch));
        let all_matter =
            block != loops[0].header && (!self.shape.failures.is_empty() || self.uses_exit_value || !all_end);
        let mut stage = Stage { levels: entered[..tested].iter().copied().collect(), ..Stage::default() };
        let is_guard = |control: &Control| {
            control.branch.is_some_and(|at| at != block && forest.analyses.dominators().dominates(at, block))
        };
        for control in self.controls.iter().filter(|control| all_matter || is_guard(control)) {
            stage.levels.extend(&loops[control.level].path);
            stage.assumptions.extend(control.premises.assumptions.iter().cloned());
        }
        for control in self.controls {
            if control.branch.is_none() && stage.levels.contains(&control.level) {
                stage.assumptions.extend(control.premises.assumptions.iter().cloned());
            }
        }
        stage
    }
}
