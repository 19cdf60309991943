//! Splitting flat offsets, such as `i * n + j`, into affine subscripts.
//!
//! The split is a guess. It is always an identity, and it tells elements apart whenever each inner
//! subscript stays within its dimension, which the caller must show.

use std::collections::BTreeMap;

use num_integer::gcd;

use super::polynomial::{Monomial, Polynomial, Variable};

/// A smaller constant stride is more likely a step within a row, as in `a[2 * i + j]`.
const MIN_CONSTANT_ROW: i64 = 16;
const MAX_PADDING: i64 = 64;
/// With 32-bit parameters and a bounded first subscript, offsets then fit 128 bits.
const MAX_STRIDE_BITS: usize = 88;
const MAX_ORIGIN_BITS: usize = 116;

/// Offsets from one base, as references to an array of several dimensions.
pub struct Delinearization {
    /// The offset of the element whose subscripts are all zero. It has no counter.
    pub origin: Polynomial,
    /// The bytes from one index to the next in each dimension, outermost first.
    pub strides: Vec<Polynomial>,
    /// The sizes of the dimensions after the first.
    pub sizes: Vec<Polynomial>,
    pub references: Vec<Reference>,
}

pub struct Reference {
    pub subscripts: Vec<Polynomial>,
    /// The number of elements that it covers in the last dimension.
    pub span: i64,
}

/// Gives a typical value of a polynomial. It steers the guess.
pub type Estimate<'a> = &'a dyn Fn(&Polynomial) -> f64;

type Stride = (Monomial, i64);

impl Delinearization {
    /// One split for byte offsets from the same base, each with the size of what is there.
    pub fn recover(estimate: Estimate<'_>, offsets: &[(&Polynomial, i64)]) -> Option<Self> {
        Self::with_padded_rows(estimate, offsets).or_else(|| Self::from_zero(estimate, offsets)).or_else(|| {
            // Within one row of a larger array, as `i * n + j` is for a loop over `j` alone.
            let is_product = |&(monomial, factor): &(&[Variable], i64)| {
                matches!(monomial, [_, .., Variable::Parameter(_)]) && bits(monomial, factor) <= MAX_ORIGIN_BITS
            };
            let mut products = offsets.first()?.0.terms().filter(is_product);
            let origin = products.try_fold(Polynomial::default(), |sum, (monomial, factor)| {
                sum.plus(factor, &Polynomial::term(1, monomial))
            })?;
            let moved: Vec<_> = offsets.iter().map(|(offset, _)| offset.plus(-1, &origin)).collect::<Option<_>>()?;
            let moved: Vec<_> = moved.iter().zip(offsets).map(|(offset, &(_, bytes))| (offset, bytes)).collect();
            Some(Self { origin, ..Self::from_zero(estimate, &moved)? })
        })
    }

    /// For rows of length `n + 1` and the like, the split is made in terms of that length.
    fn with_padded_rows(estimate: Estimate<'_>, offsets: &[(&Polynomial, i64)]) -> Option<Self> {
        let paddings = Some(paddings(offsets)).filter(|paddings| !paddings.is_empty())?;
        let moved: Vec<_> = offsets.iter().map(|(offset, _)| shifted(offset, &paddings, -1)).collect::<Option<_>>()?;
        let moved: Vec<_> = moved.iter().zip(offsets).map(|(offset, &(_, bytes))| (offset, bytes)).collect();
        let mut array = Self::from_zero(estimate, &moved)?;
        let subscripts = array.references.iter_mut().flat_map(|reference| &mut reference.subscripts);
        for value in subscripts.chain(&mut array.strides).chain(&mut array.sizes) {
            *value = shifted(value, &paddings, 1)?;
        }
        Some(array)
    }

    fn from_zero(estimate: Estimate<'_>, offsets: &[(&Polynomial, i64)]) -> Option<Self> {
        let numbers = offsets.iter().flat_map(|&(offset, bytes)| offset.terms().map(|term| term.1).chain([bytes]));
        let unit = numbers.fold(0, gcd);
        let chain = strides(offsets, unit)?;
        let strides: Vec<_> = chain.iter().map(|(monomial, factor)| Polynomial::term(*factor, monomial)).collect();
        let sizes = strides.iter().zip(&chain[1..]).map(|(outer, inner)| outer.cofactor(&inner.0).divided(inner.1));
        let sizes: Vec<_> = sizes.collect::<Option<_>>()?;
        let reference = |&(offset, bytes): &(&Polynomial, i64)| {
            let mut subscripts = split(offset, &chain)?;
            // In `a[i][n - 1 - j]` the `n` was taken for a whole row: give it back.
            for (outer, size) in sizes.iter().enumerate().rev() {
                if estimate(&subscripts[outer + 1]) < 0.0 {
                    subscripts[outer + 1] = subscripts[outer + 1].plus(1, size)?;
                    subscripts[outer] = subscripts[outer].offset(-1)?;
                }
            }
            subscripts.iter().all(Polynomial::is_affine).then_some(Reference { subscripts, span: bytes / unit })
        };
        let references = offsets.iter().map(reference).collect::<Option<_>>()?;
        sizes.iter().all(Polynomial::is_affine).then_some(Self {
            origin: Polynomial::default(),
            strides,
            sizes,
            references,
        })
    }
}

/// For each parameter `n`, the `c` of the simplest stride that has the factor `n + c`, unless that is zero.
fn paddings(offsets: &[(&Polynomial, i64)]) -> BTreeMap<Variable, i64> {
    let mut simplest = BTreeMap::new();
    for slope in offsets.iter().flat_map(|(offset, _)| offset.counters().map(|counter| offset.slope(counter))) {
        let constant = slope.terms().find(|(monomial, _)| monomial.is_empty()).map_or(0, |term| term.1);
        for (monomial, factor) in slope.terms() {
            let &[parameter @ Variable::Parameter(_)] = monomial else { continue };
            let padding = if constant % factor == 0 { constant / factor } else { 0 };
            let rank = (slope.terms().count(), padding.abs(), padding);
            simplest.entry(parameter).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
        }
    }
    let paddings = simplest.into_iter().map(|(parameter, (.., padding))| (parameter, padding));
    paddings.filter(|(_, padding)| (1..=MAX_PADDING).contains(&padding.abs())).collect()
}

/// A polynomial with `sign` times its padding added to each parameter.
fn shifted(value: &Polynomial, paddings: &BTreeMap<Variable, i64>, sign: i64) -> Option<Polynomial> {
    value.terms().try_fold(Polynomial::default(), |sum, (monomial, factor)| {
        let product = monomial.iter().try_fold(Polynomial::constant(1), |product, variable| {
            product.times(&Polynomial::term(1, &[*variable]).offset(sign * paddings.get(variable).unwrap_or(&0))?)
        })?;
        sum.plus(factor, &product)
    })
}

/// What multiplies the counters, as a chain in which each stride is a multiple of the next.
fn strides(offsets: &[(&Polynomial, i64)], unit: i64) -> Option<Vec<Stride>> {
    let mut candidates: Vec<Stride> = Vec::new();
    for (monomial, coefficient) in offsets.iter().flat_map(|(offset, _)| offset.terms()) {
        let Some((Variable::Counter(_), rest)) = monomial.split_last() else { continue };
        match rest.last() {
            Some(Variable::Counter(_)) => return None,
            None if coefficient.abs() < MIN_CONSTANT_ROW * unit => {}
            _ => candidates.push((rest.into(), coefficient.abs())),
        }
    }
    candidates.sort_by_key(|(monomial, factor)| (monomial.len(), monomial.clone(), *factor));
    let mut chain = vec![(Monomial::new(), unit)];
    for (monomial, factor) in candidates {
        let (inner, inner_factor) = chain.last()?;
        let ratio = Polynomial::term(factor, &monomial).cofactor(inner).divided(*inner_factor);
        let fits = bits(&monomial, factor) <= MAX_STRIDE_BITS;
        if fits && ratio.is_some_and(|ratio| ratio.as_constant().is_none_or(|ratio| ratio >= MIN_CONSTANT_ROW)) {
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

/// The magnitude of a product of parameters, in bits.
fn bits(monomial: &[Variable], factor: i64) -> usize {
    31 * monomial.len() + factor.unsigned_abs().ilog2() as usize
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
        assert_eq!(array.sizes, [sum(&[(1, &[N])])]);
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
