//! The `loops` family: in what order the instances of a nest's statements run.
//!
//! A nest is recognised ([`nest`]), lifted to a term ([`terms`]) whose rewrites are checked against its
//! [`dependences`], priced ([`cost`]), turned into loops ([`plan`]) and copied into the
//! function ([`lower`]).

mod budget;
mod cost;
mod dependences;
mod inequalities;
mod lower;
mod nest;
mod notation;
mod placement;
mod plan;
mod polyhedra;
mod remap;
mod runtime;
mod search;
mod terms;
mod touches;
mod version;
mod work;

use std::cmp::Reverse;
use std::collections::VecDeque;

use crate::analysis::control::loops::LoopId;
use crate::cost::Goal;
use crate::engine::context::{Context, Outcome};
use crate::engine::family::Family;
use crate::engine::structural;
use crate::engine::terms::TermRules;
use crate::error::Error;
use crate::ir::Module;
use crate::poly::isl::Isl;
use crate::report::{FunctionReport, Note, Round};
use budget::Allowance;
use cost::Machine;
use lower::Editor;
use nest::{Facts, Nest, Refusal, follower};
use runtime::Support;
use search::{Failure, ISL_OPERATIONS, Improvement, NestSearch};
use terms::Schedules;

/// The most consecutive nests that are taken as one.
const MAX_RUN: usize = 3;

const LEFT_ALONE: &str = "loop left alone";

pub const FAMILY: Family = Family {
    name: "loops",
    operators: TermRules::<Schedules<'_>>::operators,
    concerns: |_| true,
    new: || structural::rewriter::<Schedules<'_>>(run),
};

fn run(rules: &TermRules<Schedules<'static>>, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
    let (machine, support) = (Machine::new(context.costs), Support::of(module, context.options.trace_statements));
    let selected = module.definitions().filter(|&(id, _)| context.selects(module, id));
    let all_facts = selected.filter_map(|(_, function)| Facts::new(module, function));
    let nested = all_facts.filter(|facts| facts.loops.loops.iter().any(|own| own.parent.is_some())).count();
    context.each_function(module, |module, function, requests| {
        let Some(facts) = Facts::new(module, function) else { return Ok(None) };
        let report = FunctionReport::new(function);
        let mut machine = match machine.running(module, function) {
            Ok(machine) => machine,
            Err(reason) => {
                let remarks = outermost(&facts).into_iter().map(|id| (id, format!("{LEFT_ALONE}: {reason}")));
                return Ok(Some(Outcome { function: None, report, notes: notes(&facts, remarks.collect()) }));
            }
        };
        let runtime = &support.request(function, requests);
        if runtime.heap.is_none() {
            machine.buffer_bytes = machine.buffer_bytes.min(machine.stack_bytes);
        }
        let allowance = Allowance::new(&machine, function, nested);
        NestSearch { rules, runtime, context, facts: &facts, machine, allowance, report }.optimize().map(Some)
    })
}

/// What the search made of a loop, or of a run of loops.
struct Attempt {
    roots: Vec<LoopId>,
    /// Whether it is a nest whose instances may be reordered together with those of its neighbours.
    may_join: bool,
    outcome: Result<(Nest, Improvement), Refusal>,
}

impl Attempt {
    fn saving(&self) -> f64 {
        self.outcome.as_ref().map_or(0.0, |(_, improvement)| improvement.saving)
    }
}

impl NestSearch<'_> {
    fn attempt(
        &mut self,
        isl: &Isl,
        roots: Vec<LoopId>,
        nest: Result<Nest, Refusal>,
        rival: f64,
    ) -> Result<Attempt, Error> {
        let may_join = nest.as_ref().is_ok_and(|nest| nest.levels.len() > 1 && nest.ordered.is_none());
        let outcome = match nest {
            Ok(nest) if roots.len() > 1 && !(may_join && nest.shares_arrays()) => Err("its nests share no array"),
            Ok(nest) => match self.improve(isl, &nest, rival) {
                Ok(improvement) => Ok((nest, improvement)),
                Err(Failure::Refused(reason)) => Err(reason),
                Err(Failure::Error(error)) => return Err(error),
            },
            Err(reason) => Err(reason),
        };
        if self.context.subject_among(&[&self.facts.function.name]).is_some() {
            let parts = roots.iter().map(|root| root.index()).collect();
            self.context.observer.settled(self.context.round, parts, outcome.as_ref().err().copied());
        }
        Ok(Attempt { roots, may_join, outcome })
    }

    fn recognise(&self, roots: &[LoopId]) -> Result<Nest, Refusal> {
        Nest::recognise(self.facts, roots, self.machine.assumed_extent)
    }

    /// One attempt on each loop, in their order. Those with the most instances have the first claim on the budget.
    fn attempt_each(&mut self, isl: &Isl, siblings: &[LoopId]) -> Result<Vec<Attempt>, Error> {
        let mut nests: Vec<_> = siblings.iter().map(|&id| (id, self.recognise(&[id]))).collect();
        let instances = |nest: &Nest| {
            let each =
                nest.levels.iter().map(|level| level.path.iter().map(|&outer| nest.levels[outer].trips).product());
            each.fold(0.0, f64::max) as u64
        };
        nests.sort_by_cached_key(|(_, nest)| Reverse(nest.as_ref().map_or(0, instances)));
        let attempts = nests.into_iter().map(|(id, nest)| self.attempt(isl, vec![id], nest, 0.0));
        let mut attempts: Vec<_> = attempts.collect::<Result<_, _>>()?;
        attempts.sort_by_cached_key(|attempt| rank(self.facts, attempt.roots[0]));
        Ok(attempts)
    }

    /// Replaces the attempts on consecutive nests by one on them all, where that does clearly better.
    fn join_runs(&mut self, isl: &Isl, attempts: &mut Vec<Attempt>) -> Result<(), Error> {
        let facts = self.facts;
        let is_joinable = |pair: &[Attempt]| {
            pair.iter().all(|attempt| attempt.may_join)
                && follower(facts, pair[0].roots[0]).is_some_and(|(next, _)| next == pair[1].roots[0])
        };
        let (counted, mut first) = (self.report.cost_before, 0);
        while first < attempts.len() {
            let followers = attempts[first..].windows(2).take(MAX_RUN - 1).take_while(|pair| is_joinable(pair)).count();
            for last in (first + 1..=first + followers).rev() {
                let parts = &attempts[first..=last];
                let (roots, rival): (Vec<_>, _) =
                    (parts.iter().map(|part| part.roots[0]).collect(), parts.iter().map(Attempt::saving).sum());
                let nest = self.recognise(&roots);
                let run = self.attempt(isl, roots, nest, rival)?;
                self.report.cost_before = counted;
                if run.outcome.is_ok() {
                    attempts.splice(first..=last, [run]);
                    break;
                }
            }
            first += 1;
        }
        Ok(())
    }

    fn optimize(mut self) -> Result<Outcome, Error> {
        let (facts, isl) = (self.facts, Isl::new(ISL_OPERATIONS));
        let (mut remarks, mut found, mut pending) = (Vec::new(), Vec::new(), VecDeque::from([outermost(facts)]));
        while let Some(siblings) = pending.pop_front() {
            let mut attempts = self.attempt_each(&isl, &siblings)?;
            self.join_runs(&isl, &mut attempts)?;
            for Attempt { roots, outcome, .. } in attempts {
                match outcome {
                    Ok((nest, improvement)) => found.push((roots[0], nest, improvement)),
                    Err(refusal) => {
                        remarks.push((roots[0], format!("{LEFT_ALONE}: {refusal}")));
                        pending.push_back(facts.children(roots[0]).collect());
                    }
                }
            }
        }

        let is_small = ["optsize", "minsize"].iter().any(|name| facts.function.attributes.function.has(name));
        let may_grow = self.context.costs.goal == Goal::Speed && !is_small;
        found.sort_by_key(|&(id, ..)| Reverse(rank(facts, id)));
        let (mut editor, mut report) = (None, self.report);
        report.cost_after = report.cost_before;
        for (id, nest, Improvement { plan, term, saving }) in found {
            let replaced = editor.get_or_insert_with(|| Editor::new(facts)).replace(&nest, &plan, may_grow);
            report.cost_after -= replaced.map_or(0.0, |()| saving);
            let joined = nest.roots().skip(1).map(|level| (level.id, "loop taken with the one before it".to_owned()));
            remarks.extend(joined);
            remarks.push(match replaced {
                Ok(()) => (id, format!("loop rescheduled as {term}")),
                Err(reason) => (id, format!("{LEFT_ALONE}: {reason}")),
            });
        }
        Ok(Outcome { function: editor.and_then(Editor::finish), report, notes: notes(facts, remarks) })
    }
}

fn outermost(facts: &Facts<'_>) -> Vec<LoopId> {
    facts.loops.loops.indices().filter(|&id| facts.loops.loops[id].parent.is_none()).collect()
}

/// Loops in program order have rising ranks.
fn rank(facts: &Facts<'_>, id: LoopId) -> impl Ord + use<> {
    facts.cfg.rank(facts.loops.loops[id].header)
}

fn notes(facts: &Facts<'_>, mut remarks: Vec<(LoopId, String)>) -> Vec<Note> {
    remarks.sort_by_key(|&(id, _)| rank(facts, id));
    let note = |(id, remark): (LoopId, String)| {
        Note::in_function(facts.function, facts.line(id), &remark).missed(remark.starts_with(LEFT_ALONE))
    };
    remarks.into_iter().map(note).collect()
}
