//! The statement copier: one instance of a statement, given the values of its old counters.

use rustc_hash::FxHashMap;

use super::super::nest::{Cell, Closed, Input, Statement};
use super::super::plan::{Instance, Plan, Site};
use super::emit::Emitter;
use super::loops::{BUFFER_ALIGN, Local};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::{Access, BlockId, Flags, Inst, InstId, IntPredicate, Op, Opcode, Type, Value};

/// One copy in the making.
pub struct Replica<'a> {
    statement: &'a Statement,
    /// By level.
    counters: FxHashMap<usize, Value>,
    /// The same, in the counters of the new loops.
    forms: FxHashMap<usize, Polynomial>,
    values: FxHashMap<InstId, Value>,
    blocks: FxHashMap<BlockId, BlockId>,
}

/// An address, with its alignment.
pub type Place = (Value, u64);

impl Replica<'_> {
    /// What stands for a value in this copy. One from before the nest stands for itself.
    pub fn value(&self, old: Value) -> Value {
        old.as_inst().and_then(|id| self.values.get(&id)).copied().unwrap_or(old)
    }
}

impl Instance {
    /// What holds the value of a site, if memory does not.
    pub(super) fn local(&self, site: Site) -> Option<Local> {
        match (self.registers.get(&site), site) {
            (Some(&number), _) => Some(Local::Register(number)),
            (None, Site::Buffer(cell)) if !self.slots.contains_key(&cell) => Some(Local::Cell(cell)),
            (None, _) => None,
        }
    }
}

impl<'a> Emitter<'a> {
    /// The statement before the loops or after them.
    pub fn copy_outside(&mut self, plan: &Plan, statement: usize) -> Option<Replica<'a>> {
        self.copy(plan, &Instance { statement, ..Instance::default() })
    }

    pub fn copy(&mut self, plan: &Plan, instance: &Instance) -> Option<Replica<'a>> {
        let (function, mut copy) = (self.facts.function, self.replica(instance)?);
        let (statement, mut scalars) = (copy.statement, Vec::new());
        for &(id, input) in &statement.inputs {
            let value = match input {
                Input::Induction => self.rebuild(&copy, &self.nest.inductions[&id], function[id].ty),
                Input::ExitValue(index) => self.rebuild(&copy, &self.nest.exit_values[index], function[id].ty),
                Input::Recomputed => self.clone_inst(plan, &copy, id),
                Input::Read(cell) => self.read_cell(instance, cell).inspect(|&value| scalars.push(value))?,
            };
            copy.values.insert(id, value);
        }
        if let Some(tracer) = plan.runtime.tracer.as_ref().filter(|_| statement.scope.is_some()) {
            let counters: Vec<_> = self.nest.path(statement.scope).iter().map(|level| copy.counters[level]).collect();
            self.trace(tracer, instance.statement, &counters, &scalars);
        }
        // The first block goes on where the code before it ended.
        for (position, &block) in statement.blocks.iter().enumerate() {
            copy.blocks.insert(block, if position == 0 { self.builder.block() } else { self.block("stmt") });
        }
        for &block in &statement.blocks {
            self.builder.switch_to(copy.blocks[&block]);
            for &id in function[block].insts.iter().filter(|id| statement.needed.contains(id)) {
                let value = match (&function[id].op, instance.local(Site::Access(id))) {
                    (Op::Phi, _) => self.merge(&copy, id, block),
                    (Op::Store(_), Some(local)) => {
                        self.locals.insert(local, copy.value(function[id].operands[0]));
                        continue;
                    }
                    (_, Some(local)) => self.read(local, function[id].ty),
                    (_, None) => self.clone_inst(plan, &copy, id),
                };
                copy.values.insert(id, value);
            }
            if statement.blocks.last() != Some(&block) {
                match self.nest.decided.get(&block) {
                    Some(taken) => self.builder.jump(copy.blocks[taken]).into(),
                    None => self.clone_inst(plan, &copy, function.terminator(block)),
                };
            }
        }
        for &(cell, value) in &statement.outputs {
            self.write_cell(plan, instance, &copy, cell, copy.value(value))?;
        }
        Some(copy)
    }

    fn replica(&mut self, instance: &Instance) -> Option<Replica<'a>> {
        let (statement, levels) = (&self.nest.statements[instance.statement], self.nest.loops_of(instance.statement));
        let counters = levels.iter().zip(&instance.counters).map(|(&level, value)| Some((level, self.affine(value)?)));
        let counters = counters.collect::<Option<_>>()?;
        let forms = levels.iter().copied().zip(instance.counters.iter().cloned()).collect();
        Some(Replica { statement, counters, forms, values: self.hoisted.clone(), blocks: FxHashMap::default() })
    }

    fn read_cell(&mut self, instance: &Instance, cell: Cell) -> Option<Value> {
        let site = Site::Buffer(cell);
        Some(match instance.local(site) {
            Some(local) => self.read(local, site.ty(self.facts)),
            None => self.place(instance, site).map(|place| self.load(site.ty(self.facts), place))?,
        })
    }

    fn write_cell(
        &mut self,
        plan: &Plan,
        instance: &Instance,
        copy: &Replica<'_>,
        cell: Cell,
        value: Value,
    ) -> Option<()> {
        if let Some(local) = instance.local(Site::Buffer(cell)) {
            self.locals.insert(local, value);
            return Some(());
        }
        let place = self.place(instance, Site::Buffer(cell))?;
        let Some(level) = copy.statement.scope.filter(|_| plan.partial_writes.contains(&(instance.statement, cell)))
        else {
            self.store(value, place);
            return Some(());
        };
        let test = &self.nest.levels[level].test;
        let next_test = self.polynomial(&test.plus(1, &test.slope(level))?, Type::I64, |level| copy.counters[&level]);
        let is_last = self.binary(Opcode::ICmp(IntPredicate::Slt), next_test, Value::int(Type::I64, 0));
        let (write, after) = (self.block("stmt.write"), self.block("stmt.end"));
        self.builder.branch(is_last, write, after);
        self.builder.switch_to(write);
        self.store(value, place);
        self.builder.jump(after);
        self.builder.switch_to(after);
        Some(())
    }

    /// The memory behind a site of an instance.
    pub fn place(&mut self, instance: &Instance, site: Site) -> Option<Place> {
        match site {
            Site::Buffer(cell) => {
                let ((start, bytes), slot) = (self.buffers[&cell], self.affine(&instance.slots[&cell])?);
                let operands = [start, slot, Value::int(Type::I64, bytes.into())];
                let address =
                    self.builder.pure(Opcode::Gep, Flags::INBOUNDS | Flags::NUSW, self.type_of(start), &operands);
                Some((address, bytes.min(BUFFER_ALIGN)))
            }
            Site::Access(id) => {
                let (copy, old) = (self.replica(instance)?, &self.facts.function[id]);
                let address = self.rebuild(&copy, &copy.statement.accesses[&id].address, self.type_of(old.address()?));
                Some((address, old.op.access()?.align))
            }
        }
    }

    pub fn load(&mut self, ty: Type, (address, align): Place) -> Value {
        self.insert(Inst::new(Op::Load(Access::plain(align)), ty, [address]))
    }

    pub fn store(&mut self, value: Value, (address, align): Place) {
        self.insert(Inst::new(Op::Store(Access::plain(align)), Type::Void, [value, address]));
    }

    fn insert(&mut self, mut inst: Inst) -> Value {
        // The group of a copied access names the loops of the original.
        inst.metadata.remove("llvm.access.group");
        if let Some(group) = self.access_group.clone().filter(|_| inst.op.access().is_some()) {
            inst.metadata.set("llvm.access.group", group);
        }
        self.builder.insert(inst).into()
    }

    fn clone_inst(&mut self, plan: &Plan, copy: &Replica<'_>, id: InstId) -> Value {
        let old = &self.facts.function[id];
        let mut new = Inst {
            operands: old.operands.iter().map(|&operand| copy.value(operand)).collect(),
            blocks: old.blocks.iter().map(|block| copy.blocks[block]).collect(),
            ..old.clone()
        };
        if plan.reassociated.contains(&id) {
            new.flags -= Flags::NSW | Flags::NUW | Flags::DISJOINT | Flags::SAMESIGN | Flags::NNAN | Flags::NINF;
        }
        // What was known of a value holds only in the original order.
        if plan.reassociated.contains(&id) && matches!(old.op, Op::Load(_)) {
            ["range", "noundef", "nofpclass"].into_iter().for_each(|kind| new.metadata.remove(kind));
        }
        self.builder.locate_at(id);
        if let Some((access, index)) = copy.statement.accesses.get(&id).zip(old.address_index()) {
            new.operands[index] = self.rebuild(copy, &access.address, self.type_of(old.operands[index]));
        }
        self.insert(new)
    }

    /// A phi inside a statement. In the first block, only the edge from the code before it is left.
    fn merge(&mut self, copy: &Replica<'_>, id: InstId, block: BlockId) -> Value {
        let phi = &self.facts.function[id];
        let is_first = copy.statement.blocks[0] == block;
        let is_open = |from: BlockId| match is_first {
            true => self.nest.levels.iter().any(|level| level.exiting == from),
            false => copy.blocks.contains_key(&from) && self.nest.takes(from, block),
        };
        let mut incoming =
            phi.incoming().filter(|&(_, from)| is_open(from)).map(|(value, from)| (copy.value(value), from));
        if is_first {
            return incoming.next().map_or(Value::Poison(phi.ty), |(value, _)| value);
        }
        let incoming: Vec<_> = incoming.map(|(value, from)| (value, copy.blocks[&from])).collect();
        self.builder.phi(phi.ty, &incoming).into()
    }

    /// A value from its closed form. An address takes one 64-bit offset, which LLVM's vectorizer can follow.
    fn rebuild(&mut self, copy: &Replica<'_>, form: &Closed, ty: Type) -> Value {
        // Multiplied out, the same address looks the same in all copies, and LLVM can forward a store to a load.
        let expanded = form.base.and_then(|_| form.value.substitute(|level| copy.forms.get(&level).cloned()));
        let offset = match expanded {
            Some(offset) => {
                let counters = self.counters.clone();
                self.polynomial(&offset, Type::I64, |counter| counters[&counter])
            }
            None => self.polynomial(&form.value, if form.base.is_some() { Type::I64 } else { ty }, |level| {
                copy.counters[&level]
            }),
        };
        match form.base.map(|base| copy.value(base)) {
            None => offset,
            Some(base) if offset.as_int() == Some(0) => base,
            Some(base) => {
                let flags = if form.inbounds { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
                self.builder.pure(Opcode::Gep, flags, ty, &[base, offset, Value::int(Type::I64, 1)])
            }
        }
    }
}
