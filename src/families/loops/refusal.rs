//! Why a loop is left alone.

use crate::error::Error;
use crate::ir::InstId;
use crate::poly::affine::NotAffine;
use crate::poly::isl::IslError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    pub reason: Reason,
    /// The instruction that stood in the way. `None` if the reason is about the nest as a whole.
    pub culprit: Option<InstId>,
}

/// In the order of the steps that give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("the cost model asks for no change to loops, as it does on a GPU")]
    NoChangeWanted,
    #[error("the cost model does not describe its processor")]
    UnknownProcessor,
    #[error("a schedule is forced on a loop inside it")]
    ForcedInside,
    #[error("its own order is forced")]
    OwnOrderForced,

    #[error("it is too large")]
    TooLarge,
    #[error("it has several entries or back edges")]
    SeveralEntries,
    #[error("it does not have exactly one exit")]
    SeveralExits,
    #[error("it exits from the middle")]
    ExitInMiddle,
    #[error("its control flow is not a sequence of loops and statements")]
    IrregularControl,
    #[error("a pragma or an earlier pass has settled its form")]
    Settled,
    #[error("it has an instruction that cannot be copied")]
    NotCopyable,
    #[error("its exit test is not an affine function of the counters")]
    ExitNotAffine,
    #[error("the branches around an inner loop do not nest")]
    TangledGuard,
    #[error("it has a check that cannot be made ahead of the loops")]
    CheckNotAffine,
    #[error("its header does more than test the counter")]
    BusyHeader,
    #[error("the code for a failed check rejoins the program")]
    HandlerRejoins,
    #[error("it uses a value from a branch that is assumed not to run")]
    ValueFromDeadBranch,
    #[error("a bound or a base pointer cannot safely be loaded ahead of the loops")]
    UnsafeToHoist,

    #[error("it calls a function that may have any effect")]
    UnknownCall,
    #[error("it has a volatile or atomic operation")]
    VolatileOrAtomic,
    #[error("it may access the `errno` that its calls set")]
    AccessesErrno,
    #[error("its last math call to fail decides `errno`, unless built with `-fno-math-errno`")]
    OrderDecidesErrno,
    #[error("an address is not an affine function of the counters, and may lie in another array")]
    AddressNotAffine,
    #[error("a table of rows may change, or is read only under a condition")]
    UnsafeTable,
    #[error("an address does not split into affine subscripts")]
    SubscriptsNotAffine,
    #[error("it touches too many arrays")]
    TooManyArrays,
    #[error("pointers into different address spaces may overlap")]
    MixedAddressSpaces,

    #[error("its nests share no array")]
    NoSharedArray,
    #[error("its bounds are large multiples of outer counters")]
    SteepBounds,
    #[error("its function has had its share of the search")]
    AllowanceSpent,
    #[error("its index arithmetic may wrap in a way that cannot be tested")]
    UntestableWrap,
    #[error("it has no effect")]
    NoEffect,
    #[error("it is too small to gain from another order")]
    TooSmall,
    #[error("no order could be much faster than its own")]
    NearlyIdeal,
    #[error("LLVM vectorizes it for a stride of one, and would not do so for new loops")]
    VersionedOnStride,
    #[error("no cheaper order was found within its budget")]
    SearchOverBudget,
    #[error("no order that keeps its dependences is cheaper")]
    NoCheaperLegalOrder,
    #[error("no rule gives a cheaper form")]
    NoCheaperForm,

    #[error("a bound or a subscript multiplies variables")]
    FormNotAffine,
    #[error("its analysis ran over budget")]
    AnalysisOverBudget,
    #[error("its assumptions on bounds and subscripts can never hold")]
    ImpossibleAssumptions,
    #[error("it would keep its order, and so gain too little for a second copy")]
    NotWorthACopy,
    #[error("the bounds of its new loops are too large")]
    BoundsTooLarge,
    #[error("its buffers would not fit the stack")]
    BuffersTooLarge,
    #[error("the run-time test would cost more than it gains")]
    CheckTooCostly,
    #[error("its new loops cannot be lowered")]
    NotLowerable,
    #[error("the new code would be larger")]
    CodeWouldGrow,
}

/// Why a search ended without a schedule. A refusal becomes a note, and an error ends the run.
#[derive(Debug)]
pub enum Failure {
    Refused(Refusal),
    Error(Error),
}

impl Reason {
    /// Whether it weighs the nest as a whole, and so has weighed the orders of the inner loops too.
    pub fn is_verdict_of_search(self) -> bool {
        use Reason::*;
        matches!(self, AllowanceSpent | TooSmall | NearlyIdeal | SearchOverBudget | NoCheaperLegalOrder | NoCheaperForm)
    }

    pub fn at(self, culprit: InstId) -> Refusal {
        Refusal { reason: self, culprit: Some(culprit) }
    }
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        Self { reason, culprit: None }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Reason> for Failure {
    fn from(reason: Reason) -> Self {
        Self::Refused(reason.into())
    }
}

impl From<NotAffine> for Failure {
    fn from(_: NotAffine) -> Self {
        Reason::FormNotAffine.into()
    }
}

impl From<IslError> for Failure {
    fn from(error: IslError) -> Self {
        match error {
            IslError::OverBudget | IslError::LargeConstant => Reason::AnalysisOverBudget.into(),
            IslError::Internal(message) => Self::Error(Error::Internal(message)),
        }
    }
}
