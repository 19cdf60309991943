//! Lifting the module's variables, and choosing a home for each among those that the rules offer.

mod budget;
pub mod buffer;
pub mod decision;
mod frames;
pub mod home;
pub mod prices;
pub mod theory;

use std::collections::BTreeSet;

use egg::{Id, Language};
use index_vec::{IndexVec, index_vec};

use super::analysis::kernels::Kernels;
use super::analysis::variable::{Side, VariableId, Variables};
use crate::engine::context::Context;
use crate::engine::graph::Budget;
use crate::engine::plan::{Candidate, Plan};
use crate::engine::structural::Search;
use crate::engine::terms::{TermGraph, TermRules};
use crate::error::Error;
use crate::ir::Module;
use budget::SharedMemory;
use buffer::Request;
use decision::{Assignment, Decision, Placement};
use frames::crowded_out;
use home::Home;
use prices::Prices;
use theory::{Homes, Meaning};

/// The budgets of nodes and of matching steps, for each variable. Only a runaway rule meets them.
const NODES_PER_VARIABLE: usize = 64;
const STEPS_PER_VARIABLE: usize = 10_000;
const ITERATIONS: usize = 16;

pub type Rules = TermRules<Homes<'static>>;

pub fn choose(
    module: &Module,
    variables: &Variables,
    kernels: &Kernels,
    rules: &Rules,
    prices: &Prices,
    context: &Context<'_>,
) -> Result<Assignment, Error> {
    let internal = |message: &str| Error::Internal(message.to_owned());
    let functions = variables.iter().map(|variable| module[variable.function].name.as_str()).collect();
    let search = Search::lift(Homes { module, variables }, functions, context);
    let mut search = search.ok_or_else(|| internal("a globalized variable was refused"))?;
    let budget = Budget {
        nodes: NODES_PER_VARIABLE * variables.len(),
        iterations: ITERATIONS,
        steps: STEPS_PER_VARIABLE * variables.len(),
        rewrites: usize::MAX,
    };
    let saturation = search.saturate(rules, budget);
    let meanings = Vec::from_iter((0..search.graph.size()).map(|id| *search.graph.data(id.into())));

    let mut offered: IndexVec<VariableId, BTreeSet<Home>> = index_vec![BTreeSet::new(); variables.len()];
    for meaning in &meanings {
        if let Meaning::Housed(part, home) = *meaning {
            offered[part.variable].insert(home);
        }
    }
    let for_stack = variables.indices().filter(|&id| offered[id].iter().any(|home| home.is_on_stack())).collect();
    let crowded_out = crowded_out(module, variables, kernels, for_stack, prices.stack_limit as u64);
    let candidate = |meaning: &Meaning| match *meaning {
        Meaning::Housed(part, home) if home.is_on_stack() && crowded_out.contains(&part.variable) => None,
        // One side of a site is no call that could be kept.
        Meaning::Housed(part, Home::Runtime) if part.side != Side::Whole => None,
        Meaning::Housed(part, home) => {
            let variable = &variables[part.variable];
            let needs = if home.is_static() { vec![Request::new(variable, part, home)] } else { Vec::new() };
            Some(Candidate { cost: prices.of(variable, home), needs })
        }
        Meaning::ByLevel(_) => Some(Candidate { cost: prices.by_level, needs: Vec::new() }),
        Meaning::Site(_) | Meaning::Number => Some(Candidate { cost: 0.0, needs: Vec::new() }),
    };
    let candidates = Vec::from_iter(meanings.iter().map(candidate));
    let requests = candidates.iter().flatten().flat_map(|candidate| &candidate.needs).copied();
    let limit = context.options.shared_budget.unwrap_or(prices.shared_budget as u64);
    let memory = SharedMemory::new(variables, kernels, limit, requests);
    let plan = search.plan(&candidates, &memory)?;
    let plan = plan.ok_or_else(|| internal("no plan for globalized variables holds together"))?;

    let mut decisions = IndexVec::new();
    for ((id, offered), &node) in offered.into_iter_enumerated().zip(&plan.nodes) {
        decisions.push(Decision {
            placement: placement(&search.graph, &plan, node).ok_or_else(|| internal("a chosen term is no home"))?,
            crowded_out: crowded_out.contains(&id),
            displaced: offered.contains(&Home::Shared) && memory.is_short_by_choice(&variables[id]),
            offered,
        });
    }
    Ok(Assignment { decisions, buffers: memory.layout(&plan.decisions), saturation })
}

/// Reads the extracted term that starts at `node`.
fn placement(graph: &TermGraph<Homes<'_>>, plan: &Plan<Request>, node: Id) -> Option<Placement> {
    let home = |node: Id| if let Meaning::Housed(_, home) = *graph.data(node) { Some(home) } else { None };
    match (graph.data(node), graph.egraph.id_to_node(node).children()) {
        (Meaning::ByLevel(_), [main, regions]) => {
            Some(Placement::ByLevel { main: home(plan.operands[main])?, regions: home(plan.operands[regions])? })
        }
        _ => home(node).map(Placement::One),
    }
}
