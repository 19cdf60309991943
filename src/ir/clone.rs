//! Copying blocks and functions.

use rustc_hash::FxHashMap;

use super::{BlockId, FuncId, Function, Inst, Linkage, Module, Value};

/// What stands for each value and block in a copy. Whatever it does not list stands for itself.
#[derive(Clone, Default)]
pub struct ValueMap {
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<BlockId, BlockId>,
}

impl ValueMap {
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn block(&self, block: BlockId) -> BlockId {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Maps the operands and blocks of `inst`. It does not look inside constants.
    pub fn apply(&self, inst: &mut Inst) {
        self.apply_to_values(inst);
        for block in &mut inst.blocks {
            *block = self.block(*block);
        }
    }

    pub fn apply_to_values(&self, inst: &mut Inst) {
        for operand in &mut inst.operands {
            *operand = self.value(*operand);
        }
    }
}

impl Function {
    /// Lays out copies of `blocks` at the end, and adds them and their instructions to `map`.
    ///
    /// Nothing leads to the copies yet, and the phis of the blocks that they lead out to know nothing of them.
    pub fn clone_blocks(&mut self, blocks: &[BlockId], map: &mut ValueMap, name: &'static str) {
        let first_new = self.insts.len();
        for &block in blocks {
            let copy = self.add_block(name);
            map.blocks.insert(block, copy);
            for id in self[block].insts.clone() {
                let new = self.insts.push(self[id].clone());
                self[copy].insts.push(new);
                map.values.insert(id.into(), new.into());
            }
        }
        // Only now is every operand known, as a phi may name a later one.
        for inst in self.insts.iter_mut().skip(first_new) {
            map.apply(inst);
        }
    }

    /// A `blockaddress` would go on naming the original's block.
    pub fn can_be_cloned(&self) -> bool {
        !self.is_declaration() && !self.layout.iter().any(|&block| self[block].address_taken)
    }
}

impl Module {
    /// Adds an internal copy of a function that [can be cloned](Function::can_be_cloned). It has the same ids.
    pub fn clone_function(&mut self, id: FuncId, name: String) -> FuncId {
        self.add_function(Function { name, linkage: Linkage::Internal, ..self[id].clone() })
    }
}
