//! The instructions of a function that discovery can compute with, and the cones that they form.

use egg::Id;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::discover::terms::{ALGEBRAIC, ValueType};
use crate::scalar::{FunctionGraph, Instruction, Opcode, Operation, Type};

const MAX_OPERATIONS: usize = 8;
/// Beside these smallest cones, a root gives only those that grow evenly in all directions.
const MAX_CONES_PER_ROOT: usize = 24;

pub struct DataFlow<'a> {
    pub graph: &'a FunctionGraph,
    pub sites: IndexMap<Id, Instruction, FxBuildHasher>,
    pub users: FxHashMap<Id, Vec<Id>>,
    /// The width of the pointers of each type, where an index shows it.
    pointer_bits: FxHashMap<Type, u32>,
}

impl<'a> DataFlow<'a> {
    pub fn new(graph: &'a FunctionGraph) -> Self {
        let mut flow =
            Self { graph, sites: IndexMap::default(), users: FxHashMap::default(), pointer_bits: FxHashMap::default() };
        for instruction in graph.instructions() {
            let (class, operation) = (instruction.class, instruction.operation);
            if operation.opcode == Opcode::Gep
                && let Type::Int(bits) = graph.egraph()[operation.operands()[1]].data.ty()
            {
                flow.pointer_bits.insert(operation.ty, bits);
            }
            if flow.is_understood(&operation) && !flow.sites.contains_key(&class) {
                for &operand in operation.operands() {
                    flow.users.entry(operand).or_default().push(class);
                }
                flow.sites.insert(class, instruction);
            }
        }
        flow
    }

    pub fn ty(&self, class: Id) -> Option<ValueType> {
        self.value_type(self.graph.egraph()[class].data.ty())
    }

    fn value_type(&self, ty: Type) -> Option<ValueType> {
        let ty = match ty {
            Type::Int(bits) => ValueType::Int(bits),
            Type::Float(kind) => ValueType::Float(kind),
            Type::Ptr(_) => ValueType::Pointer(self.pointer_bits.get(&ty).copied().unwrap_or(64)),
            _ => return None,
        };
        (ty.bits() <= 64).then_some(ty)
    }

    fn is_understood(&self, operation: &Operation) -> bool {
        use Opcode::*;
        let operands: Option<Vec<_>> = operation.operands().iter().map(|&operand| self.ty(operand)).collect();
        let (Some(operands), Some(result)) = (operands, self.value_type(operation.ty)) else { return false };
        match operation.opcode {
            FAdd | FSub | FMul | FDiv | FNeg => operation.flags.contains(ALGEBRAIC),
            opcode if !opcode.is_lanewise() => false,
            Freeze | IntToPtr | BitCast | AddrSpaceCast => false,
            // No rule can make such a division, and the solver spends seconds on each.
            UDiv | SDiv | URem | SRem if operation.is_pinned() => false,
            PtrToInt => result.bits() == operands[0].bits(),
            _ => !result.is_float() && !operands.into_iter().any(ValueType::is_float),
        }
    }

    pub fn operands(&self, class: Id) -> &[Id] {
        self.sites[&class].operation.operands()
    }

    /// Sets of instructions, in which each but `root` is an operand of another.
    pub fn cones(&self, root: Id) -> IndexSet<Vec<Id>, FxBuildHasher> {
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
