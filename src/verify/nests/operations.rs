//! What an operation gives in one lane.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::machine::{Halt, Lane};
use crate::ir::eval::{fold_int, mask, signed, signed_limits};
use crate::ir::{Flags, FloatKind, FloatPredicate, Literal, Opcode, Type};

/// A pointer counts as an integer of its width.
pub fn apply(opcode: Opcode, flags: Flags, from: Type, to: Type, operands: &[Lane]) -> Result<Lane, Halt> {
    use Opcode::*;
    let (bits, result_bits) = (from.lane_bits().unwrap_or(0), to.lane_bits().unwrap_or(0));
    if opcode.is_division() {
        let least = signed_limits(bits).0 as u128 & mask(bits);
        let overflows = matches!(opcode, SDiv | SRem)
            && operands[0].is_none_or(|own| own == least)
            && operands[1] == Some(mask(bits));
        if operands[1].is_none_or(|divisor| divisor == 0) || overflows {
            return Err(Halt::Undefined("a division traps"));
        }
    }
    let mut values = [0; 3];
    for (value, operand) in values.iter_mut().zip(operands) {
        match (opcode, *operand) {
            (Freeze, _) => return Ok(operand.or(Some(0))),
            (Select, _) => return Ok(operand.and_then(|taken| operands[2 - taken as usize])),
            (_, Some(own)) => *value = own,
            (_, None) => return Ok(None),
        }
    }
    let result = match (opcode, from, to) {
        (BitCast | PtrToInt | IntToPtr | AddrSpaceCast, ..) => Some(values[0]),
        (_, Type::Float(_), _) | (_, _, Type::Float(_)) => floating(opcode, flags, from, to, values),
        _ => fold_int(opcode, flags, bits, result_bits, values)
            .ok_or_else(|| Halt::Unsupported(format!("`{opcode}`")))?,
    };
    Ok(result.map(|bits| bits & mask(result_bits)))
}

/// Arithmetic goes through `double` and never fuses. Both runs do so, which is all that matters.
fn floating(opcode: Opcode, flags: Flags, from: Type, to: Type, mut values: [u128; 3]) -> Lane {
    use Opcode::*;
    let is_ours = |ty: Type| matches!(ty, Type::Int(_) | Type::Float(FloatKind::Float | FloatKind::Double));
    if !is_ours(from) || !is_ours(to) {
        if opcode.commuted() == Some(opcode) {
            values[..2].sort_unstable();
        }
        return Some(u128::from(FxBuildHasher.hash_one((opcode, values)).rotate_left(32)));
    }
    let [a, b, c] = values.map(|bits| Literal::new(from, bits).to_f64().unwrap_or(0.0));
    let is_forbidden =
        |real: f64| real.is_nan() && flags.contains(Flags::NNAN) || real.is_infinite() && flags.contains(Flags::NINF);
    if [a, b, c].into_iter().any(is_forbidden) {
        return None;
    }
    let limit = || 2f64.powi(to.lane_bits().unwrap_or(0) as i32);
    let real = match opcode {
        FCmp(FloatPredicate(outcomes)) => {
            let masks = [FloatPredicate::LESS, FloatPredicate::EQUAL, FloatPredicate::GREATER];
            let outcome =
                a.partial_cmp(&b).map_or(FloatPredicate::UNORDERED, |order| masks[(order as i8 + 1) as usize]);
            return Some((outcomes & outcome != 0).into());
        }
        FPToUI => return (0.0..limit()).contains(&a.trunc()).then_some(a as u128),
        FPToSI => return (-limit() / 2.0..limit() / 2.0).contains(&a.trunc()).then_some(a as i128 as u128),
        UIToFP => values[0] as f64,
        SIToFP => signed(values[0], from.lane_bits()?) as f64,
        FNeg => -a,
        FAbs => a.abs(),
        CopySign => a.copysign(b),
        FAdd => a + b,
        FSub => a - b,
        FMul => a * b,
        FDiv => a / b,
        FRem => a % b,
        Sqrt => a.sqrt(),
        Fma | FMulAdd => a * b + c,
        Minimum | Maximum if a.is_nan() || b.is_nan() => f64::NAN,
        _ if opcode.is_float_extreme() && (a.is_nan() || b.is_nan()) => a.min(b),
        MinNum | Minimum | MinimumNum => std::cmp::min_by(a, b, f64::total_cmp),
        MaxNum | Maximum | MaximumNum => std::cmp::max_by(a, b, f64::total_cmp),
        Floor => a.floor(),
        Ceil => a.ceil(),
        FTrunc => a.trunc(),
        Round => a.round(),
        RoundEven | Rint | NearbyInt => a.round_ties_even(),
        _ => a,
    };
    let real = if real.is_nan() { f64::NAN } else { real };
    let bits = if to == Type::Float(FloatKind::Float) { (real as f32).to_bits().into() } else { real.to_bits().into() };
    (!is_forbidden(real)).then_some(bits)
}
