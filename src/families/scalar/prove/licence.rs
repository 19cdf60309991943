//! What the flags that permit rewriting allow a rule to do, each of its own kind.

use super::semantics::{Semantics, Value};
use crate::families::scalar::rules::term::{Form, Term};
use crate::ir::{Flags, Opcode, Type};

/// The fast-math flags that cover a rewrite: those on every rounding operation that it replaces.
pub struct Licence<'a> {
    source: &'a Term,
    target: &'a Term,
    required: Flags,
    /// With the optional ones.
    listed: Flags,
}

pub fn rounds(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, FAdd | FSub | FMul | FDiv | FRem | Sqrt | Fma | FMulAdd | FPTrunc)
}

/// An operation's opcode, the flags that it must have, and those that it may have.
fn operation(term: &Term) -> Option<(Opcode, Flags, Flags)> {
    let Form::Op { opcode, flags, optional } = term.form else { return None };
    Some((opcode, flags, flags | optional))
}

fn requires(term: &Term, wanted: Opcode, flag: Flags) -> bool {
    operation(term).is_some_and(|(opcode, flags, _)| opcode == wanted && flags.contains(flag))
}

impl<'a> Licence<'a> {
    pub fn new(source: &'a Term, target: &'a Term) -> Self {
        let all = || source.parts().filter_map(operation);
        let (required, listed) = (all().map(|found| found.1).collect(), all().map(|found| found.2).collect());
        let mut licence = Self { source, target, required, listed };
        for (_, flags, listed) in licence.replaced().collect::<Vec<_>>() {
            licence.required &= flags;
            licence.listed &= listed;
        }
        licence
    }

    fn replaced(&self) -> impl Iterator<Item = (Opcode, Flags, Flags)> {
        self.source.parts().filter(|part| !self.keeps(part)).filter_map(operation).filter(|found| rounds(found.0))
    }

    /// Whether both sides have `term`, flags and all.
    fn keeps(&self, term: &Term) -> bool {
        [self.source, self.target].iter().all(|side| side.parts().any(|part| part == term))
    }

    /// Whether some flag has an operation to act on, and nothing looks at what the reals lack: NaNs and signs of zero.
    pub fn permits_other_rounding(&self) -> bool {
        let applies = |opcode| match opcode {
            Opcode::FDiv => Flags::REASSOC | Flags::ARCP,
            Opcode::FMul => Flags::REASSOC | Flags::CONTRACT,
            _ => Flags::REASSOC,
        };
        let mut operations = self.source.parts().chain(self.target.parts()).filter_map(operation);
        self.replaced().any(|(opcode, ..)| self.required.intersects(applies(opcode)))
            && !operations.any(|(opcode, ..)| matches!(opcode, Opcode::FCmp(_) | Opcode::CopySign))
    }

    /// Whether `term`, of the target, may have one of `watched` where the source does not.
    pub fn is_exceeded_by(&self, term: &Term, watched: Flags) -> bool {
        let Form::Op { opcode, flags, optional } = term.form else { return false };
        let gained = if rounds(opcode) && self.replaced().next().is_none() {
            flags | optional
        } else {
            (flags - self.required) | (optional - self.listed)
        };
        gained.intersects(watched) && !self.keeps(term)
    }

    /// `reassoc` permits any algebra, so under it nothing is rounded.
    pub fn is_exact(&self, term: &Term) -> bool {
        let has_flag = operation(term).is_some_and(|(_, flags, _)| flags.contains(Flags::REASSOC));
        self.required.contains(Flags::REASSOC) && (has_flag || !self.keeps(term))
    }
}

impl Semantics {
    /// A rounded result over the reals. It is opaque, so it equals only the same operation on the same operands.
    pub fn rounded(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Option<Value> {
        let (Opcode::FMulAdd, [a, b, c]) = (opcode, operands) else { return self.opaque(opcode, ty, operands) };
        let product = self.opaque(Opcode::FMul, ty, &[a.clone(), b.clone()])?;
        let unfused = self.opaque(Opcode::FAdd, ty, &[product, c.clone()])?;
        let (fused, choice) = (self.opaque(Opcode::Fma, ty, operands)?, self.choice());
        Some(self.either(&choice, &unfused, &fused))
    }

    /// `plain`, or another result that `arcp` or `contract` allows `term` to have.
    pub fn relaxed(&mut self, term: &Term, operands: &[Value], plain: Value) -> Option<Value> {
        let (ty, mut others) = (plain.ty, Vec::new());
        if requires(term, Opcode::FDiv, Flags::ARCP) {
            let one = Value { bits: "1.0".into(), ..plain.clone() };
            let inverse = self.opaque(Opcode::FDiv, ty, &[one, operands[1].clone()])?;
            others.push(self.opaque(Opcode::FMul, ty, &[operands[0].clone(), inverse])?);
        }
        let subtracts = requires(term, Opcode::FSub, Flags::CONTRACT);
        if subtracts || requires(term, Opcode::FAdd, Flags::CONTRACT) {
            for index in (0..2).filter(|&index| requires(&term.operands[index], Opcode::FMul, Flags::CONTRACT)) {
                let Some(factors) = self.operands_of(&operands[index]) else { continue };
                let mut fused = [factors, &operands[1 - index..][..1]].concat();
                if subtracts {
                    let negated = &mut fused[if index == 0 { 2 } else { 0 }].bits;
                    *negated = format!("(- {negated})");
                }
                others.push(self.opaque(Opcode::Fma, ty, &fused)?);
            }
        }
        Some(others.iter().fold(plain, |value, other| {
            let choice = self.choice();
            self.either(&choice, other, &value)
        }))
    }
}
