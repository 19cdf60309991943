//! The values that a trial makes up: for arguments, for memory that nothing has written, and for the results of calls.
//!
//! Nothing tells which integers are sizes. In half of the trials all are equal, which suits most functions. In the others
//! they differ, and some are long enough to cross a tile.

use std::hash::{BuildHasher, Hash};

use fastrand::Rng;
use rustc_hash::FxBuildHasher;

use crate::ir::eval::mask;
use crate::ir::{FloatKind, Type};

const SIZES: [u64; 12] = [3, 5, 2, 7, 4, 1, 9, 6, 13, 3, 19, 37];
const LONG: [u64; 4] = [35, 70, 131, 270];

pub struct Inputs {
    trial: u64,
    pub size: u64,
    pub are_equal: bool,
    /// Pointers that the function is given may then lead into one object.
    pub may_overlap: bool,
    /// The code may reassociate floats. They are then positive, so that sums stay close.
    pub is_inexact: bool,
}

impl Inputs {
    pub fn new(trial: u64, is_inexact: bool) -> Self {
        let size = SIZES[(trial / 2) as usize % SIZES.len()];
        // A function that most inputs do not suit gets many trials, and those must be cheap.
        let size = if size > 13 && !(trial / 24).is_multiple_of(4) { 5 } else { size };
        Self { trial, size, are_equal: trial.is_multiple_of(2), may_overlap: trial % 5 == 4, is_inexact }
    }

    /// The same for equal keys, in both runs.
    pub fn random(&self, key: impl Hash) -> Rng {
        let mut rng = Rng::with_seed(FxBuildHasher.hash_one((self.trial, key)));
        Rng::with_seed(rng.u64(..))
    }

    /// A number that may be a size, a stride or a flag.
    pub fn parameter(&self, ty: Type, rng: &mut Rng) -> u128 {
        let Type::Int(bits @ 2..) = ty else { return self.datum(ty, rng) };
        let size = self.size;
        let number = match rng.u32(..16) {
            _ if self.are_equal && (self.trial < 24 || rng.u32(..4) > 0) => size,
            0 => rng.u64(..=size),
            1..4 => 1,
            4 => rng.choice([0, 2, 4, 8]).unwrap_or_default(),
            5 | 6 if size < 9 => LONG[rng.usize(..LONG.len())],
            7 => size * size * 4,
            _ => size + rng.u64(..3),
        };
        u128::from(number) & mask(bits)
    }

    /// An element of an array. Sums of such floats round, so that their order shows.
    pub fn datum(&self, ty: Type, rng: &mut Rng) -> u128 {
        let real = if self.is_inexact || rng.u32(..4) > 0 { 0.5 + rng.f64() } else { -0.5 - rng.f64() };
        match ty {
            Type::Float(FloatKind::Float) => (real as f32).to_bits().into(),
            Type::Float(FloatKind::Double) => real.to_bits().into(),
            Type::Int(bits) => u128::from(rng.u64(..=self.size)) & mask(bits),
            _ => rng.u128(..) & mask(ty.lane_bits().unwrap_or(0)),
        }
    }
}
