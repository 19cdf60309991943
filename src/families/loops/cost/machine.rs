//! The figures of `costs/loops.toml`, which explains them.

use serde::{Deserialize, Deserializer};

use super::Price;
use crate::cost::Costs;
use crate::families::loops::refusal::Reason;
use crate::families::loops::schedule::Hardware;
use crate::ir::{Function, Module};

/// Sums of costs stay finite under any cost file.
const MAX_COST: f64 = 1e300;
/// A cost file may set to zero what is divided by.
const LEAST_DIVISOR: f64 = f32::EPSILON as f64;

const MAX_VECTOR_BYTES: f64 = 256.0;

/// The 64-bit processors with caches. Each multiplies to 128 bits without a library, as the run-time test does.
const ARCHITECTURES: [&str; 9] =
    ["x86_64", "amd64", "aarch64", "arm64", "powerpc64", "ppc64", "s390x", "loongarch64", "riscv64"];

/// Those with 32-bit addresses, each with the feature without which its floating point is not the same in any order.
const NARROW_ARCHITECTURES: [(&str, &str); 6] =
    [("i386", "+sse2"), ("i486", "+sse2"), ("i586", "+sse2"), ("i686", "+sse2"), ("arm", "+vfp2"), ("thumb", "+vfp2")];

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Machine {
    pub assumed_extent: f64,
    pub least_gain: f64,
    #[serde(deserialize_with = "count")]
    pub least_instances: i64,
    #[serde(deserialize_with = "count")]
    pub least_inner_trips: i64,
    #[serde(deserialize_with = "count")]
    pub break_even_trips: i64,
    #[serde(deserialize_with = "bytes")]
    pub buffer_bytes: u64,
    #[serde(deserialize_with = "bytes")]
    pub stack_bytes: u64,
    pub gain_steps: f64,
    pub function_steps: f64,
    pub module_steps: f64,
    pub instruction_steps: f64,
    pub instruction_share: f64,
    /// Vectors can load and store under a mask.
    #[serde(skip)]
    pub has_masks: bool,
    /// Of the registers that our own vectors use, or 0 if there are none.
    #[serde(skip)]
    pub widest_bytes: f64,
    #[serde(skip)]
    maskable_bytes: Option<u64>,
    #[serde(skip)]
    pub has_threads: bool,
    pub threads: f64,
    pub thread_grain: f64,
    pub cycle: f64,
    pub instruction: f64,
    pub loop_instructions: f64,
    #[serde(rename = "run-time-test")]
    pub test_cycles: f64,
    pub loop_entry: f64,
    loads_per_cycle: f64,
    stores_per_cycle: f64,
    arithmetic_per_cycle: f64,
    wide_arithmetic_per_cycle: f64,
    operations_per_cycle: f64,
    pub float_latency: f64,
    pub divide_operations: f64,
    masked_store: f64,
    pub call_operations: f64,
    pub vector_bytes: f64,
    pub registers: f64,
    pub address_registers: f64,
    pub line_bytes: f64,
    pub run_lines: f64,
    pub run_bytes: f64,
    l1_bytes: f64,
    l1_miss: f64,
    l2_bytes: f64,
    l2_miss: f64,
    l3_bytes: f64,
    l3_miss: f64,
}

fn count<'de, D: Deserializer<'de>>(price: D) -> Result<i64, D::Error> {
    f64::deserialize(price).map(|price| price as i64)
}

fn bytes<'de, D: Deserializer<'de>>(price: D) -> Result<u64, D::Error> {
    f64::deserialize(price).map(|price| price as u64)
}

impl Machine {
    pub fn new(costs: &Costs) -> Self {
        let table: Self = costs.table("loops");
        Self { assumed_extent: table.assumed_extent.max(1.0), line_bytes: table.line_bytes.max(LEAST_DIVISOR), ..table }
    }

    /// Loads, stores, arithmetic, arithmetic on the widest vectors, and all operations.
    pub fn per_cycle(&self) -> [f64; 5] {
        [
            self.loads_per_cycle,
            self.stores_per_cycle,
            self.arithmetic_per_cycle,
            self.wide_arithmetic_per_cycle,
            self.operations_per_cycle,
        ]
        .map(|rate| rate.max(LEAST_DIVISOR))
    }

    /// Each level's usable bytes, and the cycles that it takes to bring a line into it.
    pub fn caches(&self) -> [(f64, f64); 3] {
        [(self.l1_bytes, self.l1_miss), (self.l2_bytes, self.l2_miss), (self.l3_bytes, self.l3_miss)]
    }

    /// With the instruction set that a function is compiled for.
    pub fn running(&self, module: &Module, function: &Function) -> Result<Self, Reason> {
        let (attributes, triple) = (&function.attributes.function, module.triple.as_str());
        let has = |wanted| attributes.text("target-features").unwrap_or_default().split(',').any(|own| own == wanted);
        let is_known = triple.is_empty() || ARCHITECTURES.iter().any(|name| triple.starts_with(name));
        let multiplies = !triple.starts_with("riscv64") || has("+m") || has("+zmmul");
        let is_wide = is_known && multiplies && module.layout.pointer(0).bits == 64;
        // There a 64-bit division is a call of the compiler's library, which freestanding code may lack.
        let is_narrow = NARROW_ARCHITECTURES.iter().any(|&(name, feature)| triple.starts_with(name) && has(feature))
            && !attributes.has("no-builtins");
        if self.least_gain >= 1.0 {
            return Err(Reason::NoChangeWanted);
        } else if !is_wide && !is_narrow {
            return Err(Reason::UnknownProcessor);
        }
        let factor = |wanted| if has(wanted) { 2.0 } else { 1.0 };
        let has_vectors = !(has("-sse2") || has("-neon") || attributes.has("noimplicitfloat"));
        let is_i386 = is_narrow && triple.starts_with('i');
        let is_x86 = is_i386 || ["x86_64", "amd64"].iter().any(|name| triple.starts_with(name));
        let has_wide = ["+avx512f", "+avx512vl", "+avx512bw", "+avx512dq"].into_iter().all(has);
        let available: f64 = if !has_vectors {
            0.0
        } else if has_wide {
            4.0
        } else {
            factor("+avx")
        };
        // LLVM keeps to 256 bits unless the user asks for more. We go by the user's wish alone.
        let wish = attributes
            .text("prefer-vector-width")
            .and_then(|bits| bits.parse::<u32>().ok())
            .filter(|&bits| is_x86 && bits >= 128)
            .map(|bits| (bits / 128) as f64);
        let [llvms, ours] =
            [wish.unwrap_or(2.0), wish.unwrap_or(4.0)].map(|most| self.vector_bytes * available.min(most));
        // The vector units of 32-bit ARM and of older PowerPCs flush small numbers to zero.
        let is_exact = is_x86 || ["aarch64", "arm64"].iter().any(|name| triple.starts_with(name));
        Ok(Self {
            widest_bytes: if is_exact && !has("+soft-float") { ours } else { 0.0 },
            maskable_bytes: if has_wide { Some(1) } else { has("+avx").then_some(4) },
            address_registers: self.address_registers * if is_i386 { 0.5 } else { 1.0 },
            vector_bytes: llvms,
            registers: self.registers * if is_i386 { 0.5 } else { factor("+avx512vl") },
            has_masks: has("+avx") || has("+sve"),
            ..self.clone()
        })
    }

    pub fn hardware(&self) -> Hardware {
        Hardware {
            vector_bytes: (self.widest_bytes.min(MAX_VECTOR_BYTES) as u64)
                .checked_ilog2()
                .map_or(0, |power| 1 << power),
            vector_registers: self.registers as u64,
            is_wider_than_llvm: self.widest_bytes > self.vector_bytes,
            maskable_bytes: self.maskable_bytes,
            has_slow_masked_stores: self.masked_store >= 1.0,
            cache_bytes: [self.l1_bytes as u64, self.l2_bytes as u64],
            buffer_bytes: self.buffer_bytes,
            has_threads: self.has_threads,
        }
    }

    /// With caches that hold everything, so that only the core's cycles are left of a price.
    pub fn without_misses(&self) -> Self {
        Self { l1_miss: 0.0, l2_miss: 0.0, l3_miss: 0.0, ..self.clone() }
    }

    /// Short loops of a fixed length are predicted well, and so cost less to enter.
    pub fn with_short_loops(&self) -> Self {
        Self { loop_entry: self.loop_entry / 3.0, ..self.clone() }
    }

    pub fn cost(&self, price: Price) -> f64 {
        (self.cycle * price.cycles + self.instruction * price.instructions).min(MAX_COST)
    }

    pub fn is_clear_gain(&self, after: f64, before: f64) -> bool {
        after < before * (1.0 - self.least_gain)
    }
}
