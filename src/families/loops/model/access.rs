//! What statements read and write, with arrays and scalars treated alike.

use crate::analysis::recurrence::Scope;
use crate::analysis::recurrence::delinearization::Delinearization;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::{Function, InstId, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    Array(usize),
    Slot(ScalarSlot),
}

/// All of one statement's accesses to the same bytes.
pub struct Access {
    pub storage: Storage,
    /// Affine, and one for each dimension. A scalar has none.
    pub subscripts: Vec<Polynomial>,
    /// The elements that it covers in the last dimension.
    pub span: i64,
    /// The values that it reads, and those that it writes.
    pub read: Vec<InstId>,
    pub written: Vec<Value>,
    /// The loads and stores, in program order.
    pub sites: Vec<InstId>,
    /// An instance may leave these bytes alone. That orders instances all the same, but no register may stand for them.
    pub is_may_access: bool,
    /// It folds a value into its bytes, and the order of such updates does not matter.
    pub commutes: bool,
    /// Only instances at which none of these affine forms is negative make it.
    pub conditions: Vec<Polynomial>,
    pub zone: Zone,
    /// If it goes to just some of the elements that it covers.
    pub scatter: Option<Scatter>,
}

/// The instances of a statement that make an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Everywhere,
    /// All those in the statement's [interior](super::Statement::interior), and perhaps others.
    Interior,
    /// None of those.
    Border,
}

/// An address that is no affine function of the counters.
#[derive(Clone, Debug, PartialEq)]
pub struct Scatter {
    pub pointer: Value,
    /// The loops with which it changes.
    pub levels: Vec<usize>,
}

/// Everything that is reached from one base pointer, or through one table of rows.
pub struct Array {
    pub base: Value,
    /// For each table on the way to a row, the offset of its entry 0. The first dimensions of `layout` are these tables.
    pub tables: Vec<i64>,
    pub layout: Delinearization,
    /// One for each of the layout's references.
    pub sites: Vec<Site>,
    /// The earlier arrays that must be shown at run time not to overlap this one.
    pub may_alias: Vec<usize>,
    /// Rows or their lengths are looked up in it, so it must not change in any schedule.
    pub is_table: bool,
    /// Nothing is known of where it is accessed, so it counts as one element.
    pub is_unbounded: bool,
}

/// A load or a store, in those instances in which its address has one form.
pub struct Site {
    pub statement: usize,
    pub inst: InstId,
    pub writes: bool,
    /// It runs at most in the iterations of `scope` in which none of these affine forms is negative.
    pub scope: Scope,
    pub domain: Vec<Polynomial>,
}

/// A variable that takes a scalar from one statement to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScalarSlot {
    /// The latest value of an instruction. For a header phi, the value that it has or is about to get.
    Current(InstId),
    /// What a header phi of a rotated loop was in the last finished iteration.
    Last(InstId),
    /// The condition of a branch around a loop.
    Condition(InstId),
    /// A small array on the stack, by its `alloca`. Its accesses have a subscript and sites, as those of arrays do.
    Array(InstId),
}

/// How the statements use a slot.
pub struct Scalar {
    pub statements: Vec<usize>,
    /// The innermost loop of which each iteration has its own value, if a buffer could hold those.
    pub home: Option<usize>,
    /// The size of a buffer's element.
    pub bytes: u64,
    /// The same, but for an array the size of one of its own elements.
    pub unit: u64,
    /// Only the last instance of its only writer matters, and that is at the far corner of a box.
    pub final_only: bool,
}

impl Access {
    pub fn new(storage: Storage, subscripts: Vec<Polynomial>, span: i64) -> Self {
        Self {
            storage,
            subscripts,
            span,
            read: Vec::new(),
            written: Vec::new(),
            sites: Vec::new(),
            is_may_access: false,
            commutes: false,
            conditions: Vec::new(),
            zone: Zone::Everywhere,
            scatter: None,
        }
    }

    pub fn reads(&self) -> bool {
        !self.read.is_empty()
    }

    pub fn writes(&self) -> bool {
        !self.written.is_empty()
    }

    /// Whether every instance makes it, or with `in_interior` every instance there.
    pub fn is_certain(&self, in_interior: bool) -> bool {
        !self.is_may_access && (self.zone == Zone::Everywhere || self.zone == Zone::Interior && in_interior)
    }
}

impl Array {
    pub fn is_written(&self) -> bool {
        self.sites.iter().any(|site| site.writes)
    }
}

impl ScalarSlot {
    pub fn inst(self) -> InstId {
        let (Self::Current(id) | Self::Last(id) | Self::Condition(id) | Self::Array(id)) = self;
        id
    }

    pub fn ty(self, function: &Function) -> Type {
        if let Self::Condition(_) = self { Type::I1 } else { function[self.inst()].ty }
    }
}
