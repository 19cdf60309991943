//! Operands and constants.

use std::fmt;

use super::{Flags, FloatKind, FuncId, GlobalId, InstId, Metadata, Opcode, Type};

index_vec::define_index_type! {
    /// An entry in the module's table of constants that are not literals.
    pub struct ConstId = u32;
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Inst(InstId),
    Arg(u32),
    Global(GlobalId),
    Function(FuncId),
    Const(ConstId),
    Undef(Type),
    Poison(Type),
    Literal(Literal),
}

/// An integer, a float, a null pointer, or a vector with one of those in every lane.
///
/// Integers of up to 128 bits are held zero-extended. A wider one is a literal only if it is the
/// sign extension of 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal {
    /// Its type.
    pub ty: Type,
    /// High word first. Two words, since `u128` would double the alignment of every operand.
    words: [u64; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub ty: Type,
    pub kind: ConstantKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstantKind {
    /// `zeroinitializer` of an array or struct.
    Zero,
    /// An array, struct or vector, element by element.
    Aggregate(Vec<Value>),
    /// A constant expression, with operands as in an instruction.
    Expr(Opcode, Flags, Vec<Value>),
    /// A new one has side effects, and neither operands nor a result.
    InlineAsm(Box<str>),
    Metadata(Metadata),
    /// Anything else, such as packed data or a block address, with the constants that it mentions.
    Opaque(Vec<Value>),
}

impl Constant {
    pub fn operands(&self) -> &[Value] {
        match &self.kind {
            ConstantKind::Aggregate(values) | ConstantKind::Expr(_, _, values) | ConstantKind::Opaque(values) => values,
            _ => &[],
        }
    }
}

impl Value {
    /// The integer `value`, wrapped to the width of `ty`.
    pub fn int(ty: Type, value: i128) -> Self {
        Self::Literal(Literal::new(ty, value as u128))
    }

    pub fn null(space: u32) -> Self {
        Self::int(Type::Ptr(space), 0)
    }

    pub fn as_inst(self) -> Option<InstId> {
        match self {
            Self::Inst(id) => Some(id),
            _ => None,
        }
    }

    pub fn as_function(self) -> Option<FuncId> {
        match self {
            Self::Function(id) => Some(id),
            _ => None,
        }
    }

    pub fn as_literal(self) -> Option<Literal> {
        match self {
            Self::Literal(literal) => Some(literal),
            _ => None,
        }
    }

    /// The signed value of a scalar integer literal.
    pub fn as_int(self) -> Option<i128> {
        self.as_literal().filter(|literal| matches!(literal.ty, Type::Int(_))).map(Literal::signed)
    }
}

impl Literal {
    /// The literal with the low bits of `bits` in every lane.
    pub fn new(ty: Type, bits: u128) -> Self {
        let bits = bits & super::eval::mask(ty.lane_bits().unwrap_or(128));
        Self { ty, words: [(bits >> 64) as u64, bits as u64] }
    }

    /// The integer `value`, if `ty` holds it as a signed or as an unsigned number.
    pub fn fitting(ty: Type, value: i128) -> Option<Self> {
        let literal = Self::new(ty, value as u128);
        (literal.signed() == value || literal.bits() == value as u128).then_some(literal)
    }

    /// The float `value`, if `ty` holds it exactly as zero, infinity or a normal number.
    pub fn exact_float(ty: Type, value: f64) -> Option<Self> {
        let Type::Float(kind) = ty.lane() else { return None };
        let (exponent_bits, fraction_bits) = kind.ieee_fields()?;
        let all_ones = (1 << exponent_bits) - 1;
        let fraction = u128::from(value.to_bits() & ((1 << 52) - 1)) << 60;
        let exponent = match value.classify() {
            std::num::FpCategory::Zero => 0,
            std::num::FpCategory::Infinite => all_ones,
            std::num::FpCategory::Normal => Some((value.to_bits() >> 52 & 0x7ff) as i32 - 1023 + (all_ones >> 1))
                .filter(|exponent| (1..all_ones).contains(exponent))?,
            _ => return None,
        };
        let dropped = 112 - fraction_bits;
        let sign = u128::from(value.is_sign_negative()) << (exponent_bits + fraction_bits);
        (fraction.trailing_zeros() >= dropped)
            .then(|| Self::new(ty, sign | (exponent as u128) << fraction_bits | fraction >> dropped))
    }

    /// The bits of one lane.
    pub fn bits(self) -> u128 {
        u128::from(self.words[0]) << 64 | u128::from(self.words[1])
    }

    /// The bits of one lane, read as a signed number.
    pub fn signed(self) -> i128 {
        super::eval::signed(self.bits(), self.ty.lane_bits().unwrap_or(128))
    }

    /// The value of a `float` or `double`.
    pub fn to_f64(self) -> Option<f64> {
        match self.ty.lane() {
            Type::Float(FloatKind::Float) => Some(f32::from_bits(self.bits() as u32).into()),
            Type::Float(FloatKind::Double) => Some(f64::from_bits(self.bits() as u64)),
            _ => None,
        }
    }
}

impl From<InstId> for Value {
    fn from(id: InstId) -> Self {
        Self::Inst(id)
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.ty.lane(), self.to_f64()) {
            (Type::Int(1), _) => write!(f, "{}", self.bits() == 1),
            (Type::Int(_), _) => write!(f, "{}", self.signed()),
            (Type::Ptr(_), _) => f.write_str("null"),
            (_, Some(value)) => write!(f, "{value:?}"),
            _ => write!(f, "{:#x}", self.bits()),
        }
    }
}
