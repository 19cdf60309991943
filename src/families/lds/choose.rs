//! Choosing the forms of a cluster: its e-graph, and the module plan over it.

use std::collections::{BTreeMap, BTreeSet};

use egg::Id;

use super::check::Claims;
use super::frame::{Cell, Frames};
use super::price_list::PriceList;
use super::prices::{Decision, Prices};
use super::program::{Cluster, Program, Site};
use super::report;
use super::storage::{self, OptionsByInstance, VariableInstance};
use super::theory::{Form, LdsTerms, Meaning};
use crate::engine::context::Context;
use crate::engine::graph::Budget;
use crate::engine::plan::{Candidate, Kind, Pricing};
use crate::engine::structural::Search;
use crate::engine::terms::TermRules;
use crate::error::Error;
use crate::ir::{FuncId, InstId};
use crate::report::{Saturation, Stop};

/// A root has only a few terms, so the graph needs no limit on its size.
const BUDGET: Budget = Budget { nodes: usize::MAX, iterations: 8, steps: usize::MAX, rewrites: usize::MAX };

/// All that lowering needs to know of a cluster.
pub struct ClusterPlan {
    pub forms: BTreeMap<Site, Form>,
    pub frames: Frames,
    /// The writes to dropped variables, each after the kernel that must not run it.
    pub dead_writes: Vec<(FuncId, (FuncId, InstId))>,
    pub claims: BTreeMap<FuncId, Claims>,
    pub price: f64,
    /// For comparison, the price with every variable whole and a table in every function that kernels share.
    pub plain_price: f64,
    pub saturation: Saturation,
}

/// The inner error says why the cluster is left to llc.
pub fn choose(
    program: &Program<'_>,
    cluster: &Cluster,
    rules: &TermRules<LdsTerms<'_>>,
    list: &PriceList,
    context: &Context<'_>,
) -> Result<Result<ClusterPlan, String>, Error> {
    let storage_options = storage::options(program, cluster);
    let functions = cluster.sites.iter().map(|site| site.function).chain(cluster.contents.keys().copied());
    let names = functions.map(|id| program.module[id].name.as_str()).collect();
    let search = Search::lift(LdsTerms::new(program, cluster, &storage_options), names, context);
    let mut search = search.ok_or_else(|| Error::Internal("a cluster has no terms".to_owned()))?;
    let mut saturation = search.saturate(rules, BUDGET);

    let graph = &search.graph;
    let give_up = |reason: String| {
        search.abandon();
        Ok(Err(reason))
    };
    let lowered =
        |id: Id| if let &Meaning::Address(site, Some(form)) = graph.data(id) { Some((site, form)) } else { None };
    let ids = || (0..graph.size()).map(Id::from);
    let covered: BTreeSet<Site> = ids().filter_map(lowered).map(|(site, _)| site).collect();
    if let Some(site) = cluster.sites.iter().find(|site| !covered.contains(site)) {
        let (function, variable) = (&program.module[site.function].name, program.name(site.variable));
        return give_up(format!("no rule gives `{function}` a way to find {variable}"));
    }
    let prices = Prices::new(program, cluster, &storage_options, list);
    let candidate = |id: Id| match *graph.data(id) {
        Meaning::Atom | Meaning::Part { .. } => Some(Candidate { cost: 0.0, needs: Vec::new() }),
        Meaning::Address(site, form) => form.map(|form| prices.address(site, form)),
        Meaning::Storage(instance, storage) => Some(prices.storage(instance, storage)),
    };
    let candidates: Vec<_> = ids().map(candidate).collect();
    let Some(plan) = search.plan(&candidates, &prices)? else {
        let offered = candidates.iter().flatten().flat_map(|candidate| candidate.needs.iter().copied());
        let least = prices.frames(&offered.filter(|decision| prices.kind(decision) == Kind::Free).collect());
        return match least.iter().find(|(_, frame)| frame.size > prices.limit()) {
            Some((&kernel, frame)) => Err(report::overflow(program, cluster, kernel, frame, prices.limit())),
            None => give_up("with the forms that the rules offer, a frame or a pointer slot overflows".to_owned()),
        };
    };
    if plan.cut_short {
        saturation.stop = saturation.stop.max(Stop::StepLimit);
    }
    let mut dead_writes = Vec::new();
    for decision in &plan.decisions {
        if let Decision::Drop(instance) = decision {
            dead_writes
                .extend(storage_options[instance].dead_writes.iter().flatten().map(|&write| (instance.kernel, write)));
        }
    }
    let frames = prices.frames(&plan.decisions);
    Ok(Ok(ClusterPlan {
        forms: plan.nodes.iter().copied().filter_map(lowered).collect(),
        claims: claims(&plan.decisions, &storage_options, &frames),
        frames,
        dead_writes,
        price: plan.price,
        plain_price: prices.plain_price(),
        saturation,
    }))
}

/// What the checker is to allow. An overlay is claimed only if the facts permit it, so the packer is not trusted.
fn claims(
    decisions: &BTreeSet<Decision>,
    storage_options: &OptionsByInstance,
    frames: &Frames,
) -> BTreeMap<FuncId, Claims> {
    let mut claims: BTreeMap<FuncId, Claims> = BTreeMap::new();
    for &decision in decisions {
        match decision {
            Decision::Drop(VariableInstance { kernel, variable }) => {
                claims.entry(kernel).or_default().dropped.insert(variable);
            }
            Decision::Trim(instance @ VariableInstance { kernel, variable }) => {
                let touched = storage_options[&instance].touched.clone();
                claims.entry(kernel).or_default().trimmed.extend(touched.map(|bytes| (variable, bytes)));
            }
            _ => {}
        }
    }
    for (&kernel, frame) in frames {
        let sharing =
            |variable| storage_options.get(&VariableInstance { kernel, variable }).map(|options| options.sharing);
        let permitted = frame.overlays().into_iter().filter_map(|pair| {
            let (Cell::Variable(a), Cell::Variable(b)) = pair else { return None };
            sharing(a)?.allows(sharing(b)?).then_some((a, b))
        });
        claims.entry(kernel).or_default().overlays.extend(permitted);
    }
    claims
}
