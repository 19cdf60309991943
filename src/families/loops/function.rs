//! Which loops of a function are taken as nests: the outermost first, then runs of those, and then the loops inside
//! any that was left alone.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::codegen::counts::Tally;
use super::codegen::lower::Editor;
use super::detect::{Forest, detect};
use super::force::{self, Forced};
use super::model::Nest;
use super::notes::{Remark, Verdict, notes};
use super::refusal::{Failure, Reason, Refusal};
use super::search::{ISL_OPERATIONS, Improvement, NestSearch};
use super::study::Study;
use super::words::{Words, number_of};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::cost::Goal;
use crate::engine::context::{Context, Outcome};
use crate::error::Error;
use crate::ir::{BlockId, Requests};
use crate::poly::isl::Isl;
use crate::report::FunctionReport;

/// The most consecutive nests that are taken as one.
const MAX_RUN: usize = 3;

/// What the search made of a loop, or of a run of loops.
struct Attempt {
    roots: Vec<LoopId>,
    /// Whether it is a nest whose instances may be reordered together with those of its neighbours.
    may_join: bool,
    outcome: Result<(Nest, Improvement), Refusal>,
    study: Study,
}

struct Attempts<'a> {
    search: NestSearch<'a>,
    forest: &'a Forest<'a>,
    forced: &'a [Forced<'a>],
    isl: Isl,
}

/// Leaves every loop alone.
pub fn refuse(analyses: &FunctionAnalyses<'_>, context: &Context<'_>, reason: Reason) -> Result<Outcome, Error> {
    let forest = Forest::new(analyses);
    if let Some(forced) = force::find(&forest, &context.options.schedules)?.first() {
        return Err(forced.schedule.refused(reason));
    }
    let remarks = forest.outermost().into_iter().map(|id| Remark::new(id, Verdict::LeftAlone(reason.into())));
    let notes = notes(&forest, context, remarks.collect());
    Ok(Outcome { function: None, report: FunctionReport::new(analyses.function), notes })
}

/// The loops with the headers `wrappers` are none of the program's, and only there for those inside them. `None` if there
/// are some, and nothing in them is rescheduled.
pub fn optimize(
    search: NestSearch<'_>,
    wrappers: &[BlockId],
    requests: &mut Requests,
) -> Result<Option<Outcome>, Error> {
    let (analyses, context) = (search.analyses, search.context);
    let forest = Forest::new(analyses);
    let forced = force::find(&forest, &context.options.schedules)?;
    let mut attempts = Attempts { search, forest: &forest, forced: &forced, isl: Isl::new(ISL_OPERATIONS) };
    let (mut remarks, mut found, mut pending) = (Vec::new(), Vec::new(), VecDeque::from([forest.outermost()]));
    while let Some(siblings) = pending.pop_front() {
        let unwrap = |id| if wrappers.contains(&forest.header(id)) { forest.children(id).collect() } else { vec![id] };
        let mut made = attempts.on_each(&Vec::from_iter(siblings.into_iter().flat_map(unwrap)))?;
        attempts.join_runs(&mut made)?;
        for Attempt { roots, outcome, study, .. } in made {
            match outcome {
                Ok((nest, improvement)) => found.push((roots[0], nest, improvement, study)),
                Err(refusal) => {
                    remarks.push(Remark { id: roots[0], verdict: Verdict::LeftAlone(refusal), study });
                    if refusal.reason != Reason::OwnOrderForced {
                        pending.push_back(forest.children(roots[0]).collect());
                    }
                }
            }
        }
    }

    let is_wrapped =
        |id: LoopId| forest.loops.around(forest.header(id)).any(|outer| wrappers.contains(&forest.header(outer)));
    if !wrappers.is_empty() && !found.iter().any(|&(id, ..)| is_wrapped(id)) {
        return Ok(None);
    }

    let is_small = ["optsize", "minsize"].iter().any(|name| analyses.function.attributes.function.has(name));
    let may_grow = context.costs.goal == Goal::Speed && !is_small;
    found.sort_by_key(|&(id, ..)| Reverse(forest.rank(id)));
    let (mut editor, mut report) = (None, attempts.search.report);
    report.cost_after = report.cost_before;
    for (id, nest, Improvement { plan, schedule, summary, saving }, study) in found {
        remarks.extend(nest.roots().skip(1).map(|joined| Remark::new(joined.id, Verdict::Joined)));
        let is_forced = forced.iter().any(|forced| forced.roots[0] == id);
        let tally = context.options.count_nests.then(|| Tally::request(analyses, id, &schedule.nest(), requests));
        let editor = editor.get_or_insert_with(|| Editor::new(analyses));
        let verdict = match editor.replace(&nest, &plan, may_grow || is_forced, tally, requests) {
            Ok(()) => {
                report.cost_after -= saving;
                Verdict::Rescheduled { summary, schedule, is_forced }
            }
            Err(reason) if is_forced => return Err(schedule.refused(reason)),
            Err(reason) => Verdict::LeftAlone(reason.into()),
        };
        remarks.push(Remark { id, verdict, study });
    }
    Ok(Some(Outcome { function: editor.and_then(Editor::finish), report, notes: notes(&forest, context, remarks) }))
}

impl Attempt {
    fn saving(&self) -> f64 {
        self.outcome.as_ref().map_or(0.0, |(_, improvement)| improvement.saving)
    }
}

impl Attempts<'_> {
    fn detect(&self, roots: &[LoopId]) -> Result<Nest, Refusal> {
        detect(self.forest, roots, self.search.machine.assumed_extent)
    }

    /// `alternative` is what can be saved on the same loops in another way.
    fn on(&mut self, roots: Vec<LoopId>, nest: Result<Nest, Refusal>, alternative: f64) -> Result<Attempt, Error> {
        let may_join = nest.as_ref().is_ok_and(|nest| nest.loops.len() > 1 && nest.ordered.is_none());
        let outcome = match nest {
            Ok(nest) if roots.len() > 1 && !(may_join && nest.shares_arrays()) => Err(Reason::NoSharedArray.into()),
            Ok(nest) => match self.search.improve(&self.isl, &nest, alternative) {
                Ok(improvement) => Ok((nest, improvement)),
                Err(Failure::Refused(refusal)) => Err(refusal),
                Err(Failure::Error(error)) => return Err(error),
            },
            Err(refusal) => Err(refusal),
        };
        if self.search.is_explained() {
            let (context, refusal) = (self.search.context, outcome.as_ref().err().map(Refusal::to_string));
            let parts = roots.iter().map(|&root| number_of(self.forest.analyses, root)).collect();
            context.observer.settled(context.round, parts, refusal.as_deref());
        }
        Ok(Attempt { roots, may_join, outcome, study: std::mem::take(&mut self.search.study) })
    }

    /// What the user asked for is done, or else it is an error.
    fn on_forced(&mut self, Forced { roots, schedule }: &Forced<'_>) -> Result<Attempt, Error> {
        let imposed = self
            .detect(roots)
            .map_err(Failure::from)
            .and_then(|nest| self.search.impose(&self.isl, &nest, schedule).map(|improvement| (nest, improvement)));
        let outcome = match imposed {
            Ok(found) => Ok(found),
            Err(Failure::Refused(refusal)) if refusal.reason == Reason::OwnOrderForced => Err(refusal),
            Err(Failure::Refused(refusal)) => {
                return Err(schedule.refused(Words::new(self.forest.analyses, roots[0]).refusal(refusal)));
            }
            Err(Failure::Error(error)) => return Err(error),
        };
        Ok(Attempt { roots: roots.clone(), may_join: false, outcome, study: std::mem::take(&mut self.search.study) })
    }

    /// One attempt on each loop, in their order. Those with the most instances have the first claim on the budget.
    fn on_each(&mut self, siblings: &[LoopId]) -> Result<Vec<Attempt>, Error> {
        let (forest, forced) = (self.forest, self.forced);
        let free = siblings.iter().copied().filter(|id| forced.iter().all(|forced| !forced.roots.contains(id)));
        let holds_forced = |id| forced.iter().any(|forced| forest.loops.contains(id, forest.header(forced.roots[0])));
        let nest = |id| if holds_forced(id) { Err(Reason::ForcedInside.into()) } else { self.detect(&[id]) };
        let mut nests: Vec<_> = free.map(|id| (id, nest(id))).collect();
        let instances = |nest: &Nest| {
            let each = nest.loops.iter().map(|own| own.path.iter().map(|&level| nest.estimates.trips[level]).product());
            each.fold(0.0, f64::max) as u64
        };
        nests.sort_by_cached_key(|(_, nest)| Reverse(nest.as_ref().map_or(0, instances)));
        let attempts = nests.into_iter().map(|(id, nest)| self.on(vec![id], nest, 0.0));
        let mut attempts: Vec<_> = attempts.collect::<Result<_, _>>()?;
        for forced in forced.iter().filter(|forced| siblings.contains(&forced.roots[0])) {
            attempts.push(self.on_forced(forced)?);
        }
        attempts.sort_by_cached_key(|attempt| self.forest.rank(attempt.roots[0]));
        Ok(attempts)
    }

    /// Replaces the attempts on consecutive nests by one on them all, where that does clearly better.
    fn join_runs(&mut self, attempts: &mut Vec<Attempt>) -> Result<(), Error> {
        let forest = self.forest;
        let is_joinable = |pair: &[Attempt]| {
            pair.iter().all(|attempt| attempt.may_join)
                && forest.follower(pair[0].roots[0]).is_some_and(|(next, _)| next == pair[1].roots[0])
        };
        let (counted, mut first) = (self.search.report.cost_before, 0);
        while first < attempts.len() {
            let followers = attempts[first..].windows(2).take(MAX_RUN - 1).take_while(|pair| is_joinable(pair)).count();
            for last in (first + 1..=first + followers).rev() {
                let parts = &attempts[first..=last];
                let roots: Vec<_> = parts.iter().map(|part| part.roots[0]).collect();
                let (nest, apart) = (self.detect(&roots), parts.iter().map(Attempt::saving).sum());
                let run = self.on(roots, nest, apart)?;
                self.search.report.cost_before = counted;
                if run.outcome.is_ok() {
                    attempts.splice(first..=last, [run]);
                    break;
                }
            }
            first += 1;
        }
        Ok(())
    }
}
