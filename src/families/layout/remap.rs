//! What becomes of each access of an array under a mapping, and whether that is legal.

use super::array::{Array, Divisible, Site};
use super::formula::{Algebra, Formulas, Node, Sum, alignment_of};
use super::mapping::{Mapping, Step};
use crate::gpu::pack::WIDEST_ACCESS;

/// The most pieces that one access may be split into.
const MOST_PIECES: u32 = 64;

pub struct Remapping<'a> {
    pub array: &'a Array,
    mapping: &'a Mapping,
    pub formulas: Formulas,
}

/// Where a piece of an access lies.
pub struct Place {
    pub offset: Sum,
    pub align: u32,
}

impl<'a> Remapping<'a> {
    pub fn new(array: &'a Array, mapping: &'a Mapping) -> Self {
        Self { array, mapping, formulas: array.formulas.clone() }
    }

    /// The bytes of each of the pieces that an access must be made in. `None` if it cannot be made in those.
    pub fn piece(&self, site: &Site) -> Option<u32> {
        let run = site.align.min(self.mapping.granule);
        let piece = match site.divisible {
            Divisible::Copy => run.min(alignment_of(site.bytes)).min(WIDEST_ACCESS as u32),
            Divisible::Lanes(lane) if site.bytes > run => run.min(lane),
            Divisible::Lanes(_) => site.bytes,
            Divisible::No => Some(site.bytes).filter(|&bytes| bytes <= run.min(self.mapping.align))?,
        };
        (site.bytes / piece <= MOST_PIECES).then_some(piece)
    }

    /// Of the piece that starts `skipped` bytes into an access.
    pub fn place(&mut self, site: &Site, skipped: u32) -> Place {
        let (array, mapping, offset) = (self.array, self.mapping, site.offset.moved(skipped as i32));
        let mut algebra = Algebra { formulas: &mut self.formulas, facts: &site.facts };
        // Only the start of a granule is mapped, so that neighbours get one formula and the back end can still merge
        // them. How far a piece lies inside follows from the alignment of the terms, or else from that of the access.
        let by_terms = algebra.alignment(&offset.without_constant()).min(mapping.granule);
        let by_access = site.align.min(mapping.granule);
        let inside = if by_terms >= by_access { offset.constant as u32 % by_terms } else { skipped % by_access };
        let start = offset.moved(-(inside as i32));

        let (mut mapped, group) = (mapping.formula(&mut algebra, &start), mapping.group());
        let is_launched = algebra.range(&start).is_some_and(|(_, last)| last < (array.size / group * group).into());
        if array.is_dynamic() && mapped != start && !is_launched {
            mapped = algebra.formulas.add(Node::IfLaunched { offset: start, group, mapped });
        }
        let offset = mapped.moved(inside as i32);
        let kept = alignment_of(site.align | skipped).min(mapping.align);
        Place { align: algebra.alignment(&offset).max(kept), offset }
    }

    /// Why the array cannot have this layout.
    pub fn objection(&mut self) -> Option<String> {
        let (array, steps) = (self.array, &self.mapping.steps[..]);
        if steps.is_empty() {
            return None;
        } else if let Some(obstacle) = &array.obstacle {
            return Some(obstacle.clone());
        }
        let reason = if array.is_dynamic() && !steps.iter().all(|step| matches!(step, Step::Swizzle { .. })) {
            "the launch fixes its size, so it can only be swizzled"
        } else if array.sites.iter().any(|site| self.piece(site).is_none()) {
            "that would break up an access that must stay whole"
        } else if steps[1..].iter().any(|step| matches!(step, Step::Unpad { .. })) {
            "only the declared layout can be unpadded"
        } else if matches!(steps[0], Step::Unpad { .. }) && !array.is_only_accessed {
            "a pointer that is compared or passed to a callee could then lie outside the array"
        } else if let Step::Unpad { row, bytes } = steps[0]
            && !array.sites.iter().all(|site| self.stays_within(site, row, row - bytes))
        {
            "the bytes that would go may be in use"
        } else {
            return None;
        };
        Some(reason.to_owned())
    }

    /// Whether an access touches only the first `used` bytes of a row.
    fn stays_within(&mut self, site: &Site, row: u32, used: u32) -> bool {
        let mut algebra = Algebra { formulas: &mut self.formulas, facts: &site.facts };
        let column = site.offset.plus(-(row as i32), &algebra.quotient(&site.offset, row));
        algebra.range(&column).is_some_and(|(first, last)| first >= 0 && last + i64::from(site.bytes) <= used.into())
    }
}
