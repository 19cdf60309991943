//! How many waves a frame leaves room for, as llc counts them: registers and dynamic shared memory aside.

use serde::Deserialize;

use super::launch::max_group_size;
use crate::ir::Function;

/// What a processor offers the groups that run together. NVIDIA calls it a streaming multiprocessor.
/// `costs/lds.toml` explains each figure.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ComputeUnit {
    pub frame_limit: f64,
    unit_bytes: f64,
    unit_simds: f64,
    units_per_pool: f64,
    wave_size: f64,
    most_waves: f64,
    most_groups: f64,
    group_bytes: f64,
    granule_bytes: f64,
}

#[derive(Clone, Copy)]
pub struct Occupancy {
    pool: u64,
    simds: u64,
    group_bytes: u64,
    granule: u64,
    waves_per_group: u64,
    most_groups: u64,
    pub most_waves: u64,
}

impl ComputeUnit {
    pub fn wave_size(&self, kernel: &Function) -> u64 {
        if has_feature(kernel, "+wavefrontsize64") { 64 } else { positive(self.wave_size) }
    }

    /// For the largest group that `kernel` allows.
    pub fn occupancy(&self, kernel: &Function) -> Occupancy {
        self.occupancy_of_groups(kernel, max_group_size(kernel))
    }

    pub fn occupancy_of_groups(&self, kernel: &Function, group_size: u32) -> Occupancy {
        let units = if has_feature(kernel, "+cumode") { 1 } else { positive(self.units_per_pool) };
        Occupancy {
            pool: positive(self.unit_bytes).saturating_mul(units),
            simds: positive(self.unit_simds).saturating_mul(units),
            group_bytes: self.group_bytes as u64,
            granule: positive(self.granule_bytes),
            waves_per_group: u64::from(group_size).div_ceil(self.wave_size(kernel)),
            most_groups: positive(self.most_groups),
            most_waves: positive(self.most_waves),
        }
    }
}

impl Occupancy {
    /// Waves on each SIMD.
    pub fn waves(self, frame: u64) -> u64 {
        self.groups_of(frame + self.group_bytes)
            .saturating_mul(self.waves_per_group)
            .div_ceil(self.simds)
            .clamp(1, self.most_waves)
    }

    /// The groups that run together. llc overlooks that memory is given in granules, and one group less need not
    /// show in its [`waves`](Self::waves).
    pub fn groups(self, frame: u64) -> u64 {
        self.groups_of((frame + self.group_bytes).next_multiple_of(self.granule))
    }

    fn groups_of(self, bytes: u64) -> u64 {
        let by_waves = self.most_waves.saturating_mul(self.simds).div_ceil(self.waves_per_group);
        by_waves.min(self.most_groups).min(self.pool / bytes.max(1))
    }
}

fn positive(figure: f64) -> u64 {
    (figure as u64).max(1)
}

fn has_feature(kernel: &Function, feature: &str) -> bool {
    let features = kernel.attributes.function.text("target-features").unwrap_or_default();
    features.split(',').any(|named| named == feature)
}
