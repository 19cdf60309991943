//! Handing a graph to an [`Extractor`]. An edge becomes a free node with one child.

use egg::{Analysis, Id, Language};

use super::Graph;
use crate::extract::{self, ClassId, ExtractError, Extractor, Problem, Solution};

/// A checked choice of one node for each class that the roots need.
pub struct Extracted<'g, L: Language, N: Analysis<L>> {
    graph: &'g Graph<L, N>,
    /// What each node of the problem stands for.
    options: Vec<Choice>,
    pub solution: Solution,
}

#[derive(Clone, Copy)]
enum Choice {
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
                problem.add_node(class(id), cost, node.children().iter().map(|&child| class(child)));
                options.push(Choice::Node(id));
            }
        }
        for from in (0..self.size()).map(Id::from).filter(|&id| self.find(id) == id) {
            for to in self.edges_from(from).filter(|&to| to != from) {
                problem.add_node(class(from), 0.0, [class(to)]);
                options.push(Choice::Edge(to));
            }
        }
        roots.into_iter().for_each(|root| problem.add_root(class(root)));
        Ok(Extracted { graph: self, options, solution: extract::solve(extractor, &problem.build()?)? })
    }
}

impl<'g, L: Language, N: Analysis<L>> Extracted<'g, L, N> {
    /// The node that computes `class`, after any edges, with the id under which it was added.
    /// `class` must be a root, or a child of a node that this returned.
    pub fn node(&self, mut class: Id) -> (Id, &'g L) {
        loop {
            let choice = self.solution.choice(ClassId::new(self.graph.find(class).into()));
            match self.options[choice.expect("the checker saw every needed class covered").index()] {
                Choice::Node(id) => return (id, self.graph.egraph.id_to_node(id)),
                Choice::Edge(target) => class = target,
            }
        }
    }
}
