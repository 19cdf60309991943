//! The way of one function through the family. A round and the public API take the same steps.

use egg::Id;

use super::editor::Editor;
use super::language::{Node, ScalarGraph};
use super::lift::Lifted;
use super::lower::Lowering;
use super::prices::Prices;
use super::scope::Scopes;
use super::view::View;
use super::{Scalar, guests, saturate};
use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::analysis::known::Known;
use crate::analysis::loops::Loops;
use crate::egraph::Budget;
use crate::error::Error;
use crate::families::{Context, Outcome};
use crate::ir::{Function, Module};
use crate::report::{FunctionReport, Saturation, Stop};

pub struct Stages {
    pub lifted: Lifted,
    cfg: Cfg,
    dominators: Dominators,
    scopes: Scopes,
    /// Ids below this are the function's own.
    input_nodes: usize,
    /// How the last saturation ended, and under which budget.
    stop: Stop,
    budget: Budget,
}

impl Stages {
    pub fn lift(module: &Module, function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let known = Known::new(module, function, &cfg, &dominators);
        let lifted = Lifted::new(module, function, &known, &dominators);
        let input_nodes = lifted.graph.size();
        let budget = saturate::budget(input_nodes, usize::MAX);
        Self { lifted, cfg, dominators, scopes: Scopes::new(known.points), input_nodes, stop: Stop::Saturated, budget }
    }

    pub fn editor<'a>(&'a mut self, module: &'a Module) -> Editor<'a> {
        Editor { graph: &mut self.lifted.graph, scopes: &mut self.scopes, layout: &module.layout }
    }

    pub fn saturate(&mut self, rules: &Scalar, module: &Module, max_rewrites: usize) {
        self.budget = saturate::budget(self.lifted.graph.size(), max_rewrites);
        let (layout, budget) = (&module.layout, &self.budget);
        let mut guest = |graph: &mut ScalarGraph, view: &View, steps: &mut usize| {
            rules.guests.first()?;
            guests::run(&rules.guests, Editor { graph, scopes: &mut self.scopes, layout }, view, budget, steps)
        };
        saturate::link_equals(&mut self.lifted.graph, &self.lifted.uses, budget);
        self.stop = saturate::saturate(&mut self.lifted.graph, &rules.matcher, layout, budget, &mut guest);
    }

    pub fn summary(&self) -> Saturation {
        self.lifted.graph.summary(self.stop, &self.budget)
    }

    /// Extracts, places, and edits a copy of the function where that gains.
    pub fn lower(
        &self,
        module: &Module,
        function: &Function,
        prices: &Prices,
        context: &Context<'_>,
    ) -> Result<Outcome, Error> {
        let (lifted, scribe) = (&self.lifted, context.scribe_for(function));
        let loops = prices.weighs_loops.then(|| Loops::new(&self.cfg, &self.dominators));
        let graph = &lifted.graph;
        let lowering = Lowering { function, lifted, prices, loops: loops.as_ref() };
        let literal =
            |class: Id| graph.literal(class).or_else(|| graph.edges_from(class).find_map(|to| graph.literal(to)));
        // A call in such a function would need the attribute too.
        let is_strict = function.attributes.function.has("strictfp");
        let is_new = |id: Id| usize::from(id) >= self.input_nodes;
        let price = |id: Id, node: &Node| match node {
            Node::Op(operation) if is_strict && operation.opcode.is_intrinsic() && is_new(id) => None,
            Node::Op(operation) => Some(lowering.price(operation, |index| literal(operation.operands()[index]))),
            Node::Given(index, _) => Some(prices.of_use(graph.egraph.analysis.givens[*index as usize].role)),
            _ => Some(0.0),
        };
        let roots = lifted.roots(function);
        let classes = roots.iter().map(|&root| lifted.sites[root].node).chain(lifted.uses.iter().map(|it| it.node));
        let extracted = graph.extract(classes, &*context.options.extractor, price)?;
        if let Some(recorder) = context.recorder {
            recorder.record([&function.name], &extracted, |_, node| match node {
                Node::Literal(literal) if scribe.is_some() => literal.to_string(),
                _ => graph.label(module, function, node),
            });
        }
        let (edited, gain) = lowering.lower(&extracted).unzip();
        scribe.inspect(|scribe| lifted.tell_what_stayed(scribe, function, edited.as_ref().unwrap_or(function)));

        let cost_before = lowering.cost();
        let cost_after = (cost_before - gain.unwrap_or(0.0)).max(0.0);
        let report =
            FunctionReport { cost_before, cost_after, saturation: self.summary(), ..FunctionReport::new(function) };
        Ok(Outcome { function: edited, report, notes: Vec::new() })
    }
}
