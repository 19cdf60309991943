//! The globals that carry addresses: one for each variable and address, so that LLVM still tells variables apart.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::families::lds::choose::Choice;
use crate::families::lds::pack::Place;
use crate::families::lds::program::Variable;
use crate::families::lds::{ADDRESS, SPACE};
use crate::ir::*;

#[derive(Default)]
pub struct Symbols {
    instances: FxHashMap<(FuncId, Variable), GlobalId>,
    /// The variable of the input behind each static global that has an address.
    pub sources: FxHashMap<GlobalId, GlobalId>,
}

impl Symbols {
    pub fn new(module: &mut Module, choices: &[Choice]) -> Self {
        let (mut symbols, mut by_address) = (Self::default(), BTreeMap::new());
        for (&kernel, frame) in choices.iter().flat_map(|choice| &choice.frames) {
            for (&variable, &place) in &frame.places {
                let global = match variable {
                    Variable::Static(source) => *by_address
                        .entry((source, place.address))
                        .or_insert_with(|| symbols.place(module, source, place)),
                    Variable::Dynamic => dynamic_marker(module, kernel, place),
                };
                symbols.instances.insert((kernel, variable), global);
            }
        }
        symbols
    }

    /// The variable in the frame of `kernel`. For dynamic LDS, only that kernel and tables may name it.
    pub fn instance(&self, kernel: FuncId, variable: Variable) -> Value {
        Value::Global(self.instances[&(kernel, variable)])
    }

    /// Some address for the variable, for code that no kernel runs.
    pub fn anywhere(&mut self, module: &mut Module, variable: Variable) -> Value {
        let Variable::Static(source) = variable else { return integer_address(module, 0) };
        if !self.sources.contains_key(&source) {
            self.place(module, source, Place { address: 0, align: module[source].align });
        }
        Value::Global(source)
    }

    /// The first address goes to the variable itself, which so keeps its name and debug info.
    fn place(&mut self, module: &mut Module, source: GlobalId, place: Place) -> GlobalId {
        let Global { name, value_type, .. } = module[source].clone();
        let id = if self.sources.contains_key(&source) {
            module.globals.push(Global::variable(&format!("{name}.at.{}", place.address), SPACE, value_type, 1))
        } else {
            source
        };
        let global = &mut module[id];
        global.linkage = Linkage::Internal;
        global.initializer.get_or_insert(Value::Poison(value_type));
        set_place(global, place);
        self.sources.insert(id, source);
        id
    }
}

/// llc knows by this name that the kernel has dynamic LDS, and checks its address against the frame.
fn dynamic_marker(module: &mut Module, kernel: FuncId, place: Place) -> GlobalId {
    let (name, empty) = (format!("llvm.amdgcn.{}.dynlds", module[kernel].name), module.array_type(Type::I8, 0));
    let mut marker =
        Global { linkage: Linkage::External, initializer: None, ..Global::variable(&name, SPACE, empty, 1) };
    set_place(&mut marker, place);
    module.globals.push(marker)
}

fn set_place(global: &mut Global, Place { address, align }: Place) {
    let bounds = [address, address + 1].map(|bound| Metadata::Value(Value::int(Type::I32, bound.into())));
    global.metadata.set(ADDRESS, MetadataNode::new(bounds));
    global.align = align;
}

/// How a function other than a kernel names dynamic LDS: llc would lower a zero-sized global again.
pub fn integer_address(module: &mut Module, address: u64) -> Value {
    let cast = ConstantKind::Expr(Opcode::IntToPtr, Flags::empty(), vec![Value::int(Type::I32, address.into())]);
    module.add_constant(Type::Ptr(SPACE), cast)
}
