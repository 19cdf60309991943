//! The value of an instruction in every work-item of a group, under a guess at what the kernel is given.
//!
//! A pointer is its offset in the low half, and in the high half the number of its array, counted from 1.

use std::hash::BuildHasher;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxBuildHasher;

use super::script::{Script, inputs};
use crate::gpu::intrinsic::GpuIntrinsic;
use crate::gpu::launch::{ItemId, items_of, size_dimension};
use crate::gpu::variable::Variable;
use crate::ir::eval::{fold_int, mask, signed};
use crate::ir::{Flags, Inst, InstId, Op, Opcode, Type, Value};

/// Made-up data is below this.
const DATA_RANGE: u64 = 256;

/// One way in which the kernel may be launched.
#[derive(Clone, Copy)]
pub struct Guess {
    pub shape: ItemId,
    /// The value of every integer argument.
    pub argument: u64,
}

/// How far a value can be trusted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// It follows from the shape.
    Exact,
    Guessed,
    /// It is made up, lane by lane.
    Data,
}

#[derive(Clone)]
pub struct Lanes {
    /// Only one if all agree.
    values: Rc<[u64]>,
    pub basis: Basis,
}

pub struct Values<'k> {
    script: &'k Script<'k>,
    guess: Guess,
    pub width: usize,
    pub results: IndexVec<InstId, Option<Lanes>>,
    /// Whether the guessed argument has made a shift or a division undefined.
    pub is_absurd: bool,
}

impl Lanes {
    fn uniform(value: u64, basis: Basis) -> Self {
        Self { values: Rc::new([value]), basis }
    }

    pub fn get(&self, lane: usize) -> u64 {
        self.values[lane.min(self.values.len() - 1)]
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// These where `chosen` says so, and elsewhere the `others`.
    pub fn blend(&self, chosen: &[bool], others: &Self) -> Self {
        let value = |(lane, &is_chosen): (usize, &bool)| if is_chosen { self.get(lane) } else { others.get(lane) };
        Self { values: chosen.iter().enumerate().map(value).collect(), basis: self.basis.max(others.basis) }
    }

    fn combine(operands: &[Lanes], mut value: impl FnMut(usize) -> u64) -> Self {
        let basis = operands.iter().map(|operand| operand.basis).fold(Basis::Exact, Basis::max);
        Self { values: (0..operands.iter().map(Self::count).fold(1, usize::max)).map(&mut value).collect(), basis }
    }
}

impl<'k> Values<'k> {
    pub fn new(script: &'k Script<'k>, guess: Guess) -> Self {
        let (width, results) = (items_of(guess.shape).count(), index_vec![None; script.kernel.body.insts.len()]);
        Self { script, guess, width, results, is_absurd: false }
    }

    pub fn of(&self, value: Value) -> Lanes {
        let kernel = self.script.kernel;
        match value {
            Value::Inst(id) if let Some(lanes) = &self.results[id] => lanes.clone(),
            Value::Literal(literal) => Lanes::uniform(literal.bits() as u64, Basis::Exact),
            Value::Global(_) => {
                let variable = Variable::of(kernel.module, value);
                let index = self.script.arrays.iter().position(|array| Some(array.variable) == variable);
                Lanes::uniform(index.map_or(0, |index| (index as u64 + 1) << 32), Basis::Exact)
            }
            Value::Arg(index) => self.parameter(kernel.body.params[index as usize]),
            _ => Lanes::uniform(0, Basis::Guessed),
        }
    }

    fn parameter(&self, ty: Type) -> Lanes {
        Lanes::uniform(self.guess.argument & mask(ty.int_bits().unwrap_or(0)) as u64, Basis::Guessed)
    }

    pub fn compute(&mut self, id: InstId) -> Lanes {
        let kernel = self.script.kernel;
        let (inst, shape) = (&kernel.body[id], self.guess.shape);
        if let Some(dimension) = size_dimension(kernel.module, kernel.body, inst) {
            return Lanes::uniform(shape[dimension].into(), Basis::Exact);
        }
        let operands = Vec::from_iter(inputs(kernel, inst).iter().map(|&operand| self.of(operand)));
        let data = |seeds: &mut dyn Iterator<Item = u64>| {
            let range = DATA_RANGE.min(1 << inst.ty.int_bits().unwrap_or(0).min(32));
            Lanes {
                values: seeds.map(|seed| (FxBuildHasher.hash_one((id, seed)) >> 8) % range).collect(),
                basis: Basis::Data,
            }
        };
        match (&inst.op, &operands[..], GpuIntrinsic::of(kernel.module, inst)) {
            (_, _, Some(GpuIntrinsic::WorkItemId(dimension))) => {
                Lanes { values: items_of(shape).map(|item| item[dimension].into()).collect(), basis: Basis::Exact }
            }
            (_, _, Some(GpuIntrinsic::GroupId)) => Lanes::uniform(0, Basis::Guessed),
            (_, _, Some(intrinsic)) if intrinsic.is_same_in_group() => self.parameter(inst.ty),
            (Op::Load(_), [address], _) if address.count() == 1 && address.get(0) >> 32 == 0 => self.parameter(inst.ty),
            (Op::Load(_), [address], _) => data(&mut address.values.iter().copied()),
            (&Op::Pure(opcode), [_, ..], _) => self.operation(opcode, inst, &operands),
            _ => data(&mut (0..self.width as u64)),
        }
    }

    fn operation(&mut self, opcode: Opcode, inst: &Inst, operands: &[Lanes]) -> Lanes {
        let kernel = self.script.kernel;
        let bits = |value: Value| kernel.module.type_of(kernel.body, value).int_bits().unwrap_or(64);
        let (width, result_width) = (bits(inst.operands[0]), inst.ty.int_bits().unwrap_or(64));
        let mut is_undefined = false;
        let result = match opcode {
            Opcode::Gep => {
                let widths = Vec::from_iter(inst.operands[1..].iter().step_by(2).map(|&index| bits(index)));
                Lanes::combine(operands, |lane| {
                    let distance = |(step, &width): (&[Lanes], &u32)| {
                        (signed(step[0].get(lane).into(), width) as u32).wrapping_mul(step[1].get(0) as u32)
                    };
                    let base = operands[0].get(lane);
                    let offset =
                        operands[1..].chunks(2).zip(&widths).map(distance).fold(base as u32, u32::wrapping_add);
                    base >> 32 << 32 | u64::from(offset)
                })
            }
            Opcode::Select => {
                Lanes::combine(operands, |lane| operands[2 - (operands[0].get(lane) & 1) as usize].get(lane))
            }
            Opcode::AddrSpaceCast | Opcode::Freeze | Opcode::PtrToInt | Opcode::IntToPtr | Opcode::BitCast => {
                Lanes::combine(operands, |lane| operands[0].get(lane) & mask(result_width) as u64)
            }
            _ => Lanes::combine(operands, |lane| {
                let numbers = std::array::from_fn(|at| operands.get(at).map_or(0, |operand| operand.get(lane).into()));
                let is_defined = !opcode.is_division() || numbers[1] != 0;
                let value = is_defined.then(|| fold_int(opcode, Flags::empty(), width, result_width, numbers)??.into());
                let value: Option<u128> = value.flatten();
                is_undefined |= value.is_none();
                (value.unwrap_or(0) & mask(result_width)) as u64
            }),
        };
        self.is_absurd |= is_undefined && result.basis == Basis::Guessed && result.count() == 1;
        result
    }
}
