//! Greedy extraction under DAG cost.
//!
//! Going from the leaves up, each class takes the node that adds least to what the rest of the
//! answer needs anyway. That is measured with use counts, as in the area recovery of logic
//! synthesis: counting in one node and counting out another visits only the classes in which they
//! differ, so no class has to carry the set of its descendants.

use index_vec::{IndexVec, index_vec};

use super::acyclic::{AcyclicSelection, Fuel};
use super::tree::cheapest_trees;
use super::{ClassId, ExtractError, Extractor, NodeId, Problem, ROUNDING, Selection};

/// A second pass lets a class use what the first made needed above it.
const PASSES: usize = 2;

/// Lowers DAG cost one class at a time, in `O(n log n)` time. Never dearer than [`Tree`].
///
/// It starts once from the cheapest trees and once from the first node of each class, which in
/// the optimizer is the input program, and keeps the cheaper result.
///
/// [`Tree`]: super::Tree
#[derive(Clone, Copy, Debug, Default)]
pub struct Greedy;

impl Extractor for Greedy {
    fn name(&self) -> &str {
        "greedy"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        Ok(greedy(problem, cheapest_trees(problem)?))
    }
}

/// [`Greedy`]'s answer, given the cheapest trees.
pub(super) fn greedy(problem: &Problem, trees: AcyclicSelection<'_>) -> Selection {
    let contested = contested(problem, &trees);
    if contested.is_empty() {
        return trees.into_selection();
    }
    let from_first = first_nodes(problem, &trees, &contested).map(|start| Descent::new(problem, start).run(&contested));
    let from_trees = Descent::new(problem, trees).run(&contested);
    let best = match from_first {
        Some(from_first) if from_first.dag_cost() <= from_trees.dag_cost() => from_first,
        _ => from_trees,
    };
    best.chosen.into_selection()
}

/// An answer that is no dearer than `start`, from the classes that have a choice in it.
pub(super) fn descend(problem: &Problem, start: AcyclicSelection<'_>) -> Selection {
    let contested = contested(problem, &start);
    Descent::new(problem, start).run(&contested).chosen.into_selection()
}

fn contested(problem: &Problem, chosen: &AcyclicSelection<'_>) -> Vec<ClassId> {
    chosen.settled().iter().copied().filter(|&class| problem.members(class).len() > 1).collect()
}

/// `trees` with each class moved to its first node where that is possible, if any is.
fn first_nodes<'a>(
    problem: &Problem,
    trees: &AcyclicSelection<'a>,
    contested: &[ClassId],
) -> Option<AcyclicSelection<'a>> {
    let mut switched = None;
    for &class in contested {
        let first = problem.members(class)[0];
        if trees.choice(class) != Some(first) && trees.can_build(first) {
            switched.get_or_insert_with(|| trees.clone()).try_switch(first);
        }
    }
    switched
}

/// A selection whose DAG cost only falls.
struct Descent<'a> {
    problem: &'a Problem,
    chosen: AcyclicSelection<'a>,
    /// For each class, its uses as a root and by the chosen nodes of classes that are in use.
    uses: IndexVec<ClassId, i32>,
    /// The changes to `uses` in the current attempt, to undo if it fails.
    journal: Vec<(ClassId, Count)>,
    stack: Vec<ClassId>,
    fuel: Fuel,
}

#[derive(Clone, Copy)]
enum Count {
    In = 1,
    Out = -1,
}

impl<'a> Descent<'a> {
    fn new(problem: &'a Problem, chosen: AcyclicSelection<'a>) -> Self {
        let mut descent = Self {
            problem,
            chosen,
            uses: index_vec![0; problem.class_count()],
            journal: Vec::new(),
            stack: Vec::new(),
            fuel: Fuel::new(problem),
        };
        descent.count_for_good(problem.roots(), Count::In);
        descent
    }

    fn run(mut self, contested: &[ClassId]) -> Self {
        for _ in 0..PASSES {
            let mut changed = false;
            for &class in contested {
                changed |= self.reconsider(class);
            }
            if !changed {
                break;
            }
        }
        self
    }

    fn dag_cost(&self) -> f64 {
        (self.uses.iter_enumerated())
            .filter(|&(_, &uses)| uses > 0)
            .filter_map(|(class, _)| self.chosen.choice(class))
            .map(|node| self.problem.cost(node))
            .sum()
    }

    /// Gives `class` its best node, and says whether that is a new one. A class that is not in
    /// use is treated as a root meanwhile, so that it is at its cheapest when a parent tries it.
    fn reconsider(&mut self, class: ClassId) -> bool {
        if !self.attempt(|this| this.count(&[class], Count::In).is_some()) {
            return false;
        }
        let mut changed = false;
        for &node in self.problem.members(class) {
            if let Some(current) = self.chosen.choice(class)
                && node != current
                && self.chosen.can_build(node)
            {
                changed |=
                    self.attempt(|this| this.is_better(node, current) == Some(true) && this.chosen.try_switch(node));
            }
        }
        self.count_for_good(&[class], Count::Out);
        changed
    }

    /// Moves the counts from `current` to `node`, and says whether that is an improvement.
    fn is_better(&mut self, node: NodeId, current: NodeId) -> Option<bool> {
        let problem = self.problem;
        let added = problem.cost(node) + self.count(problem.children(node), Count::In)?;
        let saved = problem.cost(current) + self.count(problem.children(current), Count::Out)?;
        Some(added < saved * (1.0 - ROUNDING) || (added <= saved && node < current))
    }

    /// Runs `change`, and restores the counts if it fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) -> bool {
        self.fuel.refill();
        self.journal.clear();
        let succeeded = change(self);
        if !succeeded {
            for &(class, count) in &self.journal {
                self.uses[class] -= count as i32;
            }
        }
        succeeded
    }

    /// Counts a use of each of `classes` in or out, and returns the cost of all that thereby comes
    /// into use or falls out of it. Gives up part-way when the fuel runs out.
    fn count(&mut self, classes: &[ClassId], count: Count) -> Option<f64> {
        let mut cost = 0.0;
        self.stack.clear();
        self.fuel.spend(classes.len())?;
        self.stack.extend_from_slice(classes);
        while let Some(class) = self.stack.pop() {
            self.journal.push((class, count));
            if let Some(node) = self.count_one(class, count) {
                cost += self.problem.cost(node);
                let children = self.problem.children(node);
                self.fuel.spend(children.len())?;
                self.stack.extend_from_slice(children);
            }
        }
        Some(cost)
    }

    /// Like [`Self::count`], with no limit and no way back.
    fn count_for_good(&mut self, classes: &[ClassId], count: Count) {
        self.stack.clear();
        self.stack.extend_from_slice(classes);
        while let Some(class) = self.stack.pop() {
            if let Some(node) = self.count_one(class, count) {
                self.stack.extend_from_slice(self.problem.children(node));
            }
        }
    }

    /// Returns the node of `class` if this was its first use or its last.
    fn count_one(&mut self, class: ClassId, count: Count) -> Option<NodeId> {
        let before = self.uses[class];
        self.uses[class] += count as i32;
        self.chosen.choice(class).filter(|_| before == 0 || self.uses[class] == 0)
    }
}
