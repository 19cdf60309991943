//! The variables whose every access is a write that the kernel can do without.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::accesses::{Access, Kernel};
use crate::analysis::cache::FunctionAnalyses;
use crate::gpu::variable::Variable;
use crate::ir::{FuncId, InstId, Op, Ordering};

/// An instruction of the module.
type Origin = (FuncId, InstId);

struct DeadWrites<'a> {
    kernel: &'a Kernel<'a>,
    /// How often the inlined view has each instruction.
    copies: FxHashMap<Origin, usize>,
    analyses: FxHashMap<FuncId, FunctionAnalyses<'a>>,
}

/// Each with the instructions that write it.
pub fn find(kernel: &Kernel<'_>) -> BTreeMap<Variable, Vec<Origin>> {
    let mut dead = DeadWrites { kernel, copies: FxHashMap::default(), analyses: FxHashMap::default() };
    for &origin in kernel.view.origins.values() {
        *dead.copies.entry(origin).or_default() += 1;
    }
    kernel.accesses.iter().filter_map(|(&variable, accesses)| Some((variable, dead.origins(accesses)?))).collect()
}

impl DeadWrites<'_> {
    /// The instructions behind `accesses`, if all of them can go.
    fn origins(&mut self, accesses: &[Access]) -> Option<Vec<Origin>> {
        let mut writes: Vec<_> = accesses.iter().map(|access| self.origin(access)).collect::<Option<_>>()?;
        writes.sort_unstable();
        // In another call, the same instruction may write elsewhere.
        if writes.chunk_by(|a, b| a == b).any(|same| same.len() != self.copies[&same[0]]) {
            return None;
        }
        writes.dedup();
        Some(writes)
    }

    fn origin(&mut self, access: &Access) -> Option<Origin> {
        let Kernel { module, view, .. } = *self.kernel;
        let &(function, id) = view.origins.get(&access.inst)?;
        let inst = &module[function][id];
        let orders_nothing = inst.op.access().is_none_or(|access| access.ordering <= Ordering::Monotonic);
        let only_writes = if let Op::AtomicRmw(..) = inst.op {
            let analyses = self.analyses.entry(function);
            analyses.or_insert_with(|| FunctionAnalyses::new(module, &module[function])).uses().of(id.into()).is_empty()
        } else {
            !access.reads
        };
        (only_writes && access.certain && orders_nothing && !view.hidden.contains(&function)).then_some((function, id))
    }
}
