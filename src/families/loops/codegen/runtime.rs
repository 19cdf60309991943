//! What new code calls.

use std::sync::Arc;

use crate::engine::options::Options;
use crate::ir::{Contents, FuncId, Function, Global, Intrinsic, Module, Requests, Target, Type, Value};

const BORROW: &str = "eqopt.borrow";
const GIVE_BACK: &str = "eqopt.return";
const PRINT: &str = "dprintf";
const APART: &str = "eqopt.apart";
const ROWS: &str = include_str!("rows.ll");
const FORK: &str = "eqopt.fork";
const THREADS: &str = include_str!("threads.ll");
/// What that calls.
const OPENMP: [&str; 6] =
    ["GOMP_parallel", "omp_get_level", "omp_get_max_threads", "__errno_location", "sched_yield", "getpid"];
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
    pub threads: Option<Threads>,
    pub tracer: Option<Tracer>,
}

/// The functions of `threads.ll`.
#[derive(Clone, Copy)]
pub struct Threads {
    pub fork: FuncId,
    pub start: FuncId,
    pub claim: FuncId,
    pub next: FuncId,
    pub next_row: FuncId,
    pub wait: FuncId,
    pub post: FuncId,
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
    threads: Option<Arc<str>>,
    traces: bool,
}

impl Support {
    pub fn of(module: &Module, options: &Options) -> Self {
        let named = |name| module.function_named(name).map(|id| &module[id]);
        // An earlier run's may since have been made local, and then rewritten for the calls that they had.
        let is_local = |name| named(name).is_some_and(|function| function.linkage.is_local());
        let heap = heap_source(module).filter(|_| !is_local(BORROW) && !is_local(GIVE_BACK));
        let is_flat = module.layout.alloca_space == 0;
        let rows = (is_flat && !is_local(APART)).then(|| Arc::from(ROWS));
        let signature = |function: &Function| (function.variadic, function.params.clone(), function.result);
        // The module may mean something else by the name.
        let traces = options.trace_statements && named(PRINT).is_none_or(|own| signature(own) == signature(&print()));
        // A module that has teams already may have lost some of their functions.
        let has_threads = options.parallel
            && is_flat
            && is_linux(module)
            && named(FORK).is_none()
            && !OPENMP.into_iter().any(|name| defines(module, name));
        let threads = mode_source(module).filter(|_| has_threads).map(|mode| Arc::from([THREADS, mode].concat()));
        Self { alloca_space: module.layout.alloca_space, heap: heap.map(Arc::from), rows, threads, traces }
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
            threads: self
                .threads
                .as_ref()
                .filter(|_| may_call_system(function))
                .map(|library| Threads::request(library, requests)),
            tracer: self.traces.then(|| Tracer::request(requests)),
        }
    }
}

/// Not where that is out of place, or would break a promise of the function's. Freestanding code and kernels are often
/// built for a Linux triple.
fn may_call_system(function: &Function) -> bool {
    !["no-builtins", "noredzone", "memory", "nosync"].into_iter().any(|name| function.attributes.function.has(name))
}

/// A sanitizer keeps its own map of memory.
fn may_map_memory(function: &Function) -> bool {
    may_call_system(function) && !function.attributes.function.0.keys().any(|name| name.starts_with("sanitize_"))
}

fn is_linux(module: &Module) -> bool {
    module.triple.split('-').any(|part| part == "linux") && module.layout.pointer(0).bits == 64
}

/// Whether the module has its own meaning for a name.
fn defines(module: &Module, name: &str) -> bool {
    module.function_named(name).is_some_and(|id| !module[id].is_declaration())
        || module.globals.iter().any(|global| global.name == name)
}

/// How threads get their caller's floating-point mode, on the targets for which that is known here.
fn mode_source(module: &Module) -> Option<&'static str> {
    match Target::of_module(module) {
        Target::X86_64 => Some(include_str!("mode_x86_64.ll")),
        Target::AArch64 => Some(include_str!("mode_aarch64.ll")),
        _ => None,
    }
}

/// `buffers.ll` for a module's system, if that is one whose calls are known here.
fn heap_source(module: &Module) -> Option<String> {
    let (call, [mmap, munmap, madvise]) = match Target::of_module(module) {
        Target::X86_64 if is_linux(module) => (
            r#""syscall", "={rax},{rax},{rdi},{rsi},{rdx},{r10},{r8},{r9},~{rcx},~{r11},~{flags},~{memory}""#,
            ["9", "11", "28"],
        ),
        Target::AArch64 if is_linux(module) => {
            (r#""svc #0", "={x0},{x8},{x0},{x1},{x2},{x3},{x4},{x5},~{memory}""#, ["222", "215", "233"])
        }
        _ => return None,
    };
    let (call, helper) = match module.is_fortran {
        true if ["syscall", "__errno_location"].into_iter().any(|name| defines(module, name)) => return None,
        true => ("call i64 @eqopt.system_call".to_owned(), SYSTEM_CALL),
        false => (format!("call i64 asm sideeffect {call}"), ""),
    };
    Some(
        BUFFERS
            .replace("SYSTEM_CALL", &call)
            .replace("MMAP", mmap)
            .replace("MUNMAP", munmap)
            .replace("MADVISE", madvise)
            + helper,
    )
}

fn print() -> Function {
    Function { variadic: true, ..Function::declaration(PRINT, &[Type::I32, Type::Ptr(0)], Type::I32) }
}

impl Threads {
    fn request(library: &Arc<str>, requests: &mut Requests) -> Self {
        let [pointer, count, flag] = [Type::Ptr(0), Type::I64, Type::I1];
        let mut import =
            |name, params: &[Type], result| requests.import(Function::declaration(name, params, result), library);
        Self {
            fork: import(FORK, &[pointer, pointer, flag], Type::Void),
            start: import("eqopt.team.start", &[pointer, count, count, flag], Type::Void),
            claim: import("eqopt.team.claim", &[pointer], flag),
            next: import("eqopt.team.next", &[pointer, count], count),
            next_row: import("eqopt.front.next", &[pointer, count], count),
            wait: import("eqopt.front.wait", &[pointer, count, count], Type::Void),
            post: import("eqopt.front.post", &[pointer, count, count], Type::Void),
        }
    }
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
