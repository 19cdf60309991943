//! From a function to its e-graph. Control flow and effects stay behind as the skeleton.

pub mod moves;
pub mod offers;
pub mod overflow;
pub mod shared_addresses;
pub mod uses;

use std::ops::Range;

use egg::Id;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::given::{Given, Role};
use super::graph::lanes::{self, LaneConstants};
use super::graph::language::{Knowledge, Node, Operation, ScalarGraph, is_safe_divisor};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::points::Scope;
use crate::analysis::memory::contents::{self, Content};
use crate::analysis::values::conditions::Claim;
use crate::analysis::values::facts::Facts;
use crate::analysis::values::known::{Known, Outcomes};
use crate::ir::eval::signed_limits;
use crate::ir::{BlockId, Flags, Function, Inst, InstId, Literal, Module, Op, Opcode, Step, Type, Value};
use uses::Use;

pub struct Lifted {
    pub graph: ScalarGraph,
    /// The instructions that the graph holds, and the jumps to its phis, in preorder of the dominator tree.
    pub sites: Vec<Site>,
    /// The index in `sites` of each lifted instruction.
    pub site_of: IndexVec<InstId, Option<u32>>,
    pub uses: Vec<Use>,
    /// The calls with overflow whose members are sites, each with whether its value is one.
    pub checked: FxHashMap<InstId, bool>,
    /// By the instruction that phis are pinned to.
    pub merges: FxHashMap<InstId, Merge>,
    results: IndexVec<InstId, Option<Id>>,
    others: FxHashMap<Value, Id>,
}

pub struct Site {
    pub inst: InstId,
    pub block: BlockId,
    /// The instruction's own e-node. A jump has none, and is only a place for the operands of phis.
    pub node: Option<Id>,
    /// The first site at which other instructions can use its value. For a phi, that is the block's last.
    pub settled: u32,
    /// This site dominates those from itself up to, but not including, this index.
    pub end: u32,
}

/// The lifted phis of one block.
pub struct Merge {
    pub phis: Range<usize>,
    /// For each operand, the site of the jump that brings it.
    pub jumps: [usize; 2],
}

impl Lifted {
    pub fn new(analyses: &FunctionAnalyses<'_>) -> Self {
        let (module, function, dominators) = (analyses.module, analyses.function, analyses.dominators());
        let known = &analyses.known();
        let mut lifter = Lifter {
            module,
            function,
            known,
            graph: ScalarGraph::new(Knowledge { constants: LaneConstants::new(module), ..Knowledge::default() }),
            is_short: function.instructions().nth(uses::MAX_INSTRUCTIONS).is_none(),
            contents: contents::seen_by_loads(analyses),
            results: index_vec![None; function.insts.len()],
            others: FxHashMap::default(),
            givens: FxHashMap::default(),
            checked: FxHashMap::default(),
        };
        let (mut sites, mut site_of) = (Vec::<Site>::new(), index_vec![None; function.insts.len()]);
        let (mut block_starts, mut merges) = (Vec::with_capacity(dominators.preorder.len() + 1), FxHashMap::default());
        let kept = shared_addresses::find(module, function);
        for &block in &dominators.preorder {
            let (start, is_merge) = (sites.len(), lifter.is_merge(block));
            block_starts.push(start as u32);
            for (inst, scope) in known.points.before_each(function, block) {
                let node = match function[inst].op {
                    _ if kept.contains(&inst) => None,
                    Op::Phi if is_merge => lifter.phi(inst, block, sites.get(start).map_or(inst, |first| first.inst)),
                    Op::Load(_) => lifter.load(inst),
                    Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_) => {
                        lifter.lane_move(&function[inst], scope)
                    }
                    _ => lifter.instruction(inst, scope),
                };
                if node.is_some() {
                    (lifter.results[inst], site_of[inst]) = (node, Some(sites.len() as u32));
                    sites.push(Site { inst, block, node, settled: sites.len() as u32, end: 0 });
                }
            }
            let phis =
                start..start + sites[start..].iter().take_while(|site| function[site.inst].op == Op::Phi).count();
            if let Some(first) = sites[phis.clone()].first().map(|site| site.inst) {
                sites[phis.clone()].iter_mut().for_each(|site| site.settled = phis.end as u32 - 1);
                let last_site = |from: BlockId| block_starts[dominators.subtree(from).start as usize + 1] as usize - 1;
                merges.insert(first, Merge { phis, jumps: [0, 1].map(|edge| last_site(function[first].blocks[edge])) });
            }
            if function.successors(block).iter().any(|&next| lifter.is_merge(next)) {
                let (inst, settled) = (function.terminator(block), sites.len() as u32);
                sites.push(Site { inst, block, node: None, settled, end: 0 });
            }
        }
        block_starts.push(sites.len() as u32);
        for site in sites.iter_mut() {
            site.end = block_starts[dominators.subtree(site.block).end as usize];
        }
        let uses = lifter.uses(dominators);
        let Lifter { graph, checked, results, others, .. } = lifter;
        Self { graph, sites, site_of, uses, checked, merges, results, others }
    }

    /// Each site that is no jump, with its index and its node.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = (usize, &Site, Id)> {
        self.sites.iter().enumerate().filter_map(|(index, site)| Some((index, site, site.node?)))
    }

    /// The node of a site that is no jump.
    pub fn node(&self, site: usize) -> Id {
        self.sites[site].node.expect("a jump has no value")
    }

    /// The instruction at `site`, as it was lifted.
    pub fn operation(&self, site: usize) -> &Operation {
        match self.graph.egraph.id_to_node(self.node(site)) {
            Node::Op(operation) => operation,
            _ => unreachable!("a site is lifted to an operation"),
        }
    }

    /// The block of `operation`, if that is a phi.
    pub fn merge(&self, operation: &Operation) -> Option<&Merge> {
        operation.pinned.filter(|_| operation.opcode == Opcode::Phi).map(|first| &self.merges[&first])
    }

    /// The class that `value` was lifted to, unless it is a literal.
    pub fn class_of(&self, value: Value) -> Option<Id> {
        value.as_inst().map_or_else(|| self.others.get(&value).copied(), |id| self.results[id])
    }

    /// The sites whose values the skeleton uses, in order.
    pub fn roots(&self, function: &Function) -> Vec<usize> {
        let skeleton = function.instructions().filter(|&(id, _)| self.site(id.into()).is_none());
        let mut roots: Vec<_> =
            skeleton.flat_map(|(_, inst)| &inst.operands).filter_map(|&operand| self.site(operand)).collect();
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// The index of the site that computes `value`.
    pub fn site(&self, value: Value) -> Option<usize> {
        self.site_of[value.as_inst()?].map(|site| site as usize)
    }
}

pub struct Lifter<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub known: &'a Known<'a>,
    pub graph: ScalarGraph,
    /// Whether its phis may be changed.
    is_short: bool,
    contents: FxHashMap<InstId, SmallVec<[Content; 2]>>,
    results: IndexVec<InstId, Option<Id>>,
    others: FxHashMap<Value, Id>,
    /// By plain class, its given nodes whose scopes nest, innermost last.
    givens: FxHashMap<Id, SmallVec<[Id; 2]>>,
    checked: FxHashMap<InstId, bool>,
}

impl Lifter<'_> {
    fn instruction(&mut self, id: InstId, scope: Scope) -> Option<Id> {
        let inst = &self.function[id];
        let member = overflow::read(self.module, self.function, inst);
        let (opcode, operands) = match (member, inst.opcode()) {
            (Some((opcode, call)), _) => (opcode, self.function[call].arguments().into()),
            (_, Some(Opcode::Gep)) => (Opcode::Gep, self.address(inst)?),
            (_, opcode) => (opcode?, inst.operands[..].into()),
        };
        let is_plain = |ty: Type| match ty.lane() {
            Type::Ptr(space) => !opcode.is_cast() || self.module.layout.pointer(space).integral,
            lane => lane.lane_bits().is_some(),
        };
        let mut types = operands.iter().map(|&operand| self.module.type_of(self.function, operand)).chain([inst.ty]);
        if !types.all(|ty| is_plain(ty) && inst.ty.with_lane(ty.lane()) == ty) {
            return None;
        }
        let mut classes: SmallVec<[Id; 3]> = operands.iter().map(|&operand| self.operand(operand, scope)).collect();
        let result = self.beyond_operands(id, &mut classes, scope);
        let may_trap = opcode.is_division() && !is_safe_divisor(opcode, operands[1].as_literal());
        let mut operation = Operation::new(opcode, inst.flags, inst.ty, &classes);
        let is_particular = may_trap || member.is_some() || opcode == Opcode::Freeze;
        operation.pinned = (is_particular || inst.flags.contains(Flags::ANNOTATED)).then_some(id);
        if let Some((_, call)) = member {
            *self.checked.entry(call).or_default() |= !matches!(opcode, Opcode::Overflow(_));
        }
        let class = self.graph.add_operation(operation);
        self.graph.note_computed(class, scope);
        if let Some(facts) = result {
            *self.graph.egraph[class].data.facts = facts;
        }
        Some(class)
    }

    /// The class of `value` with all that is known of it in `scope`.
    fn operand(&mut self, value: Value, scope: Scope) -> Id {
        let plain = self.value(value);
        let own = *self.graph.facts(plain);
        if own.bounds.is_none() || own.constant.is_some() {
            return plain;
        }
        let facts = own.meet(&self.known.at(value, scope.start));
        let mut orders = SmallVec::new();
        for condition in self.known.conditions.at(value, scope.start) {
            if let Claim::Compares(predicate, other) = condition.claim {
                orders.push((self.value(other), Outcomes::of(predicate)));
            }
        }
        if facts.bounds == own.bounds && orders.is_empty() {
            return plain;
        }
        let (graph, nested) = (&mut self.graph, self.givens.entry(plain).or_default());
        while nested.last().and_then(|&class| graph.given(class)).is_some_and(|given| !given.scope.contains(scope)) {
            nested.pop();
        }
        let is_same =
            |&class: &Id| graph.given(class).is_some_and(|given| given.facts == facts && given.orders == orders);
        nested.last().copied().filter(is_same).unwrap_or_else(|| {
            nested.push(graph.add_given(Given { plain, scope, facts, orders, role: Role::Operand }));
            nested[nested.len() - 1]
        })
    }

    /// The facts of an instruction, if conditions tell more of it than of its operands one by one, as `a < b` does
    /// of `a - b`. One operand is then made a given node of its own, so that the class stays in this scope.
    fn beyond_operands(&mut self, id: InstId, classes: &mut [Id], scope: Scope) -> Option<Facts> {
        let inst = &self.function[id];
        let opcode = inst.opcode().filter(|opcode| matches!(opcode, Opcode::ICmp(_) | Opcode::Sub))?;
        let operands = [self.graph.facts(classes[0]), self.graph.facts(classes[1])];
        let own = Facts::of_operation(opcode, inst.flags, inst.ty, &operands);
        let facts = Some(own.meet(&self.known.everywhere(id.into()))).filter(|facts| facts.bounds != own.bounds)?;
        let class = classes.iter_mut().find(|class| self.graph.literal(**class).is_none())?;
        let orders = self.graph.given(*class).map(|given| given.orders.clone()).unwrap_or_default();
        let (plain, role) = (self.graph.plain(*class), Role::Operand);
        *class = self.graph.add_given(Given { plain, scope, facts: *self.graph.facts(*class), orders, role });
        Some(facts)
    }

    /// A GEP as a base, one index and its scale, where that is poison in exactly the same cases.
    fn address(&self, inst: &Inst) -> Option<SmallVec<[Value; 3]>> {
        let Type::Ptr(space) = inst.ty else { return None };
        let (index_type, gep) = (self.module.layout.index_type(space), inst.as_gep()?);
        let (min, max) = signed_limits(index_type.int_bits()?);
        let steps = || gep.steps().filter(|step| step.index.as_int() != Some(0));
        if let (Some(Step { index, scale }), None) = (steps().next(), steps().nth(1))
            && index.as_literal().is_none()
        {
            let fits = self.module.type_of(self.function, index) == index_type && (1..=max).contains(&scale);
            return fits.then(|| [gep.base, index, Value::int(index_type, scale)].into());
        }
        // While all steps go one way, every address in between is in bounds if both ends are.
        let mut total: i128 = 0;
        for step in steps() {
            let offset = step.constant().filter(|_| step.scale > 0)?;
            if offset.signum() * total.signum() < 0 || offset < 0 && gep.flags.contains(Flags::NUW) {
                return None;
            }
            total = total.checked_add(offset).filter(|total| (min..=max).contains(total))?;
        }
        Some([gep.base, Value::int(index_type, total), Value::int(index_type, 1)].into())
    }

    pub fn value(&mut self, value: Value) -> Id {
        let known = match value {
            Value::Literal(literal) => return self.graph.add_literal(literal),
            Value::Inst(id) => self.results[id],
            _ => self.others.get(&value).copied(),
        };
        known.unwrap_or_else(|| {
            let leaf = match lanes::read(self.module, value) {
                Some(lanes) => self.graph.add_lanes(lanes, Some(value)),
                None => self.graph.add_leaf(value, self.known.everywhere(value)),
            };
            match value {
                Value::Inst(id) => self.results[id] = Some(leaf),
                _ => _ = self.others.insert(value, leaf),
            }
            leaf
        })
    }
}

/// The scales that a new GEP may have: those that every part of LLVM takes as the size of a type.
pub fn is_valid_scale(scale: Literal) -> bool {
    (1..1 << 31).contains(&scale.signed())
}
