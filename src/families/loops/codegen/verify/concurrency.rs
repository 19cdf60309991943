//! Instances that may run at once have no location in common, unless both only read it.
//!
//! Two instances may do so if their timestamps first differ at a clock whose times are shared out among lanes or
//! threads. A wavefront orders them again, if the one that is earlier there is not later in the wavefront.

use super::claim::{Claim, Tick, Timestamp, Timestamps, Violation, require};
use super::instances::{INSTANCE, any_instance};
use crate::families::loops::codegen::code::{Clock, Pace};
use crate::families::loops::model::{Access, Storage};
use crate::families::loops::refusal::Failure;
use crate::poly::affine::{Affine, Formula, NotAffine};
use crate::poly::emptiness::{Conjunction, Prover};

/// The counters from here on are times.
const TIME: usize = 2 * INSTANCE;

/// The value of each level's counter in an instance.
type Counters<'c> = &'c dyn Fn(usize) -> Affine;

pub fn check(claim: &Claim<'_>, prover: &Prover<'_>, timestamps: &Timestamps) -> Result<(), Failure> {
    for (first, second) in timestamps.iter().flat_map(|first| timestamps.iter().map(move |second| (first, second))) {
        let common = first.ticks.iter().zip(&second.ticks).take_while(|(a, b)| a == b).count();
        for depth in (0..common).filter(|&depth| matches!(first.ticks[depth].pace, Pace::Threads | Pace::Lanes)) {
            let known = Conjunction::default().and(at_once(claim, [first, second], depth)?);
            for conflict in conflicts(claim, [first.statement, second.statement])? {
                require(prover.excludes(&known, conflict)?, Violation::Concurrent(first.statement, second.statement))?;
            }
        }
    }
    Ok(())
}

/// That both instances exist, and that the first has the earlier time at `depth` but need not finish first.
fn at_once(claim: &Claim<'_>, stamps: [&Timestamp; 2], depth: usize) -> Result<Formula, Failure> {
    let (mut parts, instances): (_, [Counters<'_>; 2]) = (Vec::new(), [&Affine::counter, &any_instance]);
    for (stamp, counters) in stamps.into_iter().zip(instances) {
        parts.push(Formula::none_negative(&claim.nest.statements[stamp.statement].domain)?.substitute(&counters));
    }
    let front = stamps[0].ticks.get(depth + 1).filter(|tick| tick.pace == Pace::Wavefront);
    let front = front.filter(|&tick| stamps[1].ticks.get(depth + 1) == Some(tick));
    for (position, &Tick { clock, .. }) in stamps[0].ticks[..=depth].iter().chain(front).enumerate() {
        let Clock::Walk { coordinate, step } = clock else { continue };
        let times = [0, usize::from(position >= depth)].map(|own| Affine::counter(TIME + 2 * position + own));
        for ((stamp, counters), time) in stamps.into_iter().zip(instances).zip(times.clone()) {
            parts.push(claim.coordinate(stamp.statement, coordinate)?.substitute(&counters).among(time * step, step));
        }
        let [first, second] = times;
        if position == depth {
            parts.push(second.at_least(first + 1));
        } else if position > depth {
            parts.push(first.at_least(second + 1));
        }
    }
    Ok(Formula::All(parts))
}

/// The ways in which instances of two statements can meet.
fn conflicts(claim: &Claim<'_>, statements: [usize; 2]) -> Result<Vec<Formula>, NotAffine> {
    let [firsts, seconds] = statements.map(|statement| &claim.nest.statements[statement].accesses);
    let pairs = firsts.iter().flat_map(|a| seconds.iter().map(move |b| (a, b)));
    let conflict = |(a, b): (&Access, &Access)| {
        let home = if let Storage::Slot(slot) = a.storage { claim.nest.loops.path(claim.home(slot)) } else { &[] };
        let same_copy = home.iter().map(|&level| Affine::counter(level).equals(any_instance(level)));
        Ok(Formula::All(same_copy.chain([same_location([(a, &Affine::counter), (b, &any_instance)])?]).collect()))
    };
    pairs.filter(|(a, b)| a.storage == b.storage && (a.writes() || b.writes())).map(conflict).collect()
}

/// That two accesses to one storage are both made, and share an element.
pub fn same_location([(a, ours), (b, theirs)]: [(&Access, Counters<'_>); 2]) -> Result<Formula, NotAffine> {
    let mut parts = vec![
        Formula::none_negative(&a.conditions)?.substitute(&ours),
        Formula::none_negative(&b.conditions)?.substitute(&theirs),
    ];
    for (dimension, (x, y)) in a.subscripts.iter().zip(&b.subscripts).enumerate() {
        let (x, y) = (Affine::try_from(x)?.substitute(&ours), Affine::try_from(y)?.substitute(&theirs));
        let [a_span, b_span] = if dimension + 1 == a.subscripts.len() { [a.span, b.span] } else { [1, 1] };
        parts.push(y.among(x - (b_span - 1), a_span + b_span - 1));
    }
    Ok(Formula::All(parts))
}
