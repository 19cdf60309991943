//! A nest, or a run of consecutive nests.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Array, Scalar, ScalarSlot};
use super::estimates::Estimates;
use super::statement::Statement;
use super::tree::LoopTree;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::analysis::recurrence::{Assumption, CountedLoop, CountedLoops, Parameter, Recurrence};
use crate::families::loops::refusal::Refusal;
use crate::ir::{BlockId, InstId, Value};

pub struct Nest {
    pub loops: CountedLoops,
    /// Made of values from before the nest, or of `hoisted` ones.
    pub parameters: Vec<Parameter>,
    /// The model is true of the code where these hold, and where each statement has an instance.
    pub assumptions: BTreeSet<Assumption>,
    /// In program order. The first runs before the nest and the last after it; neither is scheduled.
    pub statements: Vec<Statement>,
    pub tree: LoopTree,
    pub arrays: Vec<Array>,
    pub scalars: BTreeMap<ScalarSlot, Scalar>,
    /// Why the instances must keep their order, if they must. There are then no arrays.
    pub ordered: Option<Refusal>,
    /// The operations of commuting updates. In another order their partial results may overflow.
    pub reductions: FxHashSet<InstId>,
    /// The header phis that are functions of the counters.
    pub inductions: FxHashMap<InstId, Recurrence>,
    /// What counters and the like are once their loops have ended.
    pub exit_values: Vec<Recurrence>,
    pub hoisted: Hoisted,
    pub origin: Origin,
    pub estimates: Estimates,
}

/// The invariant instructions that the run-time check runs in place of the statements.
pub struct Hoisted {
    /// Each with the first that equals it.
    pub firsts: FxHashMap<InstId, InstId>,
    /// The order in which those firsts run.
    pub stages: Vec<Stage>,
    /// Loads, each with the base of an array that must be shown at run time not to hold what it reads.
    pub watched: BTreeSet<(InstId, Value)>,
}

/// Instructions that the run-time check may run once some loops are known to be entered.
#[derive(Default)]
pub struct Stage {
    pub levels: BTreeSet<usize>,
    /// Under these, the original gets as far as the loads. All are affine.
    pub assumptions: BTreeSet<Assumption>,
    /// Operands first.
    pub insts: Vec<InstId>,
}

/// The original code, and its ways out.
pub struct Origin {
    /// In reverse postorder.
    pub blocks: Vec<BlockId>,
    /// The branches that are assumed to go one way, each with that successor.
    pub decided: FxHashMap<BlockId, BlockId>,
    /// The edges by which a failed check leaves the nest, and the blocks that nothing else leads to.
    pub failures: Vec<(BlockId, BlockId)>,
    pub handlers: Vec<BlockId>,
    /// The values that are used after the nest.
    pub results: Vec<InstId>,
}

impl Nest {
    /// The outermost loops.
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = &CountedLoop> {
        self.loops.iter().filter(|own| own.outer().is_none())
    }

    /// The loops around a statement.
    pub fn loops_of(&self, statement: usize) -> &[usize] {
        self.loops.path(self.statements[statement].scope)
    }

    /// The statements inside the nest that do something.
    pub fn scheduled(&self) -> impl Iterator<Item = usize> {
        (1..self.statements.len() - 1).filter(|&index| !self.statements[index].is_idle())
    }

    /// Whether each outermost loop shares an array with another.
    pub fn shares_arrays(&self) -> bool {
        let root_of = |&(statement, _): &(usize, InstId)| self.loops_of(statement).first().copied();
        let users = self.arrays.iter().map(|array| array.sites.iter().filter_map(root_of).collect::<BTreeSet<_>>());
        users.filter(|users| users.len() > 1).flatten().collect::<BTreeSet<_>>().len() == self.roots().count()
    }

    /// The parameters that domains, subscripts and assumptions mention, in order.
    pub fn bounded_parameters(&self) -> Vec<usize> {
        let domains = self.statements.iter().flat_map(|statement| &statement.domain);
        let addresses = self.statements.iter().flat_map(|statement| statement.addresses.values());
        let forms = domains
            .chain(addresses.map(|address| &address.form.value))
            .chain(self.assumptions.iter().map(|assumption| &assumption.value));
        let variables = forms.flat_map(Polynomial::terms).flat_map(|(monomial, _)| monomial);
        let parameters = variables
            .filter_map(|&variable| if let Variable::Parameter(index) = variable { Some(index) } else { None });
        BTreeSet::from_iter(parameters).into_iter().collect()
    }

    /// Whether a statement's write of a slot matters only in the last iteration of its loop.
    pub fn is_partial_write(&self, statement: usize, slot: ScalarSlot) -> bool {
        let Some(level) = self.statements[statement].scope else { return false };
        let is_outside = |&other: &usize| other == statement || !self.loops_of(other).contains(&level);
        self.scalars[&slot].statements.iter().all(is_outside)
            && !self.statements[statement].reads().any(|read| read == slot)
    }
}

impl Origin {
    /// Whether control can go from a block to its successor, given the assumptions.
    pub fn takes(&self, from: BlockId, to: BlockId) -> bool {
        self.decided.get(&from).is_none_or(|&taken| taken == to)
    }
}
