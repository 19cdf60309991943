//! The search for one nest's best schedule.

use std::ops::Range;

use egg::Id;

use super::budget::{Allowance, steps_per_node};
use super::cost::{Machine, Price, Pricer};
use super::dependences::Dependences;
use super::nest::{Facts, Level, Nest, Refusal};
use super::plan::{self, Choice, Plan};
use super::polyhedra::Polyhedra;
use super::runtime::Runtime;
use super::terms::{Node, Schedules};
use super::touches::Touches;
use super::version;
use super::work::Space;
use crate::engine::context::Context;
use crate::engine::graph::Budget;
use crate::engine::structural::Search;
use crate::engine::terms::TermRules;
use crate::error::Error;
use crate::poly::isl::Isl;
use crate::report::{FunctionReport, Stop};

/// The isl operations that one nest may spend on its run-time test and on the final check.
pub const ISL_OPERATIONS: u32 = 1_000_000;
/// isl counts operations but not the size of their numbers, which the slopes of a nest's bounds multiply.
const MAX_STEEPNESS: u64 = 16;
const BUDGET: Budget = Budget { nodes: 60_000, iterations: 48, steps: 20_000_000, rewrites: usize::MAX };

/// The search in one function.
pub struct NestSearch<'a> {
    pub rules: &'a TermRules<Schedules<'static>>,
    pub runtime: &'a Runtime,
    pub context: &'a Context<'a>,
    pub facts: &'a Facts<'a>,
    pub machine: Machine,
    pub allowance: Allowance,
    pub report: FunctionReport,
}

/// A better schedule for a nest.
pub struct Improvement {
    pub plan: Plan,
    pub term: String,
    pub saving: f64,
}

/// Why a search ended without a schedule.
pub enum Failure {
    Refused(Refusal),
    Error(Error),
}

impl From<Refusal> for Failure {
    fn from(reason: Refusal) -> Self {
        Self::Refused(reason)
    }
}

type Lifted<'a> = Search<'a, Schedules<'a>>;

impl NestSearch<'_> {
    /// `rival` is what can be saved in another way, which a schedule must clearly beat.
    pub fn improve(&mut self, isl: &Isl, nest: &Nest, rival: f64) -> Result<Improvement, Failure> {
        let (facts, is_nested) = (self.facts, nest.levels.len() > 1);
        if nest.levels.iter().map(Level::steepness).fold(1, u64::saturating_mul) > MAX_STEEPNESS {
            Err("its bounds are large multiples of outer counters")?;
        } else if is_nested && self.allowance.is_spent() {
            Err("its function has had its share of the search")?;
        }
        isl.refill();
        let polyhedra =
            Polyhedra::new(isl, facts, nest).ok_or("its index arithmetic may wrap in a way that cannot be tested")?;
        let touches = Touches::new(facts, nest);
        let dependences = Dependences::new(nest, &touches);
        let theory = Schedules::new(Space::new(nest, &touches), &dependences, self.machine.buffer_bytes);
        let mut lifted = Search::lift(theory, vec![&facts.function.name], self.context).ok_or("it has no effect")?;

        let outcome = self.prospects(&lifted, rival).map_err(Failure::from).and_then(|(machine, nodes)| {
            let stop = self.saturate(&mut lifted, nodes)?;
            self.choose(&machine, &polyhedra, &lifted, stop, rival)
        });
        self.allowance.spend(lifted.graph.size() * steps_per_node(&touches) + dependences.steps.get());
        outcome
    }

    /// The prices to search with, and the nodes that the search is worth.
    fn prospects(&mut self, lifted: &Lifted<'_>, rival: f64) -> Result<(Machine, usize), Refusal> {
        let (Search { theory, graph, .. }, mut machine) = (lifted, self.machine.clone());
        let nest = theory.space.nest;
        if nest.levels.len() == 1 {
            return Ok((machine, BUDGET.nodes));
        }
        let pricer = Pricer::new(&self.machine, self.facts, theory);
        let is_constant = nest.levels.iter().all(|level| level.constant_trips.is_some());
        // LLVM turns such a nest into straight code, in whatever order suits it.
        if is_constant && pricer.instances() < machine.least_instances as f64 / 4.0 && self.runtime.tracer.is_none() {
            return Err("it is too small to gain from another order");
        } else if version::tests_its_subscripts(nest, theory.space.touches) {
            return Err("a test on its counters keeps an access inside its row");
        }
        let whole = Node::added_as(graph, lifted.roots[0]).and_then(|root| graph.data(root.children()[0]).work());
        let Some(whole) = whole.filter(|&whole| !theory.space.is_small(whole)) else {
            return Ok((machine, BUDGET.nodes));
        };
        let statements =
            ids(0..lifted.input_nodes).filter(|&id| matches!(Node::added_as(graph, id), Some(Node::Statement)));
        let ideal = machine.cycle * pricer.ideal(whole, statements.filter_map(|id| graph.data(id).work()));
        let before = machine.cost(lifted.after_llvm(&pricer, lifted.input_nodes));
        let steps = self.allowance.for_gain(&machine, (before - rival) / ideal);
        let steps = steps.ok_or(nest.ordered.unwrap_or("no order could be much faster than its own"))?;
        // Without this, a nest of a billion cycles would take any amount of code for the smallest gain.
        machine.instruction += machine.instruction_share * ideal;
        Ok((machine, BUDGET.nodes.min(steps / steps_per_node(theory.space.touches))))
    }

    fn saturate(&mut self, lifted: &mut Lifted<'_>, nodes: usize) -> Result<Stop, Refusal> {
        let saturation = lifted.saturate(self.rules, Budget { nodes, ..BUDGET });
        let stop = saturation.stop;
        self.report.saturation.absorb(saturation);
        if lifted.graph.log.is_empty() {
            lifted.abandon();
            return Err(lifted.no_gain(stop));
        }
        Ok(stop)
    }

    /// `frugal` has the prices to extract with.
    fn choose(
        &mut self,
        frugal: &Machine,
        polyhedra: &Polyhedra<'_>,
        lifted: &Lifted<'_>,
        stop: Stop,
        rival: f64,
    ) -> Result<Improvement, Failure> {
        let (Search { theory, graph, input_nodes: original, .. }, root, facts) = (lifted, &lifted.roots[0], self.facts);
        let machine = &self.machine;
        let mut pricer = Pricer::new(machine, facts, theory);
        let price = |id, _: &_| Some(frugal.cost(pricer.price(graph, id).unwrap_or_default()));
        let extracted = lifted.extract(price).map_err(Failure::Error)?;
        let choice = Choice::new(graph, &theory.space, &extracted, *root);
        let chosen = extracted.postorder([*root]);

        // LLVM would unroll a short loop too. Doing it first is harmless, unless there is a loop around it to upset.
        let is_outermost = facts.loops.loops[theory.space.nest.levels[0].id].parent.is_none();
        let is_lone = is_outermost && choice.keeps_order() && theory.space.is_small(choice.work(choice.code));
        let before = machine.cost(match is_lone {
            true => ids(0..*original).filter_map(|id| pricer.price(graph, id)).sum(),
            false => lifted.after_llvm(&pricer, *original),
        });
        self.report.cost_before += before;
        let price: Price = chosen.iter().filter_map(|&id| pricer.price(graph, id)).sum();
        let mut after = machine.cost(price);
        if !machine.is_clear_gain(after, before - rival) {
            Err(lifted.no_gain(stop))?;
        }
        let mut plan = Plan::new(facts, machine, self.runtime, polyhedra, theory.dependences, &choice)?;
        self.allowance.spend_on_plan(price.instructions);
        after += if plan.test.is_needed() { machine.cost(pricer.versioning(choice.work(choice.code))) } else { 0.0 };
        if !machine.is_clear_gain(after, before - rival) {
            Err("the run-time test would cost more than it gains")?;
        }

        // A trace is wanted for small sizes above all.
        if plan.is_reordered && self.runtime.tracer.is_none() {
            let typical = pricer.trips().to_vec();
            plan.test.gates = plan::gates(machine, &choice, &typical, |trips| {
                pricer.resize(trips);
                // The root pays for cold caches, and a small nest that matters runs again and again.
                let inside = chosen.iter().filter(|&id| graph.find(*id) != graph.find(*root));
                let new = inside.filter_map(|&id| pricer.price(graph, id)).sum::<Price>().cycles + machine.test_cycles;
                new < lifted.after_llvm(&pricer, original - 1).cycles * (1.0 - machine.least_gain / 2.0)
            });
        }
        Ok(Improvement { plan, term: choice.spell(choice.code), saving: before - after })
    }
}

impl Lifted<'_> {
    /// The price of the first nodes of the original. The last one is its root.
    fn after_llvm(&self, pricer: &Pricer<'_>, count: usize) -> Price {
        ids(0..count).filter_map(|id| pricer.after_llvm(&self.graph, id)).sum()
    }

    fn no_gain(&self, stop: Stop) -> Refusal {
        match (self.theory.space.nest.ordered, self.theory.met_dependence) {
            (Some(reason), _) => reason,
            _ if matches!(stop, Stop::NodeLimit | Stop::StepLimit) => "no cheaper order was found within its budget",
            (None, true) => "no order that keeps its dependences is cheaper",
            (None, false) => "no rule gives a cheaper form",
        }
    }
}

fn ids(range: Range<usize>) -> impl Iterator<Item = Id> {
    range.map(Id::from)
}
