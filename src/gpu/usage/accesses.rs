//! Which instructions may touch which variable, and which variables are used in ways that cannot be followed.
//!
//! The shared pointer flow covers a whole module and lets addresses pass through integers. Here one kernel is seen
//! alone, and any use of an address other than to reach memory gives the variable up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use smallvec::{SmallVec, smallvec};

use crate::analysis::cache::FunctionAnalyses;
use crate::gpu::inlined::InlinedKernel;
use crate::gpu::launch::Launch;
use crate::gpu::variable::Variable;
use crate::ir::{BlockId, Function, Inst, InstId, Location, Module, Op, Opcode, Type, Value};

/// What all the analyses of one kernel start from.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub module: &'a Module,
    pub view: &'a InlinedKernel,
    /// That of `view`, which `analyses` are of too.
    pub body: &'a Function,
    pub analyses: &'a FunctionAnalyses<'a>,
    pub launch: &'a Launch,
    pub accesses: &'a Accesses,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub block: BlockId,
    /// The index of the instruction in its block.
    pub place: usize,
    pub inst: InstId,
    pub address: Value,
    /// In bytes. `None` for a scalable vector.
    pub length: Option<Value>,
    /// The bytes of the variable that it may touch.
    pub bytes: Range<u64>,
    pub reads: bool,
    pub writes: bool,
    /// The address points into this variable and nowhere else.
    pub certain: bool,
}

pub type Accesses = BTreeMap<Variable, Vec<Access>>;

/// What the accesses are wanted for, which decides what gives a variable up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// An address may pass through memory.
    Lifetimes,
    /// An address may be compared, an access may be volatile, and the variable may be dynamic.
    Remapping,
}

pub struct Flow {
    /// Of a variable that is given up, there may be more.
    pub accesses: Accesses,
    /// Each with the instruction to blame, unless the fault lies outside the view.
    pub given_up: BTreeMap<Variable, Option<InstId>>,
    pub compared: BTreeSet<Variable>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Object {
    /// Any other memory, and any object that is given up.
    Elsewhere,
    Shared(Variable),
    Stack(InstId),
}

type Objects = SmallVec<[Object; 2]>;

struct AddressFlow<'a> {
    module: &'a Module,
    targets: IndexVec<InstId, Objects>,
    /// The objects whose addresses are stored in each one.
    contents: BTreeMap<Object, BTreeSet<Object>>,
    given_up: BTreeMap<Object, Option<InstId>>,
    compared: BTreeSet<Object>,
    purpose: Purpose,
    visiting: Option<InstId>,
    changed: bool,
}

pub fn find(view: &InlinedKernel, analyses: &FunctionAnalyses<'_>, purpose: Purpose) -> Flow {
    let (module, body) = (analyses.module, &view.body);
    let in_block = |&block: &BlockId| body[block].insts.iter().enumerate().map(move |(place, &id)| (block, place, id));
    let insts = || analyses.cfg().order.iter().flat_map(in_block);
    let hidden = view.hidden_globals.iter().filter_map(|&id| Variable::of(module, Value::Global(id)));
    let hidden = hidden.chain((purpose == Purpose::Lifetimes).then_some(Variable::Dynamic)).map(Object::Shared);
    let mut flow = AddressFlow {
        module,
        targets: index_vec![Objects::new(); body.insts.len()],
        contents: BTreeMap::new(),
        given_up: hidden.chain([Object::Elsewhere]).map(|object| (object, None)).collect(),
        compared: BTreeSet::new(),
        purpose,
        visiting: None,
        changed: true,
    };
    while std::mem::take(&mut flow.changed) {
        for (_, _, id) in insts() {
            flow.visit(id, &body[id]);
        }
        flow.give_up_contents(&Vec::from_iter(flow.given_up.keys().copied()));
    }
    let mut accesses = Accesses::new();
    for (block, place, inst) in insts() {
        for variable in body[inst].operands.iter().filter_map(|&operand| Variable::of(module, operand)) {
            accesses.entry(variable).or_default();
        }
        for &Location { address, length, reads, writes } in module.effects(body, &body[inst]).locations() {
            let objects = flow.objects(address);
            let access = Access {
                block,
                place,
                inst,
                address,
                length,
                bytes: 0..u64::MAX,
                reads,
                writes,
                certain: objects.len() == 1,
            };
            for object in objects {
                if let Object::Shared(variable) = object {
                    accesses.entry(variable).or_default().push(access.clone());
                }
            }
        }
    }
    let shared = |object| if let Object::Shared(variable) = object { Some(variable) } else { None };
    let given_up = flow.given_up.into_iter().filter_map(|(object, culprit)| Some((shared(object)?, culprit))).collect();
    Flow { accesses, given_up, compared: flow.compared.into_iter().filter_map(shared).collect() }
}

impl AddressFlow<'_> {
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
            self.changed |= !self.given_up.contains_key(&object);
            self.given_up.entry(object).or_insert(self.visiting);
        }
    }

    fn give_up_contents(&mut self, holders: &[Object]) {
        self.give_up(self.held_by(holders));
    }

    fn visit(&mut self, id: InstId, inst: &Inst) {
        self.visiting = Some(id);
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
            Op::Pure(Opcode::ICmp(_)) if self.purpose == Purpose::Remapping => {
                let objects: Objects = any_of(operands);
                self.compared.extend(objects);
            }
            _ if let (Some(address), Purpose::Remapping) = (inst.address_index(), self.purpose) => {
                self.give_up(any_of(&[&operands[..address], &operands[address + 1..]].concat()));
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
            _ if self.module.marks_lifetime(inst) => {}
            _ => match self.module.transfer(inst).filter(|transfer| transfer.is_plain) {
                Some(transfer) => self.give_up_contents(&any_of(transfer.source.as_slice())),
                None => self.give_up(any_of(operands)),
            },
        }
        if is_pointer { smallvec![Object::Elsewhere] } else { Objects::new() }
    }
}
