//! A kernel's frame: what lies where in its shared memory.

use std::collections::BTreeMap;
use std::ops::Range;

/// The alignment of the widest access to shared memory.
pub const WIDEST_ACCESS: u64 = 16;

/// `C` names the cells that it holds.
#[derive(Clone)]
pub struct Frame<C> {
    /// The static bytes. Dynamic shared memory starts here.
    pub size: u64,
    pub places: BTreeMap<C, Placement>,
}

#[derive(Clone)]
pub struct Placement {
    /// The address that code knows the cell by. It is below `bytes` if the front is trimmed.
    pub origin: u64,
    pub bytes: Range<u64>,
    /// Of the origin: at least the declared alignment, and more where wide accesses could use it.
    pub align: u64,
}

/// The alignment that the widest access inside `size` bytes could use, if that is more than `declared`.
pub fn useful_alignment(size: u64, declared: u64) -> u64 {
    size.next_power_of_two().min(WIDEST_ACCESS).max(declared)
}

impl Placement {
    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

impl<C> Default for Frame<C> {
    fn default() -> Self {
        Self { size: 0, places: BTreeMap::new() }
    }
}

impl<C: Copy + Ord> Frame<C> {
    /// `origin` is a multiple of `align`.
    pub(super) fn insert(&mut self, cell: C, origin: u64, bytes: Range<u64>, align: u64) {
        self.size = self.size.max(bytes.end);
        let align = 1 << (origin | align.max(WIDEST_ACCESS)).trailing_zeros();
        self.places.insert(cell, Placement { origin, bytes, align });
    }

    pub fn by_address(&self) -> Vec<(C, &Placement)> {
        let mut places: Vec<_> = self.places.iter().map(|(&cell, place)| (cell, place)).collect();
        places.sort_by_key(|(_, place)| place.bytes.start);
        places
    }

    /// The pairs of cells that share bytes, each in both orders.
    pub fn overlays(&self) -> Vec<(C, C)> {
        let (places, mut pairs) = (self.by_address(), Vec::new());
        for (index, &(cell, place)) in places.iter().enumerate() {
            let inside = places[index + 1..].iter().take_while(|(_, later)| later.bytes.start < place.bytes.end);
            pairs.extend(inside.flat_map(|&(other, _)| [(cell, other), (other, cell)]));
        }
        pairs
    }
}
