//! The direction vectors of a set of distances.
//!
//! In `for t { for u { for v { for i { a[i] = a[i - 1] } } } }`, an instance depends on those of an earlier `t` at any
//! `u` and `v`. Each such free coordinate triples the vectors. But a question about a term names at most two
//! coordinates that move, and wants the others level or does not mind them. So a vector in which more than two free
//! coordinates move answers nothing that the others do not, and is left out.

use std::collections::BTreeSet;
use std::ops::Range;

use smallvec::SmallVec;

use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::MAX_DEPTH;
use crate::poly::inequalities::{System, equation};

/// The longest backward distance that is measured, and so the largest shift.
const MAX_REACH: i32 = 8;
const MAX_FREE_MOVES: usize = 2;
/// More counters than this that bound one another are each taken alone, which can only add vectors.
const MAX_TIED: usize = 6;

/// How a coordinate changes from the earlier instance to the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// By at most this much, if there is such a bound.
    Back(Option<i32>),
    Level,
    Forward,
}

pub type Directions = SmallVec<[Direction; MAX_DEPTH]>;

/// The vectors that occur among the counters `distances`, which are all the variables of `pairs`.
pub fn directions(pairs: System, distances: Range<usize>) -> Vec<Directions> {
    let forms = pairs.forms();
    let ties = forms.iter().filter(|form| form.counters().nth(1).is_some());
    let tied = Vec::from_iter(BTreeSet::from_iter(ties.flat_map(Polynomial::counters)));
    let tied = if tied.len() <= MAX_TIED { tied } else { Vec::new() };
    let mut found = Vec::from_iter(split(&pairs, &tied).into_iter().map(|vector| (vector, 0)));
    for (position, at) in distances.enumerate().filter(|(_, at)| !tied.contains(at)) {
        if found.is_empty() {
            break;
        }
        let own = Vec::from_iter(split(&pairs, &[at]).into_iter().flatten());
        let is_free = own.contains(&Direction::Level);
        let extended = found.iter().flat_map(|(vector, moves)| {
            own.iter().map(move |&direction| {
                let mut vector = vector.clone();
                vector.insert(position, direction);
                (vector, moves + usize::from(is_free && direction != Direction::Level))
            })
        });
        found = extended.filter(|&(_, moves)| moves <= MAX_FREE_MOVES).collect();
    }
    found.sort();
    found.into_iter().map(|(vector, _)| vector).collect()
}

/// Tries each direction of each counter in turn.
fn split(pairs: &System, distances: &[usize]) -> Vec<Directions> {
    if pairs.is_empty() {
        return Vec::new();
    }
    let Some((&at, rest)) = distances.split_first() else { return vec![SmallVec::new()] };
    let distance = Polynomial::counter(at);
    let at_least = |sign: i64, least: i32| distance.scaled(sign).and_then(|form| form.offset((-least).into()));
    let parts = [[at_least(-1, 1), None], equation(Some(distance.clone())), [at_least(1, 1), None]];
    let [back, level, forward] = parts.map(|part| split(&pairs.with(part.iter().flatten()), rest));
    let is_within = |reach: i32| at_least(1, -reach).is_some_and(|form| pairs.implies(&form));
    let is_near = !back.is_empty() && is_within(MAX_REACH);
    let reach = (1..=MAX_REACH).find(|&reach| is_near && is_within(reach));
    let labelled = [(Direction::Back(reach), back), (Direction::Level, level), (Direction::Forward, forward)];
    let prefixed = labelled.into_iter().flat_map(|(direction, tails)| {
        tails.into_iter().map(move |tail| std::iter::once(direction).chain(tail).collect())
    });
    prefixed.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn free_coordinates_do_not_multiply_the_vectors() {
        let carried = System::default().with(&Polynomial::counter(0).offset(-1));
        assert_eq!(directions(carried, 0..10).len(), 1 + 9 * 2 + 36 * 4);
    }

    #[test]
    fn many_tied_coordinates_do_not_multiply_them_either() {
        let sum = (0..10).try_fold(Polynomial::constant(0), |sum, at| sum.plus(1, &Polynomial::counter(at)));
        let pairs = System::default().with(&Polynomial::counter(0).offset(-1)).with(equation(sum).iter().flatten());
        assert_eq!(directions(pairs, 0..10).len(), 1 + 9 * 2 + 36 * 4);
    }

    proptest! {
        #[test]
        fn what_is_left_out_answers_nothing_new(rows in prop::collection::vec((-2..3i64, 0..5usize, -1..2i64, 0..5usize, -1..2i64), 0..4)) {
            let form = |&(constant, a, x, b, y)| {
                Polynomial::constant(constant).plus(x, &Polynomial::counter(a))?.plus(y, &Polynomial::counter(b))
            };
            let pairs = System::default().with(&Vec::from_iter(rows.iter().filter_map(form)));
            let sign = |direction: Direction| direction.cmp(&Direction::Level);
            let kept = directions(pairs.clone(), 0..5);
            for (whole, asked) in split(&pairs, &[0, 1, 2, 3, 4]).iter().flat_map(|whole| (0..25).map(move |at| (whole, [at / 5, at % 5]))) {
                let agrees = |vector: &Directions, at| sign(vector[at]) == sign(whole[at]);
                let serves = |vector| (0..5).all(|at| agrees(vector, at) || !asked.contains(&at) && vector[at] == Direction::Level);
                prop_assert!(kept.iter().any(serves));
            }
        }
    }
}
