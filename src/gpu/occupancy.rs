//! How many waves a frame leaves room for, as llc counts them: registers and dynamic shared memory aside.

use super::launch::max_group_size;
use crate::ir::Function;

/// What a processor offers the groups that run together. NVIDIA calls it a streaming multiprocessor.
#[derive(Clone, Copy)]
pub struct ComputeUnit {
    pub shared_bytes: u64,
    pub simds: u64,
    /// How many units pool their shared memory, unless a kernel has `+cumode`.
    pub per_pool: u64,
    /// Work-items in a wave.
    pub wave_size: u64,
    /// Waves on a SIMD.
    pub most_waves: u64,
}

#[derive(Clone, Copy)]
pub struct Occupancy {
    pool: u64,
    simds: u64,
    waves_per_group: u64,
    pub most_waves: u64,
}

impl Occupancy {
    /// No figure of `unit` may be 0.
    pub fn of(kernel: &Function, unit: ComputeUnit) -> Self {
        let features = kernel.attributes.function.text("target-features").unwrap_or_default();
        let has = |feature| features.split(',').any(|named| named == feature);
        let wave_size = if has("+wavefrontsize64") { 64 } else { unit.wave_size };
        let units = if has("+cumode") { 1 } else { unit.per_pool };
        Self {
            pool: unit.shared_bytes.saturating_mul(units),
            simds: unit.simds.saturating_mul(units),
            waves_per_group: u64::from(max_group_size(kernel)).div_ceil(wave_size),
            most_waves: unit.most_waves,
        }
    }

    /// Waves on each SIMD.
    pub fn waves(self, frame: u64) -> u64 {
        let groups = self.pool / frame.max(1);
        groups.saturating_mul(self.waves_per_group).div_ceil(self.simds).clamp(1, self.most_waves)
    }
}
