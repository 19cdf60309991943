//! The search for one nest's best schedule.

use egg::Id;

use super::cost::{Machine, Pricer};
use super::dependences::Dependences;
use super::nest::{Facts, Level, Nest, Refusal};
use super::plan::{Choice, OVER_BUDGET, Plan, spell_map};
use super::polyhedra::Polyhedra;
use super::runtime::Runtime;
use super::terms::{Atom, Graph, Node, Schedules};
use super::touches::Touches;
use super::work::Space;
use crate::egraph::Budget;
use crate::egraph::terms::{Term, TermGraph, TermRules};
use crate::error::Error;
use crate::families::Context;
use crate::ir::Module;
use crate::isl::Isl;
use crate::report::{FunctionReport, Round, Stop};

/// The isl operations that one nest may spend on dependences, and again on generating code.
pub const ISL_OPERATIONS: u32 = 3_000_000;
/// isl counts operations but not the size of their numbers, which the slopes of a nest's bounds multiply.
const MAX_STEEPNESS: u64 = 16;
const BUDGET: Budget = Budget { nodes: 60_000, iterations: 48, steps: 20_000_000, rewrites: usize::MAX };

pub struct Search<'a> {
    rules: &'a TermRules<Schedules<'static, 'static>>,
    runtime: &'a Runtime,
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
        let before = module.functions.clone();
        let runtime = Runtime::declare(module, context.options.trace_statements);
        let search = Search { rules, runtime: &runtime, machine: Machine::new(context.costs), context };
        let round = context.each_function(module, |module, function| search.optimize(module, function))?;
        let changed: Vec<_> = before.indices().filter(|&id| module.has_changed(id, &before.raw)).collect();
        runtime.withdraw(module, before.len(), changed);
        Ok(round)
    }

    /// `rival` is what can be saved in another way, which a schedule must clearly beat.
    pub fn improve(
        &self,
        isl: &Isl,
        facts: &Facts<'_>,
        nest: &Nest,
        rival: f64,
        report: &mut FunctionReport,
    ) -> Result<Result<Improvement, Refusal>, Error> {
        if self.machine.least_gain >= 1.0 {
            return Ok(Err("the cost model asks for no change to loops, as it does on a GPU"));
        } else if nest.levels.iter().map(Level::steepness).fold(1, u64::saturating_mul) > MAX_STEEPNESS {
            return Ok(Err("its bounds are large multiples of outer counters"));
        }
        isl.refill();
        let Some(polyhedra) = Polyhedra::new(isl, facts, nest) else {
            return Ok(Err("its index arithmetic may wrap in a way that cannot be tested"));
        };
        let (machine, touches) = (self.machine.running(facts.function), Touches::new(facts, nest));
        let dependences = Dependences::new(&polyhedra, &touches);
        let mut theory = Schedules::new(Space::new(nest, &touches), &dependences, machine.buffer_bytes);
        let mut graph = TermGraph::new();
        let Some(root) = theory.lift(&mut graph) else { return Ok(Err("it has no effect")) };
        let (original, scribe) = (graph.size(), self.context.scribe_for(facts.function));
        scribe.inspect(|_| graph.start_journal(|_| true));
        let budget = Budget { rewrites: self.context.max_rewrites(), ..BUDGET };
        let mut saturation = graph.saturate(&mut theory, self.rules, &budget);
        let ran_out = isl.has_failed();
        saturation.stop = saturation.stop.max(if ran_out { Stop::StepLimit } else { Stop::Saturated });
        report.saturation.absorb(saturation);
        let no_gain = match (nest.ordered, theory.met_dependence) {
            _ if ran_out => OVER_BUDGET,
            (Some(reason), _) => reason,
            (None, true) => "no order that keeps its dependences is cheaper",
            (None, false) => "no rule gives a cheaper form",
        };
        let label = |_, term: &Term<Atom>| {
            term.label(|atom| match *atom {
                Atom::Statement(index) => format!("S{index}"),
                Atom::Map(id) => spell_map(nest, &theory.space.placed[id]),
            })
        };
        if graph.log.is_empty() {
            self.context.recorder.inspect(|recorder| recorder.explain(&graph, None, label));
            return Ok(Err(no_gain));
        }

        let pricer = Pricer::new(&machine, facts, &theory);
        let prices = prices(&pricer, &graph);
        let before: f64 = prices[..original].iter().sum();
        report.cost_before += before;
        let pays = |after: f64| after < (before - rival) * (1.0 - machine.least_gain);
        // Strips are what makes code generation dear, so a nest that runs over budget tries again without.
        for with_strips in [true, false] {
            let is_open = |id: Id| {
                with_strips || graph.data(id).work().is_none_or(|work| work.block.iter().all(|&size| size <= 1))
            };
            let price = |id: Id, _: &_| is_open(id).then(|| prices[usize::from(id)]);
            let extracted = graph.extract([root], &*self.context.options.extractor, price)?;
            if let Some(recorder) = self.context.recorder {
                scribe.filter(|_| !with_strips).inspect(|scribe| scribe.retract());
                recorder.record([&facts.function.name], &extracted, label);
            }
            let mut after = extracted.solution.dag_cost();
            if !pays(after) {
                return Ok(Err(if with_strips { no_gain } else { OVER_BUDGET }));
            }
            let choice = Choice::new(&graph, &theory.space, &extracted, root);
            isl.refill();
            let plan = match Plan::new(facts, &machine, self.runtime, &dependences, &choice) {
                Err(OVER_BUDGET) => continue,
                Err(reason) => return Ok(Err(reason)),
                Ok(plan) => plan,
            };
            after += if plan.test.is_needed() { pricer.versioning(choice.work(choice.code)) } else { 0.0 };
            let improvement = Improvement { plan, term: choice.spell(choice.code), saving: before - after };
            return Ok(pays(after).then_some(improvement).ok_or("the run-time test would cost more than it gains"));
        }
        Ok(Err(OVER_BUDGET))
    }
}

/// By the id under which each node was added.
fn prices(pricer: &Pricer<'_, '_>, graph: &Graph<'_, '_>) -> Vec<f64> {
    let price = |(index, term)| pricer.price(graph, Id::from(index), Node::read(graph, term)?);
    graph.egraph.nodes().iter().enumerate().map(|node| price(node).unwrap_or(0.0)).collect()
}
