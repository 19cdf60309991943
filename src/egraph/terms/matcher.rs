//! Finding the matches of a term pattern, through classes and over edges.

use egg::Id;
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
    pub fn new(graph: &'a TermGraph<T>, fresh_from: usize, steps: &'a mut usize) -> Self {
        let mut members = vec![Vec::new(); graph.size()];
        (0..graph.size()).map(Id::from).for_each(|id| members[usize::from(graph.find(id))].push(id));
        let trail = graph.journal.is_some().then(Vec::new);
        Self { graph, members, fresh_from, steps, pending: Vec::new(), bindings: Ids::new(), trail, found: Vec::new() }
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
            let is_last = || {
                patterns
                    .iter()
                    .chain(self.pending.iter().map(|next| next.0))
                    .all(|next| !matches!(next, Pattern::Apply(..)))
            };
            if !is_fresh && is_last() {
                continue;
            }
            let outside = self.pending.len();
            self.pending.extend(patterns.iter().zip(operands.iter().map(|&operand| graph.find(operand))).rev());
            self.trail.iter_mut().for_each(|trail| trail.push((faced, id)));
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
