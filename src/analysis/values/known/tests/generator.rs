//! Random functions on narrow integers, rich in what the analysis reasons about: counters, tests and clamps.

use fastrand::Rng;

use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::samples::{NIBBLE, control_flow};
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::known::Seeds;
use crate::ir::Opcode::*;
use crate::ir::*;

/// A pointer is taken for an offset of this width from the one global.
pub const OFFSET_BITS: u32 = 6;
const WIDE: Type = Type::Int(OFFSET_BITS);
const POINTER: Type = Type::Ptr(0);
const PARAMS: [Type; 4] = [NIBBLE, NIBBLE, WIDE, Type::I1];

const COMMON: [Opcode; 11] = [Add, Add, Add, Sub, Sub, Mul, And, Or, Xor, Shl, LShr];
const RARE: [Opcode; 12] = [AShr, UDiv, URem, SDiv, SRem, UMin, UMax, SMin, SMax, UAddSat, USubSat, CtPop];

pub struct Sample {
    pub module: Module,
    pub function: Function,
    /// They say what each load gives.
    pub seeds: Seeds,
}

impl Sample {
    pub fn new(rng: &mut Rng) -> Self {
        let mut module = Module::default();
        let global = Value::Global(module.globals.push(Global::variable("g", 0, Type::I64, 8)));
        let assume = module.declare_intrinsic(Intrinsic::Assume, 0);
        let mut function = control_flow(&PARAMS, 8, rng);
        for _ in PARAMS {
            let mut promises = AttributeSet::default();
            if rng.bool() {
                promises.set("noundef", AttributeValue::Builtin(0));
            }
            function.attributes_mut().params.push(promises);
        }

        let dominators = Dominators::new(&Cfg::new(&function));
        let (mut seeds, mut results) = (Seeds::default(), Vec::new());
        let available = |results: &[(BlockId, Value)], block| {
            let dominating = results.iter().filter(|&&(home, _)| dominators.dominates(home, block));
            Vec::from_iter((0..PARAMS.len() as u32).map(Value::Arg).chain(dominating.map(|&(_, value)| value)))
        };
        for &block in &dominators.preorder {
            let (builder, values) = (Builder::at(&mut function, block, 0), available(&results, block));
            let inherited = values.len();
            let mut writer = BlockWriter { module: &module, global, builder, values, seeds: &mut seeds, rng };
            writer.fill(assume);
            results.extend(writer.values[inherited..].iter().map(|&value| (block, value)));
        }
        for from in function.layout.clone() {
            let (successors, values) = (function.successors(from).to_vec(), available(&results, from));
            let builder = Builder::at(&mut function, from, 0);
            let mut writer = BlockWriter { module: &module, global, builder, values, seeds: &mut seeds, rng };
            for to in successors {
                writer.feed_phis(to);
            }
        }
        assert_eq!(verify(&module, &function), Ok(()), "{}", module.display(&function));
        Self { module, function, seeds }
    }
}

struct BlockWriter<'a> {
    module: &'a Module,
    global: Value,
    builder: Builder<'a>,
    /// Those that are available, the latest last.
    values: Vec<Value>,
    seeds: &'a mut Seeds,
    rng: &'a mut Rng,
}

impl BlockWriter<'_> {
    fn fill(&mut self, assume: FuncId) {
        let block = self.builder.block();
        let count = if block == self.builder.function.entry() { 0 } else { self.rng.usize(..4) };
        let mut phis = Vec::new();
        for _ in 0..count {
            let ty = self.one_of(&[NIBBLE, NIBBLE, NIBBLE, WIDE, WIDE, Type::I1, POINTER]);
            phis.push(self.builder.phi(ty, &[]).into());
        }
        self.values.extend(&phis);
        for phi in phis {
            self.derive(phi);
        }
        for _ in 0..self.rng.usize(..4) {
            self.statement(assume);
        }
        let terminator = self.builder.function.terminator(block);
        let subject = self.integer();
        self.builder.function[terminator].operands = match self.builder.function[terminator].operands[..] {
            [Value::Poison(Type::I1)] => vec![self.condition(subject, 2)],
            [Value::Poison(ty)] => vec![self.operand(ty)],
            _ => Vec::new(),
        };
    }

    fn feed_phis(&mut self, to: BlockId) {
        let from = self.builder.block();
        for phi in self.builder.function.phis(to).to_vec() {
            let function = &*self.builder.function;
            let ty = function[phi].ty;
            let follows = |&value: &Value| {
                function.definition(value).is_some_and(|inst| inst.ty == ty && inst.operands.contains(&phi.into()))
            };
            let (earlier, next) =
                (function[phi].incoming().find(|edge| edge.1 == from), self.values.iter().copied().find(follows));
            let value = match (earlier, next) {
                (Some((value, _)), _) => value,
                (_, Some(next)) if self.rng.u32(..4) > 0 => next,
                _ => self.operand_or_literal(ty),
            };
            self.builder.function[phi].operands.push(value);
            self.builder.function[phi].blocks.push(from);
        }
    }

    fn statement(&mut self, assume: FuncId) {
        let subject = self.integer();
        let ty = self.type_of(subject);
        match self.rng.u32(..16) {
            0..4 => {
                let condition = self.condition(subject, 1);
                let mut arms = [subject, self.operand_or_literal(ty)];
                for _ in 0..self.rng.usize(..3) {
                    arms[0] = self.derive(arms[0]);
                }
                self.rng.shuffle(&mut arms);
                self.pure(Select, ty, &[condition, arms[0], arms[1]]);
            }
            4 | 5 => {
                let (opcode, to) = if ty == WIDE { (Trunc, NIBBLE) } else { (self.one_of(&[ZExt, SExt]), WIDE) };
                self.pure(opcode, to, &[subject]);
            }
            6 | 7 => self.load(subject),
            8 => {
                let condition = self.condition(subject, 1);
                self.builder.call(assume, Type::Void, &[condition]);
            }
            9 => {
                self.pure(Freeze, ty, &[subject]);
            }
            10 => {
                self.condition(subject, 2);
            }
            11 => {
                let operands = [self.operand(Type::I1), self.operand(POINTER), self.operand(POINTER)];
                self.pure(Select, POINTER, &operands);
            }
            12 => {
                let base = self.operand(POINTER);
                self.derive(base);
            }
            _ => {
                self.derive(subject);
            }
        }
    }

    fn load(&mut self, like: Value) {
        let ty = self.type_of(like);
        let load = self.builder.insert(Inst::new(Op::Load(Access::plain(1)), ty, [self.global]));
        if self.rng.bool() {
            self.seeds.copies.insert(load, like);
        } else {
            let first = self.rng.u128(..64);
            self.seeds.bounds.push((load, Bounds::wrapping(ty.int_bits().unwrap(), first, first + self.rng.u128(..8))));
        }
        self.values.push(load.into());
    }

    /// A new value of the same type, computed from `value`.
    fn derive(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        if ty == POINTER {
            let (index, scale) = (self.integer(), Value::int(Type::I64, self.rng.i128(1..5)));
            return self.pure(Opcode::Gep, ty, &[value, index, scale]);
        }
        let opcode = if self.rng.u32(..5) > 0 { self.one_of(&COMMON) } else { self.one_of(&RARE) };
        let operands = [value, self.operand_or_literal(ty)];
        self.pure(opcode, ty, &operands[..opcode.arity()])
    }

    fn condition(&mut self, subject: Value, depth: u32) -> Value {
        if depth == 0 || self.rng.u32(..3) > 0 {
            let (predicate, other) = (self.one_of(&IntPredicate::ALL), self.operand_or_literal(self.type_of(subject)));
            return self.pure(ICmp(predicate), Type::I1, &[subject, other]);
        }
        let (first, other) = (self.condition(subject, depth - 1), self.integer());
        let second = if self.rng.bool() { self.condition(other, depth - 1) } else { self.operand(Type::I1) };
        let literal = Value::int(Type::I1, self.rng.i128(0..2));
        match self.rng.u32(..5) {
            0 => self.pure(And, Type::I1, &[first, second]),
            1 => self.pure(Or, Type::I1, &[first, second]),
            2 => self.pure(Xor, Type::I1, &[first, literal]),
            3 => self.pure(Select, Type::I1, &[first, second, literal]),
            _ => self.pure(Select, Type::I1, &[first, literal, second]),
        }
    }

    fn pure(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Value {
        // With more flags, most runs would soon end at a branch on poison.
        let chosen = Flags::from_bits_truncate(self.rng.u32(..) & self.rng.u32(..) & self.rng.u32(..));
        let flags = if ty == POINTER { Flags::empty() } else { (chosen & opcode.allowed_flags()) - Flags::FAST };
        let value = self.builder.pure(opcode, flags, ty, operands);
        self.values.push(value);
        value
    }

    fn integer(&mut self) -> Value {
        let ty = self.one_of(&[NIBBLE, NIBBLE, WIDE]);
        self.operand(ty)
    }

    /// Most often a late one, so that values form chains.
    fn operand(&mut self, ty: Type) -> Value {
        let fitting = Vec::from_iter(self.values.iter().copied().filter(|&value| self.type_of(value) == ty));
        let count = fitting.len();
        if count == 0 { self.global } else { fitting[self.rng.usize(..count).max(self.rng.usize(..count))] }
    }

    fn operand_or_literal(&mut self, ty: Type) -> Value {
        match self.rng.u32(..64) {
            0 => Value::Undef(ty),
            1 => Value::Poison(ty),
            _ if ty == POINTER => self.operand(ty),
            2..24 => Value::int(ty, self.rng.i128(-1..5)),
            24..40 => Value::int(ty, self.rng.i128(0..64)),
            _ => self.operand(ty),
        }
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.builder.function, value)
    }
}
