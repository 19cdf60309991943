//! The schedules that the user forces. No cost is asked, but the tests of legality and the final check are the same.

use egg::Id;

use super::account::summary;
use super::codegen::plan::Plan;
use super::codegen::polyhedra::Polyhedra;
use super::detect::Forest;
use super::model::Nest;
use super::refusal::{Failure, Reason};
use super::schedule::{Dependences, Schedule, Schedules, Specialty, StatementTable};
use super::search::{Improvement, NestSearch, require_gentle_bounds};
use super::words::{NestWords, number_of};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::engine::forced::ForcedSchedule;
use crate::engine::structural::Search;
use crate::engine::terms::TermGraph;
use crate::error::Error;
use crate::poly::isl::Isl;

/// A forced schedule, with the loops that it names.
pub struct Forced<'a> {
    pub roots: Vec<LoopId>,
    pub schedule: &'a ForcedSchedule,
}

/// Those of `schedules` that are for the function of `forest`. No two of them share a loop.
pub fn find<'a>(forest: &Forest<'_>, schedules: &'a [ForcedSchedule]) -> Result<Vec<Forced<'a>>, Error> {
    let (analyses, mut found) = (forest.analyses, Vec::<Forced<'_>>::new());
    for schedule in schedules.iter().rev().filter(|schedule| schedule.function == analyses.function.name) {
        if found.iter().any(|later| later.schedule.loops == schedule.loops) {
            continue;
        }
        let roots = roots(forest, &schedule.loops).map_err(|reason| schedule.refused(reason))?;
        let meets = |other: &&Forced<'_>| {
            let holds = |outer, inner| forest.loops.contains(outer, forest.header(inner));
            other.roots.iter().any(|&theirs| roots.iter().any(|&ours| holds(ours, theirs) || holds(theirs, ours)))
        };
        if let Some(other) = found.iter().find(meets) {
            return Err(
                schedule.refused(format!("it shares loops with `{}`, which is forced too", other.schedule.nest()))
            );
        }
        found.push(Forced { roots, schedule });
    }
    Ok(found)
}

fn roots(forest: &Forest<'_>, numbers: &[usize]) -> Result<Vec<LoopId>, String> {
    let loops = &forest.loops.loops;
    let numbered = |&number: &usize| loops.indices().find(|&id| number_of(forest.analyses, id) == number);
    let roots = numbers.iter().map(numbered).collect::<Option<Vec<_>>>().filter(|roots| !roots.is_empty());
    let roots = roots.ok_or_else(|| format!("the function's loops have the numbers 1 to {}", loops.len()))?;
    let is_nest = |id: LoopId| forest.children(id).next().is_some();
    let follows = |pair: &[LoopId]| {
        is_nest(pair[0]) && is_nest(pair[1]) && forest.follower(pair[0]).is_some_and(|(next, _)| next == pair[1])
    };
    match roots.windows(2).all(follows) {
        true => Ok(roots),
        false => Err("its loops are not consecutive nests with only straight, harmless code between them".to_owned()),
    }
}

/// What would force `schedule` on its nest.
pub fn spell(analyses: &FunctionAnalyses<'_>, schedule: &Schedule<'_>) -> ForcedSchedule {
    let loops = schedule.table.nest.roots().map(|root| number_of(analyses, root.id)).collect();
    ForcedSchedule::new(&analyses.function.name, loops, &schedule.spell(schedule.code))
}

impl NestSearch<'_> {
    /// Like [`improve`](Self::improve), but with the schedule given. The new code then runs at every size.
    pub fn impose(&mut self, isl: &Isl, nest: &Nest, forced: &ForcedSchedule) -> Result<Improvement, Failure> {
        let (analyses, words) = (self.analyses, NestWords::new(self.analyses, nest));
        require_gentle_bounds(nest)?;
        if let Some(refusal) = nest.ordered.filter(|_| nest.roots().count() > 1) {
            return Err(refusal.into());
        }
        isl.refill();
        let polyhedra = Polyhedra::new(isl, analyses, nest)?;

        // Each term has a graph to itself, so that no class has a second node to choose.
        let dependences = [Dependences::new(nest), Dependences::new(nest)];
        let specialty = Specialty::of(nest, &dependences[0], &self.machine.hardware());
        let [own, mut theory] = dependences.each_ref().map(|dependences| {
            let mut theory = Schedules::new(StatementTable::new(nest), dependences, &words, self.machine.hardware());
            theory.specialty = specialty;
            theory
        });
        let lifted = Search::lift(own, vec![&analyses.function.name], self.context).ok_or(Reason::NoEffect)?;
        let mut graph = TermGraph::new();
        let root = theory.read(&mut graph, &forced.term).map_err(|flaw| Failure::Error(forced.refused(flaw)))?;
        let mut schedule = Schedule::as_added(&graph, &theory.table, root);
        schedule.is_forced = true;

        let original = self.original(&lifted);
        if schedule.spell(schedule.code) == original.schedule.term {
            self.study.original = Some(original);
            return Err(Reason::OwnOrderForced.into());
        }
        let nodes = Vec::from_iter((0..graph.size()).map(Id::from));
        let new = self.proposal(&theory, &graph, &schedule, &nodes);

        let plan = Plan::new(analyses, &self.machine, self.runtime, &polyhedra, theory.dependences, &schedule)?;

        self.report.cost_before += original.estimate.cost;
        let improvement = Improvement {
            summary: summary(&words, &schedule, &plan),
            plan,
            schedule: new.schedule.clone(),
            saving: original.estimate.cost - new.estimate.cost,
        };
        (self.study.original, self.study.best) = (Some(original), Some(new));
        Ok(improvement)
    }
}
