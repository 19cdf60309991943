//! A selection that knows what a change of one node does to its DAG cost.
//!
//! That is measured with use counts, as in the area recovery of logic synthesis: counting in one node and counting out
//! another visits only the classes in which they differ, so no class has to carry the set of its descendants.

use index_vec::{IndexVec, index_vec};

use crate::acyclic::{AcyclicSelection, Fuel};
use crate::{ClassId, NodeId, Problem};

pub(crate) struct CountedSelection<'a> {
    problem: &'a Problem,
    pub chosen: AcyclicSelection<'a>,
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

impl<'a> CountedSelection<'a> {
    pub fn new(problem: &'a Problem, chosen: AcyclicSelection<'a>) -> Self {
        let uses = index_vec![0; problem.class_count()];
        let mut counted =
            Self { problem, chosen, uses, journal: Vec::new(), stack: Vec::new(), fuel: Fuel::new(problem) };
        counted.count_for_good(problem.roots(), Count::In);
        counted
    }

    pub fn is_used(&self, class: ClassId) -> bool {
        self.uses[class] > 0
    }

    /// The chosen nodes of the classes that are in use.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.problem.classes().filter(|&class| self.is_used(class)).filter_map(|class| self.chosen.choice(class))
    }

    pub fn dag_cost(&self) -> f64 {
        self.nodes().map(|node| self.problem.cost(node)).sum()
    }

    /// The classes that the last attempt visited.
    pub fn last_effort(&self) -> usize {
        self.journal.len()
    }

    /// Runs `change` with `class` as one more root, unless counting that in takes too long.
    pub fn with_root(&mut self, class: ClassId, change: impl FnOnce(&mut Self)) {
        if self.attempt(|this| this.count(&[class], Count::In).is_some()) {
            change(self);
            self.count_for_good(&[class], Count::Out);
        }
    }

    /// Gives `node` to its class, which is in use, if that closes no cycle and `accepts` agrees. That is told the
    /// present node, the cost that would be added, and the cost that would be saved.
    pub fn try_switch(&mut self, node: NodeId, accepts: impl FnOnce(NodeId, f64, f64) -> bool) -> bool {
        let problem = self.problem;
        let Some(current) = self.chosen.choice(problem.class_of(node)) else { return false };
        let is_accepted = |this: &mut Self| {
            let added = problem.cost(node) + this.count(problem.children(node), Count::In)?;
            let saved = problem.cost(current) + this.count(problem.children(current), Count::Out)?;
            Some(accepts(current, added, saved))
        };
        node != current
            && self.chosen.can_build(node)
            && self.attempt(|this| is_accepted(this) == Some(true) && this.chosen.try_switch(node))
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
