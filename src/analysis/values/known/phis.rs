//! The facts of every result, through phis and around loops.
//!
//! A phi in a loop is first assumed to have only the values that enter the loop. The assumption is widened until
//! one more trip keeps it, and it then holds by induction.

use super::{DEPTH, Known};
use crate::analysis::control::dominators::Dominators;
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::facts::Facts;
use crate::ir::eval::mask;
use crate::ir::{BlockId, Inst, InstId, Op};

/// After this many passes, a phi that is still growing is given up. After twice as many, all are.
const PATIENCE: usize = 3;

/// A phi that has values from blocks after its own.
struct Cycle {
    phi: InstId,
    block: BlockId,
    /// What is assumed of those values; `None` is that there are none.
    late: Option<Facts>,
}

impl Known<'_> {
    pub(super) fn solve(&mut self, dominators: &Dominators) {
        let (function, mut cycles) = (self.function, Vec::new());
        for &block in &dominators.preorder {
            for &phi in function.phis(block).iter().filter(|&&phi| self.is_cyclic(&function[phi], block)) {
                let unknown = Facts::unknown(function[phi].ty);
                cycles.push(Cycle { phi, block, late: unknown.bounds.is_none().then_some(unknown) });
            }
        }
        if cycles.iter().any(|cycle| cycle.late.is_none()) {
            self.widen(dominators, &mut cycles);
            // Widening overshoots a loop's exit test, which one pass from true facts brings back.
            cycles.iter_mut().for_each(|cycle| cycle.late = self.join(cycle.phi, cycle.block, true));
        }
        self.allow_searches();
        self.pass(dominators, &cycles);
    }

    fn widen(&mut self, dominators: &Dominators, cycles: &mut [Cycle]) {
        for round in 0.. {
            self.pass(dominators, cycles);
            let mut is_stable = true;
            for cycle in cycles.iter_mut() {
                let (old, late) = (self.results[cycle.phi], self.join(cycle.phi, cycle.block, true));
                let new = late.map_or(old, |late| old.join(&late));
                if new != old {
                    is_stable = false;
                    cycle.late = Some(if round < PATIENCE { widened(&old, &new) } else { Facts::unknown(old.ty) });
                }
            }
            if is_stable {
                return;
            } else if round == 2 * PATIENCE {
                cycles.iter_mut().for_each(|cycle| cycle.late = Some(Facts::unknown(self.function[cycle.phi].ty)));
            }
        }
    }

    fn is_cyclic(&self, phi: &Inst, block: BlockId) -> bool {
        phi.blocks.iter().any(|&from| self.is_late(from, block))
    }

    fn is_late(&self, from: BlockId, to: BlockId) -> bool {
        self.points.of_block(from).start >= self.points.of_block(to).start
    }

    fn pass(&mut self, dominators: &Dominators, cycles: &[Cycle]) {
        let (function, mut cycles) = (self.function, cycles.iter().peekable());
        for &block in &dominators.preorder {
            for (id, before) in self.points.before_each(function, block) {
                if function[id].op == Op::Phi {
                    let late = cycles.next_if(|cycle| cycle.phi == id).and_then(|cycle| cycle.late);
                    let values = self.join(id, block, false).into_iter().chain(late);
                    // Fast-math flags on a phi can make it poison.
                    let joined = values.reduce(|a, b| a.join(&b)).filter(|_| function[id].flags.is_empty());
                    self.results[id] = joined.unwrap_or(Facts::unknown(function[id].ty));
                } else if let Some(inst) = self.transparent(id.into()) {
                    self.results[id] = self.compute(inst, before.start, DEPTH);
                }
            }
        }
    }

    /// What the late or the other values of a phi have in common, or `None` if none of their edges can be taken.
    fn join(&self, phi: InstId, block: BlockId, late: bool) -> Option<Facts> {
        let incoming = self.function[phi].incoming().filter(|&(_, from)| self.is_late(from, block) == late);
        let facts =
            incoming.filter_map(|(value, from)| self.narrowed(value, self.conditions.on_edge(from, block)?, DEPTH));
        facts.reduce(|a, b| a.join(&b))
    }
}

/// `new`, with whatever has moved since `old` moved all the way.
fn widened(old: &Facts, new: &Facts) -> Facts {
    fn stretch<T: PartialEq>(old: (T, T), new: (T, T), any: (T, T)) -> (T, T) {
        (if old.0 == new.0 { new.0 } else { any.0 }, if old.1 == new.1 { new.1 } else { any.1 })
    }
    let (Some(was), Some(now)) = (old.bounds, new.bounds) else { return *new };
    let any = Bounds::any(now.width);
    // Carries run upwards, so only the bits below the lowest that changed are likely to stay.
    let steady = mask((was.zeros ^ now.zeros | was.ones ^ now.ones).trailing_zeros());
    let (unsigned, signed) =
        (stretch(was.unsigned, now.unsigned, any.unsigned), stretch(was.signed, now.signed, any.signed));
    let bounds = Bounds { zeros: now.zeros & steady, ones: now.ones & steady, unsigned, signed, ..any };
    Facts { bounds: Some(bounds.consistent().unwrap_or(any)), ..*new }
}
