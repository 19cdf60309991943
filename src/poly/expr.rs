//! Integer expressions to be computed at run time, such as a loop's bound or a test on the parameters.

use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Int(i64),
    Parameter(usize),
    Counter(usize),
    /// No operand can trap, so all may be evaluated. Divisors are positive constants.
    Apply(Operator, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Max,
    Min,
    Negate,
    Add,
    Sub,
    Mul,
    /// Rounds towards zero.
    Div,
    FloorDiv,
    Rem,
    Select,
    Eq,
    Le,
    Lt,
    Ge,
    Gt,
}

impl From<&Polynomial> for Expr {
    fn from(form: &Polynomial) -> Self {
        let term = |(monomial, factor): (&[Variable], i64)| {
            let variables = monomial.iter().map(|&variable| match variable {
                Variable::Parameter(index) => Self::Parameter(index),
                Variable::Counter(index) => Self::Counter(index),
            });
            Self::Apply(Operator::Mul, variables.chain([Self::Int(factor)]).collect())
        };
        // The constant comes last, so that forms that differ only in it share the rest.
        let (constant, terms): (Vec<_>, Vec<_>) = form.terms().partition(|(monomial, _)| monomial.is_empty());
        Self::Apply(Operator::Add, terms.into_iter().chain(constant).map(term).chain([Self::Int(0)]).collect())
    }
}
