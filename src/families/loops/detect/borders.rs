//! What a statement's branches and clamps come to on parts of its domain.
//!
//! ```c
//! if (j <= i) a[i][j] = 0;             // does nothing elsewhere, so `j <= i` joins its domain
//! b[x] = a[x > 0 ? x - 1 : x];         // reads a[x - 1] in its *interior*, where x >= 1
//! ```
//!
//! Any interior would be right, since what holds in it is then proved. It is chosen to hold most of the instances.

use std::collections::{BTreeMap, BTreeSet};

use super::addresses::Address;
use super::branches::Branches;
use super::instructions::has_effects;
use super::pieces::Piece;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Recurrence, Region};
use crate::families::loops::model::{Estimates, ScalarSlot, Shortcuts, Statement};
use crate::ir::{BlockId, InstId, Op, Value};
use crate::poly::inequalities::{System, irredundant};

pub struct Borders<'a> {
    pub region: &'a Region<'a>,
    pub estimates: &'a Estimates,
    pub branches: &'a Branches,
    pub addresses: &'a BTreeMap<InstId, Address>,
}

impl Borders<'_> {
    /// Narrows the domain, and fills in the interior and the shortcuts.
    pub fn find(&self, statement: &mut Statement) {
        if let Some(conditions) = statement.blocks.iter().rev().find_map(|&block| self.sole_cause(statement, block)) {
            statement.domain.extend_from_slice(conditions);
        }
        let whole = System::default().with(&statement.domain);
        let mut interior = Vec::new();
        for conditions in self.typical_pieces(statement).into_iter().chain(self.typical_ways(statement)) {
            if !whole.with(&interior).with(conditions).is_empty() {
                interior.extend_from_slice(conditions);
            }
        }
        statement.interior = irredundant(&whole, interior);
        statement.everywhere = self.shortcuts(statement, &whole);
        statement.in_interior = self.shortcuts(statement, &whole.with(&statement.interior));
    }

    /// The conditions of a block without which the statement does nothing.
    fn sole_cause(&self, statement: &Statement, cause: BlockId) -> Option<&[Polynomial]> {
        let conditions = self.branches.blocks.get(&cause)?.as_convex().filter(|all| !all.is_empty())?;
        let (analyses, function) = (self.region.analyses, self.region.analyses.function);
        let mut others = statement.blocks.iter().filter(|&&block| !analyses.dominators().dominates(cause, block));
        let acts = others.any(|&block| function[block].insts.iter().any(|&id| has_effects(analyses, id)));
        let keeps_slots = statement.outputs.iter().all(|&(slot, value)| self.is_kept(statement, cause, slot, value));
        let has_instance = !System::default().with(&statement.domain).with(conditions).is_empty();
        (!acts && keeps_slots && has_instance && conditions.iter().all(Polynomial::has_counters)).then_some(conditions)
    }

    /// Whether `value` is what `slot` held before, unless `cause` has run.
    fn is_kept(&self, statement: &Statement, cause: BlockId, slot: ScalarSlot, value: Value) -> bool {
        let phi =
            value.as_inst().filter(|id| statement.needed.contains(id)).map(|id| &self.region.analyses.function[id]);
        match phi.filter(|inst| inst.op == Op::Phi) {
            Some(phi) => phi.incoming().all(|(value, from)| {
                self.region.analyses.dominators().dominates(cause, from) || self.is_kept(statement, cause, slot, value)
            }),
            None => statement.source(value) == Some(slot),
        }
    }

    fn own_addresses<'s>(&'s self, statement: &'s Statement) -> impl Iterator<Item = (InstId, &'s Address)> {
        self.addresses.iter().filter(|(id, _)| statement.needed.contains(id)).map(|(&id, address)| (id, address))
    }

    /// How far a typical instance is from failing one of `conditions`.
    fn margin(&self, conditions: &[Polynomial]) -> f64 {
        conditions.iter().map(|condition| self.estimates.of(condition)).fold(f64::MAX, f64::min)
    }

    /// For each address of several forms, the piece in which it moves with the most loops. A clamped one stands still.
    fn typical_pieces<'s>(&'s self, statement: &'s Statement) -> Vec<&'s [Polynomial]> {
        let rank = |piece: &Piece<Recurrence>| {
            (BTreeSet::from_iter(piece.value.counters()).len(), self.margin(&piece.conditions) as i64)
        };
        let piecewise =
            self.own_addresses(statement).filter(|(_, address)| address.form.is_none() && address.scatter.is_none());
        let best = piecewise.filter_map(|(_, address)| address.pieces.iter().max_by_key(|piece| rank(piece)));
        best.map(|piece| &piece.conditions[..]).collect()
    }

    /// The conditions of blocks that fail only near an edge: a constant way in, or where a window sticks out.
    fn typical_ways<'s>(&'s self, statement: &'s Statement) -> Vec<&'s [Polynomial]> {
        let is_near_edge = |condition: &Polynomial| {
            let signs =
                Vec::from_iter(condition.counters().map(|counter| condition.slope(counter).constant_term().signum()));
            let depth =
                condition.scaled(-1).and_then(|opposite| self.region.loops().greatest(statement.scope, &opposite));
            let is_shallow =
                depth.is_some_and(|depth| depth.as_constant().is_some()) && self.estimates.of(condition) >= 0.0;
            is_shallow || signs.len() > 1 && signs.iter().all(|&sign| sign == signs[0])
        };
        let ways =
            statement.blocks.iter().filter_map(|block| self.branches.blocks.get(block)).flat_map(|reach| &reach.pieces);
        let mut ways =
            Vec::from_iter(ways.filter(|way| !way.is_empty() && way.iter().all(is_near_edge)).map(Vec::as_slice));
        // The inside of a window has a condition for each side, and its outside fails at the first.
        ways.sort_by_key(|way| std::cmp::Reverse((self.margin(way) >= 0.0, way.len())));
        ways
    }

    /// What holds throughout `part`.
    fn shortcuts(&self, statement: &Statement, part: &System) -> Shortcuts {
        let covers = |conditions: &[Polynomial]| conditions.iter().all(|condition| part.implies(condition));
        let mut shortcuts = Shortcuts::default();
        for (id, address) in self.own_addresses(statement).filter(|(_, address)| address.scatter.is_none()) {
            let covering = || address.pieces.iter().find(|piece| covers(&piece.conditions)).map(|piece| &piece.value);
            shortcuts.addresses.extend(address.form.as_ref().or_else(covering).map(|form| (id, form.clone())));
        }
        for &block in &statement.blocks[..statement.blocks.len().saturating_sub(1)] {
            let truth = self.branches.truths.get(&block).into_iter().flatten().find(|truth| covers(&truth.conditions));
            let is_open = |arm: usize| truth.and_then(|truth| truth.value).is_none_or(|holds| holds == (arm == 0));
            let successors = self.region.analyses.function.successors(block).iter().enumerate();
            let open = successors.filter(|&(arm, &next)| {
                is_open(arm) && statement.blocks.contains(&next) && self.region.has_edge(block, next)
            });
            shortcuts.edges.extend(open.map(|(_, &next)| (block, next)));
        }
        shortcuts
    }
}
