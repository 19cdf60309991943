//! Seeking a counterexample by evaluation, where the solver gives up.
//!
//! Values are drawn at edges and at random. Such values seldom pass a guard or take a rare arm, so they are then
//! steered: a wanted result is pushed down one path of the circuit, by inverting each operation on the way, until it
//! arrives at an unknown.

use fastrand::Rng;

use super::circuit::{Circuit, Node, Op, mask, signed};
use super::claim::Claim;
use super::float::Format;
use super::formula::{Smt, Sort, extract, to_bit};
use super::ieee::Operation;

/// How many unknowns are changed, one after another, to make a sample telling, and to reach any other goal.
const MOVES_TO_TELL: usize = 12;
const MOVES: usize = 4;
/// How many samples are taken as they are drawn, for each that is steered. They cost far less.
const PLAIN_SAMPLES: usize = 4;
/// A claim gets this many rounds however much work each is.
const MIN_ROUNDS: usize = 4;

pub struct Sampler {
    circuit: Circuit,
    random: Rng,
    tells: usize,
    fails: usize,
    /// The nodes of one bit that depend on unknowns.
    conditions: Vec<usize>,
    constants: Vec<u128>,
    /// The unknowns of the last sample that passed the guards and gave the source a value.
    telling: Option<Vec<u128>>,
}

impl Sampler {
    pub fn new(claim: &Claim, seed: u64) -> Option<Self> {
        let mut circuit = Circuit::new(&claim.formula)?;
        let (tells, fails) = (circuit.read(&claim.tells)?, circuit.read(&claim.fails)?);
        let nodes = || 0..circuit.nodes.len();
        let conditions = nodes().filter(|&it| circuit.nodes[it].width == 1 && circuit.constant(it).is_none()).collect();
        let constants = nodes().filter_map(|it| circuit.constant(it)).collect();
        Some(Self { circuit, random: Rng::with_seed(seed), tells, fails, conditions, constants, telling: None })
    }

    /// Whether the types alone keep the rule from applying.
    pub fn is_moot(&self) -> bool {
        self.circuit.constant(self.fails) == Some(0) && self.circuit.constant(self.tells) == Some(0)
    }

    pub fn has_told(&self) -> bool {
        self.telling.is_some()
    }

    /// The terms whose values [`Self::start_from`] takes.
    pub fn unknowns(claim: &Claim) -> Vec<Smt> {
        let as_bits = |(index, sort): (usize, &Sort)| match *sort {
            Sort::Bits(width) => extract(&format!("u{index}"), width.min(128) - 1, 0),
            _ => to_bit(&format!("u{index}")),
        };
        claim.formula.unknowns.iter().enumerate().map(as_bits).collect()
    }

    /// Takes a sample from elsewhere, and says whether it is a counterexample.
    pub fn start_from(&mut self, values: &[u128]) -> bool {
        values.iter().enumerate().for_each(|(unknown, &value)| self.circuit.set(unknown, value));
        self.judge()
    }

    /// Computes about `work` operations, and says whether it stopped at a counterexample.
    pub fn search(&mut self, work: u64) -> bool {
        let (end, mut rounds) = (self.circuit.work + work, 0);
        while rounds < MIN_ROUNDS || self.circuit.work < end {
            rounds += 1;
            for _ in 0..PLAIN_SAMPLES {
                self.draw();
                if self.judge() {
                    return true;
                }
            }
            if self.pursue(self.tells, 1, MOVES_TO_TELL) || self.pursue(self.fails, 1, MOVES) {
                return true;
            }
            let Some(&condition) = self.random.choice(&self.conditions) else { return false };
            let opposite = self.circuit.value(condition) ^ 1;
            if self.pursue(condition, opposite, MOVES) || self.pursue(self.tells, 1, MOVES) {
                return true;
            }
        }
        false
    }

    /// Makes the counterexample easier to read: without poison and undef where it can, and with plain numbers.
    pub fn simplify(&mut self) {
        for unknown in 0..self.circuit.unknowns {
            let (found, width) = (self.circuit.value(unknown), self.circuit.nodes[unknown].width);
            let peers: Vec<_> = (0..unknown).filter(|&peer| self.circuit.nodes[peer].width == width).collect();
            let peers: Vec<_> = peers.into_iter().map(|peer| self.circuit.value(peer)).collect();
            for value in [0].into_iter().chain(peers).chain([1, found]) {
                self.circuit.set(unknown, value);
                if self.circuit.value(self.fails) == 1 {
                    break;
                }
            }
        }
    }

    /// The value of a term in the present sample.
    pub fn value(&mut self, term: &str) -> u128 {
        self.circuit.read(term).map_or(0, |node| self.circuit.value(node))
    }

    /// Whether the present sample is a counterexample.
    fn judge(&mut self) -> bool {
        if self.circuit.value(self.tells) == 1 {
            self.telling = Some((0..self.circuit.unknowns).map(|unknown| self.circuit.value(unknown)).collect());
        }
        self.circuit.value(self.fails) == 1
    }

    /// A new sample or, as often, a telling one with one value changed.
    fn draw(&mut self) {
        let unknowns = self.circuit.unknowns;
        self.circuit.work += 1 + unknowns as u64;
        if let Some(telling) = self.telling.as_ref().filter(|_| unknowns > 0 && self.random.bool()) {
            telling.iter().enumerate().for_each(|(unknown, &value)| self.circuit.set(unknown, value));
            let unknown = self.random.usize(..unknowns);
            let value = self.pick(unknown);
            return self.circuit.set(unknown, value);
        }
        // Most bits are flags or poison, and a sample with many of them set says little.
        let sparsity = 2 << self.random.u8(..4);
        for unknown in 0..unknowns {
            let is_bit = self.circuit.nodes[unknown].width == 1;
            let value = if is_bit { (self.random.u8(..sparsity) == 0).into() } else { self.pick(unknown) };
            self.circuit.set(unknown, value);
        }
    }

    /// A value for a node: one of its type's, or one near a constant or an unknown.
    fn pick(&mut self, index: usize) -> u128 {
        let Node { width, format, .. } = self.circuit.nodes[index];
        let peer = self.random.choice(0..self.circuit.unknowns).filter(|&peer| self.circuit.nodes[peer].width > 1);
        let known = match self.random.u8(..8) {
            0 => self.random.choice(&self.constants).copied(),
            1 | 2 => peer.map(|peer| self.circuit.value(peer)),
            _ => None,
        };
        let value = match (known, format) {
            (Some(known), _) => near(&mut self.random, known, width.min(128)),
            (None, Some(format)) => some_float(&mut self.random, format),
            (None, None) => some_integer(&mut self.random, width.min(128)),
        };
        value & mask(width)
    }

    /// Tries to give `goal` the value `wanted`, and says whether that led to a counterexample.
    fn pursue(&mut self, goal: usize, wanted: u128, moves: usize) -> bool {
        for _ in 0..moves {
            if self.circuit.value(goal) == wanted {
                break;
            }
            let mut step = Some((goal, wanted));
            while let Some((index, wanted)) = step.filter(|&(index, _)| index >= self.circuit.unknowns) {
                step = self.descend(index, wanted);
            }
            if let Some((unknown, value)) = step {
                self.circuit.set(unknown, value);
            }
        }
        self.judge()
    }

    /// An operand of a node, and the value that it should have for the node to give `wanted`.
    fn descend(&mut self, index: usize, wanted: u128) -> Option<(usize, u128)> {
        let node = self.circuit.nodes[index];
        self.circuit.work += 4;
        if node.op == Op::Choice {
            let [condition, a, b] = node.operands;
            let truth = self.circuit.value(condition);
            let (taken, other) = if truth == 1 { (a, b) } else { (b, a) };
            let turns = self.circuit.constant(taken).is_some()
                || self.circuit.value(other) == wanted && self.random.u8(..4) > 0
                || self.circuit.constant(other).is_none() && self.random.u8(..4) == 0;
            return Some(if turns { (condition, truth ^ 1) } else { (taken, wanted) });
        }
        let (first, mut fallback) = (self.random.choice(0..node.arity)?, None);
        let values = node.operands.map(|operand| self.circuit.value(operand));
        for side in (first..node.arity).chain(0..first) {
            let operand = node.operands[side];
            let width = self.circuit.nodes[operand].width;
            if self.circuit.constant(operand).is_some() {
                continue;
            }
            for attempt in 0..if width == 1 { 1 } else { 4 } {
                let inverse =
                    if attempt == 0 { invert(&mut self.random, &node, side, width, values, wanted) } else { None };
                let mut tried = values;
                tried[side] = mask(width)
                    & match inverse {
                        _ if width == 1 => !values[side],
                        Some(inverse) => inverse,
                        None if attempt == 1 => near(&mut self.random, values[usize::from(side == 0)], width.min(128)),
                        None => self.pick(operand),
                    };
                self.circuit.work += 2;
                if node.apply(tried[0], tried[1], tried[2]) == wanted {
                    return Some((operand, tried[side]));
                }
                fallback = fallback.or((tried != values).then_some((operand, tried[side])));
            }
        }
        fallback
    }
}

/// A value of the operand at `side`, of `width` bits, that is likely to make `node` give `wanted`.
fn invert(random: &mut Rng, node: &Node, side: usize, width: u32, values: [u128; 3], wanted: u128) -> Option<u128> {
    let (own, other) = (values[side], values[usize::from(side == 0)]);
    let (amount, any) = (other.min(128) as u32, some_integer(random, width.min(128)));
    let with_bits = |field: u128, bits: u128| own & !field | bits & field;
    Some(match (node.op, side) {
        (Op::Add, _) => wanted.wrapping_sub(other),
        (Op::Sub, 0) => wanted.wrapping_add(other),
        (Op::Sub, _) => other.wrapping_sub(wanted),
        (Op::Xor, _) => wanted ^ other,
        (Op::And, _) => own & !other | wanted,
        (Op::Or, _) => (own | !other) & wanted,
        (Op::Mul, _) if other != 0 => {
            let (zeros, odd) = (other.trailing_zeros(), other >> other.trailing_zeros());
            // Each of Newton's steps doubles the bits that are right.
            let improve = |inverse: u128, _| inverse.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(inverse)));
            with_bits(mask(width - zeros), (wanted >> zeros).wrapping_mul((0..6).fold(odd, improve)))
        }
        (Op::UDiv | Op::SDiv, 0) => wanted.wrapping_mul(other).wrapping_add(any.checked_rem(other)?),
        (Op::UDiv, _) => other.checked_div(wanted)?,
        (Op::URem, 0) => (any - any.checked_rem(other)?).wrapping_add(wanted),
        (Op::SRem, 0) => {
            any.wrapping_sub(signed(any, width).checked_rem(signed(other, width))? as u128).wrapping_add(wanted)
        }
        (Op::URem | Op::SRem, _) => other.wrapping_sub(wanted),
        (Op::Shl, 0) => with_bits(mask(width).unbounded_shr(amount), wanted.unbounded_shr(amount)),
        (Op::LShr | Op::AShr, 0) => with_bits(!mask(amount), wanted.unbounded_shl(amount)),
        (Op::Shl, _) => wanted.trailing_zeros().abs_diff(other.trailing_zeros()).into(),
        (Op::LShr | Op::AShr, _) => wanted.leading_zeros().abs_diff(other.leading_zeros()).into(),
        (Op::Slice(low), _) => with_bits(mask(node.width).unbounded_shl(low), wanted.unbounded_shl(low)),
        (Op::Concat, 0) => wanted.unbounded_shr(node.width - width),
        (Op::Concat | Op::SignExtend, _) => wanted,
        (Op::Equal, _) if wanted == 1 => other,
        (Op::Float(Operation::Compare(_), ..), _) => other,
        (Op::Float(operation, from, to), _) => {
            let of = |operation: Operation, a, b| operation.apply(to, from, [a, b, 0]);
            match (operation, side) {
                (Operation::Reinterpret | Operation::Magnitude | Operation::Truncate, _) => wanted,
                (Operation::Negate | Operation::Convert, _) => of(operation, wanted, 0),
                (Operation::FromSigned, _) => of(Operation::ToSigned, wanted, 0),
                (Operation::ToSigned, _) => from.round_integer(&signed(wanted, node.width).into()),
                (Operation::Add, _) => of(Operation::Add, wanted, other ^ from.sign_bit()),
                (Operation::Multiply, _) => of(Operation::Divide, wanted, other),
                (Operation::Divide, 0) => of(Operation::Multiply, wanted, other),
                (Operation::Divide, _) => of(Operation::Divide, other, wanted),
                (Operation::Root, _) => of(Operation::Multiply, wanted, wanted),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn near(random: &mut Rng, value: u128, width: u32) -> u128 {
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

pub fn some_float(random: &mut Rng, format: Format) -> u128 {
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
