//! Tables of addresses by kernel id. Ids count from 0 in each cluster, since no reader serves two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ModuleLayout;
use super::symbols::Symbols;
use crate::families::lds::choose::ClusterPlan;
use crate::families::lds::contract::{KERNEL_ID, NO_KERNEL_ID};
use crate::families::lds::frame::Cell;
use crate::families::lds::program::Site;
use crate::families::lds::theory::Form;
use crate::gpu::{CONSTANT_SPACE, SHARED_SPACE};
use crate::ir::*;

const ENTRY_BYTES: u64 = 4;

/// For each site that looks its variable up, the table and the intrinsic that gives the index.
pub struct Tables(BTreeMap<Site, (GlobalId, FuncId)>);

impl Tables {
    pub(super) fn new(
        module: &mut Module,
        layout: &ModuleLayout<'_>,
        plans: &[ClusterPlan],
        symbols: &Symbols,
    ) -> Self {
        let (program, mut tables) = (layout.program, BTreeMap::new());
        let readers: BTreeSet<_> = layout.sites_with(Form::Table).map(|site| site.function).collect();
        if readers.is_empty() {
            return Self(tables);
        }
        for id in program.calls.reaching(readers) {
            let_kernel_id_through(&mut module[id]);
        }
        let index = module.declare(KERNEL_ID, &[], Type::I32);
        for plan in plans {
            let sites = || plan.forms.iter().filter(|(_, form)| **form == Form::Table).map(|(&site, _)| site);
            let readers: BTreeSet<_> = sites().map(|site| site.function).collect();
            let kernels: BTreeSet<_> = readers.into_iter().flat_map(|id| program.kernels(id)).copied().collect();
            for (id, &kernel) in (0..).zip(&kernels) {
                module[kernel].metadata.set(KERNEL_ID, MetadataNode::new([Metadata::Value(Value::int(Type::I32, id))]));
            }
            let mut by_variable = BTreeMap::new();
            for site in sites() {
                let add = || {
                    let origins = kernels.iter().map(|&kernel| symbols.origin(kernel, site.variable));
                    add_table(module, &Cell::Variable(site.variable).label(program), origins)
                };
                tables.insert(site, (*by_variable.entry(site.variable).or_insert_with(add), index));
            }
        }
        Self(tables)
    }

    pub fn look_up(&self, builder: &mut Builder<'_>, site: Site) -> Value {
        let (table, index) = self.0[&site];
        let id = builder.call(index, Type::I32, &[]).into();
        let (flags, step) = (Flags::INBOUNDS | Flags::NUSW, Step { index: id, scale: ENTRY_BYTES.into() });
        let entry = builder.gep(flags, Type::Ptr(CONSTANT_SPACE), Value::Global(table), Type::I64, step);
        let address = builder.load(Type::I32, entry, Access::plain(ENTRY_BYTES));
        builder.pure(Opcode::IntToPtr, Flags::empty(), Type::Ptr(SHARED_SPACE), &[address])
    }
}

/// A kernel without the variable gets 0 and not poison, since it may still pass the address on as `noundef`.
fn add_table(module: &mut Module, variable: &str, origins: impl Iterator<Item = Option<u64>>) -> GlobalId {
    let entries: Vec<_> = origins.map(|origin| Value::int(Type::I32, origin.unwrap_or(0).into())).collect();
    let ty = module.array_type(Type::I32, entries.len() as u64);
    let initializer = Some(module.add_constant(ty, ConstantKind::Aggregate(entries)));
    let table = Global::variable(&format!("{variable}.offset.table"), CONSTANT_SPACE, ty, ENTRY_BYTES);
    module.globals.push(Global { constant: true, initializer, ..table })
}

/// With the attribute on any function or call on the way, the id arrives as garbage.
fn let_kernel_id_through(function: &mut Function) {
    function.attributes_mut().function.remove(NO_KERNEL_ID);
    for inst in &mut function.insts {
        if let Op::Call(call) = &mut inst.op
            && call.attributes.function.has(NO_KERNEL_ID)
        {
            Arc::make_mut(&mut Arc::make_mut(call).attributes).function.remove(NO_KERNEL_ID);
        }
    }
}
