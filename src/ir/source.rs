//! What the input says of its source: where code came from, and what its values were called.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Value;

/// A place in a source file, from debug info.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceLocation {
    pub file: Arc<str>,
    /// 0 for code that belongs to no line.
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
    /// The call through which the code came into its function.
    pub inlined_at: Option<Arc<SourceLocation>>,
}

/// What the input calls a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceName {
    /// The value is that of this variable or field, such as `n` or `m->rows`.
    Variable(Box<str>),
    /// The value is the address of this variable.
    AddressOf(Box<str>),
    /// Debug info has no name for it, but the IR has this one.
    Ir(Box<str>),
}

pub type SourceNames = FxHashMap<Value, SourceName>;

impl SourceLocation {
    /// This place and then each call that it was inlined through, as far as they have lines.
    pub fn frames(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.inlined_at.as_deref()).filter(|frame| frame.line > 0)
    }

    /// The innermost frame that the user wrote, if any is theirs. Iterators put loops into the standard library.
    pub fn users_frame(&self) -> Option<&Self> {
        self.frames().find(|frame| !frame.is_in_standard_library()).or_else(|| self.frames().next())
    }

    fn is_in_standard_library(&self) -> bool {
        ["/rustc/", "/rustlib/src/", "/include/c++/"].iter().any(|folder| self.file.contains(folder))
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
