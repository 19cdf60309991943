//! The constraints of calls, and the choice of the instance that each one enters.
//!
//! Callers from outside get an instance of their own, or a constructor that other modules can call
//! would expose every argument. A small function gets one for each call, so that an accessor does
//! not mix up its callers' objects. Other calls share one for each context.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::{At, Builder};
use super::offset::{Offset, Span};
use super::solver::{Constraint, FROM_OUTSIDE, NodeId};
use super::{Argument, Effect, Exposure, Instance, Object, ObjectId, Runtime};
use crate::ir::{FuncId, Inst, Intrinsic, Type, Value};

/// The most instructions in a function that is analysed once for each call.
const SMALL_FUNCTION: usize = 120;
/// The longest chain of such instances. It also ends recursion.
const MAX_DEPTH: u32 = 6;
/// Such instances together hold at most this multiple of the module.
const GROWTH: usize = 4;
/// A longer copy mixes up the fields that it moves.
const MAX_COPIED_SLOTS: u64 = 32;

pub struct Calls<C> {
    /// Instances whose instructions have no constraints yet.
    pub unvisited: VecDeque<Entered<C>>,
    calls: Vec<Call<C>>,
    connected: FxHashSet<(usize, ObjectId)>,
    shared: FxHashMap<(FuncId, C), Entered<C>>,
    /// The instructions that instances for single calls may still hold.
    room: usize,
}

#[derive(Clone, Copy)]
pub struct Entered<C> {
    pub instance: Instance<C>,
    pub depth: u32,
    /// Gathers what is returned; `None` if that goes outside.
    pub returned: Option<NodeId>,
}

#[derive(Clone)]
struct Call<C> {
    at: At<C>,
    context: C,
    arguments: Vec<Option<NodeId>>,
    /// `None` for a call that a runtime makes.
    result: Option<NodeId>,
    /// The callee is an argument that unseen code borrows, and may call with anything.
    lent: bool,
}

impl<C: Eq + Hash> Calls<C> {
    pub fn new(module_size: usize) -> Self {
        Self {
            unvisited: VecDeque::new(),
            calls: Vec::new(),
            connected: FxHashSet::default(),
            shared: FxHashMap::default(),
            room: module_size * GROWTH,
        }
    }
}

impl<R: Runtime> Builder<'_, R> {
    pub fn describe_call(&mut self, at: At<R::Context>, inst: &Inst) {
        if self.module.intrinsic(inst).is_some_and(|intrinsic| self.describe_intrinsic(at, inst, intrinsic)) {
            return;
        }
        let Some((&callee, operands)) = inst.operands.split_last() else { return };
        self.expose(at, &operands[inst.arguments().len()..]);
        let Some(effects) = self.runtime.effects(inst, at.instance.context) else {
            let arguments = inst.arguments().iter().map(|&value| self.node(at, value)).collect();
            return self.call(
                callee,
                Call { at, context: at.instance.context, arguments, result: Some(at.result()), lent: false },
            );
        };
        for effect in effects {
            match effect {
                Effect::Allocates => {
                    self.allocate(Object::Local(at.place), at.result());
                }
                Effect::Calls { callee, arguments, context } => {
                    let arguments = arguments.into_iter().map(|argument| self.argument(at, argument)).collect();
                    self.call(callee, Call { at, context, arguments, result: None, lent: false });
                }
            }
        }
    }

    /// Says whether the intrinsic is one that is understood.
    fn describe_intrinsic(&mut self, at: At<R::Context>, inst: &Inst, intrinsic: Intrinsic) -> bool {
        use Intrinsic::*;
        let (module, arguments) = (self.module, inst.arguments());
        if matches!(intrinsic, MemCpy | MemMove) {
            self.copy_memory(at, arguments[0], arguments[1], arguments[2].as_int());
        } else if module.call_memory(inst).is_some_and(|memory| memory.is_none())
            // A convergent one may hand its operand to another lane.
            && !module.call_has(inst, "convergent")
        {
            self.gather(Some(at), arguments, Offset::ANY, at.result());
            if matches!(inst.ty.lane(), Type::Ptr(_)) && intrinsic != PtrMask {
                self.flow.solver.copy(FROM_OUTSIDE, at.result());
            }
        } else if intrinsic == MemSet && arguments[1].as_int().is_some() {
            // A constant byte is no address.
        } else {
            // These neither keep nor move an address.
            return intrinsic.marks_lifetime()
                || matches!(intrinsic, Invariant | Assume | Prefetch | ObjectSize | StackRestore | FakeUse);
        }
        true
    }

    fn slot_bytes(&self) -> u64 {
        u64::from(self.module.layout.pointer(0).bits.div_ceil(8))
    }

    fn copy_memory(&mut self, at: At<R::Context>, to: Value, from: Value, length: Option<i128>) {
        let (slot, length) = (self.slot_bytes(), length.and_then(|length| u64::try_from(length).ok()));
        let spans = match length.filter(|&length| length <= slot * MAX_COPIED_SLOTS) {
            Some(length) => {
                let piece = |index| Span { bytes: slot.min(length - index * slot), ..Span::slot(index, slot) };
                (0..length.div_ceil(slot)).map(piece).collect()
            }
            None => vec![Span::of(length)],
        };
        for span in spans {
            let piece = self.flow.solver.add_nodes(1);
            self.constrain(at, from, Constraint::Load { to: piece, span });
            self.constrain(at, to, Constraint::Store { from: piece, span, place: Some(at.place) });
        }
    }

    fn argument(&mut self, at: At<R::Context>, argument: Argument) -> Option<NodeId> {
        match argument {
            Argument::Value(value) => self.node(at, value),
            Argument::Outside => Some(FROM_OUTSIDE),
            Argument::Slot(array, index) => {
                let (to, span) = (self.flow.solver.add_nodes(1), Span::slot(index.into(), self.slot_bytes()));
                self.constrain(at, array, Constraint::Load { to, span });
                Some(to)
            }
        }
    }

    fn call(&mut self, callee: Value, call: Call<R::Context>) {
        self.constrain(call.at, callee, Constraint::Call(self.calls.calls.len()));
        self.calls.calls.push(call);
    }

    /// Joins a call to something that it has been found to call.
    pub fn connect(&mut self, index: usize, callee: ObjectId) {
        if !self.calls.connected.insert((index, callee)) {
            return;
        }
        let (module, call) = (self.module, self.calls.calls[index].clone());
        let id = match self.flow.objects[callee] {
            Object::Function(id) if call.lent => return self.expose(call.at, &[Value::Function(id)]),
            _ if call.lent => return,
            Object::Function(id) if !module[id].is_declaration() => id,
            Object::Function(_) | Object::Outside => return self.call_outside(&call),
            Object::Global(_) | Object::Local(_) => return,
        };
        // Either this body runs or another does. Assembly in a naked one finds the arguments by itself.
        if module[id].linkage.is_interposable() || module[id].attributes.function.has("naked") {
            self.call_outside(&call);
        }
        let entered = self.instance_for(id, &call);
        for (position, argument) in call.arguments.iter().enumerate() {
            let Some(argument) = *argument else { continue };
            if position < module[id].params.len() {
                self.flow.solver.copy(argument, entered.instance.params + position);
            } else if module[id].variadic {
                self.flow.solver.constrain(argument, Constraint::Expose(Exposure::At(call.at.place)));
            }
        }
        if let (Some(returned), Some(result)) = (entered.returned, call.result) {
            self.flow.solver.copy(returned, result);
        }
    }

    fn call_outside(&mut self, call: &Call<R::Context>) {
        let (module, place) = (self.module, call.at.place);
        let (inst, expose) = (&module[place], Constraint::Expose(Exposure::At(place)));
        for (position, argument) in call.arguments.iter().enumerate() {
            let Some(argument) = *argument else { continue };
            if call.result.is_some() && self.only_borrows(inst, position) {
                let held = self.flow.solver.add_nodes(1);
                self.flow.solver.constrain(argument, Constraint::Load { to: held, span: Span::ALL });
                self.flow.solver.constrain(held, expose);
                let overwrite = Constraint::Store { from: FROM_OUTSIDE, span: Span::ALL, place: Some(place) };
                self.flow.solver.constrain(argument, overwrite);
                self.flow.solver.constrain(argument, Constraint::Call(self.calls.calls.len()));
                self.calls.calls.push(Call { arguments: Vec::new(), lent: true, ..*call });
            } else {
                self.flow.solver.constrain(argument, expose);
            }
        }
        if let Some(result) = call.result {
            self.flow.solver.copy(FROM_OUTSIDE, result);
        }
    }

    /// Whether an unseen callee keeps an argument to itself. `captures(none)` alone would let it lend
    /// the address to another thread for the length of the call.
    fn only_borrows(&self, inst: &Inst, position: usize) -> bool {
        let module = self.module;
        let lists =
            [inst.as_call().map(|call| &call.attributes), inst.direct_callee().map(|id| &module[id].attributes)];
        let mut sets = lists.into_iter().flatten().map(|attributes| attributes.param(position));
        let alone = module.call_has(inst, "nosync")
            || module
                .call_memory(inst)
                .is_some_and(|memory| memory.only_reads() || memory.without_arguments().is_none());
        sets.any(|set| set.has("byval") || set.captures_nothing() && alone)
    }

    fn instance_for(&mut self, function: FuncId, call: &Call<R::Context>) -> Entered<R::Context> {
        let size = self.module[function].insts.len();
        if size <= SMALL_FUNCTION.min(self.calls.room) && call.at.depth < MAX_DEPTH {
            self.calls.room -= size;
            return self.enter(function, call.context, call.at.depth + 1, true);
        }
        self.calls.shared.get(&(function, call.context)).copied().unwrap_or_else(|| {
            // A small function is here because its chain is too long, and must not start another.
            let depth = if size <= SMALL_FUNCTION { MAX_DEPTH } else { 0 };
            let entered = self.enter(function, call.context, depth, true);
            self.calls.shared.insert((function, call.context), entered);
            entered
        })
    }

    pub fn enter_from_outside(&mut self, function: FuncId) {
        if !self.module[function].is_declaration() {
            let params = self.enter(function, self.runtime.entry_context(function), 0, false).instance.params;
            for index in 0..self.module[function].params.len() {
                self.flow.solver.copy(FROM_OUTSIDE, params + index);
            }
        }
    }

    fn enter(
        &mut self,
        function: FuncId,
        context: R::Context,
        depth: u32,
        returns_inside: bool,
    ) -> Entered<R::Context> {
        let (solver, body) = (&mut self.flow.solver, &self.module[function]);
        let (insts, params) = (solver.add_nodes(body.insts.len()), solver.add_nodes(body.params.len()));
        let instance = Instance { function, context, insts, params };
        let entered = Entered { instance, depth, returned: returns_inside.then(|| solver.add_nodes(1)) };
        self.flow.instances.push(instance);
        self.calls.unvisited.push_back(entered);
        entered
    }
}
