//! What a node that was not chosen would have cost.
//!
//! The node is put into the solution with as little else changed as it allows, and the whole is priced
//! again. So an operand that is computed anyway costs it nothing, as in extraction.

use egg::{Analysis, Id, Language};
use eqopt_extract::{ClassId, NodeId};
use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::extraction::{Choice, Extracted};

/// A sweep settles one more level of the graph at least, and most settle many.
const MAX_SWEEPS: usize = 64;

pub struct Alternatives<'a, L: Language, N: Analysis<L>> {
    extracted: &'a Extracted<'a, L, N>,
    /// By class, the chosen node or else the cheapest, with the cost of its tree.
    best: IndexVec<ClassId, Option<(NodeId, f64)>>,
    /// By class outside the solution, the user through which it enters most cheaply, and how much that loses.
    entries: IndexVec<ClassId, Option<(NodeId, f64)>>,
    /// By the id under which a node was added.
    options: FxHashMap<Id, NodeId>,
    pub chosen: Price,
}

/// The solution with some choices changed.
pub struct Variant {
    changes: FxHashMap<ClassId, NodeId>,
    /// The outermost class whose choice changed.
    pub top: ClassId,
    pub price: Price,
}

#[derive(Clone, Copy, Default)]
pub struct Price {
    pub cost: f64,
    /// The nodes that need a decision which the module's plan excludes.
    pub excluded: usize,
}

impl<'a, L: Language, N: Analysis<L>> Alternatives<'a, L, N> {
    pub fn new(extracted: &'a Extracted<'a, L, N>) -> Self {
        let problem = &extracted.problem;
        let node_of = |option: NodeId| match extracted.options[option.index()] {
            Choice::Node(id) => Some((id, option)),
            Choice::Edge(_) => None,
        };
        let (options, none) = (problem.nodes().filter_map(node_of).collect(), index_vec![None; problem.class_count()]);
        let mut others = Self { extracted, best: none.clone(), entries: none, options, chosen: Price::default() };
        while problem.nodes().fold(false, |changed, node| others.offer(node) | changed) {}
        for _ in 0..MAX_SWEEPS {
            if !problem.nodes().fold(false, |changed, node| others.enter_through(node) | changed) {
                break;
            }
        }
        others.chosen = others.price(&FxHashMap::default()).unwrap_or_default();
        others
    }

    fn tree_cost(&self, node: NodeId) -> Option<f64> {
        let problem = &self.extracted.problem;
        problem.children(node).iter().try_fold(problem.cost(node), |sum, &child| Some(sum + self.best[child]?.1))
    }

    fn offer(&mut self, node: NodeId) -> bool {
        let class = self.extracted.problem.class_of(node);
        let is_open = self.extracted.solution.choice(class).is_none_or(|chosen| chosen == node);
        let better = self.tree_cost(node).filter(|&cost| is_open && self.best[class].is_none_or(|(_, old)| cost < old));
        if let Some(cost) = better {
            self.best[class] = Some((node, cost));
        }
        better.is_some()
    }

    fn enter_through(&mut self, node: NodeId) -> bool {
        let (Some(loss), mut changed) = (self.loss(node), false) else { return false };
        for &child in self.extracted.problem.children(node) {
            if self.extracted.solution.choice(child).is_none() && self.entries[child].is_none_or(|(_, old)| loss < old)
            {
                (self.entries[child], changed) = (Some((node, loss)), true);
            }
        }
        changed
    }

    /// An estimate, by the costs of trees, of what using `node` adds.
    fn loss(&self, node: NodeId) -> Option<f64> {
        let class = self.extracted.problem.class_of(node);
        let outside = if self.extracted.solution.choice(class).is_some() { 0.0 } else { self.entries[class]?.1 };
        Some(outside + (self.tree_cost(node)? - self.best[class]?.1).max(0.0))
    }

    /// The same, for the node that was added as `id`.
    pub fn estimate(&self, id: Id) -> Option<f64> {
        self.loss(*self.options.get(&id)?)
    }

    /// The solution in which the node added as `id` stands for `class`, if edges lead there and no cycle results.
    pub fn placing(&self, class: Id, id: Id) -> Option<Variant> {
        let (problem, node) = (&self.extracted.problem, *self.options.get(&id)?);
        let mut top = ClassId::new(self.extracted.graph.find(class).into());
        let mut changes = FxHashMap::from_iter([(problem.class_of(node), node)]);
        changes.extend(self.edges(top, problem.class_of(node))?.into_iter().map(|edge| (problem.class_of(edge), edge)));
        while self.extracted.solution.choice(top).is_none() {
            let (user, _) = self.entries[top]?;
            top = problem.class_of(user);
            if changes.insert(top, user).is_some() {
                return None;
            }
        }
        Some(Variant { price: self.price(&changes)?, top, changes })
    }

    /// The solution with all of `nodes`, of which the first is outermost.
    pub fn restoring(&self, nodes: &[Id]) -> Option<Variant> {
        let change = |id: &Id| self.options.get(id).map(|&node| (self.extracted.problem.class_of(node), node));
        let changes = nodes.iter().rev().map(change).collect::<Option<_>>()?;
        Some(Variant { price: self.price(&changes)?, top: change(nodes.first()?)?.0, changes })
    }

    fn edges(&self, from: ClassId, to: ClassId) -> Option<Vec<NodeId>> {
        let problem = &self.extracted.problem;
        let (mut paths, mut seen) = (vec![(from, Vec::new())], FxHashSet::from_iter([from]));
        while let Some((class, path)) = paths.pop() {
            if class == to {
                return Some(path);
            }
            for &edge in problem.members(class) {
                if matches!(self.extracted.options[edge.index()], Choice::Edge(_))
                    && seen.insert(problem.children(edge)[0])
                {
                    paths.push((problem.children(edge)[0], [&path[..], &[edge]].concat()));
                }
            }
        }
        None
    }

    fn pick(&self, changes: &FxHashMap<ClassId, NodeId>, class: ClassId) -> Option<NodeId> {
        changes.get(&class).copied().or_else(|| Some(self.best[class]?.0))
    }

    /// The id of the node that computes `class` in a variant, after any edges.
    pub fn node_in(&self, variant: &Variant, mut class: ClassId) -> Option<Id> {
        // A priced variant has no cycle, but it need not reach every class that is asked about.
        for _ in 0..self.best.len() {
            let node = self.pick(&variant.changes, class)?;
            match self.extracted.options[node.index()] {
                Choice::Node(id) => return Some(id),
                Choice::Edge(_) => class = self.extracted.problem.children(node)[0],
            }
        }
        None
    }

    /// `None` if the changes make a cycle.
    fn price(&self, changes: &FxHashMap<ClassId, NodeId>) -> Option<Price> {
        let (problem, mut price) = (&self.extracted.problem, Price::default());
        let mut is_done: IndexVec<ClassId, Option<bool>> = index_vec![None; problem.class_count()];
        let mut pending: Vec<_> = problem.roots().iter().map(|&root| (root, false)).collect();
        while let Some((class, is_leaving)) = pending.pop() {
            match is_done[class] {
                _ if is_leaving => is_done[class] = Some(true),
                Some(true) => {}
                Some(false) => return None,
                None => {
                    let node = self.pick(changes, class)?;
                    let is_excluded = problem.cost(node) >= self.extracted.surcharge;
                    price.cost += problem.cost(node) - if is_excluded { self.extracted.surcharge } else { 0.0 };
                    price.excluded += usize::from(is_excluded);
                    is_done[class] = Some(false);
                    pending.push((class, true));
                    pending.extend(problem.children(node).iter().map(|&child| (child, false)));
                }
            }
        }
        Some(price)
    }
}
