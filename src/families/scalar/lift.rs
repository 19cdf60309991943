//! From a function to its e-graph. Control flow and effects stay behind as the skeleton.

use egg::Id;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::language::{Knowledge, Node, Operation, ScalarGraph, is_safe_divisor};
use crate::analysis::dominators::Dominators;
use crate::analysis::facts::Facts;
use crate::ir::eval::signed_limits;
use crate::ir::{BlockId, Flags, Function, Inst, InstId, Literal, Module, Op, Opcode, Type, Value};

pub struct Lifted {
    pub graph: ScalarGraph,
    /// The instructions that the graph holds, in preorder of the dominator tree.
    pub sites: Vec<Site>,
    /// The index in `sites` of each lifted instruction.
    pub site_of: IndexVec<InstId, Option<u32>>,
}

pub struct Site {
    pub inst: InstId,
    pub block: BlockId,
    /// The instruction's own e-node.
    pub node: Id,
    /// This site dominates those from itself up to, but not including, this index.
    pub end: u32,
}

impl Lifted {
    pub fn new(module: &Module, function: &Function, dominators: &Dominators) -> Self {
        let mut lifter = Lifter {
            module,
            function,
            graph: ScalarGraph::new(Knowledge::default()),
            results: index_vec![None; function.insts.len()],
            others: FxHashMap::default(),
        };
        let (mut sites, mut site_of) = (Vec::new(), index_vec![None; function.insts.len()]);
        let mut block_starts = Vec::with_capacity(dominators.preorder.len() + 1);
        for &block in &dominators.preorder {
            block_starts.push(sites.len() as u32);
            for &inst in &function[block].insts {
                if let Some(node) = lifter.instruction(inst) {
                    (lifter.results[inst], site_of[inst]) = (Some(node), Some(sites.len() as u32));
                    sites.push(Site { inst, block, node, end: 0 });
                }
            }
        }
        block_starts.push(sites.len() as u32);
        sites.iter_mut().for_each(|site| site.end = block_starts[dominators.subtree(site.block).end as usize]);
        Self { graph: lifter.graph, sites, site_of }
    }

    /// The instruction at `site`, as it was lifted.
    pub fn operation(&self, site: usize) -> &Operation {
        match self.graph.egraph.id_to_node(self.sites[site].node) {
            Node::Op(operation) => operation,
            _ => unreachable!("a site is lifted to an operation"),
        }
    }

    /// The class of an operand of the instruction at `site`, unless that is a literal.
    pub fn operand_class(&self, site: usize, operand: Value) -> Option<Id> {
        let egraph = &self.graph.egraph;
        let is_leaf = |&id: &Id| matches!(*egraph.id_to_node(id), Node::Leaf(leaf) if egraph.analysis.leaves[leaf as usize].0 == operand);
        let leaf = || self.operation(site).operands().iter().copied().find(is_leaf);
        self.site(operand).map(|site| self.sites[site].node).or_else(leaf)
    }

    /// The index of the site that computes `value`.
    pub fn site(&self, value: Value) -> Option<usize> {
        self.site_of[value.as_inst()?].map(|site| site as usize)
    }
}

struct Lifter<'a> {
    module: &'a Module,
    function: &'a Function,
    graph: ScalarGraph,
    results: IndexVec<InstId, Option<Id>>,
    others: FxHashMap<Value, Id>,
}

impl Lifter<'_> {
    fn instruction(&mut self, id: InstId) -> Option<Id> {
        let inst = &self.function[id];
        let opcode = inst.opcode()?;
        let operands = if opcode == Opcode::Gep { self.address(inst)? } else { inst.operands[..].into() };
        let is_plain = |ty: Type| match ty.lane() {
            Type::Ptr(space) => !opcode.is_cast() || self.module.layout.pointer(space).integral,
            lane => lane.lane_bits().is_some(),
        };
        let mut types = operands.iter().map(|&operand| self.module.type_of(self.function, operand)).chain([inst.ty]);
        if !types.all(|ty| is_plain(ty) && inst.ty.with_lane(ty.lane()) == ty) {
            return None;
        }
        let classes: SmallVec<[Id; 3]> = operands.iter().map(|&operand| self.value(operand)).collect();
        let may_trap = opcode.is_division() && !is_safe_divisor(opcode, operands[1].as_literal());
        let mut operation = Operation::new(opcode, inst.flags, inst.ty, &classes);
        operation.pinned =
            (may_trap || opcode == Opcode::Freeze || inst.flags.contains(Flags::ANNOTATED)).then_some(id);
        Some(self.graph.add_operation(operation))
    }

    /// A GEP as a base, one index and its scale, where that is poison in exactly the same cases.
    fn address(&self, inst: &Inst) -> Option<SmallVec<[Value; 3]>> {
        let Type::Ptr(space) = inst.ty else { return None };
        let (index_type, base) = (self.module.layout.index_type(space), inst.operands[0]);
        let (min, max) = signed_limits(index_type.int_bits()?);
        let steps = || inst.operands[1..].chunks_exact(2).filter(|step| step[0].as_int() != Some(0));
        if let (Some(&[index, scale]), None) = (steps().next(), steps().nth(1))
            && index.as_literal().is_none()
        {
            let fits = self.module.type_of(self.function, index) == index_type && scale.as_int() > Some(0);
            return fits.then(|| [base, index, scale].into());
        }
        // While all steps go one way, every address in between is in bounds if both ends are.
        let mut total: i128 = 0;
        for step in steps() {
            let offset = step[0].as_int()?.checked_mul(step[1].as_int().filter(|&scale| scale > 0)?)?;
            if offset.signum() * total.signum() < 0 || offset < 0 && inst.flags.contains(Flags::NUW) {
                return None;
            }
            total = total.checked_add(offset).filter(|total| (min..=max).contains(total))?;
        }
        Some([base, Value::int(index_type, total), Value::int(index_type, 1)].into())
    }

    fn value(&mut self, value: Value) -> Id {
        let known = match value {
            Value::Literal(literal) => return self.graph.add_literal(literal),
            Value::Inst(id) => self.results[id],
            _ => self.others.get(&value).copied(),
        };
        known.unwrap_or_else(|| {
            let leaf = self.graph.add_leaf(value, self.leaf_facts(value));
            match value {
                Value::Inst(id) => self.results[id] = Some(leaf),
                _ => _ = self.others.insert(value, leaf),
            }
            leaf
        })
    }

    /// A phi has what its values have in common. One from a back edge is not lifted yet, and so unknown.
    fn leaf_facts(&self, value: Value) -> Facts {
        let shallow = |value: Value| match value.as_inst().and_then(|id| self.results[id]) {
            Some(class) => *self.graph.facts(class),
            None => Facts::of_opaque(self.module, self.function, value),
        };
        // Fast-math flags on a phi can make it poison.
        let phi = self.function.definition(value).filter(|inst| inst.op == Op::Phi && inst.flags.is_empty());
        let joined =
            phi.and_then(|phi| phi.operands.iter().map(|&incoming| shallow(incoming)).reduce(|a, b| a.join(&b)));
        joined.unwrap_or_else(|| shallow(value))
    }
}

/// The scales that a new GEP may have: those that every part of LLVM takes as the size of a type.
pub fn is_valid_scale(scale: Literal) -> bool {
    (1..1 << 31).contains(&scale.signed())
}
