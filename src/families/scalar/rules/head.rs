//! The operator, predicate and flags with which an operation in a rule starts.

use super::number;
use crate::ir::{Flags, FloatPredicate, IntPredicate, Opcode};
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
}

/// `expr` without any `(as TYPE ...)` around it.
pub fn untyped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Apply(name, parts) if let ("as", [_, operand]) = (&**name, &parts[..]) => untyped(operand),
        _ => expr,
    }
}
