//! One cone in its function, and its terms.

use std::collections::BTreeSet;

use egg::Id;

use super::data_flow::DataFlow;
use crate::discover::terms::{Form, Term};
use crate::scalar::{Node, Opcode};

const MAX_VARIABLES: usize = 5;
/// The most parts in a cone that is written out as a tree.
const MAX_SIZE: usize = 40;
/// Of the other users of a value, the nearest that are looked at.
const MAX_NEIGHBOURS: usize = 8;

/// The order of commutative operands.
#[derive(PartialEq, PartialOrd)]
enum Rank {
    Operation(Opcode),
    Variable,
    Literal,
}

pub struct Cut<'a> {
    flow: &'a DataFlow<'a>,
    members: &'a [Id],
    /// By variable.
    pub leaves: Vec<Id>,
}

impl<'a> Cut<'a> {
    pub fn new(flow: &'a DataFlow<'a>, members: &'a [Id]) -> Self {
        Self { flow, members, leaves: Vec::new() }
    }

    /// Each part takes one of `room`.
    fn term(&mut self, class: Id, room: &mut usize) -> Option<Term> {
        *room = room.checked_sub(1)?;
        let ty = self.flow.ty(class)?;
        if self.members.contains(&class) {
            return self.operation(class, room);
        } else if let Node::Literal(literal) = self.flow.graph.egraph().id_to_node(class) {
            let value = if ty.is_float() {
                literal.to_f64().filter(|value| value.is_finite())?.to_bits()
            } else {
                literal.bits() as u64
            };
            return Some(Term::number(ty, value));
        } else if !self.leaves.contains(&class) {
            self.leaves.push(class);
        }
        let index = self.leaves.iter().position(|&leaf| leaf == class).filter(|&index| index < MAX_VARIABLES)?;
        Some(Term::leaf(ty, Form::Variable(index)))
    }

    /// Commutative operands go into one order, so that mirror images count as one expression.
    fn operation(&mut self, class: Id, room: &mut usize) -> Option<Term> {
        let operation = self.flow.sites[&class].operation;
        let rank = |operand: &Id| {
            if self.members.contains(operand) {
                Rank::Operation(self.flow.sites[operand].operation.opcode)
            } else if self.is_literal(*operand) {
                Rank::Literal
            } else {
                Rank::Variable
            }
        };
        let is_backwards = matches!(operation.operands(), [a, b] if rank(a) > rank(b));
        let operation = operation.commuted().filter(|_| is_backwards).unwrap_or(operation);
        let operands: Option<Vec<_>> = operation.operands().iter().map(|&operand| self.term(operand, room)).collect();
        let flags = operation.flags & operation.opcode.allowed_flags();
        Some(Term::flagged(operation.opcode, flags, self.flow.ty(class)?, operands?))
    }

    /// The term of an instruction, unless it is too large.
    pub fn term_of(&mut self, class: Id) -> Option<Term> {
        let mut room = MAX_SIZE;
        self.operation(class, &mut room)
    }

    fn is_literal(&self, class: Id) -> bool {
        matches!(self.flow.graph.egraph().id_to_node(class), Node::Literal(_))
    }

    /// How often the cone's own instructions use `class`.
    pub fn uses(&self, class: Id) -> usize {
        self.members.iter().flat_map(|&member| self.flow.operands(member)).filter(|&&operand| operand == class).count()
    }

    /// The other numbers in the block of `root` that are made from the cone's values alone.
    pub fn spares(&mut self, root: Id) -> BTreeSet<Term> {
        let flow = self.flow;
        let values: Vec<Id> = self.members.iter().chain(&self.leaves).copied().filter(|&value| value != root).collect();
        let neighbours = |value: &Id| {
            let users = flow.users.get(value).map_or(&[][..], Vec::as_slice);
            let position = users.partition_point(|&user| user < root);
            users.iter().skip(position.saturating_sub(MAX_NEIGHBOURS)).take(2 * MAX_NEIGHBOURS)
        };
        let is_spare = |user: &Id| {
            let site = &flow.sites[user];
            !self.members.contains(user)
                && site.block == flow.sites[&root].block
                && site.operation.opcode != Opcode::Gep
                && !site.operation.is_pinned()
                && flow.operands(*user).iter().all(|operand| values.contains(operand) || self.is_literal(*operand))
        };
        let spares: Vec<Id> = values.iter().flat_map(neighbours).copied().filter(is_spare).collect();
        spares.into_iter().filter_map(|spare| self.term_of(spare)).collect()
    }
}
