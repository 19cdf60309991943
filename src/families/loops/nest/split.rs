//! Cutting the straight body of an innermost loop into statements that share no computed value.
//!
//! The parts are consecutive runs of instructions, so running them in turn is the original body.

use rustc_hash::FxHashSet;

use super::closed::Reader;
use super::memory::has_effects;
use super::{Item, Statement};
use crate::ir::{BlockId, InstId, Op};

/// The search grows quickly with the number of statements.
const MAX_PARTS: usize = 4;

/// Also says which statement owns each instruction.
pub fn run(reader: &mut Reader<'_>, recomputed: &FxHashSet<InstId>) {
    let facts = reader.facts;
    let mut numbers = Vec::new();
    for mut whole in std::mem::take(&mut reader.nest.statements) {
        let in_block = |&block: &BlockId| facts.function[block].insts.iter().map(move |&id| (id, block));
        let insts: Vec<_> = whole.blocks.iter().flat_map(in_block).collect();
        let mut starts = vec![0];
        starts.extend(cuts(reader, &whole, &insts, recomputed));
        let first = reader.nest.statements.len();
        numbers.push(first..first + starts.len());
        for (&start, &end) in starts.iter().zip(starts[1..].iter().chain([&insts.len()])) {
            let mut part = Statement { scope: whole.scope, ..Statement::default() };
            for &(id, block) in &insts[start..end] {
                reader.owners.insert(id, reader.nest.statements.len());
                part.blocks.extend(Some(block).filter(|block| part.blocks.last() != Some(block)));
                part.accesses.extend(whole.accesses.remove_entry(&id));
                part.has_effects |= has_effects(facts, &facts.function[id]);
            }
            reader.nest.statements.push(part);
        }
    }
    let nest = &mut reader.nest;
    for body in nest.levels.iter_mut().map(|level| &mut level.body).chain([&mut nest.body]) {
        let renumbered = body.iter().flat_map(|&item| match item {
            Item::Statement(index) => numbers[index].clone().map(Item::Statement).collect(),
            Item::Level(_) => vec![item],
        });
        *body = renumbered.collect();
    }
}

/// The positions in `insts` at which a new statement starts.
fn cuts(
    reader: &Reader<'_>,
    statement: &Statement,
    insts: &[(InstId, BlockId)],
    recomputed: &FxHashSet<InstId>,
) -> Vec<usize> {
    let (function, nest) = (reader.facts.function, &reader.nest);
    let Some(level) = statement.scope.map(|level| &nest.levels[level]) else { return Vec::new() };
    let is_straight = |&block: &BlockId| function.successors(block).len() == 1 || nest.decided.contains_key(&block);
    let is_innermost = level.body.len() == 1 && level.path.len() > 1;
    if nest.ordered.is_some() || !is_innermost || !statement.blocks.iter().rev().skip(1).all(is_straight) {
        return Vec::new();
    }
    let carried: Vec<_> = function.phis(level.header).iter().flat_map(|&phi| &function[phi].operands).collect();
    let is_computed = |id: InstId| {
        !recomputed.contains(&id) && !nest.hoisted.contains_key(&id) && !function.phis(level.header).contains(&id)
    };
    let is_result =
        |id: InstId| matches!(function[id].op, Op::Store(_)) || is_computed(id) && carried.contains(&&id.into());
    let last_result = insts.iter().rposition(|&(id, _)| is_result(id)).unwrap_or(0);
    // `reach` is the last use of anything that has been computed so far.
    let (mut cuts, mut reach) = (Vec::new(), 0);
    for (position, &(id, _)) in insts[..last_result].iter().enumerate().filter(|&(_, &(id, _))| is_computed(id)) {
        let last_use = insts.iter().rposition(|&(user, _)| function[user].operands.contains(&id.into()));
        reach = reach.max(last_use.unwrap_or(0));
        if is_result(id) && reach <= position && cuts.len() + 1 < MAX_PARTS {
            cuts.push(position + 1);
        }
    }
    cuts
}
