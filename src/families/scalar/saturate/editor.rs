//! Adding terms and links that no rule file is behind. Whether they are true is the caller's word; everything
//! else that lowering relies on is checked here.

use std::sync::Arc;

use egg::Id;
use smallvec::SmallVec;

use super::instantiate::{is_identity, may_make, unsigned};
use crate::analysis::control::points::Scope;
use crate::analysis::values::facts::Facts;
use crate::engine::graph::Link;
use crate::error::Refusal;
use crate::families::scalar::graph::language::{Node, Operation, ScalarGraph};
use crate::families::scalar::graph::scope::Scopes;
use crate::families::scalar::rules::compile;
use crate::families::scalar::rules::term::{Form, Term};
use crate::families::scalar::rules::typing::has_signature;
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, Layout, Literal, Opcode, Type, Value};
use crate::rules::Expr;

/// A name in an expression. One without a class only lends its type to `as`.
pub struct Binding {
    pub name: Arc<str>,
    pub ty: Type,
    pub class: Option<Id>,
}

pub struct Editor<'a> {
    pub graph: &'a mut ScalarGraph,
    pub scopes: &'a mut Scopes,
    pub layout: &'a Layout,
}

impl Editor<'_> {
    pub fn type_of(&self, class: Id) -> Result<Type, Refusal> {
        let is_ours = usize::from(class) < self.graph.size();
        is_ours.then(|| self.graph.facts(class).ty).ok_or(Refusal::UnknownClass(class))
    }

    pub fn scope(&mut self, class: Id) -> Scope {
        self.scopes.of(self.graph, class)
    }

    /// `value` must be neither a leaf already nor a lifted instruction.
    pub fn leaf(&mut self, value: Value, facts: Facts) -> Result<Id, Refusal> {
        let scope = self.scopes.of_value(value);
        scope.contains(scope).then(|| self.graph.add_leaf(value, facts)).ok_or(Refusal::Unavailable)
    }

    pub fn literal(&mut self, literal: Literal) -> Result<Id, Refusal> {
        let ty = literal.ty;
        let exists = has_signature(Opcode::Freeze, ty, &[ty]) && (ty.lane_bits().is_some() || literal.bits() == 0);
        exists.then(|| self.graph.add_literal(Literal::new(ty, literal.bits()))).ok_or(Refusal::NoSuchLiteral { ty })
    }

    fn literal_in(&self, class: Id) -> Option<Literal> {
        self.graph.egraph[class].iter().find_map(|node| if let Node::Literal(it) = *node { Some(it) } else { None })
    }

    pub fn operation(&mut self, opcode: Opcode, mut flags: Flags, ty: Type, operands: &[Id]) -> Result<Id, Refusal> {
        let types: Vec<_> = operands.iter().map(|&operand| self.type_of(operand)).collect::<Result<_, _>>()?;
        let ill_typed = || Refusal::IllTyped { opcode, operands: types.clone(), ty };
        let literals: SmallVec<[_; 3]> = operands.iter().map(|&operand| self.literal_in(operand)).collect();
        let takes_flags = opcode != Opcode::Select || matches!(ty.lane(), Type::Float(_));
        let allowed = if takes_flags { opcode.allowed_flags() } else { Flags::empty() };
        if !has_signature(opcode, ty, &types) {
            return Err(ill_typed());
        } else if !allowed.contains(flags) {
            return Err(Refusal::WrongFlags { opcode, flags, ty });
        } else if opcode == Opcode::Freeze {
            return Err(Refusal::Freeze);
        } else if let Opcode::Overflow(_) = opcode {
            return Err(Refusal::Overflow);
        } else if !may_make(opcode, types[0], ty, literals[literals.len() - 1], self.layout) {
            return Err(if opcode.is_division() { Refusal::MayTrap } else { ill_typed() });
        }
        if flags.contains(Flags::INBOUNDS) {
            flags |= Flags::NUSW;
        }
        if let Some(literals) = literals.into_iter().collect::<Option<SmallVec<[_; 3]>>>() {
            return match fold(opcode, flags, ty, &literals) {
                Some(Folded::Value(literal)) => self.literal(literal),
                _ => Err(Refusal::NoValue { opcode }),
            };
        }
        let scopes: SmallVec<[_; 3]> = operands.iter().map(|&operand| self.scope(operand)).collect();
        if !scopes.iter().any(|&narrowest| scopes.iter().all(|scope| scope.contains(narrowest))) {
            return Err(Refusal::Unavailable);
        }
        Ok(self.graph.add_operation(Operation::new(opcode, flags, ty, operands)))
    }

    /// Adds an expression in the syntax of a rule's right side. It has the lanes of `wanted`, or of its first name.
    pub fn expression(&mut self, expr: &Expr, bindings: &[Binding], wanted: Option<Type>) -> Result<Id, Refusal> {
        if expr.parts().any(|part| matches!(part, Expr::Apply(name, _) if **name == *Opcode::Freeze.name())) {
            return Err(Refusal::Freeze);
        }
        let names = bindings.iter().map(|binding| (binding.name.clone(), binding.ty.lane()));
        let (term, lanes) = compile::expression(expr, names, wanted.map(Type::lane))
            .map_err(|fault| Refusal::Expression(fault.message))?;
        let shape = wanted.or(bindings.first().map(|binding| binding.ty)).unwrap_or(Type::I1);
        let types: Vec<_> = lanes.into_iter().map(|lane| shape.with_lane(lane)).collect();
        self.term(&term, bindings, &types)
    }

    fn term(&mut self, term: &Term, bindings: &[Binding], types: &[Type]) -> Result<Id, Refusal> {
        let operands = term.operands.iter().map(|operand| self.term(operand, bindings, types));
        let (operands, ty) = (operands.collect::<Result<SmallVec<[_; 3]>, _>>()?, types[term.ty]);
        let fitting = |number: Option<u32>| Literal::fitting(ty, number?.into());
        let literal = match term.form {
            Form::Var(index) => return bindings[index].class.ok_or(Refusal::Unavailable),
            Form::Op { opcode, .. } if is_identity(opcode, self.type_of(operands[0])?, ty) => return Ok(operands[0]),
            Form::Op { opcode, flags, .. } => return self.operation(opcode, flags, ty, &operands),
            Form::Number(number) => number.literal(ty),
            Form::Width(measured) => fitting(types[measured].lane_bits()),
            Form::Log2 => fitting(self.literal_in(operands[0]).and_then(unsigned).and_then(u128::checked_ilog2)),
            _ => None,
        };
        self.literal(literal.ok_or(Refusal::NoSuchLiteral { ty })?)
    }

    /// Lets `to` replace `from`, and says whether that is news. True equals are merged only if they have one scope,
    /// and a literal is left a class of its own.
    pub fn link(&mut self, from: Id, to: Id, are_equal: bool, name: &Arc<str>) -> Result<bool, Refusal> {
        let types = (self.type_of(from)?, self.type_of(to)?);
        if types.0 != types.1 {
            return Err(Refusal::DifferentTypes { from: types.0, to: types.1 });
        }
        let (wide, narrow) = (self.scope(to), self.scope(from));
        let (old, new) = (self.graph.facts(from), self.graph.facts(to));
        match old.constant.zip(new.constant) {
            Some((from, to)) if from != to && old.is_defined() => Err(Refusal::DifferentConstants { from, to }),
            _ if !wide.contains(narrow) => Err(Refusal::Unavailable),
            _ if are_equal && wide == narrow && wide != Scope::CONSTANT => {
                Ok(self.graph.link(from, to, Link::Union, name))
            }
            _ => Ok(self.graph.link(from, to, Link::Edge, name)),
        }
    }
}
