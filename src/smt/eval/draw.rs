//! Random values that lean towards the edges at which operations change their behaviour.

use fastrand::Rng;

use crate::smt::term::{FloatFormat, mask};

/// `value`, or one that is a small step from it.
pub fn near(random: &mut Rng, value: u128, width: u32) -> u128 {
    match random.u8(..12) {
        0 | 1 => value.wrapping_add(1),
        2 | 3 => value.wrapping_sub(1),
        4 => value.wrapping_neg(),
        5 => !value,
        6 => value ^ 1 << (width - 1),
        7 => value ^ 1 << random.u32(..width),
        _ => value,
    }
}

pub fn some_integer(random: &mut Rng, width: u32) -> u128 {
    let (bits, position) = (random.u128(..), random.u32(..width));
    let value = match random.u8(..15) {
        12.. => return [0, 1, u128::MAX, mask(width - 1), 1 << (width - 1)][random.usize(..5)],
        0 => bits % 4,
        1 => mask(width - 1).wrapping_sub(bits % 2),
        2 => bits % u128::from(width + 2),
        3 => 1 << position,
        4 => mask(position),
        5 => (1 << position) + 1,
        6 => mask(random.u32(..width)) << position,
        7 | 8 => bits & mask(position),
        9 => bits & random.u128(..) & random.u128(..),
        _ => bits,
    };
    match random.u8(..8) {
        0 => value.wrapping_neg(),
        1 | 2 => !value,
        _ => value,
    }
}

pub fn some_float(random: &mut Rng, format: FloatFormat) -> u128 {
    let (bits, all_ones) = (format.fraction_bits(), format.infinity() >> format.fraction_bits());
    let exponent = match random.u8(..10) {
        0 => 0,
        1 => all_ones,
        2 => random.u128(1..3),
        3 => all_ones - random.u128(1..3),
        4 | 5 => random.u128(..all_ones),
        // Where the integers of each width end.
        6 => (all_ones / 2 + random.u128(..130)).min(all_ones),
        _ => all_ones / 2 - 3 + random.u128(..8),
    };
    let fraction = match random.u8(..4) {
        0 => 0,
        1 => random.u128(..8) << (bits - 3),
        _ => some_integer(random, bits) & mask(bits),
    };
    (u128::from(random.bool()) * format.sign_bit()) | (exponent << bits) | fraction
}
