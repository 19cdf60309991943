//! What one kernel does with its variables: when they are live, and which bytes it reads and writes.
//!
//! Nothing is claimed of dynamic LDS, nor of a variable with an access that is volatile or cannot be followed.

mod accesses;
mod barriers;
mod control;
mod flatten;
mod launch;
mod lifetimes;
mod ranges;
mod rewrites;
#[cfg(test)]
mod tests;
mod uniform;

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{Program, Variable};
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::uses::Uses;
use crate::ir::{FuncId, Function, InstId, Module, Op, Ordering};
use accesses::{Access, Accesses};
use flatten::Flat;
use launch::Launch;
use ranges::Ranges;

#[derive(Default)]
pub struct Usage {
    /// The lesser variable first.
    disjoint: FxHashSet<(Variable, Variable)>,
    /// With the instructions that write each.
    unread: BTreeMap<Variable, Vec<(FuncId, InstId)>>,
    touched: BTreeMap<Variable, Range<u64>>,
}

/// A kernel with its callees copied in, and the facts that all the analyses here start from.
#[derive(Clone, Copy)]
struct Kernel<'a> {
    module: &'a Module,
    body: &'a Function,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    uses: &'a Uses,
    launch: &'a Launch,
    accesses: &'a Accesses,
    /// Whether a callee that was not copied in has a barrier.
    hides_barrier: bool,
}

impl Usage {
    pub fn new(program: &Program<'_>, id: FuncId) -> Self {
        let module = program.module;
        let flat = Flat::new(module, program.reach(id), id);
        let (body, cfg) = (&flat.body, &Cfg::new(&flat.body));
        let accesses = &accesses::find(module, &flat, cfg);
        if accesses.is_empty() {
            return Self::default();
        }
        let kernel = &Kernel {
            module,
            body,
            cfg,
            dominators: &Dominators::new(cfg),
            uses: &Uses::new(body),
            launch: &Launch::new(module, &module[id], body),
            accesses,
            hides_barrier: flat.hides_barrier,
        };
        let ranges = Ranges::new(kernel);
        let touched = accesses.iter().filter_map(|(&variable, accesses)| {
            let size = kernel.size(variable)?;
            let bytes = hull(accesses.iter().map(|access| ranges.bytes(access, size)))?;
            (bytes != (0..size)).then_some((variable, bytes))
        });
        Self {
            disjoint: lifetimes::disjoint_pairs(kernel, &ranges),
            unread: unread(kernel, &flat),
            touched: touched.collect(),
        }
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

impl Kernel<'_> {
    fn size(&self, variable: Variable) -> Option<u64> {
        let Variable::Static(id) = variable else { return None };
        // A vector or an odd integer has padding that an access may reach, and that the size leaves out.
        let ty = self.module[id].value_type;
        self.module.size_of(ty).filter(|size| size.is_power_of_two() || !(ty.is_vector() || ty.int_bits().is_some()))
    }

    /// The index of the access in its block.
    fn place(&self, access: &Access) -> usize {
        self.uses.position(access.inst).map_or(0, |(_, index)| index)
    }
}

fn hull(ranges: impl Iterator<Item = Range<u64>>) -> Option<Range<u64>> {
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

/// The variables whose every access is a write that the kernel can do without.
fn unread(kernel: &Kernel<'_>, flat: &Flat) -> BTreeMap<Variable, Vec<(FuncId, InstId)>> {
    let (module, mut uses) = (kernel.module, FxHashMap::default());
    let mut copies: FxHashMap<_, usize> = FxHashMap::default();
    flat.origins.values().for_each(|&origin| *copies.entry(origin).or_default() += 1);
    let mut removable = |access: &Access| {
        let &(function, id) = flat.origins.get(&access.inst)?;
        let inst = &module[function][id];
        let orders_nothing = inst.op.access().is_none_or(|access| access.ordering <= Ordering::Monotonic);
        let is_write = match inst.op {
            Op::AtomicRmw(..) => {
                uses.entry(function).or_insert_with(|| Uses::new(&module[function])).of(id.into()).is_empty()
            }
            _ => !access.reads,
        };
        (is_write && access.certain && orders_nothing && !flat.hidden.contains(&function)).then_some((function, id))
    };
    let mut writes_of = |accesses: &[Access]| {
        let mut writes: Vec<_> = accesses.iter().map(&mut removable).collect::<Option<_>>()?;
        writes.sort_unstable();
        // In another call, the same instruction may write elsewhere.
        writes
            .chunk_by(|a, b| a == b)
            .map(|same| (same.len() == copies[&same[0]]).then_some(same[0]))
            .collect::<Option<_>>()
    };
    kernel.accesses.iter().filter_map(|(&variable, accesses)| Some((variable, writes_of(accesses)?))).collect()
}
