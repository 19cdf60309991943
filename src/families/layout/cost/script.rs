//! The part of a kernel that decides its addresses in shared memory, ready to be traced many times.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::walk::reachable;
use crate::families::layout::array::Array;
use crate::families::layout::kernel::Kernel;
use crate::gpu::intrinsic::GpuIntrinsic;
use crate::gpu::launch::size_dimension;
use crate::ir::{BlockId, Inst, InstId, Op, Type, Value};

pub struct Script<'k> {
    pub kernel: &'k Kernel<'k>,
    pub arrays: &'k [Array],
    /// The blocks that lead to an access, in an order in which each loop is finished before what follows it.
    pub scenes: Vec<Scene>,
    pub positions: IndexVec<BlockId, Option<usize>>,
    /// The values that are used after their loop, where each lane must keep its last.
    pub outlasting: FxHashSet<InstId>,
    /// Whether an address depends on an argument, or on something else that is the same for the whole group.
    pub has_parameters: bool,
}

pub struct Scene {
    pub block: BlockId,
    pub phis: Vec<InstId>,
    pub actions: Vec<Action>,
    /// Whether it starts a loop whose trips differ in their addresses.
    pub moves_addresses: bool,
    /// Whether it has one predecessor, and is the only way to some access.
    pub guards_access: bool,
}

#[derive(Clone, Copy)]
pub enum Action {
    Compute(InstId),
    Access { array: usize, site: usize },
    Barrier,
}

impl<'k> Script<'k> {
    pub fn new(kernel: &'k Kernel<'k>, arrays: &'k [Array]) -> Self {
        let (body, analyses) = (kernel.body, &kernel.analyses);
        let (cfg, loops) = (analyses.cfg(), analyses.loops());
        let sites = || arrays.iter().flat_map(|array| &array.sites).map(|site| &site.access);
        let accessing = FxHashSet::from_iter(sites().map(|access| access.block));
        let mut order =
            Vec::from_iter(reachable(accessing.iter().copied(), |block| cfg.predecessors(block).iter().copied()));
        order.sort_by_cached_key(|&block| {
            let headers = Vec::from_iter(loops.around(block).map(|id| loops.loops[id].header));
            Vec::from_iter(headers.into_iter().rev().chain([block]).map(|block| cfg.rank(block)))
        });

        let inputs = |value: Value| body.definition(value).map_or(&[][..], |inst| inputs(kernel, inst)).iter().copied();
        let addresses = reachable(sites().map(|access| access.address), inputs);
        let conditions = order.iter().filter_map(|&block| body[body.terminator(block)].operands.first().copied());
        let needed = reachable(addresses.iter().copied().chain(conditions), inputs);
        let mut accesses: FxHashMap<InstId, Vec<Action>> = FxHashMap::default();
        for (array, Array { sites, .. }) in arrays.iter().enumerate() {
            for (site, details) in sites.iter().enumerate() {
                accesses.entry(details.access.inst).or_default().push(Action::Access { array, site });
            }
        }

        let scene = |&block: &BlockId| {
            let is_needed = |&id: &InstId| needed.contains(&Value::Inst(id));
            let phis = Vec::from_iter(body.phis(block).iter().copied().filter(is_needed));
            let actions = body[block].insts[body.phis(block).len()..].iter().flat_map(|id| {
                let waits =
                    matches!(GpuIntrinsic::of(kernel.module, &body[*id]), Some(GpuIntrinsic::GroupBarrier { .. }));
                let own = [waits.then_some(Action::Barrier), is_needed(id).then_some(Action::Compute(*id))];
                accesses.get(id).into_iter().flatten().copied().chain(own.into_iter().flatten())
            });
            Scene {
                block,
                actions: actions.collect(),
                moves_addresses: phis.iter().any(|&phi| addresses.contains(&Value::Inst(phi))),
                guards_access: cfg.predecessors(block).len() == 1
                    && accessing.iter().any(|&below| analyses.dominators().dominates(block, below)),
                phis,
            }
        };
        let mut positions = index_vec![None; body.blocks.len()];
        for (position, &block) in order.iter().enumerate() {
            positions[block] = Some(position);
        }
        let outlasts = |&id: &InstId| {
            let block = |id| analyses.uses().position(id).map(|(block, _)| block);
            block(id).and_then(|home| loops.around(home).next()).is_some_and(|own| {
                let mut users = analyses.uses().of(id.into()).iter().filter_map(|used| block(used.user));
                users.any(|block| !loops.contains(own, block))
            })
        };
        let is_parameter = |&value: &Value| match body.definition(value) {
            Some(inst) => matches!(inst.op, Op::Load(_)) && size_dimension(kernel.module, body, inst).is_none(),
            None => matches!(value, Value::Arg(index) if body.params[index as usize].int_bits().is_some()),
        };
        Self {
            kernel,
            arrays,
            scenes: order.iter().map(scene).collect(),
            positions,
            outlasting: needed.iter().filter_map(|value| value.as_inst()).filter(outlasts).collect(),
            has_parameters: addresses.iter().any(is_parameter),
        }
    }
}

/// The operands that a trace computes the instruction from. One without any stands for data.
pub fn inputs<'a>(kernel: &Kernel<'_>, inst: &'a Inst) -> &'a [Value] {
    let is_number = |ty: Type| matches!(ty, Type::Int(..=64) | Type::Ptr(_));
    let has_numbers = || inst.operands.iter().all(|&operand| is_number(kernel.module.type_of(kernel.body, operand)));
    match inst.op {
        Op::Pure(_) | Op::Phi | Op::Load(_) if is_number(inst.ty) && has_numbers() => &inst.operands,
        _ => &[],
    }
}
