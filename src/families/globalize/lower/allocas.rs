//! Turning allocas into runtime allocations.

use std::sync::Arc;

use super::emit::align_up;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::points_to::Place;
use crate::families::globalize::analysis::relocation::Relocation;
use crate::families::globalize::analysis::runtime::{ALIGN, ALLOCATE, FLAT, FREE};
use crate::gpu::FLAT_SPACE;
use crate::ir::{AttributeValue, Builder, Flags, FuncId, Function, Inst, InstId, Module, Op, Opcode, Type, Value};

/// `allocas` are in module order.
pub fn globalize(module: &mut Module, allocas: &[Place]) {
    for group in allocas.chunk_by(|a, b| a.function == b.function) {
        let id = group[0].function;
        let analyses = FunctionAnalyses::new(module, &module[id]);
        let mut relocations = Vec::from_iter(group.iter().filter_map(|place| Relocation::plan(&analyses, place.inst)));
        relocations.sort_by_key(|relocation| relocation.rank);
        let size = module.layout.index_type(FLAT_SPACE);
        let alloc = declare(module, ALLOCATE, &[size], FLAT);
        let free = declare(module, FREE, &[FLAT, size], Type::Void);

        // Nothing is erased until all is built, since one relocation may start where another alloca stands.
        let function = &mut module[id];
        let made = Vec::from_iter(relocations.iter().map(|relocation| allocate(function, relocation, alloc, size)));
        for (relocation, &(site, _)) in relocations.iter().zip(&made).rev() {
            let arguments = [site.into(), function[site].operands[0]];
            for &end in &relocation.ends {
                Builder::before(function, end).call(free, Type::Void, &arguments);
            }
        }
        for (relocation, (_, address)) in relocations.iter().zip(made) {
            let mut replacements = vec![(relocation.alloca, address)];
            replacements.extend(relocation.casts.iter().map(|&cast| (cast, function[cast].operands[0])));
            for &derived in &relocation.addresses {
                let flat = Inst { ty: FLAT, origin: None, ..function[derived].clone() };
                replacements.push((derived, Builder::before(function, derived).insert(flat).into()));
            }
            function.retain(|inst| !relocation.markers.contains(&inst));
            function.replace(&replacements);
        }
    }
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

/// The new site, and the address of the variable within it.
fn allocate(function: &mut Function, relocation: &Relocation, callee: FuncId, size_type: Type) -> (InstId, Value) {
    let alloca = function[relocation.alloca].clone();
    let Relocation { element_bytes: element, align, start, .. } = *relocation;
    let (number, plain) = (|value: u64| Value::int(size_type, value.into()), Flags::empty());
    let padding = align.saturating_sub(ALIGN);
    let mut builder = Builder::before(function, start);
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
    (site, if padding == 0 { site.into() } else { align_up(&mut builder, site.into(), size_type, align) })
}
