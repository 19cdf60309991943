//! Keeping `openmp-opt` from three false deductions, which it makes with or without eqopt.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::SHARED_SPACE;
use super::advice::{Advice, Names};
use super::forecast::Fate;
use super::kernels::Kernels;
use super::lower::{VOLATILE, declare_opaque_copy};
use super::runtime::{DeviceRuntime, Threads};
use crate::analysis::calls::graph::symbols_in;
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::memory::points_to::{Object, Place, PointerFlow};
use crate::analysis::uses::Uses;
use crate::engine::context::Context;
use crate::ir::{
    Builder, ConstantKind, Flags, FuncId, Function, Inst, InstId, Literal, Module, Op, Opcode, Type, Value,
};

/// Ends the name of the copy that `openmp-opt` makes of an exported function.
const INTERNALIZED: &str = ".internalized";
/// The bits of the `memory` attribute that cover globals.
const OTHER_MEMORY: u64 = 0b11 << 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// It takes what a recursive call returns for the caller's own value of the same instruction.
    InnerResult,
    /// It marks a parameter as not captured if it sees all loads of the stored copy. Later passes do not see them.
    KeptAddress,
    /// It puts a shared buffer in the place of a parameter, and leaves the callee marked as touching only arguments.
    LateConstant,
}

/// An operand that needs protection.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence {
    pub place: Place,
    position: usize,
    pub fault: Fault,
}

/// What the functions of a module that LLVM has optimized show of these faults.
#[derive(Clone, Default)]
pub struct Symptoms {
    defined: Names,
    denies_capture: Names,
    denies_buffer: Names,
}

impl Symptoms {
    pub fn read(module: &Module) -> Self {
        let source = |function: &Function| function.name.trim_end_matches(INTERNALIZED).to_owned();
        let kept = kept_parameters(module).into_iter();
        let denied = kept.filter(|&(id, position)| module[id].attributes.param(position).captures_nothing());
        let denies_buffer = |function: &&Function| {
            let operands = function.instructions().flat_map(|(_, inst)| &inst.operands).copied();
            let is_buffer = |symbol| matches!(symbol, Value::Global(id) if module[id].space == SHARED_SPACE);
            function.attributes.function.number("memory").is_some_and(|effects| effects & OTHER_MEMORY == 0)
                && symbols_in(module, operands).into_iter().any(is_buffer)
        };
        let functions = || module.definitions().map(|(_, function)| function);
        Self {
            defined: functions().map(|function| function.name.clone()).collect(),
            denies_capture: denied.map(|(id, _)| source(&module[id])).collect(),
            denies_buffer: functions().filter(denies_buffer).map(source).collect(),
        }
    }

    /// A function that seems to write nothing is dropped, and the evidence with it.
    fn may_deny_buffer(&self, function: &Function) -> bool {
        let suffix = if function.linkage.is_local() { "" } else { INTERNALIZED };
        let is_dropped = is_never_inlined(function) && !self.defined.contains(&format!("{}{suffix}", function.name));
        let writes = |it: &Inst| it.address().is_some() && !matches!(it.op, Op::Load(_)) || it.as_call().is_some();
        self.denies_buffer.contains(&function.name) || is_dropped && function.instructions().any(|(_, it)| writes(it))
    }
}

/// Without `symptoms`, every function that is never inlined is suspect.
pub fn find(module: &Module, context: &Context<'_>, advice: &Advice, symptoms: Option<&Symptoms>) -> BTreeSet<Fence> {
    let mut fences = BTreeSet::new();
    let Some(runtime) = DeviceRuntime::of(module) else { return fences };
    let Some(flow) = PointerFlow::new(module, &runtime) else { return fences };
    let (kernels, kept) = (Kernels::new(module, &runtime, &flow), kept_parameters(module));
    for (id, function) in module.definitions().filter(|&(id, _)| context.selects(module, id)) {
        let fence = |inst, position, fault| Fence { place: Place { function: id, inst }, position, fault };
        fences.extend(doubtful_returns(module, &kernels, &flow, id).iter().map(|&it| fence(it, 0, Fault::InnerResult)));
        for (call, inst) in function.instructions() {
            let Some(target) = inst.direct_callee().filter(|&target| !module[target].is_declaration()) else {
                continue;
            };
            let callee = &module[target];
            let denies_capture =
                symptoms.map_or(is_never_inlined(callee), |it| it.denies_capture.contains(&callee.name));
            let denies_buffer = symptoms.is_some_and(|symptoms| symptoms.may_deny_buffer(callee));
            for (position, &argument) in inst.arguments().iter().enumerate() {
                let is_buffer = |object: &Object| matches!(*object, Object::Local(site) if advice.fate(module, &kernels, site) == Fate::Shared);
                if denies_capture && kept.contains(&(target, position)) && !is_shown(function, argument) {
                    fences.insert(fence(call, position, Fault::KeptAddress));
                } else if denies_buffer && module.type_of(function, argument) == Type::Ptr(0) {
                    // Hiding any other address could keep its variable off the stack.
                    let objects = pointees(&flow, id, argument);
                    if !objects.is_empty() && objects.iter().all(is_buffer) && !is_hidden(module, function, argument) {
                        fences.insert(fence(call, position, Fault::LateConstant));
                    }
                }
            }
        }
    }
    fences
}

pub fn build(module: &mut Module, fences: &BTreeSet<Fence>) {
    for &Fence { place: Place { function, inst }, position, fault } in fences {
        let value = module[function][inst].operands[position];
        let ty = module.type_of(&module[function], value);
        module[function][inst].operands[position] = match fault {
            // LLVM now sees two possible results. The back end drops the annotation, and folds the choice.
            Fault::InnerResult => {
                let params = [Type::I1, Type::Ptr(0), Type::Ptr(0), Type::I32];
                let annotation = module.declare("llvm.annotation.i1.p0", &params, Type::I1);
                let arguments = [Value::int(Type::I1, 1), Value::null(0), Value::null(0), Value::int(Type::I32, 0)];
                let zero = match ty {
                    Type::Other(_) => module.add_constant(ty, ConstantKind::Zero),
                    _ => Value::Literal(Literal::new(ty, 0)),
                };
                let mut builder = Builder::before(&mut module[function], inst);
                let always = builder.call(annotation, Type::I1, &arguments).into();
                builder.pure(Opcode::Select, Flags::empty(), ty, &[always, value, zero])
            }
            // A copy that nothing loads is a capture for later passes, but no obstacle to the stack for `openmp-opt`.
            Fault::KeptAddress => {
                let (space, entry) = (module.layout.alloca_space, module[function].entry());
                let slot = Builder::at(&mut module[function], entry, 0).alloca(VOLATILE.align, VOLATILE.align, space);
                let store = Inst::new(Op::Store(VOLATILE), Type::Void, [value, slot.into()]);
                Builder::before(&mut module[function], inst).insert(store);
                value
            }
            Fault::LateConstant => {
                let copy = declare_opaque_copy(module, 0);
                Builder::before(&mut module[function], inst).call(copy, ty, &[value]).into()
            }
        };
    }
}

fn is_never_inlined(function: &Function) -> bool {
    function.attributes.function.has("noinline")
}

/// Whether a fence already stores `address`.
fn is_shown(function: &Function, address: Value) -> bool {
    function.instructions().any(|(_, inst)| inst.op == Op::Store(VOLATILE) && inst.operands[0] == address)
}

/// Whether `value` comes straight from one of the intrinsics that fences are made of.
fn is_hidden(module: &Module, function: &Function, value: Value) -> bool {
    let name = function.definition(value).and_then(|inst| module.callee_name(inst)).unwrap_or_default();
    name.starts_with("llvm.launder.") || name.starts_with("llvm.annotation.")
}

fn pointees(flow: &PointerFlow<Threads>, function: FuncId, pointer: Value) -> Vec<Object> {
    let instances = flow.instances().iter().filter(|instance| instance.function == function);
    instances.flat_map(|instance| flow.points_to(instance, pointer)).map(|id| flow.object(id)).collect()
}

/// The returns of a value that may exist already when the function uses the result of calling itself.
fn doubtful_returns(module: &Module, kernels: &Kernels, flow: &PointerFlow<Threads>, id: FuncId) -> Vec<InstId> {
    let function = &module[id];
    let has_must_tail = || function.instructions().any(|(_, inst)| inst.as_call().is_some_and(|call| call.must_tail));
    if function.result == Type::Void || !kernels.is_deep(id) || has_must_tail() {
        return Vec::new();
    }
    let (uses, dominators) = (Uses::new(function), Dominators::new(&Cfg::new(function)));
    let recurs = |&inst: &InstId| {
        let targets = kernels.targets(Place { function: id, inst }).iter().copied();
        !uses.of(inst.into()).is_empty() && kernels.reachable(targets).contains(&id)
    };
    let mut pending = Vec::from_iter(function.instructions().map(|(inst, _)| inst).filter(recurs));
    let (calls, mut derived) =
        (Vec::from_iter(pending.iter().filter_map(|&it| uses.position(it))), FxHashSet::default());
    if calls.is_empty() {
        return Vec::new();
    }
    while let Some(inst) = pending.pop() {
        pending.extend(uses.of(inst.into()).iter().map(|used| used.user).filter(|&user| derived.insert(user)));
    }
    let is_early = |inst: InstId| {
        // A load from a local may be forwarded from anywhere.
        let read = function[inst].address().map(|address| pointees(flow, id, address)).unwrap_or_default();
        let precedes = |(block, index), &(other, call): &(_, usize)| {
            if block == other { index < call } else { dominators.dominates(block, other) }
        };
        read.iter().any(|object| matches!(object, Object::Local(_)))
            || uses.position(inst).is_some_and(|position| calls.iter().any(|call| precedes(position, call)))
    };
    let is_doubtful = |(ret, inst): &(InstId, &Inst)| {
        let (mut pending, mut seen) = (inst.operands.to_vec(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            let Some(source) = value.as_inst().filter(|&source| seen.insert(source)) else { continue };
            match (&function[source].op, &function[source].operands[..]) {
                (Op::Pure(Opcode::Select), &[choice, ..]) if is_hidden(module, function, choice) => {}
                // A result that owes nothing to the calls may yet be merged with a value that precedes them.
                _ if !derived.contains(ret) || is_early(source) => return true,
                (Op::Pure(Opcode::Select), [_, choices @ ..]) | (Op::Phi, choices) => pending.extend(choices),
                _ => {}
            }
        }
        false
    };
    function.instructions().filter(|(_, inst)| inst.op == Op::Ret).filter(is_doubtful).map(|(id, _)| id).collect()
}

/// The parameters that a function, or one that it calls, stores in memory other than its own variables.
fn kept_parameters(module: &Module) -> BTreeSet<(FuncId, usize)> {
    let mut kept = BTreeSet::new();
    loop {
        let known = kept.len();
        for (id, function) in module.definitions() {
            for (_, inst) in function.instructions() {
                for (position, &operand) in inst.operands.iter().enumerate() {
                    let Value::Arg(index) = base(function, operand) else { continue };
                    let keeps = match inst.op {
                        Op::Store(_) if position == 0 => {
                            let holder = function.definition(base(function, inst.operands[1]));
                            !holder.is_some_and(|it| matches!(it.op, Op::Alloca { .. } | Op::Call(_)))
                        }
                        _ => inst.direct_callee().is_some_and(|callee| kept.contains(&(callee, position))),
                    };
                    if keeps && module.type_of(function, operand) == Type::Ptr(0) {
                        kept.insert((id, index as usize));
                    }
                }
            }
        }
        if kept.len() == known {
            return kept;
        }
    }
}

/// What `address` is an offset from. The walk is bounded, since in dead code an instruction may use itself.
fn base(function: &Function, address: Value) -> Value {
    let step = |&value: &Value| {
        let inst = function.definition(value)?;
        matches!(inst.opcode()?, Opcode::Gep | Opcode::AddrSpaceCast).then(|| inst.operands[0])
    };
    std::iter::successors(Some(address), step).take(function.insts.len() + 1).last().unwrap_or(address)
}
