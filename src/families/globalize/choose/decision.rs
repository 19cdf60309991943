//! What became of each variable.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use super::buffer::Buffer;
use super::home::Home;
use crate::families::globalize::analysis::variable::{Fate, Side, Variable, VariableId, Variables};
use crate::report::Saturation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    One(Home),
    ByLevel { main: Home, regions: Home },
}

/// What became of a variable.
pub struct Decision {
    pub placement: Placement,
    /// The homes that rules offered and that are legal.
    pub offered: BTreeSet<Home>,
    /// Smaller variables leave no room for it on the stack.
    pub crowded_out: bool,
    /// A shared buffer would be right, and would fit but for other homes of this plan.
    pub(super) displaced: bool,
}

pub struct Assignment {
    pub decisions: IndexVec<VariableId, Decision>,
    pub buffers: Vec<Buffer>,
    pub saturation: Saturation,
}

impl Assignment {
    pub fn is_shared_by_llvm(&self, variables: &Variables, id: VariableId) -> bool {
        self.buffers.iter().any(|buffer| buffer.largest().part.variable == id && buffer.is_made_by_llvm(variables))
    }
}

impl Decision {
    pub fn homes(&self) -> Vec<(Side, Home)> {
        match self.placement {
            Placement::One(home) => vec![(Side::Whole, home)],
            Placement::ByLevel { main, regions } => vec![(Side::Main, main), (Side::Regions, regions)],
        }
    }

    pub fn is(&self, home: Home) -> bool {
        self.placement == Placement::One(home)
    }

    pub fn is_allocated(&self) -> bool {
        self.is(Home::Runtime) || self.is(Home::Field)
    }

    pub fn is_private(&self) -> bool {
        self.homes().iter().all(|&(side, home)| side == Side::Regions || home.is_on_stack())
    }

    /// Whether LLVM must be kept from making a static buffer of the site: it would give one to all levels
    /// of a recursion or all iterations of a loop, or spend memory that the plan has refused.
    pub fn must_stay(&self, variable: &Variable) -> bool {
        let refused = self.offered.contains(&Home::Shared) || self.offered.contains(&Home::Overlaid);
        let is_at_risk = match variable.llvm.fate {
            Fate::Removed => false,
            Fate::Shared => true,
            // Hiding the size would also keep the link from moving it to the stack.
            Fate::Allocated => variable.llvm.yielded.is_none() || !variable.stays_in_thread(Side::Whole),
        };
        (self.is_allocated() && is_at_risk && !variable.is_never_main(Side::Whole))
            && (refused && variable.site.size.as_int().is_some()
                || variable.recurses_on_one_thread
                || variable.outlives_iteration())
    }

    /// Whether it stays an allocation only because other homes of this plan take the room of LLVM's buffer.
    pub fn is_displaced(&self, variable: &Variable) -> bool {
        variable.llvm.gets_buffer && self.must_stay(variable) && self.displaced
    }

    /// Whether it mends what LLVM alone would get wrong, or would not fit in the budget.
    pub fn is_repair(&self, variable: &Variable) -> bool {
        variable.is_alloca && self.is(Home::Runtime)
            || variable.llvm.is_mishandled && !self.is_private()
            || variable.llvm.gets_buffer && self.must_stay(variable) && !self.displaced
    }
}
