//! The module plan: choices that several e-nodes share, such as an address or a callee's signature.
//!
//! The only candidates are e-nodes, and each names the decisions that it needs. A plan's price is
//! the cost extracted under it plus the price of the decisions that the extracted nodes need. The
//! search varies the set of *excluded* decisions, which extraction takes only where it has no other way.

use std::collections::BTreeSet;

use egg::{Analysis, Id, Language};
use eqopt_extract::{ExtractError, Extractor};
use rustc_hash::{FxHashMap, FxHashSet};

use super::extraction::Extracted;
use super::graph::Graph;

/// The budget of a search, in e-nodes handed to the extractor and steps of pricing: so many for each
/// root, within bounds. Past it, the best plan so far is kept.
const STEPS_PER_ROOT: usize = 1_000;
const LEAST_STEPS: usize = 100_000;
const MOST_STEPS: usize = 1_000_000;

/// How the search treats a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It never raises the price, so no plan is tried without it.
    Free,
    Priced,
    /// It competes with others for something, such as bytes.
    Scarce,
}

/// An e-node that can be lowered.
pub struct Candidate<D> {
    pub cost: f64,
    pub needs: Vec<D>,
}

/// What a family's shared decisions cost.
pub trait Pricing {
    /// Where not all scarce decisions can be had, the lesser are tried first.
    type Decision: Clone + Ord;

    fn kind(&self, decision: &Self::Decision) -> Kind;

    /// The price of taking all of `decisions`, or `None` if they cannot hold together.
    fn price(&self, decisions: &BTreeSet<Self::Decision>) -> Option<f64>;

    /// The work that pricing has done so far.
    fn steps(&self) -> usize;
}

#[derive(Clone)]
pub struct Plan<D> {
    /// For each root, the id under which its chosen node was added.
    pub nodes: Vec<Id>,
    /// The same for each operand of a chosen node, at any depth.
    pub operands: FxHashMap<Id, Id>,
    /// What the chosen nodes and their operands need.
    pub decisions: BTreeSet<D>,
    pub price: f64,
    /// Whether the search ended at its budget.
    pub cut_short: bool,
    /// Given these, [`extract`] repeats the choice.
    pub excluded: BTreeSet<D>,
    /// The part of the price that the decisions make.
    shared_price: Option<f64>,
}

/// The cheapest plan found, or `None` if none holds together. `candidates` has an entry for each id
/// of the graph, and they must cover every root.
pub fn choose<L: Language, N: Analysis<L>, P: Pricing>(
    graph: &Graph<L, N>,
    roots: &[Id],
    candidates: &[Option<Candidate<P::Decision>>],
    pricing: &P,
    extractor: &dyn Extractor,
) -> Result<Option<Plan<P::Decision>>, ExtractError> {
    let mut planner = Planner { graph, roots, candidates, pricing, extractor, steps: 0 };
    let mut best = planner.evaluate(BTreeSet::new())?;
    let free: BTreeSet<_> = best.decisions.iter().filter(|need| pricing.kind(need) == Kind::Free).cloned().collect();
    if free != best.decisions && pricing.price(&free) != best.shared_price {
        let frugal = planner.admit_scarce_decisions()?;
        best = planner.drop_decisions(if frugal.price < best.price { frugal } else { best })?;
        best.cut_short = planner.is_spent();
    }
    Ok(best.price.is_finite().then_some(best))
}

/// Extracts with a surcharge that makes a node with a `excluded` need the last resort.
pub fn extract<'g, L: Language, N: Analysis<L>, D: Ord>(
    graph: &'g Graph<L, N>,
    roots: &[Id],
    candidates: &[Option<Candidate<D>>],
    excluded: &BTreeSet<D>,
    extractor: &dyn Extractor,
) -> Result<Extracted<'g, L, N>, ExtractError> {
    let last_resort = 1.0 + candidates.iter().flatten().map(|candidate| candidate.cost).sum::<f64>();
    let mut extracted = graph.extract(roots.iter().copied(), extractor, |id, _| {
        let Candidate { cost, needs } = candidates[usize::from(id)].as_ref()?;
        Some(if needs.iter().any(|need| excluded.contains(need)) { cost + last_resort } else { *cost })
    })?;
    extracted.surcharge = last_resort;
    Ok(extracted)
}

struct Planner<'a, L: Language, N: Analysis<L>, P: Pricing> {
    graph: &'a Graph<L, N>,
    roots: &'a [Id],
    candidates: &'a [Option<Candidate<P::Decision>>],
    pricing: &'a P,
    extractor: &'a dyn Extractor,
    steps: usize,
}

impl<L: Language, N: Analysis<L>, P: Pricing> Planner<'_, L, N, P> {
    fn is_spent(&self) -> bool {
        self.steps + self.pricing.steps() > (STEPS_PER_ROOT * self.roots.len()).clamp(LEAST_STEPS, MOST_STEPS)
    }

    /// Starts without any scarce decision and lets them in by batches, halving a batch that does not pay.
    fn admit_scarce_decisions(&mut self) -> Result<Plan<P::Decision>, ExtractError> {
        let needs = self.candidates.iter().flatten().flat_map(|candidate| &candidate.needs);
        let scarce: BTreeSet<_> = needs.filter(|need| self.pricing.kind(need) == Kind::Scarce).cloned().collect();
        let mut best = self.evaluate(scarce.clone())?;
        let scarce = Vec::from_iter(scarce);
        let mut batches = vec![&scarce[..]];
        while let Some(batch) = batches.pop().filter(|_| !self.is_spent()) {
            let mut excluded = best.excluded.clone();
            excluded.retain(|decision| batch.binary_search(decision).is_err());
            let plan = self.evaluate(excluded)?;
            if plan.price <= best.price && plan.price.is_finite() {
                best = plan;
            } else if batch.len() > 1 {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([second, first]);
            }
        }
        Ok(best)
    }

    /// Extraction does not see what decisions cost, so each is tried without.
    fn drop_decisions(&mut self, mut best: Plan<P::Decision>) -> Result<Plan<P::Decision>, ExtractError> {
        for decision in best.decisions.clone() {
            if !self.is_spent() && self.pricing.kind(&decision) != Kind::Free && best.decisions.contains(&decision) {
                let plan = self.evaluate(best.excluded.iter().cloned().chain([decision]).collect())?;
                if plan.price < best.price {
                    best = plan;
                }
            }
        }
        Ok(best)
    }

    fn evaluate(&mut self, excluded: BTreeSet<P::Decision>) -> Result<Plan<P::Decision>, ExtractError> {
        let candidate = |id: Id| self.candidates[usize::from(id)].as_ref();
        let extracted = extract(self.graph, self.roots, self.candidates, &excluded, self.extractor)?;
        let (mut pending, mut seen) = (self.roots.to_vec(), FxHashSet::default());
        let (mut cost, mut decisions, mut operands) = (0.0, BTreeSet::new(), FxHashMap::default());
        while let Some(class) = pending.pop() {
            let (id, node) = extracted.node(class);
            if let Some(chosen) = candidate(id).filter(|_| seen.insert(id)) {
                cost += chosen.cost;
                decisions.extend(chosen.needs.iter().cloned());
                pending.extend(node.children());
                operands.extend(node.children().iter().map(|&operand| (operand, extracted.node(operand).0)));
            }
        }
        self.steps += self.graph.size();
        let shared_price = self.pricing.price(&decisions);
        let price = cost + shared_price.unwrap_or(f64::INFINITY);
        let nodes = self.roots.iter().map(|&root| extracted.node(root).0).collect();
        Ok(Plan { nodes, operands, decisions, price, cut_short: false, excluded, shared_price })
    }
}
