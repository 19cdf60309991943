//! The part of a term that depends on only a few bits of its atoms, and its table of values.
//!
//! In `((x >> 4) & 3) + (y & 1)`, the sum demands all bits of its operands. Each mask demands fewer, and the shift moves
//! the demand. So the *support* is bits 4 and 5 of `x`, and bit 0 of `y`. Eight rows then decide the term.

use egg::Id;
use smallvec::SmallVec;

use super::sketch::{Sketch, ones, width};
use crate::families::scalar::graph::language::{Node, ScalarGraph};
use crate::ir::{Opcode, Type};

const MAX_BITS: u32 = 8;
const MAX_NODES: u32 = 32;

/// Each atom, with its bits that are demanded and not known.
#[derive(Default)]
pub struct Support(pub SmallVec<[(Id, u64); 4]>);

pub struct Cone<'g> {
    graph: &'g ScalarGraph,
    pub term: Sketch,
    pub support: Support,
}

/// The value of each atom, in the order of the support.
pub type Row = SmallVec<[u64; 4]>;

struct Explorer<'g> {
    graph: &'g ScalarGraph,
    nodes: u32,
    opens_comparisons: bool,
}

impl Support {
    fn add(&mut self, atom: Id, bits: u64) {
        match self.0.iter_mut().find(|(own, _)| *own == atom) {
            Some((_, own)) => *own |= bits,
            None => self.0.push((atom, bits)),
        }
    }

    pub fn bits(&self) -> u32 {
        self.0.iter().map(|(_, bits)| bits.count_ones()).sum()
    }

    pub fn value(&self, row: &Row, atom: Id) -> u64 {
        self.0.iter().zip(row).find(|((own, _), _)| *own == atom).map_or(0, |(_, &value)| value)
    }
}

/// The bits of operand number `index`, of type `from`, that decide `demanded` of the result, and whether it is poison.
/// `last` is the last operand, if that is a literal.
fn demand(opcode: Opcode, index: usize, from: Type, last: Option<u64>, demanded: u64) -> u64 {
    use Opcode::*;
    let (all, sign) = (ones(from), ones(from) ^ ones(from) >> 1);
    let amount = last.filter(|&amount| index == 0 && amount < all.count_ones().into());
    all & match (opcode, last, amount) {
        (And, Some(mask), _) => demanded & mask,
        (Or, Some(mask), _) => demanded & !mask,
        (And | Or | Xor | Trunc | ZExt, ..) => demanded,
        (Select, ..) if index > 0 => demanded,
        (Add | Sub | Mul, ..) => u64::MAX.unbounded_shr(demanded.leading_zeros()),
        (SExt, ..) => demanded | if demanded > all { sign } else { 0 },
        (Shl, _, Some(amount)) => demanded >> amount,
        (LShr, _, Some(amount)) => demanded << amount,
        (AShr, _, Some(amount)) => demanded << amount | if demanded > all >> amount { sign } else { 0 },
        _ => all,
    }
}

fn unknown_bits(graph: &ScalarGraph, atom: Id) -> u64 {
    graph.facts(atom).bounds.map_or(u64::MAX, |bounds| !(bounds.zeros | bounds.ones) as u64)
}

impl Explorer<'_> {
    /// `id` as an operation if that has few bits, and else as an atom.
    fn operand(&mut self, id: Id, demanded: u64) -> Option<(Sketch, Support)> {
        let graph = self.graph;
        if let Some(literal) = graph.literal(id) {
            return Some((Sketch::Literal(literal), Support::default()));
        }
        self.operation(graph.as_written(id), demanded, false).or_else(|| {
            let (atom, mut support) = (graph.find(id), Support::default());
            support.add(atom, demanded & unknown_bits(graph, atom));
            (support.bits() <= MAX_BITS).then(|| (Sketch::Class(atom, graph.facts(atom).ty), support))
        })
    }

    fn operation(&mut self, id: Id, demanded: u64, is_root: bool) -> Option<(Sketch, Support)> {
        let graph = self.graph;
        let Node::Op(operation) = graph.egraph.id_to_node(id) else { return None };
        let is_closed = matches!(operation.opcode, Opcode::ICmp(_)) && !self.opens_comparisons && !is_root;
        let is_foreign = operation.opcode == Opcode::BitCast || !operation.opcode.is_lanewise();
        if is_closed || is_foreign || operation.is_pinned() || width(operation.ty).is_none() {
            return None;
        }
        self.nodes = self.nodes.checked_sub(1)?;
        let last = graph.literal(*operation.operands().last()?).map(|literal| literal.bits() as u64);
        let (mut operands, mut support) = (SmallVec::<[Sketch; 3]>::new(), Support::default());
        for (index, &operand) in operation.operands().iter().enumerate() {
            let from = Some(graph.facts(operand).ty).filter(|&ty| width(ty).is_some())?;
            let (sketch, own) = self.operand(operand, demand(operation.opcode, index, from, last, demanded))?;
            own.0.into_iter().for_each(|(atom, bits)| support.add(atom, bits));
            operands.push(sketch);
        }
        (support.bits() <= MAX_BITS).then(|| (Sketch::Op(operation.opcode, operation.ty, operands[..].into()), support))
    }
}

impl<'g> Cone<'g> {
    /// If the comparisons inside have too many bits together, each counts as an atom of one bit.
    pub fn new(graph: &'g ScalarGraph, root: Id) -> Option<Self> {
        let demanded = ones(graph.facts(root).ty);
        let explore =
            |opens_comparisons| Explorer { graph, nodes: MAX_NODES, opens_comparisons }.operation(root, demanded, true);
        let (term, support) = explore(true).or_else(|| explore(false))?;
        Some(Self { graph, term, support })
    }

    /// Each row that can occur and gives no poison, with its result. Bits outside the support are 0, unless known.
    pub fn table(&self) -> Vec<(Row, u64)> {
        let (graph, support, strict) = (self.graph, &self.support, strict_atoms(&self.term));
        let mut rows = vec![Row::new()];
        for &(atom, bits) in &support.0 {
            let bounds = graph.facts(atom).bounds;
            let is_whole = unknown_bits(graph, atom) & ones(graph.facts(atom).ty) == bits;
            // A value outside its range is poison, which matters only if that makes the result poison.
            let range = bounds.filter(|_| is_whole && strict.contains(&atom));
            let subsets = std::iter::successors(Some(bits), |&subset| Some(subset.checked_sub(1)? & bits));
            let values = subsets.map(|subset| subset | bounds.map_or(0, |bounds| bounds.ones as u64));
            let values = values.filter(|&value| range.is_none_or(|range| range.contains(value.into())));
            let extend = |value| rows.iter().map(move |row: &Row| row.iter().copied().chain([value]).collect());
            rows = values.flat_map(extend).collect();
        }
        let result = |row: Row| self.term.evaluate(&|atom| support.value(&row, atom)).map(|result| (row, result));
        rows.into_iter().filter_map(result).collect()
    }

    /// Whether `other` may replace the term, given that they agree on the table.
    pub fn admits(&self, other: &Sketch) -> bool {
        let strict = strict_atoms(&self.term);
        self.covers(other, ones(other.ty()))
            && !other.repeats_undef(self.graph)
            && other.classes().iter().all(|atom| strict.contains(atom) || self.graph.facts(*atom).not_poison)
    }

    /// Whether the support decides the `demanded` bits of `sketch`.
    fn covers(&self, sketch: &Sketch, demanded: u64) -> bool {
        match sketch {
            Sketch::Literal(_) => true,
            Sketch::Class(atom, _) => {
                let needed = demanded & unknown_bits(self.graph, *atom);
                self.support.0.iter().any(|(own, bits)| own == atom && needed & !bits == 0)
            }
            Sketch::Op(opcode, _, operands) => operands.iter().enumerate().all(|(index, operand)| {
                let last = operands.last().and_then(Sketch::as_number);
                self.covers(operand, demand(*opcode, index, operand.ty(), last, demanded))
            }),
        }
    }
}

/// The atoms whose poison always reaches the result. A `select` may hide that of an arm.
fn strict_atoms(term: &Sketch) -> SmallVec<[Id; 4]> {
    match term {
        Sketch::Literal(_) => SmallVec::new(),
        Sketch::Class(atom, _) => SmallVec::from_slice(&[*atom]),
        Sketch::Op(Opcode::Select, _, operands) => {
            let [condition, yes, no] = [0, 1, 2].map(|index| strict_atoms(&operands[index]));
            condition.into_iter().chain(yes.into_iter().filter(|atom| no.contains(atom))).collect()
        }
        Sketch::Op(_, _, operands) => operands.iter().flat_map(strict_atoms).collect(),
    }
}
