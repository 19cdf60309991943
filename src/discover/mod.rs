//! Finding new scalar rules in modules, and proving them with the program `z3`.
//!
//! A [`Discovery`] is given modules, and runs within [`Limits`]. It collects the expressions that the known rules leave,
//! looks for a cheaper form of each, and makes that as general a rule as it can prove. A rule is kept if the optimizer
//! gains from it, and neither `llc` nor the functions that were held out speak against it. The [`Findings`] hold the rules as data, and give the text of a rule file.
//!
//! ```
//! use eqopt::discover::{Discovery, Limits};
//! use eqopt::{Options, RuleSet, inkwell::context::Context, llvm};
//!
//! let ir = "define i8 @f(i8 %a, i8 %b) {
//!     %mixed = xor i8 %a, %b
//!     %back = xor i8 %mixed, %b
//!     ret i8 %back
//! }";
//! let context = Context::create();
//! let module = llvm::read(&context, "example.ll", ir.as_bytes())?.module;
//!
//! let mut rules = RuleSet::new();
//! let mut discovery = Discovery::new(&rules, Options::default())?;
//! discovery.add_module("example.ll", module)?;
//! let findings = discovery.run(&Limits::default())?;
//!
//! assert_eq!(findings.rules[0].text, "(refine xor-to-operand (xor (xor ?x ?y) ?y) ?x)");
//! rules.add_text("found.rules", &findings.to_text())?;
//! # Ok::<(), eqopt::Error>(())
//! ```
//!
//! This module uses only the public API, as anybody's superoptimizer would. Its stages are the folders `harvest`,
//! `synthesize` and `generalize`.

mod budget;
mod discovery;
mod draft;
mod findings;
mod generalize;
mod harvest;
mod measure;
mod names;
mod pair;
mod synthesize;
mod terms;
mod transfer;

pub use budget::{DEFAULT_STEPS, Limits};
pub use discovery::{DEFAULT_HELD_OUT, Discovery, Event};
pub use findings::{Ending, Findings, FoundRule, Gain, Objection};
pub use pair::Pair;
