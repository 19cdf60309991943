//! A kernel with its callees copied in, so that each call is analysed apart and as plain control flow.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::barriers::BarrierKind;
use crate::analysis::calls::graph::symbols_in;
use crate::analysis::calls::reach::Reach;
use crate::analysis::control::cfg::reverse_postorder;
use crate::analysis::walk::reachable;
use crate::ir::{
    BlockId, ConstId, ConstantKind, FuncId, Function, GlobalId, Inst, InstId, Module, Op, Type, Value, ValueMap,
};

/// Calls stay calls once the copy has this many instructions, or lies this deep in callees.
const MAX_SIZE: usize = 20_000;
const MAX_DEPTH: usize = 32;

/// Ends a block in place of an indirect call. The operand is the callee, and each successor a copied target.
pub const DISPATCH: &str = "dispatch";
/// Stands for a constant aggregate. The operands are the symbols in it.
pub const CONSTANT: &str = "constant";

index_vec::define_index_type! { pub struct InstanceId = u32; }

/// One copy of a function in the view.
#[derive(Clone, Copy)]
pub struct Instance {
    pub function: FuncId,
    /// The instance that calls it, and the call in that one's function.
    pub caller: Option<(InstanceId, InstId)>,
}

pub struct InlinedKernel {
    /// For analysis only. Constant expressions are instructions, and each barrier starts a block that it shares with
    /// nothing but a jump.
    pub body: Function,
    /// The instruction of the module that each one copies. Phis and what only the view has are not listed.
    pub origins: FxHashMap<InstId, (FuncId, InstId)>,
    /// The kernel first, and each caller before its callees.
    pub instances: IndexVec<InstanceId, Instance>,
    /// The instance that each instruction with an origin lies in.
    pub homes: FxHashMap<InstId, InstanceId>,
    /// By instance, what stands in the view for each argument and instruction of its function.
    pub copies: IndexVec<InstanceId, FxHashMap<Value, Value>>,
    /// The functions that may run below a call that was not copied in.
    pub hidden: FxHashSet<FuncId>,
    /// The globals that those name.
    pub hidden_globals: Vec<GlobalId>,
    /// Whether one of those has a barrier.
    pub hides_barrier: bool,
}

struct Inliner<'a> {
    module: &'a Module,
    reach: &'a Reach,
    view: InlinedKernel,
    constants: FxHashMap<ConstId, Value>,
    stack: Vec<FuncId>,
    /// The block that is being filled.
    block: BlockId,
}

impl InlinedKernel {
    pub fn new(module: &Module, reach: &Reach, kernel: FuncId) -> Self {
        let mut body = Function::declaration("", &module[kernel].params, Type::Void);
        body.attributes = module[kernel].attributes.clone();
        let (prologue, block) = (body.add_block(""), body.add_block(""));
        let view = Self {
            body,
            origins: FxHashMap::default(),
            instances: IndexVec::new(),
            homes: FxHashMap::default(),
            copies: IndexVec::new(),
            hidden: FxHashSet::default(),
            hidden_globals: Vec::new(),
            hides_barrier: false,
        };
        let mut inliner = Inliner { module, reach, view, constants: FxHashMap::default(), stack: Vec::new(), block };
        let arguments = Vec::from_iter((0..module[kernel].params.len() as u32).map(Value::Arg));
        for (block, _) in inliner.copy(Instance { function: kernel, caller: None }, &arguments) {
            inliner.append(block, Inst::new(Op::Ret, Type::Void, []));
        }
        inliner.jump(prologue, block);
        inliner.view
    }
}

impl Inliner<'_> {
    fn append(&mut self, block: BlockId, inst: Inst) -> InstId {
        let id = self.view.body.insts.push(inst);
        self.view.body[block].insts.push(id);
        id
    }

    fn jump(&mut self, from: BlockId, to: BlockId) {
        self.append(from, Inst { blocks: vec![to], ..Inst::new(Op::Br, Type::Void, []) });
    }

    fn start_block(&mut self) {
        let next = self.view.body.add_block("");
        self.jump(self.block, next);
        self.block = next;
    }

    /// Copies a function from the current block on. Returns the unfinished blocks where it returns, with the results.
    fn copy(&mut self, instance: Instance, arguments: &[Value]) -> Vec<(BlockId, Option<Value>)> {
        let (id, home) = (instance.function, self.view.instances.push(instance));
        self.view.copies.push(FxHashMap::default());
        let function = &self.module[id];
        let mut map = ValueMap::default();
        map.values.extend((0..).map(Value::Arg).zip(arguments.iter().copied()));
        for block in function.blocks.indices() {
            map.blocks.insert(block, self.view.body.add_block(""));
        }
        // Barriers and calls split a block, so its copy may end in another block than it starts in.
        let mut ends = FxHashMap::default();
        let (mut phis, mut returns) = (Vec::new(), Vec::new());
        self.jump(self.block, map.block(function.entry()));
        self.stack.push(id);
        for block in reverse_postorder(function).into_iter().filter(|&block| self.reach.runs_block(id, block)) {
            self.block = map.block(block);
            for &original in &function[block].insts {
                let mut inst = function[original].clone();
                if inst.op == Op::Phi {
                    let copy = self.append(self.block, Inst::new(Op::Phi, inst.ty, []));
                    map.values.insert(original.into(), copy.into());
                    phis.push((original, copy));
                    continue;
                }
                for operand in &mut inst.operands {
                    *operand = self.value(function, &map, *operand);
                }
                for successor in &mut inst.blocks {
                    *successor = map.block(*successor);
                }
                if inst.op == Op::Ret {
                    returns.push((self.block, inst.operands.first().copied()));
                } else {
                    map.values.insert(original.into(), self.instruction(inst, home, original));
                }
            }
            ends.insert(block, self.block);
        }
        self.stack.pop();
        for (original, copy) in phis {
            for (value, from) in function[original].incoming() {
                let Some(&end) = ends.get(&from) else { continue };
                let value = self.value(function, &map, value);
                self.view.body[copy].operands.push(value);
                self.view.body[copy].blocks.push(end);
            }
        }
        for block in function.blocks.indices().filter(|block| !ends.contains_key(block)) {
            self.append(map.block(block), Inst::new(Op::Unreachable, Type::Void, []));
        }
        self.view.copies[home] = map.values;
        returns
    }

    fn value(&mut self, function: &Function, map: &ValueMap, value: Value) -> Value {
        match value {
            // An instruction that was not copied never runs.
            Value::Inst(id) => map.values.get(&value).copied().unwrap_or(Value::Poison(function[id].ty)),
            Value::Arg(_) => map.value(value),
            _ => self.constant(value),
        }
    }

    fn constant(&mut self, value: Value) -> Value {
        let Value::Const(id) = value else { return value };
        if let Some(&known) = self.constants.get(&id) {
            return known;
        }
        let constant = &self.module[id];
        let inst = match &constant.kind {
            ConstantKind::Expr(opcode, _, operands) => {
                let operands = Vec::from_iter(operands.iter().map(|&operand| self.constant(operand)));
                Inst::new(Op::Pure(*opcode), constant.ty, operands)
            }
            _ => match symbols_in(self.module, [value]) {
                symbols if symbols.is_empty() => return value,
                symbols => Inst::new(Op::Other(CONSTANT), constant.ty, symbols),
            },
        };
        let copy = self.append(self.view.body.entry(), inst).into();
        self.constants.insert(id, copy);
        copy
    }

    fn instruction(&mut self, inst: Inst, home: InstanceId, original: InstId) -> Value {
        let origin = (self.view.instances[home].function, original);
        if let Some(callee) = inst.callee() {
            let targets = self.reach.targets(origin.0, origin.1);
            let stays = !targets.is_empty() && !self.reach.leaves_module(origin.0, origin.1);
            if stays && targets.iter().all(|&target| self.can_copy(&inst, target)) {
                return self.call(&inst, (home, original), callee, targets);
            }
            self.hide(targets);
        }
        let is_barrier = inst.blocks.is_empty() && BarrierKind::of(self.module, &inst) == Some(BarrierKind::Group);
        if is_barrier {
            self.start_block();
        }
        let copy = self.append(self.block, inst);
        self.view.origins.insert(copy, origin);
        self.view.homes.insert(copy, home);
        if is_barrier {
            self.start_block();
        }
        copy.into()
    }

    fn can_copy(&self, call: &Inst, id: FuncId) -> bool {
        let callee = &self.module[id];
        let types = call.arguments().iter().map(|&argument| self.module.type_of(&self.view.body, argument));
        !(callee.is_declaration() || callee.variadic || callee.linkage.is_interposable() || self.stack.contains(&id))
            && self.reach.runs(id)
            && self.stack.len() < MAX_DEPTH
            && self.view.body.insts.len() + callee.insts.len() <= MAX_SIZE
            && call.blocks.is_empty()
            && call.operands.len() == call.arguments().len() + 1
            && call.ty == callee.result
            && types.eq(callee.params.iter().copied())
    }

    fn call(&mut self, call: &Inst, site: (InstanceId, InstId), callee: Value, targets: &[FuncId]) -> Value {
        let entries = Vec::from_iter(targets.iter().map(|_| self.view.body.add_block("")));
        self.append(
            self.block,
            Inst { blocks: entries.clone(), ..Inst::new(Op::Other(DISPATCH), Type::Void, [callee]) },
        );
        let mut returns = Vec::new();
        for (&target, entry) in targets.iter().zip(entries) {
            self.block = entry;
            let mut arguments = call.arguments().to_vec();
            for (index, argument) in arguments.iter_mut().enumerate() {
                if self.module[target].attributes.param(index).has("byval") {
                    let copy = Inst::new(Op::Other("byval"), self.module[target].params[index], [*argument]);
                    *argument = self.append(entry, copy).into();
                }
            }
            returns.extend(self.copy(Instance { function: target, caller: Some(site) }, &arguments));
        }
        self.block = self.view.body.add_block("");
        for &(block, _) in &returns {
            self.jump(block, self.block);
        }
        let (results, blocks): (Vec<_>, _) = returns.iter().filter_map(|&(block, value)| Some((value?, block))).unzip();
        match results[..] {
            [] => Value::Poison(call.ty),
            [only] => only,
            _ => self.append(self.block, Inst { blocks, ..Inst::new(Op::Phi, call.ty, results) }).into(),
        }
    }

    fn hide(&mut self, targets: &[FuncId]) {
        let (module, reach) = (self.module, self.reach);
        let is_new = |id: &FuncId| !module[*id].is_declaration() && !self.view.hidden.contains(id);
        let callees = |id: FuncId| {
            let calls = module[id].instructions().filter(|(_, inst)| inst.as_call().is_some());
            let callees =
                calls.flat_map(move |(call, inst)| reach.targets(id, call).iter().copied().chain(inst.direct_callee()));
            callees.filter(is_new)
        };
        for id in reachable(targets.iter().copied().filter(is_new), callees) {
            let insts = || module[id].instructions().map(|(_, inst)| inst);
            let mut barriers = insts().filter_map(|inst| BarrierKind::of(module, inst));
            self.view.hides_barrier |= barriers.any(|kind| kind != BarrierKind::Possible);
            self.view.hidden.insert(id);
            for symbol in symbols_in(module, insts().flat_map(|inst| inst.operands.iter().copied())) {
                if let Value::Global(global) = symbol {
                    self.view.hidden_globals.push(global);
                }
            }
        }
    }
}
