//! Tables of addresses by kernel id. Ids count from 0 in each cluster, since no reader serves two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::parameters::Parameters;
use super::symbols::Symbols;
use crate::families::lds::choose::{Choice, Decision};
use crate::families::lds::program::{Program, Variable};
use crate::families::lds::theory::Form;
use crate::families::lds::{KERNEL_ID, NO_KERNEL_ID, SPACE};
use crate::ir::*;

const CONSTANT_SPACE: u32 = 4;
const ENTRY_BYTES: u64 = 4;

/// For each variable that is looked up, its table and the intrinsic that gives the index.
pub struct Tables(BTreeMap<Variable, (GlobalId, FuncId)>);

impl Tables {
    pub fn new(
        module: &mut Module,
        program: &Program<'_>,
        choice: &Choice,
        symbols: &Symbols,
        parameters: &Parameters,
    ) -> Self {
        let numbered = |decision: &Decision| if let Decision::KernelId(id) = *decision { Some(id) } else { None };
        let kernels: Vec<_> = choice.decisions.iter().filter_map(numbered).collect();
        if kernels.is_empty() {
            return Self(BTreeMap::new());
        }
        for (id, &kernel) in (0..).zip(&kernels) {
            module[kernel].metadata.set(KERNEL_ID, MetadataNode::new([Metadata::Value(Value::int(Type::I32, id))]));
        }
        let sites = || choice.forms.iter().filter(|(_, form)| **form == Form::Table).map(|(site, _)| site);
        let between = program.calls.reaching(sites().map(|site| site.function));
        between
            .into_iter()
            .flat_map(|id| [id, parameters.version(id)])
            .for_each(|id| let_kernel_id_through(module, id));

        let (index, ty) =
            (module.declare(KERNEL_ID, &[], Type::I32), module.array_type(Type::I32, kernels.len() as u64));
        let table = |variable: Variable| {
            let entry = |&kernel: &FuncId| {
                if !choice.frames[&kernel].places.contains_key(&variable) {
                    return Value::Poison(Type::I32);
                }
                let instance = vec![symbols.instance(kernel, variable)];
                module.add_constant(Type::I32, ConstantKind::Expr(Opcode::PtrToInt, Flags::empty(), instance))
            };
            let entries = ConstantKind::Aggregate(kernels.iter().map(entry).collect());
            let initializer = Some(module.add_constant(ty, entries));
            let name = if let Variable::Static(id) = variable { &module[id].name } else { "dynlds" };
            let table = Global::variable(&format!("{name}.offset.table"), CONSTANT_SPACE, ty, ENTRY_BYTES);
            (variable, (module.globals.push(Global { constant: true, initializer, ..table }), index))
        };
        Self(sites().map(|site| site.variable).collect::<BTreeSet<_>>().into_iter().map(table).collect())
    }

    pub fn look_up(&self, builder: &mut Builder<'_>, variable: Variable) -> Value {
        let (table, index) = self.0[&variable];
        let id = builder.call(index, Type::I32, &[]).into();
        let step = [Value::Global(table), id, Value::int(Type::I64, ENTRY_BYTES.into())];
        let entry = builder.pure(Opcode::Gep, Flags::INBOUNDS | Flags::NUSW, Type::Ptr(CONSTANT_SPACE), &step);
        let address = builder.load(Type::I32, entry, Access::plain(ENTRY_BYTES));
        builder.pure(Opcode::IntToPtr, Flags::empty(), Type::Ptr(SPACE), &[address])
    }
}

/// With the attribute on any function or call on the way, the id arrives as garbage.
fn let_kernel_id_through(module: &mut Module, id: FuncId) {
    let function = &mut module[id];
    function.attributes_mut().function.remove(NO_KERNEL_ID);
    for inst in &mut function.insts {
        if let Op::Call(call) = &mut inst.op
            && call.attributes.function.has(NO_KERNEL_ID)
        {
            Arc::make_mut(&mut Arc::make_mut(call).attributes).function.remove(NO_KERNEL_ID);
        }
    }
}
