//! An equality-saturation optimizer for LLVM 22 IR.
//!
//! An [`Optimizer`] lifts each function of a module into an e-graph, grows it with a [`RuleSet`],
//! extracts the cheapest equivalent under a [`CostModel`], and edits the module to match.
//!
//! ```
//! use eqopt::{Optimizer, Options, RuleSet, inkwell::context::Context, llvm};
//!
//! let ir = "define i32 @f(i32 %a, i32 %b) {
//!     %mixed = xor i32 %a, %b
//!     %back = xor i32 %mixed, %b
//!     ret i32 %back
//! }";
//! let context = Context::create();
//! let module = llvm::read(&context, "example.ll", ir.as_bytes())?.module;
//!
//! let mut rules = RuleSet::new();
//! rules.add_text("mine", "(refine xor-cancel (xor (xor ?a ?b) ?b) ?a)")?;
//! let report = Optimizer::new(&rules, Options::default())?.run(&module)?;
//!
//! assert!(module.to_string().contains("ret i32 %a"));
//! assert_eq!(report.changed_functions().collect::<Vec<_>>(), ["f"]);
//! # Ok::<(), eqopt::Error>(())
//! ```
//!
//! # Where to find what
//!
//! | To | Use | Example |
//! |---|---|---|
//! | Read, prepare and write a module | [`llvm`] | |
//! | Optimize it | [`Optimizer::run`], which gives a [`Report`] | `optimize` |
//! | Lift one function and look at its e-graph | [`scalar::Snapshot`], [`scalar::FunctionGraph`] | `inspect` |
//! | Add rules from text, and prove them | [`RuleSet::add_text`], [`prove`] | `text_rules` |
//! | Add an [`egg::Rewrite`] | [`RuleSet::add_rewrite`] | `egg_rewrites` |
//! | Offer a candidate, or ask what was shown equal | [`scalar::FunctionGraph::add`] and what follows it | `candidates` |
//! | Bring prices | [`CostModel::from_text`], [`CostModel::with_prices`] | `cost_model` |
//! | Bring an extractor | [`extract::Extractor`], [`Options::extractor`] | `extractor` |
//! | Work on several threads | [`scalar::FunctionGraph`] is `Send`, and [`Optimizer`] is `Sync` | `threads` |
//! | Find out why a rule did or did not fire | [`explain`] | |
//! | Keep e-graphs, and compare extractors on them | [`capture`], [`compare`] | |
//!
//! `cargo run --example NAME` runs an example. The library returns typed errors and prints nothing. It re-exports
//! [`egg`] and [`inkwell`], so that their versions match.

mod analysis;
pub mod capture;
pub mod compare;
mod cost;
mod egraph;
mod error;
pub mod explain;
pub mod extract;
mod families;
mod hints;
mod ir;
mod isl;
pub mod llvm;
mod options;
mod plan;
pub mod prove;
pub mod report;
mod rules;
pub mod scalar;

use std::time::Instant;

pub use cost::CostModel;
pub use error::{Diagnostic, Error, FrameOverflow, ReachedVariable};
pub use options::Options;
pub use report::Report;
pub use rules::{Rule, RuleKind, RuleSet};
pub use {egg, inkwell};

use capture::{Capture, Recorder, RoundRecorder};
use families::{Context, Family};

/// Compiled rules and settings, for any number of modules.
pub struct Optimizer {
    /// Those that have rules.
    families: Vec<Box<dyn Family>>,
    options: Options,
}

impl Optimizer {
    /// Compiles `rules`.
    pub fn new(rules: &RuleSet, options: Options) -> Result<Self, Error> {
        let mut families = families::all();
        families.retain(|family| rules.iter().any(|rule| rule.family() == family.name()));
        for family in &mut families {
            let name = family.name();
            for rule in rules.iter().filter(|rule| rule.family() == name) {
                family.add_rule(rule).map_err(|fault| Error::Rules(rule.diagnose(fault)))?;
            }
        }
        Ok(Self { families, options })
    }

    /// Optimizes `module` in place, on the current rayon pool, and verifies the result.
    ///
    /// The module must be valid, as [`llvm::read`] ensures. The result does not depend on the number
    /// of threads. After an [`Error::Internal`] the module may be half edited; other errors leave it as it was.
    pub fn run(&self, module: &inkwell::module::Module<'_>) -> Result<Report, Error> {
        self.run_announced(module, |_| ())
    }

    /// Like [`run`](Self::run), but calls `before_edit` just before `module` is first edited, if it is.
    ///
    /// A host that must survive an internal error can make its backup there. It may add to `module`, but no more.
    pub fn run_announced(
        &self,
        module: &inkwell::module::Module<'_>,
        before_edit: impl FnOnce(&Report),
    ) -> Result<Report, Error> {
        let snapshot = llvm::Snapshot::take(module);
        let mut copy = snapshot.module();
        let report = self.run_rounds(module, &mut copy, None)?;
        if snapshot.differs_from(&copy) {
            before_edit(&report);
            snapshot.apply(&copy)?;
            llvm::verify(module)?;
        }
        Ok(report)
    }

    /// Does the work of [`run`](Self::run) without editing `module`, and keeps the e-graphs that it
    /// extracts from: all of them, or those that concern `function`.
    pub fn capture(&self, module: &inkwell::module::Module<'_>, function: Option<&str>) -> Result<Capture, Error> {
        let mut copy = llvm::Snapshot::take(module).module();
        function.map(|name| require_definition(&copy, name)).transpose()?;
        let recorder = Recorder::new(function);
        let report = self.run_rounds(module, &mut copy, Some(&recorder))?;
        Ok(recorder.finish(report))
    }

    fn run_rounds(
        &self,
        input: &inkwell::module::Module<'_>,
        module: &mut ir::Module,
        recorder: Option<&Recorder<'_>>,
    ) -> Result<Report, Error> {
        let rehearsal = llvm::Rehearsal::of_openmp_device(input);
        self.options.only_functions.iter().try_for_each(|name| require_definition(module, name))?;
        let costs = self.options.costs.resolve(module, self.options.cpu.as_deref());
        let (target, hints) = (costs.target.name().to_owned(), hints::hints(module));
        let mut report =
            Report { format: 1, target, functions: module.definitions().count(), hints, rounds: Vec::new() };
        let mut settled = vec![Vec::new(); self.families.len()];
        for (position, &name) in families::ROUNDS.iter().enumerate() {
            let Some(index) = self.families.iter().position(|family| family.name() == name) else { continue };
            let start = Instant::now();
            let recorder =
                recorder.map(|recorder| RoundRecorder { recorder, family: name, round: report.rounds.len() });
            let (options, rehearsal) = (&self.options, rehearsal.as_ref());
            let is_unrehearsed = rehearsal.is_some() && name != "globalize";
            let reserved = &if is_unrehearsed { families::undecided(module) } else { Vec::new() };
            if name == "scalar" && settled[index].is_empty() && !reserved.is_empty() {
                report.hints.push(hints::on_undecided(reserved.len()));
            }
            let context = Context { options, costs: &costs, settled: &settled[index], recorder, rehearsal, reserved };
            let round = self.families[index].run(module, &context)?;
            report.rounds.push(report::Round {
                family: name.to_owned(),
                ms: families::milliseconds_since(start),
                ..round
            });
            if families::ROUNDS[position + 1..].contains(&name) {
                settled[index] = module.functions.raw.clone();
            }
        }
        Ok(report)
    }
}

fn require_definition(module: &ir::Module, wanted: &str) -> Result<(), Error> {
    let names = || module.definitions().map(|(_, function)| function.name.as_str());
    if names().any(|name| name == wanted) {
        Ok(())
    } else {
        Err(Error::unknown("function definition", wanted, names()))
    }
}

impl std::fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Optimizer").field("options", &self.options).finish_non_exhaustive()
    }
}
