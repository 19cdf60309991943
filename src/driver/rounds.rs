//! The table of rounds, which the library, the command and the pass plugin all follow.

use crate::engine::family::Family;
use crate::families::{enqueue, globalize, layout, lds, loops, scalar};

/// One family's turn on a module.
pub struct Round {
    /// What [`Inspection::print_after`](crate::Inspection::print_after) calls it.
    pub name: &'static str,
    /// When it runs inside a compiler.
    pub stage: Stage,
    pub(crate) family: &'static Family,
    /// It tries its edits through LLVM's pipeline first. Only such a round may edit code from which LLVM is still to
    /// decide the mode of an OpenMP kernel.
    pub(crate) rehearses: bool,
}

/// The rounds in order. A family that runs again sees only the functions that changed since.
pub static ROUNDS: [Round; 7] = [
    // A block's handle changes which kernels reach which variables.
    Round { name: "enqueue", stage: Stage::Enqueue, family: &enqueue::FAMILY, rehearses: false },
    // It must see the runtime's calls as the front end made them.
    Round { name: "globalize", stage: Stage::Globalize, family: &globalize::FAMILY, rehearses: true },
    // Copied statements leave much for the scalar rules.
    Round { name: "loops", stage: Stage::Loops, family: &loops::FAMILY, rehearses: false },
    // The new addresses are worth simplifying, and `lds` must know the new sizes.
    Round { name: "layout", stage: Stage::Layout, family: &layout::FAMILY, rehearses: false },
    Round { name: "scalar", stage: Stage::Scalar, family: &scalar::FAMILY, rehearses: false },
    // No later round may add an access, since frames hold only what is used.
    Round { name: "lds", stage: Stage::Lds, family: &lds::FAMILY, rehearses: false },
    // Fixed addresses are worth simplifying.
    Round { name: "cleanup", stage: Stage::Lds, family: &scalar::FAMILY, rehearses: false },
];

/// One run of the optimizer inside a compiler, with the rules of some families.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named after its first round")]
pub enum Stage {
    Enqueue,
    Globalize,
    Loops,
    Scalar,
    Lds,
    Layout,
}

/// A place in LLVM's pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[non_exhaustive]
pub enum ExtensionPoint {
    /// Before LLVM has inlined, unrolled or vectorized anything.
    PipelineStart,
    /// After LLVM's own optimizations.
    OptimizerLast,
    /// Where the module is all the code that the back end will see.
    BeforeCodeGen,
}

impl Round {
    /// The name of its family.
    pub fn family(&self) -> &'static str {
        self.family.name
    }
}

impl Stage {
    /// The stages that run at `point`, in order.
    pub fn at(point: ExtensionPoint) -> impl Iterator<Item = Self> {
        let stages = ROUNDS.chunk_by(|a, b| a.stage == b.stage).map(|rounds| rounds[0].stage);
        stages.filter(move |stage| stage.point() == point)
    }

    /// Whether it has a round of `family`.
    pub fn runs(self, family: &str) -> bool {
        ROUNDS.iter().any(|round| round.stage == self && round.family() == family)
    }

    fn point(self) -> ExtensionPoint {
        match self {
            Self::Enqueue | Self::Globalize | Self::Loops => ExtensionPoint::PipelineStart,
            Self::Layout | Self::Scalar => ExtensionPoint::OptimizerLast,
            Self::Lds => ExtensionPoint::BeforeCodeGen,
        }
    }
}
