//! The instances in which each block of a statement runs, as far as the counters decide that.

use rustc_hash::FxHashMap;

use super::hoisting::Evolution;
use super::pieces::{Edges, MAX_PIECES, Piece, Reach, Splitter, Truth};
use super::shape::{Segment, Shape};
use crate::analysis::recurrence::Premises;
use crate::ir::{BlockId, Op};

#[derive(Default)]
pub struct Branches {
    pub blocks: FxHashMap<BlockId, Reach>,
    pub edges: Edges,
    /// The condition at the end of each block with two successors.
    pub truths: FxHashMap<BlockId, Vec<Piece<Truth>>>,
    pub premises: Premises,
}

impl Branches {
    /// Without `is_wanted`, every condition is taken for data.
    pub fn read(evolution: &mut Evolution<'_>, shape: &Shape, is_wanted: bool) -> Self {
        let mut branches = Self::default();
        for segment in &shape.segments {
            for (position, &block) in segment.blocks.iter().enumerate() {
                let reach = branches.reach(evolution, shape, &segment.blocks[..position], block);
                if position + 1 < segment.blocks.len() {
                    branches.leave(evolution, shape, segment, block, &reach, is_wanted);
                }
                branches.blocks.insert(block, reach);
            }
        }
        branches
    }

    /// `before` are the earlier blocks of its segment.
    fn reach(&self, evolution: &Evolution<'_>, shape: &Shape, before: &[BlockId], block: BlockId) -> Reach {
        let dominators = evolution.region().analyses.dominators();
        let is_fork = |&&fork: &&BlockId| shape.joins.get(&fork) == Some(&block) && dominators.dominates(fork, block);
        if before.is_empty() {
            return Reach::always();
        } else if let Some(fork) = before.iter().find(is_fork) {
            return self.blocks[fork].clone();
        }
        let mut reach = Reach { pieces: Vec::new(), is_exact: true };
        for edge in before.iter().filter_map(|&from| self.edges.get(&(from, block))) {
            reach.is_exact &= edge.is_exact;
            reach.pieces.extend(edge.pieces.iter().cloned());
        }
        reach.pieces.sort();
        reach.pieces.dedup();
        if reach.pieces.len() > MAX_PIECES { Reach { is_exact: false, ..Reach::always() } } else { reach }
    }

    /// Adds the edges that leave a block.
    fn leave(
        &mut self,
        evolution: &mut Evolution<'_>,
        shape: &Shape,
        segment: &Segment,
        block: BlockId,
        reach: &Reach,
        is_wanted: bool,
    ) {
        let function = evolution.region().analyses.function;
        let branch = &function[function.terminator(block)];
        let only = shape.decided.get(&block).or(branch.blocks.first().filter(|_| branch.blocks.len() == 1));
        if let Some(&next) = only {
            self.edges.insert((block, next), reach.clone());
            return;
        } else if !is_wanted || branch.op != Op::Br || branch.blocks[0] == branch.blocks[1] {
            let edge = Reach { is_exact: false, ..reach.clone() };
            self.edges.extend(branch.blocks.iter().map(|&next| ((block, next), edge.clone())));
            return;
        }
        let around = segment.conditions();
        let mut splitter = Splitter::new(evolution, &self.edges, segment.scope, &around);
        let truths = splitter.truths(branch.operands[0]);
        let edges = [true, false].map(|holds| {
            let possible = truths.iter().filter(|truth| truth.value != Some(!holds));
            let ways =
                possible.flat_map(|truth| reach.pieces.iter().filter_map(|way| splitter.meet(way, &truth.conditions)));
            let is_exact = reach.is_exact && truths.iter().all(|truth| truth.value.is_some());
            Some(Reach { pieces: ways.collect(), is_exact })
                .filter(|edge| edge.pieces.len() <= MAX_PIECES)
                .unwrap_or(Reach { is_exact: false, ..reach.clone() })
        });
        let premises = splitter.premises;
        for way in &reach.pieces {
            self.premises.absorb(premises.clone(), &[&around[..], way].concat());
        }
        self.edges.extend(branch.blocks.iter().map(|&next| (block, next)).zip(edges));
        self.truths.insert(block, truths);
    }
}
