//! The run-time check as IR: a chain of checks, the cheapest first, of which each can send control to the original.
//!
//! No check traps or is poison, and a load comes only after the checks that make it safe.

use std::collections::BTreeMap;

use super::emit::Emitter;
use crate::analysis::recurrence::Distance;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::codegen::polyhedra::PARAMETER_BITS;
use crate::families::loops::codegen::runtime::Runtime;
use crate::families::loops::codegen::runtime_check::{RuntimeCheck, Span};
use crate::families::loops::codegen::size_checks::SizeCheck;
use crate::ir::{Access, BlockId, Flags, Inst, InstId, IntPredicate, Op, Opcode, Type, Value};
use crate::poly::expr::Expr;

const I128: Type = Type::Int(128);
/// Stands for a parameter that has not been computed yet.
const UNKNOWN: Value = Value::Poison(Type::I64);

/// A block that still lacks its branch, and the condition for going on to the next one.
pub struct Check {
    pub block: BlockId,
    pub passed: Value,
    pub is_size_check: bool,
}

#[derive(Default)]
struct Chain {
    checks: Vec<Check>,
    /// What the current block's check is made of.
    conditions: Vec<Value>,
    /// The number of checks that stay in the function.
    inline_checks: usize,
    /// The parameters that have been read, in their own types.
    parameters: BTreeMap<usize, Value>,
    /// What must be zero, and what must fit [`PARAMETER_BITS`], once a condition relies on the parameters.
    remainders: Vec<Value>,
    wide: Vec<Value>,
}

impl Emitter<'_> {
    /// Computes the parameters, and returns the checks that must all pass before the new code may run,
    /// with the number of them that stay in the function. With `is_outlined`, that is at least one.
    pub fn checks(&mut self, check: &RuntimeCheck, is_outlined: bool) -> Option<(Vec<Check>, usize)> {
        let (mut chain, mut size_checks) = (Chain::default(), check.size_checks.iter().collect());
        if is_outlined && check.size_checks.is_empty() {
            self.add_check(&mut chain, Value::int(Type::I1, 1));
            chain.inline_checks = 1;
        }
        self.parameters = vec![UNKNOWN; self.nest.parameters.len()];
        self.read_parameters(&mut chain, &mut size_checks);
        for (stage, condition) in self.nest.hoisted.stages.iter().zip(&check.stages) {
            self.require(&mut chain, condition)?;
            self.end_check(&mut chain);
            for &id in &stage.insts {
                self.hoist(id);
            }
            self.read_parameters(&mut chain, &mut size_checks);
        }
        // Said again, so that LLVM knows in the new code that rows are long, and so apart.
        for size in check.size_checks.iter().filter(|size| size.factors.len() == 1) {
            let passed = self.is_large_enough(&chain, size);
            chain.conditions.push(passed);
        }
        self.require(&mut chain, &check.condition)?;
        if !check.limits.is_empty() || check.arrays.iter().any(Option::is_some) {
            self.end_check(&mut chain);
            chain.conditions = self.range_conditions(check)?;
        }
        let last = self.all(&mut chain.conditions);
        chain.checks.push(Check { block: self.builder.block(), passed: last, is_size_check: false });
        Some((chain.checks, chain.inline_checks))
    }

    /// Hides what a check shows, until LLVM has finished simplifying. From `n > 24` it would learn that the original
    /// loop's own test `n > 1` passes, jump past that, and so lose facts that it compiles the original with.
    pub fn veil(&mut self, check: &mut Check, runtime: &Runtime) {
        self.builder.switch_to(check.block);
        // The least size of an unknown object. Inlining costs and late passes know it for zero.
        let [yes, no] = [1, 0].map(|bit| Value::int(Type::I1, bit));
        let zero = self.builder.call(runtime.object_size, Type::I64, &[Value::null(0), yes, yes, no]);
        let passed = self.resize(check.passed, Type::I64);
        check.passed = self.compare(IntPredicate::Ne, passed, zero.into());
    }

    fn all(&mut self, conditions: &mut Vec<Value>) -> Value {
        conditions.drain(..).fold(Value::int(Type::I1, 1), |a, b| self.binary(Opcode::And, a, b))
    }

    /// Goes on in a block that runs only if the conditions so far are true.
    fn end_check(&mut self, chain: &mut Chain) {
        let passed = self.all(&mut chain.conditions);
        if passed != Value::int(Type::I1, 1) {
            self.add_check(chain, passed);
        }
    }

    fn add_check(&mut self, chain: &mut Chain, passed: Value) {
        chain.checks.push(Check { block: self.builder.block(), passed, is_size_check: false });
        let next = self.block("nest.test");
        self.builder.switch_to(next);
    }

    fn require(&mut self, chain: &mut Chain, condition: &Expr) -> Option<()> {
        if !self.is_ready(condition) {
            return None;
        }
        let holds = self.truth(condition)?;
        for remainder in std::mem::take(&mut chain.remainders) {
            chain.conditions.push(self.compare(IntPredicate::Eq, remainder, Value::int(Type::I64, 0)));
        }
        for parameter in std::mem::take(&mut chain.wide) {
            let (whole, narrow) =
                (self.resize(parameter, Type::I64), self.resize(parameter, Type::Int(PARAMETER_BITS)));
            let restored = self.resize(narrow, Type::I64);
            chain.conditions.push(self.compare(IntPredicate::Eq, restored, whole));
        }
        chain.conditions.push(holds);
        Some(())
    }

    fn is_ready(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Int(_) => true,
            Expr::Parameter(index) => self.parameters[*index] != UNKNOWN,
            Expr::Counter(_) => false,
            Expr::Apply(_, operands) => operands.iter().all(|operand| self.is_ready(operand)),
        }
    }

    /// Reads the parameters that have become available, and makes the size checks that need no others.
    fn read_parameters(&mut self, chain: &mut Chain, size_checks: &mut Vec<&SizeCheck>) {
        let bounded = self.nest.bounded_parameters();
        for (index, &parameter) in self.nest.parameters.iter().enumerate() {
            let is_to_come =
                |id| self.nest.hoisted.firsts.contains_key(&id) && !self.hoisted.values.contains_key(&id.into());
            if chain.parameters.contains_key(&index) || parameter.sources().any(is_to_come) {
                continue;
            }
            let frozen = match parameter.distance {
                Some(Distance { from, step }) => {
                    let (end, start, step) =
                        (self.address(parameter.value), self.address(from), Value::int(Type::I64, step.into()));
                    let bytes = self.binary(Opcode::Sub, end, start);
                    chain.remainders.push(self.binary(Opcode::SRem, bytes, step));
                    self.binary(Opcode::SDiv, bytes, step)
                }
                None => self.frozen(parameter.value),
            };
            chain.parameters.insert(index, frozen);
            if bounded.contains(&index) && self.type_of(frozen).int_bits() > Some(PARAMETER_BITS) {
                chain.wide.push(frozen);
            }
        }
        let is_ready = |size: &mut &SizeCheck| {
            let mut variables = size.factors.iter().flat_map(Polynomial::terms).flat_map(|(monomial, _)| monomial);
            variables.all(|variable| matches!(variable, Variable::Parameter(at) if chain.parameters.contains_key(at)))
        };
        // A small nest pays for the first size check alone.
        for size in Vec::from_iter(size_checks.extract_if(.., is_ready)) {
            let passed = self.is_large_enough(chain, size);
            chain.conditions.push(passed);
            self.end_check(chain);
            if let Some(check) = chain.checks.last_mut() {
                check.is_size_check = true;
            }
            chain.inline_checks = chain.checks.len();
        }
        self.widen_parameters(chain);
    }

    /// Anew for each use, since a value from ahead of the size checks would take a register from the original.
    fn widen_parameters(&mut self, chain: &Chain) {
        for (&index, &parameter) in &chain.parameters {
            self.parameters[index] = self.resize(parameter, Type::I64);
        }
    }

    fn is_large_enough(&mut self, chain: &Chain, size: &SizeCheck) -> Value {
        // Most size checks compare one parameter with a number.
        let plain = chain.parameters.iter().find_map(|(&index, &parameter)| {
            let [trips] = &size.factors[..] else { return None };
            let offset = trips.plus(-1, &Polynomial::term(1, &[Variable::Parameter(index)]))?.as_constant()?;
            let least = i128::from(size.least) - i128::from(offset);
            Some((parameter, Value::int(self.type_of(parameter), least))).filter(|(_, own)| own.as_int() == Some(least))
        });
        let (value, least) = plain.unwrap_or_else(|| {
            self.widen_parameters(chain);
            let product = size.factors.iter().fold(Value::int(Type::I64, 1), |product, factor| {
                let factor = self.polynomial(factor, Type::I64, |_| unreachable!("a size check has no counter"));
                self.binary(Opcode::Mul, product, factor)
            });
            (product, Value::int(Type::I64, size.least.into()))
        });
        self.compare(IntPredicate::Sge, value, least)
    }

    /// Runs an invariant instruction, without the promises that held only where it stood.
    fn hoist(&mut self, id: InstId) {
        let old = &self.analyses.function[id];
        let operands: Vec<_> = old.operands.iter().map(|&operand| self.hoisted.value(operand)).collect();
        let op = if old.address().is_some() { Op::Load(Access::plain(1)) } else { old.op.clone() };
        let new = Value::from(self.builder.insert(Inst::new(op, old.ty, operands)));
        self.hoisted.values.extend(
            self.nest.hoisted.firsts.iter().filter(|(_, first)| **first == id).map(|(&twin, _)| (twin.into(), new)),
        );
    }

    /// The conditions about products and about overlap.
    fn range_conditions(&mut self, check: &RuntimeCheck) -> Option<Vec<Value>> {
        let mut conditions = Vec::new();
        for (span, min, max) in &check.limits {
            let [least, greatest] = self.ends(span)?;
            conditions.push(self.compare(IntPredicate::Sge, least, Value::int(I128, (*min).into())));
            conditions.push(self.compare(IntPredicate::Sle, greatest, Value::int(I128, (*max).into())));
        }
        let mut ranges = Vec::new();
        for array in &check.arrays {
            ranges.push(if let Some((base, span)) = array { Some(self.bytes_of(*base, span)?) } else { None });
        }
        let mut pairs: Vec<_> = check.disjoint.iter().map(|&(a, b)| ranges[a].zip(ranges[b])).collect::<Option<_>>()?;
        for &(load, array) in &check.watched {
            let load = &self.analyses.function[load];
            let bytes = Value::int(I128, self.analyses.module.size_of(load.ty)?.into());
            pairs.push(((self.address(load.address()?), bytes), ranges[array]?));
        }
        // Distances wrap around the address space, as addresses do.
        for ((start, length), (other, _)) in pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            let distance = self.binary(Opcode::Sub, other, start);
            let distance = self.pure(Opcode::ZExt, Flags::empty(), I128, &[distance]);
            conditions.push(self.compare(IntPredicate::Uge, distance, length));
        }
        Some(conditions)
    }

    fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.binary(Opcode::ICmp(predicate), a, b)
    }

    /// The original may never have looked at a value that is poison.
    fn frozen(&mut self, value: Value) -> Value {
        let value = self.hoisted.value(value);
        match value {
            Value::Arg(index) if self.analyses.function.attributes.param(index as usize).has("noundef") => value,
            _ => self.builder.pure(Opcode::Freeze, Flags::empty(), self.type_of(value), &[value]),
        }
    }

    fn address(&mut self, pointer: Value) -> Value {
        let pointer = self.frozen(pointer);
        self.builder.pure(Opcode::PtrToInt, Flags::empty(), Type::I64, &[pointer])
    }

    fn invariant(&mut self, value: &Polynomial) -> Value {
        self.polynomial(value, I128, |_| unreachable!("origins and strides have no counter"))
    }

    /// The least and greatest value. Strides are positive if the test's condition holds.
    fn ends(&mut self, span: &Span) -> Option<[Value; 2]> {
        let mut ends = [self.invariant(&span.origin); 2];
        for (stride, bounds) in span.strides.iter().zip(&span.bounds) {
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
    fn bytes_of(&mut self, base: Value, span: &Span) -> Option<(Value, Value)> {
        let [first, last] = self.ends(span)?;
        let address = self.address(base);
        let (offset, reach) = (self.resize(first, Type::I64), self.binary(Opcode::Sub, last, first));
        let element = Value::int(I128, span.strides.last()?.as_constant()?.into());
        Some((self.binary(Opcode::Add, address, offset), self.binary(Opcode::Add, reach, element)))
    }
}
