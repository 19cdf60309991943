//! A range of integers that may wrap around: what one comparison with a constant allows.

use super::bounds::Bounds;
use crate::ir::IntPredicate;
use crate::ir::eval::{mask, signed};

/// From `first` up to `last`. Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WrappedRange {
    width: u32,
    first: u128,
    last: u128,
}

impl WrappedRange {
    pub fn new(width: u32, first: u128, last: u128) -> Self {
        Self { width, first: first & mask(width), last: last & mask(width) }
    }

    /// The values that stand in the relation `predicate` to `limit`, if there are any.
    pub fn satisfying(predicate: IntPredicate, limit: u128, width: u32) -> Option<Self> {
        use IntPredicate::*;
        let least = if predicate.is_signed() { 1 << (width - 1) } else { 0u128 };
        let greatest = least.wrapping_sub(1) & mask(width);
        let (below, above) = (limit.wrapping_sub(1), limit.wrapping_add(1));
        let (first, last) = match predicate {
            Eq => (limit, limit),
            Ne => (above, below),
            Ule | Sle => (least, limit),
            Uge | Sge => (limit, greatest),
            Ult | Slt if limit != least => (least, below),
            Ugt | Sgt if limit != greatest => (above, greatest),
            _ => return None,
        };
        Some(Self::new(width, first, last))
    }

    /// The values that stand in the relation `predicate` to some value within `other`, if there are any.
    pub fn satisfying_some(predicate: IntPredicate, other: &Bounds) -> Option<Self> {
        use IntPredicate::*;
        let width = other.width;
        let limit = match predicate {
            Eq => return Some(Self::new(width, other.unsigned.0, other.unsigned.1)),
            Ne if other.value().is_none() => return Some(Self::new(width, 0, mask(width))),
            Ne | Ugt | Uge => other.unsigned.0,
            Ult | Ule => other.unsigned.1,
            Sgt | Sge => other.signed.0 as u128,
            Slt | Sle => other.signed.1 as u128,
        };
        Self::satisfying(predicate, limit & mask(width), width)
    }

    pub fn width(self) -> u32 {
        self.width
    }

    /// The first value and the last.
    pub fn ends(self) -> (u128, u128) {
        (self.first, self.last)
    }

    pub fn value(self) -> Option<u128> {
        (self.first == self.last).then_some(self.first)
    }

    pub fn has(self, value: u128) -> bool {
        self.distance_to(value) <= self.distance_to(self.last)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.has(other.first) || other.has(self.first)
    }

    fn distance_to(self, value: u128) -> u128 {
        value.wrapping_sub(self.first) & mask(self.width)
    }

    /// The values that are in the range once `offset` is added.
    pub fn minus(self, offset: u128) -> Self {
        Self::new(self.width, self.first.wrapping_sub(offset), self.last.wrapping_sub(offset))
    }

    /// The values of `width` bits whose extension is in the range, if there are any.
    pub fn before_extension(self, width: u32, is_signed: bool) -> Option<Self> {
        let bias = if is_signed { 1u128 << (width - 1) } else { 0 };
        let (Self { first, last, .. }, top) = (self.minus(bias.wrapping_neg()), mask(width));
        let (first, last) = match (first <= last, first <= top) {
            (true, false) => return None,
            (true, true) => (first, last.min(top)),
            (false, false) => (0, last.min(top)),
            (false, true) => (first, last),
        };
        Some(Self::new(width, first, last).minus(bias))
    }

    /// Bounds on a value that is within both, if there can be one.
    pub fn narrow(self, bounds: &Bounds) -> Option<Bounds> {
        let Self { width, first, last } = self;
        let unsigned = clip(bounds.unsigned, first, last)?;
        let signed = clip(bounds.signed, signed(first, width), signed(last, width))?;
        Bounds { unsigned, signed, ..*bounds }.consistent()
    }
}

/// The least range that has all of `low..=high` that is on the range.
fn clip<T: Ord + Copy>((low, high): (T, T), first: T, last: T) -> Option<(T, T)> {
    let (low, high) = match first <= last {
        true => (low.max(first), high.min(last)),
        false => (if low <= last { low } else { low.max(first) }, if high >= first { high } else { high.min(last) }),
    };
    (low <= high).then_some((low, high))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::eval::compare;

    #[test]
    fn ranges_agree_with_every_comparison_of_four_bits() {
        for (predicate, limit) in IntPredicate::ALL.into_iter().flat_map(|p| (0..16).map(move |limit| (p, limit))) {
            let holds = |value: u128| compare(predicate, value & 15, limit, 4);
            let range = WrappedRange::satisfying(predicate, limit, 4);
            let has = |range: Option<WrappedRange>, value| range.is_some_and(|range| range.has(value));
            for value in 0..16 {
                assert_eq!(has(range, value), holds(value));
                assert_eq!(has(range.map(|range| range.minus(5)), value), holds(value + 5));
                for (low, high) in (0..=value).flat_map(|low| (value..16).map(move |high| (low, high))) {
                    let narrowed = range.and_then(|range| range.narrow(&Bounds::wrapping(4, low, high)));
                    assert!(!holds(value) || narrowed.is_some_and(|bounds| bounds.contains(value)));
                }
            }
            for value in 0..4 {
                let narrow = |is_signed| range.and_then(|range| range.before_extension(2, is_signed));
                assert_eq!(has(narrow(false), value), holds(value));
                assert_eq!(has(narrow(true), value), holds(signed(value, 2) as u128));
            }
        }
    }
}
