//! One direction of one case at fixed types, as a formula whose models are counterexamples.
//!
//! The *target* replaces the *source*: whatever the target may give, the source must be able to give.
//! An undef variable is a set of values. The smallest set is the hardest, since it leaves the source the
//! fewest choices and the guards the least to check, so the set is taken to be just what the target picks.
//! The source's choices are then finitely many, and are written out in place of a quantifier.

use std::collections::BTreeSet;
use std::mem;

use rustc_hash::FxHashMap;

use super::formula::{FALSE, Formula, Smt, Sort, TRUE, all, any, bit_is_set, equal, not, number, to_bit};
use super::licence::{Licence, rounds};
use super::semantics::{Chooser, FlagSet, Odometer, Semantics, Step, Value, width};
use super::verdict::Assumption;
use super::{assumptions, float, integer};
use crate::families::scalar::rules::term::{Form, Number, Rewrite, Term, Test, is_well_typed};
use crate::ir::{Flags, FloatPredicate, Literal, Opcode, Type};

/// The most combinations of choices that are written out for the source or for a guard.
const MAX_COMBINATIONS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Reverse,
}

impl Direction {
    pub fn licence(self, rewrite: &Rewrite) -> Licence<'_> {
        match self {
            Self::Forward => Licence::new(&rewrite.left, &rewrite.right),
            Self::Reverse => Licence::new(&rewrite.right, &rewrite.left),
        }
    }
}

pub struct Claim {
    pub formula: Formula,
    /// The rule applies, and not merely because poison satisfies a guard or a real result does not exist.
    pub applies: Smt,
    /// It applies and the source has a value, so that there is something to get wrong.
    pub tells: Smt,
    pub fails: Smt,
    pub assumptions: BTreeSet<Assumption>,
    /// The values that each variable may take.
    pub inputs: Vec<Vec<Value>>,
    /// Whether each optional flag on the left is there.
    pub optional: Vec<(Opcode, Flags, Smt)>,
    /// The left and the right side's value, and whether it is undefined behaviour.
    pub sides: [(Value, Smt); 2],
}

/// Why there is no claim.
pub enum Obstacle {
    /// The engine would not apply the rule at these types.
    DoesNotApply,
    /// The prover cannot state it.
    OutOfReach,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
    Guard,
}

struct Builder<'a> {
    rewrite: &'a Rewrite,
    types: &'a [Type],
    direction: Direction,
    licence: Licence<'a>,
    semantics: Semantics,
    inputs: Vec<Vec<Value>>,
    /// The optional flags of each operation on the left.
    optional: Vec<(&'a Term, Flags, Smt)>,
    frozen: FxHashMap<*const Term, (Value, Smt)>,
    /// Variables that must be bound to literals, since a divisor or a scale is made of them.
    literals: Vec<usize>,
    /// What the engine checks before it applies the rule.
    conditions: Vec<Smt>,
    assumptions: BTreeSet<Assumption>,
    /// When the term under way is undefined behaviour or, in a guard, makes poison.
    faults: Vec<Smt>,
    /// When each quotient and root exists, in a claim over the reals.
    domains: Vec<Smt>,
}

impl Claim {
    pub fn new(rewrite: &Rewrite, types: &[Type], direction: Direction, over_reals: bool) -> Result<Self, Obstacle> {
        let builder = Builder {
            rewrite,
            types,
            direction,
            licence: direction.licence(rewrite),
            semantics: Semantics::new(over_reals),
            inputs: vec![Vec::new(); rewrite.variables.len()],
            optional: Vec::new(),
            frozen: FxHashMap::default(),
            literals: Vec::new(),
            conditions: Vec::new(),
            assumptions: assumptions::of_model(rewrite, direction, over_reals).into_iter().collect(),
            faults: Vec::new(),
            domains: Vec::new(),
        };
        builder.build()
    }
}

fn variables(term: &Term) -> impl Iterator<Item = usize> {
    term.parts().filter_map(|part| if let Form::Var(index) = part.form { Some(index) } else { None })
}

impl<'a> Builder<'a> {
    fn build(mut self) -> Result<Claim, Obstacle> {
        let rewrite = self.rewrite;
        self.declare_optional_flags();
        // Others see a frozen value too, so the solver chooses it even in the source.
        for part in rewrite.left.parts().filter(|part| matches!(part.form, Form::Op { opcode: Opcode::Freeze, .. })) {
            let frozen = self.side(part, Side::Left)?;
            self.frozen.insert(part, frozen);
        }
        let mut order = [(&rewrite.left, Side::Left), (&rewrite.right, Side::Right)];
        if self.direction == Direction::Reverse {
            order.reverse();
        }
        let (target, target_traps) = self.side(order[1].0, order[1].1)?;
        for index in 0..self.inputs.len() {
            if self.inputs[index].is_empty() {
                self.variable(index)?;
            }
        }
        self.semantics.wanted = Some(target.clone());
        let sources = self.each(|builder| builder.side(order[0].0, order[0].1))?;
        let allows = |(source, traps): &(Value, Smt)| {
            let matches = all([not(&target.poison), source.same(&target)]);
            any([traps, &all([not(&target_traps), any([&source.poison, &matches])])])
        };
        let differs = not(any(sources.iter().map(allows)));

        for guard in &rewrite.guards {
            let outcomes = self.each(|builder| builder.side(guard, Side::Guard))?;
            let holds = all(outcomes.iter().map(|(truth, faults)| all([bit_is_set(&truth.bits, 0), not(faults)])));
            self.conditions.push(any([self.excuse(guard), holds]));
        }
        for &index in &self.literals {
            let (picks, variable) = (&self.inputs[index], &rewrite.variables[index]);
            self.assumptions.extend((!variable.constant).then(|| Assumption::Constant(variable.name.to_string())));
            self.conditions.extend(picks.iter().map(|pick| all([not(&pick.poison), pick.same(&picks[0])])));
        }
        let conditions = all(self.conditions.iter().chain(&self.semantics.axioms));
        let exists = all(self.domains.iter().chain([&conditions]));
        let has_values = all(self.inputs.iter().map(|picks| not(&picks[0].poison)));
        let applies = if exists == TRUE { exists } else { all([exists, has_values]) };
        let tells = all([applies.clone(), not(&sources[0].0.poison), not(&sources[0].1)]);
        let mut sides = [sources[0].clone(), (target, target_traps)];
        if self.direction == Direction::Reverse {
            sides.reverse();
        }
        let named = |(term, flag, present): (&Term, Flags, Smt)| match term.form {
            Form::Op { opcode, .. } => Some((opcode, flag, present)),
            _ => None,
        };
        Ok(Claim {
            formula: self.semantics.formula,
            applies,
            tells,
            assumptions: self.assumptions,
            fails: all([conditions, differs]),
            inputs: self.inputs,
            optional: self.optional.into_iter().filter_map(named).collect(),
            sides,
        })
    }

    /// Narrows the claim by a `condition` on `term` that the rule does not spell out. A guard is itself a condition,
    /// and the widths in the verdict tell of one on numbers alone.
    fn assume(&mut self, assumption: Assumption, term: &Term, side: Side, condition: Smt) {
        if side != Side::Guard && condition != TRUE && variables(term).next().is_some() {
            self.assumptions.insert(assumption);
        }
        self.conditions.push(condition);
    }

    /// A union needs each optional flag on all the operations that list it, or on none.
    fn declare_optional_flags(&mut self) {
        for part in self.rewrite.left.parts() {
            let Form::Op { optional, .. } = part.form else { continue };
            for flag in optional.iter() {
                let shared = self.optional.iter().find(|known| self.direction == Direction::Reverse && known.1 == flag);
                let present = match shared {
                    Some((.., present)) => present.clone(),
                    None => self.semantics.formula.unknown(Sort::Bool),
                };
                self.optional.push((part, flag, present));
            }
        }
    }

    fn flags(&self, term: &Term, side: Side, required: Flags, optional: Flags) -> FlagSet {
        let present = |flag: Flags| {
            let listing = self.optional.iter().filter(|known| known.1 == flag);
            all(listing.filter(|known| side != Side::Left || std::ptr::eq(known.0, term)).map(|known| &known.2))
        };
        FlagSet(optional.iter().map(|flag| (flag, present(flag))).chain([(required, TRUE.into())]).collect())
    }

    /// The results of `evaluate` under every combination of choices.
    fn each<T>(&mut self, evaluate: impl Fn(&mut Self) -> Result<T, Obstacle>) -> Result<Vec<T>, Obstacle> {
        self.semantics.chooser = Chooser::Each(Odometer::default());
        let mut results = Vec::new();
        while results.len() < MAX_COMBINATIONS {
            results.push(evaluate(self)?);
            if let Chooser::Each(odometer) = &mut self.semantics.chooser
                && !odometer.advance()
            {
                return Ok(results);
            }
        }
        Err(Obstacle::OutOfReach)
    }

    /// A term's value and its faults.
    fn side(&mut self, term: &Term, side: Side) -> Result<(Value, Smt), Obstacle> {
        let outer = mem::take(&mut self.faults);
        let value = self.term(term, side);
        let faults = any(mem::replace(&mut self.faults, outer));
        Ok((value?, self.semantics.formula.share(faults)))
    }

    /// Whether a variable outside the tests of `term` is poison, about which the analysis may say anything.
    fn excuse(&self, term: &Term) -> Smt {
        match term.form {
            Form::Var(index) => self.inputs[index][0].poison.clone(),
            Form::Test(_) => FALSE.into(),
            _ => any(term.operands.iter().map(|operand| self.excuse(operand))),
        }
    }

    fn is_constant(&self, term: &Term) -> bool {
        variables(term).all(|index| self.rewrite.variables[index].constant)
    }

    /// Whether the analysis is sure to know the value. The folder may give up on floats and pointers.
    fn is_known(&self, term: &Term) -> bool {
        let is_integer = |part: &Term| matches!(self.types[part.ty], Type::Int(_));
        self.is_constant(term) && (term.operands.is_empty() || term.parts().all(is_integer))
    }

    fn is_target(&self, side: Side) -> bool {
        side == if self.direction == Direction::Forward { Side::Right } else { Side::Left }
    }

    fn variable(&mut self, index: usize) -> Result<Value, Obstacle> {
        let (variable, picks) = (&self.rewrite.variables[index], &mut self.inputs[index]);
        let ty = self.types[variable.ty];
        // Such a guard allows only equal picks, and one pick is far easier on the solver.
        let fixes = |guard: &Term| {
            matches!(guard.form, Form::Test(Test::NotUndef | Test::Defined))
                && guard.operands[0].form == Form::Var(index)
        };
        let is_fixed = variable.constant || self.rewrite.guards.iter().any(fixes);
        match (&mut self.semantics.chooser, picks.first()) {
            (Chooser::Each(odometer), Some(_)) => return Ok(picks[odometer.choose(picks.len())].clone()),
            (Chooser::First, Some(first)) => return Ok(first.clone()),
            (_, Some(first)) if is_fixed => return Ok(first.clone()),
            _ => {}
        }
        let value = match ty {
            Type::Ptr(_) if variable.constant => {
                self.assumptions.insert(Assumption::Null(variable.name.to_string()));
                self.semantics.literal(Literal::new(ty, 0))
            }
            _ => self.semantics.unknown(ty),
        };
        let poison = match picks.first() {
            Some(first) => first.poison.clone(),
            None if variable.constant => FALSE.into(),
            None => self.semantics.formula.unknown(Sort::Bool),
        };
        picks.push(Value { poison, ..value.ok_or(Obstacle::OutOfReach)? });
        Ok(picks[picks.len() - 1].clone())
    }

    fn term(&mut self, term: &Term, side: Side) -> Result<Value, Obstacle> {
        if let Some((value, traps)) = self.frozen.get(&std::ptr::from_ref(term)) {
            self.faults.push(traps.clone());
            return Ok(value.clone());
        }
        let ty = self.types[term.ty];
        let literal = match term.form {
            Form::Var(index) => return self.variable(index),
            Form::Op { opcode, flags, optional } => {
                return self.operation(term, side, opcode, &self.flags(term, side, flags, optional));
            }
            Form::Test(test) => {
                let truth = self.test(test, &term.operands[0])?;
                return Ok(self.semantics.reinterpret(ty, to_bit(&truth)));
            }
            Form::Log2 => return self.log2(&term.operands[0], side),
            Form::Number(number) => number.literal(ty),
            Form::Width(measured) => {
                self.types[measured].lane_bits().and_then(|bits| Literal::fitting(ty, bits.into()))
            }
        };
        self.semantics.literal(literal.ok_or(Obstacle::DoesNotApply)?).ok_or(Obstacle::OutOfReach)
    }

    fn log2(&mut self, operand: &Term, side: Side) -> Result<Value, Obstacle> {
        let value = self.term(operand, side)?;
        let bits = width(value.ty).ok_or(Obstacle::OutOfReach)?;
        self.assume(Assumption::LogarithmExists, operand, side, not(equal(&value.bits, &number(0, bits))));
        let zeros = integer::encode(Opcode::Ctlz, &FlagSet(Vec::new()), bits, bits, [&value.bits, "", ""]);
        let position =
            format!("(bvsub {} {})", number((bits - 1).into(), bits), zeros.ok_or(Obstacle::OutOfReach)?.bits);
        Ok(self.semantics.reinterpret(value.ty, position))
    }

    fn operation(&mut self, term: &Term, side: Side, opcode: Opcode, flags: &FlagSet) -> Result<Value, Obstacle> {
        if let Some(truth) = self.comparison_with_infinity(term, side, opcode)? {
            return Ok(truth);
        }
        let operands: Vec<_> =
            term.operands.iter().map(|operand| self.term(operand, side)).collect::<Result<_, _>>()?;
        let (from, ty) = (operands[0].ty, self.types[term.ty]);
        if side != Side::Left && opcode.is_cast() && from == ty {
            return Ok(operands[0].clone());
        } else if !is_well_typed(opcode, from, ty) {
            return Err(Obstacle::DoesNotApply);
        } else if opcode == Opcode::Gep && width(ty) != width(operands[1].ty) {
            // The engine puts no limits on an address in a guard.
            return Err(if side == Side::Guard { Obstacle::OutOfReach } else { Obstacle::DoesNotApply });
        }
        let bits = width(ty).ok_or(Obstacle::OutOfReach)?;
        if opcode == Opcode::Gep && side != Side::Guard {
            let (scale, least) = (&operands[2].bits, number((side != Side::Left).into(), bits));
            self.literals.extend(variables(&term.operands[2]));
            self.assume(Assumption::ValidScale, &term.operands[2], side, format!("(bvsge {scale} {least})"));
            if side == Side::Right && bits > 32 {
                let is_small = format!("(bvult {scale} {})", number(1 << 31, bits));
                self.assume(Assumption::ValidScale, &term.operands[2], side, is_small);
            }
        } else if opcode.is_division() && side == Side::Right {
            self.literals.extend(variables(&term.operands[1]));
            let traps = integer::traps(opcode, bits, &operands[0].bits, TRUE, &operands[1].bits);
            self.assume(Assumption::SafeDivisor, &term.operands[1], side, not(traps));
        }
        if side != Side::Left && self.is_constant(term) {
            return self.fold(term, side, opcode, flags, &operands);
        }
        let step = self.apply(term, side, opcode, flags, &operands).ok_or(Obstacle::OutOfReach)?;
        self.faults.push(step.traps);
        if side == Side::Guard {
            self.faults.push(step.makes_poison);
        }
        // A gained licence lets later passes change the value. The reals cannot judge the other fast-math flags either.
        let watched = if self.semantics.over_reals { Flags::FAST } else { Flags::REWRITING };
        if self.is_target(side) && self.licence.is_exceeded_by(term, watched) {
            return Ok(Value { poison: step.value.poison, ..self.semantics.unknown(ty).ok_or(Obstacle::OutOfReach)? });
        }
        Ok(step.value)
    }

    /// Over the reals, an operation is rounded unless the licence says otherwise.
    fn apply(&mut self, term: &Term, side: Side, opcode: Opcode, flags: &FlagSet, operands: &[Value]) -> Option<Step> {
        let ty = self.types[term.ty];
        let step = self.semantics.apply(opcode, flags, ty, operands)?;
        if !self.semantics.over_reals || !rounds(opcode) {
            return Some(step);
        }
        self.domains.push(not(&step.makes_poison));
        if side != Side::Guard && self.licence.is_exact(term) {
            return Some(step);
        }
        let mut value = self.semantics.rounded(opcode, ty, operands)?;
        if side != Side::Guard && !self.is_target(side) {
            value = self.semantics.relaxed(term, operands, value)?;
        }
        Some(Step { value: Value { bits: value.bits, ..step.value }, ..step })
    }

    /// An operation that the engine computes. The folder leaves NaNs and subnormal numbers alone. On the right that
    /// stops the rule, but in a guard the part is merely unknown, and the rest may still decide.
    fn fold(
        &mut self,
        term: &Term,
        side: Side,
        opcode: Opcode,
        flags: &FlagSet,
        operands: &[Value],
    ) -> Result<Value, Obstacle> {
        let chooser = mem::replace(&mut self.semantics.chooser, Chooser::First);
        let step = self.apply(term, side, opcode, flags, operands);
        self.semantics.chooser = chooser;
        let step = step.ok_or(Obstacle::OutOfReach)?;
        self.assume(Assumption::ConstantsExist, term, side, not(step.makes_poison));
        // On the right, the divisor is already assumed safe.
        self.conditions.push(not(step.traps));
        if side == Side::Right && !self.semantics.over_reals && !matches!(opcode, Opcode::BitCast | Opcode::Select) {
            let floats = operands.iter().chain([&step.value]).filter(|value| matches!(value.ty, Type::Float(_)));
            let odd = |value: &Value| ["NaN", "Subnormal"].map(|class| not(float::is(class, &value.bits)));
            for is_ordinary in floats.flat_map(odd) {
                self.assume(Assumption::OrdinaryConstants, term, side, is_ordinary);
            }
        }
        Ok(Value { poison: FALSE.into(), ..step.value })
    }

    /// No real is infinite, but every real can be compared with `inf`.
    fn comparison_with_infinity(&mut self, term: &Term, side: Side, opcode: Opcode) -> Result<Option<Value>, Obstacle> {
        let (true, Opcode::FCmp(predicate)) = (self.semantics.over_reals, opcode) else { return Ok(None) };
        let Form::Number(Number::Float(bound)) = term.operands[1].form else { return Ok(None) };
        if bound.is_finite() {
            return Ok(None);
        }
        let outcome = if bound > 0.0 { FloatPredicate::LESS } else { FloatPredicate::GREATER };
        let truth = self.semantics.reinterpret(Type::I1, number((predicate.0 & outcome != 0).into(), 1));
        Ok(Some(Value { poison: self.term(&term.operands[0], side)?.poison, ..truth }))
    }

    /// The analysis may miss a property that holds. Of a value that it knows, it misses only `fits`.
    fn test(&mut self, test: Test, operand: &Term) -> Result<Smt, Obstacle> {
        let before = self.conditions.len();
        let outcome = self.side(operand, Side::Guard);
        let property = if test == Test::Fits {
            let computable = all(self.conditions.split_off(before));
            match outcome {
                Ok((_, faults)) => all([computable, any([self.excuse(operand), not(faults)])]),
                Err(Obstacle::DoesNotApply) => FALSE.into(),
                Err(obstacle) => return Err(obstacle),
            }
        } else {
            let (value, _) = outcome?;
            let chooser = mem::replace(&mut self.semantics.chooser, Chooser::First);
            let first = self.side(operand, Side::Guard);
            self.semantics.chooser = chooser;
            let is_fixed = value.same(&first?.0);
            match (test, value.ty) {
                (Test::PowerOfTwo, Type::Int(bits)) => {
                    any((0..bits).map(|position| equal(&value.bits, &number(1 << position, bits))))
                }
                (Test::NotUndef, _) => any([value.poison, is_fixed]),
                _ => all([not(value.poison), is_fixed]),
            }
        };
        Ok(if test != Test::Fits && self.is_known(operand) {
            property
        } else {
            all([self.semantics.formula.unknown(Sort::Bool), property])
        })
    }
}
