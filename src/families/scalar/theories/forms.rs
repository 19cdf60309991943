//! The normal form of each class in one algebra, and what follows from it.
//!
//! A form ignores flags, and may have lost atoms that cancelled. So it equals its class only where that is not poison,
//! and if all uses of an undef see one value. Whatever is offered therefore has no flags, no new atom, and repeats no undef.

use std::hash::BuildHasher;
use std::rc::Rc;

use egg::{Id, Language};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::polynomial::{Monomial, Polynomial, Ring};
use super::sketch::{Sketch, ones, weight, width};
use super::{Offers, synthesis};
use crate::engine::graph::Link;
use crate::families::scalar::graph::language::{Node, Operation, ScalarGraph};
use crate::families::scalar::rules::term::Algebra;
use crate::ir::{Flags, IntPredicate, Opcode};

/// Of a term that has a form, counted as a tree.
const MAX_OPERATIONS: u32 = 1024;

#[derive(Clone)]
struct Form {
    polynomial: Polynomial,
    /// The atoms that the term uses, in order, each with whether it does so twice.
    atoms: SmallVec<[(Id, bool); 4]>,
    operations: u32,
    literals: u32,
    /// That of the cheapest term that is known for it.
    weight: u32,
    /// The term has no flag and no given value.
    is_plain: bool,
    /// The term has an operation that `sum` would take for an atom.
    is_nonlinear: bool,
}

pub struct Forms {
    algebra: Algebra,
    /// By the id under which a node was added.
    forms: FxHashMap<Id, Rc<Form>>,
    /// By the hash of a polynomial, the first class of the input that has it.
    firsts: FxHashMap<u64, Id>,
}

impl Form {
    fn leaf(polynomial: Polynomial, atom: Option<Id>) -> Self {
        let (atoms, literals) = (atom.into_iter().map(|atom| (atom, false)).collect(), atom.is_none().into());
        Self { polynomial, atoms, operations: 0, literals, weight: 0, is_plain: true, is_nonlinear: false }
    }

    fn of_operation(operation: &Operation, polynomial: Polynomial, [a, b]: [&Self; 2]) -> Self {
        let mut atoms: SmallVec<[(Id, bool); 4]> = a.atoms.iter().chain(&b.atoms).copied().collect();
        atoms.sort();
        atoms.dedup_by(|next, kept| {
            kept.1 |= next.0 == kept.0;
            next.0 == kept.0
        });
        Self {
            polynomial,
            atoms,
            operations: a.operations + b.operations + 1,
            literals: a.literals + b.literals,
            weight: a.weight + b.weight + weight(operation.opcode),
            is_plain: a.is_plain && b.is_plain && operation.flags.is_empty(),
            is_nonlinear: a.is_nonlinear || b.is_nonlinear,
        }
    }

    fn repeats(&self) -> bool {
        self.atoms.iter().any(|&(_, twice)| twice)
    }

    fn repeats_undef(&self, graph: &ScalarGraph) -> bool {
        self.atoms.iter().any(|&(atom, twice)| twice && !graph.facts(atom).not_undef)
    }

    fn has_atoms_of(&self, other: &Self) -> bool {
        other.atoms.iter().all(|(atom, _)| self.atoms.binary_search_by_key(atom, |own| own.0).is_ok())
    }
}

impl Forms {
    pub fn new(algebra: Algebra) -> Self {
        Self { algebra, forms: FxHashMap::default(), firsts: FxHashMap::default() }
    }

    /// A cheaper term for `root` and, if it `may_meet` one, an earlier class with the same form.
    pub fn offers(&mut self, graph: &mut ScalarGraph, root: Id, may_meet: bool, work: &mut usize) -> Offers {
        let mut offers = Offers::new();
        let Node::Op(operation) = *graph.egraph.id_to_node(root) else { return offers };
        let ring = Ring { algebra: self.algebra, ty: graph.facts(operation.operands()[0]).ty };
        let is_inside = |&operand: &Id| self.operation(graph, graph.as_written(operand)).is_some();
        if width(ring.ty).is_none() || !operation.operands().iter().any(is_inside) {
            return offers;
        } else if let Opcode::ICmp(IntPredicate::Eq | IntPredicate::Ne) = operation.opcode {
            let equation = self.equation(graph, ring, &operation, work);
            return equation.into_iter().map(|sketch| (sketch.add_to(graph), Link::Edge)).collect();
        }
        let form = self.of(graph, ring, root, work);
        // The other algebras would only repeat what `sum` says.
        if form.operations < 2 || self.algebra != Algebra::Sum && !form.is_nonlinear {
            return offers;
        }
        if form.repeats() || form.literals > 1 {
            *work += synthesis::steps(&form.polynomial);
            let sketch = synthesis::write(graph, ring, &form.polynomial);
            if sketch.weight() < form.weight && !sketch.repeats_undef(graph) {
                self.forms.insert(root, Rc::new(Form { weight: sketch.weight(), ..(*form).clone() }));
                offers.push((sketch.add_to(graph), Link::Edge));
            }
        }
        // In `mixed`, a node can be an atom in one place and not in another, which `stripped` could not follow.
        if may_meet && self.algebra != Algebra::Mixed {
            offers.extend(self.meet(graph, root, &form));
        }
        offers
    }

    /// Whether `root` is known to have a form here whose atoms no algebra would look into.
    pub fn is_all_there_is(&self, graph: &ScalarGraph, root: Id) -> bool {
        let is_deeper = |&(atom, _): &(Id, bool)| {
            let opcode = graph.egraph.id_to_node(atom).discriminant();
            matches!(opcode, Some(Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor))
        };
        self.forms.get(&root).is_some_and(|form| !form.atoms.iter().any(is_deeper))
    }

    fn meet(&mut self, graph: &mut ScalarGraph, root: Id, form: &Form) -> Option<(Id, Link)> {
        let ty = graph.facts(root).ty;
        let first = *self.firsts.entry(FxBuildHasher.hash_one((ty, &form.polynomial))).or_insert(root);
        let other = self.forms[&first].clone();
        let is_same = first != root && graph.facts(first).ty == ty && other.polynomial == form.polynomial;
        if !is_same || !form.has_atoms_of(&other) || other.repeats_undef(graph) {
            None
        } else if form.is_plain && other.is_plain && other.has_atoms_of(form) && !form.repeats_undef(graph) {
            Some((first, Link::Union))
        } else {
            Some((self.stripped(graph, first), Link::Edge))
        }
    }

    /// The term of `id` without flags and given values, which may replace it part by part.
    fn stripped(&self, graph: &mut ScalarGraph, id: Id) -> Id {
        let id = graph.as_written(id);
        let is_expanded = self.forms.get(&id).is_some_and(|form| !form.is_plain);
        let Some(operation) = self.operation(graph, id).filter(|_| is_expanded) else { return id };
        let operands = [0, 1].map(|index| self.stripped(graph, operation.operands()[index]));
        let twin =
            graph.add_operation(Operation::new(self.opcode(&operation), Flags::empty(), operation.ty, &operands));
        graph.link_twin(id, twin);
        twin
    }

    /// `a == b` without what both sides have.
    fn equation(&mut self, graph: &ScalarGraph, ring: Ring, test: &Operation, work: &mut usize) -> Option<Sketch> {
        let [a, b] = [0, 1].map(|index| self.of(graph, ring, test.operands()[index], work));
        let difference = ring.combine(&[(ring.count(1), &a.polynomial), (ring.count(-1), &b.polynomial)])?;
        let whole = Some(Form::of_operation(test, difference, [&a, &b])).filter(Form::repeats)?;
        let stays_left = |(monomial, factor): &(Monomial, u64)| !monomial.is_empty() && ring.signed(*factor) > 0;
        let (left, right): (Vec<_>, Vec<_>) = whole.polynomial.0.into_iter().partition(stays_left);
        let sides = [Polynomial(left), ring.combine(&[(ring.count(-1), &Polynomial(right))])?];
        let [left, right] = sides.map(|side| synthesis::write(graph, ring, &side));
        Some(left.with(test.opcode, &right)).filter(|new| new.weight() < whole.weight && !new.repeats_undef(graph))
    }

    /// Where the algebra has no `or`, one of disjoint bits is a sum.
    fn opcode(&self, operation: &Operation) -> Opcode {
        let is_sum = operation.flags.contains(Flags::DISJOINT) && self.algebra != Algebra::Bitwise;
        if is_sum { Opcode::Add } else { operation.opcode }
    }

    /// The operation that `id` was added as, if the algebra has it.
    fn operation(&self, graph: &ScalarGraph, id: Id) -> Option<Operation> {
        use Opcode::*;
        let Node::Op(operation) = *graph.egraph.id_to_node(id) else { return None };
        let &[_, last] = operation.operands() else { return None };
        let number = graph.literal(last).map(|literal| literal.bits());
        let is_ours = match (self.opcode(&operation), self.algebra) {
            (And | Or | Xor, Algebra::Bitwise | Algebra::Mixed) => true,
            (_, Algebra::Bitwise) => false,
            (Add | Sub, _) | (Mul, Algebra::Polynomial) => true,
            (Mul, _) => number.is_some(),
            (Shl, _) => number.zip(width(operation.ty)).is_some_and(|(amount, bits)| amount < bits.into()),
            (Xor, _) => number == Some(ones(operation.ty).into()),
            _ => false,
        };
        (is_ours && !operation.is_pinned()).then_some(operation)
    }

    /// Without recursion, since a chain can be as long as its function.
    fn of(&mut self, graph: &ScalarGraph, ring: Ring, root: Id, work: &mut usize) -> Rc<Form> {
        let mut pending: SmallVec<[Id; 8]> = smallvec![graph.as_written(root)];
        while let Some(&id) = pending.last() {
            let Some(operation) = self.operation(graph, id).filter(|_| !self.forms.contains_key(&id)) else {
                pending.pop();
                continue;
            };
            let is_due = |operand: &Id| !self.forms.contains_key(operand) && self.operation(graph, *operand).is_some();
            if let Some(operand) = operation.operands().iter().map(|&operand| graph.as_written(operand)).find(is_due) {
                pending.push(operand);
                continue;
            }
            let form = self.apply(graph, ring, &operation).filter(|form| form.operations <= MAX_OPERATIONS);
            let form = form.unwrap_or_else(|| atom(graph, ring, id));
            *work += form.polynomial.0.len() / 4;
            self.forms.insert(id, Rc::new(form));
        }
        self.known(graph, ring, root)
    }

    /// The form of a leaf, or of an operation that has been visited.
    fn known(&self, graph: &ScalarGraph, ring: Ring, id: Id) -> Rc<Form> {
        let plain = graph.as_written(id);
        let mut form = self.forms.get(&plain).cloned().unwrap_or_else(|| match graph.literal(plain) {
            Some(literal) => Rc::new(Form::leaf(ring.number(literal.bits() as u64), None)),
            None => Rc::new(atom(graph, ring, plain)),
        });
        if plain != id {
            Rc::make_mut(&mut form).is_plain = false;
        }
        form
    }

    fn apply(&self, graph: &ScalarGraph, ring: Ring, operation: &Operation) -> Option<Form> {
        use Opcode::*;
        let (opcode, operands) = (self.opcode(operation), operation.operands());
        let number = graph.literal(operands[1]).map(|literal| literal.bits() as u64);
        let is_negation = opcode == Xor && number == Some(ones(ring.ty));
        let is_logic = matches!(opcode, And | Or | Xor) && !is_negation;
        let [a, b] = [0, 1].map(|index| {
            let form = self.known(graph, ring, operands[index]);
            let is_bitwise = || ring.product(&form.polynomial, &form.polynomial).as_ref() == Some(&form.polynomial);
            let is_apart = is_logic && self.algebra == Algebra::Mixed && !is_bitwise();
            if is_apart { Rc::new(atom(graph, ring, graph.as_written(operands[index]))) } else { form }
        });
        let (x, y, [one, minus]) = (&a.polynomial, &b.polynomial, [1, -1].map(|count| ring.count(count)));
        let polynomial = match (opcode, number) {
            (Add, _) => ring.combine(&[(one, x), (one, y)]),
            (Sub, _) => ring.combine(&[(one, x), (minus, y)]),
            (Mul, Some(factor)) => ring.combine(&[(factor, x)]),
            (Shl, Some(amount)) => ring.combine(&[(1 << amount, x)]),
            (Xor, _) if is_negation || self.algebra == Algebra::Bitwise => ring.combine(&[(minus, x), (one, y)]),
            (Xor, _) => ring.combine(&[(one, x), (one, y), (ring.count(-2), &ring.product(x, y)?)]),
            (Or, _) => ring.combine(&[(one, x), (one, y), (minus, &ring.product(x, y)?)]),
            _ => ring.product(x, y),
        };
        let mut form = Form::of_operation(operation, polynomial?, [&a, &b]);
        form.is_nonlinear |= is_logic || opcode == Mul && number.is_none();
        Some(form)
    }
}

fn atom(graph: &ScalarGraph, ring: Ring, id: Id) -> Form {
    // A literal keeps the id under which it is one.
    let class = if graph.literal(id).is_some() { id } else { graph.find(id) };
    Form::leaf(ring.atom(class), Some(class))
}
