//! The `enqueue` family: how an OpenCL block's kernel is named to the runtime.
//!
//! Older front ends mark such a kernel `"enqueued-block"` and pass its own address, which llc accepts
//! without a word and the runtime cannot launch. Each address is lifted as `(block-address kernel)`, and
//! a rule offers the runtime handle that clang 22 would have made. This is a legalization: there is little to choose.

mod handles;
mod parents;

use egg::Id;
use serde::Deserialize;

use crate::analysis::calls::graph::is_kernel;
use crate::engine::context::Context;
use crate::engine::family::Family;
use crate::engine::graph::Budget;
use crate::engine::structural::{self, Search, Structure};
use crate::engine::terms::{Signature, Term, TermGraph, TermRules, Theory, Vocabulary};
use crate::error::Error;
use crate::ir::{FuncId, Module, Target};
use crate::report::{FunctionReport, Note, Round};

const MARK: &str = "enqueued-block";
const ADDRESS: &str = "block-address";
const HANDLE: &str = "block-handle";
/// A kernel has only two terms.
const BUDGET: Budget = Budget { nodes: usize::MAX, iterations: 4, steps: usize::MAX, rewrites: usize::MAX };

pub const FAMILY: Family = Family {
    name: "enqueue",
    operators: TermRules::<Names<'_>>::operators,
    concerns: |module| Target::of_module(module) == Target::AmdGpu,
    new: || structural::rewriter::<Names<'_>>(run),
};

/// The table `enqueue` of the cost model.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Prices {
    block_address: f64,
    block_handle: f64,
}

/// The ways to name one kernel.
struct Names<'m> {
    module: &'m Module,
    kernel: FuncId,
}

impl Theory for Names<'_> {
    type Atom = FuncId;
    /// The kernel that a term is or names.
    type Data = FuncId;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[Signature(ADDRESS, &["kernel"], "name"), Signature(HANDLE, &["kernel"], "name")],
        functions: &[],
        guards: &[Signature("enqueued", &["kernel"], "")],
    };

    fn admit(&mut self, graph: &TermGraph<Self>, node: &Term<FuncId>) -> Option<FuncId> {
        match node {
            Term::Atom(kernel) => Some(*kernel),
            Term::Int(_) => None,
            Term::Apply(_, operands) => Some(*graph.data(operands[0])),
        }
    }

    fn can_replace(&mut self, old: &FuncId, new: &FuncId) -> bool {
        old == new
    }

    fn holds(&mut self, graph: &TermGraph<Self>, _: &str, operands: &[Id]) -> bool {
        self.module[*graph.data(operands[0])].attributes.function.has(MARK)
    }
}

impl Structure for Names<'_> {
    fn lift(&mut self, graph: &mut TermGraph<Self>) -> Option<Vec<Id>> {
        let kernel = graph.add(self, Term::Atom(self.kernel))?;
        Some(vec![graph.add(self, Term::apply(ADDRESS, &[kernel]))?])
    }

    fn label(&self, &kernel: &FuncId) -> String {
        format!("@{}", self.module[kernel].name)
    }
}

/// The report says `changed` if the kernel is to be named by a handle.
fn choose(
    rules: &TermRules<Names<'_>>,
    module: &Module,
    kernel: FuncId,
    context: &Context<'_>,
) -> Result<FunctionReport, Error> {
    let search = Search::lift(Names { module, kernel }, vec![&module[kernel].name], context);
    let mut search = search.ok_or_else(|| Error::Internal("a block's address was refused".to_owned()))?;
    let saturation = search.saturate(rules, BUDGET);
    let prices: Prices = context.costs.table(FAMILY.name);
    let extracted = search.extract(|_, node| match node.as_apply() {
        Some((HANDLE, _)) => Some(prices.block_handle),
        Some(_) => Some(prices.block_address),
        None => Some(0.0),
    })?;
    Ok(FunctionReport {
        changed: matches!(extracted.node(search.roots[0]).1.as_apply(), Some((HANDLE, _))),
        cost_before: prices.block_address,
        cost_after: extracted.solution.dag_cost(),
        saturation,
        ..FunctionReport::new(&module[kernel])
    })
}

fn run(rules: &TermRules<Names<'_>>, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
    let mut round = Round::default();
    let (before, mut blocks) = (module.functions.clone(), Vec::new());
    let only = &context.options.only_functions;
    for (id, function) in module.functions().filter(|(_, function)| function.attributes.function.has(MARK)) {
        if function.is_declaration() || !is_kernel(function) {
            let why = "enqueued block left alone: it is not a kernel that this module defines";
            round.notes.push(Note::in_function(function, None, why.to_owned()).missed(true));
        } else if only.is_empty() || only.contains(&function.name) {
            let report = choose(rules, module, id, context)?;
            if report.changed {
                blocks.push(id);
            }
            round.functions.push(report);
        }
    }
    for (&block, handle) in blocks.iter().zip(handles::install(module, &blocks)) {
        let message = format!("enqueued block named by the runtime handle `{}`", module[handle].name);
        round.notes.push(Note::in_function(&module[block], None, message));
    }
    for parent in parents::keep_hidden_arguments(module) {
        let message = "kernel can enqueue, so it keeps its default queue and completion action".to_owned();
        round.notes.push(Note::in_function(&module[parent], None, message));
    }
    let others = module.definitions().filter(|(id, _)| !blocks.contains(id) && module.has_changed(*id, &before.raw));
    round
        .functions
        .extend(others.map(|(_, function)| FunctionReport { changed: true, ..FunctionReport::new(function) }));
    Ok(round)
}
