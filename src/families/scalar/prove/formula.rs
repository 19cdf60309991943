//! Quantifier-free formulas, as SMT-LIB text. No name from a rule file enters that text.

use std::fmt::Write;

use rustc_hash::FxHashMap;

/// A term of SMT-LIB.
pub type Smt = String;

pub const TRUE: &str = "true";
pub const FALSE: &str = "false";

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Bool,
    Bits(u32),
    Real,
}

impl Sort {
    pub fn bits(self) -> Option<u32> {
        match self {
            Self::Bool => Some(1),
            Self::Bits(width) => Some(width),
            Self::Real => None,
        }
    }
}

/// Unknowns `u0`, `u1`, ... and shared terms `t0`, `t1`, ..., each of which may use those before it.
#[derive(Default)]
pub struct Formula {
    pub unknowns: Vec<Sort>,
    pub terms: Vec<Smt>,
    /// For some terms, an equal one that is cheap to evaluate but that the solver cannot read.
    pub shortcuts: FxHashMap<usize, Smt>,
    names: FxHashMap<Smt, usize>,
}

impl Formula {
    pub fn unknown(&mut self, sort: Sort) -> Smt {
        self.unknowns.push(sort);
        format!("u{}", self.unknowns.len() - 1)
    }

    /// A short name for `term`, so that repeating it costs nothing.
    pub fn share(&mut self, term: Smt) -> Smt {
        if !term.starts_with('(') || term.starts_with("(_ ") {
            return term;
        }
        let index = self.names.entry(term).or_insert_with_key(|term| {
            self.terms.push(term.clone());
            self.terms.len() - 1
        });
        format!("t{index}")
    }

    pub fn share_with_shortcut(&mut self, term: Smt, shortcut: Smt) -> Smt {
        let name = self.share(term.clone());
        self.shortcuts.extend(self.names.get(&term).map(|&index| (index, shortcut)));
        name
    }

    /// The term that `share` gave this name, or else `name` itself.
    pub fn expand<'a>(&'a self, name: &'a str) -> &'a str {
        name.strip_prefix('t').and_then(|index| self.terms.get(index.parse::<usize>().ok()?)).map_or(name, |term| term)
    }

    pub fn declarations(&self) -> String {
        let declare = |(index, sort): (usize, &Sort)| match sort {
            Sort::Bool => format!("(declare-const u{index} Bool)"),
            Sort::Bits(width) => format!("(declare-const u{index} (_ BitVec {width}))"),
            Sort::Real => format!("(declare-const u{index} Real)"),
        };
        self.unknowns.iter().enumerate().map(declare).collect()
    }

    /// `term` with the shared terms bound around it.
    pub fn closed(&self, term: &str) -> Smt {
        let mut text = String::new();
        for (index, shared) in self.terms.iter().enumerate() {
            _ = write!(text, "(let ((t{index} {shared})) ");
        }
        text + term + &")".repeat(self.terms.len())
    }
}

pub fn number(value: u128, width: u32) -> Smt {
    format!("(_ bv{value} {width})")
}

pub fn not(term: impl AsRef<str>) -> Smt {
    match term.as_ref() {
        TRUE => FALSE.into(),
        FALSE => TRUE.into(),
        term => format!("(not {term})"),
    }
}

pub fn all(terms: impl IntoIterator<Item = impl AsRef<str>>) -> Smt {
    connect("and", TRUE, FALSE, terms)
}

pub fn any(terms: impl IntoIterator<Item = impl AsRef<str>>) -> Smt {
    connect("or", FALSE, TRUE, terms)
}

fn connect(connective: &str, neutral: &str, decisive: &str, terms: impl IntoIterator<Item = impl AsRef<str>>) -> Smt {
    let terms: Vec<_> = terms.into_iter().collect();
    let mut terms: Vec<&str> = terms.iter().map(AsRef::as_ref).filter(|&term| term != neutral).collect();
    terms.sort_unstable();
    terms.dedup();
    match terms[..] {
        [] => neutral.into(),
        [only] => only.into(),
        _ if terms.contains(&decisive) => decisive.into(),
        _ => format!("({connective} {})", terms.join(" ")),
    }
}

pub fn equal(a: &str, b: &str) -> Smt {
    if a == b { TRUE.into() } else { format!("(= {a} {b})") }
}

pub fn ite(condition: &str, then: &str, otherwise: &str) -> Smt {
    match condition {
        TRUE => then.into(),
        FALSE => otherwise.into(),
        _ if then == otherwise => then.into(),
        _ => format!("(ite {condition} {then} {otherwise})"),
    }
}

/// A Boolean as an `i1`.
pub fn to_bit(condition: &str) -> Smt {
    ite(condition, &number(1, 1), &number(0, 1))
}

pub fn extract(term: &str, high: u32, low: u32) -> Smt {
    format!("((_ extract {high} {low}) {term})")
}

pub fn bit_is_set(term: &str, position: u32) -> Smt {
    equal(&extract(term, position, position), &number(1, 1))
}

pub fn extend(term: &str, signed: bool, by: u32) -> Smt {
    format!("((_ {}_extend {by}) {term})", if signed { "sign" } else { "zero" })
}
