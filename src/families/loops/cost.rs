//! The price of a node: core cycles, memory cycles and code size, for all of its executions.
//!
//! A price depends only on the node and on its operands' classes, so prices add up under any extractor.
//! The estimates take coordinate `d` for a statement's `d`th counter.

use std::collections::BTreeMap;

use super::nest::{Access, Facts, Nest, Statement};
use super::terms::{Node, Schedules, WHOLE, Work};
use crate::cost::Costs;
use crate::egraph::terms::TermGraph;
use crate::ir::{Op, Type};

/// The figures of `costs/loops.toml`, which explains them.
pub struct Machine {
    pub assumed_extent: f64,
    pub least_gain: f64,
    cycle: f64,
    instruction: f64,
    loop_instructions: f64,
    test_cycles: f64,
    loop_entry: f64,
    /// Loads, stores, arithmetic and all operations.
    per_cycle: [f64; 4],
    float_latency: f64,
    call_operations: f64,
    vector_bytes: f64,
    line_bytes: f64,
    /// Each level's usable bytes, and the cycles that it takes to bring a line into it.
    caches: [(f64, f64); 3],
}

impl Machine {
    pub fn new(costs: &Costs) -> Self {
        let get = |key: &str| costs.get(&format!("loops.{key}"));
        let divisor = |key: &str| get(key).max(f64::from(f32::EPSILON));
        Self {
            assumed_extent: get("assumed-extent").max(1.0),
            least_gain: get("least-gain"),
            cycle: get("cycle"),
            instruction: get("instruction"),
            loop_instructions: get("loop-instructions"),
            test_cycles: get("run-time-test"),
            loop_entry: get("loop-entry"),
            per_cycle: ["loads", "stores", "arithmetic", "operations"]
                .map(|kind| divisor(&format!("{kind}-per-cycle"))),
            float_latency: get("float-latency"),
            call_operations: get("call-operations"),
            vector_bytes: get("vector-bytes"),
            line_bytes: divisor("line-bytes"),
            caches: [1, 2, 3].map(|level| (get(&format!("l{level}-bytes")), get(&format!("l{level}-miss")))),
        }
    }
}

pub struct Pricer<'a> {
    pub machine: &'a Machine,
    pub facts: &'a Facts<'a>,
    pub nest: &'a Nest,
}

impl Pricer<'_> {
    pub fn price(&self, graph: &TermGraph<Schedules<'_, '_>>, work: &Work, node: Node) -> f64 {
        let machine = self.machine;
        let (cycles, instructions) = match node {
            Node::Statement => (0.0, self.size(work)),
            Node::Seq(first, second) => {
                let part = |part: &Work| {
                    let core = if part.is_point() && !work.is_point() { self.throughput(part) } else { 0.0 };
                    self.executions(part) * (core + self.misses(work, part, part))
                };
                (part(graph.data(first)) + part(graph.data(second)), 0.0)
            }
            Node::Loop { coordinate, body, unrolled, .. } => {
                let body = graph.data(body);
                let (entries, iterations) = (self.executions(work), self.executions(body));
                let memory = entries * self.misses(work, body, work);
                let (entry, iteration) = match (body.is_point(), unrolled) {
                    (true, false) => self.innermost(body, coordinate, iterations / entries),
                    (false, false) => (machine.loop_entry, 0.0),
                    (true, true) => (0.0, self.throughput(body).max(self.recurrence(body, coordinate).unwrap_or(0.0))),
                    (false, true) => (0.0, 0.0),
                };
                // As if the body were fully unrolled too, so that a loop around a long loop stays a loop.
                let copies = || (iterations / entries - 1.0).max(0.0) * self.size(body) * self.instances(body);
                let growth = if unrolled { copies() } else { machine.loop_instructions };
                (memory + entries * entry + iterations * iteration, growth)
            }
        };
        machine.cycle * cycles + machine.instruction * instructions
    }

    /// The price of a run-time test and of keeping the original beside the new code.
    pub fn versioning(&self, work: &Work) -> f64 {
        self.machine.cycle * self.machine.test_cycles + self.machine.instruction * self.size(work)
    }

    fn statements<'w>(&'w self, work: &'w Work) -> impl Iterator<Item = &'w Statement> {
        work.statements.iter().map(|placed| &self.nest.statements[placed.statement])
    }

    fn size(&self, work: &Work) -> f64 {
        let needed = self.statements(work).flat_map(|statement| &statement.needed);
        let addresses: usize = self.statements(work).map(|statement| statement.accesses.len()).sum();
        (addresses + needed.map(|&id| 1 + self.facts.function[id].arguments().len()).sum::<usize>()) as f64
    }

    /// Each level around a statement, with the number of its iterations in one block.
    fn extents(&self, work: &Work, statement: &Statement) -> impl Iterator<Item = (usize, f64)> {
        self.nest.path(statement.scope).iter().zip(work.block).map(|(&level, size)| {
            let trips = self.nest.levels[level].trips;
            (level, if size == WHOLE { trips } else { trips.min(size as f64) })
        })
    }

    /// The number of blocks.
    fn executions(&self, work: &Work) -> f64 {
        let blocks = |(level, extent): (usize, f64)| (self.nest.levels[level].trips / extent).ceil();
        self.statements(work).map(|statement| self.extents(work, statement).map(blocks).product()).fold(1.0, f64::max)
    }

    /// The most instances of one statement in a block.
    fn instances(&self, work: &Work) -> f64 {
        let count = |statement| self.extents(work, statement).map(|(_, extent)| extent).product();
        self.statements(work).map(count).fold(1.0, f64::max)
    }

    fn stride(&self, access: &Access, level: usize) -> f64 {
        self.nest.estimate(&access.address.value.slope(level))
    }

    /// The cycles for one instance of each statement, if nothing waits.
    fn throughput(&self, work: &Work) -> f64 {
        let mut counts = [0u32; 4];
        for &id in self.statements(work).flat_map(|statement| &statement.needed) {
            counts[match self.facts.function[id].op {
                Op::Load(_) => 0,
                Op::Store(_) => 1,
                Op::Call(_) => 3,
                _ => 2,
            }] += 1;
        }
        let [loads, stores, arithmetic, calls] = counts.map(f64::from);
        let arithmetic = arithmetic + calls * self.machine.call_operations;
        let uses = [loads, stores, arithmetic, loads + stores + arithmetic];
        uses.iter().zip(self.machine.per_cycle).map(|(count, rate)| count / rate).fold(0.0, f64::max)
    }

    /// The accesses of `work`, each with the level that a coordinate stands for in its statement.
    fn along<'w>(&'w self, work: &'w Work, coordinate: usize) -> impl Iterator<Item = (&'w Access, usize)> {
        self.statements(work).flat_map(move |statement| {
            let level = self.nest.path(statement.scope)[coordinate];
            statement.accesses.values().map(move |access| (access, level))
        })
    }

    /// If iterations along a coordinate seem to wait for one another, the cycles that each then takes.
    fn recurrence(&self, body: &Work, coordinate: usize) -> Option<f64> {
        let function = self.facts.function;
        let feeds = |(store, level): (&Access, usize), (load, _): (&Access, usize)| {
            let gap = store.address.value.plus(-1, &load.address.value).filter(|gap| gap.counters().next().is_none());
            let (gap, stride) = (gap.map(|gap| self.nest.estimate(&gap)), self.stride(store, level));
            let is_near = |gap: f64| gap == stride || gap == 2.0 * stride;
            store.writes && !load.writes && store.address.base == load.address.base && gap.is_some_and(is_near)
        };
        let in_memory =
            self.along(body, coordinate).any(|store| self.along(body, coordinate).any(|load| feeds(store, load)));
        let outputs = || self.statements(body).flat_map(|statement| &statement.outputs);
        let in_cell =
            self.statements(body).flat_map(Statement::reads).any(|read| outputs().any(|&(cell, _)| cell == read));
        let mut needed = self.statements(body).flat_map(|statement| &statement.needed);
        let is_float = needed.any(|&id| matches!(function[id].ty, Type::Float(_)));
        (in_memory || in_cell).then_some(if is_float { self.machine.float_latency } else { 1.0 })
    }

    /// The cycles to enter an innermost loop, and for each iteration.
    fn innermost(&self, body: &Work, coordinate: usize, trips: f64) -> (f64, f64) {
        let accesses =
            || self.along(body, coordinate).map(|(access, level)| (access, self.stride(access, level).abs()));
        let recurrence = self.recurrence(body, coordinate);
        let widest = accesses().map(|(access, _)| access.bytes).max().unwrap_or(8) as f64;
        let lanes = (self.machine.vector_bytes / widest).max(1.0);
        let vectorises = recurrence.is_none()
            && self.nest.ordered.is_none()
            && trips >= lanes
            && accesses().all(|(access, stride)| stride == 0.0 || stride == access.bytes as f64);
        let hoisted = accesses().filter(|&(access, stride)| stride == 0.0 && !access.writes).count() as f64;
        let iteration = self.throughput(body).max(recurrence.unwrap_or(1.0)) / if vectorises { lanes } else { 1.0 };
        (self.machine.loop_entry + hoisted, iteration)
    }

    /// The cycles to bring `moved` into each cache that `part` is the largest piece of `whole` to fit.
    fn misses(&self, whole: &Work, part: &Work, moved: &Work) -> f64 {
        let [outer, inner, lines] = [whole, part, moved].map(|work| self.footprint(work));
        let fits = |lines: f64, bytes: f64| lines * self.machine.line_bytes <= bytes;
        let caches = self.machine.caches.iter();
        let crossed = caches.filter(|&&(bytes, _)| fits(inner, bytes) && (whole.is_whole() || !fits(outer, bytes)));
        crossed.map(|(_, miss)| miss * lines).sum()
    }

    /// The cache lines that one block touches.
    fn footprint(&self, work: &Work) -> f64 {
        let line = self.machine.line_bytes;
        // Accesses that move together, as in a stencil, share their lines.
        let mut streams = BTreeMap::new();
        for statement in self.statements(work) {
            for access in statement.accesses.values() {
                let walk = |(level, extent): (usize, f64)| (self.stride(access, level).abs() as u64, extent as u64);
                let mut walks: Vec<_> = self
                    .extents(work, statement)
                    .map(walk)
                    .filter(|&(stride, extent)| stride > 0 && extent > 1)
                    .collect();
                walks.sort_unstable();
                let (mut run, mut runs) = (access.bytes as f64, 1.0);
                for (stride, extent) in walks.iter().map(|&(stride, extent)| (stride as f64, extent as f64)) {
                    if stride <= run.max(line) {
                        run += stride * (extent - 1.0);
                    } else {
                        runs *= extent;
                    }
                }
                streams.insert((access.address.base, walks), runs * (run / line).ceil());
            }
        }
        streams.values().sum()
    }
}
