//! Cutting a rule file into its top-level forms, for `symbolic_expressions` to parse.
//!
//! That parser knows neither comments nor spans, and recurses without a limit. So each form is first found and checked here.

use std::ops::Range;

use symbolic_expressions::Sexp;
use symbolic_expressions::parser::parse_str;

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
            _ => rest.find(|c: char| c.is_whitespace() || matches!(c, '(' | ')' | ';')).unwrap_or(rest.len()),
        };
        let (offset, token) = (text.len() - rest.len(), &rest[..length]);
        rest = &rest[length..];
        Some((offset, token))
    })
}

/// Adds a token to text that has no comments, and no white space but single blanks.
pub fn append(text: &mut String, token: &str) {
    if !(text.is_empty() || text.ends_with('(') || token == ")") {
        text.push(' ');
    }
    text.push_str(token);
}

pub fn forms(source: &Source) -> Result<Vec<Form>, Diagnostic> {
    let (mut forms, mut text) = (Vec::new(), String::new());
    let (mut depth, mut start, mut line) = (0, 0, 1);
    for (offset, token) in tokens(&source.text) {
        let fail = |message: &str| Err(source.at(offset..offset + token.len(), message));
        match token {
            "(" if depth == MAX_DEPTH => return fail(&format!("nested deeper than the limit of {MAX_DEPTH}")),
            "(" if depth == 0 => {
                line += source.text[start..offset].matches('\n').count();
                (depth, start) = (1, offset);
            }
            "(" => depth += 1,
            ")" if depth == 0 => return fail("this `)` closes nothing"),
            ")" => depth -= 1,
            _ if depth == 0 => return fail("expected `(equal ...)` or `(refine ...)`; a comment starts with `;`"),
            _ if token.starts_with('"') => return fail("names are written without quotes"),
            _ => {}
        }
        append(&mut text, token);
        if depth == 0 {
            let span = start..offset + 1;
            let sexp = parse_str(&text).map_err(|error| source.at(span.clone(), error.to_string()))?;
            forms.push(Form { sexp, span, line });
            text.clear();
        }
    }
    if depth == 0 { Ok(forms) } else { Err(source.at(start..start + 1, "this `(` is never closed")) }
}
