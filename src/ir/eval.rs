//! Constant folding.

use super::{Flags, FloatKind, FloatPredicate, IntPredicate, Literal, Opcode, Type};

/// What an operation on literals comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    /// A literal.
    Value(Literal),
    /// A flag is broken, or an operand is out of range.
    Poison,
    /// Division by zero, or signed division that overflows.
    UndefinedBehaviour,
}

/// The low `bits` bits.
pub fn mask(bits: u32) -> u128 {
    if bits >= 128 { u128::MAX } else { (1 << bits) - 1 }
}

/// `value` read as a signed number of `bits` bits.
pub fn signed(value: u128, bits: u32) -> i128 {
    let unused = 128u32.saturating_sub(bits).min(127);
    (value << unused) as i128 >> unused
}

/// The least and greatest signed numbers of `bits` bits.
pub fn signed_limits(bits: u32) -> (i128, i128) {
    let max = (mask(bits) >> 1) as i128;
    (!max, max)
}

/// The result of an operation on literals, or `None` where that is unknown or depends on the target.
pub fn fold(opcode: Opcode, flags: Flags, ty: Type, operands: &[Literal]) -> Option<Folded> {
    let types = || operands.iter().map(|operand| operand.ty.lane()).chain([ty.lane()]);
    if !opcode.is_lanewise() || operands.len() != opcode.arity() || types().any(|lane| lane.lane_bits().is_none()) {
        return None;
    } else if types().any(|lane| lane.lane_bits() > Some(128)) {
        return fold_wide(opcode, ty, operands).filter(|_| (flags - Flags::NSW).is_empty());
    }
    let value = match opcode {
        // The order of its two halves depends on the target.
        Opcode::BitCast if types().any(|lane| lane == Type::Float(FloatKind::PpcFp128)) => return None,
        Opcode::BitCast => Some(operands[0].bits()),
        Opcode::Select if flags.is_empty() => Some(operands[2 - operands[0].bits() as usize].bits()),
        Opcode::Freeze => Some(operands[0].bits()),
        _ if types().any(|lane| matches!(lane, Type::Float(_))) => return fold_float(opcode, flags, ty, operands),
        _ => {
            let bits = operands[0].ty.int_bits()?;
            let [a, b, c] = std::array::from_fn(|index| operands.get(index).map_or(0, |operand| operand.bits()));
            let overflows = signed(a, bits) == signed_limits(bits).0 && b == mask(bits);
            if opcode.is_division() && (b == 0 || overflows && matches!(opcode, Opcode::SDiv | Opcode::SRem)) {
                return Some(Folded::UndefinedBehaviour);
            }
            fold_int(opcode, flags, bits, ty.int_bits()?, [a, b, c])?
        }
    };
    Some(value.map_or(Folded::Poison, |bits| Folded::Value(Literal::new(ty, bits))))
}

pub fn compare(predicate: IntPredicate, a: u128, b: u128, bits: u32) -> bool {
    use IntPredicate::*;
    let order = if predicate.is_signed() { signed(a, bits).cmp(&signed(b, bits)) } else { a.cmp(&b) };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    }
}

/// A wide literal is the sign extension of 128 bits, which these operations respect while they do not overflow.
fn fold_wide(opcode: Opcode, ty: Type, operands: &[Literal]) -> Option<Folded> {
    use Opcode::*;
    let (Add | Sub | Mul | And | Or | Xor | ICmp(_) | UMin | UMax | SMin | SMax, [a, b]) = (opcode, operands) else {
        return None;
    };
    let value = fold_int(opcode, Flags::NSW, 128, 128, [a.bits(), b.bits(), 0])??;
    Some(Folded::Value(Literal::new(ty, value)))
}

/// The inner `None` is poison. The caller rules out a division that is undefined, and cuts the result to width.
pub fn fold_int(
    opcode: Opcode,
    flags: Flags,
    bits: u32,
    result_bits: u32,
    [a, b, c]: [u128; 3],
) -> Option<Option<u128>> {
    use Opcode::*;
    let (sa, sb) = (signed(a, bits), signed(b, bits));
    let (min, max) = signed_limits(bits);
    let broken = |flag: Flags, holds: bool| flags.contains(flag) && !holds;
    let unless = |poison: bool, value: u128| (!poison).then_some(value);
    let wrapping = |value: u128, unsigned: Option<u128>, exact: Option<i128>| {
        let nuw = unsigned.is_some_and(|unsigned| unsigned <= mask(bits));
        let nsw = exact.is_some_and(|exact| (min..=max).contains(&exact));
        unless(broken(Flags::NUW, nuw) || broken(Flags::NSW, nsw), value)
    };
    let funnel = |left: u32| a.unbounded_shl(left) | b.unbounded_shr(bits - left);
    Some(match opcode {
        Add => wrapping(a.wrapping_add(b), a.checked_add(b), sa.checked_add(sb)),
        Sub => wrapping(a.wrapping_sub(b), a.checked_sub(b), sa.checked_sub(sb)),
        Mul => wrapping(a.wrapping_mul(b), a.checked_mul(b), sa.checked_mul(sb)),
        UDiv => unless(broken(Flags::EXACT, a % b == 0), a / b),
        SDiv => unless(broken(Flags::EXACT, sa % sb == 0), (sa / sb) as u128),
        URem => Some(a % b),
        SRem => Some((sa % sb) as u128),
        Shl | LShr | AShr if b >= u128::from(bits) => None,
        Shl => {
            let shifted = a << b & mask(bits);
            unless(
                broken(Flags::NUW, shifted >> b == a) || broken(Flags::NSW, signed(shifted, bits) >> b == sa),
                shifted,
            )
        }
        LShr => unless(broken(Flags::EXACT, a & mask(b as u32) == 0), a >> b),
        AShr => unless(broken(Flags::EXACT, a & mask(b as u32) == 0), (sa >> b) as u128),
        And => Some(a & b),
        Or => unless(broken(Flags::DISJOINT, a & b == 0), a | b),
        Xor => Some(a ^ b),
        ICmp(predicate) => unless(broken(Flags::SAMESIGN, (sa < 0) == (sb < 0)), compare(predicate, a, b, bits).into()),
        Trunc => {
            unless(broken(Flags::NUW, a <= mask(result_bits)) || broken(Flags::NSW, signed(a, result_bits) == sa), a)
        }
        ZExt => unless(broken(Flags::NNEG, sa >= 0), a),
        SExt => Some(sa as u128),
        Overflow(checked) => {
            let (plain, flag) = checked.plain();
            Some(fold_int(plain, flag, bits, bits, [a, b, c])?.is_none().into())
        }
        UMin => Some(a.min(b)),
        UMax => Some(a.max(b)),
        SMin => Some(sa.min(sb) as u128),
        SMax => Some(sa.max(sb) as u128),
        Abs => unless(broken(Flags::MIN_POISON, sa != min), sa.unsigned_abs()),
        CtPop => Some(a.count_ones().into()),
        Ctlz => unless(broken(Flags::ZERO_POISON, a != 0), (a.leading_zeros() - (128 - bits)).into()),
        Cttz => unless(broken(Flags::ZERO_POISON, a != 0), a.trailing_zeros().min(bits).into()),
        BSwap => Some(a.swap_bytes() >> (128 - bits)),
        BitReverse => Some(a.reverse_bits() >> (128 - bits)),
        FShl => Some(funnel((c % u128::from(bits)) as u32)),
        FShr => Some(funnel(bits - (c % u128::from(bits)) as u32)),
        UAddSat => Some(a.saturating_add(b).min(mask(bits))),
        USubSat => Some(a.saturating_sub(b)),
        SAddSat => Some(sa.saturating_add(sb).clamp(min, max) as u128),
        SSubSat => Some(sa.saturating_sub(sb).clamp(min, max) as u128),
        UCmp => Some(a.cmp(&b) as i128 as u128),
        SCmp => Some(sa.cmp(&sb) as i128 as u128),
        _ => return None,
    })
}

/// Folds `float` and `double`. NaN payloads and the flushing of subnormals are the target's
/// business, so an operation that meets either is left alone.
fn fold_float(opcode: Opcode, flags: Flags, ty: Type, operands: &[Literal]) -> Option<Folded> {
    use Opcode::*;
    let ordinary = |literal: Literal| {
        let value = literal.to_f64().filter(|&value| Literal::exact_float(literal.ty, value).is_some())?;
        (value.is_finite() || !flags.contains(Flags::NINF)).then_some(value)
    };
    let float = |index: usize| ordinary(operands[index]);
    let int = |bits: u128| Some(Folded::Value(Literal::new(ty, bits)));
    let single = ty.lane() == Type::Float(FloatKind::Float);
    // A double has over twice the precision of a float, so rounding these through it is exact.
    let value = match opcode {
        FNeg => -float(0)?,
        FAbs => float(0)?.abs(),
        CopySign => float(0)?.copysign(float(1)?),
        FAdd => float(0)? + float(1)?,
        FSub => float(0)? - float(1)?,
        FMul => float(0)? * float(1)?,
        FDiv => float(0)? / float(1)?,
        Sqrt => float(0)?.sqrt(),
        // The target chooses between two zeros.
        MinNum | MaxNum if float(0)? == float(1)? && operands[0] != operands[1] => return None,
        MinNum | Minimum | MinimumNum => std::cmp::min_by(float(0)?, float(1)?, f64::total_cmp),
        MaxNum | Maximum | MaximumNum => std::cmp::max_by(float(0)?, float(1)?, f64::total_cmp),
        Floor => float(0)?.floor(),
        Ceil => float(0)?.ceil(),
        FTrunc => float(0)?.trunc(),
        Round => float(0)?.round(),
        RoundEven | Rint | NearbyInt => float(0)?.round_ties_even(),
        FPExt | FPTrunc => float(0)?,
        UIToFP if flags.contains(Flags::NNEG) && operands[0].signed() < 0 => return Some(Folded::Poison),
        UIToFP if single => (operands[0].bits() as f32).into(),
        SIToFP if single => (operands[0].signed() as f32).into(),
        UIToFP => operands[0].bits() as f64,
        SIToFP => operands[0].signed() as f64,
        FPToUI | FPToSI => {
            let (whole, span) = (float(0)?.trunc(), 2f64.powi(ty.int_bits()? as i32));
            return match opcode {
                FPToUI if (0.0..span).contains(&whole) => int(whole as u128),
                FPToSI if (-span / 2.0..span / 2.0).contains(&whole) => int(whole as i128 as u128),
                _ => Some(Folded::Poison),
            };
        }
        FCmp(predicate) => {
            let outcome = match float(0)?.partial_cmp(&float(1)?)? {
                std::cmp::Ordering::Less => FloatPredicate::LESS,
                std::cmp::Ordering::Equal => FloatPredicate::EQUAL,
                std::cmp::Ordering::Greater => FloatPredicate::GREATER,
            };
            return int((predicate.0 & outcome != 0).into());
        }
        _ => return None,
    };
    let result = Literal::exact_float(ty, if single { (value as f32).into() } else { value })?;
    ordinary(result).map(|_| Folded::Value(result))
}
