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
//! | Check that one function refines another | [`verify`] | |
//! | Find the rules that some modules lack | [`discover::Discovery`] | `discover` |
//! | Add an [`egg::Rewrite`] | [`RuleSet::add_rewrite`] | `egg_rewrites` |
//! | Offer a candidate, or ask what was shown equal | [`scalar::FunctionGraph::add`] and what follows it | `candidates` |
//! | Bring prices | [`CostModel::from_text`], [`CostModel::with_prices`] | `cost_model` |
//! | Bring an extractor | [`extract::Extractor`], [`Options::extractor`] | `extractor` |
//! | Grow larger graphs | [`Options::max_nodes`] and what follows it | |
//! | Work on several threads | [`scalar::FunctionGraph`] is `Send`, and [`Optimizer`] is `Sync` | `threads` |
//! | Find out why a rule did or did not fire | [`explain`] | |
//! | Give a loop nest a schedule of your choice | [`ForcedSchedule`] | |
//! | Find the bank conflicts of GPU kernels | [`banks`], [`BlockShape`] | |
//! | Print or verify the module after each of the [`rounds`] | [`Options::inspection`] | |
//! | Keep e-graphs, and compare extractors or cost models on them | [`capture`], [`compare`] | |
//!
//! `cargo run --example NAME` runs an example. The library returns typed errors and prints nothing. It re-exports
//! [`egg`] and [`inkwell`], so that their versions match.

mod analysis;
pub mod banks;
pub mod capture;
#[cfg(feature = "cli")]
pub mod cli;
pub mod compare;
mod cost;
pub mod discover;
mod driver;
mod engine;
mod error;
pub mod explain;
mod families;
mod gpu;
mod ir;
pub mod llvm;
mod poly;
pub mod prove;
pub mod report;
mod rules;
pub mod scalar;
mod smt;
pub mod verify;

pub use cost::CostModel;
pub use driver::{Optimizer, RuleSet, rounds};
pub use engine::forced::ForcedSchedule;
pub use engine::options::{Inspection, Options};
pub use engine::shapes::BlockShape;
#[doc(inline)]
pub use eqopt_extract as extract;
pub use error::{Diagnostic, Error, FrameOverflow, ReachedVariable};
pub use report::Report;
pub use rules::{Rule, RuleKind};
pub use {egg, inkwell};
