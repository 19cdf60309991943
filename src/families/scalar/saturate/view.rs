//! A flat picture of the graph for one round of matching, in which each class also shows what may replace it.

use std::ops::Range;

use egg::Id;
use smallvec::SmallVec;

use crate::families::scalar::graph::language::{Node, Operation, ScalarGraph};
use crate::ir::{Flags, Literal, Opcode, Type};

/// How many classes, itself included, a class shows.
const MAX_REFINEMENTS: usize = 8;

/// A bit for each opcode and for some kinds of literal, so that most rules are ruled out by one test.
pub type Mask = u128;
pub const ANY_LITERAL: Mask = 1 << 127;
/// Fast-math flags leave the value open, as in the sign of a zero. Strict users must all see one
/// choice, so only a user that has such flags itself may look into it.
pub const OPEN_VALUE: Mask = 1 << 120;
/// Arithmetic chooses the sign and payload of a NaN, and all users must see one choice. `(fsub -0.0 x)` may become
/// `(fneg x)`, but extraction may yet keep it. So a user that passes those bits on may not count on the replacement.
pub const CHOSEN_NAN: Mask = 1 << 121;

/// The bits of all opcodes.
pub const OPERATIONS: Mask = OPEN_VALUE - 1;

/// The first bit of the integer comparisons. Those below it are the opcodes'.
const COMPARISONS: u32 = 100;
const _: () = assert!(Opcode::ALL.len() <= COMPARISONS as usize);

pub fn has_open_value(operation: &Operation) -> bool {
    operation.flags.intersects(Flags::NSZ | Flags::REWRITING)
}

/// Whether the result can tell one NaN operand from another.
pub fn sees_nan_bits(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::MinNum | Opcode::MaxNum) || !opcode.chooses_nan() && !matches!(opcode, Opcode::FCmp(_))
}

pub fn opcode_mask(opcode: Opcode) -> Mask {
    match opcode {
        // A comparison and its mirror image share a bit.
        Opcode::ICmp(predicate) => 1 << (COMPARISONS + predicate.min(predicate.swapped()) as u32),
        _ => 1 << opcode.ordinal(),
    }
}

/// The bit for an integer that rules often name. Floats have all such bits.
pub fn small_int_mask(value: i128) -> Mask {
    if (-1..=1).contains(&value) { 1 << (125 + value) } else { ANY_LITERAL }
}

fn literal_mask(literal: Literal) -> Mask {
    let has = |value: &i128| {
        literal.ty.int_bits().is_none() || literal.signed() == *value || literal.bits() == *value as u128
    };
    (-1..=1).filter(has).map(small_int_mask).fold(ANY_LITERAL, |mask, bit| mask | bit)
}

#[derive(Clone)]
pub struct Class {
    pub ty: Type,
    pub mask: Mask,
    /// The id of a literal that may replace the class.
    pub literal: Option<Id>,
    /// The same, or else that of a constant which differs by lane.
    pub constant: Option<Id>,
    /// The class itself first.
    pub refinements: SmallVec<[Id; 4]>,
    own: Range<u32>,
    /// Changes when anything that the class shows does.
    pub version: u32,
}

pub struct View {
    /// By id. Only canonical ids have operations and refinements.
    classes: Vec<Class>,
    /// Grouped by class, with canonical operands.
    operations: Vec<Operation>,
}

impl View {
    pub fn new(graph: &ScalarGraph) -> Self {
        let blank = Class {
            ty: Type::Void,
            mask: 0,
            literal: None,
            constant: None,
            refinements: SmallVec::new(),
            own: 0..0,
            version: 0,
        };
        let mut view = Self { classes: vec![blank; graph.size()], operations: Vec::with_capacity(graph.size()) };
        for eclass in graph.egraph.classes() {
            let (class, start) = (&mut view.classes[usize::from(eclass.id)], view.operations.len() as u32);
            for node in eclass.iter() {
                match node {
                    // `x & -1` in the class of `x` shows nothing new, and many such would match one another.
                    Node::Op(operation) if operation.operands().contains(&eclass.id) => {}
                    Node::Op(operation) => {
                        class.mask |= opcode_mask(operation.opcode);
                        class.mask |= if has_open_value(operation) { OPEN_VALUE } else { 0 };
                        class.mask |= if operation.opcode.chooses_nan() { CHOSEN_NAN } else { 0 };
                        view.operations.push(*operation);
                    }
                    Node::Literal(literal) => class.mask |= literal_mask(*literal),
                    Node::Leaf(_) | Node::Number(_) | Node::Given(..) => {}
                }
            }
            (class.ty, class.own) = (eclass.data.facts.ty, start..view.operations.len() as u32);
            class.version = eclass.len() as u32 + eclass.data.revisions;
            class.refinements = graph.refinements(eclass.id, MAX_REFINEMENTS);
        }
        for id in (0..graph.size()).map(Id::from).filter(|&id| graph.literal(id).is_some()) {
            let class = &mut view.classes[usize::from(graph.find(id))];
            class.constant = Some(*class.literal.get_or_insert(id));
        }
        for id in graph.egraph.analysis.constants.classes() {
            let class = &mut view.classes[usize::from(graph.find(id))];
            class.constant = class.constant.into_iter().chain([id]).min();
            class.mask |= ANY_LITERAL;
        }
        let shown = |class: &Class| {
            let others = || class.refinements.iter().map(|&other| &view[other]);
            let (mask, version) =
                others().fold((0, 0), |(mask, version), other| (mask | other.mask, version + other.version));
            let literal = others().find_map(|other| other.literal);
            (mask, version, literal, literal.or_else(|| others().find_map(|other| other.constant)))
        };
        let refined = view.classes.iter().enumerate().filter(|(_, class)| class.refinements.len() > 1);
        for (index, shown) in refined.map(|(index, class)| (index, shown(class))).collect::<Vec<_>>() {
            let class = &mut view.classes[index];
            (class.mask, class.version, class.literal, class.constant) = shown;
        }
        view
    }

    /// The canonical classes.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        (0..self.classes.len()).map(Id::from).filter(|&id| !self[id].refinements.is_empty())
    }

    /// The class's own operations.
    pub fn operations(&self, class: Id) -> &[Operation] {
        let Range { start, end } = self[class].own;
        &self.operations[start as usize..end as usize]
    }

    /// For each id, whether a pattern of `depth` levels rooted there can see something that `earlier` did not show.
    pub fn changed_since(&self, earlier: &Self, depth: usize) -> Vec<bool> {
        let is_new = |(index, class): (usize, &Class)| {
            earlier
                .classes
                .get(index)
                .is_none_or(|old| old.version != class.version || old.refinements != class.refinements)
        };
        let mut changed: Vec<bool> = self.classes.iter().enumerate().map(is_new).collect();
        for _ in 0..depth {
            let sees_change = |class: &Id| {
                let mut operands = self.operations(*class).iter().flat_map(Operation::operands);
                operands.any(|&operand| changed[usize::from(operand)])
            };
            let parents =
                self.ids().filter(|&id| !changed[usize::from(id)] && self[id].refinements.iter().any(sees_change));
            let parents: Vec<Id> = parents.collect();
            if parents.is_empty() {
                break;
            }
            for id in parents {
                changed[usize::from(id)] = true;
            }
        }
        changed
    }
}

impl std::ops::Index<Id> for View {
    type Output = Class;

    fn index(&self, id: Id) -> &Class {
        &self.classes[usize::from(id)]
    }
}
