//! The ways out of a nest: its results, and the failed checks that are assumed never to happen.

use rustc_hash::FxHashSet;

use super::closed::Reader;
use super::{Facts, Refusal};
use crate::ir::{BlockId, Inst, Op};

/// The most blocks that may handle a nest's failed checks.
const MAX_HANDLERS: usize = 64;
const ENTANGLED: Refusal = "the code for a failed check rejoins the program";

/// Whether a block leads straight to a call that does not return, as a failed bounds check does.
pub fn is_failure(facts: &Facts<'_>, block: BlockId) -> bool {
    const MAX_STEPS: usize = 3;
    let end = |block| &facts.function[facts.function.terminator(block)];
    let next = |last: &&Inst| match (&last.op, &last.blocks[..]) {
        (Op::Br, &[next]) | (Op::Call(_), &[next, _]) => Some(end(next)),
        _ => None,
    };
    std::iter::successors(Some(end(block)), next).take(MAX_STEPS).any(|last| last.op == Op::Unreachable)
}

/// Finds the values that are used once the nest has run to its end.
pub fn find_results(reader: &mut Reader<'_>) -> Result<(), Refusal> {
    let (facts, function) = (reader.facts, reader.facts.function);
    let mut results = Vec::new();
    if let ([root], []) = (reader.roots, &reader.nest.failures[..]) {
        results.extend(facts.results(*root));
    } else {
        let reached = find_handlers(reader)?;
        let nest = &reader.nest;
        for &block in facts.cfg.order.iter().filter(|block| !reader.inside.contains(block)) {
            for user in function[block].insts.iter().map(|&id| &function[id]) {
                for (index, &operand) in user.operands.iter().enumerate() {
                    let Some((id, _)) = reader.defined(operand) else { continue };
                    let place = if user.op == Op::Phi { user.blocks[index] } else { block };
                    if reached.contains(&place) && !nest.handlers.contains(&place) {
                        return Err(ENTANGLED);
                    } else if !reached.contains(&place) && !nest.failures.contains(&(place, block)) {
                        results.push(id);
                    }
                }
            }
        }
    }
    results.sort_unstable();
    results.dedup();
    reader.nest.results = results;
    Ok(())
}

/// Notes the blocks that only a failed check leads to. Returns all that one may lead to.
fn find_handlers(reader: &mut Reader<'_>) -> Result<Vec<BlockId>, Refusal> {
    let (facts, nest) = (reader.facts, &mut reader.nest);
    let (mut pending, mut seen): (Vec<_>, _) =
        (nest.failures.iter().map(|&(_, to)| to).collect(), FxHashSet::default());
    while let Some(block) = pending.pop() {
        if seen.len() > MAX_HANDLERS || facts.innermost(block).is_some() {
            return Err(ENTANGLED);
        } else if seen.insert(block) {
            pending.extend(facts.function.successors(block));
        }
    }
    let mut reached: Vec<_> = seen.into_iter().collect();
    reached.sort_by_key(|&block| facts.cfg.rank(block));
    for &block in &reached {
        let has_failed = |&from: &BlockId| nest.handlers.contains(&from) || nest.failures.contains(&(from, block));
        if facts.cfg.predecessors(block).iter().all(has_failed) {
            nest.handlers.push(block);
        }
    }
    Ok(reached)
}
