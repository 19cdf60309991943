//! Which instructions may touch which variable, and which variables are used in ways that cannot be followed.
//!
//! The shared pointer flow covers a whole module and lets addresses pass through integers. Here one kernel is seen
//! alone, and any use of an address other than to reach memory gives the variable up.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexVec, index_vec};
use smallvec::{SmallVec, smallvec};

use super::flatten::Flat;
use crate::analysis::control::cfg::Cfg;
use crate::families::lds::program::Variable;
use crate::ir::{BlockId, Function, Inst, InstId, Module, Op, Opcode, Type, Value};

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub block: BlockId,
    pub inst: InstId,
    pub address: Value,
    /// In bytes.
    pub length: Value,
    pub reads: bool,
    pub writes: bool,
    /// The address points into this variable and nowhere else.
    pub certain: bool,
}

/// All the accesses of each static variable whose accesses are all known.
pub type Accesses = BTreeMap<Variable, Vec<Access>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Object {
    /// Any other memory, and any object that is given up.
    Elsewhere,
    Shared(Variable),
    Stack(InstId),
}

type Objects = SmallVec<[Object; 2]>;

struct Flow<'a> {
    module: &'a Module,
    targets: IndexVec<InstId, Objects>,
    /// The objects whose addresses are stored in each one.
    contents: BTreeMap<Object, BTreeSet<Object>>,
    given_up: BTreeSet<Object>,
    changed: bool,
}

pub fn find(module: &Module, flat: &Flat, cfg: &Cfg) -> Accesses {
    let body = &flat.body;
    let insts = || cfg.order.iter().flat_map(|&block| body[block].insts.iter().map(move |&id| (block, id)));
    let hidden = flat.hidden_variables.iter().copied().chain([Variable::Dynamic]).map(Object::Shared);
    let mut flow = Flow {
        module,
        targets: index_vec![Objects::new(); body.insts.len()],
        contents: BTreeMap::new(),
        given_up: hidden.chain([Object::Elsewhere]).collect(),
        changed: true,
    };
    while std::mem::take(&mut flow.changed) {
        insts().for_each(|(_, id)| flow.visit(id, &body[id]));
        flow.give_up_contents(&Vec::from_iter(flow.given_up.iter().copied()));
    }
    let mut accesses = Accesses::new();
    for (block, inst) in insts() {
        for variable in body[inst].operands.iter().filter_map(|&operand| Variable::of(module, operand)) {
            accesses.entry(variable).or_default();
        }
        for (address, length, reads, writes) in footprint(module, body, &body[inst]) {
            let objects = flow.objects(address);
            let access = Access { block, inst, address, length, reads, writes, certain: objects.len() == 1 };
            for object in objects {
                if let Object::Shared(variable) = object {
                    accesses.entry(variable).or_default().push(access);
                }
            }
        }
    }
    accesses.retain(|&variable, _| !flow.given_up.contains(&Object::Shared(variable)));
    accesses
}

/// For a `memset`, `memcpy` or `memmove` that is not volatile: the destination, the source if any, and the length.
fn transfer(module: &Module, inst: &Inst) -> Option<(Value, Option<Value>, Value)> {
    let name = module.callee_name(inst)?.strip_prefix("llvm.")?;
    let (kind, rest) = name.split_once('.')?;
    let &[destination, source, length, volatile, _callee] = &inst.operands[..] else { return None };
    let is_plain = volatile.as_int() == Some(0) && !rest.starts_with("element");
    (is_plain && matches!(kind, "memset" | "memcpy" | "memmove")).then_some((
        destination,
        (kind != "memset").then_some(source),
        length,
    ))
}

/// Each address that `inst` accesses, with the length and whether it reads and writes there.
fn footprint(module: &Module, body: &Function, inst: &Inst) -> SmallVec<[(Value, Value, bool, bool); 2]> {
    if let Some((destination, source, length)) = transfer(module, inst) {
        let read = source.map(|source| (source, length, true, false));
        return read.into_iter().chain([(destination, length, false, true)]).collect();
    }
    let (ty, reads, writes) = match inst.op {
        Op::Load(_) => (inst.ty, true, false),
        Op::Store(_) => (module.type_of(body, inst.operands[0]), false, true),
        Op::AtomicRmw(..) | Op::CmpXchg(_) => (module.type_of(body, inst.operands[1]), true, true),
        _ => return SmallVec::new(),
    };
    let length = module.size_of(ty).map_or(Value::Undef(Type::I64), |size| Value::int(Type::I64, size.into()));
    inst.address().map(|address| (address, length, reads, writes)).into_iter().collect()
}

impl Flow<'_> {
    fn objects(&self, value: Value) -> Objects {
        match value {
            Value::Inst(id) => self.targets[id].clone(),
            _ => smallvec![Variable::of(self.module, value).map_or(Object::Elsewhere, Object::Shared)],
        }
    }

    fn held_by(&self, holders: &[Object]) -> Objects {
        holders.iter().filter_map(|holder| self.contents.get(holder)).flatten().copied().collect()
    }

    fn give_up(&mut self, objects: Objects) {
        for object in objects.into_iter().filter(|&object| object != Object::Elsewhere) {
            self.changed |= self.given_up.insert(object);
        }
    }

    fn give_up_contents(&mut self, holders: &[Object]) {
        self.give_up(self.held_by(holders));
    }

    fn visit(&mut self, id: InstId, inst: &Inst) {
        for object in self.effect(id, inst) {
            if let Err(index) = self.targets[id].binary_search(&object) {
                self.targets[id].insert(index, object);
                self.changed = true;
            }
        }
    }

    /// Records what `inst` does with addresses, and returns what its result may point to.
    fn effect(&mut self, id: InstId, inst: &Inst) -> Objects {
        let (operands, is_pointer) = (&inst.operands[..], matches!(inst.ty, Type::Ptr(_)));
        let any_of = |values: &[Value]| values.iter().flat_map(|&value| self.objects(value)).collect();
        match inst.op {
            Op::Alloca { .. } => return smallvec![Object::Stack(id)],
            Op::Phi if is_pointer => return any_of(operands),
            Op::Pure(Opcode::Select) if is_pointer => return any_of(&operands[1..]),
            Op::Pure(Opcode::Gep | Opcode::AddrSpaceCast | Opcode::BitCast | Opcode::Freeze) if is_pointer => {
                return any_of(&operands[..1]);
            }
            Op::Load(access) if !access.volatile && is_pointer => {
                return self.held_by(&self.objects(operands[0])).into_iter().chain([Object::Elsewhere]).collect();
            }
            Op::Store(access) if !access.volatile => {
                let stored = self.objects(operands[0]);
                for holder in self.objects(operands[1]) {
                    for &object in stored.iter().filter(|&&object| object != Object::Elsewhere) {
                        self.changed |= self.contents.entry(holder).or_default().insert(object);
                    }
                }
            }
            Op::Load(access) | Op::AtomicRmw(access, _) | Op::CmpXchg(access) if !access.volatile => {
                self.give_up(any_of(&operands[1..]));
                self.give_up_contents(&self.objects(operands[0]));
            }
            _ if self.module.callee_name(inst).is_some_and(|name| name.starts_with("llvm.lifetime.")) => {}
            _ => match transfer(self.module, inst) {
                Some((_, source, _)) => self.give_up_contents(&any_of(source.as_slice())),
                None => self.give_up(any_of(operands)),
            },
        }
        if is_pointer { smallvec![Object::Elsewhere] } else { Objects::new() }
    }
}
