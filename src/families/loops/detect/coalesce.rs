//! Merging slots that only pass a value on, as a register allocator merges the ends of a move.
//!
//! A sum that runs through a whole nest has a phi in every header. Once their slots are one, the
//! statements that copied between them are idle, and the nest is perfect.

use std::collections::BTreeSet;

use super::guards::Arm;
use super::scalars::Dataflow;
use crate::analysis::recurrence::CountedLoops;
use crate::families::loops::model::{Input, Item, LoopTree, ScalarSlot, Statement};
use crate::ir::Function;

/// Each attempt walks the whole nest.
const MAX_ATTEMPTS: usize = 48;

type Slots = BTreeSet<ScalarSlot>;

/// The statements as they stand between two merges.
struct Program<'a> {
    function: &'a Function,
    loops: &'a CountedLoops,
    tree: &'a LoopTree,
    flow: Dataflow<'a>,
    statements: &'a [Statement],
}

impl Program<'_> {
    fn arms(&self, item: Item) -> &[Arm] {
        let statement = match item {
            Item::Statement(index) => index,
            Item::Loop(level) => self.tree.ends(level)[0],
        };
        &self.flow.shape.segments[self.flow.owners.segments[statement]].arms
    }
}

pub fn run(function: &Function, loops: &CountedLoops, flow: Dataflow<'_>, statements: &mut [Statement]) {
    let mut refused = BTreeSet::new();
    for _ in 0..MAX_ATTEMPTS {
        // Inner loops first, since a copy costs most there.
        let moves = statements.iter().flat_map(|statement| {
            let depth = loops.path(statement.scope).len();
            let outputs = statement.outputs.iter().filter(|(to, _)| !matches!(to, ScalarSlot::Condition(_)));
            outputs.filter_map(move |&(to, value)| Some((depth, to, statement.source(value)?)))
        });
        let Some((_, to, from)) = moves.filter(|&(_, to, from)| !refused.contains(&(to, from))).max() else { break };
        let program = Program { function, loops, tree: flow.tree, flow, statements };
        if to != from && (is_exported(&program, to, from) || interfere(&program, to, from)) {
            refused.insert((to, from));
        } else {
            for statement in statements.iter_mut() {
                rename(statement, to.max(from), to.min(from));
            }
        }
    }
    let last = statements.len() - 1;
    let mut tested = Slots::new();
    for statement in statements[..last].iter_mut().rev() {
        // A condition whose arms have come to do nothing need not be kept.
        statement.outputs.retain(|(slot, _)| !matches!(slot, ScalarSlot::Condition(_)) || tested.contains(slot));
        if !statement.is_idle() {
            tested.extend(statement.guards.iter().map(|guard| guard.slot));
        }
        drop_unused_reads(function, statement);
    }
}

/// Whether `from` is a working value of some loop, and only a copy of it leaves that loop as `to`.
/// Merged, the iterations could no longer each have their own.
fn is_exported(program: &Program<'_>, to: ScalarSlot, from: ScalarSlot) -> bool {
    let users = |slot| {
        let uses = move |statement: &&Statement| {
            statement.reads().chain(statement.outputs.iter().map(|output| output.0)).any(|other| other == slot)
        };
        program.statements.iter().filter(uses)
    };
    let is_inside =
        |slot, level: &usize| users(slot).all(|statement| program.loops.path(statement.scope).contains(level));
    let computes = |statement: &Statement| {
        let mut operands = statement.needed.iter().flat_map(|&id| &program.function[id].operands);
        operands.any(|&operand| statement.source(operand) == Some(from))
    };
    let starts_as_copy = |statement: &Statement| {
        statement.outputs.iter().any(|&(slot, value)| slot == from && statement.source(value) == Some(to))
    };
    (0..program.loops.len()).any(|level| is_inside(from, &level) && !is_inside(to, &level))
        && users(from).any(computes)
        && !users(from).any(starts_as_copy)
}

/// Whether one slot is written while the other holds something else that is still needed.
fn interfere(program: &Program<'_>, a: ScalarSlot, b: ScalarSlot) -> bool {
    let mut live_after = vec![Slots::new(); program.statements.len()];
    let at_end = program.statements.last().into_iter().flat_map(Statement::reads).collect();
    live_after[0] = live_before(program, program.tree.body(None), 0, at_end, &mut live_after);
    program.statements.iter().zip(&live_after).any(|(statement, live)| {
        let written = |slot| statement.outputs.iter().find(|output| output.0 == slot).map(|output| output.1);
        match (written(a), written(b)) {
            (Some(first), Some(second)) => first != second,
            (Some(value), None) => live.contains(&b) && statement.source(value) != Some(b),
            (None, Some(value)) => live.contains(&a) && statement.source(value) != Some(a),
            (None, None) => false,
        }
    })
}

/// The slots whose values are needed before `items`, given those that are needed after them. The items lie in the same
/// `depth` arms.
fn live_before(
    program: &Program<'_>,
    items: &[Item],
    depth: usize,
    mut live: Slots,
    live_after: &mut [Slots],
) -> Slots {
    let arm = |item: &Item| program.arms(*item).get(depth).map(|arm| (arm.branch, arm.holds));
    let share_branch = |a: &Item, b: &Item| arm(a).zip(arm(b)).is_some_and(|(a, b)| a.0 == b.0);
    for items in items.chunk_by(share_branch).rev() {
        match items[0] {
            _ if arm(&items[0]).is_some() => {
                let arms = items.chunk_by(|a, b| arm(a) == arm(b));
                live =
                    arms.flat_map(|items| live_before(program, items, depth + 1, live.clone(), live_after)).collect();
            }
            Item::Statement(index) => {
                let statement = &program.statements[index];
                live_after[index].clone_from(&live);
                live.retain(|&slot| statement.outputs.iter().all(|output| output.0 != slot));
                live.extend(statement.reads());
            }
            Item::Loop(index) => loop {
                let at_start = live_before(program, program.tree.body(Some(index)), depth, live.clone(), live_after);
                if at_start.is_subset(&live) {
                    live = if program.loops[index].is_rotated() { at_start } else { live };
                    break;
                }
                live.extend(at_start);
            },
        }
    }
    live
}

fn rename(statement: &mut Statement, old: ScalarSlot, new: ScalarSlot) {
    for (_, input) in statement.inputs.iter_mut().filter(|(_, input)| *input == Input::Read(old)) {
        *input = Input::Read(new);
    }
    for (slot, value) in std::mem::take(&mut statement.outputs) {
        let slot = if slot == old { new } else { slot };
        if statement.source(value) != Some(slot) && !statement.outputs.contains(&(slot, value)) {
            statement.outputs.push((slot, value));
        }
    }
}

fn drop_unused_reads(function: &Function, statement: &mut Statement) {
    let branches = statement.blocks.iter().rev().skip(1).map(|&block| function.terminator(block));
    let users = statement.recomputed().chain(branches).chain(statement.needed.iter().copied());
    let operands = users.flat_map(|id| function[id].operands.iter().copied());
    let used: BTreeSet<_> = operands.chain(statement.outputs.iter().map(|&(_, value)| value)).collect();
    statement.inputs.retain(|&(id, input)| !matches!(input, Input::Read(_)) || used.contains(&id.into()));
}
