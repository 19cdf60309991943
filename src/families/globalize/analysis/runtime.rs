//! What the calls of LLVM 22's OpenMP device runtime mean.
//!
//! A call is understood only in the shape that clang gives it. Any other is left to the pointer
//! analysis as a call of unknown code, so whatever it is handed escapes.

use rustc_hash::FxHashMap;

use crate::analysis::calls::graph::is_kernel;
use crate::analysis::memory::points_to::{Argument, Effect, Runtime};
use crate::analysis::values::implied::{Comparison, Form, implied};
use crate::gpu::FLAT_SPACE;
use crate::gpu::environment::{Mode, configuration};
use crate::ir::{BlockId, FuncId, Function, Inst, InstId, IntPredicate, Intrinsic, Module, Op, Target, Type, Value};

/// The only kind of pointer that the runtime takes and gives.
pub const FLAT: Type = Type::Ptr(FLAT_SPACE);

pub const ALLOCATE: &str = "__kmpc_alloc_shared";
pub const FREE: &str = "__kmpc_free_shared";
pub const KERNEL_START: &str = "__kmpc_target_init";
pub const KERNEL_END: &str = "__kmpc_target_deinit";
/// Tells a worker where the slots of its region are.
pub const FETCH_SLOTS: &str = "__kmpc_get_shared_variables";
/// How the names start of the calls that give a thread its part of a statically scheduled loop.
pub const STATIC_LOOP: &str = "__kmpc_for_static_init";
/// Functions without parameters that return an `i32`: how many regions the caller is in, and its hardware id.
pub const LEVEL: &str = "omp_get_level";
pub const THREAD_ID: &str = "__kmpc_get_hardware_thread_id_in_block";

/// The least alignment of what the runtime allocates.
pub const ALIGN: u64 = 16;

/// Positions among the arguments of the call that starts a region.
pub const CONDITION: usize = 2;
pub const THREADS: usize = 3;
pub const BODY: usize = 5;
pub const WRAPPER: usize = 6;
pub const SLOTS: usize = 7;
pub const SLOT_COUNT: usize = 8;
/// The parameter of an outlined function that gets the first slot.
pub const FIRST_SLOT: usize = 2;

/// Which threads run a piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Threads {
    /// The main thread of a generic kernel, outside any region.
    Main,
    /// Every thread of an SPMD kernel, outside any region.
    All,
    /// Threads in a parallel region, where a further region is serialized.
    InRegion,
    /// Any of these.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Entry {
    Allocate,
    Free,
    KernelStart,
    Parallel,
    /// Writes loop bounds through its arguments.
    Schedule,
    ReduceThreads,
    ReduceTeams,
}

/// A call of the runtime.
pub enum RuntimeCall {
    Allocate {
        size: Value,
    },
    Free {
        pointer: Value,
        size: Value,
    },
    KernelStart(Threads),
    Parallel(Region),
    Schedule,
    /// Calls each function in the calling thread.
    Reduce(Vec<(Value, Vec<Argument>)>),
    UnknownShape,
}

pub struct Region {
    pub body: FuncId,
    /// The array of captured values.
    pub slots: Value,
    pub slot_count: u32,
    /// Its `if` clause is false.
    serial: bool,
    /// Its `if` clause is true, so at the top level the team meets at its start and at its end.
    pub forks: bool,
}

impl Region {
    /// Whether threads other than the caller may be handed the captured values.
    pub fn shares_slots(&self, callers: Threads) -> bool {
        !self.serial && matches!(callers, Threads::Main | Threads::Unknown)
    }
}

pub struct DeviceRuntime<'m> {
    pub module: &'m Module,
    /// With the parameters that each must have: `p` for a pointer, `i` for an integer.
    entries: FxHashMap<FuncId, (Entry, &'static str)>,
}

impl<'m> DeviceRuntime<'m> {
    /// `None` unless the module is OpenMP code for a GPU.
    pub fn of(module: &'m Module) -> Option<Self> {
        if !Target::of_module(module).is_gpu() {
            return None;
        }
        [ALLOCATE, KERNEL_START, "__kmpc_parallel_60"].iter().find_map(|name| module.function_named(name))?;
        // Once the runtime is linked, parts of it may be inlined, and its code speaks for itself.
        let entries = module.functions().filter_map(|(id, function)| {
            let (entry, params) = entry_named(&function.name)?;
            (function.is_declaration() || matches!(entry, Entry::Allocate | Entry::Free))
                .then_some((id, (entry, params)))
        });
        Some(Self { module, entries: entries.collect() })
    }

    /// `None` for anything but a call of one of the functions described here.
    pub fn classify(&self, inst: &Inst) -> Option<RuntimeCall> {
        let callee = inst.direct_callee()?;
        let &(entry, params) = self.entries.get(&callee)?;
        let (declared, arguments) = (&self.module[callee].params, inst.arguments());
        let fits = |(letter, ty): (char, &Type)| matches!((letter, ty), ('p', &FLAT) | ('i', Type::Int(_)));
        let plain = inst.blocks.is_empty() && inst.operands.len() == arguments.len() + 1;
        let matches = [declared.len(), arguments.len()] == [params.len(); 2] && params.chars().zip(declared).all(fits);
        Some((plain && matches).then(|| self.decode(entry, inst)).flatten().unwrap_or(RuntimeCall::UnknownShape))
    }

    /// Whether `inst` starts a kernel that is not known to be SPMD, whether or not the runtime is linked.
    pub fn may_start_generic(&self, inst: &Inst) -> bool {
        let threads = || self.threads_of_environment(*inst.arguments().first()?);
        self.module.callee_name(inst) == Some(KERNEL_START) && matches!(threads(), None | Some(Threads::Main))
    }

    pub fn allocates(&self, inst: &Inst) -> bool {
        matches!(self.classify(inst), Some(RuntimeCall::Allocate { .. }))
    }

    pub fn frees(&self, inst: &Inst) -> bool {
        matches!(self.classify(inst), Some(RuntimeCall::Free { .. }))
    }

    pub fn region_of(&self, inst: &Inst) -> Option<Region> {
        if let RuntimeCall::Parallel(region) = self.classify(inst)? { Some(region) } else { None }
    }

    /// Whether a call of `name`, which is [`LEVEL`] or [`THREAD_ID`], would reach the runtime's function.
    pub fn offers(&self, name: &str) -> bool {
        let known = self.module.function_named(name).map(|id| &self.module[id]);
        known.is_none_or(|function| {
            function.is_declaration() && function.params.is_empty() && function.result == Type::I32
        })
    }

    /// One more than the greatest hardware id in a team of `kernel`. A generic one has an extra warp.
    pub fn most_threads(&self, kernel: FuncId) -> Option<u64> {
        let (threads, environment) = self.start(kernel)?;
        let most =
            u64::try_from(configuration(self.module, environment)?[4].as_int()?).ok().filter(|&most| most > 0)?;
        let warp = if Target::of_module(self.module) == Target::AmdGpu { 64 } else { 32 };
        Some(if threads == Threads::All { most } else { most + warp })
    }

    /// The threads that run the body of `function` if it is a kernel, and its environment.
    fn start(&self, function: FuncId) -> Option<(Threads, Value)> {
        let kernel = Some(&self.module[function]).filter(|function| is_kernel(function))?;
        // With debug info, clang moves the body of a kernel to a function that the kernel only calls.
        let callees = kernel.instructions().filter_map(|(_, inst)| inst.direct_callee());
        let bodies = callees.map(|id| &self.module[id]).filter(|body| body.linkage.is_local());
        std::iter::once(kernel).chain(bodies).flat_map(Function::instructions).find_map(|(_, inst)| {
            if let RuntimeCall::KernelStart(threads) = self.classify(inst)? {
                Some((threads, inst.arguments()[0]))
            } else {
                None
            }
        })
    }

    fn decode(&self, entry: Entry, inst: &Inst) -> Option<RuntimeCall> {
        let arguments = inst.arguments();
        // The functions that combine lanes and warps take the list of private copies first.
        let within_team =
            |list: usize| [1, 2].map(|after| (arguments[list + after], vec![Argument::Value(arguments[list])]));
        Some(match entry {
            Entry::Allocate => (inst.ty == FLAT).then_some(RuntimeCall::Allocate { size: arguments[0] })?,
            Entry::Free => {
                (inst.ty == Type::Void).then_some(RuntimeCall::Free { pointer: arguments[0], size: arguments[1] })?
            }
            Entry::KernelStart => RuntimeCall::KernelStart(self.threads_of_environment(arguments[0])?),
            Entry::Parallel => RuntimeCall::Parallel(self.region(arguments)?),
            Entry::Schedule => RuntimeCall::Schedule,
            Entry::ReduceThreads => RuntimeCall::Reduce(within_team(2).into()),
            Entry::ReduceTeams => {
                let passed = [Argument::Value(arguments[1]), Argument::Outside, Argument::Value(arguments[4])];
                let across_teams = arguments[7..].iter().map(|&callee| (callee, passed.into()));
                RuntimeCall::Reduce(across_teams.chain(within_team(4)).collect())
            }
        })
    }

    fn region(&self, arguments: &[Value]) -> Option<Region> {
        let (body, condition) = (arguments[BODY].as_function()?, arguments[CONDITION].as_int());
        let slot_count = u32::try_from(arguments[SLOT_COUNT].as_int()?).ok()?;
        let wrapped = match arguments[WRAPPER] {
            Value::Function(wrapper) => self.only_forwards(&self.module[wrapper], body),
            wrapper => wrapper == Value::null(FLAT_SPACE),
        };
        let region = Region {
            body,
            slots: arguments[SLOTS],
            slot_count,
            serial: condition == Some(0),
            forks: condition.is_some_and(|condition| condition != 0),
        };
        (wrapped && self.module[body].params.len() == FIRST_SLOT + slot_count as usize).then_some(region)
    }

    /// Whether `wrapper`, which the workers of a generic kernel run, does no more than call `outlined`.
    fn only_forwards(&self, wrapper: &Function, outlined: FuncId) -> bool {
        let forwards = |inst: &Inst| match self.module.callee_name(inst) {
            Some(name) => {
                inst.direct_callee() == Some(outlined) || name == FETCH_SLOTS || self.module.marks_lifetime(inst)
            }
            None => {
                matches!(inst.op, Op::Pure(_) | Op::Alloca { .. } | Op::Load(_) | Op::Store(_) | Op::Br | Op::Ret)
                    && !inst.operands.iter().any(|operand| matches!(operand, Value::Global(_) | Value::Const(_)))
            }
        };
        wrapper.linkage.is_local() && wrapper.instructions().all(|(_, inst)| forwards(inst))
    }

    fn threads_of_environment(&self, address: Value) -> Option<Threads> {
        match Mode::of(self.module, address)? {
            Mode::Generic => Some(Threads::Main),
            Mode::Spmd => Some(Threads::All),
            Mode::GenericSpmd => Some(Threads::Unknown),
        }
    }
}

impl Runtime for DeviceRuntime<'_> {
    type Context = Threads;

    fn entry_context(&self, function: FuncId) -> Threads {
        self.start(function).map_or(Threads::Unknown, |(threads, _)| threads)
    }

    fn effects(&self, call: &Inst, context: Threads) -> Option<Vec<Effect<Threads>>> {
        Some(match self.classify(call)? {
            RuntimeCall::Allocate { .. } => vec![Effect::Allocates],
            RuntimeCall::Free { .. } | RuntimeCall::Schedule => Vec::new(),
            RuntimeCall::Parallel(region) => {
                let slots = (0..region.slot_count).map(|index| Argument::Slot(region.slots, index));
                let arguments = [Argument::Outside; FIRST_SLOT].into_iter().chain(slots).collect();
                vec![Effect::Calls { callee: Value::Function(region.body), arguments, context: Threads::InRegion }]
            }
            RuntimeCall::Reduce(calls) => {
                calls.into_iter().map(|(callee, arguments)| Effect::Calls { callee, arguments, context }).collect()
            }
            RuntimeCall::KernelStart(_) | RuntimeCall::UnknownShape => return None,
        })
    }
}

/// The bytes of one captured value.
pub fn slot_bytes(module: &Module) -> u64 {
    u64::from(module.layout.pointer(FLAT_SPACE).bits / 8)
}

/// Whether `inst` only tells of the stack, and touches no variable.
pub fn is_stack_marker(module: &Module, inst: &Inst) -> bool {
    module.marks_lifetime(inst) || module.intrinsic(inst) == Some(Intrinsic::StackSave)
}

/// Where `block` sends the threads for which the kernel's `start` gave -1: those that run the user's code.
pub fn user_code(function: &Function, block: BlockId, start: InstId) -> Option<BlockId> {
    let branch = &function[function.terminator(block)];
    let (Op::Br, &[condition], &[taken, other]) = (&branch.op, &branch.operands[..], &branch.blocks[..]) else {
        return None;
    };
    let is_chosen = |form| {
        matches!(form, Form::Comparison(Comparison { predicate: IntPredicate::Eq, left, right, .. })
            if left == start.into() && right == Value::int(Type::I32, -1))
    };
    let mut parts = implied(condition, true, |value| function.definition(value));
    (taken != other && parts.any(|part| is_chosen(part.form))).then_some(taken)
}

fn entry_named(name: &str) -> Option<(Entry, &'static str)> {
    let name = name.strip_prefix("__kmpc_")?;
    let without_width = ["_4", "_4u", "_8", "_8u"].iter().find_map(|width| name.strip_suffix(width));
    Some(match without_width.unwrap_or(name) {
        "alloc_shared" => (Entry::Allocate, "i"),
        "free_shared" => (Entry::Free, "pi"),
        "target_init" => (Entry::KernelStart, "pp"),
        "parallel_60" => (Entry::Parallel, "piiiipppii"),
        "for_static_init" | "distribute_static_init" => (Entry::Schedule, "piippppii"),
        "dispatch_next" => (Entry::Schedule, "pipppp"),
        "nvptx_parallel_reduce_nowait_v2" => (Entry::ReduceThreads, "pippp"),
        "nvptx_teams_reduce_nowait_v2" => (Entry::ReduceTeams, "ppiippppppp"),
        _ => return None,
    })
}
