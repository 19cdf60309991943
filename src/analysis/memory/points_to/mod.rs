//! Pointer flow: the objects that each value may point to, through memory and calls.
//!
//! The analysis is by inclusion, and ignores the order of instructions. It tells the fields of an
//! object apart by their offsets, and the calls of a function apart by analysing several
//! [`Instance`]s of it. A value of any type may carry an address, so one is followed through
//! integers, aggregates and copies made byte by byte, unless `numbers` shows that it cannot.
//!
//! Code and memory that the module does not show are one object, [`Object::Outside`]. Whatever they
//! can reach is *exposed*, and a pointer to the outside may point to any exposed object.

mod calls;
mod constraints;
mod numbers;
mod offset;
mod solver;

use std::hash::Hash;
use std::ops::{Index, IndexMut};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::ir::{FuncId, GlobalId, Inst, InstId, Module, Value};
use solver::{NodeId, Solver};

index_vec::define_index_type! { pub struct ObjectId = u32; }

/// What is known of a library that the module only declares.
pub trait Runtime {
    /// A property of a running thread that callees inherit. Calls in different contexts are never mixed.
    type Context: Copy + Eq + Hash;

    /// The context of a function that is launched or called from outside.
    fn entry_context(&self, function: FuncId) -> Self::Context;

    /// All that a direct call does with addresses, or `None` if it is a call like any other.
    fn effects(&self, call: &Inst, context: Self::Context) -> Option<Vec<Effect<Self::Context>>>;
}

pub enum Effect<C> {
    /// The result is a new object.
    Allocates,
    Calls {
        callee: Value,
        arguments: Vec<Argument>,
        context: C,
    },
}

/// What a runtime passes to a function that it calls.
#[derive(Clone, Copy)]
pub enum Argument {
    Value(Value),
    /// The pointer-sized element of an array at this index.
    Slot(Value, u32),
    /// Something of the runtime's own.
    Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Outside,
    Global(GlobalId),
    Function(FuncId),
    /// All that an alloca or an allocating call makes in one instance of its function.
    Local(Place),
}

/// An instruction of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub function: FuncId,
    pub inst: InstId,
}

impl Index<Place> for Module {
    type Output = Inst;
    fn index(&self, place: Place) -> &Inst {
        &self[place.function][place.inst]
    }
}

impl IndexMut<Place> for Module {
    fn index_mut(&mut self, place: Place) -> &mut Inst {
        &mut self[place.function][place.inst]
    }
}

/// How the outside first came by an object's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exposure {
    /// Other modules can name it.
    Linkage,
    /// It is passed, stored or returned there.
    At(Place),
    /// An exposed object holds it.
    Held,
}

/// A function as analysed for some of its calls. One that nothing can call has no instance.
#[derive(Clone, Copy)]
pub struct Instance<C> {
    pub function: FuncId,
    pub context: C,
    /// The nodes of the instructions start here, and those of the parameters at `params`.
    insts: NodeId,
    params: NodeId,
}

pub struct PointerFlow<C> {
    solver: Solver,
    objects: IndexVec<ObjectId, Object>,
    instances: Vec<Instance<C>>,
    constants: FxHashMap<Value, NodeId>,
}

impl Object {
    pub fn as_local(self) -> Option<Place> {
        if let Self::Local(place) = self { Some(place) } else { None }
    }

    pub fn as_function(self) -> Option<FuncId> {
        if let Self::Function(id) = self { Some(id) } else { None }
    }
}

impl<C> Instance<C> {
    pub fn place(&self, inst: InstId) -> Place {
        Place { function: self.function, inst }
    }

    fn node(&self, value: Value) -> Option<NodeId> {
        match value {
            Value::Inst(id) => Some(self.insts + id.index()),
            Value::Arg(index) => Some(self.params + index as usize),
            _ => None,
        }
    }
}

impl<C> PointerFlow<C> {
    /// `None` if the module needs more steps than its size allows.
    pub fn new(module: &Module, runtime: &impl Runtime<Context = C>) -> Option<Self> {
        constraints::Builder::new(module, runtime).solve()
    }

    pub fn instances(&self) -> &[Instance<C>] {
        &self.instances
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectId, Object)> {
        self.objects.iter_enumerated().map(|(id, &object)| (id, object))
    }

    pub fn object(&self, id: ObjectId) -> Object {
        self.objects[id]
    }

    /// What an operand or a result in `instance` may point to. For a callee, that is what may be called.
    pub fn points_to(&self, instance: &Instance<C>, value: Value) -> impl Iterator<Item = ObjectId> {
        let node = instance.node(value).or_else(|| self.constants.get(&value).copied());
        node.into_iter().flat_map(|node| self.solver.targets(node))
    }

    /// The objects whose address `holder` may hold, each with the instruction that puts it there, if one does.
    pub fn contents(&self, holder: ObjectId) -> impl Iterator<Item = (ObjectId, Option<Place>)> {
        let stores = self.solver.stores(holder).iter();
        stores.flat_map(|&(value, place)| self.solver.targets(value).map(move |object| (object, place)))
    }

    /// The functions whose address the outside may hold.
    pub fn exposed_functions(&self) -> impl Iterator<Item = FuncId> {
        self.objects().filter(|&(id, _)| self.exposure(id).is_some()).filter_map(|(_, object)| object.as_function())
    }

    pub fn exposure(&self, object: ObjectId) -> Option<Exposure> {
        self.solver.exposure(object)
    }
}
