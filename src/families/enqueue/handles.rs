//! Runtime handles in LLVM 22's form, in the place of block kernels' addresses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::MARK;
use crate::analysis::calls::graph::is_used_list;
use crate::gpu::GLOBAL_SPACE;
use crate::ir::*;

/// llc exports the globals in this section, and the kernels that are associated with them.
const SECTION: &str = ".amdgpu.kernel.runtime.handle";
const ASSOCIATED: &str = "associated";
/// The kernel's descriptor, then the sizes of its private and group segments.
const FIELDS: [Type; 3] = [Type::Ptr(GLOBAL_SPACE), Type::I32, Type::I32];

pub fn is_handle(global: &Global) -> bool {
    global.section == SECTION
}

/// Gives each block a handle of its own, unless it has one, and makes every use of its address that handle.
pub fn install(module: &mut Module, blocks: &[FuncId]) -> Vec<GlobalId> {
    if blocks.is_empty() {
        return Vec::new();
    }
    // The runtime finds both symbols by name, so LLVM must not have to number them.
    let functions = module.functions().map(|(_, function)| &function.name);
    let mut names: FxHashSet<_> = functions.chain(module.globals.iter().map(|global| &global.name)).cloned().collect();
    let (mut handles, mut replaced, mut kept) = (Vec::new(), FxHashMap::default(), Vec::new());
    for &block in blocks {
        if module[block].name.is_empty() {
            module[block].name = fresh(&mut names, "__amdgpu_enqueued_kernel");
        }
        let handle = existing(module, block).unwrap_or_else(|| {
            let handle = create(module, &fresh(&mut names, &format!("{}.runtime.handle", module[block].name)));
            module[block].metadata.set(ASSOCIATED, MetadataNode::new([Metadata::Value(Value::Global(handle))]));
            kept.extend([Value::Function(block), Value::Global(handle)]);
            handle
        });
        module[block].attributes_mut().function.remove(MARK);
        replaced.insert(Value::Function(block), cast(module, Value::Global(handle), module[block].space));
        handles.push(handle);
    }
    replace_everywhere(module, &replaced);
    keep(module, kept);
    handles
}

fn fresh(names: &mut FxHashSet<String>, wanted: &str) -> String {
    let numbered = (1..).map(|number| format!("{wanted}.{number}"));
    std::iter::once(wanted.to_owned()).chain(numbered).find(|name| names.insert(name.clone())).unwrap_or_default()
}

fn existing(module: &Module, block: FuncId) -> Option<GlobalId> {
    match module[block].metadata.get(ASSOCIATED)?.operands[..] {
        [Metadata::Value(Value::Global(id))] if is_handle(&module[id]) => Some(id),
        _ => None,
    }
}

fn create(module: &mut Module, name: &str) -> GlobalId {
    let ty =
        Type::Other(module.types.push(TypeInfo { shape: Shape::Struct { fields: FIELDS.into() }, size: Some(16) }));
    let initializer = Some(module.add_constant(ty, ConstantKind::Zero));
    // The runtime fills it in, so no load from it may be folded.
    module.globals.push(Global {
        constant: true,
        externally_initialized: true,
        section: SECTION.to_owned(),
        initializer,
        ..Global::variable(name, GLOBAL_SPACE, ty, 8)
    })
}

fn cast(module: &mut Module, symbol: Value, space: u32) -> Value {
    let own = match symbol {
        Value::Global(id) => module[id].space,
        Value::Function(id) => module[id].space,
        _ => space,
    };
    let cast = ConstantKind::Expr(Opcode::AddrSpaceCast, Flags::empty(), vec![symbol]);
    if own == space { symbol } else { module.add_constant(Type::Ptr(space), cast) }
}

/// In code and in initializers. An alias, or an entry in `llvm.used`, still means the kernel itself.
fn replace_everywhere(module: &mut Module, replaced: &FxHashMap<Value, Value>) {
    let mut done = FxHashMap::default();
    let mut replace = |module: &mut Module, old| {
        module.substitute(old, &mut done, |_, symbol| *replaced.get(&symbol).unwrap_or(&symbol), Module::with_operands)
    };
    for id in module.globals.indices() {
        if let Some(old) =
            module[id].initializer.filter(|_| module[id].kind == GlobalKind::Variable && !is_used_list(&module[id]))
        {
            module[id].initializer = Some(replace(module, old));
        }
    }
    for id in module.functions.indices() {
        let function = module.functions[id].clone();
        for (inst, contents) in function.instructions() {
            let data = contents.operands.len() - usize::from(contents.direct_callee().is_some());
            for (index, &old) in contents.operands[..data].iter().enumerate() {
                let new = replace(module, old);
                if new != old {
                    module[id][inst].operands[index] = new;
                }
            }
        }
    }
}

/// Nothing else refers to a block kernel any more, so without `llvm.used` a later pass would delete it.
fn keep(module: &mut Module, symbols: Vec<Value>) {
    let list = module.globals.position(|global| global.name == "llvm.used" && !global.erased).unwrap_or_else(|| {
        let blank = Global::variable("llvm.used", module.layout.globals_space, Type::I8, 8);
        module.globals.push(Global { linkage: Linkage::Appending, section: "llvm.metadata".to_owned(), ..blank })
    });
    let (mut entries, mut element) = (Vec::new(), Type::Ptr(0));
    if let (Some(Value::Const(old)), Type::Other(ty)) = (module[list].initializer, module[list].value_type)
        && let Shape::Array { element: own, .. } = module.types[ty].shape
    {
        (entries, element) = (module[old].operands().to_vec(), own);
    }
    let space = if let Type::Ptr(space) = element { space } else { 0 };
    entries.extend(symbols.into_iter().map(|symbol| cast(module, symbol, space)));
    module[list].value_type = module.array_type(element, entries.len() as u64);
    module[list].initializer = Some(module.add_constant(module[list].value_type, ConstantKind::Aggregate(entries)));
}
