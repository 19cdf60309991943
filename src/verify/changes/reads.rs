//! What a load may have read.

use super::{Edit, computes};
use crate::analysis::walk::reachable;
use crate::ir::{BlockId, Inst, InstId, Op, Type, Value};

/// The most accesses that are looked at, and the most blocks between one of them and the next.
const MAX_ACCESSES: usize = 24;
const MAX_BLOCKS: usize = 64;

/// Some bytes, by their address and their number.
#[derive(Clone, Copy)]
pub struct Span {
    pub address: Value,
    pub size: u64,
}

/// An access that runs before the load on every path.
#[derive(Clone)]
pub struct Source {
    pub value: Value,
    pub span: Span,
    /// All that may be stored between the two.
    pub stores: Vec<Span>,
}

impl Edit<'_> {
    /// The nearest come first.
    pub(super) fn sources(&self, load: InstId) -> Vec<Source> {
        let mut sources = Vec::new();
        self.walk_back(load, &mut sources);
        sources
    }

    /// Ends where anything but a plain store may have written.
    fn walk_back(&self, load: InstId, sources: &mut Vec<Source>) -> Option<()> {
        let (old, module) = (self.old, &self.program.module);
        old[load].op.access().filter(|access| access.is_plain() && !may_add_poison(&old[load]))?;
        let (ty, space) = (old[load].ty, module.type_of(old, old[load].operands[0]));
        let (mut block, mut stores) = (self.places[0][&load].block, Vec::new());
        let mut end = old[block].insts.iter().position(|&id| id == load)?;
        while sources.len() + stores.len() < MAX_ACCESSES {
            for &id in old[block].insts[..end].iter().rev() {
                let Some((value, span)) = self.access(id, space)? else { continue };
                let own = module.type_of(old, value);
                let is_alike = own == ty || own.lane_bits().is_some() && own.lane_bits() == ty.lane_bits();
                if is_alike && module.size_of(ty) == Some(span.size) && !may_add_poison(&old[id]) {
                    sources.push(Source { value, span, stores: stores.clone() });
                }
                stores.extend(matches!(old[id].op, Op::Store(_)).then_some(span));
                (sources.len() + stores.len() < MAX_ACCESSES).then_some(())?;
            }
            let (above, between) = self.way_to(block)?;
            for &id in between.iter().flat_map(|&own| &old[own].insts) {
                let access = self.access(id, space)?;
                stores.extend(access.filter(|_| matches!(old[id].op, Op::Store(_))).map(|(_, span)| span));
            }
            (block, end) = (above, old[above].insts.len());
        }
        Some(())
    }

    /// The value and the bytes of a plain access in `space`. The outer `None` is for what may write in any other way.
    fn access(&self, id: InstId, space: Type) -> Option<Option<(Value, Span)>> {
        let (inst, module) = (&self.old[id], &self.program.module);
        let is_in_space = inst.address().is_some_and(|address| module.type_of(self.old, address) == space);
        let value = match inst.op {
            Op::Load(access) if access.is_plain() && !is_in_space => return Some(None),
            Op::Load(access) if access.is_plain() => id.into(),
            Op::Store(access) if access.is_plain() && is_in_space => inst.operands[0],
            Op::Phi | Op::Br | Op::Switch(_) => return Some(None),
            _ => return (computes(module, inst) || inst.op.rearranges()).then_some(None),
        };
        Some(Some((value, Span { address: inst.address()?, size: module.size_of(module.type_of(self.old, value))? })))
    }

    /// The immediate dominator of `block` and the blocks between the two, unless those hold a loop.
    fn way_to(&self, block: BlockId) -> Option<(BlockId, Vec<BlockId>)> {
        let earlier = &self.dominators.preorder[..self.dominators.subtree(block).start as usize];
        let above = *earlier.iter().rfind(|&&other| self.dominators.dominates(other, block))?;
        let entries = |own| self.cfg.predecessors(own).iter().copied().filter(move |&from| from != above);
        let between = Vec::from_iter(reachable(entries(block), entries));
        let is_forward = |&own: &BlockId| entries(own).all(|from| self.cfg.rank(from) < self.cfg.rank(own));
        (between.len() <= MAX_BLOCKS && between.iter().chain([&block]).all(is_forward)).then_some((above, between))
    }
}

/// Whether the metadata of a load can make poison of what memory holds.
fn may_add_poison(access: &Inst) -> bool {
    let has = |kind| access.metadata.get(kind).is_some();
    !has("noundef") && ["range", "nonnull", "align", "nofpclass"].into_iter().any(has)
}
