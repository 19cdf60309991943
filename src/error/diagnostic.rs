//! The places in users' files that errors point to.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::Error;

/// The most that a rule or cost file may hold. All the shipped rules together are a fiftieth of it.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// What is wrong in a file, and where. Its `Display` shows the line.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    file: String,
    message: String,
    place: Option<Box<Excerpt>>,
}

#[derive(Clone, Debug)]
struct Excerpt {
    line: usize,
    text: String,
    span: Range<usize>,
}

impl Diagnostic {
    pub(crate) fn in_file(file: &str, message: impl Into<String>) -> Self {
        Self { file: file.to_owned(), message: message.into(), place: None }
    }

    /// The name of the file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, counted from 1, if the fault has one.
    pub fn line(&self) -> Option<usize> {
        self.place.as_ref().map(|place| place.line)
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(place) = &self.place else { return write!(f, "{}: {}", self.file, self.message) };
        let snippet = Snippet::source(&place.text).line_start(place.line).path(&self.file);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(place.span.clone()));
        f.write_str(&Renderer::plain().render(&[Level::ERROR.no_name().primary_title(&self.message).element(snippet)]))
    }
}

/// A named text that diagnostics can point into.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.strip_prefix('\u{feff}').unwrap_or(text).to_owned() }
    }

    /// Reads a rule or cost file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let read = || {
            let text = std::io::read_to_string(std::io::Read::take(std::fs::File::open(path)?, MAX_FILE_BYTES + 1))?;
            if text.len() as u64 > MAX_FILE_BYTES {
                return Err(std::io::Error::other(format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
            }
            Ok(Self::new(&path.display().to_string(), &text))
        };
        read().map_err(|source| Error::io(path, source))
    }

    /// Points at a range of bytes, or at as much of it as is on its first line.
    pub fn at(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let boundary = |offset: usize| (0..=offset).rfind(|&offset| self.text.is_char_boundary(offset)).unwrap_or(0);
        let offset = boundary(span.start.min(self.text.len()));
        let start = self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let text = self.text[start..].lines().next().unwrap_or_default();
        let within = |offset: usize| boundary(offset.clamp(start, start + text.len())) - start;
        let line = self.text[..start].matches('\n').count() + 1;
        let place = Excerpt { line, text: text.to_owned(), span: within(offset)..within(span.end.max(offset)) };
        Diagnostic { place: Some(Box::new(place)), ..Diagnostic::in_file(&self.name, message) }
    }

    /// Points at a line counted from 1 and a column counted from 0.
    pub fn at_line(&self, line: usize, column: usize, message: impl Into<String>) -> Diagnostic {
        let start: usize = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        self.at(start + column..start + column, message)
    }
}
