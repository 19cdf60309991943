//! Overlaying the static homes in shared globals.
//!
//! The largest variable of a buffer gives it its size. The others are never live with that one, and are packed into
//! its bytes:
//!
//! ```text
//! |a a a a a a a a|     b and c meet one another, but not a
//! |b b b b|c c|         d meets none of them
//! |d d d d d d|
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use super::home::Home;
use crate::families::globalize::analysis::variable::{Fate, Part, Side, Variable, Variables};
use crate::gpu::pack::{Need, Sharing, pack};

/// The packer tells this many cells apart.
const MOST_PACKED: usize = u128::BITS as usize;
/// No GPU has a buffer like it, and below it the packer's sums cannot wrap.
const MOST_PACKED_BYTES: u64 = 1 << 32;

/// A variable's request for shared memory. Those that save most for each byte come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    /// The bits of a positive float, which sort as the float does.
    bytes_per_run: u64,
    pub part: Part,
    pub home: Home,
    pub bytes: u64,
}

impl Request {
    pub fn new(variable: &Variable, part: Part, home: Home) -> Self {
        let bytes = home.static_bytes(variable);
        Self { bytes_per_run: (bytes as f64 / variable.frequency).to_bits(), part, home, bytes }
    }
}

/// One shared global.
pub struct Buffer {
    /// The first is the largest, and fills it.
    pub members: Vec<Member>,
    pub align: u64,
}

pub struct Member {
    pub request: Request,
    pub offset: u64,
}

impl Member {
    /// An empty variable still has an address of its own.
    fn bytes(&self) -> Range<u64> {
        self.offset..self.offset + self.request.bytes.max(1)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.bytes().start < other.bytes().end && other.bytes().start < self.bytes().end
    }
}

impl Buffer {
    pub fn alone(variables: &Variables, request: Request) -> Self {
        Self { members: vec![Member { request, offset: 0 }], align: variables[request.part.variable].align }
    }

    pub fn largest(&self) -> Request {
        self.members[0].request
    }

    /// Whether LLVM makes just this buffer of the allocation. After a change beside it, LLVM might take the stack
    /// instead, so a variable with a guarded store is not trusted to it.
    pub fn is_made_by_llvm(&self, variables: &Variables) -> bool {
        let Request { part, home, .. } = self.largest();
        let llvm = &variables[part.variable].llvm;
        let is_plain = self.members.len() == 1 && part.side == Side::Whole && home != Home::Slots;
        is_plain && llvm.fate == Fate::Shared && llvm.guarded_store.is_none()
    }

    /// Takes in a `request` that is no larger than the members, if it fits. The work done is added to `steps`.
    pub fn join(&mut self, variables: &Variables, request: Request, steps: &mut usize) -> bool {
        let (room, mut new) = (self.largest().bytes, Member { request, offset: 0 });
        let mut is_in_the_way = false;
        for member in &self.members {
            *steps += 1;
            if !may_overlay(variables, request, member.request) {
                if request.bytes.max(1).saturating_add(member.request.bytes.max(1)) > room {
                    return false;
                }
                is_in_the_way |= member.overlaps(&new);
            }
        }
        if is_in_the_way {
            let Some(offset) = self.repack(variables, request, steps) else { return false };
            new.offset = offset;
        }
        self.members.push(new);
        self.align = self.align.max(variables[request.part.variable].align);
        true
    }

    /// Moves the smaller members so that `request` fits too, and returns its offset. Does nothing if that fails.
    fn repack(&mut self, variables: &Variables, request: Request, steps: &mut usize) -> Option<u64> {
        let room = self.largest().bytes;
        let cells = Vec::from_iter(self.members[1..].iter().map(|member| member.request).chain([request]));
        if cells.len() > MOST_PACKED || room > MOST_PACKED_BYTES {
            return None;
        }
        let need = |(index, &cell): (usize, &Request)| {
            let mates = (0..cells.len()).filter(|&other| other != index && may_overlay(variables, cell, cells[other]));
            let sharing = Sharing { own: 1 << index, mates: mates.map(|other| 1u128 << other).sum() };
            Need { sharing, ..Need::new(index, cell.bytes.max(1), variables[cell.part.variable].align) }
        };
        *steps += cells.len() * cells.len();
        let needs = BTreeMap::from([((), cells.iter().enumerate().map(need).collect())]);
        let frame = pack(&needs, &[], steps).remove(&()).filter(|frame| frame.size <= room)?;
        for (member, place) in self.members[1..].iter_mut().zip(frame.places.values()) {
            member.offset = place.origin;
        }
        Some(frame.places[&(cells.len() - 1)].origin)
    }
}

fn may_overlay(variables: &Variables, a: Request, b: Request) -> bool {
    let live = |it: Request| variables[it.part.variable].live.as_ref().filter(|_| it.home == Home::Overlaid);
    live(a).zip(live(b)).is_some_and(|(a, b)| !a.meets(b))
}
