//! The needs as the solvers see them: in independent problems, with numbers for kernels and cells.

use std::collections::BTreeMap;
use std::ops::Range;

use petgraph::unionfind::UnionFind;

use super::frame::Frame;
use super::need::{Need, Sharing, Tie};

#[derive(Default)]
pub struct Problem {
    /// The index of each among the kernels of all problems.
    pub kernels: Vec<usize>,
    /// By kernel, what its frame is rounded up to: the alignment of its dynamic cell.
    pub granules: Vec<u64>,
    pub items: Vec<Item>,
    dynamic: Vec<Item>,
}

/// A cell with the kernels that give it one origin.
pub struct Item {
    pub align: u64,
    pub size: u64,
    pub parts: Vec<Part>,
}

/// What one kernel needs of an item.
pub struct Part {
    /// Its number in the problem.
    pub kernel: usize,
    /// The index among that kernel's needs.
    need: usize,
    pub bytes: Range<u64>,
    pub sharing: Sharing,
}

/// An origin for each item, and the sum of the frames.
pub struct Packing {
    pub origins: Vec<u64>,
    pub total: u64,
}

impl Part {
    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub fn at(&self, origin: u64) -> Range<u64> {
        origin + self.bytes.start..origin + self.bytes.end
    }
}

/// `kernels` are sorted, and `lists` has the needs of each.
pub fn problems<K: Ord, C: Copy + Ord>(kernels: &[K], lists: &[&[Need<C>]], ties: &[Tie<'_, K, C>]) -> Vec<Problem> {
    // The needs are numbered through, kernel after kernel.
    let (mut firsts, mut count) = (Vec::new(), 0);
    for list in lists {
        firsts.push(count);
        count += list.len();
    }
    let (mut same_item, mut same_problem) = (UnionFind::new(count), UnionFind::new(lists.len()));
    for tie in ties {
        let mut holders = tie.kernels.iter().filter_map(|kernel| {
            let kernel = kernels.binary_search(kernel).ok()?;
            Some((kernel, firsts[kernel] + lists[kernel].binary_search_by_key(&tie.cell, |need| need.cell).ok()?))
        });
        let Some((first_kernel, first_need)) = holders.next() else { continue };
        for (kernel, need) in holders {
            same_problem.union(first_kernel, kernel);
            same_item.union(first_need, need);
        }
    }

    let mut problems: BTreeMap<usize, Problem> = BTreeMap::new();
    let mut positions = vec![None; count];
    for (kernel, list) in lists.iter().enumerate() {
        let problem = problems.entry(same_problem.find_mut(kernel)).or_default();
        let number = problem.kernels.len();
        problem.kernels.push(kernel);
        problem.granules.push(list.iter().find(|need| need.is_dynamic).map_or(1, |need| need.align));
        for (index, need) in list.iter().enumerate() {
            let items = if need.is_dynamic { &mut problem.dynamic } else { &mut problem.items };
            let position = *positions[same_item.find_mut(firsts[kernel] + index)].get_or_insert_with(|| {
                items.push(Item { align: 1, size: 0, parts: Vec::new() });
                items.len() - 1
            });
            let item = &mut items[position];
            item.align = item.align.max(need.align);
            item.size = item.size.max(need.size());
            item.parts.push(Part { kernel: number, need: index, bytes: need.bytes.clone(), sharing: need.sharing });
        }
    }
    problems.into_values().collect()
}

impl Problem {
    /// The sum of the frames whose last bytes end at `tops`.
    pub fn total(&self, tops: impl IntoIterator<Item = u64>) -> u64 {
        tops.into_iter().zip(&self.granules).map(|(top, &granule)| top.next_multiple_of(granule)).sum()
    }

    pub fn frames<C: Copy + Ord>(&self, lists: &[&[Need<C>]], packing: &Packing) -> Vec<Frame<C>> {
        let mut frames = vec![Frame::default(); self.kernels.len()];
        let occupy = |frames: &mut [Frame<C>], item: &Item, origin: u64| {
            for part in &item.parts {
                let cell = lists[self.kernels[part.kernel]][part.need].cell;
                frames[part.kernel].insert(cell, origin, part.at(origin), item.align);
            }
        };
        for (item, &origin) in self.items.iter().zip(&packing.origins) {
            occupy(&mut frames, item, origin);
        }
        for item in &self.dynamic {
            let end = item.parts.iter().map(|part| frames[part.kernel].size).max().unwrap_or_default();
            occupy(&mut frames, item, end.next_multiple_of(item.align));
        }
        frames
    }
}
