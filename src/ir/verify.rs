//! Checks that a function of the snapshot is well formed: its blocks, phis, dominance and types.
//!
//! It finds its own predecessors and dominators, and so does not trust the analyses that an edit relied on.

use index_vec::{IndexVec, index_vec};
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};

use super::{BlockId, Function, Inst, InstId, Module, Op, Opcode, Type, Value};

/// Names instructions and blocks as [`Module::display`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("b{} is laid out twice, or does not exist", .0.index())]
    Layout(BlockId),
    #[error("b{} does not have its phis first and exactly one terminator last", .0.index())]
    Order(BlockId),
    #[error("%{} is in two places, or does not exist", .0.index())]
    Placement(InstId),
    #[error("%{} leads to the entry, or to a block that is not laid out", .0.index())]
    Successor(InstId),
    #[error("%{} does not have one value for each edge into its block", .0.index())]
    Incoming(InstId),
    #[error("operand {} of %{} is erased, or does not exist", .1, .0.index())]
    Dangling(InstId, usize),
    #[error("operand {} of %{} does not dominate it", .1, .0.index())]
    Dominance(InstId, usize),
    #[error("the operands of %{} do not have the types that it needs", .0.index())]
    Types(InstId),
}

pub fn verify(module: &Module, function: &Function) -> Result<(), Malformed> {
    let positions = positions(function)?;
    let predecessors = predecessors(function)?;
    let edges = predecessors.iter_enumerated().flat_map(|(to, all)| all.iter().map(move |from| (from.raw(), to.raw())));
    let mut graph = DiGraph::<(), ()>::from_edges(edges);
    while graph.node_count() < function.blocks.len() {
        graph.add_node(());
    }
    let verifier = Verifier { module, function, positions, dominators: simple_fast(&graph, node(function.entry())) };
    for &block in &function.layout {
        for (index, &id) in function[block].insts.iter().enumerate() {
            let inst = &function[id];
            if inst.op == Op::Phi {
                let mut from = inst.blocks.clone();
                from.sort_unstable();
                if from != predecessors[block] || inst.operands.len() != from.len() {
                    return Err(Malformed::Incoming(id));
                }
            }
            verifier.check_operands(id, (block, index))?;
            if !verifier.is_well_typed(inst) {
                return Err(Malformed::Types(id));
            }
        }
    }
    Ok(())
}

type Position = (BlockId, usize);

fn node(block: BlockId) -> NodeIndex {
    NodeIndex::new(block.index())
}

fn positions(function: &Function) -> Result<IndexVec<InstId, Option<Position>>, Malformed> {
    let (mut positions, mut seen) = (index_vec![None; function.insts.len()], index_vec![false; function.blocks.len()]);
    for &block in &function.layout {
        if seen.get_mut(block).is_none_or(|seen| std::mem::replace(seen, true)) {
            return Err(Malformed::Layout(block));
        }
        for (index, &id) in function[block].insts.iter().enumerate() {
            if positions.get_mut(id).is_none_or(|position| position.replace((block, index)).is_some()) {
                return Err(Malformed::Placement(id));
            }
        }
        let is_ordered =
            function[block].insts[function.phis(block).len()..].split_last().is_some_and(|(&last, body)| {
                function[last].is_terminator()
                    && body.iter().all(|&id| function[id].op != Op::Phi && !function[id].is_terminator())
            });
        if !is_ordered {
            return Err(Malformed::Order(block));
        }
    }
    Ok(positions)
}

/// Sorted, and once for each edge.
fn predecessors(function: &Function) -> Result<IndexVec<BlockId, Vec<BlockId>>, Malformed> {
    let mut targets = function.layout[1..].to_vec();
    targets.sort_unstable();
    let mut predecessors = index_vec![Vec::new(); function.blocks.len()];
    for &block in &function.layout {
        for successor in function.successors(block) {
            if targets.binary_search(successor).is_err() {
                return Err(Malformed::Successor(function.terminator(block)));
            }
            predecessors[*successor].push(block);
        }
    }
    for blocks in &mut predecessors {
        blocks.sort_unstable();
    }
    Ok(predecessors)
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    positions: IndexVec<InstId, Option<Position>>,
    dominators: Dominators<NodeIndex>,
}

impl Verifier<'_> {
    fn check_operands(&self, id: InstId, position: Position) -> Result<(), Malformed> {
        let inst = &self.function[id];
        for (index, &operand) in inst.operands.iter().enumerate() {
            if !self.exists(operand) {
                return Err(Malformed::Dangling(id, index));
            }
            // A phi uses a value at the end of the block that it comes from.
            let used_at = if inst.op == Op::Phi { (inst.blocks[index], usize::MAX) } else { position };
            let defined_at = operand.as_inst().and_then(|definition| self.positions[definition]);
            if defined_at.is_some_and(|defined_at| !self.dominates(defined_at, used_at)) {
                return Err(Malformed::Dominance(id, index));
            }
        }
        Ok(())
    }

    fn exists(&self, value: Value) -> bool {
        match value {
            Value::Inst(id) => self.positions.get(id).is_some_and(Option::is_some),
            Value::Arg(index) => (index as usize) < self.function.params.len(),
            // A use of an erased global becomes poison.
            Value::Global(id) => id < self.module.globals.len_idx(),
            Value::Function(id) => self.module.functions.get(id).is_some_and(|function| !function.erased),
            Value::Const(id) => id < self.module.constants.len_idx(),
            Value::Undef(_) | Value::Poison(_) | Value::Literal(_) => true,
        }
    }

    /// Anything dominates what is unreachable.
    fn dominates(&self, above: Position, below: Position) -> bool {
        self.dominators.dominators(node(below.0)).is_none_or(|mut chain| {
            if above.0 == below.0 { above.1 < below.1 } else { chain.any(|block| block == node(above.0)) }
        })
    }

    fn is_well_typed(&self, inst: &Inst) -> bool {
        let types: Vec<_> = inst.operands.iter().map(|&operand| self.module.type_of(self.function, operand)).collect();
        let ty = inst.ty;
        let has_opaque_type = types.iter().chain([&ty]).any(|own| matches!(own, Type::Other(_)));
        match (&inst.op, &types[..]) {
            // The snapshot does not know the lanes of such a vector, so LLVM's verifier must judge.
            (Op::Pure(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_), _) if has_opaque_type => true,
            (Op::Pure(opcode), _) => is_well_typed_pure(*opcode, ty, &types),
            (Op::Phi, _) => types.iter().all(|&own| own == ty),
            (Op::Alloca { .. }, [Type::Int(_)]) | (Op::Load(_), [Type::Ptr(_)]) => ty != Type::Void,
            (Op::Store(_), [_, Type::Ptr(_)]) | (Op::Fence { .. } | Op::Unreachable, []) => ty == Type::Void,
            (Op::AtomicRmw(..), &[Type::Ptr(_), value]) => ty == value,
            (Op::CmpXchg(_), [Type::Ptr(_), expected, new]) => expected == new,
            (Op::Call(_), [.., Type::Ptr(_)]) | (Op::ExtractValue(_), [Type::Other(_)]) | (Op::Other(_), _) => true,
            (Op::InsertValue(_), &[aggregate, _]) => ty == aggregate,
            (Op::ExtractElement, &[vector, Type::Int(_)]) => ty == vector.lane(),
            (Op::InsertElement, &[vector, lane, Type::Int(_)]) => ty == vector && lane == vector.lane(),
            (Op::ShuffleVector(mask), &[a, b]) => {
                a == b
                    && a.lane() == ty.lane()
                    && matches!(ty, Type::Vector(own) if usize::from(own.lanes) == mask.len())
            }
            (Op::Br, []) => inst.blocks.len() == 1,
            (Op::Br, [Type::I1]) => inst.blocks.len() == 2,
            (Op::Switch(cases), [Type::Int(_)]) => inst.blocks.len() == cases.len() + 1,
            (Op::Ret, []) => self.function.result == Type::Void,
            (Op::Ret, &[result]) => self.function.result == result,
            _ => false,
        }
    }
}

fn is_well_typed_pure(opcode: Opcode, ty: Type, operands: &[Type]) -> bool {
    match (opcode, operands) {
        (Opcode::Gep, [base, steps @ ..]) => {
            *base == ty && steps.len() % 2 == 0 && steps.iter().all(|step| matches!(step, Type::Int(_)))
        }
        _ if operands.len() != opcode.arity() => false,
        (Opcode::ICmp(_) | Opcode::FCmp(_) | Opcode::Overflow(_), &[a, b]) => a == b && ty == a.with_lane(Type::I1),
        (Opcode::UCmp | Opcode::SCmp, &[a, b]) => a == b,
        (Opcode::Select, &[condition, a, b]) => condition.lane() == Type::I1 && a == ty && b == ty,
        (Opcode::Trunc | Opcode::FPTrunc, &[from]) => from.lane_bits() > ty.lane_bits(),
        (Opcode::ZExt | Opcode::SExt | Opcode::FPExt, &[from]) => from.lane_bits() < ty.lane_bits(),
        _ => opcode.is_cast() || operands.iter().all(|&operand| operand == ty),
    }
}
