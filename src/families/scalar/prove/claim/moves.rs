//! The meaning of the terms that move values: between lanes, along edges and through memory.
//!
//! A vector has an unknown number of lanes, up to a few, and the two sides are compared in an unknown one of them.
//! One unknown truth says which edge all the phis take. A load gives an unknown value, unless its store is to its address.

use rustc_hash::FxHashMap;

use super::{ClaimBuilder, Evaluation, Input, Obstacle, Side, integer, variables};
use crate::families::scalar::prove::verdict::Assumption;
use crate::families::scalar::prove::widths::most_lanes;
use crate::families::scalar::rules::term::{Form, Rewrite, SCALAR, Shape, Term};
use crate::ir::Opcode;
use crate::smt::semantics::SymbolicValue;
use crate::smt::term::{Bits, Bool, Terms, mask};

/// Enough for the index of a lane of two vectors.
const COUNT_BITS: u32 = 5;

type Lanes<'t> = Vec<SymbolicValue<'t>>;

/// Where a term is evaluated.
pub struct Surroundings<'t> {
    terms: &'t Terms,
    /// The lane under way.
    pub lane: usize,
    /// By shape, the number of lanes. It is `None` where one lane stands for all.
    counts: Vec<Option<Bits<'t>>>,
    most_lanes: usize,
    pub compared: Option<Bits<'t>>,
    pub second_edge: Option<Bool<'t>>,
    /// All lanes of the moves in the term under way, so that each operand is picked once.
    pub moved: FxHashMap<*const Term, Lanes<'t>>,
    /// What a load finds in a lane, if not the value of its store.
    loaded: FxHashMap<(*const Term, usize), SymbolicValue<'t>>,
}

impl<'t> Surroundings<'t> {
    pub fn new(terms: &'t Terms, rewrite: &Rewrite) -> Result<Self, Obstacle> {
        let count = |shape| (shape != SCALAR && rewrite.tells_lanes_apart()).then(|| terms.unknown_bits(COUNT_BITS));
        Ok(Self {
            terms,
            most_lanes: most_lanes(rewrite).ok_or(Obstacle::OutOfReach)?,
            lane: 0,
            counts: (0..rewrite.shapes).map(count).collect(),
            compared: count(rewrite.left.shape),
            second_edge: rewrite.has(|opcode| opcode == Opcode::Phi).then(|| terms.unknown_bool()),
            moved: FxHashMap::default(),
            loaded: FxHashMap::default(),
        })
    }

    pub fn inputs(&self, rewrite: &Rewrite) -> Vec<Input<'t>> {
        let lanes = rewrite.variables.iter().enumerate().flat_map(|(variable, own)| {
            self.lanes(own.shape).map(move |lane| Input {
                variable,
                lane: self.counts[own.shape].and(Some(lane)),
                exists: self.has_lane(own.shape, lane),
                picks: Vec::new(),
            })
        });
        lanes.collect()
    }

    pub fn is_possible(&self, rewrite: &Rewrite) -> Bool<'t> {
        let is_small =
            |count: &Bits<'t>| !count.is_zero() & count.unsigned_less(count.number(self.most_lanes as u128 + 1));
        let is_inside =
            self.compared.zip(self.counts[rewrite.left.shape]).map(|(lane, count)| lane.unsigned_less(count));
        self.terms.all(self.counts.iter().flatten().map(is_small).chain(is_inside))
    }

    pub fn takes(&self, edge: usize) -> Bool<'t> {
        self.second_edge.map_or(self.terms.truth(true), |second| if edge == 1 { second } else { !second })
    }

    fn lanes(&self, shape: Shape) -> std::ops::Range<usize> {
        0..self.counts[shape].map_or(1, |_| self.most_lanes)
    }

    fn has_lane(&self, shape: Shape, lane: usize) -> Bool<'t> {
        self.counts[shape].map_or(self.terms.truth(true), |count| count.number(lane as u128).unsigned_less(count))
    }

    fn count(&self, shape: Shape) -> Bits<'t> {
        self.counts[shape].unwrap_or(self.terms.number(1, COUNT_BITS))
    }
}

fn is(index: Bits<'_>, lane: usize) -> Bool<'_> {
    index.terms().truth(lane as u128 <= mask(index.width()))
        & index.equals(index.number(lane as u128 & mask(index.width())))
}

/// The lane at `index`, or any if there is none.
fn select<'t>(lanes: &[SymbolicValue<'t>], index: Bits<'t>) -> SymbolicValue<'t> {
    let others = lanes.iter().enumerate().skip(1);
    others.fold(lanes[0], |rest, (lane, &value)| SymbolicValue::ite(is(index, lane), value, rest))
}

impl<'t> ClaimBuilder<'t> {
    /// Does `work`, whose faults and conditions count only if `is_reached`.
    pub(super) fn within<T>(&mut self, is_reached: Bool<'t>, work: impl FnOnce(&mut Self) -> T) -> T {
        let (faults, conditions) = (self.faults.len(), self.conditions.len());
        let result = work(self);
        self.faults[faults..].iter_mut().for_each(|fault| *fault = is_reached & *fault);
        self.conditions[conditions..].iter_mut().for_each(|condition| *condition = !is_reached | *condition);
        result
    }

    pub(super) fn in_each_lane<T>(
        &mut self,
        shape: Shape,
        mut work: impl FnMut(&mut Self) -> Result<T, Obstacle>,
    ) -> Result<Vec<T>, Obstacle> {
        let outer = self.around.lane;
        let results = self.around.lanes(shape).map(|lane| {
            self.around.lane = lane;
            self.within(self.around.has_lane(shape, lane), &mut work)
        });
        let results = results.collect();
        self.around.lane = outer;
        results
    }

    /// A side of the rule, in the lane that is compared.
    pub(super) fn evaluate_whole(&mut self, term: &Term, side: Side) -> Result<Evaluation<'t>, Obstacle> {
        self.afresh(|builder| {
            let lanes = builder.vector(term, side)?;
            Ok(builder.around.compared.map_or(lanes[0], |lane| select(&lanes, lane)))
        })
    }

    fn vector(&mut self, term: &Term, side: Side) -> Result<Lanes<'t>, Obstacle> {
        self.in_each_lane(term.shape, |builder| builder.term(term, side))
    }

    /// `(lane)` or `(lanes ?v)`, which must fit its type.
    pub(super) fn count(&mut self, term: &Term) -> Result<SymbolicValue<'t>, Obstacle> {
        let count = match term.form {
            Form::Lanes(index) => self.around.count(self.rewrite.variables[index].shape),
            _ => self.terms.number(self.around.lane as u128, COUNT_BITS),
        };
        let width = self.types[term.ty].int_bits().filter(|&width| width <= 128).ok_or(Obstacle::OutOfReach)?;
        let wide = count.zero_extend(width);
        self.conditions.push(wide.extract(width, COUNT_BITS).is_zero());
        Ok(self.semantics.integer(wide.extract(0, width)))
    }

    pub(super) fn moved(&mut self, term: &Term, side: Side, opcode: Opcode) -> Result<SymbolicValue<'t>, Obstacle> {
        match opcode {
            Opcode::Load => return self.load(term),
            Opcode::Phi => {
                let [first, second] = [0, 1].map(|edge| {
                    self.within(self.around.takes(edge), |builder| builder.term(&term.operands[edge], side))
                });
                return Ok(SymbolicValue::ite(self.around.takes(1), second?, first?));
            }
            _ => {}
        }
        if !self.around.moved.contains_key(&std::ptr::from_ref(term)) {
            let lanes = self.move_lanes(term, side, opcode)?;
            self.around.moved.insert(term, lanes);
        }
        Ok(self.around.moved[&std::ptr::from_ref(term)][self.around.lane])
    }

    fn move_lanes(&mut self, term: &Term, side: Side, opcode: Opcode) -> Result<Lanes<'t>, Obstacle> {
        let operands: Vec<_> =
            term.operands.iter().map(|operand| self.vector(operand, side)).collect::<Result<_, _>>()?;
        let (from, last) = (term.operands[0].shape, &operands[operands.len() - 1]);
        if opcode == Opcode::ShuffleVector {
            if side != Side::Guard {
                self.literals.extend(variables(&term.operands[2]));
            }
            return self.in_each_lane(term.shape, |builder| {
                let (index, count) = (integer(last[builder.around.lane])?, builder.around.count(from));
                let count = count.zero_extend(index.width() - COUNT_BITS);
                match (side, index.unsigned_less(count + count)) {
                    (Side::Guard, is_valid) => builder.faults.push(!is_valid),
                    (Side::Left, is_valid) => builder.conditions.push(is_valid),
                    (Side::Right, is_valid) => builder.assume(Assumption::ValidMask, term, side, is_valid),
                }
                let (first, second) = (select(&operands[0], index), select(&operands[1], index - count));
                Ok(SymbolicValue::ite(index.unsigned_less(count), first, second))
            });
        }
        let index = integer(last[0])?;
        let is_inside = self.around.lanes(from).map(|lane| is(index, lane) & self.around.has_lane(from, lane));
        let is_outside = !self.terms.any(is_inside);
        if side == Side::Guard {
            self.faults.push(is_outside);
        }
        let insert = |(lane, &old)| SymbolicValue::ite(is(index, lane), operands[1][0], old);
        let lanes = match opcode {
            Opcode::ExtractElement => vec![select(&operands[0], index)],
            _ => operands[0].iter().enumerate().map(insert).collect(),
        };
        Ok(lanes.into_iter().map(|lane| lane.or_poison_if(is_outside | last[0].poison)).collect())
    }

    fn load(&mut self, load: &Term) -> Result<SymbolicValue<'t>, Obstacle> {
        let (ty, store, key) = (self.types[load.ty], &load.operands[1], (std::ptr::from_ref(load), self.around.lane));
        let [from, to] = [&load.operands[0], &store.operands[1]].map(|address| self.vector(address, Side::Left));
        let (from, to, stored) = (from?[0], to?[0], self.vector(&store.operands[0], Side::Left)?);
        self.faults.push(from.poison | to.poison);
        if !self.around.loaded.contains_key(&key) {
            let value = self.semantics.unknown(ty).ok_or(Obstacle::OutOfReach)?;
            self.around.loaded.insert(key, value.or_poison_if(self.terms.unknown_bool()));
        }
        let other = self.around.loaded[&key];
        if store.operands[0].shape != load.shape || from.ty != to.ty {
            return Ok(other);
        }
        let stored = match stored[self.around.lane] {
            own if own.ty == ty => own,
            own if ty.lane_bits().is_some_and(|bits| Some(bits) == own.ty.lane_bits()) => {
                self.semantics.reinterpret(ty, own.data.bits().ok_or(Obstacle::OutOfReach)?).or_poison_if(own.poison)
            }
            _ => other,
        };
        let is_same = from.data.bits().zip(to.data.bits()).map(|(from, to)| from.equals(to));
        Ok(SymbolicValue::ite(is_same.ok_or(Obstacle::OutOfReach)?, stored, other))
    }
}
