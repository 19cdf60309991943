//! Polynomials over classes, in the rings that the normal forms use.
//!
//! | Algebra | Sum | Product | The empty product | `x \| y` is |
//! |---|---|---|---|---|
//! | `sum`, `polynomial` | `+` | `*` | 1 | an atom |
//! | `bitwise` | `^` | `&` | -1 | `x ^ y ^ xy` |
//! | `mixed` | `+` | `&` | -1 | `x + y - xy` |
//!
//! In `bitwise` the coefficients are masks. In `mixed` they are integers, and the product means `&` only of polynomials
//! that are their own squares, which are just the bitwise functions of atoms.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::sketch::{ones, width};
use crate::families::scalar::rules::term::Algebra;
use crate::ir::Type;
use crate::ir::eval::signed;

/// What would be larger becomes an atom.
const MAX_TERMS: usize = 256;
const MAX_PRODUCTS: usize = 64;
const MAX_DEGREE: usize = 8;

/// Its factors, in order.
pub type Monomial = SmallVec<[Id; 4]>;

/// In order of monomials, with no coefficient 0.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(pub Vec<(Monomial, u64)>);

#[derive(Clone, Copy)]
pub struct Ring {
    pub algebra: Algebra,
    pub ty: Type,
}

impl Ring {
    pub fn is_idempotent(self) -> bool {
        matches!(self.algebra, Algebra::Bitwise | Algebra::Mixed)
    }

    /// The coefficient that adds something `count` times.
    pub fn count(self, count: i64) -> u64 {
        let bits = if self.algebra == Algebra::Bitwise { -(count & 1) } else { count };
        bits as u64 & ones(self.ty)
    }

    pub fn signed(self, coefficient: u64) -> i64 {
        signed(coefficient.into(), width(self.ty).unwrap_or(64)) as i64
    }

    pub fn add(self, a: u64, b: u64) -> u64 {
        if self.algebra == Algebra::Bitwise { a ^ b } else { a.wrapping_add(b) & ones(self.ty) }
    }

    pub fn multiply(self, a: u64, b: u64) -> u64 {
        if self.algebra == Algebra::Bitwise { a & b } else { a.wrapping_mul(b) & ones(self.ty) }
    }

    pub fn negate(self, a: u64) -> u64 {
        self.multiply(a, self.count(-1))
    }

    /// Turns a number into its coefficient of the empty product, or back.
    pub fn exchange(self, number: u64) -> u64 {
        if self.algebra == Algebra::Mixed { self.negate(number) } else { number }
    }

    pub fn number(self, number: u64) -> Polynomial {
        self.collect(vec![(Monomial::new(), self.exchange(number))])
    }

    pub fn atom(self, class: Id) -> Polynomial {
        Polynomial(vec![(smallvec![class], self.count(1))])
    }

    /// The sum of some polynomials, each times its coefficient.
    pub fn combine(self, parts: &[(u64, &Polynomial)]) -> Option<Polynomial> {
        let mut terms = Vec::with_capacity(parts.iter().map(|(_, part)| part.0.len()).sum());
        for &(factor, part) in parts {
            terms.extend(part.0.iter().map(|(monomial, own)| (monomial.clone(), self.multiply(factor, *own))));
        }
        Some(self.collect(terms)).filter(|sum| sum.0.len() <= MAX_TERMS)
    }

    pub fn product(self, a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
        if a.0.len() * b.0.len() > MAX_PRODUCTS {
            return None;
        }
        let pairs = a.0.iter().flat_map(|left| b.0.iter().map(move |right| (left, right)));
        let terms = pairs.map(|((left, a), (right, b))| {
            let mut monomial: Monomial = left.iter().chain(right).copied().collect();
            monomial.sort_unstable();
            if self.is_idempotent() {
                monomial.dedup();
            }
            (monomial.len() <= MAX_DEGREE).then(|| (monomial, self.multiply(*a, *b)))
        });
        Some(self.collect(terms.collect::<Option<_>>()?))
    }

    fn collect(self, mut terms: Vec<(Monomial, u64)>) -> Polynomial {
        // A stable sort merges runs that are in order already.
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|next, kept| {
            let is_alike = next.0 == kept.0;
            if is_alike {
                kept.1 = self.add(kept.1, next.1);
            }
            is_alike
        });
        terms.retain(|&(_, coefficient)| coefficient != 0);
        Polynomial(terms)
    }
}
