//! Rotated loops that are empty in some iterations of the loops around them, as in a triangle.
//!
//! The branch that skips a rotated loop is first assumed never to be taken. That assumption is
//! withdrawn where the branch tests exactly the loop's bounds and skips nothing but the loop.

use rustc_hash::FxHashSet;

use super::closed::{HUGE, Reader};
use super::memory::is_marker;
use super::{Assumption, Facts};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::{BlockId, Flags, InstId, Op, Value};

/// A decided branch that goes its way if `margin` is not negative.
pub struct Guard {
    pub block: BlockId,
    pub margin: Polynomial,
    /// Whether it also goes that way if `margin` is less than minus one.
    pub is_inequality: bool,
}

pub fn relax(reader: &mut Reader<'_>, recomputed: &FxHashSet<InstId>) {
    // Such a value needs its loop not to be empty, and that assumption would be withdrawn too.
    if reader.uses_exit_values {
        return;
    }
    for guard in std::mem::take(&mut reader.guards) {
        let Some((index, defaults)) = guarded_loop(reader, &guard, recomputed) else { continue };
        let level = &mut reader.nest.levels[index];
        let scope = level.path.iter().rev().nth(1).copied();
        level.defaults = Some(defaults);
        let strict = Assumption { scope, through_exit: false, value: guard.margin, min: 0, max: HUGE };
        let loose = Some(Assumption { min: -1, ..strict.clone() }).filter(|_| guard.is_inequality);
        for control in &mut reader.controls {
            if control.branch.map_or(control.scope == Some(index), |block| block == guard.block) {
                control.assumptions.retain(|claim| *claim != strict);
                control.assumptions.extend(loose.clone());
            }
        }
        if !reader.controls.iter().any(|control| control.assumptions.contains(&strict)) {
            reader.nest.assumptions.remove(&strict);
        }
        reader.nest.assumptions.extend(loose);
    }
}

/// The level that a guard skips when it is empty, with what then stands for each of its results.
fn guarded_loop(
    reader: &mut Reader<'_>,
    guard: &Guard,
    recomputed: &FxHashSet<InstId>,
) -> Option<(usize, Vec<(InstId, Value)>)> {
    let (facts, function, nest) = (reader.facts, reader.facts.function, &reader.nest);
    let taken = *nest.decided.get(&guard.block)?;
    let join = *function.successors(guard.block).iter().find(|&&next| next != taken)?;
    let level_at = |header| nest.levels.iter().position(|level| level.header == header);
    let index = walk(facts, taken).find_map(level_at)?;
    let (level, id) = (&nest.levels[index], nest.levels[index].id);
    if !level.is_rotated() || level.is_rectangular() || level.test.at(index, &level.lower)? != guard.margin {
        return None;
    }
    let exit = *function.successors(level.exiting).iter().find(|&&next| next != level.header)?;
    walk(facts, exit).find(|&block| block == join).filter(|&join| level_at(join).is_none())?;
    let mut defaults: Vec<(InstId, Value)> = Vec::new();
    for &phi in function.phis(join) {
        let (default, _) = function[phi].incoming().find(|&(_, from)| from == guard.block)?;
        let passed = std::iter::successors(Some(phi.into()), |&value| reader.sole_value(value)).last()?;
        if passed == default {
            continue;
        }
        // Only a value that goes through a cell can be given another beforehand.
        let (result, _) = reader.defined(passed).filter(|&(_, block)| facts.loops.contains(id, block))?;
        let has_cell =
            !recomputed.contains(&result) && reader.level_of_phi(result).is_none() && !reader.has_form(passed);
        if !has_cell || reader.nest.hoisted.contains_key(&result) || defaults.iter().any(|&(other, _)| other == result)
        {
            return None;
        }
        defaults.push((result, default));
    }
    Some((index, defaults))
}

/// The blocks that follow one another from `start`, for as long as running them does no harm.
fn walk(facts: &Facts<'_>, start: BlockId) -> impl Iterator<Item = BlockId> {
    const MAX_STEPS: usize = 4;
    let is_harmless = |&id: &InstId| match facts.function[id].op {
        Op::Pure(opcode) => !opcode.is_division() && !facts.function[id].flags.contains(Flags::ANNOTATED),
        Op::Phi | Op::Br => true,
        _ => is_marker(facts, &facts.function[id]),
    };
    let next = move |&block: &BlockId| match facts.function.successors(block) {
        &[next] if facts.function[block].insts.iter().all(is_harmless) => Some(next),
        _ => None,
    };
    std::iter::successors(Some(start), next).take(MAX_STEPS)
}
