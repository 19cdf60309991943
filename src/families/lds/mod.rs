//! The `lds` family: how code finds an AMDGPU shared variable.
//!
//! A global in the local data share (LDS) stands for one instance in each kernel that reaches it.
//! The rules offer ways for a function to find the instance, the module plan picks among them, and
//! a packer lays out the frames. llc takes a module either wholly lowered or not at all, so any
//! obstacle leaves all of LDS as it was.

mod check;
mod choose;
mod lower;
mod obstacles;
mod pack;
mod program;
mod theory;
mod usage;

use std::sync::Arc;

use rayon::prelude::*;

use super::{Context, Family};
use crate::cost::Target;
use crate::egraph::terms::TermRules;
use crate::error::Error;
use crate::ir::Module;
use crate::report::{FunctionReport, Note, Round};
use crate::rules::{Fault, Rule};
use choose::Choice;
use program::{Program, Variable};
use theory::Addresses;

/// The address space of LDS.
const SPACE: u32 = 3;

// The words of the contract with llc.
const ADDRESS: &str = "absolute_symbol";
const FRAME_SIZE: &str = "amdgpu-lds-size";
/// Both the intrinsic that reads a kernel's id and the metadata that sets it.
const KERNEL_ID: &str = "llvm.amdgcn.lds.kernel.id";
const NO_KERNEL_ID: &str = "amdgpu-no-lds-kernel-id";

pub struct Lds {
    rules: TermRules<Addresses<'static>>,
}

impl Lds {
    pub fn new() -> Self {
        Self { rules: TermRules::new() }
    }
}

impl Family for Lds {
    fn name(&self) -> &'static str {
        "lds"
    }

    fn operators(&self) -> Vec<&'static str> {
        TermRules::<Addresses>::operators()
    }

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        self.rules.add(rule)
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        if Target::of_module(module) != Target::AmdGpu || !module.globals.iter().any(|global| global.space == SPACE) {
            return Ok(Round::default());
        }
        let left_alone = |why: String| {
            Ok(Round { notes: vec![Note::on_module(format!("LDS is left alone: {why}"))], ..Round::default() })
        };
        if let Some(why) = obstacles::find(module, context.options) {
            return left_alone(why);
        }
        let input = module.clone();
        let program = Program::new(&input);
        let clusters = program.clusters();
        let outcomes: Vec<_> =
            clusters.par_iter().map(|cluster| choose::choose(&program, cluster, &self.rules, context)).collect();
        let choices = match outcomes.into_iter().collect::<Result<Result<Vec<_>, _>, _>>()? {
            Ok(choices) if choices.is_empty() => return Ok(Round::default()),
            Ok(choices) => choices,
            Err(why) => return left_alone(why),
        };
        lower::lower(module, &program, &choices);
        check::check(&program, module, &Default::default())
            .map_err(|why| Error::Internal(format!("wrong LDS layout: {why}")))?;
        Ok(account(&program, module, choices))
    }
}

/// The kernels of a cluster share one e-graph and one price, which are reported with the first.
fn account(program: &Program<'_>, output: &Module, choices: Vec<Choice>) -> Round {
    let input = program.module;
    let mut reports: std::collections::BTreeMap<_, _> = (input.definitions())
        .filter(|&(id, _)| !Arc::ptr_eq(&input.functions[id], &output.functions[id]))
        .map(|(id, function)| (id, FunctionReport { changed: true, ..FunctionReport::new(function) }))
        .collect();
    let mut notes = Vec::new();
    for choice in choices {
        if let Some(report) = choice.frames.keys().next().and_then(|first| reports.get_mut(first)) {
            (report.cost_before, report.cost_after) = (choice.price_with_tables, choice.price);
            report.saturation = choice.saturation;
        }
        for (&kernel, frame) in &choice.frames {
            let mut places = Vec::from_iter(&frame.places);
            places.sort_by_key(|(_, place)| place.address);
            let describe = |(&variable, place): (&Variable, &pack::Place)| {
                format!("{} at {}", program.name(variable), place.address)
            };
            let map = places.into_iter().map(describe).collect::<Vec<_>>().join(", ");
            notes.push(Note::in_function(&input[kernel], 0, format!("LDS frame of {} bytes: {map}", frame.size)));
        }
    }
    Round { functions: reports.into_values().collect(), notes, ..Round::default() }
}
