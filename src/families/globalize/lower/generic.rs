//! Keeping LLVM from making a kernel SPMD that it would have left generic without these edits.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::families::globalize::analysis::kernels::{KernelId, Kernels};
use crate::families::globalize::analysis::runtime::FLAT;
use crate::families::globalize::analysis::variable::{Side, Variables};
use crate::families::globalize::choose::decision::Assignment;
use crate::families::globalize::choose::home::Home;
use crate::families::globalize::spmd::advice::Advice;
use crate::ir::{AttributeValue, Attributes, Builder, Call, ConstantKind, Inst, Module, Op, Type};

/// Starts each kernel that has to stay generic with an empty piece of assembly. It emits no code, and LLVM, which
/// cannot tell what it does, gives up on SPMD mode.
pub fn keep_generic(
    module: &mut Module,
    variables: &Variables,
    kernels: &Kernels,
    assignment: &Assignment,
    advice: &Advice,
) {
    let (mut changed, mut relieved) = (FxHashSet::<KernelId>::default(), FxHashSet::<KernelId>::default());
    for ((id, variable), decision) in variables.iter_enumerated().zip(&assignment.decisions) {
        let is_copy = module[variable.function].origin != Some(variable.function);
        let is_left =
            decision.is(Home::Runtime) && !decision.must_stay(variable) || assignment.is_shared_by_llvm(variables, id);
        if !variable.is_alloca && (is_copy || !is_left) {
            changed.extend(kernels.reaching(variable.function));
            // An allocation that regions run too holds LLVM back even at the link, which no rehearsal shows.
            if variable.may_run_on_main() && !variable.is_main_only(Side::Whole) && !decision.is_allocated() {
                relieved.extend(kernels.reaching(variable.function));
            }
        }
    }
    for (id, kernel) in kernels.all.iter_enumerated() {
        // The mode can turn on the order of a value's uses, which a rehearsal does not keep. So its word is taken only
        // where the link may yet bring SPMD mode by right.
        let is_at_risk = relieved.contains(&id) || changed.contains(&id) && !kernel.awaits_linking;
        let name = &module[kernel.function].name;
        if !(advice.keeps_generic(name) || advice.is_generic_alone(name) && is_at_risk) {
            continue;
        }
        let assembly = module.add_constant(FLAT, ConstantKind::InlineAsm("".into()));
        let mut attributes = Attributes::default();
        attributes.function.set("llvm.assume", AttributeValue::Text("omp_no_parallelism".into()));
        let call = Op::Call(Arc::new(Call { attributes: Arc::new(attributes), ..Call::default() }));
        let function = &mut module[kernel.function];
        let end = function.terminator(function.entry());
        Builder::before(function, end).insert(Inst::new(call, Type::Void, [assembly]));
    }
}
