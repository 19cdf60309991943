//! What the IR's operations mean: their values, and how poison, undefined behaviour and open choices pass through them.
//!
//! For `udiv exact %a, %b`, [`Semantics::apply`] gives:
//!
//! | | |
//! |---|---|
//! | the value | `a / b` |
//! | it makes poison | `a % b != 0` |
//! | it is poison | it makes poison, or `a` or `b` is poison |
//! | it traps | `b == 0`, or `b` is poison |
//!
//! A value is one lane. Undef is the caller's business: it gives each use a value of its own.

mod choice;
mod flags;
mod float;
mod integer;
mod pointer;
mod real;
#[cfg(test)]
mod tests;
mod value;

pub use choice::{Choices, Chooser, Odometer};
pub use flags::SymbolicFlags;
pub use integer::{division_traps, leading_zeros};
pub use value::{Data, Object, Pointer, SymbolicValue};

use rustc_hash::FxHashMap;

use crate::ir::{Literal, Opcode, Type};
use crate::smt::term::{Bits, Bool, Float, FloatFormat, Terms};
use float::FloatOperation;
use value::{FloatData, Outcome, format_of};

/// The bits of a pointer, by its address space.
pub type PointerWidths<'t> = &'t dyn Fn(u32) -> u32;

/// What stands for floats.
#[derive(Clone, Copy, PartialEq)]
pub enum FloatModel {
    Ieee,
    /// Exact arithmetic, without NaNs, infinities or a negative zero.
    Reals,
}

/// What one operation does.
#[derive(Clone, Copy)]
pub struct Execution<'t> {
    pub value: SymbolicValue<'t>,
    /// The operation itself makes poison.
    pub makes_poison: Bool<'t>,
    /// It is undefined behaviour.
    pub traps: Bool<'t>,
}

struct OpaqueOperation<'t> {
    opcode: Opcode,
    operands: Vec<SymbolicValue<'t>>,
    result: SymbolicValue<'t>,
}

pub struct Semantics<'t> {
    pub terms: &'t Terms,
    pub choices: Choices<'t>,
    floats: FloatModel,
    pointer_widths: PointerWidths<'t>,
    axioms: Vec<Bool<'t>>,
    opaque: Vec<OpaqueOperation<'t>>,
    /// The provenance of `null`, by address space. It is unknown, since some have an object there.
    nulls: FxHashMap<u32, Object<'t>>,
}

/// The bits of an integer, float or address, if the type has a meaning here.
pub fn width(ty: Type, pointer_widths: PointerWidths<'_>) -> Option<u32> {
    let width = match ty {
        Type::Int(width) => width,
        Type::Ptr(space) => pointer_widths(space),
        _ => format_of(ty).map(FloatFormat::width)?,
    };
    (1..=128).contains(&width).then_some(width)
}

impl<'t> Semantics<'t> {
    pub fn new(terms: &'t Terms, floats: FloatModel, pointer_widths: PointerWidths<'t>) -> Self {
        Self {
            terms,
            choices: Choices::new(terms),
            floats,
            pointer_widths,
            axioms: Vec::new(),
            opaque: Vec::new(),
            nulls: FxHashMap::default(),
        }
    }

    pub fn is_over_reals(&self) -> bool {
        self.floats == FloatModel::Reals
    }

    /// What is true of the unknowns so far by their construction. Every goal must assume it.
    pub fn axioms(&self) -> Bool<'t> {
        self.terms.all(self.axioms.iter().copied())
    }

    /// Any value of `ty` but poison.
    pub fn unknown(&mut self, ty: Type) -> Option<SymbolicValue<'t>> {
        if self.is_real(ty) {
            return Some(self.defined(ty, Data::Real(self.terms.unknown_real())));
        }
        let bits = self.terms.unknown_bits(self.width(ty)?);
        let Type::Ptr(_) = ty else { return Some(self.reinterpret(ty, bits)) };
        let provenance = pointer::unknown_object(self.terms, bits.width());
        Some(self.defined(ty, Data::Pointer(Pointer { address: bits, provenance })))
    }

    pub fn literal(&mut self, literal: Literal) -> Option<SymbolicValue<'t>> {
        if self.is_real(literal.ty) {
            let real = literal.to_f64().filter(|real| real.is_finite() && real.to_bits() != (-0f64).to_bits())?;
            return Some(self.defined(literal.ty, Data::Real(self.terms.real(real))));
        }
        Some(self.reinterpret(literal.ty, self.terms.number(literal.bits(), self.width(literal.ty)?)))
    }

    pub fn integer(&self, bits: Bits<'t>) -> SymbolicValue<'t> {
        self.defined(Type::Int(bits.width()), Data::Int(bits))
    }

    /// An operation that LLVM's verifier accepts, or `None` if it has no meaning here.
    pub fn apply(
        &mut self,
        opcode: Opcode,
        flags: &SymbolicFlags<'t>,
        ty: Type,
        operands: &[SymbolicValue<'t>],
    ) -> Option<Execution<'t>> {
        let outcome = self.outcome(opcode, flags, ty, operands)?;
        let inherited = match (opcode, operands) {
            (Opcode::Freeze, _) => self.terms.truth(false),
            (Opcode::Select, [condition, a, b]) => condition.poison | condition.data.truth()?.ite(a.poison, b.poison),
            _ => self.terms.any(operands.iter().map(|operand| operand.poison)),
        };
        let traps = match operands {
            [a, b] if opcode.is_division() => b.poison | division_traps(opcode, a.data.int()?, a.poison, b.data.int()?),
            _ => self.terms.truth(false),
        };
        let value = SymbolicValue { ty, data: outcome.data, poison: inherited | outcome.poison };
        Some(Execution { value, makes_poison: outcome.poison, traps })
    }

    /// A result of which all that is known is that equal operands give equal results.
    pub fn opaque(&mut self, opcode: Opcode, ty: Type, operands: &[SymbolicValue<'t>]) -> Option<SymbolicValue<'t>> {
        let terms = self.terms;
        let commutes = matches!(opcode, Opcode::FAdd | Opcode::FMul | Opcode::Fma);
        let mut earlier = Vec::new();
        for known in &self.opaque {
            if (known.opcode, known.operands[0].ty, known.result.ty) != (opcode, operands[0].ty, ty) {
                continue;
            }
            let same = |order: [usize; 3]| {
                terms.all(operands.iter().zip(order).map(|(own, index)| own.data.same(known.operands[index].data)))
            };
            let agree = if commutes { same([0, 1, 2]) | same([1, 0, 2]) } else { same([0, 1, 2]) };
            if agree.is_true() {
                return Some(known.result);
            }
            earlier.push((agree, known.result));
        }
        let result = self.unknown(ty)?;
        for (agree, known) in earlier {
            self.axioms.push(!agree | known.data.same(result.data));
        }
        self.opaque.push(OpaqueOperation { opcode, operands: operands.to_vec(), result });
        Some(result)
    }

    /// The operands of the opaque operation that gave `result`.
    pub fn operands_of(&self, result: SymbolicValue<'t>) -> Option<&[SymbolicValue<'t>]> {
        self.opaque.iter().find(|known| known.result.data == result.data).map(|known| &known.operands[..])
    }

    fn width(&self, ty: Type) -> Option<u32> {
        width(ty, self.pointer_widths)
    }

    fn is_real(&self, ty: Type) -> bool {
        self.is_over_reals() && matches!(ty, Type::Float(_))
    }

    fn defined(&self, ty: Type, data: Data<'t>) -> SymbolicValue<'t> {
        SymbolicValue { ty, data, poison: self.terms.truth(false) }
    }

    /// The value with these bits. A pointer gets the provenance of `null`.
    pub fn reinterpret(&mut self, ty: Type, bits: Bits<'t>) -> SymbolicValue<'t> {
        let data = if let Type::Ptr(space) = ty {
            let null = self.nulls.entry(space).or_insert_with(|| pointer::unknown_object(self.terms, bits.width()));
            Data::Pointer(Pointer { address: bits, provenance: *null })
        } else if let Some(format) = format_of(ty) {
            Data::Float(FloatData { number: Float::from_bits(bits, format), nan_bits: bits })
        } else {
            Data::Int(bits)
        };
        self.defined(ty, data)
    }

    fn outcome(
        &mut self,
        opcode: Opcode,
        flags: &SymbolicFlags<'t>,
        ty: Type,
        operands: &[SymbolicValue<'t>],
    ) -> Option<Outcome<'t>> {
        let (first, width) = (operands.first()?, self.width(ty)?);
        let has_floats = matches!(ty, Type::Float(_)) || matches!(first.ty, Type::Float(_));
        let data = match (opcode, operands) {
            (Opcode::Freeze, _) => Data::ite(first.poison, self.unknown(ty)?.data, first.data),
            _ if has_floats && self.is_over_reals() => return real::apply(opcode, operands, &mut self.axioms),
            (Opcode::BitCast, _) if first.ty == ty => first.data,
            (Opcode::BitCast, _) => self.reinterpret(ty, first.data.bits()?).data,
            _ if has_floats => return FloatOperation { opcode, flags, ty, choices: &mut self.choices }.apply(operands),
            (Opcode::Select, [condition, a, b]) => Data::ite(condition.data.truth()?, a.data, b.data),
            (Opcode::Gep, [base, index, scale]) => {
                return pointer::gep(flags, base.data.pointer()?, index.data.int()?, scale.data.int()?);
            }
            (Opcode::AddrSpaceCast, _) => self.opaque(opcode, ty, operands)?.data,
            (Opcode::PtrToInt, _) => Data::Int(pointer::resize(first.data.pointer()?.address, width)),
            (Opcode::IntToPtr, _) => {
                // The address decides the object, whose bounds are unknown.
                let address = pointer::resize(first.data.int()?, width);
                let pointer = self.opaque(opcode, ty, &[self.integer(address)])?.data.pointer()?;
                Data::Pointer(Pointer { address, ..pointer })
            }
            _ => {
                // `icmp` compares pointers by their addresses.
                let operands: Vec<_> = operands.iter().map(|operand| operand.data.bits()).collect::<Option<_>>()?;
                return integer::apply(opcode, flags, width, &operands);
            }
        };
        Some(Outcome { data, poison: self.terms.truth(false) })
    }
}
