//! Pricing a placement against the code that it would replace, and editing the function where it wins.
//!
//! Old and new instructions that use one another form a group, which is replaced whole or not at
//! all. So a gain in one part of a function never pays for a loss in another.

mod edit;
pub mod inherit;
pub mod place;
pub mod prices;

use std::borrow::Cow;

use petgraph::unionfind::UnionFind;

use super::graph::given::Role;
use super::graph::language::{Knowledge, Node, Operation};
use super::lift::uses::Use;
use super::lift::{Lifted, moves, overflow};
use crate::analysis::control::loops::Loops;
use crate::engine::extraction::Extracted;
use crate::ir::{BlockId, Function, Inst, InstId, Literal, Op, Opcode, Value};
use inherit::Inheritance;
use place::{Operand, Placement};
use prices::Prices;

/// A gain below this is rounding.
const MIN_GAIN: f64 = 1e-6;
/// What the flag of an overflow costs of its price, where the value is computed anyway.
const SHARED_FLAG: f64 = 0.05;

/// Added to an operation that takes the place of a phi. It runs on both paths, so it must save more than one copy.
const BELOW_MERGE: f64 = 0.05;

pub struct Lowering<'a> {
    pub function: &'a Function,
    pub lifted: &'a Lifted,
    pub prices: &'a Prices,
    pub loops: Option<&'a Loops>,
}

impl Lowering<'_> {
    /// The cost of the function's instructions that can be terms, lifted or not, its tests, and the literals that its phis could spare.
    pub fn cost(&self) -> f64 {
        let blocks = self
            .function
            .layout
            .iter()
            .flat_map(|&block| self.function[block].insts.iter().map(move |&id| (block, id)));
        let price = |(block, id): (_, InstId)| match (self.lifted.site(id.into()), &self.function[id]) {
            (Some(site), _) => Some(self.old_cost(site)),
            (None, Inst { op: Op::Br | Op::Switch(_), operands, .. }) => {
                let is_open = operands.first()?.as_literal().is_none();
                is_open.then(|| self.prices.of_use(Role::Test) * self.weight(block))
            }
            (None, inst) => {
                let literal = |index: usize| inst.operands.get(index).filter(|_| inst.op == Op::Phi)?.as_literal();
                Some(self.prices.of(moves::opcode(inst)?, inst.flags, inst.ty, inst.ty, literal) * self.weight(block))
            }
        };
        let incoming = self.lifted.uses.iter().filter(|it| it.from.is_some());
        blocks.filter_map(price).chain(incoming.map(|it| self.use_cost(it))).sum()
    }

    /// The edited function and its gain in cost, if there is one.
    pub fn lower(&self, extracted: &Extracted<'_, Node, Knowledge>) -> Option<(Function, f64)> {
        let (mut function, mut gain) = (Cow::Borrowed(self.function), 0.0);
        for it in &self.lifted.uses {
            let value = match (extracted.node(it.node), it.equal) {
                ((id, _), _) if id == it.node => continue,
                (_, Some((value, _))) => value,
                ((_, &Node::Literal(literal)), _) => Value::Literal(literal),
                _ => continue,
            };
            gain += self.use_cost(it);
            let Inst { operands, blocks, .. } = &mut function.to_mut()[it.user];
            let used = operands.iter_mut().zip(blocks).filter(|(_, block)| it.from.is_none_or(|from| from == **block));
            for (operand, _) in used {
                *operand = value;
            }
        }
        let roots = self.lifted.roots(&function);
        let placement = Placement::new(self.lifted, extracted, &roots);
        let edited = Lowering { function: &function, ..*self }.replace_groups(&placement, &roots);
        let (edited, more) = edited.unzip();
        gain += more.unwrap_or(0.0);
        let mut function = (gain > MIN_GAIN).then(|| edited.unwrap_or_else(|| function.into_owned()))?;
        if !self.lifted.checked.is_empty() {
            overflow::erase_unused(&mut function, &self.lifted.checked);
        }
        Some((function, gain))
    }

    fn use_cost(&self, it: &Use) -> f64 {
        self.lifted.graph.given(it.node).map_or(0.0, |given| self.prices.of_use(given.role)) * self.weight(it.block)
    }

    fn replace_groups(&self, placement: &Placement<'_>, roots: &[usize]) -> Option<(Function, f64)> {
        let (sites, instances) = (&self.lifted.sites, &placement.instances);
        let results: Vec<_> =
            roots.iter().map(|&root| (root, placement.value_at(self.lifted.node(root), root))).collect();

        // Sites, then instances.
        let mut groups = UnionFind::<usize>::new(sites.len() + instances.len());
        let mut join = |member: usize, operand: Operand| {
            if let Operand::Instance(instance) = operand {
                groups.union(member, sites.len() + instance);
            }
        };
        for &(root, result) in results.iter() {
            join(root, result);
        }
        for (index, instance) in instances.iter().enumerate() {
            for &operand in &instance.operands {
                join(sites.len() + index, operand);
            }
            if instance.keeps_site {
                join(instance.position, Operand::Instance(index));
            }
        }
        for (index, site, _) in self.lifted.instructions() {
            for operand in self.function[site.inst].operands.iter().filter_map(|&operand| self.lifted.site(operand)) {
                groups.union(index, operand);
            }
        }
        let groups = groups.into_labeling();
        let mut gains = vec![0.0; groups.len()];
        for (site, ..) in self.lifted.instructions() {
            gains[groups[site]] += self.old_cost(site);
        }
        for (instance, &group) in instances.iter().zip(&groups[sites.len()..]) {
            let literal = |index: usize| match instance.operands[index] {
                Operand::Value(value) => value.as_literal(),
                Operand::Instance(_) => None,
            };
            let site = &sites[instance.position];
            let is_sunk = self.function[site.inst].op == Op::Phi && instance.operation.opcode != Opcode::Phi;
            let price = self.price(&instance.operation, literal) + if is_sunk { BELOW_MERGE } else { 0.0 };
            gains[group] -= price * self.weight(site.block);
        }
        let inheritance = Inheritance::new(self.function, self.lifted, placement, groups.split_at(sites.len()));
        for &group in &inheritance.losers {
            gains[group] = 0.0;
        }
        let gain: f64 = gains.iter().filter(|&&gain| gain > MIN_GAIN).sum();
        let wins: Vec<bool> = groups.iter().map(|&group| gains[group] > MIN_GAIN).collect();
        (gain > 0.0).then(|| (self.edit(placement, &results, wins.split_at(sites.len()), &inheritance), gain))
    }

    fn old_cost(&self, site: usize) -> f64 {
        let operation = self.lifted.operation(site);
        let literal = |index: usize| self.lifted.graph.literal(operation.operands()[index]);
        self.price(operation, literal) * self.weight(self.lifted.sites[site].block)
    }

    pub fn price(&self, operation: &Operation, literal: impl Fn(usize) -> Option<Literal>) -> f64 {
        let Operation { opcode, flags, ty, pinned, .. } = *operation;
        let price = self.prices.of(opcode, flags, ty, self.lifted.graph.facts(operation.operands()[0]).ty, literal);
        let is_shared =
            |id: InstId| self.function[id].operands[0].as_inst().is_some_and(|call| self.lifted.checked[&call]);
        if matches!(opcode, Opcode::Overflow(_)) && pinned.is_some_and(is_shared) { price * SHARED_FLAG } else { price }
    }

    fn weight(&self, block: BlockId) -> f64 {
        self.loops.map_or(1.0, |loops| loops.frequency(block))
    }
}
