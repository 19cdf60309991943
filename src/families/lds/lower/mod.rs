//! Editing the module to match the choices, in the form that llc leaves alone.

mod accesses;
mod parameters;
mod substitute;
mod symbols;
mod tables;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::FRAME_SIZE;
use super::choose::Choice;
use super::pack::Frame;
use super::program::{Program, Site, Variable};
use super::theory::Form;
use crate::ir::{AttributeValue, Builder, Bundle, Call, FuncId, Function, GlobalId, Inst, Module, Op, Type, Value};
use parameters::Parameters;
use symbols::Symbols;
use tables::Tables;

/// How a function has found a variable.
#[derive(Clone, Copy)]
struct Found {
    address: Value,
    /// What holds in every kernel that runs the function.
    align: u64,
}

/// Returns the variable of the input that each placed global is an instance of.
pub fn lower(module: &mut Module, program: &Program<'_>, choices: &[Choice]) -> FxHashMap<GlobalId, GlobalId> {
    let mut symbols = Symbols::new(module, choices);
    let parameters = Parameters::add(module, choices);
    for choice in choices {
        let tables = Tables::new(module, program, choice, &symbols, &parameters);
        let forms = Vec::from_iter(&choice.forms);
        for sites in forms.chunk_by(|(a, _), (b, _)| a.function == b.function) {
            let id = sites[0].0.function;
            let kernels = program.kernels(id);
            edit(module, parameters.version(id), |module, builder| {
                let mut find = |&(&Site { variable, .. }, form): &(&Site, &Form)| {
                    let place = |kernel: &FuncId| choice.frames[kernel].places[&variable];
                    let address = match form {
                        Form::Fixed if variable == Variable::Dynamic && id != kernels[0] => {
                            symbols::integer_address(module, place(&kernels[0]).address)
                        }
                        Form::Fixed => symbols.instance(kernels[0], variable),
                        Form::Table => tables.look_up(builder, variable),
                        Form::Argument => parameters.address(id, variable),
                    };
                    let align = kernels.iter().map(|kernel| place(kernel).align).min().unwrap_or(1);
                    (variable, Found { address, align })
                };
                let found: BTreeMap<_, _> = sites.iter().map(&mut find).collect();
                substitute::substitute(module, builder, |variable| found.get(&variable).map(|found| found.address));
                accesses::annotate(module, builder.function, &found);
            });
        }
    }
    // Code that no kernel runs must still compile, and llc may think that one does.
    let mut stranded: Vec<_> = program.sites.keys().map(|site| site.function).collect();
    stranded.dedup();
    stranded.retain(|&id| program.kernels(id).is_empty() || parameters.version(id) != id);
    for id in stranded {
        let start = Site { function: id, variable: Variable::Static(GlobalId::new(0)) };
        let mut addresses = BTreeMap::new();
        for (site, _) in program.sites.range(start..=Site { function: id, variable: Variable::Dynamic }) {
            addresses.insert(site.variable, symbols.anywhere(module, site.variable));
        }
        if addresses.contains_key(&Variable::Dynamic) {
            edit(module, id, |module, builder| {
                substitute::substitute(module, builder, |variable| addresses.get(&variable).copied());
            });
        }
    }
    parameters.pass(module, program, &mut symbols);
    let nothing = module.declare("llvm.donothing", &[], Type::Void);
    for (&kernel, frame) in choices.iter().flat_map(|choice| &choice.frames) {
        reserve(&mut module[kernel], kernel, frame, &symbols, nothing);
    }
    symbols.sources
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

/// States a kernel's frame. The explicit use stops later passes from splitting a variable, and has
/// llc count it before it moves allocas into LDS.
fn reserve(function: &mut Function, kernel: FuncId, frame: &Frame, symbols: &Symbols, nothing: FuncId) {
    let size = frame.size;
    // With an upper bound, nothing is put between the frame and dynamic LDS.
    let text = if frame.places.contains_key(&Variable::Dynamic) { format!("{size},{size}") } else { size.to_string() };
    function.attributes_mut().function.set(FRAME_SIZE, AttributeValue::Text(text.into()));
    let mut builder = at_start(function);
    for &variable in frame.places.keys() {
        let call = Call { bundles: vec![Bundle { tag: "ExplicitUse".into(), operand_count: 1 }], ..Call::default() };
        let operands = [symbols.instance(kernel, variable), Value::Function(nothing)];
        builder.insert(Inst::new(Op::Call(Arc::new(call)), Type::Void, operands));
    }
}
