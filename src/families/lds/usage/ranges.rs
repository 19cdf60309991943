//! Bounds on a kernel's integers, and on the offset of each pointer in its variable.
//!
//! They come from the work-item ids, from arithmetic, and from the comparisons that guard a block or an edge. A loop
//! counter is widened to the limits that it is compared with.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::Kernel;
use super::accesses::Access;
use super::launch::id_dimension;
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::facts::Facts;
use crate::ir::eval::{mask, signed_limits};
use crate::ir::{BlockId, Flags, InstId, IntPredicate, Op, Opcode, Type, Value};

/// The width of an LDS address. Offsets wrap at it, also those of flat pointers.
pub const OFFSET_BITS: u32 = 32;
/// How often a phi may grow before it is widened, and before nothing more is claimed of it.
const WIDEN_AFTER: u8 = 2;
const GIVE_UP_AFTER: u8 = 8;
/// The passes that win back what widening lost.
const NARROWINGS: usize = 2;
/// How far an address is taken apart again under the guards of its access, and a condition into its parts.
const DEPTH: u32 = 5;

/// On the edge, a value stands in this relation to `other`.
struct Guard {
    from: BlockId,
    to: BlockId,
    predicate: IntPredicate,
    other: Value,
}

pub struct Ranges<'a> {
    kernel: &'a Kernel<'a>,
    /// `None` until some path is known to compute the value.
    bounds: IndexVec<InstId, Option<Bounds>>,
    guards: FxHashMap<Value, Vec<Guard>>,
}

fn width(ty: Type) -> Option<u32> {
    match ty {
        Type::Int(bits) if bits <= 64 => Some(bits),
        Type::Ptr(_) => Some(OFFSET_BITS),
        _ => None,
    }
}

impl<'a> Ranges<'a> {
    pub fn new(kernel: &'a Kernel<'a>) -> Self {
        let body = kernel.body;
        let mut ranges = Self { kernel, bounds: index_vec![None; body.insts.len()], guards: FxHashMap::default() };
        for &from in &kernel.cfg.order {
            let branch = &body[body.terminator(from)];
            if let (Op::Br, &[condition], &[yes, no]) = (&branch.op, &branch.operands[..], &branch.blocks[..])
                && yes != no
            {
                ranges.add_guards(condition, true, (from, yes), DEPTH);
                ranges.add_guards(condition, false, (from, no), DEPTH);
            }
        }
        let slice = ranges.slice();
        let mut growths = index_vec![0; body.insts.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(block, id) in &slice {
                let (old, mut new) = (ranges.bounds[id], ranges.compute(id, block, 0));
                if body[id].op == Op::Phi {
                    new = old.into_iter().chain(new).reduce(|a, b| a.join(&b));
                    if new != old {
                        growths[id] += 1;
                        new = new.map(|new| ranges.widen(id, new, growths[id]));
                        changed = true;
                    }
                }
                ranges.bounds[id] = new;
            }
        }
        for &(block, id) in std::iter::repeat_n(&slice, NARROWINGS).flatten() {
            ranges.bounds[id] = ranges.compute(id, block, 0);
        }
        ranges
    }

    /// The bytes that `access` may touch of a variable of `size` bytes. To go outside it is undefined.
    pub fn bytes(&self, access: &Access, size: u64) -> Range<u64> {
        let bounds = |value| self.at(value, access.block, DEPTH);
        let (Some(offset), Some(length)) = (bounds(access.address), bounds(access.length)) else { return 0..size };
        let clamp = |offset: i128| offset.clamp(0, size.into()) as u64;
        let bytes = clamp(offset.signed.0)..clamp(offset.signed.1 + length.unsigned.1.min(size.into()) as i128);
        if bytes.is_empty() { 0..size } else { bytes }
    }

    fn add_guards(&mut self, condition: Value, holds: bool, (from, to): (BlockId, BlockId), depth: u32) {
        let Some(inst) = self.kernel.body.definition(condition).filter(|_| depth > 0) else { return };
        let is = |value: Value, truth: bool| value.as_int().is_some_and(|value| (value != 0) == truth);
        let parts = match (inst.opcode(), &inst.operands[..]) {
            (Some(Opcode::ICmp(predicate)), &[a, b]) => {
                let predicate = if holds { predicate } else { predicate.inverse() };
                if matches!(self.kernel.module.type_of(self.kernel.body, a), Type::Int(..=64)) {
                    for (value, predicate, other) in [(a, predicate, b), (b, predicate.swapped(), a)] {
                        if value.as_literal().is_none() {
                            self.guards.entry(value).or_default().push(Guard { from, to, predicate, other });
                        }
                    }
                }
                return;
            }
            (Some(Opcode::And), &[a, b]) if holds => [a, b],
            (Some(Opcode::Or), &[a, b]) if !holds => [a, b],
            (Some(Opcode::Select), &[a, b, otherwise]) if holds && is(otherwise, false) => [a, b],
            (Some(Opcode::Select), &[a, then, b]) if !holds && is(then, true) => [a, b],
            _ => return,
        };
        parts.into_iter().for_each(|part| self.add_guards(part, holds, (from, to), depth - 1));
    }

    fn guards(&self, value: Value) -> &[Guard] {
        self.guards.get(&value).map_or(&[], Vec::as_slice)
    }

    /// The instructions that addresses and lengths depend on, each after those that dominate it.
    fn slice(&self) -> Vec<(BlockId, InstId)> {
        let body = self.kernel.body;
        let accesses = self.kernel.accesses.values().flatten();
        let mut pending = Vec::from_iter(accesses.flat_map(|access| [access.address, access.length]));
        let mut needed = rustc_hash::FxHashSet::default();
        while let Some(value) = pending.pop() {
            if needed.insert(value) {
                pending.extend(self.guards(value).iter().map(|guard| guard.other));
                let computed = body.definition(value).filter(|inst| matches!(inst.op, Op::Pure(_) | Op::Phi));
                pending.extend(computed.into_iter().flat_map(|inst| &inst.operands));
            }
        }
        let insts =
            self.kernel.cfg.order.iter().flat_map(|&block| body[block].insts.iter().map(move |&id| (block, id)));
        insts.filter(|&(_, id)| needed.contains(&id.into()) && width(body[id].ty).is_some()).collect()
    }

    fn widen(&self, phi: InstId, bounds: Bounds, growths: u8) -> Bounds {
        let any = Bounds::any(bounds.width);
        if growths <= WIDEN_AFTER {
            return bounds;
        } else if growths > GIVE_UP_AFTER {
            return any;
        }
        let alignment = mask(bounds.zeros.trailing_ones());
        let old = self.bounds[phi].unwrap_or(bounds).unsigned;
        let compared = self.kernel.body[phi].operands.iter().copied().chain([phi.into()]);
        let limits = compared.flat_map(|value| self.guards(value)).filter_map(|guard| self.anywhere(guard.other));
        let limits = limits.flat_map(|limit| [limit.unsigned.1.saturating_sub(1) & !alignment, limit.unsigned.1]);
        let fallbacks = [old.1, any.signed.1 as u128, any.unsigned.1];
        let high = limits.chain(fallbacks).filter(|&limit| limit >= bounds.unsigned.1).min().unwrap_or(any.unsigned.1);
        let low = if bounds.unsigned.0 < old.0 { 0 } else { bounds.unsigned.0 };
        Bounds { zeros: alignment, unsigned: (low, high), ..any }.meet(&any)
    }

    /// The bounds of `value` whatever the guards.
    fn anywhere(&self, value: Value) -> Option<Bounds> {
        let Kernel { module, body, .. } = *self.kernel;
        let ty = module.type_of(body, value);
        match (value, width(ty)) {
            (_, None) => Some(Bounds::any(128)),
            (Value::Inst(id), _) => self.bounds[id],
            (Value::Global(_), _) => Some(Bounds::exactly(OFFSET_BITS, 0)),
            _ => Some(self.declared(value, ty)),
        }
    }

    fn declared(&self, value: Value, ty: Type) -> Bounds {
        Facts::of_opaque(self.kernel.module, self.kernel.body, value)
            .bounds
            .unwrap_or(Bounds::any(width(ty).unwrap_or(128)))
    }

    /// The bounds of `value` in `block`, with `depth` levels of its operands bounded there too.
    fn at(&self, value: Value, block: BlockId, depth: u32) -> Option<Bounds> {
        let Kernel { body, cfg, dominators, .. } = *self.kernel;
        let mut bounds = self.anywhere(value)?;
        if let Value::Inst(id) = value
            && depth > 0
            && body[id].opcode().is_some()
            && width(body[id].ty).is_some()
        {
            bounds = bounds.meet(&self.compute(id, block, depth - 1)?);
        }
        let holds = |guard: &&Guard| dominators.dominates(guard.to, block) && cfg.predecessors(guard.to).len() == 1;
        self.guards(value).iter().filter(holds).try_fold(bounds, |bounds, guard| self.restrict(bounds, guard))
    }

    /// `None` if no value within `bounds` passes the guard.
    fn restrict(&self, bounds: Bounds, guard: &Guard) -> Option<Bounds> {
        use IntPredicate::*;
        let Some(other) = self.anywhere(guard.other) else { return Some(bounds) };
        if bounds.compare(guard.predicate, &other) == Some(false) {
            return None;
        }
        let (any, (min, max)) = (Bounds::any(bounds.width), signed_limits(bounds.width));
        let strict = matches!(guard.predicate, Ult | Ugt | Slt | Sgt);
        let unsigned = |low, high| Bounds { unsigned: (low, high), ..any };
        let alignment = mask(bounds.zeros.trailing_ones());
        let (low, high) = bounds.unsigned;
        Some(bounds.meet(&match guard.predicate {
            Eq => other,
            Ne if other.value() == Some(high) => unsigned(low, high.saturating_sub(1) & !alignment),
            Ne if other.value() == Some(low) => unsigned(low + 1, high),
            Ne => any,
            Ult | Ule => unsigned(0, other.unsigned.1.saturating_sub(strict.into()) & !alignment),
            Ugt | Uge => unsigned(other.unsigned.0 + u128::from(strict), high),
            Slt | Sle => Bounds { signed: (min, other.signed.1 - i128::from(strict)), ..any },
            Sgt | Sge => Bounds { signed: (other.signed.0 + i128::from(strict), max), ..any },
        }))
    }

    fn compute(&self, id: InstId, block: BlockId, depth: u32) -> Option<Bounds> {
        let Kernel { module, body, cfg, launch, .. } = *self.kernel;
        let inst = &body[id];
        let bits = width(inst.ty)?;
        let operand = |index: usize| self.at(inst.operands[index], block, depth);
        let on_integers = || inst.operands.iter().all(|&value| matches!(module.type_of(body, value), Type::Int(..=64)));
        Some(match inst.op {
            Op::Phi => {
                let on_edge = |(value, from): (Value, BlockId)| {
                    let mut guards = self.guards(value).iter().filter(|guard| (guard.from, guard.to) == (from, block));
                    guards.try_fold(self.at(value, from, 1)?, |bounds, guard| self.restrict(bounds, guard))
                };
                let incoming = inst.incoming().filter(|&(_, from)| cfg.rank(from).is_some());
                incoming.filter_map(on_edge).reduce(|a, b| a.join(&b))?
            }
            Op::Pure(Opcode::Select) => operand(1)?.join(&operand(2)?),
            Op::Pure(Opcode::AddrSpaceCast) => operand(0)?,
            Op::Pure(Opcode::Gep) => {
                let wrapping = |opcode, a: &Bounds, b: &Bounds| Bounds::of(opcode, Flags::empty(), OFFSET_BITS, a, b);
                let resized = |bounds: Bounds| match bounds.width {
                    OFFSET_BITS => bounds,
                    width => wrapping(if width < OFFSET_BITS { Opcode::SExt } else { Opcode::Trunc }, &bounds, &bounds),
                };
                (1..inst.operands.len()).step_by(2).try_fold(operand(0)?, |offset, index| {
                    let step = wrapping(Opcode::Mul, &resized(operand(index)?), &resized(operand(index + 1)?));
                    Some(wrapping(Opcode::Add, &offset, &step))
                })?
            }
            Op::Pure(Opcode::Freeze | Opcode::IntToPtr | Opcode::BitCast) => Bounds::any(bits),
            Op::Pure(opcode) if on_integers() => {
                let first = operand(0)?;
                let second = if inst.operands.len() > 1 { operand(1)? } else { first };
                let disjoint = opcode == Opcode::Or && inst.flags.contains(Flags::DISJOINT);
                let result = Bounds::of(opcode, inst.flags, bits, &first, &second);
                if disjoint { result.meet(&Bounds::of(Opcode::Add, Flags::NUW, bits, &first, &second)) } else { result }
            }
            _ => match id_dimension(module, inst) {
                Some(dimension) => Bounds::wrapping(bits, 0, u128::from(launch.limits[dimension] - 1)),
                None => self.declared(id.into(), inst.ty),
            },
        })
    }
}
