//! One function of the output, read beside the function of the input that it comes from.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::calls::graph::symbols_in;
use crate::families::lds::program::Variable;
use crate::gpu::SHARED_SPACE;
use crate::ir::{BlockId, FuncId, Function, GlobalId, Inst, InstId, Module, Op, Opcode, Value};

pub type Bodies = FxHashMap<FuncId, Body>;

/// Blocks are those of the input.
pub struct Body {
    pub origin: FuncId,
    /// The LDS globals that the output names.
    pub globals: Vec<GlobalId>,
    pub uses: BTreeSet<Use>,
    pub accesses: Vec<Access>,
    pub calls: Vec<(BlockId, InstId)>,
    /// The stores that lowering added.
    pub new_stores: Vec<InstId>,
}

/// The value that the output has where the input names a variable.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub variable: Variable,
    pub align: u64,
    pub block: BlockId,
    pub value: Value,
}

/// An instruction that is left in the output, and whose address in the input is plainly inside a variable.
pub struct Access {
    pub variable: Variable,
    pub block: BlockId,
    pub inst: InstId,
}

impl Body {
    pub fn new(input: &Module, output: &Module, id: FuncId) -> Self {
        let after = &output[id];
        let origin = after.origin.filter(|_| id.index() >= input.functions.len()).unwrap_or(id);
        let operands = after.instructions().flat_map(|(_, inst)| inst.operands.iter().copied());
        let in_lds =
            |value| if let Value::Global(id) = value { (output[id].space == SHARED_SPACE).then_some(id) } else { None };
        let globals = symbols_in(output, operands).into_iter().filter_map(in_lds).collect();
        let mut body = Self {
            origin,
            globals,
            uses: BTreeSet::new(),
            accesses: Vec::new(),
            calls: Vec::new(),
            new_stores: Vec::new(),
        };
        let Some(before) = input.functions.get(origin) else { return body };

        let blocks: FxHashMap<InstId, BlockId> =
            before.layout.iter().flat_map(|&block| before[block].insts.iter().map(move |&id| (id, block))).collect();
        let mut variables = FxHashMap::default();
        for (id, new) in after.instructions() {
            let Some(&block) = blocks.get(&id) else {
                if let Op::Store(_) = new.op {
                    body.new_stores.push(id);
                }
                continue;
            };
            let old = &before[id];
            body.pair_operands(input, output, after, block, old, new);
            if new.as_call().is_some() {
                body.calls.push((block, id));
            }
            for location in input.effects(before, old).locations() {
                let variable = variable_behind(input, before, location.address, &mut variables);
                body.accesses.extend(variable.map(|variable| Access { variable, block, inst: id }));
            }
        }
        body
    }

    /// A constant expression of the input may have become instructions, but keeps its shape.
    fn pair_operands(
        &mut self,
        input: &Module,
        output: &Module,
        after: &Function,
        block: BlockId,
        old: &Inst,
        new: &Inst,
    ) {
        let count = if old.as_call().is_some() { old.arguments().len() } else { old.operands.len() };
        let mut pending: Vec<_> = old.operands[..count].iter().copied().zip(new.operands.iter().copied()).collect();
        let mut seen = FxHashSet::default();
        while let Some((old, value)) = pending.pop() {
            match (old, Variable::of(input, old)) {
                (Value::Global(id), Some(variable)) => {
                    self.uses.insert(Use { variable, align: input[id].align, block, value });
                }
                (Value::Const(id), _) if seen.insert((id, value)) => {
                    let parts = match value {
                        Value::Const(id) => output[id].operands(),
                        Value::Inst(id) => &after[id].operands,
                        _ => &[],
                    };
                    let missing = std::iter::repeat(Value::Poison(input[id].ty));
                    pending.extend(input[id].operands().iter().copied().zip(parts.iter().copied().chain(missing)));
                }
                _ => {}
            }
        }
    }
}

/// The variable that `pointer` is an offset or a cast of. `known` keeps long chains linear.
pub fn variable_behind(
    module: &Module,
    function: &Function,
    mut pointer: Value,
    known: &mut FxHashMap<Value, Option<Variable>>,
) -> Option<Variable> {
    let mut chain = Vec::new();
    let variable = loop {
        if let Some(&variable) = known.get(&pointer) {
            break variable;
        }
        // Entered at once, since in unreachable code a pointer can derive from itself.
        known.insert(pointer, None);
        chain.push(pointer);
        match module.operation(function, pointer) {
            Some((Opcode::Gep | Opcode::AddrSpaceCast, _, operands)) => pointer = operands[0],
            _ => break Variable::of(module, pointer),
        }
    };
    known.extend(chain.into_iter().map(|pointer| (pointer, variable)));
    variable
}
