//! The last word on a general rule: how far it is proved, and whether that is far enough.

use crate::discover::budget::{Budget, Halt};
use crate::discover::draft::proof::{self, Proof};
use crate::discover::draft::{Draft, integer_types, words};
use crate::discover::terms::eval::{RuleInstance, Widths};
use crate::discover::terms::testing::{Outcome, RuleTest};
use crate::discover::terms::{Form, Term, ValueType};
use crate::prove::Coverage;
use crate::scalar::Flags;

/// A proof that ends below the width at which the rule was found must cover this one.
const LEAST_WIDTH: u32 = 5;
/// How many instances the solver checks at widths that the general proof does not reach.
const SPOT_CHECKS: usize = 4;
/// The widths at which a rule that must name its types is tried.
const USUAL_WIDTHS: [u32; 4] = [8, 16, 32, 64];

pub struct Proved {
    pub draft: Draft,
    pub coverage: Coverage,
}

pub enum Confirmation {
    Proved(Box<Proved>),
    FailsAt(RuleInstance),
    Unknown,
}

/// `narrow` and `wide` are instances that the draft admits, and that have passed their tests.
pub fn confirm(
    mut draft: Draft,
    narrow: &[RuleInstance],
    wide: &[RuleInstance],
    budget: &Budget,
) -> Result<Confirmation, Halt> {
    let mut last = proof::settle(&mut draft, budget)?;
    if let Proof::Holds(coverage) = &last {
        let polished = polish(draft.clone(), coverage, &[narrow, &wide[..wide.len().min(16)]].concat(), budget)?;
        let steady = proof::without_undef(&draft);
        let mut versions = vec![polished, draft, steady];
        versions.dedup();
        for draft in versions {
            last = proof::thorough(&draft, budget)?;
            let Proof::Holds(coverage) = &last else { continue };
            let proved = Proved { draft, coverage: coverage.clone() };
            if proved.is_convincing() {
                let failing = proved.spot_check(wide, budget)?;
                return Ok(failing.map_or(Confirmation::Proved(Box::new(proved)), Confirmation::FailsAt));
            }
        }
    }
    Ok(if let Proof::Refuted(Some(witness)) = last {
        Confirmation::FailsAt(witness.instance)
    } else {
        Confirmation::Unknown
    })
}

impl Proved {
    /// The widest open type where the rule was found, if the proof ends below it.
    pub fn unproved_width(&self) -> Option<u32> {
        let widest = self.draft.open_types().into_iter().map(ValueType::bits).max();
        widest.filter(|&width| self.coverage.timed_out.is_some_and(|limit| limit <= width))
    }

    /// Narrow widths speak for wide ones only if no number in the rule changes its role between them. A rule with such a
    /// number can be true where it was found, and false at the next width.
    fn is_convincing(&self) -> bool {
        let Draft { left, right, guards, .. } = &self.draft;
        let mut parts = [left, right].into_iter().chain(guards).flat_map(Term::parts);
        let is_uniform = !parts.any(|part| matches!(part.form, Form::Number(..-2 | 3..)));
        let is_enough = |limit| is_uniform && (limit > LEAST_WIDTH || self.unproved_width().is_none());
        // A rule that names its integer types can still time out, at a wider pointer.
        self.coverage.timed_out.is_none_or(|limit| self.draft.cases.is_empty() && is_enough(limit))
    }

    /// One of `instances` that lies beyond the proof and is refuted. With its constants fixed, the solver gets further.
    fn spot_check(&self, instances: &[RuleInstance], budget: &Budget) -> Result<Option<RuleInstance>, Halt> {
        let (widest, limit) = (self.draft.open_types().pop(), self.coverage.timed_out);
        let is_beyond =
            |instance: &&RuleInstance| widest.zip(limit).is_some_and(|(ty, limit)| instance.widths.of(ty) >= limit);
        let has_symbols = self.draft.left.parts().any(|part| matches!(part.form, Form::Symbol(_)));
        for instance in instances.iter().rev().filter(is_beyond).take(if has_symbols { SPOT_CHECKS } else { 0 }) {
            match proof::quick(&self.draft.at(instance), budget)? {
                Proof::Refuted(_) => return Ok(Some(*instance)),
                Proof::Undecided => break,
                Proof::Holds(_) => {}
            }
        }
        Ok(None)
    }

    /// Extends a rule that names its types to the other usual widths at which it can be proved.
    pub fn with_usual_widths(self, budget: &Budget) -> Result<Self, Halt> {
        let mut usual = vec![(Widths::default(), 0)];
        for ty in integer_types(&self.draft.left) {
            let wider = |&(widths, last): &(Widths, u32)| {
                USUAL_WIDTHS
                    .into_iter()
                    .filter(move |&width| width > last)
                    .map(move |width| (widths.with(ty, width), width))
            };
            usual = usual.iter().flat_map(wider).collect();
        }
        let mut draft = self.draft.clone();
        for (widths, _) in usual.into_iter().filter(|&(widths, _)| self.draft.cases.iter().any(|&own| own != widths)) {
            if let Proof::Holds(_) = proof::quick(&Draft { cases: vec![widths], ..self.draft.clone() }, budget)? {
                draft.cases.push(widths);
            }
        }
        let types = integer_types(&draft.left);
        draft.cases.sort_by_key(|widths| types.iter().map(|&ty| widths.of(ty)).collect::<Vec<_>>());
        if draft.cases.len() > 1
            && let Proof::Holds(coverage) = proof::thorough(&draft, budget)?
            && coverage.timed_out.is_none()
        {
            return Ok(Self { draft, coverage });
        }
        Ok(self)
    }
}

/// Gives a proved rule's right side the flags that it can have, and makes the rule an `equal` if it is one.
/// Nothing is taken that would narrow `coverage`, which is that of a quick proof. The rule holds in `instances`.
fn polish(mut draft: Draft, coverage: &Coverage, instances: &[RuleInstance], budget: &Budget) -> Result<Draft, Halt> {
    let passes = |left: &Term, right: &Term| {
        let test = RuleTest::new(left, right);
        instances.iter().all(|instance| test.run(instance, 128) != Outcome::Fails)
    };
    let is_proved = |draft: &Draft| -> Result<bool, Halt> {
        let reach = |coverage: &Coverage| coverage.timed_out.unwrap_or(u32::MAX).min(8);
        Ok(matches!(proof::quick(draft, budget)?, Proof::Holds(new) if reach(&new) >= reach(coverage)))
    };
    if draft.left.ty.is_float() {
        return Ok(draft);
    }
    let present: Flags = draft.left.parts().map(|part| part.flags().0 | part.flags().1).collect();
    for flag in words(present | Flags::ZERO_POISON) {
        let insisting = |term: &Term| {
            term.mapped(&|part| {
                let (flags, spared) = part.flags();
                part.with_flags(flags | spared & flag, spared)
            })
        };
        let (left, mut flagged) = (insisting(&draft.left), Draft { carried: draft.carried | flag, ..draft.clone() });
        let may_have =
            |part: &&Term| !part.is_constant() && part.opcode().is_some_and(|op| op.allowed_flags().contains(flag));
        for operation in draft.right.operations().into_iter().filter(may_have) {
            let right = flagged.right.mapped(&|part| {
                let ((flags, spared), is_meant) = (part.flags(), part.resembles(operation));
                if is_meant { part.with_flags(flags, spared | flag) } else { part }
            });
            if passes(&left, &insisting(&right)) {
                flagged.right = right;
            }
        }
        if flagged.right != draft.right && is_proved(&flagged)? {
            draft = flagged;
        }
    }
    let equal = Draft { is_equal: true, ..draft.clone() };
    let keeps_variables = draft.right.variables().len() == draft.left.variables().len();
    Ok(if keeps_variables && passes(&draft.right, &draft.left) && is_proved(&equal)? { equal } else { draft })
}
