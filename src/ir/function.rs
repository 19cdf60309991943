//! Functions and their blocks.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use index_vec::IndexVec;

use super::{Attachments, Attributes, FuncId, Inst, Linkage, Op, SourceNames, Type, Value};

index_vec::define_index_type! { pub struct InstId = u32; }
index_vec::define_index_type! { pub struct BlockId = u32; }

/// A definition, or with no blocks a declaration.
///
/// Ids stay valid through edits: a block is erased by taking it out of `layout`, and an instruction
/// by taking it out of its block.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    /// LLVM's number for the calling convention.
    pub convention: u32,
    /// The address space of the function's own address.
    pub space: u32,
    /// Parameters can be added at the end. Calls must then be given the new arguments.
    pub params: Vec<Type>,
    pub result: Type,
    pub variadic: bool,
    /// Its address is insignificant, so it may be merged with another function. Read-only.
    pub unnamed_addr: bool,
    pub attributes: Arc<Attributes>,
    pub metadata: Attachments,
    /// The personality routine, and prefix and prologue data.
    pub mentioned: Vec<Value>,
    pub source_file: Option<Arc<str>>,
    /// Read only for a function that may have loops, as only remarks on those need them.
    pub source_names: Arc<SourceNames>,
    /// The function of the input that this one is or was cloned from.
    pub origin: Option<FuncId>,
    pub erased: bool,
    pub insts: IndexVec<InstId, Inst>,
    pub blocks: IndexVec<BlockId, Block>,
    /// The blocks in order, the entry first.
    pub layout: Vec<BlockId>,
    /// Erased instructions with the values that took their place, for debug records to follow.
    pub replaced: Vec<(InstId, Value)>,
    /// Each comes before those inside it.
    pub outlined: Vec<Outlined>,
}

/// Blocks that become a function of their own when the module is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Outlined {
    /// The only entry is the first.
    pub blocks: Vec<BlockId>,
    pub purpose: Outlining,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlining {
    /// It is called where it was, and may use vector registers this wide.
    Nest { vector_bytes: u64 },
    /// It and a pointer to its inputs become the first two arguments of the call that ends the block before it.
    Team,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// Phis first and the terminator last.
    pub insts: Vec<InstId>,
    /// Given to a new block; those of the input keep their own.
    pub name: &'static str,
    /// A `blockaddress` names it, so it must stay and its function cannot be cloned.
    pub address_taken: bool,
}

impl Function {
    pub const AMDGPU_KERNEL: u32 = 91;
    pub const PTX_KERNEL: u32 = 71;

    pub fn declaration(name: &str, params: &[Type], result: Type) -> Self {
        Self {
            name: name.to_owned(),
            linkage: Linkage::External,
            convention: 0,
            space: 0,
            params: params.to_vec(),
            result,
            variadic: false,
            unnamed_addr: false,
            attributes: Arc::default(),
            metadata: Attachments::default(),
            mentioned: Vec::new(),
            source_file: None,
            source_names: Arc::default(),
            origin: None,
            erased: false,
            insts: IndexVec::new(),
            blocks: IndexVec::new(),
            layout: Vec::new(),
            replaced: Vec::new(),
            outlined: Vec::new(),
        }
    }

    pub fn is_declaration(&self) -> bool {
        self.layout.is_empty()
    }

    pub fn is_optnone(&self) -> bool {
        self.attributes.function.has("optnone")
    }

    pub fn attributes_mut(&mut self) -> &mut Attributes {
        Arc::make_mut(&mut self.attributes)
    }

    pub fn entry(&self) -> BlockId {
        self.layout[0]
    }

    pub fn terminator(&self, block: BlockId) -> InstId {
        *self[block].insts.last().expect("a finished block has a terminator")
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self[self.terminator(block)].blocks
    }

    /// A quick test. Under any numbering of the blocks, a cycle has an edge that does not go up.
    pub fn may_have_loops(&self) -> bool {
        self.layout.iter().any(|&block| self.successors(block).iter().any(|&next| next <= block))
    }

    pub fn phis(&self, block: BlockId) -> &[InstId] {
        let insts = &self[block].insts;
        &insts[..insts.iter().take_while(|&&id| self[id].op == Op::Phi).count()]
    }

    /// The instructions that are not erased, in layout order.
    pub fn instructions(&self) -> impl Iterator<Item = (InstId, &Inst)> {
        self.layout.iter().flat_map(|&block| &self[block].insts).map(|&id| (id, &self[id]))
    }

    /// The instruction that computes `value`, if one does.
    pub fn definition(&self, value: Value) -> Option<&Inst> {
        value.as_inst().map(|id| &self[id])
    }

    /// Appends an empty block to the layout.
    pub fn add_block(&mut self, name: &'static str) -> BlockId {
        let block = self.blocks.push(Block { name, ..Block::default() });
        self.layout.push(block);
        block
    }

    /// Replaces every use of each listed instruction, and erases it. Takes one pass for the whole list.
    pub fn replace(&mut self, replacements: &[(InstId, Value)]) {
        let mut successor: IndexVec<InstId, Option<Value>> = index_vec::index_vec![None; self.insts.len()];
        for &(old, new) in replacements {
            successor[old] = Some(new);
        }
        for operand in self.insts.iter_mut().flat_map(|inst| &mut inst.operands) {
            while let Some(new) = operand.as_inst().and_then(|id| successor[id]) {
                *operand = new;
            }
        }
        self.retain(|id| successor[id].is_none());
        self.replaced.extend_from_slice(replacements);
    }

    /// Erases the instructions that `keep` refuses. Nothing that stays may use them.
    pub fn retain(&mut self, mut keep: impl FnMut(InstId) -> bool) {
        for block in &mut self.blocks {
            block.insts.retain(|&id| keep(id));
        }
    }
}

impl Index<InstId> for Function {
    type Output = Inst;
    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id]
    }
}

impl IndexMut<InstId> for Function {
    fn index_mut(&mut self, id: InstId) -> &mut Inst {
        &mut self.insts[id]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id]
    }
}

impl IndexMut<BlockId> for Function {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id]
    }
}
