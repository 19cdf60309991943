//! Addresses passed down the calls as new parameters.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::symbols::Symbols;
use crate::analysis::calls::{CallSite, is_kernel};
use crate::families::lds::SPACE;
use crate::families::lds::choose::{Choice, Decision};
use crate::families::lds::program::{Program, Variable};
use crate::ir::{AttributeSet, AttributeValue, FuncId, Function, Linkage, Module, Op, Type, Value};

/// By the function of the input.
pub struct Parameters(BTreeMap<FuncId, Extended>);

struct Extended {
    /// The function that has the parameters: the one of the input, or its clone.
    version: FuncId,
    first: usize,
    /// Sorted.
    variables: Vec<Variable>,
}

impl Parameters {
    /// Changes signatures, and leaves the calls to [`Self::pass`].
    pub fn add(module: &mut Module, choices: &[Choice]) -> Self {
        let mut extended = BTreeMap::new();
        for &decision in choices.iter().flat_map(|choice| &choice.decisions) {
            let Decision::Parameter(id, variable) = decision else { continue };
            let entry = extended.entry(id).or_insert_with(|| {
                let (function, first) = (&module[id], module[id].params.len());
                let version = if function.linkage.is_local() {
                    id
                } else {
                    let name = format!("{}.lds", function.name);
                    module.add_function(Function { name, linkage: Linkage::Internal, ..function.clone() })
                };
                Extended { version, first, variables: Vec::new() }
            });
            entry.variables.push(variable);
            let function = &mut module[entry.version];
            function.params.push(Type::Ptr(SPACE));
            allow_argument_memory(&mut function.attributes_mut().function);
        }
        Self(extended)
    }

    /// The function that kernels run in the place of `id`.
    pub fn version(&self, id: FuncId) -> FuncId {
        self.0.get(&id).map_or(id, |extended| extended.version)
    }

    pub fn address(&self, id: FuncId, variable: Variable) -> Value {
        let Extended { first, variables, .. } = &self.0[&id];
        Value::Arg((first + variables.partition_point(|&other| other < variable)) as u32)
    }

    pub fn pass(&self, module: &mut Module, program: &Program<'_>, symbols: &mut Symbols) {
        for (&callee, extended) in &self.0 {
            for &site in program.calls.sites(callee) {
                let (caller, variables) = (site.caller, extended.variables.iter().copied());
                let runs = !program.kernels(caller).is_empty();
                if runs {
                    let address = |variable| match is_kernel(&module[caller]) {
                        true => symbols.instance(caller, variable),
                        false => self.address(caller, variable),
                    };
                    let addresses = variables.clone().map(address).collect();
                    extended.redirect(module, CallSite { caller: self.version(caller), ..site }, addresses);
                }
                // Code that no kernel runs has to follow a signature that changed in place.
                if extended.version == callee && (!runs || self.version(caller) != caller) {
                    let addresses = variables.map(|variable| symbols.anywhere(module, variable)).collect();
                    extended.redirect(module, site, addresses);
                }
            }
        }
    }
}

impl Extended {
    fn redirect(&self, module: &mut Module, site: CallSite, addresses: Vec<Value>) {
        let inst = &mut module[site.caller][site.inst];
        inst.operands.pop();
        inst.operands.push(Value::Function(self.version));
        inst.operands.splice(self.first..self.first, addresses);
        if let Op::Call(call) = &mut inst.op {
            allow_argument_memory(&mut Arc::make_mut(&mut Arc::make_mut(call).attributes).function);
        }
    }
}

/// What the function did to globals it now does through an argument.
fn allow_argument_memory(attributes: &mut AttributeSet) {
    /// Where `memory` keeps the two bits for globals. Those for arguments are the lowest.
    const OTHER_MEMORY_SHIFT: u64 = 6;
    if let Some(effects) = attributes.number("memory") {
        attributes.set("memory", AttributeValue::Builtin(effects | effects >> OTHER_MEMORY_SHIFT & 0b11));
    }
}
