//! The encoding against the constant folder, with which it shares no code.

use std::cell::RefCell;

use proptest::prelude::*;

use super::exhaustive;
use super::float::Format;
use super::formula::{Formula, Smt, TRUE, to_bit};
use super::sampler::{some_float, some_integer};
use super::semantics::{Chooser, FlagSet, Odometer, Semantics, width};
use super::solver::{Answer, Solver};
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, FloatKind, Literal, Opcode, Type, samples};
use crate::prove::DEFAULT_STEPS;

const FLOAT: Type = Type::Float(FloatKind::Float);
const DOUBLE: Type = Type::Float(FloatKind::Double);

/// An operation on literals, with the terms for its bits, its poison and its undefined behaviour.
struct Encoded(Type, Formula, [Smt; 3]);

impl Encoded {
    fn new(opcode: Opcode, flags: Flags, ty: Type, operands: &[Literal]) -> Self {
        let mut semantics = Semantics::new(false);
        semantics.chooser = Chooser::First;
        let operands: Vec<_> = operands.iter().map(|&operand| semantics.literal(operand).unwrap()).collect();
        let step = semantics.apply(opcode, &FlagSet(vec![(flags, TRUE.into())]), ty, &operands).unwrap();
        Self(ty, semantics.formula, [step.value.raw(), to_bit(&step.value.poison), to_bit(&step.traps)])
    }

    fn by_solver(&self, solver: &mut Solver) -> Folded {
        self.read(solver.solve(&self.1, TRUE, &self.2, DEFAULT_STEPS).unwrap())
    }

    fn by_evaluation(&self) -> Option<Folded> {
        exhaustive::solve(&self.1, TRUE, &self.2).map(|answer| self.read(answer))
    }

    fn read(&self, answer: Answer) -> Folded {
        let Answer::Possible(values) = answer else { panic!("`true` has no model") };
        match values[..] {
            [_, _, 1] => Folded::UndefinedBehaviour,
            [_, 1, _] => Folded::Poison,
            _ => Folded::Value(Literal::new(self.0, values[0])),
        }
    }
}

fn operand_type(opcode: Opcode, index: usize, usual: Type) -> Type {
    if opcode == Opcode::Select && index == 0 { Type::I1 } else { usual }
}

fn subsets(flags: Flags) -> Vec<Flags> {
    let with = |sets: Vec<Flags>, flag| sets.iter().flat_map(|&set| [set, set | flag]).collect();
    flags.iter().fold(vec![Flags::empty()], with)
}

/// Calls `test` with every choice of operands among `values`.
fn for_operands(opcode: Opcode, usual: Type, values: &[u128], mut test: impl FnMut(&[Literal])) {
    let mut odometer = Odometer::default();
    loop {
        let pick = |index| match operand_type(opcode, index, usual) {
            Type::I1 => Literal::new(Type::I1, odometer.choose(2) as u128),
            ty => Literal::new(ty, values[odometer.choose(values.len())]),
        };
        test(&(0..opcode.arity()).map(pick).collect::<Vec<_>>());
        if !odometer.advance() {
            return;
        }
    }
}

fn float_bits(ty: Type, value: f64) -> u128 {
    if ty == FLOAT { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

#[test]
fn every_integer_opcode_and_flag_agrees_with_the_folder_on_all_narrow_operands() {
    use Opcode::*;
    let mut solver = Solver::start().unwrap();
    for opcode in samples::opcodes().filter(|&opcode| samples::is_on_integers(opcode)) {
        let (from, to) = match opcode {
            Trunc | UCmp | SCmp => (3, 2),
            ZExt | SExt => (3, 5),
            ICmp(_) => (3, 1),
            BSwap => (16, 16),
            _ => (3, 3),
        };
        for flags in subsets(opcode.allowed_flags() - Flags::FAST) {
            for_operands(opcode, Type::Int(from), &[0, 1, 2, 3, 4, 5, 6, 7], |operands| {
                let encoded = Encoded::new(opcode, flags, Type::Int(to), operands);
                let expected = fold(opcode, flags, Type::Int(to), operands);
                assert_eq!(encoded.by_evaluation(), expected, "evaluated {opcode} {flags} {operands:?}");
                assert_eq!(Some(encoded.by_solver(&mut solver)), expected, "solved {opcode} {flags} {operands:?}");
            });
        }
    }
}

#[test]
fn integer_operations_agree_with_the_folder_at_any_width() {
    let solver = RefCell::new(Solver::start().unwrap());
    let inputs = (samples::integer_operation(), [samples::bits(), samples::bits(), samples::bits()]);
    samples::check(3000, inputs, |((opcode, flags, from, to), bits)| {
        let operand = |index| Literal::new(operand_type(opcode, index, Type::Int(from)), bits[index]);
        let operands: Vec<_> = (0..opcode.arity()).map(operand).collect();
        let encoded = Encoded::new(opcode, flags, Type::Int(to), &operands);
        let expected = fold(opcode, flags, Type::Int(to), &operands);
        prop_assert_eq!(Some(encoded.by_solver(&mut solver.borrow_mut())), expected);
        // `freeze` has a wide unknown.
        let evaluated = encoded.by_evaluation();
        prop_assert!(
            evaluated == expected || evaluated.is_none() && opcode == Opcode::Freeze,
            "evaluated to {evaluated:?}"
        );
        Ok(())
    });
}

#[test]
fn floating_point_operations_agree_with_the_folder() {
    use Opcode::*;
    let mut solver = Solver::start().unwrap();
    let reals = [0.0, -0.0, -0.75, 0.1, 255.5, -2147483648.0, f64::INFINITY];
    for opcode in samples::opcodes().filter(|&opcode| !samples::is_on_integers(opcode)) {
        let types = match opcode {
            // The folder leaves these alone. The next test and the proofs of rules cover them.
            FRem | Fma | FMulAdd | Gep | PtrToInt | IntToPtr | AddrSpaceCast => continue,
            FCmp(_) => vec![(FLOAT, Type::I1)],
            FPExt => vec![(FLOAT, DOUBLE)],
            FPTrunc => vec![(DOUBLE, FLOAT)],
            FPToUI | FPToSI => vec![(FLOAT, Type::Int(8)), (DOUBLE, Type::Int(32))],
            UIToFP | SIToFP => vec![(Type::Int(32), FLOAT), (Type::Int(64), DOUBLE)],
            BitCast => vec![(FLOAT, Type::Int(32)), (Type::Int(64), DOUBLE)],
            _ => vec![(FLOAT, FLOAT), (DOUBLE, DOUBLE)],
        };
        let mut compared = 0;
        for (from, to) in types {
            for flags in [Flags::empty(), opcode.allowed_flags()] {
                for_operands(opcode, from, &reals.map(|real| float_bits(from, real)), |operands| {
                    let Some(expected) = fold(opcode, flags, to, operands) else { return };
                    let found = Encoded::new(opcode, flags, to, operands).by_solver(&mut solver);
                    assert_eq!(found, expected, "{opcode} {flags} {operands:?}");
                    compared += 1;
                });
            }
        }
        assert!(compared > 0, "the folder computed no {opcode}");
    }
}

#[test]
fn what_the_folder_leaves_alone_agrees_with_the_processor() {
    use Opcode::*;
    let mut solver = Solver::start().unwrap();
    let values = [-0.0, 0.1, -7.5, 1e-40, 3e38, f32::INFINITY, f32::NAN].map(|value| value.to_bits().into());
    let real = |literal: &Literal| f32::from_bits(literal.bits() as u32);
    for opcode in [FAdd, FSub, FMul, FDiv, FRem, Fma, FMulAdd] {
        for flags in [Flags::empty(), Flags::NNAN, Flags::NINF] {
            for_operands(opcode, FLOAT, &values, |operands| {
                let (a, b) = (real(&operands[0]), real(&operands[1]));
                let result = match opcode {
                    FAdd => a + b,
                    FSub => a - b,
                    FMul => a * b,
                    FDiv => a / b,
                    FRem => a % b,
                    _ => a.mul_add(b, real(&operands[2])),
                };
                let forbidden = |x: f32| flags == Flags::NNAN && x.is_nan() || flags == Flags::NINF && x.is_infinite();
                let is_poison = operands.iter().map(real).chain([result]).any(forbidden);
                let agrees = match Encoded::new(opcode, flags, FLOAT, operands).by_solver(&mut solver) {
                    Folded::Value(found) if result.is_nan() => !is_poison && real(&found).is_nan(),
                    Folded::Value(found) => !is_poison && found.bits() == result.to_bits().into(),
                    found => is_poison && found == Folded::Poison,
                };
                assert!(agrees, "{opcode} {flags} {operands:?} should give {result}");
            });
        }
    }
}

#[test]
fn evaluation_agrees_with_the_solver_on_floats_of_every_format() {
    use Opcode::*;
    let (mut solver, mut random) = (Solver::start().unwrap(), fastrand::Rng::with_seed(1));
    let floats =
        [FloatKind::Half, FloatKind::BFloat, FloatKind::Float, FloatKind::Double, FloatKind::Fp128].map(Type::Float);
    let integers = [1, 7, 32, 64, 127, 128].map(Type::Int);
    let opcodes = samples::opcodes().filter(|&opcode| !samples::is_on_integers(opcode));
    for opcode in opcodes.filter(|opcode| !matches!(opcode, Gep | PtrToInt | IntToPtr | AddrSpaceCast)) {
        for _ in 0..if matches!(opcode, FCmp(_)) { 30 } else { 200 } {
            // The solver's remainder is too large for the widest format.
            let float = floats[random.usize(..if opcode == FRem { 4 } else { 5 })];
            let (integer, pair) =
                (integers[random.usize(..6)], [floats[random.usize(..2)], floats[random.usize(2..5)]]);
            let [from, to] = match opcode {
                FCmp(_) => [float, Type::I1],
                FPExt => pair,
                FPTrunc => [pair[1], pair[0]],
                FPToUI | FPToSI => [float, integer],
                UIToFP | SIToFP => [integer, float],
                BitCast => [float, Type::Int(width(float).unwrap())],
                _ => [float, float],
            };
            let mut draw = |_| match Format::of(from) {
                Some(format) => Literal::new(from, some_float(&mut random, format)),
                None => Literal::new(from, some_integer(&mut random, width(from).unwrap())),
            };
            let operands: Vec<_> = (0..opcode.arity()).map(&mut draw).collect();
            let encoded = Encoded::new(opcode, Flags::empty(), to, &operands);
            assert_eq!(
                encoded.by_evaluation(),
                Some(encoded.by_solver(&mut solver)),
                "{opcode} to {to} of {operands:?}"
            );
        }
    }
}
