//! From segments to statements. The straight body of an innermost loop is cut into parts that share no computed value.
//!
//! The parts are consecutive runs of instructions, so running them in turn is the original body.

use rustc_hash::FxHashMap;

use super::guards::Arm;
use super::instructions::has_effects;
use super::shape::{Segment, Shape};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::{CountedLoop, CountedLoops};
use crate::families::loops::model::{Guard, ScalarSlot, Statement};
use crate::ir::{BlockId, Function, InstId, Op};
use crate::poly::inequalities::System;

/// The search grows quickly with the number of statements.
const MAX_PARTS: usize = 4;

/// Where everything went.
#[derive(Default)]
pub struct Owners {
    /// The statement that holds each instruction.
    pub statements: FxHashMap<InstId, usize>,
    /// The segment of each statement.
    pub segments: Vec<usize>,
}

impl Owners {
    pub fn last_of(&self, segment: usize) -> usize {
        self.segments.partition_point(|&own| own <= segment) - 1
    }
}

/// The statements with their domains, guards and blocks. `is_computed` is false of the instructions whose values any
/// statement can have without being handed them.
pub fn statements(
    analyses: &FunctionAnalyses<'_>,
    loops: &CountedLoops,
    shape: &Shape,
    may_cut: bool,
    is_computed: &dyn Fn(InstId) -> bool,
) -> (Vec<Statement>, Owners) {
    let function = analyses.function;
    let (mut statements, mut owners) = (Vec::new(), Owners::default());
    for (index, segment) in shape.segments.iter().enumerate() {
        let in_block = |&block: &BlockId| function[block].insts.iter().map(move |&id| (id, block));
        let insts: Vec<_> = segment.blocks.iter().flat_map(in_block).collect();
        let mut starts = vec![0];
        if let Some(own) = divisible(function, loops, shape, segment).filter(|_| may_cut) {
            starts.extend(cuts(function, own, &insts, is_computed));
        }
        let mut domain = loops.bounds(segment.scope);
        for condition in segment.arms.iter().flat_map(|arm| &arm.conditions) {
            // The branch that skips an empty loop says nothing new inside it.
            if !System::default().with(&domain).implies(condition) {
                domain.push(condition.clone());
            }
        }
        let guard =
            |arm: &Arm| Guard { slot: ScalarSlot::Condition(function.terminator(arm.branch)), holds: arm.holds };
        let guards = Vec::from_iter(segment.arms.iter().filter(|arm| !arm.is_exact).map(guard));
        for (&start, &end) in starts.iter().zip(starts[1..].iter().chain([&insts.len()])) {
            let (domain, guards) = (domain.clone(), guards.clone());
            let mut part = Statement { scope: segment.scope, domain, guards, ..Statement::default() };
            for &(id, block) in &insts[start..end] {
                owners.statements.insert(id, statements.len());
                if part.blocks.last() != Some(&block) {
                    part.blocks.push(block);
                }
                part.has_effects |= has_effects(analyses, id);
            }
            statements.push(part);
            owners.segments.push(index);
        }
    }
    (statements, owners)
}

/// The loop of which a segment is the whole body, if that is straight code inside another loop.
fn divisible<'l>(
    function: &Function,
    loops: &'l CountedLoops,
    shape: &Shape,
    segment: &Segment,
) -> Option<&'l CountedLoop> {
    let own = &loops[segment.scope?];
    let is_innermost = own.outer().is_some() && loops.iter().all(|other| other.outer() != segment.scope);
    let is_straight = |&block: &BlockId| function.successors(block).len() == 1 || shape.decided.contains_key(&block);
    let is_whole = segment.blocks.first() == Some(&own.header) && segment.blocks.last() == Some(&own.latch);
    (is_innermost && is_whole && segment.blocks.iter().rev().skip(1).all(is_straight)).then_some(own)
}

/// The positions in `insts` at which a new statement starts.
fn cuts(
    function: &Function,
    own: &CountedLoop,
    insts: &[(InstId, BlockId)],
    is_computed: &dyn Fn(InstId) -> bool,
) -> Vec<usize> {
    let phis = function.phis(own.header);
    let carried: Vec<_> = phis.iter().flat_map(|&phi| &function[phi].operands).collect();
    let is_computed = |id: InstId| is_computed(id) && !phis.contains(&id);
    let is_result =
        |id: InstId| matches!(function[id].op, Op::Store(_)) || is_computed(id) && carried.contains(&&id.into());
    let last_result = insts.iter().rposition(|&(id, _)| is_result(id)).unwrap_or(0);
    // `reach` is the last use of anything that has been computed so far.
    let (mut cuts, mut reach) = (Vec::new(), 0);
    for (position, &(id, _)) in insts[..last_result].iter().enumerate().filter(|&(_, &(id, _))| is_computed(id)) {
        let last_use = insts.iter().rposition(|&(user, _)| function[user].operands.contains(&id.into()));
        reach = reach.max(last_use.unwrap_or(0));
        if is_result(id) && reach <= position && cuts.len() + 1 < MAX_PARTS {
            cuts.push(position + 1);
        }
    }
    cuts
}
