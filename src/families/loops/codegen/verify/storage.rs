//! Iterations that have their own values of a scalar do not overwrite one another's.
//!
//! Take `for i { t = a[i]; use(t) }`, split into `for strips of 32 { for i { t = a[i] }; for i { use(t) } }`. The two
//! statements of one iteration agree in their outermost time, the strip, and in no more. So iterations of different
//! strips are never live at once, and those of one strip need different elements of a buffer.

use std::collections::BTreeSet;

use super::claim::{Claim, Timestamp, Timestamps, Violation, require};
use crate::families::loops::codegen::code::{Buffer, Clock, Pace};
use crate::families::loops::model::ScalarSlot;
use crate::families::loops::refusal::Failure;
use crate::poly::affine::{Affine, Formula};
use crate::poly::emptiness::{Conjunction, Prover};

/// Forms in the counters of a slot's home, each with the step of its clock.
type Walks = BTreeSet<(Affine, i64)>;

pub fn check(claim: &Claim<'_>, prover: &Prover<'_>, timestamps: &Timestamps) -> Result<(), Failure> {
    for (&slot, scalar) in &claim.nest.scalars {
        let overwritten = Violation::Overwritten(scalar.statements[0]);
        let Some(home) = claim.home(slot) else {
            require(!claim.memory.buffers.contains_key(&slot), overwritten)?;
            continue;
        };
        let mut digits = Walks::new();
        for digit in claim.memory.buffers.get(&slot).into_iter().flat_map(Buffer::digits) {
            digits.insert((common_coordinate(claim, slot, digit.coordinate).ok_or(overwritten)?, digit.block));
        }
        let users: Vec<_> = timestamps.iter().filter(|own| scalar.statements.contains(&own.statement)).collect();
        for walks in BTreeSet::from_iter(users.iter().map(|own| enclosing_walks(claim, slot, own, &users))) {
            require(prover.excludes(&Conjunction::default(), clash(claim, home, &walks, &digits))?, overwritten)?;
        }
    }
    Ok(())
}

/// A coordinate that all the accesses of one iteration of a slot's home agree in.
fn common_coordinate(claim: &Claim<'_>, slot: ScalarSlot, at: usize) -> Option<Affine> {
    let (users, home) = (&claim.nest.scalars[&slot].statements, claim.nest.loops.path(claim.home(slot)));
    let form = claim.coordinate(users[0], at).ok()?;
    let is_common = users.iter().all(|&user| claim.coordinate(user, at).is_ok_and(|own| own == form));
    (is_common && form.counters().all(|level| home.contains(&level))).then_some(form)
}

/// The outermost walks of a timestamp, as far as one time of them holds all that an iteration does with the slot.
fn enclosing_walks(claim: &Claim<'_>, slot: ScalarSlot, own: &Timestamp, users: &[&Timestamp]) -> Walks {
    let mut walks = Walks::new();
    for (depth, tick) in own.ticks.iter().enumerate() {
        let goes_elsewhere = |other: &&Timestamp| {
            other.ticks.starts_with(&own.ticks[..depth])
                && other.ticks.get(depth).is_some_and(|next| next.clock == tick.clock && next.place != tick.place)
        };
        match tick.clock {
            Clock::Sequence if users.iter().any(goes_elsewhere) => break,
            Clock::Sequence => {}
            // A scalar has a lane for each iteration, and an array has not.
            Clock::Walk { .. } if tick.pace == Pace::Lanes && matches!(slot, ScalarSlot::Array(_)) => break,
            Clock::Walk { coordinate, step } => {
                let Some(form) = common_coordinate(claim, slot, coordinate) else { break };
                walks.insert((form, step));
            }
        }
    }
    walks
}

/// That two iterations of `home` have the same times of `walks`, and the same `digits` of an index.
fn clash(claim: &Claim<'_>, home: usize, walks: &Walks, digits: &Walks) -> Formula {
    let count = claim.nest.loops.len();
    let second = |form: &Affine| form.substitute(&|level| Affine::counter(count + level));
    let differs = |&level: &usize| !Affine::counter(level).equals(Affine::counter(count + level));
    let mut parts = vec![Formula::Any(claim.nest.loops[home].path.iter().map(differs).collect())];
    let mut unknowns = (2 * count..).map(Affine::counter);
    for ((form, step), time) in walks.iter().zip(&mut unknowns) {
        parts.extend([form.clone(), second(form)].map(|form| form.among(time.clone() * *step, *step)));
    }
    for ((form, size), laps) in digits.iter().zip(&mut unknowns) {
        parts.push((second(form) - form.clone()).equals(laps * *size));
    }
    Formula::All(parts)
}
