//! The strides that Fortran keeps in an array's descriptor. They are in bytes, and known only at run time.
//!
//! ```text
//! a(i, j)   is at   base + stride(a, 1) * (i - 1) + stride(a, 2) * (j - 1)
//! ```
//!
//! Nothing in that sum says which stride is the smaller. The place of its field does.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::Recurrence;
use super::parameter::Parameter;
use super::polynomial::Variable;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::tbaa::Lineage;
use crate::ir::Op;

/// The widest element of an intrinsic type. A larger divisor is rather the scale of a fixed-point number.
const MAX_ELEMENT_BYTES: i64 = 32;

pub struct Stride {
    /// Counted from 1.
    pub dimension: i128,
    /// An access to such an array may be to one component, and then does not tell the size of an element.
    pub is_of_derived_type: bool,
}

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// The stride that a parameter is, as far as can be seen. This is a hint: nothing may rest on it untested.
    pub fn stride(&self, parameter: usize) -> Option<Stride> {
        let FunctionAnalyses { module, function, .. } = *self.region.analyses;
        let value = match self.parameters()[parameter] {
            Parameter::Value(value) => value,
            Parameter::Quotient { dividend, .. } => return self.stride(dividend),
            _ => return None,
        };
        let load = function.definition(value).filter(|inst| matches!(inst.op, Op::Load(_)))?;
        Lineage::of(load)?.names().find(|&name| name == "descriptor member")?;
        let (field, word) = (module.gep(function, load.operands[0])?, i128::from(self.bits(value)?.div_ceil(8)));
        // An address, a length and eight bytes come first, then three words for each dimension, of which the stride
        // is the last. A derived type adds two words.
        let (header, record) = (2 * word + 8, 3 * word);
        let (end, size) = (field.constant_offset()?.checked_add(word - header)?, field.steps().next()?.scale);
        let is_of_derived_type = size > header && (size - header) % record != 0;
        (end > 0 && end % record == 0).then_some(Stride { dimension: end / record, is_of_derived_type })
    }

    /// `(s * (j - 1) + t * k) / 8`, for strides in bytes, is `(s / 8) * (j - 1) + (t / 8) * k`.
    pub(super) fn in_elements(&mut self, mut offset: Recurrence, divisor: i64) -> Option<Recurrence> {
        let form = &offset.value;
        if divisor > MAX_ELEMENT_BYTES || !form.has_counters() || !self.is_closed(&offset) {
            return None;
        }
        let divides = |&index: &usize| form.terms().all(|(monomial, _)| monomial.contains(&Variable::Parameter(index)));
        let strides = match form.parameters().find(divides) {
            Some(only) => vec![only],
            None => form.parameters().filter(|&index| self.stride(index).is_some()).collect(),
        };
        for stride in strides {
            let bytes = self.symbol(Parameter::Quotient { dividend: stride, divisor }).scaled(divisor)?;
            for form in offset.needs.iter_mut().map(|(form, ..)| form).chain([&mut offset.value]) {
                *form = form.with_parameter(stride, &bytes)?;
            }
        }
        Some(Recurrence { value: offset.value.divided(divisor)?, ..offset })
    }
}
