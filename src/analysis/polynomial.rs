//! Integer polynomials in loop counters and parameters.

use std::collections::BTreeMap;

use smallvec::SmallVec;

/// Arithmetic that would pass one of these limits gives `None`.
const MAX_COEFFICIENT: u64 = 1 << 40;
const MAX_DEGREE: usize = 4;
const MAX_TERMS: usize = 24;
/// Keeps an affine form of 33-bit variables well inside 64 bits.
const MAX_AFFINE_COEFFICIENT: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variable {
    Parameter(usize),
    Counter(usize),
}

/// A sorted product of variables.
pub type Monomial = SmallVec<[Variable; 2]>;

/// No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Polynomial(BTreeMap<Monomial, i64>);

impl Polynomial {
    pub fn term(coefficient: i64, monomial: &[Variable]) -> Self {
        Self((coefficient != 0).then(|| (monomial.into(), coefficient)).into_iter().collect())
    }

    pub fn constant(value: i64) -> Self {
        Self::term(value, &[])
    }

    pub fn counter(index: usize) -> Self {
        Self::term(1, &[Variable::Counter(index)])
    }

    /// Sorted, so the constant comes first.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&[Variable], i64)> {
        self.0.iter().map(|(monomial, &coefficient)| (&monomial[..], coefficient))
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(|monomial| monomial.is_empty()).then(|| self.0.values().sum())
    }

    pub fn is_affine(&self) -> bool {
        let limit = [MAX_COEFFICIENT, MAX_AFFINE_COEFFICIENT];
        self.terms()
            .all(|(monomial, factor)| limit.get(monomial.len()).is_some_and(|&max| factor.unsigned_abs() <= max))
    }

    pub fn counters(&self) -> impl Iterator<Item = usize> {
        self.0.keys().flatten().filter_map(|&variable| match variable {
            Variable::Counter(index) => Some(index),
            Variable::Parameter(_) => None,
        })
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i64, other: &Self) -> Option<Self> {
        let mut sum = self.clone();
        other.terms().try_for_each(|(monomial, own)| sum.accumulate(monomial.into(), own.checked_mul(factor)?))?;
        Some(sum)
    }

    pub fn offset(&self, amount: i64) -> Option<Self> {
        self.plus(amount, &Self::constant(1))
    }

    pub fn scaled(&self, factor: i64) -> Option<Self> {
        Self::default().plus(factor, self)
    }

    /// The quotient, if every coefficient is a multiple of the positive `divisor`.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        let divide =
            |(monomial, own): (&[Variable], i64)| (own % divisor == 0).then(|| (monomial.into(), own / divisor));
        self.terms().map(divide).collect::<Option<_>>().map(Self)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for ((left, a), (right, b)) in self.terms().flat_map(|left| other.terms().map(move |right| (left, right))) {
            let mut monomial: Monomial = left.iter().chain(right).copied().collect();
            monomial.sort_unstable();
            product.accumulate(monomial, a.checked_mul(b)?)?;
        }
        Some(product)
    }

    /// What multiplies `factor`: the terms that it divides, divided by it.
    pub fn cofactor(&self, factor: &[Variable]) -> Self {
        let divide = |(monomial, coefficient): (&[Variable], i64)| {
            let mut rest = Monomial::from(monomial);
            for variable in factor {
                rest.remove(rest.iter().position(|other| other == variable)?);
            }
            Some((rest, coefficient))
        };
        Self(self.terms().filter_map(divide).collect())
    }

    /// How much a polynomial that is linear in a counter grows with each step of it.
    pub fn slope(&self, counter: usize) -> Self {
        self.cofactor(&[Variable::Counter(counter)])
    }

    /// A polynomial that is linear in a counter, with `value` in its place.
    pub fn at(&self, counter: usize, value: &Self) -> Option<Self> {
        self.plus(1, &self.slope(counter).times(&value.plus(-1, &Self::counter(counter))?)?)
    }

    /// With each counter replaced, all at once.
    pub fn substitute(&self, value: impl Fn(usize) -> Option<Self>) -> Option<Self> {
        let times = |product: Self, &variable: &Variable| match variable {
            Variable::Counter(index) => product.times(&value(index)?),
            Variable::Parameter(_) => product.times(&Self::term(1, &[variable])),
        };
        self.terms().try_fold(Self::default(), |sum, (monomial, coefficient)| {
            sum.plus(coefficient, &monomial.iter().try_fold(Self::constant(1), times)?)
        })
    }

    pub fn evaluate(&self, value: impl Fn(Variable) -> f64) -> f64 {
        let product = |monomial: &[Variable]| monomial.iter().map(|&variable| value(variable)).product::<f64>();
        self.terms().map(|(monomial, coefficient)| coefficient as f64 * product(monomial)).sum()
    }

    fn accumulate(&mut self, monomial: Monomial, amount: i64) -> Option<()> {
        let sum = self.0.remove(&monomial).unwrap_or(0).checked_add(amount)?;
        let fits = sum.unsigned_abs() <= MAX_COEFFICIENT && monomial.len() <= MAX_DEGREE && self.0.len() < MAX_TERMS;
        self.0.extend((sum != 0).then_some((monomial, sum)));
        fits.then_some(())
    }
}
