//! How much the stack may gain. A launch reserves it for every thread, from a bound that the back end works out.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::forecast::Fate;
use super::theory::Home;
use crate::ir::{FuncId, Module, Op};

/// Which of the variables that are offered the stack exceed `limit` when the smallest go first. Each saves one
/// allocation, whatever its size.
///
/// All frames below an entry point count together, not only those of one chain, since inlining may merge them.
pub fn crowded_out(module: &Module, facts: &Facts, offered: &[BTreeSet<Home>], limit: u64) -> Vec<bool> {
    let variables = &facts.variables;
    let wants_stack = |&index: &usize| offered[index].iter().any(|home| home.is_on_stack());
    let mut order: Vec<usize> = (0..variables.len()).filter(wants_stack).collect();
    order.sort_by_key(|&index| variables[index].padded_bytes());
    let mut crowded_out = vec![false; variables.len()];
    if order.is_empty() {
        return crowded_out;
    }
    let frames = frame_bytes(module, facts);
    let (mut used, mut entries_of) = (Vec::new(), FxHashMap::<FuncId, Vec<usize>>::default());
    for entry in facts.kernels.entry_points() {
        let reached = facts.kernels.reachable([entry]);
        reached.iter().for_each(|&function| entries_of.entry(function).or_default().push(used.len()));
        used.push(reached.iter().filter_map(|function| frames.get(function)).copied().fold(0, u64::saturating_add));
    }
    for index in order {
        let entries = entries_of.get(&variables[index].function).map_or(&[][..], Vec::as_slice);
        let bytes = variables[index].padded_bytes();
        crowded_out[index] = entries.iter().any(|&entry| used[entry].saturating_add(bytes) > limit);
        if !crowded_out[index] {
            entries.iter().for_each(|&entry| used[entry] += bytes);
        }
    }
    crowded_out
}

/// What each function has on the stack already, or will get from LLVM.
fn frame_bytes(module: &Module, facts: &Facts) -> FxHashMap<FuncId, u64> {
    let allocas = module.definitions().flat_map(|(id, function)| {
        function.instructions().filter_map(move |(_, inst)| {
            let Op::Alloca { size, .. } = inst.op else { return None };
            Some((id, size?.saturating_mul(u64::try_from(inst.operands[0].as_int()?).ok()?)))
        })
    });
    let removed = facts.variables.iter().filter(|variable| variable.fate == Fate::Removed);
    let mut frames = FxHashMap::<FuncId, u64>::default();
    for (function, bytes) in allocas.chain(removed.filter_map(|variable| Some((variable.function, variable.bytes?)))) {
        let frame = frames.entry(function).or_default();
        *frame = frame.saturating_add(bytes);
    }
    frames
}
