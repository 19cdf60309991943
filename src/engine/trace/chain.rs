//! The applications that justify putting one node in the place of another.
//!
//! A node may replace another along a path of links. Each link needs its application, and that in turn
//! needs the earlier links that brought its match together.

use std::collections::{BTreeSet, VecDeque};

use egg::{Analysis, Id, Language};
use rustc_hash::{FxHashMap, FxHashSet};

use super::spell::Speller;
use crate::engine::graph::Link;

/// Why one node leads to another.
#[derive(Clone, Copy)]
enum Reason {
    Application(usize),
    Congruence,
    /// It only drops flags.
    Free,
}

pub struct Links<'a, L: Language, N: Analysis<L>> {
    speller: &'a Speller<'a, L, N>,
    next: FxHashMap<Id, Vec<(Id, Reason)>>,
}

/// Something that is left to justify.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Goal {
    /// The second node may replace the first, by applications before the given one.
    Replace(Id, Id, usize),
    Application(usize),
}

impl<'a, L: Language, N: Analysis<L>> Links<'a, L, N> {
    pub fn new(speller: &'a Speller<'a, L, N>) -> Self {
        let mut next: FxHashMap<Id, Vec<_>> = FxHashMap::default();
        let mut add = |from, to, link, reason| {
            next.entry(from).or_default().push((to, reason));
            if link == Link::Union {
                next.entry(to).or_default().push((from, reason));
            }
        };
        for id in (0..speller.graph.size()).map(Id::from) {
            if let Some(first) = speller.first(speller.node(id)).filter(|&first| first != id) {
                add(first, id, Link::Union, Reason::Congruence);
            }
        }
        for &(from, to, link, index) in &speller.journal.links {
            // A link starts at a class. What the rule spoke of is the node that it matched there.
            let matched = |index: usize| speller.taken(&speller.journal.applications[index].record)[0].1;
            add(index.map_or(from, matched), to, link, index.map_or(Reason::Free, Reason::Application));
        }
        Self { speller, next }
    }

    /// The indices of all the applications that `goals` need.
    pub fn justify(&self, mut goals: Vec<Goal>) -> BTreeSet<usize> {
        let (speller, mut seen, mut needed) = (self.speller, FxHashSet::default(), BTreeSet::new());
        let maker = |id: Id| {
            let is_telling = speller.journal.has_twins && !speller.node(id).is_leaf();
            speller.journal.maker(id).filter(|_| is_telling).map(Goal::Application)
        };
        while let Some(goal) = goals.pop() {
            match goal {
                _ if !seen.insert(goal) => {}
                Goal::Replace(from, to, before) => {
                    goals.extend(maker(to));
                    for (from, to, reason) in self.path(from, to, before) {
                        let operands = speller.node(from).children().iter().zip(speller.node(to).children());
                        match reason {
                            Reason::Application(index) => goals.push(Goal::Application(index)),
                            Reason::Congruence => goals.extend(operands.map(|(&a, &b)| Goal::Replace(a, b, before))),
                            Reason::Free => {}
                        }
                    }
                }
                Goal::Application(index) => {
                    needed.insert(index);
                    let taken = speller.taken(&speller.journal.applications[index].record);
                    goals.extend(maker(taken[0].1));
                    for &operand in taken.iter().flat_map(|&(_, id)| speller.node(id).children()) {
                        let inner = taken[1..].iter().filter(|&&(faced, _)| faced == speller.graph.find(operand));
                        goals.extend(inner.map(|&(_, id)| Goal::Replace(operand, id, index)));
                    }
                }
            }
        }
        needed
    }

    /// The links of a shortest path, last first. There is none between twins.
    fn path(&self, from: Id, to: Id, before: usize) -> Vec<(Id, Id, Reason)> {
        let (mut came_from, mut pending) = (FxHashMap::default(), VecDeque::from([from]));
        while let Some(id) = pending.pop_front().filter(|&id| id != to) {
            for &(next, reason) in self.next.get(&id).into_iter().flatten() {
                let is_late = matches!(reason, Reason::Application(index) if index >= before);
                if !is_late && next != from && !came_from.contains_key(&next) {
                    came_from.insert(next, (id, next, reason));
                    pending.push_back(next);
                }
            }
        }
        std::iter::successors(came_from.get(&to), |(id, ..)| came_from.get(id)).copied().collect()
    }
}
