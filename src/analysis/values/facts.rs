//! What is known of a value. Each fact about its bits means "this holds, or the value is poison".

use super::bounds::Bounds;
use crate::ir::eval::{Folded, fold};
use crate::ir::{AttributeSet, AttributeValue, Flags, Function, Inst, Literal, Module, Op, Opcode, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    pub ty: Type,
    pub constant: Option<Literal>,
    /// For integers of up to 128 bits.
    pub bounds: Option<Bounds>,
    /// All uses see the same value, which may be poison.
    pub not_undef: bool,
    pub not_poison: bool,
}

impl Facts {
    pub fn unknown(ty: Type) -> Self {
        let bounds = ty.int_bits().filter(|&width| width <= 128).map(Bounds::any);
        Self { ty, constant: None, bounds, not_undef: false, not_poison: false }
    }

    pub fn of_literal(literal: Literal) -> Self {
        let bounds =
            literal.ty.int_bits().filter(|&width| width <= 128).map(|width| Bounds::exactly(width, literal.bits()));
        Self { ty: literal.ty, constant: Some(literal), bounds, not_undef: true, not_poison: true }
    }

    /// What a value's kind, attributes and metadata say, without looking at its operands.
    pub fn of_opaque(module: &Module, function: &Function, value: Value) -> Self {
        let unknown = Self::unknown(module.type_of(function, value));
        match value {
            Value::Literal(literal) => Self::of_literal(literal),
            Value::Global(_) | Value::Function(_) => unknown.defined(),
            Value::Arg(index) => unknown.with_attributes(function.attributes.param(index as usize)),
            Value::Inst(id) => unknown.with_annotations(module, &function[id]),
            _ => unknown,
        }
    }

    pub fn of_operation(opcode: Opcode, flags: Flags, ty: Type, operands: &[&Self]) -> Self {
        let unknown = Self::unknown(ty);
        if opcode == Opcode::Freeze {
            return if operands[0].is_defined() { *operands[0] } else { unknown.defined() };
        } else if !opcode.is_lanewise() {
            return Self::of_move(opcode, ty, operands);
        }
        let value = match (Self::folded(opcode, flags, ty, operands), opcode, operands) {
            (Some(Folded::Value(literal)), ..) => Self::of_literal(literal),
            // With `nsz` the result need not be either operand.
            (_, Opcode::Select, [condition, a, b]) if flags.is_empty() => match condition.constant {
                Some(taken) => **if taken.bits() == 1 { a } else { b },
                None => a.join(b),
            },
            (_, _, [Self { bounds: Some(a), .. }, rest @ ..]) if unknown.bounds.is_some() => {
                let b = rest.first().and_then(|b| b.bounds.as_ref()).unwrap_or(a);
                unknown.with_bounds(Bounds::of(opcode, flags, ty.int_bits().unwrap_or(a.width), a, b))
            }
            _ => unknown,
        };
        Self {
            not_undef: operands.iter().all(|operand| operand.not_undef),
            not_poison: operands.iter().all(|operand| operand.not_poison)
                && Self::is_total(opcode, flags, ty, operands),
            ..value
        }
    }

    /// Of an operation that only passes on values.
    fn of_move(opcode: Opcode, ty: Type, operands: &[&Self]) -> Self {
        let passed = match (opcode, operands) {
            (Opcode::Phi | Opcode::ShuffleVector, [a, b, ..]) => return a.with_type(ty).join(&b.with_type(ty)),
            (Opcode::ExtractElement, [vector, _]) => vector.with_type(ty),
            (Opcode::InsertElement, [vector, element, _]) => vector.join(&element.with_type(ty)),
            _ => return Self::unknown(ty),
        };
        let (Type::Vector(vector), index) = (operands[0].ty, operands[operands.len() - 1]) else {
            return Self::unknown(ty);
        };
        let is_inside = index.bounds.is_some_and(|bounds| bounds.unsigned.1 < vector.lanes.into());
        Self {
            not_undef: passed.not_undef && index.not_undef,
            not_poison: passed.not_poison && index.not_poison && is_inside,
            ..passed
        }
    }

    /// The same of a type with more or fewer lanes.
    pub fn with_type(&self, ty: Type) -> Self {
        Self { ty, constant: self.constant.map(|literal| Literal::new(ty, literal.bits())), ..*self }
    }

    /// Whether the operation has a value whenever its operands have: no poison, no undefined behaviour.
    pub fn is_total(opcode: Opcode, flags: Flags, ty: Type, operands: &[&Self]) -> bool {
        use Opcode::*;
        let promises = flags - Flags::REWRITING - Flags::NSZ;
        let has_bad_operands =
            matches!(opcode, Shl | LShr | AShr | FPToUI | FPToSI | AddrSpaceCast) || opcode.is_division();
        if promises.is_empty() && !has_bad_operands {
            return true;
        } else if let Some(folded) = Self::folded(opcode, flags, ty, operands) {
            return matches!(folded, Folded::Value(_)) && !flags.contains(Flags::ANNOTATED);
        }
        let (Some(a), Some(b), Some(width)) =
            (&operands[0].bounds, &operands[operands.len() - 1].bounds, ty.int_bits())
        else {
            return false;
        };
        let in_domain = match opcode {
            Shl | LShr | AShr => b.unsigned.1 < width.into(),
            UDiv | URem => !b.contains(0),
            SDiv | SRem => !b.contains(0) && !b.contains(crate::ir::eval::mask(width)),
            _ => true,
        };
        in_domain && width <= 128 && Bounds::kept_flags(opcode, width, a, b).contains(promises)
    }

    fn folded(opcode: Opcode, flags: Flags, ty: Type, operands: &[&Self]) -> Option<Folded> {
        let mut literals = [operands[0].constant?; 3];
        for (literal, operand) in literals.iter_mut().zip(operands) {
            *literal = operand.constant?;
        }
        fold(opcode, flags, ty, &literals[..operands.len()])
    }

    pub fn is_defined(&self) -> bool {
        self.not_undef && self.not_poison
    }

    /// The facts of a value that both describe.
    pub fn meet(&self, other: &Self) -> Self {
        let met = Self {
            constant: self.constant.or(other.constant),
            not_undef: self.not_undef || other.not_undef,
            not_poison: self.not_poison || other.not_poison,
            ..*self
        };
        match (&self.bounds, &other.bounds) {
            (Some(ours), Some(theirs)) if ours != theirs => met.with_bounds(ours.meet(theirs)),
            _ => met,
        }
    }

    /// The facts of a value that either describes.
    pub fn join(&self, other: &Self) -> Self {
        Self {
            ty: self.ty,
            constant: self.constant.filter(|_| self.constant == other.constant),
            bounds: self.bounds.zip(other.bounds).map(|(ours, theirs)| ours.join(&theirs)),
            not_undef: self.not_undef && other.not_undef,
            not_poison: self.not_poison && other.not_poison,
        }
    }

    fn defined(self) -> Self {
        Self { not_undef: true, not_poison: true, ..self }
    }

    pub fn with_bounds(self, bounds: Bounds) -> Self {
        let constant = self.constant.or(bounds.value().map(|value| Literal::new(self.ty, value)));
        Self { bounds: Some(bounds), constant, ..self }
    }

    /// Adds a half-open range that may wrap.
    fn within(self, start: u128, end: u128) -> Self {
        self.bounds.map_or(self, |bounds| {
            self.with_bounds(bounds.meet(&Bounds::wrapping(bounds.width, start, end.wrapping_sub(1))))
        })
    }

    fn with_attributes(self, attributes: &AttributeSet) -> Self {
        let facts = if attributes.has("noundef") { self.defined() } else { self };
        match attributes.get("range") {
            Some(&AttributeValue::Range(start, end)) => facts.within(start.into(), end.into()),
            _ => facts,
        }
    }

    fn with_annotations(mut self, module: &Module, inst: &Inst) -> Self {
        if matches!(inst.op, Op::Alloca { .. })
            || matches!(inst.op, Op::Load(_)) && inst.metadata.get("noundef").is_some()
        {
            self = self.defined();
        }
        if let Some(call) = inst.as_call() {
            self = self.with_attributes(&call.attributes.result);
        }
        // Of several ranges, the range from the first start to the last end holds them all.
        let range = inst
            .metadata
            .get("range")
            .and_then(|ranges| ranges.int(0).zip(ranges.int(ranges.operands.len().checked_sub(1)?)));
        if let Some((start, end)) = range {
            self = self.within(start as u128, end as u128);
        }
        let callee = inst.direct_callee().map(|callee| &module[callee]).filter(|callee| callee.result == inst.ty);
        callee.map_or(self, |callee| self.with_attributes(&callee.attributes.result))
    }
}
