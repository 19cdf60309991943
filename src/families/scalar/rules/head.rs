//! The operator, predicate and flags with which an operation in a rule starts.

use super::number;
use crate::ir::{Checked, Flags, FloatPredicate, IntPredicate, Opcode};
use crate::rules::{Expr, Fault};

pub struct Head<'a> {
    pub opcode: Opcode,
    pub flags: Flags,
    pub optional: Flags,
    /// What follows it.
    pub operands: &'a [Expr],
}

impl<'a> Head<'a> {
    /// `None` for anything but a well-formed operation.
    pub fn of(expr: &'a Expr) -> Option<Self> {
        let Expr::Apply(name, words) = untyped(expr) else { return None };
        Self::read(Opcode::from_name(name)?, words).ok()
    }

    pub fn read(mut opcode: Opcode, mut operands: &'a [Expr]) -> Result<Self, Fault> {
        if let Opcode::Overflow(_) = opcode {
            return Self::of_member(operands);
        }
        let name = opcode.name();
        let (mut flags, mut optional) = (Flags::empty(), Flags::empty());
        let mut predicates: &[&str] = match opcode {
            Opcode::ICmp(_) => &IntPredicate::NAMES,
            Opcode::FCmp(_) => &FloatPredicate::NAMES,
            _ => &[],
        };
        while let [Expr::Word(word), rest @ ..] = operands {
            if let Some(flag) = Flags::from_word(word.strip_suffix('?').unwrap_or(word)) {
                if !opcode.allowed_flags().contains(flag) {
                    return Err(Fault::at(word, format!("`{name}` cannot have the flag `{word}`")));
                }
                *(if word.ends_with('?') { &mut optional } else { &mut flags }) |= flag;
            } else if !predicates.is_empty() {
                let compare = match opcode {
                    Opcode::ICmp(_) => IntPredicate::from_name(word).map(Opcode::ICmp),
                    _ => FloatPredicate::from_name(word).map(Opcode::FCmp),
                };
                opcode = compare.ok_or_else(|| Fault::unknown("predicate", word, predicates.iter().copied()))?;
                predicates = &[];
            } else if operands.len() > opcode.arity() && number::read(word).is_err() {
                return Err(Fault::unknown("flag", word, Flags::WORDS.map(|(name, _)| name)));
            } else {
                break;
            }
            operands = rest;
        }
        if let Some(example) = predicates.get(1) {
            return Err(Fault::at(name, format!("`{name}` needs a predicate, such as `{example}`")));
        }
        Ok(Self { opcode, flags, optional, operands })
    }

    /// What follows `extractvalue`.
    fn of_member(words: &'a [Expr]) -> Result<Self, Fault> {
        let [Expr::Apply(name, operands), Expr::Word(index)] = words else {
            return Err(Fault::at(
                "extractvalue",
                "expected the like of `(extractvalue (uadd.with.overflow ?x ?y) 1)`",
            ));
        };
        let checked = Checked::ALL.into_iter().find(|checked| checked.name() == &**name);
        let checked = checked.ok_or_else(|| Fault::unknown("intrinsic", name, Checked::ALL.map(Checked::name)))?;
        let opcode = match &**index {
            "0" => checked.plain().0,
            "1" => Opcode::Overflow(checked),
            _ => return Err(Fault::at(index, format!("`{name}` has only the members 0 and 1"))),
        };
        Ok(Self { opcode, flags: Flags::empty(), optional: Flags::empty(), operands })
    }
}

/// `expr` without any `(as TYPE ...)` around it.
pub fn untyped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Apply(name, parts) if let ("as", [_, operand]) = (&**name, &parts[..]) => untyped(operand),
        _ => expr,
    }
}
