//! A problem whose nodes have names.

use std::sync::Arc;

use index_vec::IndexVec;

use crate::names::Names;
use crate::{ClassId, NodeId, Problem};

/// A [`Problem`] with a label, such as an operator's name, on each node.
#[derive(Clone, Debug)]
pub struct LabelledGraph {
    problem: Problem,
    names: Arc<Names>,
}

impl LabelledGraph {
    /// Asks `label` about each node, in order.
    pub fn new(problem: Problem, label: impl FnMut(NodeId) -> String) -> Self {
        let labels = problem.nodes().map(label).collect();
        Self::named(problem, Names { labels, nodes: IndexVec::new(), classes: IndexVec::new() })
    }

    /// Also asks for the id of each node and each class, in order. No two nodes may get the same, nor two classes.
    pub fn with_ids(
        problem: Problem,
        label: impl FnMut(NodeId) -> String,
        node_id: impl FnMut(NodeId) -> String,
        class_id: impl FnMut(ClassId) -> String,
    ) -> Self {
        let (labels, nodes) = (problem.nodes().map(label).collect(), problem.nodes().map(node_id).collect());
        let classes = problem.classes().map(class_id).collect();
        Self::named(problem, Names { labels, nodes, classes })
    }

    fn named(mut problem: Problem, names: Names) -> Self {
        let names = Arc::new(names);
        problem.names = Some(names.clone());
        Self { problem, names }
    }

    /// The classes, costs and children.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The same, to keep.
    pub fn into_problem(self) -> Problem {
        self.problem
    }

    /// What `node` is called.
    pub fn label(&self, node: NodeId) -> &str {
        &self.names.labels[node]
    }
}
