//! Symbolic values of LLVM's scalar types.

use crate::ir::Type;
use crate::smt::term::{Bits, Bool, Class, Float, FloatFormat, Real, Substitution, TermId};

#[derive(Clone, Copy)]
pub struct SymbolicValue<'t> {
    pub ty: Type,
    pub data: Data<'t>,
    pub poison: Bool<'t>,
}

/// What a value is if it is not poison.
#[derive(Clone, Copy, PartialEq)]
pub enum Data<'t> {
    Int(Bits<'t>),
    Pointer(Pointer<'t>),
    Float(FloatData<'t>),
    /// A float, in exact arithmetic.
    Real(Real<'t>),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Pointer<'t> {
    pub address: Bits<'t>,
    pub provenance: Object<'t>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Object<'t> {
    /// Tells apart objects with the same bounds.
    pub identity: Bits<'t>,
    pub start: Bits<'t>,
    pub end: Bits<'t>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct FloatData<'t> {
    pub number: Float<'t>,
    /// Its bits if it is a NaN, of which SMT-LIB has only one.
    pub nan_bits: Bits<'t>,
}

/// The result of an operation whose operands are not poison.
pub struct Outcome<'t> {
    pub data: Data<'t>,
    pub poison: Bool<'t>,
}

/// `None` for a type that is not laid out as in IEEE 754.
pub fn format_of(ty: Type) -> Option<FloatFormat> {
    let Type::Float(kind) = ty else { return None };
    let (exponent_bits, fraction_bits) = kind.ieee_fields()?;
    Some(FloatFormat { exponent_bits, significand_bits: fraction_bits + 1 })
}

impl<'t> Data<'t> {
    pub fn int(self) -> Option<Bits<'t>> {
        if let Self::Int(bits) = self { Some(bits) } else { None }
    }

    pub fn pointer(self) -> Option<Pointer<'t>> {
        if let Self::Pointer(pointer) = self { Some(pointer) } else { None }
    }

    pub fn float(self) -> Option<FloatData<'t>> {
        if let Self::Float(float) = self { Some(float) } else { None }
    }

    pub fn real(self) -> Option<Real<'t>> {
        if let Self::Real(real) = self { Some(real) } else { None }
    }

    /// Whether an `i1` is true.
    pub fn truth(self) -> Option<Bool<'t>> {
        self.int().map(|bits| bits.bit_is_set(0))
    }

    /// An integer, an address, or the encoding of a float.
    pub fn bits(self) -> Option<Bits<'t>> {
        match self {
            Self::Int(bits) => Some(bits),
            Self::Pointer(pointer) => Some(pointer.address),
            Self::Float(float) => Some(float.number.is(Class::NaN).ite(float.nan_bits, float.number.to_bits())),
            Self::Real(_) => None,
        }
    }

    /// Whether nothing can tell apart these two of one type.
    pub fn same(self, other: Self) -> Bool<'t> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.equals(b),
            (Self::Pointer(a), Self::Pointer(b)) => {
                let (x, y) = (a.provenance, b.provenance);
                a.address.equals(b.address)
                    & x.identity.equals(y.identity)
                    & x.start.equals(y.start)
                    & x.end.equals(y.end)
            }
            (Self::Float(a), Self::Float(b)) => {
                a.number.equals(b.number) & (!a.number.is(Class::NaN) | a.nan_bits.equals(b.nan_bits))
            }
            (Self::Real(a), Self::Real(b)) => a.equals(b),
            _ => unreachable!("values of different types are compared"),
        }
    }

    /// One of two of one type.
    pub fn ite(condition: Bool<'t>, then: Self, otherwise: Self) -> Self {
        match (then, otherwise) {
            (Self::Int(a), Self::Int(b)) => Self::Int(condition.ite(a, b)),
            (Self::Pointer(a), Self::Pointer(b)) => Self::Pointer(Pointer {
                address: condition.ite(a.address, b.address),
                provenance: Object::ite(condition, a.provenance, b.provenance),
            }),
            (Self::Float(a), Self::Float(b)) => Self::Float(FloatData {
                number: condition.ite(a.number, b.number),
                nan_bits: condition.ite(a.nan_bits, b.nan_bits),
            }),
            (Self::Real(a), Self::Real(b)) => Self::Real(condition.ite(a, b)),
            _ => unreachable!("the arms have different types"),
        }
    }
}

impl<'t> Object<'t> {
    pub fn same(self, other: Self) -> Bool<'t> {
        self.identity.equals(other.identity) & self.start.equals(other.start) & self.end.equals(other.end)
    }

    pub fn ite(condition: Bool<'t>, then: Self, otherwise: Self) -> Self {
        Self {
            identity: condition.ite(then.identity, otherwise.identity),
            start: condition.ite(then.start, otherwise.start),
            end: condition.ite(then.end, otherwise.end),
        }
    }
}

impl<'t> SymbolicValue<'t> {
    pub fn ite(condition: Bool<'t>, then: Self, otherwise: Self) -> Self {
        Self {
            data: Data::ite(condition, then.data, otherwise.data),
            poison: condition.ite(then.poison, otherwise.poison),
            ..then
        }
    }

    pub fn or_poison_if(self, condition: Bool<'t>) -> Self {
        Self { poison: self.poison | condition, ..self }
    }

    pub fn term_ids(self) -> impl Iterator<Item = TermId> {
        let data = match self.data {
            Data::Int(bits) => vec![bits.id()],
            Data::Pointer(Pointer { address, provenance: Object { identity, start, end } }) => {
                vec![address.id(), identity.id(), start.id(), end.id()]
            }
            Data::Float(float) => vec![float.number.id(), float.nan_bits.id()],
            Data::Real(real) => vec![real.id()],
        };
        data.into_iter().chain([self.poison.id()])
    }

    pub fn substituted(self, by: &Substitution) -> Self {
        let data = match self.data {
            Data::Int(bits) => Data::Int(by.apply(bits)),
            Data::Pointer(Pointer { address, provenance: Object { identity, start, end } }) => {
                let [address, identity, start, end] = [address, identity, start, end].map(|bits| by.apply(bits));
                Data::Pointer(Pointer { address, provenance: Object { identity, start, end } })
            }
            Data::Float(float) => {
                Data::Float(FloatData { number: by.apply(float.number), nan_bits: by.apply(float.nan_bits) })
            }
            Data::Real(real) => Data::Real(by.apply(real)),
        };
        Self { data, poison: by.apply(self.poison), ..self }
    }

    /// Whether `target` may stand for this value: poison allows anything.
    pub fn is_refined_by(self, target: Self) -> Bool<'t> {
        self.poison | !target.poison & self.data.same(target.data)
    }
}
