//! What the fuzz targets share.

use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

const MODULE: &str = include_str!("../../tests/files/scalar/algebra.ll");

/// Any rules and costs that load, however wrong, must give a module that verifies.
pub fn optimize(rules: &RuleSet, options: Options) -> Result<(), Error> {
    let context = Context::create();
    let module = llvm::read(&context, "algebra.ll", MODULE.as_bytes())?.module;
    Optimizer::new(rules, options)?.run(&module).map(drop)
}
