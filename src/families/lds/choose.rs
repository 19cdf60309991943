//! Choosing a form for each site of a cluster: its e-graph, and what the module plan needs to know.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use egg::Id;

use super::pack::{self, Frames, Tie};
use super::program::{Cluster, Program, Site, Variable};
use super::theory::{Addresses, Atom, Form, Meaning, UNLOWERED};
use crate::cost::Costs;
use crate::egraph::Budget;
use crate::egraph::terms::{Term, TermGraph, TermRules};
use crate::error::Error;
use crate::families::Context;
use crate::ir::FuncId;
use crate::plan::{self, Candidate, Pricing};
use crate::report::{Saturation, Stop};

/// A site has only a few terms, so the graph needs no limit on its size.
const BUDGET: Budget = Budget { nodes: usize::MAX, iterations: 8, steps: usize::MAX, rewrites: usize::MAX };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    /// All the kernels that run the function keep the variable at one address. Their number comes
    /// first, so that the most widely shared variables are tried first.
    CommonAddress(Reverse<usize>, Variable, FuncId),
    /// The kernel supplies its id.
    KernelId(FuncId),
    /// The function takes the variable's address as a parameter.
    Parameter(FuncId, Variable),
    /// Other modules may call the function, so a copy of it gets the parameters.
    Clone(FuncId),
}

/// All that lowering needs to know of a cluster.
pub struct Choice {
    pub forms: BTreeMap<Site, Form>,
    pub decisions: BTreeSet<Decision>,
    pub frames: Frames,
    pub price: f64,
    /// For comparison, the price if every function that several kernels share used a table.
    pub price_with_tables: f64,
    pub saturation: Saturation,
}

/// The inner error says why the cluster cannot be lowered.
pub fn choose(
    program: &Program<'_>,
    cluster: &Cluster,
    rules: &TermRules<Addresses<'_>>,
    context: &Context<'_>,
) -> Result<Result<Choice, String>, Error> {
    let prices = Prices { program, cluster, costs: context.costs, least: pack::pack(cluster, &[]) };
    if let Some((&kernel, frame)) = prices.least.iter().find(|(_, frame)| frame.size > prices.limit()) {
        let (name, size, limit) = (&program.module[kernel].name, frame.size, prices.limit());
        return Ok(Err(format!("`{name}` needs {size} bytes, and the limit is {limit}")));
    }

    let (mut theory, mut graph) = (Addresses(program), TermGraph::new());
    let lift = |site: &Site| {
        let variable = graph.add(&mut theory, Term::Atom(Atom::Variable(site.variable)))?;
        let function = graph.add(&mut theory, Term::Atom(Atom::Function(site.function)))?;
        graph.add(&mut theory, Term::apply(UNLOWERED, &[variable, function]))
    };
    let roots: Vec<Id> = cluster.sites.iter().filter_map(lift).collect();
    let mut saturation = graph.saturate(&mut theory, rules, &Budget { rewrites: context.max_rewrites(), ..BUDGET });

    let lowered =
        |id: Id| if let &Meaning::Address(site, Some(form)) = graph.data(id) { Some((site, form)) } else { None };
    let ids = || (0..graph.size()).map(Id::from);
    let covered: BTreeSet<Site> = ids().filter_map(lowered).map(|(site, _)| site).collect();
    if let Some(site) = cluster.sites.iter().find(|site| !covered.contains(site)) {
        let (function, variable) = (&program.module[site.function].name, program.name(site.variable));
        return Ok(Err(format!("no rule gives `{function}` a way to find {variable}")));
    }
    let candidate = |id: Id| match *graph.data(id) {
        Meaning::Atom(_) => Some(Candidate { cost: 0.0, needs: Vec::new() }),
        Meaning::Address(site, form) => form.map(|form| prices.candidate(site, form)),
    };
    let candidates: Vec<_> = ids().map(candidate).collect();
    let Some(plan) = plan::choose(&graph, &roots, &candidates, &prices, &*context.options.extractor)? else {
        return Ok(Err(format!("with the forms that the rules offer, a frame exceeds {} bytes", prices.limit())));
    };
    if plan.cut_short {
        saturation.stop = saturation.stop.max(Stop::StepLimit);
    }
    Ok(Ok(Choice {
        forms: plan.nodes.iter().copied().filter_map(lowered).collect(),
        frames: prices.frames(&plan.decisions),
        decisions: plan.decisions,
        price: plan.price,
        price_with_tables: prices.with_tables(),
        saturation,
    }))
}

struct Prices<'a> {
    program: &'a Program<'a>,
    cluster: &'a Cluster,
    costs: &'a Costs,
    /// Each frame when nothing ties it to another.
    least: Frames,
}

impl Prices<'_> {
    fn limit(&self) -> u64 {
        (self.costs.get("lds.frame-limit") as u64).min(i32::MAX as u64)
    }

    fn candidate(&self, Site { function, variable }: Site, form: Form) -> Candidate<Decision> {
        let kernels = self.program.kernels(function);
        let needs = match form {
            Form::Fixed if kernels.len() == 1 => Vec::new(),
            Form::Fixed => vec![Decision::CommonAddress(Reverse(kernels.len()), variable, function)],
            Form::Table => kernels.iter().copied().map(Decision::KernelId).collect(),
            Form::Argument => {
                let chain = self.program.call_chain(function);
                let exported = chain.iter().filter(|&&id| !self.program.module[id].linkage.is_local());
                let parameters = chain.iter().map(|&id| Decision::Parameter(id, variable));
                parameters.chain(exported.copied().map(Decision::Clone)).collect()
            }
        };
        Candidate { cost: self.costs.get(&format!("lds.{}", form.name())), needs }
    }

    fn frames(&self, decisions: &BTreeSet<Decision>) -> Frames {
        let tie = |decision: &Decision| match *decision {
            Decision::CommonAddress(_, variable, function) => {
                Some(Tie { variable, kernels: self.program.kernels(function) })
            }
            _ => None,
        };
        let ties: Vec<_> = decisions.iter().filter_map(tie).collect();
        if ties.is_empty() { self.least.clone() } else { pack::pack(self.cluster, &ties) }
    }

    fn with_tables(&self) -> f64 {
        let form = |site: Site| if self.program.kernels(site.function).len() == 1 { Form::Fixed } else { Form::Table };
        let candidates: Vec<_> = self.cluster.sites.iter().map(|&site| self.candidate(site, form(site))).collect();
        let decisions = candidates.iter().flat_map(|candidate| candidate.needs.iter().copied()).collect();
        candidates.iter().map(|candidate| candidate.cost).sum::<f64>() + self.price(&decisions).unwrap_or_default()
    }
}

impl Pricing for Prices<'_> {
    type Decision = Decision;

    fn is_scarce(&self, decision: &Decision) -> bool {
        matches!(decision, Decision::CommonAddress(..))
    }

    fn price(&self, decisions: &BTreeSet<Decision>) -> Option<f64> {
        let mut growth = 0;
        for (kernel, frame) in self.frames(decisions) {
            if frame.size > self.limit() {
                return None;
            }
            growth += frame.size.saturating_sub(self.least[&kernel].size);
        }
        let times = |key: &str, count: usize| self.costs.get(key) * count as f64;
        let own = |decision: &Decision| match *decision {
            Decision::CommonAddress(..) => 0.0,
            Decision::KernelId(_) => self.costs.get("lds.kernel-id"),
            Decision::Parameter(id, _) => times("lds.passed-address", self.program.calls.sites(id).len()),
            Decision::Clone(id) => times("lds.cloned-instruction", self.program.module[id].instructions().count()),
        };
        Some(times("lds.frame-growth", growth as usize) + decisions.iter().map(own).sum::<f64>())
    }
}
