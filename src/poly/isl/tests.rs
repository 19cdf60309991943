use super::print::Union;
use super::*;
use crate::analysis::recurrence::polynomial::Variable;
use crate::poly::affine::{Affine, Formula};
use crate::poly::schedule::ScheduleTree;
use crate::poly::sets::{Name, Pairs, Points, Tuple};

fn counter(index: usize) -> Affine {
    Affine::counter(index)
}

/// The numbers below the parameter that are even, and also `remainder` more than an even number.
fn even_and(remainder: i64) -> [Points; 1] {
    let formula = Formula::All(vec![
        counter(0).equals(counter(1) * 2),
        counter(0).equals(counter(2) * 2 + remainder),
        counter(0).at_most(Affine::from(Variable::Parameter(0)) - 1),
    ]);
    [Points { tuple: Some(Tuple::unnamed([0])), hidden: vec![1, 2], formula }]
}

#[test]
fn answers_are_exact() {
    let text = "[p0] -> { [i0] : exists (i1, i2 : i0 = 2*i1 and i0 = 2*i2 + 1 and p0 >= i0 + 1) }";
    assert_eq!(Union(&[0], &even_and(1)).to_string(), text);
    let isl = Isl::new(100_000);
    let universe = Universe::new(&isl, vec![0]);
    assert_eq!(universe.set(&even_and(1)).is_empty(), Ok(true));
    assert_eq!(universe.set(&even_and(2)).is_empty(), Ok(false));
}

#[test]
fn a_budget_that_runs_out_anywhere_is_no_error() {
    let answer = |operations| {
        let isl = Isl::new(operations);
        let universe = Universe::new(&isl, vec![0]);
        let set = universe.set(&even_and(2));
        set.clone().subtract(set.relaxed()).is_empty()
    };
    let (enough, result) =
        (1..).step_by(7).map(|n| (n, answer(n))).find(|(_, result)| *result != Err(IslError::OverBudget)).unwrap();
    assert!(enough > 100 && result == Ok(true), "{result:?} with {enough} operations");
}

#[test]
fn an_error_never_poses_as_a_spent_budget() {
    let isl = Isl::new(5_000);
    let (universe, without_parameter) = (Universe::new(&isl, vec![0]), Universe::new(&isl, Vec::new()));
    let line = universe.set(&even_and(2));
    assert!(matches!(without_parameter.set(&even_and(1)).is_empty(), Err(IslError::Internal(_))));

    // Sets of different spaces, and then enough sound work to spend the budget.
    isl.refill();
    let plane = universe.set(&[Points::new(Tuple::unnamed([0, 1]), Formula::All(Vec::new()))]);
    drop(line.clone().subtract(plane));
    let work = || {
        for _ in 0..5_000 {
            drop(line.clone().relaxed());
        }
        line.is_empty()
    };
    assert!(matches!(work(), Err(IslError::Internal(_))));
    isl.refill();
    assert_eq!(work(), Err(IslError::OverBudget));
}

#[test]
fn a_constant_beyond_64_bits_is_no_error() {
    let isl = Isl::new(100_000);
    let universe = Universe::new(&isl, vec![0]);
    let values = |formula| universe.set(&[Points { tuple: None, hidden: Vec::new(), formula }]);
    let large = values(Affine::from(Variable::Parameter(0)).at_least(Affine::from(i64::MAX) * 4));
    assert_eq!(large.test(&values(Formula::All(Vec::new()))), Err(IslError::LargeConstant));
}

#[test]
fn the_first_node_that_tells_instances_apart_orders_them() {
    let isl = Isl::new(1_000_000);
    let universe = Universe::new(&isl, Vec::new());
    let statement = |index, counter| Tuple { name: Name::Statement(index), counters: vec![counter] };
    let sequence =
        |order: [usize; 2]| ScheduleTree::Sequence(order.map(|index| ScheduleTree::Leaf(statement(index, 0))).into());
    let strips = |child| {
        let forms = Vec::from_iter((0..2).map(|index| (statement(index, 0), counter(0))));
        ScheduleTree::Band { forms, step: 4, child: Box::new(child) }
    };
    let may_precede = |tree: &ScheduleTree, [first, second]: [i64; 2]| {
        let formula = Formula::All(vec![counter(0).equals(first), counter(1).equals(second)]);
        let pair = universe.relation(&[Pairs { from: statement(0, 0), to: statement(1, 1), formula }]);
        !universe.in_order(pair, tree).unwrap().is_empty().unwrap()
    };
    let either = ScheduleTree::Alternatives(vec![sequence([1, 0]), sequence([0, 1])]);
    for (child, within_a_strip) in [(sequence([0, 1]), true), (sequence([1, 0]), false), (either, true)] {
        let tree = strips(child);
        assert_eq!([[-1, 0], [3, 0], [4, 3]].map(|pair| may_precede(&tree, pair)), [true, within_a_strip, false]);
    }
}
