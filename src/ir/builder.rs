//! Adding instructions to a function.

use std::sync::Arc;

use super::{Access, BlockId, Flags, FuncId, Function, Inst, InstId, Op, Opcode, Type, Value};

/// Inserts instructions one after another at a place in a function.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    block: BlockId,
    index: usize,
    /// The instruction whose debug location new instructions get.
    location: Option<InstId>,
}

impl<'f> Builder<'f> {
    /// Inserts before the instruction at `index` in `block`, and takes its debug location.
    pub fn at(function: &'f mut Function, block: BlockId, index: usize) -> Self {
        let location = function[block].insts.get(index).copied();
        Self { function, block, index, location }
    }

    /// Inserts before `inst`, which must not be erased.
    pub fn before(function: &'f mut Function, inst: InstId) -> Self {
        let position = |&block: &BlockId| Some((block, function[block].insts.iter().position(|&id| id == inst)?));
        let (block, index) = function.layout.iter().find_map(position).expect("the instruction is in a block");
        Self::at(function, block, index)
    }

    pub fn block(&self) -> BlockId {
        self.block
    }

    /// Goes on at the end of `block`.
    pub fn switch_to(&mut self, block: BlockId) {
        (self.block, self.index) = (block, self.function[block].insts.len());
    }

    pub fn locate_at(&mut self, inst: InstId) {
        self.location = Some(inst);
    }

    pub fn insert(&mut self, mut inst: Inst) -> InstId {
        if let (None, Some(location)) = (inst.location, self.location) {
            inst.locate_like(&self.function[location]);
        }
        let id = self.function.insts.push(inst);
        self.function[self.block].insts.insert(self.index, id);
        self.index += 1;
        id
    }

    pub fn pure(&mut self, opcode: Opcode, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.insert(Inst { flags, ..Inst::new(Op::Pure(opcode), ty, operands) }).into()
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.insert(Inst::new(Op::Load(access), ty, [address])).into()
    }

    /// A stack slot of `size` bytes in address space `space`.
    pub fn alloca(&mut self, size: u64, align: u64, space: u32) -> InstId {
        self.insert(Inst::new(Op::Alloca { size: Some(size), align }, Type::Ptr(space), [Value::int(Type::I32, 1)]))
    }

    /// The same, as a pointer into address space 0.
    pub fn flat_alloca(&mut self, size: u64, align: u64, space: u32) -> Value {
        let slot = self.alloca(size, align, space).into();
        if space == 0 { slot } else { self.pure(Opcode::AddrSpaceCast, Flags::empty(), Type::Ptr(0), &[slot]) }
    }

    pub fn call(&mut self, callee: FuncId, result: Type, arguments: &[Value]) -> InstId {
        let operands = [arguments, &[Value::Function(callee)]].concat();
        self.insert(Inst::new(Op::Call(Arc::default()), result, operands))
    }

    pub fn phi(&mut self, ty: Type, incoming: &[(Value, BlockId)]) -> InstId {
        let (operands, blocks): (Vec<_>, _) = incoming.iter().copied().unzip();
        self.insert(Inst { blocks, ..Inst::new(Op::Phi, ty, operands) })
    }

    pub fn jump(&mut self, target: BlockId) -> InstId {
        self.insert(Inst { blocks: vec![target], ..Inst::new(Op::Br, Type::Void, []) })
    }

    pub fn branch(&mut self, condition: Value, taken: BlockId, otherwise: BlockId) -> InstId {
        self.insert(Inst { blocks: vec![taken, otherwise], ..Inst::new(Op::Br, Type::Void, [condition]) })
    }
}
