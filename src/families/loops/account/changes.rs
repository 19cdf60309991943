//! A schedule as the classic transformations that would lead to it: "interchanged `j` and `k`, tiled 256 x 32 ...".
//!
//! They are read off the term, and not off the rules that made it, so they are as true of a user's rules as of ours.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::codegen::plan::Plan;
use crate::families::loops::schedule::{LoopKind, Placed, Schedule, ScheduleNode, WHOLE};
use crate::families::loops::words::{NestWords, enumerate, quoted};

/// A loop around a statement.
struct Around {
    level: usize,
    block: i64,
    kind: LoopKind,
}

pub fn changes(words: &NestWords<'_>, schedule: &Schedule<'_>, plan: &Plan) -> String {
    let name = |level: usize| quoted(words.loop_name(level));
    let (table, whole) = (schedule.table, schedule.tile(schedule.code));
    let mut phrases: IndexSet<_> = table.statements(whole).flat_map(|placed| moves(placed, &name)).collect();
    phrases.extend(regroupings(schedule, &name));
    // The other statements mostly follow the deepest.
    for placed in table.deepest(whole) {
        let loops = loops_around(schedule, placed);
        phrases.extend([order, tiles, copies, vectors, teams].into_iter().filter_map(|phrase| phrase(&loops, &name)));
    }
    if !plan.memory.panels.is_empty() {
        let reads = plan.memory.panels.keys().map(|&read| quoted(words.access(table.reads[read].access)));
        phrases.insert(format!("packed {}", enumerate(reads, "and")));
    }
    if !plan.memory.buffers.is_empty() {
        let scalars: IndexSet<_> = plan.memory.buffers.keys().map(|slot| quoted(words.scalar(slot.inst()))).collect();
        phrases.insert(format!("buffered {}", enumerate(scalars, "and")));
    }
    if phrases.is_empty() {
        phrases.extend(schedule.classes().filter_map(|class| match schedule.node(class) {
            ScheduleNode::Steady(_) => Some("peeled the edges of a loop".to_owned()),
            ScheduleNode::Held(_) => Some("kept array elements in registers".to_owned()),
            ScheduleNode::Loop { kind: LoopKind::Copies, .. } => Some("unrolled a loop".to_owned()),
            _ => None,
        }));
    }
    if phrases.is_empty() { "reordered its statements".to_owned() } else { Vec::from_iter(phrases).join(", ") }
}

/// What a statement's map does.
fn moves(placed: &Placed, name: &dyn Fn(usize) -> String) -> Vec<String> {
    let mut phrases = Vec::new();
    for axis in &placed.map.axes {
        let Some(level) = axis.level else {
            phrases.push("sank statements into a triangular loop".to_owned());
            continue;
        };
        let rest = axis.value.without(level);
        if axis.value.slope(level) == Polynomial::constant(-1) {
            phrases.push(format!("reversed {}", name(level)));
        }
        match rest.as_constant() {
            Some(0) => {}
            Some(delay) => phrases.push(format!("shifted {} by {delay}", name(level))),
            None => phrases.push(format!("skewed {} by {}", name(level), enumerate(rest.counters().map(name), "and"))),
        }
    }
    phrases
}

/// The loops that were fused, and those that were split.
fn regroupings(schedule: &Schedule<'_>, name: &dyn Fn(usize) -> String) -> Vec<String> {
    let (mut fused, mut walks) = (IndexSet::new(), BTreeMap::new());
    for class in schedule.classes() {
        let ScheduleNode::Loop { coordinate, step, .. } = schedule.node(class) else { continue };
        let statements = schedule.table.statements(schedule.tile(class));
        let levels: BTreeSet<_> = statements.filter_map(|placed| placed.map.axes[coordinate].level).collect();
        if levels.len() > 1 {
            fused.extend(levels.iter().map(|&level| name(level)));
        }
        for level in levels.into_iter().filter(|_| step == 1) {
            *walks.entry(level).or_insert(0) += 1;
        }
    }
    let split: IndexSet<_> = walks.into_iter().filter(|&(_, count)| count > 1).map(|(level, _)| name(level)).collect();
    let phrases =
        [("fused the loops over", fused), ("split", split)].into_iter().filter(|(_, names)| !names.is_empty());
    phrases.map(|(verb, names)| format!("{verb} {}", enumerate(names, "and"))).collect()
}

/// Outermost first.
fn loops_around(schedule: &Schedule<'_>, placed: &Placed) -> Vec<Around> {
    let holds = |&class: &_| schedule.table.statements(schedule.tile(class)).any(|other| other.map == placed.map);
    let around = |class| match schedule.node(class) {
        ScheduleNode::Loop { coordinate, block, kind, .. } => {
            Some(Around { level: placed.map.axes[coordinate].level?, block, kind })
        }
        _ => None,
    };
    schedule.classes().filter(holds).filter_map(around).collect()
}

/// A counter's place in the order is that of its innermost real loop.
fn order(loops: &[Around], name: &dyn Fn(usize) -> String) -> Option<String> {
    let real = loops.iter().rev().filter(|own| !own.kind.is_straight() || own.block == WHOLE);
    let new: Vec<_> = real.map(|own| own.level).collect::<IndexSet<_>>().into_iter().rev().collect();
    let old = BTreeSet::from_iter(&new);
    let moved: Vec<_> = old.into_iter().zip(&new).filter(|(old, new)| old != new).map(|(&old, _)| old).collect();
    match moved[..] {
        [] => None,
        [outer, inner] => Some(format!("interchanged {} and {}", name(outer), name(inner))),
        _ => Some(format!("reordered to ({})", Vec::from_iter(new.into_iter().map(name)).join(", "))),
    }
}

fn tiles(loops: &[Around], name: &dyn Fn(usize) -> String) -> Option<String> {
    sizes(loops.iter().filter(|own| !own.kind.is_straight()), name).map(|sizes| format!("tiled {sizes}"))
}

fn copies(loops: &[Around], name: &dyn Fn(usize) -> String) -> Option<String> {
    let unrolled = || loops.iter().filter(|own| own.kind == LoopKind::Copies);
    let fully = unrolled().filter(|own| own.block == WHOLE).map(|own| format!("all of {}", name(own.level)));
    let parts = enumerate(sizes(unrolled(), name).into_iter().chain(fully), "and");
    (!parts.is_empty()).then(|| format!("unrolled {parts}"))
}

fn vectors(loops: &[Around], name: &dyn Fn(usize) -> String) -> Option<String> {
    sizes(loops.iter().filter(|own| own.kind == LoopKind::Vector), name).map(|sizes| format!("vectorized {sizes}"))
}

fn teams(loops: &[Around], name: &dyn Fn(usize) -> String) -> Option<String> {
    let of = |kind| loops.iter().find(|own| own.kind == kind).map(|own| name(own.level));
    let front = of(LoopKind::Wavefront).map(|front| format!(" in a wavefront along {front}"));
    Some(format!("shared {} among threads{}", of(LoopKind::Threads)?, front.unwrap_or_default()))
}

/// As in "`i` x `j` by 256 x 32", or with `256/32` for tiles inside tiles.
fn sizes<'a>(loops: impl Iterator<Item = &'a Around>, name: &dyn Fn(usize) -> String) -> Option<String> {
    let mut blocks: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for own in loops.filter(|own| own.block != WHOLE) {
        blocks.entry(own.level).or_default().push(own.block.to_string());
    }
    let (names, sizes): (Vec<_>, Vec<_>) = blocks.iter().map(|(&level, sizes)| (name(level), sizes.join("/"))).unzip();
    (!blocks.is_empty()).then(|| format!("{} by {}", names.join(" x "), sizes.join(" x ")))
}
