//! One graph's journal and solution, put into words while the graph still exists.

use std::collections::BTreeMap;
use std::time::Duration;

use egg::{Analysis, Id, Language};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::{Goal, Links};
use super::rivals::{Rivals, Variant};
use super::spell::Reader;
use super::{Alternative, Choice, Step};
use crate::egraph::journal::{Application, Miss, Sighting};
use crate::egraph::{Extracted, Graph};
use crate::extract::ClassId;
use crate::report::Stop;
use crate::rules::Rule;

/// The forms of a term, or of a rule, that are priced in full. Estimates pick them.
const MAX_PRICED: usize = 12;
const MAX_ALTERNATIVES: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub family: &'static str,
    pub round: usize,
    /// What it covers of the function, for a family that tries overlapping graphs.
    pub parts: Vec<usize>,
    pub stop: Stop,
    pub choices: Vec<Choice>,
    pub rules: BTreeMap<String, Record>,
}

/// What one rule did in one graph.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub matches: usize,
    pub nodes: usize,
    pub time: Duration,
    pub misses: BTreeMap<Miss, (usize, Example)>,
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
        let variables: IndexSet<_> = rule.cases[self.case].left.variables().collect();
        let bindings = variables.iter().zip(&self.bindings).map(|(name, value)| format!(", {name} = {value}"));
        self.term.clone() + &bindings.collect::<String>().replacen(", ", " with ", 1)
    }
}

impl Account {
    /// Notes that the family did not act on what was extracted.
    pub fn dismiss(&mut self, reason: &str, is_kept: impl Fn(Id) -> bool) {
        for choice in self.choices.iter_mut().filter(|choice| choice.after.is_some() && is_kept(choice.node)) {
            choice.dismissed.get_or_insert_with(|| reason.to_owned());
        }
    }
}

/// `None` unless the graph has a journal and concerns the function.
pub fn account<L: Language, N: Analysis<L>>(
    graph: &Graph<L, N>,
    extracted: Option<&Extracted<'_, L, N>>,
    label: &dyn Fn(Id, &L) -> String,
) -> Option<Account> {
    let journal = graph.journal.as_deref()?;
    (0..journal.input_nodes).any(|id| journal.concerns(id.into())).then_some(())?;
    let reader = Reader::new(graph, journal, label);
    let judge = extracted.map(|extracted| Judge::new(&reader, extracted));

    let mut applications: FxHashMap<&str, Vec<_>> = FxHashMap::default();
    for application in &journal.applications {
        if !application.results.is_empty() && journal.concerns(application.sighting.trail[0].0) {
            applications.entry(&application.rule).or_default().push(application);
        }
    }
    let example = |sighting: &Sighting<L>| Example {
        case: sighting.case,
        term: reader.matched(sighting),
        bindings: sighting.bindings.iter().map(|&id| reader.brief(id)).collect(),
    };
    let mut rules = BTreeMap::new();
    for (rule, tally) in &journal.rules {
        let applications = applications.remove(&**rule).unwrap_or_default();
        let record = Record {
            matches: tally.matches,
            nodes: tally.nodes,
            time: tally.time,
            misses: tally.misses.iter().map(|(&miss, (count, first))| (miss, (*count, example(first)))).collect(),
            first: applications.first().map(|application| step(&reader, application, |_| false)),
            best: judge.as_ref().and_then(|judge| judge.best_of(rule, &applications)),
        };
        rules.insert(rule.to_string(), record);
    }
    let choices = judge.map(|judge| judge.choices()).unwrap_or_default();
    Some(Account { stop: journal.stop, choices, rules, ..Account::default() })
}

/// Of several results, the step shows one that `is_wanted`.
fn step<L: Language, N: Analysis<L>>(
    reader: &Reader<'_, L, N>,
    application: &Application<L>,
    is_wanted: impl Fn(Id) -> bool,
) -> Step {
    let results = || application.results.iter().map(|&result| reader.made(application, result));
    let added = || application.nodes.clone().rev().map(Id::from);
    let is_rooted = |&id: &Id| results().any(|result| reader.graph.find(result) == reader.graph.find(id));
    let wanted = added().filter(is_rooted).chain(results()).find(|&id| is_wanted(id));
    // Where the whole right side was known or refused, what matters is the part that was new.
    let part = added().find(|&id| !reader.node(id).is_leaf() && reader.journal.has_twins);
    let to = match (part.filter(|_| !added().any(|id| is_rooted(&id))), wanted.or(results().next())) {
        (Some(part), _) => format!("a term with {}", reader.given(application, part)),
        (None, made) => made.map(|made| reader.given(application, made)).unwrap_or_default(),
    };
    Step { rule: application.rule.to_string(), from: reader.matched(&application.sighting), to }
}

struct Judge<'a, L: Language, N: Analysis<L>> {
    reader: &'a Reader<'a, L, N>,
    extracted: &'a Extracted<'a, L, N>,
    rivals: Rivals<'a, L, N>,
    links: Links<'a, L, N>,
    /// By class, the ids of its nodes.
    members: FxHashMap<Id, Vec<Id>>,
}

impl<'a, L: Language, N: Analysis<L>> Judge<'a, L, N> {
    fn new(reader: &'a Reader<'a, L, N>, extracted: &'a Extracted<'a, L, N>) -> Self {
        let mut members: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
        (0..reader.graph.size())
            .map(Id::from)
            .for_each(|id| members.entry(reader.graph.find(id)).or_default().push(id));
        Self { reader, extracted, rivals: Rivals::new(extracted), links: Links::new(reader), members }
    }

    /// Walks the solution from the roots. Each node of the input that it meets was either kept or replaced.
    fn choices(&self) -> Vec<Choice> {
        let (reader, mut seen, mut choices) = (self.reader, FxHashSet::default(), BTreeMap::new());
        let mut pending: Vec<_> =
            self.extracted.roots.iter().copied().filter(|&id| reader.journal.concerns(id)).collect();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let (mut goals, mut parts, mut used) = (Vec::new(), vec![id], FxHashSet::default());
            while let Some(part) = parts.pop() {
                let (chosen, node) = self.extracted.node(part);
                goals.push(Goal::Replace(part, chosen, usize::MAX));
                if used.insert(chosen) {
                    let is_apart = |operand: Id| reader.is_input(chosen) || reader.journal.names.contains_key(&operand);
                    node.for_each(
                        |operand| if is_apart(operand) { pending.push(operand) } else { parts.push(operand) },
                    );
                }
            }
            let needed = self.links.justify(goals);
            let applications = || needed.iter().map(|&index| &reader.journal.applications[index]);
            used.extend(applications().flat_map(|application| reader.taken(&application.sighting)).map(|(_, id)| id));
            let steps: Vec<_> = applications().map(|each| step(reader, each, |id| used.contains(&id))).collect();
            let after = (!steps.is_empty()).then(|| self.spell(id, |class| Some(self.extracted.node(class).0)));
            let alternatives = self.alternatives(id);
            let is_news = |other: &Alternative| other.rule.is_some() || other.cost != other.chosen_cost;
            if after.is_some() || alternatives.iter().any(is_news) {
                let name = reader.journal.names.get(&id).map(|name| format!("{name} = ")).unwrap_or_default();
                let before = name + &reader.plain(id);
                choices.insert(id, Choice { before, after, steps, dismissed: None, alternatives, node: id });
            }
        }
        choices.into_values().collect()
    }

    /// The term that `pick` gives for `class`. Operands that the input has go by their names.
    fn spell(&self, class: Id, pick: impl Fn(Id) -> Option<Id>) -> String {
        let names = &self.reader.journal.names;
        let top = pick(class).unwrap_or(class);
        let inner = |_, operand: Id| pick(operand).filter(|_| !names.contains_key(&operand));
        let name =
            names.get(&top).filter(|_| top != class && self.reader.graph.find(top) != self.reader.graph.find(class));
        name.cloned().unwrap_or_else(|| self.reader.spell(top, usize::MAX, &inner))
    }

    fn alternatives(&self, id: Id) -> Vec<Alternative> {
        let (reader, chosen) = (self.reader, self.extracted.node(id).0);
        let is_rival = |&rival: &Id| reader.first(reader.node(rival)) != reader.first(reader.node(chosen));
        let classes = reader.graph.refinements(id, usize::MAX);
        let rivals = classes.iter().flat_map(|class| &self.members[class]).copied().filter(is_rival);
        let forms = self.nearest(rivals.filter(|&rival| rival != id).map(|rival| (id, rival)));
        let rule = |rival: Id| {
            let linked = || self.links.justify(vec![Goal::Replace(id, rival, usize::MAX)]).pop_last();
            Some(reader.journal.applications[linked().or(reader.journal.maker(rival))?].rule.to_string())
        };
        let priced = |(class, rival)| Some(self.alternative(&self.rivals.placing(class, rival)?, rule(rival)));
        let input = self.rivals.restoring(&self.input_term(id)).filter(|_| is_rival(&id));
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
            let operands = self.reader.node(id).children().iter().copied();
            nodes.extend(operands.filter(|operand| !self.reader.journal.names.contains_key(operand)));
            next += 1;
        }
        nodes.into_iter().collect()
    }

    /// Of nodes, each with the class that it would stand for, those that seem to lose least.
    fn nearest(&self, forms: impl Iterator<Item = (Id, Id)>) -> Vec<(Id, Id)> {
        let mut forms: Vec<_> = forms.map(|form| (self.rivals.estimate(form.1).unwrap_or(f64::MAX), form)).collect();
        forms.sort_by(|a, b| a.0.total_cmp(&b.0));
        forms.into_iter().take(MAX_PRICED).map(|(_, form)| form).collect()
    }

    fn best_of(&self, rule: &str, applications: &[&Application<L>]) -> Option<Alternative> {
        let forms = applications.iter().flat_map(|&application| {
            let root = application.sighting.trail[0].0;
            application.results.iter().map(move |&result| (root, self.reader.made(application, result)))
        });
        let variants = self.nearest(forms).into_iter().filter_map(|(class, id)| self.rivals.placing(class, id));
        variants.map(|variant| self.alternative(&variant, Some(rule.to_owned()))).min_by(Alternative::by_margin)
    }

    fn alternative(&self, variant: &Variant, rule: Option<String>) -> Alternative {
        let pick = |class: Id| self.rivals.node_in(variant, ClassId::new(self.reader.graph.find(class).into()));
        let (price, chosen) = (variant.price, self.rivals.chosen);
        let term = self.spell(variant.top.index().into(), pick);
        Alternative {
            term,
            rule,
            cost: price.cost,
            chosen_cost: chosen.cost,
            against_plan: price.shunned > chosen.shunned,
        }
    }
}
