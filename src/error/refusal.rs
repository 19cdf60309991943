//! Why a scalar graph does not take what a caller offers.

use egg::Id;

use crate::ir::{Flags, Literal, Opcode, Type};

/// Why an expression was not added to a graph, or not linked with another.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Refusal {
    /// The text is not an expression, or its types do not fit together.
    #[error("{0}")]
    Expression(String),
    #[error("the graph has no class {0}")]
    UnknownClass(Id),
    #[error("LLVM has no `{opcode}` from {} to {ty}", list(operands))]
    IllTyped { opcode: Opcode, operands: Vec<Type>, ty: Type },
    #[error("`{opcode}` on {ty} cannot have the flags {flags:?}")]
    WrongFlags { opcode: Opcode, flags: Flags, ty: Type },
    #[error("{ty} has no such literal")]
    NoSuchLiteral { ty: Type },
    #[error("a new division needs a literal divisor that cannot trap")]
    MayTrap,
    #[error("the flag of an overflow cannot be made")]
    Overflow,
    #[error("`freeze` cannot be made, since all users of one must see the same value")]
    Freeze,
    #[error("`{opcode}` of these literals is poison, or depends on the target")]
    NoValue { opcode: Opcode },
    #[error("a value of type {to} cannot replace one of type {from}")]
    DifferentTypes { from: Type, to: Type },
    #[error("{to} cannot replace {from}")]
    DifferentConstants { from: Literal, to: Literal },
    /// A candidate may use only what is defined no later than the last value that it replaces depends on: the
    /// arguments, loads, phis, calls and pinned operations at its leaves.
    #[error("the expression uses a value that is not available wherever it would be needed")]
    Unavailable,
}

fn list(types: &[Type]) -> String {
    format!("({})", types.iter().map(Type::to_string).collect::<Vec<_>>().join(", "))
}
