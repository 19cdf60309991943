//! An interpreter that tracks poison and stops at undefined behaviour. Undef counts as poison.

use std::fmt;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::inputs::Inputs;
use super::memory::{Memory, Object, Origin, is_close};
use super::operations;
use crate::families::loops::{NEW_CODE, SIZE_TEST};
use crate::ir::eval::{mask, signed};
use crate::ir::{
    AttributeSet, AttributeValue, BlockId, ConstantKind, Flags, Function, InstId, Literal, MetadataNode, Module, Op,
    Opcode, Shape, Type, Value,
};

/// `None` is poison.
pub type Lane = Option<u128>;
/// The lanes of a vector, or the members of a struct of scalars.
pub type Lanes = SmallVec<[Lane; 1]>;

/// Why a run has no result.
pub enum Halt {
    Undefined(&'static str),
    Unsupported(String),
    TooLong,
}

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub module: &'a Module,
    /// What defines the functions that new code calls.
    pub libraries: &'a [Module],
    /// Those after so many were declared for new code.
    pub old_functions: usize,
}

pub struct Machine<'a> {
    pub program: Program<'a>,
    pub inputs: &'a Inputs,
    pub memory: Memory,
    /// Each call with effects, by its callee and its arguments.
    pub calls: Vec<(String, Lanes)>,
    pub new_nests: FxHashSet<BlockId>,
    pub steps: u64,
    limit: u64,
    /// A number for each type of alias analysis.
    pub tags: FxHashMap<*const MetadataNode, u32>,
}

pub struct Frame<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    arguments: Vec<Lanes>,
    values: IndexVec<InstId, Lanes>,
}

pub fn definite(lane: Lane, cause: &'static str) -> Result<u128, Halt> {
    lane.ok_or(Halt::Undefined(cause))
}

pub fn unsupported<T>(what: impl fmt::Display) -> Result<T, Halt> {
    Err(Halt::Unsupported(what.to_string()))
}

impl Frame<'_> {
    pub fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.function, value)
    }

    /// The type of each lane or member.
    pub fn lanes(&self, ty: Type) -> Result<SmallVec<[Type; 1]>, Halt> {
        let lanes = match ty {
            Type::Void => SmallVec::new(),
            Type::Vector(vector) if !vector.scalable => smallvec![ty.lane(); vector.lanes.into()],
            Type::Other(id) if let Shape::Struct { fields } = &self.module.types[id].shape => fields[..].into(),
            _ => smallvec![ty],
        };
        let is_scalar =
            |&lane: &Type| !lane.is_vector() && self.plain(lane).lane_bits().is_some_and(|bits| bits <= 128);
        if lanes.iter().all(is_scalar) { Ok(lanes) } else { unsupported(format_args!("a value of type `{ty}`")) }
    }

    /// The type of a lane, with an integer for a pointer.
    pub fn plain(&self, ty: Type) -> Type {
        if let Type::Ptr(_) = ty.lane() { Type::Int(self.module.layout.pointer(0).bits) } else { ty.lane() }
    }
}

impl<'a> Machine<'a> {
    pub fn new(program: Program<'a>, inputs: &'a Inputs, limit: u64) -> Self {
        let memory = Memory::new(program.module.layout.pointer(0).bits.clamp(16, 64));
        Self {
            program,
            inputs,
            memory,
            calls: Vec::new(),
            new_nests: FxHashSet::default(),
            steps: 0,
            limit,
            tags: FxHashMap::default(),
        }
    }

    /// What the function returns. That is nothing if it ends in a call.
    pub fn run(&mut self, function: &'a Function) -> Result<Lanes, Halt> {
        let arguments =
            (0..function.params.len()).map(|index| self.argument(function, index)).collect::<Result<_, _>>()?;
        self.enter(self.program.module, function, arguments)
    }

    fn argument(&mut self, function: &'a Function, index: usize) -> Result<Lanes, Halt> {
        let (attributes, mut rng) = (function.attributes.param(index), self.inputs.random(index));
        if let Type::Ptr(_) = function.params[index] {
            let is_shared = self.inputs.may_overlap
                && !["noalias", "byval", "sret"].iter().any(|name| attributes.has(name))
                && rng.bool();
            let origin = if is_shared { Origin::Shared } else { Origin::Argument(index as u32) };
            let offset = u64::from(is_shared) * rng.u64(..4) * attributes.number("align").unwrap_or(0).max(8);
            return Ok(smallvec![Some((self.memory.address(origin, Object::default())? + offset).into())]);
        }
        let frame = Frame { module: self.program.module, function, arguments: Vec::new(), values: IndexVec::new() };
        self.made_up(&frame, function.params[index], index as u64)
            .map(|lanes| within_range(lanes, frame.plain(function.params[index]), attributes))
    }

    /// The integers among the arguments, in words.
    pub fn arguments(&mut self, function: &'a Function) -> String {
        let integers = function.params.iter().enumerate().filter(|(_, ty)| matches!(ty, Type::Int(_)));
        let spell = |(index, &ty)| {
            Some(format!("argument {index} = {}", Literal::new(ty, self.argument(function, index).ok()?[0]?)))
        };
        let words = Vec::from_iter(integers.filter_map(spell));
        if words.is_empty() { format!("sizes near {}", self.inputs.size) } else { words.join(", ") }
    }

    pub fn made_up(&mut self, frame: &Frame<'_>, ty: Type, key: u64) -> Result<Lanes, Halt> {
        let mut rng = self.inputs.random(key);
        let mut lane = |ty| match ty {
            Type::Ptr(_) => self.memory.address(Origin::Result(rng.u64(..)), Object::default()).map(u128::from),
            _ => Ok(self.inputs.parameter(ty, &mut rng)),
        };
        frame.lanes(ty)?.into_iter().map(|ty| lane(ty).map(Some)).collect()
    }

    pub fn enter(&mut self, module: &'a Module, function: &'a Function, arguments: Vec<Lanes>) -> Result<Lanes, Halt> {
        let mut frame = Frame { module, function, arguments, values: index_vec![Lanes::new(); function.insts.len()] };
        let (mut from, mut block) = (function.entry(), function.entry());
        loop {
            self.spend(function[block].insts.len() as u64)?;
            self.new_nests.extend((function[block].name == NEW_CODE).then_some(block));
            let (phis, rest) = function[block].insts.split_at(function.phis(block).len());
            let incoming = phis.iter().filter_map(|&phi| function[phi].incoming().find(|&(_, own)| own == from));
            let values: SmallVec<[_; 4]> =
                incoming.map(|(value, _)| self.value(&frame, value)).collect::<Result<_, _>>()?;
            for (&phi, value) in phis.iter().zip(values) {
                frame.values[phi] = value;
            }
            let mut taken = 0;
            for &id in rest {
                let inst = &function[id];
                let operands = if inst.as_call().is_some() { inst.arguments() } else { &inst.operands };
                let operands: SmallVec<[_; 3]> =
                    operands.iter().map(|&operand| self.value(&frame, operand)).collect::<Result<_, _>>()?;
                let tested = || definite(operands[0][0], "a branch on poison");
                match &inst.op {
                    Op::Ret => return Ok(operands.into_iter().flatten().collect()),
                    Op::Unreachable => return Err(Halt::Undefined("it reaches `unreachable`")),
                    Op::Br => taken = usize::from(!operands.is_empty() && tested()? == 0),
                    Op::Switch(cases) => {
                        let tested = Some(tested()?);
                        taken = cases
                            .iter()
                            .position(|case| case.as_literal().map(Literal::bits) == tested)
                            .map_or(0, |case| case + 1);
                    }
                    Op::Call(_) => {
                        frame.values[id] = self.call(&frame, inst, &operands)?;
                        if module.call_has(inst, "noreturn") {
                            return Ok(Lanes::new());
                        }
                    }
                    _ => frame.values[id] = self.instruction(&frame, id, &operands)?,
                }
            }
            (from, block) = (block, function.successors(block)[taken]);
        }
    }

    pub fn spend(&mut self, steps: u64) -> Result<(), Halt> {
        self.steps = self.steps.saturating_add(steps).min(self.limit + 1);
        if self.steps > self.limit { Err(Halt::TooLong) } else { Ok(()) }
    }

    pub fn value(&mut self, frame: &Frame<'_>, value: Value) -> Result<Lanes, Halt> {
        let (module, mut object) = (frame.module, Object::default());
        let name = match value {
            Value::Inst(id) => return Ok(frame.values[id].clone()),
            Value::Arg(index) => return Ok(frame.arguments[index as usize].clone()),
            Value::Literal(literal) if matches!(literal.ty, Type::Int(..=128)) => {
                return Ok(smallvec![Some(literal.bits())]);
            }
            Value::Literal(literal) => return Ok(smallvec![Some(literal.bits()); frame.lanes(literal.ty)?.len()]),
            Value::Undef(ty) | Value::Poison(ty) => return Ok(smallvec![None; frame.lanes(ty)?.len()]),
            Value::Const(id) => {
                let parts = module[id].operands().iter().map(|&part| self.value(frame, part));
                let parts: Vec<_> = parts.collect::<Result<_, _>>()?;
                return match &module[id].kind {
                    ConstantKind::Aggregate(_) => Ok(parts.into_iter().flatten().collect()),
                    ConstantKind::Expr(opcode, flags, operands) => {
                        operation(frame, *opcode, *flags, module[id].ty, operands, &parts)
                    }
                    ConstantKind::Zero => Ok(smallvec![Some(0); frame.lanes(module[id].ty)?.len()]),
                    ConstantKind::Metadata(_) => Ok(Lanes::new()),
                    _ => unsupported("a constant"),
                };
            }
            Value::Global(id) => {
                // A declaration may be of an array whose length is left open.
                object.size = module[id].initializer.and(module.size_of(module[id].value_type));
                &module[id].name
            }
            Value::Function(id) => &module[id].name,
        };
        let name = if name.is_empty() { format!("{value:?}") } else { name.clone() };
        Ok(smallvec![Some(self.memory.address(Origin::Symbol(name), object)?.into())])
    }

    fn instruction(&mut self, frame: &Frame<'_>, id: InstId, operands: &[Lanes]) -> Result<Lanes, Halt> {
        let inst = &frame.function[id];
        let index = |at: usize| operands[at][0].map(|index| index as usize).filter(|&index| index < operands[0].len());
        let replaced = |index: usize| {
            let mut lanes = operands[0].clone();
            lanes[index] = operands[1][0];
            lanes
        };
        Ok(match &inst.op {
            _ if inst.name.as_deref() == Some(SIZE_TEST) => smallvec![Some(1)],
            Op::Pure(opcode) => operation(frame, *opcode, inst.flags, inst.ty, &inst.operands, operands)?,
            Op::Alloca { size, .. } => {
                let count = u64::try_from(definite(operands[0][0], "an alloca of poison")?).ok();
                let size = size.zip(count).and_then(|(size, count)| size.checked_mul(count)).unwrap_or(u64::MAX);
                let owner = (!std::ptr::eq(frame.module, self.program.module)).then(|| frame.function.name.clone());
                smallvec![Some(
                    self.memory
                        .address(Origin::Variable(owner, id), Object { size: Some(size), is_private: true })?
                        .into()
                )]
            }
            Op::Load(_) => self.load(frame, inst, inst.ty, operands[0][0], None)?,
            Op::Store(_) => {
                self.store(frame, inst, frame.type_of(inst.operands[0]), operands[1][0], &operands[0], None)?
            }
            // LLVM's numbers for `xchg` and `add`.
            Op::AtomicRmw(_, operation) if operation.0 <= 1 => {
                let old = self.load(frame, inst, inst.ty, operands[0][0], None)?;
                let sum = operations::apply(
                    Opcode::Add,
                    Flags::empty(),
                    frame.plain(inst.ty),
                    frame.plain(inst.ty),
                    &[old[0], operands[1][0]],
                );
                let new = if operation.0 == 0 { operands[1][0] } else { sum? };
                self.store(frame, inst, inst.ty, operands[0][0], &[new], None)?;
                old
            }
            &Op::ExtractValue(member) => smallvec![operands[0][member as usize]],
            &Op::InsertValue(member) => replaced(member as usize),
            Op::ExtractElement => smallvec![index(1).and_then(|index| operands[0][index])],
            Op::InsertElement => index(2).map_or(smallvec![None; operands[0].len()], replaced),
            Op::ShuffleVector(mask) => {
                let count = operands[0].len();
                mask.iter().map(|from| from.and_then(|at| operands[at as usize / count][at as usize % count])).collect()
            }
            other => return unsupported(format_args!("`{}`", other.name())),
        })
    }

    /// How a run of the new code differs from this one, which returned `allowed`.
    pub fn difference(&self, function: &Function, allowed: &Lanes, new: &Self, result: &Lanes) -> Option<String> {
        let is_inexact = self.inputs.is_inexact;
        let refines = |ty: Type, old: &Lanes, new: &Lanes| {
            let member = |index: usize| match ty {
                Type::Other(id) if let Shape::Struct { fields } = &self.program.module.types[id].shape => fields[index],
                _ => ty.lane(),
            };
            let is_loose = |index| is_inexact && matches!(member(index), Type::Float(_));
            let agrees = |at: usize| {
                old[at].is_none() || old[at] == new[at] || is_loose(at) && is_close(member(at), old[at], new[at])
            };
            old.len() == new.len() && (0..old.len()).all(agrees)
        };
        let differs =
            |(old, new): &(&(String, Lanes), &(String, Lanes))| old.0 != new.0 || !refines(Type::Void, &old.1, &new.1);
        let unmatched = || self.calls.get(new.calls.len()).or(new.calls.get(self.calls.len()));
        if let Some((callee, _)) =
            self.calls.iter().zip(&new.calls).find(differs).map(|(old, _)| old).or_else(unmatched)
        {
            Some(format!("the two differ at a call of `{callee}`"))
        } else if !refines(function.result, allowed, result) {
            Some("the two return different values".to_owned())
        } else {
            self.memory.difference(&new.memory, is_inexact)
        }
    }
}

pub fn is_within(bits: u128, low: u128, end: u128, ty: Type) -> bool {
    let all = mask(ty.lane_bits().unwrap_or(128));
    bits.wrapping_sub(low) & all < end.wrapping_sub(low) & all
}

/// A made-up value that breaks a `range` attribute becomes the least that keeps it.
pub fn within_range(lanes: Lanes, ty: Type, attributes: &AttributeSet) -> Lanes {
    let Some(&AttributeValue::Range(low, end)) = attributes.get("range") else { return lanes };
    lanes
        .into_iter()
        .map(|lane| lane.filter(|&bits| is_within(bits, low.into(), end.into(), ty)).or(Some(low.into())))
        .collect()
}

fn operation(
    frame: &Frame<'_>,
    opcode: Opcode,
    flags: Flags,
    ty: Type,
    values: &[Value],
    operands: &[Lanes],
) -> Result<Lanes, Halt> {
    let (from, to) = (frame.plain(frame.type_of(values[0])), frame.plain(ty));
    let count = if let Type::Vector(vector) = ty { vector.lanes.into() } else { 1 };
    if opcode == Opcode::Select && operands[0].len() == 1 {
        return Ok(
            operands[0][0].map_or(smallvec![None; operands[1].len()], |taken| operands[2 - taken as usize].clone())
        );
    }
    let (Some(old), Some(new @ ..=128)) = (from.lane_bits(), to.lane_bits()) else {
        return unsupported(format_args!("`{opcode}` to `{ty}`"));
    };
    if opcode == Opcode::BitCast && count != operands[0].len() {
        let bit = |at: u32| Some(operands[0][(at / old) as usize]? >> (at % old) & 1);
        let lane = |index: u32| (0..new).try_rfold(0, |high, at| Some(high << 1 | bit(index * new + at)?));
        return Ok((0..count as u32).map(lane).collect());
    }
    let lane = |index: usize| {
        // A scalar among vectors serves every lane.
        let lanes: SmallVec<[Lane; 3]> = operands.iter().map(|lanes| lanes[index.min(lanes.len() - 1)]).collect();
        if opcode != Opcode::Gep {
            return operations::apply(opcode, flags, from, to, &lanes);
        }
        let mut steps = lanes[1..].chunks(2).zip(values[1..].iter().step_by(2));
        let address = steps.try_fold(lanes[0], |address, (step, &index)| {
            let index = signed(step[0]?, frame.type_of(index).lane_bits()?) as u128;
            Some(Some(address?.wrapping_add(index.wrapping_mul(step[1]?)) & mask(to.lane_bits()?)))
        });
        Ok(address.flatten())
    };
    (0..count).map(lane).collect()
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined(cause) => f.write_str(cause),
            Self::Unsupported(what) => write!(f, "{what} is not modelled"),
            Self::TooLong => f.write_str("a run is too long, as when sizes are large constants"),
        }
    }
}
