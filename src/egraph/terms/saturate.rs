//! Applying term rules until nothing is new or a budget ends.

use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::rewrite::{Pattern, Rewrite};
use super::{Term, TermGraph, TermRules, Theory};
use crate::egraph::{Budget, Link};
use crate::report::{Saturation, Stop};
use crate::rules::RuleKind;

type Ids = SmallVec<[Id; 8]>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Match {
    bindings: Ids,
    /// The match is of something that may replace the root, not of the root itself.
    crossed_edge: bool,
}

impl<T: Theory> TermGraph<T> {
    /// Guards and functions are asked once for each match, so their answers must not change.
    /// `R` is `T` but for its lifetimes, since rules outlive a theory that borrows.
    pub fn saturate<R>(&mut self, theory: &mut T, rules: &TermRules<R>, budget: &Budget) -> Saturation
    where
        R: Theory<Atom = T::Atom, Data = T::Data>,
    {
        let stop = self.grow(theory, &rules.rewrites, budget);
        self.graph.rebuild();
        self.summary(stop, budget)
    }

    fn grow(&mut self, theory: &mut T, rewrites: &[Rewrite], budget: &Budget) -> Stop {
        let (mut tried, mut steps) = (FxHashSet::default(), budget.steps);
        for _ in 0..budget.iterations {
            self.graph.rebuild();
            let mut matches = Vec::new();
            for root in (0..self.size()).map(Id::from).filter(|&id| self.find(id) == id) {
                for (index, rewrite) in rewrites.iter().enumerate() {
                    let found = self.search_class(&rewrite.left, root, Match::default(), &mut steps);
                    let fresh = found.into_iter().filter(|found| tried.insert((index, root, found.clone())));
                    matches.extend(fresh.map(|found| (rewrite, root, found)));
                }
            }
            let links = self.log.len();
            for (rewrite, root, found) in matches {
                if let Some(stop) = self.exhausted(budget) {
                    return stop;
                }
                self.apply(theory, rewrite, root, &found, budget);
            }
            if steps == 0 {
                return Stop::StepLimit;
            } else if self.log.len() == links {
                return Stop::Saturated;
            }
        }
        Stop::IterationLimit
    }

    /// The ways to extend `so_far` so that `pattern` matches an operand, or something that may replace it.
    fn search(&self, pattern: &Pattern, class: Id, mut so_far: Match, steps: &mut usize) -> Vec<Match> {
        let fits = match *pattern {
            Pattern::Var(index) if index == so_far.bindings.len() => {
                so_far.bindings.push(class);
                true
            }
            Pattern::Var(index) => so_far.bindings[index] == class,
            Pattern::Int(value) => self.int(class) == Some(value),
            _ => {
                let search = |other: Id| {
                    let crossed_edge = so_far.crossed_edge || other != class;
                    self.search_class(pattern, other, Match { crossed_edge, ..so_far.clone() }, steps)
                };
                return self.refinements(class, usize::MAX).into_iter().flat_map(search).collect();
            }
        };
        if fits { vec![so_far] } else { Vec::new() }
    }

    fn search_class(&self, pattern: &Pattern, class: Id, so_far: Match, steps: &mut usize) -> Vec<Match> {
        let Pattern::Apply(wanted, patterns) = pattern else { return Vec::new() };
        let mut found = Vec::new();
        for (_, operands) in self.egraph[class].iter().filter_map(Term::as_apply).filter(|(name, _)| name == wanted) {
            let Some(left) = steps.checked_sub(1) else { break };
            *steps = left;
            let mut partial = vec![so_far.clone()];
            for (pattern, &operand) in patterns.iter().zip(operands) {
                partial = partial.into_iter().flat_map(|so_far| self.search(pattern, operand, so_far, steps)).collect();
            }
            found.append(&mut partial);
        }
        found
    }

    fn apply(&mut self, theory: &mut T, rewrite: &Rewrite, root: Id, found: &Match, budget: &Budget) {
        for guard in &rewrite.guards {
            let choices = self.build_all(theory, &guard.operands, &found.bindings, budget);
            if !choices.iter().any(|operands| theory.holds(self, guard.name, operands) == guard.expected) {
                return;
            }
        }
        let link = if rewrite.kind == RuleKind::Equal && !found.crossed_edge { Link::Union } else { Link::Edge };
        for result in self.build(theory, &rewrite.right, &found.bindings, budget) {
            let (old, new) = (self.data(root), self.data(result));
            if self.log.len() < budget.rewrites && theory.can_replace(old, new) {
                let link = if link == Link::Union && theory.can_replace(new, old) { link } else { Link::Edge };
                self.graph.link(root, result, link, &rewrite.name);
            }
        }
    }

    /// Every term that `pattern` gives and the theory admits.
    fn build(&mut self, theory: &mut T, pattern: &Pattern, bindings: &[Id], budget: &Budget) -> Vec<Id> {
        match pattern {
            Pattern::Var(index) => vec![self.find(bindings[*index])],
            Pattern::Int(value) => self.add(theory, Term::Int(*value)).into_iter().collect(),
            Pattern::Apply(operator, patterns) => {
                let choices = self.build_all(theory, patterns, bindings, budget);
                choices.iter().filter_map(|operands| self.add(theory, Term::apply(operator, operands))).collect()
            }
            Pattern::Compute(function, patterns) => {
                let choices = self.build_all(theory, patterns, bindings, budget);
                choices.iter().flat_map(|operands| theory.compute(self, function, operands)).collect()
            }
        }
    }

    /// Every combination of a term from each pattern.
    fn build_all(&mut self, theory: &mut T, patterns: &[Pattern], bindings: &[Id], budget: &Budget) -> Vec<Ids> {
        let mut choices = vec![Ids::new()];
        for pattern in patterns {
            let terms = self.build(theory, pattern, bindings, budget);
            let extend = |start: &Ids, term: Id| start.iter().copied().chain([term]).collect();
            let extended = choices.iter().flat_map(|start| terms.iter().map(move |&term| extend(start, term)));
            choices = extended.take(budget.nodes).collect();
        }
        choices
    }
}
