//! Bounds and base pointers that a nest computes or loads again in each iteration.
//!
//! The run-time check computes them once. Here they are only found; [`stages`](super::stages) shows that it is safe.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::recurrence::{Invariants, Region, ScalarEvolution};
use crate::ir::{BlockId, Flags, Function, InstId, Op, Opcode, Value};

const MAX_HOISTED: usize = 128;
const SANITIZERS: [&str; 4] = ["sanitize_address", "sanitize_hwaddress", "sanitize_memtag", "sanitize_thread"];

pub type Evolution<'a> = ScalarEvolution<'a, Hoister>;

/// Which instructions may leave the loops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hoistable {
    Nothing,
    Arithmetic,
    Loads,
}

/// Asking it for a value hoists that, until it is [closed](Self::close).
pub struct Hoister {
    hoistable: Hoistable,
    /// The addresses that the nest stores to, and the loads that an earlier attempt found unsafe to move.
    stored: FxHashSet<Value>,
    banned: FxHashSet<InstId>,
    reads_tables: bool,
    /// The hoisted instructions, each with the first that equals it.
    pub firsts: FxHashMap<InstId, InstId>,
    /// Those firsts with what stands for their operands, operands first.
    pub distinct: Vec<(InstId, Vec<Value>)>,
    has_loads: bool,
}

/// A sanitizer reports a load of memory that is raced on, poisoned or out of its scope, though it cannot fault.
pub fn is_sanitized(function: &Function) -> bool {
    SANITIZERS.iter().any(|name| function.attributes.function.has(name))
}

impl Hoister {
    /// `blocks` are those of the nest.
    pub fn new(function: &Function, blocks: &[BlockId], hoistable: Hoistable, banned: FxHashSet<InstId>) -> Self {
        let insts = blocks.iter().flat_map(|&block| &function[block].insts).map(|&id| &function[id]);
        let stored = insts.filter(|inst| matches!(inst.op, Op::Store(_))).filter_map(|inst| inst.address()).collect();
        let reads_tables = hoistable == Hoistable::Loads && !is_sanitized(function);
        let (firsts, distinct) = (FxHashMap::default(), Vec::new());
        Self { hoistable, stored, banned, reads_tables, firsts, distinct, has_loads: false }
    }

    /// From here on it knows only what it has hoisted.
    pub fn close(&mut self) {
        (self.hoistable, self.reads_tables) = (Hoistable::Nothing, false);
    }

    pub fn contains(&self, id: InstId) -> bool {
        self.firsts.contains_key(&id)
    }

    pub fn has_loads(&self) -> bool {
        self.has_loads
    }

    /// The instructions that `first` stands for.
    pub fn twins(&self, first: InstId) -> impl Iterator<Item = InstId> {
        self.firsts.iter().filter(move |(_, to)| **to == first).map(|(&id, _)| id)
    }

    fn may_hoist(&self, function: &Function, id: InstId) -> bool {
        let inst = &function[id];
        let is_movable = match inst.op {
            Op::Load(access) => {
                let is_free = !self.stored.contains(&inst.operands[0]) && !self.banned.contains(&id);
                self.hoistable >= Hoistable::Loads && access.is_plain() && is_free
            }
            Op::Pure(opcode) => {
                self.hoistable >= Hoistable::Arithmetic
                    && (self.hoistable >= Hoistable::Loads && !self.banned.contains(&id) || !may_trap(function, id))
                    && opcode != Opcode::Freeze
                    // Each run may choose another NaN.
                    && !opcode.chooses_nan()
                    && !inst.flags.contains(Flags::ANNOTATED)
            }
            _ => false,
        };
        is_movable && inst.ty.lane() == inst.ty && self.distinct.len() < MAX_HOISTED
    }

    /// Adds to `order` what must be hoisted for `value`, operands first. Returns whether all of it can be.
    fn gather(&self, region: &Region<'_>, value: Value, depth: u32, order: &mut Vec<InstId>) -> bool {
        let Some((id, _)) = region.definition(value).filter(|(id, _)| !self.contains(*id) && !order.contains(id))
        else {
            return true;
        };
        let function = region.analyses.function;
        let is_invariant = depth > 0
            && self.may_hoist(function, id)
            && function[id].operands.iter().all(|&operand| self.gather(region, operand, depth - 1, order));
        order.push(id);
        is_invariant
    }

    /// The first of the values that equal this one.
    pub fn known(&self, value: Value) -> Value {
        value.as_inst().and_then(|id| self.firsts.get(&id)).map_or(value, |&first| first.into())
    }
}

/// Whether it is a division that some operands make undefined.
pub fn may_trap(function: &Function, id: InstId) -> bool {
    let inst = &function[id];
    inst.opcode().is_some_and(Opcode::is_division) && inst.operands[1].as_int().is_none_or(|divisor| divisor <= 0)
}

impl Invariants for Hoister {
    /// Equal computations get one answer.
    fn ahead(&mut self, region: &Region<'_>, value: Value, depth: u32) -> Option<Value> {
        let (function, mut order) = (region.analyses.function, Vec::new());
        if !self.gather(region, value, depth, &mut order) {
            return None;
        }
        for id in order {
            let inst = &function[id];
            let operands = Vec::from_iter(inst.operands.iter().map(|&operand| self.known(operand)));
            let is_same = |(other, others): &&(InstId, Vec<Value>)| {
                function[*other].opcode() == inst.opcode() && function[*other].ty == inst.ty && *others == operands
            };
            let first = self.distinct.iter().find(is_same).map_or(id, |&(first, _)| first);
            if first == id {
                self.distinct.push((id, operands));
            }
            self.has_loads |= inst.address().is_some() || may_trap(function, id);
            self.firsts.insert(id, first);
        }
        Some(self.known(value))
    }

    fn may_read_table(&self, load: InstId) -> bool {
        self.reads_tables && !self.banned.contains(&load)
    }
}
