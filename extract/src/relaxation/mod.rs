//! A lower bound from a linear program, in which nodes may be chosen in part.
//!
//! Take a class `c` and any *zone* of classes around it. If `c` is built, the first class of the zone to be built has an
//! *exit*, a node with no child in the zone. So the exits are chosen at least as much as `c` is. For example, let `c` be
//! `f(a)` or `g(b)`, where `a` and `b` both need `d`. With only the usual constraints, half of `f`, of `g` and of `d` would
//! do. The zone of all four classes has just the nodes of `d` as exits, and so demands the whole of `d`.
//!
//! There are too many zones to list, so those that the current fractions violate are added between runs of the solver. Any
//! prices on the constraints give a true bound, however far the solver is from converging. Those zones are small. Large ones
//! come from the landmarks of the costs that the prices leave over.

mod matrix;
mod program;
mod zones;

use std::sync::Arc;

use crate::bound::Bound;
use crate::budget::Meter;
use crate::progress::{Progress, Worker};
use crate::{ExtractError, Problem};
use program::Program;
use zones::Separator;

/// The solver's iterations in its first run, and how many more in each later one, whose gains need more precision.
const FIRST_ITERATIONS: usize = 40;
const MORE_ITERATIONS: usize = 2;
const MOST_ITERATIONS: usize = 1_000;
/// The share of the prices that is paid before landmarks are sought. Paid in full, they would leave none to find.
const PAID_SHARE: f64 = 0.6;
/// What is left is rounded down to this share of a typical cost, or else there would be countless tiny landmarks.
const QUANTUM: f64 = 0.125;

pub(crate) struct Relaxation {
    program: Program,
    separator: Separator,
    runs: usize,
    phase: Phase,
}

enum Phase {
    /// Seeking landmarks, on top of what the prices prove.
    Ascending {
        proved: f64,
        bound: Bound,
    },
    Separating,
    Solving {
        iterations: usize,
    },
}

impl Relaxation {
    pub fn new(problem: &Problem) -> Self {
        let program = Program::new(problem);
        Self { phase: Phase::ascending(problem, &program), program, separator: Separator::new(problem), runs: 0 }
    }
}

impl Phase {
    fn ascending(problem: &Problem, program: &Program) -> Self {
        let ((proved, left), quantum) = (program.bound(problem, PAID_SHARE), QUANTUM * program.unit());
        let mut bound = Bound::new(problem);
        bound.left = left.into_iter().map(|cost| cost - cost % quantum).collect();
        Self::Ascending { proved, bound }
    }
}

impl Worker for Relaxation {
    fn work(&mut self, problem: &Problem, progress: &mut Progress, meter: &mut Meter<'_>) -> Result<(), ExtractError> {
        while !meter.is_spent() && progress.is_open() {
            match &mut self.phase {
                Phase::Ascending { proved, bound } => {
                    let is_complete = bound.raise(problem, progress.target() - *proved, meter);
                    progress.raise(*proved + bound.least());
                    if is_complete || !meter.is_spent() {
                        // The first landmarks give the solver its start. Later, their costs are already spent.
                        self.program.add_landmarks(problem, &bound.landmarks, if self.runs == 0 { 1.0 } else { 0.0 });
                        self.phase = Phase::Separating;
                    }
                }
                Phase::Separating => {
                    let fractions = self.program.fractions(problem);
                    self.program.add(self.separator.violated(problem, &fractions, meter));
                    self.program.restart(meter);
                    progress.fractions = Some(Arc::new(fractions)).filter(|_| self.runs > 0);
                    let iterations = (FIRST_ITERATIONS + MORE_ITERATIONS * self.runs).min(MOST_ITERATIONS);
                    self.phase = Phase::Solving { iterations };
                }
                Phase::Solving { iterations: 0 } => {
                    let (bound, cost) = (self.program.bound(problem, 1.0).0, progress.best.dag_cost());
                    debug_assert!(bound <= cost + 1e-6 * (cost - 2.0 * problem.floor()).max(self.program.unit()));
                    progress.raise(bound);
                    self.runs += 1;
                    self.phase = Phase::ascending(problem, &self.program);
                }
                Phase::Solving { iterations } => {
                    self.program.iterate(meter);
                    *iterations -= 1;
                }
            }
        }
        Ok(())
    }
}
