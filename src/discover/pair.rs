//! A find as two functions of LLVM IR, for a bug report.

use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::terms::{Form, Term, ValueType};
use crate::scalar::{Flags, Opcode};

/// The expression that led to a rule, and its cheaper form. Each is a module with one function, `@f`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pair {
    /// The expression as the input has it.
    pub source: String,
    /// What may replace it.
    pub target: String,
}

struct Writer<'a> {
    names: FxHashMap<&'a Term, String>,
    body: String,
}

impl Pair {
    /// `draft` has no symbols. Its guards are those that `noundef` meets.
    pub(super) fn new(draft: &Draft, triple: &str) -> Self {
        let variables = Vec::from_iter(draft.names().into_iter().map(|(term, name)| (term, name.replace('?', "%"))));
        let parameter = |(term, name): &(&Term, String)| {
            let is_guarded = draft.guards.iter().any(|guard| guard.contains(term));
            format!("{} {}{name}", term.ty.in_llvm(), if is_guarded { "noundef " } else { "" })
        };
        let parameters = Vec::from_iter(variables.iter().map(parameter)).join(", ");
        let header = if triple.is_empty() { String::new() } else { format!("target triple = {triple:?}\n\n") };
        let [source, target] = [&draft.left, &draft.right].map(|side| {
            let mut writer = Writer { names: variables.iter().cloned().collect(), body: String::new() };
            let (result, ty) = (writer.value(side), side.ty.in_llvm());
            format!("{header}define {ty} @f({parameters}) {{\n{}  ret {ty} {result}\n}}\n", writer.body)
        });
        Self { source, target }
    }
}

impl<'a> Writer<'a> {
    fn value(&mut self, term: &'a Term) -> String {
        let (opcode, flags) = match (self.names.get(term), term.form, term.ty) {
            (Some(name), ..) => return name.clone(),
            (_, Form::Op { opcode, flags, .. }, _) => (opcode, flags),
            (.., ValueType::Float(_)) => return format!("0x{:016X}", term.as_number().unwrap_or(0)),
            _ => return term.ty.literal(term.as_number().unwrap_or(0)).to_string(),
        };
        let values = Vec::from_iter(term.operands.iter().map(|operand| self.value(operand)));
        let typed = Vec::from_iter(
            term.operands.iter().zip(&values).map(|(own, value)| format!("{} {value}", own.ty.in_llvm())),
        );
        let (name, ty) = (opcode.name(), term.ty.in_llvm());
        let text = match opcode {
            Opcode::Gep => format!("{name}{flags} [{} x i8], {}, {}", values[2], typed[0], typed[1]),
            Opcode::Select => format!("{name}{flags} {}", typed.join(", ")),
            _ if opcode.is_cast() => format!("{name}{flags} {} to {ty}", typed[0]),
            _ if opcode.is_intrinsic() => {
                let as_argument = opcode.allowed_flags() & (Flags::ZERO_POISON | Flags::MIN_POISON);
                let last = (!as_argument.is_empty()).then(|| format!(", i1 {}", flags.contains(as_argument)));
                format!("call {ty} @llvm.{name}({}{})", typed.join(", "), last.unwrap_or_default())
            }
            _ => {
                let (predicate, second) =
                    (opcode.to_string().replacen(name, "", 1), values.get(1).map(|value| format!(", {value}")));
                format!("{name}{flags}{predicate} {}{}", typed[0], second.unwrap_or_default())
            }
        };
        let result = format!("%v{}", self.body.lines().count());
        self.body += &format!("  {result} = {text}\n");
        self.names.insert(term, result.clone());
        result
    }
}
