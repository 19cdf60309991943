//! The launches that a kernel is likely to get: those under which its indexing makes the most sense.

use std::collections::BTreeSet;

use super::lanes::Guess;
use super::script::Script;
use super::trace::Trace;
use crate::gpu::launch::{ItemId, MAX_GROUP};

/// A launch whose misfit is within this of the least is as likely.
const MARGIN: f64 = 0.25;
const MOST_LIKELY: usize = 6;
/// The operations on single lanes, after which no less usual launch is tried.
const MOST_STEPS: usize = 6_000_000;
const USUAL_SIZE: f64 = 256.0;
const LEAST_SIZE: u32 = 16;

/// At least one, and the most usual first.
pub fn likely(script: &Script<'_>, wave_size: usize) -> Vec<Trace> {
    let (mut traces, mut least, mut steps) = (Vec::new(), f64::INFINITY, 0);
    let guesses = shapes(script).into_iter().flat_map(|shape| {
        let size = u64::from(shape.iter().product::<u32>());
        // An extent of the data, its logarithm, or a pitch.
        let arguments = [2 * size, size, (4 * size).ilog2().into(), 33];
        arguments
            .into_iter()
            .take(if script.has_parameters { 4 } else { 1 })
            .map(move |argument| Guess { shape, argument })
    });
    for guess in guesses.take(if script.scenes.is_empty() { 1 } else { usize::MAX }) {
        if let Some(trace) = Trace::run(script, guess, wave_size, least + MARGIN, &mut steps) {
            least = least.min(trace.misfit);
            traces.push(trace);
        }
        if steps > MOST_STEPS {
            break;
        }
    }
    traces.retain(|trace| trace.misfit <= least + MARGIN);
    // Launches of different widths differ most in their conflicts.
    let mut widths = BTreeSet::new();
    let (mut likely, rest): (Vec<_>, Vec<_>) =
        traces.into_iter().partition(|trace| widths.insert(trace.guess.shape[0]));
    likely.extend(rest);
    likely.truncate(MOST_LIKELY);
    likely.iter_mut().for_each(Trace::thin);
    likely
}

/// The most usual first.
fn shapes(script: &Script<'_>) -> Vec<ItemId> {
    let (launch, module) = (&script.kernel.launch, script.kernel.module);
    if let Some(shape) = launch.shape() {
        return vec![shape];
    }
    let lengths = script.arrays.iter().flat_map(|array| array.dimensions(module)).map(|(length, _)| length);
    let lengths =
        BTreeSet::from_iter(lengths.filter_map(|length| u32::try_from(length).ok()).filter(|length| length % 2 == 0));
    let powers = || (0..=MAX_GROUP.ilog2()).map(|power| 1 << power);
    let extents = |dimension: usize| match launch.reads(dimension) || dimension == 0 {
        true => BTreeSet::from_iter(powers().chain(lengths.iter().copied()).chain([launch.limits()[dimension]])),
        false => BTreeSet::from([1]),
    };
    let [widths, heights, depths] = [0, 1, 2].map(extents);
    let mut shapes = Vec::new();
    for &depth in &depths {
        for &height in &heights {
            shapes.extend(widths.iter().map(|&width| [width, height, depth]).filter(|&shape| launch.admits(shape)));
        }
    }
    let size = |shape: &ItemId| shape.iter().product::<u32>();
    let least = shapes.iter().map(size).max().unwrap_or(1).min(LEAST_SIZE);
    shapes.retain(|shape| size(shape) >= least);
    let is_odd =
        |shape: &ItemId| shape[0] < 4 || (0..3).any(|dimension| launch.reads(dimension) && shape[dimension] == 1);
    if !shapes.iter().all(is_odd) {
        shapes.retain(|shape| !is_odd(shape));
    }
    let rarity = |shape: &ItemId| {
        let octaves = |a: u32, b: f64| (f64::from(a) / b).log2().abs();
        let is_flat = shape[1] * shape[2] == 1;
        let uneven = shape.iter().filter(|extent| !extent.is_power_of_two()).count();
        octaves(size(shape), USUAL_SIZE) + if is_flat { 0.0 } else { octaves(shape[0], 20.0) } + 2.0 * uneven as f64
    };
    shapes.sort_by(|a, b| rarity(a).total_cmp(&rarity(b)));
    if shapes.is_empty() { vec![launch.limits()] } else { shapes }
}
