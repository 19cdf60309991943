//! A kernel with its callees copied in, so that each call is analysed apart and as plain control flow.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::barriers::{Meeting, meeting};
use crate::analysis::calls::graph::symbols_in;
use crate::analysis::calls::reach::Reach;
use crate::analysis::control::cfg::reverse_postorder;
use crate::families::lds::program::Variable;
use crate::ir::{BlockId, ConstId, ConstantKind, FuncId, Function, Inst, InstId, Module, Op, Type, Value};

/// Calls stay calls once the copy has this many instructions, or lies this deep in callees.
const MAX_SIZE: usize = 20_000;
const MAX_DEPTH: usize = 32;

/// Ends a block in place of an indirect call. The operand is the callee, and each successor a copied target.
const DISPATCH: Op = Op::Other("dispatch");

pub struct Flat {
    /// For analysis only. Constant expressions are instructions, and each barrier starts a block that it shares with
    /// nothing but a jump.
    pub body: Function,
    pub origins: FxHashMap<InstId, (FuncId, InstId)>,
    /// The functions that may run below a call that was not copied in.
    pub hidden: FxHashSet<FuncId>,
    /// The variables that those name.
    pub hidden_variables: Vec<Variable>,
    pub hides_barrier: bool,
}

struct Copier<'a> {
    module: &'a Module,
    reach: &'a Reach,
    flat: Flat,
    constants: FxHashMap<ConstId, Value>,
    stack: Vec<FuncId>,
    /// The block that is being filled.
    block: BlockId,
}

impl Flat {
    pub fn new(module: &Module, reach: &Reach, kernel: FuncId) -> Self {
        let mut body = Function::declaration("", &module[kernel].params, Type::Void);
        body.attributes = module[kernel].attributes.clone();
        let (prologue, block) = (body.add_block(""), body.add_block(""));
        let (origins, hidden, hidden_variables) = Default::default();
        let flat = Self { body, origins, hidden, hidden_variables, hides_barrier: false };
        let mut copier = Copier { module, reach, flat, constants: FxHashMap::default(), stack: Vec::new(), block };
        let arguments = Vec::from_iter((0..module[kernel].params.len() as u32).map(Value::Arg));
        for (block, _) in copier.copy(kernel, &arguments) {
            copier.append(block, Inst::new(Op::Ret, Type::Void, []));
        }
        copier.jump(prologue, block);
        copier.flat
    }
}

impl Copier<'_> {
    fn append(&mut self, block: BlockId, inst: Inst) -> InstId {
        let id = self.flat.body.insts.push(inst);
        self.flat.body[block].insts.push(id);
        id
    }

    fn jump(&mut self, from: BlockId, to: BlockId) {
        self.append(from, Inst { blocks: vec![to], ..Inst::new(Op::Br, Type::Void, []) });
    }

    fn start_block(&mut self) {
        let next = self.flat.body.add_block("");
        self.jump(self.block, next);
        self.block = next;
    }

    /// Copies a function from the current block on. Returns the unfinished blocks where it returns, with the results.
    fn copy(&mut self, id: FuncId, arguments: &[Value]) -> Vec<(BlockId, Option<Value>)> {
        let function = &self.module[id];
        let order = reverse_postorder(function);
        let starts: IndexVec<BlockId, _> = function.blocks.iter().map(|_| self.flat.body.add_block("")).collect();
        let mut ends = index_vec![None; function.blocks.len()];
        let mut values: IndexVec<InstId, _> = function.insts.iter().map(|inst| Value::Poison(inst.ty)).collect();
        let (mut phis, mut returns) = (Vec::new(), Vec::new());
        self.jump(self.block, starts[function.entry()]);
        self.stack.push(id);
        for block in order.into_iter().filter(|&block| self.reach.runs_block(id, block)) {
            self.block = starts[block];
            for &original in &function[block].insts {
                let mut inst = function[original].clone();
                if inst.op == Op::Phi {
                    let copy = self.append(self.block, Inst::new(Op::Phi, inst.ty, []));
                    values[original] = copy.into();
                    phis.push((original, copy));
                    continue;
                }
                inst.operands.iter_mut().for_each(|operand| *operand = self.value(*operand, &values, arguments));
                inst.blocks.iter_mut().for_each(|successor| *successor = starts[*successor]);
                match inst.op {
                    Op::Ret => returns.push((self.block, inst.operands.first().copied())),
                    _ => values[original] = self.instruction(inst, (id, original)),
                }
            }
            ends[block] = Some(self.block);
        }
        self.stack.pop();
        for (original, copy) in phis {
            for (value, from) in function[original].incoming().filter_map(|(value, from)| Some((value, ends[from]?))) {
                let value = self.value(value, &values, arguments);
                self.flat.body[copy].operands.push(value);
                self.flat.body[copy].blocks.push(from);
            }
        }
        for block in ends.indices().filter(|&block| ends[block].is_none()) {
            self.append(starts[block], Inst::new(Op::Unreachable, Type::Void, []));
        }
        returns
    }

    fn value(&mut self, value: Value, values: &IndexVec<InstId, Value>, arguments: &[Value]) -> Value {
        match value {
            Value::Inst(id) => values[id],
            Value::Arg(index) => arguments[index as usize],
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
                symbols => Inst::new(Op::Other("constant"), constant.ty, symbols),
            },
        };
        let copy = self.append(self.flat.body.entry(), inst).into();
        self.constants.insert(id, copy);
        copy
    }

    fn instruction(&mut self, inst: Inst, origin: (FuncId, InstId)) -> Value {
        if let Some(callee) = inst.callee() {
            let targets = self.reach.targets(origin.0, origin.1);
            let stays = !targets.is_empty() && !self.reach.leaves_module(origin.0, origin.1);
            if stays && targets.iter().all(|&target| self.can_copy(&inst, target)) {
                return self.call(&inst, callee, targets);
            }
            self.hide(targets);
        }
        let is_barrier = inst.blocks.is_empty() && meeting(self.module, &inst) == Some(Meeting::Barrier);
        if is_barrier {
            self.start_block();
        }
        let copy = self.append(self.block, inst);
        self.flat.origins.insert(copy, origin);
        if is_barrier {
            self.start_block();
        }
        copy.into()
    }

    fn can_copy(&self, call: &Inst, id: FuncId) -> bool {
        let callee = &self.module[id];
        let types = call.arguments().iter().map(|&argument| self.module.type_of(&self.flat.body, argument));
        !(callee.is_declaration() || callee.variadic || callee.linkage.is_interposable() || self.stack.contains(&id))
            && self.reach.runs(id)
            && self.stack.len() < MAX_DEPTH
            && self.flat.body.insts.len() + callee.insts.len() <= MAX_SIZE
            && call.blocks.is_empty()
            && call.operands.len() == call.arguments().len() + 1
            && call.ty == callee.result
            && types.eq(callee.params.iter().copied())
    }

    fn call(&mut self, call: &Inst, callee: Value, targets: &[FuncId]) -> Value {
        let entries = Vec::from_iter(targets.iter().map(|_| self.flat.body.add_block("")));
        self.append(self.block, Inst { blocks: entries.clone(), ..Inst::new(DISPATCH, Type::Void, [callee]) });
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
            returns.extend(self.copy(target, &arguments));
        }
        self.block = self.flat.body.add_block("");
        returns.iter().for_each(|&(block, _)| self.jump(block, self.block));
        let (results, blocks): (Vec<_>, _) = returns.iter().filter_map(|&(block, value)| Some((value?, block))).unzip();
        match results[..] {
            [] => Value::Poison(call.ty),
            [only] => only,
            _ => self.append(self.block, Inst { blocks, ..Inst::new(Op::Phi, call.ty, results) }).into(),
        }
    }

    fn hide(&mut self, targets: &[FuncId]) {
        let (module, mut pending) = (self.module, targets.to_vec());
        while let Some(id) = pending.pop() {
            if module[id].is_declaration() || !self.flat.hidden.insert(id) {
                continue;
            }
            for (call, inst) in module[id].instructions().filter(|(_, inst)| inst.as_call().is_some()) {
                pending.extend(self.reach.targets(id, call).iter().copied().chain(inst.direct_callee()));
                self.flat.hides_barrier |= matches!(meeting(module, inst), Some(Meeting::Barrier | Meeting::Irregular));
            }
            let operands = module[id].instructions().flat_map(|(_, inst)| inst.operands.iter().copied());
            let symbols = symbols_in(module, operands).into_iter();
            self.flat.hidden_variables.extend(symbols.filter_map(|symbol| Variable::of(module, symbol)));
        }
    }
}
