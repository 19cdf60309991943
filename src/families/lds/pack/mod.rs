//! Packing bytes: the solver behind the plan. It minimises the sum of the frames.
//!
//! Kernels that common addresses tie together are one problem. First-fit in a few orders gives a
//! start, and unless that meets a lower bound, branch and bound improves it under a step budget.

mod exact;
mod first_fit;
#[cfg(test)]
mod tests;
mod usual;

use std::collections::BTreeMap;
use std::ops::Range;

use petgraph::unionfind::UnionFind;

use super::frame::{Cell, Frame, Frames, Place, WIDEST_ACCESS};
use crate::ir::FuncId;
pub use usual::usual;

/// A cell that one kernel must hold.
#[derive(Clone)]
pub struct Need {
    pub cell: Cell,
    /// Counted from the cell's origin.
    pub bytes: Range<u64>,
    pub align: u64,
    pub sharing: Sharing,
}

/// Which cells of the same kernel one may overlay. By default, none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sharing {
    /// The bit that stands for this cell.
    pub own: u128,
    pub mates: u128,
}

impl Sharing {
    pub fn allows(self, other: Self) -> bool {
        self.mates & other.own != 0
    }
}

impl Need {
    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    fn at(&self, origin: u64) -> Range<u64> {
        origin + self.bytes.start..origin + self.bytes.end
    }
}

/// Those of the kernels that hold the cell must give it one origin.
pub struct Tie<'a> {
    pub cell: Cell,
    pub kernels: &'a [FuncId],
}

/// A cell with the kernels that give it one origin, each by its number in the problem.
struct Item<'n> {
    align: u64,
    size: u64,
    parts: Vec<(usize, &'n Need)>,
}

/// The alignment that the widest access inside `size` bytes could use, if that is more than `declared`.
pub fn useful_alignment(size: u64, declared: u64) -> u64 {
    size.next_power_of_two().min(WIDEST_ACCESS).max(declared)
}

#[derive(Default)]
struct Problem<'n> {
    kernels: Vec<FuncId>,
    /// By kernel, what its frame is rounded up to: the alignment of its dynamic LDS.
    granules: Vec<u64>,
    items: Vec<Item<'n>>,
    dynamic: Vec<Item<'n>>,
}

/// An origin for each item, and the sum of the frames.
struct Solution {
    origins: Vec<u64>,
    total: u64,
}

/// Each kernel's needs must be sorted by cell. The work done is added to `steps`.
pub fn pack(needs: &BTreeMap<FuncId, Vec<Need>>, ties: &[Tie<'_>], steps: &mut usize) -> Frames {
    let mut frames = Frames::new();
    for problem in problems(needs, ties) {
        let bound = exact::lower_bound(&problem);
        let start = first_fit::solve(&problem, bound, steps);
        let solution = exact::improve(&problem, start, bound, steps);
        frames.extend(problem.kernels.iter().copied().zip(problem.frames(&solution)));
    }
    frames
}

fn problems<'n>(needs: &'n BTreeMap<FuncId, Vec<Need>>, ties: &[Tie<'_>]) -> Vec<Problem<'n>> {
    let (kernels, lists): (Vec<FuncId>, Vec<&Vec<Need>>) = needs.iter().unzip();
    let mut firsts = vec![0];
    lists.iter().for_each(|list| firsts.push(firsts[firsts.len() - 1] + list.len()));
    let (mut same_item, mut same_problem) = (UnionFind::new(firsts[lists.len()]), UnionFind::new(lists.len()));
    for tie in ties {
        let mut holders = tie.kernels.iter().filter_map(|kernel| {
            let kernel = kernels.binary_search(kernel).ok()?;
            Some((kernel, firsts[kernel] + lists[kernel].binary_search_by_key(&tie.cell, |need| need.cell).ok()?))
        });
        let Some(first) = holders.next() else { continue };
        for (kernel, need) in holders {
            same_problem.union(first.0, kernel);
            same_item.union(first.1, need);
        }
    }

    let mut problems: BTreeMap<usize, Problem<'_>> = BTreeMap::new();
    let mut positions = vec![None; firsts[lists.len()]];
    for (kernel, list) in lists.iter().enumerate() {
        let problem = problems.entry(same_problem.find_mut(kernel)).or_default();
        let number = problem.kernels.len();
        problem.kernels.push(kernels[kernel]);
        problem.granules.push(list.iter().find(|need| need.cell == Cell::DYNAMIC).map_or(1, |need| need.align));
        for (index, need) in (firsts[kernel]..).zip(*list) {
            let items = if need.cell == Cell::DYNAMIC { &mut problem.dynamic } else { &mut problem.items };
            let position = *positions[same_item.find_mut(index)].get_or_insert_with(|| {
                items.push(Item { align: 1, size: 0, parts: Vec::new() });
                items.len() - 1
            });
            let item = &mut items[position];
            (item.align, item.size) = (item.align.max(need.align), item.size.max(need.size()));
            item.parts.push((number, need));
        }
    }
    problems.into_values().collect()
}

impl Problem<'_> {
    /// The sum of the frames whose last bytes end at `tops`.
    fn total(&self, tops: impl IntoIterator<Item = u64>) -> u64 {
        tops.into_iter().zip(&self.granules).map(|(top, &granule)| top.next_multiple_of(granule)).sum()
    }

    fn frames(&self, solution: &Solution) -> Vec<Frame> {
        let mut frames = vec![Frame::default(); self.kernels.len()];
        let occupy = |frames: &mut [Frame], item: &Item<'_>, origin: u64| {
            for &(kernel, need) in &item.parts {
                let (frame, bytes) = (&mut frames[kernel], need.at(origin));
                frame.size = frame.size.max(bytes.end);
                frame.places.insert(need.cell, Place::new(origin, bytes, item.align));
            }
        };
        self.items.iter().zip(&solution.origins).for_each(|(item, &origin)| occupy(&mut frames, item, origin));
        for item in &self.dynamic {
            let end = item.parts.iter().map(|&(kernel, _)| frames[kernel].size).max().unwrap_or_default();
            occupy(&mut frames, item, end.next_multiple_of(item.align));
        }
        frames
    }
}
