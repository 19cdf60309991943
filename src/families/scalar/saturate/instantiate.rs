//! Judging the guards of a match, and building its right side.

use egg::Id;
use smallvec::SmallVec;

use super::matcher::Match;
use crate::analysis::values::facts::Facts;
use crate::analysis::values::known::Outcomes;
use crate::families::scalar::graph::language::{Operation, ScalarGraph, is_safe_divisor};
use crate::families::scalar::lift::is_valid_scale;
use crate::families::scalar::rules::term::{Form, Shape, Term, Test, is_well_typed};
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, IntPredicate, Layout, Literal, Opcode, Type};

/// One literal for all lanes, or one for each.
type Literals = SmallVec<[Literal; 1]>;

/// A part of a right side. Constants enter the graph only if something is left that uses them.
enum Built {
    Class(Id),
    Constant(Literals),
}

/// Why a right side does not exist at the types and constants of a match.
pub enum Objection {
    /// The opcode and its divisor.
    MayTrap(Opcode, Id),
    IllTyped {
        opcode: Opcode,
        from: Type,
        to: Type,
    },
    InvalidScale,
    NoValue(Opcode),
    NoSuchNumber(Type),
    InvalidMask,
}

impl Objection {
    pub fn explain(self, graph: &ScalarGraph) -> String {
        match self {
            Self::MayTrap(opcode, divisor) => {
                format!("a new `{opcode}` by {} could trap, where the left side does not", graph.name(divisor))
            }
            Self::IllTyped { opcode, from, to } => format!("LLVM has no `{opcode}` from {from} to {to}"),
            Self::InvalidScale => "the scale of an address must be a constant from 1 to 2^31 - 1".to_owned(),
            Self::InvalidMask => "the mask of a shuffle must be a constant, whose lanes index its operands".to_owned(),
            Self::NoValue(opcode) => format!("`{opcode}` of these constants is poison, or depends on the target"),
            Self::NoSuchNumber(ty) => format!("it needs a number or a logarithm that {ty} does not have"),
        }
    }
}

impl Built {
    fn lanes(&self) -> usize {
        if let Self::Constant(lanes) = self { lanes.len() } else { 1 }
    }

    fn literal(&self, lane: usize) -> Option<Literal> {
        if let Self::Constant(lanes) = self { Some(lanes[lane % lanes.len()]) } else { None }
    }

    fn add_to(&self, graph: &mut ScalarGraph) -> Id {
        match self {
            Self::Class(class) => *class,
            Self::Constant(lanes) if lanes.len() == 1 => graph.add_literal(lanes[0]),
            Self::Constant(lanes) => graph.add_lanes(lanes[..].into(), None),
        }
    }
}

impl Match<'_> {
    /// The index of the first guard that does not hold in every lane.
    pub fn failed_guard(&self, graph: &ScalarGraph) -> Option<usize> {
        let truth = |guard, lane| self.analyse(graph, guard, lane)?.constant.map(Literal::bits);
        let varies = |part: &Term| match part.form {
            Form::Var(index) => graph.lanes(self.bindings[index]).is_some(),
            _ => part.form == Form::Lane || part.opcode().is_some_and(Opcode::moves_lanes),
        };
        self.rewrite.guards.iter().position(|guard| {
            let lanes = Some(self.lanes(guard.shape)).filter(|&lanes| lanes > 1 && guard.parts().any(varies));
            (0..lanes.unwrap_or(1)).any(|lane| truth(guard, lane) != Some(1))
        })
    }

    fn type_of(&self, term: &Term) -> Type {
        self.shapes[term.shape].with_lane(self.types[term.ty])
    }

    /// A constant of a scalable vector is the same in all lanes, so one stands for them.
    fn lanes(&self, shape: Shape) -> usize {
        self.lane_count(shape).unwrap_or(1)
    }

    /// `None` for a scalable vector.
    fn lane_count(&self, shape: Shape) -> Option<usize> {
        match self.shapes[shape] {
            Type::Vector(vector) => (!vector.scalable).then_some(vector.lanes.into()),
            _ => Some(1),
        }
    }

    /// The operand, and its lane, from which an operation that moves lanes takes `lane`. `index` is its last operand there.
    fn origin(&self, term: &Term, lane: usize, index: Literal) -> Option<(usize, usize)> {
        let (count, index) = (self.lane_count(term.operands[0].shape)?, usize::try_from(unsigned(index)?).ok()?);
        match term.opcode()? {
            Opcode::ShuffleVector => (index < 2 * count).then_some((index / count, index % count)),
            Opcode::ExtractElement => (index < count).then_some((0, index)),
            _ => (index < count).then_some(if lane == index { (1, 0) } else { (0, lane) }),
        }
    }

    pub fn build_right(&self, graph: &mut ScalarGraph, layout: &Layout) -> Result<Id, Objection> {
        Ok(self.build(graph, layout, &self.rewrite.right)?.add_to(graph))
    }

    /// What is known of one lane of a term in a guard, or `None` if one of its operations might have no value.
    fn analyse(&self, graph: &ScalarGraph, term: &Term, lane: usize) -> Option<Facts> {
        let ty = self.type_of(term);
        let first = || self.analyse(graph, term.operands.first()?, lane);
        let literal = match term.form {
            Form::Var(index) => {
                let class = self.bindings[index];
                let literal = graph.literal(class).or_else(|| graph.lanes(class)?.get(lane).copied());
                return Some(literal.map_or_else(|| *graph.facts(class), Facts::of_literal));
            }
            Form::Op { opcode, .. } if opcode.moves_lanes() => {
                let index = term.operands.last()?;
                let index = self.analyse(graph, index, lane % self.lanes(index.shape)).filter(Facts::is_defined)?;
                let (operand, lane) = self.origin(term, lane, index.constant?)?;
                return Some(self.analyse(graph, &term.operands[operand], lane)?.with_type(ty));
            }
            Form::Op { opcode, .. } => {
                let mut operands = [first()?; 3];
                for (facts, operand) in operands.iter_mut().zip(&term.operands).skip(1) {
                    *facts = self.analyse(graph, operand, lane)?;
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
            _ => self.computed(term, lane, first().and_then(|facts| facts.constant))?,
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

    fn build(&self, graph: &mut ScalarGraph, layout: &Layout, term: &Term) -> Result<Built, Objection> {
        let operands = term.operands.iter().map(|operand| self.build(graph, layout, operand));
        let mut operands: SmallVec<[Built; 3]> = operands.collect::<Result<_, _>>()?;
        let own = if term.form == Form::Lane { self.lanes(term.shape) } else { 1 };
        let (ty, lanes) = (self.type_of(term), 0..operands.iter().map(Built::lanes).fold(own, usize::max));
        let opcode = match term.form {
            Form::Op { opcode, .. } if !opcode.is_lanewise() => return self.build_move(graph, term, opcode, &operands),
            Form::Op { opcode, .. } => opcode,
            Form::Var(index) => {
                let class = self.bindings[index];
                let literal = graph.literal(class).map(|literal| Literals::from_buf([literal]));
                let constant = literal.or_else(|| Some(graph.lanes(class)?[..].into()));
                return Ok(constant.map_or(Built::Class(class), Built::Constant));
            }
            _ => {
                let computed =
                    lanes.map(|lane| self.computed(term, lane, operands.first().and_then(|own| own.literal(lane))));
                return computed.collect::<Option<_>>().map(Built::Constant).ok_or(Objection::NoSuchNumber(ty));
            }
        };
        let (from, flags, last) = (self.type_of(&term.operands[0]), self.flags(term), &operands[operands.len() - 1]);
        if is_identity(opcode, from, ty) {
            return Ok(operands.swap_remove(0));
        }
        let is_free = lanes.clone().all(|lane| may_make(opcode, from, ty, last.literal(lane), layout));
        let pinned = self.witness.filter(|_| !is_free && self.rewrite.has_divided(term));
        if !is_free && pinned.is_none() {
            return Err(match opcode {
                Opcode::Gep => Objection::InvalidScale,
                _ if opcode.is_division() => Objection::MayTrap(opcode, last.add_to(graph)),
                _ => Objection::IllTyped { opcode, from, to: ty },
            });
        } else if operands.iter().all(|operand| operand.literal(0).is_some()) {
            let fold_lane = |lane| {
                let literals: SmallVec<[_; 3]> = operands.iter().filter_map(|operand| operand.literal(lane)).collect();
                // Only integers may differ by lane.
                let folded = fold(opcode, flags, ty, &literals).filter(|_| lane == 0 || ty.int_bits().is_some());
                if let Some(Folded::Value(literal)) = folded { Ok(literal) } else { Err(Objection::NoValue(opcode)) }
            };
            return lanes.map(fold_lane).collect::<Result<_, _>>().map(Built::Constant);
        }
        let classes: SmallVec<[Id; 3]> = operands.iter().map(|operand| operand.add_to(graph)).collect();
        let mut operation = Operation::new(opcode, flags, ty, &classes);
        operation.pinned = pinned;
        Ok(Built::Class(graph.add_operation(operation)))
    }

    /// A phi, or an operation that moves lanes.
    fn build_move(
        &self,
        graph: &mut ScalarGraph,
        term: &Term,
        opcode: Opcode,
        operands: &[Built],
    ) -> Result<Built, Objection> {
        let (ty, from) = (self.type_of(term), self.type_of(&term.operands[0]));
        if opcode.moves_lanes() {
            let is_fixed = |ty: Type| matches!(ty, Type::Vector(vector) if !vector.scalable);
            if !is_fixed(from) || opcode == Opcode::ShuffleVector && !is_fixed(ty) {
                return Err(Objection::IllTyped { opcode, from, to: ty });
            }
            let origin = |lane| self.origin(term, lane, operands.last()?.literal(lane)?);
            let origins: Option<Vec<_>> = (0..self.lanes(term.shape)).map(origin).collect();
            let moved =
                |&(operand, lane): &(usize, usize)| Some(Literal::new(ty, operands[operand].literal(lane)?.bits()));
            let literals = origins.as_ref().and_then(|origins| origins.iter().map(moved).collect::<Option<Literals>>());
            match (literals, origins) {
                // Only integers may differ by lane.
                (Some(literals), _) if ty.int_bits().is_some() || literals.len() == 1 => {
                    return Ok(Built::Constant(literals));
                }
                (_, None) if opcode == Opcode::ShuffleVector => return Err(Objection::InvalidMask),
                _ if operands.iter().all(|operand| operand.literal(0).is_some()) => {
                    return Err(Objection::NoValue(opcode));
                }
                _ => {}
            }
        }
        let classes: SmallVec<[Id; 3]> = operands.iter().map(|operand| operand.add_to(graph)).collect();
        let mut operation = Operation::new(opcode, Flags::empty(), ty, &classes);
        operation.pinned = self.merge.filter(|_| opcode == Opcode::Phi);
        Ok(Built::Class(graph.add_operation(operation)))
    }

    /// One lane of a number, a width, a count or index of lanes, or the `log2` of `operand`.
    fn computed(&self, term: &Term, lane: usize, operand: Option<Literal>) -> Option<Literal> {
        let ty = self.type_of(term);
        match term.form {
            Form::Lane => Literal::fitting(ty, self.lane_count(term.shape).and(Some(lane as i128))?),
            Form::Lanes(index) => Literal::fitting(ty, self.lane_count(self.rewrite.variables[index].shape)? as i128),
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
