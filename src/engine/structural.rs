//! The driver of the structural families: all but `scalar`.
//!
//! Such a family describes its terms in a [`Theory`], lifts code to them as a [`Structure`], and gives prices.
//! A [`Search`] takes it from there to the chosen terms, which the family lowers.

use egg::Id;

use super::context::Context;
use super::extraction::Extracted;
use super::family::Rewriter;
use super::graph::Budget;
use super::plan::{self, Candidate, Plan, Pricing};
use super::terms::{Term, TermGraph, TermRules, Theory};
use crate::error::Error;
use crate::ir::Module;
use crate::report::{Round, Saturation};
use crate::rules::{Fault, Rule};

/// A round of a structural family.
pub type Run<T> = fn(&TermRules<T>, &mut Module, &Context<'_>) -> Result<Round, Error>;

/// The rewriter of a family with the theory `T`.
pub fn rewriter<T: Theory + 'static>(run: Run<T>) -> Box<dyn Rewriter> {
    Box::new(TermRewriter { rules: TermRules::new(), run })
}

struct TermRewriter<T> {
    rules: TermRules<T>,
    run: Run<T>,
}

impl<T: Theory + 'static> Rewriter for TermRewriter<T> {
    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        self.rules.add(rule)
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        (self.run)(&self.rules, module, context)
    }
}

/// A piece of a module that one graph decides about.
pub trait Structure: Theory {
    /// Adds the terms for the code as it is, and returns the roots. `None` if it has no term.
    fn lift(&mut self, graph: &mut TermGraph<Self>) -> Option<Vec<Id>>;

    /// An atom as explanations and exported graphs show it.
    fn label(&self, atom: &Self::Atom) -> String;

    /// Where a graph serves several functions, whether the terms around `atom` are about `function`.
    fn is_about(&self, _atom: &Self::Atom, _function: &str) -> bool {
        true
    }
}

/// One graph, on its way from lifting to extraction.
pub struct Search<'a, S: Structure> {
    pub theory: S,
    pub graph: TermGraph<S>,
    pub roots: Vec<Id>,
    /// Ids below this are the input's.
    pub input_nodes: usize,
    functions: Vec<&'a str>,
    context: &'a Context<'a>,
}

impl<'a, S: Structure> Search<'a, S> {
    /// `functions` are those that the graph decides about.
    pub fn lift(mut theory: S, functions: Vec<&'a str>, context: &'a Context<'a>) -> Option<Self> {
        let mut graph = TermGraph::new();
        let roots = theory.lift(&mut graph)?;
        Some(Self { theory, input_nodes: graph.size(), graph, roots, functions, context })
    }

    /// `R` is `S` but for its lifetimes. The limit on rewrites is the user's.
    pub fn saturate<R>(&mut self, rules: &TermRules<R>, budget: Budget) -> Saturation
    where
        R: Theory<Atom = S::Atom, Data = S::Data>,
    {
        if let Some(subject) = self.context.subject_among(&self.functions).filter(|_| self.graph.journal.is_none()) {
            self.graph.start_journal(|atom| self.theory.is_about(atom, &subject.function));
        }
        self.graph.saturate(&mut self.theory, rules, &Budget { rewrites: self.context.max_rewrites(), ..budget })
    }

    /// Chooses by the cost of each node alone. `None` is the cost of one that cannot be lowered.
    pub fn extract(
        &self,
        cost: impl FnMut(Id, &Term<S::Atom>) -> Option<f64>,
    ) -> Result<Extracted<'_, Term<S::Atom>, ()>, Error> {
        let extracted = self.graph.extract(self.roots.iter().copied(), &*self.context.options.extractor, cost)?;
        self.show(Some(&extracted));
        Ok(extracted)
    }

    /// Chooses where nodes share decisions: see [`plan`]. `None` if no plan holds together.
    pub fn plan<P: Pricing>(
        &self,
        candidates: &[Option<Candidate<P::Decision>>],
        pricing: &P,
    ) -> Result<Option<Plan<P::Decision>>, Error> {
        let extractor = &*self.context.options.extractor;
        let plan = plan::choose(&self.graph, &self.roots, candidates, pricing, extractor)?;
        if let Some(plan) = plan.as_ref().filter(|_| self.context.is_observed(&self.functions)) {
            self.show(Some(&plan::extract(&self.graph, &self.roots, candidates, &plan.excluded, extractor)?));
        }
        Ok(plan)
    }

    /// Ends a search that chose nothing.
    pub fn abandon(&self) {
        self.show(None);
    }

    fn show(&self, extracted: Option<&Extracted<'_, Term<S::Atom>, ()>>) {
        let label = |_, term: &Term<S::Atom>| term.label(|atom| self.theory.label(atom));
        self.context.show(&self.functions, &self.graph, extracted, &label);
    }
}
