//! A term that is being tried, outside the graph. It has no flags, and its lanes are integers of up to 64 bits.

use std::rc::Rc;

use egg::Id;

use crate::families::scalar::graph::language::{Operation, ScalarGraph};
use crate::ir::eval::{fold_int, mask};
use crate::ir::{Flags, Literal, Opcode, Type};

#[derive(Clone)]
pub enum Sketch {
    Class(Id, Type),
    Literal(Literal),
    Op(Opcode, Type, Rc<[Sketch]>),
}

/// The bits of a lane, if the procedures handle the type.
pub fn width(ty: Type) -> Option<u32> {
    ty.int_bits().filter(|&bits| bits <= 64)
}

pub fn ones(ty: Type) -> u64 {
    mask(width(ty).unwrap_or(64)) as u64
}

/// About twice the instructions that an operation takes. It only decides what is worth offering to the cost model.
pub fn weight(opcode: Opcode) -> u32 {
    use Opcode::*;
    match opcode {
        Trunc | ZExt | SExt => 1,
        Add | Sub | Shl | LShr | AShr | And | Or | Xor | ICmp(_) => 2,
        Mul | Select => 3,
        _ if opcode.is_division() => 10,
        _ => 4,
    }
}

impl Sketch {
    pub fn of_class(graph: &ScalarGraph, class: Id) -> Self {
        graph.literal(class).map_or_else(|| Self::Class(class, graph.facts(class).ty), Self::Literal)
    }

    pub fn number(ty: Type, bits: u64) -> Self {
        Self::Literal(Literal::new(ty, bits.into()))
    }

    /// Literals are folded. A division must be safe.
    pub fn op(opcode: Opcode, ty: Type, operands: impl Into<Rc<[Self]>>) -> Self {
        let operands = operands.into();
        let is_constant = operands.iter().all(|operand| operand.as_number().is_some());
        let whole = Self::Op(opcode, ty, operands);
        is_constant.then(|| whole.evaluate(&|_| 0)).flatten().map_or(whole, |bits| Self::number(ty, bits))
    }

    pub fn with(&self, opcode: Opcode, other: &Self) -> Self {
        let ty = if let Opcode::ICmp(_) = opcode { self.ty().with_lane(Type::I1) } else { self.ty() };
        Self::op(opcode, ty, [self.clone(), other.clone()])
    }

    pub fn by(&self, opcode: Opcode, bits: u64) -> Self {
        self.with(opcode, &Self::number(self.ty(), bits))
    }

    /// As a value of `ty`. If that is wider, `extension` makes it.
    pub fn cast(&self, extension: Opcode, ty: Type) -> Self {
        match width(self.ty()).cmp(&width(ty)) {
            std::cmp::Ordering::Less => Self::op(extension, ty, [self.clone()]),
            std::cmp::Ordering::Equal => self.clone(),
            std::cmp::Ordering::Greater => Self::op(Opcode::Trunc, ty, [self.clone()]),
        }
    }

    pub fn ty(&self) -> Type {
        match *self {
            Self::Class(_, ty) | Self::Op(_, ty, _) | Self::Literal(Literal { ty, .. }) => ty,
        }
    }

    pub fn as_number(&self) -> Option<u64> {
        if let Self::Literal(literal) = self { Some(literal.bits() as u64) } else { None }
    }

    pub fn weight(&self) -> u32 {
        let Self::Op(opcode, _, operands) = self else { return 0 };
        weight(*opcode) + operands.iter().map(Self::weight).sum::<u32>()
    }

    /// Each use of a class.
    pub fn classes(&self) -> Vec<Id> {
        let (mut classes, mut pending) = (Vec::new(), vec![self]);
        while let Some(part) = pending.pop() {
            match part {
                Self::Class(class, _) => classes.push(*class),
                Self::Literal(_) => {}
                Self::Op(_, _, operands) => pending.extend(operands.iter()),
            }
        }
        classes
    }

    /// Whether it uses something twice whose uses may see different values.
    pub fn repeats_undef(&self, graph: &ScalarGraph) -> bool {
        let mut classes = self.classes();
        classes.sort_unstable();
        classes.windows(2).any(|pair| pair[0] == pair[1] && !graph.facts(pair[0]).not_undef)
    }

    /// One lane of it. `None` is poison.
    pub fn evaluate(&self, value_of: &impl Fn(Id) -> u64) -> Option<u64> {
        match self {
            Self::Class(class, _) => Some(value_of(*class)),
            Self::Literal(literal) => Some(literal.bits() as u64),
            Self::Op(Opcode::Select, _, operands) => {
                operands[2 - operands[0].evaluate(value_of)? as usize].evaluate(value_of)
            }
            Self::Op(opcode, ty, operands) => {
                let value =
                    |index| operands.get(index).map_or(Some(0), |own: &Self| own.evaluate(value_of)).map(u128::from);
                let values = [value(0)?, value(1)?, value(2)?];
                let result = fold_int(*opcode, Flags::empty(), width(operands[0].ty())?, width(*ty)?, values)??;
                Some(result as u64 & ones(*ty))
            }
        }
    }

    pub fn add_to(&self, graph: &mut ScalarGraph) -> Id {
        match self {
            Self::Class(class, _) => *class,
            Self::Literal(literal) => graph.add_literal(*literal),
            Self::Op(opcode, ty, operands) => {
                let operands = Vec::from_iter(operands.iter().map(|operand| operand.add_to(graph)));
                graph.add_operation(Operation::new(*opcode, Flags::empty(), *ty, &operands))
            }
        }
    }
}
