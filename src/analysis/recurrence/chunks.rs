//! Loops that take a slice apart, as Rust's `chunks` does.
//!
//! ```c
//! for (left = total; left != 0; left -= length) {
//!   length = min(size, left);
//! ```
//!
//! Only the last chunk can be short. The chunks of a matrix are its rows, so `size` is assumed to divide `total`. Then
//! `length` is `size` throughout, and there are `total / size` iterations.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::{Assumption, Premises, Recurrence};
use super::parameter::Parameter;
use super::polynomial::Polynomial;
use crate::analysis::values::implied::Comparison;
use crate::ir::{InstId, IntPredicate, Opcode, Value};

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
        let count = self.symbol(Parameter::Steps([total.clone(), size.clone()]));
        let (rest, past_one) = (self.linearized(&total.plus(-1, &size.times(&count)?)?)?, size.offset(-1)?);
        for form in &forms {
            premises.rely_on(form, outer, false);
        }
        premises.assume(Assumption::not_negative(total, outer));
        premises.assume(Assumption::not_negative(past_one, outer));
        premises.assume(Assumption { max: 0, ..Assumption::not_negative(rest, outer) });
        self.settle(length, Recurrence::exactly(size));
        Some(count)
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
