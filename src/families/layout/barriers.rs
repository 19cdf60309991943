//! The barriers that order nothing.
//!
//! ```text
//! a[x] = in[x];    barrier();    b[x] = a[x + 1];    barrier();    out[x] = b[x];
//! ```
//!
//! A barrier orders what may run since the last one against what may run until the next. The second barrier here has
//! no write on one side whose bytes another work-item touches on the other, so it can go. It then no longer bounds
//! the sides of the others.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::array::{Array, Site};
use super::kernel::Kernel;
use super::owners::Owners;
use crate::analysis::memory::alias::underlying_object;
use crate::analysis::walk::reachable;
use crate::gpu::barriers::{BarrierKind, is_fenced};
use crate::gpu::divergence::Divergence;
use crate::gpu::inlined::{CONSTANT, DISPATCH};
use crate::gpu::paths::BlockSet;
use crate::gpu::uniformity::is_unchanging;
use crate::ir::{BlockId, Effects, Function, Inst, InstId, Op, Opcode, Ordering, Type, Value};

/// The pairs of accesses that are compared in one kernel.
const MOST_PAIRS: usize = 1_000_000;

/// One in the kernel's own function.
#[derive(Clone, Copy)]
pub struct Barrier {
    /// In the view.
    pub block: BlockId,
    pub original: InstId,
    /// Any set of those that are needless can go.
    pub is_needless: bool,
}

#[derive(Clone, Copy)]
enum Event<'a> {
    /// In an array whose accesses are all known.
    Shared(&'a Array, &'a Site),
    Elsewhere {
        writes: bool,
    },
    /// Such as an atomic access, a fence, an exchange between lanes or a read of the clock.
    Unknown,
}

pub fn find(kernel: &Kernel<'_>, arrays: &[Array], owners: &mut Owners<'_>) -> Vec<Barrier> {
    let Kernel { module, body, view, .. } = *kernel;
    let (cfg, events) = (kernel.analyses.cfg(), events(kernel, arrays));
    // In the view, each barrier starts a block of its own.
    let is_barrier =
        |&block: &BlockId| BarrierKind::of(module, &body[body[block].insts[0]]) == Some(BarrierKind::Group);
    let mut standing = BlockSet::from_iter(cfg.order.iter().copied().filter(is_barrier));
    let own = |&block: &BlockId| {
        let id = body[block].insts[0];
        let &(function, original) = view.origins.get(&id)?;
        (function == kernel.id && body[id].ty == Type::Void).then_some(Barrier { block, original, is_needless: false })
    };
    let mut barriers = Vec::from_iter(standing.iter().filter_map(own));
    if barriers.is_empty() || !are_interchangeable(kernel, &standing, &events) {
        return barriers;
    }
    let mut pairs = 0;
    for barrier in &mut barriers {
        let before = side(barrier.block, &standing, &events, |block| cfg.predecessors(block));
        let after = side(barrier.block, &standing, &events, |block| body.successors(block));
        pairs += before.len() * after.len();
        barrier.is_needless = pairs <= MOST_PAIRS
            && !before.iter().chain(&after).any(|event| matches!(event, Event::Unknown))
            && !before.iter().any(|&first| after.iter().any(|&second| must_order(kernel, owners, first, second)));
        if barrier.is_needless {
            standing.shift_remove(&barrier.block);
        }
    }
    barriers
}

/// Whether any of the `barriers` can stand in for another: the whole group meets at each, and each orders all memory.
/// One after an early exit does not order what those who left have done.
fn are_interchangeable(kernel: &Kernel<'_>, barriers: &BlockSet, events: &IndexVec<BlockId, Vec<Event<'_>>>) -> bool {
    let Kernel { module, body, view, ref analyses, .. } = *kernel;
    let eventful = analyses.cfg().order.iter().copied().filter(|&block| !events[block].is_empty());
    let Divergence { uniform_barriers, after_early_exit, .. } = Divergence::new(view, analyses, eventful);
    let is_full = |block: &BlockId| {
        uniform_barriers.contains(block) && !after_early_exit.contains(block) && is_fenced(analyses, *block)
    };
    let is_partial = |inst: &Inst| {
        inst.metadata.get("mmra").is_some() || BarrierKind::of(module, inst) == Some(BarrierKind::Irregular)
    };
    !view.hides_barrier && barriers.iter().all(is_full) && !body.instructions().any(|(_, inst)| is_partial(inst))
}

/// The events from `barrier` up to those that are `standing`.
fn side<'a, 'b>(
    barrier: BlockId,
    standing: &BlockSet,
    events: &IndexVec<BlockId, Vec<Event<'a>>>,
    neighbours: impl Fn(BlockId) -> &'b [BlockId],
) -> Vec<Event<'a>> {
    let next = |block| neighbours(block).iter().copied().filter(|next| !standing.contains(next));
    reachable([barrier], next).into_iter().flat_map(|block| events[block].iter().copied()).collect()
}

fn must_order(kernel: &Kernel<'_>, owners: &mut Owners<'_>, first: Event<'_>, second: Event<'_>) -> bool {
    match (first, second) {
        (Event::Elsewhere { writes: a }, Event::Elsewhere { writes: b }) => a || b,
        (Event::Shared(_, a), Event::Shared(_, b)) if !(a.access.writes || b.access.writes) => false,
        (Event::Shared(one, a), Event::Shared(other, b)) if one.variable == other.variable => owners.may_share(a, b),
        // The barrier may be what lets `lds` give the two the same bytes.
        (Event::Shared(one, _), Event::Shared(other, _)) => {
            kernel.usage().is_some_and(|usage| usage.may_share(one.variable, other.variable))
        }
        _ => false,
    }
}

fn events<'a>(kernel: &Kernel<'_>, arrays: &'a [Array]) -> IndexVec<BlockId, Vec<Event<'a>>> {
    let Kernel { module, body, .. } = *kernel;
    let known = arrays.iter().filter(|array| array.obstacle.is_none());
    let sites = known.flat_map(|array| array.sites.iter().map(move |site| (array, site)));
    let shared: FxHashMap<_, _> =
        sites.map(|(array, site)| ((site.access.inst, site.access.writes), Event::Shared(array, site))).collect();
    let mut events = index_vec![Vec::new(); body.blocks.len()];
    for &block in &kernel.analyses.cfg().order {
        for (id, inst) in body[block].insts.iter().map(|&id| (id, &body[id])) {
            match module.effects(body, inst) {
                Effects::Accesses { locations, is_plain: true } => {
                    let seen = locations.iter().filter(|at| !is_private(kernel, at.address));
                    let changing = seen.filter(|at| at.writes || !is_unchanging(module, body, at.address));
                    let event = |writes| shared.get(&(id, writes)).copied().unwrap_or(Event::Elsewhere { writes });
                    events[block].extend(changing.map(|at| event(at.writes)));
                }
                Effects::None | Effects::Marker => {}
                Effects::Fence if is_within_group(inst) => {}
                _ if matches!(inst.op, Op::Other(DISPATCH | CONSTANT)) => {}
                _ if BarrierKind::of(module, inst) == Some(BarrierKind::Group) => {}
                effects if effects.are_observable() || module.call_has(inst, "convergent") => {
                    events[block].push(Event::Unknown);
                }
                _ => {}
            }
        }
    }
    events
}

/// A wider fence needs the barriers around it, to speak for the whole group.
fn is_within_group(fence: &Inst) -> bool {
    matches!(&fence.op, Op::Fence { scope, .. } if matches!(&**scope, "workgroup" | "block"))
}

fn is_private(kernel: &Kernel<'_>, address: Value) -> bool {
    let Kernel { module, body, .. } = *kernel;
    let mut object = underlying_object(module, body, address);
    while let Some((Opcode::AddrSpaceCast, _, &[source])) = module.operation(body, object) {
        object = underlying_object(module, body, source);
    }
    body.definition(object).is_some_and(|inst| matches!(inst.op, Op::Alloca { .. }))
}

/// A barrier with the fences that are its alone.
pub fn with_fences(function: &Function, barrier: InstId) -> Vec<InstId> {
    let Some((block, index)) = function.position(barrier) else { return Vec::new() };
    let fence = |insts: &mut dyn Iterator<Item = &InstId>, wanted: Ordering| {
        let id = insts.copied().find(|&id| function[id].opcode().is_none())?;
        matches!(&function[id].op, Op::Fence { ordering, scope } if *ordering == wanted && &**scope == "workgroup")
            .then_some(id)
    };
    let (before, after) = (&function[block].insts[..index], &function[block].insts[index + 1..]);
    let fences = [fence(&mut before.iter().rev(), Ordering::Release), fence(&mut after.iter(), Ordering::Acquire)];
    fences.into_iter().flatten().chain([barrier]).collect()
}
