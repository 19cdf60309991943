//! Collecting the expressions of the inputs, and counting them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use eqopt::egg::Id;
use eqopt::scalar::{Flags, FunctionGraph, Instruction, Node, Opcode, Operation, Type};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::term::{Form, Term, bits, is_float};

const MAX_OPERATIONS: usize = 8;
const MAX_VARIABLES: usize = 5;
/// The most parts in a cone that is written out as a tree.
const MAX_SIZE: usize = 40;
/// Beside these smallest cones, a root gives only those that grow evenly in all directions.
const MAX_CONES_PER_ROOT: usize = 24;
const MAX_SPARES: usize = 4;
/// Of the other users of a value, the nearest that are looked at.
const MAX_NEIGHBOURS: usize = 8;
/// What floating-point operations need before their algebra is that of the reals.
pub const ALGEBRAIC: Flags = Flags::REASSOC.union(Flags::NSZ);

/// An instruction with some of those that it is computed from.
pub struct Cone {
    pub term: Term,
    /// Values that are computed anyway: parts of the term that others use, and neighbours made of the same parts.
    pub free: Vec<Term>,
    /// By bit, the variables that are somewhere known to be neither poison nor undef.
    pub defined: u8,
    pub count: usize,
    /// The functions that have it.
    pub origins: Vec<usize>,
}

#[derive(Default)]
struct Tally {
    count: usize,
    defined: u8,
    origins: Vec<usize>,
    spares: IndexMap<Term, usize, FxBuildHasher>,
}

/// By term, and by its parts that others use.
#[derive(Default)]
pub struct Harvest(IndexMap<(Term, Vec<Term>), Tally, FxBuildHasher>);

impl Harvest {
    /// `graph` is as it was lifted, and belongs to the function numbered `origin`.
    pub fn add(&mut self, origin: usize, graph: &FunctionGraph) {
        let code = Code::new(graph);
        for root in code.sites.keys() {
            for members in code.cones(*root) {
                let mut cut = Cut { code: &code, members: &members, leaves: Vec::new() };
                let Some(term) = cut.known(*root).filter(|term| !term.is_constant()) else { continue };
                let is_shared = |&&member: &&Id| code.sites[&member].uses > cut.uses(member);
                let shared: Vec<Id> =
                    members.iter().filter(|&member| member != root).filter(is_shared).copied().collect();
                let shared = BTreeSet::from_iter(shared.iter().filter_map(|&member| cut.known(member)));
                let tally = self.0.entry((term, shared.into_iter().collect())).or_default();
                tally.count += 1;
                for (index, &leaf) in cut.leaves.iter().enumerate() {
                    tally.defined |= u8::from(graph.egraph()[leaf].data.is_defined()) << index;
                }
                if tally.origins.last() != Some(&origin) {
                    tally.origins.push(origin);
                }
                cut.spares(*root).into_iter().for_each(|spare| *tally.spares.entry(spare).or_default() += 1);
            }
        }
    }

    /// The most frequent first, and then the smallest.
    pub fn ranked(self) -> Vec<Cone> {
        let cone = |((term, mut free), mut tally): ((Term, Vec<Term>), Tally)| {
            tally.spares.sort_by(|_, a, _, b| b.cmp(a));
            free.extend(tally.spares.into_keys().take(MAX_SPARES));
            Cone { term, free, defined: tally.defined, count: tally.count, origins: tally.origins }
        };
        let mut cones: Vec<_> = self.0.into_iter().map(cone).collect();
        cones.sort_by_cached_key(|cone| (Reverse(cone.count), cone.term.operations().len()));
        cones
    }
}

/// The instructions of a function that discovery can compute with.
struct Code<'a> {
    graph: &'a FunctionGraph,
    sites: IndexMap<Id, Instruction, FxBuildHasher>,
    users: FxHashMap<Id, Vec<Id>>,
    /// The width of the pointers of each type, where an index shows it.
    pointers: FxHashMap<Type, u32>,
}

impl<'a> Code<'a> {
    fn new(graph: &'a FunctionGraph) -> Self {
        let mut code = Self { graph, sites: IndexMap::default(), users: <_>::default(), pointers: <_>::default() };
        for instruction in graph.instructions() {
            let (class, operation) = (instruction.class, instruction.operation);
            if operation.opcode == Opcode::Gep {
                code.pointers.insert(operation.ty, bits(graph.egraph()[operation.operands()[1]].data.ty()));
            }
            if code.is_understood(&operation) && !code.sites.contains_key(&class) {
                operation.operands().iter().for_each(|&operand| code.users.entry(operand).or_default().push(class));
                code.sites.insert(class, instruction);
            }
        }
        code
    }

    fn ty(&self, class: Id) -> Option<Type> {
        match self.graph.egraph()[class].data.ty() {
            ty @ Type::Ptr(_) => Some(Type::Ptr(self.pointers.get(&ty).copied().unwrap_or(64))),
            ty @ (Type::Int(_) | Type::Float(_)) => Some(ty),
            _ => None,
        }
        .filter(|&ty| bits(ty) <= 64)
    }

    fn is_understood(&self, operation: &Operation) -> bool {
        use Opcode::*;
        let types: Option<Vec<_>> = operation.operands().iter().map(|&operand| self.ty(operand)).collect();
        types.is_some_and(|types| match operation.opcode {
            FAdd | FSub | FMul | FDiv | FNeg => operation.flags.contains(ALGEBRAIC),
            Freeze | IntToPtr | BitCast | AddrSpaceCast => false,
            // No rule can make such a division, and the solver spends seconds on each.
            UDiv | SDiv | URem | SRem if operation.is_pinned() => false,
            PtrToInt => operation.ty == Type::Int(bits(types[0])),
            _ => !types.into_iter().chain([operation.ty]).any(is_float) && bits(operation.ty) <= 64,
        })
    }

    fn operands(&self, class: Id) -> &[Id] {
        self.sites[&class].operation.operands()
    }

    /// Sets of instructions, in which each but `root` is an operand of another.
    fn cones(&self, root: Id) -> IndexSet<Vec<Id>, FxBuildHasher> {
        let fringe = |members: &[Id]| -> Vec<Id> {
            let operands = members.iter().flat_map(|&member| self.operands(member));
            operands.copied().filter(|operand| self.sites.contains_key(operand) && !members.contains(operand)).collect()
        };
        let sorted = |mut members: Vec<Id>| {
            members.sort_unstable();
            members
        };
        let (mut cones, mut next) = (IndexSet::from_iter([vec![root]]), 0);
        while let Some(members) = cones.get_index(next).filter(|members| members.len() < MAX_OPERATIONS).cloned() {
            let room = MAX_CONES_PER_ROOT.saturating_sub(cones.len());
            cones.extend(fringe(&members).into_iter().take(room).map(|more| sorted([&members[..], &[more]].concat())));
            next += 1;
        }
        let mut even = vec![root];
        while let Some(&more) = fringe(&even).first().filter(|_| even.len() < MAX_OPERATIONS) {
            even.push(more);
            cones.insert(sorted(even.clone()));
        }
        cones
    }
}

/// One cone in its function.
struct Cut<'a> {
    code: &'a Code<'a>,
    members: &'a [Id],
    /// By variable.
    leaves: Vec<Id>,
}

impl Cut<'_> {
    /// Each part takes one of `room`.
    fn term(&mut self, class: Id, room: &mut usize) -> Option<Term> {
        *room = room.checked_sub(1)?;
        let ty = self.code.ty(class)?;
        if self.members.contains(&class) {
            return self.operation(class, room);
        } else if let Node::Literal(literal) = self.code.graph.egraph().id_to_node(class) {
            let value = if is_float(ty) {
                literal.to_f64().filter(|value| value.is_finite())?.to_bits()
            } else {
                literal.bits() as u64
            };
            return Some(Term::number(ty, value));
        } else if !self.leaves.contains(&class) {
            self.leaves.push(class);
        }
        let index = self.leaves.iter().position(|&leaf| leaf == class).filter(|&index| index < MAX_VARIABLES)?;
        Some(Term::leaf(ty, Form::Variable(index)))
    }

    /// Commutative operands go into one order, so that mirror images count as one expression.
    fn operation(&mut self, class: Id, room: &mut usize) -> Option<Term> {
        let operation = self.code.sites[&class].operation;
        let rank = |operand: &Id| match self.members.contains(operand) {
            true => Ok(self.code.sites[operand].operation.opcode),
            false => Err(self.is_literal(*operand)),
        };
        let is_backwards = matches!(operation.operands(), [a, b] if rank(a) > rank(b));
        let operation = operation.commuted().filter(|_| is_backwards).unwrap_or(operation);
        let operands: Option<Vec<_>> = operation.operands().iter().map(|&operand| self.term(operand, room)).collect();
        let flags = operation.flags & operation.opcode.allowed_flags();
        Some(Term::flagged(operation.opcode, flags, self.code.ty(class)?, operands?))
    }

    /// The term of an instruction, unless it is too large.
    fn known(&mut self, class: Id) -> Option<Term> {
        self.operation(class, &mut MAX_SIZE.clone())
    }

    fn is_literal(&self, class: Id) -> bool {
        matches!(self.code.graph.egraph().id_to_node(class), Node::Literal(_))
    }

    fn uses(&self, class: Id) -> usize {
        self.members.iter().flat_map(|&member| self.code.operands(member)).filter(|&&operand| operand == class).count()
    }

    /// The other numbers in the block of `root` that are made from the cone's values alone.
    fn spares(&mut self, root: Id) -> BTreeSet<Term> {
        let code = self.code;
        let values: Vec<Id> = self.members.iter().chain(&self.leaves).copied().filter(|&value| value != root).collect();
        let neighbours = |value: &Id| {
            let users = code.users.get(value).map_or(&[][..], Vec::as_slice);
            let position = users.partition_point(|&user| user < root);
            users.iter().skip(position.saturating_sub(MAX_NEIGHBOURS)).take(2 * MAX_NEIGHBOURS)
        };
        let is_spare = |user: &Id| {
            let site = &code.sites[user];
            !self.members.contains(user)
                && site.block == code.sites[&root].block
                && site.operation.opcode != Opcode::Gep
                && !site.operation.is_pinned()
                && code.operands(*user).iter().all(|operand| values.contains(operand) || self.is_literal(*operand))
        };
        let spares: Vec<Id> = values.iter().flat_map(neighbours).copied().filter(is_spare).collect();
        spares.into_iter().filter_map(|spare| self.known(spare)).collect()
    }
}
