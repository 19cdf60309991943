//! The e-nodes of scalar code, and their e-class analysis.

use egg::{Analysis, DidMerge, EGraph, Id, Language};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::given::Given;
use super::lanes::{LaneConstants, spell};
use super::union_log::UnionLog;
use crate::analysis::control::points::Scope;
use crate::analysis::values::facts::Facts;
use crate::engine::graph::Graph;
use crate::families::scalar::rules::number;
use crate::families::scalar::rules::term::MEMORY;
use crate::ir::{Flags, Function, InstId, Literal, Module, Opcode, Type, Value};

/// How often a class's facts may improve. In a cycle a range could otherwise shrink one step at a time.
const MAX_REVISIONS: u32 = 8;

pub type ScalarGraph = Graph<Node, Knowledge>;

/// An e-node of scalar code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Node {
    /// A value that is not looked into, such as an argument or the result of a call, by its number in the graph.
    Leaf(u32),
    /// A constant of a known type.
    Literal(Literal),
    /// A number as rules write it, which fits many types. Only patterns and appliers hold one.
    Number(egg::Symbol),
    /// An instruction or intrinsic without side effects.
    Op(Operation),
    /// The value of a class where a branch or an assumption tells more of it, after its number in the graph.
    /// Terms that contain this node exist only where those facts hold.
    Given(u32, Id),
}

/// An opcode applied to e-classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operation {
    /// What it computes.
    pub opcode: Opcode,
    /// What it promises.
    pub flags: Flags,
    /// The type of its result. In a pattern, [`Type::Void`] leaves that open.
    pub ty: Type,
    /// Set if this is one particular instruction, which can be kept or dropped but not moved or
    /// repeated: a `freeze`, a division that may trap, a member of an intrinsic with overflow, or one whose result is
    /// annotated. A new division names the one that shows it to be safe, and exists only where that has run.
    /// A phi names the first of its block, whose edges its operands follow. A load and its stores name the load.
    pub(crate) pinned: Option<InstId>,
    /// Those beyond the arity are 0.
    operands: [Id; 3],
}

impl Operation {
    pub(crate) fn new(opcode: Opcode, flags: Flags, ty: Type, given: &[Id]) -> Self {
        let operands = std::array::from_fn(|index| given.get(index).copied().unwrap_or(Id::from(0)));
        Self { opcode, flags, ty, pinned: None, operands }
    }

    /// As many classes as the opcode takes.
    pub fn operands(&self) -> &[Id] {
        &self.operands[..self.opcode.arity()]
    }

    pub(crate) fn pinned_to(self, inst: InstId) -> Self {
        Self { pinned: Some(inst), ..self }
    }

    pub(crate) fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// The same operation on other classes.
    pub fn map_operands(mut self, map: impl Fn(Id) -> Id) -> Self {
        for operand in self.operands[..self.opcode.arity()].iter_mut() {
            *operand = map(*operand);
        }
        self
    }

    /// The same operation with its first two operands exchanged, if it has such a form.
    pub fn commuted(self) -> Option<Self> {
        let [a, b, c] = self.operands;
        self.opcode.commuted().map(|opcode| Self { opcode, operands: [b, a, c], ..self })
    }
}

/// Whether a division by `divisor` is safe anywhere.
pub fn is_safe_divisor(opcode: Opcode, divisor: Option<Literal>) -> bool {
    let overflows = |divisor: Literal| divisor.signed() == -1 && matches!(opcode, Opcode::SDiv | Opcode::SRem);
    divisor.is_some_and(|divisor| divisor.bits() != 0 && !overflows(divisor))
}

impl Node {
    /// Whether this node leaves its type open, and is `other` in all else but operands.
    fn is_pattern_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Op(ours), Self::Op(theirs)) => {
                ours.ty == Type::Void && (ours.opcode, ours.flags) == (theirs.opcode, theirs.flags)
            }
            (Self::Number(word), &Self::Literal(literal)) => {
                number::read(word.as_str()).is_ok_and(|(number, bound)| {
                    bound.admits(literal.ty.lane()) && number.literal(literal.ty) == Some(literal)
                })
            }
            _ => false,
        }
    }
}

impl Language for Node {
    type Discriminant = Option<Opcode>;

    fn discriminant(&self) -> Option<Opcode> {
        if let Self::Op(operation) = self { Some(operation.opcode) } else { None }
    }

    fn matches(&self, other: &Self) -> bool {
        self.map_children(|_| Id::from(0)) == other.map_children(|_| Id::from(0)) || self.is_pattern_of(other)
    }

    fn children(&self) -> &[Id] {
        match self {
            Self::Op(operation) => operation.operands(),
            Self::Given(_, plain) => std::slice::from_ref(plain),
            _ => &[],
        }
    }

    fn children_mut(&mut self) -> &mut [Id] {
        match self {
            Self::Op(operation) => &mut operation.operands[..operation.opcode.arity()],
            Self::Given(_, plain) => std::slice::from_mut(plain),
            _ => &mut [],
        }
    }
}

/// The e-class analysis of scalar code. Its data is [`ClassFacts`].
#[derive(Clone, Default)]
pub struct Knowledge {
    pub(crate) leaves: Vec<(Value, Facts)>,
    pub(crate) givens: Vec<Given>,
    pub(crate) constants: LaneConstants,
    /// By class as it was lifted, what its instructions dominate.
    pub(crate) computed: FxHashMap<Id, SmallVec<[Scope; 1]>>,
    /// Set in the copy of a graph that egg appliers are tried on.
    pub(crate) unions: Option<UnionLog>,
}

/// What is known of an e-class. Each fact about its bits holds in every lane, unless that is poison.
#[derive(Clone, Debug)]
pub struct ClassFacts {
    pub(crate) facts: Box<Facts>,
    pub(crate) revisions: u32,
    /// The node that the class began as.
    pub(crate) origin: Id,
    /// The number of a [`Node::Given`] in the class.
    pub(crate) given: Option<u32>,
}

impl Analysis<Node> for Knowledge {
    type Data = ClassFacts;

    fn make(egraph: &mut EGraph<Node, Self>, node: &Node, origin: Id) -> ClassFacts {
        let facts = match node {
            Node::Literal(literal) => Facts::of_literal(*literal),
            Node::Number(_) => Facts::unknown(Type::Void),
            // Nothing has checked the types of what an applier adds.
            _ if egraph.analysis.unions.is_some() => Facts::unknown(Type::Void),
            Node::Leaf(index) => egraph.analysis.leaves[*index as usize].1,
            Node::Given(index, _) => egraph.analysis.givens[*index as usize].facts,
            Node::Op(operation) => {
                let operands: SmallVec<[_; 3]> =
                    operation.operands().iter().map(|&id| &*egraph[id].data.facts).collect();
                Facts::of_operation(operation.opcode, operation.flags, operation.ty, &operands)
            }
        };
        let given = if let Node::Given(index, _) = *node { Some(index) } else { None };
        ClassFacts { facts: Box::new(facts), revisions: 0, origin, given }
    }

    fn merge(&mut self, ours: &mut ClassFacts, theirs: ClassFacts) -> DidMerge {
        if let Some(unions) = &mut self.unions {
            return unions.merge(ours, theirs);
        }
        let met = if ours.revisions < MAX_REVISIONS { ours.facts.meet(&theirs.facts) } else { *ours.facts };
        let merged = DidMerge(met != *ours.facts, met != *theirs.facts);
        ours.revisions += u32::from(merged.0);
        (*ours.facts, ours.given) = (met, ours.given.or(theirs.given));
        merged
    }
}

impl ScalarGraph {
    pub fn facts(&self, class: Id) -> &Facts {
        &self.egraph[class].data.facts
    }

    /// The literal that `id` was added as.
    pub fn literal(&self, id: Id) -> Option<Literal> {
        if let Node::Literal(literal) = self.egraph.id_to_node(id) { Some(*literal) } else { None }
    }

    /// A node of `function` much as LLVM prints it, without operands.
    pub fn label(&self, module: &Module, function: &Function, node: &Node) -> String {
        match node {
            Node::Op(Operation { opcode, flags, ty, .. }) => format!("{opcode}{flags} {ty}"),
            Node::Literal(literal) => format!("{} {literal}", literal.ty),
            Node::Number(word) => word.to_string(),
            Node::Given(..) => "given".to_owned(),
            Node::Leaf(index) if let Some(lanes) = self.egraph.analysis.constants.of_leaf(*index) => spell(lanes),
            Node::Leaf(index) => match self.egraph.analysis.leaves[*index as usize].0 {
                Value::Inst(inst) => match &function[inst].name {
                    Some(name) => format!("%{name}"),
                    None => format!("instruction {}", inst.index()),
                },
                Value::Arg(index) => format!("argument {index}"),
                Value::Global(global) => format!("@{}", module.globals[global].name),
                Value::Function(callee) => format!("@{}", module[callee].name),
                Value::Const(_) => "constant".to_owned(),
                Value::Undef(ty) => format!("{ty} undef"),
                Value::Poison(MEMORY) => "memory".to_owned(),
                Value::Poison(ty) => format!("{ty} poison"),
                Value::Literal(literal) => format!("{} {literal}", literal.ty),
            },
        }
    }

    /// What an explanation calls a value.
    pub fn name(&self, id: Id) -> String {
        let id = self.as_written(id);
        let named = || self.journal.as_ref()?.names.get(&id).cloned();
        let constant = self.literal(id).map(|literal| literal.to_string()).or_else(|| self.lanes(id).map(spell));
        constant.or_else(named).unwrap_or_else(|| "an unnamed value".to_owned())
    }

    pub fn add_leaf(&mut self, value: Value, facts: Facts) -> Id {
        self.egraph.analysis.leaves.push((value, facts));
        self.egraph.add(Node::Leaf(self.egraph.analysis.leaves.len() as u32 - 1))
    }

    pub fn add_literal(&mut self, literal: Literal) -> Id {
        self.egraph.add(Node::Literal(literal))
    }

    pub fn add_operation(&mut self, operation: Operation) -> Id {
        self.egraph.add(Node::Op(self.ordered(operation)))
    }

    /// Of two orders of the operands, the graph holds the one with a literal, or else the newer class, last.
    pub fn ordered(&self, operation: Operation) -> Operation {
        let rank = |id: Id| (self.literal(id).is_some() || self.lanes(id).is_some(), self.find(id));
        let [a, b, _] = operation.operands;
        operation.commuted().filter(|_| rank(a) > rank(b)).unwrap_or(operation)
    }
}
