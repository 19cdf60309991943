//! Filling a bank with small forms of a cone's values.

use indexmap::IndexSet;

use crate::discover::terms::bank::Bank;
use crate::discover::terms::eval::apply;
use crate::discover::terms::{Term, ValueType, mask, signed};
use crate::scalar::{Flags, IntPredicate, Opcode};

/// The most constants of one type that are built with.
const MAX_CONSTANTS: usize = 56;
/// The most forms that are computed for one bank.
const MAX_WORK: usize = 40_000;

/// The values to start from, and what may be done with them.
pub struct Grammar {
    /// The entries of the variables, the cone's own operations and the free values.
    pub values: Vec<usize>,
    /// How many of those, at the start, are variables.
    pub variables: usize,
    /// The entries of the cone's own constants and of the commonest others.
    plain: Vec<usize>,
    /// Those, and the ones derived from them.
    pub numbers: Vec<usize>,
    types: Vec<ValueType>,
    /// Those of the cone, with the types of their results.
    opcodes: Vec<(Opcode, ValueType)>,
}

impl Grammar {
    pub fn new(bank: &mut Bank<'_>, term: &Term) -> Self {
        let opcodes = term.operations().iter().filter_map(|part| Some((part.opcode()?, part.ty))).collect();
        let (values, mut types) = ((0..bank.entries.len()).collect(), term.types());
        if !types.contains(&ValueType::I1) {
            types.insert(0, ValueType::I1);
        }
        let (mut plain, mut numbers) = (Vec::new(), Vec::new());
        for &ty in &types {
            let (all, own) = constants(term, ty);
            let start = numbers.len();
            numbers.extend(all.into_iter().take(MAX_CONSTANTS).map(|value| bank.give_number(ty, value)));
            plain.extend(numbers[start..].iter().take(own));
        }
        Self { values, variables: term.variables().len(), plain, numbers, types, opcodes }
    }

    /// Adds every form of one new operation, and then forms of two while the work allows.
    /// Those of two are of use only with a further step, which is taken to cost `step`.
    pub fn grow(&self, bank: &mut Bank<'_>, step: f64) {
        let (start, most_work) = (bank.entries.len(), bank.work + MAX_WORK);
        for &value in &self.values {
            self.unary(bank, value);
        }
        let unary = start..bank.entries.len();
        for &value in &self.values {
            self.binary(bank, value, &self.values);
        }
        let mixed = unary.end..bank.entries.len();
        for &value in &self.values {
            self.binary(bank, value, &self.numbers);
        }
        self.selects(bank);
        let rest = mixed.end..bank.entries.len();

        let limit = bank.limit;
        bank.limit -= step;
        let starting = [&self.values[..], &self.plain].concat();
        let tasks = unary.clone().map(|entry| (entry, Some(&starting)));
        let tasks = tasks.chain((unary.start..rest.end).map(|entry| (entry, None)));
        for (entry, others) in tasks.chain(mixed.chain(rest).map(|entry| (entry, Some(&starting)))) {
            match others {
                _ if bank.work > most_work || bank.entries[entry].cost >= bank.limit => {}
                Some(others) => self.binary(bank, entry, others),
                None => self.unary(bank, entry),
            }
        }
        bank.limit = limit;
    }

    pub fn has(&self, wanted: impl Fn(Opcode) -> bool) -> bool {
        self.opcodes.iter().any(|&(opcode, _)| wanted(opcode))
    }

    fn unary(&self, bank: &mut Bank<'_>, a: usize) {
        use Opcode::*;
        let from = bank.entries[a].ty;
        let mut add = |opcodes: &[Opcode], ty| {
            for &opcode in opcodes {
                bank.combine(opcode, ty, &[a]);
            }
        };
        if !from.is_integer() {
            return add(if from.is_float() { &[FNeg] } else { &[] }, from);
        }
        for &to in self.types.iter().filter(|&&to| to.is_integer() && to != from) {
            add(if to < from { &[Trunc] } else { &[ZExt, SExt] }, to);
        }
        if from != ValueType::I1 && self.has(|opcode| matches!(opcode, Ctlz | Cttz | CtPop | BitReverse)) {
            add(&[Ctlz, Cttz, CtPop], from);
        }
        if from != ValueType::I1 && self.opcodes.len() > 2 {
            add(if from.bits().is_multiple_of(16) { &[Abs, BSwap] } else { &[Abs] }, from);
        }
    }

    fn binary(&self, bank: &mut Bank<'_>, a: usize, others: &[usize]) {
        use {IntPredicate::*, Opcode::*};
        let ty = bank.entries[a].ty;
        let (commuting, ordered): (&[_], &[_]) = match ty {
            ValueType::I1 => (&[And, Or, Xor], &[]),
            ValueType::Int(_) => (&[Add, And, Or, Xor, Mul, UMin, UMax, SMin, SMax], &[Sub, Shl, LShr, AShr, USubSat]),
            ValueType::Float(_) if self.has(|opcode| opcode == FDiv) => (&[FAdd, FMul], &[FSub, FDiv]),
            ValueType::Float(_) => (&[FAdd, FMul], &[FSub]),
            _ => (&[], &[]),
        };
        let compares = ty != ValueType::I1 && !ty.is_float();
        for b in bank.typed(others.iter().copied(), ty) {
            let number = bank.entries[b].is_number.then_some(bank.entries[b].lanes[0]);
            let is_amount = number.is_none_or(|number| (1..ty.bits().into()).contains(&number));
            for &opcode in commuting {
                bank.combine(opcode, ty, &[a, b]);
            }
            for &opcode in ordered {
                if is_amount || !matches!(opcode, Shl | LShr | AShr) {
                    bank.combine(opcode, ty, &[a, b]);
                }
                bank.combine(opcode, ty, &[b, a]);
            }
            if compares {
                let predicates = [Eq, Ne, Ult, Ugt, Slt, Sgt, Ule, Uge, Sle, Sge];
                for &predicate in &predicates[..if number.is_some() { 6 } else { 10 }] {
                    bank.combine(ICmp(predicate), ValueType::I1, &[a, b]);
                }
                for &(opcode, result) in self.opcodes.iter().filter(|(opcode, _)| matches!(opcode, UCmp | SCmp)) {
                    bank.combine(opcode, result, &[a, b]);
                    bank.combine(opcode, result, &[b, a]);
                }
            }
            if compares && ty.is_integer() && is_amount {
                bank.combine(FShl, ty, &[a, a, b]);
            }
        }
    }

    fn selects(&self, bank: &mut Bank<'_>) {
        for condition in bank.typed(self.values.iter().copied(), ValueType::I1) {
            for &ty in self.types.iter().filter(|&&ty| !ty.is_float()) {
                let arms = bank.typed(self.values.iter().chain(&self.plain).copied(), ty);
                for (&a, &b) in arms.iter().flat_map(|a| arms.iter().map(move |b| (a, b))) {
                    bank.combine(Opcode::Select, ty, &[condition, a, b]);
                }
            }
        }
    }
}

/// The constants of type `ty` that may be of use with `term`, likeliest first, and how many are not derived.
fn constants(term: &Term, ty: ValueType) -> (IndexSet<u64>, usize) {
    use Opcode::*;
    let (width, is_kin) = (ty.bits(), |part: &Term| part.ty.is_float() == ty.is_float() && part.ty != ValueType::I1);
    let value = |part: &Term| Some(signed(part.as_number().filter(|_| is_kin(part))?, part.ty.bits()) as u64);
    let own: Vec<u64> = term.parts().filter_map(value).map(|value| value & mask(width)).collect();
    let (common, opcodes): (Vec<u64>, &[_]) = match ty {
        ValueType::Int(_) => {
            (vec![0, 1, mask(width), 1 << (width - 1), (width - 1).into()], &[Add, Sub, Shl, LShr, Or, And, Xor, Mul])
        }
        ValueType::Float(_) => (vec![1f64.to_bits(), 2f64.to_bits()], &[FAdd, FSub, FMul]),
        _ => return (IndexSet::from([0]), 1),
    };
    let mut all: IndexSet<u64> = own.iter().copied().chain(common).collect();
    let plain = all.len();
    for &a in own.iter().filter(|_| ty.is_integer()) {
        let (power, log) = (1u64.wrapping_shl(a as u32), a.checked_ilog2().unwrap_or(0).into());
        let near = [a.wrapping_neg(), !a, a.wrapping_add(1), a.wrapping_sub(1), log, u64::from(width).wrapping_sub(a)];
        let bit_forms = [a.trailing_zeros().into(), power, power - 1];
        all.extend(near.into_iter().chain(bit_forms).map(|value| value & mask(width)));
    }
    for &opcode in opcodes {
        let pairs = own.iter().flat_map(|&a| own.iter().map(move |&b| [a, b, 0])).filter(|[a, b, _]| a != b);
        all.extend(pairs.filter_map(|pair| apply(opcode, Flags::empty(), width, width, pair)));
    }
    (all, plain)
}
