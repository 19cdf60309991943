//! What new code calls. Functions are optimized side by side and cannot add to the module, so these come first.

use crate::ir::{ConstantKind, FuncId, Global, Module, Type, Value};

#[derive(Clone)]
pub struct Runtime {
    /// Buffers take stack only while their nest runs.
    pub save_stack: FuncId,
    pub restore_stack: FuncId,
    pub tracer: Option<Tracer>,
}

/// `dprintf`, and formats for the pieces of a line such as `S2(0,1) 2.5`.
#[derive(Clone)]
pub struct Tracer {
    pub print: FuncId,
    pub name: Value,
    /// The first counter, and each later one.
    pub counters: [Value; 2],
    pub close: Value,
    pub integer: Value,
    pub float: Value,
    pub pointer: Value,
    pub newline: Value,
}

impl Runtime {
    pub fn declare(module: &mut Module, traced: bool) -> Self {
        let space = module.layout.alloca_space;
        Self {
            save_stack: module.declare(&format!("llvm.stacksave.p{space}"), &[], Type::Ptr(space)),
            restore_stack: module.declare(&format!("llvm.stackrestore.p{space}"), &[Type::Ptr(space)], Type::Void),
            tracer: traced.then(|| Tracer::declare(module)).flatten(),
        }
    }

    /// Takes back the declarations after the first `count` functions, unless something needs them.
    pub fn withdraw(&self, module: &mut Module, count: usize, changed: impl IntoIterator<Item = FuncId>) {
        let saves =
            |id: FuncId| module[id].instructions().any(|(_, inst)| inst.direct_callee() == Some(self.save_stack));
        if self.tracer.is_none() && !changed.into_iter().any(saves) {
            module.functions.truncate(count);
        }
    }
}

impl Tracer {
    /// `None` if the module means something else by `dprintf`.
    fn declare(module: &mut Module) -> Option<Self> {
        let (params, count) = ([Type::I32, Type::Ptr(0)], module.functions.len());
        let print = module.declare("dprintf", &params, Type::I32);
        if print.index() >= count {
            module[print].variadic = true;
        }
        (module[print].variadic && module[print].params == params && module[print].result == Type::I32).then_some(())?;
        let [name, first, later, close, integer, float, pointer, newline] =
            ["S%lld(", "%lld", ",%lld", ")", " %lld", " %.17g", " %p", "\n"].map(|text| string(module, text));
        Some(Self { print, name, counters: [first, later], close, integer, float, pointer, newline })
    }
}

fn string(module: &mut Module, text: &str) -> Value {
    let bytes: Vec<_> = text.bytes().chain([0]).map(|byte| Value::int(Type::I8, byte.into())).collect();
    let ty = module.array_type(Type::I8, bytes.len() as u64);
    let initializer = Some(module.add_constant(ty, ConstantKind::Aggregate(bytes)));
    Value::Global(module.globals.push(Global {
        constant: true,
        initializer,
        ..Global::variable("trace.format", 0, ty, 1)
    }))
}
