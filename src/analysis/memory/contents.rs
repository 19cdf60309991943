//! The earlier accesses whose values are still in memory when a load runs.
//!
//! After `store %v, %p` and `store %w, %p + 4`, both are known. A store to `%q` may overlap either, so then only it is.
//! Where paths join, what is known on all of them stays.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::alias::underlying_object;
use crate::analysis::cache::FunctionAnalyses;
use crate::ir::{BlockId, Function, Inst, InstId, Module, Op, Type, Value};

/// The most accesses that are remembered.
const MAX_KNOWN: usize = 12;
/// What can make a load poison, though the memory is not.
const PROMISES: [&str; 4] = ["range", "nonnull", "align", "nofpclass"];

/// A value that a store has put at an address, or that a load has found there.
#[derive(Clone, Copy, PartialEq)]
pub struct Content {
    pub value: Value,
    pub address: Value,
    ty: Type,
    /// The address without its last constant offsets, and the bytes from there that are accessed.
    base: Value,
    bytes: (i64, i64),
}

/// For each load that has any, the contents of its size that may be at its address.
pub fn seen_by_loads(analyses: &FunctionAnalyses<'_>) -> FxHashMap<InstId, SmallVec<[Content; 2]>> {
    let (module, function, cfg) = (analyses.module, analyses.function, analyses.cfg());
    let mut at_ends: IndexVec<BlockId, Vec<Content>> = index_vec![Vec::new(); cfg.block_count()];
    let mut seen = FxHashMap::default();
    for &block in &cfg.order {
        let mut entries = cfg.predecessors(block).iter().map(|&from| &at_ends[from]);
        let mut known = entries.next().cloned().unwrap_or_default();
        entries.for_each(|other| known.retain(|content| other.contains(content)));
        for &id in &function[block].insts {
            let inst = &function[id];
            if matches!(inst.op, Op::Pure(_) | Op::Phi | Op::Br | Op::Switch(_)) || inst.op.rearranges() {
                continue;
            }
            let Some(own) = Content::of(module, function, id) else {
                known.clear();
                continue;
            };
            if let Op::Store(_) = inst.op {
                known.retain(|content| content.is_apart_from(&own));
            } else {
                let may_be_read = |content: &&Content| own.may_be(content, module, function);
                let candidates = SmallVec::from_iter(known.iter().filter(may_be_read).copied());
                seen.extend((!candidates.is_empty()).then_some((id, candidates)));
            }
            if is_exact(inst) {
                known.drain(..known.len().saturating_sub(MAX_KNOWN - 1));
                known.push(own);
            }
        }
        at_ends[block] = known;
    }
    seen
}

fn is_exact(access: &Inst) -> bool {
    access.metadata.get("noundef").is_some() || access.metadata.iter().all(|(kind, _)| !PROMISES.contains(&kind))
}

impl Content {
    fn of(module: &Module, function: &Function, id: InstId) -> Option<Self> {
        let (value, address) = match function[id].op {
            Op::Load(access) if access.is_plain() => (id.into(), function[id].operands[0]),
            Op::Store(access) if access.is_plain() => (function[id].operands[0], function[id].operands[1]),
            _ => return None,
        };
        // The offsets and sizes below are too small to wrap around such addresses.
        let Type::Ptr(space) = module.type_of(function, address) else { return None };
        (module.layout.pointer(space).index_bits >= 16).then_some(())?;
        let step_back = |&(pointer, offset): &(Value, i16)| {
            let gep = module.gep(function, pointer)?;
            Some((
                gep.base,
                offset
                    .checked_add(gep.constant_offset()?.try_into().ok()?)
                    .filter(|sum| sum.unsigned_abs() < 1 << 14)?,
            ))
        };
        let (base, start) = std::iter::successors(Some((address, 0)), step_back).take(4).last()?;
        let ty = module.type_of(function, value);
        let size = module.size_of(ty).filter(|&size| size < 1 << 14)? as i64;
        Some(Self { value, address, ty, base, bytes: (start.into(), i64::from(start) + size) })
    }

    fn is_apart_from(&self, other: &Self) -> bool {
        self.base == other.base && (self.bytes.1 <= other.bytes.0 || other.bytes.1 <= self.bytes.0)
    }

    /// No rule shows addresses in different objects to be equal.
    fn may_be(&self, other: &Self, module: &Module, function: &Function) -> bool {
        let object = |content: &Self| underlying_object(module, function, content.base);
        let is_alike = self.ty.lane_bits().is_some_and(|bits| Some(bits) == other.ty.lane_bits())
            && self.ty.with_lane(other.ty.lane()) == other.ty;
        (self.ty == other.ty || is_alike)
            && if self.base == other.base { self.bytes == other.bytes } else { object(self) == object(other) }
    }
}
