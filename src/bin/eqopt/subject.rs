//! The module that `explain` and `export` look at, and how it is to be optimized.

use std::path::PathBuf;

use eqopt::Error;
use eqopt::cli::{OptionArgs, RuleArgs};
use eqopt::inkwell::context::Context;
use eqopt::inkwell::module::Module;

use crate::files;

#[derive(clap::Args)]
pub struct Subject {
    /// The module, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// First run the few LLVM passes that raw front-end IR needs
    #[arg(long)]
    prepare: bool,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub options: OptionArgs,
}

impl Subject {
    pub fn read<'ctx>(&self, context: &'ctx Context) -> Result<Module<'ctx>, Error> {
        let module = files::read_module(context, &self.input)?;
        if self.prepare {
            self.options.prepare(&module)?;
        }
        Ok(module)
    }
}
