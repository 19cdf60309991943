//! The state of lowering, and expressions as IR.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::teams::Team;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::codegen::code::Lanes;
use crate::families::loops::codegen::memory::{Area, Memory};
use crate::families::loops::model::{Nest, ScalarSlot};
use crate::ir::{
    BlockId, Builder, Flags, IntPredicate, MetadataNode, Opcode, Outlined, Requests, Step, Type, Value, ValueMap,
};
use crate::poly::expr::{Expr, Operator};

/// Something that the new code assigns to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Local {
    Slot(ScalarSlot),
    Register(usize),
}

pub struct Emitter<'a> {
    /// Of the function as it was. New code goes through `builder`.
    pub analyses: &'a FunctionAnalyses<'a>,
    pub nest: &'a Nest,
    pub memory: &'a Memory,
    pub builder: Builder<'a>,
    pub requests: &'a mut Requests,
    /// The parameters, in 64 bits, and the counters of the new loops that are open.
    pub parameters: Vec<Value>,
    pub counters: FxHashMap<usize, Value>,
    pub locals: BTreeMap<Local, Value>,
    /// Where each area starts, and the block from the heap that holds them.
    pub areas: BTreeMap<Area, Value>,
    pub borrowed: Option<Value>,
    pub team: Option<Team>,
    /// The code of the teams so far.
    pub teams: Vec<Outlined>,
    /// The accesses of a vector mostly share one mask.
    pub last_mask: Option<(BlockId, Lanes, Value)>,
    /// What marks the accesses of the parallel loop that is open.
    pub access_group: Option<Arc<MetadataNode>>,
    /// The nest's invariant instructions that the run-time test has already computed.
    pub hoisted: ValueMap,
    /// The pointers of rows that an open loop has loaded ahead.
    pub rows: BTreeMap<(Value, Vec<Polynomial>), Value>,
    /// Flags for arithmetic on counters: none before the run-time test has bounded it.
    pub no_wrap: Flags,
}

impl<'a> Emitter<'a> {
    pub fn new(
        analyses: &'a FunctionAnalyses<'a>,
        nest: &'a Nest,
        memory: &'a Memory,
        builder: Builder<'a>,
        requests: &'a mut Requests,
    ) -> Self {
        Self {
            analyses,
            nest,
            memory,
            builder,
            requests,
            parameters: Vec::new(),
            counters: FxHashMap::default(),
            locals: BTreeMap::new(),
            areas: BTreeMap::new(),
            borrowed: None,
            team: None,
            teams: Vec::new(),
            last_mask: None,
            access_group: None,
            hoisted: ValueMap::default(),
            rows: BTreeMap::new(),
            no_wrap: Flags::empty(),
        }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.analyses.module.type_of(self.builder.function, value)
    }

    pub fn block(&mut self, name: &'static str) -> BlockId {
        self.builder.function.add_block(name)
    }

    /// An integer operation, folded where that is plain.
    pub fn pure(&mut self, opcode: Opcode, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.builder.folded(opcode, flags, ty, operands)
    }

    pub fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let ty = if matches!(opcode, Opcode::ICmp(_)) { Type::I1 } else { self.type_of(a) };
        self.pure(opcode, self.no_wrap & opcode.allowed_flags(), ty, &[a, b])
    }

    /// `base + index * scale`. With `inbounds`, that stays inside the object of `base`.
    pub fn offset(&mut self, base: Value, index: Value, scale: u64, inbounds: bool) -> Value {
        let flags = if inbounds { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
        let index_type = self.index_type(base);
        let index = self.resize(index, index_type);
        self.builder.gep(flags, self.type_of(base), base, index_type, Step { index, scale: scale.into() })
    }

    /// The type of the offsets from a pointer.
    pub fn index_type(&self, pointer: Value) -> Type {
        let space = if let Type::Ptr(space) = self.type_of(pointer) { space } else { 0 };
        Type::Int(self.analyses.module.layout.pointer(space).index_bits)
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
        // The constant comes last, so that neighbouring elements share the rest.
        for (monomial, coefficient) in polynomial.terms().rev() {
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

    /// A form in the parameters and the counters of the new loops.
    pub fn affine(&mut self, form: &Polynomial) -> Option<Value> {
        self.number(&form.into())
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
            Expr::Parameter(index) => return self.parameters.get(*index).copied(),
            Expr::Counter(index) => return self.counters.get(index).copied(),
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
            (Operator::FloorDiv, [dividend, Expr::Int(1)]) => return self.number(dividend),
            (Operator::FloorDiv, [dividend, Expr::Int(divisor)]) if divisor.count_ones() == 1 => {
                return self
                    .number(dividend)
                    .map(|value| self.binary(Opcode::AShr, value, int(divisor.ilog2().into())));
            }
            (Operator::FloorDiv, [dividend, divisor]) => {
                let (dividend, divisor) = (self.number(dividend)?, self.number(divisor)?);
                let [quotient, remainder] =
                    [Opcode::SDiv, Opcode::SRem].map(|opcode| self.binary(opcode, dividend, divisor));
                let borrow = self.binary(Opcode::AShr, remainder, int(63));
                return Some(self.binary(Opcode::Add, quotient, borrow));
            }
            (Operator::Negate | Operator::Select | Operator::FloorDiv, _) => return None,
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
}
