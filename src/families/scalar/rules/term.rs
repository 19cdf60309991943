//! A scalar rule after type checking: what the matcher runs and the prover reads.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::ir::eval::signed_limits;
use crate::ir::{Flags, Literal, Opcode, Type};
use crate::rules::RuleKind;

/// One case of a rule. Its types are those of a lane, and its shapes say which terms have equally many.
pub struct Rewrite {
    pub name: Arc<str>,
    pub kind: RuleKind,
    /// Always a [`Form::Op`], and holds only operations, variables and numbers.
    pub left: Term,
    pub right: Term,
    /// If set, this finds the right side, and `right` only repeats the left.
    pub theory: Option<Theory>,
    /// Each is an `i1` that the analysis must show to be true, with no poison made on the way.
    pub guards: Vec<Term>,
    /// In the order of their first appearance on the left.
    pub variables: Vec<Variable>,
    /// Each is [`TypeBound::Exactly`], or the type of something on the left.
    pub types: Vec<TypeBound>,
    /// How many [`Shape`]s it has.
    pub shapes: usize,
}

/// A decision procedure.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Theory {
    Normal(Algebra),
    FewBits,
}

/// A kind of term that has a polynomial as its normal form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Algebra {
    Sum,
    Polynomial,
    Bitwise,
    Mixed,
}

pub struct Variable {
    pub name: Arc<str>,
    pub ty: TypeSlot,
    pub shape: Shape,
    /// Matches only a literal.
    pub constant: bool,
    /// If it occurs only in one operand of phis, which that is. It may not exist on the other edge.
    pub edge: Option<usize>,
}

/// Stands for a number of lanes. A rule's shapes count from 0.
pub type Shape = usize;
/// The shape of what cannot be a vector, such as an index.
pub const SCALAR: Shape = 0;

/// The type of a `store`.
pub const MEMORY: Type = Type::Void;

/// An index into [`Rewrite::types`].
pub type TypeSlot = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypeBound {
    Exactly(Type),
    Any(Kinds),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kinds: u8 {
        const INT = 1;
        const FLOAT = 2;
        const PTR = 4;
    }
}

#[derive(PartialEq)]
pub struct Term {
    pub ty: TypeSlot,
    pub shape: Shape,
    pub form: Form,
    pub operands: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Var(usize),
    Number(Number),
    /// An `optional` flag is set on the right if every operation that lists it on the left has it.
    /// On the right, a cast between equal types is its operand, and a cast the wrong way stops the rule.
    Op {
        opcode: Opcode,
        flags: Flags,
        optional: Flags,
    },
    /// The position of the highest set bit of a constant other than 0.
    Log2,
    /// The number of bits in a type, if the term's own type can hold it.
    Width(TypeSlot),
    /// In each lane, its index.
    Lane,
    /// The number of lanes in the variable with this index.
    Lanes(usize),
    /// True if the analysis shows this of the operand, and false if it does not. In guards only.
    Test(Test),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    /// Too large for [`Number::Int`], so that only `i128` has it as a literal.
    Unsigned(u128),
    Float(f64),
    IntMin,
    IntMax,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Constant,
    /// Of a constant, read as unsigned.
    PowerOfTwo,
    /// Neither undef nor poison.
    Defined,
    NotUndef,
    /// No operation written in the operand makes poison or is undefined.
    Fits,
}

impl Rewrite {
    /// The division on the left that shows one on the right, by the same variable, to be safe.
    pub fn witness(&self) -> Option<&Term> {
        let done = self.left.parts().find(|done| self.right.parts().any(|new| done.traps_with(new)));
        // It may have run on another edge, or in other lanes.
        done.filter(|_| self.is_lanewise())
    }

    pub fn has(&self, wanted: impl Fn(Opcode) -> bool) -> bool {
        let mut parts = [&self.left, &self.right].into_iter().chain(&self.guards).flat_map(Term::parts);
        parts.any(|part| part.opcode().is_some_and(&wanted))
    }

    pub fn is_lanewise(&self) -> bool {
        !self.has(|opcode| !opcode.is_lanewise())
    }

    /// Whether one lane cannot stand for all.
    pub fn tells_lanes_apart(&self) -> bool {
        let mut parts = [&self.right].into_iter().chain(&self.guards).flat_map(Term::parts);
        self.has(Opcode::moves_lanes) || parts.any(|part| matches!(part.form, Form::Lane | Form::Lanes(_)))
    }

    /// Whether the left side has trapped already wherever `division` would.
    pub fn has_divided(&self, division: &Term) -> bool {
        self.witness().is_some_and(|done| done.traps_with(division))
    }
}

impl Algebra {
    pub const ALL: [Self; 4] = [Self::Sum, Self::Polynomial, Self::Bitwise, Self::Mixed];
}

impl Variable {
    pub fn new(name: Arc<str>, ty: TypeSlot, constant: bool) -> Self {
        Self { name, ty, shape: SCALAR, constant, edge: None }
    }
}

impl Term {
    /// Its shape is inferred later.
    pub fn new(ty: TypeSlot, form: Form, operands: Vec<Self>) -> Self {
        Self { ty, shape: SCALAR, form, operands }
    }

    pub fn opcode(&self) -> Option<Opcode> {
        if let Form::Op { opcode, .. } = self.form { Some(opcode) } else { None }
    }

    /// Whether both divide by one variable and, if they are signed, divide the same.
    fn traps_with(&self, other: &Self) -> bool {
        let is_signed = |term: &Self| match term.form {
            Form::Op { opcode, .. } if opcode.is_division() => Some(matches!(opcode, Opcode::SDiv | Opcode::SRem)),
            _ => None,
        };
        let shares = |index: usize| {
            matches!(self.operands[index].form, Form::Var(_)) && self.operands[index] == other.operands[index]
        };
        is_signed(self).is_some_and(|signed| is_signed(other) == Some(signed) && shares(1) && (!signed || shares(0)))
    }

    /// This term and all inside it, outermost first.
    pub fn parts(&self) -> impl Iterator<Item = &Term> {
        let mut pending = SmallVec::<[_; 8]>::from_slice(&[self]);
        std::iter::from_fn(move || pending.pop().inspect(|term| pending.extend(term.operands.iter().rev())))
    }

    /// The terms below a `freeze`.
    pub fn frozen_parts(&self) -> impl Iterator<Item = &Term> {
        let freezes = self.parts().filter(|part| matches!(part.form, Form::Op { opcode: Opcode::Freeze, .. }));
        freezes.flat_map(|freeze| freeze.operands[0].parts())
    }
}

impl Kinds {
    pub fn of(ty: Type) -> Self {
        match ty.lane() {
            Type::Int(_) => Self::INT,
            Type::Float(_) => Self::FLOAT,
            Type::Ptr(_) => Self::PTR,
            _ => Self::empty(),
        }
    }
}

impl TypeBound {
    pub fn admits(self, lane: Type) -> bool {
        match self {
            Self::Exactly(ty) => ty == lane,
            Self::Any(kinds) => kinds.intersects(Kinds::of(lane)),
        }
    }
}

impl Number {
    /// The number as a value of `ty`, if that can hold it.
    pub fn literal(self, ty: Type) -> Option<Literal> {
        let limits = || ty.int_bits().filter(|&width| width <= 128).map(signed_limits);
        match (self, ty.lane()) {
            (Self::Int(value), Type::Int(_)) => Literal::fitting(ty, value),
            (Self::Int(value), _) => Literal::exact_float(ty, value as f64).filter(|_| value as f64 as i128 == value),
            (Self::Unsigned(bits), lane) => (lane == Type::Int(128)).then(|| Literal::new(ty, bits)),
            (Self::Float(value), _) => Literal::exact_float(ty, value),
            (Self::IntMin, _) => Literal::fitting(ty, limits()?.0),
            (Self::IntMax, _) => Literal::fitting(ty, limits()?.1),
            (Self::Null, lane) => matches!(lane, Type::Ptr(_)).then(|| Literal::new(ty, 0)),
        }
    }
}

/// Whether LLVM has `opcode` from an operand of type `from` to a result of type `to`, beyond their kinds.
pub fn is_well_typed(opcode: Opcode, from: Type, to: Type) -> bool {
    let (source, result) = (from.lane_bits(), to.lane_bits());
    match opcode {
        Opcode::Trunc | Opcode::FPTrunc => source > result,
        Opcode::ZExt | Opcode::SExt | Opcode::FPExt => source < result,
        Opcode::BitCast => source == result && (source.is_some() || from == to),
        Opcode::AddrSpaceCast => from != to,
        Opcode::BSwap => result.is_some_and(|width| width % 16 == 0),
        Opcode::UCmp | Opcode::SCmp => result >= Some(2),
        _ => true,
    }
}
