//! What a layout costs one wave, from the address of each lane in traces of the likely launches.

mod arithmetic;
pub mod banks;
mod lanes;
mod launches;
pub mod prices;
pub mod requests;
pub mod room;
mod script;
mod shadow;
pub mod trace;

use super::array::Array;
use super::kernel::Kernel;
use super::mapping::Mapping;
use super::remap::Remapping;
use crate::cost::Costs;
use crate::gpu::occupancy::ComputeUnit;
use arithmetic::Arithmetic;
use banks::{Banks, Phase};
use prices::Prices;
use requests::Request;
use room::Room;
use script::Script;
use trace::{IDLE, Trace};

pub struct Model<'k> {
    kernel: &'k Kernel<'k>,
    arrays: &'k [Array],
    pub prices: Prices,
    pub banks: Banks,
    pub traces: Vec<Trace>,
    /// Whether an address depends on a guessed argument.
    pub has_parameters: bool,
    pub room: Room<'k>,
}

/// Of one array in one trace, for the whole group.
#[derive(Clone)]
pub struct Estimate {
    /// By site.
    pub cycles: Vec<f64>,
    /// The cycles if there were no conflict.
    pub least: f64,
    pub arithmetic: Arithmetic,
}

impl<'k> Model<'k> {
    pub fn new(kernel: &'k Kernel<'k>, arrays: &'k [Array], costs: &Costs) -> Self {
        let (prices, unit): (Prices, ComputeUnit) = (costs.table("layout"), costs.table("lds"));
        let wave_size = unit.wave_size(kernel.function()).min(64) as usize;
        let script = Script::new(kernel, arrays);
        let traces = launches::likely(&script, wave_size);
        let (banks, room) = (Banks::new(&prices, wave_size), Room::new(kernel, &unit, &traces));
        Self { kernel, arrays, prices, banks, traces, has_parameters: script.has_parameters, room }
    }

    /// One for each trace. `declared` are those of the array as it is, unless that is what is asked.
    pub fn estimate(&self, array: usize, mapping: &Mapping, declared: Option<&[Estimate]>) -> Vec<Estimate> {
        let mut remapping = Remapping::new(&self.arrays[array], mapping);
        let (batches, loops) = (requests::batches(&mut remapping), self.kernel.analyses.loops());
        let estimate = |(index, trace): (usize, &Trace)| {
            let (visits, mut least) = (&trace.visits[array], 0.0);
            let mut cycles = vec![0.0; visits.len()];
            for request in batches.iter().flat_map(|batch| &batch.requests) {
                let mut sum = 0.0;
                for (pattern, weight) in &visits[request.site].patterns {
                    for (_, depth) in self.serve(array, mapping, request, pattern) {
                        sum += weight * f64::from(depth);
                        least += weight * f64::from(if visits[request.site].depends_on_data { depth } else { 1 });
                    }
                }
                for &(site, bytes) in &request.shares {
                    cycles[site] += sum * f64::from(bytes) / f64::from(request.bytes);
                }
            }
            // Made-up data can show that a layout loses, but a gain on it is chance.
            for site in (0..visits.len()).filter(|&site| visits[site].depends_on_data) {
                cycles[site] = cycles[site].max(declared.map_or(0.0, |declared| declared[index].cycles[site]));
            }
            Estimate { cycles, least, arithmetic: arithmetic::count(&remapping, &batches, trace, loops, &self.prices) }
        };
        self.traces.iter().enumerate().map(estimate).collect()
    }

    /// The phases in which lanes of a wave take part, with the cycles of each.
    pub fn serve<'a>(
        &'a self,
        array: usize,
        mapping: &'a Mapping,
        request: &'a Request,
        pattern: &'a [u32],
    ) -> impl Iterator<Item = (&'a Phase, u32)> + 'a {
        let is_read = !self.arrays[array].sites[request.site].access.writes;
        let depth = move |phase: &'a Phase| {
            let offsets = phase.iter().filter_map(|&lane| pattern.get(lane)).filter(|&&offset| offset != IDLE);
            (phase, self.banks.cycles(offsets.map(|offset| mapping.apply(offset + request.skipped)), request.bytes))
        };
        self.banks.phases(request.bytes, is_read).iter().map(depth).filter(|&(_, depth)| depth > 0)
    }

    /// For one wave.
    pub fn price(&self, estimate: &Estimate, trace: &Trace) -> f64 {
        (self.prices.bank_cycle * estimate.all_cycles() + estimate.arithmetic.price) / trace.waves
    }

    /// Over the likely launches.
    pub fn mean_price(&self, estimates: &[Estimate]) -> f64 {
        let prices = estimates.iter().zip(&self.traces).map(|(estimate, trace)| self.price(estimate, trace));
        prices.sum::<f64>() / self.traces.len() as f64
    }
}

impl Estimate {
    pub fn all_cycles(&self) -> f64 {
        self.cycles.iter().sum()
    }

    pub fn has_conflicts(&self) -> bool {
        self.all_cycles() > self.least + 0.5
    }
}
