//! The new loops, with everything decided but their instructions.

use std::collections::BTreeMap;

use super::super::nest::Cell;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::ir::InstId;
use crate::poly::isl::{Expr, Operator};

pub enum Code {
    For(Box<Loop>),
    If {
        test: Expr,
        then: Box<Code>,
        otherwise: Box<Code>,
    },
    Block(Vec<Code>),
    Instance(Instance),
    /// Runs `body` with some cells in registers: they are loaded before it and stored after it.
    Hold {
        registers: Vec<Register>,
        body: Box<Code>,
    },
}

/// Its counter goes up by one, and takes the values of both ends.
pub struct Loop {
    pub counter: usize,
    pub first: Expr,
    pub last: Expr,
    pub body: Code,
    /// No iteration touches memory that another writes.
    pub is_parallel: bool,
    pub left_to_llvm: Finishing,
}

/// What LLVM should still do to a loop. Each step multiplies its code, and the time that takes to compile.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finishing {
    /// It runs only a few times.
    Nothing,
    /// It has a small share of the instances.
    Vectorize,
    #[default]
    VectorizeAndUnroll,
}

/// Its forms are affine in the parameters and the counters of the new loops.
#[derive(Clone, Default)]
pub struct Instance {
    pub statement: usize,
    /// The values of its old counters, outermost first.
    pub counters: Vec<Polynomial>,
    /// Its place in the buffer of each cell that has one.
    pub slots: BTreeMap<Cell, Polynomial>,
    /// The accesses that go to a register instead of memory.
    pub registers: BTreeMap<Site, usize>,
}

/// Where a statement touches memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Access(InstId),
    Buffer(Cell),
}

pub struct Register {
    pub number: usize,
    /// Whose address it stands for.
    pub instance: Instance,
    pub site: Site,
    pub is_loaded: bool,
    pub is_stored: bool,
}

impl Code {
    pub const NOTHING: Self = Self::Block(Vec::new());

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Block(parts) if parts.is_empty())
    }

    pub fn sequence(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Block(parts.into_iter().filter(|part| !part.is_nothing()).collect())
    }

    /// Runs `then` where no one of `forms` is negative.
    pub fn choice(forms: &[Polynomial], then: Self, otherwise: Self) -> Self {
        let holds = |form| Expr::Apply(Operator::Ge, vec![affine_expr(form), Expr::Int(0)]);
        if forms.is_empty() || then.is_nothing() && otherwise.is_nothing() {
            return then;
        }
        let test = Expr::Apply(Operator::And, forms.iter().map(holds).collect());
        Self::If { test, then: Box::new(then), otherwise: Box::new(otherwise) }
    }
}

pub fn affine_expr(form: &Polynomial) -> Expr {
    let term = |(monomial, factor): (&[Variable], i64)| {
        let variables = monomial.iter().map(|&variable| match variable {
            Variable::Parameter(index) => Expr::Parameter(index),
            Variable::Counter(index) => Expr::Counter(index),
        });
        Expr::Apply(Operator::Mul, variables.chain([Expr::Int(factor)]).collect())
    };
    // The constant comes last, so that the copies of a statement share the rest.
    let (constant, terms): (Vec<_>, Vec<_>) = form.terms().partition(|(monomial, _)| monomial.is_empty());
    Expr::Apply(Operator::Add, terms.into_iter().chain(constant).map(term).chain([Expr::Int(0)]).collect())
}
