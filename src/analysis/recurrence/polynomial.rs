//! Integer polynomials in loop counters and parameters.

use smallvec::SmallVec;

/// Arithmetic that would pass one of these limits gives `None`.
const MAX_COEFFICIENT: u64 = 1 << 40;
const MAX_DEGREE: usize = 8;
const MAX_TERMS: usize = 96;
/// Keeps an affine form of 33-bit variables well inside 64 bits.
const MAX_AFFINE_COEFFICIENT: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variable {
    Parameter(usize),
    Counter(usize),
}

/// A sorted product of variables.
pub type Monomial = SmallVec<[Variable; 2]>;

/// Its terms are sorted, and no coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Polynomial(Vec<(Monomial, i64)>);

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

    pub fn parameter(index: usize) -> Self {
        Self::term(1, &[Variable::Parameter(index)])
    }

    /// Sorted, so the constant comes first.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&[Variable], i64)> {
        self.0.iter().map(|(monomial, coefficient)| (&monomial[..], *coefficient))
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms().try_fold(0, |_, (monomial, constant)| monomial.is_empty().then_some(constant))
    }

    pub fn is_affine(&self) -> bool {
        let limit = [MAX_COEFFICIENT, MAX_AFFINE_COEFFICIENT];
        self.terms()
            .all(|(monomial, factor)| limit.get(monomial.len()).is_some_and(|&max| factor.unsigned_abs() <= max))
    }

    pub fn counters(&self) -> impl Iterator<Item = usize> {
        self.terms().flat_map(|(monomial, _)| monomial).filter_map(|&variable| match variable {
            Variable::Counter(index) => Some(index),
            Variable::Parameter(_) => None,
        })
    }

    pub fn parameters(&self) -> impl Iterator<Item = usize> {
        self.terms().flat_map(|(monomial, _)| monomial).filter_map(|&variable| match variable {
            Variable::Parameter(index) => Some(index),
            Variable::Counter(_) => None,
        })
    }

    pub fn has_counters(&self) -> bool {
        self.counters().next().is_some()
    }

    /// The term without variables.
    pub fn constant_term(&self) -> i64 {
        self.terms().next().filter(|(monomial, _)| monomial.is_empty()).map_or(0, |term| term.1)
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i64, other: &Self) -> Option<Self> {
        let mut sum = self.clone();
        for (monomial, own) in other.terms() {
            sum.accumulate(monomial.into(), own.checked_mul(factor)?)?;
        }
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
        self.terms().filter_map(divide).fold(Self::default(), |mut sum, (monomial, coefficient)| {
            sum.add(monomial, coefficient);
            sum
        })
    }

    /// With zero in place of a counter.
    pub fn without(&self, counter: usize) -> Self {
        Self(self.0.iter().filter(|(monomial, _)| !monomial.contains(&Variable::Counter(counter))).cloned().collect())
    }

    /// How much it grows as a counter goes up by one. That is free of the counter only if it is linear in it.
    pub fn slope(&self, counter: usize) -> Self {
        let (variable, mut growth) = (Variable::Counter(counter), Self::default());
        for (monomial, mut coefficient) in self.terms().filter(|(monomial, _)| monomial.contains(&variable)) {
            // The terms of `(x + 1)^power` after the first, by the binomial theorem.
            let (mut rest, power) = (Monomial::from(monomial), monomial.iter().filter(|&&own| own == variable).count());
            for taken in 1..=power {
                rest.remove(rest.partition_point(|&own| own < variable));
                coefficient = coefficient * (power + 1 - taken) as i64 / taken as i64;
                growth.add(rest.clone(), coefficient);
            }
        }
        growth
    }

    /// With `value` in place of a counter.
    pub fn at(&self, counter: usize, value: &Self) -> Option<Self> {
        self.substitute(|index| Some(if index == counter { value.clone() } else { Self::counter(index) }))
    }

    /// With each counter replaced, all at once.
    pub fn substitute(&self, value: impl Fn(usize) -> Option<Self>) -> Option<Self> {
        self.map_variables(|variable| match variable {
            Variable::Counter(index) => value(index),
            Variable::Parameter(index) => Some(Self::parameter(index)),
        })
    }

    /// With `value` in place of a parameter.
    pub fn with_parameter(&self, parameter: usize, value: &Self) -> Option<Self> {
        self.map_variables(|variable| {
            Some(if variable == Variable::Parameter(parameter) { value.clone() } else { Self::term(1, &[variable]) })
        })
    }

    fn map_variables(&self, value: impl Fn(Variable) -> Option<Self>) -> Option<Self> {
        let times = |product: Self, &variable: &Variable| product.times(&value(variable)?);
        self.terms().try_fold(Self::default(), |sum, (monomial, coefficient)| {
            sum.plus(coefficient, &monomial.iter().try_fold(Self::constant(1), times)?)
        })
    }

    pub fn evaluate(&self, value: impl Fn(Variable) -> f64) -> f64 {
        let product = |monomial: &[Variable]| monomial.iter().map(|&variable| value(variable)).product::<f64>();
        self.terms().map(|(monomial, coefficient)| coefficient as f64 * product(monomial)).sum()
    }

    fn accumulate(&mut self, monomial: Monomial, amount: i64) -> Option<()> {
        let degree = monomial.len();
        let sum = self.add(monomial, amount);
        (sum.unsigned_abs() <= MAX_COEFFICIENT && degree <= MAX_DEGREE && self.0.len() <= MAX_TERMS).then_some(())
    }

    /// Returns the new coefficient.
    fn add(&mut self, monomial: Monomial, amount: i64) -> i64 {
        let place = self.0.binary_search_by(|(own, _)| own.cmp(&monomial));
        let sum = amount.saturating_add(place.map_or(0, |at| self.0[at].1));
        match (place, sum) {
            (Ok(at), 0) => {
                self.0.remove(at);
            }
            (Ok(at), _) => self.0[at].1 = sum,
            (Err(_), 0) => {}
            (Err(at), _) => self.0.insert(at, (monomial, sum)),
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const VARIABLES: [Variable; 3] = [Variable::Parameter(0), Variable::Counter(0), Variable::Counter(1)];

    fn polynomials(degree: usize) -> impl Strategy<Value = Polynomial> {
        let monomial = prop::collection::vec(prop::sample::select(&VARIABLES[..]), 0..=degree);
        prop::collection::vec((-9..9i64, monomial), 0..4).prop_map(|terms| {
            terms.into_iter().fold(Polynomial::default(), |sum, (factor, mut monomial)| {
                monomial.sort_unstable();
                sum.plus(factor, &Polynomial::term(1, &monomial)).unwrap()
            })
        })
    }

    #[test]
    fn arithmetic_past_a_limit_is_refused() {
        let (counter, large) = (Polynomial::counter(0), Polynomial::constant(MAX_COEFFICIENT as i64));
        assert!(large.offset(-1).is_some() && large.offset(1).is_none() && large.scaled(i64::MIN).is_none());
        assert!(Polynomial::term(1, &[Variable::Counter(0); MAX_DEGREE]).times(&counter).is_none());
        let sum = |count| (0..count).try_fold(Polynomial::default(), |sum, at| sum.plus(1, &Polynomial::counter(at)));
        assert!(sum(MAX_TERMS).is_some() && sum(MAX_TERMS + 1).is_none());
        assert!(large.is_affine() && !large.times(&counter).unwrap().is_affine());
        assert!(counter.is_affine() && !counter.times(&counter).unwrap().is_affine());
    }

    proptest! {
        #[test]
        fn arithmetic_is_that_of_the_values(a in polynomials(2), b in polynomials(2), factor in 1..9i64, point in prop::array::uniform3(-9..9i32)) {
            let value = |form: &Polynomial| {
                form.evaluate(|variable| point[VARIABLES.iter().position(|&own| own == variable).unwrap()].into())
            };
            prop_assert_eq!(value(&a.plus(factor, &b).unwrap()), value(&a) + factor as f64 * value(&b));
            prop_assert_eq!(value(&a.times(&b).unwrap()), value(&a) * value(&b));
            // Equal polynomials are equal values of the type.
            prop_assert_eq!(a.times(&b), b.times(&a));
            prop_assert_eq!(a.plus(-1, &a), Some(Polynomial::default()));
            prop_assert_eq!(a.scaled(factor).unwrap().divided(factor), Some(a.clone()));
            prop_assert!(a.divided(factor).is_none_or(|quotient| quotient.scaled(factor).as_ref() == Some(&a)));
            let multiple = a.cofactor(&[Variable::Counter(0)]).times(&Polynomial::counter(0)).unwrap();
            prop_assert_eq!(multiple.plus(1, &a.without(0)), Some(a));
        }

        #[test]
        fn at_and_slope_hold_for_any_degree(form in polynomials(4), value in polynomials(1), point in prop::array::uniform3(-9..9i32)) {
            let with = |form: &Polynomial, first: f64| {
                form.evaluate(|variable| match variable {
                    Variable::Counter(0) => first,
                    Variable::Counter(_) => point[1].into(),
                    Variable::Parameter(_) => point[2].into(),
                })
            };
            let first = f64::from(point[0]);
            prop_assert_eq!(with(&form.slope(0), first), with(&form, first + 1.0) - with(&form, first));
            if let Some(replaced) = form.at(0, &value) {
                prop_assert_eq!(with(&replaced, first), with(&form, with(&value, first)));
            }
        }
    }
}
