//! Where the locals of OpenMP GPU code live.
//!
//! One GPU thread cannot read another's stack, so clang allocates every local that might be shared
//! through the device runtime. Each such allocation is a *site*, lifted as `(globalized site)`. Rules
//! offer other homes for it, and extraction picks one.

mod allocas;
mod allocas_lower;
mod bounds;
mod by_value;
mod by_value_uses;
mod escape;
mod facts;
mod lower;
mod notes;
mod runtime;
mod sites;
mod theory;

use egg::Id;

use super::{Context, Family, Outcome};
use crate::egraph::Budget;
use crate::egraph::terms::{Term, TermGraph, TermRules};
use crate::error::Error;
use crate::ir::{Function, Module};
use crate::report::{FunctionReport, Round};
use crate::rules::{Fault, Rule};
use facts::{Facts, Variable};
use runtime::DeviceRuntime;
use theory::{Home, Homes, Meaning, Prices};

/// The budgets of nodes and of matching steps, for each variable. Only a runaway rule meets them.
const NODES_PER_VARIABLE: usize = 64;
const STEPS_PER_VARIABLE: usize = 10_000;
const ITERATIONS: usize = 16;

pub struct Globalize {
    rules: TermRules<Homes>,
}

/// What became of a variable.
#[derive(Clone, Copy)]
struct Decision {
    home: Home,
    /// A rule offered the stack, and the variable's own shape allows it.
    stack_offered: bool,
    /// The function's smaller variables leave no room for it there.
    crowded_out: bool,
}

impl Globalize {
    pub fn new() -> Self {
        Self { rules: TermRules::new() }
    }

    fn optimize(
        &self,
        module: &Module,
        function: &Function,
        variables: &[Variable],
        context: &Context<'_>,
    ) -> Result<Outcome, Error> {
        let (mut theory, mut graph) = (Homes::new(variables), TermGraph::new());
        let lift = |index| {
            let site = graph.add(&mut theory, Term::Atom(index))?;
            graph.add(&mut theory, Term::apply(Home::Runtime.operator(), &[site]))
        };
        let roots: Option<Vec<Id>> = (0..variables.len()).map(lift).collect();
        let roots = roots.ok_or_else(|| Error::Internal("a globalized variable was refused".to_owned()))?;
        let budget = Budget {
            nodes: NODES_PER_VARIABLE * variables.len(),
            iterations: ITERATIONS,
            steps: STEPS_PER_VARIABLE * variables.len(),
            rewrites: context.max_rewrites(),
        };
        let saturation = graph.saturate(&mut theory, &self.rules, &budget);

        let prices = Prices::new(context.costs);
        let offers_stack = |&root: &Id| graph.alternatives(root).any(|node| Home::of(node) == Some(Home::Stack));
        let offered: Vec<bool> = roots.iter().map(offers_stack).collect();
        let crowded_out = crowded_out(variables, &offered, prices.stack_limit);
        let extracted =
            graph.extract(roots.iter().copied(), &*context.options.extractor, |id, _| match *graph.data(id) {
                Meaning::Housed(index, Home::Stack) if crowded_out[index] => None,
                Meaning::Housed(index, home) => Some(prices.of(&variables[index], home)),
                Meaning::Site(_) | Meaning::Number => Some(0.0),
            })?;
        let decide = |index: usize| Decision {
            home: Home::of(extracted.node(roots[index]).1).unwrap_or(Home::Runtime),
            stack_offered: offered[index],
            crowded_out: crowded_out[index],
        };
        let decided: Vec<_> = variables.iter().zip((0..roots.len()).map(decide)).collect();

        let on_stack = decided.iter().filter(|(_, decision)| decision.home == Home::Stack);
        let on_stack: Vec<&Variable> = on_stack.map(|&(variable, _)| variable).collect();
        Ok(Outcome {
            function: (!on_stack.is_empty()).then(|| lower::move_to_stack(module, function, &on_stack)),
            report: FunctionReport {
                cost_before: variables.iter().map(|variable| prices.of(variable, Home::Runtime)).sum(),
                cost_after: decided.iter().map(|(variable, decision)| prices.of(variable, decision.home)).sum(),
                saturation,
                ..FunctionReport::new(function)
            },
            notes: decided.iter().map(|&(variable, decision)| notes::on_variable(module, variable, decision)).collect(),
        })
    }
}

impl Family for Globalize {
    fn name(&self) -> &'static str {
        "globalize"
    }

    fn operators(&self) -> Vec<&'static str> {
        TermRules::<Homes>::operators()
    }

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        self.rules.add(rule)
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        let Some(runtime) = DeviceRuntime::of(module) else { return Ok(Round::default()) };
        let mut notes = notes::on_unknown_shapes(module, &runtime);
        let facts = Facts::gather(module, &runtime);
        notes.extend(facts.is_none().then(notes::on_budget));
        let facts = facts.unwrap_or_default();
        let mut round = context.each_function(module, |module, function| {
            facts
                .variables_of(function)
                .map(|variables| self.optimize(module, function, variables, context))
                .transpose()
        })?;
        round.notes.splice(..0, notes);
        Ok(round)
    }
}

/// Which of the variables that are offered the stack exceed `limit` when the smallest go first.
/// Each saves one allocation, whatever its size.
fn crowded_out(variables: &[Variable], offered: &[bool], limit: u64) -> Vec<bool> {
    let mut order: Vec<usize> = (0..variables.len()).filter(|&index| offered[index]).collect();
    order.sort_by_key(|&index| variables[index].frame_bytes());
    let (mut crowded_out, mut used) = (vec![false; variables.len()], 0u64);
    for index in order {
        used = used.saturating_add(variables[index].frame_bytes());
        crowded_out[index] = used > limit;
    }
    crowded_out
}
