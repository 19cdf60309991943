//! Which loops of a function are taken as nests: the outermost first, then runs of those, and then the loops inside
//! any that was left alone.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::codegen::lower::Editor;
use super::detect::{Forest, detect};
use super::model::Nest;
use super::refusal::{Failure, Reason, Refusal};
use super::search::{ISL_OPERATIONS, Improvement, NestSearch};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::cost::Goal;
use crate::engine::context::Outcome;
use crate::error::Error;
use crate::poly::isl::Isl;
use crate::report::{FunctionReport, Note};

/// The most consecutive nests that are taken as one.
const MAX_RUN: usize = 3;

/// What became of a loop.
enum Remark {
    LeftAlone(Refusal),
    Rescheduled { term: String },
    Joined,
}

/// What the search made of a loop, or of a run of loops.
struct Attempt {
    roots: Vec<LoopId>,
    /// Whether it is a nest whose instances may be reordered together with those of its neighbours.
    may_join: bool,
    outcome: Result<(Nest, Improvement), Refusal>,
}

struct Attempts<'a> {
    search: NestSearch<'a>,
    forest: &'a Forest<'a>,
    isl: Isl,
}

/// Leaves every loop alone.
pub fn refuse(analyses: &FunctionAnalyses<'_>, reason: Reason) -> Outcome {
    let forest = Forest::new(analyses);
    let remarks = forest.outermost().into_iter().map(|id| (id, Remark::LeftAlone(reason.into())));
    Outcome { function: None, report: FunctionReport::new(analyses.function), notes: notes(&forest, remarks.collect()) }
}

pub fn optimize(search: NestSearch<'_>) -> Result<Outcome, Error> {
    let (analyses, goal) = (search.analyses, search.context.costs.goal);
    let forest = Forest::new(analyses);
    let mut attempts = Attempts { search, forest: &forest, isl: Isl::new(ISL_OPERATIONS) };
    let (mut remarks, mut found, mut pending) = (Vec::new(), Vec::new(), VecDeque::from([forest.outermost()]));
    while let Some(siblings) = pending.pop_front() {
        let mut made = attempts.on_each(&siblings)?;
        attempts.join_runs(&mut made)?;
        for Attempt { roots, outcome, .. } in made {
            match outcome {
                Ok((nest, improvement)) => found.push((roots[0], nest, improvement)),
                Err(refusal) => {
                    remarks.push((roots[0], Remark::LeftAlone(refusal)));
                    pending.push_back(forest.children(roots[0]).collect());
                }
            }
        }
    }

    let is_small = ["optsize", "minsize"].iter().any(|name| analyses.function.attributes.function.has(name));
    let may_grow = goal == Goal::Speed && !is_small;
    found.sort_by_key(|&(id, ..)| Reverse(forest.rank(id)));
    let (mut editor, mut report) = (None, attempts.search.report);
    report.cost_after = report.cost_before;
    for (id, nest, Improvement { plan, term, saving }) in found {
        remarks.extend(nest.roots().skip(1).map(|joined| (joined.id, Remark::Joined)));
        match editor.get_or_insert_with(|| Editor::new(analyses)).replace(&nest, &plan, may_grow) {
            Ok(()) => {
                report.cost_after -= saving;
                remarks.push((id, Remark::Rescheduled { term }));
            }
            Err(reason) => remarks.push((id, Remark::LeftAlone(reason.into()))),
        }
    }
    Ok(Outcome { function: editor.and_then(Editor::finish), report, notes: notes(&forest, remarks) })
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
        let context = self.search.context;
        if context.subject_among(&[&self.forest.analyses.function.name]).is_some() {
            let parts = roots.iter().map(|root| root.index()).collect();
            context.observer.settled(context.round, parts, outcome.as_ref().err().map(Refusal::to_string).as_deref());
        }
        Ok(Attempt { roots, may_join, outcome })
    }

    /// One attempt on each loop, in their order. Those with the most instances have the first claim on the budget.
    fn on_each(&mut self, siblings: &[LoopId]) -> Result<Vec<Attempt>, Error> {
        let mut nests: Vec<_> = siblings.iter().map(|&id| (id, self.detect(&[id]))).collect();
        let instances = |nest: &Nest| {
            let each = nest.loops.iter().map(|own| own.path.iter().map(|&level| nest.estimates.trips[level]).product());
            each.fold(0.0, f64::max) as u64
        };
        nests.sort_by_cached_key(|(_, nest)| Reverse(nest.as_ref().map_or(0, instances)));
        let attempts = nests.into_iter().map(|(id, nest)| self.on(vec![id], nest, 0.0));
        let mut attempts: Vec<_> = attempts.collect::<Result<_, _>>()?;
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

fn notes(forest: &Forest<'_>, mut remarks: Vec<(LoopId, Remark)>) -> Vec<Note> {
    remarks.sort_by_key(|&(id, _)| forest.rank(id));
    let note = |(id, remark): (LoopId, Remark)| {
        let message = match &remark {
            Remark::LeftAlone(refusal) => format!("loop left alone: {refusal}"),
            Remark::Rescheduled { term } => format!("loop rescheduled as {term}"),
            Remark::Joined => "loop taken with the one before it".to_owned(),
        };
        Note::in_function(forest.analyses.function, forest.line(id), &message)
            .missed(matches!(remark, Remark::LeftAlone(_)))
    };
    remarks.into_iter().map(note).collect()
}
