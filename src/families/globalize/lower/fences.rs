//! Building the [fences](crate::families::globalize::spmd::fences). All but a volatile store leave no code.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::emit::VOLATILE;
use crate::families::globalize::spmd::fences::{Deduction, Fence};
use crate::gpu::FLAT_SPACE;
use crate::ir::{Builder, ConstantKind, Flags, Intrinsic, Literal, Module, Op, Opcode, Type, Value};

pub fn build(module: &mut Module, fences: &BTreeSet<Fence>) {
    for &Fence { place, position, against } in fences {
        let value = module[place].operands[position];
        let ty = module.type_of(&module[place.function], value);
        module[place].operands[position] = match against {
            // LLVM now sees two possible results. The back end drops the annotation, and folds the choice.
            Deduction::InnerResult => {
                let (annotation, null) =
                    (module.declare_intrinsic(Intrinsic::Annotation, FLAT_SPACE), Value::null(FLAT_SPACE));
                let arguments = [Value::int(Type::I1, 1), null, null, Value::int(Type::I32, 0)];
                let promises = &module[place.function].attributes.result;
                let other = match ty {
                    // LLVM would rule null out.
                    _ if promises.has("nonnull") || promises.has("dereferenceable") => {
                        let one = vec![Value::int(Type::I64, 1)];
                        module.add_constant(ty, ConstantKind::Expr(Opcode::IntToPtr, Flags::empty(), one))
                    }
                    Type::Other(_) => module.add_constant(ty, ConstantKind::Zero),
                    _ => Value::Literal(Literal::new(ty, 0)),
                };
                let function = &mut module[place.function];
                let user = &function[place.inst];
                let next = if user.op == Op::Phi { function.terminator(user.blocks[position]) } else { place.inst };
                let mut builder = Builder::before(function, next);
                let always = builder.call(annotation, Type::I1, &arguments).into();
                builder.pure(Opcode::Select, Flags::empty(), ty, &[always, value, other])
            }
            Deduction::LateConstant => {
                let copy = module.declare_intrinsic(Intrinsic::LaunderInvariantGroup, FLAT_SPACE);
                Builder::before(&mut module[place.function], place.inst).call(copy, ty, &[value]).into()
            }
            // A copy that nothing loads is a capture for later passes, but no obstacle to the stack for `openmp-opt`.
            Deduction::KeptAddress => {
                let bytes = module.size_of(ty).unwrap_or_default().max(VOLATILE.align);
                let space = module.layout.alloca_space;
                let function = &mut module[place.function];
                let slot = Builder::at(function, function.entry(), 0).alloca(bytes, VOLATILE.align, space);
                Builder::before(function, place.inst).store(value, slot.into(), VOLATILE);
                value
            }
            Deduction::TailCall => {
                if let Op::Call(call) = &mut module[place].op {
                    let call = Arc::make_mut(call);
                    (call.tail, call.no_tail) = (false, true);
                }
                value
            }
        };
    }
}
