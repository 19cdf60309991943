//! How much search a function may have. A step is one e-node of a plain nest, or other work that takes about as long.

use super::cost::Machine;
use super::model::Nest;
use crate::ir::Function;

/// For the checks and the run-time test of one plan, and for each instruction that LLVM must then compile.
const PLAN_STEPS: usize = 2000;
const COMPILE_STEPS: f64 = 10.0;
/// A node takes a step for each so many accesses of its nest, all of which are compared and priced.
const ACCESSES_PER_STEP: usize = 16;
/// No search is started with less.
const LEAST_STEPS: usize = 200;

pub fn steps_per_node(nest: &Nest) -> usize {
    nest.statements.iter().map(|statement| statement.accesses.len()).sum::<usize>().div_ceil(ACCESSES_PER_STEP).max(1)
}

pub struct Allowance {
    left: usize,
}

impl Allowance {
    /// The module's steps are shared out in advance among its `nested` functions with nests, so that no function's
    /// result depends on how far the others have got.
    pub fn new(machine: &Machine, function: &Function, nested: usize) -> Self {
        let share = (machine.module_steps / nested.max(1) as f64).min(machine.function_steps);
        Self { left: (share + machine.instruction_steps * function.insts.len() as f64) as usize }
    }

    pub fn is_spent(&self) -> bool {
        self.left < LEAST_STEPS
    }

    /// The steps for a nest that may get `speed_up` times as fast. `None` if it is not worth a search.
    pub fn for_gain(&self, machine: &Machine, speed_up: f64) -> Option<usize> {
        if machine.least_gain == 0.0 {
            return Some(self.left);
        }
        let surplus = speed_up * (1.0 - machine.least_gain) - 1.0;
        Some(self.left.min((machine.gain_steps * surplus) as usize)).filter(|&steps| steps >= LEAST_STEPS)
    }

    pub fn spend(&mut self, steps: usize) {
        self.left = self.left.saturating_sub(steps);
    }

    pub fn spend_on_plan(&mut self, instructions: f64) {
        self.spend(PLAN_STEPS.saturating_add((COMPILE_STEPS * instructions) as usize));
    }
}
