//! The `enqueue` family: how an OpenCL block's kernel is named to the runtime.
//!
//! Older front ends mark such a kernel `"enqueued-block"` and pass its own address, which llc accepts
//! without a word and the runtime cannot launch. Each address is lifted as `(block-address kernel)`, and
//! a rule offers the runtime handle that clang 22 would have made.

mod handles;
mod parents;

use egg::Id;

use super::{Context, Family};
use crate::analysis::calls::is_kernel;
use crate::cost::Target;
use crate::egraph::Budget;
use crate::egraph::terms::{Signature, Term, TermGraph, TermRules, Theory, Vocabulary};
use crate::error::Error;
use crate::ir::{FuncId, Module};
use crate::report::{FunctionReport, Note, Round};
use crate::rules::{Fault, Rule};

const MARK: &str = "enqueued-block";
/// Each is both an operator and the name of its cost.
const ADDRESS: &str = "block-address";
const HANDLE: &str = "block-handle";
/// A kernel has only two terms.
const BUDGET: Budget = Budget { nodes: usize::MAX, iterations: 4, steps: usize::MAX, rewrites: usize::MAX };

pub struct Enqueue {
    rules: TermRules<Names<'static>>,
}

struct Names<'m>(&'m Module);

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
        self.0[*graph.data(operands[0])].attributes.function.has(MARK)
    }
}

impl Enqueue {
    pub fn new() -> Self {
        Self { rules: TermRules::new() }
    }

    /// Whether a kernel is to be named by a handle, with the account of that choice.
    fn choose(&self, module: &Module, kernel: FuncId, context: &Context<'_>) -> Result<(bool, FunctionReport), Error> {
        let (mut theory, mut graph) = (Names(module), TermGraph::new());
        let atom = graph.add(&mut theory, Term::Atom(kernel));
        let root = atom.and_then(|atom| graph.add(&mut theory, Term::apply(ADDRESS, &[atom])));
        let root = root.ok_or_else(|| Error::Internal("a block's address was refused".to_owned()))?;
        if context.scribe_for(&module[kernel]).is_some() {
            graph.start_journal(|_| true);
        }
        let saturation =
            graph.saturate(&mut theory, &self.rules, &Budget { rewrites: context.max_rewrites(), ..BUDGET });
        let price = |operator: &str| context.costs.get(&format!("enqueue.{operator}"));
        let cost = |_, node: &Term<FuncId>| Some(node.as_apply().map_or(0.0, |(operator, _)| price(operator)));
        let extracted = graph.extract([root], &*context.options.extractor, cost)?;
        if let Some(recorder) = context.recorder {
            let name = |&kernel: &FuncId| format!("@{}", module[kernel].name);
            recorder.record([&module[kernel].name], &extracted, |_, term| term.label(name));
        }
        let changed = matches!(extracted.node(root).1.as_apply(), Some((HANDLE, _)));
        let (cost_before, cost_after) = (price(ADDRESS), extracted.solution.dag_cost());
        Ok((
            changed,
            FunctionReport { changed, cost_before, cost_after, saturation, ..FunctionReport::new(&module[kernel]) },
        ))
    }
}

impl Family for Enqueue {
    fn name(&self) -> &'static str {
        "enqueue"
    }

    fn operators(&self) -> Vec<&'static str> {
        TermRules::<Names<'_>>::operators()
    }

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        self.rules.add(rule)
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        let mut round = Round::default();
        if Target::of_module(module) != Target::AmdGpu {
            return Ok(round);
        }
        let (before, mut blocks) = (module.functions.clone(), Vec::new());
        let only = &context.options.only_functions;
        for (id, function) in module.functions().filter(|(_, function)| function.attributes.function.has(MARK)) {
            if function.is_declaration() || !is_kernel(function) {
                let why = "enqueued block left alone: it is not a kernel that this module defines";
                round.notes.push(Note::in_function(function, 0, why.to_owned()).missed(true));
            } else if only.is_empty() || only.contains(&function.name) {
                let (has_handle, report) = self.choose(module, id, context)?;
                round.functions.push(report);
                blocks.extend(has_handle.then_some(id));
            }
        }
        for (&block, handle) in blocks.iter().zip(handles::install(module, &blocks)) {
            let message = format!("enqueued block named by the runtime handle `{}`", module[handle].name);
            round.notes.push(Note::in_function(&module[block], 0, message));
        }
        for parent in parents::keep_hidden_arguments(module) {
            let message = "kernel can enqueue, so it keeps its default queue and completion action".to_owned();
            round.notes.push(Note::in_function(&module[parent], 0, message));
        }
        let others =
            module.definitions().filter(|(id, _)| !blocks.contains(id) && module.has_changed(*id, &before.raw));
        round
            .functions
            .extend(others.map(|(_, function)| FunctionReport { changed: true, ..FunctionReport::new(function) }));
        Ok(round)
    }
}
