//! What the nodes and classes of a problem are called.

use std::borrow::Cow;

use index_vec::IndexVec;

use crate::{ClassId, NodeId, Problem};

#[derive(Debug)]
pub(crate) struct Names {
    pub labels: IndexVec<NodeId, String>,
    /// Empty, unless the graph came with ids.
    pub nodes: IndexVec<NodeId, String>,
    pub classes: IndexVec<ClassId, String>,
}

impl Problem {
    /// The operator of `node`, if the problem is a [`LabelledGraph`](crate::LabelledGraph)'s, or else its id.
    pub fn label(&self, node: NodeId) -> Cow<'_, str> {
        self.names.as_ref().map_or_else(|| self.node_name(node), |names| names.labels[node].as_str().into())
    }

    /// The id that `node` came with, or else `n` and its number.
    pub fn node_name(&self, node: NodeId) -> Cow<'_, str> {
        let given = self.names.as_ref().and_then(|names| names.nodes.get(node));
        given.map_or_else(|| format!("n{node}").into(), Cow::from)
    }

    /// The id that `class` came with, or else `c` and its number.
    pub fn class_name(&self, class: ClassId) -> Cow<'_, str> {
        let given = self.names.as_ref().and_then(|names| names.classes.get(class));
        given.map_or_else(|| format!("c{class}").into(), Cow::from)
    }
}
