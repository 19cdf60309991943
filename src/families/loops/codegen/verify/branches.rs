//! The new code with its control flow as formulas.

use std::ops::RangeFrom;

use super::claim::{Violation, require};
use crate::families::loops::codegen::code::{Bound, Clock, Code, ForLoop, Instance, LANE, Pace};
use crate::families::loops::refusal::Failure;
use crate::poly::affine::{Affine, Formula, NotAffine};

/// Something that runs where all its conditions hold: once, or for each such value of its own counter, upwards.
pub struct Branch<'c> {
    pub conditions: Vec<Formula>,
    pub counter: Option<usize>,
    /// The reads whose panels are filled just before.
    pub packs: Vec<usize>,
    pub target: Target<'c>,
}

pub enum Target<'c> {
    At { clock: Clock, time: Affine, pace: Pace, inside: Vec<Branch<'c>> },
    Call(&'c Instance),
}

impl Branch<'_> {
    pub fn condition(&self) -> Formula {
        Formula::All(self.conditions.clone())
    }

    pub fn calls(&self, statement: usize) -> bool {
        match &self.target {
            Target::At { inside, .. } => inside.iter().any(|branch| branch.calls(statement)),
            Target::Call(instance) => instance.statement == statement,
        }
    }
}

/// In the order in which they run. `unknowns` are counters that nothing else uses.
pub fn branches<'c>(code: &'c Code, unknowns: &mut RangeFrom<usize>) -> Result<Vec<Branch<'c>>, Failure> {
    let always = |target| vec![Branch { conditions: Vec::new(), counter: None, packs: Vec::new(), target }];
    let mut found = Vec::new();
    match code {
        Code::Instance(instance @ Instance { lanes: Some(lanes), .. }) => {
            let (clock, time) = (Clock::Walk { coordinate: lanes.coordinate, step: 1 }, Affine::counter(LANE));
            let is_active =
                [time.clone().among((&lanes.start).try_into()?, lanes.width), Formula::none_negative(&lanes.mask)?];
            let target = Target::At { clock, time, pace: Pace::Lanes, inside: always(Target::Call(instance)) };
            found.push(Branch { conditions: is_active.into(), counter: Some(LANE), packs: Vec::new(), target });
        }
        Code::Instance(instance) => found = always(Target::Call(instance)),
        Code::Fill(instance) => return Err(Violation::Stray(instance.statement).into()),
        Code::Pack { read, body, .. } => {
            found = branches(body, unknowns)?;
            for branch in &mut found {
                branch.packs.push(*read);
            }
        }
        Code::At { clock, time, body } => {
            found = always(Target::At {
                clock: *clock,
                time: time.try_into()?,
                pace: Pace::InOrder,
                inside: branches(body, unknowns)?,
            });
        }
        Code::Hold { body, .. } => found = branches(body, unknowns)?,
        Code::For(own) => found.push(repeated(own, unknowns)?),
        Code::Block(parts) => {
            for part in parts {
                found.extend(branches(part, unknowns)?);
            }
        }
        Code::If { tests, guards, then, otherwise } => {
            let mut test = Formula::none_negative(tests)?;
            // An instance whose own guard fails has run, and done nothing. Any other guard is an unknown.
            if !guards.is_empty() && !otherwise.is_nothing() {
                test = Formula::All(vec![test, Affine::counter(unknowns.next().unwrap_or_default()).at_least(0)]);
            }
            for (arm, condition) in [(then, test.clone()), (otherwise, !test)] {
                for mut branch in branches(arm, unknowns)? {
                    branch.conditions.push(condition.clone());
                    found.push(branch);
                }
            }
        }
    }
    Ok(found)
}

/// A loop's counter must be the time of its body.
fn repeated<'c>(own: &'c ForLoop, unknowns: &mut RangeFrom<usize>) -> Result<Branch<'c>, Failure> {
    let counter = Affine::counter(own.counter);
    let [mut body] = <[_; 1]>::try_from(branches(&own.body, unknowns)?).map_err(|_| Violation::Untimed)?;
    let is_timed = matches!(&body.target, Target::At { clock: Clock::Walk { .. }, time, .. } if *time == counter);
    require(is_timed && body.counter.is_none(), Violation::Untimed)?;
    body.conditions.extend([at_least(&counter, &own.first)?, !at_least(&(counter - 1), &own.last)?]);
    if let Target::At { pace, .. } = &mut body.target {
        *pace = own.pace;
    }
    Ok(Branch { counter: Some(own.counter), ..body })
}

fn at_least(value: &Affine, bound: &Bound) -> Result<Formula, NotAffine> {
    let each = |ends: &[Bound]| ends.iter().map(|end| at_least(value, end)).collect::<Result<_, _>>();
    Ok(match bound {
        Bound::Quotient(dividend, divisor) => {
            (value.clone() * *divisor + (divisor - 1)).at_least(Affine::try_from(dividend)?)
        }
        Bound::Least(ends) => Formula::Any(each(ends)?),
        Bound::Greatest(ends) => Formula::All(each(ends)?),
    })
}
