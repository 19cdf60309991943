//! The new loops as IR. Slots and registers stay in SSA form: each join gets phis for those that change.

use std::collections::BTreeMap;

use super::emit::{Emitter, Local};
use crate::families::loops::codegen::code::{Code, Finishing, ForLoop, GuardTest, Instance, Pace, Register, Site};
use crate::families::loops::codegen::memory::Area;
use crate::families::loops::codegen::plan::Plan;
use crate::ir::{Flags, IntPredicate, Metadata, MetadataNode, Opcode, Type, Value};
use crate::poly::expr::{Expr, Operator};

/// Emits a piece of the new code.
type Part<'p, 'a> = &'p dyn Fn(&mut Emitter<'a>) -> Option<()>;

impl<'a> Emitter<'a> {
    /// The new code, once the run-time test has passed and any `block` has been borrowed. Returns the nest's results.
    pub fn nest(&mut self, plan: &'a Plan, block: Option<Value>) -> Option<Vec<Value>> {
        self.no_wrap = Flags::NSW;
        let space = self.analyses.module.layout.alloca_space;
        let takes_stack = block.is_none() && !plan.memory.sizes.is_empty();
        let stack = takes_stack.then(|| self.builder.call(plan.runtime.save_stack, Type::Ptr(space), &[]));
        let shared = plan.memory.sizes.keys().copied().filter(|area| !plan.memory.private.contains(area));
        self.lay_out(&shared.collect(), block);
        self.borrowed = block;
        self.copy_outside(plan, 0)?;
        self.code(plan, &plan.code)?;
        if let Some((heap, block)) = plan.heap.zip(block) {
            self.builder.call(heap.give_back, Type::Void, &[block]);
        }
        if let Some(stack) = stack {
            self.builder.call(plan.runtime.restore_stack, Type::Void, &[stack.into()]);
        }
        let after = self.copy_outside(plan, self.nest.statements.len() - 1)?;
        Some(self.nest.origin.results.iter().map(|&id| after.value(id.into())).collect())
    }

    pub fn read(&self, local: Local, ty: Type) -> Value {
        self.locals.get(&local).copied().unwrap_or(Value::Poison(ty))
    }

    pub fn code(&mut self, plan: &'a Plan, code: &'a Code) -> Option<()> {
        match code {
            Code::Block(parts) => {
                for part in parts {
                    self.code(plan, part)?;
                }
                Some(())
            }
            Code::At { body, .. } => self.code(plan, body),
            Code::Instance(instance @ Instance { lanes: Some(lanes), .. }) => self.widen(plan, instance, lanes),
            Code::Instance(instance) => self.copy(plan, instance).map(drop),
            Code::Pack { fill, body, .. } => self.code(plan, fill).and_then(|()| self.code(plan, body)),
            Code::Fill(instance) => {
                let &site = instance.panels.keys().next()?;
                let value = self.load_site(&Instance { panels: BTreeMap::new(), ..instance.clone() }, site)?;
                self.store_site(instance, site, value)
            }
            Code::For(own) if own.pace == Pace::Threads => self.share_out(plan, own),
            Code::If { tests, guards, then, otherwise } => {
                let mut test = Value::int(Type::I1, 1);
                for form in tests {
                    let holds = self.truth(&Expr::Apply(Operator::Ge, vec![Expr::from(form), Expr::Int(0)]))?;
                    test = self.binary(Opcode::And, test, holds);
                }
                for guard in guards {
                    let holds = self.guard(guard)?;
                    test = self.binary(Opcode::And, test, holds);
                }
                self.branch(
                    test,
                    [&|this| this.code(plan, then), &|this| this.code(plan, otherwise)],
                    self.written(code),
                )
            }
            Code::For(own) => {
                let rows = self.steady_rows(own);
                if own.resident.is_empty() && rows.is_empty() {
                    return self.repeat(plan, own);
                }
                // A loop that does not run must not touch memory.
                let runs =
                    self.truth(&Expr::Apply(Operator::Le, vec![Expr::from(&own.first), Expr::from(&own.last)]))?;
                let held = |this: &mut Self| {
                    let outer = this.rows.clone();
                    for (row, form) in &rows {
                        let pointer = this.look_up(row, form)?;
                        this.rows.insert(row.clone(), pointer);
                    }
                    this.hold(&own.resident, &|this| this.repeat(plan, own))?;
                    this.rows = outer;
                    Some(())
                };
                self.branch(runs, [&held, &|_| Some(())], self.written(code))
            }
            Code::Hold { registers, body } => self.hold(registers, &|this| this.code(plan, body)),
        }
    }

    /// Whether a guard holds. Its slot may never have been set.
    fn guard(&mut self, GuardTest { guard, index }: &GuardTest) -> Option<Value> {
        let condition = match index {
            Some(index) => {
                let pointer = self.element(&self.in_area(Area::Buffer(guard.slot), index.clone()))?;
                self.load(Type::I1, pointer)
            }
            None => self.read(Local::Slot(guard.slot), Type::I1),
        };
        let condition = self.builder.pure(Opcode::Freeze, Flags::empty(), Type::I1, &[condition]);
        Some(if guard.holds { condition } else { self.binary(Opcode::Xor, condition, Value::int(Type::I1, 1)) })
    }

    pub fn repeat(&mut self, plan: &'a Plan, own: &'a ForLoop) -> Option<()> {
        let (first, last) = (self.number(&Expr::from(&own.first))?, self.number(&Expr::from(&own.last))?);
        let first = match own.pace {
            Pace::Threads => {
                let before = self.binary(Opcode::Sub, first, Value::int(Type::I64, 1));
                self.following(plan, own, before)
            }
            _ => first,
        };
        let (before, header) = (self.builder.block(), self.block("loop.test"));
        self.builder.jump(header);
        self.builder.switch_to(header);
        let counter = self.builder.phi(Type::I64, &[(first, before)]);
        let mut carried = Vec::new();
        for (local, ty) in self.written(&own.body) {
            let phi = self.builder.phi(ty, &[(self.read(local, ty), before)]);
            self.locals.insert(local, phi.into());
            carried.push((local, ty, phi));
        }
        self.counters.insert(own.counter, counter.into());
        let (test, inside) =
            (self.binary(Opcode::ICmp(IntPredicate::Sle), counter.into(), last), self.block("loop.body"));
        self.builder.switch_to(inside);
        self.access_group = own.is_parallel.then(|| MetadataNode::distinct([]));
        self.paced(plan, own)?;
        self.counters.remove(&own.counter);
        let mut next = vec![(counter, self.following(plan, own, counter.into()))];
        next.extend(carried.iter().map(|&(local, ty, phi)| (phi, self.read(local, ty))));
        let (latch, after) = (self.builder.block(), self.block("loop.end"));
        for (phi, value) in next {
            self.builder.function[phi].operands.push(value);
            self.builder.function[phi].blocks.push(latch);
        }
        self.locals.extend(carried.into_iter().map(|(local, _, phi)| (local, phi.into())));
        let (back_edge, hints) = (self.builder.jump(header), self.hints(own));
        if !hints.is_empty() {
            let operands: Vec<_> = [Metadata::Itself].into_iter().chain(hints).collect();
            self.builder.function[back_edge].metadata.set("llvm.loop", MetadataNode::distinct(operands));
        }
        self.builder.switch_to(header);
        self.builder.branch(test, inside, after);
        self.builder.switch_to(after);
        Some(())
    }

    /// Never `llvm.loop.vectorize.enable`, which would let LLVM reorder floating-point sums.
    fn hints(&mut self, own: &ForLoop) -> Vec<Metadata> {
        let hint = |name: &str, operand: Option<Metadata>| {
            Metadata::Node(MetadataNode::new(
                [Metadata::String(name.into())].into_iter().chain(operand).collect::<Vec<_>>(),
            ))
        };
        let group = self.access_group.take().map(Metadata::Node);
        let mut hints: Vec<_> =
            group.into_iter().map(|group| hint("llvm.loop.parallel_accesses", Some(group))).collect();
        if matches!(own.left_to_llvm, Finishing::Nothing | Finishing::Vectorize) {
            hints.push(hint("llvm.loop.unroll.disable", None));
        }
        if own.left_to_llvm == Finishing::Vectorize {
            hints.push(hint("llvm.loop.interleave.count", Some(Metadata::Value(Value::int(Type::I32, 1)))));
        } else if own.left_to_llvm < Finishing::Vectorize {
            hints.push(hint("llvm.loop.isvectorized", Some(Metadata::Value(Value::int(Type::I32, 1)))));
        }
        hints
    }

    fn branch(&mut self, test: Value, arms: [Part<'_, 'a>; 2], written: BTreeMap<Local, Type>) -> Option<()> {
        let starts = [self.block("loop.then"), self.block("loop.else")];
        self.builder.branch(test, starts[0], starts[1]);
        let (join, locals) = (self.block("loop.join"), self.locals.clone());
        let mut incoming = vec![Vec::new(); written.len()];
        for (start, arm) in starts.into_iter().zip(arms) {
            self.builder.switch_to(start);
            arm(self)?;
            for (list, (&local, &ty)) in incoming.iter_mut().zip(&written) {
                list.push((self.read(local, ty), self.builder.block()));
            }
            self.builder.jump(join);
            self.locals.clone_from(&locals);
        }
        self.builder.switch_to(join);
        for ((local, ty), incoming) in written.into_iter().zip(incoming) {
            self.locals.insert(local, self.builder.phi(ty, &incoming).into());
        }
        Some(())
    }

    fn hold(&mut self, registers: &[Register], body: Part<'_, 'a>) -> Option<()> {
        for &Register { number, ref instance, site, is_loaded, .. } in registers {
            let value =
                if is_loaded { self.load_site(instance, site)? } else { Value::Poison(self.type_at(instance, site)) };
            self.locals.insert(Local::Register(number), value);
        }
        body(self)?;
        for register in registers {
            let value = self.locals.remove(&Local::Register(register.number))?;
            if register.is_stored {
                self.store_site(&register.instance, register.site, value)?;
            }
        }
        Some(())
    }

    /// Of what an instance writes, or of what a register holds for it.
    fn type_at(&self, instance: &Instance, site: Site) -> Type {
        let ty = site.ty(self.analyses);
        instance.lanes.as_ref().map_or(ty, |lanes| lanes.of(ty))
    }

    /// The locals that some code assigns to and that outlive it, with their types.
    fn written(&self, code: &Code) -> BTreeMap<Local, Type> {
        let outliving = |registers: &[Register], body: &Code| {
            let mut written = self.written(body);
            written.retain(|&local, _| registers.iter().all(|register| local != Local::Register(register.number)));
            written
        };
        match code {
            Code::Fill(_) => BTreeMap::new(),
            // No scalar outlives an iteration of a team.
            Code::For(own) if own.pace == Pace::Threads => BTreeMap::new(),
            Code::For(own) => outliving(&own.resident, &own.body),
            Code::At { body, .. } | Code::Pack { body, .. } => self.written(body),
            Code::If { then, otherwise, .. } => self.written(then).into_iter().chain(self.written(otherwise)).collect(),
            Code::Block(parts) => parts.iter().flat_map(|part| self.written(part)).collect(),
            Code::Hold { registers, body } => outliving(registers, body),
            Code::Instance(instance) => {
                let outputs =
                    self.nest.statements[instance.statement].outputs.iter().map(|&(slot, _)| Site::Buffer(slot));
                let is_store =
                    |site: &Site| matches!(*site, Site::Access(id) if self.analyses.function[id].ty == Type::Void);
                let sites = outputs.chain(instance.registers.keys().copied().filter(is_store));
                sites.filter_map(|site| Some((instance.local(site)?, self.type_at(instance, site)))).collect()
            }
        }
    }
}
