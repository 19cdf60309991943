//! Telling by tests whether one term may replace another. Only the prover has the last word.

use fastrand::Rng;

use super::eval::{Input, RuleInstance, key};
use super::{Term, ValueType, mask, signed};

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Holds,
    Fails,
    /// The rule does not apply, or its left side was poison or one constant throughout, and the right side is no constant.
    Moot,
}

/// The two sides of a rule, ready for many tests.
pub struct RuleTest<'a> {
    left: &'a Term,
    right: &'a Term,
    variables: Vec<(usize, ValueType)>,
    /// The outermost parts without variables, on either side.
    constants: Vec<&'a Term>,
}

impl<'a> RuleTest<'a> {
    pub fn new(left: &'a Term, right: &'a Term) -> Self {
        let (mut constants, mut pending) = (Vec::new(), vec![right, left]);
        while let Some(part) = pending.pop() {
            if part.is_constant() {
                constants.push(part);
            } else {
                pending.extend(&part.operands);
            }
        }
        Self { left, right, variables: left.variables(), constants }
    }

    /// Those of the left side, each with its type.
    pub fn variables(&self) -> &[(usize, ValueType)] {
        &self.variables
    }

    /// Tries up to `count` inputs.
    pub fn run(&self, instance: &RuleInstance, count: usize) -> Outcome {
        let (mut outcome, mut first) = (Outcome::Moot, None);
        for input in self.inputs(instance, count) {
            if let Some(wanted) = instance.value(self.left, &input) {
                if !gives(instance, self.right, &input, wanted) {
                    return Outcome::Fails;
                } else if *first.get_or_insert(wanted) != wanted || self.right.is_constant() {
                    outcome = Outcome::Holds;
                }
            }
        }
        outcome
    }

    /// All inputs if they are no more than `count`, and none if a constant does not exist in this instance.
    pub fn inputs(&self, instance: &RuleInstance, count: usize) -> impl Iterator<Item = Input> {
        let value = |term: &&Term| Some(signed(instance.constant(term)?, instance.widths.of(term.ty)) as u64);
        let constants: Option<Vec<u64>> = self.constants.iter().map(value).collect();
        let total: u32 = self.variables.iter().map(|&(_, ty)| instance.widths.of(ty)).sum();
        let is_exhaustive = total <= count.ilog2();
        let count = constants.as_ref().map_or(0, |_| if is_exhaustive { 1 << total } else { count as u64 });
        let (constants, widths, mut random) = (constants.unwrap_or_default(), instance.widths, Rng::with_seed(1));
        (0..count).map(move |counter| {
            // An odd factor shuffles the order, so that a failure shows early.
            let (mut input, mut rest) = (Input::default(), counter.wrapping_mul(0x9e37_79b9).wrapping_add(0x5bd1));
            let (mut previous, are_alike) = (None, random.u8(..8) == 0);
            for &(index, ty) in &self.variables {
                let bits = widths.of(ty);
                let value = match previous {
                    _ if ty.is_float() => f64::from(random.i32(2..50) * [1, -1][random.usize(..2)]).to_bits(),
                    _ if is_exhaustive => rest,
                    Some(previous) if bits > 1 && are_alike => previous,
                    Some(previous) if bits > 1 && random.u8(..6) == 0 => relative(&mut random, previous),
                    _ => draw(&mut random, bits, &constants),
                };
                input.variables[index] = value & mask(bits);
                (previous, rest) = (Some(value), rest.unbounded_shr(bits));
            }
            input
        })
    }
}

pub fn gives(instance: &RuleInstance, term: &Term, input: &Input, wanted: u64) -> bool {
    instance.value(term, input).map(|value| key(term.ty, value)) == Some(key(term.ty, wanted))
}

/// A value that leans towards edges, and towards what can be made of `constants`.
pub fn draw(random: &mut Rng, bits: u32, constants: &[u64]) -> u64 {
    let (noise, position) = (random.u64(..), random.u32(..bits));
    let nudge = [0, 0, 1, u64::MAX][random.usize(..4)];
    let value = match (random.u8(..16), random.choice(constants), random.choice(constants)) {
        _ if bits == 1 => noise,
        (0..=2, Some(&a), _) => a.wrapping_add(nudge),
        (3..=5, Some(&a), Some(&b)) => {
            let mixed = [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_shl(b as u32), a.wrapping_neg(), noise & !a];
            mixed[random.usize(..mixed.len())].wrapping_add(nudge)
        }
        (6, ..) => 0,
        (7, ..) => nudge,
        (8, ..) => position.into(),
        (9, ..) => (1u64 << position).wrapping_add(nudge),
        (10, ..) => (1u64 << (bits - 1)).wrapping_add(nudge),
        (11, ..) => (signed(noise, bits) >> position) as u64,
        (12, ..) => (noise & mask(bits)) >> position,
        _ => noise,
    };
    value & mask(bits)
}

/// A value near `other`, in one sense or another.
pub fn relative(random: &mut Rng, other: u64) -> u64 {
    let (noise, bit) = (random.u64(..), 1 << random.u32(..8));
    let near = [other.wrapping_add(1), other.wrapping_sub(1), other.wrapping_neg(), other & noise, other | noise];
    near.get(random.usize(..near.len() + 2)).copied().unwrap_or(other ^ bit)
}
