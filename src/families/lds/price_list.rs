//! The table `lds` of the cost model. `costs/lds.toml` explains each entry.

use serde::Deserialize;

use crate::gpu::occupancy::ComputeUnit;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    #[serde(flatten)]
    pub unit: ComputeUnit,
}
