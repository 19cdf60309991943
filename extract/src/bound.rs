//! Lower bounds from landmarks: sets of nodes of which every answer contains one.
//!
//! Extraction is the delete-free planning problem, and this is that field's landmark cut (Helmert and
//! Domshlak, 2009). Follow the dearest path down from a root while nodes are free. The first of the classes
//! met that an answer builds must come from a node with no child among them, so those nodes are a landmark.
//! Its least cost goes from each of them into the bound, until the roots are free. Cycles need no special care.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use index_vec::{IndexVec, index_vec};

use crate::budget::Meter;
use crate::{ClassId, NodeId, Problem, Selection};

/// Stands for the cost of a node that may not be chosen.
pub(crate) const BANNED: f64 = f64::INFINITY;

#[derive(Clone)]
pub(crate) struct Landmark {
    pub nodes: Arc<[NodeId]>,
    pub cost: f64,
}

/// Invariant: an answer costs at least `value` plus what is `left` of its nodes' costs.
#[derive(Clone)]
pub(crate) struct Bound {
    pub value: f64,
    /// The dearest path under what is left, if raising stopped short.
    path: f64,
    pub left: IndexVec<NodeId, f64>,
    pub landmarks: Vec<Landmark>,
    pub roots: Vec<ClassId>,
}

/// The cheapest that the dearest path down from each class can be made, under what is left of the costs.
struct Paths<'a> {
    problem: &'a Problem,
    lengths: IndexVec<ClassId, f64>,
    /// A child of each node with the longest path, once all its children have one.
    dearest: IndexVec<NodeId, Option<ClassId>>,
    /// Costs are never negative, so their bits order as they do.
    queue: BinaryHeap<Reverse<(u64, ClassId)>>,
    steps: usize,
}

impl Bound {
    pub fn new(problem: &Problem) -> Self {
        let left = problem.nodes().map(|node| problem.cost(node)).collect();
        Self { value: 0.0, path: 0.0, left, landmarks: Vec::new(), roots: problem.roots().to_vec() }
    }

    /// No answer that it covers costs less.
    pub fn least(&self) -> f64 {
        self.value + self.path
    }

    /// Adds landmarks until the roots are free, and then returns true. It stops short once [`Self::least`] reaches
    /// `enough`, which it does if there is no answer, or when the meter is spent.
    pub fn raise(&mut self, problem: &Problem, enough: f64, meter: &mut Meter<'_>) -> bool {
        let mut paths = Paths::new(problem, &self.left);
        let mut in_zone: IndexVec<ClassId, bool> = index_vec![false; problem.class_count()];
        loop {
            meter.spend(std::mem::take(&mut paths.steps) + self.roots.len());
            let Some(&root) = self.roots.iter().max_by(|&&a, &&b| paths.lengths[a].total_cmp(&paths.lengths[b])) else {
                return true;
            };
            self.path = paths.lengths[root];
            if self.least() >= enough || self.path > 0.0 && meter.is_spent() {
                return false;
            } else if self.path == 0.0 {
                return true;
            }
            let nodes = paths.cut(root, &self.left, &mut in_zone);
            let cost = nodes.iter().map(|&node| self.left[node]).fold(BANNED, f64::min);
            self.value += cost;
            for &node in nodes.iter() {
                self.left[node] -= cost;
            }
            paths.shorten(&nodes, &self.left);
            self.landmarks.push(Landmark { nodes, cost });
        }
    }

    /// Narrows the bound to the answers that contain `node`, which is then paid for in full.
    pub fn require(&mut self, problem: &Problem, node: NodeId) {
        for landmark in self.landmarks.extract_if(.., |landmark| landmark.nodes.contains(&node)) {
            for &other in landmark.nodes.iter() {
                self.left[other] += landmark.cost;
            }
            self.value -= landmark.cost;
        }
        self.value += self.left[node];
        for &sibling in problem.members(problem.class_of(node)) {
            self.left[sibling] = BANNED;
        }
        self.left[node] = 0.0;
        self.roots.push(problem.class_of(node));
    }
}

/// The cheapest that the dearest path down from a root can be made. No answer costs less, and it takes one pass.
///
/// Negative costs are all counted, whether or not they lie on that path.
pub fn path_bound(problem: &Problem) -> f64 {
    let paths = Paths::new(problem, &problem.nodes().map(|node| problem.cost(node).max(0.0)).collect());
    problem.roots().iter().map(|&root| paths.lengths[root]).fold(0.0, f64::max).min(f64::MAX) + problem.floor()
}

pub(crate) fn or_path_bound(problem: &Problem, selection: Selection) -> Selection {
    if selection.lower_bound() == problem.floor() { selection.with_lower_bound(path_bound(problem)) } else { selection }
}

impl<'a> Paths<'a> {
    fn new(problem: &'a Problem, costs: &IndexVec<NodeId, f64>) -> Self {
        let (lengths, dearest) = (index_vec![BANNED; problem.class_count()], index_vec![None; problem.node_count()]);
        let mut paths = Self { problem, lengths, dearest, queue: BinaryHeap::new(), steps: problem.node_count() };
        let mut waiting: IndexVec<NodeId, _> = problem.nodes().map(|node| problem.children(node).len()).collect();
        for node in problem.nodes().filter(|&node| waiting[node] == 0) {
            paths.offer(node, costs[node]);
        }
        while let Some(class) = paths.next() {
            for &user in problem.users(class) {
                waiting[user] -= 1;
                if waiting[user] == 0 {
                    paths.dearest[user] = Some(class);
                    paths.offer(user, costs[user] + paths.lengths[class]);
                }
            }
        }
        paths
    }

    fn offer(&mut self, node: NodeId, length: f64) {
        let class = self.problem.class_of(node);
        if length < self.lengths[class] {
            self.lengths[class] = length;
            self.queue.push(Reverse((length.to_bits(), class)));
        }
    }

    /// The class with the shortest path among those whose users have yet to hear of it.
    fn next(&mut self) -> Option<ClassId> {
        loop {
            let Reverse((length, class)) = self.queue.pop()?;
            if length == self.lengths[class].to_bits() {
                self.steps += 4 + self.problem.users(class).len();
                return Some(class);
            }
        }
    }

    /// After some nodes have become cheaper.
    fn shorten(&mut self, nodes: &[NodeId], costs: &IndexVec<NodeId, f64>) {
        for &node in nodes.iter() {
            self.revisit(node, costs);
        }
        while let Some(class) = self.next() {
            for &user in self.problem.users(class) {
                if self.dearest[user] == Some(class) && costs[user] < BANNED {
                    self.revisit(user, costs);
                }
            }
        }
    }

    fn revisit(&mut self, node: NodeId, costs: &IndexVec<NodeId, f64>) {
        let children = self.problem.children(node).iter().copied();
        self.steps += children.len();
        self.dearest[node] = children.max_by(|&a, &b| self.lengths[a].total_cmp(&self.lengths[b]));
        self.offer(node, costs[node] + self.dearest[node].map_or(0.0, |child| self.lengths[child]));
    }

    /// A landmark for `root`, whose path is not free. None of its nodes is free either.
    fn cut(
        &mut self,
        root: ClassId,
        costs: &IndexVec<NodeId, f64>,
        in_zone: &mut IndexVec<ClassId, bool>,
    ) -> Arc<[NodeId]> {
        let (problem, mut zone, mut nodes, mut next) = (self.problem, vec![root], Vec::new(), 0);
        in_zone[root] = true;
        while let Some(&class) = zone.get(next) {
            next += 1;
            self.steps += problem.members(class).len();
            for &node in problem.members(class).iter().filter(|&&node| costs[node] < BANNED) {
                match self.dearest[node] {
                    None if !problem.children(node).is_empty() => {}
                    Some(child) if costs[node] == 0.0 => {
                        if !problem.children(node).iter().any(|&child| in_zone[child]) {
                            in_zone[child] = true;
                            zone.push(child);
                        }
                    }
                    _ => nodes.push(node),
                }
            }
        }
        nodes.retain(|&node| !problem.children(node).iter().any(|&child| in_zone[child]));
        for class in zone {
            in_zone[class] = false;
        }
        nodes.into()
    }
}
