//! What pointer operations mean. An index is as wide as an address.

use super::flags::SymbolicFlags;
use super::integer::Arithmetic;
use super::value::{Data, Object, Outcome, Pointer};
use crate::ir::Flags;
use crate::smt::term::{Bits, Terms};

/// Enough to tell apart the objects with the same bounds that one operation can meet.
const IDENTITY_BITS: u32 = 2;

pub fn unknown_object(terms: &Terms, width: u32) -> Object<'_> {
    Object {
        identity: terms.unknown_bits(IDENTITY_BITS),
        start: terms.unknown_bits(width),
        end: terms.unknown_bits(width),
    }
}

/// `None` if the index is not as wide as the address.
pub fn gep<'t>(flags: &SymbolicFlags<'t>, base: Pointer<'t>, index: Bits<'t>, scale: Bits<'t>) -> Option<Outcome<'t>> {
    if index.width() != base.address.width() {
        return None;
    }
    let offset = index * scale;
    let address = base.address + offset;
    let Object { start, end, .. } = base.provenance;
    let is_outside = |address: Bits<'t>| address.unsigned_less(start) | end.unsigned_less(address);
    let leaves = flags.and(Flags::INBOUNDS, || !index.is_zero() & (is_outside(base.address) | is_outside(address)));
    let wraps_signed = flags.and(Flags::INBOUNDS | Flags::NUSW, || {
        let true_sum = base.address.zero_extend(2) + offset.sign_extend(2);
        Arithmetic::Mul.overflows_signed(index, scale) | true_sum.differs(address.zero_extend(2))
    });
    let wraps_unsigned = flags.and(Flags::NUW, || {
        Arithmetic::Mul.overflows_unsigned(index, scale) | Arithmetic::Add.overflows_unsigned(base.address, offset)
    });
    Some(Outcome { data: Data::Pointer(Pointer { address, ..base }), poison: leaves | wraps_signed | wraps_unsigned })
}

/// As `ptrtoint` and `inttoptr` do it.
pub fn resize(bits: Bits<'_>, width: u32) -> Bits<'_> {
    if width < bits.width() { bits.extract(0, width) } else { bits.zero_extend(width - bits.width()) }
}
