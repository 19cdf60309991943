//! Trying an egg applier on a copy of the graph.
//!
//! An applier adds nodes without types and merges classes by itself, and neither may happen to the real graph. So
//! each call works on a copy, with a fresh class standing in for the matched one. What it merges with that class
//! is read back as an expression.

use std::sync::Arc;

use egg::{EGraph, Id, Language, PatternAst, SearchMatches, Subst};

use super::pattern::spell;
use crate::families::scalar::graph::language::{Knowledge, Node};
use crate::families::scalar::graph::union_log::UnionLog;
use crate::ir::{Literal, Type};
use crate::rules::{Expr, MAX_ATOMS, MAX_DEPTH};

pub type EggRewrite = egg::Rewrite<Node, Knowledge>;

/// A right side, over classes and literals.
pub struct Offer {
    pub expr: Expr,
    /// Each variable of the expression, with what it stands for.
    pub names: Vec<(Arc<str>, Name)>,
}

pub enum Name {
    Class(Id),
    Literal(Literal),
    Type(Type),
}

pub struct Sandbox {
    /// The graph as the searchers saw it. Its ids are the real ones.
    original: EGraph<Node, Knowledge>,
    copy: EGraph<Node, Knowledge>,
}

impl Sandbox {
    pub fn new(egraph: &EGraph<Node, Knowledge>) -> Self {
        let mut original = egraph.clone();
        original.analysis.unions = Some(UnionLog::default());
        Self { copy: original.clone(), original }
    }

    /// Asks the searcher itself about a match of its pattern, since it may accept only some.
    pub fn confirm(
        &mut self,
        rewrite: &EggRewrite,
        pattern: &PatternAst<Node>,
        root: Id,
        subst: &Subst,
    ) -> Option<Subst> {
        let class = self.copy.add_instantiation(pattern, subst);
        let facts = std::mem::replace(&mut self.copy[class].data, self.original[root].data.clone());
        // Nothing was merged but stand-ins, which have no parents.
        self.copy.clean = true;
        let found = rewrite.searcher.search_eclass(&self.copy, class).map(|found| found.substs);
        self.copy[class].data = facts;
        let variables = rewrite.searcher.vars();
        let agrees = |theirs: &Subst| {
            let mut pairs = variables.iter().filter_map(|&variable| subst.get(variable).zip(theirs.get(variable)));
            pairs.all(|(&ours, &theirs)| self.copy.find(ours) == self.copy.find(theirs))
        };
        found?.into_iter().find(agrees)
    }

    /// What the applier offers for `root`. An offer that cannot be an expression is `None`.
    pub fn apply(&mut self, rewrite: &EggRewrite, root: Id, subst: Subst) -> Vec<Option<Offer>> {
        // No leaf of the function has so high a number.
        let leaf = Node::Leaf(u32::MAX - self.copy.nodes().len() as u32);
        let stand_in = self.copy.add(leaf);
        self.copy[stand_in].data.facts.clone_from(&self.original[root].data.facts);
        self.copy[stand_in].nodes.clone_from(&self.original[root].nodes);
        self.copy.analysis.unions = Some(UnionLog { stand_in: Some(stand_in), ..UnionLog::default() });
        self.copy.clean = true;
        rewrite.apply(&mut self.copy, &[SearchMatches { eclass: stand_in, substs: vec![subst], ast: None }]);

        let unions = self.copy.analysis.unions.replace(UnionLog::default()).unwrap_or_default();
        let offer = |&origin: &Id| {
            let mut reader =
                OfferReader { sandbox: self, names: Vec::new(), room: MAX_ATOMS, stand_in: unions.stand_in };
            Some(Offer { expr: reader.read(origin, MAX_DEPTH)?, names: reader.names })
        };
        let offers = unions.offers.iter().map(offer).collect();
        match unions.offers[..] {
            _ if unions.is_spoiled => self.copy = self.original.clone(),
            [origin] if self.is_real(origin) => self.copy[origin].nodes.clone_from(&self.original[origin].nodes),
            [origin] => self.copy[origin].nodes = vec![*self.copy.id_to_node(origin)],
            _ => {}
        }
        offers
    }

    fn is_real(&self, id: Id) -> bool {
        usize::from(id) < self.original.nodes().len()
    }
}

struct OfferReader<'a> {
    sandbox: &'a Sandbox,
    names: Vec<(Arc<str>, Name)>,
    room: usize,
    stand_in: Option<Id>,
}

impl OfferReader<'_> {
    fn read(&mut self, id: Id, depth: usize) -> Option<Expr> {
        let (copy, depth) = (&self.sandbox.copy, depth.checked_sub(1)?);
        self.room = self.room.checked_sub(1)?;
        match *copy.id_to_node(id) {
            _ if self.sandbox.is_real(id) => Some(self.name(Name::Class(id))),
            Node::Literal(literal) => Some(self.name(Name::Literal(literal))),
            Node::Number(word) => Some(Expr::Word(word.as_str().into())),
            node @ Node::Op(operation) => {
                let operands = node.children().iter().map(|&operand| self.read(operand, depth));
                let expr = spell(&operation, operands.collect::<Option<_>>()?);
                Some(match operation.ty {
                    Type::Void => expr,
                    ty => Expr::Apply("as".into(), vec![self.name(Name::Type(ty)), expr]),
                })
            }
            // An earlier stand-in may have become the id of what was offered for it.
            _ if Some(id) != self.stand_in && copy[id].data.origin != id => self.read(copy[id].data.origin, depth),
            _ => None,
        }
    }

    fn name(&mut self, name: Name) -> Expr {
        let variable: Arc<str> = format!("?{}", self.names.len()).into();
        self.names.push((variable.clone(), name));
        Expr::Var(variable)
    }
}
