//! The figures of `costs/loops.toml`, which explains them.

use super::super::nest::Refusal;
use super::Price;
use crate::cost::Costs;
use crate::ir::{Function, Module};

/// Sums of costs stay finite under any cost file.
const MAX_COST: f64 = 1e300;

/// The 64-bit processors with caches. Each multiplies to 128 bits without a library, as the run-time test does.
const ARCHITECTURES: [&str; 9] =
    ["x86_64", "amd64", "aarch64", "arm64", "powerpc64", "ppc64", "s390x", "loongarch64", "riscv64"];

#[derive(Clone)]
pub struct Machine {
    pub assumed_extent: f64,
    pub least_gain: f64,
    pub least_instances: i64,
    pub least_inner_trips: i64,
    pub break_even_trips: i64,
    pub buffer_bytes: u64,
    pub stack_bytes: u64,
    pub gain_steps: f64,
    pub function_steps: f64,
    pub module_steps: f64,
    pub instruction_steps: f64,
    pub instruction_share: f64,
    /// Vectors can load and store under a mask.
    pub has_masks: bool,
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
            break_even_trips: get("break-even-trips") as i64,
            stack_bytes: get("stack-bytes") as u64,
            gain_steps: get("gain-steps"),
            function_steps: get("function-steps"),
            module_steps: get("module-steps"),
            instruction_steps: get("instruction-steps"),
            instruction_share: get("instruction-share"),
            has_masks: false,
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
    pub fn running(&self, module: &Module, function: &Function) -> Result<Self, Refusal> {
        let (attributes, triple) = (&function.attributes.function, module.triple.as_str());
        let has = |wanted| attributes.text("target-features").unwrap_or_default().split(',').any(|own| own == wanted);
        let is_known = triple.is_empty() || ARCHITECTURES.iter().any(|name| triple.starts_with(name));
        let multiplies = !triple.starts_with("riscv64") || has("+m") || has("+zmmul");
        if self.least_gain >= 1.0 {
            return Err("the cost model asks for no change to loops, as it does on a GPU");
        } else if !(is_known && multiplies && module.layout.pointer(0).bits == 64) {
            return Err("the cost model does not describe its processor");
        }
        let factor = |wanted| if has(wanted) { 2.0 } else { 1.0 };
        let has_vectors = !(has("-sse2") || has("-neon") || attributes.has("noimplicitfloat"));
        Ok(Self {
            vector_bytes: if has_vectors { self.vector_bytes * factor("+avx") } else { 0.0 },
            registers: self.registers * factor("+avx512vl"),
            has_masks: has("+avx") || has("+sve"),
            ..self.clone()
        })
    }

    pub fn cost(&self, price: Price) -> f64 {
        (self.cycle * price.cycles + self.instruction * price.instructions).min(MAX_COST)
    }

    pub fn is_clear_gain(&self, after: f64, before: f64) -> bool {
        after < before * (1.0 - self.least_gain)
    }
}
