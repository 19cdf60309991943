//! What the flags that permit rewriting allow a rule to do, each of its own kind.

use super::direction::Direction;
use crate::families::scalar::rules::term::{Form, Rewrite, Term};
use crate::ir::{Flags, Opcode, Type};
use crate::smt::semantics::{Data, Semantics, SymbolicValue};

/// The fast-math flags that cover a rewrite: those on every rounding operation that it replaces.
pub struct FastMathPermission<'a> {
    source: &'a Term,
    target: &'a Term,
    required: Flags,
    /// With the optional ones.
    listed: Flags,
}

/// An operation's opcode, the flags that it must have, and those that it may have.
fn operation(term: &Term) -> Option<(Opcode, Flags, Flags)> {
    let Form::Op { opcode, flags, optional } = term.form else { return None };
    Some((opcode, flags, flags | optional))
}

fn requires(term: &Term, wanted: Opcode, flag: Flags) -> bool {
    operation(term).is_some_and(|(opcode, flags, _)| opcode == wanted && flags.contains(flag))
}

impl<'a> FastMathPermission<'a> {
    pub fn new(rewrite: &'a Rewrite, direction: Direction) -> Self {
        let (source, target) = (direction.source(rewrite), direction.target(rewrite));
        let all = || source.parts().filter_map(operation);
        let (required, listed) = (all().map(|found| found.1).collect(), all().map(|found| found.2).collect());
        let mut permission = Self { source, target, required, listed };
        for (_, flags, listed) in permission.replaced().collect::<Vec<_>>() {
            permission.required &= flags;
            permission.listed &= listed;
        }
        permission
    }

    fn replaced(&self) -> impl Iterator<Item = (Opcode, Flags, Flags)> {
        self.source.parts().filter(|part| !self.keeps(part)).filter_map(operation).filter(|found| found.0.rounds())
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
            && !operations
                .any(|(opcode, ..)| matches!(opcode, Opcode::FCmp(_) | Opcode::CopySign) || opcode.is_float_extreme())
    }

    /// Whether `term`, of the target, may have one of `watched` where the source does not.
    pub fn is_exceeded_by(&self, term: &Term, watched: Flags) -> bool {
        let Form::Op { opcode, flags, optional } = term.form else { return false };
        let gained = if opcode.rounds() && self.replaced().next().is_none() {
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

/// A rounded result over the reals. It is opaque, so it equals only the same operation on the same operands.
pub fn rounded<'t>(
    semantics: &mut Semantics<'t>,
    opcode: Opcode,
    ty: Type,
    operands: &[SymbolicValue<'t>],
) -> Option<Data<'t>> {
    let (Opcode::FMulAdd, &[a, b, c]) = (opcode, operands) else {
        return Some(semantics.opaque(opcode, ty, operands)?.data);
    };
    let product = semantics.opaque(Opcode::FMul, ty, &[a, b])?;
    let unfused = semantics.opaque(Opcode::FAdd, ty, &[product, c])?;
    let fused = semantics.opaque(Opcode::Fma, ty, operands)?;
    Some(Data::ite(semantics.choices.some_truth(), unfused.data, fused.data))
}

/// `plain`, or another result that `arcp` or `contract` allows `term` to have.
pub fn relaxed<'t>(
    semantics: &mut Semantics<'t>,
    term: &Term,
    operands: &[SymbolicValue<'t>],
    plain: Data<'t>,
) -> Option<Data<'t>> {
    let (ty, mut others) = (operands[0].ty, Vec::new());
    if requires(term, Opcode::FDiv, Flags::ARCP) {
        let one = SymbolicValue { data: Data::Real(semantics.terms.real(1.0)), ..operands[1] };
        let inverse = semantics.opaque(Opcode::FDiv, ty, &[one, operands[1]])?;
        others.push(semantics.opaque(Opcode::FMul, ty, &[operands[0], inverse])?);
    }
    let subtracts = requires(term, Opcode::FSub, Flags::CONTRACT);
    if subtracts || requires(term, Opcode::FAdd, Flags::CONTRACT) {
        for index in (0..2).filter(|&index| requires(&term.operands[index], Opcode::FMul, Flags::CONTRACT)) {
            let Some(&[a, b]) = semantics.operands_of(operands[index]) else { continue };
            let mut fused = [a, b, operands[1 - index]];
            if subtracts {
                let negated = &mut fused[if index == 0 { 2 } else { 0 }].data;
                *negated = Data::Real(-negated.real()?);
            }
            others.push(semantics.opaque(Opcode::Fma, ty, &fused)?);
        }
    }
    let mut result = plain;
    for other in others {
        result = Data::ite(semantics.choices.some_truth(), other.data, result);
    }
    Some(result)
}
