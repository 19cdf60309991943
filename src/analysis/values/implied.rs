//! Taking a branch condition apart.
//!
//! Where `(i < n) && !(p == q)` holds, so do `i < n` and `p != q`. Where it fails, nothing simpler follows, and it is
//! its own only part.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Flags, Inst, IntPredicate, Opcode, Value};

/// How many parts of one condition are taken further apart. Conditions that share parts could have exponentially many.
const MAX_COMPOUNDS: usize = 32;

/// An `i1` that is known to be true, or to be false.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Implied {
    pub value: Value,
    pub holds: bool,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// It says no more than the parts that follow it.
    Compound,
    Comparison(Comparison),
    Opaque,
}

/// A relation that holds: the predicate of a comparison that fails is already inverted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    pub predicate: IntPredicate,
    pub left: Value,
    pub right: Value,
    /// Whether the signed and the unsigned predicate both hold.
    pub same_sign: bool,
}

/// What follows if `condition` is `holds`: itself and then its parts, from left to right.
///
/// The parts that are not [compound](Form::Compound) together say exactly what the condition does. `definition` gives
/// the instruction behind a value, or `None` for one that is to stay opaque.
pub fn implied<'f>(
    condition: Value,
    holds: bool,
    definition: impl Fn(Value) -> Option<&'f Inst>,
) -> impl Iterator<Item = Implied> {
    let mut pending: Parts = smallvec![(condition, holds)];
    let mut compounds = 0;
    std::iter::from_fn(move || {
        let (value, holds) = pending.pop()?;
        let mut form = Form::Opaque;
        if let Some(inst) = definition(value) {
            if let Some(comparison) = comparison(inst, holds) {
                form = Form::Comparison(comparison);
            } else if compounds < MAX_COMPOUNDS
                && let Some(parts) = parts(inst, holds)
            {
                compounds += 1;
                pending.extend(parts.into_iter().rev().filter(|&(part, holds)| truth(part) != Some(holds)));
                form = Form::Compound;
            }
        }
        Some(Implied { value, holds, form })
    })
}

type Parts = SmallVec<[(Value, bool); 4]>;

fn truth(value: Value) -> Option<bool> {
    value.as_int().map(|bit| bit != 0)
}

fn comparison(inst: &Inst, holds: bool) -> Option<Comparison> {
    let (Some(Opcode::ICmp(predicate)), &[left, right]) = (inst.opcode(), &inst.operands[..]) else { return None };
    let predicate = if holds { predicate } else { predicate.inverse() };
    Some(Comparison { predicate, left, right, same_sign: inst.flags.contains(Flags::SAMESIGN) })
}

fn parts(inst: &Inst, holds: bool) -> Option<Parts> {
    Some(match (inst.opcode()?, &inst.operands[..]) {
        (Opcode::And, &[a, b]) if holds => smallvec![(a, true), (b, true)],
        (Opcode::Or, &[a, b]) if !holds => smallvec![(a, false), (b, false)],
        (Opcode::Xor, &[a, flipped]) => smallvec![(a, holds != truth(flipped)?)],
        // The result is not one arm, so it is the other.
        (Opcode::Select, &[test, yes, no]) if truth(yes) == Some(!holds) => smallvec![(test, false), (no, holds)],
        (Opcode::Select, &[test, yes, no]) if truth(no) == Some(!holds) => smallvec![(test, true), (yes, holds)],
        _ => return None,
    })
}
