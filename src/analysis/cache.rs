//! The analyses of one function, each made when it is first asked for.

use std::sync::OnceLock;

use super::control::cfg::Cfg;
use super::control::dominators::Dominators;
use super::control::loops::Loops;
use super::control::points::Points;
use super::uses::Uses;
use super::values::conditions::Conditions;
use super::values::known::{Fixpoint, Known, Prerequisites, Seeds};
use crate::ir::{Function, InstId, Module, Value};

/// It borrows the function, so that no edit can leave it stale.
pub struct FunctionAnalyses<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    cfg: OnceLock<Cfg>,
    dominators: OnceLock<Dominators>,
    loops: OnceLock<Loops>,
    points: OnceLock<Points>,
    conditions: OnceLock<Conditions>,
    known: OnceLock<Fixpoint>,
    uses: OnceLock<Uses>,
}

impl<'a> FunctionAnalyses<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Self {
        Self {
            module,
            function,
            cfg: OnceLock::new(),
            dominators: OnceLock::new(),
            loops: OnceLock::new(),
            points: OnceLock::new(),
            conditions: OnceLock::new(),
            known: OnceLock::new(),
            uses: OnceLock::new(),
        }
    }

    pub fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::new(self.function))
    }

    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self.cfg()))
    }

    pub fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(self.cfg(), self.dominators()))
    }

    pub fn points(&self) -> &Points {
        self.points.get_or_init(|| Points::new(self.function, self.cfg(), self.dominators()))
    }

    pub fn conditions(&self) -> &Conditions {
        let find = || Conditions::new(self.module, self.function, self.cfg(), self.dominators(), self.points());
        self.conditions.get_or_init(find)
    }

    /// The ranges and known bits of all values.
    pub fn known(&self) -> Known<'_> {
        Known::new(self.prerequisites(), self.known.get_or_init(|| Fixpoint::new(self.prerequisites())))
    }

    /// Closer ones of a few values, given `seeds`. They are found anew on each call.
    pub fn known_of(&self, wanted: impl IntoIterator<Item = Value>, seeds: Seeds) -> Known<'_> {
        Known::of_values(self.prerequisites(), wanted, seeds)
    }

    fn prerequisites(&self) -> Prerequisites<'_> {
        let Self { module, function, .. } = *self;
        Prerequisites {
            module,
            function,
            dominators: self.dominators(),
            points: self.points(),
            conditions: self.conditions(),
        }
    }

    /// Whether both are reachable, and `first` is `second` or is on every path to it.
    pub fn runs_before(&self, first: InstId, second: InstId) -> bool {
        let positions = self.uses().position(first).zip(self.uses().position(second));
        positions.is_some_and(|(a, b)| self.dominators().dominates(a.0, b.0) && (a.0 != b.0 || a.1 <= b.1))
    }

    pub fn uses(&self) -> &Uses {
        self.uses.get_or_init(|| Uses::new(self.function))
    }
}
