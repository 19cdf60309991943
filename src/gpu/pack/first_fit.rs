//! The heuristic: each item at the lowest address with room, in the best of a few orders.

use std::cmp::Reverse;
use std::ops::Range;

use super::frame::{WIDEST_ACCESS, useful_alignment};
use super::need::Sharing;
use super::problem::{Item, Packing, Part, Problem};

/// Obstacles that an item steps over in one frame before it goes on top, which keeps packing near linear.
const MOST_OBSTACLES: usize = 48;

#[derive(Clone, Copy)]
enum Order {
    ByAlignment,
    LargestFirst,
    /// Cells that can overlay nothing first, so that the others start level.
    LonersFirst,
}

#[derive(Clone, Copy)]
struct Attempt {
    order: Order,
    /// Whether every item is aligned for the widest access that fits in it.
    widened: bool,
    overlaying: bool,
}

/// The earlier wins a tie, so bytes are shared and alignment is given up only where that saves some.
fn attempts(can_overlay: bool) -> impl Iterator<Item = Attempt> + Clone {
    let orders = [Order::ByAlignment, Order::LargestFirst, Order::LonersFirst];
    let all = [true, false].into_iter().flat_map(move |widened| {
        [false, true].into_iter().flat_map(move |overlaying| orders.map(|order| Attempt { order, widened, overlaying }))
    });
    all.filter(
        move |attempt| if attempt.overlaying { can_overlay } else { !matches!(attempt.order, Order::LonersFirst) },
    )
}

impl Attempt {
    fn align(self, item: &Item) -> u64 {
        if self.widened { useful_alignment(item.size, item.align) } else { item.align }
    }

    fn sharing(self, part: &Part) -> Sharing {
        if self.overlaying { part.sharing } else { Sharing::default() }
    }

    /// Among equals, the items that would leave the most padding go last.
    fn key(self, item: &Item) -> impl Ord + use<> {
        let (align, part) = (self.align(item), &item.parts[0]);
        let paddings = [align, WIDEST_ACCESS].map(|align| item.size.next_multiple_of(align) - item.size);
        let rank = match self.order {
            Order::ByAlignment => 0,
            Order::LargestFirst => u64::MAX - item.size,
            Order::LonersFirst => part.sharing.mates.count_ones().into(),
        };
        (part.bytes.start, rank, Reverse(align), paddings, Reverse(item.size))
    }

    fn place(self, item: &Item, spaces: &mut [Space], index: impl Fn(usize) -> usize) -> u64 {
        let mut origin = 0;
        loop {
            let fit = |from, part: &Part| {
                spaces[index(part.kernel)].first_fit(from, part, self.sharing(part), self.align(item))
            };
            let next = item.parts.iter().fold(origin, fit);
            if std::mem::replace(&mut origin, next) == next || item.parts.len() == 1 {
                break;
            }
        }
        for part in &item.parts {
            spaces[index(part.kernel)].take(part.at(origin), self.sharing(part));
        }
        origin
    }
}

/// Stops early at `bound`.
pub(super) fn solve(problem: &Problem, bound: u64, steps: &mut usize) -> Packing {
    let items = &problem.items;
    let (mut shared, mut private) = (Vec::new(), vec![Vec::new(); problem.kernels.len()]);
    let mut bytes = vec![0; problem.kernels.len()];
    for (index, item) in items.iter().enumerate() {
        match &item.parts[..] {
            [only] => private[only.kernel].push(index),
            _ => shared.push(index),
        }
        for part in &item.parts {
            bytes[part.kernel] += part.size();
        }
    }

    let mut best = Packing { origins: Vec::new(), total: u64::MAX };
    for attempt in attempts(can_overlay(items, &shared)).take(if shared.is_empty() { 1 } else { usize::MAX }) {
        let (mut spaces, mut origins) = (vec![Space::default(); problem.kernels.len()], vec![0; items.len()]);
        // What a small frame holds must lie low, or that frame grows.
        shared.sort_by_cached_key(|&index| {
            let parts = &items[index].parts;
            (parts.iter().map(|part| bytes[part.kernel]).min(), Reverse(parts.len()), attempt.key(&items[index]))
        });
        for &index in &shared {
            origins[index] = attempt.place(&items[index], &mut spaces, |kernel| kernel);
            *steps += items[index].parts.len();
        }
        let mut total = 0;
        for (kernel, space) in spaces.iter().enumerate() {
            let rest = Rest { items, own: &mut private[kernel], granule: problem.granules[kernel] };
            total += rest.fill(space, bytes[kernel], &mut origins, steps);
        }
        if total < best.total {
            best = Packing { origins, total };
        }
        if best.total <= bound {
            break;
        }
    }
    best
}

fn can_overlay(items: &[Item], indices: &[usize]) -> bool {
    indices.iter().flat_map(|&index| &items[index].parts).any(|part| part.sharing.mates != 0)
}

/// The items that only one kernel holds.
struct Rest<'p> {
    items: &'p [Item],
    own: &'p mut [usize],
    granule: u64,
}

impl Rest<'_> {
    /// Fits them around `taken`, and returns the size of the frame. All its cells side by side would take `bytes`.
    fn fill(self, taken: &Space, bytes: u64, origins: &mut [u64], steps: &mut usize) -> u64 {
        let Self { items, own, granule } = self;
        let overlays = can_overlay(items, own);
        let without_gaps = bytes.max(taken.top).next_multiple_of(granule);
        let (mut least, mut placed) = (u64::MAX, Vec::new());
        for attempt in attempts(overlays) {
            let mut space = [taken.clone()];
            own.sort_by_cached_key(|&index| (attempt.key(&items[index]), index));
            placed.clear();
            placed.extend(own.iter().map(|&index| attempt.place(&items[index], &mut space, |_| 0)));
            *steps += own.len();
            let top = space[0].top.next_multiple_of(granule);
            if top < least {
                least = top;
                for (&index, &origin) in own.iter().zip(&placed) {
                    origins[index] = origin;
                }
            }
            if own.is_empty() || !overlays && least <= without_gaps {
                break;
            }
        }
        least
    }
}

/// The bytes of one frame that are in use so far.
#[derive(Clone, Default)]
struct Space {
    top: u64,
    /// What nothing may overlay: in order, with neighbours merged.
    closed: Vec<Range<u64>>,
    open: Vec<(Range<u64>, Sharing)>,
}

impl Space {
    /// The lowest origin, not below `from`, with room.
    fn first_fit(&self, from: u64, part: &Part, sharing: Sharing, align: u64) -> u64 {
        let above = |end: u64| end.saturating_sub(part.bytes.start).max(from).next_multiple_of(align);
        let mut origin = above(0);
        for _ in 0..MOST_OBSTACLES {
            let wanted = part.at(origin);
            let closed = self.closed.get(self.closed.partition_point(|taken| taken.end <= wanted.start));
            let open = self.open.iter().filter(|(_, other)| !sharing.allows(*other)).map(|(taken, _)| taken);
            let in_the_way = open.chain(closed).filter(|taken| taken.start < wanted.end && wanted.start < taken.end);
            let Some(end) = in_the_way.map(|taken| taken.end).max() else { return origin };
            origin = above(end);
        }
        above(self.top)
    }

    fn take(&mut self, mut bytes: Range<u64>, sharing: Sharing) {
        self.top = self.top.max(bytes.end);
        if sharing.mates != 0 {
            return self.open.push((bytes, sharing));
        }
        let first = self.closed.partition_point(|taken| taken.end < bytes.start);
        let last = self.closed.partition_point(|taken| taken.start <= bytes.end);
        for neighbour in &self.closed[first..last] {
            bytes = bytes.start.min(neighbour.start)..bytes.end.max(neighbour.end);
        }
        self.closed.splice(first..last, [bytes]);
    }
}
