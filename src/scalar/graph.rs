//! One function between lifting and lowering.

use std::fmt;
use std::sync::Arc;

use egg::Id;
use rustc_hash::FxHashMap;

use super::{EGraph, Node, Operation};
use crate::analysis::uses::Uses;
use crate::driver::Optimizer;
use crate::engine::context::Context;
use crate::engine::options::Options;
use crate::error::Error;
use crate::families::scalar::{FAMILY, Prices, Stages};
use crate::ir::{FuncId, Function, Module, Requests, Value};
use crate::llvm::Listing;
use crate::report::{FunctionReport, Saturation};

/// The e-graph of one function. It holds no LLVM handle, so any thread can work on it.
pub struct FunctionGraph {
    pub(super) module: Arc<Module>,
    pub(super) id: FuncId,
    pub(super) stages: Stages,
    listing: Arc<Listing>,
    pub(super) names: Arc<FxHashMap<String, Value>>,
    /// Candidates with the values that they were declared equal to. Where the two could not be merged, extraction
    /// must not go this way.
    pub(super) declared: Vec<(Id, Id)>,
}

/// An instruction that was lifted into the e-graph.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// Its name as LLVM prints it, such as `%sum` or `%3`.
    pub name: String,
    /// The id of its own e-node, and so of its class. Identical instructions have the same.
    pub class: Id,
    /// That e-node, whose operands are the ids of their own e-nodes too.
    pub operation: Operation,
    /// The position of its block in the function.
    pub block: usize,
    /// How many operands of other instructions it is.
    pub uses: usize,
    /// Whether something outside the e-graph uses it, such as a store, a branch or a phi.
    pub is_root: bool,
}

/// The cheapest form of a function that was found, for [`Snapshot::apply`](super::Snapshot::apply).
pub struct Lowered {
    pub(super) module: Arc<Module>,
    pub(super) id: FuncId,
    /// The new body, if it changed.
    pub(super) function: Option<Function>,
    pub(super) requests: Requests,
    report: FunctionReport,
}

impl FunctionGraph {
    pub(super) fn new(module: Arc<Module>, id: FuncId, listing: Listing) -> Self {
        let names = listing.values().map(|(name, value)| (name.to_owned(), value)).collect();
        Self::lift(module, id, Arc::new(listing), Arc::new(names))
    }

    fn lift(module: Arc<Module>, id: FuncId, listing: Arc<Listing>, names: Arc<FxHashMap<String, Value>>) -> Self {
        let mut stages = Stages::lift(&module, &module[id]);
        stages.lifted.graph.rebuild();
        Self { module, id, stages, listing, names, declared: Vec::new() }
    }

    /// A new graph of the same function, with nothing added. It lets any thread try other rules or candidates.
    pub fn afresh(&self) -> Self {
        Self::lift(self.module.clone(), self.id, self.listing.clone(), self.names.clone())
    }

    pub(super) fn function(&self) -> &Function {
        &self.module[self.id]
    }

    /// The function's symbol.
    pub fn name(&self) -> &str {
        &self.function().name
    }

    /// The e-graph itself, rebuilt. Its classes hold true equals; for the rest see [`Self::refinements`].
    pub fn egraph(&self) -> &EGraph {
        &self.stages.lifted.graph.egraph
    }

    /// The other classes that may replace `class`, nearest first. None if the id is not of this graph.
    pub fn refinements(&self, class: Id) -> impl Iterator<Item = Id> + use<> {
        let found = self.holds(class).then(|| self.stages.lifted.graph.refinements(class, usize::MAX));
        found.into_iter().flatten().skip(1)
    }

    pub(super) fn holds(&self, id: Id) -> bool {
        usize::from(id) < self.stages.lifted.graph.size()
    }

    /// The lifted instructions, each after those that dominate it.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        let (function, lifted) = (self.function(), &self.stages.lifted);
        let (uses, roots) = (Uses::new(function), lifted.roots(function));
        lifted.instructions().map(move |(index, site, class)| Instruction {
            name: self.listing.name(site.inst.into()).unwrap_or_default(),
            class,
            operation: lifted.operation(index).map_operands(|operand| lifted.graph.as_written(operand)),
            block: site.block.index(),
            uses: uses.of(site.inst.into()).len(),
            is_root: roots.binary_search(&index).is_ok(),
        })
    }

    /// The class of the argument or instruction that LLVM prints as `name`, such as `%sum` or `%3`.
    ///
    /// The graph has the lifted instructions and their operands.
    pub fn value(&self, name: &str) -> Result<Id, Error> {
        let class = self.names.get(name).and_then(|&value| self.class_of(value));
        class.ok_or_else(|| {
            let lifted = self.listing.values().filter(|&(other, _)| other != name).map(|(name, _)| name);
            Error::unknown("lifted value", name, lifted)
        })
    }

    pub(super) fn class_of(&self, value: Value) -> Option<Id> {
        let (lifted, egraph) = (&self.stages.lifted, self.egraph());
        // One that a candidate brought in.
        let leaf = || {
            let index = egraph.analysis.leaves.iter().rposition(|&(leaf, _)| leaf == value)?;
            egraph.lookup(Node::Leaf(index as u32))
        };
        lifted.class_of(value).or_else(leaf)
    }

    /// A node much as LLVM prints it, without operands: `add nsw i32`, `i8 7` or `%x`.
    pub fn label(&self, node: &Node) -> String {
        let name = match *node {
            Node::Leaf(index) => match self.egraph().analysis.leaves.get(index as usize) {
                Some(&(value, _)) => self.listing.name(value),
                None => Some(format!("leaf {index}")),
            },
            _ => None,
        };
        name.unwrap_or_else(|| self.stages.lifted.graph.label(&self.module, self.function(), node))
    }

    /// Grows the graph with the optimizer's scalar rules, until nothing is new or a budget ends.
    ///
    /// Each call has a new budget of nodes, in proportion to the graph unless the options set one. The counts cover all calls.
    pub fn saturate(&mut self, optimizer: &Optimizer) -> Saturation {
        self.stages.saturate(optimizer.scalar_rules(), &self.module, &optimizer.options);
        self.stages.lifted.graph.rebuild();
        self.stages.summary()
    }

    /// Extracts with the extractor and costs of `options`, and makes the function that results.
    ///
    /// Code is replaced only where it gets cheaper, and never in a function marked `optnone`.
    pub fn lower(&self, options: &Options) -> Result<Lowered, Error> {
        let costs = options.costs.resolve(&self.module, options.cpu.as_deref());
        let context = Context::new(options, &costs, FAMILY.name);
        let (prices, mut requests) = (Prices::new(&costs), Requests::new(&self.module));
        let outcome = self.stages.lower(&self.module, self.function(), &prices, &context, &mut requests)?;
        let (function, mut report) = (outcome.function.filter(|_| !self.function().is_optnone()), outcome.report);
        report.changed = function.is_some();
        if !report.changed {
            report.cost_after = report.cost_before;
        }
        Ok(Lowered { module: self.module.clone(), id: self.id, function, requests, report })
    }
}

impl Lowered {
    /// Whether the function changed, its cost before and after, and how its e-graph grew.
    pub fn report(&self) -> &FunctionReport {
        &self.report
    }
}

impl fmt::Debug for FunctionGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FunctionGraph").field("name", &self.name()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lowered").field("report", &self.report).finish_non_exhaustive()
    }
}
