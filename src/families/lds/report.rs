//! What the user is told: each kernel's frame, or why one cannot fit.

use std::collections::BTreeMap;

use super::choose::ClusterPlan;
use super::frame::{Cell, Frame};
use super::price_list::PriceList;
use super::program::{Cluster, Program, Variable};
use crate::error::{Error, FrameOverflow, ReachedVariable};
use crate::ir::{FuncId, Module};
use crate::report::{FrameEntry, FrameReport, FunctionReport, Note, Round};

/// The kernels of a cluster share one e-graph and one price, which are reported with the first.
pub fn round(
    program: &Program<'_>,
    output: &Module,
    list: &PriceList,
    clusters: &[Cluster],
    plans: Vec<ClusterPlan>,
) -> Round {
    let input = program.module;
    let mut reports: BTreeMap<_, _> = (input.definitions())
        .filter(|&(id, _)| output.has_changed(id, &input.functions.raw))
        .map(|(id, function)| (id, FunctionReport { changed: true, ..FunctionReport::new(function) }))
        .collect();
    let mut round = Round::default();
    for (cluster, plan) in clusters.iter().zip(plans) {
        if let Some(report) = plan.frames.keys().next().and_then(|first| reports.get_mut(first)) {
            (report.cost_before, report.cost_after) = (plan.plain_price, plan.price);
            report.saturation = plan.saturation;
        }
        for (&kernel, frame) in &plan.frames {
            let reached = cluster.contents[&kernel].keys().copied();
            let dropped = reached.filter(|&variable| frame.place(variable).is_none());
            let report = FrameReport {
                kernel: input[kernel].name.clone(),
                bytes: frame.size,
                occupancy: list.unit.occupancy(&input[kernel]).waves(frame.size),
                map: map(program, frame),
                dropped: dropped.map(|variable| Cell::Variable(variable).label(program)).collect(),
            };
            round.notes.push(Note::in_function(&input[kernel], None, report.to_string()));
            round.frames.push(report);
        }
    }
    Round { functions: reports.into_values().collect(), ..round }
}

fn map(program: &Program<'_>, frame: &Frame) -> Vec<FrameEntry> {
    let mut overlays: BTreeMap<Cell, Vec<String>> = BTreeMap::new();
    for (cell, other) in frame.overlays() {
        overlays.entry(cell).or_default().push(other.label(program));
    }
    let entries = frame.by_address().into_iter().map(|(cell, place)| FrameEntry {
        variable: cell.label(program),
        address: place.bytes.start,
        bytes: place.size(),
        overlays: overlays.remove(&cell).unwrap_or_default(),
    });
    entries.collect()
}

/// `frame` is the least that the rules allow.
pub fn overflow(program: &Program<'_>, cluster: &Cluster, kernel: FuncId, frame: &Frame, limit: u64) -> Error {
    let (mut variables, reach) = (BTreeMap::new(), program.reach(kernel));
    for &site in cluster.sites.iter().filter(|site| site.variable != Variable::Dynamic) {
        let Some(place) = frame.place(site.variable).filter(|_| program.kernels_of(site).contains(&kernel)) else {
            continue;
        };
        let name = Cell::Variable(site.variable).label(program);
        let entry = variables.entry(site.variable);
        let entry = entry.or_insert(ReachedVariable { name, bytes: place.size(), calls: Vec::new() });
        let callees = reach.path_to(site.function).into_iter().filter(|&id| id != kernel);
        entry.calls.push([kernel].into_iter().chain(callees).map(|id| program.module[id].name.clone()).collect());
    }
    let mut variables = Vec::from_iter(variables.into_values());
    variables.sort_by_key(|variable| std::cmp::Reverse(variable.bytes));
    let kernel = program.module[kernel].name.clone();
    Error::FrameOverflow(Box::new(FrameOverflow { kernel, bytes: frame.size, limit, variables }))
}
