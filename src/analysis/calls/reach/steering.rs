//! The values that can steer a branch or an indirect call. Calls that agree on these share an instance.

use rustc_hash::FxHashSet;

use super::known::is_followed;
use crate::analysis::calls::graph::CallGraph;
use crate::ir::{ConstantKind, FuncId, Inst, Module, Op, Value};

/// Instructions and parameters, each with its function.
pub struct Steering(FxHashSet<(FuncId, Value)>);

impl Steering {
    pub fn new(module: &Module, calls: &CallGraph) -> Self {
        let mut pending = Vec::new();
        for (id, function) in module.definitions() {
            let steers = |inst: &Inst| matches!(inst.op, Op::Br | Op::Switch(_)) || is_indirect(module, inst);
            let operands =
                function.instructions().filter(|(_, inst)| steers(inst)).flat_map(|(_, inst)| &inst.operands);
            pending.extend(operands.map(|&operand| (id, operand)));
        }
        let (mut found, mut returning, mut indirect_targets) =
            (FxHashSet::default(), FxHashSet::default(), calls.unknown_targets());
        while let Some((id, value)) = pending.pop() {
            let is_variable = matches!(value, Value::Inst(_) | Value::Arg(_));
            if !(is_variable && is_followed(module.type_of(&module[id], value)) && found.insert((id, value))) {
                continue;
            }
            if let Value::Arg(index) = value {
                pending.extend(calls.sites(id).iter().filter_map(|site| {
                    Some((site.caller, *module[site.caller][site.inst].arguments().get(index as usize)?))
                }));
            }
            let Some(inst) = module[id].definition(value) else { continue };
            if matches!(inst.op, Op::Pure(_) | Op::Phi | Op::Load(_)) {
                pending.extend(inst.operands.iter().map(|&operand| (id, operand)));
            }
            let unnamed = if is_indirect(module, inst) { std::mem::take(&mut indirect_targets) } else { &[] };
            for callee in unnamed.iter().copied().chain(inst.direct_callee()).filter(|&id| returning.insert(id)) {
                let returns = module[callee].instructions().filter(|(_, inst)| inst.op == Op::Ret);
                pending.extend(returns.flat_map(|(_, inst)| &inst.operands).map(|&operand| (callee, operand)));
            }
        }
        Self(found)
    }

    pub fn contains(&self, function: FuncId, value: Value) -> bool {
        self.0.contains(&(function, value))
    }
}

/// Whether `inst` calls an address, rather than a function by name or inline assembly.
pub fn is_indirect(module: &Module, inst: &Inst) -> bool {
    match inst.callee() {
        None | Some(Value::Function(_)) => false,
        Some(Value::Const(id)) => !matches!(module[id].kind, ConstantKind::InlineAsm(_)),
        Some(_) => true,
    }
}
