//! The store of terms, and handles into it.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::op::Op;
use super::sort::Sort;

index_vec::define_index_type! {
    /// A term's id is greater than those of its parts.
    pub struct TermId = u32;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TermNode {
    pub op: Op,
    pub sort: Sort,
    pub operands: SmallVec<[TermId; 4]>,
    /// If SMT-LIB lacks the operator, or the solver is slow with it, an equal term that does without it.
    pub definition: Option<TermId>,
}

/// How a term with a [definition](TermNode::definition) is read.
#[derive(Clone, Copy)]
pub enum Reading {
    Operator,
    Definition,
}

#[derive(Default)]
pub struct Terms {
    nodes: RefCell<IndexSet<TermNode, FxBuildHasher>>,
    unknowns: RefCell<Vec<Sort>>,
}

/// A term of the kind `K`, which is its sort without a width or format.
pub struct Term<'t, K> {
    terms: &'t Terms,
    id: TermId,
    sort: Sort,
    kind: PhantomData<K>,
}

impl Terms {
    /// The sort of each unknown so far.
    pub fn unknowns(&self) -> Vec<Sort> {
        self.unknowns.borrow().clone()
    }

    /// The ids so far count up to this.
    pub fn count(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn node(&self, id: TermId) -> TermNode {
        self.nodes.borrow()[id.index()].clone()
    }

    /// Whether some term needs an operator that SMT-LIB lacks.
    pub fn has_definitions(&self) -> bool {
        self.nodes.borrow().iter().any(|node| node.definition.is_some())
    }

    /// `root` and all that it is made of, each once and after its parts.
    pub fn reached_from(&self, root: TermId, reading: Reading) -> Vec<(TermId, TermNode)> {
        let nodes = self.nodes.borrow();
        let mut is_reached = vec![false; root.index() + 1];
        is_reached[root.index()] = true;
        let mut reached = Vec::new();
        for index in (0..=root.index()).rev() {
            if !is_reached[index] {
                continue;
            }
            let node = &nodes[index];
            let parts = match (reading, &node.definition) {
                (Reading::Definition, Some(definition)) => std::slice::from_ref(definition),
                _ => &node.operands[..],
            };
            for part in parts {
                is_reached[part.index()] = true;
            }
            reached.push((TermId::new(index), node.clone()));
        }
        reached.reverse();
        reached
    }

    pub(super) fn unknown<K>(&self, sort: Sort) -> Term<'_, K> {
        let mut unknowns = self.unknowns.borrow_mut();
        unknowns.push(sort);
        self.make(Op::Unknown(unknowns.len() - 1), sort, &[])
    }

    pub(super) fn make<K>(&self, op: Op, sort: Sort, operands: &[TermId]) -> Term<'_, K> {
        self.intern(TermNode { op, sort, operands: SmallVec::from_slice(operands), definition: None })
    }

    pub(super) fn intern<K>(&self, node: TermNode) -> Term<'_, K> {
        let sort = node.sort;
        let (index, _) = self.nodes.borrow_mut().insert_full(node);
        Term { terms: self, id: TermId::new(index), sort, kind: PhantomData }
    }
}

impl<'t, K> Term<'t, K> {
    pub fn terms(self) -> &'t Terms {
        self.terms
    }

    pub fn id(self) -> TermId {
        self.id
    }

    pub fn sort(self) -> Sort {
        self.sort
    }

    /// Another term of the same sort.
    pub(super) fn with_id(self, id: TermId) -> Self {
        Self { id, ..self }
    }

    pub(super) fn op(self) -> Op {
        self.terms.nodes.borrow()[self.id.index()].op
    }

    /// The operand of this term, if it applies `op`, which must keep the sort.
    pub(super) fn operand_of(self, op: Op) -> Option<Self> {
        let node = &self.terms.nodes.borrow()[self.id.index()];
        (node.op == op).then(|| Self { id: node.operands[0], ..self })
    }

    pub(super) fn unary<R>(self, op: Op, result: Sort) -> Term<'t, R> {
        self.terms.make(op, result, &[self.id])
    }

    /// An operation on two terms of one sort.
    #[track_caller]
    pub(super) fn binary<R>(self, op: Op, other: Self, result: Sort) -> Term<'t, R> {
        self.assert_matches(other);
        self.terms.make(op, result, &[self.id, other.id])
    }

    #[track_caller]
    pub(super) fn assert_in(self, terms: &Terms) {
        assert!(std::ptr::eq(self.terms, terms), "the operands belong to different formulas");
    }

    #[track_caller]
    pub(super) fn assert_matches(self, other: Self) {
        other.assert_in(self.terms);
        assert_eq!(self.sort, other.sort, "the operands have different sorts");
    }
}

impl<K> Clone for Term<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Term<'_, K> {}

impl<K> PartialEq for Term<'_, K> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.terms, other.terms)
    }
}

impl<K> fmt::Debug for Term<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{} = {:?}", self.id.index(), self.terms.node(self.id))
    }
}

/// Gives a kind of term Rust's binary operators, each for an [`Op`] that keeps the sort.
macro_rules! operators {
    ($kind:ident: $($trait:ident::$method:ident => $op:expr),* $(,)?) => {$(
        impl std::ops::$trait for $kind<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Self) -> Self {
                self.binary($op, other, self.sort())
            }
        }
    )*};
}

pub(super) use operators;
