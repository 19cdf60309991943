//! What a copy of a statement is made of, and whether it could work on vectors or run on another thread.

use rustc_hash::FxHashSet;

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::calls::graph::symbols_in;
use crate::families::loops::model::{LaneBytes, Statement, Storage, Zone};
use crate::ir::{Flags, FloatKind, InstId, Op, Opcode, Type, Value};

/// The statement must have its accesses and its interior.
pub fn describe(analyses: &FunctionAnalyses<'_>, statement: &mut Statement) {
    statement.everywhere.instructions = instructions(analyses, statement, false);
    statement.everywhere.lane_bytes = lane_bytes(analyses, statement, false);
    if !statement.interior.is_empty() {
        statement.in_interior.instructions = instructions(analyses, statement, true);
        statement.in_interior.lane_bytes = lane_bytes(analyses, statement, true);
    }
    statement.needs_its_thread = needs_its_thread(analyses, statement);
}

/// What is left once LLVM has removed what the shortcuts make needless, operands first.
fn instructions(analyses: &FunctionAnalyses<'_>, statement: &Statement, in_interior: bool) -> Vec<InstId> {
    let (function, shortcuts) = (analyses.function, statement.shortcuts(in_interior));
    let blocks = Vec::from_iter(statement.live_blocks(in_interior).into_iter().map(|(block, _)| block));
    let own = blocks.iter().flat_map(|&block| &function[block].insts).copied();
    let mut all = Vec::from_iter(statement.recomputed().chain(own.filter(|id| statement.needed.contains(id))));
    let forks = blocks.iter().filter(|&&block| shortcuts.edges.iter().filter(|edge| edge.0 == block).count() > 1);
    let tests = forks.flat_map(|&block| &function[function.terminator(block)].operands).copied();
    let mut used = FxHashSet::from_iter(tests.chain(statement.outputs.iter().map(|output| output.1)));
    all.reverse();
    all.retain(|&id| {
        let inst = &function[id];
        let is_used = used.contains(&id.into()) || !matches!(inst.op, Op::Pure(_) | Op::Phi | Op::Load(_));
        let rebuilt = inst.address_index().filter(|_| shortcuts.addresses.contains_key(&id));
        let operands = inst.operands.iter().enumerate().filter(|&(index, _)| is_used && Some(index) != rebuilt);
        used.extend(operands.map(|(_, &value)| value));
        is_used
    });
    all.reverse();
    all
}

/// `None` unless the copy is straight code, all of whose operations a vector unit has.
fn lane_bytes(analyses: &FunctionAnalyses<'_>, statement: &Statement, in_interior: bool) -> Option<LaneBytes> {
    let (function, shortcuts) = (analyses.function, statement.shortcuts(in_interior));
    let type_of = |value: Value| analyses.module.type_of(function, value);
    let mut accesses = statement.accesses.iter().filter(|access| !in_interior || access.zone != Zone::Border);
    if !statement.live_blocks(in_interior).iter().all(|&(_, is_certain)| is_certain)
        || !accesses.all(|access| access.is_certain(in_interior))
    {
        return None;
    }
    let is_guard = |slot| statement.guards.iter().any(|guard| guard.slot == slot);
    let slots = statement.accesses.iter().filter_map(|access| match access.storage {
        Storage::Slot(slot) if access.sites.is_empty() && !is_guard(slot) => Some(slot.ty(function)),
        _ => None,
    });
    let (mut stored, mut computed) = (Vec::from_iter(slots), Vec::new());
    for &id in &shortcuts.instructions {
        let inst = &function[id];
        match inst.op {
            Op::Load(access) | Op::Store(access) if access.is_plain() && shortcuts.addresses.contains_key(&id) => {
                stored.push(if inst.ty == Type::Void { type_of(inst.operands[0]) } else { inst.ty });
            }
            Op::Pure(opcode) if opcode.is_division() || opcode == Opcode::FRem => return None,
            Op::Pure(_) | Op::Phi if !inst.flags.contains(Flags::ANNOTATED) => {
                computed.extend(inst.operands.iter().map(|&operand| type_of(operand)).chain([inst.ty]));
            }
            _ => return None,
        }
    }
    // In memory, a vector of truth values would have a bit for each.
    computed.retain(|&ty| ty != Type::I1);
    let bytes = |ty: &Type| match ty {
        Type::Int(8 | 16 | 32 | 64) | Type::Float(FloatKind::Float | FloatKind::Double) => analyses.module.size_of(*ty),
        _ => None,
    };
    let sizes: Vec<_> = stored.iter().chain(&computed).map(bytes).collect::<Option<_>>()?;
    Some(LaneBytes { narrowest: *sizes[..stored.len()].iter().min()?, widest: *sizes.iter().max()? })
}

/// A call that gives no floating-point number may, like `pthread_self`, give each thread its own answer.
fn needs_its_thread(analyses: &FunctionAnalyses<'_>, statement: &Statement) -> bool {
    let (module, function) = (analyses.module, analyses.function);
    let insts = || statement.everywhere.instructions.iter().map(|&id| &function[id]);
    let addresses = statement.everywhere.addresses.values().chain(statement.in_interior.addresses.values());
    let values = insts().flat_map(|inst| inst.operands.iter().copied());
    let values = values.chain(addresses.filter_map(|form| form.base)).chain(statement.outputs.iter().map(|own| own.1));
    let is_thread_local = |symbol| matches!(symbol, Value::Global(id) if module[id].thread_local);
    insts().any(|inst| inst.as_call().is_some() && !matches!(inst.ty.lane(), Type::Float(_)))
        || symbols_in(module, values).into_iter().any(is_thread_local)
}
