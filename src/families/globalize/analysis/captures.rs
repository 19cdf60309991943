//! The variables that leave their thread only as read-only captures, and that fit into the slots of their regions.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::device::DeviceModule;
pub use super::read_only::Capture;
use super::read_only::CaptureFinder;
use super::runtime::{KERNEL_START, RuntimeCall, Threads, slot_bytes};
use crate::analysis::calls::graph::CallSite;
use crate::analysis::memory::points_to::Place;

/// The most slots that the runtime passes to a region.
const MAX_SLOTS: u64 = 32;
/// The most slots for one variable. Every thread holds a copy in registers.
const MAX_VARIABLE_SLOTS: u64 = 16;

/// By site, all regions that capture it.
pub fn read_only_captures(device: &DeviceModule<'_>) -> BTreeMap<Place, Vec<Capture>> {
    let mut found = BTreeMap::new();
    if may_guard_stores(device) {
        return found;
    }
    let DeviceModule { module, runtime, flow, .. } = device;
    let mut finder = CaptureFinder::new(device);
    let mut added_slots = FxHashMap::<Place, u64>::default();
    for site in BTreeSet::from_iter(flow.objects().filter_map(|(_, object)| object.as_local())) {
        let Some(RuntimeCall::Allocate { size }) = runtime.classify(&module[site]) else { continue };
        let Some(bytes) = size.as_int().and_then(|size| u64::try_from(size).ok()) else { continue };
        let slots @ 1..=MAX_VARIABLE_SLOTS = bytes.div_ceil(slot_bytes(module)) else { continue };
        let Some(captures) = finder.captures(site).filter(|captures| !captures.is_empty()) else { continue };
        let mut has_room = true;
        for capture in captures.iter().filter(|_| slots > 1) {
            let added = added_slots.entry(capture.region).or_default();
            *added += slots - 1;
            let region = runtime.region_of(&module[capture.region]);
            has_room &= region.is_some_and(|region| u64::from(region.slot_count) + *added <= MAX_SLOTS);
        }
        if has_room {
            found.insert(site, captures);
        }
    }
    found
}

/// Whether a kernel may be generic code that LLVM has made SPMD. One thread then stores for the
/// whole team, while each fills its own slots.
fn may_guard_stores(device: &DeviceModule<'_>) -> bool {
    let Some(start) = device.module.function_named(KERNEL_START) else { return false };
    device.direct_calls.sites(start).iter().any(|&CallSite { caller, inst }| {
        let call = device.runtime.classify(&device.module[caller][inst]);
        !matches!(call, Some(RuntimeCall::KernelStart(Threads::Main | Threads::All)))
    })
}
