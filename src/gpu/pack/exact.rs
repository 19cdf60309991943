//! Branch and bound.
//!
//! Some best layout has each item as low as it can go. Taken by address, each item of it rests on
//! the earlier ones that it must not overlay. So it is enough to try the orders in which addresses rise.

use std::cmp::Reverse;

use super::frame::useful_alignment;
use super::problem::{Item, Packing, Part, Problem};

/// A larger problem keeps the heuristic's layout.
const MOST_ITEMS: usize = 48;
/// The budget, in cells placed or weighed, for each item of the problem.
const STEPS_PER_ITEM: usize = 2_000;
/// The largest cells of a kernel from which a clique is grown.
const CLIQUE_SEEDS: usize = 4;

pub(super) fn lower_bound(problem: &Problem) -> u64 {
    let least = |parts: Vec<(usize, &Part)>| {
        let all = || parts.iter().map(|&(_, part)| part);
        let highest = all().map(|part| part.bytes.end).max().unwrap_or_default();
        let mut least = clique_bytes(all()).max(highest);
        for &(first, seed) in parts.iter().filter(|(_, part)| part.sharing.mates != 0).take(CLIQUE_SEEDS) {
            let others = parts.iter().filter(|&&(index, _)| index != first).map(|&(_, part)| part);
            least = least.max(clique_bytes(std::iter::once(seed).chain(others)));
        }
        least
    };
    problem.total(by_kernel(problem).into_iter().map(least))
}

/// The size of a set of cells of which none may overlay another, taken greedily.
fn clique_bytes<'n>(parts: impl Iterator<Item = &'n Part>) -> u64 {
    let (mut members, mut bytes) = (0, 0);
    for part in parts {
        if part.sharing.mates & members == 0 {
            members |= part.sharing.own;
            bytes += part.size();
        }
    }
    bytes
}

/// Each kernel's parts, the largest first, with the index of their item.
fn by_kernel(problem: &Problem) -> Vec<Vec<(usize, &Part)>> {
    let mut lists = vec![Vec::new(); problem.kernels.len()];
    for (index, item) in problem.items.iter().enumerate() {
        for part in &item.parts {
            lists[part.kernel].push((index, part));
        }
    }
    for list in &mut lists {
        list.sort_by_key(|(_, part)| Reverse(part.size()));
    }
    lists
}

pub(super) fn improve(problem: &Problem, start: Packing, bound: u64, steps: &mut usize) -> Packing {
    let count = problem.items.len();
    if start.total <= bound || count > MOST_ITEMS {
        return start;
    }
    let parts = by_kernel(problem);
    let mut order = Vec::from_iter(0..count);
    order.sort_by_key(|&index| {
        let item = &problem.items[index];
        Reverse((useful_alignment(item.size, item.align), item.size))
    });
    let mut search = BranchAndBound { problem, parts, order, origins: vec![None; count], best: start, bound, steps: 0 };
    search.extend((0, 0));
    *steps += search.steps / 8;
    search.best
}

struct BranchAndBound<'p> {
    problem: &'p Problem,
    /// By kernel, the largest first.
    parts: Vec<Vec<(usize, &'p Part)>>,
    order: Vec<usize>,
    origins: Vec<Option<u64>>,
    best: Packing,
    bound: u64,
    steps: usize,
}

impl BranchAndBound<'_> {
    /// `last` is the address of the item placed last, and its rank in the order.
    fn extend(&mut self, last: (u64, usize)) {
        let least = self.least_total(last.0);
        if least >= self.best.total {
            return;
        }
        if let Some(origins) = self.origins.iter().copied().collect() {
            self.best = Packing { origins, total: least };
            return;
        }
        let mut tried: Option<&Item> = None;
        for rank in 0..self.order.len() {
            let index = self.order[rank];
            let item = &self.problem.items[index];
            if self.best.total <= self.bound || self.steps > STEPS_PER_ITEM * self.order.len() {
                return;
            } else if self.origins[index].is_some() || tried.replace(item).is_some_and(|tried| are_alike(tried, item)) {
                continue;
            }
            let origin = self.resting_origin(item);
            let address = origin + item.parts.iter().map(|part| part.bytes.start).min().unwrap_or_default();
            if (address, rank) >= last {
                self.origins[index] = Some(origin);
                self.extend((address, rank));
                self.origins[index] = None;
            }
        }
    }

    fn resting_origin(&mut self, item: &Item) -> u64 {
        let mut origin = 0;
        for part in &item.parts {
            self.steps += 1;
            for &(index, other) in
                self.parts[part.kernel].iter().filter(|(_, other)| !part.sharing.allows(other.sharing))
            {
                let end = self.origins[index].map_or(0, |origin| other.at(origin).end);
                origin = origin.max(end.saturating_sub(part.bytes.start));
            }
        }
        origin.next_multiple_of(item.align)
    }

    /// No way of placing the rest, at `floor` or above, gives less. With nothing left it is the total.
    fn least_total(&mut self, floor: u64) -> u64 {
        self.steps += self.parts.len();
        let top = |parts: &Vec<(usize, &Part)>| {
            let (mut top, mut closed) = (0, floor);
            for (part, origin) in parts.iter().filter_map(|&(index, part)| Some((part, self.origins[index]?))) {
                top = top.max(part.at(origin).end);
                closed = closed.max(if part.sharing.mates == 0 { part.at(origin).end } else { 0 });
            }
            let rest = parts.iter().filter(|&&(index, _)| self.origins[index].is_none()).map(|&(_, part)| part);
            match clique_bytes(rest) {
                0 => top,
                rest => top.max(closed + rest),
            }
        };
        self.problem.total(self.parts.iter().map(top))
    }
}

/// Whether two items can change places in any layout.
fn are_alike(a: &Item, b: &Item) -> bool {
    let shape = |part: &Part| (part.kernel, part.bytes.clone(), part.sharing.mates);
    a.align == b.align && a.parts.iter().map(shape).eq(b.parts.iter().map(shape))
}
