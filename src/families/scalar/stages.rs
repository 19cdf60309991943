//! The way of one function through the family. A round and the public API take the same steps.

use egg::Id;

use super::graph::language::{Node, ScalarGraph};
use super::graph::scope::Scopes;
use super::lift::Lifted;
use super::lower::Lowering;
use super::lower::prices::Prices;
use super::saturate::editor::Editor;
use super::saturate::view::View;
use super::{Scalar, egg_rewrites, near_miss, saturate};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::Loops;
use crate::engine::context::{Context, Offer, Outcome};
use crate::engine::graph::Budget;
use crate::engine::options::Options;
use crate::error::Error;
use crate::ir::{Function, Module, Opcode, Requests};
use crate::report::{FunctionReport, Saturation, Stop};

pub struct Stages {
    pub lifted: Lifted,
    loops: Loops,
    scopes: Scopes,
    /// Ids below this are the function's own.
    input_nodes: usize,
    /// How the last saturation ended, and under which budget.
    stop: Stop,
    budget: Budget,
}

impl Stages {
    pub fn lift(module: &Module, function: &Function) -> Self {
        let analyses = FunctionAnalyses::new(module, function);
        let lifted = Lifted::new(&analyses);
        let (loops, scopes) = (analyses.loops().clone(), Scopes::new(analyses.points().clone()));
        let input_nodes = lifted.graph.size();
        let budget = saturate::budget(input_nodes);
        Self { lifted, loops, scopes, input_nodes, stop: Stop::Saturated, budget }
    }

    pub fn editor<'a>(&'a mut self, module: &'a Module) -> Editor<'a> {
        Editor { graph: &mut self.lifted.graph, scopes: &mut self.scopes, layout: &module.layout }
    }

    pub fn accept(&mut self, offer: &Offer, module: &Module) {
        self.lifted.accept(offer, module, &mut self.scopes);
    }

    pub fn saturate(&mut self, rules: &Scalar, module: &Module, options: &Options) {
        self.budget = options.budget(saturate::budget(self.lifted.graph.size()));
        let (layout, budget) = (&module.layout, &self.budget);
        let mut run_egg_rules = |graph: &mut ScalarGraph, view: &View, steps: &mut usize| {
            rules.egg_rules.first()?;
            egg_rewrites::run(&rules.egg_rules, Editor { graph, scopes: &mut self.scopes, layout }, view, budget, steps)
        };
        saturate::link_equals(&mut self.lifted.graph, &self.lifted.uses, budget);
        self.stop = saturate::saturate(&mut self.lifted.graph, &rules.matcher, layout, budget, &mut run_egg_rules);
        near_miss::note_all(&mut self.lifted.graph, &rules.matcher);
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
        requests: &mut Requests,
    ) -> Result<Outcome, Error> {
        let (lifted, is_explained) = (&self.lifted, context.subject_among(&[&function.name]).is_some());
        let graph = &lifted.graph;
        let lowering = Lowering { function, lifted, prices, loops: prices.weighs_loops.then_some(&self.loops) };
        let literal =
            |class: Id| graph.literal(class).or_else(|| graph.edges_from(class).find_map(|to| graph.literal(to)));
        // A call in such a function would need the attribute too.
        let is_strict = function.attributes.function.has("strictfp");
        let is_new = |id: Id| usize::from(id) >= self.input_nodes;
        let price = |id: Id, node: &Node| match node {
            Node::Op(operation) if operation.opcode == Opcode::Store => None,
            Node::Op(operation) if is_strict && operation.opcode.is_intrinsic() && is_new(id) => None,
            Node::Op(operation) => Some(lowering.price(operation, |index| literal(operation.operands()[index]))),
            Node::Given(index, _) => Some(prices.of_use(graph.egraph.analysis.givens[*index as usize].role)),
            _ => Some(0.0),
        };
        let roots = lifted.roots(function);
        let classes = roots.iter().map(|&root| lifted.node(root)).chain(lifted.uses.iter().map(|it| it.node));
        let extracted = graph.extract(classes, &*context.options.extractor, price)?;
        context.show(&[&function.name], graph, Some(&extracted), &|_, node| match node {
            Node::Literal(literal) if is_explained => literal.to_string(),
            _ => graph.label(module, function, node),
        });
        let (edited, gain) = lowering.lower(&extracted).unzip();
        graph.egraph.analysis.constants.request(requests);
        if is_explained {
            lifted.tell_what_stayed(context, function, edited.as_ref().unwrap_or(function));
        }

        // An empty sum is -0.0, whose sign `max` may or may not keep.
        let cost_before = lowering.cost() + 0.0;
        let cost_after = (cost_before - gain.unwrap_or(0.0)).max(0.0);
        let report =
            FunctionReport { cost_before, cost_after, saturation: self.summary(), ..FunctionReport::new(function) };
        Ok(Outcome { function: edited, report, notes: Vec::new() })
    }
}
