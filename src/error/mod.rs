//! Errors.

mod diagnostic;
mod refusal;

use std::fmt;
use std::path::PathBuf;

use eqopt_extract::{ExtractError, JsonError};

pub use diagnostic::Diagnostic;
pub(crate) use diagnostic::Source;
pub use refusal::Refusal;

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// The input is not a valid LLVM module.
    #[error("{0}")]
    Module(Diagnostic),
    /// The input is not a valid e-graph.
    #[error(transparent)]
    Graph(#[from] JsonError),
    /// A rule file is wrong.
    #[error("{0}")]
    Rules(Diagnostic),
    /// A cost file is wrong.
    #[error("{0}")]
    Costs(Diagnostic),
    /// A rule, family, function or the like was asked for that does not exist.
    #[error("there is no {kind} `{name}`{}", hint(suggestions))]
    #[non_exhaustive]
    UnknownName {
        /// What was looked for, as in `rule`.
        kind: &'static str,
        /// The name given.
        name: String,
        /// The known names that are closest to it.
        suggestions: Vec<String>,
    },
    /// A demangled name fits several functions.
    #[error("`{name}` could be any of\n  {}", candidates.join("\n  "))]
    #[non_exhaustive]
    AmbiguousName {
        /// The name given.
        name: String,
        /// Each function's full name and symbol.
        candidates: Vec<String>,
    },
    /// A forced schedule is malformed or illegal, or its nest cannot be rescheduled.
    #[error("cannot force the schedule of `{nest}`: {reason}")]
    #[non_exhaustive]
    Schedule {
        /// The nest, as in `gemm:1`.
        nest: String,
        /// What is wrong.
        reason: String,
    },
    /// The shape of a block is malformed.
    #[error("`{text}` is not the shape of a block: {reason}")]
    #[non_exhaustive]
    BlockShape {
        /// The text given.
        text: String,
        /// What is wrong.
        reason: String,
    },
    /// An extractor failed, or the checker refused its answer.
    #[error(transparent)]
    Extract(#[from] ExtractError),
    /// The solver that proofs need is missing, or failed.
    #[error("z3: {0}")]
    Solver(String),
    /// An AMDGPU kernel needs more LDS than its target has.
    #[error("{0}")]
    FrameOverflow(Box<FrameOverflow>),
    /// An expression was not added to an e-graph, or not linked with another.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Lowered functions were applied to a module other than the one that they were lifted from, as it was then.
    #[error("the module is not the one that the functions were lifted from, or has changed since")]
    StaleSnapshot,
    /// A fault in eqopt itself.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    /// The error for a failure to read or write `path`.
    pub fn io(path: impl Into<PathBuf>, source: std::io::Error) -> Self {
        Self::Io { path: path.into(), source }
    }

    pub(crate) fn unknown<'a>(kind: &'static str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::UnknownName { kind, name: name.to_owned(), suggestions: nearest(name, known) }
    }
}

/// The message for a word that is none of `known`, with the nearest of them.
pub(crate) fn unknown_word<'a>(kind: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown {kind} `{word}`{}", hint(&nearest(word, known)))
}

fn hint(suggestions: &[String]) -> String {
    if suggestions.is_empty() { String::new() } else { format!("; did you mean `{}`?", suggestions.join("` or `")) }
}

/// Up to three names that are a few edits from `name`, with or without their namespace, or else contain it.
fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (name, reach) = (name.to_lowercase(), (name.len() / 3).max(1));
    let distance = |known: &str| {
        let known = known.to_lowercase();
        let forms = known.rsplit("::").take(1).chain([&*known]).filter(|form| form.len().abs_diff(name.len()) <= reach);
        let edits = forms.map(|form| strsim::osa_distance(&name, form)).min().filter(|&edits| edits <= reach);
        edits.or((name.len() > 2 && known.contains(&name)).then_some(reach + known.len()))
    };
    let ranked: std::collections::BTreeSet<_> =
        known.into_iter().filter_map(|known| Some((distance(known)?, known))).collect();
    ranked.into_iter().take(3).map(|(_, known)| known.to_owned()).collect()
}

/// A kernel whose LDS does not fit, however the loaded rules lay it out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrameOverflow {
    /// The kernel's symbol.
    pub kernel: String,
    /// The least frame found.
    pub bytes: u64,
    /// The largest frame that the target allows.
    pub limit: u64,
    /// What the frame has to hold, the largest first.
    pub variables: Vec<ReachedVariable>,
}

/// An LDS variable that a kernel has to hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReachedVariable {
    /// Its symbol.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// For each function that names it, a chain of calls from the kernel to that function.
    pub calls: Vec<Vec<String>>,
}

impl fmt::Display for FrameOverflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` needs {} bytes of LDS, and the limit is {}", self.kernel, self.bytes, self.limit)?;
        self.variables.iter().try_for_each(|ReachedVariable { name, bytes, calls }| {
            let calls: Vec<_> = calls.iter().map(|chain| chain.join(" -> ")).collect();
            write!(f, "\n  `{name}`: {bytes} bytes, used in {}", calls.join("; "))
        })
    }
}
