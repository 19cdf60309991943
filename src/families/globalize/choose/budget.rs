//! Fitting the static homes into each kernel's shared memory.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::buffer::{Buffer, Request};
use super::home::Home;
use crate::engine::plan::{Kind, Pricing};
use crate::families::globalize::analysis::kernels::{KernelId, Kernels};
use crate::families::globalize::analysis::variable::{Fate, Part, Side, Variable, Variables};

pub struct SharedMemory<'a> {
    variables: &'a Variables,
    kernels: &'a Kernels,
    /// The most bytes for one kernel, with those that it has already.
    budget: u64,
    /// The kernels that could not grant every request.
    contested: FxHashSet<KernelId>,
    /// Those in which even the buffers that LLVM would make do not fit.
    overrun: FxHashSet<KernelId>,
    steps: Cell<usize>,
}

impl<'a> SharedMemory<'a> {
    pub fn new(
        variables: &'a Variables,
        kernels: &'a Kernels,
        budget: u64,
        requests: impl Iterator<Item = Request>,
    ) -> Self {
        let (contested, overrun) = (FxHashSet::default(), FxHashSet::default());
        let mut memory = Self { variables, kernels, budget, contested, overrun, steps: Cell::new(0) };
        let alone = |request| Buffer::alone(variables, request);
        let llvms = variables.iter_enumerated().filter(|(_, variable)| variable.llvm.fate == Fate::Shared);
        let llvms = llvms.map(|(id, it)| Request::new(it, Part { variable: id, side: Side::Whole }, Home::Shared));
        memory.contested = memory.overflowing(requests.map(alone));
        memory.overrun = memory.overflowing(llvms.map(alone));
        memory
    }

    /// Whether room is short in the kernels of `variable` only because of homes that LLVM would not make.
    pub fn is_short_by_choice(&self, variable: &Variable) -> bool {
        let any_of = |set: &FxHashSet<_>| self.kernels.reaching(variable.function).iter().any(|it| set.contains(it));
        any_of(&self.contested) && !any_of(&self.overrun)
    }

    /// Largest first, each overlaid variable joins the first buffer that has room for it.
    pub fn layout(&self, requests: &BTreeSet<Request>) -> Vec<Buffer> {
        let mut requests = Vec::from_iter(requests.iter().copied());
        requests.sort_by_key(|request| Reverse(request.bytes));
        let (mut buffers, mut steps) = (Vec::new(), self.steps.get());
        for request in requests {
            // No kernel may come to pay for a larger variable that it does not use.
            let is_paid_for = |buffer: &Buffer| {
                let paying = self.users(buffer.largest());
                self.users(request).iter().all(|kernel| paying.binary_search(kernel).is_ok())
            };
            let joins = |buffer: &mut Buffer| is_paid_for(buffer) && buffer.join(self.variables, request, &mut steps);
            if request.home != Home::Overlaid || !buffers.iter_mut().any(joins) {
                buffers.push(Buffer::alone(self.variables, request));
            }
        }
        self.steps.set(steps);
        buffers
    }

    fn users(&self, request: Request) -> &'a [KernelId] {
        self.kernels.reaching(self.variables[request.part.variable].function)
    }

    fn overflowing(&self, buffers: impl IntoIterator<Item = Buffer>) -> FxHashSet<KernelId> {
        let mut used: IndexVec<KernelId, u64> = index_vec![0; self.kernels.all.len()];
        for buffer in buffers {
            let bytes = buffer.largest().bytes.checked_next_multiple_of(buffer.align).unwrap_or(u64::MAX);
            for &kernel in self.users(buffer.largest()) {
                used[kernel] = used[kernel].saturating_add(bytes);
            }
        }
        used.indices().filter(|&id| used[id] > self.budget.saturating_sub(self.kernels.all[id].shared_bytes)).collect()
    }
}

/// Bytes are priced in the nodes, so all that is left to say is whether they fit.
impl Pricing for SharedMemory<'_> {
    type Decision = Request;

    fn kind(&self, request: &Request) -> Kind {
        if self.users(*request).iter().any(|kernel| self.contested.contains(kernel)) {
            Kind::Scarce
        } else {
            Kind::Free
        }
    }

    fn price(&self, requests: &BTreeSet<Request>) -> Option<f64> {
        let fits = self.contested.is_empty() || self.overflowing(self.layout(requests)).is_empty();
        fits.then_some(0.0)
    }

    fn steps(&self) -> usize {
        self.steps.get()
    }
}
