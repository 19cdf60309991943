//! Gathering the facts about a module's variables.

use rustc_hash::{FxHashMap, FxHashSet};

use super::advice::Advice;
use super::bounds::most_bytes;
use super::by_value::Candidates;
use super::escape::{Escapes, Step};
use super::forecast::Fate;
use super::guarded::{Stores, stores};
use super::kernels::Kernels;
use super::live::{Liveness, locals_from};
use super::races::{Race, needed_by_each_thread, races};
use super::runtime::{ALIGN, DeviceRuntime, LEVEL, RuntimeCall, THREAD_ID, Threads};
use super::sites::{Site, sites};
use super::variable::{Run, Side, Variable, Yield};
use super::{Pending, allocas, lone};
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::control::loops::Loops;
use crate::analysis::memory::points_to::{Instance, Object, Place, PointerFlow};
use crate::engine::context::Context;
use crate::ir::{FuncId, Function, Inst, IntPredicate, Module, Op, Opcode, Ordering, Type, Value};

/// The largest field of a record, so that the sum of their sizes cannot wrap.
const MAX_FIELD_BYTES: i128 = 1 << 24;

pub struct Facts {
    /// Function by function: the sites in layout order, then the allocas.
    pub variables: Vec<Variable>,
    pub kernels: Kernels,
    pub captures: Candidates,
    /// The allocas that stay although their address goes out of sight, each with a path.
    pub doubtful: Vec<(Place, Vec<Step>)>,
    /// The regions that a main thread may run alone.
    pub lone: Vec<Place>,
    stores: Stores,
    races: Vec<Race>,
    indices: FxHashMap<Place, usize>,
}

impl Facts {
    /// `None` if the pointer analysis runs out of steps.
    pub fn gather(
        module: &Module,
        runtime: &DeviceRuntime<'_>,
        context: &Context<'_>,
        advice: &Advice,
        pending: Pending,
    ) -> Option<Self> {
        let flow = PointerFlow::new(module, runtime)?;
        let escapes = Escapes::new(module, runtime, &flow);
        let escaping = allocas::escaping(module, runtime, &flow, &escapes);
        let mut facts = Self {
            variables: Vec::new(),
            kernels: Kernels::new(module, runtime, &flow),
            captures: Candidates::new(module, runtime, &flow),
            doubtful: allocas::doubtful(module, &flow, &escapes, &escaping).into_iter().collect(),
            lone: Vec::new(),
            stores: Stores::default(),
            races: Vec::new(),
            indices: FxHashMap::default(),
        };
        for (id, function) in module.definitions().filter(|&(id, _)| context.selects(module, id)) {
            let own = escaping.iter().filter(|place| pending.allocas && place.function == id);
            let mut sites = sites(function, runtime);
            sites.extend(own.filter_map(|place| Site::of_alloca(function, place.inst)));
            if !sites.is_empty() {
                facts.add_sites(id, function, sites, runtime);
            }
        }
        for instance in flow.instances() {
            facts.add_runs(module, runtime, &flow, &escapes, instance);
            facts.add_uses(module, runtime, &flow, instance);
        }
        facts.add_unknown_calls(module, runtime, &flow);
        facts.lone = lone::regions(module, runtime, &flow, &facts.kernels);
        facts.lone.retain(|region| context.selects(module, region.function));
        facts.stores = stores(module, &flow, &facts.kernels);
        facts.add_advice(module, runtime, &flow, advice);
        facts.find_spmd_hazards(module, runtime, &flow);
        let liveness = Liveness::new(module, runtime, &flow, &facts.kernels);
        for variables in facts.variables.chunk_by_mut(|a, b| a.function == b.function) {
            add_live_ranges(variables, &liveness);
            add_records(variables);
        }
        for variable in &mut facts.variables {
            let is_final = |id: FuncId| !module[id].is_declaration() && !module[id].linkage.is_interposable();
            let is_declared = |step: &Step| {
                let Step::Exposed(place) = step else { return false };
                module[place.function][place.inst].direct_callee().is_some_and(|id| !is_final(id))
            };
            variable.awaits_linking = variable.escape(Side::Whole).is_some_and(|path| path.iter().any(is_declared));
            variable.can_be_cloned &= pending.copies && (variable.may_run_on_main() || !variable.awaits_linking);
        }
        Some(facts)
    }

    fn variable_mut(&mut self, object: Object) -> Option<&mut Variable> {
        let Object::Local(place) = object else { return None };
        Some(&mut self.variables[*self.indices.get(&place)?])
    }

    fn add_sites(&mut self, id: FuncId, function: &Function, sites: Vec<Site>, runtime: &DeviceRuntime<'_>) {
        let (cfg, kernels) = (Cfg::new(function), &self.kernels);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let (open, recursive) = (kernels.is_open(id), kernels.is_recursive(id));
        let (threads, can_ask_level) =
            (kernels.most_threads(id).filter(|_| runtime.offers(THREAD_ID)), runtime.offers(LEVEL));
        for site in sites {
            let promised = function[site.call].as_call().and_then(|call| call.attributes.result.number("align"));
            let align = promised.unwrap_or(ALIGN).max(ALIGN);
            let is_alloca = matches!(function[site.call].op, Op::Alloca { .. });
            let variable = Variable {
                function: id,
                is_alloca,
                bytes: most_bytes(function, runtime, site.size).filter(|_| !is_alloca),
                align,
                fate: Fate::Allocated,
                yielded: None,
                frequency: loops.frequency(site.block),
                runs: Vec::new(),
                stray_free: None,
                unknown_call: None,
                needs_memory: None,
                guarded_store: None,
                race: None,
                is_spmd: false,
                is_mishandled: false,
                written_by_callee: false,
                written_in_region: false,
                deep: kernels.is_deep(id),
                open,
                can_be_cloned: open && !kernels.reaching(id).is_empty() && !function.linkage.is_interposable(),
                recursive,
                live: None,
                threads,
                can_ask_level,
                read_only_capture: self.captures.qualifies(Place { function: id, inst: site.call }),
                awaits_linking: false,
                record: None,
                site,
            };
            self.indices.insert(variable.place(), self.variables.len());
            self.variables.push(variable);
        }
    }

    /// A site has an object for each instance of its function, and must suit them all.
    fn add_runs(
        &mut self,
        module: &Module,
        runtime: &DeviceRuntime<'_>,
        flow: &PointerFlow<Threads>,
        escapes: &Escapes,
        instance: &Instance<Threads>,
    ) {
        let first = self.variables.partition_point(|variable| variable.function < instance.function);
        for variable in self.variables[first..].iter_mut().take_while(|variable| variable.function == instance.function)
        {
            let early =
                instance.context == Threads::Main && precedes_main(&module[variable.function], runtime, &variable.site);
            let threads = if early { Threads::Unknown } else { instance.context };
            let escape = flow.points_to(instance, variable.site.call.into()).find_map(|object| escapes.path(object));
            match variable.runs.iter_mut().find(|run| run.threads == threads) {
                Some(run) => run.escape = run.escape.take().or(escape),
                None => variable.runs.push(Run { threads, escape }),
            }
        }
    }

    fn add_unknown_calls(&mut self, module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) {
        for instance in flow.instances() {
            for (id, inst) in module[instance.function].instructions() {
                if matches!(runtime.classify(inst), Some(RuntimeCall::UnknownShape)) {
                    let handed = inst.arguments().iter().flat_map(|&argument| flow.points_to(instance, argument));
                    for local in locals_from(flow, handed, true) {
                        if let Some(variable) = self.variable_mut(Object::Local(local)) {
                            variable.unknown_call.get_or_insert(Place { function: instance.function, inst: id });
                        }
                    }
                }
            }
        }
    }

    fn add_advice(
        &mut self,
        module: &Module,
        runtime: &DeviceRuntime<'_>,
        flow: &PointerFlow<Threads>,
        advice: &Advice,
    ) {
        for variable in &mut self.variables {
            if !variable.is_alloca {
                variable.fate = advice.fate(module, &self.kernels, variable.place());
            }
            let modes = advice.modes(module, &self.kernels, variable.function);
            variable.is_spmd = !modes.is_empty() && !modes.contains(&false);
        }
        let half_written = self.stores.guarded_in_callees();
        let needed = needed_by_each_thread(module, runtime, flow, |local| self.may_be_common(local));
        for variable in &mut self.variables {
            let is_stale =
                variable.is_spmd && half_written.contains(&variable.place()) && needed.contains(&variable.place());
            // Where the stack is not ours to give, LLVM's own slot will do once it is told the alignment.
            let is_aligned_by_llvm = variable.fate == Fate::Removed
                && (variable.stack_obstacle(Side::Whole).is_some() || !variable.stays_in_thread(Side::Whole))
                && advice.is_removed_everywhere(module, variable.place());
            variable.is_mishandled =
                variable.is_over_aligned() && !is_aligned_by_llvm || variable.fate == Fate::Removed && is_stale;
            if variable.is_mishandled {
                variable.fate = Fate::Allocated;
            }
            variable.yielded = if variable.fate == Fate::Removed {
                Some(Yield::Removed)
            } else if !variable.is_mishandled && advice.yields(module, &self.kernels, variable.function) {
                Some(Yield::NoGain)
            } else if !variable.is_mishandled && advice.awaits_spmd(module, &self.kernels, variable.function) {
                Some(Yield::Undecided)
            } else {
                (variable.open && advice.expects_llvm()).then_some(Yield::Exported)
            };
            variable.can_be_cloned &= matches!(variable.yielded, None | Some(Yield::Exported));
        }
    }

    /// Whether a local is a site that LLVM does not take to the stack.
    fn may_be_common(&self, local: Place) -> bool {
        let variable = self.indices.get(&local).map(|&index| &self.variables[index]);
        variable.is_some_and(|variable| !variable.is_alloca && variable.fate != Fate::Removed)
    }

    fn find_spmd_hazards(&mut self, module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) {
        let private = |facts: &Self| -> FxHashSet<Place> {
            facts.variables.iter().filter(|variable| variable.may_be_private()).map(Variable::place).collect()
        };
        self.races = races(module, runtime, flow, &self.kernels, |local| self.may_be_common(local), &private(self));
        while self.add_spmd_hazards(&private(self)) {}
    }

    /// Records what LLVM's SPMD mode would break if just the `private` sites were on the main thread's stack.
    /// Returns whether any of that is news.
    pub fn add_spmd_hazards(&mut self, private: &FxHashSet<Place>) -> bool {
        let is_on_stack = |site: Place, function| {
            let is_removed = self.indices.contains_key(&site) && !self.may_be_common(site);
            private.contains(&site) || is_removed && site.function == function
        };
        let races = self.races.iter().filter(|race| race.memory.is_none_or(|site| !private.contains(&site)));
        let (mut is_news, mut writes) = (false, Vec::from_iter(races.map(|race| race.write)));
        for (local, store) in self.stores.guarded(is_on_stack) {
            if private.contains(&local) {
                let variable = &mut self.variables[self.indices[&local]];
                is_news |= variable.guarded_store.is_none();
                variable.guarded_store.get_or_insert(store);
            } else if !self.may_be_common(local) {
                // It is on the stack whatever we do, and only thread 0's copy is right.
                writes.push(store);
            }
        }
        let mut racing = vec![None; self.kernels.all.len()];
        for write in writes {
            self.kernels.reaching(write.function).iter().for_each(|&kernel| _ = racing[kernel].get_or_insert(write));
        }
        for variable in self.variables.iter_mut().filter(|it| it.may_run_on_main() && it.race.is_none()) {
            variable.race = self.kernels.reaching(variable.function).iter().find_map(|&kernel| racing[kernel]);
            is_news |= variable.race.is_some();
            if variable.is_spmd
                && variable.fate == Fate::Allocated
                && !variable.is_alloca
                && variable.site.size.as_int().is_none()
            {
                variable.yielded = variable.yielded.or(variable.race.map(Yield::Barrier));
            }
        }
        is_news
    }

    /// Records what the instructions of `instance` ask of the variables that they may touch.
    fn add_uses(
        &mut self,
        module: &Module,
        runtime: &DeviceRuntime<'_>,
        flow: &PointerFlow<Threads>,
        instance: &Instance<Threads>,
    ) {
        let mut each = |pointer: Value, update: &dyn Fn(&mut Variable)| {
            for object in flow.points_to(instance, pointer) {
                self.variable_mut(flow.object(object)).map(update);
            }
        };
        let function = &module[instance.function];
        for (id, inst) in function.instructions() {
            let place = Place { function: instance.function, inst: id };
            let freed = match runtime.classify(inst) {
                Some(RuntimeCall::Free { .. }) => &inst.arguments()[..1],
                // It may be a free of a shape that is not known.
                Some(RuntimeCall::UnknownShape) => inst.arguments(),
                _ => &[],
            };
            for &pointer in freed {
                each(pointer, &|variable| {
                    if variable.function != place.function || !variable.site.frees.contains(&id) {
                        variable.stray_free.get_or_insert(place);
                    }
                });
            }
            let is_pointer = |&&value: &&Value| matches!(module.type_of(function, value).lane(), Type::Ptr(_));
            for &pointer in not_for_the_stack(module, inst).iter().filter(is_pointer) {
                each(pointer, &|variable| _ = variable.needs_memory.get_or_insert(place));
            }
            // Clang forgets `_Alignas` in the allocation, but still counts on it in each use.
            for (pointer, align) in assumed_alignments(inst) {
                each(pointer, &|variable| variable.align = variable.align.max(align));
            }
            let filled = module.callee_name(inst).filter(|name| name.starts_with("llvm.mem")).map(|_| inst.operands[0]);
            if let Some(pointer) = inst.address().filter(|_| !matches!(inst.op, Op::Load(_))).or(filled) {
                each(pointer, &|variable| {
                    variable.written_by_callee |= variable.function != instance.function;
                    variable.written_in_region |= instance.context == Threads::InRegion;
                });
            }
        }
    }
}

/// The operands of `inst` that must not point into the stack.
fn not_for_the_stack<'i>(module: &Module, inst: &'i Inst) -> &'i [Value] {
    let is_target_intrinsic = |name: &str| name.starts_with("llvm.nvvm.") || name.starts_with("llvm.amdgcn.");
    if let Some(index) = inst.address_index() {
        let atomic = inst.op.access().is_some_and(|access| access.ordering != Ordering::NotAtomic);
        &inst.operands[index..index + usize::from(atomic)]
    } else if inst.opcode() == Some(Opcode::AddrSpaceCast) && inst.ty.lane() != Type::Ptr(0) {
        &inst.operands
    } else if module.callee_name(inst).is_some_and(is_target_intrinsic) {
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

/// Whether the workers of a generic kernel may run `site` too, before they are told from the main thread.
fn precedes_main(function: &Function, runtime: &DeviceRuntime<'_>, site: &Site) -> bool {
    let is_start = |inst: &Inst| matches!(runtime.classify(inst), Some(RuntimeCall::KernelStart(_)));
    let Some((start, _)) = function.instructions().find(|(_, inst)| is_start(inst)) else { return false };
    let body = function.layout.iter().find_map(|&block| {
        let end = &function[function.terminator(block)];
        let test = function.definition(*end.operands.first().filter(|_| end.op == Op::Br)?)?;
        let is_main = test.opcode()? == Opcode::ICmp(IntPredicate::Eq)
            && test.operands == [start.into(), Value::int(Type::I32, -1)];
        is_main.then(|| end.blocks[0])
    });
    let cfg = Cfg::new(function);
    !body.is_some_and(|body| cfg.predecessors(body).len() == 1 && Dominators::new(&cfg).dominates(body, site.block))
}

/// For those of a function's `variables` that its main thread may not keep on the stack.
fn add_live_ranges(variables: &mut [Variable], liveness: &Liveness<'_>) {
    let wanted = |variable: &&mut Variable| {
        let is_private = variable.stays_in_thread(Side::Main) && variable.may_be_private();
        variable.may_run_on_main()
            && variable.fate != Fate::Removed
            && variable.static_obstacle().is_none()
            && !is_private
    };
    let wanted: Vec<_> = variables.iter_mut().filter(wanted).collect();
    let Some(first) = wanted.first() else { return };
    let ranges = liveness.ranges(first.function, &wanted.iter().map(|variable| &**variable).collect::<Vec<_>>());
    wanted.into_iter().zip(ranges).for_each(|(variable, range)| variable.live = range);
}

/// Finds the chains of a function's `variables` in which each has a constant size and encloses the next.
fn add_records(variables: &mut [Variable]) {
    let fits = |variable: &&mut Variable| {
        variable.shape_obstacle().is_none() && variable.site.size.as_int().is_some_and(|size| size <= MAX_FIELD_BYTES)
    };
    let mut fields: Vec<_> = variables.iter_mut().filter(fits).collect();
    for chain in fields.chunk_by_mut(|outer, inner| outer.site.encloses(&inner.site)).filter(|chain| chain.len() > 1) {
        let outermost = chain[0].site.call;
        chain.iter_mut().for_each(|variable| variable.record = Some(outermost));
    }
}
