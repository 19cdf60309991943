//! The facts of every result, through phis and around loops.
//!
//! A phi in a loop is first assumed to have only the values that enter the loop. The assumption is widened until
//! one more trip keeps it, and it then holds by induction. For `i = phi [0, j]; j = i + 4; repeat if j != 40`:
//!
//! ```text
//! pass 1   i is 0, so j is 4. That is new, and i is widened: to the multiples of 4 that stop short of the exit test.
//! pass 2   i is in 0..=36, so j is in 4..=40, and in 4..=36 on the back edge. Nothing is new.
//! ```
//!
//! The exit test is only a guess at a threshold. Had it been `j != 41`, pass 2 would have widened `i` all the way.

use smallvec::SmallVec;

use super::{Effort, Known};
use crate::analysis::control::dominators::Dominators;
use crate::analysis::control::points::Point;
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::conditions::Claim;
use crate::analysis::values::facts::Facts;
use crate::analysis::values::wrapped_range::WrappedRange;
use crate::analysis::walk::reachable;
use crate::ir::eval::{mask, signed};
use crate::ir::{BlockId, InstId, Op, Opcode, Value};

/// The passes around loops are many, so they look no deeper than this whatever the effort.
const LOOP_DEPTH: u32 = Effort::QUICK.depth;

/// An instruction whose facts follow from those of other values.
#[derive(Clone, Copy)]
struct Equation {
    id: InstId,
    block: BlockId,
    point: Point,
}

/// A phi that has values from blocks after its own.
struct Cycle {
    phi: Equation,
    /// What is assumed of those values; `None` is that there are none.
    late: Option<Facts>,
}

impl Known<'_> {
    /// Finds the facts of `wanted`, or else of all values.
    pub(super) fn solve(&mut self, dominators: &Dominators, wanted: Option<Vec<Value>>) {
        let mut equations = self.equations(dominators);
        if let Some(wanted) = wanted {
            equations = self.slice(&equations, wanted);
        }
        let mut cycles = Vec::new();
        for &phi in equations.iter().filter(|&&equation| self.is_cyclic(equation)) {
            let unknown = Facts::unknown(self.function[phi.id].ty);
            cycles.push(Cycle { phi, late: unknown.bounds.is_none().then_some(unknown) });
        }
        if cycles.iter().any(|cycle| cycle.late.is_none()) {
            let looping = self.slice(&equations, cycles.iter().map(|cycle| cycle.phi.id.into()));
            self.widen(&looping, &mut cycles);
            // Widening may overshoot a loop's exit test, which a pass from true facts brings back.
            for narrowing in 0..self.fixpoint.effort.narrowings {
                if narrowing > 0 {
                    self.pass(&looping, &cycles, LOOP_DEPTH);
                }
                for cycle in &mut cycles {
                    cycle.late = self.join(cycle.phi, true);
                }
            }
        }
        self.allow_searches();
        self.pass(&equations, &cycles, self.fixpoint.effort.depth);
    }

    /// Each after those that dominate it.
    fn equations(&self, dominators: &Dominators) -> Vec<Equation> {
        let mut equations = Vec::new();
        for &block in &dominators.preorder {
            for (id, before) in self.points.before_each(self.function, block) {
                let value = id.into();
                if self.function[id].op == Op::Phi
                    || self.transparent(value).is_some()
                    || self.original(value).is_some()
                {
                    equations.push(Equation { id, block, point: before.start });
                }
            }
        }
        equations
    }

    /// Those of `equations` that the facts of `roots` depend on.
    fn slice(&self, equations: &[Equation], roots: impl IntoIterator<Item = Value>) -> Vec<Equation> {
        let sources = |id: InstId| {
            let inst = &self.function[id];
            let operands = if matches!(inst.op, Op::Pure(_) | Op::Phi) { &inst.operands[..] } else { &[] };
            // An argument has no equation, but it may be compared with a value that has.
            let subjects =
                operands.iter().copied().filter(|operand| matches!(operand, Value::Arg(_))).chain([id.into()]);
            let compared = subjects.flat_map(|subject| self.compared_with(subject));
            operands.iter().copied().chain(compared).chain(self.original(id.into())).filter_map(Value::as_inst)
        };
        let roots = roots.into_iter().flat_map(|root| self.compared_with(root).chain([root]));
        let needed = reachable(roots.filter_map(Value::as_inst), sources);
        equations.iter().copied().filter(|equation| needed.contains(&equation.id)).collect()
    }

    fn compared_with(&self, value: Value) -> impl Iterator<Item = Value> {
        self.conditions.on(value).iter().filter_map(|condition| match condition.claim {
            Claim::Compares(_, other) => Some(other),
            _ => None,
        })
    }

    /// A phi that keeps growing is widened to a threshold, then to the end of its range, and is then given up.
    fn widen(&mut self, equations: &[Equation], cycles: &mut [Cycle]) {
        let Effort { exact_trips, patience, .. } = self.fixpoint.effort;
        for round in 0usize.. {
            self.pass(equations, cycles, LOOP_DEPTH);
            let stage = round.checked_sub(exact_trips).map(|round| round / patience);
            let mut is_stable = true;
            for cycle in cycles.iter_mut() {
                let old = self.fixpoint.results[cycle.phi.id];
                let new = self.join(cycle.phi, true).map_or(old, |late| old.join(&late));
                if new != old {
                    is_stable = false;
                    cycle.late = Some(match stage {
                        None => new,
                        Some(0) => widened(&old, &new, &self.thresholds(cycle.phi)),
                        Some(1) => widened(&old, &new, &[]),
                        Some(_) => Facts::unknown(old.ty),
                    });
                }
            }
            if is_stable {
                return;
            }
            // A chain of phis would else be given up one in each pass.
            if stage == Some(4) {
                for cycle in cycles.iter_mut() {
                    cycle.late = Some(Facts::unknown(self.function[cycle.phi.id].ty));
                }
            }
        }
    }

    /// The ranges in which the tests on the way round a loop would keep the next value of `phi`.
    fn thresholds(&self, phi: Equation) -> SmallVec<[WrappedRange; 4]> {
        let mut ranges = SmallVec::new();
        for (next, point) in self.incoming(phi, true) {
            ranges.extend(self.tested_ranges(next, point));
            if let Some(sum) = self.transparent(next).filter(|inst| inst.opcode() == Some(Opcode::Add))
                && let &[counter, Value::Literal(stride)] = &sum.operands[..]
            {
                ranges
                    .extend(self.tested_ranges(counter, point).map(|range| range.minus(stride.bits().wrapping_neg())));
            }
        }
        ranges
    }

    fn tested_ranges(&self, value: Value, point: Point) -> impl Iterator<Item = WrappedRange> {
        self.conditions.at(value, point).filter_map(|condition| match condition.claim {
            Claim::Within(range) => Some(range),
            Claim::Compares(predicate, other) => {
                WrappedRange::satisfying_some(predicate, &self.everywhere(other).bounds?)
            }
            Claim::Bits { .. } => None,
        })
    }

    fn is_cyclic(&self, equation: Equation) -> bool {
        let inst = &self.function[equation.id];
        inst.op == Op::Phi && inst.blocks.iter().any(|&from| self.is_late(from, equation.block))
    }

    fn is_late(&self, from: BlockId, to: BlockId) -> bool {
        self.points.of_block(from).start >= self.points.of_block(to).start
    }

    /// The phis of all `cycles` are among `equations`, in the same order.
    fn pass(&mut self, equations: &[Equation], cycles: &[Cycle], depth: u32) {
        let mut cycles = cycles.iter().peekable();
        for &equation in equations {
            let inst = &self.function[equation.id];
            let facts = if inst.op == Op::Phi {
                let late = cycles.next_if(|cycle| cycle.phi.id == equation.id).and_then(|cycle| cycle.late);
                let joined = self.join(equation, false).into_iter().chain(late).reduce(|a, b| a.join(&b));
                // Fast-math flags on a phi can make it poison.
                joined.filter(|_| inst.flags.is_empty()).unwrap_or(Facts::unknown(inst.ty))
            } else if let Some(original) = self.original(equation.id.into()) {
                self.at(original, equation.point)
            } else {
                self.compute(inst, equation.point, depth)
            };
            self.fixpoint.to_mut().results[equation.id] = facts;
        }
    }

    /// The late or the other values of a phi, each with the point on its edge.
    fn incoming(&self, phi: Equation, late: bool) -> impl Iterator<Item = (Value, Point)> {
        let edges = self.function[phi.id].incoming().filter(move |&(_, from)| self.is_late(from, phi.block) == late);
        edges.filter_map(move |(value, from)| Some((value, self.conditions.on_edge(from, phi.block)?)))
    }

    /// What those values have in common, or `None` if none of their edges can be taken.
    fn join(&self, phi: Equation, late: bool) -> Option<Facts> {
        let facts = self.incoming(phi, late).filter_map(|(value, point)| self.narrowed(value, point, LOOP_DEPTH));
        facts.reduce(|a, b| a.join(&b))
    }
}

/// `new`, with each end that has moved since `old` moved on to the nearest end of a threshold, or else all the way.
fn widened(old: &Facts, new: &Facts, thresholds: &[WrappedRange]) -> Facts {
    let (Some(was), Some(now)) = (old.bounds, new.bounds) else { return *new };
    let any = Bounds::any(now.width);
    // Carries run upwards, so only the bits below the lowest that changed are likely to stay.
    let steady = mask((was.zeros ^ now.zeros | was.ones ^ now.ones).trailing_zeros());
    let ends = || thresholds.iter().map(|range| range.ends());
    let signed_ends = ends().map(|(first, last)| (signed(first, now.width), signed(last, now.width)));
    let bounds = Bounds {
        zeros: now.zeros & steady,
        ones: now.ones & steady,
        unsigned: stretch(was.unsigned, now.unsigned, any.unsigned, ends()),
        signed: stretch(was.signed, now.signed, any.signed, signed_ends),
        width: now.width,
    };
    Facts { bounds: Some(bounds.consistent().and_then(Bounds::aligned).unwrap_or(any)), ..*new }
}

fn stretch<T: Ord + Copy>(old: (T, T), new: (T, T), any: (T, T), thresholds: impl Iterator<Item = (T, T)>) -> (T, T) {
    let (mut low, mut high) = (if old.0 == new.0 { new.0 } else { any.0 }, if old.1 == new.1 { new.1 } else { any.1 });
    for (first, last) in thresholds {
        if first <= new.0 {
            low = low.max(first);
        }
        if last >= new.1 {
            high = high.min(last);
        }
    }
    (low, high)
}
