//! Growing a function's graph with the rules, until nothing is new or a budget ends.

use std::sync::Arc;

use egg::Id;
use smallvec::SmallVec;

use super::language::{Node, ScalarGraph};
use super::matcher::Matcher;
use super::view::{Class, OPEN_VALUE, View};
use crate::egraph::{Budget, Link};
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, Layout, Literal, Opcode};
use crate::report::Stop;

/// The name under which the analysis's constants are reported. It is no rule, and is always on.
const KNOWN_CONSTANT: &str = "known-constant";

/// Larger budgets slow the few functions that never saturate, and gain next to nothing in them.
pub fn budget(input_nodes: usize, rewrites: usize) -> Budget {
    let nodes = 3 * input_nodes + 600;
    Budget { nodes, iterations: 12, steps: 400 * nodes, rewrites }
}

pub fn saturate(graph: &mut ScalarGraph, matcher: &Matcher, layout: &Layout, budget: &Budget) -> Stop {
    link_flag_twins(graph);
    let stop = grow(graph, matcher, layout, budget);
    if !graph.log.is_empty() {
        graph.rebuild();
        link_flag_twins(graph);
    }
    stop
}

fn grow(graph: &mut ScalarGraph, matcher: &Matcher, layout: &Layout, budget: &Budget) -> Stop {
    let (mut earlier, mut steps, known_constant) = (None, budget.steps, Arc::from(KNOWN_CONSTANT));
    for _ in 0..budget.iterations {
        graph.rebuild();
        let view = View::new(graph);
        let changed = earlier.map(|earlier| view.changed_since(&earlier, matcher.depth));
        let is_open =
            |&id: &Id| view[id].literal.is_none() && changed.as_ref().is_none_or(|changed| changed[usize::from(id)]);
        let links = graph.log.len();
        for root in view.ids().filter(is_open) {
            if let Some(literal) = constant_of(graph, &view, root) {
                if let Some(stop) = graph.exhausted(budget) {
                    return stop;
                }
                let literal = graph.add_literal(literal);
                graph.link(root, literal, Link::Edge, &known_constant);
                continue;
            }
            for found in matcher.search(graph, &view, root, &mut steps) {
                if let Some(stop) = graph.exhausted(budget) {
                    return stop;
                } else if let Some(right) = found.build_right(graph, layout) {
                    graph.link(root, right, if found.merges { Link::Union } else { Link::Edge }, &found.rewrite.name);
                }
            }
        }
        if steps == 0 {
            return Stop::StepLimit;
        } else if graph.log.len() == links {
            return Stop::Saturated;
        }
        earlier = Some(view);
    }
    Stop::IterationLimit
}

/// A literal that may replace `class`: by its facts, or by folding literals that may replace its operands.
fn constant_of(graph: &ScalarGraph, view: &View, class: Id) -> Option<Literal> {
    graph.facts(class).constant.or_else(|| {
        // All users of a `freeze` must see one value, so it cannot follow what its operand might become.
        view.operations(class).iter().filter(|operation| operation.opcode != Opcode::Freeze).find_map(|operation| {
            let literal = |operand: &Class| graph.literal(operand.literal.filter(|_| operand.mask & OPEN_VALUE == 0)?);
            let literals = operation.operands().iter().map(|&operand| literal(&view[operand]));
            let literals: SmallVec<[Literal; 3]> = literals.collect::<Option<_>>()?;
            match fold(operation.opcode, operation.flags, operation.ty, &literals)? {
                Folded::Value(literal) => Some(literal),
                _ => None,
            }
        })
    })
}

/// Lets an operation without flags stand in for the same one with flags, where the graph has both.
fn link_flag_twins(graph: &mut ScalarGraph) {
    for id in (0..graph.size()).map(Id::from) {
        if let &Node::Op(mut twin) = graph.egraph.id_to_node(id)
            && std::mem::take(&mut twin.flags) != Flags::empty()
            && let Some(twin) = graph.egraph.lookup(Node::Op(twin))
        {
            graph.add_edge(id, twin);
        }
    }
}
