//! The types that discovery computes with.

use crate::scalar::{FloatKind, Literal, Type};

/// A scalar of at most 64 bits. A pointer has a width here, where LLVM's has an address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ValueType {
    Int(u32),
    Float(FloatKind),
    Pointer(u32),
}

impl ValueType {
    pub const I1: Self = Self::Int(1);

    /// Floats of every format are computed as `double`.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Pointer(bits) => bits,
            Self::Float(_) => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// The type by which it is priced and spelled. Neither depends on an address space.
    pub fn in_llvm(self) -> Type {
        match self {
            Self::Int(bits) => Type::Int(bits),
            Self::Float(kind) => Type::Float(kind),
            Self::Pointer(_) => Type::Ptr(0),
        }
    }

    /// `value` is an integer, an address, or the bits of a `double`.
    pub fn literal(self, value: u64) -> Literal {
        let ty = self.in_llvm();
        Literal::exact_float(ty, f64::from_bits(value)).unwrap_or(Literal::new(ty, value.into()))
    }
}
