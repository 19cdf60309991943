//! What one kernel does with its variables: when they are live, and which bytes it reads and writes.
//!
//! Nothing is claimed of dynamic LDS, nor of a variable with an access that is volatile or cannot be followed.

pub mod accesses;
mod bytes;
mod lifetimes;
mod overwrites;
#[cfg(test)]
mod tests;
mod unread;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::pack::Sharing;
use super::variable::Variable;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::calls::reach::Reach;
use crate::gpu::inlined::InlinedKernel;
use crate::gpu::launch::Launch;
use crate::ir::{FuncId, InstId, Module};
use accesses::{Flow, Kernel, Purpose};

/// The largest variables of a kernel that are considered for overlays. Each gets a bit.
const MOST_OVERLAID: usize = u128::BITS as usize;

#[derive(Default)]
pub struct Usage {
    /// The lesser variable first.
    disjoint: FxHashSet<(Variable, Variable)>,
    /// With the instructions that write each.
    unread: BTreeMap<Variable, Vec<(FuncId, InstId)>>,
    touched: BTreeMap<Variable, Range<u64>>,
}

impl Usage {
    pub fn new(module: &Module, reach: &Reach, id: FuncId) -> Self {
        let view = &InlinedKernel::new(module, reach, id);
        let analyses = &FunctionAnalyses::new(module, &view.body);
        let Flow { mut accesses, given_up, .. } = accesses::find(view, analyses, Purpose::Lifetimes);
        accesses.retain(|variable, _| !given_up.contains_key(variable));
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

    /// The same for the packer, of variables with these sizes. The largest come first.
    pub fn sharing(&self, sizes: impl Iterator<Item = (Variable, u64)>) -> Vec<(Variable, Sharing)> {
        let mut variables = Vec::from_iter(sizes);
        variables.sort_by_key(|&(_, size)| Reverse(size));
        let mut sharing = vec![Sharing::default(); variables.len()];
        for a in 0..variables.len().min(MOST_OVERLAID) {
            for b in (0..a).filter(|&b| self.may_share(variables[a].0, variables[b].0)) {
                sharing[a] = Sharing { own: 1 << a, mates: sharing[a].mates | 1 << b };
                sharing[b] = Sharing { own: 1 << b, mates: sharing[b].mates | 1 << a };
            }
        }
        variables.into_iter().map(|(variable, _)| variable).zip(sharing).collect()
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
