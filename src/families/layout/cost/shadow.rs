//! The signs, in a trace, that a kernel was not written for the launch that was guessed.
//!
//! Under the wrong shape, accesses leave their arrays, work-items write one cell at once, cells are read that nobody
//! wrote, or much of an array stays unused.

use rustc_hash::FxHashSet;

use super::banks::WORD;
use crate::families::layout::array::{Array, Divisible};

/// The bytes that a launch is taken to give at most.
const MOST_DYNAMIC: u32 = 1 << 17;
/// An access out of bounds counts for this many other faults, and so do arrays that stay wholly unused.
const GRAVE: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fault {
    Outside,
    Race,
    Unwritten,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Write {
    /// Counted from 1.
    stretch: u32,
    item: u32,
}

struct Memory {
    cell_bytes: u32,
    last_writes: Vec<Write>,
    /// Whether every write is seen.
    is_tracked: bool,
}

pub struct Shadow<'k> {
    arrays: &'k [Array],
    memories: Vec<Memory>,
    /// The number of the stretch between two barriers.
    stretch: u32,
    /// Each with its array and its site.
    found: FxHashSet<(Fault, usize, usize)>,
    faults: f64,
}

impl<'k> Shadow<'k> {
    pub fn new(arrays: &'k [Array]) -> Self {
        let memory = |array: &Array| Memory {
            cell_bytes: array.sites.iter().map(|site| site.bytes).fold(WORD, u32::min),
            last_writes: Vec::new(),
            is_tracked: array.obstacle.is_none(),
        };
        Self {
            arrays,
            memories: arrays.iter().map(memory).collect(),
            stretch: 1,
            found: FxHashSet::default(),
            faults: 0.0,
        }
    }

    pub fn barrier(&mut self) {
        self.stretch += 1;
    }

    pub fn lose_track(&mut self, array: usize) {
        self.memories[array].is_tracked = false;
    }

    /// Returns whether the access is in bounds.
    pub fn touch(&mut self, array: usize, site: usize, offset: u32, item: usize) -> bool {
        let fault = self.check(array, site, offset, Write { stretch: self.stretch, item: item as u32 });
        if let Some(fault) = fault.filter(|&fault| self.found.insert((fault, array, site))) {
            self.faults += if fault == Fault::Outside { GRAVE } else { 1.0 };
        }
        fault != Some(Fault::Outside)
    }

    fn check(&mut self, array: usize, site: usize, offset: u32, own: Write) -> Option<Fault> {
        let (memory, array) = (&mut self.memories[array], &self.arrays[array]);
        let (site, size) = (&array.sites[site], if array.is_dynamic() { MOST_DYNAMIC } else { array.size });
        let Some(end) = offset.checked_add(site.bytes).filter(|&end| end <= size) else { return Some(Fault::Outside) };
        let range = (offset / memory.cell_bytes) as usize..end.div_ceil(memory.cell_bytes) as usize;
        if memory.last_writes.len() < range.end {
            memory.last_writes.resize(range.end, Write::default());
        }
        let cells = &mut memory.last_writes[range];
        let first = cells[0];
        if !site.access.writes {
            return (memory.is_tracked && first.stretch == 0).then_some(Fault::Unwritten);
        }
        cells.fill(own);
        (first.stretch == own.stretch && first != own && site.divisible != Divisible::No).then_some(Fault::Race)
    }

    pub fn faults(&self) -> f64 {
        self.faults
    }

    /// For the share of the static arrays that nothing has written.
    pub fn waste(&self) -> f64 {
        let (mut all, mut written) = (0.0, 0.0);
        for (array, memory) in self.arrays.iter().zip(&self.memories) {
            if !array.is_dynamic() {
                let cells = memory.last_writes.iter().filter(|write| write.stretch > 0).count();
                all += f64::from(array.size);
                written += cells as f64 * f64::from(memory.cell_bytes);
            }
        }
        if written < all { GRAVE * (1.0 - written / all) } else { 0.0 }
    }
}
