//! What each rule did to a graph. It is kept only for a function that is being explained.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use egg::{Analysis, Id, Language};
use rustc_hash::FxHashMap;

use super::graph::{Graph, Link};
use crate::report::Stop;

pub struct Journal<L> {
    /// Ids below this are the input's.
    pub input_nodes: usize,
    /// The matches that added a node or a link, in order.
    pub applications: Vec<Application<L>>,
    /// Each union and edge, with the index of the application that made it, unless no rule did.
    pub links: Vec<(Id, Id, Link, Option<usize>)>,
    pub rules: BTreeMap<Arc<str>, Tally<L>>,
    /// What the input calls its nodes.
    pub names: FxHashMap<Id, String>,
    /// The theory merged nodes by their meaning, so a node is explained by the rule that made it, not by links.
    pub has_twins: bool,
    pub stop: Stop,
    /// By id, whether the node is about the function being explained. Some graphs serve a whole module.
    concerns: Vec<bool>,
}

/// A match of a left side.
#[derive(Clone)]
pub struct MatchRecord<L> {
    /// Which of the rule's `:for` cases.
    pub case: usize,
    /// Each class that the pattern faced, with the node that it took there. The root is first.
    pub trail: Vec<(Id, L)>,
    pub bindings: Vec<Id>,
}

pub struct Application<L> {
    pub rule: Arc<str>,
    pub record: MatchRecord<L>,
    /// The ids of the nodes that it added.
    pub nodes: Range<usize>,
    /// The classes that it offered in place of the root.
    pub results: Vec<Id>,
}

/// How a match came to nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// The graph already had the right side.
    Known,
    /// The right side does not exist there, or may not replace the left.
    Refused,
    /// By its index among those of its case.
    Guard(usize),
    /// A budget ended before its turn.
    Starved,
}

pub struct Tally<L> {
    /// Matches of the left side, whatever the guards said.
    pub matches: usize,
    pub nodes: usize,
    pub time: Duration,
    /// How often each miss happened, and its first example.
    pub misses: BTreeMap<Miss, (usize, MatchRecord<L>)>,
    /// Why the example of [`Miss::Refused`] was refused, if the family can say.
    pub objection: Option<String>,
    pub near_miss: Option<NearMiss>,
}

/// The value that comes nearest to a left side which nothing matches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NearMiss {
    /// Its name in the input.
    pub value: String,
    /// How it differs, as in "%s lacks nsw".
    pub differences: Vec<String>,
}

impl<L: Language, N: Analysis<L>> Graph<L, N> {
    /// Takes the graph so far as the input. A node concerns the function if it or one below it `is_subject`.
    pub fn start_journal(&mut self, is_subject: impl Fn(&L) -> bool) -> &mut Journal<L> {
        let mut concerns = Vec::with_capacity(self.size());
        for node in self.egraph.nodes() {
            concerns.push(is_subject(node) || node.any(|child| concerns[usize::from(child)]));
        }
        self.journal.insert(Box::new(Journal {
            input_nodes: self.size(),
            applications: Vec::new(),
            links: Vec::new(),
            rules: BTreeMap::new(),
            names: FxHashMap::default(),
            has_twins: false,
            stop: Stop::Saturated,
            concerns,
        }))
    }
}

impl<L: Language> Journal<L> {
    pub fn concerns(&self, id: Id) -> bool {
        self.concerns.get(usize::from(id)).is_some_and(|&concerns| concerns)
    }

    pub fn tally(&mut self, rule: &Arc<str>) -> &mut Tally<L> {
        let empty = || Tally {
            matches: 0,
            nodes: 0,
            time: Duration::ZERO,
            misses: BTreeMap::new(),
            objection: None,
            near_miss: None,
        };
        self.rules.entry(rule.clone()).or_insert_with(empty)
    }

    /// Notes what became of a match, after which the graph has `size` nodes.
    pub fn note(&mut self, rule: &Arc<str>, record: MatchRecord<L>, size: usize, outcome: Result<Vec<Id>, Miss>) {
        let (nodes, concerns) = (self.concerns.len()..size, self.concerns(record.trail[0].0));
        self.concerns.resize(size, concerns);
        if concerns {
            let tally = self.tally(rule);
            tally.matches += 1;
            tally.nodes += nodes.len();
            if let Err(miss) = outcome {
                tally.misses.entry(miss).or_insert_with(|| (0, record.clone())).0 += 1;
            }
        }
        // A right side that is refused may leave parts behind, which other rules can take up.
        if outcome.is_ok() || !nodes.is_empty() {
            let results = outcome.unwrap_or_default();
            self.applications.push(Application { rule: rule.clone(), record, nodes, results });
        }
    }

    /// The index of the application that added a node.
    pub fn maker(&self, id: Id) -> Option<usize> {
        let index = self.applications.partition_point(|application| application.nodes.end <= usize::from(id));
        self.applications.get(index)?.nodes.contains(&usize::from(id)).then_some(index)
    }
}
