//! The operators of terms. They are few, since the printer and the evaluator must each know them all.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Numbered from 0.
    Unknown(usize),
    /// A truth value as 0 or 1, the low bits of a vector, or a real as the bits of a `double`.
    Constant(u128),

    // On any sort.
    Equal,
    Ite,

    // On truth values and on bit vectors. Of truth values, `And` and `Or` take any number.
    Not,
    And,
    Or,

    // On bit vectors.
    Xor,
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    Shl,
    LShr,
    AShr,
    ULess,
    SLess,
    /// As many bits as the result has, from this position up.
    Extract(u32),
    ZeroExtend,
    SignExtend,
    Concat,

    Float(FloatOp),
    Real(RealOp),
}

/// Whatever rounds does so to nearest, with ties to even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    /// All NaNs become one.
    FromBits,
    /// Unspecified for a NaN.
    ToBits,
    Convert,
    FromSigned,
    /// Towards zero, and unspecified if the result does not fit.
    ToSigned,
    /// To a whole number.
    Integral(Rounding),
    Negate,
    Abs,
    Add,
    Multiply,
    Divide,
    /// C's `fmod`, which SMT-LIB lacks.
    Remainder,
    Sqrt,
    Fma,
    Compare(Ordering),
    Is(Class),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    TowardsZero,
    TiesAway,
    TiesToEven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    NaN,
    Infinite,
    Zero,
    Subnormal,
    Negative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RealOp {
    Negate,
    Add,
    Sub,
    Mul,
    /// Unspecified for a divisor of 0.
    Div,
    Less,
}
