//! What an extractor gives back.

use index_vec::{IndexVec, index_vec};
use serde::{Deserialize, Serialize};

use crate::{ClassId, NodeId, Problem};

/// What a search knew at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    /// Since it began.
    pub seconds: f64,
    /// Of the best answer until then.
    pub cost: f64,
    /// No answer costs less.
    pub lower_bound: f64,
}

/// An extractor's answer, not yet checked: at most one node for each class.
#[derive(Clone, Debug)]
pub struct Selection {
    choices: IndexVec<ClassId, Option<NodeId>>,
    lower_bound: f64,
    history: Vec<Milestone>,
    /// An outside extractor's own measure of its time.
    pub(crate) seconds: Option<f64>,
}

impl Selection {
    /// A selection for `problem` with nothing chosen.
    pub fn new(problem: &Problem) -> Self {
        Self {
            choices: index_vec![None; problem.class_count()],
            lower_bound: problem.floor(),
            history: Vec::new(),
            seconds: None,
        }
    }

    /// A selection that has each of `nodes` for its class.
    pub fn of_nodes(problem: &Problem, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let mut selection = Self::new(problem);
        for node in nodes {
            selection.choose(problem.class_of(node), node);
        }
        selection
    }

    /// Chooses `node` for `class`, in place of any earlier choice.
    ///
    /// # Panics
    ///
    /// If `class` is not of the problem that this selection was made for.
    pub fn choose(&mut self, class: ClassId, node: NodeId) {
        self.choices[class] = Some(node);
    }

    /// Claims that no answer has a lower DAG cost than `bound`.
    #[must_use]
    pub fn with_lower_bound(self, bound: f64) -> Self {
        Self { lower_bound: bound, ..self }
    }

    /// Records how cost and bound moved on the way to this answer.
    #[must_use]
    pub fn with_history(self, history: Vec<Milestone>) -> Self {
        Self { history, ..self }
    }

    /// What was recorded.
    pub fn history(&self) -> &[Milestone] {
        &self.history
    }

    /// The chosen nodes, by class.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.choices.iter().copied().flatten()
    }

    /// What was claimed, or else [`Problem::floor`].
    pub fn lower_bound(&self) -> f64 {
        self.lower_bound
    }

    /// The node chosen for `class`.
    pub fn choice(&self, class: ClassId) -> Option<NodeId> {
        *self.choices.get(class)?
    }
}
