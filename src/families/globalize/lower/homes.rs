//! Building the homes that were chosen. Allocations go together with their frees, so the rest stay nested.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::emit::{VOLATILE, align_up, offset};
use crate::families::globalize::analysis::runtime::{ALIGN, FLAT, LEVEL, THREAD_ID};
use crate::families::globalize::analysis::variable::{Fate, Part, Side, Variable, VariableId, Variables};
use crate::families::globalize::choose::decision::{Assignment, Decision, Placement};
use crate::families::globalize::choose::home::Home;
use crate::gpu::{FLAT_SPACE, SHARED_SPACE};
use crate::ir::{
    AttributeValue, Builder, Flags, FuncId, Function, Global, InstId, IntPredicate, Intrinsic, Linkage, Module, Op,
    Opcode, Step, Type, Value,
};

/// It is weak, so no back end renames it, and PTX allows no dot in a name.
const ZERO: &str = "__eqopt_zero";

pub fn build(module: &mut Module, variables: &Variables, assignment: &Assignment) {
    let mut addresses = FxHashMap::default();
    for buffer in assignment.buffers.iter().filter(|buffer| !buffer.is_made_by_llvm(variables)) {
        let name = module[variables[buffer.largest().part.variable].place()].name.as_deref().unwrap_or("variable");
        let name = format!("{name}.{}", if buffer.members.len() > 1 { "overlay" } else { "shared" });
        let bytes = module.array_type(Type::I8, buffer.largest().bytes.max(1));
        let global = Value::Global(module.globals.push(Global::variable(&name, SHARED_SPACE, bytes, buffer.align)));
        addresses.extend(buffer.members.iter().map(|member| (member.request.part, (global, member.offset))));
    }
    let sites = Vec::from_iter(variables.iter_enumerated().filter(|(_, variable)| !variable.is_alloca));
    for sites in sites.chunk_by(|(_, a), (_, b)| a.function == b.function) {
        let owner = sites[0].1.function;
        let function = module[owner].clone();
        let mut editor = FunctionEditor {
            module,
            function,
            addresses: &addresses,
            replacements: Vec::new(),
            erased: FxHashSet::default(),
        };
        let mut records: BTreeMap<InstId, Vec<(&Variable, &Decision)>> = BTreeMap::new();
        for &(id, variable) in sites {
            let decision = &assignment.decisions[id];
            match variable.record {
                Some(record) if decision.is(Home::Field) => {
                    records.entry(record).or_default().push((variable, decision))
                }
                _ if variable.llvm.fate == Fate::Removed => editor.state_alignment(variable),
                _ if decision.is_allocated() => editor.allocate(&[(variable, decision)]),
                _ if assignment.is_shared_by_llvm(variables, id) => {}
                _ => editor.rehouse(id, variable, decision.placement),
            }
        }
        for fields in records.values() {
            editor.allocate(fields);
        }
        editor.finish(owner);
    }
}

/// LLVM folds even a volatile load of an internal global. Weak cells may merge, so all hold zero.
fn zero_cell(module: &mut Module) -> Value {
    let known = module.globals.position(|global| &*global.name == ZERO);
    Value::Global(known.unwrap_or_else(|| {
        let cell = Global::variable(ZERO, module.layout.globals_space, Type::I64, VOLATILE.align);
        let cell = Global { initializer: Some(Value::int(Type::I64, 0)), linkage: Linkage::WeakAny, ..cell };
        module.globals.push(Global { externally_initialized: true, ..cell })
    }))
}

/// A copy of an address in `space`, which emits no code. `openmp-opt` forwards no store to memory that has one.
fn declare_opaque_copy(module: &mut Module, space: u32) -> FuncId {
    module.declare_intrinsic(Intrinsic::LaunderInvariantGroup, space)
}

fn flatten(builder: &mut Builder<'_>, address: Value, space: u32, copy: Option<FuncId>) -> Value {
    let address = copy.map_or(address, |copy| builder.call(copy, Type::Ptr(space), &[address]).into());
    if space == FLAT_SPACE { address } else { builder.pure(Opcode::AddrSpaceCast, Flags::empty(), FLAT, &[address]) }
}

struct FunctionEditor<'a> {
    module: &'a mut Module,
    function: Function,
    /// The global of each static home, and the offset there.
    addresses: &'a FxHashMap<Part, (Value, u64)>,
    replacements: Vec<(InstId, Value)>,
    erased: FxHashSet<InstId>,
}

impl FunctionEditor<'_> {
    /// Inserts right before the allocation of `variable`, or right after it.
    fn beside(&mut self, variable: &Variable, after: bool) -> Builder<'_> {
        let (block, call) = (variable.site.block, variable.site.call);
        let index = self.function[block].insts.iter().position(|&id| id == call).expect("a site is in its block");
        let mut builder = Builder::at(&mut self.function, block, index + usize::from(after));
        builder.locate_at(call);
        builder
    }

    fn rehouse(&mut self, id: VariableId, variable: &Variable, placement: Placement) {
        let part = |side| Part { variable: id, side };
        let address = match placement {
            Placement::One(home) => self.address(variable, part(Side::Whole), home),
            Placement::ByLevel { main, regions } => {
                let main = self.address(variable, part(Side::Main), main);
                let regions = self.address(variable, part(Side::Regions), regions);
                let level = self.module.declare(LEVEL, &[], Type::I32);
                let mut builder = self.beside(variable, false);
                let operands = [builder.call(level, Type::I32, &[]).into(), Value::int(Type::I32, 0)];
                let on_main = builder.pure(Opcode::ICmp(IntPredicate::Eq), Flags::empty(), Type::I1, &operands);
                builder.pure(Opcode::Select, Flags::empty(), FLAT, &[on_main, main, regions])
            }
        };
        self.replacements.push((variable.site.call, address));
        self.erased.extend(&variable.site.frees);
    }

    fn address(&mut self, variable: &Variable, part: Part, home: Home) -> Value {
        if home.is_on_stack() {
            return self.stack_slot(variable);
        }
        let ((global, bytes), copy) = (self.addresses[&part], declare_opaque_copy(self.module, SHARED_SPACE));
        let thread_id = (home == Home::Slots).then(|| self.module.declare(THREAD_ID, &[], Type::I32));
        let index = self.module.layout.index_type(FLAT_SPACE);
        let mut builder = self.beside(variable, false);
        let start = flatten(&mut builder, global, SHARED_SPACE, Some(copy));
        let Some(thread_id) = thread_id else { return offset(&mut builder, start, index, bytes) };
        let thread = builder.call(thread_id, Type::I32, &[]).into();
        builder.gep(Flags::empty(), FLAT, start, index, Step { index: thread, scale: variable.padded_bytes().into() })
    }

    /// `openmp-opt` overlooks a callee's write that follows a read in a loop. A slot that a callee writes is
    /// therefore hidden from it, although that also keeps the slot out of registers.
    fn stack_slot(&mut self, variable: &Variable) -> Value {
        clear_tail_markers(&mut self.function);
        let (entry, space) = (self.function.entry(), self.module.layout.alloca_space);
        let copy = variable.written_by_callee.then(|| declare_opaque_copy(self.module, space));
        let is_alloca = |&&id: &&InstId| matches!(self.function[id].op, Op::Alloca { .. });
        let index = self.function[entry].insts.iter().take_while(is_alloca).count();
        let mut builder = Builder::at(&mut self.function, entry, index);
        builder.locate_at(variable.site.call);
        let bytes = variable.bytes.expect("the stack is admitted only for a bounded size");
        let slot = builder.alloca(bytes, variable.align, space);
        flatten(&mut builder, slot.into(), space, copy)
    }

    /// LLVM aligns the slot that replaces an allocation as the call's result says.
    fn state_alignment(&mut self, variable: &Variable) {
        if variable.is_over_aligned()
            && let Op::Call(call) = &mut self.function[variable.site.call].op
        {
            let attributes = Arc::make_mut(&mut Arc::make_mut(call).attributes);
            attributes.result.set("align", AttributeValue::Builtin(variable.align));
        }
    }

    /// Makes one allocation serve `fields`. It is that of the first, which the others nest in.
    fn allocate(&mut self, fields: &[(&Variable, &Decision)]) {
        let outer = fields[0].0;
        let mut size = outer.site.size;
        let ty = self.module.type_of(&self.function, size);
        let aligns = fields.iter().map(|(variable, _)| variable.align);
        let align = aligns.filter(|_| outer.stray_free.is_none()).fold(ALIGN, u64::max);
        let mut sorted: Vec<_> = fields.iter().map(|&(variable, _)| variable).collect();
        sorted.sort_by_key(|variable| Reverse(variable.align));
        let resized = fields.len() > 1 || align > ALIGN;
        if resized {
            let padding = i128::from(align - ALIGN);
            size = match size.as_int() {
                Some(_) => {
                    Value::int(ty, sorted.iter().map(|field| i128::from(field.padded_bytes())).sum::<i128>() + padding)
                }
                None => {
                    self.beside(outer, false).pure(Opcode::Add, Flags::empty(), ty, &[size, Value::int(ty, padding)])
                }
            };
        }
        let pinned = fields.iter().any(|(variable, decision)| decision.must_stay(variable));
        let asked = if pinned { self.hidden_size(outer, size) } else { size };
        let handed_out =
            outer.may_run_on_main() && asked.as_int().is_none() && (pinned || outer.llvm.yielded.is_none());
        if resized || pinned || handed_out {
            let allocation = self.lay_out(outer, &sorted, asked, align, handed_out);
            for &free in &outer.site.frees {
                self.function[free].operands[..2].copy_from_slice(&[allocation.into(), size]);
                if pinned && outer.may_run_on_main() {
                    self.wait_before(free);
                }
            }
            self.erased.extend(fields[1..].iter().flat_map(|(variable, _)| &variable.site.frees));
        }
    }

    /// Allocates `size` bytes in the place of `outer`, and puts `fields` there one after another.
    ///
    /// `handed_out` says that in SPMD mode thread 0 allocates for the team. LLVM may then forward the call's result
    /// through a stack slot to where it is not defined, and crash. So the address goes through a copy first.
    fn lay_out(&mut self, outer: &Variable, fields: &[&Variable], size: Value, align: u64, handed_out: bool) -> InstId {
        let copy = handed_out.then(|| declare_opaque_copy(self.module, FLAT_SPACE));
        let index = self.module.layout.index_type(FLAT_SPACE);
        let mut call = self.function[outer.site.call].clone();
        call.operands[0] = size;
        let mut builder = self.beside(outer, true);
        let allocation = builder.insert(call);
        let mut base = copy.map_or(allocation, |copy| builder.call(copy, FLAT, &[allocation.into()])).into();
        if align > ALIGN {
            base = align_up(&mut builder, base, index, align);
        }
        let (mut bytes, mut addresses) = (0, Vec::new());
        for field in fields {
            addresses.push((field.site.call, offset(&mut builder, base, index, bytes)));
            bytes = bytes.saturating_add(field.padded_bytes());
        }
        self.replacements.extend(addresses);
        allocation
    }

    /// In SPMD mode thread 0 frees for the team, while the others may still be reading. LLVM guards a volatile load
    /// too, and ends each guard with a barrier. A generic kernel gets none.
    fn wait_before(&mut self, free: InstId) {
        // The separator emits no code, and keeps the load and the free under different guards.
        let (cell, separator) =
            (zero_cell(self.module), self.module.declare_intrinsic(Intrinsic::SideEffect, FLAT_SPACE));
        let mut builder = Builder::before(&mut self.function, free);
        builder.load(Type::I64, cell, VOLATILE);
        builder.call(separator, Type::Void, &[]);
    }

    /// LLVM makes a static buffer only for a size that it knows, so a zero from memory is added.
    fn hidden_size(&mut self, outer: &Variable, size: Value) -> Value {
        let ty = self.module.type_of(&self.function, size);
        let cell = zero_cell(self.module);
        let mut builder = self.beside(outer, false);
        let zero = builder.load(ty, cell, VOLATILE);
        builder.pure(Opcode::Add, Flags::empty(), ty, &[size, zero])
    }

    fn finish(mut self, id: FuncId) {
        self.function.retain(|inst| !self.erased.contains(&inst));
        self.function.replace(&self.replacements);
        if self.function != self.module[id] {
            self.module.functions[id] = Arc::new(self.function);
        }
    }
}

/// `tail` promises that the callee leaves the caller's frame alone. A `musttail` call comes after
/// the frees, so it keeps that promise.
fn clear_tail_markers(function: &mut Function) {
    for inst in &mut function.insts {
        if let Op::Call(call) = &mut inst.op
            && call.tail
            && !call.must_tail
        {
            Arc::make_mut(call).tail = false;
        }
    }
}
