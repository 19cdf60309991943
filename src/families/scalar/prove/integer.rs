//! What integer operations mean, after the language reference. Shares no code with the constant folder.

use super::formula::{FALSE, Smt, all, any, bit_is_set, equal, extend, extract, ite, not, number, to_bit};
use super::semantics::{Effect, FlagSet};
use crate::ir::{Flags, IntPredicate, Opcode};

/// An operation on operands of `width` bits, with a result of `result` bits.
pub fn encode(opcode: Opcode, flags: &FlagSet, width: u32, result: u32, [a, b, c]: [&str; 3]) -> Option<Effect> {
    use Opcode::*;
    let of = |value: u128| number(value, width);
    let (zero, min) = (of(0), of(1 << (width - 1)));
    let (ones, max) = (format!("(bvnot {zero})"), format!("(bvnot {min})"));
    let on = |operator: &str| format!("({operator} {a} {b})");
    let negative = |term: &str| bit_is_set(term, width - 1);
    let wraps = |operator: &str, signed: bool| overflows(operator, signed, width, a, b);
    let wrapping = |operator: &str| {
        (
            on(operator),
            any([flags.and(Flags::NUW, wraps(operator, false)), flags.and(Flags::NSW, wraps(operator, true))]),
        )
    };
    let inexact = |remainder: &str| flags.and(Flags::EXACT, not(equal(&on(remainder), &zero)));
    let too_far = format!("(bvuge {b} {})", of(width.into()));
    let loses = |shift: &str, back: &str| not(equal(&format!("({back} {} {b})", on(shift)), a));
    let right_shift = |shift: &str| (on(shift), any([too_far.clone(), flags.and(Flags::EXACT, loses(shift, "bvshl"))]));
    let total = |bits: Smt| (bits, FALSE.to_owned());
    let count = |from_top: bool| {
        let position = |count: u32| if from_top { width - 1 - count } else { count };
        let step = |rest: Smt, count: u32| ite(&bit_is_set(a, position(count)), &of(count.into()), &rest);
        ((0..width).rev().fold(of(width.into()), step), flags.and(Flags::ZERO_POISON, equal(a, &zero)))
    };
    let reversed = |unit: u32| {
        let pieces = (0..width / unit).map(|index| extract(a, index * unit + unit - 1, index * unit));
        pieces.reduce(|high, low| format!("(concat {high} {low})")).map(total)
    };
    let funnel = |shift: &str| {
        format!("({shift} (concat {a} {b}) {})", extend(&format!("(bvurem {c} {})", of(width.into())), false, width))
    };
    let signed_saturating =
        |operator: &str| total(ite(&wraps(operator, true), &ite(&negative(a), &min, &max), &on(operator)));
    let three_way = |less: &str| {
        let unequal = ite(&on(less), &format!("(bvneg {})", number(1, result)), &number(1, result));
        total(ite(&equal(a, b), &number(0, result), &unequal))
    };
    let (bits, poison) = match opcode {
        Add => wrapping("bvadd"),
        Sub => wrapping("bvsub"),
        Mul => wrapping("bvmul"),
        UDiv => (on("bvudiv"), inexact("bvurem")),
        SDiv => (on("bvsdiv"), inexact("bvsrem")),
        URem => total(on("bvurem")),
        SRem => total(on("bvsrem")),
        Shl => {
            let unsigned = flags.and(Flags::NUW, loses("bvshl", "bvlshr"));
            (on("bvshl"), any([too_far.clone(), unsigned, flags.and(Flags::NSW, loses("bvshl", "bvashr"))]))
        }
        LShr => right_shift("bvlshr"),
        AShr => right_shift("bvashr"),
        And => total(on("bvand")),
        Or => (on("bvor"), flags.and(Flags::DISJOINT, not(equal(&on("bvand"), &zero)))),
        Xor => total(on("bvxor")),
        ICmp(predicate) => {
            let holds = match predicate {
                IntPredicate::Eq => equal(a, b),
                IntPredicate::Ne => not(equal(a, b)),
                _ => on(&format!("bv{}", IntPredicate::NAMES[predicate as usize])),
            };
            (to_bit(&holds), flags.and(Flags::SAMESIGN, not(equal(&negative(a), &negative(b)))))
        }
        Trunc => {
            let low = extract(a, result - 1, 0);
            let changes = |signed: bool| not(equal(&extend(&low, signed, width - result), a));
            (low.clone(), any([flags.and(Flags::NUW, changes(false)), flags.and(Flags::NSW, changes(true))]))
        }
        ZExt => (extend(a, false, result - width), flags.and(Flags::NNEG, negative(a))),
        SExt => total(extend(a, true, result - width)),
        UMin => total(ite(&on("bvult"), a, b)),
        UMax => total(ite(&on("bvult"), b, a)),
        SMin => total(ite(&on("bvslt"), a, b)),
        SMax => total(ite(&on("bvslt"), b, a)),
        Abs => (ite(&negative(a), &format!("(bvneg {a})"), a), flags.and(Flags::MIN_POISON, equal(a, &min))),
        CtPop => {
            let narrow = width.ilog2() + 1;
            let bits = (0..width).map(|position| extend(&extract(a, position, position), false, narrow - 1));
            total(extend(&bits.reduce(|sum, bit| format!("(bvadd {sum} {bit})"))?, false, width - narrow))
        }
        Ctlz => count(true),
        Cttz => count(false),
        BSwap => reversed(8)?,
        BitReverse => reversed(1)?,
        FShl => total(extract(&funnel("bvshl"), 2 * width - 1, width)),
        FShr => total(extract(&funnel("bvlshr"), width - 1, 0)),
        UAddSat => total(ite(&wraps("bvadd", false), &ones, &on("bvadd"))),
        USubSat => total(ite(&on("bvult"), &zero, &on("bvsub"))),
        SAddSat => signed_saturating("bvadd"),
        SSubSat => signed_saturating("bvsub"),
        UCmp => three_way("bvult"),
        SCmp => three_way("bvslt"),
        _ => return None,
    };
    Some(Effect { bits, extra: Smt::new(), poison })
}

/// Whether a division is undefined. A poison dividend counts as the worst one.
pub fn traps(opcode: Opcode, width: u32, dividend: &str, dividend_is_poison: &str, divisor: &str) -> Smt {
    let is_least = any([dividend_is_poison, &equal(dividend, &number(1 << (width - 1), width))]);
    let overflows = match opcode {
        Opcode::SDiv | Opcode::SRem => all([is_least, equal(&format!("(bvnot {divisor})"), &number(0, width))]),
        _ => FALSE.into(),
    };
    any([equal(divisor, &number(0, width)), overflows])
}

/// Whether the true sum, difference or product lies outside the type.
pub fn overflows(operator: &str, signed: bool, width: u32, a: &str, b: &str) -> Smt {
    let room = if operator == "bvmul" { width } else { 1 };
    let wide = |term: &str| extend(term, signed, room);
    not(equal(&format!("({operator} {} {})", wide(a), wide(b)), &wide(&format!("({operator} {a} {b})"))))
}
