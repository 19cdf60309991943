//! Running `egg::Rewrite`s beside the rule files.
//!
//! The left side of a pattern goes to the same matcher as any rule's, and so fits every width and sees through flags,
//! edges and the order of operands. The searcher and the applier are then really called, on a [`Sandbox`], since a
//! pattern does not show their conditions.

pub mod pattern;
pub mod sandbox;

use std::sync::Arc;

use egg::{Id, Subst, Var};
use smallvec::SmallVec;

use super::graph::language::Node;
use super::rules::compile;
use super::saturate::editor::{Binding, Editor};
use super::saturate::matcher::{MatchLog, Matcher};
use super::saturate::note;
use super::saturate::view::View;
use crate::analysis::control::points::Scope;
use crate::engine::graph::Budget;
use crate::engine::journal::{MatchRecord, Miss};
use crate::error::Refusal;
use crate::report::Stop;
use crate::rules::{Case, Expr, Fault, Rule};
use pattern::spell_pattern;
use sandbox::{EggRewrite, Name, Offer, Sandbox};

/// Stands for code, where a rule is shown.
const CODE: &str = "...";

pub struct EggRule {
    name: Arc<str>,
    rewrite: Arc<EggRewrite>,
    /// The searcher's pattern, if it has one, and its variables in the matcher's order.
    pattern: Option<(Matcher, Vec<Var>)>,
}

struct Found<'a> {
    egg_rule: &'a EggRule,
    root: Id,
    subst: Subst,
    /// The rewrite is declared equal, and the match overlooked nothing.
    merges: bool,
    record: Option<Box<MatchRecord<Node>>>,
}

/// As much of a rewrite as it shows.
pub fn outline(rewrite: &EggRewrite) -> Case {
    let spell = |pattern: Option<_>| pattern.and_then(spell_pattern).unwrap_or(Expr::Word(CODE.into()));
    let (left, right) = (spell(rewrite.searcher.get_pattern_ast()), spell(rewrite.applier.get_pattern_ast()));
    Case { left, right, guards: vec![Expr::Word("its own condition".into())] }
}

impl EggRule {
    pub fn new(rule: &Rule, rewrite: &Arc<EggRewrite>) -> Result<Self, Fault> {
        let (Case { left, right, .. }, mut pattern) = (&rule.case(0), None);
        if let Expr::Apply(..) = left {
            let search = compile::search_for(rule, left)?;
            if right.head() != CODE && right.unbound(left).is_none() {
                compile::compile(rule, &Case { guards: Vec::new(), ..rule.case(0) })?;
            }
            let variables = search.variables.iter().filter_map(|variable| variable.name.parse().ok()).collect();
            pattern.insert((Matcher::default(), variables)).0.add(left, 0, || search);
        }
        Ok(Self { name: rule.shared_name(), rewrite: rewrite.clone(), pattern })
    }

    fn search<'a>(&'a self, editor: &Editor<'_>, view: &View, root: Id, steps: &mut usize) -> Vec<Found<'a>> {
        let (graph, egg_rule) = (&*editor.graph, self);
        if let Some((matcher, variables)) = &self.pattern {
            let mut log = graph.journal.is_some().then(MatchLog::default);
            let matches = matcher.search(graph, view, root, steps, log.as_mut()).into_iter().map(|found| {
                let mut subst = Subst::default();
                for (&variable, &class) in variables.iter().zip(&found.bindings) {
                    subst.insert(variable, class);
                }
                Found { egg_rule, root, subst, merges: found.merges, record: found.record }
            });
            return matches.collect();
        }
        let found = (*steps > 0).then(|| self.rewrite.searcher.search_eclass_with_limit(&graph.egraph, root, *steps));
        let mut substs = found.flatten().map(|found| found.substs).unwrap_or_default();
        substs.truncate(*steps);
        *steps = steps.saturating_sub(substs.len().max(1));
        let record =
            || MatchRecord { case: 0, trail: vec![(root, *graph.egraph.id_to_node(root))], bindings: Vec::new() };
        let record = || graph.journal.as_ref().map(|_| Box::new(record()));
        // Nothing tells whether such a searcher overlooked a flag.
        substs.into_iter().map(|subst| Found { egg_rule, root, subst, merges: false, record: record() }).collect()
    }
}

/// One iteration: all searches, on the graph as `view` shows it, and then all applications.
pub fn run(rules: &[EggRule], mut editor: Editor<'_>, view: &View, budget: &Budget, steps: &mut usize) -> Option<Stop> {
    let mut matches = Vec::new();
    for root in view.ids().filter(|&id| view[id].literal.is_none()) {
        for egg_rule in rules.iter() {
            matches.extend(egg_rule.search(&editor, view, root, steps));
        }
    }
    let mut sandbox = matches.first().map(|_| Sandbox::new(&editor.graph.egraph))?;
    for found in matches {
        let EggRule { name, rewrite, pattern } = found.egg_rule;
        let tell = |editor: &mut Editor<'_>, outcome| {
            if let Some(record) = &found.record {
                note(editor.graph, name, (**record).clone(), outcome);
            }
        };
        if let Some(stop) = editor.graph.exhausted(budget) {
            tell(&mut editor, Err(Miss::Starved));
            return Some(stop);
        }
        let subst = match pattern.as_ref().and(rewrite.searcher.get_pattern_ast()) {
            Some(pattern) => sandbox.confirm(rewrite, pattern, found.root, &found.subst),
            None => Some(found.subst.clone()),
        };
        let offers = subst.map(|subst| sandbox.apply(rewrite, found.root, subst)).unwrap_or_default();
        if offers.is_empty() {
            tell(&mut editor, Err(Miss::Guard(0)));
        }
        for offer in offers {
            if let Some(stop) = editor.graph.exhausted(budget) {
                return Some(stop);
            }
            let size = editor.graph.size();
            let outcome = match offer.map(|offer| found.accept(&mut editor, offer)) {
                Some(Ok(right)) => right.ok_or(Miss::Known),
                _ => Err(Miss::Refused),
            };
            editor.graph.blame(name, size);
            tell(&mut editor, outcome);
        }
    }
    None
}

impl Found<'_> {
    /// Builds the right side and links it. Gives its class, if that is news.
    fn accept(&self, editor: &mut Editor<'_>, Offer { expr, names }: Offer) -> Result<Option<Id>, Refusal> {
        let mut bindings = Vec::new();
        for (name, meaning) in names {
            let (class, ty) = match meaning {
                Name::Class(class) => (Some(class), editor.type_of(class)?),
                Name::Literal(literal) => (Some(editor.literal(literal)?), literal.ty),
                Name::Type(ty) => (None, ty),
            };
            bindings.push(Binding { name, ty, class });
        }
        let right = editor.expression(&expr, &bindings, Some(editor.type_of(self.root)?))?;
        // As for rule files: a side that lacks a variable is not poison when that is.
        let used: SmallVec<[_; 8]> = bindings.iter().filter_map(|it| Some(editor.graph.find(it.class?))).collect();
        let mut bound = self.egg_rule.pattern.iter().flat_map(|(_, variables)| variables).map(|&it| self.subst[it]);
        let merges = self.merges
            && bound.all(|class| used.contains(&editor.graph.find(class)) || editor.scope(class) == Scope::CONSTANT);
        Ok(editor.link(self.root, right, merges, &self.egg_rule.name)?.then_some(right))
    }
}
