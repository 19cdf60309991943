//! E-graphs of plain terms, for the families whose alternatives are structures rather than arithmetic.
//!
//! A family describes its terms in a [`Theory`]. Its rule files then decide which terms exist, and
//! it reads the result through [`Graph::extract`].

mod matcher;
mod rewrite;
mod saturate;
#[cfg(test)]
mod tests;

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Deref;

use egg::{Id, Language};
use smallvec::SmallVec;

use super::graph::Graph;

pub use rewrite::TermRules;

/// The sort of integer literals in rules.
pub const INT: &str = "int";

/// The words that a family's rules may use. Each is checked for arity and sorts when a rule loads.
pub struct Vocabulary {
    /// Constructors of terms: on either side of a rule.
    pub operators: &'static [Signature],
    /// Computed by [`Theory::compute`]: on the right side and in guards.
    pub functions: &'static [Signature],
    /// Decided by [`Theory::holds`]: after `:if`, perhaps under `not`. The result sort is ignored.
    pub guards: &'static [Signature],
}

/// A name, the sorts of its operands, and the sort of its result.
pub struct Signature(pub &'static str, pub &'static [&'static str], pub &'static str);

/// What a family's terms mean.
pub trait Theory: Sized {
    /// A leaf that only Rust can make, such as a variable or a statement.
    type Atom: Clone + Debug + Ord + Hash;
    /// What the family knows of a term.
    type Data;

    const VOCABULARY: Vocabulary;

    /// Describes a node that is about to be added, whichever rule made it. `None` refuses it.
    fn admit(&mut self, graph: &TermGraph<Self>, node: &Term<Self::Atom>) -> Option<Self::Data>;

    /// Why [`admit`](Self::admit) refuses a node, in the user's words.
    fn objection(&mut self, _graph: &TermGraph<Self>, _node: &Term<Self::Atom>) -> Option<String> {
        None
    }

    /// Why [`can_replace`](Self::can_replace) says no, in the user's words.
    fn mismatch(&self, _old: &Self::Data, _new: &Self::Data) -> Option<String> {
        None
    }

    /// For a theory that knows equal terms by their data: the first node with the same meaning as `new`.
    /// The two are merged at once, which spares the rules from finding every path between them.
    fn twin(&mut self, _data: &Self::Data, _new: Id) -> Option<Id> {
        None
    }

    /// Whether a rule may put `new` in the place of `old`. This stops a rule that, say, loses a statement.
    fn can_replace(&mut self, old: &Self::Data, new: &Self::Data) -> bool;

    /// The answer of a guard, if that is the same for any operands. A rule that it stops need not be matched.
    fn settled(&self, _guard: &str) -> Option<bool> {
        None
    }

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool;

    /// The values of a function. The rule applies once for each, and so not at all for none.
    fn compute(&mut self, _graph: &mut TermGraph<Self>, _function: &str, _operands: &[Id]) -> Vec<Id> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term<A> {
    Atom(A),
    Int(i64),
    Apply(&'static str, SmallVec<[Id; 4]>),
}

impl<A> Term<A> {
    pub fn apply(operator: &'static str, operands: &[Id]) -> Self {
        Self::Apply(operator, operands.into())
    }

    /// This node's name, without its operands.
    pub fn label(&self, atom: impl FnOnce(&A) -> String) -> String {
        match self {
            Self::Atom(leaf) => atom(leaf),
            Self::Int(value) => value.to_string(),
            Self::Apply(operator, _) => (*operator).to_owned(),
        }
    }

    /// The operator and operands, in a form that patterns can match.
    pub fn as_apply(&self) -> Option<(&'static str, &[Id])> {
        match self {
            Self::Apply(operator, operands) => Some((operator, operands)),
            _ => None,
        }
    }
}

impl<A: Clone + Debug + Ord + Hash> Language for Term<A> {
    type Discriminant = Option<&'static str>;

    fn discriminant(&self) -> Self::Discriminant {
        self.as_apply().map(|(operator, _)| operator)
    }

    fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Apply(a, ours), Self::Apply(b, theirs)) => a == b && ours.len() == theirs.len(),
            _ => self == other,
        }
    }

    fn children(&self) -> &[Id] {
        self.as_apply().map_or(&[], |(_, operands)| operands)
    }

    fn children_mut(&mut self) -> &mut [Id] {
        match self {
            Self::Apply(_, operands) => operands,
            _ => &mut [],
        }
    }
}

/// A [`Graph`] in which every node has been admitted by a theory.
pub struct TermGraph<T: Theory> {
    graph: Graph<Term<T::Atom>, ()>,
    /// By the id under which each node was added.
    data: Vec<T::Data>,
    /// While a journal is kept, the last thing that the theory refused of the match in hand.
    refused: Option<Refused<T::Atom>>,
}

enum Refused<A> {
    Node(Term<A>),
    Replacement { old: Id, new: Id },
}

impl<T: Theory> TermGraph<T> {
    pub fn new() -> Self {
        Self { graph: Graph::new(()), data: Vec::new(), refused: None }
    }

    /// The class of `node`, or `None` if the theory refuses it.
    pub fn add(&mut self, theory: &mut T, mut node: Term<T::Atom>) -> Option<Id> {
        self.graph.egraph.lookup(&mut node).or_else(|| {
            let Some(data) = theory.admit(self, &node) else {
                self.refused = self.journal.is_some().then_some(Refused::Node(node));
                return None;
            };
            let id = self.graph.egraph.add(node);
            if let Some(twin) = theory.twin(&data, id) {
                self.graph.union(twin, id);
                if let Some(journal) = &mut self.graph.journal {
                    journal.has_twins = true;
                }
            }
            self.data.push(data);
            Some(self.find(id))
        })
    }

    /// See [`Graph::start_journal`].
    pub fn start_journal(&mut self, is_subject: impl Fn(&T::Atom) -> bool) {
        self.graph.start_journal(|term| matches!(term, Term::Atom(atom) if is_subject(atom)));
    }

    /// What the theory said of the node that was added as `id`. A class's id is that of one of its nodes.
    pub fn data(&self, id: Id) -> &T::Data {
        &self.data[usize::from(id)]
    }

    pub fn atom(&self, class: Id) -> Option<&T::Atom> {
        self.egraph[class].iter().find_map(|node| if let Term::Atom(atom) = node { Some(atom) } else { None })
    }

    pub fn int(&self, class: Id) -> Option<i64> {
        let value = |node: &Term<T::Atom>| if let Term::Int(value) = node { Some(*value) } else { None };
        // A number is nearly always alone in its class, and then the class need not be looked up.
        value(self.egraph.id_to_node(class)).or_else(|| self.egraph[class].iter().find_map(value))
    }
}

impl<T: Theory> Deref for TermGraph<T> {
    type Target = Graph<Term<T::Atom>, ()>;

    fn deref(&self) -> &Self::Target {
        &self.graph
    }
}
