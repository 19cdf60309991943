//! Branch and bound from the roots down, for a part with negative costs.
//!
//! Landmarks assume that needing less never costs more, which a *reward*, a node of negative cost, makes false. Here the
//! needed classes are decided in the order in which they come to be needed. The bound counts the cheapest node of each that
//! is undecided, and the best reward of each other class that some remaining node could still need.

use index_vec::{IndexVec, index_vec};

use crate::budget::Meter;
use crate::progress::{Progress, Worker};
use crate::{ClassId, ExtractError, NodeId, Problem, Selection, check};

pub(crate) struct Enumerator {
    /// The needed classes. The first have a decision each.
    needed: Vec<ClassId>,
    decisions: Vec<Decision>,
    classes: IndexVec<ClassId, Class>,
    /// Numbers the walks that look for a cycle.
    walk: usize,
}

struct Decision {
    /// How many of the class's nodes have been tried.
    tried: usize,
    /// How many classes were needed before it, and the bound then.
    needed: usize,
    bound: f64,
}

#[derive(Clone, Default)]
struct Class {
    least_cost: f64,
    choice: Option<NodeId>,
    is_needed: bool,
    /// Its uses by nodes that no decision has ruled out.
    hopes: usize,
    walk: usize,
}

impl Enumerator {
    pub fn new(problem: &Problem) -> Self {
        let mut classes: IndexVec<ClassId, Class> = index_vec![Class::default(); problem.class_count()];
        for (id, class) in classes.iter_mut_enumerated() {
            (class.least_cost, class.hopes) = (problem.least_cost(id), problem.users(id).len());
        }
        for &root in problem.roots() {
            classes[root].is_needed = true;
        }
        let needed = problem.roots().to_vec();
        let first = Decision { tried: 0, needed: needed.len(), bound: classes.iter().map(Class::due).sum() };
        Self { decisions: Vec::from_iter((!needed.is_empty()).then_some(first)), needed, classes, walk: 0 }
    }

    /// Chooses `node`, and returns what that adds to the bound.
    fn choose(&mut self, problem: &Problem, node: NodeId) -> f64 {
        let class = &mut self.classes[problem.class_of(node)];
        class.choice = Some(node);
        let mut rise = problem.cost(node) - class.least_cost;
        for &id in problem.children(node) {
            let child = &mut self.classes[id];
            if !child.is_needed {
                rise += child.least_cost - child.due();
                child.is_needed = true;
                self.needed.push(id);
            }
        }
        for id in children_of_siblings(problem, node) {
            let before = self.classes[id].due();
            self.classes[id].hopes -= 1;
            rise += self.classes[id].due() - before;
        }
        rise
    }

    /// Undoes the choice for `class`, before which so many classes were `needed`.
    fn retract(&mut self, problem: &Problem, class: ClassId, needed: usize) {
        let Some(node) = self.classes[class].choice.take() else { return };
        for id in children_of_siblings(problem, node) {
            self.classes[id].hopes += 1;
        }
        for id in self.needed.drain(needed..) {
            self.classes[id].is_needed = false;
        }
    }

    fn closes_cycle(&mut self, problem: &Problem, node: NodeId, meter: &mut Meter<'_>) -> bool {
        self.walk += 1;
        let mut pending = vec![node];
        while let Some(parent) = pending.pop() {
            meter.spend(4 + problem.children(parent).len());
            for &id in problem.children(parent) {
                if id == problem.class_of(node) {
                    return true;
                } else if std::mem::replace(&mut self.classes[id].walk, self.walk) != self.walk {
                    pending.extend(self.classes[id].choice);
                }
            }
        }
        false
    }

    fn selection(&self, problem: &Problem) -> Selection {
        Selection::of_nodes(problem, self.needed.iter().filter_map(|&class| self.classes[class].choice))
    }
}

impl Class {
    /// What the bound counts for it while it is undecided.
    fn due(&self) -> f64 {
        match self.is_needed {
            true => self.least_cost,
            false if self.hopes > 0 => self.least_cost.min(0.0),
            false => 0.0,
        }
    }
}

fn children_of_siblings(problem: &Problem, node: NodeId) -> impl Iterator<Item = ClassId> {
    let siblings = problem.members(problem.class_of(node)).iter().filter(move |&&sibling| sibling != node);
    siblings.flat_map(|&sibling| problem.children(sibling)).copied()
}

impl Worker for Enumerator {
    fn work(&mut self, problem: &Problem, progress: &mut Progress, meter: &mut Meter<'_>) -> Result<(), ExtractError> {
        while !meter.is_spent()
            && let Some(&Decision { tried, needed, bound }) = self.decisions.last()
        {
            let depth = self.decisions.len() - 1;
            let class = self.needed[depth];
            self.retract(problem, class, needed);
            let Some(&node) = problem.members(class).get(tried) else {
                self.decisions.pop();
                continue;
            };
            self.decisions[depth].tried += 1;
            if self.closes_cycle(problem, node, meter) {
                continue;
            }
            meter.spend(2 * children_of_siblings(problem, node).count());
            let bound = bound + self.choose(problem, node);
            if bound >= progress.target() {
                continue;
            } else if self.needed.len() > depth + 1 {
                self.decisions.push(Decision { tried: 0, needed: self.needed.len(), bound });
            } else {
                meter.spend(problem.class_count());
                progress.offer(check(problem, &self.selection(problem))?);
            }
        }
        progress.raise(self.decisions.first().map_or(f64::INFINITY, |first| first.bound));
        Ok(())
    }
}
