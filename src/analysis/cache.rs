//! The analyses of one function, each made when it is first asked for.

use std::sync::OnceLock;

use super::control::cfg::Cfg;
use super::control::dominators::Dominators;
use super::control::loops::Loops;
use super::uses::Uses;
use crate::ir::{Function, Module};

/// It borrows the function, so that no edit can leave it stale.
pub struct FunctionAnalyses<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    cfg: OnceLock<Cfg>,
    dominators: OnceLock<Dominators>,
    loops: OnceLock<Loops>,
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

    pub fn uses(&self) -> &Uses {
        self.uses.get_or_init(|| Uses::new(self.function))
    }
}
