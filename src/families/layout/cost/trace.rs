//! Running one group in lockstep, to learn which offsets the lanes of each wave access together.
//!
//! The earliest block in which lanes wait runs next, so lanes that parted meet again where their ways do. Data is not
//! known, so a branch on it is taken both ways. Long loops are cut short. A trace steers cost, and nothing else.

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::lanes::{Basis, Guess, Lanes, Values};
use super::script::{Action, Script};
use super::shadow::Shadow;
use crate::families::layout::array::MOST_BYTES;
use crate::ir::{BlockId, InstId, Op, Value};

/// In place of the offset of a lane that takes no part.
pub const IDLE: u32 = u32::MAX;
/// The trips that are followed of a loop that moves an address, and of any other or of one that data ends.
const MANY_TRIPS: u32 = 64;
const FEW_TRIPS: u32 = 4;
/// After this many operations on single lanes, no loop goes round again.
const MOST_STEPS: usize = 1_500_000;
/// The patterns that are kept of an array, though each access keeps a few.
const MOST_PATTERNS: usize = 768;
const LEAST_PATTERNS: usize = 6;

pub struct Trace {
    pub guess: Guess,
    pub waves: f64,
    /// How often a wave ran each block.
    pub runs: IndexVec<BlockId, f64>,
    /// By array and site.
    pub visits: Vec<Vec<Visits>>,
    /// How far this launch is from one that the kernel was written for: see [`Shadow`].
    pub misfit: f64,
}

#[derive(Clone, Default)]
pub struct Visits {
    /// The offset of each lane of a wave, and how often that occurred.
    pub patterns: IndexMap<Box<[u32]>, f64, FxBuildHasher>,
    pub depends_on_data: bool,
}

type Mask = Vec<bool>;

struct Tracer<'k> {
    script: &'k Script<'k>,
    wave_size: usize,
    values: Values<'k>,
    /// By position.
    waiting: BTreeMap<usize, Mask>,
    trips: Vec<u32>,
    most_trips: Vec<u32>,
    shadow: Shadow<'k>,
    trace: Trace,
    steps: usize,
}

impl Trace {
    /// `None` as soon as the misfit is above `tolerance`. The work done is added to `steps`.
    pub fn run(script: &Script<'_>, guess: Guess, wave_size: usize, tolerance: f64, steps: &mut usize) -> Option<Self> {
        let values = Values::new(script, guess);
        let trace = Self {
            guess,
            waves: values.width.div_ceil(wave_size) as f64,
            runs: index_vec![0.0; script.positions.len()],
            visits: script.arrays.iter().map(|array| vec![Visits::default(); array.sites.len()]).collect(),
            misfit: 0.0,
        };
        let most_trips = script.scenes.iter().map(|scene| if scene.moves_addresses { MANY_TRIPS } else { FEW_TRIPS });
        let mut tracer = Tracer {
            script,
            wave_size,
            waiting: script.scenes.first().map(|_| (0, vec![true; values.width])).into_iter().collect(),
            values,
            trips: vec![0; script.scenes.len()],
            most_trips: most_trips.collect(),
            shadow: Shadow::new(script.arrays),
            trace,
            steps: 0,
        };
        while let Some((position, mask)) = tracer.waiting.pop_first().filter(|_| tracer.faults() <= tolerance) {
            tracer.play(position, &mask);
        }
        *steps += tracer.steps;
        let misfit = tracer.faults() + tracer.shadow.waste();
        (misfit <= tolerance).then_some(Self { misfit, ..tracer.trace })
    }

    /// Keeps a sample of each access's patterns, with the weight of all.
    pub fn thin(&mut self) {
        for sites in &mut self.visits {
            let kept = (MOST_PATTERNS / sites.len().max(1)).max(LEAST_PATTERNS);
            for Visits { patterns, .. } in sites.iter_mut().filter(|visits| visits.patterns.len() > kept) {
                // At random, since a fixed stride could meet the same wave in every trip.
                let (mut random, all) = (fastrand::Rng::with_seed(0), Vec::from_iter(std::mem::take(patterns)));
                for part in (0..kept).map(|part| &all[part * all.len() / kept..(part + 1) * all.len() / kept]) {
                    patterns.insert(part[random.usize(..part.len())].0.clone(), part.iter().map(|one| one.1).sum());
                }
            }
        }
    }
}

impl Tracer<'_> {
    fn faults(&self) -> f64 {
        self.shadow.faults() + f64::from(u8::from(self.values.is_absurd))
    }

    fn play(&mut self, position: usize, mask: &Mask) {
        let scene = &self.script.scenes[position];
        self.trips[position] += 1;
        self.trace.runs[scene.block] += mask.chunks(self.wave_size).filter(|wave| wave.contains(&true)).count() as f64;
        for &action in &scene.actions {
            match action {
                Action::Compute(id) => {
                    let new = self.values.compute(id);
                    self.steps += new.count() + 8;
                    let old = self.values.results[id].as_ref().filter(|_| self.script.outlasting.contains(&id));
                    self.values.results[id] = Some(old.map_or(new.clone(), |old| keep_others(&new, mask, old)));
                }
                Action::Access { array, site } => self.access(array, site, mask),
                Action::Barrier => self.shadow.barrier(),
            }
        }
        self.steps += 8 + mask.len() / 4;
        // Every lane leaves with the values as they are now.
        let ways = Vec::from_iter(
            self.ways(position, mask)
                .into_iter()
                .map(|(target, mask)| (target, mask, self.incoming(scene.block, target))),
        );
        for (target, mask, incoming) in ways {
            self.arrive(position, target, mask, incoming);
        }
    }

    fn access(&mut self, array: usize, index: usize, mask: &Mask) {
        let (details, site) = (&self.script.arrays[array], &self.script.arrays[array].sites[index]);
        let address = self.values.of(site.access.address);
        let is_data = address.basis == Basis::Data;
        let size = if details.is_dynamic() { MOST_BYTES } else { details.size };
        let offsets = Vec::from_iter(mask.iter().enumerate().map(|(lane, &is_active)| {
            let (number, offset) = (address.get(lane) >> 32, address.get(lane) as u32);
            if !is_active || !(site.access.certain || number == array as u64 + 1) {
                IDLE
            } else if is_data {
                offset % size.max(1)
            } else if self.shadow.touch(array, index, offset, lane) {
                offset
            } else {
                IDLE
            }
        }));
        self.steps += offsets.len() * (2 + site.bytes as usize / 64);
        let visits = &mut self.trace.visits[array][index];
        visits.depends_on_data |= is_data;
        if is_data && site.access.writes {
            self.shadow.lose_track(array);
        }
        for wave in offsets.chunks(self.wave_size).filter(|wave| wave.iter().any(|&offset| offset != IDLE)) {
            *visits.patterns.entry(wave.into()).or_default() += 1.0;
        }
    }

    /// The positions to which lanes go on.
    fn ways(&mut self, position: usize, mask: &Mask) -> Vec<(usize, Mask)> {
        let Script { kernel, scenes, positions, .. } = self.script;
        let (block, loops) = (scenes[position].block, kernel.analyses.loops());
        let branch = &kernel.body[kernel.body.terminator(block)];
        let is_decided = matches!(branch.op, Op::Br | Op::Switch(_));
        let condition = branch.operands.first().filter(|_| is_decided).map(|&condition| self.values.of(condition));
        let basis = condition.as_ref().map_or(Basis::Data, |condition| condition.basis);
        let left =
            loops.around(block).next().filter(|&own| branch.blocks.iter().any(|&next| !loops.contains(own, next)));
        let header = left.and_then(|own| positions[loops.loops[own].header]);
        if let (Some(header), Basis::Data) = (header, basis) {
            self.most_trips[header] = FEW_TRIPS;
        }
        let goes_everywhere = basis == Basis::Data || header.is_some_and(|header| self.is_spent(header));
        let choice = |lane: usize| match (&branch.op, condition.as_ref().map_or(0, |condition| condition.get(lane))) {
            (Op::Switch(cases), value) => {
                let is_case = |case: &Value| case.as_literal().is_some_and(|case| case.bits() == value.into());
                cases.iter().position(is_case).map_or(0, |case| case + 1)
            }
            (_, value) => usize::from(value == 0),
        };
        let way = |(index, &next): (usize, &BlockId)| {
            let target = positions[next]?;
            let chosen =
                || Vec::from_iter(mask.iter().enumerate().map(|(lane, &is_active)| is_active && choice(lane) == index));
            let lanes = if goes_everywhere { mask.clone() } else { chosen() };
            lanes.contains(&true).then_some((target, lanes))
        };
        let mut ways = Vec::from_iter(branch.blocks.iter().enumerate().filter_map(way));
        // A wrong guess must not hide an access. The loops behind it then have no sensible number of trips.
        for &next in branch.blocks.iter().filter(|_| basis == Basis::Guessed && left.is_none()) {
            let is_hidden = |&target: &usize| scenes[target].guards_access && ways.iter().all(|way| way.0 != target);
            if let Some(target) = positions[next].filter(is_hidden).filter(|_| self.trace.runs[next] == 0.0) {
                let behind = |&position: &usize| kernel.analyses.dominators().dominates(next, scenes[position].block);
                (target..scenes.len()).filter(behind).for_each(|position| self.most_trips[position] = FEW_TRIPS);
                ways.push((target, mask.clone()));
            }
        }
        ways
    }

    fn is_spent(&self, header: usize) -> bool {
        self.trips[header] >= self.most_trips[header] || self.steps > MOST_STEPS
    }

    fn incoming(&self, from: BlockId, target: usize) -> Vec<Lanes> {
        let value = |&phi: &InstId| self.script.kernel.body[phi].incoming().find(|&(_, block)| block == from);
        let phis = self.script.scenes[target].phis.iter();
        phis.filter_map(value).map(|(value, _)| self.values.of(value)).collect()
    }

    fn arrive(&mut self, from: usize, target: usize, mut mask: Mask, incoming: Vec<Lanes>) {
        if target > from {
            self.trips[target] = 0;
        } else if self.is_spent(target) {
            return;
        }
        let earlier = self.waiting.remove(&target);
        // A lane that comes by two ways keeps the values of the first.
        for (is_new, &was_there) in mask.iter_mut().zip(earlier.iter().flatten()) {
            *is_new &= !was_there;
        }
        for (&phi, new) in self.script.scenes[target].phis.iter().zip(incoming) {
            let is_shared = earlier.is_some() || self.script.outlasting.contains(&phi);
            let old = self.values.results[phi].as_ref().filter(|_| is_shared);
            self.values.results[phi] = Some(old.map_or(new.clone(), |old| keep_others(&new, &mask, old)));
        }
        for (is_there, &was_there) in mask.iter_mut().zip(earlier.iter().flatten()) {
            *is_there |= was_there;
        }
        self.waiting.insert(target, mask);
    }
}

fn keep_others(new: &Lanes, mask: &Mask, old: &Lanes) -> Lanes {
    match (mask.contains(&true), mask.contains(&false)) {
        (true, true) => new.blend(mask, old),
        (true, false) => new.clone(),
        (false, _) => old.clone(),
    }
}
