//! A comparison as the sign of one polynomial: `i < n` holds where `n - i - 1` is not negative.

use super::evolution::{Invariants, MAX_CHAIN, ScalarEvolution};
use super::form::{Recurrence, Scope};
use super::parameter::Parameter;
use crate::analysis::values::implied::{Comparison, Form, implied};
use crate::ir::{IntPredicate, Opcode, Type, Value};

/// The most parts of a condition that are read.
const MAX_PARTS: usize = 8;
/// How many pointers, each an offset from the next, are tried as a common base.
const MAX_BASES: usize = 3;

/// A comparison that holds where `form` is not negative, or with `is_nonzero` where it is not zero.
pub struct Gap {
    pub form: Recurrence,
    pub is_nonzero: bool,
}

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// The gaps that all hold exactly where `condition`, used in `scope`, is `holds`. The length of a row that it
    /// compares with is taken to be uniform.
    pub fn gaps(&mut self, condition: Value, holds: bool, scope: Scope) -> Option<Vec<Gap>> {
        let mut gaps = Vec::new();
        for comparison in self.comparisons(condition, holds)?.into_iter().rev() {
            let predicates = match comparison.predicate {
                IntPredicate::Eq => vec![IntPredicate::Sle, IntPredicate::Sge],
                other => vec![other],
            };
            for predicate in predicates {
                let mut gap = self.gap(Comparison { predicate, ..comparison }, scope)?;
                if !self.is_closed(&gap.form) {
                    return None;
                } else if let Some(affine) = self.linearized(&gap.form.value) {
                    gap.form.value = affine;
                }
                gaps.push(gap);
            }
        }
        Some(gaps)
    }

    /// The comparisons that together say that `condition` is `holds`.
    pub fn comparisons(&self, condition: Value, holds: bool) -> Option<Vec<Comparison>> {
        let mut comparisons = Vec::new();
        for (count, part) in implied(condition, holds, |value| self.region.visible(value)).enumerate() {
            match part.form {
                _ if count == MAX_PARTS => return None,
                Form::Comparison(comparison) => match self.as_conjunction(comparison) {
                    Some([a, b]) => {
                        comparisons.extend([self.comparisons(a, true)?, self.comparisons(b, true)?].concat())
                    }
                    None => comparisons.push(comparison),
                },
                Form::Compound => {}
                Form::Opaque if part.value == Value::int(Type::I1, part.holds.into()) => {}
                Form::Opaque => return None,
            }
        }
        Some(comparisons)
    }

    /// The two conditions of C's `(i < n) & (i < m)`, which computes in `int`.
    fn as_conjunction(&self, comparison: Comparison) -> Option<[Value; 2]> {
        let of = |value, opcode| self.region.visible(value).filter(|inst| inst.opcode() == Some(opcode));
        let truth =
            |value| of(value, Opcode::ZExt).map(|cast| cast.operands[0]).filter(|&own| self.type_of(own) == Type::I1);
        let is_test = comparison.predicate == IntPredicate::Ne && comparison.right.as_int() == Some(0);
        let both = of(comparison.left, Opcode::And).filter(|_| is_test)?;
        Some([truth(both.operands[0])?, truth(both.operands[1])?])
    }

    /// It may have placeholders.
    pub(super) fn gap(&mut self, comparison: Comparison, scope: Scope) -> Option<Gap> {
        use IntPredicate::*;
        let Comparison { predicate, left, right, .. } = comparison;
        self.reads_bound = true;
        let sides = [left, right].map(|side| self.open_at(side, scope));
        self.reads_bound = false;
        let [Some(first), Some(second)] = sides else { return None };
        let sides = [first, second];
        let [left, right] = match self.bits(left) {
            Some(bits) => sides.map(|side| side.unwrapped(bits, predicate.is_signed() || predicate == Ne)),
            None => self.offsets(sides, predicate, self.address_bits(left)?, scope)?,
        };
        let mut form = match predicate {
            Eq => return None,
            Ne | Ugt | Uge | Sgt | Sge => left.plus(-1, right, true)?,
            Ult | Ule | Slt | Sle => right.plus(-1, left, true)?,
        };
        form.value = form.value.offset(-i64::from(matches!(predicate, Ugt | Sgt | Ult | Slt)))?;
        Some(Gap { form, is_nonzero: predicate == Ne })
    }

    /// Integers that compare as two addresses do.
    fn offsets(
        &mut self,
        sides: [Recurrence; 2],
        predicate: IntPredicate,
        bits: u32,
        scope: Scope,
    ) -> Option<[Recurrence; 2]> {
        let is_unordered = predicate == IntPredicate::Ne;
        let sides = match self.on_one_base(sides.clone()) {
            Some(sides) => sides,
            None if is_unordered => self.by_distance(sides, scope?)?,
            None => return None,
        };
        // Addresses are in the order of their offsets only within one object.
        let is_ordered = !predicate.is_signed() && sides.iter().all(|side| side.inbounds);
        (is_unordered || is_ordered).then(|| sides.map(|side| side.based_on(None).unwrapped(bits, true)))
    }

    /// Two addresses as offsets from the same pointer.
    fn on_one_base(&mut self, [left, right]: [Recurrence; 2]) -> Option<[Recurrence; 2]> {
        let (lefts, rights) = (self.spellings(left), self.spellings(right));
        lefts.into_iter().find_map(|left| {
            let right = rights.iter().find(|right| self.share_base(right, &left))?;
            Some([left, right.clone()])
        })
    }

    /// An address as an offset from its base, from the base of that, and so on.
    fn spellings(&mut self, address: Recurrence) -> Vec<Recurrence> {
        let unfold = |address: &Recurrence| {
            let base =
                address.base.filter(|&base| self.region.definition(base).is_none() && address.lookups.is_empty())?;
            let gep = self.region.visible(base)?.as_gep()?;
            self.advance(address.clone().based_on(Some(gep.base)), gep, &mut |this, index| this.form(index, MAX_CHAIN))
        };
        std::iter::successors(Some(address), unfold).take(MAX_BASES).collect()
    }

    /// An iterator and its end, with the number of steps between their bases as a parameter.
    fn by_distance(&mut self, mut sides: [Recurrence; 2], level: usize) -> Option<[Recurrence; 2]> {
        let moving = sides.iter().position(|side| side.value.counters().any(|counter| counter == level))?;
        let step = sides[moving].value.slope(level).as_constant()?.abs();
        let (start, end) = (&sides[moving], &sides[1 - moving]);
        let parameter = if !self.is_closed(start) || !self.is_closed(end) {
            return None;
        } else if start.lookups.is_empty() && end.lookups.is_empty() {
            Parameter::Distance { from: start.base?, to: end.base?, step }
        } else {
            let dividend = self.uniform_distance(start, end)?.parameters().next()?;
            Parameter::Quotient { dividend, divisor: step }
        };
        sides[1 - moving].value = end.value.plus(step, &self.symbol(parameter))?;
        Some(sides)
    }
}
