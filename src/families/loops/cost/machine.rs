//! The figures of `costs/loops.toml`, which explains them.

use crate::cost::Costs;
use crate::ir::Function;

#[derive(Clone)]
pub struct Machine {
    pub assumed_extent: f64,
    pub least_gain: f64,
    pub least_instances: i64,
    pub least_inner_trips: i64,
    pub buffer_bytes: u64,
    pub cycle: f64,
    pub instruction: f64,
    pub loop_instructions: f64,
    pub test_cycles: f64,
    pub loop_entry: f64,
    /// Loads, stores, arithmetic and all operations.
    pub per_cycle: [f64; 4],
    pub float_latency: f64,
    pub divide_operations: f64,
    pub call_operations: f64,
    pub vector_bytes: f64,
    pub registers: f64,
    pub address_registers: f64,
    pub line_bytes: f64,
    pub run_lines: f64,
    pub run_bytes: f64,
    /// Each level's usable bytes, and the cycles that it takes to bring a line into it.
    pub caches: [(f64, f64); 3],
}

impl Machine {
    pub fn new(costs: &Costs) -> Self {
        let get = |key: &str| costs.get(&format!("loops.{key}"));
        let divisor = |key: &str| get(key).max(f64::from(f32::EPSILON));
        Self {
            assumed_extent: get("assumed-extent").max(1.0),
            least_gain: get("least-gain"),
            least_instances: get("least-instances") as i64,
            least_inner_trips: get("least-inner-trips") as i64,
            buffer_bytes: get("buffer-bytes") as u64,
            cycle: get("cycle"),
            instruction: get("instruction"),
            loop_instructions: get("loop-instructions"),
            test_cycles: get("run-time-test"),
            loop_entry: get("loop-entry"),
            per_cycle: ["loads", "stores", "arithmetic", "operations"]
                .map(|kind| divisor(&format!("{kind}-per-cycle"))),
            float_latency: get("float-latency"),
            divide_operations: get("divide-operations"),
            call_operations: get("call-operations"),
            vector_bytes: get("vector-bytes"),
            registers: get("registers"),
            address_registers: get("address-registers"),
            line_bytes: divisor("line-bytes"),
            run_lines: get("run-lines"),
            run_bytes: get("run-bytes"),
            caches: [1, 2, 3].map(|level| (get(&format!("l{level}-bytes")), get(&format!("l{level}-miss")))),
        }
    }

    /// With the instruction set that a function is compiled for.
    pub fn running(&self, function: &Function) -> Self {
        let features = function.attributes.function.text("target-features").unwrap_or_default();
        let factor = |wanted| if features.split(',').any(|feature| feature == wanted) { 2.0 } else { 1.0 };
        let (vector_bytes, registers) = (self.vector_bytes * factor("+avx"), self.registers * factor("+avx512vl"));
        Self { vector_bytes, registers, ..self.clone() }
    }
}
