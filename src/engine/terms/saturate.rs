//! Applying term rules until nothing is new or a budget ends.

use std::time::{Duration, Instant};

use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::matcher::{Ids, Match, Matcher, Trail};
use super::rewrite::{Pattern, Rewrite};
use super::{Refused, Term, TermGraph, TermRules, Theory};
use crate::engine::graph::{Budget, Link};
use crate::engine::journal::{MatchRecord, Miss};
use crate::report::{Saturation, Stop};
use crate::rules::RuleKind;

impl<T: Theory> TermGraph<T> {
    /// A match is not tried again for a later answer, so those of guards and functions must not change.
    /// `R` is `T` but for its lifetimes, since rules outlive a theory that borrows.
    pub fn saturate<R>(&mut self, theory: &mut T, rules: &TermRules<R>, budget: &Budget) -> Saturation
    where
        R: Theory<Atom = T::Atom, Data = T::Data>,
    {
        let stop = self.grow(theory, &rules.rewrites, budget);
        self.graph.rebuild();
        if let Some(journal) = &mut self.graph.journal {
            journal.stop = stop;
        }
        self.summary(stop, budget)
    }

    fn grow(&mut self, theory: &mut T, rewrites: &[Rewrite], budget: &Budget) -> Stop {
        let (mut tried, mut steps, mut fresh_from) = (FxHashSet::default(), budget.steps, 0);
        let depth = rewrites.iter().map(|rewrite| rewrite.left.depth()).max().unwrap_or(0);
        // An explanation counts the matches that a guard stops.
        let is_stopped = |rewrite: &Rewrite| {
            self.journal.is_none()
                && rewrite.guards.iter().any(|guard| theory.settled(guard.name) == Some(!guard.expected))
        };
        let open = Vec::from_iter(rewrites.iter().enumerate().filter(|(_, rewrite)| !is_stopped(rewrite)));
        for _ in 0..budget.iterations {
            self.graph.rebuild();
            let mut times = vec![Duration::ZERO; rewrites.len()];
            let (mut matcher, mut matches) = (Matcher::new(self, fresh_from, depth, &mut steps), Vec::new());
            let stirred = matcher.roots();
            for root in (0..self.size()).map(Id::from).filter(|&id| self.find(id) == id && stirred[usize::from(id)]) {
                for &(index, rewrite) in &open {
                    let start = self.journal.is_some().then(Instant::now);
                    let found = matcher.search(&rewrite.left, root).into_iter();
                    let fresh = found.filter(|(found, _)| fresh_from > 0 || tried.insert((index, root, found.clone())));
                    matches.extend(fresh.map(|(found, trail)| (rewrite, root, found, trail)));
                    if let Some(start) = start {
                        times[index] += start.elapsed();
                    }
                }
            }
            if let Some(journal) = &mut self.graph.journal {
                for (rewrite, time) in rewrites.iter().zip(times) {
                    journal.tally(&rewrite.name).time += time;
                }
            }
            let (size, applied, mut linked) = (self.size(), self.log.len(), false);
            let mut matches = matches.into_iter().peekable();
            while let Some((rewrite, root, found, trail)) = matches.next_if(|_| self.exhausted(budget).is_none()) {
                let start = self.journal.is_some().then(Instant::now);
                let outcome = self.apply(theory, rewrite, root, &found, budget, &mut linked);
                if let Some(start) = start {
                    if outcome == Err(Miss::Refused) {
                        self.note_objection(theory, rewrite);
                    }
                    self.note(rewrite, &found, &trail, outcome, start.elapsed());
                }
            }
            if let Some(stop) = matches.peek().and(self.exhausted(budget)) {
                for (rewrite, _, found, trail) in matches.filter(|(.., trail)| !trail.is_empty()) {
                    self.note(rewrite, &found, &trail, Err(Miss::Starved), Duration::ZERO);
                }
                return stop;
            }
            // A new link can bring old nodes together. Without one, a new match needs a new node.
            fresh_from = if linked { 0 } else { size };
            if steps == 0 {
                return Stop::StepLimit;
            } else if self.log.len() == applied {
                return Stop::Saturated;
            }
        }
        Stop::IterationLimit
    }

    /// Sets `linked` if it makes a union or an edge that the theory had not. Returns the terms that were news.
    fn apply(
        &mut self,
        theory: &mut T,
        rewrite: &Rewrite,
        root: Id,
        found: &Match,
        budget: &Budget,
        linked: &mut bool,
    ) -> Result<Ids, Miss> {
        for (index, guard) in rewrite.guards.iter().enumerate() {
            let choices = self.build_all(theory, &guard.operands, &found.bindings, budget);
            if !choices.iter().any(|operands| theory.holds(self, guard.name, operands) == guard.expected) {
                return Err(Miss::Guard(index));
            }
        }
        let link = if rewrite.kind == RuleKind::Equal && !found.crossed_edge { Link::Union } else { Link::Edge };
        let (size, mut news, mut miss) = (self.size(), Ids::new(), Miss::Refused);
        self.refused = None;
        for result in self.build(theory, &rewrite.right, &found.bindings, budget) {
            let (old, new) = (self.data(root), self.data(result));
            if self.log.len() < budget.rewrites && theory.can_replace(old, new) {
                let link = if link == Link::Union && theory.can_replace(new, old) { link } else { Link::Edge };
                if self.graph.link(root, result, link, &rewrite.name) {
                    *linked = true;
                } else if self.size() > size {
                    self.graph.log.push(rewrite.name.clone());
                } else {
                    miss = Miss::Known;
                    continue;
                }
                news.push(result);
            } else if self.journal.is_some() {
                self.refused = Some(Refused::Replacement { old: root, new: result });
            }
        }
        self.graph.blame(&rewrite.name, size);
        if news.is_empty() { Err(miss) } else { Ok(news) }
    }

    /// Keeps the theory's reason for the first match of a rule that it refuses, which will be the example.
    fn note_objection(&mut self, theory: &mut T, rewrite: &Rewrite) {
        let tally = self.journal.as_ref().and_then(|journal| journal.rules.get(&rewrite.name));
        if tally.is_some_and(|tally| tally.misses.contains_key(&Miss::Refused)) {
            return;
        }
        let objection = self.refused.take().and_then(|refused| match refused {
            Refused::Node(node) => theory.objection(self, &node),
            Refused::Replacement { old, new } => theory.mismatch(self.data(old), self.data(new)),
        });
        if let Some(journal) = &mut self.graph.journal {
            journal.tally(&rewrite.name).objection = objection;
        }
    }

    fn note(&mut self, rewrite: &Rewrite, found: &Match, trail: &Trail, outcome: Result<Ids, Miss>, time: Duration) {
        let trail = trail.iter().map(|&(faced, id)| (faced, self.egraph.id_to_node(id).clone())).collect();
        let (record, size) =
            (MatchRecord { case: rewrite.case, trail, bindings: found.bindings.to_vec() }, self.size());
        if let Some(journal) = &mut self.graph.journal {
            journal.note(&rewrite.name, record, size, outcome.map(Ids::into_vec));
            journal.tally(&rewrite.name).time += time;
        }
    }

    /// Every term that `pattern` gives and the theory admits.
    fn build(&mut self, theory: &mut T, pattern: &Pattern, bindings: &[Id], budget: &Budget) -> Ids {
        match pattern {
            Pattern::Var(index) => smallvec![self.find(bindings[*index])],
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
    fn build_all(
        &mut self,
        theory: &mut T,
        patterns: &[Pattern],
        bindings: &[Id],
        budget: &Budget,
    ) -> SmallVec<[Ids; 1]> {
        let mut choices: SmallVec<[Ids; 1]> = smallvec![Ids::new()];
        for pattern in patterns {
            match self.build(theory, pattern, bindings, budget)[..] {
                [term] => {
                    for start in &mut choices {
                        start.push(term);
                    }
                }
                ref terms => {
                    let extend = |start: &Ids, term: Id| start.iter().copied().chain([term]).collect();
                    let extended = choices.iter().flat_map(|start| terms.iter().map(move |&term| extend(start, term)));
                    choices = extended.take(budget.nodes).collect();
                }
            }
        }
        choices
    }
}
