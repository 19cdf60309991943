//! The state of a kernel while its body is written.
//!
//! No kernel has undefined behaviour, except that on some layouts a subscript runs on into the next row, which the IR
//! allows. A counter is never negative, and is at most 10 above the largest size. A subscript is never negative,
//! whatever its type. The driver leaves room for 256 rows of 128 elements.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::arrays::{Array, Storage};
use super::batches::Batches;
use super::conditions::Guarded;
use super::headers::{Loop, Tile};
use super::idiom::{Idiom, Platform};
use super::locals::Local;
use super::teams::Team;
use super::walks::Walk;

/// The arguments on which a kernel is defined, and ends soon enough.
pub struct Contract {
    pub largest_size: u32,
    /// Sizes below 0 and pitches below 1.
    pub takes_negatives: bool,
    /// A null pointer, or in Fortran an empty array, in place of an array that it does not touch.
    pub takes_null: bool,
    pub takes_empty_batches: bool,
    /// Whether it wants data with many equal values, zeros of both signs and NaNs.
    pub has_ties: bool,
}

pub struct Kernel {
    pub random: Rng,
    pub platform: Platform,
    wanted: BTreeSet<Idiom>,
    /// The idioms that the text has so far.
    pub used: BTreeSet<Idiom>,
    pub contract: Contract,

    /// Whether it keeps to what a new order improves, so that its idioms alone decide whether it changes.
    pub is_tidy: bool,
    pub is_real: bool,
    pub is_restrict: bool,
    pub arrays: [Array; 4],
    /// `shape->` if sizes are loaded from a struct.
    pub sizes_from: &'static str,
    pub counter_type: &'static str,
    /// Lines for the top of the function.
    pub declarations: String,
    /// Scalars that are read after the nests.
    pub live_out: BTreeSet<&'static str>,
    names: usize,

    // The rest describes the place that is being written.
    /// The loops around it, outermost first, without those of batches, tiles, lanes and windows.
    pub loops: Vec<Loop>,
    pub batches: Batches,
    /// For each size, the tile that its loops stay in.
    pub tiles: [Option<Tile>; 3],
    /// A counter below 4, by which the cells that are only read may move.
    pub shift: Option<String>,
    pub walks: Vec<Walk>,
    pub local: Option<Local>,
    pub team: Option<Team>,
    pub guarded: Vec<Guarded>,
    /// If a condition can still be put around it, the tests that keep its subscripts inside the image.
    pub padding: Option<Vec<String>>,
}

impl Kernel {
    pub fn new(random: Rng, platform: Platform, wanted: BTreeSet<Idiom>) -> Self {
        let contract = Contract {
            largest_size: 37,
            takes_negatives: true,
            takes_null: true,
            takes_empty_batches: true,
            has_ties: false,
        };
        let mut kernel = Self {
            random,
            platform,
            wanted,
            used: BTreeSet::new(),
            contract,
            is_tidy: false,
            is_real: true,
            is_restrict: false,
            arrays: Default::default(),
            sizes_from: "",
            counter_type: "int",
            declarations: String::new(),
            live_out: BTreeSet::new(),
            names: 0,
            loops: Vec::new(),
            batches: Batches::default(),
            tiles: Default::default(),
            shift: None,
            walks: Vec::new(),
            local: None,
            team: None,
            guarded: Vec::new(),
            padding: None,
        };
        kernel.is_tidy = kernel.chance(if kernel.wanted.is_empty() { 15 } else { 55 });
        // Fortran has no integers that may wrap.
        if kernel.is_c() {
            kernel.is_real = kernel.chance(40);
            kernel.is_restrict = kernel.chance(20);
            kernel.counter_type = kernel.pick(&["int", "int", "int", "int", "long", "unsigned", "unsigned long"]);
            if kernel.chance(12) || kernel.may(Idiom::Structs, 40) {
                kernel.sizes_from = "shape->";
            }
        }
        kernel.contract.has_ties = kernel.may(Idiom::Extrema, 50);
        kernel.choose_batches();
        kernel.choose_arrays();
        kernel
    }

    pub fn is_c(&self) -> bool {
        self.platform != Platform::Fortran
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// Whether to do something that may leave nothing to gain. A tidy kernel seldom does.
    pub fn flaw(&mut self, percent: u32) -> bool {
        self.chance(percent) && (!self.is_tidy || self.chance(15))
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Some further text, as a flaw.
    pub fn sometimes(&mut self, percent: u32, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.flaw(percent) { text(self) } else { String::new() }
    }

    pub fn wants(&self, idiom: Idiom) -> bool {
        self.wanted.contains(&idiom)
    }

    /// Whether to prepare for `idiom` here.
    pub fn may(&mut self, idiom: Idiom, percent: u32) -> bool {
        self.wants(idiom) && self.chance(percent)
    }

    /// Whether to write `idiom` here. The caller must then do so.
    pub fn writes(&mut self, idiom: Idiom, percent: u32) -> bool {
        let does = self.may(idiom, percent);
        self.used.extend(does.then_some(idiom));
        does
    }

    pub fn limit_sizes(&mut self, largest: u32) {
        self.contract.largest_size = self.contract.largest_size.min(largest);
    }

    /// `stem` with a number that no other name has.
    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn any_depth(&mut self) -> usize {
        self.random.usize(..self.loops.len())
    }

    pub fn any_counter(&mut self) -> &'static str {
        let depth = self.any_depth();
        self.loops[depth].counter
    }

    /// `value`, which may have counters in it, in a form that can go below 0.
    pub fn signed(&self, value: &str) -> String {
        let is_unsigned = |level: &Loop| level.is_unsigned && value.contains(level.counter);
        if self.loops.iter().any(is_unsigned) { format!("(int){}", factor(value)) } else { value.into() }
    }

    /// In Fortran both values are evaluated.
    pub fn select(&self, condition: &str, yes: &str, no: &str) -> String {
        if self.is_c() { format!("({condition} ? {yes} : {no})") } else { format!("merge({yes}, {no}, {condition})") }
    }

    pub fn remainder(&self, value: &str, divisor: &str) -> String {
        if self.is_c() { format!("({} % {divisor})", factor(value)) } else { format!("mod({value}, {divisor})") }
    }

    /// The kernel's line in `kernels.txt`.
    pub fn description(&self, name: &str) -> String {
        let Contract { largest_size, takes_negatives, takes_null, takes_empty_batches, has_ties } = self.contract;
        let [real, ties, negatives, null, empty] =
            [self.is_real, has_ties, takes_negatives, takes_null && self.is_c(), takes_empty_batches].map(u8::from);
        let arrays = self.arrays.map(|Array { storage, bytes, .. }| {
            let may_overlap = if self.is_c() { !self.is_restrict } else { storage == Storage::Pointer };
            format!("({} bytes={bytes} overlaps={})", storage.layout(), u8::from(may_overlap))
        });
        let arrays = arrays.join(" ");
        format!(
            "{name} real={real} ties={ties} largest={largest_size} negatives={negatives} null={null} empty={empty} \
             {arrays}\n"
        )
    }
}

/// `value` in a form that can be multiplied.
pub fn factor(value: &str) -> String {
    if value.contains(' ') { format!("({value})") } else { value.into() }
}

pub fn mentions(text: &str, name: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == name)
}

pub fn block(header: &str, body: &str) -> String {
    format!("{header} {{\n{body}}}\n")
}
