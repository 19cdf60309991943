//! Which pairs of variables are never in use together.
//!
//! Barriers cut a run into phases. Two work-items in one phase follow the same path but for the arms of forks, so two
//! accesses can meet only if a path leads from one to the other, or both lie in the arms of one fork. Accesses in
//! different phases are linked by a path through the barriers between them, so liveness along paths holds for the group.
//!
//! ```text
//! write a; sync; read a; sync; write b; sync; read b    a and b may overlap
//! write a; sync; read a;       write b; sync; read b    a fast work-item writes b while a slow one still reads a
//! write a; sync; write b; sync; read b; sync; read a    a holds a value while b is in use
//! ```

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::accesses::{Access, Kernel};
use super::overwrites::Overwrites;
use crate::analysis::walk::reachable;
use crate::gpu::barriers::{acquires, releases};
use crate::gpu::divergence::Divergence;
use crate::gpu::variable::Variable;
use crate::ir::BlockId;

/// Finding forks and lifetimes is quadratic. A kernel with more blocks, or more variables, gets no overlays.
const MAX_BLOCKS: usize = 8192;
const MAX_VARIABLES: usize = 1024;

#[derive(Clone, Copy)]
enum Event {
    /// Of the variable with this number.
    Access(usize),
    /// One of the three steps that order LDS in the group: release, barrier and acquire.
    Step(usize),
}

const STEPS: usize = 3;

struct Lifetimes<'a> {
    kernel: &'a Kernel<'a>,
    divergence: &'a Divergence,
    /// In order, each with the place of its instruction in the block.
    events: IndexVec<BlockId, SmallVec<[(usize, Event); 2]>>,
    /// By the numbers of two variables. Only one of the two orders need be marked.
    conflicts: Vec<Vec<bool>>,
}

/// The pairs that may overlap, the lesser variable first.
pub fn disjoint_pairs(kernel: &Kernel<'_>) -> FxHashSet<(Variable, Variable)> {
    let count = kernel.accesses.len();
    if !(2..=MAX_VARIABLES).contains(&count) || kernel.analyses.cfg().order.len() > MAX_BLOCKS {
        return FxHashSet::default();
    }
    let divergence =
        &Divergence::new(kernel.view, kernel.analyses, kernel.accesses.values().flatten().map(|access| access.block));
    let mut lifetimes = Lifetimes {
        kernel,
        divergence,
        events: events(kernel, divergence),
        conflicts: vec![vec![false; count]; count],
    };
    for &fork in &divergence.divergent_branches {
        lifetimes.mark_arms(fork);
    }
    for (number, accesses) in kernel.accesses.values().enumerate() {
        lifetimes.mark_unordered(number, accesses);
    }
    let mut overwrites = Overwrites::new(kernel, divergence);
    for (number, (&variable, accesses)) in kernel.accesses.iter().enumerate() {
        let mut crossed = lifetimes.crossed(number, accesses, |_| false);
        // The proof of an overwrite is costly, so it is sought only where it could help.
        if !crossed.is_empty() {
            crossed = lifetimes.crossed(number, accesses, |barrier| overwrites.is_complete(variable, barrier));
        }
        for other in crossed {
            lifetimes.conflicts[number][other] = true;
        }
    }
    let variables = Vec::from_iter(kernel.accesses.keys().copied());
    let pairs = (0..count).flat_map(|b| (0..b).map(move |a| (a, b)));
    pairs.filter(|&(a, b)| !lifetimes.conflict(a, b)).map(|(a, b)| (variables[a], variables[b])).collect()
}

fn events(kernel: &Kernel<'_>, divergence: &Divergence) -> IndexVec<BlockId, SmallVec<[(usize, Event); 2]>> {
    let Kernel { module, body, .. } = *kernel;
    let mut events = index_vec![SmallVec::<[_; 2]>::new(); body.blocks.len()];
    for (number, accesses) in kernel.accesses.values().enumerate() {
        for access in accesses {
            events[access.block].push((access.place, Event::Access(number)));
        }
    }
    for &block in &kernel.analyses.cfg().order {
        for (place, &id) in body[block].insts.iter().enumerate() {
            let steps = [
                releases(module, &body[id]),
                place == 0 && divergence.uniform_barriers.contains(&block),
                acquires(module, &body[id]),
            ];
            events[block].extend((0..STEPS).filter(|&step| steps[step]).map(|step| (place, Event::Step(step))));
        }
        events[block].sort_by_key(|&(place, _)| place);
    }
    events
}

impl Lifetimes<'_> {
    fn conflict(&self, a: usize, b: usize) -> bool {
        a == b || self.conflicts[a][b] || self.conflicts[b][a]
    }

    /// The variables that `block` accesses, each with the place.
    fn accessed(&self, block: BlockId) -> impl Iterator<Item = (usize, usize)> {
        self.events[block].iter().filter_map(|&(place, event)| match event {
            Event::Access(number) => Some((place, number)),
            Event::Step(_) => None,
        })
    }

    /// The arms of a fork run at the same time.
    fn mark_arms(&mut self, fork: BlockId) {
        let arms = self.divergence.paths.arms_until(fork, |block| self.divergence.uniform_barriers.contains(&block));
        let used: FxHashSet<_> =
            arms.into_iter().flat_map(|arm| self.accessed(arm)).map(|(_, number)| number).collect();
        for &a in &used {
            for &b in &used {
                self.conflicts[a][b] = true;
            }
        }
    }

    /// Marks what a path from one of `accesses` meets before it has passed a release, a barrier and an acquire.
    fn mark_unordered(&mut self, number: usize, accesses: &[Access]) {
        // By block, the fewest steps with which it has been entered. More steps can only meet less.
        let mut fewest = index_vec![STEPS; self.events.len()];
        let mut pending = Vec::from_iter(accesses.iter().map(|access| (access.block, access.place, 0)));
        while let Some((block, start, mut passed)) = pending.pop() {
            let events = &self.events[block];
            for &(place, event) in &events[events.partition_point(|&(place, _)| place < start)..] {
                match event {
                    // That access has a search of its own.
                    Event::Access(other) if other == number && place > start => passed = STEPS,
                    Event::Access(other) => self.conflicts[number][other] = true,
                    Event::Step(step) => passed += usize::from(step == passed),
                }
                if passed == STEPS {
                    break;
                }
            }
            for &next in self.divergence.paths.successors(block) {
                if passed < fewest[next] {
                    fewest[next] = passed;
                    pending.push((next, 0, passed));
                }
            }
        }
    }

    /// The variables, not yet in conflict with this one, that are accessed while it holds a value that may be read.
    /// No value from before the phase that ends at a barrier outlives it if `is_overwritten` accepts the barrier.
    fn crossed(
        &self,
        number: usize,
        accesses: &[Access],
        mut is_overwritten: impl FnMut(BlockId) -> bool,
    ) -> Vec<usize> {
        let (cfg, paths) = (self.kernel.analyses.cfg(), &self.divergence.paths);
        let (mut first_write, mut last_read) =
            (index_vec![usize::MAX; self.events.len()], index_vec![0; self.events.len()]);
        for access in accesses {
            let (block, place) = (access.block, access.place);
            first_write[block] = first_write[block].min(if access.writes { place } else { usize::MAX });
            last_read[block] = last_read[block].max(if access.reads { place } else { 0 });
        }
        let (writes, reads) =
            (accesses.iter().filter(|access| access.writes), accesses.iter().filter(|access| access.reads));
        let written_on_entry = paths.after(writes.flat_map(|write| paths.successors(write.block).iter().copied()));
        let read_after_exit = reachable(reads.flat_map(|read| cfg.predecessors(read.block)).copied(), |block| {
            let is_dead = self.divergence.uniform_barriers.contains(&block)
                && (!written_on_entry.contains(&block) || is_overwritten(block));
            (if is_dead { &[] } else { cfg.predecessors(block) }).iter().copied()
        });
        let live_in = |&block: &BlockId| {
            let start = if written_on_entry.contains(&block) { 0 } else { first_write[block] };
            let end = if read_after_exit.contains(&block) { usize::MAX } else { last_read[block] };
            self.accessed(block).filter(move |(place, _)| (start..end).contains(place)).map(|(_, other)| other)
        };
        cfg.order.iter().flat_map(live_in).filter(|&other| !self.conflict(number, other)).collect()
    }
}
