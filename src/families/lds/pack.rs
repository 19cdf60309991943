//! Packing bytes: the solver behind the plan. It is first-fit, in the best of a few orders.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use petgraph::unionfind::UnionFind;

use super::program::{Cluster, Extent, Variable};
use crate::ir::FuncId;

/// The alignment of the widest LDS access.
const WIDEST_ACCESS: u64 = 16;

/// The kernels must keep the variable at one address.
pub struct Tie<'a> {
    pub variable: Variable,
    pub kernels: &'a [FuncId],
}

pub type Frames = BTreeMap<FuncId, Frame>;

#[derive(Clone, Default)]
pub struct Frame {
    /// The static bytes. Dynamic LDS starts here.
    pub size: u64,
    pub places: BTreeMap<Variable, Place>,
    /// The free bytes below `size`, in order.
    gaps: Vec<Range<u64>>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub address: u64,
    /// At least the declared alignment, and more where the address has it and wide accesses could use it.
    pub align: u64,
}

/// A variable with the kernels that keep it at one address.
struct Item {
    variable: Variable,
    extent: Extent,
    kernels: Vec<FuncId>,
}

/// The ways to order a frame's items. The earlier wins a tie in bytes.
#[derive(Clone, Copy)]
enum Order {
    /// With every item aligned for the widest access that fits in it.
    Widened,
    /// By alignment, and last the items that would leave the most padding.
    LeastPadding,
    LargestFirst,
}

const ORDERS: [Order; 3] = [Order::Widened, Order::LeastPadding, Order::LargestFirst];

impl Order {
    fn align(self, extent: Extent) -> u64 {
        if let Self::Widened = self { useful_alignment(extent) } else { extent.align }
    }

    fn key(self, extent: Extent) -> impl Ord + use<> {
        let padding = |align: u64| extent.size.next_multiple_of(align) - extent.size;
        let paddings = match self {
            Self::LargestFirst => [0, 0],
            _ => [padding(self.align(extent)), padding(WIDEST_ACCESS)],
        };
        (Reverse(self.align(extent)), paddings, Reverse(extent.size))
    }
}

fn useful_alignment(extent: Extent) -> u64 {
    extent.size.next_power_of_two().min(WIDEST_ACCESS).max(extent.align)
}

pub fn pack(cluster: &Cluster, ties: &[Tie<'_>]) -> Frames {
    let (dynamic, mut shared): (Vec<_>, Vec<_>) =
        items(cluster, ties).into_iter().partition(|item| item.variable == Variable::Dynamic);
    let mut private: BTreeMap<FuncId, Vec<Item>> = BTreeMap::new();
    for item in shared.extract_if(.., |item| item.kernels.len() == 1) {
        private.entry(item.kernels[0]).or_default().push(item);
    }
    let bytes = |(&kernel, contents): (&FuncId, &BTreeMap<_, Extent>)| {
        (kernel, contents.values().map(|extent| extent.size).sum::<u64>())
    };
    let bytes: BTreeMap<_, _> = cluster.contents.iter().map(bytes).collect();

    let attempt = |order: Order| {
        let mut frames: Frames = cluster.contents.keys().map(|&kernel| (kernel, Frame::default())).collect();
        // What a small frame holds must lie low, or that frame grows.
        shared.sort_by_cached_key(|item| {
            let smallest_frame = item.kernels.iter().map(|kernel| bytes[kernel]).min();
            (smallest_frame, Reverse(item.kernels.len()), order.key(item.extent))
        });
        shared.iter().for_each(|item| place_in_all(&mut frames, item, order.align(item.extent)));
        for (kernel, frame) in &mut frames {
            if let Some(items) = private.get(kernel) {
                *frame = fill(frame, items);
            }
        }
        dynamic.iter().for_each(|item| place_after_all(&mut frames, item));
        frames
    };
    let attempts = ORDERS.into_iter().take(if ties.is_empty() { 1 } else { ORDERS.len() }).map(attempt);
    attempts.min_by_key(|frames| frames.values().map(|frame| frame.size).sum::<u64>()).unwrap_or_default()
}

fn items(cluster: &Cluster, ties: &[Tie<'_>]) -> Vec<Item> {
    let instances: Vec<_> = (cluster.contents.iter())
        .flat_map(|(&kernel, contents)| contents.iter().map(move |(&variable, &extent)| ((kernel, variable), extent)))
        .collect();
    let mut tied = UnionFind::new(instances.len());
    for tie in ties {
        let index = |kernel| instances.partition_point(|&(key, _)| key < (kernel, tie.variable));
        for pair in tie.kernels.windows(2) {
            tied.union(index(pair[0]), index(pair[1]));
        }
    }
    let mut items = BTreeMap::new();
    for (index, &((kernel, variable), extent)) in instances.iter().enumerate() {
        let item = items.entry(tied.find_mut(index)).or_insert(Item { variable, extent, kernels: Vec::new() });
        item.extent.align = item.extent.align.max(extent.align);
        item.kernels.push(kernel);
    }
    items.into_values().collect()
}

/// `frame` with the items that are its kernel's alone.
fn fill(frame: &Frame, items: &[Item]) -> Frame {
    let attempt = |order: Order| {
        let (mut frame, mut items) = (frame.clone(), Vec::from_iter(items));
        items.sort_by_key(|item| order.key(item.extent));
        for item in items {
            frame.occupy(item, frame.first_fit(0, item.extent.size, order.align(item.extent)));
        }
        frame
    };
    ORDERS.into_iter().map(attempt).min_by_key(|frame| frame.size).unwrap_or_default()
}

fn place_in_all(frames: &mut Frames, item: &Item, align: u64) {
    let mut address = 0;
    loop {
        let fit = |from, kernel| frames[kernel].first_fit(from, item.extent.size, align);
        let next = item.kernels.iter().fold(address, fit);
        if std::mem::replace(&mut address, next) == next {
            break;
        }
    }
    item.kernels.iter().for_each(|&kernel| frames.entry(kernel).or_default().occupy(item, address));
}

fn place_after_all(frames: &mut Frames, item: &Item) {
    let end = item.kernels.iter().map(|kernel| frames[kernel].size).max().unwrap_or_default();
    let address = end.next_multiple_of(item.extent.align);
    item.kernels.iter().for_each(|&kernel| frames.entry(kernel).or_default().occupy(item, address));
}

impl Frame {
    /// The lowest address, not below `from`, with room.
    fn first_fit(&self, from: u64, size: u64, align: u64) -> u64 {
        let start = |free: u64| free.max(from).next_multiple_of(align);
        let gap = self.gaps.iter().find(|gap| start(gap.start) + size <= gap.end);
        start(gap.map_or(self.size, |gap| gap.start))
    }

    fn occupy(&mut self, item: &Item, address: u64) {
        let end = address + item.extent.size;
        if let Some(index) = self.gaps.iter().position(|gap| gap.contains(&address)) {
            let rest = [self.gaps[index].start..address, end..self.gaps[index].end];
            self.gaps.splice(index..=index, rest.into_iter().filter(|gap| !gap.is_empty()));
        } else {
            self.gaps.extend(Some(self.size..address).filter(|gap| !gap.is_empty()));
            self.size = end;
        }
        let align = 1 << (address | useful_alignment(item.extent)).trailing_zeros();
        self.places.insert(item.variable, Place { address, align });
    }
}
