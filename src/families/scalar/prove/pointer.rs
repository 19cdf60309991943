//! What pointer operations mean.
//!
//! In a proof, `Type::Ptr(n)` has addresses and indices of `n` bits. A pointer's provenance is the
//! concatenation of its object's identity, first address and end.

use super::formula::{FALSE, Smt, all, any, equal, extend, extract, not, number};
use super::integer::overflows;
use super::semantics::{Effect, FlagSet, Value};
use crate::ir::Flags;

/// Enough to tell apart objects with the same bounds.
const IDENTITY_BITS: u32 = 2;

pub fn provenance_bits(width: u32) -> u32 {
    IDENTITY_BITS + 2 * width
}

/// An object's identity, first address and end.
pub fn object(provenance: &str, width: u32) -> [Smt; 3] {
    [(provenance_bits(width), 2 * width), (2 * width, width), (width, 0)]
        .map(|(end, start)| extract(provenance, end - 1, start))
}

pub fn gep(flags: &FlagSet, width: u32, base: &Value, index: &str, scale: &str) -> Effect {
    let (address, offset) = (&base.bits, format!("(bvmul {index} {scale})"));
    let bits = format!("(bvadd {address} {offset})");
    let [_, first, end] = object(&base.extra, width);
    let outside = |address: &str| format!("(or (bvult {address} {first}) (bvugt {address} {end}))");
    let leaves = all([not(equal(index, &number(0, width))), any([outside(address), outside(&bits)])]);
    let true_sum = format!("(bvadd {} {})", extend(address, false, 2), extend(&offset, true, 2));
    let signed = any([overflows("bvmul", true, width, index, scale), not(equal(&true_sum, &extend(&bits, false, 2)))]);
    let unsigned =
        any([overflows("bvmul", false, width, index, scale), overflows("bvadd", false, width, address, &offset)]);
    let poison = any([
        flags.and(Flags::INBOUNDS, leaves),
        all([any([flags.has(Flags::INBOUNDS), flags.has(Flags::NUSW)]), signed]),
        flags.and(Flags::NUW, unsigned),
    ]);
    Effect { bits, extra: base.extra.clone(), poison }
}

pub fn to_int(address: &str, from: u32, to: u32) -> Effect {
    let bits = if to < from { extract(address, to - 1, 0) } else { extend(address, false, to - from) };
    Effect { bits, extra: Smt::new(), poison: FALSE.into() }
}
