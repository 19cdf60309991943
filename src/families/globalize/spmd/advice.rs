//! Dividing the work with LLVM, so that no kernel ends worse than under LLVM alone.
//!
//! Each plan is rehearsed. A kernel that comes out worse is left to LLVM in the next, and one that LLVM would
//! newly make SPMD is kept generic: that mode has faults, which a right program must not meet through us.

use std::collections::BTreeSet;

use super::forecast::{Footprint, Forecast};
use crate::analysis::memory::points_to::Place;
use crate::families::globalize::analysis::kernels::Kernels;
use crate::families::globalize::analysis::variable::Fate;
use crate::ir::{FuncId, Module};

/// The plans that may fail before the whole module is left to LLVM.
const ATTEMPTS: usize = 3;

/// Names of kernels.
pub type Names = BTreeSet<String>;

/// The default is for a module that `openmp-opt` will not touch.
#[derive(Default)]
pub struct Advice {
    alone: Option<Forecast>,
    yielded: Names,
    yields_all: bool,
    generic: Names,
    repaired: Names,
    failures: usize,
}

impl Advice {
    /// `alone` is what LLVM makes of the input.
    pub fn new(alone: Forecast) -> Self {
        Self { alone: Some(alone), ..Self::default() }
    }

    pub fn alone(&self) -> Option<&Forecast> {
        self.alone.as_ref()
    }

    pub fn expects_llvm(&self) -> bool {
        self.alone.is_some()
    }

    /// What LLVM does with `site` in the kernels that reach it, or if none does, wherever it is.
    pub fn fate(&self, module: &Module, kernels: &Kernels, site: Place) -> Fate {
        let (Some(alone), Some(original)) = (&self.alone, in_input(module, site)) else { return Fate::Allocated };
        let fates = self.footprints(module, kernels, site.function).map(|kernel| kernel.fate(original));
        fates.max().unwrap_or_else(|| alone.whole.fate(original))
    }

    pub fn gets_buffer(&self, module: &Module, site: Place) -> bool {
        let known = self.alone.as_ref().zip(in_input(module, site));
        known.is_some_and(|(alone, original)| alone.whole.has_buffer(original))
    }

    /// Whether LLVM removes `site` for the kernels of other modules too.
    pub fn is_removed_everywhere(&self, module: &Module, site: Place) -> bool {
        let known = self.alone.as_ref().zip(in_input(module, site));
        known.is_some_and(|(alone, original)| alone.whole.fate(original) == Fate::Removed)
    }

    /// Whether a kernel that reaches `function` gets its SPMD mode only at the link.
    pub fn awaits_spmd(&self, module: &Module, kernels: &Kernels, function: FuncId) -> bool {
        self.footprints(module, kernels, function).any(|kernel| kernel.awaits_spmd)
    }

    /// Whether a kernel that reaches `function` is SPMD under LLVM alone, now or at the link.
    pub fn may_be_spmd(&self, module: &Module, kernels: &Kernels, function: FuncId) -> bool {
        self.footprints(module, kernels, function).any(|kernel| kernel.is_spmd || kernel.awaits_spmd)
    }

    /// Whether kernels reach `function`, and LLVM alone runs them all in SPMD mode.
    pub fn is_spmd(&self, module: &Module, kernels: &Kernels, function: FuncId) -> bool {
        let mut footprints = self.footprints(module, kernels, function).peekable();
        footprints.peek().is_some() && footprints.all(|kernel| kernel.is_spmd)
    }

    fn footprints(&self, module: &Module, kernels: &Kernels, function: FuncId) -> impl Iterator<Item = &Footprint> {
        kernels.names(module, function).filter_map(|name| self.alone.as_ref()?.kernels.get(name))
    }

    /// Whether the variables of `function` are left to LLVM, as far as it gets them right.
    pub fn yields(&self, module: &Module, kernels: &Kernels, function: FuncId) -> bool {
        self.yields_all || kernels.names(module, function).any(|name| self.yielded.contains(name))
    }

    /// Whether an earlier plan mended a kernel that reaches `function`.
    pub fn has_repairs(&self, module: &Module, kernels: &Kernels, function: FuncId) -> bool {
        kernels.names(module, function).any(|name| self.repaired.contains(name))
    }

    /// Returns whether any of these kernels is news, so that the plan must be made again.
    pub fn note_repairs(&mut self, kernels: &Names) -> bool {
        let is_news = !kernels.is_subset(&self.repaired);
        self.repaired.extend(kernels.iter().cloned());
        is_news
    }

    /// Leaves kernels to LLVM. Returns whether any is news.
    pub fn give_up(&mut self, kernels: Names) -> bool {
        let is_news = !kernels.is_subset(&self.yielded);
        self.generic.retain(|name| !kernels.contains(name));
        self.yielded.extend(kernels);
        is_news
    }

    pub fn is_generic_alone(&self, kernel: &str) -> bool {
        self.alone.as_ref().and_then(|alone| alone.kernels.get(kernel)).is_some_and(|kernel| !kernel.is_spmd)
    }

    pub fn keeps_generic(&self, kernel: &str) -> bool {
        self.generic.contains(kernel)
    }

    /// Learns from the rehearsal of a plan, and returns whether to make another. In `repaired` kernels the plan
    /// mends what LLVM gets wrong, which may cost memory.
    pub fn revise(&mut self, ours: &Forecast, repaired: &Names) -> bool {
        let Some(alone) = &self.alone else { return false };
        let (mut revised, mut is_worse) = (false, repaired.is_empty() && ours.whole.is_larger_than(&alone.whole));
        for (name, ours) in &ours.kernels {
            let Some(alone) = alone.kernels.get(name) else { continue };
            if ours.is_spmd && !alone.is_spmd {
                revised |= self.generic.insert(name.clone());
            } else if alone.is_spmd && !ours.is_spmd || !repaired.contains(name) && ours.is_larger_than(alone) {
                is_worse = true;
                if self.yielded.insert(name.clone()) {
                    self.generic.remove(name);
                    revised = true;
                }
            }
        }
        self.failures += usize::from(is_worse);
        if is_worse && !self.yields_all && (!revised || self.failures >= ATTEMPTS) {
            self.generic.clear();
            (self.yields_all, revised) = (true, true);
        }
        revised
    }
}

fn in_input(module: &Module, site: Place) -> Option<Place> {
    let function = &module[site.function];
    Some(Place { function: function.origin?, inst: function[site.inst].origin? })
}
