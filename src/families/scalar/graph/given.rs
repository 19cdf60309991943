//! Facts that hold in a part of the function only.
//!
//! Where a branch or an assumption tells more of an operand than its class knows, the operand is lifted as a
//! [`Node::Given`] around that class. Whatever rules derive from the fact is then linked to classes that contain
//! this node, and no instruction outside its scope has such a class.

use egg::Id;
use smallvec::SmallVec;

use super::language::{Node, ScalarGraph};
use crate::analysis::control::points::Scope;
use crate::analysis::values::facts::Facts;
use crate::analysis::values::known::Outcomes;
use crate::ir::Flags;

/// What a [`Node::Given`] stands for.
#[derive(Clone)]
pub struct Given {
    /// The same value, without these facts.
    pub plain: Id,
    pub scope: Scope,
    pub facts: Facts,
    /// How it compares with other classes. Neither side is poison within the scope.
    pub orders: SmallVec<[(Id, Outcomes); 2]>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An operand of lifted instructions, for which the plain value may stand in for free.
    Operand,
    /// What a branch or switch tests.
    Test,
    /// A literal that enters a phi.
    Incoming,
}

impl ScalarGraph {
    pub fn add_given(&mut self, given: Given) -> Id {
        let node = Node::Given(self.egraph.analysis.givens.len() as u32, given.plain);
        self.egraph.analysis.givens.push(given);
        self.egraph.add(node)
    }

    pub fn given(&self, class: Id) -> Option<&Given> {
        self.egraph[class].data.given.map(|index| &self.egraph.analysis.givens[index as usize])
    }

    /// The canonical class of a value, without what is given of it.
    pub fn plain(&self, class: Id) -> Id {
        self.find(self.given(class).map_or(class, |given| given.plain))
    }

    /// An operand as its instruction has it, without what is given.
    pub fn as_written(&self, operand: Id) -> Id {
        if let Node::Given(_, plain) = *self.egraph.id_to_node(operand) { plain } else { operand }
    }

    /// Whether `class` is `plain`, with or without further facts.
    pub fn stands_for(&self, class: Id, plain: Id) -> bool {
        [self.find(class), self.plain(class)].contains(&self.find(plain))
    }

    /// How two classes compare, by what is given of either.
    pub fn order(&self, a: Id, b: Id) -> Outcomes {
        let stated = |a: Id, b: Id| {
            let orders = self.given(a).into_iter().flat_map(|given| &given.orders);
            orders.filter(|&&(other, _)| self.stands_for(b, other)).fold(Outcomes::ANY, |all, &(_, one)| all.and(one))
        };
        stated(a, b).and(stated(b, a).swapped())
    }

    /// What may replace a node because it is the same with less said: a given value without its facts, and an
    /// operation without its flags or on plain operands, where the graph has that.
    pub fn twins(&self, node: Node) -> SmallVec<[Id; 2]> {
        match node {
            Node::Given(index, plain) if self.egraph.analysis.givens[index as usize].role == Role::Operand => {
                SmallVec::from_slice(&[plain])
            }
            Node::Op(operation) => {
                let (lookup, bare) = (|form| self.egraph.lookup(Node::Op(form)), operation.with_flags(Flags::empty()));
                let mut twins = SmallVec::from_iter((bare != operation).then(|| lookup(bare)).flatten());
                if let Some(scope) = operation.operands().iter().filter_map(|&it| Some(self.given(it)?.scope)).max() {
                    let plain = [operation, bare].map(|form| self.ordered(form.map_operands(|it| self.plain(it))));
                    twins.extend(plain.into_iter().filter_map(lookup).filter(|&twin| self.is_computed(twin, scope)));
                }
                twins
            }
            _ => SmallVec::new(),
        }
    }

    /// Whether an instruction of `class` dominates `scope`. Extraction would take any other for free too, and so
    /// prefer it to what the facts offer.
    fn is_computed(&self, class: Id, scope: Scope) -> bool {
        let scopes = self.egraph.analysis.computed.get(&class).map_or(&[][..], |scopes| scopes);
        scopes[..scopes.partition_point(|it| it.start <= scope.start)].last().is_some_and(|it| it.contains(scope))
    }

    /// Notes an instruction of `class` that dominates `scope`. Calls come in the order of their points.
    pub fn note_computed(&mut self, class: Id, scope: Scope) {
        let scopes = self.egraph.analysis.computed.entry(class).or_default();
        if scopes.last().is_none_or(|earlier| !earlier.contains(scope)) {
            scopes.push(scope);
        }
    }
}
