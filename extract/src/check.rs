//! The checker that every answer goes through. It shares no reasoning with the extractors.

use index_vec::{IndexVec, index_vec};

use crate::{ClassId, ExtractError, Milestone, NodeId, Problem, Selection, add};

/// A checked answer: it covers the roots, has no cycle, and its costs were recomputed.
#[derive(Clone, Debug)]
pub struct Solution {
    needed: Selection,
    dag_cost: f64,
    tree_cost: f64,
    lower_bound: f64,
}

impl Solution {
    /// The node chosen for `class`, if the roots reach `class` through chosen nodes.
    pub fn choice(&self, class: ClassId) -> Option<NodeId> {
        self.needed.choice(class)
    }

    /// The cost with each chosen node paid for once.
    pub fn dag_cost(&self) -> f64 {
        self.dag_cost
    }

    /// The cost with each chosen node paid for at every use. It grows exponentially with sharing,
    /// and saturates at [`f64::MAX`].
    pub fn tree_cost(&self) -> f64 {
        self.tree_cost
    }

    /// No answer has a lower DAG cost, as far as the extractor showed. If that made no claim, it is [`Problem::floor`].
    pub fn lower_bound(&self) -> f64 {
        self.lower_bound
    }

    /// Whether the lower bound meets the cost, but for rounding.
    pub fn is_optimal(&self) -> bool {
        self.lower_bound == self.dag_cost
    }

    /// The share of the cost that a better answer could save at most: 0 if optimal. Of a negative cost and its bound,
    /// the one that is further from zero is the whole.
    pub fn gap(&self) -> f64 {
        let whole = self.dag_cost.abs().max(self.lower_bound.abs());
        if self.is_optimal() { 0.0 } else { (self.dag_cost - self.lower_bound) / whole }
    }

    /// How cost and bound moved, if the extractor kept a record.
    pub fn history(&self) -> &[Milestone] {
        self.needed.history()
    }

    /// The chosen nodes that the roots need, by class.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.needed.nodes()
    }

    /// The choices that the roots need.
    pub fn into_selection(self) -> Selection {
        self.needed.with_lower_bound(self.lower_bound)
    }
}

#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    /// On the path from a root to the class being visited.
    Open,
    Done,
}

/// Walks `selection` from the roots, and refuses a class with no node, a node from another class,
/// a cycle, and a lower bound above the cost.
pub fn check(problem: &Problem, selection: &Selection) -> Result<Solution, ExtractError> {
    let mut visits: IndexVec<ClassId, Visit> = index_vec![Visit::Unseen; problem.class_count()];
    let mut tree_costs: IndexVec<ClassId, f64> = index_vec![0.0; problem.class_count()];
    let mut needed = Selection::new(problem).with_history(selection.history().to_vec());
    let (mut dag_cost, mut magnitude) = (0.0, 0.0);

    // The siblings still to visit at the current depth, and at each depth above it.
    let mut siblings = problem.roots().iter();
    let mut path = Vec::new();
    loop {
        if let Some(&class) = siblings.next() {
            match visits[class] {
                Visit::Done => {}
                Visit::Open => return Err(ExtractError::Cycle { class }),
                Visit::Unseen => {
                    let node = chosen_member(problem, selection, class)?;
                    visits[class] = Visit::Open;
                    path.push((node, siblings));
                    siblings = problem.children(node).iter();
                }
            }
        } else if let Some((node, outer_siblings)) = path.pop() {
            let class = problem.class_of(node);
            visits[class] = Visit::Done;
            needed.choose(class, node);
            dag_cost += problem.cost(node);
            magnitude += problem.cost(node).abs();
            tree_costs[class] = add(problem.cost(node), total(problem.children(node), &tree_costs));
            siblings = outer_siblings;
        } else {
            let dag_cost = f64::min(dag_cost, f64::MAX);
            return Ok(Solution {
                needed,
                dag_cost,
                lower_bound: believed(selection.lower_bound(), dag_cost, magnitude)?.max(problem.floor().min(dag_cost)),
                tree_cost: total(problem.roots(), &tree_costs),
            });
        }
    }
}

/// A bound cannot be checked in general, but one above an answer's cost is false. `magnitude` is that cost without signs.
fn believed(bound: f64, cost: f64, magnitude: f64) -> Result<f64, ExtractError> {
    // Sums in different orders drift apart by more than single comparisons do.
    const DRIFT: f64 = 1e-9;
    // Where large costs cancel, that much would hide a real gap.
    let (excess, shortfall) =
        (magnitude.min(f64::MAX) * DRIFT, cost.abs() * DRIFT + magnitude.min(f64::MAX) * f64::EPSILON);
    match bound.min(f64::MAX) {
        _ if bound.is_nan() => Err(ExtractError::FalseBound { bound, cost }),
        bound if (-shortfall..=excess).contains(&(bound - cost)) => Ok(cost),
        bound if bound < cost => Ok(bound),
        bound => Err(ExtractError::FalseBound { bound, cost }),
    }
}

fn chosen_member(problem: &Problem, selection: &Selection, class: ClassId) -> Result<NodeId, ExtractError> {
    let node = selection.choice(class).ok_or(ExtractError::Uncovered { class })?;
    if node.index() < problem.node_count() && problem.class_of(node) == class {
        Ok(node)
    } else {
        Err(ExtractError::WrongClass { class, node })
    }
}

fn total(classes: &[ClassId], costs: &IndexVec<ClassId, f64>) -> f64 {
    classes.iter().fold(0.0, |sum, &class| add(sum, costs[class]))
}
