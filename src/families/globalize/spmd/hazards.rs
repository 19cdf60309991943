//! What LLVM would do with each variable, and what its SPMD mode would break if the variable were on the stack.

use rustc_hash::{FxHashMap, FxHashSet};

use super::advice::Advice;
use super::guarded::MainStores;
use super::needed::{Needs, holding_addresses};
use super::races::{Race, races};
use crate::analysis::memory::points_to::Place;
use crate::families::globalize::analysis::device::DeviceModule;
use crate::families::globalize::analysis::kernels::Kernels;
use crate::families::globalize::analysis::variable::{Fate, Side, Variable, Variables, Yield};

/// What may turn against a variable on the stack, depending on where the others go.
pub struct Hazards {
    stores: MainStores,
    races: Vec<Race>,
    /// See [`Variable::may_be_common`].
    common: FxHashSet<Place>,
    /// The other variables, which are on the stack whatever is chosen.
    removed: FxHashSet<Place>,
}

impl Hazards {
    /// Fills in the treatment of `variables`, as if all that rules may put on the stack went there.
    pub fn predict(device: &DeviceModule<'_>, advice: &Advice, variables: &mut Variables) -> Self {
        let stores = MainStores::new(device);
        follow_advice(device, advice, &stores, variables);
        let common = places(variables, Variable::may_be_common);
        let races = races(device, &common, &places(variables, Variable::may_be_private));
        let hazards = Self { stores, races, common, removed: places(variables, |it| !it.may_be_common()) };
        loop {
            let private = places(variables, Variable::may_be_private);
            if !hazards.record(&device.kernels, &private, variables) {
                return hazards;
            }
        }
    }

    /// Records what SPMD mode would break if just the `private` sites were on the main thread's stack.
    /// Returns whether any of that is news.
    pub fn record(&self, kernels: &Kernels, private: &FxHashSet<Place>, variables: &mut Variables) -> bool {
        let is_on_stack = |site: Place, function| {
            private.contains(&site) || self.removed.contains(&site) && site.function == function
        };
        let races = self.races.iter().filter(|race| race.memory.is_none_or(|site| !private.contains(&site)));
        let mut writes = Vec::from_iter(races.map(|race| race.write));
        let mut guarded = FxHashMap::default();
        for (local, store) in self.stores.guarded(is_on_stack) {
            if private.contains(&local) {
                guarded.entry(local).or_insert(store);
            } else if !self.common.contains(&local) {
                // It is on the stack whatever we do, and only thread 0's copy is right.
                writes.push(store);
            }
        }
        let mut racing = FxHashMap::default();
        for write in writes {
            for &kernel in kernels.reaching(write.function) {
                racing.entry(kernel).or_insert(write);
            }
        }

        let mut is_news = false;
        for variable in variables {
            if variable.llvm.guarded_store.is_none() {
                variable.llvm.guarded_store = guarded.get(&variable.place()).copied();
                is_news |= variable.llvm.guarded_store.is_some();
            }
            if variable.may_run_on_main()
                && variable.llvm.race.is_none()
                && let Some(&write) = kernels.reaching(variable.function).iter().find_map(|it| racing.get(it))
            {
                is_news = true;
                variable.llvm.race = Some(write);
                let is_variable_length = !variable.is_alloca && variable.site.size.as_int().is_none();
                if variable.llvm.is_spmd && variable.llvm.fate == Fate::Allocated && is_variable_length {
                    variable.llvm.yielded.get_or_insert(Yield::Barrier(write));
                }
            }
        }
        is_news
    }
}

fn places(variables: &Variables, is_wanted: impl Fn(&Variable) -> bool) -> FxHashSet<Place> {
    variables.iter().filter(|variable| is_wanted(variable)).map(Variable::place).collect()
}

/// Leaves to LLVM what it was seen to do, unless it gets that wrong.
fn follow_advice(device: &DeviceModule<'_>, advice: &Advice, stores: &MainStores, variables: &mut Variables) {
    let DeviceModule { module, kernels, .. } = device;
    for variable in variables.iter_mut() {
        if !variable.is_alloca {
            variable.llvm.fate = advice.fate(module, kernels, variable.place());
            variable.llvm.gets_buffer = advice.gets_buffer(module, variable.place());
        }
        variable.llvm.is_spmd = advice.is_spmd(module, kernels, variable.function);
    }
    let half_written = stores.guarded_in_callees();
    let needs = Needs::new(device, places(variables, Variable::may_be_common));
    let holders = holding_addresses(device);
    for variable in variables {
        let (place, is_removed) = (variable.place(), variable.llvm.fate == Fate::Removed);
        // LLVM folds the load of a buffer's address, but not that of an allocation which a repair has kept.
        let is_half_written = is_removed && variable.llvm.is_spmd && half_written.contains(&place);
        variable.llvm.holds_address = is_half_written && holders.contains(&place);
        let is_stale = is_half_written && needs.include_writes_of_callees(variable)
            || variable.llvm.holds_address && advice.has_repairs(module, kernels, place.function);
        // Where the stack is not ours to give, LLVM's own slot will do once it is told the alignment.
        let is_aligned_by_llvm = is_removed
            && (variable.stack_obstacle(Side::Whole).is_some() || !variable.stays_in_thread(Side::Whole))
            && advice.is_removed_everywhere(module, place);
        let is_mishandled = variable.is_over_aligned() && !is_aligned_by_llvm || is_stale;
        let llvm = &mut variable.llvm;
        if is_mishandled {
            (llvm.is_mishandled, llvm.fate) = (true, Fate::Allocated);
        }
        llvm.yielded = if llvm.fate == Fate::Removed {
            Some(Yield::Removed)
        } else if !is_mishandled && advice.yields(module, kernels, place.function) {
            Some(Yield::NoGain)
        } else if !is_mishandled && advice.awaits_spmd(module, kernels, place.function) {
            Some(Yield::Undecided)
        } else {
            (variable.open && advice.expects_llvm()).then_some(Yield::Exported)
        };
        variable.can_be_cloned &= matches!(llvm.yielded, None | Some(Yield::Exported));
    }
}
