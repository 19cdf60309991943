//! The semantics against the constant folder, with which it shares no code.

use std::cell::RefCell;

use proptest::prelude::*;

use super::value::format_of;
use super::{Chooser, FloatModel, Odometer, PointerWidths, Semantics, SymbolicFlags, width};
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, FloatKind, Literal, Opcode, Type, samples};
use crate::smt::answer::Answer;
use crate::smt::eval::Circuit;
use crate::smt::eval::draw::{some_float, some_integer};
use crate::smt::solver::Solver;
use crate::smt::term::{Bits, Terms};
use crate::smt::tests::values_by_solver;

const FLOAT: Type = Type::Float(FloatKind::Float);
const DOUBLE: Type = Type::Float(FloatKind::Double);
const POINTERS: PointerWidths<'static> = &|space| if space == 3 { 4 } else { 8 };

/// An operation on literals.
#[derive(Debug)]
struct Computation {
    opcode: Opcode,
    flags: Flags,
    ty: Type,
    operands: Vec<Literal>,
}

impl Computation {
    /// Its bits, its poison and its undefined behaviour.
    fn encode<'t>(&self, terms: &'t Terms) -> [Bits<'t>; 3] {
        let Self { opcode, flags, ty, ref operands } = *self;
        let mut semantics = Semantics::new(terms, FloatModel::Ieee, POINTERS);
        semantics.choices.chooser = Chooser::First;
        let operands: Vec<_> = operands.iter().map(|&operand| semantics.literal(operand).unwrap()).collect();
        let execution = semantics.apply(opcode, &SymbolicFlags::new(terms, flags), ty, &operands).unwrap();
        [execution.value.data.bits().unwrap(), execution.value.poison.to_bit(), execution.traps.to_bit()]
    }

    fn by_folder(&self) -> Option<Folded> {
        fold(self.opcode, self.flags, self.ty, &self.operands)
    }

    fn by_evaluation(&self) -> Folded {
        let terms = Terms::default();
        let encoded = self.encode(&terms);
        let mut circuit = Circuit::new(&terms).unwrap();
        self.read(encoded.map(|term| circuit.evaluate(term).unwrap()))
    }

    fn read(&self, values: [u128; 3]) -> Folded {
        match values {
            [_, _, 1] => Folded::UndefinedBehaviour,
            [_, 1, _] => Folded::Poison,
            [bits, ..] => Folded::Value(Literal::new(self.ty, bits)),
        }
    }
}

/// In one question, since each costs the solver milliseconds.
fn by_solver<'a>(solver: &mut Solver, all: &'a [Computation]) -> Vec<(&'a Computation, Folded)> {
    let terms = Terms::default();
    let encoded: Vec<_> = all.iter().flat_map(|computation| computation.encode(&terms)).collect();
    let values = values_by_solver(solver, &encoded);
    let results = all.iter().zip(values.as_chunks().0);
    results.map(|(computation, &values)| (computation, computation.read(values))).collect()
}

fn operand_type(opcode: Opcode, index: usize, usual: Type) -> Type {
    if opcode == Opcode::Select && index == 0 { Type::I1 } else { usual }
}

fn subsets(flags: Flags) -> Vec<Flags> {
    let with = |sets: Vec<Flags>, flag| sets.iter().flat_map(|&set| [set, set | flag]).collect();
    flags.iter().fold(vec![Flags::empty()], with)
}

/// With every choice of operands among `values`.
fn computations(opcode: Opcode, flags: Flags, [from, to]: [Type; 2], values: &[u128]) -> Vec<Computation> {
    let (mut odometer, mut all) = (Odometer::default(), Vec::new());
    loop {
        let pick = |index| match operand_type(opcode, index, from) {
            Type::I1 => Literal::new(Type::I1, odometer.choose(2) as u128),
            ty => Literal::new(ty, values[odometer.choose(values.len())]),
        };
        all.push(Computation { opcode, flags, ty: to, operands: (0..opcode.arity()).map(pick).collect() });
        if !odometer.advance() {
            return all;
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
            let all = computations(opcode, flags, [from, to].map(Type::Int), &[0, 1, 2, 3, 4, 5, 6, 7]);
            for (computation, solved) in by_solver(&mut solver, &all) {
                let expected = computation.by_folder();
                assert_eq!(Some(computation.by_evaluation()), expected, "evaluated {computation:?}");
                assert_eq!(Some(solved), expected, "solved {computation:?}");
            }
        }
    }
}

#[test]
fn integer_operations_agree_with_the_folder_at_any_width() {
    let solver = RefCell::new(Solver::start().unwrap());
    let inputs = (samples::integer_operation(), [samples::bits(), samples::bits(), samples::bits()]);
    let inputs = inputs.prop_map(|((opcode, flags, from, to), bits)| {
        let operand = |index| Literal::new(operand_type(opcode, index, Type::Int(from)), bits[index]);
        Computation { opcode, flags, ty: Type::Int(to), operands: (0..opcode.arity()).map(operand).collect() }
    });
    samples::check(100, proptest::collection::vec(inputs, 1..60), |all| {
        for (computation, solved) in by_solver(&mut solver.borrow_mut(), &all) {
            prop_assert_eq!(Some(solved), computation.by_folder(), "solved {:?}", computation);
            prop_assert_eq!(computation.by_evaluation(), solved, "evaluated {:?}", computation);
        }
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
                let all = computations(opcode, flags, [from, to], &reals.map(|real| float_bits(from, real)));
                for (computation, solved) in by_solver(&mut solver, &all) {
                    let Some(expected) = computation.by_folder() else { continue };
                    assert_eq!(solved, expected, "{computation:?}");
                    compared += 1;
                }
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
            let all = computations(opcode, flags, [FLOAT; 2], &values);
            for (Computation { operands, .. }, solved) in by_solver(&mut solver, &all) {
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
                let agrees = match solved {
                    Folded::Value(found) if result.is_nan() => !is_poison && real(&found).is_nan(),
                    Folded::Value(found) => !is_poison && found.bits() == result.to_bits().into(),
                    found => is_poison && found == Folded::Poison,
                };
                assert!(agrees, "{opcode} {flags} {operands:?} should give {result}");
            }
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
        let mut all = Vec::new();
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
                BitCast => [float, Type::Int(width(float, POINTERS).unwrap())],
                _ => [float, float],
            };
            let mut draw = |_| match format_of(from) {
                Some(format) => Literal::new(from, some_float(&mut random, format)),
                None => Literal::new(from, some_integer(&mut random, width(from, POINTERS).unwrap())),
            };
            let operands: Vec<_> = (0..opcode.arity()).map(&mut draw).collect();
            all.push(Computation { opcode, flags: Flags::empty(), ty: to, operands });
        }
        for (computation, solved) in by_solver(&mut solver, &all) {
            assert_eq!(computation.by_evaluation(), solved, "{computation:?}");
        }
    }
}

#[test]
fn a_pointer_is_as_wide_as_its_address_space_says() {
    let wraps = |space, bits| {
        let (ty, one) = (Type::Ptr(space), Literal::new(Type::Int(bits), 1));
        let operands = vec![Literal::new(ty, 15), one, one];
        Computation { opcode: Opcode::Gep, flags: Flags::NUW, ty, operands }.by_evaluation() == Folded::Poison
    };
    assert_eq!([wraps(3, 4), wraps(0, 8)], [true, false]);
}

#[test]
fn poison_passes_through_an_operation_but_for_freeze_and_the_arm_that_select_leaves() {
    let (terms, mut solver) = (Terms::default(), Solver::start().unwrap());
    let mut semantics = Semantics::new(&terms, FloatModel::Ieee, POINTERS);
    let [condition, a, b] = [Type::I1, Type::I8, Type::I8].map(|ty| {
        let mut value = semantics.unknown(ty).unwrap();
        value.poison = terms.unknown_bool();
        value
    });
    let flags = SymbolicFlags::new(&terms, Flags::empty());
    let mut apply = |opcode, operands: &[_]| semantics.apply(opcode, &flags, Type::I8, operands).unwrap();
    let is_first = condition.data.truth().unwrap();
    let is_by_zero = b.data.int().unwrap().is_zero();
    for (found, expected) in [
        (apply(Opcode::And, &[a, b]).value.poison, a.poison | b.poison),
        (apply(Opcode::Freeze, &[a]).value.poison, terms.truth(false)),
        (
            apply(Opcode::Select, &[condition, a, b]).value.poison,
            condition.poison | is_first & a.poison | !is_first & b.poison,
        ),
        (apply(Opcode::UDiv, &[a, b]).traps, b.poison | is_by_zero),
    ] {
        assert_eq!(solver.solve(found.differs(expected), u32::MAX).unwrap(), Answer::Unsatisfiable);
    }
}
