//! The conditions around inner loops.
//!
//! One that is affine in the counters narrows the domains of the statements in its arms. An invariant one is a
//! parameter that is 0 or 1, and does the same, so the new loops have a version for each. Any other is kept in a slot,
//! and tested by each instance.

use super::forest::Forest;
use super::hoisting::Evolution;
use super::pieces::{Edges, Splitter};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::analysis::recurrence::{Assumption, Gap, Premises};
use crate::ir::{BlockId, Function, InstId, IntPredicate, Op, Opcode, Value};

/// The most blocks between a rotated loop and the branch that skips it.
const MAX_STEPS: usize = 4;

/// One side of a branch.
#[derive(Clone)]
pub struct Arm {
    pub branch: BlockId,
    pub holds: bool,
    /// It runs only where none of these affine forms is negative.
    pub conditions: Vec<Polynomial>,
    /// It runs wherever that is so.
    pub is_exact: bool,
}

/// What some arms say of the counters.
pub fn conditions(arms: &[Arm]) -> Vec<Polynomial> {
    arms.iter().flat_map(|arm| &arm.conditions).filter(|form| form.has_counters()).cloned().collect()
}

/// The two arms of the branch at the end of `block`, and what their conditions rest on.
pub fn arms(
    evolution: &mut Evolution<'_>,
    level: usize,
    block: BlockId,
    around: &[Polynomial],
) -> ([Arm; 2], Premises) {
    let function = evolution.region().analyses.function;
    let condition = function[function.terminator(block)].operands[0];
    if let Some(bit) = evolution.truth(condition) {
        let arm = |holds| {
            let form = if holds { bit.offset(-1) } else { bit.scaled(-1) };
            Arm { branch: block, holds, is_exact: form.is_some(), conditions: Vec::from_iter(form) }
        };
        return ([true, false].map(arm), Premises::default());
    }
    let edges = Edges::default();
    let mut splitter = Splitter::new(evolution, &edges, Some(level), around);
    let truths = splitter.truths(condition);
    let arm = |holds: bool| match Vec::from_iter(truths.iter().filter(|truth| truth.value != Some(!holds)))[..] {
        [only] => Arm { branch: block, holds, conditions: only.conditions.clone(), is_exact: only.value.is_some() },
        _ => Arm { branch: block, holds, conditions: Vec::new(), is_exact: false },
    };
    ([true, false].map(arm), splitter.premises)
}

/// The successor of `block` that is all that matters, if the condition is invariant. That is a rotated loop, which is
/// skipped only when empty, or the fast one of two versions. `has_loops` is by successor.
pub fn expected_arm(
    forest: &Forest<'_>,
    evolution: &Evolution<'_>,
    block: BlockId,
    has_loops: &[bool],
) -> Option<BlockId> {
    let function = forest.analyses.function;
    let branch = &function[function.terminator(block)];
    let is_rotated = |start: BlockId| {
        let next = |&block: &BlockId| Some(function.successors(block)).filter(|all| all.len() == 1).map(|all| all[0]);
        let mut loops =
            std::iter::successors(Some(start), next).take(MAX_STEPS).filter_map(|block| forest.innermost(block));
        let inner = loops.find(|&inner| Some(inner) != forest.innermost(block));
        inner.and_then(|inner| forest.edges(inner).ok()).is_some_and(|edges| edges.exiting == edges.latch)
    };
    // As with `if (stride == 1)`, where the other version computes with the stride.
    let is_special_case = |arm: usize| {
        let general = forest
            .analyses
            .cfg()
            .order
            .iter()
            .filter(|&&own| forest.analyses.dominators().dominates(branch.blocks[1 - arm], own));
        let arithmetic = general.flat_map(|&own| &function[own].insts).map(|&id| &function[id]);
        let arithmetic = arithmetic.filter(|inst| matches!(inst.opcode(), Some(Opcode::Add | Opcode::Mul)));
        let used = Vec::from_iter(arithmetic.flat_map(|inst| &inst.operands).map(|&operand| origin(function, operand)));
        let comparisons = evolution.comparisons(branch.operands[0], arm == 0).unwrap_or_default();
        comparisons.iter().all(|test| test.predicate == IntPredicate::Eq && test.right.as_int().is_some())
            && comparisons.iter().any(|test| used.contains(&origin(function, test.left)))
    };
    let is_expected = |&arm: &usize| {
        has_loops[arm] && if has_loops[1 - arm] { is_special_case(arm) } else { is_rotated(branch.blocks[arm]) }
    };
    (0..2).find(is_expected).map(|arm| branch.blocks[arm])
}

/// The successor of `block` after which the next inner loop has iterations, if by the other its count is 0.
pub fn nonempty_arm(forest: &Forest<'_>, block: BlockId, join: BlockId) -> Option<BlockId> {
    let (function, uses) = (forest.analyses.function, forest.analyses.uses());
    let is_exit_test = |user: InstId| {
        let Some((place, _)) = uses.position(user) else { return false };
        let inner = forest.innermost(place).filter(|&inner| !forest.loops.contains(inner, join));
        inner.is_some_and(|inner| forest.header(inner) == place)
            && function[function.terminator(place)].operands.first() == Some(&user.into())
    };
    let is_count = |&phi: &InstId| {
        function[phi].incoming().any(|(value, from)| from == block && value.as_int() == Some(0))
            && uses.of(phi.into()).iter().any(|used| is_exit_test(used.user))
    };
    let other = function.successors(block).iter().copied().find(|&next| next != join);
    other.filter(|_| function[function.terminator(block)].op == Op::Br && function.phis(join).iter().any(is_count))
}

/// What a value is an extension of, or where it is loaded from.
fn origin(function: &Function, value: Value) -> Value {
    match function.definition(value) {
        Some(inst) if matches!(inst.op, Op::Load(_) | Op::Pure(Opcode::SExt | Opcode::ZExt)) => {
            origin(function, inst.operands[0])
        }
        _ => value,
    }
}

/// The premises under which `condition` is `holds` throughout a loop.
pub fn assume(evolution: &mut Evolution<'_>, level: usize, condition: Value, holds: bool) -> Option<Premises> {
    let (scope, mut premises) = (Some(level), Premises::default());
    if let Some(gaps) = evolution.gaps(condition, holds, scope) {
        for gap in &gaps {
            premises.rely_on(&gap.form, scope, false);
            premises.assume(Assumption::not_negative(margin(gap)?, scope));
        }
        return Some(premises);
    } else if let Some(bit) = evolution.truth(condition) {
        premises.assume(Assumption::not_negative(if holds { bit.offset(-1)? } else { bit.scaled(-1)? }, scope));
        return Some(premises);
    }
    // The bounds check of a clamped index: no instance may lie in a piece where it fails.
    let edges = Edges::default();
    let mut splitter = Splitter::new(evolution, &edges, scope, &[]);
    for truth in splitter.truths(condition) {
        if truth.value? != holds {
            let never = Assumption::not_negative(Polynomial::constant(-1), scope);
            premises.assume(Assumption { conditions: truth.conditions, ..never });
        }
    }
    premises.absorb(splitter.premises, &[]);
    Some(premises)
}

/// A form that is not negative only where a gap holds. Of `i != n`, the side to assume is `i < n`.
fn margin(gap: &Gap) -> Option<Polynomial> {
    let form = &gap.form.value;
    let is_limit = |(monomial, factor): (&[Variable], i64)| matches!(monomial, [Variable::Parameter(_)]) && factor < 0;
    let is_below = gap.is_nonzero && form.has_counters() && form.terms().any(is_limit);
    form.scaled(if is_below { -1 } else { 1 })?.offset(-i64::from(gap.is_nonzero))
}
