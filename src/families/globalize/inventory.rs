//! All that is known of a module's variables. It borrows nothing, so it can guide the edits.

use std::collections::{BTreeMap, BTreeSet};

use super::analysis::device::DeviceModule;
use super::analysis::escape::{Escapes, Hop};
use super::analysis::kernels::Kernels;
use super::analysis::variable::Variables;
use super::analysis::{allocas, gather};
use super::spmd::advice::Advice;
use super::spmd::hazards::Hazards;
use super::spmd::lone::lone_regions;
use crate::analysis::memory::points_to::Place;
use crate::engine::context::Context;
use crate::ir::{FuncId, Module};

pub struct Inventory {
    pub variables: Variables,
    pub kernels: Kernels,
    pub hazards: Hazards,
    /// The allocas that stay although their address goes out of sight, each with a path.
    pub doubtful: BTreeMap<Place, Vec<Hop>>,
    /// The regions that a main thread may run alone.
    pub lone: Vec<Place>,
}

/// The steps that make new sites and may still be taken. Each is taken once, and then all is decided anew.
#[derive(Clone, Copy)]
pub struct Pending {
    pub allocas: bool,
    pub copies: bool,
}

impl Pending {
    pub fn all(context: &Context<'_>) -> Self {
        Self { allocas: true, copies: context.options.only_functions.is_empty() }
    }
}

impl Inventory {
    pub fn take(device: DeviceModule<'_>, context: &Context<'_>, advice: &Advice, pending: Pending) -> Self {
        let escapes = Escapes::new(&device);
        let escaping = allocas::escaping(&device, &escapes);
        let movable = if pending.allocas { &escaping } else { &BTreeSet::new() };
        let mut variables = gather::variables(&device, &escapes, selected(device.module, context), movable);
        for variable in &mut variables {
            variable.can_be_cloned &= pending.copies;
        }
        let hazards = Hazards::predict(&device, advice, &mut variables);
        gather::add_live_ranges(&device, &mut variables);
        let doubtful = allocas::doubtful(&device, &escapes, &escaping);
        let mut lone = lone_regions(&device);
        lone.retain(|region| context.selects(device.module, region.function));
        Self { variables, kernels: device.kernels, hazards, doubtful, lone }
    }
}

/// The definitions that this round may edit.
pub fn selected(module: &Module, context: &Context<'_>) -> impl Iterator<Item = FuncId> {
    module.definitions().map(|(id, _)| id).filter(|&id| context.selects(module, id))
}
