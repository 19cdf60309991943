//! Merging cells that only pass a value on, as a register allocator merges the ends of a move.
//!
//! A sum that runs through a whole nest has a phi in every header. Once their cells are one, the
//! statements that copied between them are idle, and the nest is perfect.

use std::collections::BTreeSet;

use super::{Cell, Facts, Input, Item, Nest, Statement};
use crate::ir::Value;

/// Each attempt walks the whole nest.
const MAX_ATTEMPTS: usize = 48;

type Cells = BTreeSet<Cell>;

pub fn run(facts: &Facts<'_>, nest: &mut Nest) {
    let mut refused = BTreeSet::new();
    for _ in 0..MAX_ATTEMPTS {
        // Inner loops first, since a copy costs most there.
        let moves = nest.statements.iter().flat_map(|statement| {
            let depth = nest.path(statement.scope).len();
            statement.outputs.iter().filter_map(move |&(to, value)| Some((depth, to, source(statement, value)?)))
        });
        let Some((_, to, from)) = moves.filter(|&(_, to, from)| !refused.contains(&(to, from))).max() else { break };
        if to != from && (is_exported(facts, nest, to, from) || interfere(nest, to, from)) {
            refused.insert((to, from));
        } else {
            nest.statements.iter_mut().for_each(|statement| rename(statement, to.max(from), to.min(from)));
        }
    }
    let last = nest.statements.len() - 1;
    nest.statements[..last].iter_mut().for_each(|statement| drop_unused_reads(facts, statement));
}

/// The cell from which a statement reads `value`.
fn source(statement: &Statement, value: Value) -> Option<Cell> {
    statement.inputs.iter().find_map(|&(id, input)| match input {
        Input::Read(cell) if value == id.into() => Some(cell),
        _ => None,
    })
}

/// Whether `from` is a working value of some loop, and only a copy of it leaves that loop as `to`.
/// Merged, the iterations could no longer each have their own.
fn is_exported(facts: &Facts<'_>, nest: &Nest, to: Cell, from: Cell) -> bool {
    let users = |cell| {
        let uses = move |statement: &&Statement| {
            statement.reads().chain(statement.outputs.iter().map(|output| output.0)).any(|other| other == cell)
        };
        nest.statements.iter().filter(uses)
    };
    let is_inside = |cell, level: &usize| users(cell).all(|statement| nest.path(statement.scope).contains(level));
    let computes = |statement: &Statement| {
        let mut operands = statement.needed.iter().flat_map(|&id| &facts.function[id].operands);
        operands.any(|&operand| source(statement, operand) == Some(from))
    };
    let starts_as_copy = |statement: &Statement| {
        statement.outputs.iter().any(|&(cell, value)| cell == from && source(statement, value) == Some(to))
    };
    (0..nest.levels.len()).any(|level| is_inside(from, &level) && !is_inside(to, &level))
        && users(from).any(computes)
        && !users(from).any(starts_as_copy)
}

/// Whether one cell is written while the other holds something else that is still needed.
fn interfere(nest: &Nest, a: Cell, b: Cell) -> bool {
    let mut live_after = vec![Cells::new(); nest.statements.len()];
    let at_end = nest.statements.last().into_iter().flat_map(Statement::reads).collect();
    live_after[0] = live_before(nest, &nest.body, at_end, &mut live_after);
    nest.statements.iter().zip(&live_after).any(|(statement, live)| {
        let written = |cell| statement.outputs.iter().find(|output| output.0 == cell).map(|output| output.1);
        match (written(a), written(b)) {
            (Some(first), Some(second)) => first != second,
            (Some(value), None) => live.contains(&b) && source(statement, value) != Some(b),
            (None, Some(value)) => live.contains(&a) && source(statement, value) != Some(a),
            (None, None) => false,
        }
    })
}

/// The cells whose values are needed before `items`, given those that are needed after them.
fn live_before(nest: &Nest, items: &[Item], mut live: Cells, live_after: &mut [Cells]) -> Cells {
    for &item in items.iter().rev() {
        match item {
            Item::Statement(index) => {
                let statement = &nest.statements[index];
                live_after[index].clone_from(&live);
                live.retain(|&cell| statement.outputs.iter().all(|output| output.0 != cell));
                live.extend(statement.reads());
            }
            Item::Level(index) => loop {
                let level = &nest.levels[index];
                let at_start = live_before(nest, &level.body, live.clone(), live_after);
                if at_start.is_subset(&live) {
                    live = if level.always_runs() { at_start } else { live };
                    break;
                }
                live.extend(at_start);
            },
        }
    }
    live
}

fn rename(statement: &mut Statement, old: Cell, new: Cell) {
    for (_, input) in statement.inputs.iter_mut().filter(|(_, input)| *input == Input::Read(old)) {
        *input = Input::Read(new);
    }
    for (cell, value) in std::mem::take(&mut statement.outputs) {
        let cell = if cell == old { new } else { cell };
        if source(statement, value) != Some(cell) && !statement.outputs.contains(&(cell, value)) {
            statement.outputs.push((cell, value));
        }
    }
}

fn drop_unused_reads(facts: &Facts<'_>, statement: &mut Statement) {
    let function = facts.function;
    let recomputed = statement.inputs.iter().filter(|(_, input)| *input == Input::Recomputed).map(|&(id, _)| id);
    let branches = statement.blocks.iter().rev().skip(1).map(|&block| function.terminator(block));
    let users = recomputed.chain(branches).chain(statement.needed.iter().copied());
    let operands = users.flat_map(|id| function[id].operands.iter().copied());
    let used: BTreeSet<_> = operands.chain(statement.outputs.iter().map(|&(_, value)| value)).collect();
    statement.inputs.retain(|&(id, input)| !matches!(input, Input::Read(_)) || used.contains(&id.into()));
}
