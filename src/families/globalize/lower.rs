//! Building the homes that extraction chose.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::facts::Variable;
use crate::ir::{Builder, Flags, Function, Module, Op, Opcode, Type, Value};

/// Gives each variable a fixed slot in the frame. Removing whole pairs keeps the other frees nested.
pub fn move_to_stack(module: &Module, function: &Function, variables: &[&Variable]) -> Function {
    let (mut function, space) = (function.clone(), module.layout.alloca_space);
    let entry = function.entry();
    let mut builder = Builder::at(&mut function, entry, 0);
    let mut replacements = Vec::new();
    for variable in variables {
        builder.locate_at(variable.site.call);
        let bytes = variable.bytes.expect("the stack is admitted only for a bounded size");
        replacements.push((variable.site.call, Value::from(builder.alloca(bytes, variable.align, space))));
    }
    if space != 0 {
        for (call, slot) in &mut replacements {
            builder.locate_at(*call);
            *slot = builder.pure(Opcode::AddrSpaceCast, Flags::empty(), Type::Ptr(0), &[*slot]);
        }
    }
    let frees: FxHashSet<_> = variables.iter().flat_map(|variable| &variable.site.frees).collect();
    function.retain(|id| !frees.contains(&id));
    function.replace(&replacements);
    clear_tail_markers(&mut function);
    function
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
