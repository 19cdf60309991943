//! E-nodes as egg's patterns spell them.

use super::language::Node;
use super::number;
use crate::ir::Type;

impl Node {
    /// Whether this node leaves its type open, and is `other` in all else but operands.
    pub(super) fn is_pattern_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Op(ours), Self::Op(theirs)) => {
                ours.ty == Type::Void && (ours.opcode, ours.flags) == (theirs.opcode, theirs.flags)
            }
            (Self::Number(word), &Self::Literal(literal)) => {
                number::read(word.as_str()).is_ok_and(|(number, bound)| {
                    bound.admits(literal.ty.lane()) && number.literal(literal.ty) == Some(literal)
                })
            }
            _ => false,
        }
    }
}
