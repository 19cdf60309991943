//! Finding the matches of a term pattern, through classes and over edges.

use egg::{Id, Language};
use smallvec::SmallVec;

use super::rewrite::Pattern;
use super::{TermGraph, Theory};

pub type Ids = SmallVec<[Id; 8]>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Match {
    pub bindings: Ids,
    /// The match is of something that may replace the root, not of the root itself.
    pub crossed_edge: bool,
}

/// Each class that a match faced, with the id of the node that it took there. Empty without a journal.
pub type Trail = Box<[(Id, Id)]>;

/// A search of a graph that stands still.
pub struct Matcher<'a, T: Theory> {
    graph: &'a TermGraph<T>,
    /// By class, the ids under which its nodes were added.
    members: Vec<Vec<Id>>,
    /// A match of only earlier nodes is not wanted.
    fresh_from: usize,
    /// By class, whether a part of a pattern that faces it can reach a later node.
    is_stirred: Vec<bool>,
    steps: &'a mut usize,
    /// What is left to match, last first.
    pending: Vec<(&'a Pattern, Id)>,
    bindings: Ids,
    trail: Option<Vec<(Id, Id)>>,
    found: Vec<(Match, Trail)>,
}

/// What a partial match has passed through.
#[derive(Clone, Copy, Default)]
struct Path {
    is_fresh: bool,
    crossed_edge: bool,
}

impl<'a, T: Theory> Matcher<'a, T> {
    /// No pattern has more than `depth` operators, one inside another.
    pub fn new(graph: &'a TermGraph<T>, fresh_from: usize, depth: usize, steps: &'a mut usize) -> Self {
        let mut members = vec![Vec::new(); graph.size()];
        for id in (0..graph.size()).map(Id::from) {
            members[usize::from(graph.find(id))].push(id);
        }
        let trail = graph.journal.is_some().then(Vec::new);
        let mut is_stirred = vec![graph.has_edges(); graph.size()];
        for id in fresh_from..graph.size() {
            is_stirred[usize::from(graph.find(id.into()))] = true;
        }
        for (id, node) in (2..depth).flat_map(|_| graph.egraph.nodes().iter().enumerate()) {
            let is_above = node.children().iter().any(|&child| is_stirred[usize::from(graph.find(child))]);
            is_stirred[usize::from(graph.find(id.into()))] |= is_above;
        }
        Self {
            graph,
            members,
            fresh_from,
            is_stirred,
            steps,
            pending: Default::default(),
            bindings: Default::default(),
            trail,
            found: Vec::new(),
        }
    }

    /// By class, whether a new match can start there.
    pub fn roots(&self) -> Vec<bool> {
        let mut roots = self.is_stirred.clone();
        for (id, node) in self.graph.egraph.nodes().iter().enumerate() {
            let is_above = node.children().iter().any(|&child| self.is_stirred[usize::from(self.graph.find(child))]);
            roots[usize::from(self.graph.find(id.into()))] |= is_above;
        }
        roots
    }

    pub fn search(&mut self, pattern: &'a Pattern, root: Id) -> Vec<(Match, Trail)> {
        self.enter(pattern, root, root, Path::default());
        std::mem::take(&mut self.found)
    }

    /// Tries each node of a class against a pattern, and goes on with what is pending. `class` may replace `faced`.
    fn enter(&mut self, pattern: &'a Pattern, faced: Id, class: Id, path: Path) {
        let (Pattern::Apply(wanted, patterns), graph) = (pattern, self.graph) else { return };
        for index in 0..self.members[usize::from(class)].len() {
            let id = self.members[usize::from(class)][index];
            let Some((_, operands)) = graph.egraph.id_to_node(id).as_apply().filter(|(name, _)| name == wanted) else {
                continue;
            };
            let Some(left) = self.steps.checked_sub(1) else { return };
            *self.steps = left;
            let is_fresh = path.is_fresh || usize::from(id) >= self.fresh_from;
            let may_be_fresh = |(pattern, class): (&Pattern, Id)| {
                matches!(pattern, Pattern::Apply(..)) && self.is_stirred[usize::from(graph.find(class))]
            };
            if !is_fresh
                && !patterns.iter().zip(operands.iter().copied()).chain(self.pending.iter().copied()).any(may_be_fresh)
            {
                continue;
            }
            let outside = self.pending.len();
            self.pending.extend(patterns.iter().zip(operands.iter().map(|&operand| graph.find(operand))).rev());
            if let Some(trail) = &mut self.trail {
                trail.push((faced, id));
            }
            self.go_on(Path { is_fresh, ..path });
            self.trail.as_mut().and_then(Vec::pop);
            self.pending.truncate(outside);
        }
    }

    /// Leaves `pending` and `bindings` as it found them.
    fn go_on(&mut self, path: Path) {
        let Some((pattern, class)) = self.pending.pop() else {
            let found = || Match { bindings: self.bindings.clone(), crossed_edge: path.crossed_edge };
            let trail = || self.trail.as_deref().map(Trail::from).unwrap_or_default();
            return self.found.extend(path.is_fresh.then(|| (found(), trail())));
        };
        match *pattern {
            Pattern::Var(index) if index == self.bindings.len() => {
                self.bindings.push(class);
                self.go_on(path);
                self.bindings.pop();
            }
            Pattern::Var(index) if self.bindings[index] == class => self.go_on(path),
            Pattern::Int(value) if self.graph.int(class) == Some(value) => self.go_on(path),
            Pattern::Var(_) | Pattern::Int(_) => {}
            _ => {
                for other in self.graph.refinements(class, usize::MAX) {
                    self.enter(
                        pattern,
                        class,
                        other,
                        Path { crossed_edge: path.crossed_edge || other != class, ..path },
                    );
                }
            }
        }
        self.pending.push((pattern, class));
    }
}
