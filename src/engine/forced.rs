//! A schedule that the user gives to a loop nest.

use std::fmt;
use std::str::FromStr;

use inkwell::module::Module;

use crate::error::Error;
use crate::llvm;

/// A schedule for one loop nest, to be used whatever it costs. One that is not legal ends the run with
/// [`Error::Schedule`].
///
/// As text it is `FUNCTION:LOOP=TERM`, which is how [explanations](crate::explain::Proposal) give it. Prepare
/// raw IR with [`llvm::prepare_keeping`], so that the function is not inlined before it gets its schedule.
///
/// ```
/// let mut options = eqopt::Options::default();
/// options.schedules.push("transpose:1=(for 1 0 1 (for 0 0 1 S2))".parse()?);
/// assert_eq!(options.schedules[0].nest(), "transpose:1");
/// # Ok::<(), eqopt::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ForcedSchedule {
    /// The function, by its symbol or demangled.
    pub function: String,
    /// The nest's outermost loop, or those of consecutive nests that are taken as one. A function's loops are
    /// numbered from 1, in the order in which they start.
    pub loops: Vec<usize>,
    /// The schedule, in the terms of the loop rules.
    pub term: String,
}

impl ForcedSchedule {
    /// A schedule from its parts.
    pub fn new(function: &str, loops: Vec<usize>, term: &str) -> Self {
        Self { function: function.to_owned(), loops, term: term.to_owned() }
    }

    /// The nest that it is for, as in `gemm:1` or `gemm:1+4`.
    pub fn nest(&self) -> String {
        nest_name(&self.function, &self.loops)
    }

    pub(crate) fn refused(&self, reason: impl fmt::Display) -> Error {
        Error::Schedule { nest: self.nest(), reason: reason.to_string() }
    }
}

pub fn nest_name(function: &str, loops: &[usize]) -> String {
    format!("{function}:{}", Vec::from_iter(loops.iter().map(usize::to_string)).join("+"))
}

/// The same schedules, each with the symbol of its function in `module`.
pub fn with_symbols(schedules: &[ForcedSchedule], module: &Module<'_>) -> Result<Vec<ForcedSchedule>, Error> {
    let resolve = |schedule: &ForcedSchedule| {
        Ok(ForcedSchedule { function: llvm::find_function(module, &schedule.function)?, ..schedule.clone() })
    };
    schedules.iter().map(resolve).collect()
}

impl FromStr for ForcedSchedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // A C++ name may hold both `:` and `=`, and a term neither.
        let parts = || {
            let (nest, term) = text.rsplit_once('=')?;
            let (function, loops) = nest.rsplit_once(':')?;
            let loops = loops.split('+').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
            Some(Self::new(function.trim(), loops, term.trim()))
        };
        let reason = "write it as FUNCTION:LOOP=TERM, as `eqopt explain` prints it".to_owned();
        parts().ok_or_else(|| Error::Schedule { nest: text.to_owned(), reason })
    }
}

impl fmt::Display for ForcedSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.nest(), self.term)
    }
}
