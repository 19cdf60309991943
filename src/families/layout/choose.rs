//! Pricing the terms of one kernel, and reading off the plan.

use egg::Id;

use super::array::Array;
use super::barriers::{self, Barrier};
use super::cost::room::Resize;
use super::cost::{Estimate, Model};
use super::kernel::Kernel;
use super::mapping::Mapping;
use super::owners::{Cell, Owners};
use super::theory::{Choices, Layout, Meaning};
use crate::engine::context::Context;
use crate::engine::graph::Budget;
use crate::engine::plan::Candidate;
use crate::engine::structural::Search;
use crate::engine::terms::TermRules;
use crate::error::Error;
use crate::report::FunctionReport;

const BUDGET: Budget = Budget { nodes: 20_000, iterations: 6, steps: 20_000_000, rewrites: usize::MAX };
/// Each layout prices every access of its array in every trace. This bounds the nodes times those accesses.
const MOST_WORK: usize = 600_000;
/// An array's gain is measured against at least this share of all the kernel's arrays. Any change disturbs the
/// allocation of registers, which a minor array is not worth.
const LEAST_SHARE: f64 = 0.2;

#[derive(Clone)]
pub enum Home {
    Banks(Mapping),
    Registers(Vec<Cell>),
}

/// What becomes of one array.
pub struct Verdict {
    pub home: Home,
    /// One for each likely launch.
    pub before: Vec<Estimate>,
    /// Empty for registers.
    pub after: Vec<Estimate>,
}

pub struct Choice {
    /// By array.
    pub verdicts: Vec<Verdict>,
    pub skipped: Vec<Barrier>,
    pub report: FunctionReport,
}

impl Home {
    pub fn is_declared(&self) -> bool {
        matches!(self, Self::Banks(mapping) if mapping.steps.is_empty())
    }
}

/// `None` for a kernel without arrays and barriers.
pub fn choose<'k>(
    kernel: &'k Kernel<'k>,
    arrays: &'k [Array],
    model: &'k Model<'k>,
    rules: &TermRules<Choices<'_>>,
    context: &Context<'_>,
) -> Result<Option<Choice>, Error> {
    let mut owners = Owners::new(kernel);
    let barriers = barriers::find(kernel, arrays, &mut owners);
    if arrays.is_empty() && barriers.is_empty() {
        return Ok(None);
    }
    let theory = Choices::new(kernel, arrays, &barriers, model, owners);
    let search = Search::lift(theory, vec![&kernel.function().name], context);
    let mut search = search.ok_or_else(|| Error::Internal("a declared layout was refused".to_owned()))?;
    let work = arrays.iter().map(|array| array.sites.len()).fold(1, usize::max) * model.traces.len();
    let saturation =
        search.saturate(rules, Budget { nodes: BUDGET.nodes.min(search.input_nodes + MOST_WORK / work), ..BUDGET });

    let (choices, meaning) = (&search.theory, |id: Id| *search.graph.data(id));
    let pricer = Pricer { arrays, model, choices };
    let candidates = Vec::from_iter((0..search.graph.size()).map(|id| pricer.candidate(meaning(id.into()))));
    let plan = search.plan(&candidates, &model.room)?;
    let chosen = plan.map_or(search.roots.clone(), |plan| plan.nodes);
    let cost =
        |nodes: &[Id]| nodes.iter().filter_map(|&id| candidates[usize::from(id)].as_ref()).map(|one| one.cost).sum();

    let (mut verdicts, mut skipped) = (Vec::new(), Vec::new());
    for &node in &chosen {
        let before = |array| choices.declared(array).estimates.clone();
        match meaning(node) {
            Meaning::InBanks(layout) => {
                let Layout { array, mapping, estimates } = choices.layouts[layout].clone();
                verdicts.push(Verdict { home: Home::Banks(mapping), before: before(array), after: estimates });
            }
            Meaning::InRegisters(array) => {
                let home = Home::Registers(choices.cells[array].clone().unwrap_or_default());
                verdicts.push(Verdict { home, before: before(array), after: Vec::new() });
            }
            Meaning::Skipped(barrier) => skipped.push(barriers[barrier]),
            _ => {}
        }
    }
    let report = FunctionReport {
        changed: chosen != search.roots,
        cost_before: cost(&search.roots),
        cost_after: cost(&chosen),
        saturation,
        ..FunctionReport::new(kernel.function())
    };
    Ok(Some(Choice { verdicts, skipped, report }))
}

struct Pricer<'a> {
    arrays: &'a [Array],
    model: &'a Model<'a>,
    choices: &'a Choices<'a>,
}

impl Pricer<'_> {
    fn candidate(&self, meaning: Meaning) -> Option<Candidate<Resize>> {
        let (cost, resize) = match meaning {
            Meaning::InBanks(layout) => self.in_banks(&self.choices.layouts[layout])?,
            Meaning::InRegisters(array) => self.in_registers(array)?,
            Meaning::Waited(_) => (self.model.prices.barrier, None),
            _ => (0.0, None),
        };
        Some(Candidate { cost, needs: resize.into_iter().collect() })
    }

    fn in_banks(&self, layout: &Layout) -> Option<(f64, Option<Resize>)> {
        let (Model { prices, room, traces, .. }, array) = (self.model, &self.arrays[layout.array]);
        let (declared, is_changed) = (self.choices.declared(layout.array), !layout.mapping.steps.is_empty());
        let resize = (is_changed && !array.is_dynamic()).then(|| Resize::new(array, layout.mapping.size));
        let bytes = resize.map_or(array.size.into(), |resize| resize.bytes);
        let price = self.model.mean_price(&layout.estimates)
            + prices.byte * bytes as f64
            + prices.occupancy * room.lost_occupancy(resize);
        if !is_changed {
            return Some((price, None));
        }
        let loses = declared.estimates.iter().zip(&layout.estimates).zip(traces).any(|((old, new), trace)| {
            new.all_cycles() > old.all_cycles()
                || self.model.price(new, trace) > self.model.price(old, trace)
                || new.arithmetic.addresses > old.arithmetic.addresses + prices.most_addresses as usize
        });
        // Under the most usual launch, since a gain under a rare one would change kernels that it does not help.
        let gains = layout.estimates[0].all_cycles() < declared.estimates[0].all_cycles()
            || room.lost_occupancy(resize) < room.lost_occupancy(None);
        let of_array = |array| self.model.mean_price(&self.choices.declared(array).estimates);
        let all: f64 = (0..self.arrays.len()).map(of_array).sum();
        let doubt = prices.least_gain * of_array(layout.array).max(LEAST_SHARE * all);
        (gains && !loses).then_some((price + doubt, resize))
    }

    fn in_registers(&self, index: usize) -> Option<(f64, Option<Resize>)> {
        let (Model { prices, room, .. }, array) = (self.model, &self.arrays[index]);
        let words =
            self.choices.cells[index].iter().flatten().map(|cell| f64::from(cell.bytes.div_ceil(4))).sum::<f64>();
        let resize = (!array.is_dynamic()).then(|| Resize::new(array, 0));
        let price = prices.register * words + prices.occupancy * room.lost_occupancy(resize);
        (0.0 < words && words <= prices.most_registers).then_some((price, resize))
    }
}
