//! The statement copier: one instance of a statement, given the values of its old counters.

use rustc_hash::FxHashMap;

use super::emit::{Emitter, Local};
use crate::analysis::recurrence::Recurrence;
use crate::families::loops::codegen::code::{Instance, Site};
use crate::families::loops::codegen::memory::Area;
use crate::families::loops::codegen::plan::Plan;
use crate::families::loops::model::{Input, ScalarSlot, Shortcuts, Statement, Storage};
use crate::ir::{Access, BlockId, Inst, InstId, IntPredicate, Op, Opcode, Type, Value, ValueMap};

/// One copy in the making.
pub struct Replica<'a> {
    pub statement: &'a Statement,
    pub instance: &'a Instance,
    pub shortcuts: &'a Shortcuts,
    /// By level.
    counters: FxHashMap<usize, Value>,
    /// What stands for each value and block of the original.
    pub map: ValueMap,
}

/// An address, with its alignment.
pub type Pointer = (Value, u64);

impl Instance {
    /// What holds the value of a site, if memory does not.
    pub(super) fn local(&self, site: Site) -> Option<Local> {
        match (self.registers.get(&site), site) {
            (Some(&number), _) => Some(Local::Register(number)),
            (None, Site::Buffer(slot)) if !self.buffer_indices.contains_key(&slot) => Some(Local::Slot(slot)),
            (None, _) => None,
        }
    }
}

impl<'a> Emitter<'a> {
    /// The statement before the loops or after them.
    pub fn copy_outside(&mut self, plan: &Plan, statement: usize) -> Option<ValueMap> {
        self.copy(plan, &Instance { statement, ..Instance::default() })
    }

    pub fn copy(&mut self, plan: &Plan, instance: &Instance) -> Option<ValueMap> {
        let (function, mut copy) = (self.analyses.function, self.replica(instance)?);
        let (statement, mut scalars) = (copy.statement, Vec::new());
        for &(id, input) in &statement.inputs {
            let value = match input {
                Input::Induction => self.rebuild(&copy, &self.nest.inductions[&id], function[id].ty)?,
                Input::ExitValue(index) => self.rebuild(&copy, &self.nest.exit_values[index], function[id].ty)?,
                Input::Recomputed => self.clone_inst(plan, &copy, id)?,
                Input::Read(slot) => {
                    let value = self.read_slot(instance, slot)?;
                    scalars.push(value);
                    value
                }
            };
            copy.map.values.insert(id.into(), value);
        }
        if let Some(tracer) = plan.runtime.tracer.as_ref().filter(|_| statement.scope.is_some()) {
            let counters: Vec<_> =
                self.nest.loops.path(statement.scope).iter().map(|level| copy.counters[level]).collect();
            self.trace(tracer, instance.statement, &counters, &scalars);
        }
        // The first block goes on where the code before it ended.
        let blocks = statement.live_blocks(instance.in_interior);
        for (position, &(block, _)) in blocks.iter().enumerate() {
            copy.map.blocks.insert(block, if position == 0 { self.builder.block() } else { self.block("stmt") });
        }
        for (block, _) in blocks {
            self.builder.switch_to(copy.map.blocks[&block]);
            for &id in function[block].insts.iter().filter(|id| statement.needed.contains(id)) {
                let site = Site::Access(id);
                let is_moved = function[id].address().is_some() && self.place(instance, site).is_some();
                let value = match (&function[id].op, instance.local(site)) {
                    (Op::Phi, _) => self.merge(&copy, id, block),
                    (Op::Store(_), Some(local)) => {
                        self.locals.insert(local, copy.map.value(function[id].operands[0]));
                        continue;
                    }
                    (_, Some(local)) => self.read(local, function[id].ty),
                    (Op::Store(_), None) if is_moved => {
                        self.builder.locate_at(id);
                        self.store_site(instance, site, copy.map.value(function[id].operands[0]))?;
                        continue;
                    }
                    (_, None) if is_moved => self.load_site(instance, site)?,
                    (_, None) => self.clone_inst(plan, &copy, id)?,
                };
                copy.map.values.insert(id.into(), value);
            }
            let successors = function.successors(block);
            let open = Vec::from_iter(successors.iter().filter(|&&next| copy.shortcuts.edges.contains(&(block, next))));
            match open[..] {
                [] => {}
                [only] => _ = self.builder.jump(copy.map.blocks[only]),
                _ => _ = self.clone_inst(plan, &copy, function.terminator(block))?,
            }
        }
        for &(slot, value) in &statement.outputs {
            self.write_slot(plan, instance, &copy, slot, copy.map.value(value))?;
        }
        Some(copy.map)
    }

    pub fn replica<'i>(&mut self, instance: &'i Instance) -> Option<Replica<'i>>
    where
        'a: 'i,
    {
        let (statement, levels) = (&self.nest.statements[instance.statement], self.nest.loops_of(instance.statement));
        let counters = levels.iter().zip(&instance.counters).map(|(&level, value)| Some((level, self.affine(value)?)));
        let (counters, mut map) = (counters.collect::<Option<_>>()?, self.hoisted.clone());
        for access in &statement.accesses {
            if let Storage::Slot(slot @ ScalarSlot::Array(alloca)) = access.storage {
                let index = instance.buffer_indices.get(&slot).cloned().unwrap_or_default();
                let (own, _) = self.element(&self.in_area(Area::Buffer(slot), index))?;
                map.values.insert(alloca.into(), own);
            }
        }
        Some(Replica { statement, instance, shortcuts: statement.shortcuts(instance.in_interior), counters, map })
    }

    fn read_slot(&mut self, instance: &Instance, slot: ScalarSlot) -> Option<Value> {
        let site = Site::Buffer(slot);
        Some(match instance.local(site) {
            Some(local) => self.read(local, site.ty(self.analyses)),
            None => self.pointer(instance, site).map(|pointer| self.load(site.ty(self.analyses), pointer))?,
        })
    }

    fn write_slot(
        &mut self,
        plan: &Plan,
        instance: &Instance,
        copy: &Replica<'_>,
        slot: ScalarSlot,
        value: Value,
    ) -> Option<()> {
        if let Some(local) = instance.local(Site::Buffer(slot)) {
            self.locals.insert(local, value);
            return Some(());
        }
        let pointer = self.pointer(instance, Site::Buffer(slot))?;
        let Some(level) = copy.statement.scope.filter(|_| plan.partial_writes.contains(&(instance.statement, slot)))
        else {
            self.store(value, pointer);
            return Some(());
        };
        let test = &self.nest.loops[level].test;
        let next_test = self.polynomial(&test.plus(1, &test.slope(level))?, Type::I64, |level| copy.counters[&level]);
        let is_last = self.binary(Opcode::ICmp(IntPredicate::Slt), next_test, Value::int(Type::I64, 0));
        let (write, after) = (self.block("stmt.write"), self.block("stmt.end"));
        self.builder.branch(is_last, write, after);
        self.builder.switch_to(write);
        self.store(value, pointer);
        self.builder.jump(after);
        self.builder.switch_to(after);
        Some(())
    }

    pub fn load(&mut self, ty: Type, (address, align): Pointer) -> Value {
        self.insert(Inst::new(Op::Load(Access::plain(align)), ty, [address]))
    }

    pub fn store(&mut self, value: Value, (address, align): Pointer) {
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

    fn clone_inst(&mut self, plan: &Plan, copy: &Replica<'_>, id: InstId) -> Option<Value> {
        let old = &self.analyses.function[id];
        let mut new = old.clone();
        copy.map.apply(&mut new);
        new.flags = plan.flags(id, old.flags);
        // What was known of a value holds only in the original order.
        if plan.reassociated.contains(&id) && matches!(old.op, Op::Load(_)) {
            for kind in ["range", "noundef", "nofpclass"] {
                new.metadata.remove(kind);
            }
        }
        self.builder.locate_at(id);
        if let Some((form, index)) = copy.shortcuts.addresses.get(&id).zip(old.address_index()) {
            new.operands[index] = self.rebuild(copy, form, self.type_of(old.operands[index]))?;
        }
        Some(self.insert(new))
    }

    /// A phi inside a statement.
    fn merge(&mut self, copy: &Replica<'_>, id: InstId, block: BlockId) -> Value {
        let (ty, incoming) = (self.analyses.function[id].ty, self.incoming(copy, id, block));
        if copy.statement.blocks[0] == block {
            return incoming.first().map_or(Value::Poison(ty), |&(value, _)| value);
        }
        let incoming = Vec::from_iter(incoming.into_iter().map(|(value, from)| (value, copy.map.blocks[&from])));
        self.builder.phi(ty, &incoming).into()
    }

    /// The copied values of a phi, each with its old block. In the first block, only the code before it leads there.
    pub fn incoming(&self, copy: &Replica<'_>, id: InstId, block: BlockId) -> Vec<(Value, BlockId)> {
        let is_open = |from: BlockId| match copy.statement.blocks[0] == block {
            true => self.nest.origin.edges.contains(&(from, block)),
            false => copy.map.blocks.contains_key(&from) && copy.shortcuts.edges.contains(&(from, block)),
        };
        let open = self.analyses.function[id].incoming().filter(|&(_, from)| is_open(from));
        open.map(|(value, from)| (copy.map.value(value), from)).collect()
    }

    /// A value from its recurrence. An address takes one 64-bit offset, which LLVM's vectorizer can follow.
    pub fn rebuild(&mut self, copy: &Replica<'_>, form: &Recurrence, ty: Type) -> Option<Value> {
        let Some(base) = form.base else {
            return Some(self.polynomial(&form.value, ty, |level| copy.counters[&level]));
        };
        // Multiplied out, the same address looks the same in all copies, and LLVM can forward a store to a load.
        let offset = match self.restated(copy.instance, &form.value) {
            Some(offset) => {
                let counters = self.counters.clone();
                self.polynomial(&offset, Type::I64, |counter| counters[&counter])
            }
            None => self.polynomial(&form.value, Type::I64, |level| copy.counters[&level]),
        };
        let base = if form.lookups.is_empty() {
            copy.map.value(base)
        } else {
            self.look_up(&self.row_of(copy.instance, form)?, form)?
        };
        Some(if offset.as_int() == Some(0) { base } else { self.offset(base, offset, 1, form.inbounds) })
    }
}
