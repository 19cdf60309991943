//! Whether a rule that the cost model likes is worth having: by its price in e-nodes, by `llc`, and on functions that
//! the search has not seen.

use inkwell::context::Context;

use super::budget::Budget;
use super::findings::{Gain, Objection};
use super::measure::{CompiledRules, Effect, InputFunction, Inputs};
use super::pair::Pair;
use crate::llvm;

/// The e-nodes that a unit of cost is worth.
const NODES_PER_GAIN: f64 = 40.0;
/// The most functions of a module that go to `llc` for one rule. They are the smallest.
const MAX_COMPILED: usize = 48;
/// The work of `llc` for each instruction that it makes.
const WORK_PER_INSTRUCTION: usize = 500;

/// A rule's gain on the searched functions and on those held out.
pub struct Trial<'a> {
    pub inputs: &'a Inputs,
    pub old: &'a CompiledRules,
    pub new: &'a CompiledRules,
    pub budget: &'a Budget,
}

impl Trial<'_> {
    /// `effects` are those on the searched functions, and on the others. Gives the gains in that order.
    /// `pair` is the rule's example, if that can be judged alone.
    pub fn judge(&self, pair: Option<&Pair>, effects: [Effect<'_>; 2]) -> Result<[Gain; 2], Objection> {
        let [searched, held_out] = effects.each_ref().map(|effect| effect.gain);
        if (searched.nodes + held_out.nodes) as f64 > NODES_PER_GAIN * (searched.cost + held_out.cost).max(1.0) {
            return Err(Objection::Growth);
        } else if held_out.is_loss() {
            return Err(Objection::HeldOut);
        }
        // In a list of cases, any cheaper form is wanted. In a program, one that `llc` finds anyway only stirs up its
        // allocation of registers, and then gains or loses by chance.
        let least = i64::from(self.inputs.holds_some_out());
        let count = |text: &String| self.instructions(text.as_bytes(), None).map(|count| count as i64);
        let saved_alone = pair.and_then(|pair| Some(count(&pair.source)? - count(&pair.target)?));
        if saved_alone.is_some_and(|saved| saved < least) {
            return Err(Objection::MachineCode);
        }
        let [searched, held_out] =
            effects.map(|effect| Gain { instructions: self.saved(effect.changed), ..effect.gain });
        if searched.instructions.is_some_and(|saved| saved < least) {
            Err(Objection::MachineCode)
        } else if held_out.instructions.is_some_and(|saved| saved < if pair.is_some() { 0 } else { least }) {
            Err(Objection::HeldOut)
        } else {
            Ok([searched, held_out])
        }
    }

    /// The machine instructions that the new rule saves in `functions`, unless `llc` cannot tell.
    fn saved(&self, functions: Vec<&InputFunction>) -> Option<i64> {
        let of_module = |functions: &[&InputFunction]| {
            let mut functions = functions.to_vec();
            functions.sort_by_key(|function| function.graph.egraph().number_of_classes());
            let names = Vec::from_iter(functions.iter().take(MAX_COMPILED).map(|function| function.graph.name()));
            let bitcode = llvm::extract_functions(&self.inputs.modules[functions[0].module].bitcode, &names).ok()?;
            let count = |rules| self.instructions(&bitcode, Some(rules)).map(|count| count as i64);
            let (before, after) = rayon::join(|| count(self.old), || count(self.new));
            Some(before? - after?)
        };
        functions.chunk_by(|a, b| a.module == b.module).map(of_module).sum()
    }

    fn instructions(&self, module: &[u8], rules: Option<&CompiledRules>) -> Option<usize> {
        let context = Context::create();
        let module = llvm::read(&context, "discovery", module).ok()?.module;
        rules.map(|rules| rules.optimizer.run(&module)).transpose().ok()?;
        let count = llvm::machine_instructions(&module, self.old.options.cpu.as_deref()).ok()?;
        self.budget.count(WORK_PER_INSTRUCTION * count);
        Some(count)
    }
}
