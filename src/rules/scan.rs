//! Cutting a rule file into its top-level forms.
//!
//! symbolic_expressions knows neither comments nor positions, reads one form only, and recurses
//! without a limit. So it is given one balanced form at a time, with single spaces between tokens.

use std::ops::Range;

use symbolic_expressions::Sexp;

use crate::error::{Diagnostic, Source};

/// Several times the depth of any real rule.
pub const MAX_DEPTH: usize = 64;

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
            _ => rest.find(|c: char| c.is_whitespace() || "();".contains(c)).unwrap_or(rest.len()),
        };
        let (offset, token) = (text.len() - rest.len(), &rest[..length]);
        rest = &rest[length..];
        Some((offset, token))
    })
}

pub fn forms(source: &Source) -> Result<Vec<Form>, Diagnostic> {
    let mut forms = Vec::new();
    let (mut text, mut depth, mut start, mut line) = (String::new(), 0, 0, 1);
    for (offset, token) in tokens(&source.text) {
        let fail = |message: &str| Err(source.at(offset..offset + token.len(), message));
        match token {
            "(" if depth == MAX_DEPTH => return fail(&format!("nested deeper than the limit of {MAX_DEPTH}")),
            "(" if depth == 0 => {
                line += source.text[start..offset].matches('\n').count();
                (start, depth) = (offset, 1);
            }
            "(" => depth += 1,
            ")" if depth == 0 => return fail("this `)` closes nothing"),
            ")" => depth -= 1,
            _ if depth == 0 => return fail("expected `(equal ...)` or `(refine ...)`; a comment starts with `;`"),
            _ if token.starts_with('"') => return fail("names are written without quotes"),
            _ => {}
        }
        if !(token == ")" || text.is_empty() || text.ends_with('(')) {
            text.push(' ');
        }
        text += token;
        if depth == 0 {
            let span = start..offset + 1;
            let parsed = symbolic_expressions::parser::parse_str(&std::mem::take(&mut text));
            let sexp = parsed.map_err(|error| source.at(span.clone(), error.to_string()))?;
            forms.push(Form { sexp, span, line });
        }
    }
    if depth > 0 { Err(source.at(start..start + 1, "this `(` is never closed")) } else { Ok(forms) }
}
