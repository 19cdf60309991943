//! Turning symbols, constants and instructions into constraints, as they are found to be reachable.

use index_vec::index_vec;
use rustc_hash::FxHashMap;

use super::calls::Calls;
use super::numbers::{Content, forgets_address};
use super::offset::{Offset, Span};
use super::solver::{Constraint, Event, FROM_OUTSIDE, NodeId, Solver};
use super::{Effect, Exposure, Instance, Object, ObjectId, Place, PointerFlow, Runtime};
use crate::analysis::calls::graph::is_kernel;
use crate::ir::{ConstantKind, Flags, Gep, GlobalId, GlobalKind, Inst, Module, Op, Opcode, Step, Value};

/// The solver's budget: this many steps for each instruction, and for each of the spare ones.
const STEPS_PER_INSTRUCTION: usize = 200;
const SPARE_INSTRUCTIONS: usize = 20_000;

pub struct Builder<'m, R: Runtime> {
    pub module: &'m Module,
    pub runtime: &'m R,
    pub flow: PointerFlow<R::Context>,
    pub calls: Calls<R::Context>,
    /// Constants that have a node but no constraints yet.
    new_constants: Vec<(Value, NodeId)>,
    step_limit: usize,
}

/// An instruction in one instance of its function.
#[derive(Clone, Copy)]
pub struct At<C> {
    pub instance: Instance<C>,
    /// How many calls deep the instance is among those made for a single call.
    pub depth: u32,
    pub place: Place,
}

impl<C> At<C> {
    pub fn result(&self) -> NodeId {
        self.instance.insts + self.place.inst.index()
    }
}

impl<'m, R: Runtime> Builder<'m, R> {
    pub fn new(module: &'m Module, runtime: &'m R) -> Self {
        let code: usize = module.definitions().map(|(_, function)| function.insts.len()).sum();
        let size = code + module.constants.len() + SPARE_INSTRUCTIONS;
        let flow = PointerFlow {
            solver: Solver::new(),
            objects: index_vec![Object::Outside],
            instances: Vec::new(),
            constants: FxHashMap::default(),
        };
        let (calls, step_limit) = (Calls::new(size), size * STEPS_PER_INSTRUCTION);
        Self { module, runtime, flow, calls, new_constants: Vec::new(), step_limit }
    }

    pub fn solve(mut self) -> Option<PointerFlow<R::Context>> {
        self.expose_symbols();
        loop {
            if let Some((value, node)) = self.new_constants.pop() {
                self.describe_constant(value, node);
            } else if let Some(entered) = self.calls.unvisited.pop_front() {
                let function = entered.instance.function;
                for (id, inst) in self.module[function].instructions() {
                    let at =
                        At { instance: entered.instance, depth: entered.depth, place: Place { function, inst: id } };
                    self.describe(at, inst, entered.returned);
                }
            } else {
                match self.flow.solver.run(self.step_limit) {
                    Some(Event::Exposed(object)) => self.exposed(object),
                    Some(Event::Called(call, callee)) => self.connect(call, callee),
                    None => return (self.flow.solver.steps <= self.step_limit).then_some(self.flow),
                }
            }
        }
    }

    fn expose_symbols(&mut self) {
        let mut symbols = Vec::new();
        for (id, function) in self.module.definitions() {
            symbols.extend((!function.linkage.is_local() || is_kernel(function)).then_some(Value::Function(id)));
            symbols.extend(&function.mentioned);
        }
        for (id, global) in self.module.globals.iter_enumerated().filter(|(_, global)| !global.erased) {
            // The linker gathers a section into an array that any module can walk.
            symbols.extend((!global.linkage.is_local() || !global.section.is_empty()).then_some(Value::Global(id)));
        }
        for symbol in symbols {
            if let Some(node) = self.constant(symbol) {
                self.flow.solver.constrain(node, Constraint::Expose(Exposure::Linkage));
            }
        }
    }

    fn exposed(&mut self, object: ObjectId) {
        match self.flow.objects[object] {
            Object::Function(function) => self.enter_from_outside(function),
            Object::Global(id) if self.module[id].constant => {}
            _ => self.flow.solver.open(object),
        }
    }

    /// Makes an object, with `node` as its address.
    pub fn allocate(&mut self, object: Object, node: NodeId) -> ObjectId {
        self.flow.objects.push(object);
        let id = self.flow.solver.add_object();
        self.flow.solver.point(node, id, Offset::ZERO);
        id
    }

    /// `None` for a value that holds no address.
    pub fn node(&mut self, at: At<R::Context>, value: Value) -> Option<NodeId> {
        at.instance.node(value).or_else(|| self.constant(value))
    }

    pub fn constrain(&mut self, at: At<R::Context>, value: Value, constraint: Constraint) {
        if let Some(node) = self.node(at, value) {
            self.flow.solver.constrain(node, constraint);
        }
    }

    fn constant(&mut self, value: Value) -> Option<NodeId> {
        matches!(value, Value::Global(_) | Value::Function(_) | Value::Const(_)).then(|| {
            *self.flow.constants.entry(value).or_insert_with(|| {
                let node = self.flow.solver.add_nodes(1);
                self.new_constants.push((value, node));
                node
            })
        })
    }

    fn describe_constant(&mut self, value: Value, node: NodeId) {
        match value {
            Value::Function(id) => {
                self.allocate(Object::Function(id), node);
            }
            Value::Global(id) => self.describe_global(id, node),
            Value::Const(id) => match &self.module[id].kind {
                ConstantKind::Expr(opcode, flags, operands) => self.compute(None, *opcode, *flags, operands, node),
                ConstantKind::InlineAsm(_) => self.flow.solver.copy(FROM_OUTSIDE, node),
                ConstantKind::Aggregate(operands) => self.gather(None, operands, Offset::ZERO, node),
                _ => self.gather(None, self.module[id].operands(), Offset::ANY, node),
            },
            _ => {}
        }
    }

    fn describe_global(&mut self, id: GlobalId, node: NodeId) {
        let global = &self.module[id];
        let initial = global.initializer.and_then(|value| self.constant(value));
        let replaceable =
            global.initializer.is_none() || global.externally_initialized || global.linkage.is_interposable();
        let sources = initial.into_iter().chain(replaceable.then_some(FROM_OUTSIDE));
        match global.kind {
            GlobalKind::Variable => {
                let object = self.allocate(Object::Global(id), node);
                for source in sources {
                    self.flow.solver.store(object, Span::ALL, source, None);
                }
            }
            GlobalKind::Alias => {
                for source in sources {
                    self.flow.solver.copy(source, node);
                }
            }
            GlobalKind::IFunc => {
                for resolver in sources {
                    self.flow.solver.constrain(resolver, Constraint::Expose(Exposure::Linkage));
                }
                self.flow.solver.copy(FROM_OUTSIDE, node);
            }
        }
    }

    /// Lets `to` point wherever one of `values` does, moved by `shift`. Constants need no `at`.
    pub fn gather(&mut self, at: Option<At<R::Context>>, values: &[Value], shift: Offset, to: NodeId) {
        for &value in values {
            if let Some(from) = at.and_then(|at| at.instance.node(value)).or_else(|| self.constant(value)) {
                self.flow.solver.constrain(from, Constraint::Copy { to, shift });
            }
        }
    }

    fn compute(&mut self, at: Option<At<R::Context>>, opcode: Opcode, flags: Flags, operands: &[Value], to: NodeId) {
        if let Some(gep) = Gep::new(opcode, flags, operands) {
            // An address is based on its base alone, whatever its indices were computed from.
            return self.gather(at, &[gep.base], displacement(gep), to);
        }
        match opcode {
            Opcode::ICmp(_) | Opcode::FCmp(_) => {}
            Opcode::Select => self.gather(at, &operands[1..], Offset::ZERO, to),
            Opcode::Freeze | Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::PtrToInt => {
                self.gather(at, operands, Offset::ZERO, to);
            }
            Opcode::IntToPtr => {
                self.gather(at, operands, Offset::ZERO, to);
                self.flow.solver.copy(FROM_OUTSIDE, to);
            }
            _ => self.gather(at, operands, Offset::ANY, to),
        }
    }

    fn describe(&mut self, at: At<R::Context>, inst: &Inst, returned: Option<NodeId>) {
        let (result, operands, place) = (at.result(), &inst.operands[..], Some(at.place));
        let (module, function) = (self.module, &self.module[at.place.function]);
        let span_of =
            |value| Span { content: Content::of(inst), ..Span::of(module.size_of(module.type_of(function, value))) };
        let allocates = |call: &Inst| {
            matches!(self.runtime.effects(call, at.instance.context).as_deref(), Some([Effect::Allocates]))
        };
        match &inst.op {
            Op::Pure(_) if forgets_address(function, inst, allocates) => {}
            Op::Pure(opcode) => self.compute(Some(at), *opcode, inst.flags, operands, result),
            Op::Phi
            | Op::ExtractValue(_)
            | Op::InsertValue(_)
            | Op::ExtractElement
            | Op::InsertElement
            | Op::ShuffleVector(_)
            | Op::Other("extractvalue" | "insertvalue" | "ptrtoaddr") => {
                self.gather(Some(at), operands, Offset::ZERO, result)
            }
            Op::Alloca { .. } => {
                self.allocate(Object::Local(at.place), result);
            }
            Op::Load(_) => {
                self.constrain(at, operands[0], Constraint::Load { to: result, span: span_of(at.place.inst.into()) });
            }
            Op::Store(_) => {
                if let Some(from) = self.node(at, operands[0]) {
                    self.constrain(at, operands[1], Constraint::Store { from, span: span_of(operands[0]), place });
                }
            }
            Op::AtomicRmw(..) | Op::CmpXchg(_) => {
                let (span, from) = (span_of(operands[1]), self.flow.solver.add_nodes(1));
                self.gather(Some(at), &[at.place.inst.into(), operands[operands.len() - 1]], Offset::ANY, from);
                self.constrain(at, operands[0], Constraint::Load { to: result, span });
                self.constrain(at, operands[0], Constraint::Store { from, span, place });
            }
            Op::Call(_) => self.describe_call(at, inst),
            Op::Ret => match returned {
                Some(returned) => self.gather(Some(at), operands, Offset::ZERO, returned),
                None => self.expose(at, operands),
            },
            Op::Other(_) => {
                self.expose(at, operands);
                self.flow.solver.copy(FROM_OUTSIDE, result);
            }
            Op::Fence { .. } | Op::Br | Op::Switch(_) | Op::Unreachable => {}
        }
    }

    pub fn expose(&mut self, at: At<R::Context>, values: &[Value]) {
        for &value in values {
            self.constrain(at, value, Constraint::Expose(Exposure::At(at.place)));
        }
    }
}

/// What the indices and scales of a `getelementptr` add to its base.
fn displacement(gep: Gep<'_>) -> Offset {
    let step = |step: Step| {
        let scale = i64::try_from(step.scale).ok()?;
        Some(match step.index.as_int() {
            // Anything larger may wrap in an address space with short pointers.
            Some(index) => Offset::new(i32::try_from(index.checked_mul(scale.into())?).ok()?.into(), 0),
            None if gep.flags.contains(Flags::NUSW) => Offset::new(0, scale.unsigned_abs()),
            // A product that wraps keeps only the scale's factors of two.
            None => Offset::new(0, (scale & scale.wrapping_neg()).unsigned_abs()),
        })
    };
    gep.steps().map(|it| step(it).unwrap_or(Offset::ANY)).fold(Offset::ZERO, Offset::plus)
}
