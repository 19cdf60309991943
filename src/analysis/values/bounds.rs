//! Known bits and ranges of an integer of up to 128 bits, and how operations carry them.
//!
//! Bounds hold for every value that is not poison, in every lane, and for every choice of an undef.

use crate::ir::eval::{mask, signed, signed_limits};
use crate::ir::{Flags, IntPredicate, Opcode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub width: u32,
    pub zeros: u128,
    pub ones: u128,
    /// The least and the greatest value, read as unsigned.
    pub unsigned: (u128, u128),
    pub signed: (i128, i128),
}

impl Bounds {
    pub fn any(width: u32) -> Self {
        Self { width, zeros: 0, ones: 0, unsigned: (0, mask(width)), signed: signed_limits(width) }
    }

    pub fn exactly(width: u32, value: u128) -> Self {
        let as_signed = signed(value, width);
        Self {
            width,
            zeros: !value & mask(width),
            ones: value,
            unsigned: (value, value),
            signed: (as_signed, as_signed),
        }
    }

    /// From `first` up to `last`, wrapping around if need be.
    pub fn wrapping(width: u32, first: u128, last: u128) -> Self {
        let (any, first, last) = (Self::any(width), first & mask(width), last & mask(width));
        let signed = (signed(first, width), signed(last, width));
        let unsigned = if first <= last { (first, last) } else { any.unsigned };
        Self { unsigned, signed: if signed.0 <= signed.1 { signed } else { any.signed }, ..any }.tightened()
    }

    pub fn value(&self) -> Option<u128> {
        (self.unsigned.0 == self.unsigned.1).then_some(self.unsigned.0)
    }

    pub fn contains(&self, value: u128) -> bool {
        value & self.zeros == 0
            && !value & self.ones == 0
            && (self.unsigned.0..=self.unsigned.1).contains(&value)
            && (self.signed.0..=self.signed.1).contains(&signed(value, self.width))
    }

    /// Bounds on a value that is within both.
    pub fn meet(&self, other: &Self) -> Self {
        Self {
            width: self.width,
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            unsigned: (self.unsigned.0.max(other.unsigned.0), self.unsigned.1.min(other.unsigned.1)),
            signed: (self.signed.0.max(other.signed.0), self.signed.1.min(other.signed.1)),
        }
        .tightened()
    }

    /// Bounds on a value that is within either.
    pub fn join(&self, other: &Self) -> Self {
        Self {
            width: self.width,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            unsigned: (self.unsigned.0.min(other.unsigned.0), self.unsigned.1.max(other.unsigned.1)),
            signed: (self.signed.0.min(other.signed.0), self.signed.1.max(other.signed.1)),
        }
    }

    /// If the views contradict, the value is always poison, and saying nothing of it keeps every range in order.
    fn tightened(self) -> Self {
        self.consistent().unwrap_or(Self::any(self.width))
    }

    /// Lets the three views improve one another, unless they contradict.
    pub fn consistent(mut self) -> Option<Self> {
        let (width, all) = (self.width, mask(self.width));
        let (sign, possible) = (all ^ all >> 1, !self.zeros & all);
        let (least, greatest) = (self.ones | possible & sign, possible & !sign | self.ones);
        self.unsigned = (self.unsigned.0.max(self.ones), self.unsigned.1.min(possible));
        self.signed = (self.signed.0.max(signed(least, width)), self.signed.1.min(signed(greatest, width)));
        if (self.unsigned.0 ^ self.unsigned.1) & sign == 0 {
            let (low, high) = (signed(self.unsigned.0, width), signed(self.unsigned.1, width));
            self.signed = (self.signed.0.max(low), self.signed.1.min(high));
        }
        if (self.signed.0 < 0) == (self.signed.1 < 0) {
            let (low, high) = (self.signed.0 as u128 & all, self.signed.1 as u128 & all);
            self.unsigned = (self.unsigned.0.max(low), self.unsigned.1.min(high));
        }
        let shared = all & !mask(128 - (self.unsigned.0 ^ self.unsigned.1).leading_zeros());
        self.zeros = (self.zeros | !self.unsigned.0 & shared) & all;
        self.ones |= self.unsigned.0 & shared;
        let empty = self.zeros & self.ones != 0 || self.unsigned.0 > self.unsigned.1 || self.signed.0 > self.signed.1;
        (!empty).then_some(self)
    }

    /// Moves the ends of the ranges inwards until they have the known low bits: a multiple of 4 below 40 is at most 36.
    pub fn aligned(self) -> Option<Self> {
        let low = mask((self.zeros | self.ones).trailing_ones());
        if low == 0 {
            return Some(self);
        }
        let up = |end: u128| self.ones.wrapping_sub(end) & low;
        let down = |end: u128| end.wrapping_sub(self.ones) & low;
        let ((least, greatest), (min, max)) = (self.unsigned, self.signed);
        let unsigned = (least.checked_add(up(least))?, greatest.checked_sub(down(greatest))?);
        let signed = (min.checked_add_unsigned(up(min as u128))?, max.checked_sub_unsigned(down(max as u128))?);
        Self { unsigned, signed, ..self }.consistent()
    }

    fn possible_ones(&self) -> u128 {
        !self.zeros & mask(self.width)
    }

    fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// The shift amounts that are not poison.
    fn amounts(&self) -> (u32, u32) {
        let clamp = |amount: u128| amount.min(u128::from(self.width - 1)) as u32;
        (clamp(self.unsigned.0), clamp(self.unsigned.1))
    }

    fn magnitude(&self) -> u128 {
        self.signed.0.unsigned_abs().max(self.signed.1.unsigned_abs())
    }

    /// The outcome of a comparison, if all values agree on it.
    pub fn compare(&self, predicate: IntPredicate, other: &Self) -> Option<bool> {
        fn less<T: Ord>(a: (T, T), b: (T, T)) -> Option<bool> {
            if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) }
        }
        match predicate {
            IntPredicate::Ult => less(self.unsigned, other.unsigned),
            IntPredicate::Slt => less(self.signed, other.signed),
            IntPredicate::Ugt | IntPredicate::Sgt => other.compare(predicate.swapped(), self),
            IntPredicate::Eq => {
                let below = |a: &Self, b: &Self| a.unsigned.1 < b.unsigned.0 || a.signed.1 < b.signed.0;
                let differ =
                    self.zeros & other.ones | self.ones & other.zeros != 0 || below(self, other) || below(other, self);
                if differ { Some(false) } else { self.value().and(other.value()).map(|_| true) }
            }
            _ => self.compare(predicate.inverse(), other).map(|outcome| !outcome),
        }
    }

    /// Bounds on the `width`-bit result of an operation on one or two integers. Others have a third, unused here.
    pub fn of(opcode: Opcode, flags: Flags, width: u32, a: &Self, b: &Self) -> Self {
        use Opcode::*;
        let any = Self::any(width);
        let (all, (min, max)) = (any.unsigned.1, any.signed);
        let (au, bu, ai, bi) = (a.unsigned, b.unsigned, a.signed, b.signed);
        let bits = |zeros: u128, ones: u128| Self { zeros: zeros & all, ones: ones & all, ..any };
        let unsigned = |low: u128, high: u128| Self { unsigned: (low, high), ..any };
        let count = |low: u32, high: u32| unsigned(low.into(), high.into());
        let reordered =
            |reorder: fn(u128) -> u128| bits(reorder(a.zeros) >> (128 - width), reorder(a.ones) >> (128 - width));
        let result = match opcode {
            Add | Sub | Mul | Shl => arithmetic(opcode, flags, a, b),
            UDiv => unsigned(au.0 / bu.1.max(1), au.1 / bu.0.max(1)),
            URem => unsigned(0, au.1.min(bu.1.saturating_sub(1))),
            SDiv if bi.0 > 0 => {
                Self { signed: ((ai.0 / bi.0).min(ai.0 / bi.1), (ai.1 / bi.0).max(ai.1 / bi.1)), ..any }
            }
            SRem => {
                let most = b.magnitude().saturating_sub(1) as i128;
                Self { signed: (ai.0.clamp(-most, 0), ai.1.clamp(0, most)), ..any }
            }
            LShr => {
                let (least, most) = b.amounts();
                let known = if least == most { bits(a.zeros >> least, a.ones >> least) } else { any };
                Self { unsigned: (au.0 >> most, au.1 >> least), ..known }
            }
            AShr => {
                let (least, most) = b.amounts();
                let shift = |known: u128| (signed(known, width) >> least) as u128;
                let known = if least == most { bits(shift(a.zeros), shift(a.ones)) } else { any };
                Self { signed: ((ai.0 >> least).min(ai.0 >> most), (ai.1 >> least).max(ai.1 >> most)), ..known }
            }
            And => Self { unsigned: (0, au.1.min(bu.1)), ..bits(a.zeros | b.zeros, a.ones & b.ones) },
            Or if flags.contains(Flags::DISJOINT) => Self {
                unsigned: (au.0.saturating_add(bu.0).min(all), au.1.saturating_add(bu.1).min(all)),
                ..bits(a.zeros & b.zeros, a.ones | b.ones)
            },
            Or => Self { unsigned: (au.0.max(bu.0), all), ..bits(a.zeros & b.zeros, a.ones | b.ones) },
            Xor => bits(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros),
            ICmp(predicate) => a.compare(predicate, b).map_or(any, |outcome| Self::exactly(1, outcome.into())),
            Trunc => {
                let low = bits(a.zeros, a.ones);
                let fits_signed = flags.contains(Flags::NSW) || (ai.0 >= min && ai.1 <= max);
                let unsigned =
                    if flags.contains(Flags::NUW) || au.1 <= all { (au.0, au.1.min(all)) } else { any.unsigned };
                Self { unsigned, signed: if fits_signed { (ai.0.max(min), ai.1.min(max)) } else { any.signed }, ..low }
            }
            ZExt if flags.contains(Flags::NNEG) => {
                Self { unsigned: (au.0, au.1.min(mask(a.width - 1))), ..bits(a.zeros, a.ones) }
            }
            ZExt => Self { unsigned: au, ..bits(a.zeros, a.ones) },
            SExt => Self { signed: ai, ..bits(a.zeros, a.ones) },
            UMin => Self { unsigned: (au.0.min(bu.0), au.1.min(bu.1)), ..a.join(b) },
            UMax => Self { unsigned: (au.0.max(bu.0), au.1.max(bu.1)), ..a.join(b) },
            SMin => Self { signed: (ai.0.min(bi.0), ai.1.min(bi.1)), ..a.join(b) },
            SMax => Self { signed: (ai.0.max(bi.0), ai.1.max(bi.1)), ..a.join(b) },
            Abs => unsigned(0, a.magnitude().min(if flags.contains(Flags::MIN_POISON) { max as u128 } else { all })),
            CtPop => count(a.ones.count_ones().max((au.0 > 0).into()), a.possible_ones().count_ones()),
            Ctlz | Cttz => {
                let most = width - u32::from(flags.contains(Flags::ZERO_POISON) || au.0 > 0);
                let leading = |value: u128| value.leading_zeros() - (128 - width);
                let (low, high) = match opcode {
                    Ctlz => (leading(au.1), leading(au.0)),
                    _ => (a.trailing_zeros(), a.ones.trailing_zeros()),
                };
                count(low, high.min(most))
            }
            BSwap => reordered(u128::swap_bytes),
            BitReverse => reordered(u128::reverse_bits),
            UAddSat => unsigned(au.0.saturating_add(bu.0).min(all), au.1.saturating_add(bu.1).min(all)),
            USubSat => unsigned(au.0.saturating_sub(bu.1), au.1.saturating_sub(bu.0)),
            UCmp | SCmp => Self { signed: (-1, 1), ..any },
            _ => any,
        };
        result.tightened()
    }

    /// The flags that no values within the bounds can violate.
    pub fn kept_flags(opcode: Opcode, width: u32, a: &Self, b: &Self) -> Flags {
        use Opcode::*;
        let flag = |flag: Flags, holds: bool| if holds { flag } else { Flags::empty() };
        let (min, max) = signed_limits(width);
        match opcode {
            Add | Sub | Mul | Shl => {
                let (unsigned, signed) = true_ranges(opcode, a, b);
                let fits_signed = |end: Option<i128>| end.is_some_and(|end| (min..=max).contains(&end));
                flag(Flags::NUW, unsigned.0.is_some() && unsigned.1.is_some_and(|high| high <= mask(width)))
                    | flag(Flags::NSW, fits_signed(signed.0) && fits_signed(signed.1))
            }
            Trunc => {
                flag(Flags::NUW, a.unsigned.1 <= mask(width)) | flag(Flags::NSW, a.signed.0 >= min && a.signed.1 <= max)
            }
            LShr | AShr => flag(Flags::EXACT, b.amounts().1 <= a.trailing_zeros()),
            Or => flag(Flags::DISJOINT, a.possible_ones() & b.possible_ones() == 0),
            ZExt => flag(Flags::NNEG, a.signed.0 >= 0),
            ICmp(_) => flag(Flags::SAMESIGN, a.signed.0.min(b.signed.0) >= 0 || a.signed.1.max(b.signed.1) < 0),
            Ctlz | Cttz => flag(Flags::ZERO_POISON, !a.contains(0)),
            Abs => flag(Flags::MIN_POISON, a.signed.0 > min),
            _ => Flags::empty(),
        }
    }
}

/// The two ends of a range, each `None` if the type cannot hold it.
type Ends<T> = (Option<T>, Option<T>);

/// The ranges of a result before it wraps, with the operands read as unsigned and as signed.
fn true_ranges(opcode: Opcode, a: &Bounds, b: &Bounds) -> (Ends<u128>, Ends<i128>) {
    let (au, bu, ai, bi) = (a.unsigned, b.unsigned, a.signed, b.signed);
    let times = |bu: (u128, u128), bi: Ends<i128>| {
        let corner = |x: i128, y: Option<i128>| x.checked_mul(y?);
        let corners = [corner(ai.0, bi.0), corner(ai.0, bi.1), corner(ai.1, bi.0), corner(ai.1, bi.1)];
        let least = corners.into_iter().min().flatten();
        ((au.0.checked_mul(bu.0), au.1.checked_mul(bu.1)), (least, least.and(corners.into_iter().max().flatten())))
    };
    match opcode {
        Opcode::Add => {
            ((au.0.checked_add(bu.0), au.1.checked_add(bu.1)), (ai.0.checked_add(bi.0), ai.1.checked_add(bi.1)))
        }
        Opcode::Sub => {
            ((au.0.checked_sub(bu.1), au.1.checked_sub(bu.0)), (ai.0.checked_sub(bi.1), ai.1.checked_sub(bi.0)))
        }
        Opcode::Mul => times(bu, (Some(bi.0), Some(bi.1))),
        _ => {
            let (least, most) = b.amounts();
            times((1 << least, 1 << most), (2i128.checked_pow(least), 2i128.checked_pow(most)))
        }
    }
}

fn arithmetic(opcode: Opcode, flags: Flags, a: &Bounds, b: &Bounds) -> Bounds {
    let mut result = Bounds::any(a.width);
    let (all, (min, max)) = (result.unsigned.1, result.signed);
    (result.zeros, result.ones) = match opcode {
        Opcode::Add => sum_bits(a, (b.zeros, b.ones), 0),
        Opcode::Sub => sum_bits(a, (b.ones, b.zeros), 1),
        Opcode::Mul => {
            let low = mask(((a.zeros | a.ones) & (b.zeros | b.ones)).trailing_ones());
            let product = a.ones.wrapping_mul(b.ones);
            (!product & low | mask(a.trailing_zeros() + b.trailing_zeros()), product & low)
        }
        _ => match b.amounts() {
            (least, most) if least == most => (a.zeros << least | mask(least), a.ones << least),
            (least, _) => (mask(a.trailing_zeros() + least), 0),
        },
    };
    result.ones &= all;
    let flags = flags | Bounds::kept_flags(opcode, a.width, a, b);
    let (unsigned, signed) = true_ranges(opcode, a, b);
    if flags.contains(Flags::NUW) {
        result.unsigned = (unsigned.0.unwrap_or(0), unsigned.1.map_or(all, |high| high.min(all)));
    }
    if flags.contains(Flags::NSW) {
        result.signed = (signed.0.map_or(min, |low| low.max(min)), signed.1.map_or(max, |high| high.min(max)));
    }
    result
}

/// The known zeros and ones of `a + b + carry`. A carry is known where the least and greatest sums agree on it.
fn sum_bits(a: &Bounds, (b_zeros, b_ones): (u128, u128), carry: u128) -> (u128, u128) {
    let least = a.ones.wrapping_add(b_ones).wrapping_add(carry);
    let greatest = (!a.zeros).wrapping_add(!b_zeros).wrapping_add(carry);
    let known = (a.zeros | a.ones) & (b_zeros | b_ones) & !(least ^ greatest);
    (!least & known, least & known)
}
