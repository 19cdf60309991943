//! Terms, their text, and the evaluator against the solver.

use fastrand::Rng;

use super::answer::{Answer, Model};
use super::eval::draw::some_integer;
use super::eval::{Circuit, Sampler, try_every_input};
use super::print::{Command, Formula, Theory};
use super::solver::Solver;
use super::term::{Bits, Class, Float, FloatFormat, Terms};

const HALF: FloatFormat = FloatFormat { exponent_bits: 5, significand_bits: 11 };
const PLENTY: u32 = u32::MAX;

/// What Z3 makes of terms without unknowns.
pub fn values_by_solver(solver: &mut Solver, wanted: &[Bits<'_>]) -> Vec<u128> {
    let terms = wanted[0].terms();
    let goal = terms.all(wanted.iter().map(|&term| terms.unknown_bits(term.width()).equals(term)));
    let Answer::Satisfiable(Model(values)) = solver.solve(goal, PLENTY).unwrap() else { panic!("no value") };
    values[values.len() - wanted.len()..].to_vec()
}

#[test]
fn equal_terms_are_one_and_unknowns_are_not() {
    let terms = Terms::default();
    let (x, y) = (terms.unknown_bits(8), terms.unknown_bits(8));
    assert_ne!(x, y);
    assert_eq!((x + y) * x.number(3), (x + y) * terms.number(259, 8));
    assert_ne!(x - y, y - x);
    assert_ne!(x.zero_extend(8), x.sign_extend(8));
    assert_ne!(x.extract(0, 4), x.extract(0, 5));
}

#[test]
fn only_what_is_plain_from_structure_is_simplified() {
    let terms = Terms::default();
    let (a, b, x) = (terms.unknown_bool(), terms.unknown_bool(), terms.unknown_bits(8));
    let (yes, no) = (terms.truth(true), terms.truth(false));
    assert_eq!(terms.all([b, yes, a, b]), a & b);
    assert_eq!([a & yes, a | no, yes.ite(a, b), no.ite(b, a), b.ite(a, a)], [a; 5]);
    assert_eq!([a | yes, !no, x.equals(x), terms.all([])], [yes; 4]);
    assert_eq!([a & no, !yes, x.differs(x), terms.any([])], [no; 4]);
    assert_eq!((x.number(1) + x.number(1)).equals(x.number(2)).as_constant(), None);
}

#[test]
#[should_panic(expected = "different sorts")]
fn operands_of_different_widths_are_refused() {
    let terms = Terms::default();
    _ = terms.unknown_bits(8) + terms.unknown_bits(16);
}

#[test]
#[should_panic(expected = "different formulas")]
fn operands_of_different_formulas_are_refused() {
    let (first, second) = (Terms::default(), Terms::default());
    _ = first.unknown_bits(8) + second.unknown_bits(8);
}

#[test]
fn a_formula_is_printed_with_only_what_its_goal_reaches() {
    let terms = Terms::default();
    let (unused, x) = (terms.unknown_real(), terms.unknown_bits(8));
    _ = unused + unused;
    assert_eq!(
        Command::Assert(&Formula::new(!(!x).extract(2, 4).is_zero())).to_string(),
        "(declare-const u1 (_ BitVec 8))(assert (let ((t1 u1)) (let ((t3 (bvnot t1))) \
         (let ((t4 ((_ extract 5 2) t3))) (let ((t5 (_ bv0 4))) (let ((t6 (= t4 t5))) (let ((t7 (not t6))) t7)))))))"
    );
}

#[test]
fn a_shared_term_is_printed_once() {
    let terms = Terms::default();
    let power = (0..1000).fold(terms.unknown_bits(8), |power, _| power * power);
    assert_eq!(Formula::new(power.is_zero()).to_string().matches("bvmul").count(), 1000);
}

#[test]
fn the_theory_follows_from_the_sorts_that_the_goal_reaches() {
    let terms = Terms::default();
    let (bits, real) = (terms.unknown_bits(16), terms.unknown_real());
    let goals = [bits.is_zero(), Float::from_bits(bits, HALF).is(Class::NaN), real.is_negative() & bits.is_zero()];
    assert_eq!(goals.map(|goal| Formula::new(goal).theory()), [Theory::BitVectors, Theory::Floats, Theory::Reals]);
}

#[test]
fn a_real_constant_is_exactly_its_double() {
    let (terms, mut solver) = (Terms::default(), Solver::start().unwrap());
    let mut holds = |a: f64, times: f64, b: f64| {
        let differs = (terms.real(a) * terms.real(times)).differs(terms.real(b));
        solver.solve(differs, PLENTY).unwrap() == Answer::Unsatisfiable
    };
    assert!(holds(-0.75, 400.0, -300.0) && holds(5e-324, 2.0, 1e-323) && holds(0.0, 7.0, 0.0));
    assert!(!holds(0.1, 10.0, 1.0));
}

/// Of `width` bits, with operations nested `depth` deep, whose operands have other widths on both sides of 128.
fn some_term<'t>(terms: &'t Terms, random: &mut Rng, width: u32, depth: u32) -> Bits<'t> {
    if depth == 0 {
        let low = terms.number(some_integer(random, width.min(128)), width);
        return if random.u8(..4) == 0 { !low } else { low };
    }
    let other = [1, 3, 8, 64, 127, 128, 129, 256][random.usize(..8)];
    let [a, b] = [(); 2].map(|()| some_term(terms, random, width, depth - 1));
    let [x, y] = [(); 2].map(|()| some_term(terms, random, other, depth - 1));
    let amount = if random.bool() { b } else { b.number(random.u32(..=width).into()) };
    match random.u8(..21) {
        0 => a + b,
        1 => a - b,
        2 => a * b,
        3 => a.udiv(b),
        4 => a.urem(b),
        5 => a.sdiv(b),
        6 => a.srem(b),
        7 => a << amount,
        8 => a.lshr(amount),
        9 => a.ashr(amount),
        10 => a & b,
        11 => a | b,
        12 => a ^ !b,
        13 => x.unsigned_less(y).ite(a, b),
        14 => x.signed_less(y).ite(a, b),
        15 => (x.equals(y) | !x.is_negative() & y.is_negative()).ite(a, b),
        16 => x.concat(a).extract(random.u32(..=other), width),
        _ if other > width => x.extract(random.u32(..=other - width), width),
        17 | 18 => x.zero_extend(width - other),
        _ => x.sign_extend(width - other),
    }
}

#[test]
fn evaluation_agrees_with_the_solver_on_bit_vectors_of_any_width() {
    let (mut solver, mut random) = (Solver::start().unwrap(), Rng::with_seed(1));
    for round in 0..24 {
        let (terms, width) = (Terms::default(), [1, 3, 64, 128, 129, 256][round % 6]);
        let (depth, part) = (1 + u32::from(round >= 18), width.min(128));
        let mut all = Vec::new();
        for _ in 0..80 {
            let term = some_term(&terms, &mut random, width, depth);
            all.extend([term.extract(0, part), term.extract(width - part, part)]);
        }
        let mut circuit = Circuit::new(&terms).unwrap();
        for (&term, solved) in all.iter().zip(values_by_solver(&mut solver, &all)) {
            assert_eq!(circuit.evaluate(term), Some(solved), "{}", Formula::new(term.is_zero()));
        }
    }
}

#[test]
fn each_search_finds_the_only_model_and_none_where_there_is_none() {
    let (terms, mut solver) = (Terms::default(), Solver::start().unwrap());
    let (x, flag, y) = (terms.unknown_bits(7), terms.unknown_bool(), terms.unknown_bits(8));
    let goal = (x * x.number(3)).equals(x.number(1)) & flag & (y + x.zero_extend(1)).is_zero();
    let model = Model(vec![43, 1, 213]);
    assert_eq!(solver.solve(goal, PLENTY).unwrap(), Answer::Satisfiable(model.clone()));
    assert_eq!(try_every_input(goal), Answer::Satisfiable(model.clone()));
    let mut sampler = Sampler::new(flag, goal, 1).unwrap();
    assert!(sampler.search(10_000));
    assert_eq!(sampler.into_plain_model(), model);

    let impossible = goal & !y.is_negative();
    assert_eq!(solver.solve(impossible, PLENTY).unwrap(), Answer::Unsatisfiable);
    assert_eq!(try_every_input(impossible), Answer::Unsatisfiable);
    let mut sampler = Sampler::new(flag, impossible, 1).unwrap();
    assert!(!sampler.search(10_000) && sampler.has_met_premise());
}

#[test]
fn a_search_that_gives_up_says_so() {
    let (terms, mut solver) = (Terms::default(), Solver::start().unwrap());
    let (x, y) = (terms.unknown_bits(32), terms.unknown_bits(32));
    let goal = (x.udiv(y) * y + x.urem(y)).differs(x);
    assert_eq!(solver.solve(goal, 0).unwrap(), Answer::OutOfSteps);
    assert_eq!(try_every_input(goal), Answer::OutOfSteps);
    assert_eq!(Circuit::new(&terms).unwrap().evaluate(terms.real(1.0).is_negative()), None);
}
