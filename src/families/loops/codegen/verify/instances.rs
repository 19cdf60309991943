//! Each instance runs exactly once, and in the order of its timestamp.

use super::branches::{Branch, Target, branches};
use super::claim::{Claim, Tick, Timestamp, Timestamps, Violation, require};
use super::panels::{self, Packing};
use crate::analysis::recurrence::polynomial::Variable;
use crate::families::loops::codegen::code::{Clock, Digit, Instance, Pace};
use crate::families::loops::refusal::Failure;
use crate::poly::affine::{Affine, Formula};
use crate::poly::emptiness::{Conjunction, Prover};
use crate::poly::inequalities::System;

/// Counters from here on are none of the new code's: those of one instance in the program, times, and guards.
pub const INSTANCE: usize = 1 << 16;
const TIME: usize = 2 * INSTANCE;
const UNKNOWN: usize = 3 * INSTANCE;

/// The clocks around some code, each with its time.
pub type Times<'b> = [(Clock, &'b Affine, Pace)];

struct Checker<'a> {
    claim: &'a Claim<'a>,
    prover: &'a Prover<'a>,
}

pub fn check(claim: &Claim<'_>, prover: &Prover<'_>) -> Result<Timestamps, Failure> {
    let (nest, checker, top) = (claim.nest, Checker { claim, prover }, branches(claim.code, &mut (UNKNOWN..))?);
    // What the context says of the parameters, in a form that spares asking isl: each statement has an instance.
    let mut known = Conjunction::default();
    for statement in nest.scheduled() {
        let domain = System::default().with(&nest.statements[statement].extent());
        known = known.and(Formula::none_negative(&domain.without(|own| matches!(own, Variable::Counter(_))).forms())?);
    }
    let mut timestamps = Timestamps::new();
    checker.check_calls(&top, &known, &[], &[], &mut timestamps)?;
    for timestamp in &timestamps {
        checker.check_distinct(timestamp)?;
    }
    for statement in nest.scheduled() {
        let domain = Formula::none_negative(&nest.statements[statement].domain)?;
        checker.check_cover(statement, &top, &known.and(domain.substitute(&any_instance)))?;
    }
    Ok(timestamps)
}

pub fn any_instance(level: usize) -> Affine {
    Affine::counter(INSTANCE + level)
}

impl Checker<'_> {
    /// Times rise, and each call is right.
    fn check_calls(
        &self,
        branches: &[Branch<'_>],
        known: &Conjunction,
        times: &Times<'_>,
        packings: &[Packing<'_>],
        found: &mut Timestamps,
    ) -> Result<(), Failure> {
        for (index, branch) in branches.iter().enumerate() {
            let known = known.and(branch.condition());
            for later in &branches[index + 1..] {
                require(self.prover.excludes(&known, out_of_order(branch, later))?, Violation::OutOfOrder)?;
            }
            let new = branch.packs.iter().map(|&read| Packing { read, depth: times.len(), branches });
            let packings = Vec::from_iter(packings.iter().copied().chain(new));
            match &branch.target {
                Target::At { clock, time, pace, inside } => {
                    self.check_calls(inside, &known, &[times, &[(*clock, time, *pace)]].concat(), &packings, found)?;
                }
                Target::Call(instance) => {
                    panels::check(self.claim, self.prover, instance, &known, times, &packings)?;
                    found.insert(self.check_call(instance, &known, times)?);
                }
            }
        }
        Ok(())
    }

    fn check_call(&self, instance: &Instance, known: &Conjunction, times: &Times<'_>) -> Result<Timestamp, Failure> {
        let (nest, statement) = (self.claim.nest, instance.statement);
        let counters: Vec<_> = instance.counters.iter().map(Affine::try_from).collect::<Result<_, _>>()?;
        let here = |level: usize| counters[nest.loops[level].path.len() - 1].clone();
        let coordinate = |at| Ok::<_, Failure>(self.claim.coordinate(statement, at)?.substitute(&here));
        let holds = |formula, otherwise| require(self.prover.implies(known, formula)?, otherwise);

        require(nest.scheduled().any(|other| other == statement), Violation::Stray(statement))?;
        holds(
            Formula::none_negative(&nest.statements[statement].domain)?.substitute(&here),
            Violation::Stray(statement),
        )?;
        if instance.in_interior {
            holds(
                Formula::none_negative(&nest.statements[statement].interior)?.substitute(&here),
                Violation::OnBorder(statement),
            )?;
        }
        let mut ticks = Vec::new();
        for &(clock, time, pace) in times {
            if let Clock::Walk { coordinate: at, step } = clock {
                holds(coordinate(at)?.among(time.clone() * step, step), Violation::Mistimed(statement))?;
                ticks.push(Tick { clock, place: 0, pace });
            } else {
                require(time.terms().next().is_none(), Violation::Mistimed(statement))?;
                ticks.push(Tick { clock, place: time.constant(), pace });
            }
        }

        // A digit of an index counts the steps from the start of its block.
        let wrong = Violation::WrongElement(statement);
        let start = |at, step| {
            let strip = times.iter().find(|&&(clock, ..)| clock == Clock::Walk { coordinate: at, step });
            strip.map(|&(_, time, _)| time.clone()).ok_or(wrong)
        };
        let memory = self.claim.memory;
        let buffers = memory.buffers.iter().filter(|(slot, _)| nest.scalars[slot].statements.contains(&statement));
        let buffers = buffers.map(|(slot, buffer)| (buffer.digits(), instance.buffer_indices.get(slot)));
        let panels = instance.panels.values().map(|(read, index)| (memory.panels[read].digits.clone(), Some(index)));
        for (digits, claimed) in buffers.chain(panels) {
            let mut index = Affine::default();
            for Digit { coordinate: at, block, step } in digits {
                index = (index - start(at, block)?) * (block / step) + start(at, step)?;
            }
            holds(index.equals(Affine::try_from(claimed.ok_or(wrong)?)?), wrong)?;
        }
        Ok(Timestamp { statement, ticks })
    }

    /// No two instances have the same times: each counter follows from one of them and from the counters outside it.
    fn check_distinct(&self, Timestamp { statement, ticks }: &Timestamp) -> Result<(), Failure> {
        let mut determined = Vec::new();
        for tick in ticks {
            if let Clock::Walk { coordinate, step: 1 } = tick.clock {
                determined.extend(self.claim.coordinate(*statement, coordinate)?.counters().max());
            }
        }
        // Otherwise one call would stand for several instances, and run only one.
        let is_determined = |level| determined.contains(level);
        require(self.claim.nest.loops_of(*statement).iter().all(is_determined), Violation::Missed(*statement))
    }

    /// Any instance of which `known` holds gets through one of `branches`, and so on down to a call.
    fn check_cover(&self, statement: usize, branches: &[Branch<'_>], known: &Conjunction) -> Result<(), Failure> {
        let coordinate = |at| Ok::<_, Failure>(self.claim.coordinate(statement, at)?.substitute(&any_instance));
        let (mut clocks, mut definitions, mut ways) = (Vec::new(), Vec::new(), Vec::new());
        for branch in branches.iter().filter(|branch| branch.calls(statement)) {
            let mut way = branch.condition();
            let Target::At { clock, time, inside, .. } = &branch.target else {
                ways.push(way);
                continue;
            };
            let Clock::Walk { coordinate: at, step } = *clock else {
                self.check_cover(statement, inside, &known.and(way.clone()))?;
                ways.push(way);
                continue;
            };
            let on_time = coordinate(at)?.among(time.clone() * step, step);
            self.check_cover(statement, inside, &known.and(Formula::All(vec![way.clone(), on_time])))?;

            // The instance's own time, which is where a loop's counter would have to be.
            if !clocks.contains(clock) {
                definitions.push(coordinate(at)?.among(Affine::counter(TIME + clocks.len()) * step, step));
                clocks.push(*clock);
            }
            let own = Affine::counter(TIME + clocks.iter().take_while(|&other| other != clock).count());
            way = match branch.counter {
                Some(counter) => {
                    way.substitute(&|other| if other == counter { own.clone() } else { Affine::counter(other) })
                }
                None => Formula::All(vec![own.equals(time.clone()), way]),
            };
            ways.push(way);
        }
        definitions.push(!Formula::Any(ways));
        require(self.prover.excludes(known, Formula::All(definitions))?, Violation::Missed(statement))
    }
}

/// That a later branch runs too, and not at a later time of the same clock.
fn out_of_order(earlier: &Branch<'_>, later: &Branch<'_>) -> Formula {
    let apart = |counter| Affine::counter(if Some(counter) == later.counter { TIME } else { counter });
    let mut parts = vec![later.condition().substitute(&apart)];
    if let (Target::At { clock, time, .. }, Target::At { clock: other, time: then, .. }) =
        (&earlier.target, &later.target)
        && clock == other
    {
        parts.push(time.clone().at_least(then.substitute(&apart)));
    }
    Formula::All(parts)
}
