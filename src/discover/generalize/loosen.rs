//! Taking from a rule's left side whatever the proof can spare.

use crate::discover::budget::{Budget, Halt};
use crate::discover::draft::proof::{self, Proof};
use crate::discover::draft::{Draft, words};
use crate::discover::terms::eval::RuleInstance;
use crate::discover::terms::testing::{Outcome, RuleTest};
use crate::discover::terms::{Form, MAX_NAMES, Term};
use crate::scalar::Flags;

/// The tests that a change must pass before the prover is asked.
const TESTS: usize = 1024;

/// A rule for one set of types and constants.
pub struct ConcreteRule {
    pub draft: Draft,
    /// If not, the solver gave up, and tests alone speak for it so far.
    pub is_proved: bool,
}

impl ConcreteRule {
    /// Leaves out what both sides have at the top, turns parts into variables, and drops flags.
    pub fn loosen(&mut self, budget: &Budget) -> Result<(), Halt> {
        while let Some((left, right)) = differing_operands(&self.draft.left, &self.draft.right)
            && self.try_sides(left, right, budget)?
        {}
        let parts = self.draft.left.distinct(|part| !matches!(part.form, Form::Variable(_)));
        for part in parts.into_iter().skip(1).cloned().collect::<Vec<_>>() {
            let Draft { left, right, .. } = &self.draft;
            let unused = (0..MAX_NAMES).find(|&index| left.uses(Form::Variable(index)) == 0);
            if let Some(index) = unused.filter(|_| left.contains(&part)) {
                let mut variable =
                    |other: &Term| other.resembles(&part).then(|| Term::leaf(part.ty, Form::Variable(index)));
                self.try_sides(left.replaced(&mut variable), right.replaced(&mut variable), budget)?;
            }
        }
        if self.draft.left.ty.is_float() || self.try_sparing(|_| Flags::all(), budget)? {
            return Ok(());
        }
        for operation in self.draft.left.operations().into_iter().cloned().collect::<Vec<_>>() {
            for flag in words(operation.flags().0) {
                self.try_sparing(|part| if part.resembles(&operation) { flag } else { Flags::empty() }, budget)?;
            }
        }
        Ok(())
    }

    fn try_sparing(&mut self, unwanted: impl Fn(&Term) -> Flags, budget: &Budget) -> Result<bool, Halt> {
        let left = self.draft.left.mapped(&|part| {
            let ((flags, spared), unwanted) = (part.flags(), unwanted(&part));
            part.with_flags(flags - unwanted, spared | flags & unwanted)
        });
        Ok(left == self.draft.left || self.try_sides(left, self.draft.right.clone(), budget)?)
    }

    /// Takes these sides if they are as sure as the present ones, with no more guards.
    fn try_sides(&mut self, left: Term, right: Term, budget: &Budget) -> Result<bool, Halt> {
        let is_bound = right.variables().iter().all(|variable| left.variables().contains(variable));
        if !is_bound || RuleTest::new(&left, &right).run(&RuleInstance::default(), TESTS) == Outcome::Fails {
            return Ok(false);
        }
        let mut draft = Draft::concrete(&left, &right);
        let is_sure = match proof::settle(&mut draft, budget)? {
            Proof::Holds(_) => true,
            Proof::Undecided => !self.is_proved,
            Proof::Refuted(_) => false,
        };
        let is_taken = is_sure && draft.guards.len() <= self.draft.guards.len();
        if is_taken {
            self.draft = draft;
        }
        Ok(is_taken)
    }
}

/// The one place in which two uses of the same operation differ.
fn differing_operands(left: &Term, right: &Term) -> Option<(Term, Term)> {
    let (opcode, mut mirrored) = (right.opcode()?, right.operands.clone());
    mirrored.reverse();
    let orders = [(Some(opcode), &right.operands), (opcode.commuted(), &mirrored)];
    orders.into_iter().filter(|(opcode, _)| *opcode == left.opcode()).find_map(|(_, operands)| {
        match left.operands.iter().zip(operands).filter(|(a, b)| !a.resembles(b)).collect::<Vec<_>>()[..] {
            [(a, b)] if a.ty == b.ty && a.opcode().is_some() => Some((a.clone(), b.clone())),
            _ => None,
        }
    })
}
