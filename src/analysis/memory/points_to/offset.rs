//! Where in an object a pointer may point.

use num_integer::gcd;

use super::numbers::Content;

/// `start` plus any multiple of `stride`, which is 0 for a known offset.
///
/// A join at least halves a stride, so a pointer that is stepped in a loop settles quickly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offset {
    start: i64,
    stride: u64,
}

/// The bytes that an access may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub offset: Offset,
    pub bytes: u64,
    pub content: Content,
}

impl Offset {
    pub const ZERO: Self = Self { start: 0, stride: 0 };
    pub const ANY: Self = Self { start: 0, stride: 1 };

    pub fn new(start: i128, stride: u64) -> Self {
        let start = if stride == 0 { start } else { start.rem_euclid(stride.into()) };
        i64::try_from(start).map_or(Self::ANY, |start| Self { start, stride })
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(i128::from(self.start) + i128::from(other.start), gcd(self.stride, other.stride))
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.start.into(), gcd(gcd(self.stride, other.stride), self.start.abs_diff(other.start)))
    }
}

impl Span {
    pub const ALL: Self = Self { offset: Offset::ANY, bytes: 1, content: Content::Any };

    /// An access at a pointer, of a size that may be unknown.
    pub fn of(bytes: Option<u64>) -> Self {
        bytes.map_or(Self::ALL, |bytes| Self { offset: Offset::ZERO, bytes, ..Self::ALL })
    }

    /// The pointer-sized element of an array at `index`.
    pub fn slot(index: u64, bytes: u64) -> Self {
        Self { offset: Offset::new(i128::from(index) * i128::from(bytes), 0), bytes, ..Self::ALL }
    }

    pub fn shifted(self, by: Offset) -> Self {
        Self { offset: self.offset.plus(by), ..self }
    }

    pub fn overlaps(self, other: Self) -> bool {
        if self.content.excludes(other.content) {
            return false;
        }
        let distance = i128::from(other.offset.start) - i128::from(self.offset.start);
        let meets = |distance: i128| -i128::from(other.bytes) < distance && distance < self.bytes.into();
        match i128::from(gcd(self.offset.stride, other.offset.stride)) {
            0 => meets(distance),
            period => meets(distance.rem_euclid(period)) || meets(distance.rem_euclid(period) - period),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn members(offset: Offset) -> impl Iterator<Item = i64> + Clone {
        (-60..60).map(move |step| offset.start + step * offset.stride as i64)
    }

    fn contains(offset: Offset, member: i64) -> bool {
        (member - offset.start).checked_rem(offset.stride as i64).map_or(member == offset.start, |rest| rest == 0)
    }

    fn span() -> impl Strategy<Value = Span> {
        (-20..20i128, 0..13u64, 1..9u64).prop_map(|(start, stride, bytes)| Span {
            offset: Offset::new(start, stride),
            bytes,
            ..Span::ALL
        })
    }

    proptest! {
        #[test]
        fn agrees_with_enumeration(a in span(), b in span()) {
            let mut pairs = members(a.offset).flat_map(|x| members(b.offset).map(move |y| (x, y)));
            let (sum, join) = (a.offset.plus(b.offset), a.offset.join(b.offset));
            prop_assert!(pairs.clone().all(|(x, y)| contains(sum, x + y) && contains(join, x) && contains(join, y)));
            prop_assert_eq!(a.overlaps(b), pairs.any(|(x, y)| x < y + b.bytes as i64 && y < x + a.bytes as i64));
        }
    }
}
