//! What the condition of a `select` says of its arms: `n < 16 ? n + 1 : 0` is at most 16.

use smallvec::SmallVec;

use super::Known;
use crate::analysis::control::points::Point;
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::conditions::{Claim, claims};
use crate::analysis::values::facts::Facts;
use crate::ir::{Inst, Type, Value};

impl Known<'_> {
    /// Bounds on the arms, each where it is chosen.
    pub(super) fn selected(&self, select: &Inst, point: Point, depth: u32) -> Option<Bounds> {
        let &[condition, yes, no] = &select.operands[..] else { return None };
        // Unlike a branch, a select may test an undef, which can then be another value in the arm.
        let test = self.everywhere(condition);
        if test.ty != Type::I1 || !(test.not_undef || self.fixpoint.seeds.ignores_undef) {
            return None;
        }
        let chosen = |(arm, holds): (Value, bool)| {
            if arm.as_literal().is_some() {
                return self.everywhere(arm).bounds;
            }
            let assumed = claims(self.module, self.function, condition, holds);
            self.assuming(&assumed, arm, point, depth)?.bounds
        };
        [(yes, true), (no, false)].into_iter().filter_map(chosen).reduce(|a, b| a.join(&b))
    }

    /// `None` if what is assumed cannot hold.
    fn assuming(&self, assumed: &[(Value, Claim)], value: Value, point: Point, depth: u32) -> Option<Facts> {
        let facts = self.narrowed(value, point, 0).unwrap_or_else(|| self.everywhere(value));
        let Some(mut bounds) = facts.bounds else { return Some(facts) };
        if depth > 0
            && let Some(again) = self.recompute(assumed, value, point, depth - 1)
        {
            bounds = bounds.meet(&again);
        }
        for (_, claim) in assumed.iter().filter(|&&(subject, _)| subject == value) {
            bounds = claim.narrow(bounds, |other| self.everywhere(other).bounds)?;
        }
        Some(facts.with_bounds(bounds))
    }

    fn recompute(&self, assumed: &[(Value, Claim)], value: Value, point: Point, depth: u32) -> Option<Bounds> {
        // An operand that cannot be as assumed may be an arm that is not chosen, so that proves nothing of the result.
        let facts = |operand| self.assuming(assumed, operand, point, depth).unwrap_or_else(|| self.everywhere(operand));
        if let Some(original) = self.original(value) {
            return facts(original).bounds;
        }
        let inst = self.transparent(value)?;
        let operands: SmallVec<[Facts; 3]> = inst.operands.iter().copied().map(facts).collect();
        let operands: SmallVec<[&Facts; 3]> = operands.iter().collect();
        Facts::of_operation(inst.opcode()?, inst.flags, inst.ty, &operands).bounds
    }
}
