//! Tables of rows: the pointer of a row as the base of an address, and the length of a row as a bound.
//!
//! In `for (j = 0; j < m[i].size(); j++) m[i][j] = 0`, the address is `4j` past a pointer that is looked up at `24i`.
//! The bound is loaded from the same table. It is taken to be *uniform*, the same for each `i`, as it is in a matrix.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::{Lookup, Premises, Recurrence};
use super::parameter::Parameter;
use super::polynomial::Polynomial;
use crate::ir::{Flags, Inst, InstId, Op, Opcode, Type, Value};

/// As in `cube[i][j][k]`.
const MAX_LOOKUPS: usize = 2;
/// The longest chain of operations from a table to a length.
const MAX_OPERATIONS: u32 = 6;

/// A value that is computed from one entry of a table. The caller must show that it is the same for all of them.
#[derive(Clone, Debug)]
pub struct Uniform {
    pub key: InstId,
    pub value: RowValue,
    /// The loop whose counter picks the entry.
    pub level: usize,
    /// What the addresses of its loads rest on.
    pub premises: Premises,
}

/// An expression in which nothing traps but a load.
#[derive(Clone, Debug)]
pub enum RowValue {
    Invariant(Value),
    /// At an affine offset from an invariant pointer.
    Load {
        load: InstId,
        base: Value,
        offset: Polynomial,
    },
    Operation(Opcode, Type, Vec<RowValue>),
}

impl RowValue {
    fn leaves(&self) -> Vec<&Self> {
        if let Self::Operation(_, _, operands) = self {
            operands.iter().flat_map(Self::leaves).collect()
        } else {
            vec![self]
        }
    }

    /// Each with its offset.
    pub fn loads(&self) -> impl Iterator<Item = (InstId, &Polynomial)> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Load { load, offset, .. } => Some((*load, offset)),
            _ => None,
        })
    }

    /// The pointer to the table of each load.
    pub fn tables(&self) -> impl Iterator<Item = Value> {
        self.leaves().into_iter().filter_map(|leaf| if let Self::Load { base, .. } = *leaf { Some(base) } else { None })
    }

    /// The values from ahead of the loops that it uses.
    pub fn invariants(&self) -> impl Iterator<Item = Value> {
        self.leaves().into_iter().filter_map(|leaf| match *leaf {
            Self::Invariant(value) | Self::Load { base: value, .. } => Some(value),
            Self::Operation(..) => None,
        })
    }
}

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// The pointer that `load` gets from `entry`, if that lies in a table.
    pub fn look_up(&self, load: InstId, entry: Recurrence) -> Option<Recurrence> {
        let inst = &self.region.analyses.function[load];
        let mut row = self.table_entry(load, inst, entry)?;
        let is_pointer = inst.ty == self.type_of(inst.operands[0]);
        if !is_pointer || row.lookups.len() == MAX_LOOKUPS || row.lookups.is_empty() && !row.value.has_counters() {
            return None;
        }
        row.lookups.push(Lookup { offset: std::mem::take(&mut row.value), load });
        Some(row)
    }

    /// Whether both are offsets from the same pointer, or both integers.
    pub(super) fn share_base(&self, a: &Recurrence, b: &Recurrence) -> bool {
        // Lookups that cancel are never shown to the caller, so nothing else makes sure that they agree.
        let agree = |(a, b): (&Lookup, &Lookup)| {
            a.offset == b.offset
                && (a.load == b.load || !self.region.may_change(a.load) && !self.region.may_change(b.load))
        };
        a.base == b.base && a.lookups.len() == b.lookups.len() && a.lookups.iter().zip(&b.lookups).all(agree)
    }

    fn table_entry(&self, load: InstId, inst: &Inst, entry: Recurrence) -> Option<Recurrence> {
        let is_plain = matches!(inst.op, Op::Load(access) if access.is_plain());
        let entry = entry.unwrapped(self.address_bits(*inst.operands.first()?)?, true);
        let is_entry = entry.inbounds && entry.value.is_affine() && self.is_closed(&entry);
        (is_plain && is_entry && self.invariants().may_read_table(load)).then_some(entry)
    }

    /// A parameter for a value that depends on the counters only through one entry of a table.
    pub(super) fn uniform(&mut self, id: InstId, chain: u32) -> Option<Recurrence> {
        let mut entries = Vec::new();
        let value = self.row_value(id.into(), MAX_OPERATIONS, chain, &mut entries)?;
        self.add_uniform(id, value, &entries).map(Recurrence::exactly)
    }

    /// A parameter for the bytes between two pointers from one entry of a table.
    pub(super) fn uniform_distance(&mut self, from: &Recurrence, to: &Recurrence) -> Option<Polynomial> {
        let (mut entries, mut addresses) = (Vec::new(), Vec::new());
        for end in [to, from] {
            let [Lookup { load, .. }] = end.lookups[..] else { return None };
            let pointer = self.row_value(load.into(), 1, super::evolution::MAX_CHAIN, &mut entries)?;
            addresses.push(RowValue::Operation(Opcode::PtrToInt, Type::I64, vec![pointer]));
        }
        // A key is for one value, and the same end could be measured from two beginnings.
        let key = to.lookups[0].load;
        let is_same = |other: &Uniform| other.value.loads().any(|(load, _)| load == from.lookups[0].load);
        if self.uniforms.iter().any(|other| other.key == key && !is_same(other)) {
            return None;
        }
        self.add_uniform(key, RowValue::Operation(Opcode::Sub, Type::I64, addresses), &entries)
    }

    fn add_uniform(&mut self, key: InstId, value: RowValue, entries: &[Recurrence]) -> Option<Polynomial> {
        let level = entries.first()?.value.counters().next()?;
        // A table of bare numbers, such as the row starts of a sparse matrix, is there because they differ.
        let least_entry = 2 * i64::from(self.region.analyses.module.layout.pointer(0).bits / 8);
        let mut premises = Premises::default();
        for entry in entries {
            let is_wide = entry.value.slope(level).as_constant()?.abs() >= least_entry;
            if !is_wide || entry.counters().any(|counter| counter != level) {
                return None;
            }
            premises.rely_on(entry, Some(level), false);
        }
        if self.uniforms.iter().all(|other| other.key != key) {
            self.uniforms.push(Uniform { key, value, level, premises });
        }
        Some(self.symbol(Parameter::Uniform(key)))
    }

    /// Adds the address of each load to `entries`.
    fn row_value(&mut self, value: Value, depth: u32, chain: u32, entries: &mut Vec<Recurrence>) -> Option<RowValue> {
        if let Some(known) = self.ahead(value, chain) {
            return Some(RowValue::Invariant(known));
        }
        let (id, depth) = (value.as_inst()?, depth.checked_sub(1)?);
        let inst = &self.region.analyses.function[id];
        if !matches!(inst.ty, Type::Int(_) | Type::Ptr(_)) {
            return None;
        } else if let Op::Load(_) = inst.op {
            let address = self.form(inst.operands[0], chain)?;
            let entry = self.table_entry(id, inst, address).filter(|entry| entry.lookups.is_empty())?;
            let load = RowValue::Load { load: id, base: entry.base?, offset: entry.value.clone() };
            entries.push(entry);
            return Some(load);
        }
        let opcode = inst.opcode().filter(|&opcode| opcode != Opcode::Freeze)?;
        let may_trap = opcode.is_division() && inst.operands[1].as_int().is_none_or(|divisor| divisor <= 0);
        if may_trap || inst.flags.contains(Flags::ANNOTATED) {
            return None;
        }
        let operands = inst.operands.iter().map(|&operand| self.row_value(operand, depth, chain, entries));
        Some(RowValue::Operation(opcode, inst.ty, operands.collect::<Option<_>>()?))
    }
}
