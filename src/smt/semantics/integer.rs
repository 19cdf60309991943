//! What integer operations mean, after the language reference.

use super::flags::SymbolicFlags;
use super::value::{Data, Outcome};
use crate::ir::{Flags, IntPredicate, Opcode};
use crate::smt::term::{Bits, Bool, mask};

/// The operations that can overflow.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
}

impl Arithmetic {
    fn apply<'t>(self, a: Bits<'t>, b: Bits<'t>) -> Bits<'t> {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
        }
    }

    pub fn overflows_unsigned<'t>(self, a: Bits<'t>, b: Bits<'t>) -> Bool<'t> {
        self.overflows(Bits::zero_extend, a, b)
    }

    pub fn overflows_signed<'t>(self, a: Bits<'t>, b: Bits<'t>) -> Bool<'t> {
        self.overflows(Bits::sign_extend, a, b)
    }

    /// Whether the result differs from that in a type with room for it.
    fn overflows<'t>(self, extend: fn(Bits<'t>, u32) -> Bits<'t>, a: Bits<'t>, b: Bits<'t>) -> Bool<'t> {
        let room = if matches!(self, Self::Mul) { a.width() } else { 1 };
        self.apply(extend(a, room), extend(b, room)).differs(extend(self.apply(a, b), room))
    }
}

/// An operation with a result of `result` bits.
pub fn apply<'t>(opcode: Opcode, flags: &SymbolicFlags<'t>, result: u32, operands: &[Bits<'t>]) -> Option<Outcome<'t>> {
    let (bits, poison) = match *operands {
        [a] => unary(opcode, flags, result, a)?,
        [a, b] => binary(opcode, flags, result, a, b)?,
        [high, low, amount] => (funnel_shift(opcode, high, low, amount)?, amount.terms().truth(false)),
        _ => return None,
    };
    Some(Outcome { data: Data::Int(bits), poison })
}

/// Whether a division is undefined behaviour. A poison dividend counts as the worst one.
pub fn division_traps<'t>(
    opcode: Opcode,
    dividend: Bits<'t>,
    dividend_is_poison: Bool<'t>,
    divisor: Bits<'t>,
) -> Bool<'t> {
    if !matches!(opcode, Opcode::SDiv | Opcode::SRem) {
        return divisor.is_zero();
    }
    let is_least = dividend_is_poison | dividend.equals(least_signed(dividend));
    divisor.is_zero() | is_least & divisor.equals(divisor.number(u128::MAX))
}

pub fn leading_zeros(a: Bits<'_>) -> Bits<'_> {
    zeros_before_one(a, |count| a.width() - 1 - count)
}

/// Reads the bits in the order that `position` gives.
fn zeros_before_one(a: Bits<'_>, position: impl Fn(u32) -> u32) -> Bits<'_> {
    let mut zeros = a.number(a.width().into());
    for count in (0..a.width()).rev() {
        zeros = a.bit_is_set(position(count)).ite(a.number(count.into()), zeros);
    }
    zeros
}

fn least_signed(like: Bits<'_>) -> Bits<'_> {
    like.number(1 << (like.width() - 1))
}

fn unary<'t>(opcode: Opcode, flags: &SymbolicFlags<'t>, result: u32, a: Bits<'t>) -> Option<(Bits<'t>, Bool<'t>)> {
    use Opcode::*;
    let width = a.width();
    let total = |bits| (bits, a.terms().truth(false));
    let reversed = |unit: u32| (0..width / unit).map(|index| a.extract(index * unit, unit)).reduce(Bits::concat);
    Some(match opcode {
        Trunc => {
            let low = a.extract(0, result);
            let unsigned = flags.and(Flags::NUW, || low.zero_extend(width - result).differs(a));
            (low, unsigned | flags.and(Flags::NSW, || low.sign_extend(width - result).differs(a)))
        }
        ZExt => (a.zero_extend(result - width), flags.and(Flags::NNEG, || a.is_negative())),
        SExt => total(a.sign_extend(result - width)),
        Abs => (a.is_negative().ite(a.number(0) - a, a), flags.and(Flags::MIN_POISON, || a.equals(least_signed(a)))),
        CtPop => {
            // Narrow adders are far easier on the solver.
            let narrow = width.ilog2() + 1;
            let bits = (0..width).map(|position| a.extract(position, 1).zero_extend(narrow - 1));
            total(bits.reduce(|sum, bit| sum + bit)?.zero_extend(width - narrow))
        }
        Ctlz => (leading_zeros(a), flags.and(Flags::ZERO_POISON, || a.is_zero())),
        Cttz => (zeros_before_one(a, |count| count), flags.and(Flags::ZERO_POISON, || a.is_zero())),
        BSwap => total(reversed(8)?),
        BitReverse => total(reversed(1)?),
        _ => return None,
    })
}

fn binary<'t>(
    opcode: Opcode,
    flags: &SymbolicFlags<'t>,
    result: u32,
    a: Bits<'t>,
    b: Bits<'t>,
) -> Option<(Bits<'t>, Bool<'t>)> {
    use Opcode::*;
    let terms = a.terms();
    let total = |bits| (bits, terms.truth(false));
    let wrapping = |arithmetic: Arithmetic| {
        let bits = arithmetic.apply(a, b);
        let unsigned = flags.and(Flags::NUW, || arithmetic.overflows_unsigned(a, b));
        (bits, unsigned | flags.and(Flags::NSW, || arithmetic.overflows_signed(a, b)))
    };
    let too_far = || !b.unsigned_less(b.number(b.width().into()));
    let right_shift = |bits: Bits<'t>| (bits, too_far() | flags.and(Flags::EXACT, || (bits << b).differs(a)));
    let signed_saturating = |arithmetic: Arithmetic| {
        let limit = a.is_negative().ite(least_signed(a), a.number(mask(a.width() - 1)));
        total(arithmetic.overflows_signed(a, b).ite(limit, arithmetic.apply(a, b)))
    };
    let three_way = |is_less: Bool<'t>| {
        let unequal = is_less.ite(terms.number(u128::MAX, result), terms.number(1, result));
        total(a.equals(b).ite(terms.number(0, result), unequal))
    };
    Some(match opcode {
        Add => wrapping(Arithmetic::Add),
        Sub => wrapping(Arithmetic::Sub),
        Mul => wrapping(Arithmetic::Mul),
        UDiv => (a.udiv(b), flags.and(Flags::EXACT, || !a.urem(b).is_zero())),
        SDiv => (a.sdiv(b), flags.and(Flags::EXACT, || !a.srem(b).is_zero())),
        URem => total(a.urem(b)),
        SRem => total(a.srem(b)),
        Shl => {
            let bits = a << b;
            let unsigned = flags.and(Flags::NUW, || bits.lshr(b).differs(a));
            (bits, too_far() | unsigned | flags.and(Flags::NSW, || bits.ashr(b).differs(a)))
        }
        LShr => right_shift(a.lshr(b)),
        AShr => right_shift(a.ashr(b)),
        And => total(a & b),
        Or => (a | b, flags.and(Flags::DISJOINT, || !(a & b).is_zero())),
        Xor => total(a ^ b),
        ICmp(predicate) => {
            (compare(predicate, a, b).to_bit(), flags.and(Flags::SAMESIGN, || a.is_negative().differs(b.is_negative())))
        }
        Overflow(checked) => {
            let (plain, flag) = checked.plain();
            total(binary(plain, &SymbolicFlags::new(terms, flag), a.width(), a, b)?.1.to_bit())
        }
        UMin => total(a.unsigned_less(b).ite(a, b)),
        UMax => total(a.unsigned_less(b).ite(b, a)),
        SMin => total(a.signed_less(b).ite(a, b)),
        SMax => total(a.signed_less(b).ite(b, a)),
        UAddSat => total(Arithmetic::Add.overflows_unsigned(a, b).ite(a.number(u128::MAX), a + b)),
        USubSat => total(a.unsigned_less(b).ite(a.number(0), a - b)),
        SAddSat => signed_saturating(Arithmetic::Add),
        SSubSat => signed_saturating(Arithmetic::Sub),
        UCmp => three_way(a.unsigned_less(b)),
        SCmp => three_way(a.signed_less(b)),
        _ => return None,
    })
}

fn compare<'t>(predicate: IntPredicate, a: Bits<'t>, b: Bits<'t>) -> Bool<'t> {
    use IntPredicate::*;
    match predicate {
        Eq => a.equals(b),
        Ne => a.differs(b),
        Ult => a.unsigned_less(b),
        Ugt => b.unsigned_less(a),
        Uge => !a.unsigned_less(b),
        Ule => !b.unsigned_less(a),
        Slt => a.signed_less(b),
        Sgt => b.signed_less(a),
        Sge => !a.signed_less(b),
        Sle => !b.signed_less(a),
    }
}

fn funnel_shift<'t>(opcode: Opcode, high: Bits<'t>, low: Bits<'t>, amount: Bits<'t>) -> Option<Bits<'t>> {
    let width = amount.width();
    let (both, amount) = (high.concat(low), amount.urem(amount.number(width.into())).zero_extend(width));
    match opcode {
        Opcode::FShl => Some((both << amount).extract(width, width)),
        Opcode::FShr => Some(both.lshr(amount).extract(0, width)),
        _ => None,
    }
}
