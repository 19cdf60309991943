//! Ranges that phis keep, guessed and then proved by induction.
//!
//! For `%i = phi [0, %entry], [%next, %loop]` the first guess is that `%i` is 0. If `%next = add nsw %i, 1`, the edge from
//! `%loop` does not keep that, so the guess weakens to "not negative", which both edges keep. All guesses are assumed while
//! each is checked, until none has to weaken. This is Houdini, by Flanagan and Leino.

use indexmap::{IndexMap, IndexSet};

use super::{Claim, Demand, Edit, Finding, Place, computes};
use crate::analysis::walk::reachable;
use crate::error::Error;
use crate::ir::eval::mask;
use crate::ir::{AttributeValue, InstId, Op};

/// The most instructions that one search looks through for phis, and the most phis.
const MAX_SEARCHED: usize = 64;
const MAX_PHIS: usize = 8;
/// The most edges that go to the solver, in one search and in one function.
const MAX_EDGES: usize = 32;
const MAX_EDGES_IN_ALL: usize = 128;

/// From `start` up to `end`, without wrapping unless `end` is 0.
#[derive(Clone, Copy)]
pub struct Range {
    start: u64,
    end: u64,
}

pub type Invariants = IndexMap<InstId, Range>;

/// What is known so far of the phis of one function.
pub struct Inference<'a> {
    edit: Edit<'a>,
    pub proved: Invariants,
    /// The phis from which a search has started.
    tried: IndexSet<InstId>,
    edges_left: usize,
}

impl Range {
    pub fn attribute(self) -> AttributeValue {
        AttributeValue::Range(self.start, self.end)
    }

    fn contains(self, value: u64) -> bool {
        (self.start..=self.end.wrapping_sub(1)).contains(&value)
    }
}

impl<'a> Inference<'a> {
    pub fn new(edit: &Edit<'a>) -> Self {
        Self {
            edit: edit.unchanged(),
            proved: Invariants::default(),
            tried: IndexSet::new(),
            edges_left: MAX_EDGES_IN_ALL,
        }
    }

    /// Seeks invariants of `phis`, and of the phis that those are computed from.
    pub fn search(&mut self, phis: &IndexSet<InstId>) -> Result<(), Error> {
        let fresh = Vec::from_iter(phis.iter().copied().filter(|&phi| self.tried.insert(phi)));
        let mut guesses = IndexMap::<_, _>::from_iter(self.feeding(fresh).map(|phi| (phi, self.guesses(phi))));
        let floor = self.edges_left.saturating_sub(MAX_EDGES);
        let mut assumed = self.proved.clone();
        assumed.extend(guesses.iter_mut().filter_map(|(&phi, own)| Some((phi, own.pop()?))));
        let mut is_settled = false;
        while !is_settled {
            is_settled = true;
            // The farthest go first, since the others depend on them.
            for (&phi, weaker) in guesses.iter_mut().rev() {
                while assumed.contains_key(&phi) && !self.keeps(phi, &assumed, floor)? {
                    is_settled = false;
                    match weaker.pop() {
                        Some(range) => assumed.insert(phi, range),
                        None => assumed.shift_remove(&phi),
                    };
                }
            }
        }
        self.proved = assumed;
        Ok(())
    }

    /// The nearest phis that `phis` are computed from and that have no invariant yet.
    fn feeding(&self, phis: Vec<InstId>) -> impl Iterator<Item = InstId> {
        let Edit { program, old, .. } = self.edit;
        let mut turns = 0..MAX_SEARCHED;
        let operands = |id: InstId| {
            let is_followed = turns.next().is_some() && (old[id].op == Op::Phi || computes(&program.module, &old[id]));
            old[id].operands.iter().filter(move |_| is_followed).filter_map(|operand| operand.as_inst())
        };
        let is_open = move |id: &InstId| old[*id].op == Op::Phi && !self.proved.contains_key(id);
        reachable(phis, operands).into_iter().filter(is_open).take(MAX_PHIS)
    }

    /// Those that hold of the literal operands. The strongest comes last.
    fn guesses(&self, phi: InstId) -> Vec<Range> {
        let inst = &self.edit.old[phi];
        let Some(bits) = inst.ty.int_bits().filter(|bits| (2..=64).contains(bits)) else { return Vec::new() };
        let all = mask(bits) as u64;
        let literals = || inst.operands.iter().filter_map(|operand| Some(operand.as_int()? as u64 & all));
        let stays = literals().next().map(|start| Range { start, end: start.wrapping_add(1) & all });
        let guesses = [Range { start: 0, end: 1 << (bits - 1) }].into_iter().chain(stays);
        guesses.filter(|range| literals().all(|literal| range.contains(literal))).collect()
    }

    /// Whether each edge gives `phi` a value in its range. It is `false` once only `floor` edges are left.
    fn keeps(&mut self, phi: InstId, assumed: &Invariants, floor: usize) -> Result<bool, Error> {
        let edit = &self.edit;
        let (inst, towards) = (&edit.old[phi], Some(edit.places[0][&phi].block));
        for (&value, &block) in inst.operands.iter().zip(&inst.blocks) {
            if value.as_int().is_some() || edit.cfg.rank(block).is_none() {
                continue;
            }
            if self.edges_left == floor {
                return Ok(false);
            }
            self.edges_left -= 1;
            let demand = Some(Demand::Within(phi));
            let claim = Claim { place: Place::end_of(block), towards, old: Some(value), new: value, demand };
            if !matches!(edit.solve(&claim, assumed)?.0, Finding::Proved) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
