//! Working back from the wanted values to entries of the bank. This reaches forms too large to enumerate.

use indexmap::IndexSet;

use super::Judge;
use super::enumerate::Grammar;
use crate::discover::terms::bank::{Bank, LANES, Lanes, lanes_where};
use crate::discover::terms::eval::{RuleInstance, apply};
use crate::discover::terms::{Term, ValueType, mask, signed};
use crate::scalar::{Flags, IntPredicate, Opcode};

/// The most entries that are paired with one another, cheapest first.
const MAX_PAIRED: usize = 48;
/// The most entries whose partner is looked up.
const MAX_LOOKED_UP: usize = 4096;
/// The most steps with a variable that are undone in a row. Floats get one more, having no other kind of last step.
const MAX_UNDONE: usize = 3;

/// The values that a form should have.
pub struct Goal {
    pub ty: ValueType,
    pub lanes: Lanes,
    /// What makes the cone's result of them.
    pub cast: Option<(Opcode, ValueType)>,
}

/// A step that can be undone: its operation, and whether the known operand comes first.
type Step = (Opcode, bool);
const FLOAT_STEPS: [Step; 5] =
    [(Opcode::FAdd, false), (Opcode::FMul, false), (Opcode::FSub, false), (Opcode::FSub, true), (Opcode::FDiv, false)];

struct Finisher<'a, 'b, 'c> {
    goal: &'a Goal,
    bank: &'a mut Bank<'b>,
    grammar: &'a Grammar,
    judge: &'a mut Judge<'c>,
    /// The entries that are cheap enough and no plain numbers, cheapest first.
    entries: Vec<usize>,
}

impl Goal {
    /// Offers the judge the forms that are a step or so from the bank.
    pub(super) fn reach(&self, bank: &mut Bank<'_>, grammar: &Grammar, judge: &mut Judge<'_>) {
        let is_useful = |&index: &usize| !bank.entries[index].is_number && bank.entries[index].cost < judge.limit;
        let mut entries: Vec<_> = (0..bank.entries.len()).filter(is_useful).collect();
        entries.sort_by(|&a, &b| bank.entries[a].cost.total_cmp(&bank.entries[b].cost));
        let mut types: Vec<_> = grammar.numbers.iter().map(|&index| bank.entries[index].ty).collect();
        types.dedup();
        types.retain(|&ty| ty.is_integer() && self.ty.is_integer() && ty < self.ty);
        let narrowed = types.iter().flat_map(|&ty| [Opcode::ZExt, Opcode::SExt].map(|cast| self.narrowed(cast, ty)));
        for goal in [self].into_iter().chain(&narrowed.flatten().collect::<Vec<_>>()) {
            Finisher { goal, bank, grammar, judge, entries: entries.clone() }.run();
        }
    }

    fn narrowed(&self, cast: Opcode, ty: ValueType) -> Option<Self> {
        let lanes = self.lanes.map(|lane| lane & mask(ty.bits()));
        let widened = lanes.map(|lane| apply(cast, Flags::empty(), ty.bits(), self.ty.bits(), [lane, 0, 0]));
        (widened == self.lanes.map(Some)).then_some(Self { ty, lanes, cast: Some((cast, self.ty)) })
    }
}

impl Finisher<'_, '_, '_> {
    fn run(&mut self) {
        let Goal { ty, lanes, .. } = *self.goal;
        if lanes.iter().all(|&lane| lane == lanes[0]) && self.goal.cast.is_none() {
            self.offer(Term::number(ty, lanes[0]));
        }
        self.undo(&lanes, &mut Vec::new());
        match ty {
            ValueType::Float(_) => return,
            ValueType::Pointer(_) => self.addresses(),
            ValueType::I1 => self.comparisons(),
            _ => self.with_constants(),
        }
        if ty.is_integer() {
            self.truncations();
            self.absorbing_pairs();
        }
        self.selects();
    }

    fn offer(&mut self, term: Term) {
        self.judge.offer(match self.goal.cast {
            Some((cast, ty)) => Term::op(cast, ty, [term]),
            None => term,
        });
    }

    /// The entries of type `ty` that are never poison, cheapest first.
    fn total(&self, ty: ValueType) -> Vec<usize> {
        let is_wanted = |&index: &usize| self.bank.entries[index].ty == ty && self.bank.entries[index].poison == 0;
        self.entries.iter().copied().filter(is_wanted).collect()
    }

    /// Whether `opcode` gives the goal on operands of type `from`, which `operands` has by lane.
    fn gives(&self, opcode: Opcode, from: ValueType, operands: impl Fn(usize) -> [u64; 3]) -> bool {
        let (from, to) = (from.bits(), self.goal.ty.bits());
        (0..LANES).all(|lane| apply(opcode, Flags::empty(), from, to, operands(lane)) == Some(self.goal.lanes[lane]))
    }

    fn attempt(&mut self, opcode: Opcode, operands: &[usize]) {
        let value =
            |position: usize, lane: usize| operands.get(position).map_or(0, |&a| self.bank.entries[a].lanes[lane]);
        if self.gives(opcode, self.bank.entries[operands[0]].ty, |lane| [0, 1, 2].map(|position| value(position, lane)))
            && self.bank.cost(operands) + self.bank.price(opcode, self.goal.ty, operands) < self.judge.limit
        {
            self.offer(self.bank.applied(opcode, self.goal.ty, operands));
        }
    }

    /// Looks `wanted` up, and then what a further step would need. `steps` lead from it to the goal, the last first.
    fn undo(&mut self, wanted: &Lanes, steps: &mut Vec<(Step, usize)>) {
        use Opcode::*;
        let ty = self.goal.ty;
        let price = |&((opcode, _), known): &(Step, usize)| self.bank.price(opcode, ty, &[known, known]);
        let knowns: Vec<_> = steps.iter().map(|&(_, known)| known).collect();
        let spent = steps.iter().map(price).sum::<f64>() + self.bank.cost(&knowns);
        if spent >= self.judge.limit {
            return;
        }
        self.bank.work += 1;
        if let Some(found) = self.bank.find(ty, wanted) {
            let term = steps.iter().rev().fold(self.bank.term(found), |inner, &((opcode, is_first), known)| {
                let known = self.bank.term(known);
                Term::op(opcode, ty, if is_first { [known, inner] } else { [inner, known] })
            });
            self.offer(term);
        }
        let undoable: &[Step] = match ty {
            ValueType::I1 => &[(Xor, false)],
            ValueType::Int(_) => &[(Add, false), (Sub, false), (Sub, true), (Xor, false)],
            ValueType::Float(_) if self.grammar.has(|opcode| opcode == FDiv) => &FLOAT_STEPS,
            ValueType::Float(_) if self.grammar.has(|opcode| matches!(opcode, FSub | FNeg)) => &FLOAT_STEPS[..4],
            ValueType::Float(_) => &FLOAT_STEPS[..2],
            _ => &[],
        };
        // Of two operands one costs at most half, and the other is looked up.
        let is_cheap = |&index: &usize| 2.0 * self.bank.entries[index].cost < self.judge.limit;
        let variables = 0..self.grammar.variables;
        let goes_on = steps.len() < MAX_UNDONE + usize::from(ty.is_float())
            && knowns.iter().all(|known| variables.contains(known));
        let knowns = match steps.len() {
            0 => self
                .total(ty)
                .into_iter()
                .take_while(is_cheap)
                .take(MAX_LOOKED_UP)
                .chain(self.grammar.values.clone())
                .collect(),
            _ if goes_on => variables.collect(),
            _ => IndexSet::new(),
        };
        for known in self.bank.typed(knowns, ty) {
            for &step in undoable {
                let inner = undone(step, ty.bits(), wanted, &self.bank.entries[known].lanes);
                steps.push((step, known));
                self.undo(&inner, steps);
                steps.pop();
            }
        }
    }

    /// An entry and a constant that is solved from the goal.
    fn with_constants(&mut self) {
        use Opcode::*;
        let Goal { ty, lanes: goal, .. } = *self.goal;
        let by_sign = |lane: &u64| signed(*lane, ty.bits());
        let bounds = [
            (And, goal.into_iter().reduce(|a, b| a | b)),
            (Or, goal.into_iter().reduce(|a, b| a & b)),
            (UMin, goal.into_iter().max()),
            (UMax, goal.into_iter().min()),
            (SMin, goal.into_iter().max_by_key(by_sign)),
            (SMax, goal.into_iter().min_by_key(by_sign)),
        ];
        // The lane that says the most about a shift.
        let rich = (0..LANES).max_by_key(|&lane| goal[lane].count_ones().min(ty.bits() / 2)).unwrap_or(0);
        for entry in self.total(ty) {
            if self.bank.entries[entry].cost >= self.judge.limit {
                break;
            }
            let lanes = self.bank.entries[entry].lanes;
            let (wanted, given) = (goal[rich], lanes[rich]);
            let guesses = [
                (Add, Some(wanted.wrapping_sub(given))),
                (Xor, Some(wanted ^ given)),
                (Sub, Some(wanted.wrapping_add(given))),
                (Shl, wanted.trailing_zeros().checked_sub(given.trailing_zeros()).map(u64::from)),
                (LShr, wanted.leading_zeros().checked_sub(given.leading_zeros()).map(u64::from)),
                (Mul, factor(&lanes, &goal)),
            ];
            for (opcode, constant) in guesses.into_iter().chain(bounds) {
                let Some(constant) = constant.map(|constant| constant & mask(ty.bits())) else { continue };
                let order = |a, b| if opcode == Sub { [b, a, a] } else { [a, b, b] };
                if self.gives(opcode, ty, |lane| order(lanes[lane], constant)) {
                    let number = self.bank.give_number(ty, constant);
                    self.attempt(opcode, &if opcode == Sub { [number, entry] } else { [entry, number] });
                }
            }
        }
    }

    fn truncations(&mut self) {
        for entry in self.entries.clone() {
            let from = self.bank.entries[entry].ty;
            if from.is_integer() && from > self.goal.ty {
                self.attempt(Opcode::Trunc, &[entry]);
            }
        }
    }

    /// These operations cannot be undone, but few entries can be an operand: those that absorb the goal.
    fn absorbing_pairs(&mut self) {
        use Opcode::*;
        let (ty, total) = (self.goal.ty, self.total(self.goal.ty));
        for &opcode in &[And, Or, UMin, UMax, SMin, SMax][..if ty == ValueType::I1 { 2 } else { 6 }] {
            let absorbs = |&entry: &usize| {
                self.gives(opcode, ty, |lane| [self.bank.entries[entry].lanes[lane], self.goal.lanes[lane], 0])
            };
            let operands: Vec<_> = total.iter().copied().filter(absorbs).take(16 * MAX_PAIRED).collect();
            for (position, &a) in operands.iter().enumerate().take(MAX_PAIRED) {
                for &b in &operands[position + 1..] {
                    self.attempt(opcode, &[a, b]);
                }
            }
        }
    }

    fn comparisons(&mut self) {
        use IntPredicate::*;
        let truth = lanes_where(|lane| self.goal.lanes[lane] == 1);
        for entry in self.entries.clone() {
            let (ty, cost) = (self.bank.entries[entry].ty, self.bank.entries[entry].cost);
            let least = || self.bank.price(Opcode::ICmp(Eq), ValueType::I1, &[entry, entry]);
            if ty == ValueType::I1
                || ty.is_float()
                || self.bank.entries[entry].poison != 0
                || cost + least() >= self.judge.limit
            {
                continue;
            }
            for other in self.bank.typed(self.grammar.values.iter().copied(), ty) {
                for predicate in IntPredicate::ALL {
                    self.attempt(Opcode::ICmp(predicate), &[entry, other]);
                }
            }
            for predicate in [Eq, Ne, Ult, Ugt, Slt, Sgt].into_iter().filter(|_| ty.is_integer()) {
                let lanes = self.bank.entries[entry].lanes;
                let outcomes = (0..LANES).map(|lane| (lanes[lane], truth >> lane & 1 == 1));
                let Some(bound) = threshold(predicate, ty.bits(), outcomes) else { continue };
                if self.gives(Opcode::ICmp(predicate), ty, |lane| [lanes[lane], bound, 0]) {
                    self.compare_with_constant(predicate, entry);
                }
            }
        }
    }

    /// A few lanes leave the constant open, so all the examples are asked. Of those they allow, a familiar one is taken.
    fn compare_with_constant(&mut self, predicate: IntPredicate, entry: usize) {
        let term = self.bank.term(entry);
        let outcome =
            |(input, wanted): &(_, u64)| Some((RuleInstance::default().value(&term, input)?, wanted & 1 == 1));
        let outcomes: Vec<_> = self.judge.examples().known.iter().filter_map(outcome).collect();
        let (opcode, width) = (Opcode::ICmp(predicate), term.ty.bits());
        let separates = |&bound: &u64| {
            let is_right = |&(value, truth): &(u64, bool)| {
                apply(opcode, Flags::empty(), width, 1, [value, bound, 0]) == Some(truth.into())
            };
            outcomes.iter().all(is_right)
        };
        let numbers = self.bank.typed(self.grammar.numbers.iter().copied(), term.ty);
        let near = |nudge: u64| {
            numbers
                .iter()
                .map(|&number| self.bank.entries[number].lanes[0])
                .map(move |number| number.wrapping_add(nudge) & mask(width))
        };
        let tightest = threshold(predicate, width, outcomes.iter().copied());
        let familiar =
            tightest.filter(separates).and_then(|_| [0, 1, u64::MAX].into_iter().flat_map(near).find(separates));
        if let Some(bound) = familiar.or(tightest).map(|bound| Term::number(term.ty, bound)) {
            self.offer(Term::op(opcode, ValueType::I1, [term, bound]));
        }
        self.bank.work += 64;
    }

    fn selects(&mut self) {
        let Goal { ty, lanes: goal, .. } = *self.goal;
        let is_common = |value: &u64| goal.iter().filter(|&lane| lane == value).count() > LANES / 8;
        let mut arms: Vec<_> =
            goal.into_iter().filter(is_common).map(|value| self.bank.give_number(ty, value)).collect();
        arms.sort_unstable();
        arms.dedup();
        arms.extend(self.bank.typed(self.entries.iter().copied(), ty));
        let agreement = |arm: usize| {
            let entry = &self.bank.entries[arm];
            (arm, lanes_where(|lane| entry.lanes[lane] == goal[lane]) & !entry.poison)
        };
        // An arm is of no use if a cheaper one is right wherever it is.
        let mut useful: Vec<(usize, u32)> = Vec::new();
        for (arm, lanes) in arms.into_iter().map(agreement) {
            if lanes != 0 && useful.len() < 16 * MAX_PAIRED && useful.iter().all(|&(_, known)| lanes & !known != 0) {
                useful.push((arm, lanes));
            }
        }
        for condition in self.total(ValueType::I1) {
            let truth = lanes_where(|lane| self.bank.entries[condition].lanes[lane] == 1);
            let arm = |wanted: u32| useful.iter().find(|&&(_, lanes)| wanted & !lanes == 0).map(|&(arm, _)| arm);
            if let Some(a) = arm(truth)
                && let Some(b) = arm(!truth)
                && a != b
            {
                self.attempt(Opcode::Select, &[condition, a, b]);
            }
        }
    }

    fn addresses(&mut self) {
        let (ty, index_type) = (self.goal.ty, ValueType::Int(self.goal.ty.bits()));
        for base in self.bank.typed(self.grammar.values.iter().copied(), ty) {
            let start = self.bank.entries[base].lanes;
            let offsets: Lanes =
                std::array::from_fn(|lane| self.goal.lanes[lane].wrapping_sub(start[lane]) & mask(ty.bits()));
            let (offset, one) = (self.bank.give_number(index_type, offsets[0]), self.bank.give_number(index_type, 1));
            self.attempt(Opcode::Gep, &[base, offset, one]);
            for index in self.total(index_type) {
                let scale = factor(&self.bank.entries[index].lanes, &offsets).map(|scale| scale & mask(ty.bits()));
                let lanes = &self.bank.entries[index].lanes;
                let fits = |&scale: &u64| self.gives(Opcode::Gep, ty, |lane| [start[lane], lanes[lane], scale]);
                if let Some(scale) = scale.filter(|scale| (1..1 << 31).contains(scale)).filter(fits) {
                    let scale = self.bank.give_number(index_type, scale);
                    self.attempt(Opcode::Gep, &[base, index, scale]);
                }
            }
        }
    }
}

/// The other operand that `step` needs to give `wanted`.
fn undone(step: Step, bits: u32, wanted: &Lanes, known: &Lanes) -> Lanes {
    use Opcode::*;
    let (inverse, [a, b]) = match step {
        (opcode, true) => (opcode, [known, wanted]),
        (Add, _) => (Sub, [wanted, known]),
        (Sub, _) => (Add, [wanted, known]),
        (FAdd, _) => (FSub, [wanted, known]),
        (FSub, _) => (FAdd, [wanted, known]),
        (FMul, _) => (FDiv, [wanted, known]),
        (FDiv, _) => (FMul, [wanted, known]),
        (opcode, _) => (opcode, [wanted, known]),
    };
    std::array::from_fn(|lane| apply(inverse, Flags::empty(), bits, bits, [a[lane], b[lane], 0]).unwrap_or(0))
}

/// The only number that could take `given` to `wanted` by multiplication, if an odd lane tells.
fn factor(given: &Lanes, wanted: &Lanes) -> Option<u64> {
    let lane = given.iter().position(|value| value & 1 == 1)?;
    // Each step of Newton's method doubles the number of right bits.
    let improve = |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub(given[lane].wrapping_mul(inverse)));
    Some(wanted[lane].wrapping_mul((0..5).fold(given[lane], improve)))
}

/// The constant that `predicate` needs on its right, if any gives each value its outcome.
fn threshold(predicate: IntPredicate, bits: u32, outcomes: impl Iterator<Item = (u64, bool)>) -> Option<u64> {
    use IntPredicate::*;
    let sign = u64::from(predicate.is_signed()) << (bits - 1);
    let mut values = outcomes.filter(|&(_, outcome)| outcome == (predicate == Eq)).map(|(value, _)| value ^ sign);
    let bound = match predicate {
        Eq | Ne => values.next(),
        Ult | Slt => values.min(),
        _ => values.max(),
    };
    bound.map(|bound| bound ^ sign)
}
