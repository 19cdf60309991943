//! isl's loops and expressions as IR. Cells stay in SSA form: each join gets phis for those that change.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::super::nest::{Cell, Facts, Nest};
use super::super::notation::number_of;
use super::super::plan::Plan;
use crate::analysis::polynomial::{Polynomial, Variable};
use crate::ir::eval::{Folded, fold};
use crate::ir::{BlockId, Builder, Flags, InstId, IntPredicate, Opcode, Type, Value};
use crate::isl::{Ast, Expr, Operator};

pub struct Emitter<'a> {
    /// Of the function as it was. New code goes through `builder`.
    pub facts: &'a Facts<'a>,
    pub nest: &'a Nest,
    pub builder: Builder<'a>,
    /// The parameters, in 64 bits, and the counters of the new loops that are open.
    pub parameters: Vec<Value>,
    pub counters: Vec<(&'a str, Value)>,
    pub cells: BTreeMap<Cell, Value>,
    /// The nest's invariant instructions that the run-time test has already computed.
    pub hoisted: FxHashMap<InstId, Value>,
    /// Flags for arithmetic on counters: none before the run-time test has bounded it.
    pub no_wrap: Flags,
}

impl<'a> Emitter<'a> {
    pub fn new(facts: &'a Facts<'a>, nest: &'a Nest, builder: Builder<'a>) -> Self {
        let (parameters, counters, cells, hoisted) = Default::default();
        Self { facts, nest, builder, parameters, counters, cells, hoisted, no_wrap: Flags::empty() }
    }

    /// The new code, once the run-time test has passed. Returns the nest's results.
    pub fn nest(&mut self, plan: &'a Plan) -> Option<Vec<Value>> {
        self.no_wrap = Flags::NSW;
        self.copy(0, &[]);
        self.code(&plan.code)?;
        let after = self.copy(self.nest.statements.len() - 1, &[]);
        Some(self.nest.results.iter().map(|&id| after.value(id.into())).collect())
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.facts.module.type_of(self.builder.function, value)
    }

    pub fn block(&mut self, name: &'static str) -> BlockId {
        self.builder.function.add_block(name)
    }

    /// An integer operation, folded where that is plain.
    pub fn pure(&mut self, opcode: Opcode, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let literals: Option<Vec<_>> = operands.iter().map(|operand| operand.as_literal()).collect();
        if let Some(Folded::Value(result)) = literals.and_then(|literals| fold(opcode, flags, ty, &literals)) {
            return Value::Literal(result);
        }
        let neutral = match opcode {
            Opcode::Add => 0,
            Opcode::Mul => 1,
            Opcode::And => -1,
            _ => return self.builder.pure(opcode, flags, ty, operands),
        };
        match operands.iter().position(|operand| operand.as_int() == Some(neutral)) {
            Some(index) => operands[1 - index],
            None => self.builder.pure(opcode, flags, ty, operands),
        }
    }

    pub fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let ty = if matches!(opcode, Opcode::ICmp(_)) { Type::I1 } else { self.type_of(a) };
        self.pure(opcode, self.no_wrap & opcode.allowed_flags(), ty, &[a, b])
    }

    /// An integer in another width, with its sign. A truth value counts as 0 or 1.
    pub fn resize(&mut self, value: Value, ty: Type) -> Value {
        let opcode = match self.type_of(value) {
            own if own == ty => return value,
            Type::I1 => Opcode::ZExt,
            own if own.int_bits() < ty.int_bits() => Opcode::SExt,
            _ => Opcode::Trunc,
        };
        self.pure(opcode, Flags::empty(), ty, &[value])
    }

    /// A polynomial, wrapped to `ty`. `counter` gives the value of each level's counter.
    pub fn polynomial(&mut self, polynomial: &Polynomial, ty: Type, counter: impl Fn(usize) -> Value) -> Value {
        let mut sum = Value::int(ty, 0);
        for (monomial, coefficient) in polynomial.terms() {
            let mut product = Value::int(ty, coefficient.into());
            for &variable in monomial {
                let factor = match variable {
                    Variable::Parameter(index) => self.parameters[index],
                    Variable::Counter(level) => counter(level),
                };
                let factor = self.resize(factor, ty);
                product = self.pure(Opcode::Mul, Flags::empty(), ty, &[factor, product]);
            }
            sum = self.pure(Opcode::Add, Flags::empty(), ty, &[product, sum]);
        }
        sum
    }

    pub fn number(&mut self, expr: &Expr) -> Option<Value> {
        let value = self.expr(expr)?;
        Some(self.resize(value, Type::I64))
    }

    pub fn truth(&mut self, expr: &Expr) -> Option<Value> {
        let value = self.expr(expr)?;
        Some(match self.type_of(value) {
            Type::I1 => value,
            ty => self.binary(Opcode::ICmp(IntPredicate::Ne), value, Value::int(ty, 0)),
        })
    }

    fn expr(&mut self, expr: &Expr) -> Option<Value> {
        let int = |value| Value::int(Type::I64, value);
        let (operator, operands) = match expr {
            Expr::Int(value) => return Some(int((*value).into())),
            Expr::Name(name) => {
                let counter = self.counters.iter().rfind(|(known, _)| known == name).map(|&(_, value)| value);
                return counter.or_else(|| self.parameters.get(number_of(name, 'p')?).copied());
            }
            Expr::Apply(operator, operands) => (*operator, &operands[..]),
        };
        let opcode = match (operator, operands) {
            (Operator::Negate, [value]) => {
                return self.number(value).map(|value| self.binary(Opcode::Sub, int(0), value));
            }
            (Operator::Select, [test, a, b]) => {
                let operands = [self.truth(test)?, self.number(a)?, self.number(b)?];
                return Some(self.pure(Opcode::Select, Flags::empty(), Type::I64, &operands));
            }
            (Operator::FloorDiv, [dividend, divisor]) => {
                let (dividend, divisor) = (self.number(dividend)?, self.number(divisor)?);
                let [quotient, remainder] =
                    [Opcode::SDiv, Opcode::SRem].map(|opcode| self.binary(opcode, dividend, divisor));
                let borrow = self.binary(Opcode::AShr, remainder, int(63));
                return Some(self.binary(Opcode::Add, quotient, borrow));
            }
            (Operator::Negate | Operator::Select | Operator::FloorDiv | Operator::Call, _) => return None,
            (Operator::And, _) => Opcode::And,
            (Operator::Or, _) => Opcode::Or,
            (Operator::Max, _) => Opcode::SMax,
            (Operator::Min, _) => Opcode::SMin,
            (Operator::Add, _) => Opcode::Add,
            (Operator::Sub, _) => Opcode::Sub,
            (Operator::Mul, _) => Opcode::Mul,
            (Operator::Div, _) => Opcode::SDiv,
            (Operator::Rem, _) => Opcode::SRem,
            (Operator::Eq, _) => Opcode::ICmp(IntPredicate::Eq),
            (Operator::Le, _) => Opcode::ICmp(IntPredicate::Sle),
            (Operator::Lt, _) => Opcode::ICmp(IntPredicate::Slt),
            (Operator::Ge, _) => Opcode::ICmp(IntPredicate::Sge),
            (Operator::Gt, _) => Opcode::ICmp(IntPredicate::Sgt),
        };
        let read = if matches!(opcode, Opcode::And | Opcode::Or) { Self::truth } else { Self::number };
        let values: Vec<_> = operands.iter().map(|operand| read(self, operand)).collect::<Option<_>>()?;
        values.into_iter().reduce(|a, b| self.binary(opcode, a, b))
    }

    pub fn code(&mut self, ast: &'a Ast) -> Option<()> {
        match ast {
            Ast::Block(parts) => parts.iter().try_for_each(|part| self.code(part)),
            Ast::Instance(name, counters) => {
                let counters: Vec<_> = counters.iter().map(|counter| self.number(counter)).collect::<Option<_>>()?;
                self.copy(number_of(name, 'S')?, &counters);
                Some(())
            }
            Ast::If { test, then, otherwise } => self.choice(test, [then, otherwise], self.written(ast)),
            Ast::For { counter, start, test, step, body } => {
                let (start, step) = (self.number(start)?, self.number(step)?);
                let (before, header) = (self.builder.block(), self.block("loop.test"));
                self.builder.jump(header);
                self.builder.switch_to(header);
                let own = self.builder.phi(Type::I64, &[(start, before)]);
                let mut carried = Vec::new();
                for cell in self.written(body) {
                    let phi = self.builder.phi(self.facts.function[cell.inst()].ty, &[(self.read(cell), before)]);
                    self.cells.insert(cell, phi.into());
                    carried.push((cell, phi));
                }
                self.counters.push((counter, own.into()));
                let (test, inside) = (self.truth(test)?, self.block("loop.body"));
                self.builder.switch_to(inside);
                self.code(body)?;
                self.counters.pop();
                let mut next = vec![(own, self.binary(Opcode::Add, own.into(), step))];
                next.extend(carried.iter().map(|&(cell, phi)| (phi, self.read(cell))));
                let (latch, after) = (self.builder.block(), self.block("loop.end"));
                for (phi, value) in next {
                    self.builder.function[phi].operands.push(value);
                    self.builder.function[phi].blocks.push(latch);
                }
                self.cells.extend(carried.into_iter().map(|(cell, phi)| (cell, phi.into())));
                self.builder.jump(header);
                self.builder.switch_to(header);
                self.builder.branch(test, inside, after);
                self.builder.switch_to(after);
                Some(())
            }
        }
    }

    fn choice(&mut self, test: &Expr, arms: [&'a Ast; 2], written: BTreeSet<Cell>) -> Option<()> {
        let (test, starts) = (self.truth(test)?, [self.block("loop.then"), self.block("loop.else")]);
        self.builder.branch(test, starts[0], starts[1]);
        let (join, cells) = (self.block("loop.join"), self.cells.clone());
        let mut incoming = vec![Vec::new(); written.len()];
        for (start, arm) in starts.into_iter().zip(arms) {
            self.builder.switch_to(start);
            self.code(arm)?;
            incoming
                .iter_mut()
                .zip(&written)
                .for_each(|(list, &cell)| list.push((self.read(cell), self.builder.block())));
            self.builder.jump(join);
            self.cells.clone_from(&cells);
        }
        self.builder.switch_to(join);
        for (cell, incoming) in written.into_iter().zip(incoming) {
            self.cells.insert(cell, self.builder.phi(self.facts.function[cell.inst()].ty, &incoming).into());
        }
        Some(())
    }

    pub fn read(&self, cell: Cell) -> Value {
        self.cells.get(&cell).copied().unwrap_or(Value::Poison(self.facts.function[cell.inst()].ty))
    }

    fn written(&self, ast: &Ast) -> BTreeSet<Cell> {
        match ast {
            Ast::For { body, .. } => self.written(body),
            Ast::If { then, otherwise, .. } => &self.written(then) | &self.written(otherwise),
            Ast::Block(parts) => parts.iter().flat_map(|part| self.written(part)).collect(),
            Ast::Instance(name, _) => {
                let statement = number_of(name, 'S').map(|index| &self.nest.statements[index]);
                statement.iter().flat_map(|statement| &statement.outputs).map(|&(cell, _)| cell).collect()
            }
        }
    }
}
