//! Runs a sample. Each use of an undef may see another value, so a value is the set of all that a use can see.

use fastrand::Rng;

use super::generator::{OFFSET_BITS, Sample};
use crate::ir::eval::{Folded, fold, mask};
use crate::ir::{BlockId, Inst, InstId, Literal, Op, Opcode, Type, Value};

const MAX_BLOCKS: usize = 40;
/// A run ends at an operation with more choices of operands than this.
const MAX_CHOICES: u32 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Choices {
    /// A bit for each number.
    numbers: u64,
    pub has_poison: bool,
}

impl Choices {
    const POISON: Self = Self { numbers: 0, has_poison: true };

    pub fn only(number: u128) -> Self {
        Self { numbers: 1 << number, has_poison: false }
    }

    pub fn or(self, other: Self) -> Self {
        Self { numbers: self.numbers | other.numbers, has_poison: self.has_poison || other.has_poison }
    }

    pub fn numbers(self) -> impl Iterator<Item = u128> {
        let without_lowest = |&rest: &u64| Some(rest & rest.wrapping_sub(1));
        let rests = std::iter::successors(Some(self.numbers), without_lowest).take_while(|&rest| rest != 0);
        rests.map(|rest| rest.trailing_zeros().into())
    }

    pub fn count(self) -> u32 {
        self.numbers.count_ones() + u32::from(self.has_poison)
    }

    /// `None` where a branch on it would be undefined.
    fn defined(self) -> Option<u128> {
        self.numbers().next().filter(|_| self.count() == 1)
    }
}

pub struct Machine<'a> {
    sample: &'a Sample,
    arguments: Vec<Choices>,
    results: Vec<Choices>,
    rng: Rng,
}

fn width(ty: Type) -> u32 {
    ty.int_bits().unwrap_or(OFFSET_BITS)
}

impl<'a> Machine<'a> {
    /// With random arguments.
    pub fn new(sample: &'a Sample, mut rng: Rng) -> Self {
        let mut arguments = Vec::new();
        for (index, &ty) in sample.function.params.iter().enumerate() {
            let [first, second] = [(); 2].map(|()| Choices::only(rng.u128(..=mask(width(ty)))));
            let is_defined = sample.function.attributes.param(index).has("noundef");
            arguments.push(match rng.u32(..16) {
                0 if !is_defined => Choices::POISON,
                1..5 if !is_defined => first.or(second),
                _ => first,
            });
        }
        Self { sample, arguments, results: vec![Choices::default(); sample.function.insts.len()], rng }
    }

    pub fn get(&self, value: Value) -> Choices {
        match value {
            Value::Inst(id) => self.results[id.index()],
            Value::Arg(index) => self.arguments[index as usize],
            Value::Literal(literal) => Choices::only(literal.bits()),
            Value::Undef(ty) => Choices { numbers: mask(1 << width(ty)) as u64, has_poison: false },
            Value::Poison(_) => Choices::POISON,
            _ => Choices::only(0),
        }
    }

    /// Calls `visit` before each instruction but a phi. The run ends early at undefined behaviour.
    pub fn run(mut self, mut visit: impl FnMut(&Self, InstId)) {
        let function = &self.sample.function;
        let mut block = function.entry();
        for _ in 0..MAX_BLOCKS {
            for &id in &function[block].insts[function.phis(block).len()..] {
                visit(&self, id);
                if !function[id].is_terminator() {
                    let Some(result) = self.evaluate(id) else { return };
                    self.results[id.index()] = result;
                }
            }
            let Some(next) = self.successor(&function[function.terminator(block)]) else { return };
            let on_edge = |&phi: &InstId| function[phi].incoming().find(|edge| edge.1 == block).unwrap().0;
            let incoming = Vec::from_iter(function.phis(next).iter().map(|phi| self.get(on_edge(phi))));
            for (phi, choices) in function.phis(next).iter().zip(incoming) {
                self.results[phi.index()] = choices;
            }
            block = next;
        }
    }

    fn successor(&self, terminator: &Inst) -> Option<BlockId> {
        let Some(&tested) = terminator.operands.first() else { return terminator.blocks.first().copied() };
        let number = self.get(tested).defined()?;
        let index = match &terminator.op {
            Op::Switch(cases) => {
                cases.iter().position(|&case| self.get(case) == Choices::only(number)).map_or(0, |case| case + 1)
            }
            _ => usize::from(number == 0),
        };
        Some(terminator.blocks[index])
    }

    fn evaluate(&mut self, id: InstId) -> Option<Choices> {
        let inst = &self.sample.function[id];
        let first = self.get(inst.operands[0]);
        match inst.op {
            Op::Call(_) => Some(first).filter(|&assumed| assumed == Choices::only(1)),
            Op::Load(_) => self.load(id),
            Op::Pure(Opcode::Freeze) => {
                let any = self.get(Value::Undef(inst.ty));
                let numbers = Vec::from_iter(if first.has_poison { any } else { first }.numbers());
                self.rng.choice(numbers).map(Choices::only)
            }
            Op::Pure(Opcode::Select) => {
                let arms = first.numbers().map(|truth| self.get(inst.operands[2 - truth as usize]));
                Some(arms.fold(Choices { numbers: 0, ..first }, Choices::or))
            }
            _ => self.compute(inst),
        }
    }

    fn load(&mut self, id: InstId) -> Option<Choices> {
        let seeds = &self.sample.seeds;
        if let Some(&original) = seeds.copies.get(&id) {
            return Some(self.get(original));
        }
        let &(_, bounds) = seeds.bounds.iter().find(|seed| seed.0 == id)?;
        let numbers = Vec::from_iter((0..=mask(bounds.width)).filter(|&number| bounds.contains(number)));
        self.rng.choice(numbers).map(Choices::only)
    }

    fn compute(&self, inst: &Inst) -> Option<Choices> {
        let Sample { module, function, .. } = self.sample;
        let opcode = inst.opcode()?;
        let (left, right) = (inst.operands[0], *inst.operands.get(1).unwrap_or(&Value::int(Type::I1, 0)));
        let literal = |operand, number| Literal::new(Type::Int(width(module.type_of(function, operand))), number);
        let (lefts, rights) = (self.get(left), self.get(right));
        if lefts.count() * rights.count() > MAX_CHOICES || opcode.is_division() && rights.has_poison {
            return None;
        }
        let mut result = Choices { numbers: 0, has_poison: lefts.has_poison || rights.has_poison };
        for a in lefts.numbers().map(|number| literal(left, number)) {
            for b in rights.numbers().map(|number| literal(right, number)) {
                let folded = if opcode == Opcode::Gep {
                    let offset = b.signed() * inst.operands[2].as_int()?;
                    Folded::Value(Literal::new(a.ty, a.bits().wrapping_add_signed(offset)))
                } else {
                    fold(opcode, inst.flags, inst.ty, &[a, b][..opcode.arity()]).unwrap()
                };
                result = result.or(match folded {
                    Folded::Value(literal) => Choices::only(literal.bits()),
                    Folded::Poison => Choices::POISON,
                    Folded::UndefinedBehaviour => return None,
                });
            }
        }
        Some(result)
    }
}
