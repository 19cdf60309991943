//! Putting expressions and lists together.

use std::fmt;

use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    /// Choices, comparisons and operations on bits, whose order few readers know.
    Loose,
    Sum,
    Product,
    Atom,
}

/// An expression in C's notation.
#[derive(Clone, PartialEq, Eq)]
pub struct Text(pub String, pub Precedence);

/// An inequality with no negative term on either side.
pub struct Comparison {
    pub left: Text,
    pub operator: &'static str,
    pub right: Text,
}

impl Text {
    pub fn atom(text: impl Into<String>) -> Self {
        Self(text.into(), Precedence::Atom)
    }

    /// In parentheses, unless it holds together as tightly as `least`.
    pub fn within(&self, least: Precedence) -> String {
        if self.1 < least { format!("({self})") } else { self.0.clone() }
    }

    pub fn binary(left: &Self, operator: &str, right: &Self) -> Self {
        use Precedence::*;
        let (own, before, after) = match operator {
            "+" => (Sum, Sum, Sum),
            "-" => (Sum, Sum, Product),
            "*" | "/" | "%" => (Product, Product, Atom),
            _ => (Loose, Sum, Sum),
        };
        Self(format!("{} {operator} {}", left.within(before), right.within(after)), own)
    }

    pub fn call(callee: &str, arguments: &[Self]) -> Self {
        Self::atom(format!("{callee}({})", Vec::from_iter(arguments.iter().map(Self::to_string)).join(", ")))
    }

    pub fn polynomial(form: &Polynomial, name: &dyn Fn(Variable) -> Self) -> Self {
        // Counters lead and the constant ends, unless the sum would then start with a minus.
        let mut terms: Vec<_> = form.terms().collect();
        terms.sort_by_key(|&(monomial, factor)| {
            (monomial.is_empty(), factor < 0, !matches!(monomial.last(), Some(Variable::Counter(_))))
        });
        if let Some(positive) = terms.iter().position(|&(_, factor)| factor > 0) {
            terms[..=positive].rotate_right(1);
        }
        let terms = terms.into_iter().map(|(monomial, factor)| {
            let size = (factor.abs() != 1 || monomial.is_empty()).then(|| Self::atom(factor.abs().to_string()));
            let factors = size.into_iter().chain(monomial.iter().map(|&variable| name(variable)));
            (factor < 0, factors.reduce(|a, b| Self::binary(&a, "*", &b)).expect("a term has a factor"))
        });
        let sum = terms.fold(None, |sum, (is_negative, term)| match (sum, is_negative) {
            (Some(sum), _) => Some(Self::binary(&sum, if is_negative { "-" } else { "+" }, &term)),
            (None, true) => Some(Self(format!("-{}", term.within(Precedence::Product)), Precedence::Product)),
            (None, false) => Some(term),
        });
        sum.unwrap_or_else(|| Self::atom("0"))
    }
}

impl Comparison {
    /// That `form` is not negative. `None` if its numbers are too large.
    pub fn not_negative(form: &Polynomial, name: &dyn Fn(Variable) -> Text) -> Option<Self> {
        let mut rising = form.terms().filter(|&(monomial, factor)| factor > 0 && !monomial.is_empty());
        let left = rising.try_fold(Polynomial::default(), |sum, (monomial, factor)| {
            sum.plus(factor, &Polynomial::term(1, monomial))
        })?;
        let (left, operator, right) = if left == Polynomial::default() {
            let limit = form.terms().find(|(monomial, _)| monomial.is_empty()).map_or(0, |(_, constant)| constant);
            (form.scaled(-1)?.offset(limit)?, "<=", Polynomial::constant(limit))
        } else {
            let right = left.plus(-1, form)?;
            (left, ">=", right)
        };
        Some(Self { left: Text::polynomial(&left, name), operator, right: Text::polynomial(&right, name) })
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As a remark shows a piece of code. A number stays bare.
pub fn quoted(code: impl fmt::Display) -> String {
    let code = code.to_string();
    if code.parse::<i64>().is_ok() { code } else { format!("`{code}`") }
}

/// `a, b and c`, with any word for `and`.
pub fn enumerate(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    let mut items = Vec::from_iter(items);
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
