//! Checking a rule against a vocabulary, and its compiled form.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{INT, Signature, Theory, Vocabulary};
use crate::rules::{Expr, Fault, Rule, RuleKind};

/// The loaded rules of a family.
pub struct TermRules<T> {
    pub(super) rewrites: Vec<Rewrite>,
    theory: PhantomData<fn() -> T>,
}

pub(super) struct Rewrite {
    pub name: Arc<str>,
    /// Which of the rule's `:for` cases.
    pub case: usize,
    pub kind: RuleKind,
    pub left: Pattern,
    pub right: Pattern,
    pub guards: Vec<Guard>,
}

pub(super) enum Pattern {
    /// Variables are numbered in the order of their first appearance on the left.
    Var(usize),
    Int(i64),
    Apply(&'static str, Vec<Pattern>),
    Compute(&'static str, Vec<Pattern>),
}

impl Pattern {
    /// The most operators in it that lie one inside another.
    pub fn depth(&self) -> usize {
        match self {
            Self::Apply(_, patterns) | Self::Compute(_, patterns) => {
                1 + patterns.iter().map(Self::depth).max().unwrap_or(0)
            }
            Self::Var(_) | Self::Int(_) => 0,
        }
    }
}

pub(super) struct Guard {
    pub name: &'static str,
    pub operands: Vec<Pattern>,
    pub expected: bool,
}

impl<T: Theory> TermRules<T> {
    pub fn new() -> Self {
        Self { rewrites: Vec::new(), theory: PhantomData }
    }

    pub fn operators() -> Vec<&'static str> {
        T::VOCABULARY.operators.iter().map(|signature| signature.0).collect()
    }

    pub fn add(&mut self, rule: &Rule) -> Result<(), Fault> {
        for (index, case) in rule.cases().enumerate() {
            let mut checker = Checker { vocabulary: T::VOCABULARY, variables: Vec::new(), on_left: true };
            let sort = find(checker.vocabulary.operators, case.left.head()).map_or("", |signature| signature.2);
            let left = checker.pattern(&case.left, sort)?;
            checker.on_left = false;
            let right = checker.pattern(&case.right, sort)?;
            let guards = case.guards.iter().map(|guard| checker.guard(guard)).collect::<Result<_, _>>()?;
            self.rewrites.push(Rewrite {
                name: rule.shared_name(),
                case: index,
                kind: rule.kind(),
                left,
                right,
                guards,
            });
        }
        Ok(())
    }
}

struct Checker<'r> {
    vocabulary: Vocabulary,
    /// Each with its sort.
    variables: Vec<(&'r str, &'static str)>,
    on_left: bool,
}

fn find(signatures: &'static [Signature], name: &str) -> Option<&'static Signature> {
    signatures.iter().find(|signature| signature.0 == name)
}

impl<'r> Checker<'r> {
    fn pattern(&mut self, expr: &'r Expr, wanted: &'static str) -> Result<Pattern, Fault> {
        let Vocabulary { operators, functions, .. } = self.vocabulary;
        let name = expr.head();
        let (pattern, sort) = match (expr, name.parse(), find(operators, name), find(functions, name)) {
            (Expr::Var(_), ..) => {
                let index = self.variables.iter().position(|&(known, _)| known == name).unwrap_or_else(|| {
                    self.variables.push((name, wanted));
                    self.variables.len() - 1
                });
                (Pattern::Var(index), self.variables[index].1)
            }
            (Expr::Word(_), Ok(value), ..) => (Pattern::Int(value), INT),
            (.., Some(operator), _) => (Pattern::Apply(operator.0, self.operands(expr, operator)?), operator.2),
            (.., Some(_)) if self.on_left => {
                return Err(Fault::at(name, format!("`{name}` is computed, so the left side cannot match it")));
            }
            (.., Some(function)) => (Pattern::Compute(function.0, self.operands(expr, function)?), function.2),
            _ => return Err(Fault::unknown("operator", name, operators.iter().chain(functions).map(|known| known.0))),
        };
        if sort != wanted {
            return Err(Fault::at(name, format!("wrong type: `{name}` has type {sort}, where {wanted} is needed")));
        }
        Ok(pattern)
    }

    fn operands(&mut self, expr: &'r Expr, Signature(name, sorts, _): &Signature) -> Result<Vec<Pattern>, Fault> {
        let operands = if let Expr::Apply(_, operands) = expr { &operands[..] } else { &[] };
        Fault::check_arity(name, sorts.len(), operands.len())?;
        operands.iter().zip(*sorts).map(|(operand, sort)| self.pattern(operand, sort)).collect()
    }

    fn guard(&mut self, expr: &'r Expr) -> Result<Guard, Fault> {
        let guards = self.vocabulary.guards;
        match (expr, find(guards, expr.head())) {
            (Expr::Apply(name, operands), _) if &**name == "not" => {
                Fault::check_arity(name, 1, operands.len())?;
                self.guard(&operands[0]).map(|guard| Guard { expected: !guard.expected, ..guard })
            }
            (_, Some(guard)) => Ok(Guard { name: guard.0, operands: self.operands(expr, guard)?, expected: true }),
            _ => Err(Fault::unknown("guard", expr.head(), guards.iter().map(|known| known.0))),
        }
    }
}
