//! A draft in the syntax of rule files, with no more types written out than it needs.

use super::{Draft, integer_types, words};
use crate::discover::terms::eval::Widths;
use crate::discover::terms::{Form, Term, ValueType};
use crate::scalar::{Flags, Opcode};

const LINE_LENGTH: usize = 120;

impl Draft {
    /// `None` if it has a constant that the syntax lacks.
    pub fn text(&self, name: &str) -> Option<String> {
        let names = self.names();
        let seen = names.iter().map(|(term, _)| term.form).collect();
        let mut writer = RuleWriter { draft: self, names, seen, written: None };
        // The left side comes last, since it must bind each name of a type that the others mention.
        let right = writer.term(&self.right, false)?;
        let guards: Vec<_> = self.guards.iter().map(|guard| writer.term(guard, false)).collect::<Option<_>>()?;
        let is_mentioned =
            |name: String| name.starts_with("?t") && guards.iter().chain([&right]).any(|text| text.contains(&name));
        let mut written = integer_types(&self.left);
        written.retain(|&ty| !self.cases.is_empty() || is_mentioned(self.type_name(ty)));
        written.push(ValueType::I1);
        writer.seen.clear();
        writer.written = Some(written);
        let left = writer.term(&self.left, writer.needs_type(std::slice::from_ref(&self.left)))?;

        let mut parts = vec![left, right];
        if !guards.is_empty() {
            parts.push(format!(":if {}", guards.join(" ").replace("(icmp ", "(")));
        }
        if self.cases.len() > 1 {
            parts.push(self.for_clause());
        }
        let head = format!("({} {name}", if self.is_equal { "equal" } else { "refine" });
        let line = format!("{head} {})", parts.join(" "));
        let parts: Vec<_> = parts.iter().map(|part| wrapped(part, 2)).collect();
        Some(if line.len() <= LINE_LENGTH { line } else { format!("{head}\n  {})", parts.join("\n  ")) })
    }

    /// Such as `:for (?t1 ?t2) ((i8 i16) (i8 i32))`.
    fn for_clause(&self) -> String {
        let types = integer_types(&self.left);
        let tuple =
            |items: Vec<String>| if items.len() == 1 { items.concat() } else { format!("({})", items.join(" ")) };
        let case = |widths: &Widths| tuple(types.iter().map(|&ty| format!("i{}", widths.of(ty))).collect());
        let names = tuple(types.iter().map(|&ty| self.type_name(ty)).collect());
        let cases: Vec<_> = self.cases.iter().map(case).collect();
        format!(":for {names} ({})", cases.join(" "))
    }

    /// How the rule refers to `ty`: by its width, by a variable that has it, or by a name of its own.
    fn type_name(&self, ty: ValueType) -> String {
        let holder = self.names().into_iter().find(|(term, _)| term.ty == ty).filter(|_| self.cases.is_empty());
        match (&self.cases[..], holder) {
            _ if !integer_types(&self.left).contains(&ty) => ty.in_llvm().to_string(),
            ([only], _) => format!("i{}", only.of(ty)),
            (_, Some((_, name))) => name.into(),
            _ => format!("?t{}", integer_types(&self.left).partition_point(|&other| other <= ty)),
        }
    }
}

/// A term or clause that starts at column `indent`. If it is too long, each list in it gets a line.
fn wrapped(text: &str, indent: usize) -> String {
    let (mut depth, mut starts) = (i32::from(!text.starts_with('(')), vec![0]);
    for (position, letter) in text.char_indices() {
        if letter == '(' && depth == 1 {
            starts.push(position);
        }
        depth += i32::from(letter == '(') - i32::from(letter == ')');
    }
    if indent + text.len() < LINE_LENGTH || starts.len() == 1 {
        return text.to_owned();
    }
    starts.push(text.len());
    let lines: Vec<_> = starts.windows(2).map(|ends| text[ends[0]..ends[1]].trim_end()).collect();
    let inner = lines[1..].iter().map(|line| format!("\n{:1$}{2}", "", indent + 2, wrapped(line, indent + 2)));
    lines[0].to_owned() + &inner.collect::<String>()
}

fn spared_flags(term: &Term) -> Flags {
    term.parts().map(|part| part.flags().1).collect()
}

struct RuleWriter<'a> {
    draft: &'a Draft,
    names: Vec<(&'a Term, &'static str)>,
    /// The variables and symbols so far, whose types are settled.
    seen: Vec<Form>,
    /// On the left side, the types that must be written. Elsewhere every type must be known.
    written: Option<Vec<ValueType>>,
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

impl RuleWriter<'_> {
    fn settles_type(&self, term: &Term) -> bool {
        self.seen.contains(&term.form)
            || matches!(term.opcode(), Some(Opcode::ICmp(_)))
            || operand_groups(term).0.iter().any(|operand| self.settles_type(operand))
    }

    /// Whether the type that `terms` share has to be written.
    fn needs_type(&self, terms: &[Term]) -> bool {
        let must_be_known = |term: &Term| self.written.as_ref().is_none_or(|types| types.contains(&term.ty));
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
            format!("(as {} {text})", self.draft.type_name(term.ty))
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
                ValueType::I1 => (value != 0).to_string(),
                ValueType::Pointer(_) => (value == 0).then(|| "null".into())?,
                ValueType::Float(_) => format!("{:?}", f64::from_bits(value as u64)),
                _ => value.to_string(),
            },
            Form::IntMin => "int-min".into(),
            Form::IntMax => "int-max".into(),
            Form::Width(ty) if ty == term.ty => "(width)".into(),
            Form::Width(ty) => format!("(width {})", self.draft.type_name(ty)),
            Form::Log2 => "log2".into(),
            Form::PowerOfTwo => "power-of-two".into(),
            Form::Fits => "fits".into(),
            Form::NotUndef => "not-undef".into(),
            Form::Defined => "defined".into(),
            Form::WiderThan(ty, least) => format!("(ugt (width {}) {least})", self.draft.type_name(ty)),
        })
    }
}
