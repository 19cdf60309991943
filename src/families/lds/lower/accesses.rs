//! Telling later passes what the layout makes known: alignment, and which accesses cannot alias.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Found;
use crate::analysis::control::cfg::reverse_postorder;
use crate::families::lds::frame::Cell;
use crate::families::lds::program::Variable;
use crate::ir::{ConstantKind, Flags, Function, Gep, Inst, InstId, Metadata, MetadataNode, Module, Opcode, Value};

/// Each variable's accesses list all the other scopes, so their size is quadratic in this.
const MOST_SCOPES: usize = 64;

/// A pointer into the variable with this index.
#[derive(Clone, Copy)]
struct Pointer {
    variable: usize,
    align: u64,
}

pub(super) fn annotate(
    module: &Module,
    function: &mut Function,
    found: &BTreeMap<Variable, Found>,
    overlays: &FxHashSet<(Cell, Cell)>,
) {
    let base = |(variable, found): (usize, &Found)| (found.address, Pointer { variable, align: found.align });
    let mut pointers: FxHashMap<Value, Pointer> = found.values().enumerate().map(base).collect();
    let scopes = if (2..=MOST_SCOPES).contains(&found.len()) { scopes(found, overlays) } else { Vec::new() };

    let order: Vec<InstId> =
        reverse_postorder(function).iter().flat_map(|&block| function[block].insts.clone()).collect();
    for id in order {
        let inst = &mut function[id];
        if let Some(opcode) = inst.opcode() {
            let derived = step(opcode, inst.flags, &inst.operands)
                .and_then(|(base, align)| Some(trace(module, &pointers, base)?.moved_by(align)));
            pointers.extend(derived.map(|pointer| (Value::Inst(id), pointer)));
        } else if let Some(pointer) = inst.address().and_then(|address| trace(module, &pointers, address)) {
            if let Some(access) = inst.op.access_mut() {
                access.align = access.align.max(pointer.align);
            }
            if let Some([own, others]) = scopes.get(pointer.variable) {
                append(inst, "alias.scope", own);
                append(inst, "noalias", others);
            }
        }
    }
}

impl Pointer {
    fn moved_by(self, multiple_of: u64) -> Self {
        Self { align: self.align.min(multiple_of), ..self }
    }
}

/// The pointer that an operation starts from, and a power of two that divides the distance it moves.
fn step(opcode: Opcode, flags: Flags, operands: &[Value]) -> Option<(Value, u64)> {
    const MOST_ZEROS: u32 = 31;
    if opcode == Opcode::AddrSpaceCast {
        return Some((operands[0], 1 << MOST_ZEROS));
    }
    let gep = Gep::new(opcode, flags, operands)?;
    let zeros =
        gep.steps().map(|step| step.index.as_int().map_or(0, i128::trailing_zeros) + step.scale.trailing_zeros());
    Some((gep.base, 1 << zeros.fold(MOST_ZEROS, u32::min)))
}

fn trace(module: &Module, pointers: &FxHashMap<Value, Pointer>, mut value: Value) -> Option<Pointer> {
    let mut align = u64::MAX;
    while !pointers.contains_key(&value) {
        let Value::Const(id) = value else { return None };
        let ConstantKind::Expr(opcode, flags, operands) = &module[id].kind else { return None };
        let (base, multiple_of) = step(*opcode, *flags, operands)?;
        (value, align) = (base, align.min(multiple_of));
    }
    Some(pointers[&value].moved_by(align))
}

/// For each variable, the list of its own scope and the list of those of the variables that it never overlays.
fn scopes(found: &BTreeMap<Variable, Found>, overlays: &FxHashSet<(Cell, Cell)>) -> Vec<[Arc<MetadataNode>; 2]> {
    let domain = Metadata::Node(MetadataNode::distinct([Metadata::Itself]));
    let scope = || Metadata::Node(MetadataNode::distinct([Metadata::Itself, domain.clone()]));
    let all: Vec<_> = found.keys().map(|&variable| (Cell::Variable(variable), scope())).collect();
    let lists = |(cell, own): &(Cell, Metadata)| {
        let apart = all.iter().filter(|(other, _)| other != cell && !overlays.contains(&(*cell, *other)));
        [vec![own.clone()], apart.map(|(_, scope)| scope.clone()).collect()].map(MetadataNode::new)
    };
    all.iter().map(lists).collect()
}

fn append(inst: &mut Inst, kind: &str, list: &Arc<MetadataNode>) {
    if list.operands.is_empty() {
        return;
    }
    let merged = inst.metadata.get(kind).map(|old| MetadataNode::new([&old.operands[..], &list.operands].concat()));
    inst.metadata.set(kind, merged.unwrap_or_else(|| list.clone()));
}
