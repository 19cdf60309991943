//! The ways in which a kernel may keep a variable in fewer bytes, from its [`Usage`].

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

use super::program::{Cluster, Extent, Program, Variable};
use crate::gpu::pack::Sharing;
use crate::gpu::usage::Usage;
use crate::ir::{FuncId, InstId};

/// A variable in one kernel's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableInstance {
    pub kernel: FuncId,
    pub variable: Variable,
}

/// What is legal for an instance.
#[derive(Default, PartialEq)]
pub struct StorageOptions {
    /// If it can be dropped, the writes that go with it.
    pub dead_writes: Option<Vec<(FuncId, InstId)>>,
    /// If it can be trimmed, the bytes that stay.
    pub touched: Option<Range<u64>>,
    pub sharing: Sharing,
}

/// An instance that can only be kept whole and alone is not listed.
pub type OptionsByInstance = BTreeMap<VariableInstance, StorageOptions>;

pub fn options(program: &Program<'_>, cluster: &Cluster) -> OptionsByInstance {
    cluster.contents.par_iter().flat_map_iter(|(&kernel, contents)| in_kernel(program, kernel, contents)).collect()
}

fn in_kernel(
    program: &Program<'_>,
    kernel: FuncId,
    contents: &BTreeMap<Variable, Extent>,
) -> Vec<(VariableInstance, StorageOptions)> {
    let usage = Usage::new(program.module, program.reach(kernel), kernel);
    let variables = contents.iter().filter(|&(&variable, _)| variable != Variable::Dynamic);
    let sharing = usage.sharing(variables.map(|(&variable, extent)| (variable, extent.size)));
    // A write goes from a function that only this kernel runs, or else from a copy.
    let can_go = |&(function, _): &(FuncId, InstId)| {
        !program.module[function].is_optnone()
            && !program.is_open(function)
            && (program.kernels(function).len() == 1 || program.is_called_directly(function))
    };
    let options = |(variable, sharing): (Variable, Sharing)| {
        let can_drop = usage.is_unread(variable) && usage.writes(variable).iter().all(can_go);
        let dead_writes = can_drop.then(|| usage.writes(variable).to_vec());
        let touched = usage.touched(variable).filter(|bytes| !bytes.is_empty());
        (VariableInstance { kernel, variable }, StorageOptions { dead_writes, touched, sharing })
    };
    sharing.into_iter().map(options).filter(|(_, options)| *options != StorageOptions::default()).collect()
}
