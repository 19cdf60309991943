//! Lifting the module's variables, and choosing a home for each among those that the rules offer.

use std::collections::BTreeSet;

use super::budget::{Buffer, Claim, SharedMemory, price};
use super::facts::Facts;
use super::forecast::Fate;
use super::frames::crowded_out;
use super::theory::{Home, Homes, Meaning};
use super::variable::{Part, Side, Variable};
use crate::engine::context::Context;
use crate::engine::graph::Budget;
use crate::engine::plan::Candidate;
use crate::engine::structural::Search;
use crate::engine::terms::TermRules;
use crate::error::Error;
use crate::ir::Module;
use crate::report::Saturation;

/// The budgets of nodes and of matching steps, for each variable. Only a runaway rule meets them.
const NODES_PER_VARIABLE: usize = 64;
const STEPS_PER_VARIABLE: usize = 10_000;
const ITERATIONS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    One(Home),
    ByLevel { main: Home, regions: Home },
}

/// What became of a variable.
pub struct Decision {
    pub placement: Placement,
    /// The homes that rules offered and its shape allows.
    pub offered: BTreeSet<Home>,
    /// Smaller variables leave no room for it on the stack.
    pub crowded_out: bool,
    /// A shared buffer would be right, and would fit but for other homes of this plan.
    displaced: bool,
}

pub struct Choice {
    /// One for each variable.
    pub decisions: Vec<Decision>,
    pub buffers: Vec<Buffer>,
    pub saturation: Saturation,
}

impl Choice {
    pub fn is_shared_by_llvm(&self, facts: &Facts, variable: usize) -> bool {
        self.buffers.iter().any(|buffer| buffer.members[0].part.variable == variable && buffer.is_made_by_llvm(facts))
    }
}

impl Decision {
    pub fn homes(&self) -> Vec<(Side, Home)> {
        match self.placement {
            Placement::One(home) => vec![(Side::Whole, home)],
            Placement::ByLevel { main, regions } => vec![(Side::Main, main), (Side::Regions, regions)],
        }
    }

    pub fn is(&self, home: Home) -> bool {
        self.placement == Placement::One(home)
    }

    pub fn is_allocated(&self) -> bool {
        self.is(Home::Runtime) || self.is(Home::Field)
    }

    pub fn is_private(&self) -> bool {
        self.homes().iter().all(|&(side, home)| side == Side::Regions || home.is_on_stack())
    }

    /// Whether LLVM must be kept from making a static buffer of the site: it would give one to all levels
    /// of a recursion or all iterations of a loop, or spend memory that the plan has refused.
    pub fn must_stay(&self, variable: &Variable) -> bool {
        let refused = self.offered.contains(&Home::Shared) || self.offered.contains(&Home::Overlaid);
        let is_at_risk = match variable.fate {
            Fate::Removed => false,
            Fate::Shared => true,
            // Hiding the size would also keep the link from moving it to the stack.
            Fate::Allocated => variable.yielded.is_none() || !variable.stays_in_thread(Side::Whole),
        };
        (self.is_allocated() && is_at_risk && !variable.is_never_main(Side::Whole))
            && (refused && variable.site.size.as_int().is_some() || variable.recursive || variable.outlives_iteration())
    }

    /// Whether it mends what LLVM alone would get wrong, or would not fit in the budget.
    pub fn is_repair(&self, variable: &Variable) -> bool {
        variable.is_alloca && self.is(Home::Runtime)
            || variable.is_mishandled && !self.is_private()
            || variable.fate == Fate::Shared && self.must_stay(variable) && !self.displaced
    }
}

pub fn choose(
    module: &Module,
    facts: &Facts,
    rules: &TermRules<Homes<'static>>,
    context: &Context<'_>,
) -> Result<Choice, Error> {
    let (variables, costs) = (&facts.variables[..], context.costs);
    let functions = variables.iter().map(|variable| module[variable.function].name.as_str()).collect();
    let search = Search::lift(Homes { module, variables }, functions, context);
    let mut search = search.ok_or_else(|| Error::Internal("a globalized variable was refused".to_owned()))?;
    let budget = Budget {
        nodes: NODES_PER_VARIABLE * variables.len(),
        iterations: ITERATIONS,
        steps: STEPS_PER_VARIABLE * variables.len(),
        rewrites: usize::MAX,
    };
    let saturation = search.saturate(rules, budget);
    let graph = &search.graph;

    let meanings: Vec<Meaning> = (0..graph.size()).map(|id| *graph.data(id.into())).collect();
    let mut offered = vec![BTreeSet::new(); variables.len()];
    for meaning in &meanings {
        if let Meaning::Housed(part, home) = *meaning {
            offered[part.variable].insert(home);
        }
    }
    let crowded_out = crowded_out(module, facts, &offered, costs.get("globalize.stack-limit") as u64);
    let candidate = |meaning: &Meaning| match *meaning {
        Meaning::Housed(part, home) if home.is_on_stack() && crowded_out[part.variable] => None,
        // One side of a site is no call that could be kept.
        Meaning::Housed(part, Home::Runtime) if part.side != Side::Whole => None,
        Meaning::Housed(part, home) => {
            let variable = &variables[part.variable];
            let needs = home.is_static().then(|| Claim::new(variable, part, home)).into_iter().collect();
            Some(Candidate { cost: price(costs, variable, home), needs })
        }
        Meaning::ByLevel(_) => Some(Candidate { cost: costs.get("globalize.by-level"), needs: Vec::new() }),
        Meaning::Site(_) | Meaning::Number => Some(Candidate { cost: 0.0, needs: Vec::new() }),
    };
    let candidates: Vec<_> = meanings.iter().map(candidate).collect();
    let claims = candidates.iter().flatten().flat_map(|candidate| &candidate.needs).copied();
    let limit = context.options.shared_budget.unwrap_or_else(|| costs.get("globalize.shared-budget") as u64);
    let memory = SharedMemory::new(facts, limit, claims);
    let plan = search.plan(&candidates, &memory)?;
    let plan = plan.ok_or_else(|| Error::Internal("no plan for globalized variables holds together".to_owned()))?;

    // A side that claims no shared memory is on the stack.
    let side = |variable, side| {
        let claim = plan.decisions.iter().find(|claim| claim.part == Part { variable, side });
        claim.map_or(Home::Stack, |claim| claim.home)
    };
    let decide = |(index, offered): (usize, BTreeSet<Home>)| {
        let placement = match *graph.data(plan.nodes[index]) {
            Meaning::Housed(_, home) => Placement::One(home),
            _ => Placement::ByLevel { main: side(index, Side::Main), regions: side(index, Side::Regions) },
        };
        let displaced = offered.contains(&Home::Shared) && memory.is_short_by_choice(&variables[index]);
        Decision { placement, offered, crowded_out: crowded_out[index], displaced }
    };
    let decisions = offered.into_iter().enumerate().map(decide).collect();
    Ok(Choice { decisions, buffers: memory.layout(&plan.decisions), saturation })
}
