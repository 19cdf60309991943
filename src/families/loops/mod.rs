//! The `loops` family: in what order the instances of a nest's statements run.
//!
//! A nest is recognised ([`nest`]), lifted to a term ([`terms`]) whose rewrites are checked against its
//! dependences ([`polyhedra`]), priced ([`cost`]), turned into loops by isl ([`plan`]) and copied into the
//! function ([`lower`]).

mod cost;
mod lower;
mod nest;
mod notation;
mod plan;
mod polyhedra;
mod terms;

use cost::{Machine, Pricer};
use lower::Editor;
use nest::{Facts, Nest, Refusal};
use plan::{Choice, OVER_BUDGET, Plan};
use polyhedra::Polyhedra;
use terms::{Node, Schedules};

use super::{Context, Family, Outcome};
use crate::analysis::loops::LoopId;
use crate::cost::Goal;
use crate::egraph::Budget;
use crate::egraph::terms::{TermGraph, TermRules};
use crate::error::Error;
use crate::ir::{Function, Module};
use crate::isl::Isl;
use crate::report::{FunctionReport, Note, Round, Stop};
use crate::rules::{Fault, Rule};

/// The isl operations that one nest may spend on dependences, and again on generating code.
const ISL_OPERATIONS: u32 = 3_000_000;
/// isl counts operations but not the size of their numbers, which each such loop multiplies.
const MAX_STEEP_LEVELS: usize = 2;
const BUDGET: Budget = Budget { nodes: 20_000, iterations: 32, steps: 2_000_000, rewrites: usize::MAX };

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
        let search = Search { rules: &self.rules, machine: Machine::new(context.costs), context };
        context.each_function(module, |module, function| search.optimize(module, function))
    }
}

struct Search<'a> {
    rules: &'a TermRules<Schedules<'static, 'static>>,
    machine: Machine,
    context: &'a Context<'a>,
}

/// A better schedule for a nest.
struct Improvement {
    plan: Plan,
    term: String,
    saving: f64,
}

impl Search<'_> {
    fn optimize(&self, module: &Module, function: &Function) -> Result<Option<Outcome>, Error> {
        let Some(facts) = Facts::new(module, function) else { return Ok(None) };
        let mut report = FunctionReport::new(function);
        let (mut remarks, mut found) = (Vec::new(), Vec::new());
        let loops = &facts.loops.loops;
        let mut pending: Vec<LoopId> = loops.indices().filter(|&id| loops[id].parent.is_none()).collect();
        let mut isl = None;
        while let Some(id) = pending.pop() {
            let refusal = match Nest::recognise(&facts, id, self.machine.assumed_extent) {
                Err(reason) => reason,
                Ok(nest) => {
                    let isl = isl.get_or_insert_with(|| Isl::new(ISL_OPERATIONS));
                    match self.improve(isl, &facts, &nest, &mut report)? {
                        Err(reason) => reason,
                        Ok(improvement) => {
                            found.push((id, nest, improvement));
                            continue;
                        }
                    }
                }
            };
            remarks.push((id, format!("loop left alone: {refusal}")));
            pending.extend(facts.children(id));
        }

        let is_small = ["optsize", "minsize"].iter().any(|name| function.attributes.function.has(name));
        let may_grow = self.context.costs.goal == Goal::Speed && !is_small;
        let rank = |id: LoopId| facts.cfg.rank(loops[id].header);
        found.sort_by_key(|&(id, ..)| std::cmp::Reverse(rank(id)));
        let mut editor = None;
        report.cost_after = report.cost_before;
        for (id, nest, Improvement { plan, term, saving }) in found {
            let replaced = editor.get_or_insert_with(|| Editor::new(&facts)).replace(&nest, &plan, may_grow);
            report.cost_after -= replaced.map_or(0.0, |()| saving);
            remarks.push(match replaced {
                Ok(()) => (id, format!("loop rescheduled as {term}")),
                Err(reason) => (id, format!("loop left alone: {reason}")),
            });
        }
        remarks.sort_by_key(|&(id, _)| rank(id));
        let notes =
            remarks.into_iter().map(|(id, remark)| Note::in_function(function, facts.line(id), remark)).collect();
        Ok(Some(Outcome { function: editor.and_then(Editor::finish), report, notes }))
    }

    fn improve(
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
        let (mut theory, mut graph) = (Schedules::new(&polyhedra), TermGraph::new());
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
        Ok(Plan::new(&polyhedra, &choice).and_then(|plan| {
            after += if plan.needs_test() { pricer.versioning(graph.data(root)) } else { 0.0 };
            let improvement = Improvement { plan, term: choice.spell(root), saving: before - after };
            pays(after).then_some(improvement).ok_or("the run-time test would cost more than it gains")
        }))
    }
}
