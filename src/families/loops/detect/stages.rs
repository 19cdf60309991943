//! When each hoisted instruction may run, and what must be tested for it.
//!
//! A load moves ahead of the loops only if no store of the nest changes what it reads, and if it cannot fault or the
//! original is known, by then, to make it too. In `for i < s->rows { for j < s->columns { ... } }`, `s->rows` can be
//! loaded at once, and `s->columns` in a second stage, once `s->rows > 0` has been tested.

use std::collections::{BTreeMap, BTreeSet};

use super::forest::Forest;
use super::hoisting::{Evolution, is_sanitized, may_trap};
use super::instructions::program_order;
use super::lengths::within_tables;
use super::shape::{Control, Shape};
use super::split::Owners;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::alias::{Alias, alias, is_dereferenceable, is_loaded_before};
use crate::analysis::memory::tbaa::differ_in_type;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{CountedLoops, Scope, Uniform};
use crate::families::loops::model::{Array, Hoisted, Probe, Stage};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, InstId, Value};

/// Hoisted loads that a store may change, each with the array of that store.
type Watched = BTreeSet<(InstId, usize)>;

pub struct Stager<'a> {
    pub forest: &'a Forest<'a>,
    pub evolution: &'a Evolution<'a>,
    pub shape: &'a Shape,
    pub owners: &'a Owners,
    pub arrays: &'a [Array],
    /// Whether a bound or an address rests on how an earlier loop ended.
    pub uses_exit_value: bool,
}

impl Stager<'_> {
    pub fn plan(&self) -> Result<Hoisted, Refusal> {
        let (hoister, watched) = (self.evolution.invariants(), self.watched()?);
        let (mut items, mut probes) = (hoister.distinct.clone(), BTreeMap::new());
        for uniform in self.evolution.uniforms() {
            let (block, scope) =
                self.place_of(uniform).ok_or(Reason::UnsafeTable.at(last_load(self.forest, uniform)))?;
            let operands = uniform.value.invariants().chain(self.offset_sources(uniform).map(Value::from));
            items.push((uniform.key, operands.collect()));
            probes.insert(uniform.key, (block, Probe { uniform: uniform.clone(), scope }));
        }
        let mut waiting: BTreeSet<_> = items.iter().map(|&(id, _)| id).collect();
        let (mut stages, mut stage) = (Vec::new(), Stage::default());
        while !waiting.is_empty() {
            let mut next = None;
            for (id, operands) in &items {
                let is_waiting = |value: &Value| value.as_inst().is_some_and(|id| waiting.contains(&id));
                if !waiting.contains(id) || operands.iter().any(is_waiting) {
                    continue;
                }
                // Until the overlap test has passed, what a watched load gave holds only up to the first store.
                let is_provisional = watched.iter().any(|(load, _)| !waiting.contains(load));
                let needs = match probes.get(id) {
                    Some((block, probe)) => self.before_probe(*block, probe, &waiting, is_provisional),
                    None => self.prerequisite(*id, &waiting, is_provisional),
                };
                let Some(needs) = needs else { continue };
                // Parameters are read between stages.
                let is_early = probes.get(id).is_some_and(|(_, probe)| {
                    self.offset_sources(&probe.uniform).any(|source| stage.insts.contains(&source))
                });
                if !is_early && needs.levels.is_subset(&stage.levels) && needs.assumptions.is_subset(&stage.assumptions)
                {
                    stage.insts.push(*id);
                    waiting.remove(id);
                } else {
                    next = next.or(Some(needs));
                }
            }
            if next.is_none()
                && stage.insts.is_empty()
                && let Some(&(stuck, _)) = items.iter().find(|(id, _)| waiting.contains(id))
            {
                let table = |(_, probe): &(_, Probe)| Reason::UnsafeTable.at(last_load(self.forest, &probe.uniform));
                return Err(probes.get(&stuck).map_or(Reason::UnsafeToHoist.at(stuck), table));
            }
            let done = std::mem::replace(&mut stage, next.unwrap_or_default());
            if !done.insts.is_empty() {
                stages.push(done);
            }
        }
        let probes = probes.into_iter().map(|(key, (_, probe))| (key, probe)).collect();
        Ok(Hoisted { firsts: hoister.firsts.clone(), stages, watched, probes })
    }

    fn loops(&self) -> &CountedLoops {
        self.evolution.region().loops()
    }

    /// Each store, with its array.
    fn stores(&self) -> impl Iterator<Item = (usize, InstId)> {
        let sites =
            self.arrays.iter().enumerate().flat_map(|(index, array)| array.sites.iter().map(move |site| (index, site)));
        sites.filter(|(_, site)| site.writes).map(|(index, site)| (index, site.inst))
    }

    fn watched(&self) -> Result<Watched, Refusal> {
        let FunctionAnalyses { module, function, .. } = *self.forest.analyses;
        let (hoister, mut watched) = (self.evolution.invariants(), Watched::new());
        let loads = BTreeMap::from_iter(hoister.firsts.iter().map(|(&load, &first)| (load, first)));
        for (load, first) in loads {
            let Some(address) = function[load].address() else { continue };
            for (index, store) in self.stores() {
                let array = &self.arrays[index];
                let is_apart = array.tables.is_empty() && alias(module, function, address, array.base) == Alias::No;
                if is_apart || differ_in_type(&function[load], &function[store]) {
                    continue;
                } else if module.type_of(function, address) != module.type_of(function, array.base) {
                    return Err(Reason::MixedAddressSpaces.at(store));
                }
                // The check reads one table after another, and must notice a changed bound before it reads too far.
                let is_other_table =
                    |&(_, other): &(InstId, usize)| other != index && !self.arrays[other].tables.is_empty();
                if array.is_unbounded || !array.tables.is_empty() && watched.iter().any(is_other_table) {
                    return Err(Reason::UnsafeToHoist.at(first));
                }
                watched.insert((first, index));
            }
        }
        Ok(watched)
    }

    /// Whether a stage's conditions can be said without the `waiting` values.
    fn is_testable(&self, stage: &Stage, waiting: &BTreeSet<InstId>) -> bool {
        let all = self.evolution.parameters();
        let is_known = |form: &Polynomial| {
            form.is_affine()
                && form.parameters().flat_map(|index| all[index].sources(all)).all(|id| !waiting.contains(&id))
        };
        stage.levels.iter().flat_map(|&level| self.loops()[level].bounds()).all(is_known)
            && stage.assumptions.iter().all(|claim| is_known(&claim.value) && claim.conditions.iter().all(is_known))
    }

    /// What must be tested before `id` may run.
    fn prerequisite(&self, id: InstId, waiting: &BTreeSet<InstId>, is_provisional: bool) -> Option<Stage> {
        let (analyses, loops) = (self.forest.analyses, self.loops());
        let FunctionAnalyses { module, function, .. } = *analyses;
        let cannot_fault = |address| {
            let is_there = |bytes| {
                is_dereferenceable(module, function, address, bytes)
                    || is_loaded_before(analyses, address, bytes, loops[0].header)
            };
            !is_sanitized(function) && module.size_of(function[id].ty).is_some_and(is_there)
        };
        if function[id].address().is_none_or(cannot_fault) && !may_trap(function, id) {
            return Some(Stage::default());
        }
        let mut twins = Vec::from_iter(self.evolution.invariants().twins(id));
        twins.sort_by_key(|&id| program_order(analyses, id));
        twins.into_iter().find_map(|twin| {
            let (block, _) = analyses.uses().position(twin)?;
            let &(scope, segment) = self.shape.certain.get(&block)?;
            let stage = self.way_to(block, scope);
            let comes_first = || {
                let place =
                    |store| (self.owners.segments[self.owners.statements[&store]], program_order(analyses, store));
                self.stores().all(|(_, store)| place(store) > (segment, program_order(analyses, twin)))
                    && stage.levels.iter().all(|&level| loops[level].is_rectangular())
            };
            (self.is_testable(&stage, waiting) && (!is_provisional || comes_first())).then_some(stage)
        })
    }

    /// The instructions behind the parameters that place a uniform's entries in their table.
    fn offset_sources(&self, uniform: &Uniform) -> impl Iterator<Item = InstId> {
        let all = self.evolution.parameters();
        uniform.value.loads().flat_map(|(_, offset)| offset.parameters()).flat_map(|index| all[index].sources(all))
    }

    /// The block of a uniform's last load, and the scope in each iteration of which that runs.
    fn place_of(&self, uniform: &Uniform) -> Option<(BlockId, Scope)> {
        let (block, _) = self.forest.analyses.uses().position(last_load(self.forest, uniform))?;
        let &(scope, _) = self.shape.certain.get(&block)?;
        self.loops().path(scope).contains(&uniform.level).then_some((block, scope))
    }

    /// What must be tested before all the entries behind a uniform are read.
    fn before_probe(
        &self,
        block: BlockId,
        probe: &Probe,
        waiting: &BTreeSet<InstId>,
        is_provisional: bool,
    ) -> Option<Stage> {
        let mut stage = self.way_to(block, probe.scope);
        self.enter(&mut stage, self.loops().path(probe.scope));
        stage.assumptions.extend(probe.uniform.premises.assumptions.iter().cloned());
        // A nest that may end early need not reach its last row. Its table must then say how long it is.
        let may_end_early = is_provisional || !self.shape.failures.is_empty();
        if may_end_early {
            stage.assumptions.extend(within_tables(self.forest.analyses, self.evolution, probe)?);
        }
        self.is_testable(&stage, waiting).then_some(stage)
    }

    /// The conditions under which the original reaches a block that runs in every iteration of `scope`.
    fn way_to(&self, block: BlockId, scope: Scope) -> Stage {
        let (forest, loops, entered) = (self.forest, self.loops(), self.loops().path(scope));
        let tested =
            entered.iter().rposition(|level| !self.shape.never_empty.contains(level)).map_or(0, |last| last + 1);
        // The other loops matter if they may fail a check, never end, or leave a value to a later bound.
        let all_end = loops.iter().all(|own| forest.must_end(own));
        let others_matter =
            block != loops[0].header && (!self.shape.failures.is_empty() || self.uses_exit_value || !all_end);
        // In a box, the block is reached in the first iteration of each loop, and so before anything that follows it.
        let is_box = entered.iter().all(|&level| loops[level].is_rectangular());
        let rank = |block| forest.analyses.cfg().rank(block);
        let matters = |control: &&Control| {
            let at = control.branch.unwrap_or(loops[control.level].header);
            let is_guard = control.branch.is_some() && at != block && forest.analyses.dominators().dominates(at, block);
            is_guard || others_matter && (!is_box || rank(at) < rank(block))
        };
        let mut stage = Stage::default();
        self.enter(&mut stage, &entered[..tested]);
        for control in self.shape.controls.iter().filter(matters) {
            self.enter(&mut stage, &loops[control.level].path);
            stage.assumptions.extend(control.premises.assumptions.iter().cloned());
        }
        stage
    }

    /// Adds to a stage that these loops are as described, and not empty.
    fn enter(&self, stage: &mut Stage, levels: &[usize]) {
        stage.levels.extend(levels);
        for control in self.shape.controls.iter().filter(|own| own.branch.is_none() && levels.contains(&own.level)) {
            stage.assumptions.extend(control.premises.assumptions.iter().cloned());
        }
    }
}

fn last_load(forest: &Forest<'_>, uniform: &Uniform) -> InstId {
    let loads = uniform.value.loads().map(|(load, _)| load);
    loads.max_by_key(|&load| program_order(forest.analyses, load)).unwrap_or(uniform.key)
}
