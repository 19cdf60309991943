//! Seeking a model by evaluation, where the solver gives up.
//!
//! Values are drawn at edges and at random. Such values seldom pass a guard or take a rare arm, so they are then
//! steered: a wanted result is pushed down one path of the circuit, by inverting each gate on the way, until it
//! arrives at an unknown.
//!
//! Say `(x + 3) * y == 1` is wanted, and `y` happens to be 5. The equality asks the product for 1, the product asks
//! the sum for the inverse of 5, and the sum sets `x` to 3 less than that.

use fastrand::Rng;

use super::circuit::Circuit;
use super::draw::{near, some_float, some_integer};
use super::gate::Gate;
use super::invert::invert;
use crate::smt::answer::Model;
use crate::smt::term::{Bool, Op};

/// How many unknowns are changed, one after another, to meet the premise, and to reach any other goal.
const MOVES_TO_PREMISE: usize = 12;
const MOVES: usize = 4;
/// How many samples are taken as they are drawn, for each that is steered. They cost far less.
const PLAIN_SAMPLES: usize = 4;
/// A search has this many rounds however much work each is.
const MIN_ROUNDS: usize = 4;

pub struct Sampler<'t> {
    circuit: Circuit<'t>,
    random: Rng,
    premise: usize,
    goal: usize,
    /// Those that matter. The rest stay 0.
    unknowns: Vec<usize>,
    /// The gates of one bit that depend on unknowns.
    conditions: Vec<usize>,
    constants: Vec<u128>,
    /// The last sample that met the premise.
    witness: Option<Model>,
}

impl<'t> Sampler<'t> {
    /// Seeks a model of `goal`, mostly among the samples that meet `premise`. `None` over the reals.
    pub fn new(premise: Bool<'t>, goal: Bool<'t>, seed: u64) -> Option<Self> {
        let mut circuit = Circuit::new(goal.terms())?;
        let (premise, goal) = (circuit.compile(premise)?, circuit.compile(goal)?);
        let gates = &circuit.gates;
        let unknowns = circuit.mentioned_unknowns();
        let is_condition = |&place: &usize| gates[place].width == 1 && gates[place].constant().is_none();
        let conditions = unknowns.iter().copied().chain(circuit.unknowns..gates.len()).filter(is_condition).collect();
        let constants = gates.iter().filter_map(Gate::constant).collect();
        Some(Self {
            circuit,
            random: Rng::with_seed(seed),
            premise,
            goal,
            unknowns,
            conditions,
            constants,
            witness: None,
        })
    }

    /// Whether constants alone make the premise and the goal false.
    pub fn is_moot(&self) -> bool {
        self.constant(self.goal) == Some(0) && self.constant(self.premise) == Some(0)
    }

    pub fn has_met_premise(&self) -> bool {
        self.witness.is_some()
    }

    /// Takes a sample from elsewhere, and says whether it meets the goal.
    pub fn start_from(&mut self, model: &Model) -> bool {
        self.circuit.set_model(model);
        self.judge()
    }

    /// Computes about `work` operations, and says whether it stopped at a sample that meets the goal.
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
            if self.pursue(self.premise, 1, MOVES_TO_PREMISE) || self.pursue(self.goal, 1, MOVES) {
                return true;
            }
            let Some(&condition) = self.random.choice(&self.conditions) else { return false };
            let opposite = self.circuit.value(condition) ^ 1;
            if self.pursue(condition, opposite, MOVES) || self.pursue(self.premise, 1, MOVES) {
                return true;
            }
        }
        false
    }

    /// The sample that met the goal, made easier to read: where the goal allows, a value is 0, an earlier one or 1.
    pub fn into_plain_model(mut self) -> Model {
        for unknown in 0..self.circuit.unknowns {
            let Model(values) = self.circuit.model();
            let peers = (0..unknown).filter(|&peer| self.width(peer) == self.width(unknown));
            let peers: Vec<_> = peers.map(|peer| values[peer]).collect();
            for value in [0].into_iter().chain(peers).chain([1, values[unknown]]) {
                self.circuit.set(unknown, value);
                if self.circuit.value(self.goal) == 1 {
                    break;
                }
            }
        }
        self.circuit.model()
    }

    fn constant(&self, place: usize) -> Option<u128> {
        self.circuit.gates[place].constant()
    }

    fn width(&self, place: usize) -> u32 {
        self.circuit.gates[place].width
    }

    /// Whether the present sample meets the goal.
    fn judge(&mut self) -> bool {
        if self.circuit.value(self.premise) == 1 {
            self.witness = Some(self.circuit.model());
        }
        self.circuit.value(self.goal) == 1
    }

    /// A new sample or, as often, the witness with one value changed.
    fn draw(&mut self) {
        self.circuit.work += 1 + self.unknowns.len() as u64;
        if let Some(witness) = &self.witness
            && self.random.bool()
            && let Some(&unknown) = self.random.choice(&self.unknowns)
        {
            self.circuit.set_model(witness);
            let value = self.pick(unknown);
            return self.circuit.set(unknown, value);
        }
        // Most single bits are flags or poison, and a sample with many of them set says little.
        let sparsity = 2 << self.random.u8(..4);
        for position in 0..self.unknowns.len() {
            let unknown = self.unknowns[position];
            let is_bit = self.width(unknown) == 1;
            let value = if is_bit { (self.random.u8(..sparsity) == 0).into() } else { self.pick(unknown) };
            self.circuit.set(unknown, value);
        }
    }

    /// A value for a gate: one of its sort's, or one near a constant or an unknown.
    fn pick(&mut self, place: usize) -> u128 {
        let Gate { width, mask, format, .. } = self.circuit.gates[place];
        let known = match self.random.u8(..8) {
            0 => self.random.choice(&self.constants).copied(),
            1 | 2 => match self.random.choice(&self.unknowns) {
                Some(&peer) if self.width(peer) > 1 => Some(self.circuit.value(peer)),
                _ => None,
            },
            _ => None,
        };
        let value = match (known, format) {
            (Some(known), _) => near(&mut self.random, known, width.min(128)),
            (None, Some(format)) => some_float(&mut self.random, format),
            (None, None) => some_integer(&mut self.random, width.min(128)),
        };
        value & mask
    }

    /// Tries to give the gate at `place` the value `wanted`, and says whether that met the goal.
    fn pursue(&mut self, place: usize, wanted: u128, moves: usize) -> bool {
        for _ in 0..moves {
            if self.circuit.value(place) == wanted {
                break;
            }
            let mut step = Some((place, wanted));
            while let Some((place, wanted)) = step.filter(|&(place, _)| place >= self.circuit.unknowns) {
                step = self.descend(place, wanted);
            }
            if let Some((unknown, value)) = step {
                self.circuit.set(unknown, value);
            }
        }
        self.judge()
    }

    /// An operand of a gate, and the value that it should have for the gate to give `wanted`.
    fn descend(&mut self, place: usize, wanted: u128) -> Option<(usize, u128)> {
        let gate = self.circuit.gates[place];
        self.circuit.work += 4;
        if gate.op == Op::Ite {
            return Some(self.descend_choice(gate.operands, wanted));
        }
        let (first, mut fallback) = (self.random.choice(0..gate.arity)?, None);
        let [a, b, c] = gate.operands;
        let values = [self.circuit.value(a), self.circuit.value(b), self.circuit.value(c)];
        for side in (first..gate.arity).chain(0..first) {
            let operand = gate.operands[side];
            let width = self.width(operand);
            if self.constant(operand).is_some() {
                continue;
            }
            for attempt in 0..if width == 1 { 1 } else { 4 } {
                let inverse =
                    if attempt == 0 { invert(&mut self.random, &gate, side, width, values, wanted) } else { None };
                let value = match inverse {
                    _ if width == 1 => !values[side],
                    Some(inverse) => inverse,
                    None if attempt == 1 => near(&mut self.random, values[usize::from(side == 0)], width.min(128)),
                    None => self.pick(operand),
                };
                let mut tried = values;
                tried[side] = value & self.circuit.gates[operand].mask;
                self.circuit.work += 2;
                if gate.apply(tried[0], tried[1], tried[2]) == wanted {
                    return Some((operand, tried[side]));
                }
                if fallback.is_none() && tried != values {
                    fallback = Some((operand, tried[side]));
                }
            }
        }
        fallback
    }

    /// Either turns the condition, or goes into the arm that is taken.
    fn descend_choice(&mut self, [condition, a, b]: [usize; 3], wanted: u128) -> (usize, u128) {
        let truth = self.circuit.value(condition);
        let (taken, other) = if truth == 1 { (a, b) } else { (b, a) };
        let turns = self.constant(taken).is_some()
            || self.circuit.value(other) == wanted && self.random.u8(..4) > 0
            || self.constant(other).is_none() && self.random.u8(..4) == 0;
        if turns { (condition, truth ^ 1) } else { (taken, wanted) }
    }
}
