//! Judging the guards of a match, and building its right side.

use egg::Id;
use smallvec::SmallVec;

use super::matcher::Match;
use crate::analysis::values::facts::Facts;
use crate::analysis::values::known::Outcomes;
use crate::families::scalar::graph::language::{Operation, ScalarGraph, is_safe_divisor};
use crate::families::scalar::lift::is_valid_scale;
use crate::families::scalar::rules::term::{Form, Term, Test, is_well_typed};
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, IntPredicate, Layout, Literal, Opcode, Type};

/// A part of a right side. Literals enter the graph only if something is left that uses them.
#[derive(Clone, Copy)]
enum Built {
    Class(Id),
    Literal(Literal),
}

impl Built {
    fn literal(self) -> Option<Literal> {
        if let Self::Literal(literal) = self { Some(literal) } else { None }
    }

    fn add_to(self, graph: &mut ScalarGraph) -> Id {
        match self {
            Self::Class(class) => class,
            Self::Literal(literal) => graph.add_literal(literal),
        }
    }
}

impl Match<'_> {
    /// The index of the first guard that does not hold.
    pub fn failed_guard(&self, graph: &ScalarGraph) -> Option<usize> {
        let holds =
            |guard| self.analyse(graph, guard).and_then(|facts| facts.constant).is_some_and(|truth| truth.bits() == 1);
        self.rewrite.guards.iter().position(|guard| !holds(guard))
    }

    /// The class of the right side, or `None` if it does not exist at these types and constants.
    pub fn build_right(&self, graph: &mut ScalarGraph, layout: &Layout) -> Option<Id> {
        Some(self.build(graph, layout, &self.rewrite.right)?.add_to(graph))
    }

    /// What is known of a term in a guard, or `None` if one of its operations might have no value.
    fn analyse(&self, graph: &ScalarGraph, term: &Term) -> Option<Facts> {
        let ty = self.types[term.ty];
        let first = || self.analyse(graph, term.operands.first()?);
        let literal = match term.form {
            Form::Var(index) => {
                let class = self.bindings[index];
                return Some(graph.literal(class).map_or_else(|| *graph.facts(class), Facts::of_literal));
            }
            Form::Op { opcode, .. } => {
                let mut operands = [first()?; 3];
                for (facts, operand) in operands.iter_mut().zip(&term.operands).skip(1) {
                    *facts = self.analyse(graph, operand)?;
                }
                let (operands, flags) = (&operands.each_ref()[..opcode.arity()], self.flags(term));
                if is_identity(opcode, operands[0].ty, ty) {
                    return Some(*operands[0]);
                }
                let exists = is_well_typed(opcode, operands[0].ty, ty) && Facts::is_total(opcode, flags, ty, operands);
                let order = self.order(graph, term);
                return match opcode {
                    Opcode::ICmp(predicate) if exists && let Some(truth) = order.decide(predicate) => {
                        Some(Facts::of_literal(Literal::new(ty, truth.into())))
                    }
                    Opcode::Sub if flags == Flags::NUW && order.decide(IntPredicate::Uge) == Some(true) => {
                        Some(Facts::of_operation(opcode, flags, ty, operands))
                    }
                    _ => exists.then(|| Facts::of_operation(opcode, flags, ty, operands)),
                };
            }
            Form::Test(test) => Literal::new(
                ty,
                first().map_or((test == Test::Fits).then_some(false), |facts| Some(passes(test, &facts)))?.into(),
            ),
            _ => self.computed(term, first().and_then(|facts| facts.constant))?,
        };
        Some(Facts::of_literal(literal))
    }

    /// How the operands of a term compare, if they are two variables.
    fn order(&self, graph: &ScalarGraph, term: &Term) -> Outcomes {
        match term.operands[..] {
            [Term { form: Form::Var(a), .. }, Term { form: Form::Var(b), .. }] => {
                graph.order(self.bindings[a], self.bindings[b])
            }
            _ => Outcomes::ANY,
        }
    }

    fn build(&self, graph: &mut ScalarGraph, layout: &Layout, term: &Term) -> Option<Built> {
        let operands = term.operands.iter().map(|operand| self.build(graph, layout, operand));
        let operands: SmallVec<[Built; 3]> = operands.collect::<Option<_>>()?;
        let opcode = match term.form {
            Form::Op { opcode, .. } => opcode,
            Form::Var(index) => {
                let class = self.bindings[index];
                return Some(graph.literal(class).map_or(Built::Class(class), Built::Literal));
            }
            _ => {
                return self.computed(term, operands.first().and_then(|operand| operand.literal())).map(Built::Literal);
            }
        };
        let (from, ty, flags) = (self.types[term.operands[0].ty], self.types[term.ty], self.flags(term));
        if is_identity(opcode, from, ty) {
            return Some(operands[0]);
        }
        if !may_make(opcode, from, ty, operands[operands.len() - 1].literal(), layout) {
            return None;
        } else if let Some(literals) =
            operands.iter().map(|operand| operand.literal()).collect::<Option<SmallVec<[_; 3]>>>()
        {
            return if let Folded::Value(literal) = fold(opcode, flags, ty, &literals)? {
                Some(Built::Literal(literal))
            } else {
                None
            };
        }
        let classes: SmallVec<[Id; 3]> = operands.iter().map(|operand| operand.add_to(graph)).collect();
        Some(Built::Class(graph.add_operation(Operation::new(opcode, flags, ty, &classes))))
    }

    /// A number, a width, or the `log2` of `operand`.
    fn computed(&self, term: &Term, operand: Option<Literal>) -> Option<Literal> {
        let ty = self.types[term.ty];
        match term.form {
            Form::Number(number) => number.literal(ty),
            Form::Width(measured) => Literal::fitting(ty, self.types[measured].lane_bits()?.into()),
            _ => Literal::fitting(ty, unsigned(operand?)?.checked_ilog2()?.into()),
        }
    }

    fn flags(&self, term: &Term) -> Flags {
        match term.form {
            Form::Op { opcode: Opcode::Select, .. } if !matches!(self.types[term.ty].lane(), Type::Float(_)) => {
                Flags::empty()
            }
            Form::Op { flags, optional, .. } => flags | (optional - self.missing),
            _ => Flags::empty(),
        }
    }
}

/// Whether a new operation is valid and safe anywhere, given operands of the right kinds. `from` is the type of
/// the first, and `last` is the last if that is a literal.
pub fn may_make(opcode: Opcode, from: Type, ty: Type, last: Option<Literal>, layout: &Layout) -> bool {
    let integral = |ty: Type| if let Type::Ptr(space) = ty.lane() { layout.pointer(space).integral } else { true };
    match (opcode, ty) {
        (Opcode::Gep, Type::Ptr(space)) => {
            last.is_some_and(|scale| scale.ty == layout.index_type(space) && is_valid_scale(scale))
        }
        (Opcode::Gep, _) => false,
        _ if opcode.is_division() => is_safe_divisor(opcode, last),
        _ => is_well_typed(opcode, from, ty) && (!opcode.is_cast() || integral(from) && integral(ty)),
    }
}

pub fn is_identity(opcode: Opcode, from: Type, to: Type) -> bool {
    opcode.is_cast() && from == to
}

/// A literal's unsigned value, unless it is a negative one of more than 128 bits.
pub fn unsigned(literal: Literal) -> Option<u128> {
    (literal.ty.lane_bits() <= Some(128) || literal.signed() >= 0).then_some(literal.bits())
}

fn passes(test: Test, facts: &Facts) -> bool {
    match test {
        Test::Constant => facts.constant.is_some() && facts.is_defined(),
        Test::PowerOfTwo => facts.constant.and_then(unsigned).is_some_and(u128::is_power_of_two),
        Test::Defined => facts.is_defined(),
        Test::NotUndef => facts.not_undef,
        Test::Fits => true,
    }
}
