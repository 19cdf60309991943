//! Known bits and ranges against the folder: whatever operands the facts allow, they must allow the result.

use proptest::collection::vec;
use proptest::prelude::*;

use super::bounds::Bounds;
use super::facts::Facts;
use crate::ir::eval::{Folded, fold};
use crate::ir::samples::{bits, check, integer_operation};
use crate::ir::{Flags, Literal, Opcode, Type};

fn literals(width: u32, values: &[u128]) -> Vec<Literal> {
    values.iter().map(|&bits| Literal::new(Type::Int(width), bits)).collect()
}

/// The tightest facts that allow all of `values`.
fn hull(values: &[Literal]) -> Facts {
    values.iter().copied().map(Facts::of_literal).reduce(|a, b| a.join(&b)).unwrap()
}

/// Up to 5 bits, every value that the facts allow; above that, the ones that they were made from.
fn members(facts: &Facts, samples: &[Literal]) -> Vec<Literal> {
    match facts.bounds.unwrap() {
        bounds if bounds.width <= 5 => {
            literals(bounds.width, &(0..32).filter(|&bits| bounds.contains(bits)).collect::<Vec<_>>())
        }
        _ => samples.to_vec(),
    }
}

#[test]
fn facts_allow_every_result() {
    let values = || vec(bits(), 1..4);
    check(30_000, (integer_operation(), [values(), values(), values()]), |((opcode, flags, from, to), values)| {
        let width = |index: usize| if opcode == Opcode::Select && index == 0 { 1 } else { from };
        let samples: [_; 3] = std::array::from_fn(|index| literals(width(index), &values[index]));
        let operands = samples.each_ref().map(|samples| hull(samples));
        let (given, ty) = (&operands.each_ref()[..opcode.arity()], Type::Int(to));
        let result = Facts::of_operation(opcode, flags, ty, given);
        let thirds = if opcode.arity() == 3 { &samples[2][..] } else { &samples[2][..1] };
        for a in members(&operands[0], &samples[0]) {
            for (b, &c) in
                members(&operands[1], &samples[1]).into_iter().flat_map(|b| thirds.iter().map(move |c| (b, c)))
            {
                match fold(opcode, flags, ty, &[a, b, c][..opcode.arity()]).unwrap() {
                    Folded::Value(value) => {
                        prop_assert!(
                            result.bounds.unwrap().contains(value.bits()),
                            "{a}, {b} give {value}: {result:?}"
                        );
                        prop_assert!(result.constant.is_none_or(|constant| constant == value));
                    }
                    _ => prop_assert!(!result.not_poison && !Facts::is_total(opcode, flags, ty, given), "{a}, {b}"),
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_meet_and_a_wrapping_range_keep_their_values() {
    check(10_000, (1..=128u32, bits(), vec(bits(), 2), vec(bits(), 2)), |(width, shared, a, b)| {
        let [a, b] = [a, b].map(|others| literals(width, &[&[shared][..], &others].concat()));
        prop_assert!(hull(&a).meet(&hull(&b)).bounds.unwrap().contains(a[0].bits()));
        let [first, length] = [a[1].bits(), a[2].bits()];
        let inside = Literal::new(a[0].ty, first.wrapping_add(length.min(a[0].bits())));
        prop_assert!(Bounds::wrapping(width, first, first.wrapping_add(length)).contains(inside.bits()));
        Ok(())
    });
}

#[test]
fn facts_are_worth_having() {
    let [byte, three] = [Facts::unknown(Type::I8), Facts::of_literal(Literal::new(Type::I32, 3))];
    let wide = Facts::of_operation(Opcode::ZExt, Flags::empty(), Type::I32, &[&byte]);
    let scaled = Facts::of_operation(Opcode::Shl, Flags::empty(), Type::I32, &[&wide, &three]);
    let sum = Facts::of_operation(Opcode::Add, Flags::empty(), Type::I32, &[&scaled, &three]).bounds.unwrap();
    assert_eq!((sum.unsigned, sum.ones, sum.zeros & 0xfff), ((3, 2043), 3, 0x804));
}
