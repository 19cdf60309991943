//! Affine forms, and the conditions that are made of them.

use std::collections::BTreeSet;
use std::ops::{Add, Mul, Not, Sub};

use smallvec::{SmallVec, smallvec};

use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

/// A constant plus multiples of variables. Its numbers have room for the product of any two of 64 bits.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Affine {
    /// Sorted, and no coefficient is zero.
    terms: SmallVec<[(Variable, i128); 3]>,
    constant: i128,
}

/// A polynomial multiplies variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotAffine;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Constraint {
    NotNegative(Affine),
    Zero(Affine),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Formula {
    Holds(Constraint),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Affine {
    pub fn counter(index: usize) -> Self {
        Variable::Counter(index).into()
    }

    pub fn terms(&self) -> impl Iterator<Item = (Variable, i128)> {
        self.terms.iter().copied()
    }

    pub fn constant(&self) -> i128 {
        self.constant
    }

    pub fn counters(&self) -> impl Iterator<Item = usize> {
        self.terms()
            .filter_map(|(variable, _)| if let Variable::Counter(index) = variable { Some(index) } else { None })
    }

    /// With each counter replaced, all at once.
    pub fn substitute(&self, value: &impl Fn(usize) -> Self) -> Self {
        let mut sum = Self { constant: self.constant, ..Self::default() };
        for (variable, factor) in self.terms() {
            sum = match variable {
                Variable::Counter(index) => sum.plus(factor, &value(index)),
                Variable::Parameter(_) => sum.plus(factor, &variable.into()),
            };
        }
        sum
    }

    pub fn at_least(self, least: impl Into<Self>) -> Formula {
        Formula::Holds(Constraint::NotNegative(self - least))
    }

    pub fn at_most(self, most: impl Into<Self>) -> Formula {
        most.into().at_least(self)
    }

    pub fn equals(self, other: impl Into<Self>) -> Formula {
        Formula::Holds(Constraint::Zero(self - other))
    }

    /// That it is one of the `count` numbers from `first` on.
    pub fn among(self, first: Self, count: i64) -> Formula {
        if count == 1 {
            return self.equals(first);
        }
        Formula::All(vec![self.clone().at_least(first.clone()), self.at_most(first + (count - 1))])
    }

    fn plus(mut self, factor: i128, other: &Self) -> Self {
        self.constant += factor * other.constant;
        for (variable, own) in other.terms() {
            match self.terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(at) => self.terms[at].1 += factor * own,
                Err(at) => self.terms.insert(at, (variable, factor * own)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

impl From<i64> for Affine {
    fn from(constant: i64) -> Self {
        Self { constant: constant.into(), ..Self::default() }
    }
}

impl From<Variable> for Affine {
    fn from(variable: Variable) -> Self {
        Self { terms: smallvec![(variable, 1)], constant: 0 }
    }
}

impl TryFrom<&Polynomial> for Affine {
    type Error = NotAffine;

    fn try_from(polynomial: &Polynomial) -> Result<Self, NotAffine> {
        let mut form = Self::default();
        for (monomial, factor) in polynomial.terms() {
            match *monomial {
                [] => form.constant = factor.into(),
                [variable] => form.terms.push((variable, factor.into())),
                _ => return Err(NotAffine),
            }
        }
        Ok(form)
    }
}

impl<T: Into<Affine>> Add<T> for Affine {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.plus(1, &other.into())
    }
}

impl<T: Into<Affine>> Sub<T> for Affine {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.plus(-1, &other.into())
    }
}

impl Mul<i64> for Affine {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        Self::default().plus(factor.into(), &self)
    }
}

impl Formula {
    /// That none of `forms` is negative.
    pub fn none_negative(forms: &[Polynomial]) -> Result<Self, NotAffine> {
        let each = forms.iter().map(|form| Ok(Affine::try_from(form)?.at_least(0)));
        Ok(Self::All(each.collect::<Result<_, _>>()?))
    }

    /// With each counter replaced, all at once.
    pub fn substitute(&self, value: &impl Fn(usize) -> Affine) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.substitute(value)).collect();
        match self {
            Self::Holds(Constraint::NotNegative(form)) => form.substitute(value).at_least(0),
            Self::Holds(Constraint::Zero(form)) => form.substitute(value).equals(0),
            Self::All(parts) => Self::All(each(parts)),
            Self::Any(parts) => Self::Any(each(parts)),
        }
    }

    pub fn counters(&self) -> BTreeSet<usize> {
        match self {
            Self::Holds(Constraint::NotNegative(form) | Constraint::Zero(form)) => form.counters().collect(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::counters).collect(),
        }
    }

    /// Whether its constants alone show that it never holds.
    pub fn is_plainly_false(&self) -> bool {
        match self {
            Self::Holds(Constraint::NotNegative(form)) => form.terms.is_empty() && form.constant < 0,
            Self::Holds(Constraint::Zero(form)) => form.terms.is_empty() && form.constant != 0,
            Self::All(parts) => parts.iter().any(Self::is_plainly_false),
            Self::Any(parts) => parts.iter().all(Self::is_plainly_false),
        }
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Holds(Constraint::NotNegative(form)) => form.at_most(-1),
            Self::Holds(Constraint::Zero(form)) => Self::Any(vec![form.clone().at_most(-1), form.at_least(1)]),
            Self::All(parts) => Self::Any(parts.into_iter().map(Self::not).collect()),
            Self::Any(parts) => Self::All(parts.into_iter().map(Self::not).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_of_variables_is_refused() {
        let line = Polynomial::counter(1).scaled(3).unwrap().offset(-2).unwrap();
        assert_eq!(Affine::try_from(&line), Ok(Affine::counter(1) * 3 - 2));
        let square = line.times(&line).unwrap();
        assert_eq!(Affine::try_from(&square), Err(NotAffine));
        assert_eq!(Formula::none_negative(&[line, square]), Err(NotAffine));
    }
}
