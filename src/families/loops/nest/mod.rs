//! An affine loop nest, as statements over integer domains, and its recognition in IR.
//!
//! Recognition has three steps, none of which uses isl: [`shape`] finds the loops, their bounds and
//! the statements between them, [`memory`] what each statement touches, and [`scalars`] how values
//! pass between statements. What cannot be proved becomes an [`Assumption`], to be tested at run time.

mod closed;
mod facts;
mod memory;
mod scalars;
mod shape;
mod subscripts;

use std::collections::{BTreeMap, BTreeSet};

pub use closed::Closed;
pub use facts::Facts;
use rustc_hash::{FxHashMap, FxHashSet};
pub use subscripts::Grid;

use crate::analysis::loops::LoopId;
use crate::analysis::polynomial::{Polynomial, Variable};
use crate::ir::{BlockId, InstId, Value};

/// The deepest nest. Of a deeper one, the inner loops are taken.
pub const MAX_DEPTH: usize = 6;

/// Why a nest is left alone.
pub type Refusal = &'static str;

/// The level whose body holds something, or `None` outside the nest.
pub type Scope = Option<usize>;

#[derive(Default)]
pub struct Nest {
    /// The loops, each before those inside it. Level `n` has `Variable::Counter(n)`.
    pub levels: Vec<Level>,
    /// The outermost loops, and the statements between them.
    pub body: Vec<Item>,
    /// In program order. The first runs before the nest and the last after it; neither is scheduled.
    pub statements: Vec<Statement>,
    /// Integers from before the nest, read as signed.
    pub parameters: Vec<Value>,
    pub assumptions: BTreeSet<Assumption>,
    /// The header phis that are functions of the counters.
    pub inductions: FxHashMap<InstId, Closed>,
    pub arrays: Vec<Array>,
    /// Why the instances must keep their order, if they must. There are then no arrays.
    pub ordered: Option<Refusal>,
    /// The values that are used after the nest.
    pub results: Vec<InstId>,
    /// The branches that are assumed to go one way, each with that successor.
    pub decided: FxHashMap<BlockId, BlockId>,
    /// Every block of the original loops, in reverse postorder.
    pub blocks: Vec<BlockId>,
    /// What stands for a parameter in estimates.
    pub assumed_extent: f64,
}

/// A loop. Its counter goes up by one from `lower` for as long as `test` is not negative.
pub struct Level {
    pub id: LoopId,
    /// The levels around it, outermost first, then itself.
    pub path: Vec<usize>,
    pub header: BlockId,
    /// The only block that enters the loop.
    pub entering: BlockId,
    pub latch: BlockId,
    /// The only block that leaves the loop: the latch if it is rotated, and else the header.
    pub exiting: BlockId,
    pub lower: Polynomial,
    pub test: Polynomial,
    pub body: Vec<Item>,
    pub constant_trips: Option<i64>,
    /// Estimates, of the trip count and of the counter halfway.
    pub trips: f64,
    pub middle: f64,
}

impl Level {
    /// Whether a bound depends on an outer counter, with a slope other than one.
    pub fn is_steep(&self) -> bool {
        [&self.lower, &self.test].into_iter().any(|bound| {
            let is_unit = |counter: usize| matches!(bound.slope(counter).as_constant(), Some(1 | -1));
            bound.counters().any(|counter| Some(&counter) != self.path.last()) && !bound.counters().all(is_unit)
        })
    }
}

#[derive(Clone, Copy)]
pub enum Item {
    Statement(usize),
    Level(usize),
}

/// The code between two loop boundaries: blocks with one entry, one exit and no cycle.
#[derive(Default)]
pub struct Statement {
    pub scope: Scope,
    /// In reverse postorder. A statement that only sets phis has none.
    pub blocks: Vec<BlockId>,
    /// The instructions of `blocks` that a copy needs, without terminators.
    pub needed: FxHashSet<InstId>,
    /// The values that a copy makes on entry, operands first.
    pub inputs: Vec<(InstId, Input)>,
    /// The cells that it sets, all at once, at its end.
    pub outputs: Vec<(Cell, Value)>,
    /// The loads and stores whose addresses have a closed form.
    pub accesses: BTreeMap<InstId, Access>,
    pub has_effects: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// Rebuilt from [`Nest::inductions`].
    Induction,
    /// Computed again from its operands.
    Recomputed,
    Read(Cell),
}

/// A variable that takes a scalar from one statement to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    /// The latest value of an instruction. For a header phi, the value that it has or is about to get.
    Current(InstId),
    /// What a header phi of a rotated loop was in the last finished iteration.
    Last(InstId),
}

pub struct Access {
    pub address: Closed,
    pub bytes: i64,
    /// A write under a condition counts as a write.
    pub writes: bool,
}

/// Everything that is reached from one base pointer.
pub struct Array {
    pub base: Value,
    pub grid: Grid,
    /// The statement and instruction behind each of the grid's references.
    pub sites: Vec<(usize, InstId)>,
    /// The earlier arrays that must be shown at run time not to overlap this one.
    pub rivals: Vec<usize>,
}

/// A claim that a polynomial stays within bounds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    pub scope: Scope,
    /// Also for the counter value that ends the innermost loop of `scope`.
    pub through_exit: bool,
    pub value: Polynomial,
    pub min: i64,
    pub max: i64,
}

impl Nest {
    pub fn recognise(facts: &Facts<'_>, root: LoopId, assumed_extent: f64) -> Result<Self, Refusal> {
        let mut reader = closed::Reader::new(facts, root, Self { assumed_extent, ..Self::default() });
        shape::read(&mut reader)?;
        memory::read(&mut reader);
        let mut nest = reader.nest;
        scalars::connect(facts, &mut nest)?;
        Ok(nest)
    }

    pub fn path(&self, scope: Scope) -> &[usize] {
        scope.map_or(&[], |level| &self.levels[level].path)
    }

    /// The levels around a statement.
    pub fn loops_of(&self, statement: usize) -> &[usize] {
        self.path(self.statements[statement].scope)
    }

    /// The statements inside the loops that do something.
    pub fn scheduled(&self) -> impl Iterator<Item = usize> {
        (1..self.statements.len() - 1).filter(|&index| !self.statements[index].is_idle())
    }

    /// A typical value.
    pub fn estimate(&self, polynomial: &Polynomial) -> f64 {
        polynomial.evaluate(|variable| match variable {
            Variable::Parameter(_) => self.assumed_extent,
            Variable::Counter(level) => self.levels[level].middle,
        })
    }

    /// Whether control can go from a block to its successor, given the assumptions.
    pub fn takes(&self, from: BlockId, to: BlockId) -> bool {
        self.decided.get(&from).is_none_or(|&taken| taken == to)
    }
}

impl Level {
    pub fn is_rotated(&self) -> bool {
        self.exiting == self.latch
    }
}

impl Statement {
    pub fn is_idle(&self) -> bool {
        !self.has_effects && self.outputs.is_empty()
    }

    pub fn reads(&self) -> impl Iterator<Item = Cell> {
        self.inputs.iter().filter_map(|&(_, input)| if let Input::Read(cell) = input { Some(cell) } else { None })
    }
}

impl Cell {
    pub fn inst(self) -> InstId {
        let (Self::Current(id) | Self::Last(id)) = self;
        id
    }
}
