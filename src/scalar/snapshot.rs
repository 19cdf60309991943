//! The two ends of the stages, which touch LLVM.

use std::fmt;
use std::sync::Arc;

use inkwell::module::Module;
use rustc_hash::FxHashMap;

use super::{FunctionGraph, Lowered, Priced};
use crate::engine::options::Options;
use crate::error::Error;
use crate::families::scalar;
use crate::ir::{self, FuncId};
use crate::llvm::{self, Listing};

/// A module as it is now, to lift functions from and to put them back into.
///
/// It stays on the thread of the module's context, while what it lifts can go anywhere.
pub struct Snapshot<'m, 'ctx> {
    module: &'m Module<'ctx>,
    copy: Arc<ir::Module>,
    definitions: FxHashMap<String, FuncId>,
}

impl<'m, 'ctx> Snapshot<'m, 'ctx> {
    /// Copies `module`, which must be valid, as [`llvm::read`] ensures.
    pub fn new(module: &'m Module<'ctx>) -> Self {
        let copy = Arc::new(llvm::Snapshot::take(module).module());
        let definitions = copy.definitions().map(|(id, function)| (function.name.clone(), id)).collect();
        Self { module, copy, definitions }
    }

    /// The names of the function definitions that have one, in the module's order.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.copy.definitions().map(|(_, function)| function.name.as_str()).filter(|name| !name.is_empty())
    }

    /// The e-graph of the function called `name`, with nothing in it yet but the function's own instructions.
    pub fn lift(&self, name: &str) -> Result<FunctionGraph, Error> {
        let unknown = || Error::unknown("function definition", name, self.functions());
        let &id = self.definitions.get(name).filter(|_| !name.is_empty()).ok_or_else(unknown)?;
        let listing = self.module.get_function(name).map(Listing::without_text).unwrap_or_default();
        Ok(FunctionGraph::new(self.copy.clone(), id, listing))
    }

    /// The prices that `options` give on this module's target.
    pub fn prices(&self, options: &Options) -> Prices {
        Prices(scalar::Prices::new(&options.costs.resolve(&self.copy, options.cpu.as_deref())))
    }

    /// Edits the module to have the lowered functions, and verifies it. Of two for one function, the later counts.
    ///
    /// Fails with [`Error::StaleSnapshot`], and edits nothing, if one of them is from another snapshot or if the
    /// module has changed since this one was taken.
    pub fn apply(self, functions: impl IntoIterator<Item = Lowered>) -> Result<(), Error> {
        // inkwell lets a borrowed module be edited, so handles are taken only once the caller's code has run.
        let functions = Vec::from_iter(functions);
        let handles = llvm::Snapshot::take(self.module);
        let (mut now, then) = (handles.module(), &*self.copy);
        let is_same = now.functions == then.functions && now.globals == then.globals && now.constants == then.constants;
        if !is_same || functions.iter().any(|lowered| !Arc::ptr_eq(&lowered.module, &self.copy)) {
            return Err(Error::StaleSnapshot);
        }
        let untouched = now.functions.clone();
        for Lowered { id, function, requests, .. } in functions {
            now.functions[id] = untouched[id].clone();
            now.install(Vec::from_iter(function.map(|function| (id, function, requests))));
        }
        if handles.apply(&now)? { llvm::verify(self.module) } else { Ok(()) }
    }
}

impl fmt::Debug for Snapshot<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("functions", &self.definitions.len()).finish_non_exhaustive()
    }
}

/// A cost model on one target, from [`Snapshot::prices`].
pub struct Prices(scalar::Prices);

impl Prices {
    /// The price of one operation, outside any loop.
    pub fn of(&self, operation: &Priced) -> f64 {
        let Priced { opcode, flags, ty, operand_type, literals } = *operation;
        self.0.of(opcode, flags, ty, operand_type, |index| literals[index])
    }
}

impl fmt::Debug for Prices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prices").finish_non_exhaustive()
    }
}
