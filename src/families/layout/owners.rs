//! Which work-item touches which bytes, where the group's shape is known and an address follows from the ids.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::array::{Array, Divisible, Site};
use super::kernel::Kernel;
use crate::gpu::evaluator::Evaluator;
use crate::gpu::launch::{ItemId, items_of};
use crate::ir::{BlockId, InstId, Op, Type, Value};

/// The loads and stores of the kernel's own function that name one cell of each work-item.
#[derive(Clone)]
pub struct Cell {
    pub ty: Type,
    pub bytes: u32,
    pub accesses: Vec<InstId>,
}

/// What one access touches in a whole group.
pub struct Footprint {
    bytes: i64,
    /// Sorted.
    starts: Vec<(i64, ItemId)>,
}

pub struct Owners<'k> {
    kernel: &'k Kernel<'k>,
    evaluator: Evaluator<'k>,
    footprints: FxHashMap<(BlockId, Value, u32), Option<Rc<Footprint>>>,
}

impl Footprint {
    /// The pairs of work-items that touch a common byte.
    fn meetings<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (ItemId, ItemId)> + 'a {
        self.starts.iter().flat_map(move |&(start, item)| {
            let first = other.starts.partition_point(|theirs| theirs.0 + other.bytes <= start);
            let overlapping = other.starts[first..].iter().take_while(move |theirs| theirs.0 < start + self.bytes);
            overlapping.map(move |theirs| (item, theirs.1))
        })
    }
}

impl<'k> Owners<'k> {
    pub fn new(kernel: &'k Kernel<'k>) -> Self {
        let evaluator = Evaluator::new(kernel.module, kernel.body, &kernel.launch);
        Self { kernel, evaluator, footprints: FxHashMap::default() }
    }

    /// Whether two work-items may touch one byte, the one by `a` and the other by `b`.
    pub fn may_share(&mut self, a: &Site, b: &Site) -> bool {
        self.may_meet(a, b, |first, second| first != second)
    }

    fn may_meet(&mut self, a: &Site, b: &Site, counts: impl Fn(ItemId, ItemId) -> bool) -> bool {
        let footprints = self.footprint(a).zip(self.footprint(b));
        footprints.is_none_or(|(a, b)| {
            self.evaluator.spend(a.starts.len()).is_none()
                || a.meetings(&b).any(|(first, second)| counts(first, second))
        })
    }

    fn footprint(&mut self, site: &Site) -> Option<Rc<Footprint>> {
        let key = (site.access.block, site.access.address, site.bytes);
        if !self.footprints.contains_key(&key) {
            let footprint = self.evaluate(site).map(Rc::new);
            self.footprints.insert(key, footprint);
        }
        self.footprints[&key].clone()
    }

    fn evaluate(&mut self, site: &Site) -> Option<Footprint> {
        let (shape, guards, mut starts) = (self.kernel.launch.shape()?, self.guards(site.access.block), Vec::new());
        for item in items_of(shape) {
            self.evaluator.item = item;
            let mut fails = |&(guard, expected): &(Value, bool)| {
                self.evaluator.evaluate(guard).is_some_and(|outcome| (outcome.bits() == 1) != expected)
            };
            if !guards.iter().any(&mut fails) {
                starts.push((self.evaluator.evaluate(site.access.address)?.signed() as i64, item));
            }
        }
        starts.sort_unstable();
        Some(Footprint { bytes: site.bytes.into(), starts })
    }

    /// The conditions that a work-item has met when it runs `block`.
    fn guards(&self, block: BlockId) -> Vec<(Value, bool)> {
        let (body, cfg, dominators) = (self.kernel.body, self.kernel.analyses.cfg(), self.kernel.analyses.dominators());
        let guard = |&arm: &BlockId| {
            let &[fork] = cfg.predecessors(arm) else { return None };
            let branch = &body[body.terminator(fork)];
            let (Op::Br, &[taken, other]) = (&branch.op, &branch.blocks[..]) else { return None };
            (taken != other).then(|| (branch.operands[0], taken == arm))
        };
        cfg.order.iter().filter(|&&arm| dominators.dominates(arm, block)).filter_map(guard).collect()
    }

    /// The cells of an array that no two work-items share, or why it is not such an array.
    pub fn cells(&mut self, array: &Array) -> Result<Vec<Cell>, String> {
        let Kernel { module, body, view, .. } = *self.kernel;
        let refuse = |reason: &str| Err(reason.to_owned());
        let is_simple = |site: &Site| {
            matches!(site.divisible, Divisible::Lanes(_)) && view.instances[site.instance].caller.is_none()
        };
        if let Some(obstacle) = &array.obstacle {
            return refuse(obstacle);
        } else if self.kernel.launch.shape().is_none() {
            return refuse("the shape of the block is not declared");
        } else if self.kernel.flow.compared.contains(&array.variable) || !array.sites.iter().all(is_simple) {
            return refuse("it is used by more than the kernel's own plain loads and stores");
        }
        let mut cells: Vec<(&Site, Cell)> = Vec::new();
        for (index, site) in array.sites.iter().enumerate() {
            let inst = &body[site.access.inst];
            let ty = if site.access.reads { inst.ty } else { module.type_of(body, inst.operands[0]) };
            for earlier in &array.sites[..=index] {
                let is_same_cell = earlier.offset == site.offset;
                if self.may_meet(site, earlier, |first, second| first != second || !is_same_cell) {
                    return refuse("two threads, or two indices, may name one cell");
                }
            }
            match cells.iter_mut().find(|(first, _)| first.offset == site.offset) {
                Some((_, cell)) if cell.ty == ty => cell.accesses.push(site.original.0),
                Some(_) => return refuse("a cell is used with two types"),
                None => cells.push((site, Cell { ty, bytes: site.bytes, accesses: vec![site.original.0] })),
            }
        }
        Ok(cells.into_iter().map(|(_, cell)| cell).collect())
    }
}
