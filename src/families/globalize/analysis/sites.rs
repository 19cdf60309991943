//! A function's runtime allocations, and how long each one lives.

use rustc_hash::FxHashMap;

use super::runtime::{DeviceRuntime, RuntimeCall};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::walk::reachable;
use crate::ir::{BlockId, Function, InstId, Op, Value};

/// One call that allocates a variable.
pub struct Site {
    pub call: InstId,
    pub block: BlockId,
    pub size: Value,
    /// The calls that free the very value that `call` returns, with the same size.
    pub frees: Vec<InstId>,
    pub lifetime: Lifetime,
    /// Where it is in its block, and where the last free is in each block that has one.
    index: usize,
    ends: FxHashMap<BlockId, usize>,
}

impl Site {
    /// An alloca, seen as a site that nothing frees.
    pub fn of_alloca(analyses: &FunctionAnalyses<'_>, call: InstId) -> Option<Self> {
        let (block, index) = analyses.uses().position(call)?;
        let (size, lifetime) = (analyses.function[call].operands[0], Lifetime::OutlivesFunction);
        Some(Self { call, block, size, frees: Vec::new(), lifetime, index, ends: FxHashMap::default() })
    }

    /// Whether `inner` is allocated later in the same block, and freed earlier in the same blocks.
    pub fn encloses(&self, inner: &Self) -> bool {
        let follows = |(block, end): (&BlockId, &usize)| inner.ends.get(block).is_some_and(|inner| inner < end);
        let plain = [self, inner].iter().all(|site| site.frees.len() == self.ends.len());
        self.block == inner.block && self.index < inner.index && plain && self.ends.iter().all(follows)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// It is freed before the function ends and before the site runs again, so one slot in the frame serves.
    Scoped,
    OutlivesIteration,
    OutlivesFunction,
}

/// In layout order.
pub fn sites(analyses: &FunctionAnalyses<'_>, runtime: &DeviceRuntime<'_>) -> Vec<Site> {
    let function = analyses.function;
    let allocations = function.instructions().filter_map(|(id, inst)| match runtime.classify(inst)? {
        RuntimeCall::Allocate { size } => Some((id, size)),
        _ => None,
    });
    let site = |(call, size): (InstId, Value)| {
        let uses = analyses.uses();
        let frees_it = |&user: &InstId| {
            matches!(runtime.classify(&function[user]),
                Some(RuntimeCall::Free { pointer, size: freed }) if pointer == call.into() && freed == size)
        };
        let frees: Vec<_> = uses.of(call.into()).iter().map(|used| used.user).filter(frees_it).collect();
        let (block, index) = uses.position(call)?;
        let ends = frees.iter().filter_map(|&free| uses.position(free)).collect();
        Some(Site { call, block, size, lifetime: lifetime(function, block, index, &ends), frees, index, ends })
    };
    allocations.filter_map(site).collect()
}

/// Follows every path from the allocation at `index` in `start` until it meets a free. Works on any
/// cycle, natural loop or not.
fn lifetime(function: &Function, start: BlockId, index: usize, frees: &FxHashMap<BlockId, usize>) -> Lifetime {
    if frees.get(&start).is_some_and(|&free| free > index) {
        return Lifetime::Scoped;
    }
    let unfreed = |block| function.successors(block).iter().copied().filter(|next| !frees.contains_key(next));
    let blocks = reachable([start], unfreed);
    let mut ends = blocks.iter().map(|&block| &function[function.terminator(block)]);
    // This goes first where both hold, since one static buffer would then serve several live variables.
    if ends.clone().any(|end| end.blocks.contains(&start)) {
        Lifetime::OutlivesIteration
    } else if ends.any(|end| end.blocks.is_empty() && end.op != Op::Unreachable) {
        Lifetime::OutlivesFunction
    } else {
        Lifetime::Scoped
    }
}
