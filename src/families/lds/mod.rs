//! The `lds` family: where an AMDGPU shared variable lies, and how code finds it.
//!
//! A global in the local data share (LDS) stands for one instance in each kernel that reaches it.
//! The rules offer ways for a kernel to keep the instance and for a function to find it, the module
//! plan picks among them, and a packer lays out the frames. Each kernel is left with one variable,
//! its frame, which llc must not add to. So any obstacle leaves all of LDS as it was.

mod boundary;
mod check;
mod choose;
mod contract;
mod exposure;
mod frame;
mod lower;
mod obstacles;
mod price_list;
mod prices;
mod program;
mod report;
mod storage;
mod theory;

use rayon::prelude::*;

use crate::analysis::calls::graph::is_kernel;
use crate::engine::context::Context;
use crate::engine::family::Family;
use crate::engine::terms::TermRules;
use crate::engine::{fault, structural};
use crate::error::Error;
use crate::gpu::SHARED_SPACE;
use crate::ir::{Module, Target};
use crate::report::{Note, Round};
use price_list::PriceList;
use program::{Cluster, Program};
use theory::LdsTerms;

pub const FAMILY: Family = Family {
    name: "lds",
    operators: TermRules::<LdsTerms<'_>>::operators,
    concerns: has_lds,
    new: || structural::rewriter::<LdsTerms<'_>>(run),
};

fn has_lds(module: &Module) -> bool {
    Target::of_module(module) == Target::AmdGpu && module.globals.iter().any(|global| global.space == SHARED_SPACE)
}

fn run(rules: &TermRules<LdsTerms<'_>>, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
    let left_alone = |why: String| {
        Ok(Round { notes: vec![Note::on_module(format!("LDS is left alone: {why}")).missed(true)], ..Round::default() })
    };
    let list: PriceList = context.costs.table(FAMILY.name);
    if let Some(why) = obstacles::find(module, context.options, &list) {
        return left_alone(why);
    }
    if context.reserved.iter().any(|&id| is_kernel(&module[id])) {
        return left_alone("LLVM is still to decide the mode of an OpenMP kernel, and may bring its own".to_owned());
    }
    let input = module.clone();
    let program = Program::new(&input);
    if let Some(why) = boundary::find(&program) {
        return left_alone(why);
    }
    let clusters = program.clusters();
    let choose = |cluster: &Cluster| {
        let kernel = cluster.contents.keys().next().map_or("", |&kernel| &input[kernel].name);
        fault::within(format_args!("function `{kernel}`"), || choose::choose(&program, cluster, rules, &list, context))
    };
    let outcomes: Vec<_> = clusters.par_iter().map(choose).collect();
    let mut plans = match outcomes.into_iter().collect::<Result<Result<Vec<_>, _>, _>>()? {
        Ok(plans) if plans.is_empty() => return Ok(Round::default()),
        Ok(plans) => plans,
        Err(why) => return left_alone(why),
    };
    lower::lower(module, &program, &plans);
    let claims = plans.iter_mut().flat_map(|plan| std::mem::take(&mut plan.claims)).collect();
    check::check(&program, module, &claims).map_err(|why| Error::Internal(format!("wrong LDS layout: {why}")))?;
    Ok(report::round(&program, module, &list, &clusters, plans))
}
