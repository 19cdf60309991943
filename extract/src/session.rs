//! A search under way: a reduced problem, and what is known of each of its parts.

use crate::branch::Brancher;
use crate::budget::Meter;
use crate::enumerate::Enumerator;
use crate::greedy::greedy;
use crate::progress::{Progress, Worker};
use crate::reduce::Reduction;
use crate::tree::cheapest_trees;
use crate::{ExtractError, Problem, Selection, Solution, check, just_below};

pub(crate) struct Session<'a> {
    /// The greedy answer to the whole problem.
    pub start: Solution,
    /// `None` if there is nothing to choose.
    reduction: Option<Reduction<'a>>,
    /// By part, the smallest first.
    states: Vec<State>,
}

pub(crate) struct State {
    pub progress: Progress,
    /// Empty once the part is solved. The first one branches.
    pub workers: Vec<Box<dyn Worker>>,
}

impl<'a> Session<'a> {
    /// Reduces the problem, and branches on each part for its share of the meter.
    pub fn start(problem: &'a Problem, meter: &mut Meter<'_>) -> Result<Self, ExtractError> {
        let trees = cheapest_trees(problem)?;
        if problem.classes().all(|class| problem.members(class).len() <= 1) {
            return Ok(Self { start: check(problem, &trees.into_selection())?, reduction: None, states: Vec::new() });
        }
        let mut reduction = Reduction::new(problem, &trees);
        let start = check(problem, &greedy(problem, trees))?;
        reduction.parts.sort_by_key(|part| part.problem.node_count());
        let mut nodes: usize = reduction.parts.iter().map(|part| part.problem.node_count()).sum();
        let mut states = Vec::new();
        for part in reduction.parts.iter().map(|part| &part.problem) {
            // What a part leaves of its share goes to the larger ones.
            let share = meter.steps() / nodes.max(1) * part.node_count();
            nodes -= part.node_count();
            let (mut progress, mut worker) = (Progress::new(part)?, brancher(part));
            meter.lend(share, |meter| worker.work(part, &mut progress, meter))?;
            states.push(State { workers: Vec::from_iter(progress.is_open().then_some(worker)), progress });
        }
        Ok(Self { start, reduction: Some(reduction), states })
    }

    /// The parts whose best answer may not be the cheapest, the smallest first.
    pub fn open_parts(&mut self) -> impl Iterator<Item = (&Problem, &mut State)> {
        let parts = self.reduction.iter().flat_map(|reduction| &reduction.parts);
        parts.map(|part| &part.problem).zip(&mut self.states).filter(|(_, state)| state.progress.is_open())
    }

    pub fn cost(&self) -> f64 {
        self.total(|progress| progress.best.dag_cost()).min(self.start.dag_cost())
    }

    pub fn lower_bound(&self) -> f64 {
        self.total(Progress::lower_bound).min(self.start.dag_cost())
    }

    fn total(&self, of_part: impl Fn(&Progress) -> f64) -> f64 {
        let settled = self.reduction.as_ref().map_or(self.start.dag_cost(), |reduction| reduction.settled_cost);
        self.states.iter().fold(settled, |sum, state| sum + of_part(&state.progress))
    }

    pub fn finish(self) -> Selection {
        let (is_better, lower_bound) = (self.cost() < just_below(self.start.dag_cost()), self.lower_bound());
        let answers = Vec::from_iter(self.states.into_iter().map(|state| state.progress.best.into_selection()));
        match self.reduction {
            Some(reduction) if is_better => reduction.expand(&answers),
            _ => self.start.into_selection(),
        }
        .with_lower_bound(lower_bound)
    }
}

pub(crate) fn brancher(problem: &Problem) -> Box<dyn Worker> {
    if problem.has_rewards() { Box::new(Enumerator::new(problem)) } else { Box::new(Brancher::new(problem)) }
}
