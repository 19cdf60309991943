//! The run-time test. It loads nothing, cannot trap, and is never poison, so it is safe before an empty nest.

use super::super::notation;
use super::super::polyhedra::PARAMETER_BITS;
use super::super::version::{Extent, Test};
use super::emit::Emitter;
use crate::analysis::polynomial::Polynomial;
use crate::ir::{Flags, IntPredicate, Opcode, Type, Value};

const I128: Type = Type::Int(128);

impl Emitter<'_> {
    /// Reads the parameters, and returns whether the new code may run.
    pub fn test(&mut self, test: &Test) -> Option<Value> {
        for &parameter in &self.nest.parameters {
            let frozen = self.frozen(parameter);
            let wide = self.resize(frozen, Type::I64);
            self.parameters.push(wide);
        }
        let mut facts = vec![self.truth(&test.condition)?];
        for gate in &test.gates {
            let mut product = Value::int(Type::I64, 1);
            for factor in &gate.factors {
                let factor = self.polynomial(factor, Type::I64, |_| unreachable!("a gate has no counter"));
                product = self.binary(Opcode::Mul, product, factor);
            }
            facts.push(self.compare(IntPredicate::Sge, product, Value::int(Type::I64, gate.least.into())));
        }
        for index in notation::parameters(self.nest) {
            if self.type_of(self.nest.parameters[index]).int_bits() > Some(PARAMETER_BITS) {
                let narrow = self.resize(self.parameters[index], Type::Int(PARAMETER_BITS));
                let restored = self.resize(narrow, Type::I64);
                facts.push(self.compare(IntPredicate::Eq, restored, self.parameters[index]));
            }
        }
        for (extent, min, max) in &test.limits {
            let [least, greatest] = self.ends(extent)?;
            facts.push(self.compare(IntPredicate::Sge, least, Value::int(I128, (*min).into())));
            facts.push(self.compare(IntPredicate::Sle, greatest, Value::int(I128, (*max).into())));
        }
        let mut spans = Vec::new();
        for array in &test.arrays {
            spans.push(if let Some((base, extent)) = array { Some(self.span(*base, extent)?) } else { None });
        }
        // Distances wrap around the address space, as addresses do.
        for (a, b) in test.disjoint.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
            let ((start, length), (other, _)) = (spans[a]?, spans[b]?);
            let distance = self.binary(Opcode::Sub, other, start);
            let distance = self.pure(Opcode::ZExt, Flags::empty(), I128, &[distance]);
            facts.push(self.compare(IntPredicate::Uge, distance, length));
        }
        facts.into_iter().reduce(|a, b| self.binary(Opcode::And, a, b))
    }

    fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.binary(Opcode::ICmp(predicate), a, b)
    }

    /// The original may never have looked at a value that is poison.
    fn frozen(&mut self, value: Value) -> Value {
        match value {
            Value::Arg(index) if self.facts.function.attributes.param(index as usize).has("noundef") => value,
            _ => self.builder.pure(Opcode::Freeze, Flags::empty(), self.type_of(value), &[value]),
        }
    }

    fn invariant(&mut self, value: &Polynomial) -> Value {
        self.polynomial(value, I128, |_| unreachable!("origins and strides have no counter"))
    }

    /// The least and greatest value. Strides are positive if the test's condition holds.
    fn ends(&mut self, extent: &Extent) -> Option<[Value; 2]> {
        let mut ends = [self.invariant(&extent.origin); 2];
        for (stride, bounds) in extent.strides.iter().zip(&extent.bounds) {
            let stride = self.invariant(stride);
            for (end, bound) in ends.iter_mut().zip(bounds) {
                let bound = self.number(bound)?;
                let bound = self.resize(bound, I128);
                let offset = self.binary(Opcode::Mul, bound, stride);
                *end = self.binary(Opcode::Add, *end, offset);
            }
        }
        Some(ends)
    }

    /// The first address that an array touches, and the number of bytes from there to its end.
    fn span(&mut self, base: Value, extent: &Extent) -> Option<(Value, Value)> {
        let [first, last] = self.ends(extent)?;
        let base = self.frozen(base);
        let address = self.builder.pure(Opcode::PtrToInt, Flags::empty(), Type::I64, &[base]);
        let (offset, reach) = (self.resize(first, Type::I64), self.binary(Opcode::Sub, last, first));
        let cell = Value::int(I128, extent.strides.last()?.as_constant()?.into());
        Some((self.binary(Opcode::Add, address, offset), self.binary(Opcode::Add, reach, cell)))
    }
}
