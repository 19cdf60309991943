//! What new code calls.

use std::sync::Arc;

use crate::ir::{Contents, FuncId, Function, Global, Intrinsic, Module, Requests, Target, Type, Value};

const BORROW: &str = "eqopt.borrow";
const GIVE_BACK: &str = "eqopt.return";
const PRINT: &str = "dprintf";
const APART: &str = "eqopt.apart";
const ROWS: &str = include_str!("rows.ll");
const BUFFERS: &str = include_str!("buffers.ll");
const SYSTEM_CALL: &str = include_str!("system_call.ll");

#[derive(Clone)]
pub struct Runtime {
    /// Buffers take stack only while their nest runs.
    pub save_stack: FuncId,
    pub restore_stack: FuncId,
    pub object_size: FuncId,
    pub heap: Option<Heap>,
    /// The test of `rows.ll`.
    pub rows_apart: Option<FuncId>,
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

/// What a module lets new code call.
pub struct Support {
    alloca_space: u32,
    /// The text that defines the heap's functions.
    heap: Option<Arc<str>>,
    rows: Option<Arc<str>>,
    traces: bool,
}

impl Support {
    pub fn of(module: &Module, wants_trace: bool) -> Self {
        let named = |name| module.function_named(name).map(|id| &module[id]);
        // An earlier run's may since have been made local, and then rewritten for the calls that they had.
        let is_local = |name| named(name).is_some_and(|function| function.linkage.is_local());
        let heap = heap_source(module).filter(|_| !is_local(BORROW) && !is_local(GIVE_BACK));
        let is_flat = module.layout.alloca_space == 0;
        let rows = (is_flat && !is_local(APART)).then(|| Arc::from(ROWS));
        let signature = |function: &Function| (function.variadic, function.params.clone(), function.result);
        // The module may mean something else by the name.
        let traces = wants_trace && named(PRINT).is_none_or(|own| signature(own) == signature(&print()));
        Self { alloca_space: module.layout.alloca_space, heap: heap.map(Arc::from), rows, traces }
    }

    pub fn request(&self, function: &Function, requests: &mut Requests) -> Runtime {
        let mut intrinsic = |intrinsic: Intrinsic, space| requests.intrinsic(intrinsic, space);
        Runtime {
            save_stack: intrinsic(Intrinsic::StackSave, self.alloca_space),
            restore_stack: intrinsic(Intrinsic::StackRestore, self.alloca_space),
            object_size: intrinsic(Intrinsic::ObjectSize, 0),
            heap: self.heap.as_ref().filter(|_| may_map_memory(function)).map(|library| Heap {
                borrow: requests.import(Function::declaration(BORROW, &[Type::I64], Type::Ptr(0)), library),
                give_back: requests.import(Function::declaration(GIVE_BACK, &[Type::Ptr(0)], Type::Void), library),
            }),
            rows_apart: self.rows.as_ref().map(|library| {
                let [pointer, count] = [Type::Ptr(0), Type::I64];
                requests
                    .import(Function::declaration(APART, &[pointer, count, count, pointer, pointer], Type::I1), library)
            }),
            tracer: self.traces.then(|| Tracer::request(requests)),
        }
    }
}

/// Not where a system call is out of place, or would break a promise of the function's.
fn may_map_memory(function: &Function) -> bool {
    // Freestanding code and kernels are often built for a Linux triple, and a sanitizer keeps its own map of memory.
    let forbids =
        |name: &str| ["no-builtins", "noredzone", "memory", "nosync"].contains(&name) || name.starts_with("sanitize_");
    !function.attributes.function.0.keys().any(|name| forbids(name))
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
    let is_taken = |name| module.function_named(name).is_some() || module.globals.iter().any(|own| own.name == name);
    let (call, helper) = match module.is_fortran {
        true if ["syscall", "__errno_location"].into_iter().any(is_taken) => return None,
        true => ("call i64 @eqopt.system_call".to_owned(), SYSTEM_CALL),
        false => (format!("call i64 asm sideeffect {call}"), ""),
    };
    Some(BUFFERS.replace("SYSTEM_CALL", &call).replace("MMAP", mmap).replace("MUNMAP", munmap) + helper)
}

fn print() -> Function {
    Function { variadic: true, ..Function::declaration(PRINT, &[Type::I32, Type::Ptr(0)], Type::I32) }
}

impl Tracer {
    fn request(requests: &mut Requests) -> Self {
        let string = |text: &str| {
            let template = Global { constant: true, ..Global::variable("trace.format", 0, Type::I8, 1) };
            Value::Global(requests.global(template, Contents::Bytes(text.bytes().chain([0]).collect())))
        };
        let [name, first, later, close, integer, float, pointer, newline] =
            ["S%lld(", "%lld", ",%lld", ")", " %lld", " %.17g", " %p", "\n"].map(string);
        Self {
            print: requests.function(print()),
            name,
            counters: [first, later],
            close,
            integer,
            float,
            pointer,
            newline,
        }
    }
}
