//! An affine loop nest, as statements over integer domains, and its recognition in IR.
//!
//! No step of recognition uses isl. [`shape`] finds the loops, their bounds and the statements between
//! them, [`memory`] what each statement touches, [`invariants`] what moves ahead of the loops, and
//! [`scalars`] how values pass between statements. What cannot be proved becomes an [`Assumption`], to
//! be tested at run time.

mod closed;
mod coalesce;
mod exits;
mod facts;
mod guards;
mod invariants;
mod memory;
mod scalars;
mod shape;
mod split;
mod subscripts;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::ir::{BlockId, InstId, Value};
use closed::Reader;
use invariants::Hoisting;

pub use closed::Closed;
pub use facts::Facts;
pub use invariants::Stage;
pub use shape::follower;
pub use subscripts::Grid;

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
    /// Integers from before the nest or in `hoisted`, read as signed.
    pub parameters: Vec<Value>,
    /// The parameters that are pointers instead, each standing for its distance from another.
    pub distances: FxHashMap<usize, Distance>,
    pub assumptions: BTreeSet<Assumption>,
    /// The header phis that are functions of the counters.
    pub inductions: FxHashMap<InstId, Closed>,
    /// What counters and the like are once their loops have ended.
    pub exit_values: Vec<Closed>,
    /// The instructions that the run-time test runs in place of the statements, each with the first that equals it.
    pub hoisted: FxHashMap<InstId, InstId>,
    /// The order in which it runs those firsts.
    pub stages: Vec<Stage>,
    /// Hoisted loads, each with the base of an array that must be shown at run time not to hold what it reads.
    pub watched: BTreeSet<(InstId, Value)>,
    pub arrays: Vec<Array>,
    /// Why the instances must keep their order, if they must. There are then no arrays.
    pub ordered: Option<Refusal>,
    /// The values that are used after the nest.
    pub results: Vec<InstId>,
    /// The branches that are assumed to go one way, each with that successor.
    pub decided: FxHashMap<BlockId, BlockId>,
    /// The edges by which a failed check leaves the nest, and the blocks that nothing else leads to.
    pub failures: Vec<(BlockId, BlockId)>,
    pub handlers: Vec<BlockId>,
    /// Every block of the original loops, in reverse postorder.
    pub blocks: Vec<BlockId>,
    /// What stands for a parameter in estimates.
    pub assumed_extent: f64,
}

/// A count of steps of some bytes from a pointer. The run-time test shows that it is a whole number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Distance {
    pub from: Value,
    pub step: i64,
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
    /// For a rotated loop that is skipped when it is empty: its results, each with what then stands for it.
    pub defaults: Option<Vec<(InstId, Value)>>,
    pub constant_trips: Option<i64>,
    /// Estimates, of the trip count and of the counter halfway.
    pub trips: f64,
    pub middle: f64,
}

impl Level {
    /// Whether its bounds are the same in all iterations of the loops around it.
    pub fn is_rectangular(&self) -> bool {
        self.lower.counters().chain(self.test.counters()).all(|counter| Some(&counter) == self.path.last())
    }

    /// The steepest slope in a bound that depends on an outer counter, or 1.
    pub fn steepness(&self) -> u64 {
        let slanted = [&self.lower, &self.test]
            .into_iter()
            .filter(|bound| bound.counters().any(|counter| Some(&counter) != self.path.last()));
        let slopes =
            slanted.flat_map(|bound| bound.counters().filter_map(|counter| bound.slope(counter).as_constant()));
        slopes.map(i64::unsigned_abs).max().unwrap_or(1)
    }
}

#[derive(Clone, Copy)]
pub enum Item {
    Statement(usize),
    Level(usize),
}

/// The code between two loop boundaries, or a run of it: blocks with one entry, one exit and no cycle.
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
    /// Rebuilt from this one of [`Nest::exit_values`].
    ExitValue(usize),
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
    /// Each of `roots` is the [`follower`] of the one before.
    pub fn recognise(facts: &Facts<'_>, roots: &[LoopId], assumed_extent: f64) -> Result<Self, Refusal> {
        let new_reader = |hoisting| Reader::new(facts, roots, Self { assumed_extent, ..Self::default() }, hoisting);
        let is_single = facts.children(roots[0]).next().is_none();
        let mut reader = new_reader(if is_single { Hoisting::Nothing } else { Hoisting::Loads });
        match Self::read(&mut reader) {
            Ok(()) => Ok(reader.nest),
            Err(reason) if reader.has_hoisted_loads() => {
                let mut reader = new_reader(Hoisting::Arithmetic);
                Self::read(&mut reader).map(|()| reader.nest).map_err(|_| reason)
            }
            Err(reason) => Err(reason),
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<(), Refusal> {
        shape::read(reader)?;
        memory::read(reader);
        reader.hoisting = Hoisting::Nothing;
        let recomputed = scalars::recomputable(reader)?;
        guards::relax(reader, &recomputed);
        invariants::settle(reader)?;
        split::run(reader, &recomputed);
        memory::group(reader)?;
        exits::find_results(reader)?;
        scalars::connect(reader, &recomputed)?;
        coalesce::run(reader.facts, &mut reader.nest);
        Ok(())
    }

    /// The instructions from whose values a parameter is made.
    pub fn sources(&self, parameter: usize) -> impl Iterator<Item = InstId> {
        let from = self.distances.get(&parameter).map(|distance| distance.from);
        from.into_iter().chain([self.parameters[parameter]]).filter_map(Value::as_inst)
    }

    /// The outermost loops.
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = &Level> {
        self.levels.iter().filter(|level| level.path.len() == 1)
    }

    /// Whether each outermost loop shares an array with another.
    pub fn shares_arrays(&self) -> bool {
        let root_of = |&(statement, _): &(usize, InstId)| self.loops_of(statement).first().copied();
        let users = self.arrays.iter().map(|array| array.sites.iter().filter_map(root_of).collect::<BTreeSet<_>>());
        users.filter(|users| users.len() > 1).flatten().collect::<BTreeSet<_>>().len() == self.roots().count()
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

    /// Whether its body runs at least once in every iteration of the loop around it.
    pub fn always_runs(&self) -> bool {
        self.is_rotated() && self.defaults.is_none()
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
