//! Growing a function's graph with the rules, until nothing is new or a budget ends.

pub mod editor;
pub mod instantiate;
pub mod matcher;
pub mod view;

use std::sync::Arc;
use std::time::Instant;

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::graph::language::{Node, ScalarGraph};
use super::lift::uses::Use;
use super::theories::{Offers, Theories};
use crate::engine::graph::{Budget, Link};
use crate::engine::journal::{MatchRecord, Miss};
use crate::ir::eval::{Folded, fold};
use crate::ir::{Layout, Literal, Opcode};
use crate::report::Stop;
use instantiate::Objection;
use matcher::{Match, MatchLog, Matcher};
use view::{CHOSEN_NAN, Class, OPEN_VALUE, View, sees_nan_bits};

/// The name under which the analysis's constants are reported. It is no rule, and is always on.
const KNOWN_CONSTANT: &str = "known-constant";
/// Likewise for a value that a branch shows to equal a literal.
const KNOWN_EQUAL: &str = "known-equal";

/// Larger budgets slow the few functions that never saturate, and gain next to nothing in them.
pub fn budget(input_nodes: usize) -> Budget {
    let nodes = 3 * input_nodes + 600;
    Budget { nodes, iterations: 12, steps: 400 * nodes, rewrites: usize::MAX }
}

/// Runs first in each iteration, with the steps that are left, and may end saturation.
type EggRules<'a> = dyn FnMut(&mut ScalarGraph, &View, &mut usize) -> Option<Stop> + 'a;

pub fn saturate(
    graph: &mut ScalarGraph,
    matcher: &Matcher,
    layout: &Layout,
    budget: &Budget,
    run_egg_rules: &mut EggRules<'_>,
) -> Stop {
    link_twins(graph);
    let mut steps = budget.steps;
    let stop = grow(graph, matcher, layout, budget, &mut steps, run_egg_rules);
    if stop == Stop::NodeLimit {
        collapse(graph, matcher, layout, budget, &mut steps);
    }
    if let Some(journal) = &mut graph.journal {
        journal.stop = stop;
    }
    if !graph.log.is_empty() {
        graph.rebuild();
        link_twins(graph);
    }
    stop
}

fn grow(
    graph: &mut ScalarGraph,
    matcher: &Matcher,
    layout: &Layout,
    budget: &Budget,
    steps: &mut usize,
    run_egg_rules: &mut EggRules<'_>,
) -> Stop {
    let (mut earlier, known_constant) = (None, Arc::from(KNOWN_CONSTANT));
    let mut theories = Theories::new(graph, budget.steps);
    for _ in 0..budget.iterations {
        graph.rebuild();
        let view = View::new(graph);
        let changed = earlier.map(|earlier| view.changed_since(&earlier, matcher.depth.max(1)));
        let is_open =
            |&id: &Id| view[id].literal.is_none() && changed.as_ref().is_none_or(|changed| changed[usize::from(id)]);
        let links = graph.log.len();
        if let Some(stop) = run_egg_rules(graph, &view, steps) {
            return stop;
        }
        for root in view.ids().filter(is_open) {
            if let Some(literal) = constant_of(graph, &view, root) {
                if let Some(stop) = graph.exhausted(budget) {
                    return stop;
                }
                let (size, literal) = (graph.size(), graph.add_literal(literal));
                let is_new = graph.link(root, literal, Link::Edge, &known_constant);
                graph.blame(&known_constant, size);
                if graph.journal.is_some() {
                    let record = folded(graph, root);
                    note(graph, &known_constant, record, if is_new { Ok(literal) } else { Err(Miss::Known) });
                }
                continue;
            }
            let mut log = graph.journal.is_some().then(MatchLog::default);
            let mut matches = matcher.search(graph, &view, root, steps, log.as_mut()).into_iter();
            if let Some(log) = log {
                note_search(graph, log);
            }
            while let Some(found) = matches.next() {
                if let Some(stop) = graph.exhausted(budget) {
                    for found in [found].into_iter().chain(matches) {
                        note_match(graph, found, Err(Miss::Starved));
                    }
                    return stop;
                }
                apply(graph, root, found, |graph, found| match found.rewrite.theory {
                    Some(theory) => Ok(theories.decide(theory, graph, root)),
                    None => right_side(graph, layout, found),
                });
            }
        }
        if *steps == 0 {
            return Stop::StepLimit;
        } else if graph.log.len() == links {
            return Stop::Saturated;
        }
        earlier = Some(view);
    }
    Stop::IterationLimit
}

/// A full graph can still take the rules whose right side is only a variable or a number, such as `x ^ x` to 0.
fn collapse(graph: &mut ScalarGraph, matcher: &Matcher, layout: &Layout, budget: &Budget, steps: &mut usize) {
    graph.rebuild();
    let view = View::new(graph);
    for root in view.ids().filter(|&id| view[id].literal.is_none()) {
        let mut log = graph.journal.is_some().then(MatchLog::default);
        for found in matcher.search(graph, &view, root, steps, log.as_mut()) {
            if found.rewrite.right.operands.is_empty() && graph.log.len() < budget.rewrites {
                apply(graph, root, found, |graph, found| right_side(graph, layout, found));
            }
        }
    }
}

fn right_side(graph: &mut ScalarGraph, layout: &Layout, found: &Match<'_>) -> Result<Offers, Objection> {
    Ok(smallvec![(found.build_right(graph, layout)?, if found.merges { Link::Union } else { Link::Edge })])
}

fn apply(
    graph: &mut ScalarGraph,
    root: Id,
    found: Match<'_>,
    build: impl FnOnce(&mut ScalarGraph, &Match<'_>) -> Result<Offers, Objection>,
) {
    let (rule, size, start) = (&found.rewrite.name, graph.size(), graph.journal.is_some().then(Instant::now));
    let built = build(graph, &found);
    let mut outcome = Err(if built.is_ok() { Miss::Known } else { Miss::Refused });
    for &(right, link) in built.iter().flatten() {
        if graph.link(root, right, link, rule) {
            outcome = outcome.or(Ok(right));
        }
    }
    // A decision procedure is asked about most classes, and seldom has anything to say.
    if found.rewrite.theory.is_none() || outcome.is_ok() {
        graph.blame(rule, size);
    }
    let Some(start) = start else { return };
    let reason = built.err().map(|objection| objection.explain(graph));
    if let Some(journal) = &mut graph.journal {
        let tally = journal.tally(rule);
        (tally.time, tally.objection) = (tally.time + start.elapsed(), tally.objection.take().or(reason));
    }
    note_match(graph, found, outcome);
}

pub fn note(graph: &mut ScalarGraph, rule: &Arc<str>, record: MatchRecord<Node>, outcome: Result<Id, Miss>) {
    let size = graph.size();
    if let Some(journal) = &mut graph.journal {
        journal.note(rule, record, size, outcome.map(|right| vec![right]));
    }
}

fn note_match(graph: &mut ScalarGraph, found: Match<'_>, outcome: Result<Id, Miss>) {
    if let Some(record) = found.record {
        note(graph, &found.rewrite.name, *record, outcome);
    }
}

fn note_search(graph: &mut ScalarGraph, log: MatchLog<'_>) {
    for (found, guard) in log.rejected {
        note_match(graph, found, Err(Miss::Guard(guard)));
    }
    if let Some(journal) = &mut graph.journal {
        for (rewrite, time) in log.times {
            journal.tally(&rewrite.name).time += time;
        }
    }
}

/// A class that is known to be constant, as a match of its operation and of those operands that are literals.
fn folded(graph: &ScalarGraph, class: Id) -> MatchRecord<Node> {
    let node = |id: Id| *graph.egraph.id_to_node(id);
    let mut trail = vec![(class, node(class))];
    if let Node::Op(operation) = node(class) {
        let literal =
            |&operand: &Id| graph.refinements(operand, usize::MAX).into_iter().find(|&id| graph.literal(id).is_some());
        trail.extend(operation.operands().iter().filter_map(|operand| Some((*operand, node(literal(operand)?)))));
    }
    MatchRecord { case: 0, trail, bindings: Vec::new() }
}

/// A literal that may replace `class`: by its facts, or by folding literals that may replace its operands.
fn constant_of(graph: &ScalarGraph, view: &View, class: Id) -> Option<Literal> {
    graph.facts(class).constant.or_else(|| {
        // All users of a `freeze` must see one value, so it cannot follow what its operand might become.
        view.operations(class).iter().filter(|operation| operation.opcode != Opcode::Freeze).find_map(|operation| {
            let open = OPEN_VALUE | if sees_nan_bits(operation.opcode) { CHOSEN_NAN } else { 0 };
            let literal = |operand: &Class| graph.literal(operand.literal.filter(|_| operand.mask & open == 0)?);
            let literals = operation.operands().iter().map(|&operand| literal(&view[operand]));
            let literals: SmallVec<[Literal; 3]> = literals.collect::<Option<_>>()?;
            match fold(operation.opcode, operation.flags, operation.ty, &literals)? {
                Folded::Value(literal) => Some(literal),
                _ => None,
            }
        })
    })
}

fn link_twins(graph: &mut ScalarGraph) {
    for id in (0..graph.size()).map(Id::from) {
        for twin in graph.twins(*graph.egraph.id_to_node(id)) {
            graph.link_twin(id, twin);
        }
    }
}

/// Offers each literal that enters a phi the value that it is known to equal.
pub fn link_equals(graph: &mut ScalarGraph, uses: &[Use], budget: &Budget) {
    let name = Arc::from(KNOWN_EQUAL);
    for (node, (_, equal)) in uses.iter().filter_map(|it| Some((it.node, it.equal?))) {
        if graph.exhausted(budget).is_none() && graph.link(node, equal, Link::Edge, &name) {
            graph.blame(&name, graph.size());
            note(graph, &name, folded(graph, node), Ok(equal));
        }
    }
}
