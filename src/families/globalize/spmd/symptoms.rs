//! What a module that LLVM has optimized shows of its [false deductions](super::fences::Deduction).

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::origins::origins;
use crate::analysis::walk::reachable;
use crate::families::globalize::analysis::kernels::shared_globals;
use crate::families::globalize::analysis::runtime::{DeviceRuntime, FLAT};
use crate::ir::{FuncId, Function, Inst, Module, Op, Type, Value};

/// Ends the name of the copy that `openmp-opt` makes of an exported function.
const INTERNALIZED: &str = ".internalized";
/// A rehearsal declares a function with this before the name of each whose `tail` call was handed an alloca.
const TAIL_CALLEE: &str = "eqopt.tail.";

/// Names of functions.
#[derive(Clone, Default)]
pub struct Symptoms {
    defined: BTreeSet<String>,
    denies_capture: BTreeSet<String>,
    denies_buffer: BTreeSet<String>,
    denies_stack: BTreeSet<String>,
}

impl Symptoms {
    pub fn read(runtime: &DeviceRuntime<'_>) -> Self {
        let module = runtime.module;
        let source = |function: &Function| function.name.trim_end_matches(INTERNALIZED).to_owned();
        let kept = kept_parameters(runtime).into_iter();
        let denied = kept.filter(|&(id, position)| module[id].attributes.param(position).captures_nothing());
        let functions = || module.definitions().map(|(_, function)| function);
        Self {
            defined: functions().map(|function| function.name.clone()).collect(),
            denies_capture: denied.map(|(id, _)| source(&module[id])).collect(),
            denies_buffer: functions().filter(|function| denies_buffer(module, function)).map(source).collect(),
            denies_stack: module
                .functions
                .iter()
                .filter_map(|it| Some(source(it).strip_prefix(TAIL_CALLEE)?.to_owned()))
                .collect(),
        }
    }

    /// Whether a function of the input came out with a parameter that it keeps and that is marked as not captured.
    pub fn denies_capture(&self, function: &Function) -> bool {
        self.denies_capture.contains(&function.name)
    }

    /// Whether a `tail` call came to hand a function of the input its caller's stack.
    pub fn denies_stack(&self, function: &Function) -> bool {
        self.denies_stack.contains(&function.name)
    }

    /// A function that seems to write nothing is dropped, and the evidence with it.
    pub fn may_deny_buffer(&self, function: &Function) -> bool {
        let suffix = if function.linkage.is_local() { "" } else { INTERNALIZED };
        let is_dropped = is_never_inlined(function) && !self.defined.contains(&format!("{}{suffix}", function.name));
        let writes = |it: &Inst| it.address().is_some() && !matches!(it.op, Op::Load(_)) || it.as_call().is_some();
        self.denies_buffer.contains(&function.name) || is_dropped && function.instructions().any(|(_, it)| writes(it))
    }
}

pub fn is_never_inlined(function: &Function) -> bool {
    function.attributes.function.has("noinline")
}

/// Whether `function` does more with a shared variable than its `memory` attribute allows.
fn denies_buffer(module: &Module, function: &Function) -> bool {
    let allowed = function.attributes.function.memory().on_globals();
    let mut used = Vec::new();
    for (_, inst) in function.instructions() {
        if allowed.is_none() {
            used.extend(&inst.operands);
        } else if allowed.only_reads() {
            let effects = module.effects(function, inst);
            let written = effects.locations().iter().filter(|location| location.writes);
            used.extend(written.flat_map(|location| origins(module, function, location.address)));
        }
    }
    !shared_globals(module, used).is_empty()
}

/// The parameters that a function, or one that it calls, stores in memory other than its own variables.
pub fn kept_parameters(runtime: &DeviceRuntime<'_>) -> FxHashSet<(FuncId, usize)> {
    let module = runtime.module;
    let mut stored = Vec::new();
    // By parameter, the callers' parameters that are passed to it.
    let mut passed: FxHashMap<(FuncId, usize), Vec<(FuncId, usize)>> = FxHashMap::default();
    for (id, function) in module.definitions() {
        if !function.params.iter().any(|ty| matches!(ty, Type::Ptr(_))) {
            continue;
        }
        let is_flat = |value| module.type_of(function, value) == FLAT;
        let parameter = |origin| if let Value::Arg(index) = origin { Some((id, index as usize)) } else { None };
        let parameters = |pointer| origins(module, function, pointer).filter_map(parameter);
        let is_own = |holder| {
            function.definition(holder).is_some_and(|it| matches!(it.op, Op::Alloca { .. }) || runtime.allocates(it))
        };
        for (_, inst) in function.instructions() {
            if let (Op::Store(_), &[value, address]) = (&inst.op, &inst.operands[..]) {
                if is_flat(value) && !origins(module, function, address).all(is_own) {
                    stored.extend(parameters(value));
                }
            } else if let Some(callee) = inst.direct_callee().filter(|&callee| !module[callee].is_declaration()) {
                for (position, &argument) in inst.arguments().iter().enumerate().filter(|&(_, &it)| is_flat(it)) {
                    passed.entry((callee, position)).or_default().extend(parameters(argument));
                }
            }
        }
    }
    reachable(stored, |parameter| passed.get(&parameter).into_iter().flatten().copied()).into_iter().collect()
}
