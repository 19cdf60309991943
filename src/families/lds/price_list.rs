//! The table `lds` of the cost model. `costs/lds.toml` explains each entry.

use serde::Deserialize;

use crate::gpu::occupancy::{ComputeUnit, Occupancy};
use crate::ir::Function;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct PriceList {
    pub fixed: f64,
    pub argument: f64,
    pub slot: f64,
    pub cloned: f64,
    pub table: f64,
    pub passed_address: f64,
    pub slot_store: f64,
    pub kernel_id: f64,
    pub cloned_instruction: f64,
    pub stored_byte: f64,
    pub overlaid_byte: f64,
    pub frame_byte: f64,
    pub lost_occupancy: f64,
    pub frame_growth: f64,
    pub least_saving: f64,
    pub frame_limit: f64,
    unit_bytes: f64,
    unit_simds: f64,
    units_per_pool: f64,
    wave_size: f64,
    most_waves: f64,
}

impl PriceList {
    pub fn occupancy(&self, kernel: &Function) -> Occupancy {
        let figure = |price: f64| (price as u64).max(1);
        let unit = ComputeUnit {
            shared_bytes: figure(self.unit_bytes),
            simds: figure(self.unit_simds),
            per_pool: figure(self.units_per_pool),
            wave_size: figure(self.wave_size),
            most_waves: figure(self.most_waves),
        };
        Occupancy::of(kernel, unit)
    }
}
