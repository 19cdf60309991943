//! A statement: where it has instances, what they access, and how to make a copy of it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::access::{Access, ScalarSlot};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{CountedLoops, Recurrence, Scope};
use crate::ir::{BlockId, InstId, Value};

/// The code between two loop boundaries, or a run of it: blocks with one entry, one exit and no cycle.
#[derive(Default)]
pub struct Statement {
    pub scope: Scope,
    /// It has an instance at those values of the counters of `scope` for which none of these affine forms is negative.
    pub domain: Vec<Polynomial>,
    /// An instance does nothing unless all of these hold. Outermost first.
    pub guards: Vec<Guard>,
    pub accesses: Vec<Access>,
    pub has_effects: bool,
    /// On another thread it might do something else.
    pub needs_its_thread: bool,
    /// In reverse postorder. A statement that only sets phis has none.
    pub blocks: Vec<BlockId>,
    /// The instructions of `blocks` that a copy needs, without terminators.
    pub needed: FxHashSet<InstId>,
    /// The values that a copy makes on entry, operands first.
    pub inputs: Vec<(InstId, Input)>,
    /// The slots that it sets, all at once, at its end.
    pub outputs: Vec<(ScalarSlot, Value)>,
    /// The part of its domain that is away from clamped or padded borders, as further forms. Empty if it has no border.
    pub interior: Vec<Polynomial>,
    pub everywhere: Shortcuts,
    /// With those of `everywhere`.
    pub in_interior: Shortcuts,
}

/// A condition that depends on data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub slot: ScalarSlot,
    pub holds: bool,
}

/// What the counters tell a copy.
#[derive(Clone, Default)]
pub struct Shortcuts {
    /// The loads and stores whose addresses it rebuilds.
    pub addresses: BTreeMap<InstId, Recurrence>,
    /// The edges between its blocks that can still be taken.
    pub edges: FxHashSet<(BlockId, BlockId)>,
    /// Those that are still of use, operands first.
    pub instructions: Vec<InstId>,
    /// If it could run several instances at once, each in a lane of some vectors.
    pub lane_bytes: Option<LaneBytes>,
}

#[derive(Clone, Copy)]
pub struct LaneBytes {
    /// Of what it loads and stores.
    pub narrowest: u64,
    /// Of all its values.
    pub widest: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// Rebuilt from [`Nest::inductions`](super::Nest::inductions).
    Induction,
    /// Rebuilt from this one of [`Nest::exit_values`](super::Nest::exit_values).
    ExitValue(usize),
    /// Computed again from its operands.
    Recomputed,
    Read(ScalarSlot),
}

impl Statement {
    pub fn is_idle(&self) -> bool {
        !self.has_effects && self.outputs.is_empty()
    }

    pub fn reads(&self) -> impl Iterator<Item = ScalarSlot> {
        let slot = |&(_, input): &(InstId, Input)| if let Input::Read(slot) = input { Some(slot) } else { None };
        self.inputs.iter().filter_map(slot).chain(self.guards.iter().map(|guard| guard.slot))
    }

    /// The slot from which it reads `value`.
    pub fn source(&self, value: Value) -> Option<ScalarSlot> {
        self.inputs.iter().find_map(|&(id, input)| match input {
            Input::Read(slot) if value == id.into() => Some(slot),
            _ => None,
        })
    }

    /// Its domain without the invariant conditions that switch it on. The run-time check shows that this is not empty.
    pub fn extent(&self) -> Vec<Polynomial> {
        self.domain.iter().filter(|form| form.has_counters()).cloned().collect()
    }

    /// Whether it runs in every iteration of its loops.
    pub fn is_unconditional(&self, loops: &CountedLoops) -> bool {
        self.guards.is_empty() && self.domain == loops.bounds(self.scope)
    }

    /// The blocks that a copy has, each with whether every way through it passes there.
    pub fn live_blocks(&self, in_interior: bool) -> Vec<(BlockId, bool)> {
        let (edges, mut live) = (&self.shortcuts(in_interior).edges, Vec::new());
        let mut open = Vec::from_iter(self.blocks.first().copied());
        for &block in &self.blocks {
            if open.extract_if(.., |next| *next == block).count() > 0 {
                live.push((block, open.is_empty()));
                open.extend(edges.iter().filter(|edge| edge.0 == block).map(|edge| edge.1));
            }
        }
        live
    }

    pub fn shortcuts(&self, in_interior: bool) -> &Shortcuts {
        if in_interior && !self.interior.is_empty() { &self.in_interior } else { &self.everywhere }
    }

    /// The accesses that a copy makes itself, rather than through the addresses that it rebuilds.
    pub fn live_accesses(&self, in_interior: bool) -> impl Iterator<Item = &Access> {
        let live = &self.shortcuts(in_interior).instructions;
        self.accesses.iter().filter(|access| access.sites.is_empty() || access.sites.iter().any(|id| live.contains(id)))
    }

    pub fn recomputed(&self) -> impl Iterator<Item = InstId> {
        self.inputs.iter().filter(|(_, input)| *input == Input::Recomputed).map(|&(id, _)| id)
    }
}
