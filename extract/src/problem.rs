//! What an extractor is given.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};

use crate::ExtractError;
use crate::names::Names;

/// Sums of negative costs cannot overflow, so none meets an infinite sum of positive ones.
const LEAST_COST: f64 = -1e100;

index_vec::define_index_type! {
    /// A class of a [`Problem`], numbered from 0.
    pub struct ClassId = u32;
    DISPLAY_FORMAT = "{}";
}

index_vec::define_index_type! {
    /// A node of a [`Problem`], numbered from 0 in the order added.
    pub struct NodeId = u32;
    DISPLAY_FORMAT = "{}";
}

/// An e-graph with a cost on each node, and the classes whose values are wanted.
///
/// Accessors panic on an id that is not of this problem.
#[derive(Clone, Debug)]
pub struct Problem {
    class_count: usize,
    nodes: IndexVec<NodeId, Node>,
    /// The children of all nodes, end to end.
    children: Vec<ClassId>,
    roots: Vec<ClassId>,
    members: NodesByClass,
    users: NodesByClass,
    floor: f64,
    /// Those of a [`LabelledGraph`](crate::LabelledGraph), for an outside extractor and for messages.
    pub(crate) names: Option<Arc<Names>>,
}

#[derive(Clone, Debug)]
struct Node {
    class: ClassId,
    cost: f64,
    children: std::ops::Range<usize>,
}

impl Problem {
    /// Starts a problem whose classes are numbered `0..class_count`.
    pub fn builder(class_count: usize) -> ProblemBuilder {
        ProblemBuilder {
            class_count,
            nodes: IndexVec::with_capacity(class_count),
            children: Vec::with_capacity(class_count),
            roots: Vec::new(),
        }
    }

    /// How many classes there are.
    pub fn class_count(&self) -> usize {
        self.class_count
    }

    /// How many nodes there are.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Every class, in order.
    pub fn classes(&self) -> impl ExactSizeIterator<Item = ClassId> + use<> {
        (0..self.class_count).map(ClassId::new)
    }

    /// Every node, in the order added.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId::new)
    }

    /// The wanted classes, each once, in the order first added.
    pub fn roots(&self) -> &[ClassId] {
        &self.roots
    }

    /// The nodes of `class`, in the order added.
    pub fn members(&self, class: ClassId) -> &[NodeId] {
        self.members.get(class)
    }

    /// The nodes that have `class` as a child, once for each time that they name it.
    pub fn users(&self, class: ClassId) -> &[NodeId] {
        self.users.get(class)
    }

    /// The class that holds `node`.
    pub fn class_of(&self, node: NodeId) -> ClassId {
        self.nodes[node].class
    }

    /// The cost of `node` without its children. It is finite, and may be negative.
    pub fn cost(&self, node: NodeId) -> f64 {
        self.nodes[node].cost
    }

    /// What every answer costs at least: the sum of the most negative cost in each class, and so usually 0.
    pub fn floor(&self) -> f64 {
        self.floor
    }

    /// Whether some cost is negative.
    pub(crate) fn has_rewards(&self) -> bool {
        self.floor < 0.0
    }

    /// Infinite for an empty class.
    pub(crate) fn least_cost(&self, class: ClassId) -> f64 {
        self.members(class).iter().map(|&node| self.cost(node)).fold(f64::INFINITY, f64::min)
    }

    /// The classes that `node` needs, with repeats.
    pub fn children(&self, node: NodeId) -> &[ClassId] {
        &self.children[self.nodes[node].children.clone()]
    }
}

/// Collects the nodes and roots of a [`Problem`].
#[derive(Clone, Debug)]
pub struct ProblemBuilder {
    class_count: usize,
    nodes: IndexVec<NodeId, Node>,
    children: Vec<ClassId>,
    roots: Vec<ClassId>,
}

impl ProblemBuilder {
    /// Adds a node to `class`. The built-in extractors break ties for the node added first.
    pub fn add_node(&mut self, class: ClassId, cost: f64, children: impl IntoIterator<Item = ClassId>) -> NodeId {
        let start = self.children.len();
        self.children.extend(children);
        // Adding zero turns -0 into 0, so that the bits of costs order as they do.
        self.nodes.push(Node { class, cost: cost + 0.0, children: start..self.children.len() })
    }

    /// Asks for the value of `class`. Asking twice is the same as asking once.
    pub fn add_root(&mut self, class: ClassId) {
        self.roots.push(class);
    }

    /// Finishes the problem, unless it names a class that does not exist or has an invalid cost.
    pub fn build(self) -> Result<Problem, ExtractError> {
        self.validate()?;
        Ok(self.build_derived())
    }

    /// For a problem made from a valid one, whose costs may be sums beyond what a user may give.
    pub(crate) fn build_derived(self) -> Problem {
        let Self { class_count, nodes, children, mut roots } = self;

        let mut is_root: IndexVec<ClassId, bool> = index_vec![false; class_count];
        roots.retain(|&root| !std::mem::replace(&mut is_root[root], true));

        let memberships = nodes.iter_enumerated().map(|(id, node)| (node.class, id));
        let uses = nodes
            .iter_enumerated()
            .flat_map(|(id, node)| children[node.children.clone()].iter().map(move |&child| (child, id)));
        let has_rewards = nodes.iter().any(|node| node.cost < 0.0);
        let mut problem = Problem {
            members: NodesByClass::new(class_count, memberships),
            users: NodesByClass::new(class_count, uses),
            class_count,
            nodes,
            children,
            roots,
            floor: 0.0,
            names: None,
        };
        if has_rewards {
            problem.floor = problem.classes().map(|class| problem.least_cost(class).min(0.0)).sum();
        }
        problem
    }

    fn validate(&self) -> Result<(), ExtractError> {
        let unknown = |class: &ClassId| class.index() >= self.class_count;
        for (node, &Node { class, cost, ref children }) in self.nodes.iter_enumerated() {
            if unknown(&class) {
                return Err(ExtractError::UnknownClass { node, class });
            }
            if !(cost.is_finite() && cost >= LEAST_COST) {
                return Err(ExtractError::InvalidCost { node, cost });
            }
            if let Some(child) = self.children[children.clone()].iter().copied().find(unknown) {
                return Err(ExtractError::DanglingChild { node, child });
            }
        }
        match self.roots.iter().copied().find(unknown) {
            Some(root) => Err(ExtractError::UnknownRoot { root }),
            None => Ok(()),
        }
    }
}

/// A list of nodes for each class, in one allocation.
#[derive(Clone, Debug)]
struct NodesByClass {
    starts: Vec<usize>,
    nodes: Vec<NodeId>,
}

impl NodesByClass {
    /// A stable counting sort.
    fn new(class_count: usize, pairs: impl DoubleEndedIterator<Item = (ClassId, NodeId)> + Clone) -> Self {
        let mut starts = vec![0; class_count + 1];
        for (class, _) in pairs.clone() {
            starts[class.index()] += 1;
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut nodes = vec![NodeId::new(0); end];
        for (class, node) in pairs.rev() {
            starts[class.index()] -= 1;
            nodes[starts[class.index()]] = node;
        }
        Self { starts, nodes }
    }

    fn get(&self, class: ClassId) -> &[NodeId] {
        &self.nodes[self.starts[class.index()]..self.starts[class.index() + 1]]
    }
}
