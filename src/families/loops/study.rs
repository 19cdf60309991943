//! What `explain` shows of a search: the schedules as pseudo-C, the parts of their costs, and what was forbidden.

use egg::Id;
use indexmap::IndexSet;

use super::account::pseudo_c;
use super::cost::{Price, Pricer};
use super::force;
use super::schedule::{Graph, Schedule, Schedules};
use super::search::{Lifted, NestSearch};
use crate::engine::trace::{Estimate, Proposal};

const MAX_FORBIDDEN: usize = 3;

/// See [`Nest`](crate::engine::trace::Nest).
#[derive(Default)]
pub struct Study {
    pub original: Option<Proposal>,
    pub best: Option<Proposal>,
    pub forbidden: Vec<String>,
}

impl NestSearch<'_> {
    pub fn is_explained(&self) -> bool {
        self.context.subject_among(&[&self.analyses.function.name]).is_some()
    }

    /// The nest as it stands, priced as LLVM will compile it.
    pub fn original(&self, lifted: &Lifted<'_>) -> Proposal {
        let schedule = Schedule::as_added(&lifted.graph, &lifted.theory.table, lifted.roots[0]);
        self.priced(&lifted.theory, &schedule, |pricer| lifted.after_llvm(pricer, lifted.input_nodes))
    }

    /// `nodes` are those of `schedule`, by the ids under which they were added.
    pub fn proposal(
        &self,
        theory: &Schedules<'_>,
        graph: &Graph<'_>,
        schedule: &Schedule<'_>,
        nodes: &[Id],
    ) -> Proposal {
        self.priced(theory, schedule, |pricer| nodes.iter().filter_map(|&id| pricer.price(graph, id)).sum())
    }

    fn priced(
        &self,
        theory: &Schedules<'_>,
        schedule: &Schedule<'_>,
        price: impl Fn(&Pricer<'_>) -> Price,
    ) -> Proposal {
        let machines = [&self.machine, &self.machine.without_misses()];
        let [whole, core] = machines.map(|machine| price(&Pricer::new(machine, self.analyses, theory)));
        Proposal {
            code: pseudo_c(theory.words, schedule),
            schedule: force::spell(self.analyses, schedule),
            estimate: Estimate {
                cycles: core.cycles,
                misses: (whole.cycles - core.cycles).max(0.0),
                size: whole.instructions,
                cost: self.machine.cost(whole),
            },
        }
    }
}

/// The first few forms that the program's own dependences forbade.
pub fn forbidden(theory: &Schedules<'_>) -> Vec<String> {
    let critic = theory.critic();
    let lasting = theory.obstacles.iter().filter(|&&flaw| critic.lasting_culprit(flaw).is_some());
    lasting.map(|&flaw| critic.spell(flaw)).collect::<IndexSet<_>>().into_iter().take(MAX_FORBIDDEN).collect()
}
