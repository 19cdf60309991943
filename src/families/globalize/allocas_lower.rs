//! Turning allocas into runtime allocations, with frees that nest.
//!
//! A fixed slot is allocated before all that its function allocates, and freed after it. In a
//! kernel that is between the start and the end of the runtime. An array of variable length is
//! allocated where it was, and freed where the stack is restored.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::runtime::ALIGN;
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::memory::points_to::Place;
use crate::analysis::uses::{Use, Uses};
use crate::ir::{
    AttributeValue, BlockId, Builder, Flags, FuncId, Function, Inst, InstId, IntPredicate, Module, Op, Opcode, Type,
    Value,
};

const FLAT: Type = Type::Ptr(0);
const ALLOCATE: &str = "__kmpc_alloc_shared";

/// A function whose allocas may move.
pub struct Frame<'m> {
    module: &'m Module,
    function: &'m Function,
    uses: Uses,
    dominators: Dominators,
}

/// How one alloca moves.
struct Move {
    alloca: InstId,
    /// It is allocated before this instruction, and freed before each of `ends`.
    start: InstId,
    ends: Vec<InstId>,
    markers: Vec<InstId>,
    /// Casts to a flat pointer, and the addresses on the way to them, which become flat.
    casts: Vec<InstId>,
    addresses: Vec<InstId>,
}

/// Returns the new site for each of `allocas` that can move, in the same order.
pub fn globalize(module: &mut Module, allocas: &[Place]) -> Vec<Place> {
    let mut sites = Vec::new();
    for group in allocas.chunk_by(|a, b| a.function == b.function) {
        let id = group[0].function;
        let frame = Frame::new(module, id);
        let mut moves: Vec<_> = group.iter().filter_map(|place| frame.plan(place.inst)).enumerate().collect();
        if moves.is_empty() {
            continue;
        }
        // Outermost first: fixed slots, then arrays in the order in which they are made.
        moves.sort_by_key(|(_, planned)| frame.rank(planned.start));
        let size = module.layout.index_type(0);
        let runtime = [
            declare(module, ALLOCATE, &[size], FLAT),
            declare(module, "__kmpc_free_shared", &[FLAT, size], Type::Void),
        ];
        let (function, first) = (&mut module[id], sites.len());
        let made: Vec<_> = moves.iter().map(|(_, planned)| allocate(function, planned, runtime[0], size)).collect();
        sites.resize(first + moves.len(), group[0]);
        for ((index, planned), &(site, _)) in moves.iter().zip(&made).rev() {
            let arguments = [site.into(), function[site].operands[0]];
            planned.ends.iter().for_each(|&end| _ = before(function, end).call(runtime[1], Type::Void, &arguments));
            sites[first + index].inst = site;
        }
        for ((_, planned), (_, address)) in moves.iter().zip(made) {
            let mut replacements = vec![(planned.alloca, address)];
            replacements.extend(planned.casts.iter().map(|&cast| (cast, function[cast].operands[0])));
            for &derived in &planned.addresses {
                let flat = Inst { ty: FLAT, origin: None, ..function[derived].clone() };
                replacements.push((derived, before(function, derived).insert(flat).into()));
            }
            function.retain(|inst| !planned.markers.contains(&inst));
            function.replace(&replacements);
        }
    }
    sites
}

fn declare(module: &mut Module, name: &str, params: &[Type], result: Type) -> FuncId {
    module.function_named(name).unwrap_or_else(|| {
        let mut function = Function::declaration(name, params, result);
        for promise in ["nosync", "nounwind"] {
            function.attributes_mut().function.set(promise, AttributeValue::Builtin(0));
        }
        module.add_function(function)
    })
}

fn before(function: &mut Function, inst: InstId) -> Builder<'_> {
    let find = |&block: &BlockId| Some((block, function[block].insts.iter().position(|&id| id == inst)?));
    let (block, index) = function.layout.iter().find_map(find).expect("nothing is erased until all is built");
    Builder::at(function, block, index)
}

/// The new site, and the address of the variable within it.
fn allocate(function: &mut Function, planned: &Move, callee: FuncId, size_type: Type) -> (InstId, Value) {
    let alloca = function[planned.alloca].clone();
    let Op::Alloca { size: Some(element), align } = alloca.op else { unreachable!("only sized allocas are planned") };
    let (number, plain) = (|value: u64| Value::int(size_type, value.into()), Flags::empty());
    let padding = align.saturating_sub(ALIGN);
    let mut builder = before(function, planned.start);
    let size = match alloca.operands[0].as_literal() {
        Some(count) => number(element.saturating_mul(count.bits() as u64).max(1).saturating_add(padding)),
        None => {
            let bytes = builder.pure(Opcode::Mul, plain, size_type, &[alloca.operands[0], number(element)]);
            if padding == 0 { bytes } else { builder.pure(Opcode::Add, plain, size_type, &[bytes, number(padding)]) }
        }
    };
    let site = builder.call(callee, FLAT, &[size]);
    let call = &mut builder.function[site];
    call.name = alloca.name;
    if let Op::Call(call) = &mut call.op {
        Arc::make_mut(&mut Arc::make_mut(call).attributes).result.set("align", AttributeValue::Builtin(ALIGN));
    }
    if padding == 0 {
        return (site, site.into());
    }
    let address = builder.pure(Opcode::PtrToInt, plain, size_type, &[site.into()]);
    let negated = builder.pure(Opcode::Sub, plain, size_type, &[number(0), address]);
    let gap = builder.pure(Opcode::And, plain, size_type, &[negated, number(align - 1)]);
    (site, builder.pure(Opcode::Gep, plain, FLAT, &[site.into(), gap, number(1)]))
}

impl<'m> Frame<'m> {
    pub fn new(module: &'m Module, id: FuncId) -> Self {
        let function = &module[id];
        Self { module, function, uses: Uses::new(function), dominators: Dominators::new(&Cfg::new(function)) }
    }

    pub fn can_move(&self, alloca: InstId) -> bool {
        self.plan(alloca).is_some()
    }

    fn plan(&self, alloca: InstId) -> Option<Move> {
        let (inst, (block, _)) = (&self.function[alloca], self.uses.position(alloca)?);
        if !matches!(inst.op, Op::Alloca { size: Some(_), .. }) || self.function.is_optnone() {
            return None;
        }
        let is_fixed = inst.operands[0].as_literal().is_some() && block == self.function.entry();
        let (start, ends) = if is_fixed { self.whole_call()? } else { (alloca, self.restores(alloca)?) };
        if !self.ends_once(start, &ends) {
            return None;
        }
        let mut planned = Move { alloca, start, ends, markers: Vec::new(), casts: Vec::new(), addresses: Vec::new() };
        let mut pending = vec![(alloca, inst.ty == FLAT)];
        while let Some((pointer, is_flat)) = pending.pop() {
            for &Use { user, operand } in self.uses.of(pointer.into()) {
                let inst = &self.function[user];
                if self.calls(inst, "llvm.lifetime.") {
                    planned.markers.push(user);
                } else if !is_flat && inst.opcode() == Some(Opcode::AddrSpaceCast) && inst.ty == FLAT {
                    planned.casts.push(user);
                    pending.push((user, true));
                } else if self.rank(user) < self.rank(start) {
                    return None;
                } else if !is_flat && inst.opcode() == Some(Opcode::Gep) && !inst.ty.is_vector() {
                    planned.addresses.push(user);
                    pending.push((user, false));
                } else if !is_flat && inst.address_index() != Some(operand) || !self.covers(start, user) {
                    return None;
                }
            }
        }
        Some(planned)
    }

    fn calls(&self, inst: &Inst, start: &str) -> bool {
        self.module.callee_name(inst).is_some_and(|name| name.starts_with(start))
    }

    fn all_calls(&self, start: &str) -> impl Iterator<Item = InstId> {
        self.function.instructions().filter(move |(_, inst)| self.calls(inst, start)).map(|(id, _)| id)
    }

    /// Less for an instruction than for those that it dominates.
    fn rank(&self, inst: InstId) -> Option<(u32, usize)> {
        self.uses.position(inst).map(|(block, index)| (self.dominators.subtree(block).start, index))
    }

    /// Whether the place just before `start` dominates `inst`.
    fn covers(&self, start: InstId, inst: InstId) -> bool {
        let blocks = self.uses.position(start).zip(self.uses.position(inst));
        blocks.is_some_and(|(a, b)| self.dominators.dominates(a.0, b.0)) && self.rank(start) <= self.rank(inst)
    }

    /// The first and the last instructions of the time in which this function may use the runtime.
    fn whole_call(&self) -> Option<(InstId, Vec<InstId>)> {
        let function = self.function;
        let first_in = |block: BlockId| function[block].insts[function.phis(block).len()];
        if let Some(role) = self.all_calls("__kmpc_target_init").next() {
            let branch = &function[function.terminator(self.uses.position(role)?.0)];
            let test = function.definition(*branch.operands.first().filter(|_| branch.op == Op::Br)?)?;
            let selects_user_code = test.opcode() == Some(Opcode::ICmp(IntPredicate::Eq))
                && test.operands == [role.into(), Value::int(Type::I32, -1)];
            let ends = self.all_calls("__kmpc_target_deinit").collect();
            return selects_user_code.then(|| (first_in(branch.blocks[0]), ends));
        }
        let exit = |&block: &BlockId| {
            let end = function.terminator(block);
            let is_tail = |&&id: &&InstId| function[id].as_call().is_some_and(|call| call.must_tail);
            let leaves = function[end].blocks.is_empty() && function[end].op != Op::Unreachable;
            leaves.then(|| *function[block].insts.iter().find(is_tail).unwrap_or(&end))
        };
        Some((first_in(function.entry()), self.dominators.preorder.iter().filter_map(exit).collect()))
    }

    /// The calls that restore the stack to what it was when last saved before `alloca`.
    fn restores(&self, alloca: InstId) -> Option<Vec<InstId>> {
        let count_type = self.module.type_of(self.function, self.function[alloca].operands[0]);
        // Another allocation that begins later might also end later.
        let is_innermost = self.all_calls(ALLOCATE).all(|site| !self.covers(alloca, site));
        let saves = self.all_calls("llvm.stacksave").filter(|&save| self.covers(save, alloca));
        let save = saves.max_by_key(|&save| self.rank(save))?;
        let ends: Vec<_> = self.uses.of(save.into()).iter().map(|used| used.user).collect();
        let only_restored = ends.iter().all(|&end| self.calls(&self.function[end], "llvm.stackrestore"));
        (count_type == self.module.layout.index_type(0) && is_innermost && only_restored).then_some(ends)
    }

    /// Whether every path from `start` meets just one of `ends` before it leaves or starts again.
    fn ends_once(&self, start: InstId, ends: &[InstId]) -> bool {
        let mut pending = vec![(self.function.entry(), false)];
        let mut seen = FxHashSet::default();
        while let Some((block, mut is_live)) = pending.pop() {
            for &id in &self.function[block].insts {
                if id == start && std::mem::replace(&mut is_live, true) {
                    return false;
                }
                if ends.contains(&id) && !std::mem::take(&mut is_live) {
                    return false;
                }
            }
            let end = &self.function[self.function.terminator(block)];
            if is_live && end.blocks.is_empty() && end.op != Op::Unreachable {
                return false;
            }
            pending.extend(end.blocks.iter().map(|&next| (next, is_live)).filter(|&state| seen.insert(state)));
        }
        ends.iter().all(|&end| self.covers(start, end))
    }
}
