//! Branch and bound.
//!
//! Some best layout has each item as low as it can go. Taken by address, each item of it rests on
//! the earlier ones that it must not overlay. So it is enough to try the orders in which addresses rise.

use std::cmp::Reverse;

use super::{Item, Need, Problem, Solution, useful_alignment};

/// A larger problem keeps the heuristic's layout.
const MOST_ITEMS: usize = 48;
/// The budget, in cells placed or weighed, for each item of the problem.
const STEPS_PER_ITEM: usize = 2_000;
/// The largest cells of a kernel from which a clique is grown.
const CLIQUE_SEEDS: usize = 4;

pub(super) fn lower_bound(problem: &Problem<'_>) -> u64 {
    let least = |mut needs: Vec<(usize, &Need)>| {
        needs.sort_by_key(|(_, need)| Reverse(need.size()));
        let needs = needs.iter().map(|&(_, need)| need);
        let seeds = needs.clone().filter(|need| need.sharing.mates != 0).take(CLIQUE_SEEDS);
        let cliques = seeds.map(|seed| {
            let others = needs.clone().filter(move |need| need.cell != seed.cell);
            clique_bytes(std::iter::once(seed).chain(others))
        });
        let highest = needs.clone().map(|need| need.bytes.end);
        cliques.chain(highest).fold(clique_bytes(needs.clone()), u64::max)
    };
    problem.total(by_kernel(problem).into_iter().map(least))
}

/// The size of a set of cells of which none may overlay another, taken greedily.
fn clique_bytes<'n>(needs: impl Iterator<Item = &'n Need>) -> u64 {
    let (mut members, mut bytes) = (0, 0);
    for need in needs {
        if need.sharing.mates & members == 0 {
            members |= need.sharing.own;
            bytes += need.size();
        }
    }
    bytes
}

/// Each kernel's needs, with the index of their item.
fn by_kernel<'n>(problem: &Problem<'n>) -> Vec<Vec<(usize, &'n Need)>> {
    let mut needs = vec![Vec::new(); problem.kernels.len()];
    for (index, item) in problem.items.iter().enumerate() {
        item.parts.iter().for_each(|&(kernel, need)| needs[kernel].push((index, need)));
    }
    needs
}

pub(super) fn improve(problem: &Problem<'_>, start: Solution, bound: u64, steps: &mut usize) -> Solution {
    let count = problem.items.len();
    if start.total <= bound || count > MOST_ITEMS {
        return start;
    }
    let mut needs = by_kernel(problem);
    needs.iter_mut().for_each(|needs| needs.sort_by_key(|(_, need)| Reverse(need.size())));
    let mut order = Vec::from_iter(0..count);
    order.sort_by_key(|&index| {
        let item = &problem.items[index];
        Reverse((useful_alignment(item.size, item.align), item.size))
    });
    let mut search = Search { problem, needs, order, origins: vec![None; count], best: start, bound, steps: 0 };
    search.extend((0, 0));
    *steps += search.steps / 8;
    search.best
}

struct Search<'p> {
    problem: &'p Problem<'p>,
    /// By kernel, the largest first.
    needs: Vec<Vec<(usize, &'p Need)>>,
    order: Vec<usize>,
    origins: Vec<Option<u64>>,
    best: Solution,
    bound: u64,
    steps: usize,
}

impl Search<'_> {
    /// `last` is the address of the item placed last, and its rank in the order.
    fn extend(&mut self, last: (u64, usize)) {
        let least = self.least_total(last.0);
        if least >= self.best.total {
            return;
        }
        if let Some(origins) = self.origins.iter().copied().collect() {
            self.best = Solution { origins, total: least };
            return;
        }
        let mut tried: Option<&Item<'_>> = None;
        for rank in 0..self.order.len() {
            let index = self.order[rank];
            let item = &self.problem.items[index];
            if self.best.total <= self.bound || self.steps > STEPS_PER_ITEM * self.order.len() {
                return;
            } else if self.origins[index].is_some() || tried.replace(item).is_some_and(|tried| are_alike(tried, item)) {
                continue;
            }
            let origin = self.resting_origin(item);
            let address = origin + item.parts.iter().map(|(_, need)| need.bytes.start).min().unwrap_or_default();
            if (address, rank) >= last {
                self.origins[index] = Some(origin);
                self.extend((address, rank));
                self.origins[index] = None;
            }
        }
    }

    fn resting_origin(&mut self, item: &Item<'_>) -> u64 {
        let mut origin = 0;
        for &(kernel, need) in &item.parts {
            self.steps += 1;
            for &(index, other) in self.needs[kernel].iter().filter(|(_, other)| !need.sharing.allows(other.sharing)) {
                let end = self.origins[index].map_or(0, |origin| other.at(origin).end);
                origin = origin.max(end.saturating_sub(need.bytes.start));
            }
        }
        origin.next_multiple_of(item.align)
    }

    /// No way of placing the rest, at `floor` or above, gives less. With nothing left it is the total.
    fn least_total(&mut self, floor: u64) -> u64 {
        self.steps += self.needs.len();
        let top = |needs: &Vec<(usize, &Need)>| {
            let (mut top, mut closed) = (0, floor);
            for (need, origin) in needs.iter().filter_map(|&(index, need)| Some((need, self.origins[index]?))) {
                top = top.max(need.at(origin).end);
                closed = closed.max(if need.sharing.mates == 0 { need.at(origin).end } else { 0 });
            }
            let rest = needs.iter().filter(|&&(index, _)| self.origins[index].is_none()).map(|&(_, need)| need);
            match clique_bytes(rest) {
                0 => top,
                rest => top.max(closed + rest),
            }
        };
        self.problem.total(self.needs.iter().map(top))
    }
}

/// Whether two items can change places in any layout.
fn are_alike(a: &Item<'_>, b: &Item<'_>) -> bool {
    let shape = |&(kernel, need): &(usize, &Need)| (kernel, need.bytes.clone(), need.sharing.mates);
    a.align == b.align && a.parts.iter().map(shape).eq(b.parts.iter().map(shape))
}
