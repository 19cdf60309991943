//! What one kernel does with its variables: when they are live, and which bytes it reads and writes.
//!
//! Nothing is claimed of dynamic LDS, nor of a variable with an access that is volatile or cannot be followed.

mod accesses;
mod bytes;
mod lifetimes;
mod overwrites;
#[cfg(test)]
mod tests;
mod unread;

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::program::{Program, Variable};
use crate::analysis::cache::FunctionAnalyses;
use crate::gpu::inlined::InlinedKernel;
use crate::gpu::launch::Launch;
use crate::ir::{FuncId, InstId};
use accesses::Kernel;

#[derive(Default)]
pub struct Usage {
    /// The lesser variable first.
    disjoint: FxHashSet<(Variable, Variable)>,
    /// With the instructions that write each.
    unread: BTreeMap<Variable, Vec<(FuncId, InstId)>>,
    touched: BTreeMap<Variable, Range<u64>>,
}

impl Usage {
    pub fn new(program: &Program<'_>, id: FuncId) -> Self {
        let module = program.module;
        let view = &InlinedKernel::new(module, program.reach(id), id);
        let analyses = &FunctionAnalyses::new(module, &view.body);
        let mut accesses = accesses::find(view, analyses);
        if accesses.is_empty() {
            return Self::default();
        }
        let launch = &Launch::new(module, &module[id], &view.body);
        bytes::narrow(analyses, launch, &mut accesses);
        let touched = accesses.iter().filter_map(|(&variable, accesses)| {
            let touched = bytes::hull(accesses.iter())?;
            (touched != (0..bytes::size(module, variable)?)).then_some((variable, touched))
        });
        let kernel = &Kernel { module, body: &view.body, view, analyses, launch, accesses: &accesses };
        Self { disjoint: lifetimes::disjoint_pairs(kernel), unread: unread::find(kernel), touched: touched.collect() }
    }

    /// Whether the two may overlap in this kernel's frame. Symmetric.
    pub fn may_share(&self, a: Variable, b: Variable) -> bool {
        self.disjoint.contains(&(a.min(b), a.max(b)))
    }

    /// Whether the kernel neither reads the variable nor observes its address.
    pub fn is_unread(&self, variable: Variable) -> bool {
        self.unread.contains_key(&variable)
    }

    /// The instructions that write an unread variable. In this kernel they write no other, and have no used result.
    pub fn writes(&self, variable: Variable) -> &[(FuncId, InstId)] {
        self.unread.get(&variable).map_or(&[], Vec::as_slice)
    }

    /// The bytes that the kernel can access, if those are fewer than all.
    pub fn touched(&self, variable: Variable) -> Option<Range<u64>> {
        self.touched.get(&variable).cloned()
    }
}
