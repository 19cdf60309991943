//! Loops that take a slice apart, as Rust's `chunks` does.
//!
//! ```c
//! for (left = total; left != 0; left -= length) {
//!   length = min(size, left);
//! ```
//!
//! Only the last chunk can be short. The chunks of a matrix are its rows, so `size` is assumed to divide `total`. Then
//! `length` is `size` throughout, and there are `total / size` iterations. Under `zip`, chunk `i` has the length
//! `min(size, total - i * size)`, which is likewise assumed to be `size`.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::{Assumption, Premises, Recurrence};
use super::polynomial::Polynomial;
use crate::analysis::values::implied::Comparison;
use crate::ir::{Inst, InstId, IntPredicate, Opcode, Value};

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// The number of chunks, if the loop whose one exit test is `test` has this form. Their length is noted.
    pub(super) fn count_chunks(
        &mut self,
        level: usize,
        test: Comparison,
        premises: &mut Premises,
    ) -> Option<Polynomial> {
        let (length, total, size) = self.as_chunks(level, test)?;
        let (outer, bits) = (self.region.loops[level].outer(), self.bits(total)?);
        let forms = [self.at(total, outer)?, self.at(size, outer)?].map(|form| form.unwrapped(bits, true));
        let [total, size] = [self.linearized(&forms[0].value)?, self.linearized(&forms[1].value)?];
        // A constant size is that of a block, which need not divide anything.
        if total.has_counters() || size.has_counters() || size.as_constant().is_some() {
            return None;
        }
        let count = self.steps_in(total.clone(), size.clone(), level, premises)?;
        let rest = self.linearized(&total.plus(-1, &size.times(&count)?)?)?;
        for form in &forms {
            premises.rely_on(form, outer, false);
        }
        premises.assume(Assumption { max: 0, ..Assumption::not_negative(rest, outer) });
        self.settle(length, Recurrence::exactly(size));
        Some(count)
    }

    /// `size`, if `inst` is `min(size, total - i * size)`.
    pub(super) fn chunk_length(&mut self, inst: &Inst, chain: u32) -> Option<Recurrence> {
        let (Some(Opcode::UMin), &[a, b]) = (inst.opcode(), &inst.operands[..]) else { return None };
        let bits = self.bits(a)?;
        let mut sides = [self.form(a, chain)?, self.form(b, chain)?].map(|form| form.unwrapped(bits, false));
        sides.sort_by_key(|side| side.value.has_counters());
        let [size, left] = sides;
        let loss = left.value.slope(left.value.counters().max()?).scaled(-1)?;
        let is_row = loss == size.value && loss.as_constant().is_none() && !loss.has_counters();
        (is_row && self.is_closed(&size) && self.is_closed(&left)).then(|| size.not_above(left))?
    }

    /// The instruction that gives a chunk's length, with `total` and `size`.
    fn as_chunks(&self, level: usize, test: Comparison) -> Option<(InstId, Value, Value)> {
        let (analyses, own, left) = (self.region.analyses, &self.region.loops[level], test.left);
        let phi = left.as_inst().filter(|&phi| self.region.loop_of_phi(phi) == Some(level))?;
        let operands = |value, opcode| {
            let inst = analyses.function.definition(value).filter(|inst| inst.opcode() == Some(opcode))?;
            <[Value; 2]>::try_from(&inst.operands[..]).ok()
        };
        let [before, length] = operands(self.incoming(phi, own.latch)?, Opcode::Sub)?;
        let [a, b] = operands(length, Opcode::UMin)?;
        // In the header it would also be computed once nothing is left.
        let length = length.as_inst().filter(|id| !analyses.function[own.header].insts.contains(id))?;
        let ends_at_zero = test.predicate == IntPredicate::Ne && test.right.as_int() == Some(0) && !own.is_rotated();
        let size = if a == left { Some(b) } else { (b == left).then_some(a) };
        Some((length, self.incoming(phi, own.entering)?, size?)).filter(|_| ends_at_zero && before == left)
    }
}
