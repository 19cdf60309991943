//! The module: its functions, globals, constants and types.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{
    Attachments, ConstId, Constant, ConstantKind, Function, Inst, Intrinsic, MemoryEffects, Shape, Type, TypeId,
    TypeInfo, Value,
};

index_vec::define_index_type! { pub struct FuncId = u32; }
index_vec::define_index_type! { pub struct GlobalId = u32; }

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The file that was compiled.
    pub source_file: String,
    pub triple: String,
    pub layout: Layout,
    /// gcov's counters are yet to be added, so any edit would show in the counts of lines.
    pub awaits_gcov: bool,
    /// flang made it.
    pub is_fortran: bool,
    /// rustc made it.
    pub is_rust: bool,
    /// Shared with the snapshot as it was taken, until written to.
    pub functions: IndexVec<FuncId, Arc<Function>>,
    pub globals: IndexVec<GlobalId, Global>,
    /// Only ever appended to.
    pub constants: IndexVec<ConstId, Constant>,
    /// Only ever appended to.
    pub types: IndexVec<TypeId, TypeInfo>,
    /// Textual IR that defines functions which new code calls. It is linked in last.
    pub libraries: Vec<Arc<str>>,
}

/// What the data layout says about pointers.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub alloca_space: u32,
    pub globals_space: u32,
    /// By address space. One that is not listed is like space 0.
    pub pointers: BTreeMap<u32, PointerLayout>,
}

#[derive(Clone, Copy, Debug)]
pub struct PointerLayout {
    pub bits: u32,
    pub index_bits: u32,
    /// Whether a pointer is no more than its address.
    pub integral: bool,
}

/// A global variable, alias or ifunc. Only variables can be added or changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    pub kind: GlobalKind,
    pub linkage: Linkage,
    pub space: u32,
    pub value_type: Type,
    /// The declared alignment, or else that of the type.
    pub align: u64,
    pub constant: bool,
    pub externally_initialized: bool,
    pub thread_local: bool,
    pub section: String,
    /// For an alias or ifunc, what it names.
    pub initializer: Option<Value>,
    pub metadata: Attachments,
    /// Uses that remain become poison.
    pub erased: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    Variable,
    Alias,
    IFunc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    AvailableExternally,
    LinkOnceAny,
    LinkOnceOdr,
    WeakAny,
    WeakOdr,
    Appending,
    Internal,
    Private,
    ExternWeak,
    Common,
}

impl Linkage {
    /// Whether other modules cannot name it.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether linking may put something that behaves differently in its place.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnceAny | Self::WeakAny | Self::ExternWeak | Self::Common)
    }
}

impl Layout {
    pub fn pointer(&self, space: u32) -> PointerLayout {
        let listed = self.pointers.get(&space).or(self.pointers.get(&0));
        listed.copied().unwrap_or(PointerLayout { bits: 64, index_bits: 64, integral: true })
    }

    /// The integer type in which addresses in `space` are computed.
    pub fn index_type(&self, space: u32) -> Type {
        Type::Int(self.pointer(space).index_bits)
    }
}

impl Global {
    /// An internal variable with a `poison` initializer.
    pub fn variable(name: &str, space: u32, value_type: Type, align: u64) -> Self {
        Self {
            name: name.to_owned(),
            kind: GlobalKind::Variable,
            linkage: Linkage::Internal,
            space,
            value_type,
            align,
            constant: false,
            externally_initialized: false,
            thread_local: false,
            section: String::new(),
            initializer: Some(Value::Poison(value_type)),
            metadata: Attachments::default(),
            erased: false,
        }
    }
}

impl Module {
    /// The functions that are not erased, declarations included.
    pub fn functions(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        self.functions
            .iter_enumerated()
            .map(|(id, function)| (id, &**function))
            .filter(|(_, function)| !function.erased)
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        self.functions().filter(|(_, function)| !function.is_declaration())
    }

    /// Whether a function is new or was written to, since the module had the functions `earlier`.
    pub fn has_changed(&self, id: FuncId, earlier: &[Arc<Function>]) -> bool {
        earlier.get(id.index()).is_none_or(|old| !Arc::ptr_eq(old, &self.functions[id]))
    }

    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.functions().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }

    /// Adds a declaration, a definition, or a clone of a function of this module. A name that is
    /// taken gets a number when the module is written.
    pub fn add_function(&mut self, function: Function) -> FuncId {
        self.functions.push(Arc::new(function))
    }

    /// The function called `name`, declared if the module has none. Intrinsics get their attributes.
    pub fn declare(&mut self, name: &str, params: &[Type], result: Type) -> FuncId {
        self.function_named(name).unwrap_or_else(|| self.add_function(Function::declaration(name, params, result)))
    }

    /// The same, for an intrinsic that has one [declaration](Intrinsic::declaration) in an address space.
    pub fn declare_intrinsic(&mut self, intrinsic: Intrinsic, space: u32) -> FuncId {
        let Function { name, params, result, .. } = intrinsic.declaration(space).expect("it has one declaration");
        self.declare(&name, &params, result)
    }

    /// What `value` becomes when `replace` maps the symbols and literals in it. `rebuild` makes a constant anew from
    /// operands that changed. `done` remembers the constants that were met, which may nest to any depth.
    pub fn substitute(
        &mut self,
        value: Value,
        done: &mut FxHashMap<ConstId, Value>,
        replace: impl Fn(&Self, Value) -> Value,
        mut rebuild: impl FnMut(&mut Self, ConstId, Vec<Value>) -> Value,
    ) -> Value {
        let known = |module: &Self, done: &FxHashMap<_, _>, value: Value| match value {
            Value::Const(id) => done.get(&id).copied().ok_or(id),
            _ => Ok(replace(module, value)),
        };
        let mut pending = Vec::from_iter(known(self, done, value).err());
        while let Some(&id) = pending.last() {
            match self[id].operands().iter().map(|&operand| known(self, done, operand)).collect::<Result<Vec<_>, _>>() {
                Ok(operands) => {
                    let is_same = operands == self[id].operands();
                    done.insert(id, if is_same { Value::Const(id) } else { rebuild(self, id, operands) });
                    pending.pop();
                }
                Err(operand) => pending.push(operand),
            }
        }
        known(self, done, value).unwrap_or(value)
    }

    /// A constant like `id` with other operands, which must be constants. An opaque one cannot be made, and stays.
    pub fn with_operands(&mut self, id: ConstId, operands: Vec<Value>) -> Value {
        let kind = match self[id].kind {
            ConstantKind::Expr(opcode, flags, _) => ConstantKind::Expr(opcode, flags, operands),
            ConstantKind::Aggregate(_) => ConstantKind::Aggregate(operands),
            _ => return Value::Const(id),
        };
        self.add_constant(self[id].ty, kind)
    }

    pub fn add_constant(&mut self, ty: Type, kind: ConstantKind) -> Value {
        Value::Const(self.constants.push(Constant { ty, kind }))
    }

    /// `[len x element]`, for an element without padding.
    pub fn array_type(&mut self, element: Type, len: u64) -> Type {
        let size = self.size_of(element).and_then(|size| size.checked_mul(len));
        Type::Other(self.types.push(TypeInfo { shape: Shape::Array { element, len }, size }))
    }

    pub fn type_of(&self, function: &Function, value: Value) -> Type {
        match value {
            Value::Inst(id) => function[id].ty,
            Value::Arg(index) => function.params[index as usize],
            Value::Global(id) => Type::Ptr(self[id].space),
            Value::Function(id) => Type::Ptr(self[id].space),
            Value::Const(id) => self[id].ty,
            Value::Undef(ty) | Value::Poison(ty) => ty,
            Value::Literal(literal) => literal.ty,
        }
    }

    /// The bytes that a load or store of `ty` touches, if that is a fixed number.
    pub fn size_of(&self, ty: Type) -> Option<u64> {
        let lanes = match ty {
            Type::Other(id) => return self.types[id].size,
            Type::Vector(vector) if vector.scalable => return None,
            Type::Vector(vector) => vector.lanes.into(),
            _ => 1,
        };
        let bits = match ty.lane() {
            Type::Ptr(space) => self.layout.pointer(space).bits,
            lane => lane.lane_bits()?,
        };
        Some((u64::from(bits) * lanes).div_ceil(8))
    }

    /// The name of the function that `inst` calls directly.
    pub fn callee_name(&self, inst: &Inst) -> Option<&str> {
        inst.direct_callee().map(|id| self[id].name.as_str())
    }

    /// Whether a call, or the function that it calls, has the function attribute `name`.
    pub fn call_has(&self, inst: &Inst, name: &str) -> bool {
        inst.as_call().is_some_and(|call| call.attributes.function.has(name))
            || inst.direct_callee().is_some_and(|id| self[id].attributes.function.has(name))
    }

    /// What a call may do to memory; `None` for any other instruction.
    pub fn call_memory(&self, inst: &Inst) -> Option<MemoryEffects> {
        let call = inst.as_call()?;
        let own = call.attributes.function.memory();
        // A bundle may touch memory that the callee does not.
        let callee = inst.direct_callee().filter(|_| call.bundles.is_empty());
        Some(callee.map_or(own, |id| own.and(self[id].attributes.function.memory())))
    }
}

impl Index<FuncId> for Module {
    type Output = Function;
    fn index(&self, id: FuncId) -> &Function {
        &self.functions[id]
    }
}

/// The first write to a function copies it.
impl IndexMut<FuncId> for Module {
    fn index_mut(&mut self, id: FuncId) -> &mut Function {
        Arc::make_mut(&mut self.functions[id])
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;
    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id]
    }
}

impl IndexMut<GlobalId> for Module {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.globals[id]
    }
}

impl Index<ConstId> for Module {
    type Output = Constant;
    fn index(&self, id: ConstId) -> &Constant {
        &self.constants[id]
    }
}
