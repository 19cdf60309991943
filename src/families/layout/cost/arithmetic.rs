//! The instructions and registers that an array's addresses take.

use rustc_hash::{FxHashMap, FxHashSet};

use super::prices::Prices;
use super::requests::{Batch, Request};
use super::trace::Trace;
use crate::analysis::control::loops::Loops;
use crate::families::layout::formula::{Node, NodeId, Sum};
use crate::families::layout::remap::Remapping;

/// The terms and the constant of its result.
type Addition<'a> = (&'a [(NodeId, i32)], i32);

/// Each operation runs once for all that use it, and is hoisted as far as its operands allow.
struct Count<'a> {
    remapping: &'a Remapping<'a>,
    trace: &'a Trace,
    /// How often each runs. A sum is added up from the left, and shares its start with others.
    additions: FxHashMap<Addition<'a>, f64>,
    nodes: FxHashMap<NodeId, f64>,
}

#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub price: f64,
    /// The most addresses that one block computes or that loops keep, unrolled or not. A swizzled one that is kept counts twice.
    pub addresses: usize,
}

pub fn count(
    remapping: &Remapping<'_>,
    batches: &[Batch],
    trace: &Trace,
    loops: &Loops,
    prices: &Prices,
) -> Arithmetic {
    let mut count = Count { remapping, trace, additions: FxHashMap::default(), nodes: FxHashMap::default() };
    let (mut accesses, mut held, mut invariant) = (0.0, FxHashMap::default(), FxHashSet::default());
    let mut by_block: FxHashMap<_, FxHashSet<&Sum>> = FxHashMap::default();
    let mut made = FxHashSet::default();
    for Batch { base, requests } in batches {
        let block = remapping.array.sites[requests[0].site].access.block;
        let runs = trace.runs[block];
        by_block.entry(block).or_default().insert(base);
        let narrow = requests.iter().filter(|request| request.bytes <= 8).count() as f64;
        accesses +=
            runs * (requests.len() as f64 - narrow + (narrow / prices.accesses_per_instruction.max(1.0)).ceil());
        if count.sum(base, runs) < runs && loops.depth(block) > 0 {
            held.insert(base, runs);
        }
        // An unrolled loop makes the same access again, and keeps its address in between.
        let is_new = |request: &&Request| {
            let site = &remapping.array.sites[request.site];
            made.insert((site.access.writes, &site.offset, request.skipped))
        };
        let is_repeated = requests.iter().filter(is_new).count() < requests.len();
        // It takes a register even if the trace makes only one trip.
        if is_repeated || depth(remapping, loops, base) < loops.depth(block) {
            invariant.insert(base);
        }
    }
    let of_nodes = count.nodes.iter().map(|(&node, runs)| {
        runs * match remapping.formulas[node] {
            Node::Integer(..) | Node::Pointer(..) => 0.0,
            Node::Quotient(_, divisor) if !divisor.is_power_of_two() => prices.division_instructions,
            Node::Quotient(..) | Node::Remainder(..) | Node::Xor(..) => 1.0,
            Node::IfLaunched { .. } => 2.0,
        }
    });
    let instructions = accesses + count.additions.values().copied().chain(of_nodes).sum::<f64>();
    // A back end that is short of registers computes a plain address again from another. A swizzled one takes too many steps.
    let is_swizzle =
        |&(node, _): &(NodeId, i32)| matches!(remapping.formulas[node], Node::Xor(..) | Node::IfLaunched { .. });
    let kept = invariant.len() + invariant.iter().filter(|base| base.terms.iter().any(is_swizzle)).count();
    Arithmetic {
        price: prices.instruction * instructions + prices.register * held.values().sum::<f64>(),
        addresses: by_block.values().map(FxHashSet::len).fold(kept, usize::max),
    }
}

/// The depth of the innermost loop in which it changes.
fn depth(remapping: &Remapping<'_>, loops: &Loops, sum: &Sum) -> u32 {
    let of_term = |&(node, _): &(NodeId, i32)| {
        let own = remapping.array.definitions.get(&node).map_or(0, |&block| loops.depth(block));
        remapping.formulas[node].operands().iter().map(|operand| depth(remapping, loops, operand)).fold(own, u32::max)
    };
    sum.terms.iter().map(of_term).max().unwrap_or(0)
}

impl<'a> Count<'a> {
    /// Returns how often it changes, of the `runs` times that it is used.
    fn sum(&mut self, sum: &'a Sum, runs: f64) -> f64 {
        let mut changes: f64 = 0.0;
        for (index, &(node, factor)) in sum.terms.iter().enumerate() {
            changes = changes.max(self.node(node, runs));
            // A multiplication or a shift is fused with the addition.
            if index > 0 || factor != 1 {
                self.add(&sum.terms[..=index], 0, changes);
            }
        }
        if sum.constant != 0 {
            self.add(&sum.terms, sum.constant, changes);
        }
        changes
    }

    fn add(&mut self, terms: &'a [(NodeId, i32)], constant: i32, runs: f64) {
        let known = self.additions.entry((terms, constant)).or_default();
        *known = known.max(runs);
    }

    fn node(&mut self, id: NodeId, runs: f64) -> f64 {
        let changes = match self.remapping.formulas[id].operands()[..] {
            [] => {
                let defined = self.remapping.array.definitions.get(&id);
                runs.min(defined.map_or(self.trace.waves, |&block| self.trace.runs[block]))
            }
            ref operands => operands.iter().map(|operand| self.sum(operand, runs)).fold(0.0, f64::max),
        };
        let known = self.nodes.entry(id).or_default();
        *known = known.max(changes);
        changes
    }
}
