//! The part of the run-time check that measures arrays: their ends, and whether they overlap.
//!
//! It computes in 128 bits, in which nothing can wrap.

use std::collections::BTreeMap;

use super::emit::Emitter;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::codegen::polyhedra::PARAMETER_BITS;
use crate::families::loops::codegen::runtime_check::{RuntimeCheck, Span};
use crate::ir::{Flags, IntPredicate, Opcode, Type, Value};

const I128: Type = Type::Int(128);
/// A product that may have more bits than this is tested to fit 64.
const MAX_PRODUCT_BITS: u32 = 80;

/// The bytes that an array touches, or each of its rows.
#[derive(Clone, Copy)]
pub struct Extent {
    /// From the base or from the row's pointer, in 64 bits.
    pub offset: Value,
    pub bytes: Value,
}

impl Emitter<'_> {
    /// Adds the conditions about products and about plain arrays. Returns the extent of each array that has a span.
    pub fn test_ranges(
        &mut self,
        check: &RuntimeCheck,
        conditions: &mut Vec<Value>,
    ) -> Option<BTreeMap<usize, Extent>> {
        for (span, min, max) in &check.limits {
            let [least, greatest] = self.ends(span, 0, conditions)?;
            conditions.push(self.compare(IntPredicate::Sge, least, Value::int(I128, (*min).into())));
            conditions.push(self.compare(IntPredicate::Sle, greatest, Value::int(I128, (*max).into())));
        }
        let mut extents = BTreeMap::new();
        for (&array, span) in &check.spans {
            extents.insert(array, self.extent(span, self.nest.arrays[array].tables.len(), conditions)?);
        }
        for &(array, dimension) in &check.strides {
            let span = &check.spans[&array];
            let (stride, row) =
                (self.invariant(&span.strides[dimension], conditions), self.extent(span, dimension + 1, conditions)?);
            let bytes = self.resize(row.bytes, I128);
            conditions.push(self.compare(IntPredicate::Sge, stride, bytes));
        }

        let mut starts = BTreeMap::new();
        let mut place = |this: &mut Self, array: usize| {
            let (base, Extent { offset, bytes }) = (this.nest.arrays[array].base, extents[&array]);
            let start = *starts.entry(array).or_insert_with(|| {
                let address = this.address(base);
                this.binary(Opcode::Add, address, offset)
            });
            (start, bytes)
        };
        let mut pairs = Vec::from_iter(check.disjoint.iter().map(|&(a, b)| (place(self, a), place(self, b), a)));
        for &(load, array) in &check.watched {
            let load = &self.analyses.function[load];
            let bytes = Value::int(Type::I64, self.analyses.module.size_of(load.ty)?.into());
            pairs.push(((self.address(load.address()?), bytes), place(self, array), array));
        }
        // Distances wrap around the address space, as addresses do.
        for (first, second, array) in pairs {
            let index_type = self.index_type(self.nest.arrays[array].base);
            for ((start, bytes), (other, _)) in [(first, second), (second, first)] {
                let distance = self.binary(Opcode::Sub, other, start);
                let mut distance = self.resize(distance, index_type);
                if index_type != Type::I64 {
                    distance = self.pure(Opcode::ZExt, Flags::empty(), Type::I64, &[distance]);
                }
                conditions.push(self.compare(IntPredicate::Uge, distance, bytes));
            }
        }
        Some(extents)
    }

    /// Of the dimensions of a span from `first` on.
    fn extent(&mut self, span: &Span, first: usize, conditions: &mut Vec<Value>) -> Option<Extent> {
        let [least, greatest] = self.ends(span, first, conditions)?;
        let reach = self.binary(Opcode::Sub, greatest, least);
        let bytes = self.binary(Opcode::Add, reach, Value::int(I128, span.strides.last()?.as_constant()?.into()));
        conditions.push(self.compare(IntPredicate::Slt, bytes, Value::int(I128, 1 << 60)));
        Some(Extent { offset: self.resize(least, Type::I64), bytes: self.resize(bytes, Type::I64) })
    }

    /// The least and greatest offset in the dimensions of a span from `first` on.
    fn ends(&mut self, span: &Span, first: usize, conditions: &mut Vec<Value>) -> Option<[Value; 2]> {
        let mut ends = [self.invariant(&span.origin, conditions); 2];
        for (stride, bounds) in span.strides.iter().zip(&span.bounds).skip(first) {
            let stride = self.invariant(stride, conditions);
            conditions.push(self.compare(IntPredicate::Sge, stride, Value::int(I128, 0)));
            for (end, bound) in ends.iter_mut().zip(bounds) {
                let bound = self.number(bound)?;
                let bound = self.resize(bound, I128);
                let offset = self.binary(Opcode::Mul, bound, stride);
                *end = self.binary(Opcode::Add, *end, offset);
            }
        }
        Some(ends)
    }

    /// A form without counters. It is exact if the conditions that this adds hold.
    fn invariant(&mut self, form: &Polynomial, conditions: &mut Vec<Value>) -> Value {
        let mut sum = Value::int(I128, 0);
        for (monomial, coefficient) in form.terms() {
            let (mut product, mut bits) =
                (Value::int(I128, coefficient.into()), coefficient.unsigned_abs().ilog2() + 1);
            for index in Polynomial::term(1, monomial).parameters() {
                let factor = self.resize(self.parameters[index], I128);
                (product, bits) = (self.binary(Opcode::Mul, factor, product), bits + PARAMETER_BITS - 1);
                if bits > MAX_PRODUCT_BITS {
                    let narrow = self.resize(product, Type::I64);
                    let restored = self.resize(narrow, I128);
                    conditions.push(self.compare(IntPredicate::Eq, restored, product));
                    (product, bits) = (restored, 63);
                }
            }
            sum = self.binary(Opcode::Add, product, sum);
        }
        sum
    }
}
