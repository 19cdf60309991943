//! What new code calls. Functions are optimized side by side and cannot add to the module, so these come first.

use std::collections::BTreeSet;

use crate::cost::Target;
use crate::ir::{ConstantKind, FuncId, Function, Global, Module, Type, Value};

const BUFFERS: &str = include_str!("buffers.ll");

#[derive(Clone)]
pub struct Runtime {
    /// Buffers take stack only while their nest runs.
    pub save_stack: FuncId,
    pub restore_stack: FuncId,
    pub object_size: FuncId,
    heap: Option<Heap>,
    pub tracer: Option<Tracer>,
}

/// The functions of `buffers.ll`.
#[derive(Clone, Copy)]
pub struct Heap {
    pub borrow: FuncId,
    pub give_back: FuncId,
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
            object_size: module.declare(
                "llvm.objectsize.i64.p0",
                &[Type::Ptr(0), Type::I1, Type::I1, Type::I1],
                Type::I64,
            ),
            heap: Heap::declare(module),
            tracer: traced.then(|| Tracer::declare(module)).flatten(),
        }
    }

    /// `None` where a system call is out of place, or would break a promise of the function's.
    pub fn heap_for(&self, function: &Function) -> Option<Heap> {
        let attributes = &function.attributes.function;
        // Freestanding code and kernels are often built for a Linux triple, and a sanitizer keeps its own map of memory.
        let forbids = |name: &str| {
            ["no-builtins", "noredzone", "memory", "nosync"].contains(&name) || name.starts_with("sanitize_")
        };
        self.heap.filter(|_| !attributes.0.keys().any(|name| forbids(name)))
    }

    /// Takes back the declarations after the first `count` functions that nothing needs, and defines the others.
    pub fn finish(&self, module: &mut Module, count: usize, changed: &[FuncId]) {
        let calls =
            changed.iter().flat_map(|&id| module[id].instructions()).filter_map(|(_, inst)| inst.direct_callee());
        let called: BTreeSet<_> = calls.filter(|callee| callee.index() >= count).collect();
        if self.heap.is_some_and(|heap| called.contains(&heap.borrow)) {
            module.libraries.extend(heap_source(module));
        }
        if called.is_empty() {
            module.functions.truncate(count);
        }
        for id in module.functions.indices().skip(count).filter(|id| !called.contains(id)) {
            module[id].erased = true;
        }
    }
}

impl Heap {
    fn declare(module: &mut Module) -> Option<Self> {
        let [borrow, give_back] = ["eqopt.borrow", "eqopt.return"];
        // An earlier run's may since have been made local, and then rewritten for the calls that they had.
        let is_local = |name| module.function_named(name).is_some_and(|id| module[id].linkage.is_local());
        (heap_source(module).is_some() && !is_local(borrow) && !is_local(give_back)).then(|| Self {
            borrow: module.declare(borrow, &[Type::I64], Type::Ptr(0)),
            give_back: module.declare(give_back, &[Type::Ptr(0)], Type::Void),
        })
    }
}

/// `buffers.ll` for a module's system, if that is one whose calls are known here.
fn heap_source(module: &Module) -> Option<String> {
    let is_linux = module.triple.split('-').any(|part| part == "linux") && module.layout.pointer(0).bits == 64;
    let (call, mmap, munmap) = match Target::of_module(module) {
        Target::X86_64 if is_linux => (
            r#""syscall", "={rax},{rax},{rdi},{rsi},{rdx},{r10},{r8},{r9},~{rcx},~{r11},~{flags},~{memory}""#,
            "9",
            "11",
        ),
        Target::AArch64 if is_linux => {
            (r#""svc #0", "={x0},{x8},{x0},{x1},{x2},{x3},{x4},{x5},~{memory}""#, "222", "215")
        }
        _ => return None,
    };
    let call = format!("call i64 asm sideeffect {call}");
    Some(BUFFERS.replace("SYSTEM_CALL", &call).replace("MMAP", mmap).replace("MUNMAP", munmap))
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
