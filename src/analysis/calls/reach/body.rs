//! Conditional constant propagation in one instance of a function.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::indirect::Callees;
use super::instances::{InstanceId, Instances, Summary};
use super::known::{self, Atom, Known};
use super::steering::is_indirect;
use super::{Run, Targets, tables};
use crate::analysis::calls::graph::{is_kernel, is_unknown_call, sorted_set};
use crate::analysis::control::cfg::Cfg;
use crate::ir::{AttributeSet, BlockId, FuncId, Function, Inst, InstId, Op, Value};

/// With one of these, the callee gets the address of a copy.
const COPYING: [&str; 3] = ["byval", "inalloca", "preallocated"];
/// With one of these, a value that breaks the promise becomes poison.
const PROMISING: [&str; 3] = ["range", "nonnull", "align"];

pub fn summarize(
    instances: &mut Instances<'_>,
    instance: InstanceId,
    id: FuncId,
    graph: &Cfg,
    arguments: &[Known],
) -> Summary {
    let module = instances.module;
    let mut body = Body {
        instances,
        instance,
        id,
        function: &module[id],
        graph,
        arguments,
        values: FxHashMap::default(),
        edges: FxHashSet::default(),
        live: BTreeSet::new(),
    };
    body.propagate();
    body.summary()
}

/// Values, edges and live blocks only grow.
struct Body<'a, 'm> {
    instances: &'a mut Instances<'m>,
    instance: InstanceId,
    id: FuncId,
    function: &'m Function,
    graph: &'a Cfg,
    arguments: &'a [Known],
    /// Only those that steer.
    values: FxHashMap<InstId, Known>,
    edges: FxHashSet<(BlockId, BlockId)>,
    /// By rank.
    live: BTreeSet<u32>,
}

impl Body<'_, '_> {
    /// Sweeps the live blocks until nothing changes. Only an edge that leads back calls for a second sweep.
    fn propagate(&mut self) {
        self.live.insert(0);
        let mut loops = false;
        loop {
            let (mut pending, mut changed, was_exhausted) = (self.live.clone(), false, self.instances.is_exhausted());
            while let Some(rank) = pending.pop_first() {
                let block = self.graph.order[rank as usize];
                changed |= self.update_values(block);
                for successor in self.successors(block) {
                    let Some(next) = self.graph.rank(successor) else { continue };
                    loops |= next <= rank;
                    changed |= self.edges.insert((block, successor));
                    pending.extend(self.live.insert(next).then_some(next));
                }
            }
            if !(loops && changed) && was_exhausted == self.instances.is_exhausted() {
                return;
            }
        }
    }

    fn update_values(&mut self, block: BlockId) -> bool {
        let (function, mut changed) = (self.function, false);
        self.instances.spend(function[block].insts.len() + function.successors(block).len());
        for &id in &function[block].insts {
            let old = self.values.get(&id).cloned().unwrap_or(Known::never());
            if old == Known::Any
                || self.instances.is_exhausted()
                || !self.instances.steering.contains(self.id, id.into())
            {
                continue;
            }
            let mut new = old.join(&self.evaluate(block, id));
            if new != old && old != Known::never() && function[id].op == Op::Phi && new.may_count() {
                new = Known::Any;
            }
            changed |= new != old;
            self.values.insert(id, new);
        }
        changed
    }

    fn evaluate(&mut self, block: BlockId, id: InstId) -> Known {
        let (module, inst) = (self.instances.module, &self.function[id]);
        self.instances.spend(inst.operands.len());
        match inst.op {
            Op::Pure(opcode) => {
                let operands = Vec::from_iter(inst.operands.iter().map(|&operand| self.known(operand)));
                known::compute(module, opcode, inst.flags, inst.ty, &operands)
            }
            Op::Phi => {
                let taken = inst.incoming().filter(|&(_, from)| self.edges.contains(&(from, block)));
                taken.fold(Known::never(), |all, (value, _)| all.join(&self.known(value)))
            }
            Op::Load(access) if !access.volatile => {
                let loaded = tables::load(module, &self.known(inst.operands[0]), inst.ty, access.align);
                if PROMISING.iter().any(|name| inst.metadata.get(name).is_some()) { loaded.or_poison() } else { loaded }
            }
            Op::Call(_) => self.returned(id),
            _ => Known::Any,
        }
    }

    fn known(&self, value: Value) -> Known {
        match value {
            Value::Inst(_) | Value::Arg(_) if self.instances.is_exhausted() => Known::Any,
            Value::Inst(id) => self.values.get(&id).cloned().unwrap_or(Known::Any),
            Value::Arg(index) => self.arguments[index as usize].clone(),
            constant => Known::of_constant(self.instances.module, constant),
        }
    }

    fn successors(&self, block: BlockId) -> Vec<BlockId> {
        let inst = &self.function[self.function.terminator(block)];
        let successor = |atom: &Atom| match (&inst.op, *atom) {
            (Op::Br, Atom::Literal(truth)) => Some(inst.blocks[usize::from(truth.bits() == 0)]),
            (Op::Switch(cases), Atom::Literal(literal)) => {
                let case = cases.iter().position(|&case| case == Value::Literal(literal));
                Some(inst.blocks[case.map_or(0, |index| index + 1)])
            }
            _ => None,
        };
        let condition = inst.operands.first().map_or(Known::Any, |&condition| self.known(condition));
        let chosen = condition.atoms().filter(|_| matches!(inst.op, Op::Br | Op::Switch(_)));
        chosen.map_or_else(|| inst.blocks.clone(), |atoms| atoms.iter().filter_map(successor).collect())
    }

    /// The functions among the result all have a body.
    fn callees(&self, id: InstId) -> Callees {
        let (module, inst) = (self.instances.module, &self.function[id]);
        let mut callees =
            Callees { functions: Vec::from_iter(inst.direct_callee()), unseen: is_unknown_call(module, inst) };
        if let Some(address) = inst.callee().filter(|_| is_indirect(module, inst)) {
            let function = |atom: &Atom| if let Atom::Function(id) = *atom { Some(id) } else { None };
            callees = match self.known(address).atoms() {
                Some(atoms) => Callees { functions: atoms.iter().filter_map(function).collect(), unseen: false },
                None => self.instances.indirect().callees(self.id, id),
            };
            callees.functions.retain(|&id| !is_kernel(&module[id]));
            callees.unseen |= callees.functions.iter().any(|&id| module[id].is_declaration());
        }
        callees.functions.retain(|&id| !module[id].is_declaration());
        callees
    }

    fn enter(&mut self, call: &Inst, callee: FuncId) -> InstanceId {
        let (module, body) = (self.instances.module, &self.instances.module[callee]);
        let argument = |(index, &ty)| {
            let &value = call.arguments().get(index)?;
            let sets = [body.attributes.param(index), call.as_call()?.attributes.param(index)];
            let steers = self.instances.steering.contains(callee, Value::Arg(index as u32));
            (steers && module.type_of(self.function, value) == ty).then(|| qualified(self.known(value), sets))
        };
        let fits = call.arguments().len() == body.params.len() || body.variadic;
        let arguments = body.params.iter().enumerate().map(argument);
        let arguments = arguments.map(|known| known.filter(|_| fits).unwrap_or(Known::Any)).collect();
        self.instances.called(self.instance, callee, arguments)
    }

    fn returned(&mut self, id: InstId) -> Known {
        let (module, inst, callees) = (self.instances.module, &self.function[id], self.callees(id));
        let is_reliable = |&callee: &FuncId| {
            let body = &module[callee];
            body.result == inst.ty && !body.linkage.is_interposable() && !body.attributes.function.has("naked")
        };
        let is_plain = !callees.unseen && !callees.functions.is_empty() && callees.functions.iter().all(is_reliable);
        let Some(call) = inst.as_call().filter(|_| is_plain) else { return Known::Any };
        self.instances.spend(callees.functions.len());
        callees.functions.iter().fold(Known::never(), |all, &callee| {
            let instance = self.enter(inst, callee);
            let sets = [&module[callee].attributes.result, &call.attributes.result];
            all.join(&qualified(self.instances.result(instance), sets))
        })
    }

    fn summary(&mut self) -> Summary {
        let function = self.function;
        let blocks = sorted_set(self.live.iter().map(|&rank| self.graph.order[rank as usize]));
        let (mut calls, mut entered, mut result) = (Vec::new(), Vec::new(), Known::never());
        for &id in blocks.iter().flat_map(|&block| &function[block].insts) {
            match (&function[id].op, &function[id].operands[..]) {
                (Op::Ret, &[value]) => result = result.join(&self.known(value)),
                (Op::Call(_), _) => {
                    let callees = self.callees(id);
                    entered.extend(callees.functions.iter().map(|&callee| self.enter(&function[id], callee)));
                    calls.extend(self.targets(callees).map(|targets| (id, targets)));
                }
                _ => {}
            }
        }
        calls.sort_unstable_by_key(|&(id, _)| id);
        let calls_unseen = calls.iter().any(|(_, targets)| targets.unseen);
        Summary { run: Arc::new(Run { blocks, calls }), callees: sorted_set(entered), calls_unseen, result }
    }

    fn targets(&self, Callees { functions, unseen }: Callees) -> Option<Targets> {
        let called_back = || &self.instances.indirect().called_back;
        let bodies = match (unseen, functions.is_empty()) {
            (false, true) => return None,
            (false, false) => functions.into(),
            (true, true) => called_back().clone(),
            (true, false) => sorted_set(called_back().iter().copied().chain(functions)).into(),
        };
        Some(Targets { bodies, unseen })
    }
}

/// An argument or a result, after the attributes of the callee and the call.
fn qualified(known: Known, sets: [&AttributeSet; 2]) -> Known {
    let has_any = |names: [&str; 3]| sets.iter().any(|set| names.iter().any(|name| set.has(name)));
    if has_any(COPYING) {
        Known::Any
    } else if has_any(PROMISING) && !sets.iter().any(|set| set.has("noundef")) {
        known.or_poison()
    } else {
        known
    }
}
