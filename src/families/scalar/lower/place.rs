//! Deciding where each extracted operation goes.
//!
//! A position is an index into the sites, and means "just before that instruction". Anything that
//! may replace a class needs only leaves that the class needs, so it can be computed at any of the
//! class's sites. Nothing is ever placed anywhere else, so nothing is hoisted onto a new path.
//! A phi is the exception: it stands at the top of its block, and needs its operands at the jumps to there.

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::engine::extraction::Extracted;
use crate::families::scalar::graph::language::{Knowledge, Node, Operation};
use crate::families::scalar::lift::Lifted;
use crate::ir::{Flags, Opcode, Type, Value};

/// One instruction of the new code.
pub struct Instance {
    pub position: usize,
    pub operation: Operation,
    pub operands: SmallVec<[Operand; 3]>,
    /// The instruction at the position is this one, but for flags and operands. It is kept, with its name and metadata.
    pub keeps_site: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Instance(usize),
    Value(Value),
}

pub struct Placement<'a> {
    lifted: &'a Lifted,
    extracted: &'a Extracted<'a, Node, Knowledge>,
    /// In order of position, and each after its operands.
    pub instances: Vec<Instance>,
    /// By chosen node: each position at which it becomes available, in order, and as which instance.
    available: Vec<SmallVec<[(u32, u32); 1]>>,
}

impl<'a> Placement<'a> {
    /// Makes the value of each site in `roots` available there.
    pub fn new(lifted: &'a Lifted, extracted: &'a Extracted<'a, Node, Knowledge>, roots: &[usize]) -> Self {
        let mut placement =
            Self { lifted, extracted, instances: Vec::new(), available: vec![SmallVec::new(); lifted.graph.size()] };
        let mut wanted = placement.positions(roots);
        wanted.sort_unstable_by_key(|&(position, rank, _)| (position, rank));

        // Forms that differ in the graph can come out the same, once edges are followed.
        let mut numbered: FxHashMap<(Opcode, Type, SmallVec<[Operand; 3]>), usize> = FxHashMap::default();
        for (position, _, id) in wanted {
            let Node::Op(operation) = *lifted.graph.egraph.id_to_node(id) else { continue };
            let operands: SmallVec<_> =
                placement.needs(&operation, position).map(|(class, at)| placement.value_at(class, at)).collect();
            let mut key = (operation.opcode, operation.ty, operands.clone());
            if let Some(commuted) = operation.opcode.commuted().filter(|_| operands[0] > operands[1]) {
                key.0 = commuted;
                key.2.swap(0, 1);
            }
            // A member of an intrinsic with overflow, a load and a phi depend on more than their operands.
            let is_particular =
                operation.is_pinned() && !operation.opcode.is_division() && operation.opcode != Opcode::Freeze;
            let shareable = !operation.flags.contains(Flags::ANNOTATED) && !is_particular;
            let twin = numbered.get(&key).copied();
            let instance = match twin
                .filter(|&twin| shareable && placement.dominates(placement.instances[twin].position, position))
            {
                Some(twin) => {
                    placement.instances[twin].operation.flags &= operation.flags;
                    twin
                }
                None => {
                    if shareable {
                        numbered.insert(key, placement.instances.len());
                    }
                    let keeps_site = placement.is_own(position, id, operation);
                    placement.instances.push(Instance { position, operation, operands, keeps_site });
                    placement.instances.len() - 1
                }
            };
            placement.available[usize::from(id)].push((position as u32, instance as u32));
        }
        placement
    }

    /// Each operand of an operation at `position`, with where it is needed.
    fn needs(&self, operation: &Operation, position: usize) -> impl Iterator<Item = (Id, usize)> {
        let jumps = self.lifted.merge(operation).map(|merge| merge.jumps);
        operation
            .operands()
            .iter()
            .enumerate()
            .map(move |(index, &class)| (class, jumps.map_or(position, |at| at[index])))
    }

    /// What stands for `class` at a position where it was asked for.
    pub fn value_at(&self, class: Id, position: usize) -> Operand {
        let position = self.lifted.sites[position].settled as usize;
        match self.node(class) {
            (_, Node::Leaf(leaf)) => Operand::Value(self.lifted.graph.egraph.analysis.leaves[*leaf as usize].0),
            (_, Node::Literal(literal)) => Operand::Value(Value::Literal(*literal)),
            (id, _) => {
                // No position in the list dominates another, so the one that dominates is the last before.
                let available = &self.available[usize::from(id)];
                Operand::Instance(
                    available[available.partition_point(|&(at, _)| at as usize <= position) - 1].1 as usize,
                )
            }
        }
    }

    /// The chosen node that computes `class`. A given node computes nothing.
    fn node(&self, mut class: Id) -> (Id, &'a Node) {
        loop {
            match self.extracted.node(class) {
                (_, &Node::Given(_, plain)) => class = plain,
                chosen => return chosen,
            }
        }
    }

    /// The chosen node that computes the value of `site`, if that is still wanted.
    pub fn computing(&self, site: usize) -> Option<Id> {
        let class = self.lifted.sites[site].node?;
        self.extracted.covers(class).then(|| self.node(class).0)
    }

    fn is_own(&self, site: usize, id: Id, operation: Operation) -> bool {
        if self.computing(site) != Some(id) {
            return false;
        }
        let (graph, own) = (&self.lifted.graph, self.lifted.operation(site));
        let is_same = |other: Operation| {
            let mut pairs = other.operands().iter().zip(own.operands());
            (other.opcode, other.ty, other.pinned) == (own.opcode, own.ty, own.pinned)
                && pairs.all(|(&new, &old)| graph.stands_for(new, graph.as_written(old)))
        };
        [operation].into_iter().chain(operation.commuted()).any(is_same)
    }

    fn dominates(&self, above: usize, below: usize) -> bool {
        (above..self.lifted.sites[above].end as usize).contains(&below)
    }

    /// Each position at which a chosen node is computed, with a rank that puts operands first.
    fn positions(&self, roots: &[usize]) -> Vec<(usize, usize, Id)> {
        let (graph, sites) = (&self.lifted.graph, &self.lifted.sites);
        let chosen = |class: Id| usize::from(self.node(class).0);
        // By chosen node: the positions that may hold it, and whether each needs it.
        let mut candidates: Vec<SmallVec<[(u32, bool); 2]>> = vec![SmallVec::new(); graph.size()];
        for (_, site, node) in self.lifted.instructions().filter(|&(.., node)| self.extracted.covers(node)) {
            candidates[chosen(node)].push((site.settled, false));
        }
        for &position in roots.iter() {
            candidates[chosen(self.lifted.node(position))].push((sites[position].settled, true));
        }

        let mut wanted = Vec::new();
        for (rank, id) in
            self.extracted.postorder(roots.iter().map(|&root| self.lifted.node(root))).into_iter().enumerate().rev()
        {
            let Node::Op(operation) = graph.egraph.id_to_node(id) else { continue };
            let mut positions = std::mem::take(&mut candidates[usize::from(id)]);
            if let Some(merge) = self.lifted.merge(operation) {
                let own = merge.phis.clone().find(|&site| self.is_own(site, id, *operation));
                positions = smallvec![(own.unwrap_or(merge.phis.start) as u32, true)];
            }
            positions.sort_unstable();
            let mut highest: Option<(usize, bool)> = None;
            for (position, needed) in positions.into_iter().map(|(position, needed)| (position as usize, needed)) {
                let (top, placed) =
                    highest.filter(|&(top, _)| self.dominates(top, position)).unwrap_or((position, false));
                highest = Some((top, placed || needed));
                if needed && !placed {
                    wanted.push((top, rank, id));
                    for (class, at) in self.needs(operation, top) {
                        candidates[chosen(class)].push((at as u32, true));
                    }
                }
            }
        }
        wanted
    }
}
