//! Whether a formula has no integer point, answered exactly and nearly always without isl.
//!
//! Disjunctions are split into cases, and each case goes to Fourier–Motzkin elimination. Its "empty" is a proof.
//! Only if some case is left over is isl asked.

use std::rc::Rc;

use super::affine::{Constraint, Formula};
use super::inequalities::System;
use super::isl::{IslError, Set, Universe};
use super::sets::{Points, Tuple};

/// The most cases of one question that are tried before it goes to isl.
const MAX_CASES: usize = 1024;

/// Formulas that all hold.
#[derive(Clone, Default)]
pub struct Conjunction {
    formulas: Vec<Rc<Formula>>,
    /// Those of their constraints that are under no disjunction.
    system: System,
}

pub struct Prover<'a> {
    pub universe: &'a Universe<'a>,
    /// The parameter values that count.
    pub context: &'a Set<'a>,
}

impl Conjunction {
    pub fn and(&self, formula: Formula) -> Self {
        let mut both = self.clone();
        add(&mut both.system, &formula, &mut Vec::new());
        both.formulas.push(Rc::new(formula));
        both
    }
}

impl Prover<'_> {
    /// Whether `formula` is false wherever `known` holds.
    pub fn excludes(&self, known: &Conjunction, formula: Formula) -> Result<bool, IslError> {
        if formula.is_plainly_false() {
            return Ok(true);
        }
        // The cases of the question come first, as those of what is known seldom matter.
        let mut choices = Vec::new();
        for known in &known.formulas {
            disjunctions(known, &mut choices);
        }
        let mut cases_left = MAX_CASES;
        if refute(known.system.clone(), &formula, choices, &mut cases_left) {
            return Ok(true);
        }
        let all = Formula::All(known.formulas.iter().map(|known| Formula::clone(known)).chain([formula]).collect());
        let points = self.universe.set(&[Points::new(Tuple::unnamed(all.counters()), all)]);
        points.intersect_params(self.context.clone()).is_empty()
    }

    pub fn implies(&self, known: &Conjunction, formula: Formula) -> Result<bool, IslError> {
        self.excludes(known, !formula)
    }
}

/// Whether no point of `system` satisfies `formula` and a part of each of `choices`.
fn refute<'f>(
    mut system: System,
    formula: &'f Formula,
    mut choices: Vec<&'f [Formula]>,
    cases_left: &mut usize,
) -> bool {
    if formula.is_plainly_false() {
        return true;
    } else if *cases_left == 0 {
        return false;
    }
    *cases_left -= 1;
    let has_grown = add(&mut system, formula, &mut choices);
    if has_grown && system.is_empty() {
        return true;
    }
    match choices.pop() {
        Some(cases) => cases.iter().all(|case| refute(system.clone(), case, choices.clone(), cases_left)),
        None => !has_grown && system.is_empty(),
    }
}

/// Puts the constraints of a formula into `system`, and its disjunctions aside. Returns whether it has a constraint.
fn add<'f>(system: &mut System, formula: &'f Formula, choices: &mut Vec<&'f [Formula]>) -> bool {
    match formula {
        Formula::Holds(Constraint::NotNegative(form)) => system.require(form),
        Formula::Holds(Constraint::Zero(form)) => {
            system.require(form);
            system.require(&(form.clone() * -1));
        }
        Formula::Any(parts) if parts.len() != 1 => {
            choices.push(parts);
            return false;
        }
        Formula::All(parts) | Formula::Any(parts) => {
            let mut has_constraint = false;
            for part in parts.iter().rev() {
                has_constraint |= add(system, part, choices);
            }
            return has_constraint;
        }
    }
    true
}

fn disjunctions<'f>(formula: &'f Formula, found: &mut Vec<&'f [Formula]>) {
    match formula {
        Formula::Holds(_) => {}
        Formula::Any(parts) if parts.len() != 1 => found.push(parts),
        Formula::All(parts) | Formula::Any(parts) => {
            for part in parts {
                disjunctions(part, found);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::samples;
    use crate::poly::affine::Affine;
    use crate::poly::isl::Isl;

    fn formulas() -> impl Strategy<Value = Formula> {
        let atom = (prop::array::uniform3(-4..5i64), 0..3).prop_map(|([constant, a, b], kind)| {
            let form = Affine::counter(0) * a + Affine::counter(1) * b;
            if kind == 0 { form.equals(constant) } else { form.at_least(constant) }
        });
        atom.prop_recursive(2, 8, 3, |part| {
            let parts = prop::collection::vec(part, 0..4);
            prop_oneof![parts.clone().prop_map(Formula::All), parts.prop_map(Formula::Any)]
        })
    }

    #[test]
    fn answers_are_those_of_trying_every_point() {
        let isl = Isl::new(u32::MAX);
        let universe = Universe::new(&isl, Vec::new());
        let context = universe.set(&[Points { tuple: None, hidden: Vec::new(), formula: Formula::All(Vec::new()) }]);
        let prover = Prover { universe: &universe, context: &context };
        let square = Formula::All(Vec::from_iter((0..2).map(|at| Affine::counter(at).among((-2).into(), 5))));
        samples::check(200, (formulas(), formulas()), |(premise, claim)| {
            let is_counterexample = |index: i64| {
                let point = |at: usize| Affine::from([index / 5, index % 5][at] - 2);
                !premise.substitute(&point).is_plainly_false() && claim.substitute(&point).is_plainly_false()
            };
            let known = Conjunction::default().and(square.clone()).and(premise.clone());
            prop_assert_eq!(prover.implies(&known, claim.clone()), Ok(!(0..25).any(is_counterexample)));
            Ok(())
        });
    }
}
