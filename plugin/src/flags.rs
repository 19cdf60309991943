//! The command's own flags, less those about files: from `EQOPT_FLAGS`, and then from `-mllvm -eqopt-NAME`.

use std::env::{self, VarError};
use std::num::NonZeroUsize;

use clap::Parser;
use eqopt::cli::{OptionArgs, RuleArgs};

use crate::host;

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
    pub fn read(for_size: bool) -> Result<Self, String> {
        let text = match env::var("EQOPT_FLAGS") {
            Err(VarError::NotUnicode(_)) => return Err("EQOPT_FLAGS is not UTF-8".to_owned()),
            text => text.unwrap_or_default(),
        };
        let mut words = Vec::from_iter(for_size.then(|| "--cost=size".to_owned()));
        words.extend(shlex::split(&text).ok_or("EQOPT_FLAGS has an unclosed quote")?);
        // Each source is tried as it is added, so that a complaint can name the one that is wrong.
        let mut flags = Self::parse_words(&words, "EQOPT_FLAGS")?;
        for option in host::options() {
            let source = format!("-eqopt-{}", option.to_string_lossy());
            words.push(format!("--{}", option.to_str().map_err(|_| format!("{source} is not UTF-8"))?));
            flags = Self::parse_words(&words, &source)?;
        }
        Ok(flags)
    }

    fn parse_words(words: &[String], source: &str) -> Result<Self, String> {
        Self::try_parse_from(words).map_err(|error| {
            let error = error.to_string();
            format!("{source}: {}", error.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }
}
