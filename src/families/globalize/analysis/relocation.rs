//! Where an alloca would be allocated and freed as a site, so that frees nest.
//!
//! A fixed slot is allocated before all that its function allocates, and freed after it. In a
//! kernel that is between the start and the end of the runtime. An array of variable length is
//! allocated where it was, and freed where the stack is restored.

use super::runtime::{ALLOCATE, FLAT, KERNEL_END, KERNEL_START, user_code};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::uses::Use;
use crate::analysis::walk::reachable;
use crate::gpu::FLAT_SPACE;
use crate::ir::{BlockId, InstId, Intrinsic, Op, Opcode};

pub struct Relocation {
    pub alloca: InstId,
    pub element_bytes: u64,
    pub align: u64,
    /// It is allocated before this instruction, and freed before each of `ends`.
    pub start: InstId,
    pub ends: Vec<InstId>,
    /// Less for a relocation than for those that nest in it: fixed slots, then arrays in the order that they are made.
    pub rank: Rank,
    pub markers: Vec<InstId>,
    /// Casts to a flat pointer, and the addresses on the way to them, which become flat.
    pub casts: Vec<InstId>,
    pub addresses: Vec<InstId>,
}

type Rank = Option<(u32, usize)>;

impl Relocation {
    /// `None` if `alloca` has to stay.
    pub fn plan(analyses: &FunctionAnalyses<'_>, alloca: InstId) -> Option<Self> {
        let (function, (block, _)) = (analyses.function, analyses.uses().position(alloca)?);
        let Op::Alloca { size: Some(element_bytes), align } = function[alloca].op else { return None };
        let is_fixed = function[alloca].operands[0].as_literal().is_some() && block == function.entry();
        let (start, ends) = if is_fixed { whole_call(analyses)? } else { (alloca, restores(analyses, alloca)?) };
        if function.is_optnone() || !ends_once(analyses, start, &ends) {
            return None;
        }
        let (mut markers, mut casts, mut addresses) = (Vec::new(), Vec::new(), Vec::new());
        let mut pending = vec![(alloca, function[alloca].ty == FLAT)];
        while let Some((pointer, is_flat)) = pending.pop() {
            for &Use { user, operand } in analyses.uses().of(pointer.into()) {
                let inst = &function[user];
                if analyses.module.marks_lifetime(inst) {
                    markers.push(user);
                } else if !is_flat && inst.opcode() == Some(Opcode::AddrSpaceCast) && inst.ty == FLAT {
                    casts.push(user);
                    pending.push((user, true));
                } else if rank(analyses, user) < rank(analyses, start) {
                    return None;
                } else if !is_flat && inst.as_gep().is_some() && !inst.ty.is_vector() {
                    addresses.push(user);
                    pending.push((user, false));
                } else if !is_flat && inst.address_index() != Some(operand) || !analyses.runs_before(start, user) {
                    return None;
                }
            }
        }
        Some(Self { alloca, element_bytes, align, start, ends, rank: rank(analyses, start), markers, casts, addresses })
    }
}

/// Less for an instruction than for those that it dominates.
fn rank(analyses: &FunctionAnalyses<'_>, inst: InstId) -> Rank {
    analyses.uses().position(inst).map(|(block, index)| (analyses.dominators().subtree(block).start, index))
}

fn calls_of(analyses: &FunctionAnalyses<'_>, name: &str) -> impl Iterator<Item = InstId> {
    let insts = analyses.function.instructions();
    insts.filter(move |(_, inst)| analyses.module.callee_name(inst) == Some(name)).map(|(id, _)| id)
}

/// The first and the last instructions of the time in which the function may use the runtime.
fn whole_call(analyses: &FunctionAnalyses<'_>) -> Option<(InstId, Vec<InstId>)> {
    let function = analyses.function;
    let first_in = |block: BlockId| function[block].insts[function.phis(block).len()];
    if let Some(start) = calls_of(analyses, KERNEL_START).next() {
        let body = user_code(function, analyses.uses().position(start)?.0, start)?;
        return Some((first_in(body), calls_of(analyses, KERNEL_END).collect()));
    }
    let exit = |&block: &BlockId| {
        let end = function.terminator(block);
        let is_tail = |&&id: &&InstId| function[id].as_call().is_some_and(|call| call.must_tail);
        let leaves = function[end].blocks.is_empty() && function[end].op != Op::Unreachable;
        leaves.then(|| *function[block].insts.iter().find(is_tail).unwrap_or(&end))
    };
    Some((first_in(function.entry()), analyses.dominators().preorder.iter().filter_map(exit).collect()))
}

/// The calls that restore the stack to what it was when last saved before `alloca`.
fn restores(analyses: &FunctionAnalyses<'_>, alloca: InstId) -> Option<Vec<InstId>> {
    let (module, function) = (analyses.module, analyses.function);
    let is = |id: InstId, intrinsic| module.intrinsic(&function[id]) == Some(intrinsic);
    let count_type = module.type_of(function, function[alloca].operands[0]);
    // Another allocation that begins later might also end later.
    let is_innermost = calls_of(analyses, ALLOCATE).all(|site| !analyses.runs_before(alloca, site));
    let saves = function.instructions().map(|(id, _)| id).filter(|&id| is(id, Intrinsic::StackSave));
    let save = saves.filter(|&save| analyses.runs_before(save, alloca)).max_by_key(|&save| rank(analyses, save))?;
    let ends: Vec<_> = analyses.uses().of(save.into()).iter().map(|used| used.user).collect();
    let only_restored = ends.iter().all(|&end| is(end, Intrinsic::StackRestore));
    (count_type == module.layout.index_type(FLAT_SPACE) && is_innermost && only_restored).then_some(ends)
}

/// Whether every path from `start` meets just one of `ends` before it leaves or starts again.
fn ends_once(analyses: &FunctionAnalyses<'_>, start: InstId, ends: &[InstId]) -> bool {
    let function = analyses.function;
    let mut is_nested = true;
    reachable([(function.entry(), false)], |(block, mut is_live)| {
        for &id in &function[block].insts {
            if id == start {
                is_nested &= !is_live;
                is_live = true;
            }
            if ends.contains(&id) {
                is_nested &= is_live;
                is_live = false;
            }
        }
        let end = &function[function.terminator(block)];
        is_nested &= !is_live || !end.blocks.is_empty() || end.op == Op::Unreachable;
        end.blocks.iter().map(move |&next| (next, is_live))
    });
    is_nested && ends.iter().all(|&end| analyses.runs_before(start, end))
}
