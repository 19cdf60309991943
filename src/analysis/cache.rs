//! The analyses of one function, each made when it is first asked for.

use std::sync::OnceLock;

use super::control::cfg::Cfg;
use super::control::dominators::Dominators;
use super::control::loops::Loops;
use super::control::points::Points;
use super::control::post_dominators::PostDominators;
use super::uses::Uses;
use super::values::conditions::Conditions;
use super::values::known::{Inputs, Known, Seeds, Solution};
use crate::ir::{Function, Module, Value};

/// It borrows the function, so that no edit can leave it stale.
pub struct FunctionAnalyses<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    cfg: OnceLock<Cfg>,
    dominators: OnceLock<Dominators>,
    post_dominators: OnceLock<PostDominators>,
    loops: OnceLock<Loops>,
    points: OnceLock<Points>,
    conditions: OnceLock<Conditions>,
    known: OnceLock<Solution>,
    uses: OnceLock<Uses>,
}

impl<'a> FunctionAnalyses<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Self {
        Self {
            module,
            function,
            cfg: OnceLock::new(),
            dominators: OnceLock::new(),
            post_dominators: OnceLock::new(),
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

    #[cfg_attr(not(test), allow(dead_code, reason = "the GPU analyses ask of a part of the graph"))]
    pub fn post_dominators(&self) -> &PostDominators {
        self.post_dominators.get_or_init(|| PostDominators::new(self.cfg()))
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
        Known::new(self.inputs(), self.known.get_or_init(|| Solution::new(self.inputs())))
    }

    /// Closer ones of a few values, given `seeds`. They are found anew on each call.
    pub fn known_of(&self, wanted: impl IntoIterator<Item = Value>, seeds: Seeds) -> Known<'_> {
        Known::of_values(self.inputs(), wanted, seeds)
    }

    fn inputs(&self) -> Inputs<'_> {
        let Self { module, function, .. } = *self;
        Inputs { module, function, dominators: self.dominators(), points: self.points(), conditions: self.conditions() }
    }

    pub fn uses(&self) -> &Uses {
        self.uses.get_or_init(|| Uses::new(self.function))
    }
}
