//! Values and conditions that are affine piece by piece.
//!
//! `x > 0 ? x - 1 : x` is `x - 1` where `x - 1 >= 0`, and `x` where `-x >= 0`. Clamps, mirrors and `(x + 1) % w` are
//! all of this kind. The pieces of an answer are disjoint, and together cover every instance that uses it.

use rustc_hash::FxHashMap;

use super::hoisting::Evolution;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Assumption, Premises, Recurrence, Scope, as_extreme};
use crate::ir::{BlockId, Inst, InstId, IntPredicate, Op, Opcode, Type, Value};
use crate::poly::inequalities::{System, negated};

pub const MAX_PIECES: usize = 16;
/// The most instructions that one question looks at.
const MAX_STEPS: usize = 128;
/// Steeper conditions slow isl down, and are taken for data.
const MAX_SLOPE: i64 = 8;
/// `(x + dx + w) % w` goes round at most twice.
const MAX_LAPS: i64 = 2;

/// Something that holds where none of `conditions` is negative.
#[derive(Clone)]
pub struct Piece<T> {
    pub conditions: Vec<Polynomial>,
    pub value: T,
}

/// A truth value, or `None` where it depends on more than the counters.
pub type Truth = Option<bool>;

/// The instances of a statement in which a block or an edge is reached.
#[derive(Clone)]
pub struct Reach {
    pub pieces: Vec<Vec<Polynomial>>,
    /// If not, it is reached in only some of those.
    pub is_exact: bool,
}

pub type Edges = FxHashMap<(BlockId, BlockId), Reach>;

/// Answers one question about the instances in `domain`.
pub struct Splitter<'e, 'a> {
    evolution: &'e mut Evolution<'a>,
    edges: &'e Edges,
    scope: Scope,
    domain: System,
    steps: usize,
    /// What the conditions of the answer rest on.
    pub premises: Premises,
}

impl<T> Piece<T> {
    pub fn whole(value: T) -> Self {
        Self { conditions: Vec::new(), value }
    }
}

impl Reach {
    pub fn always() -> Self {
        Self { pieces: vec![Vec::new()], is_exact: true }
    }

    /// Its conditions, if they say just where it is reached.
    pub fn as_convex(&self) -> Option<&[Polynomial]> {
        if let ([conditions], true) = (&self.pieces[..], self.is_exact) { Some(conditions) } else { None }
    }
}

impl<'e, 'a> Splitter<'e, 'a> {
    /// `conditions` narrow the iterations of `scope`.
    pub fn new(evolution: &'e mut Evolution<'a>, edges: &'e Edges, scope: Scope, conditions: &[Polynomial]) -> Self {
        let domain = System::default().with(&evolution.region().loops().bounds(scope)).with(conditions);
        Self { evolution, edges, scope, domain, steps: MAX_STEPS, premises: Premises::default() }
    }

    /// Where both hold, without what is plain anyway. `None` if that is nowhere.
    pub fn meet(&self, first: &[Polynomial], second: &[Polynomial]) -> Option<Vec<Polynomial>> {
        let (mut both, mut system) = (first.to_vec(), self.domain.with(first));
        for condition in second {
            if !system.implies(condition) {
                system = system.with([condition]);
                both.push(condition.clone());
            }
        }
        (both.len() == first.len() || !system.is_empty()).then_some(both)
    }

    pub fn values(&mut self, value: Value) -> Option<Vec<Piece<Recurrence>>> {
        if let Some(form) = self.evolution.at(value, self.scope) {
            return Some(vec![Piece::whole(form)]);
        }
        let (id, inst) = self.step_into(value)?;
        let pieces = match (&inst.op, &inst.operands[..]) {
            (Op::Phi, _) => self.merged(id, inst, Self::values)?,
            (Op::Load(_), &[address]) if matches!(inst.ty, Type::Ptr(_)) => {
                let entries = self.values(address)?;
                let row = |entry: Piece<_>| Some(Piece { value: self.evolution.look_up(id, entry.value)?, ..entry });
                entries.into_iter().map(row).collect::<Option<_>>()?
            }
            (Op::Pure(Opcode::Select), &[test, yes, no]) => {
                let truths = self.truths(test);
                self.choose(truths, [yes, no])?
            }
            (Op::Pure(opcode @ (Opcode::SRem | Opcode::URem)), &[dividend, divisor]) => {
                self.remainders(dividend, divisor, *opcode == Opcode::SRem)?
            }
            (Op::Pure(Opcode::Abs), &[operand]) => self.magnitudes(operand)?,
            _ if let Some((predicate, [left, right])) = as_extreme(inst) => {
                let truths = self.compare(predicate, left, right)?;
                self.choose(truths, [left, right])?
            }
            (Op::Pure(_), _) => self.combined(inst)?,
            _ => return None,
        };
        (pieces.len() <= MAX_PIECES).then_some(pieces)
    }

    pub fn truths(&mut self, condition: Value) -> Vec<Piece<Truth>> {
        let known = self.known_truths(condition);
        known
            .filter(|pieces| pieces.len() <= MAX_PIECES && pieces.iter().any(|piece| piece.value.is_some()))
            .unwrap_or_else(|| vec![Piece::whole(None)])
    }

    fn known_truths(&mut self, condition: Value) -> Option<Vec<Piece<Truth>>> {
        if let Some(bit) = condition.as_int() {
            return Some(vec![Piece::whole(Some(bit != 0))]);
        }
        let (id, inst) = self.step_into(condition).filter(|(_, inst)| inst.ty == Type::I1)?;
        let [yes, no] = [1, 0].map(|bit| Value::int(Type::I1, bit));
        let (test, arms) = match (&inst.op, &inst.operands[..]) {
            (Op::Pure(Opcode::ICmp(predicate)), &[left, right]) => return self.compare(*predicate, left, right),
            (Op::Phi, _) => return self.merged(id, inst, |this, value| Some(this.truths(value))),
            (Op::Pure(Opcode::And), &[a, b]) => (a, [b, no]),
            (Op::Pure(Opcode::Or), &[a, b]) => (a, [yes, b]),
            (Op::Pure(Opcode::Xor), &[a, b]) if b == yes => (a, [no, yes]),
            (Op::Pure(Opcode::Select), &[test, a, b]) => (test, [a, b]),
            _ => return None,
        };
        let (tests, [if_true, if_false], mut pieces) =
            (self.truths(test), arms.map(|arm| self.truths(arm)), Vec::new());
        for Piece { conditions, value } in tests {
            let outcomes = match value {
                Some(true) => if_true.clone(),
                Some(false) => if_false.clone(),
                None => self.cross(&if_true, &if_false, |&a, &b| a.filter(|_| a == b)),
            };
            pieces.extend(self.cross(&[Piece { conditions, value: () }], &outcomes, |_, &truth| truth));
        }
        Some(pieces)
    }

    /// The instruction behind a value of the present iteration.
    fn step_into(&mut self, value: Value) -> Option<(InstId, &'a Inst)> {
        self.steps = self.steps.checked_sub(1)?;
        let region = self.evolution.region();
        let (id, block) = region.definition(region.source(value))?;
        let (analyses, path) = (region.analyses, region.loops().path(self.scope));
        let is_around = |id| path.iter().any(|&level| region.loops()[level].id == id);
        analyses.loops().around(block).next().is_some_and(is_around).then_some((id, &analyses.function[id]))
    }

    fn cross<A, B, C>(&self, first: &[Piece<A>], second: &[Piece<B>], join: impl Fn(&A, &B) -> C) -> Vec<Piece<C>> {
        let pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
        let meet = |(a, b): (&Piece<A>, &Piece<B>)| {
            Some(Piece { conditions: self.meet(&a.conditions, &b.conditions)?, value: join(&a.value, &b.value) })
        };
        pairs.filter_map(meet).collect()
    }

    fn choose(&mut self, truths: Vec<Piece<Truth>>, arms: [Value; 2]) -> Option<Vec<Piece<Recurrence>>> {
        let mut pieces = Vec::new();
        for truth in truths {
            let arm = self.values(arms[usize::from(!truth.value?)])?;
            pieces.extend(self.cross(&[truth], &arm, |_, form| form.clone()));
        }
        Some(pieces)
    }

    /// A phi where branches on the counters meet.
    fn merged<T: Clone>(
        &mut self,
        id: InstId,
        phi: &Inst,
        of: impl Fn(&mut Self, Value) -> Option<Vec<Piece<T>>>,
    ) -> Option<Vec<Piece<T>>> {
        let (block, _) = self.evolution.region().analyses.uses().position(id)?;
        let mut pieces = Vec::new();
        for (value, from) in phi.incoming() {
            let reach = self.edges.get(&(from, block)).filter(|reach| reach.is_exact)?;
            let ways = Vec::from_iter(reach.pieces.iter().map(|way| Piece { conditions: way.clone(), value: () }));
            let values = of(self, value)?;
            pieces.extend(self.cross(&ways, &values, |_, value| value.clone()));
        }
        Some(pieces)
    }

    /// Arithmetic on each choice of pieces for its operands.
    fn combined(&mut self, inst: &Inst) -> Option<Vec<Piece<Recurrence>>> {
        let mut choices = vec![Piece::whole(Vec::<Recurrence>::new())];
        for &operand in &inst.operands {
            let values = self.values(operand)?;
            choices = self.cross(&choices, &values, |before, form| [&before[..], std::slice::from_ref(form)].concat());
            if choices.len() > MAX_PIECES {
                return None;
            }
        }
        let combine = |Piece { conditions, value: forms }: Piece<Vec<Recurrence>>| {
            let mut form_of =
                |_: &mut _, value| forms.get(inst.operands.iter().position(|&own| own == value)?).cloned();
            Some(Piece { conditions, value: self.evolution.combine(inst, &mut form_of)? })
        };
        choices.into_iter().map(combine).collect()
    }

    /// The signed numbers that an integer stands for.
    fn numbers(&mut self, value: Value) -> Option<Vec<Piece<Polynomial>>> {
        let (bits, mut numbers) = (self.evolution.bits(value)?, Vec::new());
        for Piece { conditions, value: form } in self.values(value)? {
            let (form, mut premises) = (form.unwrapped(bits, true), Premises::default());
            premises.rely_on(&form, self.scope, false);
            self.premises.absorb(premises, &conditions);
            let number = self.evolution.linearized(&form.value)?;
            let is_gentle = |counter| number.slope(counter).as_constant().is_some_and(|slope| slope.abs() <= MAX_SLOPE);
            if !number.counters().all(is_gentle) {
                return None;
            }
            numbers.push(Piece { conditions, value: number });
        }
        Some(numbers)
    }

    fn assume(&mut self, form: Polynomial, conditions: &[Polynomial]) {
        self.premises
            .assume(Assumption { conditions: conditions.to_vec(), ..Assumption::not_negative(form, self.scope) });
    }

    fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Vec<Piece<Truth>>> {
        let assumed = self.premises.assumptions.len();
        let pieces = self.try_compare(predicate, left, right);
        if pieces.is_none() {
            self.premises.assumptions.truncate(assumed);
        }
        pieces
    }

    fn try_compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Vec<Piece<Truth>>> {
        use IntPredicate::*;
        let (lefts, rights) = (self.numbers(left)?, self.numbers(right)?);
        let pairs = self.cross(&lefts, &rights, |a, b| [a.clone(), b.clone()]);
        // An invariant condition could fail in all instances, and then none would be in an interior.
        if !pairs.iter().flat_map(|pair| pair.conditions.iter().chain(&pair.value)).any(Polynomial::has_counters) {
            return None;
        }
        let mut pieces = Vec::new();
        for Piece { conditions, value: [left, right] } in pairs {
            // The test is `index <= limit` or `index < limit`, or the opposite, with the side that varies on the left.
            let (predicate, index, limit) =
                if left.has_counters() { (predicate, left, right) } else { (predicate.swapped(), right, left) };
            let (room, is_below) = (limit.plus(-1, &index)?, matches!(predicate, Ne | Slt | Sle | Ult | Ule));
            let inside = room.offset(-i64::from(matches!(predicate, Slt | Ult | Sge | Uge)))?;
            let outcomes = match predicate {
                Eq | Ne => vec![
                    (vec![room.offset(-1)?], is_below),
                    (vec![room.clone(), room.scaled(-1)?], !is_below),
                    (vec![negated(&room)?], is_below),
                ],
                Slt | Sle | Sgt | Sge => vec![(vec![inside.clone()], is_below), (vec![negated(&inside)?], !is_below)],
                // A negative index is a huge one, as `(unsigned)x < width` counts on.
                Ult | Ule | Ugt | Uge => {
                    self.assume(limit, &conditions);
                    vec![
                        (vec![index.clone(), inside.clone()], is_below),
                        (vec![negated(&index)?], !is_below),
                        (vec![index, negated(&inside)?], !is_below),
                    ]
                }
            };
            for (more, truth) in outcomes {
                pieces.extend(self.meet(&conditions, &more).map(|conditions| Piece { conditions, value: Some(truth) }));
            }
        }
        Some(pieces)
    }

    /// An index that wraps round an invariant `divisor`.
    fn remainders(&mut self, dividend: Value, divisor: Value, is_signed: bool) -> Option<Vec<Piece<Recurrence>>> {
        let [Piece { value: size, .. }] = <[_; 1]>::try_from(self.numbers(divisor)?).ok()?;
        let mut pieces = Vec::new();
        for Piece { conditions, value: index } in self.numbers(dividend)? {
            // Any other index, such as that of a ring buffer, goes round many times.
            let past = index.plus(-(MAX_LAPS + 1), &size)?;
            let most = self.evolution.region().loops().greatest(self.scope, &index)?;
            let is_sized = |parameter| most.parameters().any(|own| own == parameter);
            let may_fit = size.parameters().any(is_sized) || self.domain.implies(&negated(&past)?);
            if size.has_counters() || !may_fit {
                return None;
            }
            self.assume(size.offset(-1)?, &conditions);
            self.assume(negated(&past)?, &conditions);
            self.assume(if is_signed { index.plus(1, &size)?.offset(-1)? } else { index.clone() }, &conditions);
            for laps in 0..=MAX_LAPS {
                let rest = index.plus(-laps, &size)?;
                let bounds = [Some(rest.clone()).filter(|_| laps > 0), negated(&rest.plus(-1, &size)?)];
                let conditions = self.meet(&conditions, &Vec::from_iter(bounds.into_iter().flatten()));
                pieces.extend(conditions.map(|conditions| Piece { conditions, value: Recurrence::exactly(rest) }));
            }
        }
        Some(pieces)
    }

    fn magnitudes(&mut self, operand: Value) -> Option<Vec<Piece<Recurrence>>> {
        let mut pieces = Vec::new();
        for Piece { conditions, value: number } in self.numbers(operand)? {
            for (sign, magnitude) in [(number.clone(), number.clone()), (negated(&number)?, number.scaled(-1)?)] {
                // The least number has no opposite.
                let value =
                    Recurrence::exactly(Polynomial::default()).plus(1, Recurrence::exactly(magnitude), false)?;
                pieces.extend(self.meet(&conditions, &[sign]).map(|conditions| Piece { conditions, value }));
            }
        }
        Some(pieces)
    }
}
