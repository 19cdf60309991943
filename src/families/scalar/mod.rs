//! How values are computed: algebra on integers, pointers, floats and vectors of them.
//!
//! A function goes through `lift`, `saturate`, extraction, `place` and `lower`.

mod compile;
mod explain;
mod instantiate;
mod language;
mod lift;
mod lower;
mod matcher;
mod number;
mod place;
mod prices;
mod prove;
mod saturate;
mod term;
mod typing;
mod view;

use egg::Id;

use language::Node;
use lift::Lifted;
use lower::Lowering;
use matcher::Matcher;
use place::Placement;
use prices::Prices;

use super::{Context, Family, Outcome};
use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::analysis::loops::Loops;
use crate::error::Error;
use crate::ir::{Function, Module};
use crate::prove::Verdict;
use crate::report::{FunctionReport, Round};
use crate::rules::{Fault, Rule};

#[derive(Default)]
pub struct Scalar {
    matcher: Matcher,
}

impl Family for Scalar {
    fn name(&self) -> &'static str {
        "scalar"
    }

    fn operators(&self) -> Vec<&'static str> {
        compile::operator_names().collect()
    }

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        rule.cases.iter().try_for_each(|case| compile::compile(rule, case).map(|rewrite| self.matcher.add(rewrite)))
    }

    fn prove(&self, rule: &Rule, steps: u32) -> Result<Verdict, Error> {
        prove::prove(rule, steps)
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        let prices = Prices::new(context.costs);
        context.each_function(module, |module, function| self.optimize(module, function, &prices, context).map(Some))
    }
}

impl Scalar {
    fn optimize(
        &self,
        module: &Module,
        function: &Function,
        prices: &Prices,
        context: &Context<'_>,
    ) -> Result<Outcome, Error> {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = prices.weighs_loops.then(|| Loops::new(&cfg, &dominators));

        let mut lifted = Lifted::new(module, function, &dominators);
        let (input_nodes, scribe) = (lifted.graph.size(), context.scribe_for(function));
        scribe.inspect(|scribe| lifted.start_journal(scribe));
        let budget = saturate::budget(input_nodes, context.max_rewrites());
        let stop = saturate::saturate(&mut lifted.graph, &self.matcher, &module.layout, &budget);

        let (graph, roots) = (&lifted.graph, roots(function, &lifted));
        let lowering = Lowering { function, lifted: &lifted, prices, loops: loops.as_ref() };
        let is_constant =
            |class: Id| graph.literal(class).is_some() || graph.edges_from(class).any(|to| graph.literal(to).is_some());
        // A call in such a function would need the attribute too.
        let is_strict = function.attributes.function.has("strictfp");
        let price = |id: Id, node: &Node| match node {
            Node::Op(operation) if is_strict && operation.opcode.is_intrinsic() && usize::from(id) >= input_nodes => {
                None
            }
            Node::Op(operation) => Some(lowering.price(operation, |index| is_constant(operation.operands()[index]))),
            _ => Some(0.0),
        };
        let extracted =
            graph.extract(roots.iter().map(|&root| lifted.sites[root].node), &*context.options.extractor, price)?;
        if let Some(recorder) = context.recorder {
            recorder.record([&function.name], &extracted, |_, node| match node {
                Node::Literal(literal) if scribe.is_some() => literal.to_string(),
                _ => graph.label(module, function, node),
            });
        }
        let (edited, gain) = lowering.lower(&Placement::new(&lifted, &extracted, &roots), &roots).unzip();
        scribe.inspect(|scribe| lifted.tell_what_stayed(scribe, edited.as_ref().unwrap_or(function)));

        let cost_before = lowering.cost();
        let cost_after = (cost_before - gain.unwrap_or(0.0)).max(0.0);
        let report = FunctionReport {
            cost_before,
            cost_after,
            saturation: graph.summary(stop, &budget),
            ..FunctionReport::new(function)
        };
        Ok(Outcome { function: edited, report, notes: Vec::new() })
    }
}

/// The sites whose values the skeleton uses, in order.
fn roots(function: &Function, lifted: &Lifted) -> Vec<usize> {
    let skeleton = function.instructions().filter(|&(id, _)| lifted.site(id.into()).is_none());
    let mut roots: Vec<_> =
        skeleton.flat_map(|(_, inst)| &inst.operands).filter_map(|&operand| lifted.site(operand)).collect();
    roots.sort_unstable();
    roots.dedup();
    roots
}
