//! Finding a module's variables, and what the program does with each.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::captures::{Capture, read_only_captures};
use super::device::DeviceModule;
use super::escape::{Escapes, Hop};
use super::live::{Liveness, public_locals};
use super::runtime::{ALIGN, FLAT, LEVEL, RuntimeCall, THREAD_ID, Threads, user_code};
use super::sites::{Site, sites};
use super::size::most_bytes;
use super::variable::{Activation, Fate, Side, Treatment, Variable, VariableId, Variables};
use crate::analysis::calls::graph::closure;
use crate::analysis::memory::points_to::{Instance, Place};
use crate::ir::{FuncId, Inst, Intrinsic, Module, Op, Opcode, Ordering, Type, Value};

/// The largest field of a record, so that the sum of their sizes cannot wrap.
const MAX_FIELD_BYTES: i128 = 1 << 24;

/// The sites of `functions`, which are in module order, and those of `allocas` that are there.
pub fn variables(
    device: &DeviceModule<'_>,
    escapes: &Escapes,
    functions: impl IntoIterator<Item = FuncId>,
    allocas: &BTreeSet<Place>,
) -> Variables {
    let mut gatherer = Gatherer {
        device,
        escapes,
        captures: read_only_captures(device),
        variables: Variables::new(),
        ids: FxHashMap::default(),
    };
    for id in functions {
        let analyses = &device.analyses[id];
        let sites = sites(analyses, &device.runtime);
        let sizes = most_bytes(analyses, &device.runtime, &sites);
        let own = allocas.iter().filter(|place| place.function == id);
        let allocas = own.filter_map(|place| Site::of_alloca(analyses, place.inst)).map(|site| (site, None));
        gatherer.add_sites(id, sites.into_iter().zip(sizes).chain(allocas).collect());
    }
    for instance in device.flow.instances() {
        gatherer.add_runs(instance);
        gatherer.add_uses(instance);
    }
    let mut variables = gatherer.variables;
    for variable in &mut variables {
        let path = variable.escape(Side::Whole).unwrap_or_default();
        variable.awaits_linking = path.iter().any(|&hop| awaits_linking(device.module, hop));
        variable.can_be_cloned &= variable.may_run_on_main() || !variable.awaits_linking;
    }
    for variables in variables.raw.chunk_by_mut(|a, b| a.function == b.function) {
        add_records(variables);
    }
    variables
}

/// For the variables that a main thread may not keep on its stack. That depends on their [`Treatment`].
pub fn add_live_ranges(device: &DeviceModule<'_>, variables: &mut Variables) {
    let public = public_locals(device);
    let is_wanted = |variable: &&mut Variable| {
        let is_private = variable.stays_in_thread(Side::Main) && variable.may_be_private();
        variable.may_run_on_main()
            && variable.llvm.fate != Fate::Removed
            && variable.static_obstacle().is_none()
            && !is_private
            && !public.contains(&variable.place())
    };
    let mut wanted = Vec::from_iter(variables.iter_mut().filter(is_wanted));
    for variables in wanted.chunk_by_mut(|a, b| a.function == b.function) {
        let liveness = Liveness::new(device, variables[0].function, variables.iter().map(|it| it.site.call));
        for variable in variables {
            variable.live = variable.bytes.map(|bytes| liveness.range(variable.site.call, bytes));
        }
    }
}

struct Gatherer<'a> {
    device: &'a DeviceModule<'a>,
    escapes: &'a Escapes,
    captures: BTreeMap<Place, Vec<Capture>>,
    variables: Variables,
    ids: FxHashMap<Place, VariableId>,
}

impl Gatherer<'_> {
    fn add_sites(&mut self, function: FuncId, sites: Vec<(Site, Option<u64>)>) {
        if sites.is_empty() {
            return;
        }
        let DeviceModule { module, runtime, kernels, analyses, .. } = self.device;
        let (open, recursive) = (kernels.is_open(function), kernels.calls.is_recursive(function));
        let callees = |caller: FuncId| {
            let calls = module[caller].instructions().filter(|(_, inst)| runtime.region_of(inst).is_none());
            calls.flat_map(move |(call, _)| kernels.calls.targets(caller, call))
        };
        let recurses_on_one_thread = recursive && closure(callees(function), callees).contains(&function);
        let threads = kernels.most_threads(function).filter(|_| runtime.offers(THREAD_ID));
        let can_ask_level = runtime.offers(LEVEL);
        let can_be_cloned =
            open && !kernels.reaching(function).is_empty() && !module[function].linkage.is_interposable();
        for (site, bytes) in sites {
            let place = Place { function, inst: site.call };
            let promised = module[place].as_call().and_then(|call| call.attributes.result.number("align"));
            let id = self.variables.push(Variable {
                function,
                is_alloca: matches!(module[place].op, Op::Alloca { .. }),
                bytes,
                align: promised.unwrap_or(ALIGN).max(ALIGN),
                llvm: Treatment::default(),
                frequency: analyses[function].loops().frequency(site.block),
                runs: Vec::new(),
                stray_free: None,
                unknown_call: None,
                needs_memory: None,
                written_by_callee: false,
                written_in_region: false,
                deep: kernels.is_deep(function),
                open,
                can_be_cloned,
                recursive,
                recurses_on_one_thread,
                live: None,
                threads,
                can_ask_level,
                read_only_captures: self.captures.remove(&place),
                awaits_linking: false,
                record: None,
                site,
            });
            self.ids.insert(place, id);
        }
    }

    /// A site has an object for each instance of its function, and must suit them all.
    fn add_runs(&mut self, instance: &Instance<Threads>) {
        let first = self.variables.raw.partition_point(|variable| variable.function < instance.function);
        for variable in self.variables.raw[first..].iter_mut().take_while(|it| it.function == instance.function) {
            let is_early = instance.context == Threads::Main && precedes_main(self.device, variable);
            let threads = if is_early { Threads::Unknown } else { instance.context };
            let mut objects = self.device.flow.points_to(instance, variable.site.call.into());
            let escape = objects.find_map(|object| self.escapes.path(object));
            match variable.runs.iter_mut().find(|run| run.threads == threads) {
                Some(run) => run.escape = run.escape.take().or(escape),
                None => variable.runs.push(Activation { threads, escape }),
            }
        }
    }

    fn update(&mut self, locals: impl IntoIterator<Item = Place>, update: impl Fn(&mut Variable)) {
        for local in locals {
            if let Some(&id) = self.ids.get(&local) {
                update(&mut self.variables[id]);
            }
        }
    }

    /// Records what the instructions of `instance` ask of the variables that they may touch.
    fn add_uses(&mut self, instance: &Instance<Threads>) {
        let device = self.device;
        let (module, function) = (device.module, &device.module[instance.function]);
        let at = |pointer| device.locals_at(instance, pointer);
        for (id, inst) in function.instructions() {
            let place = instance.place(id);
            let freed = match device.runtime.classify(inst) {
                Some(RuntimeCall::Free { .. }) => &inst.arguments()[..1],
                Some(RuntimeCall::UnknownShape) => {
                    let handed = inst.arguments().iter().flat_map(|&value| device.flow.points_to(instance, value));
                    self.update(device.locals_from(handed), |it| it.unknown_call = it.unknown_call.or(Some(place)));
                    // It may be a free.
                    inst.arguments()
                }
                _ => &[],
            };
            self.update(freed.iter().copied().flat_map(at), |variable| {
                if variable.function != place.function || !variable.site.frees.contains(&id) {
                    variable.stray_free.get_or_insert(place);
                }
            });
            let is_pointer = |&&value: &&Value| matches!(module.type_of(function, value).lane(), Type::Ptr(_));
            for &pointer in not_for_the_stack(module, inst).iter().filter(is_pointer) {
                self.update(at(pointer), |variable| variable.needs_memory = variable.needs_memory.or(Some(place)));
            }
            // Clang forgets `_Alignas` in the allocation, but still counts on it in each use.
            for (pointer, align) in assumed_alignments(inst) {
                self.update(at(pointer), |variable| variable.align = variable.align.max(align));
            }
            for location in module.effects(function, inst).locations().iter().filter(|location| location.writes) {
                self.update(at(location.address), |variable| {
                    variable.written_by_callee |= variable.function != instance.function;
                    variable.written_in_region |= instance.context == Threads::InRegion;
                });
            }
        }
    }
}

/// The operands of `inst` that must not point into the stack.
fn not_for_the_stack<'i>(module: &Module, inst: &'i Inst) -> &'i [Value] {
    if let Some(index) = inst.address_index() {
        let atomic = inst.op.access().is_some_and(|access| access.ordering != Ordering::NotAtomic);
        &inst.operands[index..index + usize::from(atomic)]
    } else if inst.opcode() == Some(Opcode::AddrSpaceCast) && inst.ty.lane() != FLAT {
        &inst.operands
    } else if module.intrinsic(inst) == Some(Intrinsic::Gpu) {
        inst.arguments()
    } else {
        &[]
    }
}

fn assumed_alignments(inst: &Inst) -> impl Iterator<Item = (Value, u64)> {
    let accessed = inst.address().zip(inst.op.access().map(|access| access.align));
    let passed = inst.arguments().iter().enumerate().filter_map(|(position, &argument)| {
        Some((argument, inst.as_call()?.attributes.param(position).number("align")?))
    });
    accessed.into_iter().chain(passed)
}

/// Whether the workers of a generic kernel may run the site too, before they are told from the main thread.
fn precedes_main(device: &DeviceModule<'_>, variable: &Variable) -> bool {
    let analyses = &device.analyses[variable.function];
    let is_start = |inst: &Inst| matches!(device.runtime.classify(inst), Some(RuntimeCall::KernelStart(_)));
    let Some((start, _)) = analyses.function.instructions().find(|(_, inst)| is_start(inst)) else { return false };
    let body = analyses.function.layout.iter().find_map(|&block| user_code(analyses.function, block, start));
    !body.is_some_and(|body| {
        analyses.cfg().predecessors(body).len() == 1 && analyses.dominators().dominates(body, variable.site.block)
    })
}

/// Whether `hop` hands the address to a function that is weak or only declared.
fn awaits_linking(module: &Module, hop: Hop) -> bool {
    let Hop::Exposed(call) = hop else { return false };
    module[call].direct_callee().is_some_and(|id| module[id].is_declaration() || module[id].linkage.is_interposable())
}

/// Finds the chains of a function's `variables` in which each has a constant size and encloses the next.
fn add_records(variables: &mut [Variable]) {
    let fits = |variable: &&mut Variable| {
        variable.shape_obstacle().is_none() && variable.site.size.as_int().is_some_and(|size| size <= MAX_FIELD_BYTES)
    };
    let mut fields: Vec<_> = variables.iter_mut().filter(fits).collect();
    for chain in fields.chunk_by_mut(|outer, inner| outer.site.encloses(&inner.site)).filter(|chain| chain.len() > 1) {
        let outermost = chain[0].site.call;
        for variable in chain {
            variable.record = Some(outermost);
        }
    }
}
