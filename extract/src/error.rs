//! What can go wrong.

use std::time::Duration;

use crate::{ClassId, NodeId, Problem};

/// A malformed problem, one with no answer, or an answer that the checker refuses.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ExtractError {
    #[error("node {node} belongs to class {class}, which does not exist")]
    UnknownClass { node: NodeId, class: ClassId },
    #[error("node {node} has class {child} as a child, which does not exist")]
    DanglingChild { node: NodeId, child: ClassId },
    #[error("node {node} costs {cost}, but a cost must be finite and at least -1e100, or for an optimizer at least 0")]
    InvalidCost { node: NodeId, cost: f64 },
    #[error("root {root} is not a class")]
    UnknownRoot { root: ClassId },
    #[error("root {root} has no finite term")]
    NoFiniteTerm { root: ClassId },
    #[error("the extractor chose no node for class {class}, which is needed")]
    Uncovered { class: ClassId },
    #[error("the extractor chose node {node} for class {class}, which does not hold it")]
    WrongClass { class: ClassId, node: NodeId },
    #[error("the extractor's choices form a cycle through class {class}")]
    Cycle { class: ClassId },
    #[error("the extractor claims that no answer costs less than {bound}, but its own costs {cost}")]
    FalseBound { bound: f64, cost: f64 },
    #[error("the extractor failed: {reason}")]
    Failed { reason: String },
    #[error("the extractor's answer cannot be read: {reason}")]
    Unreadable { reason: String },
    #[error("the extractor gave no answer within {:.1} s, and was stopped", after.as_secs_f64())]
    TimedOut { after: Duration },
}

impl ExtractError {
    /// The message, with the ids that the nodes and classes of `problem` came with.
    pub fn describe(&self, problem: &Problem) -> String {
        let name = |class| problem.class_name(class);
        match *self {
            Self::NoFiniteTerm { root } => format!("root `{}` has no finite term", name(root)),
            Self::Uncovered { class } => {
                format!("the extractor chose no node for class `{}`, which is needed", name(class))
            }
            Self::WrongClass { class, node } => {
                let node = problem.node_name(node);
                format!("the extractor chose node `{node}` for class `{}`, which does not hold it", name(class))
            }
            Self::Cycle { class } => format!("the extractor's choices form a cycle through class `{}`", name(class)),
            _ => self.to_string(),
        }
    }
}
