//! Whether the regions that capture a variable could as well read a copy.
//!
//! Every use of the address is followed, and it may be stored nowhere but in a slot. So the variable
//! has no alias, and while its owner waits for a region only that region could write it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::device::DeviceModule;
use super::runtime::{ALIGN, FIRST_SLOT, FLAT, SLOTS, slot_bytes};
use crate::analysis::calls::graph::{functions_in, is_used_list};
use crate::analysis::memory::points_to::Place;
use crate::analysis::uses::Use;
use crate::ir::{FuncId, Inst, InstId, Linkage, Module, Op, Opcode, Step, Type, Value};

/// The longest chain of calls that an address is followed down.
const MAX_DEPTH: usize = 32;

/// A region is handed an address.
pub struct Capture {
    pub region: Place,
    /// The address, as the function that starts the region has it.
    pub address: Value,
    /// The functions that hand it down from its owner. No other module may call them afterwards.
    pub callees: Vec<FuncId>,
    pub slot: usize,
    /// What fills the slot. Nothing else does, and it runs before the region.
    pub store: InstId,
    body: FuncId,
}

/// What code may do with the address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rights {
    /// The owner's thread may read and write, where the pointer can be nothing else. Should LLVM make
    /// the kernel SPMD, it would leave any other store to one thread, and the others would pass stale values.
    Write,
    Read,
    /// A region may read, and start regions that read: those run in the same thread.
    Region,
}

pub struct CaptureFinder<'a> {
    module: &'a Module,
    device: &'a DeviceModule<'a>,
    /// What `llvm.used` keeps for the sake of other modules.
    kept: Vec<FuncId>,
    /// Whether a parameter may be returned; `None` if its uses exceed the rights, or are being looked at.
    params: FxHashMap<(FuncId, usize, Rights), Option<bool>>,
    depth: usize,
}

/// Where an address goes from one function.
#[derive(Default)]
struct Exits {
    returned: bool,
    captures: Vec<Capture>,
}

impl<'a> CaptureFinder<'a> {
    pub fn new(device: &'a DeviceModule<'a>) -> Self {
        let module = device.module;
        let lists = module.globals.iter().filter(|global| is_used_list(global));
        let kept = functions_in(module, lists.filter_map(|list| list.initializer)).collect();
        Self { module, device, kept, params: FxHashMap::default(), depth: 0 }
    }

    /// The regions that capture `site`, or `None` if one of them needs the variable itself.
    pub fn captures(&mut self, site: Place) -> Option<Vec<Capture>> {
        let exits = self.follow(site.function, site.inst.into(), Rights::Write, true)?;
        (!exits.returned).then_some(exits.captures)
    }

    /// `is_variable` says that `root` is always the start of the variable, in its owner's thread.
    fn follow(&mut self, id: FuncId, root: Value, rights: Rights, is_variable: bool) -> Option<Exits> {
        let (function, uses) = (&self.module[id], self.device.analyses[id].uses());
        let (mut exits, mut pending, mut seen) = (Exits::default(), vec![(root, rights)], FxHashSet::default());
        while let Some((pointer, rights)) = pending.pop() {
            if !seen.insert((pointer, rights)) {
                continue;
            }
            let is_whole = is_variable && pointer == root;
            let blurred = if rights == Rights::Write { Rights::Read } else { rights };
            for &Use { user, operand } in uses.of(pointer) {
                let inst = &function[user];
                match &inst.op {
                    Op::Pure(Opcode::Gep) if inst.ty == FLAT => pending.push((user.into(), rights)),
                    Op::Pure(Opcode::Select) | Op::Phi => pending.push((user.into(), blurred)),
                    Op::Load(access) if access.is_plain() && access.align <= ALIGN => {}
                    Op::Store(access) if operand == 1 && access.is_plain() && rights == Rights::Write => {}
                    Op::Store(_) if operand == 0 && (is_whole || rights == Rights::Region) => {
                        for capture in self.regions_filled_by(id, user)? {
                            self.param(capture.body, capture.slot + FIRST_SLOT, Rights::Region)?;
                            exits.captures.push(capture);
                        }
                    }
                    Op::Call(_) if is_whole && self.device.runtime.frees(inst) => {}
                    Op::Call(_) if is_whole && let Some(callee) = self.private_callee(inst, operand) => {
                        self.depth += 1;
                        let inner = self.follow(callee, Value::Arg(operand as u32), rights, true);
                        self.depth -= 1;
                        let mut inner = inner?;
                        for capture in &mut inner.captures {
                            capture.callees.push(callee);
                        }
                        exits.captures.extend(inner.captures);
                        if inner.returned {
                            pending.push((user.into(), blurred));
                        }
                    }
                    Op::Call(_) => {
                        if self.pass(inst, operand, rights)? {
                            pending.push((user.into(), blurred));
                        }
                    }
                    Op::Ret => exits.returned = true,
                    _ => return None,
                }
            }
        }
        Some(exits)
    }

    /// What `call` calls, if nothing else can and it gets the argument at `position` as it is. A template
    /// that takes a closure is such a function.
    fn private_callee(&self, call: &Inst, position: usize) -> Option<FuncId> {
        let id = call.direct_callee().filter(|&id| self.can_be_internal(id) && !self.has_other_callers(id))?;
        let attributes = call.as_call()?.attributes.param(position);
        let is_plain = !attributes.has("byval") && attributes.number("align") <= Some(ALIGN);
        (is_plain && call.arguments().len() == self.module[id].params.len() && self.can_enter(id, position))
            .then_some(id)
    }

    /// Any other module that calls an inline function has a copy of its own.
    fn can_be_internal(&self, id: FuncId) -> bool {
        let linkage = self.module[id].linkage;
        linkage.is_local() || linkage == Linkage::LinkOnceOdr && !self.kept.contains(&id)
    }

    fn has_other_callers(&self, id: FuncId) -> bool {
        let calls = &self.device.direct_calls;
        calls.sites(id).len() > 1 || calls.is_address_taken(id)
    }

    fn can_enter(&self, id: FuncId, position: usize) -> bool {
        let function = &self.module[id];
        let is_final = !function.is_declaration() && !function.linkage.is_interposable();
        let is_plain = function.params.get(position) == Some(&FLAT)
            && function.attributes.param(position).number("align") <= Some(ALIGN)
            && !function.attributes.function.has("naked");
        is_final && is_plain && self.depth < MAX_DEPTH
    }

    /// Whether `call` may return its argument at `position`; `None` if it exceeds `rights`.
    fn pass(&mut self, call: &Inst, position: usize, rights: Rights) -> Option<bool> {
        let (id, arguments) = (call.direct_callee()?, call.arguments());
        let (callee, attributes) = (&self.module[id], call.as_call()?.attributes.param(position));
        if position >= arguments.len() || attributes.number("align") > Some(ALIGN) {
            return None;
        }
        if let Some(transfer) = self.module.transfer(call) {
            return (transfer.is_plain && (position == 1 || rights == Rights::Write)).then_some(false);
        } else if attributes.has("byval") {
            return Some(false);
        } else if arguments.len() != callee.params.len() {
            return None;
        }
        let rights = if rights == Rights::Write && self.has_other_callers(id) { Rights::Read } else { rights };
        self.param(id, position, rights)
    }

    fn param(&mut self, id: FuncId, position: usize, rights: Rights) -> Option<bool> {
        let key = (id, position, rights);
        if !self.can_enter(id, position) {
            return None;
        } else if let Some(&known) = self.params.get(&key) {
            return known;
        }
        self.params.insert(key, None);
        self.depth += 1;
        let returned = self.follow(id, Value::Arg(position as u32), rights, false).map(|exits| exits.returned);
        self.depth -= 1;
        self.params.insert(key, returned);
        returned
    }

    /// The regions that get what `store` writes. `None` unless it alone fills a slot that only regions read.
    fn regions_filled_by(&self, id: FuncId, store: InstId) -> Option<Vec<Capture>> {
        let analyses = &self.device.analyses[id];
        let (function, uses, slot_bytes) = (analyses.function, analyses.uses(), i128::from(slot_bytes(self.module)));
        // In unreachable code an address may be its own base.
        let is_reachable = analyses.runs_before(store, store);
        if function.is_optnone() || !is_reachable || !function[store].op.access()?.is_plain() {
            return None;
        }
        let (mut array, mut offset) = (function[store].operands[1], 0);
        while let Some(step) = displacement(function.definition(array)?) {
            (array, offset) = (function.definition(array)?.operands[0], offset + step);
        }
        let is_slot = matches!(function.definition(array)?.op, Op::Alloca { .. }) && offset % slot_bytes == 0;
        let slot = usize::try_from(offset / slot_bytes).ok().filter(|_| is_slot)?;

        let (mut captures, mut pending) = (Vec::new(), vec![(array, 0)]);
        while let Some((pointer, at)) = pending.pop() {
            for &Use { user, operand } in uses.of(pointer).iter().filter(|used| used.user != store) {
                let inst = &function[user];
                if let Some(step) = displacement(inst) {
                    pending.push((user.into(), at + step));
                } else if matches!(inst.op, Op::Store(_)) && operand == 1 {
                    let bytes = self.module.size_of(self.module.type_of(function, inst.operands[0]))?;
                    if at < offset + slot_bytes && offset < at + i128::from(bytes) {
                        return None;
                    }
                } else if let Some(started) = self.device.runtime.region_of(inst) {
                    let is_passed = (operand, at) == (SLOTS, 0) && slot < started.slot_count as usize;
                    let callee = &self.module[started.body];
                    let is_procedure = callee.result == Type::Void
                        && !callee.variadic
                        && callee.params[..FIRST_SLOT] == [FLAT; FIRST_SLOT];
                    if !(is_passed && is_procedure && analyses.runs_before(store, user)) {
                        return None;
                    }
                    let (region, address) = (Place { function: id, inst: user }, function[store].operands[0]);
                    captures.push(Capture { region, address, callees: Vec::new(), slot, store, body: started.body });
                } else if !self.module.marks_lifetime(inst) {
                    return None;
                }
            }
        }
        Some(captures)
    }
}

/// The constant that `inst` adds to the address that is its first operand.
fn displacement(inst: &Inst) -> Option<i128> {
    if inst.opcode() == Some(Opcode::AddrSpaceCast) {
        return Some(0);
    }
    let small = |step: Step| i32::try_from(step.constant()?).ok().map(i128::from);
    inst.as_gep().filter(|_| !inst.ty.is_vector())?.steps().map(small).sum()
}
