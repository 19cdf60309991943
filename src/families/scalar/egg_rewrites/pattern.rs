//! E-nodes as egg's patterns spell them.

use std::fmt;

use egg::{ENodeOrVar, FromOp, Id, Language, PatternAst};

use crate::error::unknown_word;
use crate::families::scalar::graph::language::{Node, Operation};
use crate::families::scalar::rules::number;
use crate::families::scalar::rules::term::TypeBound;
use crate::families::scalar::rules::typing::named_type;
use crate::ir::{Flags, FloatPredicate, IntPredicate, Opcode, Type};
use crate::rules::{Expr, Fault, MAX_ATOMS};

/// Why a word of an egg pattern is no [`Node`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SpellingError(String);

/// Reads a number, or an operator followed by its predicate, flags and type, each after a dot:
/// `icmp.ult`, `add.nuw.nsw`, `zext.i64`.
impl FromOp for Node {
    type Error = SpellingError;

    fn from_op(word: &str, children: Vec<Id>) -> Result<Self, SpellingError> {
        let node = if children.is_empty() {
            number::read(word).map(|_| Self::Number(word.into()))
        } else {
            operation(word, &children).map(Self::Op)
        };
        node.map_err(|fault| SpellingError(fault.message))
    }
}

fn operation(word: &str, operands: &[Id]) -> Result<Operation, Fault> {
    let split = |&opcode: &Opcode| {
        let rest = word.strip_prefix(opcode.name()).filter(|rest| rest.is_empty() || rest.starts_with('.'))?;
        Some((opcode, rest.split('.').skip(1)))
    };
    let names = Opcode::ALL.iter().map(|opcode| opcode.name());
    let (opcode, mut parts) =
        Opcode::ALL.iter().find_map(split).ok_or_else(|| Fault::unknown("operator", word, names))?;
    let opcode = match opcode {
        Opcode::ICmp(_) => parts.next().and_then(IntPredicate::from_name).map(Opcode::ICmp),
        Opcode::FCmp(_) => parts.next().and_then(FloatPredicate::from_name).map(Opcode::FCmp),
        _ => Some(opcode),
    };
    let opcode = opcode.ok_or_else(|| Fault::at(word, format!("`{word}` needs a predicate, as in `icmp.ult`")))?;
    Fault::check_arity(word, opcode.arity(), operands.len())?;
    let mut operation = Operation::new(opcode, Flags::empty(), Type::Void, operands);
    for part in parts {
        match (Flags::from_word(part), named_type(part)) {
            (Some(flags), _) if opcode.allowed_flags().contains(flags) => operation.flags |= flags,
            (_, Some(TypeBound::Exactly(ty))) if operation.ty == Type::Void => operation.ty = ty,
            _ => {
                let allowed = Flags::WORDS.iter().filter(|(_, flags)| opcode.allowed_flags().contains(*flags));
                let message = unknown_word("flag or type", part, allowed.map(|(name, _)| *name));
                return Err(Fault::at(word, format!("in `{word}`: {message}")));
            }
        }
    }
    Ok(operation)
}

/// An operation as [`FromOp`] reads it, with the type of a lane unless that is a pointer.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaf(index) => write!(f, "leaf.{index}"),
            Self::Given(index, _) => write!(f, "given.{index}"),
            Self::Literal(literal) => literal.fmt(f),
            Self::Number(word) => word.fmt(f),
            Self::Op(Operation { opcode, flags, ty, .. }) => {
                f.write_str(&format!("{opcode}{flags}").replace(' ', "."))?;
                ty.lane_bits().map_or(Ok(()), |_| write!(f, ".{}", ty.lane()))
            }
        }
    }
}

/// An operation in the syntax of rules, without its type.
pub fn spell(operation: &Operation, operands: Vec<Expr>) -> Expr {
    let words = format!("{}{}", operation.opcode, operation.flags);
    let words = words.split(' ').skip(1).map(|word| Expr::Word(word.into()));
    Expr::Apply(operation.opcode.name().into(), words.chain(operands).collect())
}

/// A pattern in the syntax of rules, unless it has a node that no word is read as, or is too long for a rule.
pub fn spell_pattern(pattern: &PatternAst<Node>) -> Option<Expr> {
    let mut exprs: Vec<Expr> = Vec::new();
    for node in pattern {
        let operands = node.children().iter().map(|&operand| exprs.get(usize::from(operand)).cloned());
        let expr = match node {
            ENodeOrVar::Var(variable) => Expr::Var(variable.to_string().into()),
            ENodeOrVar::ENode(Node::Number(word)) => Expr::Word(word.as_str().into()),
            ENodeOrVar::ENode(Node::Op(operation)) if operation.pinned.is_none() => {
                let expr = spell(operation, operands.collect::<Option<_>>()?);
                match operation.ty {
                    Type::Void => expr,
                    ty @ (Type::Int(_) | Type::Float(_)) => {
                        Expr::Apply("as".into(), vec![Expr::Word(ty.to_string().into()), expr])
                    }
                    _ => return None,
                }
            }
            ENodeOrVar::ENode(_) => return None,
        };
        exprs.push(Some(expr).filter(|expr| expr.parts().count() <= MAX_ATOMS)?);
    }
    exprs.pop()
}

impl Node {
    /// An operation for an egg applier to add. With [`Type::Void`] its type follows from its place, as in a rule.
    ///
    /// `None` if `opcode` takes another number of operands.
    pub fn operation(opcode: Opcode, flags: Flags, ty: Type, operands: &[Id]) -> Option<Self> {
        (operands.len() == opcode.arity()).then(|| Self::Op(Operation::new(opcode, flags, ty, operands)))
    }
}
