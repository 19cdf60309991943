//! A `freeze` that goes. No single claim shows that it may, as all its users must make the same choice.

use rustc_hash::FxHashSet;

use super::{Claim, Demand, Edit, Finding, Invariants};
use crate::error::Error;
use crate::ir::{InstId, Opcode, Value};

/// The most earlier freezes that are tried for one.
const MAX_TWINS: usize = 4;

impl Edit<'_> {
    /// For each `freeze` that goes, a value that refines it, if one is found.
    pub(super) fn thawed(&self) -> Result<Vec<(InstId, Value)>, Error> {
        let (old, reused, mut staying, mut thawed) = (self.old, self.reused(), Vec::new(), Vec::new());
        let block = |id: InstId| self.places[0][&id].block;
        let instructions = self.dominators.preorder.iter().flat_map(|&own| &old[own].insts);
        for &id in instructions.filter(|&&id| old[id].opcode() == Some(Opcode::Freeze)) {
            if self.stays(id) {
                staying.push(id);
                continue;
            }
            let operand = old[id].operands[0];
            let twins = staying.iter().rev().copied();
            let mut twins =
                twins.filter(|&twin| old[twin].ty == old[id].ty && self.dominators.dominates(block(twin), block(id)));
            // Several values may do, but the claims hold only of the one that the new code has taken.
            let mut value = None;
            for twin in twins.clone().filter(|&twin| reused.contains(&twin.into())).take(MAX_TWINS) {
                if value.is_none() && self.may_replace_operand(id, old[twin].operands[0], None)? {
                    value = Some(twin.into());
                }
            }
            if value.is_none() && self.may_replace_operand(id, operand, Some(Demand::Defined))? {
                value = Some(operand);
            }
            // The two may have cancelled, so that neither has gained a use.
            let value = value.or_else(|| twins.find(|&twin| old[twin].operands[0] == operand).map(Value::from));
            thawed.extend(value.map(|value| (id, value)));
        }
        Ok(thawed)
    }

    pub(super) fn loses_a_freeze(&self) -> bool {
        self.places[0].keys().any(|&id| self.old[id].opcode() == Some(Opcode::Freeze) && !self.stays(id))
    }

    /// The values that have gained a use.
    fn reused(&self) -> FxHashSet<Value> {
        let gained = |id: InstId| {
            let before = if self.stays(id) { &self.old[id].operands[..] } else { &[] };
            let operands = self.new[id].operands.iter().enumerate();
            operands.filter_map(move |(index, operand)| (before.get(index) != Some(operand)).then_some(*operand))
        };
        self.places[1].keys().copied().flat_map(gained).collect()
    }

    fn may_replace_operand(&self, freeze: InstId, new: Value, demand: Option<Demand>) -> Result<bool, Error> {
        let (place, old) = (self.places[0][&freeze], Some(self.old[freeze].operands[0]));
        let claim = Claim { place, towards: None, old, new, demand };
        Ok(matches!(self.unchanged().solve(&claim, &Invariants::default())?.0, Finding::Proved))
    }
}
