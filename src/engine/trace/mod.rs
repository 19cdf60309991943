//! One graph's journal and solution, put into words while the graph still exists.

mod alternatives;
mod chain;
mod choice;
mod nest;
mod spell;

use std::collections::BTreeMap;
use std::time::Duration;

use egg::{Analysis, Id, Language};
use eqopt_extract::ClassId;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::extraction::Extracted;
use super::graph::Graph;
use super::journal::{Application, MatchRecord, Miss, NearMiss};
use crate::report::Stop;
use crate::rules::Rule;
use alternatives::{Alternatives, Variant};
use chain::{Goal, Links};
use spell::Speller;

pub use choice::{Alternative, Choice, Step};
pub use nest::{Estimate, Nest, Proposal};

/// The forms of a term, or of a rule, that are priced in full. Estimates pick them.
const MAX_PRICED: usize = 12;
const MAX_ALTERNATIVES: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct GraphTrace {
    pub family: &'static str,
    pub round: usize,
    /// What it covers of the function, for a family that tries overlapping graphs.
    pub parts: Vec<usize>,
    pub stop: Stop,
    pub choices: Vec<Choice>,
    pub rules: BTreeMap<String, RuleTrace>,
}

/// What one rule did in one graph.
#[derive(Clone, Debug, Default)]
pub struct RuleTrace {
    pub matches: usize,
    pub nodes: usize,
    pub time: Duration,
    pub misses: BTreeMap<Miss, (usize, Example)>,
    /// Why the example of [`Miss::Refused`] was refused, if the family can say.
    pub objection: Option<String>,
    pub near_miss: Option<NearMiss>,
    /// Its first application.
    pub first: Option<Step>,
    /// The cheapest of its forms.
    pub best: Option<Alternative>,
}

#[derive(Clone, Debug)]
pub struct Example {
    pub case: usize,
    term: String,
    /// In the order of the variables' first appearance on the left.
    bindings: Vec<String>,
}

impl Example {
    pub fn spell(&self, rule: &Rule) -> String {
        let left = rule.case(self.case).left;
        let variables: IndexSet<_> = left.variables().collect();
        let bindings = variables.iter().zip(&self.bindings).map(|(name, value)| format!(", {name} = {value}"));
        self.term.clone() + &bindings.collect::<String>().replacen(", ", " with ", 1)
    }
}

impl GraphTrace {
    /// `None` unless the graph has a journal and concerns the function.
    pub fn new<L: Language, N: Analysis<L>>(
        graph: &Graph<L, N>,
        extracted: Option<&Extracted<'_, L, N>>,
        label: &dyn Fn(Id, &L) -> String,
    ) -> Option<Self> {
        let journal = graph.journal.as_deref()?;
        if !(0..journal.input_nodes).any(|id| journal.concerns(id.into())) {
            return None;
        }
        let speller = Speller::new(graph, journal, label);
        let judge = extracted.map(|extracted| Judge::new(&speller, extracted));

        let mut applications: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for application in &journal.applications {
            if !application.results.is_empty() && journal.concerns(application.record.trail[0].0) {
                applications.entry(&application.rule).or_default().push(application);
            }
        }
        let example = |record: &MatchRecord<L>| Example {
            case: record.case,
            term: speller.matched(record),
            bindings: record.bindings.iter().map(|&id| speller.brief(id)).collect(),
        };
        let mut rules = BTreeMap::new();
        for (rule, tally) in &journal.rules {
            let applications = applications.remove(&**rule).unwrap_or_default();
            let record = RuleTrace {
                matches: tally.matches,
                nodes: tally.nodes,
                time: tally.time,
                misses: tally.misses.iter().map(|(&miss, (count, first))| (miss, (*count, example(first)))).collect(),
                objection: tally.objection.clone(),
                near_miss: tally.near_miss.clone(),
                first: applications.first().map(|application| step(&speller, application, |_| false)),
                best: judge.as_ref().and_then(|judge| judge.best_of(rule, &applications)),
            };
            rules.insert(rule.to_string(), record);
        }
        let choices = judge.map(|judge| judge.choices()).unwrap_or_default();
        Some(Self { stop: journal.stop, choices, rules, ..Self::default() })
    }

    /// Notes that the family did not act on what was extracted.
    pub fn dismiss(&mut self, reason: &str, is_kept: impl Fn(Id) -> bool) {
        for choice in self.choices.iter_mut().filter(|choice| choice.after.is_some() && is_kept(choice.node)) {
            choice.dismissed.get_or_insert_with(|| reason.to_owned());
        }
    }
}

/// Of several results, the step shows one that `is_wanted`.
fn step<L: Language, N: Analysis<L>>(
    speller: &Speller<'_, L, N>,
    application: &Application<L>,
    is_wanted: impl Fn(Id) -> bool,
) -> Step {
    let results = || application.results.iter().map(|&result| speller.made(application, result));
    let added = || application.nodes.clone().rev().map(Id::from);
    let is_rooted = |&id: &Id| results().any(|result| speller.graph.find(result) == speller.graph.find(id));
    let wanted = added().filter(is_rooted).chain(results()).find(|&id| is_wanted(id));
    // Where the whole right side was known or refused, what matters is the part that was new.
    let part = added().find(|&id| !speller.node(id).is_leaf() && speller.journal.has_twins);
    let to = match (part.filter(|_| !added().any(|id| is_rooted(&id))), wanted.or(results().next())) {
        (Some(part), _) => format!("a term with {}", speller.given(application, part)),
        (None, made) => made.map(|made| speller.given(application, made)).unwrap_or_default(),
    };
    Step { rule: application.rule.to_string(), from: speller.matched(&application.record), to }
}

struct Judge<'a, L: Language, N: Analysis<L>> {
    speller: &'a Speller<'a, L, N>,
    extracted: &'a Extracted<'a, L, N>,
    others: Alternatives<'a, L, N>,
    links: Links<'a, L, N>,
    /// By class, the ids of its nodes.
    members: FxHashMap<Id, Vec<Id>>,
}

impl<'a, L: Language, N: Analysis<L>> Judge<'a, L, N> {
    fn new(speller: &'a Speller<'a, L, N>, extracted: &'a Extracted<'a, L, N>) -> Self {
        let mut members: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
        for id in (0..speller.graph.size()).map(Id::from) {
            members.entry(speller.graph.find(id)).or_default().push(id);
        }
        Self { speller, extracted, others: Alternatives::new(extracted), links: Links::new(speller), members }
    }

    /// Walks the solution from the roots. Each node of the input that it meets was either kept or replaced.
    fn choices(&self) -> Vec<Choice> {
        let (speller, mut seen, mut choices) = (self.speller, FxHashSet::default(), BTreeMap::new());
        let mut pending: Vec<_> =
            self.extracted.roots.iter().copied().filter(|&id| speller.journal.concerns(id)).collect();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let (mut goals, mut parts, mut used) = (Vec::new(), vec![id], FxHashSet::default());
            while let Some(part) = parts.pop() {
                let (chosen, node) = self.extracted.node(part);
                goals.push(Goal::Replace(part, chosen, usize::MAX));
                if used.insert(chosen) {
                    let is_apart =
                        |operand: Id| speller.is_input(chosen) || speller.journal.names.contains_key(&operand);
                    for operand in node.children().iter().copied() {
                        if is_apart(operand) {
                            pending.push(operand)
                        } else {
                            parts.push(operand)
                        };
                    }
                }
            }
            let needed = self.links.justify(goals);
            let applications = || needed.iter().map(|&index| &speller.journal.applications[index]);
            used.extend(applications().flat_map(|application| speller.taken(&application.record)).map(|(_, id)| id));
            let steps: Vec<_> = applications().map(|each| step(speller, each, |id| used.contains(&id))).collect();
            let after = (!steps.is_empty()).then(|| self.spell(id, |class| Some(self.extracted.node(class).0)));
            let alternatives = self.alternatives(id);
            let is_news = |other: &Alternative| other.rule.is_some() || other.cost != other.chosen_cost;
            if after.is_some() || alternatives.iter().any(is_news) {
                let name = speller.journal.names.get(&id).map(|name| format!("{name} = ")).unwrap_or_default();
                let before = name + &speller.plain(id);
                choices.insert(id, Choice { before, after, steps, dismissed: None, alternatives, node: id });
            }
        }
        choices.into_values().collect()
    }

    /// The term that `pick` gives for `class`. Operands that the input has go by their names.
    fn spell(&self, class: Id, pick: impl Fn(Id) -> Option<Id>) -> String {
        let names = &self.speller.journal.names;
        let top = pick(class).unwrap_or(class);
        let inner = |_, operand: Id| pick(operand).filter(|_| !names.contains_key(&operand));
        let name =
            names.get(&top).filter(|_| top != class && self.speller.graph.find(top) != self.speller.graph.find(class));
        name.cloned().unwrap_or_else(|| self.speller.spell(top, usize::MAX, &inner))
    }

    fn alternatives(&self, id: Id) -> Vec<Alternative> {
        let (speller, chosen) = (self.speller, self.extracted.node(id).0);
        let is_other = |&other: &Id| speller.first(speller.node(other)) != speller.first(speller.node(chosen));
        let classes = speller.graph.refinements(id, usize::MAX);
        let others = classes.iter().flat_map(|class| &self.members[class]).copied().filter(is_other);
        let forms = self.nearest(others.filter(|&other| other != id).map(|other| (id, other)));
        let rule = |other: Id| {
            let linked = || self.links.justify(vec![Goal::Replace(id, other, usize::MAX)]).pop_last();
            Some(speller.journal.applications[linked().or(speller.journal.maker(other))?].rule.to_string())
        };
        let priced = |(class, other)| Some(self.alternative(&self.others.placing(class, other)?, rule(other)));
        let input = self.others.restoring(&self.input_term(id)).filter(|_| is_other(&id));
        let input = input.map(|variant| self.alternative(&variant, None));
        let mut alternatives: Vec<_> = input.into_iter().chain(forms.into_iter().filter_map(priced)).collect();
        alternatives.sort_by(Alternative::by_margin);
        let mut terms = FxHashSet::default();
        alternatives
            .retain(|each| terms.insert(each.term.clone()) && (terms.len() <= MAX_ALTERNATIVES || each.rule.is_none()));
        alternatives
    }

    /// A node of the input and those below it, down to values that have names.
    fn input_term(&self, id: Id) -> Vec<Id> {
        let (mut nodes, mut next) = (IndexSet::from([id]), 0);
        while let Some(&id) = nodes.get_index(next) {
            let operands = self.speller.node(id).children().iter().copied();
            nodes.extend(operands.filter(|operand| !self.speller.journal.names.contains_key(operand)));
            next += 1;
        }
        nodes.into_iter().collect()
    }

    /// Of nodes, each with the class that it would stand for, those that seem to lose least.
    fn nearest(&self, forms: impl Iterator<Item = (Id, Id)>) -> Vec<(Id, Id)> {
        let mut forms: Vec<_> = forms.map(|form| (self.others.estimate(form.1).unwrap_or(f64::MAX), form)).collect();
        forms.sort_by(|a, b| a.0.total_cmp(&b.0));
        forms.into_iter().take(MAX_PRICED).map(|(_, form)| form).collect()
    }

    fn best_of(&self, rule: &str, applications: &[&Application<L>]) -> Option<Alternative> {
        let forms = applications.iter().flat_map(|&application| {
            let root = application.record.trail[0].0;
            application.results.iter().map(move |&result| (root, self.speller.made(application, result)))
        });
        let variants = self.nearest(forms).into_iter().filter_map(|(class, id)| self.others.placing(class, id));
        variants.map(|variant| self.alternative(&variant, Some(rule.to_owned()))).min_by(Alternative::by_margin)
    }

    fn alternative(&self, variant: &Variant, rule: Option<String>) -> Alternative {
        let pick = |class: Id| self.others.node_in(variant, ClassId::new(self.speller.graph.find(class).into()));
        let (price, chosen) = (variant.price, self.others.chosen);
        let term = self.spell(variant.top.index().into(), pick);
        Alternative {
            term,
            whole: self.extracted.roots.first().map(|&root| self.spell(root, pick)).unwrap_or_default(),
            rule,
            cost: price.cost,
            chosen_cost: chosen.cost,
            against_plan: price.excluded > chosen.excluded,
        }
    }
}
