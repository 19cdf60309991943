//! The rule syntax that all families share. What an operator or a guard means is up to its family.
//!
//! ```text
//! form   = (equal NAME expr expr clause*) | (refine NAME expr expr clause*) | (list NAME item+)
//! clause = :if expr+ | :for ?VAR items | :for (?VAR+) items
//! items  = NAME | (item+)
//! ```

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use symbolic_expressions::Sexp;

use super::scan::{self, Form};
use super::template::{Atoms, Lists, MAX_ATOMS, Template, Tree};
use crate::error::{Diagnostic, Source, unknown_word};

/// In which directions a rule holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuleKind {
    /// Either side may replace the other.
    Equal,
    /// The right side may replace the left.
    Refine,
}

/// A rule, as its file states it. Its `Display` is its text on one line.
#[derive(Clone, Debug)]
pub struct Rule {
    name: Arc<str>,
    kind: RuleKind,
    pub(crate) family: &'static str,
    template: Arc<Template>,
    /// For an egg rewrite, whose one case only outlines it.
    pub(crate) code: Option<Code>,
    source: Arc<Source>,
    span: Range<usize>,
    line: usize,
}

/// What only the rule's family can run.
type Code = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// Always an [`Expr::Apply`], and binds every variable of the rest.
    pub left: Expr,
    pub right: Expr,
    pub guards: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Expr {
    /// `?x` or `#c`, with its sigil.
    Var(Arc<str>),
    Word(Arc<str>),
    Apply(Arc<str>, Vec<Expr>),
}

/// A fault in a rule: the token to point at, if the rule's text has it, and the cause.
#[derive(Debug)]
pub(crate) struct Fault {
    pub token: String,
    pub message: String,
}

impl Fault {
    pub fn at(token: &str, message: impl Into<String>) -> Self {
        Self { token: token.to_owned(), message: message.into() }
    }

    pub fn unknown<'a>(kind: &str, token: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::at(token, unknown_word(kind, token, known))
    }

    fn in_rule(self, name: &str) -> Self {
        Self { message: format!("rule `{name}`: {}", self.message), ..self }
    }

    pub fn check_arity(name: &str, wanted: usize, given: usize) -> Result<(), Self> {
        let plural = if wanted == 1 { "" } else { "s" };
        let fault = || Self::at(name, format!("`{name}` takes {wanted} operand{plural}, not {given}"));
        if wanted == given { Ok(()) } else { Err(fault()) }
    }
}

impl Rule {
    /// A rule that is code, of which `case` shows as much as can be seen.
    pub(crate) fn of_code(name: &str, kind: RuleKind, family: &'static str, case: Case, code: Code) -> Self {
        let keyword = if kind == RuleKind::Equal { "equal" } else { "refine" };
        let source = Source::new("<egg>", &format!("({keyword} {name} {} {})", case.left, case.right));
        let span = 0..source.text.len();
        Self {
            name: name.into(),
            kind,
            family,
            template: Arc::new(Template::of_case(&case)),
            code: Some(code),
            source: Arc::new(source),
            span,
            line: 1,
        }
    }

    /// The name by which reports and `--without` know it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it holds both ways.
    pub fn kind(&self) -> RuleKind {
        self.kind
    }

    /// The family that owns the outermost operator of its left side.
    pub fn family(&self) -> &str {
        self.family
    }

    /// The file that states it, or `<egg>` for an egg rewrite.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// The line on which it starts, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    pub(crate) fn shared_name(&self) -> Arc<str> {
        self.name.clone()
    }

    /// One for each combination of the `:for` items. There is at least one.
    pub(crate) fn cases(&self) -> impl Iterator<Item = Case> {
        (0..self.template.case_count()).map(|index| self.case(index))
    }

    pub(crate) fn case(&self, index: usize) -> Case {
        self.template.case(index)
    }

    /// Those of the [`cases`](Self::cases), without the work of building the rest.
    pub(crate) fn left_sides(&self) -> impl Iterator<Item = Expr> {
        (0..self.template.case_count()).map(|index| self.template.left_side(index))
    }

    pub(crate) fn diagnose(&self, fault: Fault) -> Diagnostic {
        diagnose(&self.source, &self.span, fault.in_rule(&self.name))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for (_, token) in scan::tokens(&self.source.text[self.span.clone()]) {
            scan::append(&mut text, token);
        }
        f.write_str(&text)
    }
}

impl Expr {
    /// One expression, outside any rule.
    pub fn parse(text: &str) -> Result<Self, String> {
        let source = Source::new("", &format!("(_ {}\n)", text.strip_prefix('\u{feff}').unwrap_or(text)));
        let forms = scan::forms(&source).map_err(|fault| fault.message().to_owned())?;
        match forms.as_slice() {
            [form] if let [_, only] = Tree::new(&form.sexp, &mut Atoms::default()).items() => {
                only.expand(&[], &mut { MAX_ATOMS }).map_err(|fault| fault.message)
            }
            _ => Err("expected exactly one expression".to_owned()),
        }
    }

    /// The variable, word or operator.
    pub fn head(&self) -> &str {
        match self {
            Self::Var(head) | Self::Word(head) | Self::Apply(head, _) => head,
        }
    }

    /// This expression and all inside it, outermost first.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            pending.pop().inspect(|expr| {
                if let Self::Apply(_, operands) = expr {
                    pending.extend(operands.iter().rev());
                }
            })
        })
    }

    /// The first variable that `left` does not have.
    pub fn unbound(&self, left: &Self) -> Option<&str> {
        match self {
            Self::Var(name) if !left.contains(self) => Some(name),
            Self::Apply(_, operands) => operands.iter().find_map(|operand| operand.unbound(left)),
            _ => None,
        }
    }

    fn contains(&self, part: &Self) -> bool {
        self == part
            || matches!(self, Self::Apply(_, operands) if operands.iter().any(|operand| operand.contains(part)))
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts().filter(|part| matches!(part, Self::Var(_))).map(Self::head)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Apply(head, operands) = self else { return f.write_str(self.head()) };
        write!(f, "({head}")?;
        operands.iter().try_for_each(|operand| write!(f, " {operand}"))?;
        f.write_str(")")
    }
}

fn diagnose(source: &Source, span: &Range<usize>, fault: Fault) -> Diagnostic {
    let found = scan::tokens(&source.text[span.clone()]).find(|&(_, token)| token == fault.token);
    let token = found.map(|(offset, token)| span.start + offset..span.start + offset + token.len());
    source.at(token.unwrap_or(span.clone()), fault.message)
}

/// The rules of a file. Their families are left to fill in.
pub(crate) fn parse(source: Source) -> Result<Vec<Rule>, Diagnostic> {
    read(source, Template::check)
}

/// Like [`parse`], for a file that is known to pass it. No case is built.
pub(crate) fn parse_checked(source: Source) -> Result<Vec<Rule>, Diagnostic> {
    read(source, |_| Ok(()))
}

fn read(source: Source, check: fn(&Template) -> Result<(), Fault>) -> Result<Vec<Rule>, Diagnostic> {
    let source = Arc::new(source);
    let forms = scan::forms(&source)?;
    let (mut rules, mut lists, mut atoms) = (Vec::new(), Lists::default(), Atoms::default());
    for Form { sexp, span, line } in &forms {
        let fail = |fault: Fault| diagnose(&source, span, fault);
        let [Sexp::String(keyword), Sexp::String(name), rest @ ..] = sexp.list().map_or(&[][..], Vec::as_slice) else {
            return Err(fail(Fault::at("", "expected `(equal NAME LEFT RIGHT)` or `(refine NAME LEFT RIGHT)`")));
        };
        let body = Tree::of_items(rest, &mut atoms);
        let kind = match &**keyword {
            "equal" => RuleKind::Equal,
            "refine" => RuleKind::Refine,
            "list" => match lists.insert(name, body) {
                None => continue,
                Some(_) => return Err(fail(Fault::at(name, format!("the list `{name}` is already defined")))),
            },
            _ => return Err(fail(Fault::unknown("kind of rule", keyword, ["equal", "refine", "list"]))),
        };
        let template = Template::new(body.items(), &lists).and_then(|template| check(&template).map(|()| template));
        let template = Arc::new(template.map_err(|fault| fail(fault.in_rule(name)))?);
        let (name, source, span) = (name.as_str().into(), source.clone(), span.clone());
        rules.push(Rule { name, kind, family: "", template, code: None, source, span, line: *line });
    }
    Ok(rules)
}
