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

use rustc_hash::FxHashMap;
use symbolic_expressions::Sexp;

use super::scan::{self, Form};
use crate::error::{Diagnostic, Source, unknown_word};

/// The most cases that the `:for` clauses of a rule may give.
const MAX_CASES: usize = 1024;
/// The most atoms in one case, after its `:for` variables are filled in.
pub const MAX_ATOMS: usize = 512;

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
    /// One for each combination of the `:for` items. Never empty.
    pub(crate) cases: Arc<[Case]>,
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
            cases: [case].into(),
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

    pub(crate) fn diagnose(&self, fault: Fault) -> Diagnostic {
        diagnose(
            &self.source,
            &self.span,
            Fault { message: format!("rule `{}`: {}", self.name, fault.message), ..fault },
        )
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
            [form] if let [_, only] = items(&form.sexp) => {
                expression(only, &[], &mut Atoms::default(), &mut MAX_ATOMS.clone()).map_err(|fault| fault.message)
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
    let source = Arc::new(source);
    let forms = scan::forms(&source)?;
    let (mut rules, mut lists, mut atoms) = (Vec::new(), Lists::default(), Atoms::default());
    for Form { sexp, span, line } in &forms {
        let fail = |fault: Fault| diagnose(&source, span, fault);
        let [Sexp::String(keyword), Sexp::String(name), rest @ ..] = items(sexp) else {
            return Err(fail(Fault::at("", "expected `(equal NAME LEFT RIGHT)` or `(refine NAME LEFT RIGHT)`")));
        };
        let kind = match &**keyword {
            "equal" => RuleKind::Equal,
            "refine" => RuleKind::Refine,
            "list" => match lists.insert(name, rest) {
                None => continue,
                Some(_) => return Err(fail(Fault::at(name, format!("the list `{name}` is already defined")))),
            },
            _ => return Err(fail(Fault::unknown("kind of rule", keyword, ["equal", "refine", "list"]))),
        };
        let (name, source, span) = (name.as_str().into(), source.clone(), span.clone());
        let mut rule = Rule { name, kind, family: "", cases: Arc::default(), code: None, source, span, line: *line };
        rule.cases = cases(rest, &lists, &mut atoms).map_err(|fault| rule.diagnose(fault))?;
        rules.push(rule);
    }
    Ok(rules)
}

type Lists<'a> = FxHashMap<&'a str, &'a [Sexp]>;
/// One copy of each atom, however many cases have it.
type Atoms<'a> = FxHashMap<&'a str, Arc<str>>;
type Bindings<'a> = Vec<(&'a str, &'a Sexp)>;

/// The members of a list; an atom stands for itself alone.
fn items(sexp: &Sexp) -> &[Sexp] {
    match sexp {
        Sexp::List(items) => items,
        _ => std::slice::from_ref(sexp),
    }
}

fn atom(sexp: &Sexp) -> Option<&str> {
    if let Sexp::String(atom) = sexp { Some(atom) } else { None }
}

fn keyword(sexp: &Sexp) -> Option<&str> {
    atom(sexp).filter(|word| word.starts_with(':'))
}

fn cases<'a>(body: &'a [Sexp], lists: &Lists<'a>, atoms: &mut Atoms<'a>) -> Result<Arc<[Case]>, Fault> {
    let mut clauses = body.chunk_by(|_, next| keyword(next).is_none());
    let Some([left, right]) = clauses.next().filter(|sides| keyword(&sides[0]).is_none()) else {
        return Err(Fault::at("", "expected a left and a right side; a guard follows `:if`"));
    };
    let (mut guards, mut combinations) = (Vec::new(), vec![Bindings::new()]);
    for clause in clauses {
        match (keyword(&clause[0]).unwrap_or_default(), &clause[1..]) {
            (":if", []) => return Err(Fault::at(":if", "`:if` needs a guard")),
            (":if", conditions) => guards.extend(conditions),
            (":for", [variables, values]) => combinations = combine(&combinations, variables, values, lists)?,
            (":for", _) => return Err(Fault::at(":for", "expected `:for ?VARIABLE (ITEM ...)`")),
            (other, _) => return Err(Fault::unknown("clause", other, [":if", ":for"])),
        }
    }
    let case = |bindings: &Bindings<'a>| {
        let mut room = MAX_ATOMS;
        let mut expr = |sexp| expression(sexp, bindings, atoms, &mut room);
        let (left, right) = (expr(left)?, expr(right)?);
        let guards: Vec<_> = guards.iter().map(|&guard| expr(guard)).collect::<Result<_, _>>()?;
        if !matches!(left, Expr::Apply(..)) {
            return Err(Fault::at(left.head(), "the left side must be an operation"));
        }
        if let Some(unbound) = guards.iter().chain([&right]).find_map(|side| side.unbound(&left)) {
            return Err(Fault::at(unbound, format!("`{unbound}` is unbound: the left side does not have it")));
        }
        Ok(Case { left, right, guards })
    };
    combinations.iter().map(case).collect()
}

/// Extends each combination by each row of a `:for` clause.
fn combine<'a>(
    combinations: &[Bindings<'a>],
    variables: &'a Sexp,
    values: &'a Sexp,
    lists: &Lists<'a>,
) -> Result<Vec<Bindings<'a>>, Fault> {
    let rows = match values {
        Sexp::String(name) => lists.get(&**name).ok_or_else(|| Fault::unknown("list", name, lists.keys().copied()))?,
        _ => items(values),
    };
    if !(1..=MAX_CASES).contains(&(combinations.len() * rows.len())) {
        return Err(Fault::at(":for", format!("`:for` must give from 1 to {MAX_CASES} cases")));
    }
    let name = |sexp: &'a Sexp| atom(sexp).filter(|name| name.starts_with('?'));
    let names: Option<Vec<_>> = items(variables).iter().map(name).collect();
    let names = names.ok_or_else(|| Fault::at(":for", "`:for` binds variables such as `?op`"))?;
    if combinations[0].len() + names.len() > MAX_ATOMS {
        return Err(Fault::at(":for", format!("`:for` binds more than the limit of {MAX_ATOMS} variables")));
    }
    let mut extended = Vec::new();
    for (bindings, row) in combinations.iter().flat_map(|bindings| rows.iter().map(move |row| (bindings, row))) {
        let row = if atom(variables).is_some() { std::slice::from_ref(row) } else { items(row) };
        if row.len() != names.len() {
            return Err(Fault::at(":for", format!("each item of this `:for` needs {} parts", names.len())));
        }
        extended.push(bindings.iter().copied().chain(names.iter().copied().zip(row)).collect());
    }
    Ok(extended)
}

/// An item may use the variables of earlier `:for` clauses, so the substitution always ends.
fn expression<'a>(
    sexp: &'a Sexp,
    bindings: &[(&str, &'a Sexp)],
    atoms: &mut Atoms<'a>,
    room: &mut usize,
) -> Result<Expr, Fault> {
    *room = room.checked_sub(1).ok_or_else(|| Fault::at("", format!("longer than the limit of {MAX_ATOMS} terms")))?;
    match sexp {
        Sexp::String(atom) => match bindings.iter().rposition(|(name, _)| *name == &**atom) {
            Some(index) => expression(bindings[index].1, &bindings[..index], atoms, room),
            None => {
                let shared = atoms.entry(atom).or_insert_with(|| atom.as_str().into()).clone();
                Ok(if atom.starts_with(['?', '#']) { Expr::Var(shared) } else { Expr::Word(shared) })
            }
        },
        _ => {
            let mut parts = items(sexp).iter().map(|item| expression(item, bindings, atoms, room));
            match parts.next().transpose()? {
                Some(Expr::Word(head)) => Ok(Expr::Apply(head, parts.collect::<Result<_, _>>()?)),
                Some(Expr::Var(name)) => Err(Fault::at(&name, format!("the operator `{name}` needs a `:for` clause"))),
                _ => Err(Fault::at("", "a list must start with an operator")),
            }
        }
    }
}
