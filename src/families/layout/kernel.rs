//! One kernel, as all the analyses of this family see it.

use std::cell::OnceCell;

use super::unavoidable::Unavoidable;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::calls::reach::Reach;
use crate::gpu::inlined::InlinedKernel;
use crate::gpu::launch::{ItemId, Launch};
use crate::gpu::usage::Usage;
use crate::gpu::usage::accesses::{self, Flow, Purpose};
use crate::ir::{FuncId, Function, Module, Target};

pub struct Kernel<'a> {
    pub module: &'a Module,
    pub id: FuncId,
    pub view: &'a InlinedKernel,
    /// That of `view`, which `analyses` are of too.
    pub body: &'a Function,
    pub analyses: FunctionAnalyses<'a>,
    pub launch: Launch,
    pub flow: Flow,
    pub unavoidable: Unavoidable,
    reach: &'a Reach,
    usage: OnceCell<Usage>,
}

impl<'a> Kernel<'a> {
    /// A `declared` shape that the IR rules out is ignored.
    pub fn new(
        module: &'a Module,
        id: FuncId,
        reach: &'a Reach,
        view: &'a InlinedKernel,
        declared: Option<ItemId>,
    ) -> Self {
        let (body, analyses) = (&view.body, FunctionAnalyses::new(module, &view.body));
        let mut launch = Launch::new(module, &module[id], body);
        if let Some(shape) = declared.filter(|&shape| launch.admits(shape)) {
            launch.declare(shape);
        }
        let flow = accesses::find(view, &analyses, Purpose::Remapping);
        let unavoidable = Unavoidable::find(&analyses, &flow);
        unavoidable.limit_ids(module, body, &mut launch);
        Self { module, id, view, body, analyses, launch, flow, unavoidable, reach, usage: OnceCell::new() }
    }

    pub fn function(&self) -> &'a Function {
        &self.module[self.id]
    }

    /// What the `lds` family will find, on the target that has it.
    pub fn usage(&self) -> Option<&Usage> {
        let usage = || self.usage.get_or_init(|| Usage::new(self.module, self.reach, self.id));
        self.is_on_amdgpu().then(usage)
    }

    pub fn is_on_amdgpu(&self) -> bool {
        Target::of_module(self.module) == Target::AmdGpu
    }
}
