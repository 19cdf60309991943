//! How an access moves along a coordinate, and the reads that a panel can serve.

use super::placement::Placed;
use super::tile::{StatementTable, Tile, WHOLE};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::{Access, Nest, Storage};

/// A set of reads, one bit each.
pub type Reads = u32;

/// What an access does from one value of a coordinate to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Still,
    /// It goes on to the next element in memory.
    Contiguous,
    Strided,
}

/// An access that reads an element of an array in every instance of its statement, and does not write it.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub statement: usize,
    pub access: &'a Access,
    /// Of an element.
    pub bytes: u64,
}

impl<'a> Read<'a> {
    /// In program order. Terms know them by their positions.
    pub fn all(nest: &'a Nest) -> Vec<Self> {
        let mut reads = Vec::new();
        for statement in nest.scheduled().filter(|&index| nest.statements[index].guards.is_empty()) {
            let own = &nest.statements[statement];
            for access in own.live_accesses(false).filter(|access| !access.writes() && access.is_certain(false)) {
                let (Storage::Array(array), &[site]) = (access.storage, &access.sites[..]) else { continue };
                let unit = nest.arrays[array].layout.strides.last().and_then(Polynomial::as_constant);
                let bytes = unit.and_then(|unit| u64::try_from(unit.checked_mul(access.span)?).ok());
                let bytes =
                    bytes.filter(|bytes| bytes.is_power_of_two() && own.everywhere.addresses.contains_key(&site));
                reads.extend(bytes.map(|bytes| Self { statement, access, bytes }));
            }
        }
        reads.truncate(Reads::BITS as usize);
        reads
    }
}

impl Placed {
    /// The buffer of an expanded slot is taken to be laid out along `coordinate`.
    pub fn motion(&self, nest: &Nest, access: &Access, coordinate: usize) -> Motion {
        let slope = |subscript| self.in_coordinates(subscript).and_then(|form| form.slope(coordinate).as_constant());
        let mut slopes = access.subscripts.iter().rev().map(slope);
        let own = match (slopes.next().unwrap_or(Some(0)), slopes.all(|slope| slope == Some(0))) {
            _ if access.scatter.is_some() => Motion::Strided,
            (Some(0), true) => Motion::Still,
            (Some(slope), true) if slope == access.span => Motion::Contiguous,
            _ => Motion::Strided,
        };
        match access.storage {
            Storage::Array(array) if own == Motion::Contiguous => {
                let unit = nest.arrays[array].layout.strides.last().and_then(Polynomial::as_constant);
                if unit > Some(0) { own } else { Motion::Strided }
            }
            Storage::Slot(slot) if self.map.has_copies_along(&nest.scalars[&slot], coordinate) => {
                if own == Motion::Still && access.span == 1 { Motion::Contiguous } else { Motion::Strided }
            }
            _ => own,
        }
    }

    /// Whether a shadow of its domain has no point that is not the shadow of an instance. That is so if each bound is on
    /// one coordinate or on the difference of two, and only the upper bound of a free coordinate is steep.
    pub fn has_exact_shadows(&self) -> bool {
        let slopes =
            |bound: &Polynomial| Vec::from_iter(bound.counters().map(|at| (at, bound.slope(at).as_constant())));
        let Some(bounds) = self.domain() else { return false };
        let is_free =
            |at| bounds.iter().all(|bound| bound.counters().count() < 2 || bound.counters().all(|own| own != at));
        bounds.iter().all(|bound| match slopes(bound)[..] {
            [] | [(_, Some(1 | -1))] | [(_, Some(1)), (_, Some(-1))] | [(_, Some(-1)), (_, Some(1))] => true,
            [(at, Some(slope))] => slope < 0 && is_free(at),
            _ => false,
        })
    }
}

impl StatementTable<'_> {
    /// The statement of `tile` that makes a read.
    pub fn reader(&self, tile: Tile, read: usize) -> Option<&Placed> {
        let statement = self.reads.get(read)?.statement;
        self.statements(tile).find(|placed| placed.map.statement == statement)
    }

    /// The bytes of a panel for what one block reads. `None` if they have no bound.
    pub fn panel_bytes(&self, tile: Tile, read: usize) -> Option<u64> {
        let (placed, Read { access, bytes, .. }) = (self.reader(tile, read)?, self.reads[read]);
        let mut moving = (0..placed.map.axes.len()).filter(|&at| placed.motion(self.nest, access, at) != Motion::Still);
        moving
            .try_fold(bytes, |bytes, at| bytes.checked_mul(Some(tile.block[at]).filter(|&size| size != WHOLE)? as u64))
    }
}
