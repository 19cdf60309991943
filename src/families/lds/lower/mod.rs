//! Editing the module to match the plans.
//!
//! Instructions keep their ids, in copies too. The checker relies on that.

mod accesses;
mod promises;
mod slots;
mod substitute;
mod symbols;
mod tables;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::choose::ClusterPlan;
use super::contract::EXPLICIT_USE;
use super::frame::{Cell, Frame};
use super::program::{Program, Site, Variable};
use super::theory::Form;
use crate::gpu::SHARED_SPACE;
use crate::ir::{
    AttributeValue, Builder, Bundle, Call, FuncId, Function, Inst, InstId, Intrinsic, Module, Op, Type, Value,
};
use symbols::Symbols;
use tables::Tables;
use versions::{Version, Versions};

/// The plans of all clusters.
struct ModuleLayout<'a> {
    program: &'a Program<'a>,
    forms: BTreeMap<Site, Form>,
    frames: BTreeMap<FuncId, &'a Frame>,
    /// The writes to dropped variables, each with the kernels that must not run it, in order.
    dead_writes: BTreeMap<(FuncId, InstId), Vec<FuncId>>,
    /// The variables that share bytes in some frame, in both orders.
    overlays: FxHashSet<(Cell, Cell)>,
}

/// How a function has found a variable.
#[derive(Clone, Copy)]
struct Found {
    address: Value,
    /// What holds in every kernel that runs the function.
    align: u64,
}

pub fn lower(module: &mut Module, program: &Program<'_>, plans: &[ClusterPlan]) {
    let layout = ModuleLayout::new(program, plans);
    let symbols = Symbols::new(module, &layout);
    // Before any function is copied, so that the copies have these changes too.
    promises::withdraw(module, &layout);
    promises::allow_null(module);
    promises::allow_flat_null(module, &layout);
    promises::allow_returned_null(module, &layout);
    slots::allow_accesses(module, &layout);
    let tables = Tables::new(module, &layout, plans, &symbols);
    let versions = Versions::new(module, &layout);

    for sites in Vec::from_iter(program.sites.keys().copied()).chunk_by(|a, b| a.function == b.function) {
        if program.kernels(sites[0].function).is_empty() {
            if !program.is_open(sites[0].function) {
                trap_on_use(module, sites[0].function);
            }
            continue;
        }
        for version in versions.of(program, sites[0].function) {
            edit(module, version.id, |module, builder| {
                let mut find = |site: Site| {
                    let (variable, form) = (site.variable, layout.forms.get(&site)?);
                    let mut holders = layout.holders(site, &version).peekable();
                    let kernel = *holders.peek()?;
                    let address = match form {
                        Form::Fixed | Form::Cloned => symbols.address(kernel, Cell::Variable(variable)),
                        Form::Table => tables.look_up(builder, site),
                        Form::Slot => slots::load(builder, symbols.address(kernel, Cell::Slot(variable))),
                        Form::Argument => versions.parameter(site.function, variable),
                    };
                    let align =
                        holders.filter_map(|kernel| Some(layout.frames[&kernel].place(variable)?.align)).min()?;
                    Some((variable, Found { address, align }))
                };
                let found: BTreeMap<Variable, Found> = sites.iter().filter_map(|&site| find(site)).collect();
                // A use that no kernel reaches must still compile.
                let address = |variable| found.get(&variable).map_or(symbols.nowhere, |found| found.address);
                substitute::substitute(module, builder, address);
                accesses::annotate(module, builder.function, &found, &layout.overlays);
            });
        }
    }
    versions.redirect_calls(module, program, &symbols);
    let nothing = module.declare_intrinsic(Intrinsic::DoNothing, 0);
    for (&kernel, frame) in &layout.frames {
        slots::fill(&mut module[kernel], kernel, frame, &symbols);
        reserve(&mut module[kernel], symbols.globals(kernel), nothing);
    }
}

impl<'a> ModuleLayout<'a> {
    fn new(program: &'a Program<'a>, plans: &'a [ClusterPlan]) -> Self {
        let frames: BTreeMap<_, _> =
            plans.iter().flat_map(|plan| &plan.frames).map(|(&kernel, frame)| (kernel, frame)).collect();
        let mut dead_writes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &(kernel, write) in plans.iter().flat_map(|plan| &plan.dead_writes) {
            dead_writes.entry(write).or_default().push(kernel);
        }
        for kernels in dead_writes.values_mut() {
            kernels.sort_unstable();
            kernels.dedup();
        }
        let forms = plans.iter().flat_map(|plan| &plan.forms).map(|(&site, &form)| (site, form)).collect();
        let overlays = frames.values().flat_map(|frame| frame.overlays()).collect();
        Self { program, forms, frames, dead_writes, overlays }
    }

    fn sites_with(&self, wanted: Form) -> impl Iterator<Item = Site> {
        self.forms.iter().filter(move |&(_, &form)| form == wanted).map(|(&site, _)| site)
    }

    /// The kernels of `version` that use the site and hold its variable.
    fn holders(&self, site: Site, version: &Version) -> impl Iterator<Item = FuncId> {
        let users = self.program.kernels_of(site);
        let holds = move |kernel: &FuncId| {
            users.binary_search(kernel).is_ok() && self.frames[kernel].place(site.variable).is_some()
        };
        version.kernels.iter().copied().filter(holds)
    }
}

/// A function that no kernel runs has no frame. As under llc's own lowering, it traps where it names a variable.
fn trap_on_use(module: &mut Module, id: FuncId) {
    let (trap, before) = (module.declare_intrinsic(Intrinsic::Trap, 0), module.functions[id].clone());
    edit(module, id, |module, builder| {
        substitute::substitute(module, builder, |_| Value::Poison(Type::Ptr(SHARED_SPACE)));
        for &block in &before.layout {
            let has_changed = |&inst: &InstId| builder.function[inst] != before[inst];
            if let Some(index) = before[block].insts.iter().position(has_changed) {
                Builder::at(builder.function, block, index.max(before.phis(block).len())).call(trap, Type::Void, &[]);
            }
        }
    });
}

/// Runs `change` with a builder at the start of a function, which is apart from the module meanwhile.
fn edit(module: &mut Module, id: FuncId, change: impl FnOnce(&mut Module, &mut Builder<'_>)) {
    let mut function = module[id].clone();
    change(module, &mut at_start(&mut function));
    module.functions[id] = Arc::new(function);
}

fn at_start(function: &mut Function) -> Builder<'_> {
    let entry = function.entry();
    let is_fixed_slot = |inst: &Inst| matches!(inst.op, Op::Alloca { .. }) && inst.operands[0].as_literal().is_some();
    let allocas = function[entry].insts.iter().take_while(|&&id| is_fixed_slot(&function[id])).count();
    Builder::at(function, entry, allocas)
}

/// Has llc allocate `globals` whole, whether or not the kernel's own code accesses them.
fn reserve(kernel: &mut Function, globals: &[Value], nothing: FuncId) {
    /// Enough of an effect for the call to stay. With any more, llc would not use scalar loads after it.
    const INACCESSIBLE_MEMORY: u64 = 0b11 << 2;
    let mut call = Call { bundles: vec![Bundle { tag: EXPLICIT_USE.into(), operand_count: 1 }], ..Call::default() };
    Arc::make_mut(&mut call.attributes).function.set("memory", AttributeValue::Builtin(INACCESSIBLE_MEMORY));
    let (call, mut builder) = (Op::Call(Arc::new(call)), at_start(kernel));
    for &global in globals {
        builder.insert(Inst::new(call.clone(), Type::Void, [global, Value::Function(nothing)]));
    }
}
