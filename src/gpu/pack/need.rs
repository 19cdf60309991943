//! What is asked of the packer.

use std::ops::Range;

/// A cell that one kernel must hold.
#[derive(Clone)]
pub struct Need<C> {
    pub cell: C,
    /// Counted from the cell's origin.
    pub bytes: Range<u64>,
    pub align: u64,
    pub sharing: Sharing,
    /// It stands for the bytes that the launch adds after the frame, and has none itself. A kernel has at most one.
    pub is_dynamic: bool,
}

/// Which cells of the same kernel one may overlay. By default, none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sharing {
    /// The bit that stands for this cell.
    pub own: u128,
    /// The bits of the others. Each of those must have this cell's among its own mates.
    pub mates: u128,
}

/// Those of the kernels that hold the cell must give it one origin.
pub struct Tie<'a, K, C> {
    pub cell: C,
    pub kernels: &'a [K],
}

impl<C> Need<C> {
    /// A static cell that has all its bytes to itself.
    pub fn new(cell: C, size: u64, align: u64) -> Self {
        Self { cell, bytes: 0..size, align, sharing: Sharing::default(), is_dynamic: false }
    }

    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

impl Sharing {
    pub fn allows(self, other: Self) -> bool {
        self.mates & other.own != 0
    }
}
