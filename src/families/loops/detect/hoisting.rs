//! Bounds and base pointers that a nest computes or loads again in each iteration.
//!
//! The run-time check computes them once. Here they are only found; [`stages`](super::stages) shows that it is safe.

use rustc_hash::FxHashMap;

use crate::analysis::recurrence::{Invariants, Region};
use crate::ir::{BlockId, Flags, Function, InstId, Op, Opcode, Type, Value};

const MAX_HOISTED: usize = 128;

/// Which instructions may leave the loops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hoistable {
    Nothing,
    Arithmetic,
    Loads,
}

/// As a source of [`Invariants`], a mutable reference takes what it is asked for, and a shared one has only what
/// has been taken.
pub struct Hoister<'a> {
    blocks: &'a [BlockId],
    hoistable: Hoistable,
    /// The hoisted instructions, each with the first that equals it.
    pub firsts: FxHashMap<InstId, InstId>,
    /// Those firsts with what stands for their operands, operands first.
    pub distinct: Vec<(InstId, Vec<Value>)>,
    has_loads: bool,
}

impl<'a> Hoister<'a> {
    /// `blocks` are those of the nest.
    pub fn new(blocks: &'a [BlockId], hoistable: Hoistable) -> Self {
        Self { blocks, hoistable, firsts: FxHashMap::default(), distinct: Vec::new(), has_loads: false }
    }

    pub fn contains(&self, id: InstId) -> bool {
        self.firsts.contains_key(&id)
    }

    pub fn has_loads(&self) -> bool {
        self.has_loads
    }

    fn known(&self, region: &Region<'_>, value: Value) -> Option<Value> {
        match region.definition(value) {
            Some((id, _)) => self.firsts.get(&id).map(|&first| first.into()),
            None => Some(value),
        }
    }

    fn may_hoist(&self, function: &Function, id: InstId) -> bool {
        let inst = &function[id];
        let is_stored_to = |address| {
            let mut insts = self.blocks.iter().flat_map(|&block| &function[block].insts).map(|&id| &function[id]);
            insts.any(|inst| matches!(inst.op, Op::Store(_)) && inst.address() == Some(address))
        };
        let is_movable = match inst.op {
            Op::Load(access) => {
                self.hoistable >= Hoistable::Loads && access.is_plain() && !is_stored_to(inst.operands[0])
            }
            Op::Pure(opcode) => {
                let may_trap = opcode.is_division() && inst.operands[1].as_int().is_none_or(|divisor| divisor <= 0);
                self.hoistable >= Hoistable::Arithmetic
                    && !may_trap
                    && opcode != Opcode::Freeze
                    && !inst.flags.contains(Flags::ANNOTATED)
            }
            _ => false,
        };
        is_movable && matches!(inst.ty, Type::Int(_) | Type::Ptr(_)) && self.firsts.len() < MAX_HOISTED
    }
}

/// Once the bounds and addresses are read, the hoister is only shared, and knows what it has hoisted by then.
impl Invariants for &Hoister<'_> {
    fn ahead(&mut self, region: &Region<'_>, value: Value, _: u32) -> Option<Value> {
        self.known(region, value)
    }
}

/// Until then, asking for a value hoists it.
impl Invariants for &mut Hoister<'_> {
    /// Equal computations get one answer.
    fn ahead(&mut self, region: &Region<'_>, value: Value, depth: u32) -> Option<Value> {
        if let Some(known) = self.known(region, value) {
            return Some(known);
        }
        let (function, id, depth) = (region.analyses.function, value.as_inst()?, depth.checked_sub(1)?);
        if !self.may_hoist(function, id) {
            return None;
        }
        let inst = &function[id];
        let operands: Vec<_> =
            inst.operands.iter().map(|&operand| self.ahead(region, operand, depth)).collect::<Option<_>>()?;
        let is_same = |(other, others): &&(InstId, Vec<Value>)| {
            function[*other].opcode() == inst.opcode() && function[*other].ty == inst.ty && *others == operands
        };
        let first = self.distinct.iter().find(is_same).map_or(id, |&(first, _)| first);
        if first == id {
            self.distinct.push((id, operands));
        }
        self.has_loads |= inst.address().is_some();
        self.firsts.insert(id, first);
        Some(first.into())
    }
}
