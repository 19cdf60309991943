//! The new loops, with everything decided but their instructions.

use std::collections::BTreeMap;

use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::{Guard, ScalarSlot};
use crate::ir::InstId;
use crate::poly::expr::{Expr, Operator};

/// The counter that stands for the coordinate of any one lane of a vector. Those of loops are smaller.
pub const LANE: usize = 1 << 12;

/// Its forms are affine in the parameters and the counters of the new loops.
pub enum Code {
    For(Box<ForLoop>),
    /// Runs `then` where none of `tests` is negative, and all of `guards` hold.
    If {
        tests: Vec<Polynomial>,
        guards: Vec<GuardTest>,
        then: Box<Code>,
        otherwise: Box<Code>,
    },
    Block(Vec<Code>),
    Instance(Instance),
    /// Runs `fill`, which sets the panel for a read, and then `body`.
    Pack {
        read: usize,
        fill: Box<Code>,
        body: Box<Code>,
    },
    /// Copies the element that an instance reads from its array to its one panel.
    Fill(Instance),
    /// Runs `body` with some elements in registers: they are loaded before it and stored after it.
    Hold {
        registers: Vec<Register>,
        body: Box<Code>,
    },
    /// Only runs `body`. It claims that those are the instances at which `clock` shows `time`, for the final check
    /// to prove.
    At {
        clock: Clock,
        time: Polynomial,
        body: Box<Code>,
    },
}

/// A guard, as some instances see it. It may be tested where there is no such instance, and then gives any answer.
#[derive(Clone, PartialEq)]
pub struct GuardTest {
    pub guard: Guard,
    /// Its place in its slot's buffer, if there is one.
    pub index: Option<Polynomial>,
}

/// What orders the iterations of a loop, or the parts of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    /// The place of a statement in a `seq`.
    Sequence,
    /// A coordinate over `step`, rounded down.
    Walk { coordinate: usize, step: i64 },
}

/// Its counter goes up by one, and takes the values of both ends.
pub struct ForLoop {
    pub counter: usize,
    pub first: Bound,
    pub last: Bound,
    pub body: Code,
    /// What stays in registers throughout. A loop that does not run neither loads nor stores them.
    pub resident: Vec<Register>,
    /// No iteration touches memory that another writes.
    pub is_parallel: bool,
    pub left_to_llvm: Finishing,
    pub pace: Pace,
}

/// Which iterations of a loop may run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    InOrder,
    /// Any, but as far as a wavefront inside it allows.
    Threads,
    /// Each waits for those with no greater counter, in all earlier iterations of the loop around it.
    Wavefront,
    /// All, operation by operation.
    Lanes,
}

/// An end of a loop.
#[derive(Clone)]
pub enum Bound {
    /// Rounded down. The divisor is positive.
    Quotient(Polynomial, i64),
    Least(Vec<Bound>),
    Greatest(Vec<Bound>),
}

/// What LLVM should still do to a loop. Each step multiplies its code, and the time that takes to compile.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finishing {
    /// It runs only a few times.
    Nothing,
    /// Vectors would be slower.
    Unroll,
    /// It has a small share of the instances.
    Vectorize,
    #[default]
    VectorizeAndUnroll,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub statement: usize,
    /// The values of its old counters, outermost first.
    pub counters: Vec<Polynomial>,
    /// It lies in its statement's interior.
    pub in_interior: bool,
    /// Its place in the buffer of each slot that has one.
    pub buffer_indices: BTreeMap<ScalarSlot, Polynomial>,
    /// The accesses that go to a register instead of memory.
    pub registers: BTreeMap<Site, usize>,
    /// The loads that go to a panel, each with the number of its read and its place there.
    pub panels: BTreeMap<Site, (usize, Polynomial)>,
    /// With these it stands for several instances, and its forms have [`LANE`].
    pub lanes: Option<Lanes>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lanes {
    pub coordinate: usize,
    /// Its value in the first lane.
    pub start: Polynomial,
    pub width: i64,
    /// A lane is active if none of these is negative. Each has a slope of 1 or -1, and some lane is always active.
    pub mask: Vec<Polynomial>,
}

/// A part of an index: the number of a step within its block.
#[derive(Clone, Copy)]
pub struct Digit {
    pub coordinate: usize,
    pub block: i64,
    pub step: i64,
}

/// The copies of an expanded slot.
#[derive(Clone)]
pub struct Buffer {
    /// The block of its home's coordinates that it holds.
    pub block: Vec<i64>,
    /// The coordinate along which vectors go through it. If the slot is an array, each element has its copies together.
    pub lanes: Option<usize>,
}

impl Lanes {
    /// The forms that are not negative in the active lanes.
    pub fn bounds(&self) -> Option<Vec<Polynomial>> {
        let place = Polynomial::counter(LANE).plus(-1, &self.start)?;
        Some([&[place.scaled(-1)?.offset(self.width - 1)?, place], &self.mask[..]].concat())
    }
}

impl Buffer {
    /// The most significant first.
    pub fn digits(&self) -> Vec<Digit> {
        let digit = |(coordinate, &block): (usize, &i64)| (block != 1).then_some(Digit { coordinate, block, step: 1 });
        let mut digits = Vec::from_iter(self.block.iter().enumerate().filter_map(digit));
        digits.sort_by_key(|digit| Some(digit.coordinate) == self.lanes);
        digits
    }
}

impl Instance {
    /// With a counter at zero.
    pub fn without(mut self, counter: usize) -> Self {
        let indices = self.buffer_indices.values_mut().chain(self.panels.values_mut().map(|(_, index)| index));
        for form in self.counters.iter_mut().chain(indices) {
            *form = form.without(counter);
        }
        self
    }
}

/// Where a statement touches memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Access(InstId),
    Buffer(ScalarSlot),
}

pub struct Register {
    pub number: usize,
    /// Whose address it stands for.
    pub instance: Instance,
    pub site: Site,
    pub is_loaded: bool,
    pub is_stored: bool,
}

impl Code {
    pub const NOTHING: Self = Self::Block(Vec::new());

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Block(parts) if parts.is_empty())
    }

    pub fn sequence(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Block(parts.into_iter().filter(|part| !part.is_nothing()).collect())
    }

    pub fn choice(tests: Vec<Polynomial>, then: Self, otherwise: Self) -> Self {
        Self::guarded(tests, Vec::new(), then, otherwise)
    }

    pub fn guarded(tests: Vec<Polynomial>, guards: Vec<GuardTest>, then: Self, otherwise: Self) -> Self {
        if tests.is_empty() && guards.is_empty() || then.is_nothing() && otherwise.is_nothing() {
            return then;
        }
        Self::If { tests, guards, then: Box::new(then), otherwise: Box::new(otherwise) }
    }

    /// The instances that run whenever it does, and in no loop.
    pub fn straight_instances(&self) -> Vec<&Instance> {
        match self {
            Self::Instance(instance) => vec![instance],
            Self::At { body, .. } | Self::Hold { body, .. } => body.straight_instances(),
            Self::Block(parts) => parts.iter().flat_map(Self::straight_instances).collect(),
            Self::For(_) | Self::If { .. } | Self::Fill(_) | Self::Pack { .. } => Vec::new(),
        }
    }

    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Instance(_) | Self::Fill(_) => Vec::new(),
            Self::For(own) => vec![&own.body],
            Self::If { then: first, otherwise: second, .. } | Self::Pack { fill: first, body: second, .. } => {
                vec![first, second]
            }
            Self::Block(parts) => parts.iter().collect(),
            Self::At { body, .. } | Self::Hold { body, .. } => vec![body],
        }
    }

    pub fn has_lanes(&self) -> bool {
        match self {
            Self::Instance(instance) | Self::Fill(instance) => instance.lanes.is_some(),
            _ => self.parts().into_iter().any(Self::has_lanes),
        }
    }

    pub fn at(clock: Clock, time: Polynomial, body: Self) -> Self {
        if body.is_nothing() { body } else { Self::At { clock, time, body: Box::new(body) } }
    }
}

impl From<&Bound> for Expr {
    fn from(bound: &Bound) -> Self {
        match bound {
            Bound::Quotient(dividend, divisor) => {
                Self::Apply(Operator::FloorDiv, vec![dividend.into(), Self::Int(*divisor)])
            }
            Bound::Least(ends) => Self::Apply(Operator::Min, ends.iter().map(Self::from).collect()),
            Bound::Greatest(ends) => Self::Apply(Operator::Max, ends.iter().map(Self::from).collect()),
        }
    }
}
