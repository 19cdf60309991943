//! Cutting a rule file into its top-level forms.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Diagnostic, Source};

/// Several times the depth of any real rule.
pub const MAX_DEPTH: usize = 64;

/// An atom is shared with the cases that are made from it, of which a rule may have many.
pub enum Sexp {
    Atom(Arc<str>),
    List(Vec<Sexp>),
}

impl Sexp {
    pub fn atom(&self) -> Option<&str> {
        if let Self::Atom(atom) = self { Some(atom) } else { None }
    }
}

pub struct Form {
    pub sexp: Sexp,
    pub span: Range<usize>,
    pub line: usize,
}

/// Each parenthesis and atom in `text`, with its offset.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        while rest.starts_with(';') {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        let length = match rest.chars().next()? {
            '(' | ')' => 1,
            _ => rest.find(|c: char| c.is_whitespace() || matches!(c, '(' | ')' | ';')).unwrap_or(rest.len()),
        };
        let (offset, token) = (text.len() - rest.len(), &rest[..length]);
        rest = &rest[length..];
        Some((offset, token))
    })
}

pub fn forms(source: &Source) -> Result<Vec<Form>, Diagnostic> {
    // The members of all open lists, and where those of each begin.
    let (mut forms, mut members, mut open) = (Vec::new(), Vec::new(), Vec::new());
    let (mut start, mut line) = (0, 1);
    for (offset, token) in tokens(&source.text) {
        let fail = |message: &str| Err(source.at(offset..offset + token.len(), message));
        match token {
            "(" if open.len() == MAX_DEPTH => return fail(&format!("nested deeper than the limit of {MAX_DEPTH}")),
            "(" => {
                if open.is_empty() {
                    line += source.text[start..offset].matches('\n').count();
                    start = offset;
                }
                open.push(members.len());
            }
            ")" => {
                let Some(first) = open.pop() else { return fail("this `)` closes nothing") };
                let sexp = Sexp::List(members.drain(first..).collect());
                if open.is_empty() {
                    forms.push(Form { sexp, span: start..offset + 1, line })
                } else {
                    members.push(sexp)
                }
            }
            _ if open.is_empty() => return fail("expected `(equal ...)` or `(refine ...)`; a comment starts with `;`"),
            _ if token.starts_with('"') => return fail("names are written without quotes"),
            _ => members.push(Sexp::Atom(token.into())),
        }
    }
    if open.is_empty() { Ok(forms) } else { Err(source.at(start..start + 1, "this `(` is never closed")) }
}
