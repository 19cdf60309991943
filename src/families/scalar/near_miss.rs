//! For a rule that matched nothing: the instruction that comes nearest to its left side, and how they differ.

use egg::Id;

use super::graph::language::{Node, Operation, ScalarGraph};
use super::rules::term::{Form, Rewrite, Term, TypeBound};
use super::saturate::matcher::Matcher;
use crate::engine::journal::NearMiss;

/// Below this many levels of a left side, only one order of operands is tried.
const MAX_COMMUTED_DEPTH: usize = 4;

/// A comparison of a left side with the input as it is written.
#[derive(Clone)]
struct Comparison<'a> {
    graph: &'a ScalarGraph,
    rewrite: &'a Rewrite,
    bindings: Vec<Option<Id>>,
    /// The operations, numbers and repeated variables that fit.
    fits: isize,
    differences: Vec<String>,
}

/// Notes one in the journal for each rule without a match.
pub fn note_all(graph: &mut ScalarGraph, matcher: &Matcher) {
    let Some(journal) = &graph.journal else { return };
    let rewrites = Vec::from_iter(matcher.rewrites());
    let mut found = Vec::new();
    for cases in rewrites.chunk_by(|a, b| a.name == b.name) {
        if journal.rules.get(&cases[0].name).is_none_or(|tally| tally.matches == 0) {
            found.extend(nearest(graph, cases, journal.input_nodes).map(|miss| (&cases[0].name, miss)));
        }
    }
    for (rule, miss) in found {
        if let Some(journal) = &mut graph.journal {
            journal.tally(rule).near_miss = Some(miss);
        }
    }
}

fn nearest(graph: &ScalarGraph, cases: &[&Rewrite], input_nodes: usize) -> Option<NearMiss> {
    let attempts = (0..input_nodes).map(Id::from).flat_map(|root| {
        cases.iter().filter(move |case| !forms(graph, &case.left, root).is_empty()).map(move |&rewrite| {
            let bindings = vec![None; rewrite.variables.len()];
            let blank = Comparison { graph, rewrite, bindings, fits: 0, differences: Vec::new() };
            (root, blank.compare(&rewrite.left, root, 0))
        })
    });
    let (root, best) = attempts.filter(|(_, own)| !own.differences.is_empty()).min_by_key(|(_, own)| own.distance())?;
    Some(NearMiss { value: graph.name(root), differences: best.differences })
}

/// The orders of the operation at `id` that have the opcode of `term`.
fn forms(graph: &ScalarGraph, term: &Term, id: Id) -> Vec<Operation> {
    let (Node::Op(operation), Form::Op { opcode, .. }) = (*graph.egraph.id_to_node(id), term.form) else {
        return Vec::new();
    };
    [Some(operation), operation.commuted()].into_iter().flatten().filter(|form| form.opcode == opcode).collect()
}

impl Comparison<'_> {
    fn distance(&self) -> isize {
        self.differences.len() as isize - self.fits
    }

    fn note(&mut self, fits: bool, difference: impl FnOnce() -> String) {
        if fits { self.fits += 1 } else { self.differences.push(difference()) }
    }

    fn compare(mut self, term: &Term, id: Id, depth: usize) -> Self {
        let (graph, id) = (self.graph, self.graph.as_written(id));
        let (ty, name) = (graph.facts(id).ty, || graph.name(id));
        if let TypeBound::Exactly(lane) = self.rewrite.types[term.ty]
            && lane != ty.lane()
        {
            self.differences.push(format!("{} is {ty}, not {lane}", name()));
        }
        match term.form {
            Form::Var(index) => {
                let variable = &self.rewrite.variables[index];
                if variable.constant && graph.literal(id).is_none() && graph.lanes(id).is_none() {
                    self.differences.push(format!("{} must be a constant, and {} is not", variable.name, name()));
                } else if let Some(first) = self.bindings[index].replace(id) {
                    let both = || format!("{} cannot be both {} and {}", variable.name, graph.name(first), name());
                    self.note(graph.find(first) == graph.find(id), both);
                }
            }
            Form::Number(number) => match number.literal(ty) {
                Some(wanted) => self.note(graph.literal(id) == Some(wanted), || format!("{} is not {wanted}", name())),
                None => self.differences.push(format!("{} is {ty}, which cannot hold the rule's number", name())),
            },
            Form::Op { opcode, flags, .. } => {
                let attempts = forms(graph, term, id)
                    .into_iter()
                    .take(if depth < MAX_COMMUTED_DEPTH { 2 } else { 1 })
                    .map(|form| {
                        let mut own = self.clone();
                        own.fits += 1;
                        if !form.flags.contains(flags) {
                            own.differences.push(format!("{} lacks{}", name(), flags - form.flags));
                        }
                        term.operands
                            .iter()
                            .zip(form.operands())
                            .fold(own, |own, (term, &id)| own.compare(term, id, depth + 1))
                    });
                match attempts.min_by_key(Self::distance) {
                    Some(best) => return best,
                    None => self.differences.push(format!("{} is no `{opcode}`", name())),
                }
            }
            _ => {}
        }
        self
    }
}
