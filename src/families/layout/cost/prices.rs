//! The table `layout` of the cost model. `costs/layout.toml` explains each figure.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Prices {
    pub bank_cycle: f64,
    pub instruction: f64,
    pub division_instructions: f64,
    pub register: f64,
    pub byte: f64,
    pub occupancy: f64,
    pub barrier: f64,
    pub least_gain: f64,
    pub most_registers: f64,
    pub most_addresses: f64,
    pub banks: f64,
    pub lanes_4: f64,
    pub lanes_8: f64,
    pub lanes_16: f64,
    pub scattered_read_16: f64,
    pub accesses_per_instruction: f64,
}
