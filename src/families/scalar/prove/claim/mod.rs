//! One direction of one case at fixed types, as a formula whose models are counterexamples.
//!
//! The *target* replaces the *source*: whatever the target may give, the source must be able to give.
//! An undef variable is a set of values. The smallest set is the hardest, since it leaves the source the
//! fewest choices and the guards the least to check, so the set is taken to be just what the target picks.
//! The source's choices are then finitely many, and are written out in place of a quantifier.
//!
//! If `(add ?x ?x)` replaces `(shl ?x 1)`, it picks two values `a` and `b`. The claim fails where `a + b` is neither
//! `a << 1` nor `b << 1`, as for 0 and 1.

mod moves;

use std::collections::BTreeSet;
use std::mem;

use rustc_hash::FxHashMap;

use super::assumptions;
use super::direction::Direction;
use super::permission::{FastMathPermission, relaxed, rounded};
use super::verdict::Assumption;
use super::widths::{POINTER_WIDTHS, width};
use crate::families::scalar::rules::term::{Form, Number, Rewrite, Term, Test, is_well_typed};
use crate::ir::{Flags, FloatPredicate, Literal, Opcode, Type};
use crate::smt::semantics::{
    Chooser, Data, Execution, FloatModel, Odometer, Semantics, SymbolicFlags, SymbolicValue, division_traps,
    leading_zeros,
};
use crate::smt::term::{Bits, Bool, Class, Terms};
use moves::Surroundings;

/// The most combinations of choices that are written out for the source or for a guard.
const MAX_COMBINATIONS: usize = 4096;

pub struct Claim<'t> {
    /// The rule applies, and not merely because poison satisfies a guard or a real result does not exist.
    pub applies: Bool<'t>,
    /// It applies and the source has a value, so that there is something to get wrong.
    pub tells: Bool<'t>,
    pub fails: Bool<'t>,
    pub assumptions: BTreeSet<Assumption>,
    pub inputs: Vec<Input<'t>>,
    /// The lane of the two sides that is compared, if lanes differ, and whether phis take their second operands.
    pub lane: Option<Bits<'t>>,
    pub second_edge: Option<Bool<'t>>,
    pub optional_flags: Vec<OptionalFlag<'t>>,
    pub left: Evaluation<'t>,
    pub right: Evaluation<'t>,
}

/// A variable, or one lane of it.
pub struct Input<'t> {
    pub variable: usize,
    pub lane: Option<usize>,
    /// Whether the vector has so many lanes.
    pub exists: Bool<'t>,
    /// The values that it may take.
    pub picks: Vec<SymbolicValue<'t>>,
}

/// What a term comes to, under one combination of choices.
#[derive(Clone, Copy)]
pub struct Evaluation<'t> {
    pub value: SymbolicValue<'t>,
    /// It is undefined behaviour or, in a guard, makes poison on the way.
    pub faults: Bool<'t>,
}

/// A flag that an operation on the left may have.
pub struct OptionalFlag<'t> {
    operation: &'t Term,
    pub opcode: Opcode,
    pub flag: Flags,
    pub is_present: Bool<'t>,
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

struct ClaimBuilder<'t> {
    terms: &'t Terms,
    rewrite: &'t Rewrite,
    types: &'t [Type],
    direction: Direction,
    permission: FastMathPermission<'t>,
    semantics: Semantics<'t>,
    around: Surroundings<'t>,
    inputs: Vec<Input<'t>>,
    optional_flags: Vec<OptionalFlag<'t>>,
    /// By term and lane.
    frozen: FxHashMap<(*const Term, usize), Evaluation<'t>>,
    /// Variables that must be bound to literals, since a divisor or a scale is made of them.
    literals: Vec<usize>,
    /// What the engine checks before it applies the rule.
    conditions: Vec<Bool<'t>>,
    assumptions: BTreeSet<Assumption>,
    /// Those of the term under way.
    faults: Vec<Bool<'t>>,
    /// When each quotient and root exists, in a claim over the reals.
    domains: Vec<Bool<'t>>,
}

impl<'t> Claim<'t> {
    pub fn new(
        terms: &'t Terms,
        rewrite: &'t Rewrite,
        types: &'t [Type],
        direction: Direction,
        floats: FloatModel,
    ) -> Result<Self, Obstacle> {
        let around = Surroundings::new(terms, rewrite)?;
        let builder = ClaimBuilder {
            terms,
            rewrite,
            types,
            direction,
            permission: FastMathPermission::new(rewrite, direction),
            semantics: Semantics::new(terms, floats, POINTER_WIDTHS),
            inputs: around.inputs(rewrite),
            around,
            optional_flags: optional_flags(terms, rewrite, direction),
            frozen: FxHashMap::default(),
            literals: Vec::new(),
            conditions: Vec::new(),
            assumptions: assumptions::of_model(rewrite, direction, floats == FloatModel::Reals).into_iter().collect(),
            faults: Vec::new(),
            domains: Vec::new(),
        };
        builder.build()
    }
}

/// A union needs each optional flag on all the operations that list it, or on none.
fn optional_flags<'t>(terms: &'t Terms, rewrite: &'t Rewrite, direction: Direction) -> Vec<OptionalFlag<'t>> {
    let mut found: Vec<OptionalFlag<'t>> = Vec::new();
    for operation in rewrite.left.parts() {
        let Form::Op { opcode, optional, .. } = operation.form else { continue };
        for flag in optional.iter() {
            let shared = found.iter().find(|known| direction == Direction::Reverse && known.flag == flag);
            let is_present = shared.map_or_else(|| terms.unknown_bool(), |known| known.is_present);
            found.push(OptionalFlag { operation, opcode, flag, is_present });
        }
    }
    found
}

fn variables(term: &Term) -> impl Iterator<Item = usize> {
    term.parts().filter_map(|part| if let Form::Var(index) = part.form { Some(index) } else { None })
}

fn integer(value: SymbolicValue<'_>) -> Result<Bits<'_>, Obstacle> {
    value.data.int().ok_or(Obstacle::OutOfReach)
}

impl<'t> ClaimBuilder<'t> {
    fn build(mut self) -> Result<Claim<'t>, Obstacle> {
        let (terms, rewrite, direction) = (self.terms, self.rewrite, self.direction);
        // Others see a frozen value too, so the solver chooses it even in the source.
        for part in rewrite.left.parts().filter(|part| matches!(part.form, Form::Op { opcode: Opcode::Freeze, .. })) {
            self.in_each_lane(part.shape, |builder| {
                let frozen = builder.evaluate(part, Side::Left)?;
                Ok(builder.frozen.insert((part, builder.around.lane), frozen))
            })?;
        }
        let target = self.evaluate_whole(direction.target(rewrite), self.target_side())?;
        for index in 0..self.inputs.len() {
            if self.inputs[index].picks.is_empty() {
                self.pick(index)?;
            }
        }
        self.semantics.choices.wanted = Some(target.value.data);
        let source_side = if direction == Direction::Forward { Side::Left } else { Side::Right };
        let sources = self.evaluate_each(direction.source(rewrite), source_side)?;
        let allows =
            |source: &Evaluation<'t>| source.faults | !target.faults & source.value.is_refined_by(target.value);
        let differs = !terms.any(sources.iter().map(allows));

        self.require_guards()?;
        self.require_literals();
        let conditions = terms.all(self.conditions) & self.semantics.axioms() & self.around.is_possible(rewrite);
        let exists = terms.all(self.domains) & conditions;
        let has_values = terms.all(self.inputs.iter().map(|input| !input.picks[0].poison));
        let applies = if exists.is_true() { exists } else { exists & has_values };
        let source = sources[0];
        let (left, right) = if direction == Direction::Forward { (source, target) } else { (target, source) };
        Ok(Claim {
            applies,
            tells: terms.all([applies, !source.value.poison, !source.faults]),
            fails: conditions & differs,
            assumptions: self.assumptions,
            inputs: self.inputs,
            lane: self.around.compared,
            second_edge: self.around.second_edge,
            optional_flags: self.optional_flags,
            left,
            right,
        })
    }

    fn require_guards(&mut self) -> Result<(), Obstacle> {
        for guard in &self.rewrite.guards {
            // What is known on one edge says nothing where the other is taken.
            let edges = variables(guard).filter_map(|index| self.rewrite.variables[index].edge);
            let is_known = self.terms.all(edges.map(|edge| self.around.takes(edge)));
            self.within(is_known, |builder| {
                builder.in_each_lane(guard.shape, |builder| {
                    let mut holds = Vec::new();
                    for outcome in builder.evaluate_each(guard, Side::Guard)? {
                        holds.push(integer(outcome.value)?.bit_is_set(0) & !outcome.faults);
                    }
                    builder.conditions.push(builder.excuse(guard) | builder.terms.all(holds));
                    Ok(())
                })
            })?;
        }
        Ok(())
    }

    fn require_literals(&mut self) {
        for input in self.inputs.iter().filter(|input| self.literals.contains(&input.variable)) {
            let (picks, variable) = (&input.picks, &self.rewrite.variables[input.variable]);
            if !variable.constant {
                self.assumptions.insert(Assumption::Constant(variable.name.to_string()));
            }
            self.conditions.extend(picks.iter().map(|pick| !pick.poison & pick.data.same(picks[0].data)));
        }
    }

    /// Narrows the claim by a `condition` on `term` that the rule does not spell out. A guard is itself a condition,
    /// and the widths in the verdict tell of one on numbers alone.
    fn assume(&mut self, assumption: Assumption, term: &Term, side: Side, condition: Bool<'t>) {
        if side != Side::Guard && !condition.is_true() && variables(term).next().is_some() {
            self.assumptions.insert(assumption);
        }
        self.conditions.push(condition);
    }

    fn flags(&self, term: &Term, side: Side, required: Flags, optional: Flags) -> SymbolicFlags<'t> {
        let mut flags = SymbolicFlags::new(self.terms, required);
        for flag in optional.iter() {
            let counts = |known: &&OptionalFlag<'t>| {
                known.flag == flag && (side != Side::Left || std::ptr::eq(known.operation, term))
            };
            flags.add(flag, self.terms.all(self.optional_flags.iter().filter(counts).map(|known| known.is_present)));
        }
        flags
    }

    /// Under every combination of choices.
    fn evaluate_each(&mut self, term: &Term, side: Side) -> Result<Vec<Evaluation<'t>>, Obstacle> {
        self.semantics.choices.chooser = Chooser::Each(Odometer::default());
        let mut results = Vec::new();
        while results.len() < MAX_COMBINATIONS {
            results.push(if side == Side::Guard {
                self.evaluate(term, side)
            } else {
                self.evaluate_whole(term, side)
            }?);
            if let Chooser::Each(odometer) = &mut self.semantics.choices.chooser
                && !odometer.advance()
            {
                return Ok(results);
            }
        }
        Err(Obstacle::OutOfReach)
    }

    fn evaluate(&mut self, term: &Term, side: Side) -> Result<Evaluation<'t>, Obstacle> {
        self.afresh(|builder| builder.term(term, side))
    }

    fn afresh(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<SymbolicValue<'t>, Obstacle>,
    ) -> Result<Evaluation<'t>, Obstacle> {
        let (outer, moved) = (mem::take(&mut self.faults), mem::take(&mut self.around.moved));
        let value = work(self);
        self.around.moved = moved;
        let faults = self.terms.any(mem::replace(&mut self.faults, outer));
        Ok(Evaluation { value: value?, faults })
    }

    fn with_first_choices<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let chooser = mem::replace(&mut self.semantics.choices.chooser, Chooser::First);
        let result = work(self);
        self.semantics.choices.chooser = chooser;
        result
    }

    /// Whether a variable outside the tests of `term` is poison, about which the analysis may say anything.
    fn excuse(&self, term: &Term) -> Bool<'t> {
        match term.form {
            Form::Var(index) => self.inputs[self.input(index)].picks[0].poison,
            Form::Op { opcode, .. } if opcode.moves_lanes() => {
                let inputs = self.inputs.iter().filter(|input| variables(term).any(|index| index == input.variable));
                self.terms.any(inputs.map(|input| input.picks[0].poison))
            }
            Form::Test(_) => self.terms.truth(false),
            _ => self.terms.any(term.operands.iter().map(|operand| self.excuse(operand))),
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

    fn target_side(&self) -> Side {
        if self.direction == Direction::Forward { Side::Right } else { Side::Left }
    }

    /// The input that a variable is in the current lane.
    fn input(&self, variable: usize) -> usize {
        let first = self.inputs.partition_point(|input| input.variable < variable);
        first + self.inputs[first].lane.map_or(0, |_| self.around.lane)
    }

    fn pick(&mut self, input: usize) -> Result<SymbolicValue<'t>, Obstacle> {
        let Input { variable: index, ref mut picks, .. } = self.inputs[input];
        let variable = &self.rewrite.variables[index];
        let ty = self.types[variable.ty];
        // Such a guard allows only equal picks, and one pick is far easier on the solver.
        let fixes = |guard: &Term| {
            matches!(guard.form, Form::Test(Test::NotUndef | Test::Defined))
                && guard.operands[0].form == Form::Var(index)
        };
        let is_fixed = variable.constant || self.rewrite.guards.iter().any(fixes);
        match (&mut self.semantics.choices.chooser, picks.first()) {
            (Chooser::Each(odometer), Some(_)) => return Ok(picks[odometer.choose(picks.len())]),
            (Chooser::First, Some(&first)) => return Ok(first),
            (_, Some(&first)) if is_fixed => return Ok(first),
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
            Some(first) => first.poison,
            None if variable.constant => self.terms.truth(false),
            None => self.terms.unknown_bool(),
        };
        let pick = SymbolicValue { poison, ..value.ok_or(Obstacle::OutOfReach)? };
        picks.push(pick);
        Ok(pick)
    }

    fn term(&mut self, term: &Term, side: Side) -> Result<SymbolicValue<'t>, Obstacle> {
        if let Some(frozen) = self.frozen.get(&(std::ptr::from_ref(term), self.around.lane)) {
            self.faults.push(frozen.faults);
            return Ok(frozen.value);
        }
        let ty = self.types[term.ty];
        let literal = match term.form {
            Form::Var(index) => return self.pick(self.input(index)),
            Form::Op { opcode, .. } if !opcode.is_lanewise() => return self.moved(term, side, opcode),
            Form::Lane | Form::Lanes(_) => return self.count(term),
            Form::Op { opcode, flags, optional } => {
                return self.operation(term, side, opcode, &self.flags(term, side, flags, optional));
            }
            Form::Test(test) => {
                let truth = self.test(test, &term.operands[0])?;
                return Ok(self.semantics.integer(truth.to_bit()));
            }
            Form::Log2 => return self.log2(&term.operands[0], side),
            Form::Number(number) => number.literal(ty),
            Form::Width(measured) => {
                self.types[measured].lane_bits().and_then(|bits| Literal::fitting(ty, bits.into()))
            }
        };
        self.semantics.literal(literal.ok_or(Obstacle::DoesNotApply)?).ok_or(Obstacle::OutOfReach)
    }

    fn log2(&mut self, operand: &Term, side: Side) -> Result<SymbolicValue<'t>, Obstacle> {
        let bits = integer(self.term(operand, side)?)?;
        self.assume(Assumption::LogarithmExists, operand, side, !bits.is_zero());
        Ok(self.semantics.integer(bits.number((bits.width() - 1).into()) - leading_zeros(bits)))
    }

    fn operation(
        &mut self,
        term: &Term,
        side: Side,
        opcode: Opcode,
        flags: &SymbolicFlags<'t>,
    ) -> Result<SymbolicValue<'t>, Obstacle> {
        if let Some(truth) = self.comparison_with_infinity(term, side, opcode)? {
            return Ok(truth);
        }
        let operands: Vec<_> =
            term.operands.iter().map(|operand| self.term(operand, side)).collect::<Result<_, _>>()?;
        let (from, ty) = (operands[0].ty, self.types[term.ty]);
        if side != Side::Left && opcode.is_cast() && from == ty {
            return Ok(operands[0]);
        } else if !is_well_typed(opcode, from, ty) {
            return Err(Obstacle::DoesNotApply);
        } else if opcode == Opcode::Gep && width(ty) != width(operands[1].ty) {
            // The engine puts no limits on an address in a guard.
            return Err(if side == Side::Guard { Obstacle::OutOfReach } else { Obstacle::DoesNotApply });
        }
        if opcode == Opcode::Gep && side != Side::Guard {
            self.assume_valid_scale(&term.operands[2], side, integer(operands[2])?);
        } else if opcode.is_division() && side == Side::Right && !self.rewrite.has_divided(term) {
            self.literals.extend(variables(&term.operands[1]));
            let traps = division_traps(opcode, integer(operands[0])?, self.terms.truth(true), integer(operands[1])?);
            self.assume(Assumption::SafeDivisor, &term.operands[1], side, !traps);
        }
        if side != Side::Left && self.is_constant(term) {
            return self.fold(term, side, opcode, flags, &operands);
        }
        let execution = self.apply(term, side, opcode, flags, &operands).ok_or(Obstacle::OutOfReach)?;
        self.faults.push(execution.traps);
        if side == Side::Guard {
            self.faults.push(execution.makes_poison);
        }
        // A gained permission lets later passes change the value. Nor can the reals judge the other fast-math flags.
        let watched = if self.semantics.is_over_reals() { Flags::FAST } else { Flags::REWRITING };
        if side == self.target_side() && self.permission.is_exceeded_by(term, watched) {
            return Ok(SymbolicValue {
                poison: execution.value.poison,
                ..self.semantics.unknown(ty).ok_or(Obstacle::OutOfReach)?
            });
        }
        Ok(execution.value)
    }

    fn assume_valid_scale(&mut self, term: &Term, side: Side, scale: Bits<'t>) {
        self.literals.extend(variables(term));
        let least = scale.number((side == Side::Right).into());
        self.assume(Assumption::ValidScale, term, side, !scale.signed_less(least));
        if side == Side::Right && scale.width() > 32 {
            self.assume(Assumption::ValidScale, term, side, scale.unsigned_less(scale.number(1 << 31)));
        }
    }

    /// Over the reals, an operation is rounded unless the permission says otherwise.
    fn apply(
        &mut self,
        term: &Term,
        side: Side,
        opcode: Opcode,
        flags: &SymbolicFlags<'t>,
        operands: &[SymbolicValue<'t>],
    ) -> Option<Execution<'t>> {
        let ty = self.types[term.ty];
        let mut execution = self.semantics.apply(opcode, flags, ty, operands)?;
        if !self.semantics.is_over_reals() || !opcode.rounds() {
            return Some(execution);
        }
        self.domains.push(!execution.makes_poison);
        if side != Side::Guard && self.permission.is_exact(term) {
            return Some(execution);
        }
        execution.value.data = rounded(&mut self.semantics, opcode, ty, operands)?;
        if side != Side::Guard && side != self.target_side() {
            execution.value.data = relaxed(&mut self.semantics, term, operands, execution.value.data)?;
        }
        Some(execution)
    }

    /// An operation that the engine computes. The folder leaves NaNs and subnormal numbers alone. On the right that
    /// stops the rule, but in a guard the part is merely unknown, and the rest may still decide.
    fn fold(
        &mut self,
        term: &Term,
        side: Side,
        opcode: Opcode,
        flags: &SymbolicFlags<'t>,
        operands: &[SymbolicValue<'t>],
    ) -> Result<SymbolicValue<'t>, Obstacle> {
        let execution = self.with_first_choices(|builder| builder.apply(term, side, opcode, flags, operands));
        let execution = execution.ok_or(Obstacle::OutOfReach)?;
        self.assume(Assumption::ConstantsExist, term, side, !execution.makes_poison);
        // On the right, the divisor is already assumed safe.
        self.conditions.push(!execution.traps);
        if side == Side::Right && !matches!(opcode, Opcode::BitCast | Opcode::Select) {
            for value in operands.iter().chain([&execution.value]) {
                if let Data::Float(float) = value.data {
                    let is_ordinary = !float.number.is(Class::NaN) & !float.number.is(Class::Subnormal);
                    self.assume(Assumption::OrdinaryConstants, term, side, is_ordinary);
                }
            }
        }
        Ok(SymbolicValue { poison: self.terms.truth(false), ..execution.value })
    }

    /// No real is infinite, but every real can be compared with `inf`.
    fn comparison_with_infinity(
        &mut self,
        term: &Term,
        side: Side,
        opcode: Opcode,
    ) -> Result<Option<SymbolicValue<'t>>, Obstacle> {
        let (true, Opcode::FCmp(predicate)) = (self.semantics.is_over_reals(), opcode) else { return Ok(None) };
        let Form::Number(Number::Float(bound)) = term.operands[1].form else { return Ok(None) };
        if bound.is_finite() {
            return Ok(None);
        }
        let outcome = if bound > 0.0 { FloatPredicate::LESS } else { FloatPredicate::GREATER };
        let truth = self.semantics.integer(self.terms.truth(predicate.0 & outcome != 0).to_bit());
        Ok(Some(SymbolicValue { poison: self.term(&term.operands[0], side)?.poison, ..truth }))
    }

    /// The analysis may miss a property that holds. Of a value that it knows, it misses only `fits`.
    fn test(&mut self, test: Test, operand: &Term) -> Result<Bool<'t>, Obstacle> {
        let property = if test == Test::Fits { self.fits(operand)? } else { self.property(test, operand)? };
        let is_seen = test != Test::Fits && self.is_known(operand);
        Ok(if is_seen { property } else { self.terms.unknown_bool() & property })
    }

    fn fits(&mut self, operand: &Term) -> Result<Bool<'t>, Obstacle> {
        let before = self.conditions.len();
        let outcome = self.evaluate(operand, Side::Guard);
        let is_computable = self.terms.all(self.conditions.split_off(before));
        match outcome {
            Ok(outcome) => Ok(is_computable & (self.excuse(operand) | !outcome.faults)),
            Err(Obstacle::DoesNotApply) => Ok(self.terms.truth(false)),
            Err(obstacle) => Err(obstacle),
        }
    }

    fn property(&mut self, test: Test, operand: &Term) -> Result<Bool<'t>, Obstacle> {
        let value = self.evaluate(operand, Side::Guard)?.value;
        let first = self.with_first_choices(|builder| builder.evaluate(operand, Side::Guard))?.value;
        let is_fixed = value.data.same(first.data);
        Ok(match (test, value.data) {
            (Test::PowerOfTwo, Data::Int(bits)) => {
                self.terms.any((0..bits.width()).map(|position| bits.equals(bits.number(1 << position))))
            }
            (Test::NotUndef, _) => value.poison | is_fixed,
            _ => !value.poison & is_fixed,
        })
    }
}
