//! Guessing that a Fortran matrix is contiguous in its first dimension. Nearly all are, and only those can be vectorized.
//! No such guess is made of a vector, which is often the row of a matrix.

use std::collections::BTreeMap;

use super::addresses::{Address, Memory};
use super::hoisting::Evolution;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Assumption, Stride};
use crate::ir::Value;

/// Takes the first stride of each matrix for the size of its elements, as a premise.
pub fn assume_contiguous(evolution: &Evolution<'_>, memory: &mut Memory) {
    let mut by_base: BTreeMap<Value, Vec<&mut Address>> = BTreeMap::new();
    for address in memory.addresses.values_mut() {
        if let Some(base) = address.pieces.first().and_then(|piece| piece.value.base) {
            by_base.entry(base).or_default().push(address);
        }
    }
    for addresses in by_base.into_values() {
        let Some((stride, bytes)) = first_stride(evolution, &addresses) else { continue };
        let known = |form: &Polynomial| form.with_parameter(stride, &Polynomial::constant(bytes));
        for address in addresses {
            for form in address.pieces.iter_mut().map(|piece| &mut piece.value).chain(&mut address.form) {
                form.value = known(&form.value).unwrap_or_else(|| form.value.clone());
            }
        }
        let any = Assumption::not_negative(Polynomial::parameter(stride), None);
        memory.premises.assume(Assumption { min: bytes, max: bytes, ..any });
    }
}

/// The parameter that is a matrix's first stride, and the size of an element.
fn first_stride(evolution: &Evolution<'_>, addresses: &[&mut Address]) -> Option<(usize, i64)> {
    let offsets = || addresses.iter().flat_map(|own| own.pieces.iter().map(|piece| (&piece.value.value, own.bytes)));
    let is_first = |&parameter: &usize| {
        matches!(evolution.stride(parameter), Some(Stride { dimension: 1, is_of_derived_type: false }))
    };
    let parameters = || offsets().flat_map(|(offset, _)| offset.parameters());
    let stride = parameters().find(is_first)?;
    parameters().filter_map(|parameter| evolution.stride(parameter)).find(|other| other.dimension > 1)?;
    // The parts of a complex number may be moved one at a time, and a `real(10)` is padded to 16 bytes.
    let padded = |bytes| if bytes == 10 { 16 } else { bytes };
    let ends = offsets().filter_map(|(offset, bytes)| offset.constant_term().checked_add(padded(bytes)));
    Some((stride, ends.max()?))
}
