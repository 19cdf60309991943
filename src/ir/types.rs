//! Types. Scalars and vectors describe themselves, so threads can make them without a shared table.

use std::fmt;

index_vec::define_index_type! {
    /// An entry in the module's table of aggregate and opaque types.
    pub struct TypeId = u32;
}

/// An LLVM type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Type {
    /// No value. In a pattern, any type.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// A pointer into this address space.
    Ptr(u32),
    /// See [`Type::vector`] and [`Type::lane`].
    Vector(Vector),
    /// Arrays, structs, tokens, metadata and target types.
    Other(TypeId),
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs, reason = "named as in LLVM")]
pub enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
}

/// A vector of integers, floats or pointers, packed so that a [`Type`] stays one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Vector {
    lane: LaneKind,
    /// The number of lanes is a multiple of `lanes` that only the processor knows.
    pub scalable: bool,
    /// The number of lanes.
    pub lanes: u16,
    /// The width of an integer lane, or the address space of a pointer lane.
    parameter: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum LaneKind {
    Int,
    Ptr,
    Float(FloatKind),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeInfo {
    pub shape: Shape,
    /// The allocation size in bytes, if the type has a fixed one.
    pub size: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Array { element: Type, len: u64 },
    Struct { fields: Vec<Type> },
    Opaque,
}

impl FloatKind {
    pub(crate) const ALL: [Self; 7] =
        [Self::Half, Self::BFloat, Self::Float, Self::Double, Self::X86Fp80, Self::Fp128, Self::PpcFp128];

    /// The width of the format.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }

    /// The widths of the exponent and of the stored fraction, for the formats laid out as in IEEE 754.
    pub(crate) fn ieee_fields(self) -> Option<(u32, u32)> {
        match self {
            Self::Half => Some((5, 10)),
            Self::BFloat => Some((8, 7)),
            Self::Float => Some((8, 23)),
            Self::Double => Some((11, 52)),
            Self::Fp128 => Some((15, 112)),
            Self::X86Fp80 | Self::PpcFp128 => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Half => "half",
            Self::BFloat => "bfloat",
            Self::Float => "float",
            Self::Double => "double",
            Self::X86Fp80 => "x86_fp80",
            Self::Fp128 => "fp128",
            Self::PpcFp128 => "ppc_fp128",
        }
    }
}

impl Type {
    /// `i1`.
    pub const I1: Self = Self::Int(1);
    /// `i8`.
    pub const I8: Self = Self::Int(8);
    /// `i32`.
    pub const I32: Self = Self::Int(32);
    /// `i64`.
    pub const I64: Self = Self::Int(64);

    /// A vector of `lane`, or `None` if that is not a scalar.
    pub fn vector(lane: Type, lanes: u16, scalable: bool) -> Option<Self> {
        let (lane, parameter) = match lane {
            Self::Int(bits) => (LaneKind::Int, bits),
            Self::Ptr(space) => (LaneKind::Ptr, space),
            Self::Float(kind) => (LaneKind::Float(kind), 0),
            _ => return None,
        };
        Some(Self::Vector(Vector { lane, scalable, lanes, parameter }))
    }

    /// The type of one lane. A type that is no vector is its own lane.
    pub fn lane(self) -> Self {
        match self {
            Self::Vector(vector) => match vector.lane {
                LaneKind::Int => Self::Int(vector.parameter),
                LaneKind::Ptr => Self::Ptr(vector.parameter),
                LaneKind::Float(kind) => Self::Float(kind),
            },
            scalar => scalar,
        }
    }

    /// The type with as many lanes as this one, each of type `lane`.
    pub fn with_lane(self, lane: Type) -> Self {
        match self {
            Self::Vector(vector) => Self::vector(lane, vector.lanes, vector.scalable).unwrap_or(lane),
            _ => lane,
        }
    }

    /// Whether it has lanes.
    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(_))
    }

    /// The width of an integer or floating-point lane.
    pub fn lane_bits(self) -> Option<u32> {
        match self.lane() {
            Self::Int(bits) => Some(bits),
            Self::Float(kind) => Some(kind.bits()),
            _ => None,
        }
    }

    /// The width of an integer lane.
    pub fn int_bits(self) -> Option<u32> {
        match self.lane() {
            Self::Int(bits) => Some(bits),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(kind) => f.write_str(kind.name()),
            Self::Ptr(0) => f.write_str("ptr"),
            Self::Ptr(space) => write!(f, "ptr addrspace({space})"),
            Self::Vector(vector) => {
                let scale = if vector.scalable { "vscale x " } else { "" };
                write!(f, "<{scale}{} x {}>", vector.lanes, self.lane())
            }
            Self::Other(id) => write!(f, "%type.{}", id.index()),
        }
    }
}
