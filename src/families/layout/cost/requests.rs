//! The instructions that a back end makes of an array's accesses: neighbours are merged, and what is misaligned is cut.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use crate::families::layout::array::{Array, Divisible, Site};
use crate::families::layout::formula::Sum;
use crate::families::layout::remap::{Place, Remapping};
use crate::gpu::pack::WIDEST_ACCESS;

/// The accesses among which neighbours are sought.
const LONGEST_RUN: usize = 256;

pub struct Request {
    /// The site whose piece lies first, and how far into that access it starts.
    pub site: usize,
    pub skipped: u32,
    pub bytes: u32,
    pub align: u32,
    /// The sites that it serves, each with its bytes.
    pub shares: SmallVec<[(usize, u32); 4]>,
}

/// The requests that differ only by a constant, and have nothing between them that keeps them apart.
pub struct Batch {
    pub base: Sum,
    pub requests: Vec<Request>,
}

pub fn batches(remapping: &mut Remapping<'_>) -> Vec<Batch> {
    let array = remapping.array;
    let mut pieces: BTreeMap<_, Vec<(i32, Request)>> = BTreeMap::new();
    for ((index, site), run) in array.sites.iter().enumerate().zip(runs(array)) {
        let (piece, mut skipped) = (remapping.piece(site).unwrap_or(site.bytes), 0);
        while skipped < site.bytes.min(16 * WIDEST_ACCESS as u32) {
            let Place { offset, align } = remapping.place(site, skipped);
            let bytes = (1 << (piece - skipped % piece).ilog2()).min(align).min(WIDEST_ACCESS as u32);
            let request = Request { site: index, skipped, bytes, align, shares: smallvec![(index, bytes)] };
            pieces
                .entry((run, site.access.writes, offset.without_constant()))
                .or_default()
                .push((offset.constant, request));
            skipped += bytes;
        }
    }
    pieces.into_iter().map(|((.., base), pieces)| Batch { base, requests: merge(pieces) }).collect()
}

/// For each site, a number that it shares with those that may be moved next to it.
fn runs(array: &Array) -> Vec<usize> {
    let (mut first, mut runs) = (0, Vec::new());
    for (index, site) in array.sites.iter().enumerate() {
        let stands_between = |other: &Site| {
            other.access.block != site.access.block
                || [other, site].iter().any(|one| one.divisible == Divisible::No)
                || other.access.writes != site.access.writes && other.offset.terms != site.offset.terms
        };
        if index - first == LONGEST_RUN || array.sites[first..index].iter().any(stands_between) {
            first = index;
        }
        runs.push(first);
    }
    runs
}

fn merge(mut pieces: Vec<(i32, Request)>) -> Vec<Request> {
    pieces.sort_by_key(|piece| piece.0);
    let mut merged = Vec::new();
    let mut rest = &mut pieces[..];
    while let [(start, first), later @ ..] = rest {
        let (mut bytes, mut taken) = (first.bytes, 0);
        for (count, (at, next)) in (1..).zip(later.iter()) {
            if at.wrapping_sub(*start) != bytes as i32 || bytes + next.bytes > first.align.min(WIDEST_ACCESS as u32) {
                break;
            }
            bytes += next.bytes;
            taken = if bytes.is_power_of_two() { count } else { taken };
        }
        let (joined, others) = later.split_at_mut(taken);
        let shares: SmallVec<_> =
            first.shares.iter().chain(joined.iter().flat_map(|piece| &piece.1.shares)).copied().collect();
        merged.push(Request { bytes: shares.iter().map(|share: &(usize, u32)| share.1).sum(), shares, ..*first });
        rest = others;
    }
    merged
}
