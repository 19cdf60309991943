//! Terms compiled for evaluating them many times: constants are folded, and a gate is computed only when it is needed.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::gate::Gate;
use super::ieee::low_bits;
use crate::smt::answer::Model;
use crate::smt::term::{FloatOp, Op, Reading, Sort, Term, TermId, TermNode, Terms};

/// How many operations on machine words one on floats or long numbers counts as.
const LONG_WORK: u64 = 16;

/// The low 128 bits of a gate's value, and the last time at which they are right.
#[derive(Clone, Copy)]
struct Cached {
    value: u128,
    expires: u64,
}

pub struct Circuit<'t> {
    terms: &'t Terms,
    /// The unknowns come first, and each gate after its operands.
    pub(super) gates: Vec<Gate>,
    pub(super) unknowns: usize,
    /// The operations computed so far.
    pub(super) work: u64,
    cache: Vec<Cached>,
    /// Advances when an unknown changes.
    time: u64,
    places: FxHashMap<TermId, usize>,
    /// Folding makes gates equal whose terms are not.
    distinct: FxHashMap<(Op, Sort, [usize; 3]), usize>,
}

impl<'t> Circuit<'t> {
    /// With the unknowns that `terms` has now, all 0. `None` if one is real.
    pub fn new(terms: &'t Terms) -> Option<Self> {
        let sorts = terms.unknowns();
        let gates = sorts.iter().enumerate().map(|(number, &sort)| Gate::new(Op::Unknown(number), sort, &[]));
        Some(Self {
            terms,
            gates: gates.collect::<Option<_>>()?,
            unknowns: sorts.len(),
            work: 0,
            cache: vec![Cached { value: 0, expires: u64::MAX }; sorts.len()],
            time: 1,
            places: FxHashMap::default(),
            distinct: FxHashMap::default(),
        })
    }

    pub fn model(&self) -> Model {
        Model(self.cache[..self.unknowns].iter().map(|unknown| unknown.value).collect())
    }

    /// The unknowns that the terms compiled so far mention, in rising order.
    pub(super) fn mentioned_unknowns(&self) -> Vec<usize> {
        let mut unknowns: Vec<_> = self.places.values().copied().filter(|&place| place < self.unknowns).collect();
        unknowns.sort_unstable();
        unknowns
    }

    pub fn set_model(&mut self, model: &Model) {
        for (unknown, &value) in model.0.iter().enumerate() {
            self.set(unknown, value);
        }
    }

    /// The low 128 bits of `term` under the present model. `None` if it involves a real, a float of more than 128
    /// bits, or an unknown that is newer than the circuit.
    pub fn evaluate<K>(&mut self, term: Term<'t, K>) -> Option<u128> {
        let place = self.compile(term)?;
        Some(self.value(place))
    }

    pub(super) fn set(&mut self, unknown: usize, value: u128) {
        self.cache[unknown].value = value & self.gates[unknown].mask;
        self.time += 1;
    }

    pub(super) fn value(&mut self, place: usize) -> u128 {
        let cached = &self.cache[place];
        if cached.expires >= self.time {
            return cached.value;
        }
        let gate = &self.gates[place];
        let (op, [a, b, c]) = (gate.op, gate.operands);
        let value = if gate.is_long {
            low_bits(&self.long_value(place))
        } else {
            match (op, self.value(a)) {
                (Op::Ite, condition) => self.value(if condition == 1 { b } else { c }),
                (Op::And, 0) => 0,
                (Op::Or, 1) if self.gates[place].width == 1 => 1,
                (Op::Float(_), first) => {
                    self.work += LONG_WORK;
                    let (second, third) = (self.value(b), self.value(c));
                    self.gates[place].apply(first, second, third)
                }
                (_, first) => {
                    let second = self.value(b);
                    self.gates[place].apply(first, second, 0)
                }
            }
        };
        self.cache[place] = Cached { value, expires: self.time };
        self.work += 1;
        value
    }

    fn long_value(&mut self, place: usize) -> BigUint {
        let gate = self.gates[place];
        if !gate.is_long {
            return self.value(place).into();
        }
        self.work += LONG_WORK;
        let [a, b, c] = gate.operands;
        if gate.op == Op::Ite {
            let taken = if self.value(a) == 1 { b } else { c };
            return self.long_value(taken);
        }
        let first = self.long_value(a);
        let second = if gate.arity > 1 { self.long_value(b) } else { BigUint::ZERO };
        gate.apply_long(first, second)
    }

    /// The place of the gate for `term`.
    pub(super) fn compile<K>(&mut self, term: Term<'t, K>) -> Option<usize> {
        if !self.places.contains_key(&term.id()) {
            for (id, node) in self.terms.reached_from(term.id(), Reading::Operator) {
                if !self.places.contains_key(&id) {
                    let place = self.compile_node(&node)?;
                    self.places.insert(id, place);
                }
            }
        }
        Some(self.places[&term.id()])
    }

    fn compile_node(&mut self, node: &TermNode) -> Option<usize> {
        let operands: Vec<_> = node.operands.iter().map(|operand| self.places[operand]).collect();
        match node.op {
            Op::Unknown(number) => return (number < self.unknowns).then_some(number),
            Op::And | Op::Or => return self.connect(node.op, node.sort, &operands),
            Op::Float(FloatOp::FromBits) if operands[0] < self.unknowns => {
                self.gates[operands[0]].format = node.sort.format();
            }
            _ => {}
        }
        self.add(node.op, node.sort, &operands)
    }

    /// As a balanced tree, since a connective may have thousands of operands.
    fn connect(&mut self, op: Op, sort: Sort, operands: &[usize]) -> Option<usize> {
        if let &[only] = operands {
            return Some(only);
        }
        let (first, second) = operands.split_at(operands.len() / 2);
        let halves = [self.connect(op, sort, first)?, self.connect(op, sort, second)?];
        self.add(op, sort, &halves)
    }

    /// Folds constants, so that a condition which the types decide is one.
    fn add(&mut self, op: Op, sort: Sort, operands: &[usize]) -> Option<usize> {
        let given: Vec<_> = operands.iter().map(|&place| (place, &self.gates[place])).collect();
        let gate = Gate::new(op, sort, &given)?;
        if gate.arity > 0 {
            match (op, gate.operands.map(|place| self.gates[place].constant())) {
                (_, [Some(a), Some(b), Some(c)]) if !gate.is_long => {
                    return self.add(Op::Constant(gate.apply(a, b, c)), sort, &[]);
                }
                (Op::And, [Some(0), ..] | [_, Some(0), _]) => return self.add(Op::Constant(0), sort, &[]),
                _ => {}
            }
        }
        let place = self.distinct.entry((op, sort, gate.operands)).or_insert_with(|| {
            self.gates.push(gate);
            self.cache.push(match gate.constant() {
                Some(value) => Cached { value, expires: u64::MAX },
                None => Cached { value: 0, expires: 0 },
            });
            self.gates.len() - 1
        });
        Some(*place)
    }
}
