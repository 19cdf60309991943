//! The search for one nest's best schedule.

use std::ops::Range;

use egg::Id;
use eqopt_extract::Tree;

use super::account::summary;
use super::budget::{Allowance, steps_per_node};
use super::codegen::plan::Plan;
use super::codegen::polyhedra::Polyhedra;
use super::codegen::runtime::Runtime;
use super::codegen::size_checks::{size_checks, team_sizes};
use super::cost::{Machine, Price, Pricer};
use super::force;
use super::model::Nest;
use super::refusal::{Failure, Reason, Refusal};
use super::schedule::{Dependences, Hardware, Schedule, ScheduleNode, Schedules, Specialty, StatementTable};
use super::study::{Study, forbidden};
use super::words::NestWords;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::CountedLoop;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::engine::context::Context;
use crate::engine::forced::ForcedSchedule;
use crate::engine::graph::Budget;
use crate::engine::structural::Search;
use crate::engine::terms::TermRules;
use crate::poly::isl::Isl;
use crate::report::{FunctionReport, Stop};

/// The isl operations that one nest may spend on its run-time test and on the final check.
pub const ISL_OPERATIONS: u32 = 1_000_000;
/// isl counts operations but not the size of their numbers, which the slopes of a nest's bounds multiply.
const MAX_STEEPNESS: u64 = 16;
/// Beside a register tile, a jammed loop that LLVM vectorizes is priced at about this share of what it takes.
const OPTIMISM: f64 = 0.6;
/// So where a register tile is within this factor of their bound, such loops seldom do better.
const NEAR_IDEAL: f64 = 3.5;
/// New code that is priced at this share of the original is no slower, even where the model is at its worst.
const SURE_SHARE: f64 = 0.65;
/// How many times more a nest must save `least-gain`, if its test may slow the rest of the module.
const EXPOSURE_MARGINS: i32 = 2;
const MODEST_BUFFER_BYTES: u64 = 1 << 16;
const BUDGET: Budget = Budget { nodes: 60_000, iterations: 48, steps: 20_000_000, rewrites: usize::MAX };

/// The search in one function.
pub struct NestSearch<'a> {
    pub rules: &'a TermRules<Schedules<'static>>,
    pub runtime: &'a Runtime,
    pub context: &'a Context<'a>,
    pub analyses: &'a FunctionAnalyses<'a>,
    pub machine: Machine,
    pub allowance: Allowance,
    pub report: FunctionReport,
    /// Of the last nest, for `explain`.
    pub study: Study,
}

/// A better schedule for a nest.
pub struct Improvement {
    pub plan: Plan,
    pub schedule: ForcedSchedule,
    /// What it changes and when it runs, in the source's words.
    pub summary: String,
    pub saving: f64,
}

/// What is known of a search before it starts.
struct Prospects {
    /// The prices to extract with.
    frugal: Machine,
    /// What it is worth.
    nodes: usize,
    /// The cost of the original. No schedule costs less than `ideal` that leaves its vectors to LLVM.
    before: f64,
    ideal: f64,
}

impl Prospects {
    fn unknown(frugal: Machine) -> Self {
        Self { frugal, nodes: BUDGET.nodes, before: 0.0, ideal: 0.0 }
    }
}

pub type Lifted<'a> = Search<'a, Schedules<'a>>;

impl NestSearch<'_> {
    /// `alternative` is what can be saved in another way, which a schedule must clearly beat.
    pub fn improve(&mut self, isl: &Isl, nest: &Nest, alternative: f64) -> Result<Improvement, Failure> {
        let (analyses, is_nested) = (self.analyses, nest.loops.len() > 1);
        require_gentle_bounds(nest)?;
        if is_nested && self.allowance.is_spent() {
            return Err(Reason::AllowanceSpent.into());
        }
        isl.refill();
        let polyhedra = Polyhedra::new(isl, analyses, nest)?;
        let (dependences, words) = ([Dependences::new(nest), Dependences::new(nest)], NestWords::new(analyses, nest));
        let (context, hardware) = (self.context, self.machine.hardware());
        // Without panels to make up for it, a buffer pays only while it stays in the cache.
        let modest = Hardware { buffer_bytes: hardware.buffer_bytes.min(MODEST_BUFFER_BYTES), ..hardware };
        let lift = |dependences, hardware| {
            let theory = Schedules::new(StatementTable::new(nest), dependences, &words, hardware);
            Search::lift(theory, vec![&analyses.function.name], context).ok_or(Reason::NoEffect)
        };
        let mut lifted = lift(&dependences[0], modest)?;
        lifted.theory.specialty = Specialty::of(nest, &dependences[0], &hardware);

        let outcome = self.prospects(&lifted, alternative).map_err(Failure::from).and_then(|prospects| {
            let stop = match lifted.theory.specialty {
                Some(_) => self.saturate_focused(&mut lifted, lift(&dependences[1], hardware)?, &prospects)?,
                None => self.saturate(&mut lifted, &prospects),
            };
            if lifted.graph.log.is_empty() {
                lifted.abandon();
                return Err(lifted.no_gain(stop).into());
            }
            self.choose(&prospects.frugal, &polyhedra, &lifted, stop, alternative)
        });
        self.allowance.spend(dependences.iter().map(|own| own.steps.get()).sum());
        if self.is_explained() {
            (self.study.original, self.study.forbidden) = (Some(self.original(&lifted)), forbidden(&lifted.theory));
        }
        outcome
    }

    fn prospects(&mut self, lifted: &Lifted<'_>, alternative: f64) -> Result<Prospects, Refusal> {
        let (Search { theory, graph, .. }, mut machine) = (lifted, self.machine.clone());
        let nest = theory.table.nest;
        if nest.loops.len() == 1 {
            return Ok(Prospects::unknown(machine));
        }
        let pricer = Pricer::new(&self.machine, self.analyses, theory);
        let is_constant = nest.loops.iter().all(|level| level.constant_trips.is_some());
        // LLVM turns such a nest into straight code, in whatever order suits it.
        if is_constant && pricer.instances() < machine.least_instances as f64 / 4.0 && self.runtime.tracer.is_none() {
            return Err(Reason::TooSmall.into());
        }
        let whole =
            ScheduleNode::added_as(graph, lifted.roots[0]).and_then(|root| graph.data(root.children()[0]).tile());
        let Some(whole) = whole.filter(|&whole| !theory.table.is_small(whole)) else {
            return Ok(Prospects::unknown(machine));
        };
        if nest.ordered.is_none() && ids(0..lifted.input_nodes).any(|id| pricer.is_versioned_on_stride(graph, id)) {
            return Err(Reason::VersionedOnStride.into());
        }
        let statements = ids(0..lifted.input_nodes)
            .filter(|&id| matches!(ScheduleNode::added_as(graph, id), Some(ScheduleNode::Statement)));
        let ideal = machine.cycle * pricer.ideal(whole, statements.filter_map(|id| graph.data(id).tile()));
        let before = machine.cost(lifted.after_llvm(&pricer, lifted.input_nodes));
        let steps = self.allowance.for_gain(&machine, (before - alternative) / ideal);
        let steps = steps.ok_or(nest.ordered.unwrap_or(Reason::NearlyIdeal.into()))?;
        // Without this, a nest of a billion cycles would take any amount of code for the smallest gain.
        machine.instruction += machine.instruction_share * ideal;
        Ok(Prospects { frugal: machine, nodes: BUDGET.nodes.min(steps / steps_per_node(nest)), before, ideal })
    }

    fn saturate(&mut self, lifted: &mut Lifted<'_>, prospects: &Prospects) -> Stop {
        let budget = self.context.options.budget(Budget { nodes: prospects.nodes, ..BUDGET });
        let saturation = lifted.saturate(self.rules, budget);
        let stop = saturation.stop;
        self.report.saturation.absorb(saturation);
        self.allowance.spend(lifted.graph.size() * steps_per_node(lifted.theory.table.nest));
        stop
    }

    /// Searches `focused` for the forms that suit the nest's specialty, and `general` only if something else might do
    /// better. Whichever has the cheaper term ends up in `general`.
    fn saturate_focused<'g>(
        &mut self,
        general: &mut Lifted<'g>,
        mut focused: Lifted<'g>,
        prospects: &Prospects,
    ) -> Result<Stop, Failure> {
        (focused.theory.specialty, focused.theory.is_focused) = (general.theory.specialty, true);
        let stop = self.saturate(&mut focused, prospects);
        let (cost, has_vectors) = self.cheapest(&focused)?;
        let is_enough = match focused.theory.specialty {
            Some(Specialty::Stencil) => self.machine.is_clear_gain(cost, prospects.before),
            _ => has_vectors && cost <= NEAR_IDEAL * prospects.ideal,
        };
        if !is_enough {
            let stop = self.saturate(general, prospects);
            let other = self.cheapest(general)?.0;
            let is_better = if has_vectors { cost * OPTIMISM < other } else { self.machine.is_clear_gain(cost, other) };
            if !is_better {
                return Ok(stop);
            }
        }
        *general = focused;
        Ok(stop)
    }

    /// The least cost, and whether the term that has it has vectors. A term uses no class twice, so it is a tree.
    fn cheapest(&self, lifted: &Lifted<'_>) -> Result<(f64, bool), Failure> {
        let (graph, pricer) = (&lifted.graph, Pricer::new(&self.machine, self.analyses, &lifted.theory));
        let cost = |id| self.machine.cost(pricer.price(graph, id).unwrap_or_default());
        let extracted = graph.extract(lifted.roots.clone(), &Tree, |id, _| Some(cost(id)));
        let nodes = extracted.map_err(|error| Failure::Error(error.into()))?.postorder(lifted.roots.clone());
        let has_vectors = nodes.iter().filter_map(|&id| graph.data(id).tile()).any(|tile| tile.lanes != 0);
        Ok((nodes.into_iter().map(cost).sum(), has_vectors))
    }

    /// `frugal` has the prices to extract with.
    fn choose(
        &mut self,
        frugal: &Machine,
        polyhedra: &Polyhedra<'_>,
        lifted: &Lifted<'_>,
        stop: Stop,
        alternative: f64,
    ) -> Result<Improvement, Failure> {
        let (Search { theory, graph, input_nodes: original, .. }, root, analyses) =
            (lifted, &lifted.roots[0], self.analyses);
        let machine = &self.machine;
        let pricer = Pricer::new(machine, analyses, theory);
        let price = |id, _: &_| Some(frugal.cost(pricer.price(graph, id).unwrap_or_default()));
        let extracted = lifted.extract(price).map_err(Failure::Error)?;
        let schedule = Schedule::new(graph, &theory.table, &extracted, *root);
        let chosen = extracted.postorder([*root]);
        if self.is_explained() && chosen.iter().any(|&id| usize::from(id) >= *original) {
            self.study.best = Some(self.proposal(theory, graph, &schedule, &chosen));
        }

        // LLVM would unroll a short loop too. Doing it first is harmless, unless there is a loop around it to upset.
        let is_outermost = analyses.loops().loops[theory.table.nest.loops[0].id].parent.is_none();
        let is_lone = is_outermost && schedule.keeps_order() && theory.table.is_small(schedule.tile(schedule.code));
        let before = machine.cost(match is_lone {
            true => ids(0..*original).filter_map(|id| pricer.price(graph, id)).sum(),
            false => lifted.after_llvm(&pricer, *original),
        });
        self.report.cost_before += before;
        let price: Price = chosen.iter().filter_map(|&id| pricer.price(graph, id)).sum();
        let mut after = machine.cost(price);
        if !machine.is_clear_gain(after, before - alternative) {
            return Err(lifted.no_gain(stop).into());
        }
        let mut plan = Plan::new(analyses, machine, self.runtime, polyhedra, theory.dependences, &schedule)?;
        self.allowance.spend_on_plan(price.instructions);
        after +=
            if plan.check.is_needed() { machine.cost(pricer.versioning(schedule.tile(schedule.code))) } else { 0.0 };
        let exposes = theory.table.nest.exposes_private_globals(analyses.module, analyses.function);
        let exposure = if exposes { (1.0 - machine.least_gain).powi(-EXPOSURE_MARGINS) } else { 1.0 };
        if !machine.is_clear_gain(after * exposure, before - alternative) {
            return Err(Reason::CheckTooCostly.into());
        }

        plan.team_sizes = team_sizes(&schedule, |tile| pricer.least_for_team(tile));
        // A trace is wanted for small sizes above all.
        if plan.is_reordered && self.runtime.tracer.is_none() {
            let short = machine.with_short_loops();
            let mut pricer = Pricer::new(&short, analyses, theory);
            let typical = pricer.trips().to_vec();
            let mut share = |trips: &[f64]| {
                pricer.resize(trips);
                // The root pays for cold caches, and a small nest that matters runs again and again.
                let inside = chosen.iter().filter(|&id| graph.find(*id) != graph.find(*root));
                let new = inside.filter_map(|&id| pricer.price(graph, id)).sum::<Price>().cycles + pricer.test_cycles();
                new / lifted.after_llvm(&pricer, original - 1).cycles
            };
            // The model is least sure of thin shapes, so there it must see a good part of the usual gain.
            let wanted = share(&typical).sqrt().max(SURE_SHARE).min(1.0 - machine.least_gain / 2.0);
            plan.check.size_checks = size_checks(machine, &schedule, &typical, wanted, share);
        }
        let summary = summary(theory.words, &schedule, &plan);
        Ok(Improvement { plan, schedule: force::spell(analyses, &schedule), summary, saving: before - after })
    }
}

impl Lifted<'_> {
    /// The price of the first nodes of the original. The last one is its root.
    pub fn after_llvm(&self, pricer: &Pricer<'_>, count: usize) -> Price {
        ids(0..count).filter_map(|id| pricer.after_llvm(&self.graph, id)).sum()
    }

    fn no_gain(&self, stop: Stop) -> Refusal {
        match (self.theory.table.nest.ordered, self.theory.obstacles.is_empty()) {
            (Some(refusal), _) => refusal,
            _ if matches!(stop, Stop::NodeLimit | Stop::StepLimit) => Reason::SearchOverBudget.into(),
            (None, true) => Reason::NoCheaperForm.into(),
            (None, false) => {
                let culprit = self.theory.obstacles.iter().find_map(|&flaw| self.theory.critic().lasting_culprit(flaw));
                Refusal { reason: Reason::NoCheaperLegalOrder, culprit }
            }
        }
    }
}

pub fn require_gentle_bounds(nest: &Nest) -> Result<(), Reason> {
    let is_gentle = nest.loops.iter().map(steepness).fold(1, u64::saturating_mul) <= MAX_STEEPNESS;
    if is_gentle { Ok(()) } else { Err(Reason::SteepBounds) }
}

/// The steepest slope in a bound that depends on an outer counter, or 1.
fn steepness(own: &CountedLoop) -> u64 {
    let is_slanted = |bound: &&Polynomial| bound.counters().any(|counter| Some(&counter) != own.path.last());
    let slanted = own.bounds().filter(is_slanted);
    let slopes = slanted.flat_map(|bound| bound.counters().filter_map(|counter| bound.slope(counter).as_constant()));
    slopes.map(i64::unsigned_abs).max().unwrap_or(1)
}

fn ids(range: Range<usize>) -> impl Iterator<Item = Id> {
    range.map(Id::from)
}
