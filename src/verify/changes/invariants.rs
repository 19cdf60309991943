//! Ranges that phis keep, guessed and then proved by induction.
//!
//! For `%i = phi [0, %entry], [%next, %loop]` the first guess is that `%i` is 0. If `%next = add nsw %i, 1`, the edge from
//! `%loop` does not keep that, so the guess weakens to "not negative", which both edges keep. All guesses are assumed while
//! each is checked, until none has to weaken. This is Houdini, by Flanagan and Leino.

use indexmap::IndexMap;

use super::{Claim, Edit, Finding, Place, computes};
use crate::analysis::walk::reachable;
use crate::error::Error;
use crate::ir::eval::mask;
use crate::ir::{AttributeValue, InstId, Op};

/// The most instructions that are searched for phis, and the most phis.
const MAX_SEARCHED: usize = 64;
const MAX_PHIS: usize = 12;

/// By phi, the `range` attribute that would hold of it.
pub type Invariants = IndexMap<InstId, AttributeValue>;

impl Edit<'_> {
    /// What holds in the old function of `phis`, and of the phis that those are computed from.
    pub(super) fn invariants(&self, phis: impl IntoIterator<Item = InstId>) -> Result<Invariants, Error> {
        let unchanged = Edit::new(self.program, self.old, self.old);
        let operands = |id: InstId| {
            let inst = &self.old[id];
            let is_followed = inst.op == Op::Phi || computes(&self.program.module, inst);
            inst.operands.iter().filter(move |_| is_followed).filter_map(|operand| operand.as_inst())
        };
        let found = reachable(phis, operands).into_iter().take(MAX_SEARCHED).filter(|&id| self.old[id].op == Op::Phi);
        let mut guesses = IndexMap::<_, _>::from_iter(found.take(MAX_PHIS).map(|phi| (phi, self.guesses(phi))));
        loop {
            let strongest = guesses.iter().filter_map(|(&phi, own)| Some((phi, own.last()?.clone())));
            let (assumed, mut is_settled) = (Invariants::from_iter(strongest), true);
            for &phi in assumed.keys() {
                if !unchanged.keeps(phi, &assumed)? {
                    guesses[&phi].pop();
                    is_settled = false;
                }
            }
            if is_settled {
                return Ok(assumed);
            }
        }
    }

    /// The strongest comes last.
    fn guesses(&self, phi: InstId) -> Vec<AttributeValue> {
        let inst = &self.old[phi];
        let Some(bits) = inst.ty.int_bits().filter(|bits| (2..=64).contains(bits)) else { return Vec::new() };
        let (all, start) = (mask(bits) as u64, inst.operands.iter().find_map(|operand| operand.as_int()));
        let stays = start.map(|start| AttributeValue::Range(start as u64 & all, (start as u64).wrapping_add(1) & all));
        [AttributeValue::Range(0, 1 << (bits - 1))].into_iter().chain(stays).collect()
    }

    /// Whether each edge gives `phi` a value in its range.
    fn keeps(&self, phi: InstId, assumed: &Invariants) -> Result<bool, Error> {
        let (inst, towards) = (&self.old[phi], Some(self.places[0][&phi].block));
        for (&value, &block) in
            inst.operands.iter().zip(&inst.blocks).filter(|&(_, &from)| self.cfg.rank(from).is_some())
        {
            let claim = Claim { place: Place::end_of(block), towards, old: Some(value), new: value, within: Some(phi) };
            if !matches!(self.solve(&claim, assumed)?.0, Finding::Proved) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
