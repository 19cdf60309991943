//! The run-time check as IR: a chain of checks, the cheapest first, of which each can send control to the original.
//!
//! No check traps or is poison, and a load comes only after the checks that make it safe.

use std::collections::BTreeMap;

use super::SIZE_TEST;
use super::emit::Emitter;
use crate::analysis::recurrence::Parameter;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::codegen::polyhedra::PARAMETER_BITS;
use crate::families::loops::codegen::runtime::Runtime;
use crate::families::loops::codegen::runtime_check::RuntimeCheck;
use crate::families::loops::codegen::size_checks::SizeCheck;
use crate::ir::{Access, BlockId, Flags, Inst, InstId, IntPredicate, Op, Opcode, Type, Value};
use crate::poly::expr::Expr;

/// Stands for a parameter that has not been computed yet.
const UNKNOWN: Value = Value::Poison(Type::I64);

/// Code whose last block still lacks its branch, and the condition for going on.
pub struct Check {
    pub start: BlockId,
    pub block: BlockId,
    pub passed: Value,
    pub is_size_check: bool,
}

#[derive(Default)]
struct Chain {
    checks: Vec<Check>,
    /// The block in which the current check starts.
    start: Option<BlockId>,
    /// The first value of each uniform.
    uniforms: BTreeMap<InstId, Value>,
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
    pub fn checks(
        &mut self,
        check: &RuntimeCheck,
        runtime: &Runtime,
        is_outlined: bool,
    ) -> Option<(Vec<Check>, usize)> {
        let (mut chain, mut size_checks) = (Chain::default(), check.size_checks.iter().collect());
        chain.start = Some(self.builder.block());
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
                match check.probes.get(&id) {
                    Some([first, _]) => {
                        let (first, uniform) = (self.number(first)?, &self.nest.hoisted.probes[&id].uniform);
                        self.have_read(uniform.value.loads().flat_map(|(_, offset)| offset.parameters()))?;
                        chain.uniforms.insert(id, self.uniform_at(uniform, first));
                    }
                    None => self.hoist(id),
                }
            }
            self.read_parameters(&mut chain, &mut size_checks);
            for (id, entries) in stage.insts.iter().filter_map(|id| check.probes.get_key_value(id)) {
                let passed = self.probe(&self.nest.hoisted.probes[id].uniform, entries, chain.uniforms[id])?;
                chain.conditions.push(passed);
                self.end_check(&mut chain);
            }
        }
        self.have_read(self.nest.used_parameters())?;
        // Said again, so that LLVM knows in the new code that rows are long, and so apart.
        for size in check.size_checks.iter().filter(|size| size.factors.len() == 1) {
            let passed = self.is_large_enough(&chain, size);
            chain.conditions.push(passed);
        }
        self.require(&mut chain, &check.condition)?;
        if !check.limits.is_empty() || !check.spans.is_empty() {
            self.end_check(&mut chain);
            let extents = self.test_ranges(check, &mut chain.conditions)?;
            if !check.rows.is_empty() {
                self.end_check(&mut chain);
                chain.conditions.push(self.test_rows(check, &extents, runtime)?);
            }
        }
        let last = self.all(&mut chain.conditions);
        chain.checks.push(Check {
            start: chain.start?,
            block: self.builder.block(),
            passed: last,
            is_size_check: false,
        });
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
        let (block, next) = (self.builder.block(), self.block("nest.test"));
        chain.checks.push(Check {
            start: chain.start.replace(next).unwrap_or(block),
            block,
            passed,
            is_size_check: false,
        });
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

    /// A parameter that has not been read is poison.
    fn have_read(&self, parameters: impl IntoIterator<Item = usize>) -> Option<()> {
        parameters.into_iter().all(|index| self.parameters[index] != UNKNOWN).then_some(())
    }

    fn is_ready(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Int(_) => true,
            Expr::Parameter(index) => self.parameters[*index] != UNKNOWN,
            Expr::Counter(_) => false,
            Expr::Apply(_, operands) => operands.iter().all(|operand| self.is_ready(operand)),
        }
    }

    /// Computes a parameter, if what it is made of is there.
    fn parameter(&mut self, chain: &mut Chain, index: usize) -> Option<Value> {
        let (parameter, long) = (&self.nest.parameters[index], |value: i64| Value::int(Type::I64, value.into()));
        let is_to_come =
            |id: &InstId| self.nest.hoisted.firsts.contains_key(id) && !self.hoisted.values.contains_key(&(*id).into());
        if parameter.sources(&self.nest.parameters).iter().any(is_to_come) {
            return None;
        }
        let operands: Vec<_> =
            parameter.operands().iter().map(|own| chain.parameters.get(own).copied()).collect::<Option<_>>()?;
        let operands = Vec::from_iter(operands.into_iter().map(|operand| self.resize(operand, Type::I64)));
        let (dividend, divisor) = match *parameter {
            Parameter::Value(value) => {
                let frozen = self.frozen(value);
                return Some(if self.type_of(frozen) == Type::I1 { self.resize(frozen, Type::I32) } else { frozen });
            }
            Parameter::Uniform(key) => return chain.uniforms.get(&key).copied(),
            Parameter::Placeholder(_) => return None,
            Parameter::Product(_) => {
                chain.wide.extend(&operands);
                return operands.into_iter().reduce(|product, factor| {
                    let product = self.binary(Opcode::Mul, product, factor);
                    chain.wide.push(product);
                    product
                });
            }
            Parameter::Steps(ref forms) => {
                chain.wide.extend(&operands);
                self.widen_parameters(chain);
                let [room, step] = forms
                    .each_ref()
                    .map(|form| self.polynomial(form, Type::I64, |_| unreachable!("it has no counter")));
                let step = self.binary(Opcode::SMax, step, long(1));
                return Some(self.binary(Opcode::SDiv, room, step));
            }
            Parameter::Distance { from, to, step } => {
                let (end, start) = (self.address(to), self.address(from));
                (self.binary(Opcode::Sub, end, start), step)
            }
            Parameter::Quotient { divisor, .. } => (operands[0], divisor),
        };
        chain.remainders.push(self.binary(Opcode::SRem, dividend, long(divisor)));
        Some(self.binary(Opcode::SDiv, dividend, long(divisor)))
    }

    /// Reads the parameters that have become available, and makes the size checks that need no others.
    fn read_parameters(&mut self, chain: &mut Chain, size_checks: &mut Vec<&SizeCheck>) {
        let bounded = self.nest.bounded_parameters();
        for index in self.nest.used_parameters() {
            if !chain.parameters.contains_key(&index)
                && let Some(value) = self.parameter(chain, index)
            {
                chain.parameters.insert(index, value);
                if bounded.contains(&index) && self.type_of(value).int_bits() > Some(PARAMETER_BITS) {
                    chain.wide.push(value);
                }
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
        let passed = self.compare(IntPredicate::Sge, value, least);
        if let Value::Inst(id) = passed {
            self.builder.function[id].name = Some(SIZE_TEST.into());
        }
        passed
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

    pub(super) fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.binary(Opcode::ICmp(predicate), a, b)
    }

    /// The original may never have looked at a value that is poison.
    pub(super) fn frozen(&mut self, value: Value) -> Value {
        let value = self.hoisted.value(value);
        match value {
            Value::Arg(index) if self.analyses.function.attributes.param(index as usize).has("noundef") => value,
            _ => self.builder.pure(Opcode::Freeze, Flags::empty(), self.type_of(value), &[value]),
        }
    }

    pub(super) fn address(&mut self, pointer: Value) -> Value {
        let pointer = self.frozen(pointer);
        self.builder.pure(Opcode::PtrToInt, Flags::empty(), Type::I64, &[pointer])
    }
}
