//! Adding instructions to a function.

use std::sync::Arc;

use super::eval::{Folded, fold};
use super::{
    Access, BlockId, Flags, FuncId, Function, Inst, InstId, Op, Opcode, Ordering, RmwOperation, Step, Type, Value,
};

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
        let (block, index) = function.position(inst).expect("the instruction is in a block");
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

    /// Like [`Self::pure`], but makes no instruction for literals, or for an integer and a neutral element.
    pub fn folded(&mut self, opcode: Opcode, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let literals: Option<Vec<_>> = operands.iter().map(|operand| operand.as_literal()).collect();
        if let Some(Folded::Value(result)) = literals.and_then(|literals| fold(opcode, flags, ty, &literals)) {
            return Value::Literal(result);
        }
        let neutral = match opcode {
            Opcode::Add => 0,
            Opcode::Mul => 1,
            Opcode::And => -1,
            _ => return self.pure(opcode, flags, ty, operands),
        };
        match operands.iter().position(|operand| operand.as_int() == Some(neutral)) {
            Some(index) => operands[1 - index],
            None => self.pure(opcode, flags, ty, operands),
        }
    }

    /// `base + index * scale`, a pointer of type `ty`. `index_type` is that of its address space.
    pub fn gep(&mut self, flags: Flags, ty: Type, base: Value, index_type: Type, step: Step) -> Value {
        self.pure(Opcode::Gep, flags, ty, &[base, step.index, Value::int(index_type, step.scale)])
    }

    pub fn store(&mut self, value: Value, address: Value, access: Access) -> InstId {
        self.insert(Inst::new(Op::Store(access), Type::Void, [value, address]))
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
        self.call_value(Value::Function(callee), result, arguments)
    }

    /// A call through a pointer has the types of its arguments for a signature, and the C convention.
    pub fn call_value(&mut self, callee: Value, result: Type, arguments: &[Value]) -> InstId {
        let operands = [arguments, &[callee]].concat();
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

#[cfg_attr(not(test), allow(dead_code, reason = "the builder makes every operation, and no family needs these"))]
impl Builder<'_> {
    pub fn fence(&mut self, ordering: Ordering, scope: &str) -> InstId {
        self.insert(Inst::new(Op::Fence { ordering, scope: scope.into() }, Type::Void, []))
    }

    /// `cases` are literals.
    pub fn switch(&mut self, value: Value, default: BlockId, cases: &[(Value, BlockId)]) -> InstId {
        let op = Op::Switch(cases.iter().map(|&(case, _)| case).collect());
        let blocks = [default].into_iter().chain(cases.iter().map(|&(_, block)| block)).collect();
        self.insert(Inst { blocks, ..Inst::new(op, Type::Void, [value]) })
    }

    pub fn ret(&mut self, result: Option<Value>) -> InstId {
        self.insert(Inst::new(Op::Ret, Type::Void, result.as_slice()))
    }

    pub fn unreachable(&mut self) -> InstId {
        self.insert(Inst::new(Op::Unreachable, Type::Void, []))
    }

    /// Atomic across the whole system. Gives the old value.
    pub fn atomic_rmw(
        &mut self,
        operation: RmwOperation,
        ty: Type,
        address: Value,
        value: Value,
        access: Access,
    ) -> Value {
        self.insert(Inst::new(Op::AtomicRmw(access, operation), ty, [address, value])).into()
    }

    /// Strong, and atomic across the whole system. `pair` is the struct of the old value and an `i1`.
    pub fn cmpxchg(&mut self, pair: Type, address: Value, expected: Value, new: Value, access: Access) -> Value {
        self.insert(Inst::new(Op::CmpXchg(access), pair, [address, expected, new])).into()
    }

    pub fn extract_value(&mut self, ty: Type, aggregate: Value, index: u32) -> Value {
        self.insert(Inst::new(Op::ExtractValue(index), ty, [aggregate])).into()
    }

    pub fn insert_value(&mut self, ty: Type, aggregate: Value, member: Value, index: u32) -> Value {
        self.insert(Inst::new(Op::InsertValue(index), ty, [aggregate, member])).into()
    }

    /// `ty` is that of the vector.
    pub fn extract_element(&mut self, ty: Type, vector: Value, index: Value) -> Value {
        self.insert(Inst::new(Op::ExtractElement, ty.lane(), [vector, index])).into()
    }

    pub fn insert_element(&mut self, ty: Type, vector: Value, element: Value, index: Value) -> Value {
        self.insert(Inst::new(Op::InsertElement, ty, [vector, element, index])).into()
    }

    /// `ty` is that of the result, which has a lane for each of `mask`.
    pub fn shuffle(&mut self, ty: Type, first: Value, second: Value, mask: &[Option<u32>]) -> Value {
        self.insert(Inst::new(Op::ShuffleVector(mask.into()), ty, [first, second])).into()
    }

    /// `scalar` in every lane of `ty`, which may itself be a scalar type.
    pub fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        let Type::Vector(vector) = ty else { return scalar };
        let first = self.insert_element(ty, Value::Poison(ty), scalar, Value::int(Type::I64, 0));
        self.shuffle(ty, first, Value::Poison(ty), &vec![Some(0); vector.lanes.into()])
    }
}
