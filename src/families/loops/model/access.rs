//! What statements read and write, with arrays and scalars treated alike.

use crate::analysis::recurrence::Recurrence;
use crate::analysis::recurrence::delinearization::Delinearization;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::{InstId, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    Array(usize),
    Slot(ScalarSlot),
}

/// All of one statement's accesses to the same bytes.
pub struct Access {
    pub storage: Storage,
    /// Affine, and one for each dimension. With none, as for a slot, it may be anywhere in its storage.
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
}

/// Where a load or a store goes, in bytes.
pub struct Address {
    pub form: Recurrence,
    pub bytes: i64,
    /// A write under a condition counts as a write.
    pub writes: bool,
}

/// Everything that is reached from one base pointer.
pub struct Array {
    pub base: Value,
    pub layout: Delinearization,
    /// The statement and instruction behind each of the layout's references.
    pub sites: Vec<(usize, InstId)>,
    /// The earlier arrays that must be shown at run time not to overlap this one.
    pub may_alias: Vec<usize>,
}

/// A variable that takes a scalar from one statement to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScalarSlot {
    /// The latest value of an instruction. For a header phi, the value that it has or is about to get.
    Current(InstId),
    /// What a header phi of a rotated loop was in the last finished iteration.
    Last(InstId),
}

/// How the statements use a slot.
pub struct Scalar {
    pub statements: Vec<usize>,
    /// The innermost loop of which each iteration has its own value, if a buffer could hold those.
    pub home: Option<usize>,
    /// The size of a buffer's element.
    pub bytes: u64,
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
        }
    }

    pub fn reads(&self) -> bool {
        !self.read.is_empty()
    }

    pub fn writes(&self) -> bool {
        !self.written.is_empty()
    }
}

impl ScalarSlot {
    pub fn inst(self) -> InstId {
        let (Self::Current(id) | Self::Last(id)) = self;
        id
    }
}
