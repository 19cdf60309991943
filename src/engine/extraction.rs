//! Handing a graph to an [`Extractor`]. An edge becomes a free node with one child.

use egg::{Analysis, Id, Language};
use eqopt_extract::{self as extract, ClassId, ExtractError, Extractor, LabelledGraph, NodeId, Problem, Solution};

use super::graph::Graph;

/// A checked choice of one node for each class that the roots need.
pub struct Extracted<'g, L: Language, N: Analysis<L>> {
    pub graph: &'g Graph<L, N>,
    /// By class, the node that it comes to once edges are followed.
    chosen: Vec<Option<Id>>,
    pub solution: Solution,
    pub problem: Problem,
    /// By node of the problem. Nodes come first, in the order added.
    pub options: Vec<Choice>,
    pub roots: Vec<Id>,
    /// What was added to the cost of a node to make it the last resort.
    pub surcharge: f64,
}

/// What a node of the problem stands for.
#[derive(Clone, Copy)]
pub enum Choice {
    /// The node that was added with this id.
    Node(Id),
    Edge(Id),
}

impl<L: Language, N: Analysis<L>> Graph<L, N> {
    /// Extracts `roots`. `cost` is given each node with the id under which it was added, and returns
    /// `None` for one that is not available. Ties go to the earlier node, and so to the input.
    pub fn extract(
        &self,
        roots: impl IntoIterator<Item = Id>,
        extractor: &dyn Extractor,
        mut cost: impl FnMut(Id, &L) -> Option<f64>,
    ) -> Result<Extracted<'_, L, N>, ExtractError> {
        let class = |id: Id| ClassId::new(self.find(id).into());
        let (mut problem, mut options) = (Problem::builder(self.size()), Vec::new());
        for (index, node) in self.egraph.nodes().iter().enumerate() {
            let id = Id::from(index);
            if let Some(cost) = cost(id, node) {
                let node = problem.add_node(class(id), cost, node.children().iter().map(|&child| class(child)));
                // Extractors would take it, but lowering assumes that more code never costs less.
                if cost < 0.0 {
                    return Err(ExtractError::InvalidCost { node, cost });
                }
                options.push(Choice::Node(id));
            }
        }
        for from in (0..self.size()).map(Id::from).filter(|&id| self.find(id) == id) {
            for to in self.edges_from(from).filter(|&to| to != from) {
                problem.add_node(class(from), 0.0, [class(to)]);
                options.push(Choice::Edge(to));
            }
        }
        let roots = Vec::from_iter(roots);
        for &root in roots.iter() {
            problem.add_root(class(root));
        }
        let problem = problem.build()?;
        let solution = extract::solve(extractor, &problem)?;
        let choice = |index: usize| solution.choice(ClassId::new(index)).map(|node| options[node.index()]);
        let chosen = follow_edges(self.size(), choice);
        Ok(Extracted { graph: self, chosen, solution, problem, options, roots, surcharge: f64::INFINITY })
    }
}

/// Walks each chain of edges once, however many classes lie on it.
fn follow_edges(class_count: usize, choice: impl Fn(usize) -> Option<Choice>) -> Vec<Option<Id>> {
    let (mut chosen, mut chain) = (vec![None; class_count], Vec::new());
    for mut class in 0..class_count {
        let end = loop {
            chain.push(class);
            match (chosen[class], choice(class)) {
                (None, Some(Choice::Edge(target))) => class = target.into(),
                (None, Some(Choice::Node(id))) => break Some(id),
                (known, _) => break known,
            }
        };
        for class in chain.drain(..) {
            chosen[class] = end;
        }
    }
    chosen
}

impl<'g, L: Language, N: Analysis<L>> Extracted<'g, L, N> {
    /// The problem that was solved. `label` is given each node with the id under which it was added.
    pub fn labelled(&self, label: impl Fn(Id, &L) -> String) -> LabelledGraph {
        LabelledGraph::new(self.problem.clone(), |node| match self.options[node.index()] {
            Choice::Node(id) => label(id, self.graph.egraph.id_to_node(id)),
            Choice::Edge(_) => "refine".to_owned(),
        })
    }

    /// The problem's nodes for the roots as they were first added, unless one of those was not available.
    pub fn input(&self) -> Option<Vec<NodeId>> {
        let (mut pending, mut needed) = (self.roots.clone(), vec![false; self.graph.size()]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut needed[usize::from(id)], true) {
                pending.extend(self.graph.egraph.id_to_node(id).children());
            }
        }
        let is_needed =
            |node: &NodeId| matches!(self.options[node.index()], Choice::Node(id) if needed[usize::from(id)]);
        let nodes: Vec<_> = self.problem.nodes().filter(is_needed).collect();
        (nodes.len() == needed.iter().filter(|&&needed| needed).count()).then_some(nodes)
    }

    /// Whether the roots need `class`.
    pub fn covers(&self, class: Id) -> bool {
        self.chosen[usize::from(self.graph.find(class))].is_some()
    }

    /// The ids of the nodes that compute `roots`, each once and after its children.
    pub fn postorder(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.graph.size()]);
        let mut pending: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        while let Some((class, children_done)) = pending.pop() {
            let (id, node) = self.node(class);
            if children_done {
                order.push(id);
            } else if !std::mem::replace(&mut seen[usize::from(id)], true) {
                pending.push((class, true));
                pending.extend(node.children().iter().map(|&child| (child, false)));
            }
        }
        order
    }

    /// The node that computes `class`, after any edges, with the id under which it was added.
    /// `class` must be a root, or a child of a node that this returned.
    pub fn node(&self, class: Id) -> (Id, &'g L) {
        let id = self.chosen[usize::from(self.graph.find(class))].expect("the checker saw every needed class covered");
        (id, self.graph.egraph.id_to_node(id))
    }
}
