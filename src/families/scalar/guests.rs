//! Running `egg::Rewrite`s beside the rule files.
//!
//! The left side of a pattern goes to the same matcher as any rule's, and so fits every width and sees through flags,
//! edges and the order of operands. The searcher and the applier are then really called, on a [`Bench`], since a
//! pattern does not show their conditions.

use std::sync::Arc;

use egg::{Id, Subst, Var};
use smallvec::SmallVec;

use super::compile;
use super::editor::{Binding, Editor, Refusal};
use super::language::Node;
use super::matcher::{Matcher, Watch};
use super::pattern::spell_pattern;
use super::saturate::note;
use super::trial::{Bench, EggRewrite, Name, Offer};
use super::view::View;
use crate::analysis::points::Scope;
use crate::egraph::Budget;
use crate::egraph::journal::{Miss, Sighting};
use crate::report::Stop;
use crate::rules::{Case, Expr, Fault, Rule};

/// Stands for code, where a rule is shown.
const CODE: &str = "...";

pub struct Guest {
    name: Arc<str>,
    rewrite: Arc<EggRewrite>,
    /// The searcher's pattern, if it has one, and its variables in the matcher's order.
    pattern: Option<(Matcher, Vec<Var>)>,
}

struct Found<'a> {
    guest: &'a Guest,
    root: Id,
    subst: Subst,
    /// The rewrite is declared equal, and the match overlooked nothing.
    merges: bool,
    sighting: Option<Box<Sighting<Node>>>,
}

/// As much of a rewrite as it shows.
pub fn outline(rewrite: &EggRewrite) -> Case {
    let spell = |pattern: Option<_>| pattern.and_then(spell_pattern).unwrap_or(Expr::Word(CODE.into()));
    let (left, right) = (spell(rewrite.searcher.get_pattern_ast()), spell(rewrite.applier.get_pattern_ast()));
    Case { left, right, guards: vec![Expr::Word("its own condition".into())] }
}

impl Guest {
    pub fn new(rule: &Rule, rewrite: &Arc<EggRewrite>) -> Result<Self, Fault> {
        let (Case { left, right, .. }, mut pattern) = (&rule.cases[0], None);
        if let Expr::Apply(..) = left {
            let search = compile::search_for(rule, left)?;
            if right.head() != CODE && right.unbound(left).is_none() {
                compile::compile(rule, &Case { guards: Vec::new(), ..rule.cases[0].clone() })?;
            }
            let variables = search.variables.iter().filter_map(|variable| variable.name.parse().ok()).collect();
            pattern.insert((Matcher::default(), variables)).0.add(search);
        }
        Ok(Self { name: rule.shared_name(), rewrite: rewrite.clone(), pattern })
    }

    fn search<'a>(&'a self, editor: &Editor<'_>, view: &View, root: Id, steps: &mut usize) -> Vec<Found<'a>> {
        let (graph, guest) = (&*editor.graph, self);
        if let Some((matcher, variables)) = &self.pattern {
            let mut watch = graph.journal.is_some().then(Watch::default);
            let matches = matcher.search(graph, view, root, steps, watch.as_mut()).into_iter().map(|found| {
                let mut subst = Subst::default();
                variables.iter().zip(&found.bindings).for_each(|(&variable, &class)| _ = subst.insert(variable, class));
                Found { guest, root, subst, merges: found.merges, sighting: found.sighting }
            });
            return matches.collect();
        }
        let found = (*steps > 0).then(|| self.rewrite.searcher.search_eclass_with_limit(&graph.egraph, root, *steps));
        let mut substs = found.flatten().map(|found| found.substs).unwrap_or_default();
        substs.truncate(*steps);
        *steps = steps.saturating_sub(substs.len().max(1));
        let sighting =
            || Sighting { case: 0, trail: vec![(root, *graph.egraph.id_to_node(root))], bindings: Vec::new() };
        let sighting = || graph.journal.as_ref().map(|_| Box::new(sighting()));
        // Nothing tells whether such a searcher overlooked a flag.
        substs.into_iter().map(|subst| Found { guest, root, subst, merges: false, sighting: sighting() }).collect()
    }
}

/// One iteration: all searches, on the graph as `view` shows it, and then all applications.
pub fn run(guests: &[Guest], mut editor: Editor<'_>, view: &View, budget: &Budget, steps: &mut usize) -> Option<Stop> {
    let mut matches = Vec::new();
    for root in view.ids().filter(|&id| view[id].literal.is_none()) {
        guests.iter().for_each(|guest| matches.extend(guest.search(&editor, view, root, steps)));
    }
    let mut bench = matches.first().map(|_| Bench::new(&editor.graph.egraph))?;
    for found in matches {
        let Guest { name, rewrite, pattern } = found.guest;
        let tell = |editor: &mut Editor<'_>, outcome| {
            found.sighting.iter().for_each(|sighting| note(editor.graph, name, (**sighting).clone(), outcome));
        };
        if let Some(stop) = editor.graph.exhausted(budget) {
            tell(&mut editor, Err(Miss::Starved));
            return Some(stop);
        }
        let subst = match pattern.as_ref().and(rewrite.searcher.get_pattern_ast()) {
            Some(pattern) => bench.confirm(rewrite, pattern, found.root, &found.subst),
            None => Some(found.subst.clone()),
        };
        let offers = subst.map(|subst| bench.apply(rewrite, found.root, subst)).unwrap_or_default();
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
        let mut bound = self.guest.pattern.iter().flat_map(|(_, variables)| variables).map(|&it| self.subst[it]);
        let merges = self.merges
            && bound.all(|class| used.contains(&editor.graph.find(class)) || editor.scope(class) == Scope::CONSTANT);
        Ok(editor.link(self.root, right, merges, &self.guest.name)?.then_some(right))
    }
}
