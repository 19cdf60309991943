//! A kernel's frame: what lies where.

use std::collections::BTreeMap;
use std::ops::Range;

use super::program::{Program, Variable};
use crate::ir::FuncId;

/// The size and alignment of a pointer slot.
pub const SLOT_BYTES: u64 = 2;

/// The alignment of the widest LDS access.
pub const WIDEST_ACCESS: u64 = 16;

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

pub type Frames = BTreeMap<FuncId, Frame>;

#[derive(Clone, Default)]
pub struct Frame {
    /// The static bytes. Dynamic LDS starts here.
    pub size: u64,
    pub places: BTreeMap<Cell, Place>,
}

#[derive(Clone)]
pub struct Place {
    /// The address that code knows the cell by. It is below `bytes` if the front is trimmed.
    pub origin: u64,
    pub bytes: Range<u64>,
    /// Of the origin: at least the declared alignment, and more where wide accesses could use it.
    pub align: u64,
}

impl Place {
    /// `origin` is a multiple of `align`.
    pub fn new(origin: u64, bytes: Range<u64>, align: u64) -> Self {
        Self { origin, bytes, align: 1 << (origin | align.max(WIDEST_ACCESS)).trailing_zeros() }
    }

    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

impl Frame {
    pub fn place(&self, variable: Variable) -> Option<&Place> {
        self.places.get(&Cell::Variable(variable))
    }

    pub fn by_address(&self) -> Vec<(Cell, &Place)> {
        let mut places: Vec<_> = self.places.iter().map(|(&cell, place)| (cell, place)).collect();
        places.sort_by_key(|(_, place)| place.bytes.start);
        places
    }

    /// The pairs of cells that share bytes, each in both orders.
    pub fn overlays(&self) -> Vec<(Cell, Cell)> {
        let (places, mut pairs) = (self.by_address(), Vec::new());
        for (index, &(cell, place)) in places.iter().enumerate() {
            let inside = places[index + 1..].iter().take_while(|(_, later)| later.bytes.start < place.bytes.end);
            pairs.extend(inside.flat_map(|&(other, _)| [(cell, other), (other, cell)]));
        }
        pairs
    }
}
