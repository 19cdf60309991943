//! A statement: where it has instances, what they access, and how to make a copy of it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::access::{Access, Address, ScalarSlot};
use crate::analysis::recurrence::Scope;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::{BlockId, InstId, Value};

/// The code between two loop boundaries, or a run of it: blocks with one entry, one exit and no cycle.
#[derive(Default)]
pub struct Statement {
    pub scope: Scope,
    /// It has an instance at those values of the counters of `scope` for which none of these affine forms is negative.
    pub domain: Vec<Polynomial>,
    pub accesses: Vec<Access>,
    pub has_effects: bool,
    /// In reverse postorder. A statement that only sets phis has none.
    pub blocks: Vec<BlockId>,
    /// The instructions of `blocks` that a copy needs, without terminators.
    pub needed: FxHashSet<InstId>,
    /// The values that a copy makes on entry, operands first.
    pub inputs: Vec<(InstId, Input)>,
    /// The slots that it sets, all at once, at its end.
    pub outputs: Vec<(ScalarSlot, Value)>,
    /// The loads and stores whose addresses a copy rebuilds from the counters.
    pub addresses: BTreeMap<InstId, Address>,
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
        self.inputs.iter().filter_map(|&(_, input)| if let Input::Read(slot) = input { Some(slot) } else { None })
    }

    pub fn recomputed(&self) -> impl Iterator<Item = InstId> {
        self.inputs.iter().filter(|(_, input)| *input == Input::Recomputed).map(|&(id, _)| id)
    }
}
