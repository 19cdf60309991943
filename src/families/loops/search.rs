//! The search for one nest's best schedule.

use super::cost::{Machine, Pricer};
use super::dependences::Dependences;
use super::nest::{Facts, Nest, Refusal};
use super::plan::{Choice, OVER_BUDGET, Plan};
use super::polyhedra::Polyhedra;
use super::terms::{Node, Schedules};
use crate::egraph::Budget;
use crate::egraph::terms::{TermGraph, TermRules};
use crate::error::Error;
use crate::families::Context;
use crate::ir::Module;
use crate::isl::Isl;
use crate::report::{FunctionReport, Round, Stop};

/// The isl operations that one nest may spend on dependences, and again on generating code.
pub const ISL_OPERATIONS: u32 = 3_000_000;
/// isl counts operations but not the size of their numbers, which each such loop multiplies.
const MAX_STEEP_LEVELS: usize = 2;
const BUDGET: Budget = Budget { nodes: 20_000, iterations: 32, steps: 2_000_000, rewrites: usize::MAX };

pub struct Search<'a> {
    rules: &'a TermRules<Schedules<'static, 'static>>,
    pub machine: Machine,
    pub context: &'a Context<'a>,
}

/// A better schedule for a nest.
pub struct Improvement {
    pub plan: Plan,
    pub term: String,
    pub saving: f64,
}

impl Search<'_> {
    pub fn run(
        rules: &TermRules<Schedules<'static, 'static>>,
        module: &mut Module,
        context: &Context<'_>,
    ) -> Result<Round, Error> {
        let search = Search { rules, machine: Machine::new(context.costs), context };
        context.each_function(module, |module, function| search.optimize(module, function))
    }

    pub fn improve(
        &self,
        isl: &Isl,
        facts: &Facts<'_>,
        nest: &Nest,
        report: &mut FunctionReport,
    ) -> Result<Result<Improvement, Refusal>, Error> {
        if nest.levels.iter().filter(|level| level.is_steep()).count() > MAX_STEEP_LEVELS {
            return Ok(Err("too many of its bounds are multiples of outer counters"));
        }
        isl.refill();
        let Some(polyhedra) = Polyhedra::new(isl, facts, nest) else {
            return Ok(Err("its index arithmetic may wrap in a way that cannot be tested"));
        };
        let dependences = Dependences::new(&polyhedra);
        let (mut theory, mut graph) = (Schedules::new(&dependences), TermGraph::new());
        let Some(root) = theory.lift(&mut graph) else { return Ok(Err("it has no effect")) };
        let original = graph.size();
        let mut saturation =
            graph.saturate(&mut theory, self.rules, &Budget { rewrites: self.context.max_rewrites(), ..BUDGET });
        let ran_out = isl.has_failed();
        saturation.stop = saturation.stop.max(if ran_out { Stop::StepLimit } else { Stop::Saturated });
        report.saturation.absorb(saturation);

        let pricer = Pricer { machine: &self.machine, facts, nest };
        let price = |(index, term)| {
            Node::read(&graph, term).map_or(0.0, |node| pricer.price(&graph, graph.data(egg::Id::from(index)), node))
        };
        let prices: Vec<f64> = graph.egraph.nodes().iter().enumerate().map(price).collect();
        let before: f64 = prices[..original].iter().sum();
        report.cost_before += before;
        let no_gain = match (nest.ordered, theory.met_dependence) {
            _ if ran_out => OVER_BUDGET,
            (Some(reason), _) => reason,
            (None, true) => "no order that keeps its dependences is cheaper",
            (None, false) => "no rule gives a cheaper form",
        };
        if graph.log.is_empty() {
            return Ok(Err(no_gain));
        }
        let extracted =
            graph.extract([root], &*self.context.options.extractor, |id, _| Some(prices[usize::from(id)]))?;
        let pays = |after: f64| after < before * (1.0 - self.machine.least_gain);
        let mut after = extracted.solution.dag_cost();
        if !pays(after) {
            return Ok(Err(no_gain));
        }
        isl.refill();
        let choice = Choice { graph: &graph, extracted, root };
        Ok(Plan::new(&dependences, &choice).and_then(|plan| {
            after += if plan.test.is_needed() { pricer.versioning(graph.data(root)) } else { 0.0 };
            let improvement = Improvement { plan, term: choice.spell(root), saving: before - after };
            pays(after).then_some(improvement).ok_or("the run-time test would cost more than it gains")
        }))
    }
}
