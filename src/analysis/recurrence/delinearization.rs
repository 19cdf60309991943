//! Splitting flat offsets, such as `i * n + j`, into affine subscripts.
//!
//! The split is a guess. It is always an identity, and it tells elements apart whenever each inner
//! subscript stays within its dimension, which the caller must show.

use num_integer::gcd;

use super::polynomial::{Monomial, Polynomial, Variable};

/// A smaller constant stride is more likely a step within a row, as in `a[2 * i + j]`.
const MIN_CONSTANT_ROW: i64 = 16;

/// Offsets from one base, as references to an array of several dimensions.
pub struct Delinearization {
    /// The offset of the element whose subscripts are all zero. It has no counter.
    pub origin: Polynomial,
    /// The bytes from one index to the next in each dimension, outermost first.
    pub strides: Vec<Polynomial>,
    /// The sizes of the dimensions after the first. `None` where one stride is no affine multiple of the next.
    pub sizes: Vec<Option<Polynomial>>,
    pub references: Vec<Reference>,
}

pub struct Reference {
    /// No counter is multiplied by a variable. Parameters may be, though never in a lone reference.
    pub subscripts: Vec<Polynomial>,
    /// The number of elements that it covers in the last dimension.
    pub span: i64,
}

/// Gives a typical value of a polynomial. It steers the guess.
pub type Estimate<'a> = &'a dyn Fn(&Polynomial) -> f64;

type Stride = (Monomial, i64);

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    /// All sizes and subscripts are affine.
    Tight,
    Loose,
}

/// A size such as `w - span + 1`, which takes the place of one of its parameters so that strides are plain products.
struct Renaming {
    parameter: usize,
    size: Polynomial,
}

impl Delinearization {
    /// One split for byte offsets from the same base, each with the size of what is there.
    pub fn recover(estimate: Estimate<'_>, offsets: &[(&Polynomial, i64)]) -> Option<Self> {
        // Within one row of a larger array, as `i * n + j` is for a loop over `j` alone.
        let is_product = |(monomial, _): &(&[Variable], i64)| matches!(monomial, [_, .., Variable::Parameter(_)]);
        let mut products = offsets.first()?.0.terms().filter(is_product);
        let row = products.try_fold(Polynomial::default(), |sum, (monomial, factor)| {
            sum.plus(factor, &Polynomial::term(1, monomial))
        })?;
        let (zero, renamings) = (Polynomial::default(), renamings(offsets));
        let attempts = [(&zero, Fit::Tight), (&row, Fit::Tight), (&zero, Fit::Loose), (&row, Fit::Loose)];
        attempts.into_iter().find_map(|(origin, fit)| {
            let is_fit = |array: &Self| {
                let mut subscripts = array.references.iter().flat_map(|reference| &reference.subscripts);
                (fit == Fit::Loose && origin == &row || subscripts.all(Polynomial::is_affine))
                    && (fit == Fit::Loose || array.sizes.iter().all(Option::is_some))
            };
            let attempt = |renamings| Self::split_at(estimate, offsets, origin, renamings, fit).filter(is_fit);
            Some(&renamings[..]).filter(|all| !all.is_empty()).and_then(attempt).or_else(|| attempt(&[]))
        })
    }

    fn split_at(
        estimate: Estimate<'_>,
        offsets: &[(&Polynomial, i64)],
        origin: &Polynomial,
        renamings: &[Renaming],
        fit: Fit,
    ) -> Option<Self> {
        let rename = |offset: &Polynomial| {
            renamings.iter().try_fold(offset.plus(-1, origin)?, |form, renaming| renaming.apply(&form))
        };
        let restore = |form: &Polynomial| {
            renamings.iter().try_rfold(form.clone(), |form, own| form.with_parameter(own.parameter, &own.size))
        };
        let offsets: Vec<_> =
            offsets.iter().map(|&(offset, bytes)| Some((rename(offset)?, bytes))).collect::<Option<_>>()?;
        let numbers = offsets.iter().flat_map(|(offset, bytes)| offset.terms().map(|term| term.1).chain([*bytes]));
        let unit = numbers.fold(0, gcd);
        let chain = strides(estimate, &offsets, unit, fit)?;
        let strides: Vec<_> = chain.iter().map(|(monomial, factor)| Polynomial::term(*factor, monomial)).collect();
        let sizes: Vec<_> = strides.iter().zip(&chain[1..]).map(|(outer, inner)| ratio(outer, inner)).collect();
        let mut references = Vec::new();
        for (offset, bytes) in &offsets {
            let mut subscripts = split(offset, &chain)?;
            // In `a[i][n - 1 - j]` the `n` was taken for a whole row: give it back.
            for (outer, size) in sizes.iter().enumerate().rev() {
                if let Some(size) = size.as_ref().filter(|_| estimate(&subscripts[outer + 1]) < 0.0) {
                    subscripts[outer + 1] = subscripts[outer + 1].plus(1, size)?;
                    subscripts[outer] = subscripts[outer].offset(-1)?;
                }
            }
            let is_linear = |(monomial, _): (&[Variable], i64)| !matches!(monomial, [_, .., Variable::Counter(_)]);
            if !subscripts.iter().flat_map(Polynomial::terms).all(is_linear) {
                return None;
            }
            references.push(Reference {
                subscripts: subscripts.iter().map(restore).collect::<Option<_>>()?,
                span: bytes / unit,
            });
        }
        Some(Self {
            origin: origin.clone(),
            strides: strides.iter().map(restore).collect::<Option<_>>()?,
            sizes: sizes.iter().map(|size| restore(size.as_ref()?).filter(Polynomial::is_affine)).collect(),
            references,
        })
    }
}

impl Renaming {
    fn apply(&self, form: &Polynomial) -> Option<Polynomial> {
        let own = Polynomial::parameter(self.parameter);
        form.with_parameter(self.parameter, &own.scaled(2)?.plus(-1, &self.size)?)
    }

    /// For a slope that is a product of parameters and of one sum, none of whose parameters is `taken`.
    fn of(slope: &Polynomial, taken: &[usize]) -> Option<Self> {
        let mut sum = slope.divided(slope.terms().map(|term| term.1).fold(0, gcd))?;
        for index in Vec::from_iter(slope.parameters()) {
            if sum.terms().all(|(monomial, _)| monomial.contains(&Variable::Parameter(index))) {
                sum = sum.cofactor(&[Variable::Parameter(index)]);
            }
        }
        let signed = [Some(sum.clone()), sum.scaled(-1)].into_iter().flatten().filter(Polynomial::is_affine);
        signed.into_iter().find_map(|size| {
            let is_free = |&index: &usize| {
                !taken.contains(&index) && size.cofactor(&[Variable::Parameter(index)]).as_constant() == Some(1)
            };
            let parameter = size.parameters().find(is_free)?;
            Some(Self { parameter, size })
        })
    }
}

/// The sizes that are sums, the simplest first. Each is in the terms of those before it.
fn renamings(offsets: &[(&Polynomial, i64)]) -> Vec<Renaming> {
    let slopes = offsets.iter().flat_map(|(offset, _)| offset.counters().map(|counter| offset.slope(counter)));
    let (mut slopes, mut renamings) = (Vec::from_iter(slopes), Vec::<Renaming>::new());
    loop {
        slopes.sort_by_cached_key(|slope| (slope.terms().count(), slope.constant_term().abs(), slope.clone()));
        slopes.dedup();
        let (plain, sums) = slopes.split_at(slopes.partition_point(|slope| slope.terms().count() <= 1));
        let mut taken = Vec::from_iter(plain.iter().flat_map(Polynomial::parameters));
        taken.extend(renamings.iter().map(|renaming| renaming.parameter));
        let Some(next) = sums.iter().find_map(|slope| Renaming::of(slope, &taken)) else { return renamings };
        slopes = slopes.iter().filter_map(|slope| next.apply(slope)).collect();
        renamings.push(next);
    }
}

/// `outer` over `inner`, if that leaves nothing.
fn ratio(outer: &Polynomial, (monomial, factor): &Stride) -> Option<Polynomial> {
    outer.cofactor(monomial).divided(*factor).filter(|ratio| ratio.as_constant() != Some(0))
}

/// What multiplies the counters, outermost first. In a tight fit, each stride is a multiple of the next.
fn strides(estimate: Estimate<'_>, offsets: &[(Polynomial, i64)], unit: i64, fit: Fit) -> Option<Vec<Stride>> {
    let terms = || offsets.iter().flat_map(|(offset, _)| offset.terms());
    let mut candidates: Vec<Stride> = Vec::new();
    for (monomial, coefficient) in terms() {
        let Some((Variable::Counter(_), rest)) = monomial.split_last() else { continue };
        match rest.last() {
            Some(Variable::Counter(_)) => return None,
            None if coefficient.abs() < MIN_CONSTANT_ROW * unit => {}
            // `a[2 * i][j]` and `a[2 * i + 1][j]` have rows of `n`, not of `2 * n`.
            Some(_) if fit == Fit::Loose => {
                let is_alike = |own: &[Variable]| {
                    own == rest
                        || own
                            .split_last()
                            .is_some_and(|(last, own)| matches!(last, Variable::Counter(_)) && own == rest)
                };
                candidates.push((rest.into(), terms().filter(|term| is_alike(term.0)).map(|term| term.1).fold(0, gcd)));
            }
            _ => candidates.push((rest.into(), coefficient.abs())),
        }
    }
    let size = |monomial: &Monomial| estimate(&Polynomial::term(1, monomial)) as u64;
    candidates.sort_by_cached_key(|(monomial, factor)| (monomial.len(), size(monomial), monomial.clone(), *factor));
    let mut chain = vec![(Monomial::new(), unit)];
    for (monomial, factor) in candidates {
        let is_new = match ratio(&Polynomial::term(factor, &monomial), chain.last()?) {
            Some(ratio) => ratio.as_constant().is_none_or(|ratio| ratio >= MIN_CONSTANT_ROW),
            None => fit == Fit::Loose && !monomial.is_empty(),
        };
        if is_new {
            chain.push((monomial, factor));
        }
    }
    chain.reverse();
    Some(chain)
}

fn split(offset: &Polynomial, chain: &[Stride]) -> Option<Vec<Polynomial>> {
    let (mut rest, mut subscripts) = (offset.clone(), Vec::new());
    for (monomial, factor) in chain {
        let mut subscript = Polynomial::default();
        for (variables, coefficient) in rest.cofactor(monomial).terms() {
            let nearest = (coefficient + factor / 2).div_euclid(*factor);
            subscript = subscript.plus(1, &Polynomial::term(nearest, variables))?;
        }
        rest = rest.plus(-1, &subscript.times(&Polynomial::term(*factor, monomial))?)?;
        subscripts.push(subscript);
    }
    (rest.as_constant() == Some(0)).then_some(subscripts)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::samples;

    const N: Variable = Variable::Parameter(0);
    const I: Variable = Variable::Counter(0);
    const J: Variable = Variable::Counter(1);

    fn sum(terms: &[(i64, &[Variable])]) -> Polynomial {
        let add = |sum: Polynomial, &(factor, monomial): &_| sum.plus(factor, &Polynomial::term(1, monomial)).unwrap();
        terms.iter().fold(Polynomial::default(), add)
    }

    fn recover(offset: &Polynomial) -> Option<Delinearization> {
        let typical = |variable| if variable == N { 1000.0 } else { 500.0 };
        Delinearization::recover(&|form| form.evaluate(typical), &[(offset, 8)])
    }

    #[test]
    fn a_row_walked_backwards_stays_in_its_row() {
        // a[i][n - 1 - j]
        let array = recover(&sum(&[(8, &[N, I]), (8, &[N]), (-8, &[]), (-8, &[J])])).unwrap();
        assert_eq!(array.sizes, [Some(sum(&[(1, &[N])]))]);
        assert_eq!(array.references[0].subscripts, [sum(&[(1, &[I])]), sum(&[(1, &[N]), (-1, &[]), (-1, &[J])])]);
        assert!(recover(&sum(&[(8, &[I, J])])).is_none());
    }

    #[test]
    fn a_split_is_an_identity() {
        let factor = || prop::sample::select(&[0, 0, 8, -8, 16, 4, 800][..]);
        samples::check(300, prop::array::uniform6(factor()), |factors| {
            let monomials: [&[Variable]; 6] = [&[], &[N], &[I], &[J], &[N, I], &[N, N]];
            let offset = sum(&Vec::from_iter(factors.into_iter().zip(monomials)));
            let Some(array) = recover(&offset) else { return Ok(()) };
            let mut whole = array.origin.clone();
            for (subscript, stride) in array.references[0].subscripts.iter().zip(&array.strides) {
                prop_assert!(subscript.is_affine());
                whole = whole.plus(1, &subscript.times(stride).unwrap()).unwrap();
            }
            prop_assert_eq!(whole, offset);
            Ok(())
        });
    }
}
