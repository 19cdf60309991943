//! How many waves a frame leaves room for, as llc counts them: registers and dynamic LDS aside.

use crate::cost::Costs;
use crate::ir::Function;

/// What llc assumes of a kernel that states no bound.
const LARGEST_GROUP: u64 = 1024;

#[derive(Clone, Copy)]
pub struct Occupancy {
    pool: u64,
    simds: u64,
    waves_per_group: u64,
    pub most_waves: u64,
}

impl Occupancy {
    pub fn of(kernel: &Function, costs: &Costs) -> Self {
        let text = |name| kernel.attributes.function.text(name).unwrap_or_default();
        let has = |feature| text("target-features").split(',').any(|named| named == feature);
        let figure = |key| (costs.get(key) as u64).max(1);
        let group = text("amdgpu-flat-work-group-size").rsplit(',').next().and_then(|most| most.trim().parse().ok());
        let wave = if has("+wavefrontsize64") { 64 } else { figure("lds.wave-size") };
        let units = if has("+cumode") { 1 } else { figure("lds.units-per-pool") };
        Self {
            pool: figure("lds.unit-bytes").saturating_mul(units),
            simds: figure("lds.unit-simds").saturating_mul(units),
            waves_per_group: group.unwrap_or(LARGEST_GROUP).div_ceil(wave),
            most_waves: figure("lds.most-waves"),
        }
    }

    /// Waves on each SIMD.
    pub fn waves(self, frame: u64) -> u64 {
        let groups = self.pool / frame.max(1);
        groups.saturating_mul(self.waves_per_group).div_ceil(self.simds).clamp(1, self.most_waves)
    }
}
