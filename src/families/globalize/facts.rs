//! All that guards, costs and lowering know of each globalized variable.

use std::ops::Range;
use std::ptr;

use rustc_hash::FxHashMap;

use super::bounds::most_bytes;
use super::escape::{Escapes, Step};
use super::runtime::{ALIGN, DeviceRuntime, RuntimeCall, Threads};
use super::sites::{Lifetime, Site, sites};
use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::analysis::loops::Loops;
use crate::analysis::pointers::{Instance, Object, Place, PointerFlow};
use crate::ir::{FuncId, Function, Inst, Module, Opcode, Ordering, Type, Value};

pub struct Variable {
    pub function: FuncId,
    pub site: Site,
    /// Its size, or for an array of variable length a bound on that.
    pub bytes: Option<u64>,
    pub align: u64,
    /// A guess at how often it is allocated in one call.
    pub frequency: f64,
    /// Some kernel or outside caller reaches the site. Otherwise nothing below is known.
    pub reached: bool,
    /// How it may reach another thread.
    pub escape: Option<Vec<Step>>,
    /// A call that may free it and is not among the site's own.
    pub stray_free: Option<Place>,
    /// An operation on it that a GPU does not offer on the stack.
    pub needs_memory: Option<Place>,
}

/// Why no rule can put a variable on the stack.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Unreached,
    StrayFree(Place),
    OutlivesIteration,
    OutlivesFunction,
    Unbounded,
    NeedsMemory(Place),
}

impl Variable {
    pub fn place(&self) -> Place {
        Place { function: self.function, inst: self.site.call }
    }

    pub fn stays_in_thread(&self) -> bool {
        self.reached && self.escape.is_none()
    }

    pub fn stack_obstacle(&self) -> Option<Obstacle> {
        let lifetime = match self.site.lifetime {
            Lifetime::Scoped => None,
            Lifetime::OutlivesIteration => Some(Obstacle::OutlivesIteration),
            Lifetime::OutlivesFunction => Some(Obstacle::OutlivesFunction),
        };
        let unreached = (!self.reached).then_some(Obstacle::Unreached);
        unreached
            .or(self.stray_free.map(Obstacle::StrayFree))
            .or(lifetime)
            .or(self.bytes.is_none().then_some(Obstacle::Unbounded))
            .or(self.needs_memory.map(Obstacle::NeedsMemory))
    }

    /// What it adds to a stack frame.
    pub fn frame_bytes(&self) -> u64 {
        self.bytes.and_then(|bytes| bytes.checked_next_multiple_of(self.align)).unwrap_or(u64::MAX)
    }
}

#[derive(Default)]
pub struct Facts {
    /// Function by function, in layout order.
    variables: Vec<Variable>,
    indices: FxHashMap<Place, usize>,
    /// Where each function's variables are, by its address in the module, since names need not differ.
    ranges: FxHashMap<usize, Range<usize>>,
}

impl Facts {
    /// `None` if the pointer analysis runs out of steps.
    pub fn gather(module: &Module, runtime: &DeviceRuntime<'_>) -> Option<Self> {
        let mut facts = Self::default();
        module.definitions().for_each(|(id, function)| facts.add_sites(id, function, runtime));
        if facts.variables.is_empty() {
            return Some(facts);
        }
        let flow = PointerFlow::new(module, runtime)?;
        let escapes = Escapes::new(module, runtime, &flow);
        // A site has an object for each instance of its function, and must suit them all.
        for (id, object) in flow.objects() {
            if let Some(variable) = facts.variable_mut(object) {
                variable.reached = true;
                variable.escape = variable.escape.take().or_else(|| escapes.path(id));
            }
        }
        for instance in flow.instances() {
            facts.add_uses(module, runtime, &flow, instance);
        }
        Some(facts)
    }

    pub fn variables_of(&self, function: &Function) -> Option<&[Variable]> {
        self.ranges.get(&ptr::from_ref(function).addr()).map(|range| &self.variables[range.clone()])
    }

    fn variable_mut(&mut self, object: Object) -> Option<&mut Variable> {
        let Object::Local(place) = object else { return None };
        Some(&mut self.variables[*self.indices.get(&place)?])
    }

    fn add_sites(&mut self, id: FuncId, function: &Function, runtime: &DeviceRuntime<'_>) {
        let (sites, first) = (sites(function, runtime), self.variables.len());
        if sites.is_empty() {
            return;
        }
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        for site in sites {
            let promised = function[site.call].as_call().and_then(|call| call.attributes.result.number("align"));
            let variable = Variable {
                function: id,
                bytes: most_bytes(function, site.size),
                align: promised.unwrap_or(ALIGN).max(ALIGN),
                frequency: loops.frequency(site.block),
                site,
                reached: false,
                escape: None,
                stray_free: None,
                needs_memory: None,
            };
            self.indices.insert(variable.place(), self.variables.len());
            self.variables.push(variable);
        }
        self.ranges.insert(ptr::from_ref(function).addr(), first..self.variables.len());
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
            for (pointer, align) in assumed_alignments(inst).filter(|&(_, align)| align > ALIGN) {
                each(pointer, &|variable| variable.align = variable.align.max(align));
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
