//! Formulas against plain arithmetic, on random offsets and layouts.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::formula::{Algebra, Fact, Formulas, Node, Sum};
use super::mapping::{Mapping, Step};
use crate::gpu::inlined::InstanceId;
use crate::ir::Value;

const SIZE: u32 = 4096;

fn evaluate(formulas: &Formulas, sum: &Sum, leaves: &[i32]) -> u32 {
    let of = |sum| evaluate(formulas, sum, leaves);
    sum.terms.iter().fold(sum.constant as u32, |total, &(node, factor)| {
        let value = match &formulas[node] {
            Node::Integer(_, Value::Arg(index)) => leaves[*index as usize] as u32,
            Node::Quotient(sum, by) if by.is_power_of_two() => (of(sum) as i32 >> by.ilog2()) as u32,
            Node::Quotient(sum, by) => of(sum) / by,
            Node::Remainder(sum, by) => of(sum) % by,
            Node::Xor(a, b) => of(a) ^ of(b),
            other => panic!("{other:?}"),
        };
        total.wrapping_add(value.wrapping_mul(factor as u32))
    })
}

fn random_mapping(random: &mut Rng) -> Mapping {
    (0..random.u32(1..=3)).fold(Mapping::identity(SIZE), |mapping, _| {
        let (row, unit) = (random.choice([48, 64, 68, 128, 132, 256]).unwrap(), 1 << random.u32(..3));
        let step = match random.u32(..3) {
            0 => Step::Pad { row, bytes: random.choice([2, 4, 8, 16]).unwrap() },
            1 => Step::Swizzle { unit: unit << random.u32(..3), bits: random.u32(1..5), shift: random.u32(1..7) },
            _ => Step::Transpose { row, unit, rows: mapping.size.div_ceil(row) },
        };
        mapping.then(step).unwrap()
    })
}

#[test]
fn a_mapping_gives_each_byte_its_own_place_and_keeps_what_it_says() {
    let mut random = Rng::with_seed(1);
    for mapping in (0..200).map(|_| random_mapping(&mut random)) {
        let places = BTreeSet::from_iter((0..SIZE).map(|offset| mapping.apply(offset)));
        assert!(places.len() == SIZE as usize && places.last() < Some(&mapping.size), "{mapping:?}");
        for offset in 0..SIZE {
            let (inside, place) = (offset % mapping.granule, mapping.apply(offset));
            assert_eq!(place, mapping.apply(offset - inside) + inside, "{mapping:?}");
            assert_eq!(place % mapping.align, offset % mapping.align, "{mapping:?}");
        }
    }
}

#[test]
fn a_formula_computes_its_mapping_even_where_a_term_wraps() {
    let (mut random, mut checked) = (Rng::with_seed(2), 0);
    for _ in 0..4000 {
        let (mapping, mut formulas, mut facts) = (random_mapping(&mut random), Formulas::default(), Vec::new());
        let mut offset = Sum::constant(random.i32(-200..2000));
        for index in 0..random.u32(1..=3) {
            let leaf = formulas.add(Node::Integer(InstanceId::new(0), Value::Arg(index)));
            let low = random.choice([0, 0, 0, -3, 5]).unwrap();
            let range = (random.u32(..5) > 0).then_some((low, low + random.choice([1, 7, 15, 31]).unwrap()));
            facts.push(Fact { node: leaf.terms[0].0, range, align: 1 });
            offset = offset.plus(random.choice([1, 4, 4, -4, 16, 64, 68, 128, -128, 132]).unwrap(), &leaf);
        }
        let mut algebra = Algebra { formulas: &mut formulas, facts: &facts };
        let formula = mapping.formula(&mut algebra, &offset);
        let align = algebra.alignment(&formula);
        for _ in 0..20 {
            let leaf = |fact: &Fact| match fact.range {
                Some((low, high)) => random.i64(low..=high) as i32,
                None => random.i32(0..16) + (random.i32(0..4) << 30),
            };
            let leaves = Vec::from_iter(facts.iter().map(leaf));
            let (old, new) = (evaluate(&formulas, &offset, &leaves), evaluate(&formulas, &formula, &leaves));
            if old < SIZE {
                assert_eq!((new, new % align), (mapping.apply(old), 0), "{mapping:?} of {offset:?} at {leaves:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 40_000, "{checked}");
}
