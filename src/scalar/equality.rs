//! What a graph has shown about two expressions.

use egg::Id;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{FunctionGraph, Node, Operation};

/// How many levels of operands are compared, which bounds the recursion.
const MAX_DEPTH: usize = 64;

impl FunctionGraph {
    /// Whether `a` and `b` were shown or declared to be interchangeable. `false` only means that they were not.
    pub fn are_equal(&self, a: Id, b: Id) -> bool {
        self.may_replace(a, b) && self.may_replace(b, a)
    }

    /// Whether it was shown or declared that `value` can be replaced by `candidate`, as a whole or part by part.
    pub fn may_replace(&self, value: Id, candidate: Id) -> bool {
        let mut question = Question { graph: self, answers: FxHashMap::default() };
        self.holds(value) && self.holds(candidate) && question.ask(value, candidate, MAX_DEPTH)
    }

    /// `class`, and all that refinements and declared equalities lead to from it.
    fn reach(&self, class: Id) -> IndexSet<Id> {
        let graph = &self.stages.lifted.graph;
        let (mut found, mut next) = (IndexSet::from([graph.find(class)]), 0);
        while let Some(&class) = found.get_index(next) {
            let declared = self.declared.iter().filter(|&&(from, _)| graph.find(from) == class);
            found.insert(graph.plain(class));
            found.extend(graph.edges_from(class).chain(declared.map(|&(_, to)| graph.find(to))));
            next += 1;
        }
        found
    }
}

struct Question<'a> {
    graph: &'a FunctionGraph,
    /// A pair that is still being asked about counts as not shown, so no answer rests on itself.
    answers: FxHashMap<(Id, Id), bool>,
}

impl Question<'_> {
    fn ask(&mut self, from: Id, to: Id, depth: usize) -> bool {
        let egraph = self.graph.egraph();
        // Wherever a given value exists, it is the plain one.
        let (from, to) = (egraph.find(from), self.graph.stages.lifted.graph.as_written(to));
        let to = egraph.find(to);
        if let Some(&answer) = self.answers.get(&(from, to)) {
            return answer;
        }
        self.answers.insert((from, to), false);
        let reached = self.graph.reach(from);
        let (mut olds, news) = (self.operations(&reached), self.operations(&[to]));
        olds.extend(olds.clone().into_iter().filter_map(Operation::commuted));
        let mut follows = |old: &Operation, new: &Operation| {
            (old.opcode, old.ty) == (new.opcode, new.ty)
                && old.flags.contains(new.flags)
                && old.operands().iter().zip(new.operands()).all(|(&old, &new)| self.ask(old, new, depth - 1))
        };
        let answer =
            reached.contains(&to) || depth > 0 && olds.iter().any(|old| news.iter().any(|new| follows(old, new)));
        self.answers.insert((from, to), answer);
        answer
    }

    /// Those that are nothing but a function of their operands.
    fn operations<'i>(&self, classes: impl IntoIterator<Item = &'i Id>) -> Vec<Operation> {
        let nodes = classes.into_iter().flat_map(|&class| self.graph.egraph()[class].iter());
        let free = |node: &Node| match *node {
            Node::Op(operation) if !operation.is_pinned() => Some(operation),
            _ => None,
        };
        nodes.filter_map(free).collect()
    }
}
