//! A rule in the making, and its text.

use eqopt::scalar::{Flags, Opcode, Type};

use super::eval::Widths;
use super::harvest::ALGEBRAIC;
use super::term::{Form, MAX_NAMES, Term, bits, is_float};

const VARIABLES: [&str; MAX_NAMES] = ["?x", "?y", "?z", "?w", "?v", "?u", "?s", "?r"];
const SYMBOLS: [&str; MAX_NAMES] = ["#a", "#b", "#c", "#d", "#e", "#f", "#g", "#h"];
const LINE_LENGTH: usize = 120;

#[derive(Clone, PartialEq)]
pub struct Draft {
    pub left: Term,
    pub right: Term,
    pub guards: Vec<Term>,
    pub is_equal: bool,
    /// The spared flags that go over to the right side.
    pub carried: Flags,
    /// The integer types that the rule names. The others, but for `i1`, have any width.
    pub listed: Vec<Type>,
    /// The widths that those have, in each case of the rule.
    pub cases: Vec<Widths>,
}

impl Draft {
    /// The rule for just these types and constants.
    pub fn concrete(left: &Term, right: &Term) -> Self {
        let carried = if is_float(left.ty) { Flags::FAST } else { Flags::empty() };
        let side = |term: &Term| match is_float(term.ty) {
            true => term.mapped(&|part| part.with_flags(ALGEBRAIC, carried)),
            false => term.clone(),
        };
        let (listed, cases) = (integer_types(left), vec![Widths::default()]);
        Self { left: side(left), right: side(right), guards: Vec::new(), is_equal: false, carried, listed, cases }
    }

    /// The variables and symbols with their names, in the order of their first use.
    pub fn names(&self) -> Vec<(&Term, &'static str)> {
        let variables = self.left.distinct(|part| matches!(part.form, Form::Variable(_))).into_iter().zip(VARIABLES);
        variables
            .chain(self.left.distinct(|part| matches!(part.form, Form::Symbol(_))).into_iter().zip(SYMBOLS))
            .collect()
    }

    /// How the rule can refer to `ty`, if it can.
    pub fn type_name(&self, ty: Type) -> Option<String> {
        match self.listed.iter().position(|&listed| listed == ty) {
            Some(position) if self.cases.len() > 1 => Some(format!("?t{}", position + 1)),
            Some(_) => Some(format!("i{}", self.cases[0].of(ty))),
            None if ty == Type::I1 => Some("i1".into()),
            None => self.names().into_iter().find(|(term, _)| term.ty == ty).map(|(_, name)| name.into()),
        }
    }

    /// `None` if it needs a type that it cannot refer to.
    pub fn text(&self, name: &str) -> Option<String> {
        let mut writer = Writer { draft: self, names: self.names(), seen: Vec::new(), is_left: true };
        let mut parts = vec![writer.term(&self.left, writer.needs_type(std::slice::from_ref(&self.left)))?];
        writer.is_left = false;
        parts.push(writer.term(&self.right, false)?);
        let guards: Vec<_> = self.guards.iter().map(|guard| writer.term(guard, false)).collect::<Option<_>>()?;
        if !guards.is_empty() {
            parts.push(format!(":if {}", guards.join(" ").replace("(icmp ", "(")));
        }
        if self.cases.len() > 1 {
            let tuple =
                |items: Vec<String>| if items.len() == 1 { items.concat() } else { format!("({})", items.join(" ")) };
            let case = |widths: &Widths| tuple(self.listed.iter().map(|&ty| format!("i{}", widths.of(ty))).collect());
            let names = self.listed.iter().map(|&ty| self.type_name(ty)).collect::<Option<_>>()?;
            parts.push(format!(
                ":for {} ({})",
                tuple(names),
                self.cases.iter().map(case).collect::<Vec<_>>().join(" ")
            ));
        }
        let head = format!("({} {name}", if self.is_equal { "equal" } else { "refine" });
        let line = format!("{head} {})", parts.join(" "));
        Some(if line.len() <= LINE_LENGTH { line } else { format!("{head}\n  {})", parts.join("\n  ")) })
    }
}

/// The types of `term` whose width a rule may leave open, narrowest first. A pointer counts as its index.
pub fn integer_types(term: &Term) -> Vec<Type> {
    let integers = term.types().into_iter().filter(|&ty| !is_float(ty) && ty != Type::I1).map(|ty| Type::Int(bits(ty)));
    integers.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// Each flag by itself, as a rule spells it.
pub fn words(flags: Flags) -> Vec<Flags> {
    flags.to_string().split_whitespace().filter_map(Flags::from_word).collect()
}

pub fn spared_flags(term: &Term) -> Flags {
    term.parts().map(|part| part.flags().1).collect()
}

struct Writer<'a> {
    draft: &'a Draft,
    names: Vec<(&'a Term, &'static str)>,
    /// The variables and symbols so far, whose types are settled.
    seen: Vec<Form>,
    is_left: bool,
}

/// The operands that have the type of `term`, and those that share another, which `term` does not settle.
fn operand_groups(term: &Term) -> (&[Term], &[Term]) {
    use Opcode::*;
    match term.opcode() {
        Some(Select) => (&term.operands[1..], &[]),
        Some(Gep) => term.operands.split_at(1),
        Some(ICmp(_) | UCmp | SCmp | Trunc | ZExt | SExt | PtrToInt) => (&[], &term.operands),
        None if term.form != Form::Log2 => (&[], &term.operands),
        _ => (&term.operands, &[]),
    }
}

impl Writer<'_> {
    fn settles_type(&self, term: &Term) -> bool {
        self.seen.contains(&term.form)
            || matches!(term.opcode(), Some(Opcode::ICmp(_)))
            || operand_groups(term).0.iter().any(|operand| self.settles_type(operand))
    }

    /// Whether the type that `terms` share has to be written.
    fn needs_type(&self, terms: &[Term]) -> bool {
        let must_be_known = |term: &Term| !self.is_left || term.ty == Type::I1 || self.draft.listed.contains(&term.ty);
        terms.first().is_some_and(must_be_known) && !terms.iter().any(|term| self.settles_type(term))
    }

    /// A type that has to be written goes as far in as it can, where it reads best.
    fn term(&mut self, term: &Term, needs_type: bool) -> Option<String> {
        let (alike, others) = operand_groups(term);
        let groups = [(alike, needs_type), (others, self.needs_type(others))];
        let typed = groups.map(|(group, is_needed)| {
            group.iter().find(|operand| !operand.is_constant()).or(group.first()).filter(|_| is_needed)
        });
        let has_unit_scale = term.opcode() == Some(Opcode::Gep) && term.operands[2].as_number() == Some(1);
        let mut text = self.head(term)?;
        for operand in &term.operands[..term.operands.len() - usize::from(has_unit_scale)] {
            let is_typed = typed.iter().flatten().any(|&typed| std::ptr::eq(typed, operand));
            text = format!("{text} {}", self.term(operand, is_typed)?);
        }
        if !term.operands.is_empty() {
            text = format!("({text})");
        }
        Some(if needs_type && alike.is_empty() {
            format!("(as {} {text})", self.draft.type_name(term.ty)?)
        } else {
            text
        })
    }

    fn head(&mut self, term: &Term) -> Option<String> {
        Some(match term.form {
            Form::Op { opcode, flags, spared } => {
                let (mut text, carried) = (format!("{opcode}{flags}"), spared & self.draft.carried);
                // A flag that the left side does not list holds unconditionally.
                let optional = spared_flags(&self.draft.left);
                for word in words(carried) {
                    text += &format!("{word}{}", if optional.contains(word) { "?" } else { "" });
                }
                text
            }
            Form::Variable(_) | Form::Symbol(_) => {
                self.seen.push(term.form);
                self.names.iter().find(|(named, _)| named.form == term.form)?.1.into()
            }
            Form::Number(value) => match term.ty {
                Type::I1 => (value != 0).to_string(),
                Type::Ptr(_) => (value == 0).then(|| "null".into())?,
                Type::Float(_) => format!("{:?}", f64::from_bits(value as u64)),
                _ => value.to_string(),
            },
            Form::IntMin => "int-min".into(),
            Form::IntMax => "int-max".into(),
            Form::Width(ty) if ty == term.ty => "(width)".into(),
            Form::Width(ty) => format!("(width {})", self.draft.type_name(ty)?),
            Form::Log2 => "log2".into(),
            Form::PowerOfTwo => "power-of-two".into(),
            Form::Fits => "fits".into(),
            Form::NotUndef => "not-undef".into(),
            Form::Defined => "defined".into(),
            Form::WiderThan(ty, least) => format!("(ugt (width {}) {least})", self.draft.type_name(ty)?),
        })
    }
}
