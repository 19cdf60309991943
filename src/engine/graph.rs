//! What every family's e-graph shares: egg's graph, the refinement edges beside it, and budgets.
//!
//! A class holds only true equals. A rule that holds one way adds a directed edge instead, which
//! extraction may follow for free. Merging it would let a more poisonous form stand in for a less
//! poisonous one, in the class itself and through congruence in all its parents.

use std::sync::Arc;

use egg::{Analysis, EGraph, Id, Language};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::journal::Journal;
use crate::report::{Growth, Saturation, Stop};

pub struct Graph<L: Language, N: Analysis<L>> {
    pub egraph: EGraph<L, N>,
    /// By canonical class, the classes that may replace it. Targets may be stale until a rebuild.
    edges: FxHashMap<Id, SmallVec<[Id; 2]>>,
    /// The rule behind each union and edge, in order.
    pub log: Vec<Arc<str>>,
    growth: FxHashMap<Arc<str>, Growth>,
    pub journal: Option<Box<Journal<L>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Union,
    Edge,
}

/// Limits on saturation. None is a time, so that output never depends on load.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub nodes: usize,
    pub iterations: usize,
    /// E-nodes visited while matching.
    pub steps: usize,
    pub rewrites: usize,
}

impl<L: Language, N: Analysis<L>> Graph<L, N> {
    pub fn new(analysis: N) -> Self {
        Self {
            egraph: EGraph::new(analysis),
            edges: FxHashMap::default(),
            log: Vec::new(),
            growth: FxHashMap::default(),
            journal: None,
        }
    }

    pub fn find(&self, id: Id) -> Id {
        self.egraph.find(id)
    }

    /// The number of nodes ever added. Ids count up to it.
    pub fn size(&self) -> usize {
        self.egraph.nodes().len()
    }

    pub fn has_edges(&self) -> bool {
        !self.edges.is_empty()
    }

    /// The classes one edge away from `class`.
    pub fn edges_from(&self, class: Id) -> impl Iterator<Item = Id> {
        self.edges.get(&self.find(class)).into_iter().flatten().map(|&target| self.find(target))
    }

    /// `class`, then up to `limit - 1` classes that may replace it, nearest first.
    pub fn refinements(&self, class: Id, limit: usize) -> SmallVec<[Id; 4]> {
        let mut found = SmallVec::from_slice(&[self.find(class)]);
        let mut next = 0;
        while let Some(&class) = found.get(next) {
            for target in self.edges_from(class) {
                if found.len() == limit {
                    return found;
                } else if !found.contains(&target) {
                    found.push(target);
                }
            }
            next += 1;
        }
        found
    }

    /// Records that `rule` lets `to` replace `from`, and says whether that is news.
    pub fn link(&mut self, from: Id, to: Id, link: Link, rule: &Arc<str>) -> bool {
        let is_new = match link {
            Link::Union => self.union(from, to),
            Link::Edge => self.add_edge(from, to),
        };
        if is_new {
            self.log.push(rule.clone());
            if let Some(journal) = &mut self.journal {
                journal.links.push((from, to, link, Some(journal.applications.len())));
            }
        }
        is_new
    }

    /// Counts a match of `rule` whose guards held, and the nodes added since the graph had `size`.
    pub fn blame(&mut self, rule: &Arc<str>, size: usize) {
        let nodes = self.size() - size;
        match self.growth.get_mut(rule) {
            Some(growth) => *growth += Growth { matches: 1, nodes },
            None => _ = self.growth.insert(rule.clone(), Growth { matches: 1, nodes }),
        }
    }

    /// An edge that no rule is behind.
    pub fn add_edge(&mut self, from: Id, to: Id) -> bool {
        let (from, to) = (self.find(from), self.find(to));
        let is_new = from != to && !self.edges_from(from).any(|target| target == to);
        if is_new {
            self.edges.entry(from).or_default().push(to);
        }
        is_new
    }

    /// An edge to the same with less said, which needs no rule.
    pub fn link_twin(&mut self, from: Id, to: Id) {
        if self.add_edge(from, to)
            && let Some(journal) = &mut self.journal
        {
            journal.links.push((from, to, Link::Edge, None));
        }
    }

    pub(super) fn union(&mut self, a: Id, b: Id) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        let merged = self.egraph.union(a, b);
        if merged {
            self.move_edges(if self.find(a) == a { b } else { a });
        }
        merged
    }

    fn move_edges(&mut self, stale: Id) {
        for target in self.edges.remove(&stale).unwrap_or_default() {
            self.add_edge(stale, target);
        }
    }

    /// Restores congruence, and moves the edges of classes that this merges.
    pub fn rebuild(&mut self) {
        // egg times this for its log, by a clock whose first reading spins for up to 200 ms to calibrate it.
        quanta::with_clock(&quanta::Clock::mock().0, || self.egraph.rebuild());
        let mut stale: Vec<Id> = self.edges.keys().copied().filter(|&class| self.find(class) != class).collect();
        stale.sort_unstable();
        for class in stale {
            self.move_edges(class);
        }
    }

    /// The limit on growth that has been reached, if any.
    pub fn exhausted(&self, budget: &Budget) -> Option<Stop> {
        if self.log.len() >= budget.rewrites {
            Some(Stop::RewriteLimit)
        } else {
            (self.size() >= budget.nodes).then_some(Stop::NodeLimit)
        }
    }

    pub fn summary(&self, stop: Stop, budget: &Budget) -> Saturation {
        let stop = if self.log.len() >= budget.rewrites { Stop::RewriteLimit } else { stop };
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        for rule in &self.log {
            *counts.entry(rule).or_default() += 1;
        }
        let grew = self.growth.iter().filter(|(_, growth)| growth.nodes > 0);
        Saturation {
            growth: grew.map(|(rule, &growth)| (rule.to_string(), growth)).collect(),
            rules: counts.into_iter().map(|(rule, count)| (rule.to_owned(), count)).collect(),
            nodes: self.egraph.total_number_of_nodes(),
            classes: self.egraph.number_of_classes(),
            stop,
            last_rule: self.log.last().filter(|_| stop == Stop::RewriteLimit).map(ToString::to_string),
        }
    }
}
