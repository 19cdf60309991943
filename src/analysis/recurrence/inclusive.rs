//! Loops up to and including a bound that may be the greatest number of its type, as Rust's `first..=last` is.
//!
//! ```c
//! for (i = first, done = false; !done && i <= last; done = i >= last, i = done ? i : i + 1)
//! ```
//!
//! Among numbers that do not wrap, that is `for (i = first; i <= last; i++)`. The two differ only in what `i` and `done`
//! are once the loop has ended, so nothing may read them then.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::Recurrence;
use super::polynomial::Polynomial;
use crate::analysis::values::implied::{Comparison, Form, implied};
use crate::ir::{InstId, IntPredicate, Op, Opcode, Type, Value};

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// `i <= last`, if the loop that goes on where `condition` is `holds` has this form. The step of `i` is noted.
    pub(super) fn inclusive_test(&mut self, level: usize, condition: Value, holds: bool) -> Option<Comparison> {
        let (own, region) = (&self.region.loops[level], &self.region);
        let parts = implied(condition, holds, |value| region.visible(value)).filter(|part| part.form != Form::Compound);
        let [flag, bound] = <[_; 2]>::try_from(Vec::from_iter(parts.take(3))).ok()?;
        let (Form::Opaque, false, Form::Comparison(test)) = (flag.form, flag.holds, bound.form) else { return None };
        let phi = |value: Value| value.as_inst().filter(|&id| region.loop_of_phi(id) == Some(level));
        let (done, counter) = (phi(flag.value)?, phi(test.left).or(phi(test.right))?);
        let starts_undone = self.incoming(done, own.entering)? == Value::int(Type::I1, 0);
        if own.is_rotated() || !starts_undone || !self.only_steers(level) {
            return None;
        }

        let (next_done, next) = (self.incoming(done, own.latch)?, self.incoming(counter, own.latch)?);
        let (choice, stays_if) = self.stalling_step(counter, next)?;
        let past_end = self.margin(test, test, level)?.scaled(-1)?;
        for (condition, holds) in [(next_done, true), (choice, stays_if)] {
            let [at_end] = self.comparisons(condition, holds)?[..] else { return None };
            if self.margin(at_end, test, level)? != past_end {
                return None;
            }
        }
        let own = self.open_phis.get(&counter)?.value.clone();
        let last = own.plus(-1, &past_end)?;
        if last.counters().any(|other| other == level) || self.has_placeholder(&last) {
            return None;
        }
        self.steps.insert(counter, Recurrence { exact: false, ..Recurrence::exactly(Polynomial::constant(1)) });
        Some(test)
    }

    /// The form that is not negative where an order holds, if that has the operands and the signedness of `like`.
    fn margin(&mut self, order: Comparison, like: Comparison, level: usize) -> Option<Polynomial> {
        let is_shared = |side: Value| side == like.left || side == like.right || side.as_int().is_some();
        let is_alike = order.predicate != IntPredicate::Ne
            && order.predicate.is_signed() == like.predicate.is_signed()
            && is_shared(order.left)
            && is_shared(order.right);
        Some(self.gap(order, Some(level)).filter(|_| is_alike)?.form.value)
    }

    /// If `next` is `counter` or one more: the condition that chooses, and its value where the counter stays.
    fn stalling_step(&self, counter: InstId, next: Value) -> Option<(Value, bool)> {
        let (next, own) = (self.region.visible(next)?, Value::from(counter));
        let is_successor = |value| {
            let sum = self.region.visible(value).filter(|sum| sum.opcode() == Some(Opcode::Add));
            sum.is_some_and(|sum| sum.operands[..] == [own, Value::int(sum.ty, 1)])
        };
        match (next.opcode()?, &next.operands[..]) {
            (Opcode::Select, &[test, yes, no]) if yes == own && is_successor(no) => Some((test, true)),
            (Opcode::Select, &[test, yes, no]) if no == own && is_successor(yes) => Some((test, false)),
            (Opcode::Add, &[first, step]) if first == own => {
                let test = self.region.visible(step).filter(|cast| cast.opcode() == Some(Opcode::ZExt))?.operands[0];
                (self.type_of(test) == Type::I1).then_some((test, false))
            }
            _ => None,
        }
    }

    /// Whether the header has no effect, and only such of its phis are read after the loop as its test does not use.
    fn only_steers(&self, level: usize) -> bool {
        let (analyses, own) = (self.region.analyses, &self.region.loops[level]);
        let (function, uses) = (analyses.function, analyses.uses());
        let places = |id: InstId| uses.of(id.into()).iter().filter_map(|used| uses.position(used.user)).map(|it| it.0);
        let is_tested = |id: InstId| {
            let header = function[own.header].insts.iter().map(|&other| &function[other]);
            header.filter(|inst| inst.op != Op::Phi).any(|inst| inst.operands.contains(&id.into()))
        };
        function[own.header].insts.iter().all(|&id| match function[id].op {
            Op::Phi if !is_tested(id) => true,
            Op::Phi | Op::Pure(_) | Op::Br => places(id).all(|block| analyses.loops().contains(own.id, block)),
            _ => false,
        })
    }
}
