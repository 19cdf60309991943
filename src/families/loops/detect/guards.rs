//! Rotated loops that are empty in some iterations of the loops around them, as in a triangle.
//!
//! The branch that skips a rotated loop is first assumed never to be taken. That assumption is
//! withdrawn where the branch tests exactly the loop's bounds and skips nothing but the loop.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::hoisting::Hoister;
use super::instructions::is_marker;
use super::shape::{Control, Guard, Shape};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::{Assumption, CountedLoops, ScalarEvolution};
use crate::ir::{BlockId, Flags, InstId, Op, Value};

/// The most blocks between a guard and its loop, or between the loop and where the guard goes instead.
const MAX_STEPS: usize = 4;

/// A loop's results, each with what stands for it if the loop does not run.
type Defaults = Vec<(InstId, Value)>;

/// The rotated loops that are skipped when they are empty.
#[derive(Default)]
pub struct SkippedLoops(BTreeMap<usize, Defaults>);

impl SkippedLoops {
    /// Whether a loop's body runs at least once in every iteration of the loop around it.
    pub fn always_runs(&self, loops: &CountedLoops, level: usize) -> bool {
        loops[level].is_rotated() && !self.0.contains_key(&level)
    }

    /// The loops of which `id` is a result, each with what stands for it if that loop is skipped.
    pub fn defaults_of(&self, id: InstId) -> impl Iterator<Item = (usize, Value)> {
        self.0.iter().flat_map(move |(&level, defaults)| {
            defaults.iter().filter(move |&&(result, _)| result == id).map(move |&(_, default)| (level, default))
        })
    }
}

/// Takes the assumption that they are not empty out of the `controls` of the loops that it returns.
pub fn relax(
    evolution: &mut ScalarEvolution<'_, &Hoister<'_>>,
    shape: &Shape,
    controls: &mut [Control],
    recomputed: &FxHashSet<InstId>,
    uses_exit_value: bool,
) -> SkippedLoops {
    let mut skipped = SkippedLoops::default();
    // Such a value needs its loop not to be empty, and that assumption would be withdrawn too.
    if uses_exit_value {
        return skipped;
    }
    for guard in &shape.guards {
        let Some((level, defaults)) = guarded_loop(evolution, guard, shape.decided[&guard.block], recomputed) else {
            continue;
        };
        skipped.0.insert(level, defaults);
        let strict = Assumption::not_negative(guard.margin.clone(), evolution.region().loops()[level].outer());
        for control in controls.iter_mut() {
            if control.branch.map_or(control.level == level, |block| block == guard.block) {
                control.premises.assumptions.retain(|claim| *claim != strict);
                if guard.is_inequality {
                    control.premises.assumptions.push(Assumption { min: -1, ..strict.clone() });
                }
            }
        }
    }
    skipped
}

/// The loop that a guard skips when it is empty.
fn guarded_loop(
    evolution: &mut ScalarEvolution<'_, &Hoister<'_>>,
    guard: &Guard,
    taken: BlockId,
    recomputed: &FxHashSet<InstId>,
) -> Option<(usize, Defaults)> {
    let (analyses, loops) = (evolution.region().analyses, evolution.region().loops());
    let function = analyses.function;
    let join = *function.successors(guard.block).iter().find(|&&next| next != taken)?;
    let level = harmless_path(analyses, taken).find_map(|block| loops.headed_by(block))?;
    let (own, id) = (&loops[level], loops[level].id);
    if !own.is_rotated() || own.is_rectangular() || own.room()? != guard.margin {
        return None;
    }
    let exit = *function.successors(own.exiting).iter().find(|&&next| next != own.header)?;
    if !harmless_path(analyses, exit).any(|block| block == join) || loops.headed_by(join).is_some() {
        return None;
    }
    let mut defaults = Defaults::new();
    for &phi in function.phis(join) {
        let (default, _) = function[phi].incoming().find(|&(_, from)| from == guard.block)?;
        let passed = evolution.region().source(phi.into());
        if passed == default {
            continue;
        }
        // Only a value that goes through a slot can be given another beforehand.
        let (result, _) =
            evolution.region().definition(passed).filter(|&(_, block)| analyses.loops().contains(id, block))?;
        let has_slot = !recomputed.contains(&result)
            && evolution.region().loop_of_phi(result).is_none()
            && evolution.of(passed).is_none()
            && !evolution.invariants().contains(result);
        if !has_slot || defaults.iter().any(|&(other, _)| other == result) {
            return None;
        }
        defaults.push((result, default));
    }
    Some((level, defaults))
}

/// The blocks that follow one another from `start`, for as long as running them does no harm.
fn harmless_path(analyses: &FunctionAnalyses<'_>, start: BlockId) -> impl Iterator<Item = BlockId> {
    let function = analyses.function;
    let is_harmless = move |&id: &InstId| match function[id].op {
        Op::Pure(opcode) => !opcode.is_division() && !function[id].flags.contains(Flags::ANNOTATED),
        Op::Phi | Op::Br => true,
        _ => is_marker(analyses.module, &function[id]),
    };
    let next = move |&block: &BlockId| match function.successors(block) {
        &[next] if function[block].insts.iter().all(is_harmless) => Some(next),
        _ => None,
    };
    std::iter::successors(Some(start), next).take(MAX_STEPS)
}
