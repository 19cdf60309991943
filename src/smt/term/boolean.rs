//! Truth values, equality and choice.

use std::ops::{BitAnd, BitOr, Not};

use smallvec::SmallVec;

use super::graph::{Term, Terms};
use super::op::Op;
use super::sort::Sort;

pub enum BoolSort {}

pub type Bool<'t> = Term<'t, BoolSort>;

impl Terms {
    pub fn truth(&self, truth: bool) -> Bool<'_> {
        self.make(Op::Constant(truth.into()), Sort::Bool, &[])
    }

    pub fn unknown_bool(&self) -> Bool<'_> {
        self.unknown(Sort::Bool)
    }

    pub fn all<'t>(&'t self, conditions: impl IntoIterator<Item = Bool<'t>>) -> Bool<'t> {
        self.connect(Op::And, true, conditions)
    }

    pub fn any<'t>(&'t self, conditions: impl IntoIterator<Item = Bool<'t>>) -> Bool<'t> {
        self.connect(Op::Or, false, conditions)
    }

    fn connect<'t>(&'t self, op: Op, neutral: bool, conditions: impl IntoIterator<Item = Bool<'t>>) -> Bool<'t> {
        let mut open = SmallVec::<[Bool<'t>; 4]>::new();
        let mut decisive = None;
        for condition in conditions {
            condition.assert_in(self);
            match condition.as_constant() {
                None => open.push(condition),
                Some(truth) if truth != neutral => decisive = Some(condition),
                Some(_) => {}
            }
        }
        if let Some(decisive) = decisive {
            return decisive;
        }
        open.sort_unstable_by_key(|condition| condition.id());
        open.dedup();
        match open[..] {
            [] => self.truth(neutral),
            [only] => only,
            _ => {
                let operands: SmallVec<[_; 4]> = open.iter().map(|condition| condition.id()).collect();
                self.make(op, Sort::Bool, &operands)
            }
        }
    }
}

impl<'t> Bool<'t> {
    /// Its value, if that is plain from its structure.
    pub fn as_constant(self) -> Option<bool> {
        if let Op::Constant(bit) = self.op() { Some(bit == 1) } else { None }
    }

    pub fn is_true(self) -> bool {
        self.as_constant() == Some(true)
    }

    pub fn is_false(self) -> bool {
        self.as_constant() == Some(false)
    }

    #[track_caller]
    pub fn ite<K>(self, then: Term<'t, K>, otherwise: Term<'t, K>) -> Term<'t, K> {
        then.assert_in(self.terms());
        then.assert_matches(otherwise);
        match self.as_constant() {
            Some(true) => then,
            Some(false) => otherwise,
            None if then == otherwise => then,
            None => self.terms().make(Op::Ite, then.sort(), &[self.id(), then.id(), otherwise.id()]),
        }
    }
}

impl<'t, K> Term<'t, K> {
    /// Identity. So of floats, the two zeros differ and the NaN equals itself.
    #[track_caller]
    pub fn equals(self, other: Self) -> Bool<'t> {
        if self == other { self.terms().truth(true) } else { self.binary(Op::Equal, other, Sort::Bool) }
    }

    #[track_caller]
    pub fn differs(self, other: Self) -> Bool<'t> {
        !self.equals(other)
    }
}

impl Not for Bool<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.as_constant() {
            Some(truth) => self.terms().truth(!truth),
            None => self.unary(Op::Not, Sort::Bool),
        }
    }
}

impl BitAnd for Bool<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.terms().all([self, other])
    }
}

impl BitOr for Bool<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.terms().any([self, other])
    }
}
