//! Deciding one direction of a case, width by width.

use std::collections::BTreeSet;

use super::claim::{Claim, Obstacle};
use super::counterexample;
use super::direction::Direction;
use super::finding::{Finding, Reach};
use super::permission::FastMathPermission;
use super::testing::Tester;
use super::verdict::Assumption;
use super::widths::{assignments, ladder};
use crate::error::Error;
use crate::families::scalar::rules::term::{Kinds, Rewrite, TypeBound};
use crate::smt::answer::Answer;
use crate::smt::eval::try_every_input;
use crate::smt::semantics::FloatModel;
use crate::smt::solver::Solver;
use crate::smt::term::{Bool, Terms};

/// How many times the budget a case gets where it would otherwise be decided at no width.
const PERSISTENCE: u32 = 200;

/// Serves one rule, since what a solver did before changes how far its steps take it.
pub struct Prover {
    solver: Solver,
    tester: Tester,
    steps: u32,
    widths: Vec<u32>,
    /// Those of the claims that were proved.
    pub assumptions: BTreeSet<Assumption>,
}

/// What is asked at each width, and how many steps it gets.
#[derive(Clone, Copy)]
struct Question<'a> {
    rewrite: &'a Rewrite,
    direction: Direction,
    floats: FloatModel,
    steps: u32,
}

impl Prover {
    pub fn start(cases: &[Rewrite], steps: u32) -> Result<Self, Error> {
        Ok(Self {
            solver: Solver::start()?,
            tester: Tester::new(steps, cases.len()),
            steps,
            widths: ladder(cases),
            assumptions: BTreeSet::new(),
        })
    }

    pub fn decide(&mut self, rewrite: &Rewrite, direction: Direction) -> Result<Finding, Error> {
        let question = Question { rewrite, direction, floats: FloatModel::Ieee, steps: self.steps };
        let mut finding = self.climb(question, 0, Vec::new())?;
        if let Finding::Holds(reach) = finding {
            finding = self.tester.test(&mut self.solver, rewrite, direction, &self.widths, reach)?;
        }
        if finding.is_proof() {
            return Ok(finding);
        }
        if FastMathPermission::new(rewrite, direction).permits_other_rounding() && self.holds_over_reals(question)? {
            return Ok(Finding::HoldsOverReals);
        }
        let Finding::Holds(tests) = finding else { return Ok(finding) };
        let Some(width) = tests.timed_out.or(tests.tested.first().copied()) else { return Ok(Finding::Holds(tests)) };
        Ok(match self.persist(question, width)? {
            Finding::Holds(Reach { proved, timed_out, .. }) => Finding::Holds(Reach { proved, timed_out, ..tests }),
            failure => failure,
        })
    }

    /// Goes through the widths beyond `above` until one fails or times out.
    fn climb(&mut self, question: Question<'_>, above: u32, mut proved: Vec<u32>) -> Result<Finding, Error> {
        for width in self.widths.clone().into_iter().filter(|&width| width > above) {
            match self.at_width(question, width)? {
                Finding::Holds(reach) if reach.timed_out.is_none() => proved.extend(reach.proved),
                Finding::Holds(reach) => return Ok(Finding::Holds(Reach { proved, ..reach })),
                failure => return Ok(failure),
            }
        }
        Ok(Finding::Holds(Reach { proved, ..Reach::default() }))
    }

    /// Tries `width` again with far more steps. Floating point needs them, as it has no narrow types.
    fn persist(&mut self, question: Question<'_>, width: u32) -> Result<Finding, Error> {
        match self.at_width(Question { steps: question.steps.saturating_mul(PERSISTENCE), ..question }, width)? {
            Finding::Holds(Reach { proved, timed_out: None, .. }) => self.climb(question, width, proved),
            finding => Ok(finding),
        }
    }

    /// The format then decides only which literals exist, and `double` has them all.
    /// One width would not do for an open type of another kind.
    fn holds_over_reals(&mut self, question: Question<'_>) -> Result<bool, Error> {
        let is_other_kind = |bound: &TypeBound| matches!(*bound, TypeBound::Any(kinds) if kinds != Kinds::FLOAT);
        if question.rewrite.types.iter().any(is_other_kind) {
            return Ok(false);
        }
        let question = Question { floats: FloatModel::Reals, ..question };
        let mut finding = self.at_width(question, 64)?;
        if matches!(&finding, Finding::Holds(Reach { proved, timed_out: None, .. }) if proved.is_empty()) {
            finding = self.climb(question, 0, Vec::new())?;
        }
        Ok(matches!(finding, Finding::Holds(Reach { proved, timed_out: None, .. }) if !proved.is_empty()))
    }

    fn at_width(&mut self, question: Question<'_>, width: u32) -> Result<Finding, Error> {
        let Question { rewrite, direction, floats, steps } = question;
        let undecided = Finding::Holds(Reach { timed_out: Some(width), ..Reach::default() });
        let Some(assignments) = assignments(rewrite, width) else { return Ok(undecided) };
        let mut applies = false;
        for types in assignments {
            let terms = Terms::default();
            let claim = match Claim::new(&terms, rewrite, &types, direction, floats) {
                Ok(claim) => claim,
                Err(Obstacle::DoesNotApply) => continue,
                Err(Obstacle::OutOfReach) => return Ok(undecided),
            };
            match self.solve(claim.fails, steps)? {
                Answer::Unsatisfiable => {}
                // What fails over the reals may still hold of floats.
                Answer::Satisfiable(_) if floats == FloatModel::Reals => return Ok(undecided),
                Answer::Satisfiable(model) => {
                    return counterexample::describe(rewrite, &claim, &model).map(Finding::Fails);
                }
                Answer::OutOfSteps => return Ok(undecided),
            }
            self.assumptions.extend(claim.assumptions);
            if !applies {
                match self.solve(claim.applies, steps)? {
                    Answer::Satisfiable(_) => applies = true,
                    Answer::Unsatisfiable => {}
                    Answer::OutOfSteps => return Ok(undecided),
                }
            }
        }
        Ok(Finding::Holds(Reach { proved: if applies { vec![width] } else { Vec::new() }, ..Reach::default() }))
    }

    fn solve(&mut self, goal: Bool<'_>, steps: u32) -> Result<Answer, Error> {
        Ok(match self.solver.solve(goal, steps)? {
            Answer::OutOfSteps => try_every_input(goal),
            answer => answer,
        })
    }
}
