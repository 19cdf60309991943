//! What is asked, and what is answered.

use std::fmt;

/// How far the verifier goes. Start from [`Limits::default`] and set fields.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The most jumps back that a run may take, in all its loops together.
    pub unroll: usize,
    /// The solver's budget for each question.
    pub steps: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { unroll: 16, steps: 20_000_000 }
    }
}

/// The verdict on one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// Its symbol.
    pub function: String,
    /// What was found.
    pub verdict: Verdict,
}

/// Whether a target refines its source.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// It does, on every input.
    Proved,
    /// It does not.
    Refuted(Counterexample),
    /// It does, as far as was looked.
    Bounded {
        /// Each limit on what was proved, in words.
        limits: Vec<String>,
    },
    /// Nothing was shown.
    Undecided {
        /// What stood in the way.
        reason: String,
    },
}

/// An input on which the target does what no run of the source does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Counterexample {
    /// The name of each argument, and its type and value.
    pub arguments: Vec<(String, String)>,
    /// The loads, stores and calls of one run of the source, and how it ends.
    pub source: Vec<String>,
    /// Likewise for the target.
    pub target: Vec<String>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved => f.write_str("proved"),
            Self::Refuted(counterexample) => write!(f, "refuted; {counterexample}"),
            Self::Bounded { limits } => write!(f, "bounded: it holds {}", limits.join(", and ")),
            Self::Undecided { reason } => write!(f, "undecided: {reason}"),
        }
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = Vec::from_iter(self.arguments.iter().map(|(name, value)| format!("{name} = {value}")));
        write!(
            f,
            "counterexample: {}",
            if arguments.is_empty() { "no arguments".to_owned() } else { arguments.join(", ") }
        )?;
        for (side, steps) in [("source", &self.source), ("target", &self.target)] {
            write!(f, "\n  the {side} {}", steps.join("\n             "))?;
        }
        Ok(())
    }
}
