//! `EQOPT_FLAGS`: the command's own flags, less those about files.

use std::env::{self, VarError};
use std::num::NonZeroUsize;

use clap::Parser;
use eqopt::cli::{OptionArgs, RuleArgs};

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
pub struct Flags {
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub options: OptionArgs,
    /// One by default, since a build already runs a compiler on each core.
    #[arg(short, long, default_value = "1")]
    pub jobs: NonZeroUsize,
}

impl Flags {
    pub fn from_environment(for_size: bool) -> Result<Self, String> {
        let text = match env::var("EQOPT_FLAGS") {
            Err(VarError::NotUnicode(_)) => return Err("EQOPT_FLAGS is not UTF-8".to_owned()),
            text => text.unwrap_or_default(),
        };
        let words = shlex::split(&text).ok_or("EQOPT_FLAGS has an unclosed quote")?;
        let defaults = for_size.then(|| "--cost=size".to_owned());
        Self::try_parse_from(defaults.into_iter().chain(words)).map_err(|error| {
            let error = error.to_string();
            format!("EQOPT_FLAGS: {}", error.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }
}
