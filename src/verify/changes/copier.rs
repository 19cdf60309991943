//! Copying the values of a slice into one of its two functions.

use rustc_hash::FxHashMap;

use super::premises::Premise;
use super::reads::{Source, Span};
use super::slice::Extent;
use crate::ir::{BlockId, Builder, Flags, Function, Inst, InstId, IntPredicate, Module, Op, Opcode, Type, Value};

pub struct Copier<'a> {
    pub builder: Builder<'a>,
    module: &'a Module,
    from: &'a Function,
    extent: &'a Extent,
    copies: FxHashMap<Value, Value>,
    never: BlockId,
}

impl<'a> Copier<'a> {
    pub fn new(to: &'a mut Function, module: &'a Module, from: &'a Function, extent: &'a Extent) -> Self {
        let (entry, never) = (to.add_block(""), to.add_block(""));
        Builder::at(to, never, 0).unreachable();
        Self { builder: Builder::at(to, entry, 0), module, from, extent, copies: FxHashMap::default(), never }
    }

    pub fn copy(&mut self, value: Value) -> Value {
        let copy = match (self.copies.get(&value), value) {
            (Some(&copy), _) => return copy,
            (None, Value::Inst(id)) if self.extent.is_open(value) => self.instruction(id),
            (None, Value::Inst(id)) if let Some((address, sources)) = self.extent.reads.get(&id) => {
                self.load(id, *address, sources)
            }
            _ => self.extent.argument(value).unwrap_or(value),
        };
        self.copies.insert(value, copy);
        copy
    }

    /// `x + (x - x)`, which can have more values than `x` if that depends on undef. An invariant rules that out.
    pub fn looked_at_thrice(&mut self, value: Value) -> Value {
        let (ty, value) = (self.module.type_of(self.from, value), self.copy(value));
        let difference = self.pure(Opcode::Sub, ty, &[value, value]);
        self.pure(Opcode::Add, ty, &[value, difference])
    }

    fn instruction(&mut self, id: InstId) -> Value {
        let inst = &self.from[id];
        let mut operands = Vec::from_iter(inst.operands.iter().map(|&operand| self.copy(operand)));
        if let Some((last, callee)) = operands.last_mut().zip(inst.callee()) {
            *last = callee;
        }
        let mut op = inst.op.clone();
        if op == Op::Phi {
            if inst.blocks[0] > inst.blocks[1] {
                operands.reverse();
            }
            operands.insert(0, self.extent.edge(id));
            op = Op::Pure(Opcode::Select);
        }
        self.builder.insert(Inst { flags: inst.flags - Flags::ANNOTATED, ..Inst::new(op, inst.ty, operands) }).into()
    }

    /// The value of the nearest source that has its address and has not been overwritten, or else an input.
    fn load(&mut self, id: InstId, address: Value, sources: &[Source]) -> Value {
        let ty = self.from[id].ty;
        let mut result = self.extent.argument(id.into()).expect("a load is an input");
        for Source { value, span, stores } in sources.iter().rev() {
            let (own, offset) = (Span { address, ..*span }, self.distance(address, span.address));
            let mut holds = self.compare(IntPredicate::Ult, offset, 1);
            for &store in stores {
                for (low, high) in [(own, store), (store, own)] {
                    let distance = self.distance(low.address, high.address);
                    // A store on another path may have no address. The verifier first takes a frozen poison for 0.
                    let overlaps = self.compare(IntPredicate::Ult, distance, low.size);
                    let overlaps = self.pure(Opcode::Freeze, Type::I1, &[overlaps]);
                    let is_clear = self.compare(IntPredicate::Eq, overlaps, 0);
                    holds = self.pure(Opcode::And, Type::I1, &[holds, is_clear]);
                }
            }
            let value = self.copy(*value);
            let value = self.pure(Opcode::BitCast, ty, &[value]);
            result = self.pure(Opcode::Select, ty, &[holds, value, result]);
        }
        result
    }

    fn distance(&mut self, from: Value, to: Value) -> Value {
        let Type::Ptr(space) = self.module.type_of(self.from, from) else { unreachable!("an access has a pointer") };
        let ty = Type::Int(self.module.layout.pointer(space).bits);
        let addresses = [to, from].map(|pointer| {
            let pointer = self.copy(pointer);
            self.pure(Opcode::PtrToInt, ty, &[pointer])
        });
        self.pure(Opcode::Sub, ty, &addresses)
    }

    fn compare(&mut self, predicate: IntPredicate, value: Value, number: u64) -> Value {
        let number = Value::int(self.module.type_of(self.builder.function, value), number.into());
        self.pure(Opcode::ICmp(predicate), Type::I1, &[value, number])
    }

    fn pure(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Value {
        self.builder.pure(opcode, Flags::empty(), ty, operands)
    }

    pub fn assume(&mut self, premise: &Premise) {
        let value = self.copy(premise.value());
        let Premise::Among { literals, holds, .. } = premise else { return };
        let (builder, plain) = (&mut self.builder, Flags::empty());
        let is_among = literals.iter().fold(Value::int(Type::I1, 0), |any, &literal| {
            let is_equal = builder.pure(Opcode::ICmp(IntPredicate::Eq), plain, Type::I1, &[value, literal]);
            builder.pure(Opcode::Or, plain, Type::I1, &[any, is_equal])
        });
        let next = builder.function.add_block("");
        let (yes, no) = if *holds { (next, self.never) } else { (self.never, next) };
        builder.branch(is_among, yes, no);
        builder.switch_to(next);
    }
}
