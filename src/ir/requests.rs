//! The symbols that a job on one function wants the module to have.
//!
//! Jobs run side by side and cannot add to the module. So each gets provisional ids, past the module's own,
//! which [`Module::install`] replaces. A provisional id must not be used to index the module.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    ConstId, Constant, ConstantKind, FuncId, Function, Global, GlobalId, Intrinsic, Module, Type, Value, ValueMap,
};

pub struct Requests {
    first_function: usize,
    first_global: usize,
    first_constant: usize,
    /// Each with the textual IR that defines it, if it is a declaration that has some.
    functions: Vec<(Function, Option<Arc<str>>)>,
    /// Each with its bytes.
    globals: Vec<(Global, Contents)>,
    constants: Vec<Constant>,
}

/// What a new global holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Contents {
    #[cfg_attr(not(test), expect(dead_code, reason = "no family wants a variable"))]
    Zeros(u64),
    Bytes(Vec<u8>),
}

impl Requests {
    pub fn new(module: &Module) -> Self {
        let (first_function, first_global) = (module.functions.len(), module.globals.len());
        let (functions, globals, constants) = Default::default();
        Self { first_function, first_global, first_constant: module.constants.len(), functions, globals, constants }
    }

    /// A declaration stands for the module's function of that name, if it has one. A definition is always new.
    pub fn function(&mut self, function: Function) -> FuncId {
        self.functions.push((function, None));
        FuncId::new(self.first_function + self.functions.len() - 1)
    }

    /// See [`Module::declare_intrinsic`].
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, space: u32) -> FuncId {
        self.function(intrinsic.declaration(space).expect("it has one declaration"))
    }

    /// A declaration that `library` defines. That is linked in, unless the module has the function already.
    pub fn import(&mut self, declaration: Function, library: &Arc<str>) -> FuncId {
        self.functions.push((declaration, Some(library.clone())));
        FuncId::new(self.first_function + self.functions.len() - 1)
    }

    /// An array of bytes, otherwise like `template`. Equal constants of the same name become one.
    pub fn global(&mut self, template: Global, contents: Contents) -> GlobalId {
        self.globals.push((template, contents));
        GlobalId::new(self.first_global + self.globals.len() - 1)
    }

    /// Its parts must be literals. Provisional ids count up from the number of the module's constants.
    pub fn constant(&mut self, ty: Type, kind: ConstantKind) {
        self.constants.push(Constant { ty, kind });
    }

    /// The symbols that `body` names, itself or through requested definitions.
    fn needed_by(&self, body: &Function) -> FxHashSet<Value> {
        let (mut needed, mut pending) = (FxHashSet::default(), vec![body]);
        while let Some(function) = pending.pop() {
            let in_debug_records =
                function.replaced.iter().map(|(_, value)| value).filter(|value| matches!(value, Value::Const(_)));
            for &operand in function.instructions().flat_map(|(_, inst)| &inst.operands).chain(in_debug_records) {
                match operand {
                    Value::Function(id) if id.index() >= self.first_function && needed.insert(operand) => {
                        pending.push(&self.functions[id.index() - self.first_function].0);
                    }
                    Value::Global(id) if id.index() >= self.first_global => _ = needed.insert(operand),
                    Value::Const(id) if id.index() >= self.first_constant => _ = needed.insert(operand),
                    _ => {}
                }
            }
        }
        needed
    }
}

impl Module {
    /// Gives each function its new body, and adds the requested symbols that those bodies use.
    pub fn install(&mut self, edits: Vec<(FuncId, Function, Requests)>) {
        let mut installer = Installer::default();
        for (id, body, requests) in edits {
            installer.install(self, id, body, requests);
        }
    }
}

#[derive(Default)]
struct Installer {
    declared: FxHashMap<String, FuncId>,
    constants: FxHashMap<(String, Contents), GlobalId>,
}

impl Installer {
    fn install(&mut self, module: &mut Module, id: FuncId, body: Function, requests: Requests) {
        let has_requests =
            !(requests.functions.is_empty() && requests.globals.is_empty() && requests.constants.is_empty());
        let needed = if has_requests { requests.needed_by(&body) } else { FxHashSet::default() };
        module.functions[id] = Arc::new(body);
        let (mut map, mut bodies) = (ValueMap::default(), vec![id]);
        for (index, (function, library)) in (requests.first_function..).zip(requests.functions) {
            let provisional = Value::Function(FuncId::new(index));
            if !needed.contains(&provisional) {
                continue;
            }
            let real = if function.is_declaration() {
                self.declare(module, function, library)
            } else {
                bodies.push(module.add_function(function));
                module.functions.last_idx()
            };
            map.values.insert(provisional, Value::Function(real));
        }
        for (index, (template, contents)) in (requests.first_global..).zip(requests.globals) {
            let provisional = Value::Global(GlobalId::new(index));
            if needed.contains(&provisional) {
                map.values.insert(provisional, Value::Global(self.add_global(module, template, contents)));
            }
        }
        for (index, Constant { ty, kind }) in (requests.first_constant..).zip(requests.constants) {
            let provisional = Value::Const(ConstId::new(index));
            if needed.contains(&provisional) {
                map.values.insert(provisional, module.add_constant(ty, kind));
            }
        }
        for id in bodies.into_iter().filter(|_| !needed.is_empty()) {
            for inst in &mut module[id].insts {
                map.apply(inst);
            }
            for (_, value) in &mut module[id].replaced {
                *value = map.value(*value);
            }
        }
    }

    fn declare(&mut self, module: &mut Module, declaration: Function, library: Option<Arc<str>>) -> FuncId {
        *self.declared.entry(declaration.name.clone()).or_insert_with(|| {
            module.function_named(&declaration.name).unwrap_or_else(|| {
                if let Some(library) = library.filter(|library| !module.libraries.contains(library)) {
                    module.libraries.push(library);
                }
                module.add_function(declaration)
            })
        })
    }

    fn add_global(&mut self, module: &mut Module, template: Global, contents: Contents) -> GlobalId {
        let key = (template.name.clone(), contents);
        if let Some(&id) = self.constants.get(&key).filter(|_| template.constant) {
            return id;
        }
        let (length, kind) = match &key.1 {
            Contents::Zeros(length) => (*length, ConstantKind::Zero),
            Contents::Bytes(bytes) => {
                let elements = bytes.iter().map(|&byte| Value::int(Type::I8, byte.into()));
                (bytes.len() as u64, ConstantKind::Aggregate(elements.collect()))
            }
        };
        let value_type = module.array_type(Type::I8, length);
        let initializer = Some(module.add_constant(value_type, kind));
        let id = module.globals.push(Global { value_type, initializer, ..template });
        if module[id].constant {
            self.constants.insert(key, id);
        }
        id
    }
}
