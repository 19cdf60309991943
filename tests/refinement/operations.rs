//! What each operation gives on plain values in one lane, after the Language Reference. `None` is poison.

use std::cmp::Ordering;

use super::syntax::{Inst, Kind};
use super::value::{Side, mask, signed};

/// A pointer holds its address in the low 64 bits, and above them the object that it is based on.
/// Objects count from 1, and each has this many bytes.
pub const OBJECT_BYTES: u128 = 64;

pub fn pointer(object: u128, offset: u128) -> u128 {
    object << 64 | (object * 0x1000 + offset)
}

/// The object and the offset, if `length` bytes from `address` lie in its object.
pub fn locate(address: u128, length: u128) -> Option<(u128, u128)> {
    let object = address >> 64;
    let offset = address.checked_sub(pointer(object, 0))?;
    (object > 0 && offset + length <= OBJECT_BYTES).then_some((object, offset))
}

pub fn is_floating(inst: &Inst<'_>) -> bool {
    inst.op != "bitcast" && (inst.ty.kind == Kind::Float || inst.operands[0].0.kind == Kind::Float)
}

/// A division must have been checked for undefined behaviour.
pub fn evaluate(inst: &Inst<'_>, operands: [u128; 3], side: &mut Side) -> Option<u128> {
    match inst.op {
        "getelementptr" => address(inst, operands),
        _ if is_floating(inst) => floating(inst, operands, side),
        _ => integer(inst, operands).map(|result| result & mask(inst.ty.bits)),
    }
}

fn fits(value: Option<i128>, bits: u32) -> bool {
    value.is_some_and(|value| signed(value as u128, bits) == value)
}

fn integer(inst: &Inst<'_>, operands: [u128; 3]) -> Option<u128> {
    let (bits, to) = (inst.operands[0].0.bits, inst.ty.bits);
    let [a, b, c] = operands.map(|operand| operand & mask(bits));
    let (sa, sb, max) = (signed(a, bits), signed(b, bits), (mask(bits) >> 1) as i128);
    let promise = |flag: &str, holds: bool| (holds || !inst.has(flag)).then_some(());
    let wrapping = |result: u128, unsigned: Option<u128>, signed: Option<i128>| {
        promise("nuw", unsigned.is_some_and(|exact| exact <= mask(bits)))?;
        promise("nsw", fits(signed, bits)).map(|()| result)
    };
    let turn = (c % u128::from(bits)) as u32;
    Some(match inst.op {
        "add" => wrapping(a.wrapping_add(b), a.checked_add(b), sa.checked_add(sb))?,
        "sub" => wrapping(a.wrapping_sub(b), a.checked_sub(b), sa.checked_sub(sb))?,
        "mul" => wrapping(a.wrapping_mul(b), a.checked_mul(b), sa.checked_mul(sb))?,
        "udiv" => promise("exact", a % b == 0).map(|()| a / b)?,
        "sdiv" => promise("exact", sa % sb == 0).map(|()| sa / sb)? as u128,
        "urem" => a % b,
        "srem" => (sa % sb) as u128,
        "shl" | "lshr" | "ashr" if b >= bits.into() => return None,
        "shl" => {
            promise("nuw", (a << b & mask(bits)) >> b == a)?;
            promise("nsw", signed(a << b, bits) >> b == sa).map(|()| a << b)?
        }
        "lshr" => promise("exact", a >> b << b == a).map(|()| a >> b)?,
        "ashr" => promise("exact", a >> b << b == a).map(|()| sa >> b)? as u128,
        "and" => a & b,
        "or" => promise("disjoint", a & b == 0).map(|()| a | b)?,
        "xor" => a ^ b,
        "icmp" => {
            promise("samesign", (sa < 0) == (sb < 0))?;
            let order = if inst.predicate.starts_with('s') { sa.cmp(&sb) } else { a.cmp(&b) };
            relates(inst.predicate, order).into()
        }
        "trunc" => {
            promise("nuw", a <= mask(to))?;
            promise("nsw", fits(Some(sa), to)).map(|()| a)?
        }
        "zext" => promise("nneg", sa >= 0).map(|()| a)?,
        "sext" => sa as u128,
        "bitcast" | "ptrtoint" => a,
        "uadd" | "sadd" | "usub" | "ssub" | "umul" | "smul" => {
            let (value, unsigned, exact) = match &inst.op[1..] {
                "add" => (a.wrapping_add(b), a.checked_add(b), sa.checked_add(sb)),
                "sub" => (a.wrapping_sub(b), a.checked_sub(b), sa.checked_sub(sb)),
                _ => (a.wrapping_mul(b), a.checked_mul(b), sa.checked_mul(sb)),
            };
            let holds = if inst.op.starts_with('s') {
                fits(exact, bits)
            } else {
                unsigned.is_some_and(|own| own <= mask(bits))
            };
            if c == 0 { value } else { (!holds).into() }
        }
        "umin" => a.min(b),
        "umax" => a.max(b),
        "smin" => sa.min(sb) as u128,
        "smax" => sa.max(sb) as u128,
        "abs" if b == 1 && sa == !max => return None,
        "abs" => sa.unsigned_abs(),
        "ctpop" => a.count_ones().into(),
        "ctlz" | "cttz" if a == 0 => (b == 0).then_some(bits.into())?,
        "ctlz" => (a.leading_zeros() - (128 - bits)).into(),
        "cttz" => a.trailing_zeros().into(),
        "bswap" => a.swap_bytes() >> (128 - bits),
        "bitreverse" => a.reverse_bits() >> (128 - bits),
        "fshl" => a << turn | b.unbounded_shr(bits - turn),
        "fshr" => a.unbounded_shl(bits - turn) | b >> turn,
        "uadd.sat" => a.saturating_add(b).min(mask(bits)),
        "usub.sat" => a.saturating_sub(b),
        "sadd.sat" => sa.saturating_add(sb).clamp(!max, max) as u128,
        "ssub.sat" => sa.saturating_sub(sb).clamp(!max, max) as u128,
        "ucmp" => a.cmp(&b) as i128 as u128,
        "scmp" => sa.cmp(&sb) as i128 as u128,
        op => panic!("the interpreter does not know `{op}`"),
    })
}

fn relates(predicate: &str, order: Ordering) -> bool {
    match &predicate[predicate.len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => predicate == "ord" || predicate == "true",
    }
}

pub fn address(inst: &Inst<'_>, operands: [u128; 3]) -> Option<u128> {
    let (base, mut total) = (operands[0], 0);
    let mut current = base;
    for ((&index, &scale), (ty, _)) in operands[1..].iter().zip(&inst.scales).zip(&inst.operands[1..]) {
        let index = signed(index, ty.bits);
        let (offset, from) = (index * scale as i128, current & mask(64));
        total += offset;
        current = base >> 64 << 64 | from.wrapping_add_signed(offset) & mask(64);
        let wraps_signed = !fits(Some(offset), 64) || !fits(Some(total), 64) || (from as i128 + offset) >> 64 != 0;
        let wraps_unsigned = (from + (index as u128 & mask(64)) * scale) >> 64 != 0;
        let leaves = index != 0 && (locate(base, 0).is_none() || locate(current, 0).is_none());
        if inst.has("inbounds") && (leaves || wraps_signed)
            || inst.has("nusw") && wraps_signed
            || inst.has("nuw") && wraps_unsigned
        {
            return None;
        }
    }
    Some(current)
}

fn decode(value: u128, bits: u32) -> f64 {
    if bits == 32 { f32::from_bits(value as u32).into() } else { f64::from_bits(value as u64) }
}

pub fn encode(value: f64, bits: u32) -> u128 {
    if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

fn quiet_nan(bits: u32) -> u128 {
    if bits == 32 { 0x7fc << 20 } else { 0x7ff8 << 48 }
}

/// What fast-math flags make of an operand or a result.
pub fn under_fast_math(inst: &Inst<'_>, value: u128, bits: u32, side: &mut Side) -> Option<u128> {
    let float = decode(value, bits);
    // These flags allow any result that algebra could lead to.
    let is_open = side.is_source() && (inst.has("reassoc") || inst.has("arcp"));
    if is_open || float.is_nan() && inst.has("nnan") || float.is_infinite() && inst.has("ninf") {
        return None;
    }
    Some(if float == 0.0 && inst.has("nsz") { (side.choose(2) as u128) << (bits - 1) } else { value })
}

/// Singles are computed as doubles, which for these operations rounds the same.
fn floating(inst: &Inst<'_>, mut operands: [u128; 3], side: &mut Side) -> Option<u128> {
    let (from, to) = (inst.operands[0].0.bits, inst.ty.bits);
    if inst.operands[0].0.kind == Kind::Float {
        for operand in &mut operands[..inst.operands.len()] {
            *operand = under_fast_math(inst, *operand, from, side)?;
        }
    }
    let [a, b, _] = operands;
    let (x, y, sign) = (decode(a, from), decode(b, from), 1 << (to - 1));
    let signals = |bits: u128| decode(bits, from).is_nan() && bits & quiet_nan(from) != quiet_nan(from);
    let is_open = matches!(inst.op, "minnum" | "maxnum") && (x == y && a != b || signals(a) || signals(b));
    let differs = is_open && side.choose(2) == 1;
    let mut rounded = |result: f64| {
        if !result.is_nan() {
            return encode(result, to);
        }
        // The payload of an operand may come through as well.
        if [(a, x), (b, y)].iter().any(|(bits, float)| float.is_nan() && bits & mask(from - 1) != quiet_nan(from)) {
            side.skip_options();
        }
        quiet_nan(to) | (sign * side.choose(2) as u128)
    };
    let within = |low: f64, high: f64| (low..high).contains(&x.trunc());
    let result = match inst.op {
        "fadd" => rounded(x + y),
        "fsub" => rounded(x - y),
        "fmul" => rounded(x * y),
        "fdiv" => rounded(x / y),
        "frem" => rounded(x % y),
        "sqrt" => rounded(x.sqrt()),
        "fpext" | "fptrunc" => rounded(x),
        "floor" => rounded(x.floor()),
        "ceil" => rounded(x.ceil()),
        "trunc" => rounded(x.trunc()),
        "round" => rounded(x.round()),
        "roundeven" | "rint" | "nearbyint" => rounded(x.round_ties_even()),
        "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => rounded(match x.total_cmp(&y) {
            _ if (x.is_nan() || y.is_nan()) && (differs || inst.op.ends_with("imum")) => f64::NAN,
            _ if x.is_nan() || y.is_nan() => x.min(y),
            order if order.is_lt() ^ differs == inst.op.starts_with("min") => x,
            _ => y,
        }),
        "fneg" => a ^ sign,
        "fabs" => a & !sign,
        "copysign" => a & !sign | b & sign,
        "uitofp" if inst.has("nneg") && signed(a, from) < 0 => return None,
        "uitofp" => rounded(if to == 32 { (a as f32).into() } else { a as f64 }),
        "sitofp" => rounded(if to == 32 { (signed(a, from) as f32).into() } else { signed(a, from) as f64 }),
        "fptoui" => return within(0.0, 2.0 * sign as f64).then_some(x as u128),
        "fptosi" => return within(-(sign as f64), sign as f64).then_some(x as i128 as u128 & mask(to)),
        "fcmp" => {
            let unordered = inst.predicate.starts_with('u') || inst.predicate == "true";
            return Some(x.partial_cmp(&y).map_or(unordered, |order| relates(inst.predicate, order)).into());
        }
        op => panic!("the interpreter does not know `{op}`"),
    };
    under_fast_math(inst, result, to, side)
}
