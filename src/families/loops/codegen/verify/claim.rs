//! What the final check is given, and what it can find.

use std::collections::BTreeSet;

use crate::error::Error;
use crate::families::loops::codegen::code::{Clock, Code, Pace};
use crate::families::loops::codegen::memory::Memory;
use crate::families::loops::model::{Nest, ScalarSlot};
use crate::families::loops::refusal::Failure;
use crate::families::loops::schedule::Map;
use crate::poly::affine::Affine;

/// That `code` does what `nest` does.
pub struct Claim<'a> {
    pub nest: &'a Nest,
    pub code: &'a Code,
    /// What the clocks of each statement measure. Wrong maps can only make the check fail.
    pub maps: Vec<&'a Map>,
    pub memory: &'a Memory,
    /// If not, nothing keeps arrays apart at run time, and so all instances must keep their order.
    pub is_reordered: bool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Violation {
    #[error("a part of the new code has no time")]
    Untimed,
    #[error("the parts of a loop overlap, or are out of order")]
    OutOfOrder,
    #[error("S{0} runs outside its domain")]
    Stray(usize),
    #[error("S{0} runs as in its interior where it is on a border")]
    OnBorder(usize),
    #[error("S{0} runs without its guards, or under those of another instance")]
    Misguarded(usize),
    #[error("S{0} runs at another time than it claims")]
    Mistimed(usize),
    #[error("an instance of S{0} may run twice")]
    Repeated(usize),
    #[error("an instance of S{0} never runs")]
    Missed(usize),
    #[error("a dependence is reversed")]
    Reversed,
    #[error("S{0} uses the wrong element of a buffer")]
    WrongElement(usize),
    #[error("a scalar of S{0} is overwritten while it is still needed")]
    Overwritten(usize),
    #[error("instances of S{0} and S{1} that depend on each other may run at once")]
    Concurrent(usize, usize),
    #[error("S{0} reads a panel that is not there, or an element that was written since it was packed")]
    Stale(usize),
}

/// The clocks around a call of a statement, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp {
    pub statement: usize,
    pub ticks: Vec<Tick>,
}

pub type Timestamps = BTreeSet<Timestamp>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick {
    pub clock: Clock,
    /// The statement's place in a sequence. 0 for a walk, whose time depends on the instance.
    pub place: i128,
    pub pace: Pace,
}

impl Claim<'_> {
    fn map(&self, statement: usize) -> Option<&Map> {
        self.maps.iter().copied().find(|map| map.statement == statement)
    }

    /// A coordinate of a statement, in the statement's counters.
    pub fn coordinate(&self, statement: usize, coordinate: usize) -> Result<Affine, Failure> {
        let axis = self.map(statement).and_then(|map| map.axes.get(coordinate));
        Ok(Affine::try_from(&axis.ok_or(Violation::Mistimed(statement))?.value)?)
    }

    /// The loop whose iterations are said to have a value of a slot each. `None` if all instances share one.
    pub fn home(&self, slot: ScalarSlot) -> Option<usize> {
        let scalar = &self.nest.scalars[&slot];
        scalar.home.filter(|_| scalar.statements.iter().all(|&user| self.map(user).is_some_and(|map| map.expanded)))
    }
}

impl From<Violation> for Failure {
    fn from(violation: Violation) -> Self {
        Self::Error(Error::Internal(format!("a schedule failed the final dependence check: {violation}")))
    }
}

/// `Ok` if something `holds`.
pub fn require(holds: bool, otherwise: Violation) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
