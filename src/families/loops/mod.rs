//! The `loops` family: in what order the instances of a nest's statements run.
//!
//! A nest is recognised ([`nest`]), lifted to a term ([`terms`]) whose rewrites are checked against its
//! [`dependences`], priced ([`cost`]), turned into loops by isl ([`plan`]) and copied into the
//! function ([`lower`]).

mod cost;
mod dependences;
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

use std::cell::LazyCell;

use lower::Editor;
use nest::{Facts, Nest, Refusal, follower};
use search::{ISL_OPERATIONS, Improvement, Search};
use terms::Schedules;

use super::{Context, Family, Outcome};
use crate::analysis::loops::LoopId;
use crate::cost::Goal;
use crate::egraph::terms::TermRules;
use crate::error::Error;
use crate::ir::{Function, Module};
use crate::isl::Isl;
use crate::report::{FunctionReport, Note, Round};
use crate::rules::{Fault, Rule};

/// The most consecutive nests that are taken as one.
const MAX_RUN: usize = 3;

const LEFT_ALONE: &str = "loop left alone";

pub struct LoopFamily {
    rules: TermRules<Schedules<'static, 'static>>,
}

impl LoopFamily {
    pub fn new() -> Self {
        Self { rules: TermRules::new() }
    }
}

impl Family for LoopFamily {
    fn name(&self) -> &'static str {
        "loops"
    }

    fn operators(&self) -> Vec<&'static str> {
        TermRules::<Schedules<'_, '_>>::operators()
    }

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        self.rules.add(rule)
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        Search::run(&self.rules, module, context)
    }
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

impl Search<'_> {
    fn attempt(
        &self,
        isl: &LazyCell<Isl>,
        facts: &Facts<'_>,
        roots: Vec<LoopId>,
        rival: f64,
        report: &mut FunctionReport,
    ) -> Result<Attempt, Error> {
        let nest = Nest::recognise(facts, &roots, self.machine.assumed_extent);
        let may_join = nest.as_ref().is_ok_and(|nest| nest.levels.len() > 1 && nest.ordered.is_none());
        let outcome = match nest {
            Ok(nest) if roots.len() > 1 && !(may_join && nest.shares_arrays()) => Err("its nests share no array"),
            Ok(nest) => self.improve(isl, facts, &nest, rival, report)?.map(|improvement| (nest, improvement)),
            Err(reason) => Err(reason),
        };
        if let Some(scribe) = self.context.scribe_for(facts.function) {
            scribe.settle("loops", roots.iter().map(|root| root.index()).collect(), outcome.as_ref().err().copied());
        }
        Ok(Attempt { roots, may_join, outcome })
    }

    /// Replaces the attempts on consecutive nests by one on them all, where that does clearly better.
    fn join_runs(
        &self,
        isl: &LazyCell<Isl>,
        facts: &Facts<'_>,
        attempts: &mut Vec<Attempt>,
        report: &mut FunctionReport,
    ) -> Result<(), Error> {
        let is_joinable = |pair: &[Attempt]| {
            pair.iter().all(|attempt| attempt.may_join)
                && follower(facts, pair[0].roots[0]).is_some_and(|(next, _)| next == pair[1].roots[0])
        };
        let (counted, mut first) = (report.cost_before, 0);
        while first < attempts.len() {
            let followers = attempts[first..].windows(2).take(MAX_RUN - 1).take_while(|pair| is_joinable(pair)).count();
            for last in (first + 1..=first + followers).rev() {
                let parts = &attempts[first..=last];
                let (roots, rival) =
                    (parts.iter().map(|part| part.roots[0]).collect(), parts.iter().map(Attempt::saving).sum());
                let run = self.attempt(isl, facts, roots, rival, report)?;
                report.cost_before = counted;
                if run.outcome.is_ok() {
                    attempts.splice(first..=last, [run]);
                    break;
                }
            }
            first += 1;
        }
        Ok(())
    }

    fn optimize(&self, module: &Module, function: &Function) -> Result<Option<Outcome>, Error> {
        let Some(facts) = Facts::new(module, function) else { return Ok(None) };
        let mut report = FunctionReport::new(function);
        let (mut remarks, mut found) = (Vec::new(), Vec::new());
        let loops = &facts.loops.loops;
        let rank = |id: LoopId| facts.cfg.rank(loops[id].header);
        let mut pending: Vec<Vec<LoopId>> = vec![loops.indices().filter(|&id| loops[id].parent.is_none()).collect()];
        let isl: LazyCell<Isl> = LazyCell::new(|| Isl::new(ISL_OPERATIONS));
        while let Some(mut siblings) = pending.pop() {
            siblings.sort_by_key(|&id| rank(id));
            let singles = siblings.into_iter().map(|id| self.attempt(&isl, &facts, vec![id], 0.0, &mut report));
            let mut attempts = singles.collect::<Result<_, _>>()?;
            self.join_runs(&isl, &facts, &mut attempts, &mut report)?;
            for Attempt { roots, outcome, .. } in attempts {
                match outcome {
                    Ok((nest, improvement)) => found.push((roots[0], nest, improvement)),
                    Err(refusal) => {
                        remarks.push((roots[0], format!("{LEFT_ALONE}: {refusal}")));
                        pending.push(facts.children(roots[0]).collect());
                    }
                }
            }
        }

        let is_small = ["optsize", "minsize"].iter().any(|name| function.attributes.function.has(name));
        let may_grow = self.context.costs.goal == Goal::Speed && !is_small;
        found.sort_by_key(|&(id, ..)| std::cmp::Reverse(rank(id)));
        let mut editor = None;
        report.cost_after = report.cost_before;
        for (id, nest, Improvement { plan, term, saving }) in found {
            let replaced = editor.get_or_insert_with(|| Editor::new(&facts)).replace(&nest, &plan, may_grow);
            report.cost_after -= replaced.map_or(0.0, |()| saving);
            let joined = nest.roots().skip(1).map(|level| (level.id, "loop taken with the one before it".to_owned()));
            remarks.extend(joined);
            remarks.push(match replaced {
                Ok(()) => (id, format!("loop rescheduled as {term}")),
                Err(reason) => (id, format!("{LEFT_ALONE}: {reason}")),
            });
        }
        remarks.sort_by_key(|&(id, _)| rank(id));
        let notes = remarks
            .into_iter()
            .map(|(id, remark)| {
                Note::in_function(function, facts.line(id), &remark).missed(remark.starts_with(LEFT_ALONE))
            })
            .collect();
        Ok(Some(Outcome { function: editor.and_then(Editor::finish), report, notes }))
    }
}
