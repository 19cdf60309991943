//! A selection that stays free of cycles while its choices change.

use index_vec::{IndexVec, index_vec};

use crate::{ClassId, NodeId, Problem, Selection};

/// The distance between the first heights of two classes. It leaves room to move a class down
/// without moving everything beneath it.
const HEIGHT_GAP: i64 = 1 << 20;

/// The steps that each attempted change adds to a [`Fuel`].
const STEPS_PER_ATTEMPT: usize = 64;

/// A step budget that carries over from one attempt to the next, so that a rare long walk is
/// affordable while the total stays linear in the number of attempts.
#[derive(Clone)]
pub(crate) struct Fuel(usize);

impl Fuel {
    /// Enough that small problems never run out.
    pub fn new(problem: &Problem) -> Self {
        Self(4096 + 4 * problem.node_count())
    }

    pub fn refill(&mut self) {
        self.0 += STEPS_PER_ATTEMPT;
    }

    /// Spends `steps`, if that many are left.
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}

/// Invariant: every child of a chosen node has a choice too, and is lower than the node's class.
#[derive(Clone)]
pub(crate) struct AcyclicSelection<'a> {
    problem: &'a Problem,
    selection: Selection,
    heights: IndexVec<ClassId, i64>,
    /// The classes with a choice, in the order that they got their first.
    settled: Vec<ClassId>,
    /// The classes moved by the current switch, with the heights to restore if it fails.
    moved: Vec<(ClassId, i64)>,
    fuel: Fuel,
}

impl<'a> AcyclicSelection<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Self {
            problem,
            selection: Selection::new(problem),
            heights: index_vec![0; problem.class_count()],
            settled: Vec::with_capacity(problem.class_count()),
            moved: Vec::new(),
            fuel: Fuel::new(problem),
        }
    }

    pub fn choice(&self, class: ClassId) -> Option<NodeId> {
        self.selection.choice(class)
    }

    pub fn settled(&self) -> &[ClassId] {
        &self.settled
    }

    pub fn into_selection(self) -> Selection {
        self.selection
    }

    /// Whether every child of `node` has a choice.
    pub fn can_build(&self, node: NodeId) -> bool {
        let children = self.problem.children(node);
        children.iter().all(|&child| self.choice(child).is_some())
    }

    /// Makes `node`, which can be built, the first choice of its class.
    pub fn settle(&mut self, node: NodeId) {
        let class = self.problem.class_of(node);
        self.selection.choose(class, node);
        self.heights[class] = self.settled.len() as i64 * HEIGHT_GAP;
        self.settled.push(class);
    }

    /// Makes `node`, which can be built, the new choice of its settled class. Changes nothing and
    /// returns false if that closes a cycle, or if ruling one out takes too long.
    pub fn try_switch(&mut self, node: NodeId) -> bool {
        self.fuel.refill();
        self.moved.clear();
        let fits = self.lower_descendants(node).is_some();
        if fits {
            self.selection.choose(self.problem.class_of(node), node);
        } else {
            for &(class, height) in self.moved.iter().rev() {
                self.heights[class] = height;
            }
        }
        fits
    }

    /// Moves what `node` needs below its class. A cycle shows as a need to move that class too.
    fn lower_descendants(&mut self, node: NodeId) -> Option<()> {
        let top = self.problem.class_of(node);
        let mut parent = node;
        for next in 0.. {
            let ceiling = self.heights[self.problem.class_of(parent)];
            let children = self.problem.children(parent);
            self.fuel.spend(children.len())?;
            for &child in children {
                if child == top {
                    return None;
                }
                if self.heights[child] >= ceiling {
                    self.moved.push((child, self.heights[child]));
                    self.heights[child] = ceiling - 1;
                }
            }
            let Some(&(class, _)) = self.moved.get(next) else {
                break;
            };
            parent = self.choice(class)?;
        }
        Some(())
    }
}
