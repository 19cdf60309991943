//! What the frames of this family hold.

use std::collections::BTreeMap;

use super::program::{Extent, Program, Variable};
use crate::gpu::pack::{self, Need, Placement};
use crate::ir::FuncId;

/// The size and alignment of a pointer slot.
pub const SLOT_BYTES: u64 = 2;

/// Something that a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    Variable(Variable),
    /// Where the kernel leaves the variable's address for its callees.
    Slot(Variable),
}

impl Cell {
    pub const DYNAMIC: Self = Self::Variable(Variable::Dynamic);

    pub fn label(self, program: &Program<'_>) -> String {
        match self {
            Self::Variable(Variable::Static(id)) => program.module[id].name.clone(),
            Self::Variable(Variable::Dynamic) => "dynlds".to_owned(),
            Self::Slot(variable) => format!("{}.slot", Self::Variable(variable).label(program)),
        }
    }
}

pub type Frame = pack::Frame<Cell>;
pub type Frames = BTreeMap<FuncId, Frame>;

impl Frame {
    pub fn place(&self, variable: Variable) -> Option<&Placement> {
        self.places.get(&Cell::Variable(variable))
    }
}

/// What a kernel needs to keep all of a variable, alone.
pub fn whole(variable: Variable, extent: Extent) -> Need<Cell> {
    Need { is_dynamic: variable == Variable::Dynamic, ..Need::new(Cell::Variable(variable), extent.size, extent.align) }
}
