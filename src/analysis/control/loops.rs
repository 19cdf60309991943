//! The forest of natural loops. A cycle with several entries is not one.

use index_vec::{IndexVec, index_vec};

use super::cfg::Cfg;
use super::dominators::Dominators;
use crate::ir::BlockId;

index_vec::define_index_type! { pub struct LoopId = u32; }

#[derive(Clone)]
pub struct Loops {
    /// Inner loops come before those around them.
    pub loops: IndexVec<LoopId, Loop>,
    innermost: IndexVec<BlockId, Option<LoopId>>,
}

#[derive(Clone)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops: IndexVec<LoopId, Loop> = IndexVec::new();
        let mut innermost = index_vec![None; cfg.block_count()];
        // By loop, one around it, or itself if there is none yet. Each climb halves its path.
        let mut above: IndexVec<LoopId, LoopId> = IndexVec::new();
        for &header in cfg.order.iter().rev() {
            let predecessors = cfg.predecessors(header).iter().copied();
            let mut pending: Vec<_> = predecessors.filter(|&latch| dominators.dominates(header, latch)).collect();
            if pending.is_empty() {
                continue;
            }
            let id = loops.push(Loop { header, parent: None, depth: 1 });
            above.push(id);
            innermost[header] = Some(id);
            while let Some(block) = pending.pop() {
                let mut outermost: Option<LoopId> = innermost[block];
                while let Some(inner) = outermost.filter(|&inner| above[inner] != inner) {
                    above[inner] = above[above[inner]];
                    outermost = Some(above[inner]);
                }
                match outermost {
                    None => {
                        innermost[block] = Some(id);
                        pending.extend(cfg.predecessors(block));
                    }
                    Some(inner) if inner != id => {
                        (loops[inner].parent, above[inner]) = (Some(id), id);
                        pending.extend(cfg.predecessors(loops[inner].header));
                    }
                    Some(_) => {}
                }
            }
        }
        for id in loops.indices().rev() {
            loops[id].depth += loops[id].parent.map_or(0, |parent| loops[parent].depth);
        }
        Self { loops, innermost }
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost[block], |&id| self.loops[id].parent)
    }

    pub fn contains(&self, outer: LoopId, block: BlockId) -> bool {
        self.around(block).any(|id| id == outer)
    }

    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    /// A guess at how often `block` runs in one call.
    pub fn frequency(&self, block: BlockId) -> f64 {
        const TRIPS: f64 = 4.0;
        const MAX_DEPTH: u32 = 6;
        TRIPS.powi(self.depth(block).min(MAX_DEPTH) as i32)
    }
}
