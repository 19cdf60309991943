//! The loops of a nest, their bounds, and the statements between them.

use super::closed::Reader;
use super::exits::is_failure;
use super::facts::MUST_PROGRESS;
use super::guards::Guard;
use super::invariants::Control;
use super::memory::{has_effects, is_marker};
use super::{Facts, Item, Level, MAX_DEPTH, Refusal, Scope, Statement};
use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::ir::{BlockId, Inst, Op, Opcode, Type, Value};

const MAX_INSTRUCTIONS: usize = 2000;
const TOO_LARGE: Refusal = "it is too large";
const IRREGULAR: Refusal = "its control flow is not a sequence of loops and statements";
const SEVERAL_EXITS: Refusal = "it does not have exactly one exit";
const SETTLED: Refusal = "a pragma or an earlier pass has settled its form";
const NOT_AFFINE: Refusal = "its exit test is not an affine function of the counters";

pub fn read(reader: &mut Reader<'_>) -> Result<(), Refusal> {
    let facts = reader.facts;
    let (mut between, mut size) = (Vec::new(), 0);
    for &root in reader.roots {
        survey(facts, root, 1, &mut reader.nest.blocks, &mut size)?;
    }
    for &root in &reader.roots[..reader.roots.len() - 1] {
        between.push(follower(facts, root).ok_or(IRREGULAR)?.1);
    }
    reader.nest.blocks.extend(between.iter().flatten());
    reader.nest.blocks.sort_by_key(|&block| facts.cfg.rank(block));
    reader.inside.extend(&reader.nest.blocks);
    reader.nest.statements.push(Statement::default());
    for (&root, blocks) in reader.roots.iter().zip(between.into_iter().chain([Vec::new()])) {
        reader.nest.body.push(Item::Level(reader.nest.levels.len()));
        let (mut from, _) = read_level(reader, root, None)?;
        let statement = reader.nest.statements.len();
        for &block in &blocks {
            reader.edges.insert((std::mem::replace(&mut from, block), block));
            reader.certain.insert(block, (None, statement));
        }
        reader.nest.body.push(Item::Statement(statement));
        reader.nest.statements.push(Statement { blocks, ..Statement::default() });
    }
    reader.nest.body.pop();
    Ok(())
}

/// The loop that always runs next, with the blocks before it, if those are straight code without effects.
pub fn follower(facts: &Facts<'_>, id: LoopId) -> Option<(LoopId, Vec<BlockId>)> {
    const MAX_BETWEEN: usize = 4;
    let (function, parent) = (facts.function, facts.loops.loops[id].parent);
    let (mut block, mut between) = (Ends::of(facts, id).ok()?.exit, Vec::new());
    while facts.innermost(block) == parent {
        let is_harmless = |inst: &Inst| can_copy(facts, inst) && !has_effects(facts, inst);
        let (&[_], &[next]) = (facts.cfg.predecessors(block), function.successors(block)) else { return None };
        let contents = &function[block];
        if between.len() == MAX_BETWEEN
            || contents.address_taken
            || !contents.insts.iter().all(|&id| is_harmless(&function[id]))
        {
            return None;
        }
        between.push(std::mem::replace(&mut block, next));
    }
    facts.innermost(block).filter(|&next| facts.loops.loops[next].parent == parent).map(|next| (next, between))
}

/// The tests that need no closed forms, and that most loops fail.
fn survey(
    facts: &Facts<'_>,
    id: LoopId,
    depth: usize,
    blocks: &mut Vec<BlockId>,
    size: &mut usize,
) -> Result<(), Refusal> {
    if depth > MAX_DEPTH {
        return Err(TOO_LARGE);
    }
    let ends = Ends::of(facts, id)?;
    // A single loop can gain little but unrolling, and most loops are single.
    let is_single = depth == 1 && facts.children(id).next().is_none();
    let is_harmless = |hint| hint == MUST_PROGRESS || hint == "llvm.loop.unroll.disable" && !is_single;
    if is_single && ends.has_checks {
        return Err(SEVERAL_EXITS);
    } else if !facts.hints(ends.latch).all(is_harmless) {
        return Err(SETTLED);
    }
    for &block in facts.members[id].iter().filter(|&&block| facts.innermost(block) == Some(id)) {
        let contents = &facts.function[block];
        *size += contents.insts.len();
        if *size > MAX_INSTRUCTIONS {
            return Err(TOO_LARGE);
        } else if contents.address_taken || !contents.insts.iter().all(|&inst| can_copy(facts, &facts.function[inst])) {
            return Err("it has an instruction that cannot be copied");
        }
        blocks.push(block);
    }
    facts.children(id).try_for_each(|inner| survey(facts, inner, depth + 1, blocks, size))
}

fn can_copy(facts: &Facts<'_>, inst: &Inst) -> bool {
    let module = facts.module;
    let is_token = matches!(inst.ty, Type::Other(_)) && module.size_of(inst.ty).is_none();
    !is_token
        && match &inst.op {
            Op::Call(_) if is_marker(facts, inst) => true,
            Op::Call(call) => {
                inst.blocks.is_empty()
                    && call.bundles.is_empty()
                    && !["convergent", "noduplicate", "returns_twice"].iter().any(|name| module.call_has(inst, name))
                    && module.callee_name(inst).is_none_or(|name| !is_tied_to_function(name))
                    // Inline assembly may define a label.
                    && !matches!(inst.callee(), Some(Value::Const(_)))
            }
            op
            @ (Op::Other(_) | Op::InsertValue(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_)) => {
                op.rearranges()
            }
            Op::Alloca { .. } | Op::Ret | Op::Unreachable => false,
            _ => true,
        }
}

/// Whether a callee is an intrinsic that means something else in another function, where a copy may end up.
fn is_tied_to_function(callee: &str) -> bool {
    const FAMILIES: &str = "addressofreturnaddress call.preallocated coro eh experimental.patchpoint \
        experimental.stackmap frameaddress gcroot get.dynamic.area.offset instrprof localaddress localescape \
        localrecover pseudoprobe read_register read_volatile_register returnaddress seh sponentry stackaddress \
        stackprotector stackrestore stacksave swift.async va_start write_register";
    let is_of =
        |name: &str, family| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    callee.strip_prefix("llvm.").is_some_and(|name| FAMILIES.split(' ').any(|family| is_of(name, family)))
}

/// The ways into, around and out of a loop.
struct Ends {
    entering: BlockId,
    latch: BlockId,
    exiting: BlockId,
    /// The successors of `exiting`.
    onward: BlockId,
    exit: BlockId,
    /// Whether failed checks leave it as well.
    has_checks: bool,
}

impl Ends {
    fn of(facts: &Facts<'_>, id: LoopId) -> Result<Self, Refusal> {
        let (function, header) = (facts.function, facts.loops.loops[id].header);
        let outside = |block: &BlockId| !facts.loops.contains(id, *block);
        let &[entering, latch] = facts.cfg.predecessors(header) else {
            return Err("it has several entries or back edges");
        };
        let own = facts.members[id].iter().filter(|&&block| facts.innermost(block) == Some(id));
        let leaving = own.filter(|&&block| function.successors(block).iter().any(outside));
        let has_checks = leaving.clone().nth(1).is_some();
        let goes_on = |next: &BlockId| outside(next) && !(has_checks && is_failure(facts, *next));
        let mut leaving = leaving.filter(|&&block| function.successors(block).iter().any(goes_on));
        let (Some(&exiting), None) = (leaving.next(), leaving.next()) else { return Err(SEVERAL_EXITS) };
        let is_branch = |block| function[function.terminator(block)].op == Op::Br;
        let (&[a, b], true) = (function.successors(exiting), is_branch(exiting) && is_branch(entering)) else {
            return Err(IRREGULAR);
        };
        if exiting != header && exiting != latch {
            return Err("it exits from the middle");
        }
        let (onward, exit) = if outside(&a) { (b, a) } else { (a, b) };
        Ok(Self { entering, latch, exiting, onward, exit, has_checks })
    }
}

/// Reads a loop and what is inside it. Returns the edge that leaves it.
fn read_level(reader: &mut Reader<'_>, id: LoopId, outer: Scope) -> Result<(BlockId, BlockId), Refusal> {
    let ends = Ends::of(reader.facts, id)?;
    let index = reader.nest.levels.len();
    reader.nest.levels.push(Level {
        id,
        path: [reader.nest.path(outer), &[index]].concat(),
        header: reader.facts.loops.loops[id].header,
        entering: ends.entering,
        latch: ends.latch,
        exiting: ends.exiting,
        lower: Polynomial::default(),
        test: Polynomial::default(),
        body: Vec::new(),
        defaults: None,
        constant_trips: None,
        trips: 0.0,
        middle: 0.0,
    });
    read_bounds(reader, index, outer, &ends).ok_or(NOT_AFFINE)?;
    note_control(reader, None, index);
    reader.certain.insert(reader.nest.levels[index].header, (outer, reader.nest.statements.len()));
    reader.nest.levels[index].body = read_body(reader, index, &ends)?;
    Ok((ends.exiting, ends.exit))
}

fn note_control(reader: &mut Reader<'_>, branch: Option<BlockId>, level: usize) {
    reader.controls.push(Control { branch, scope: Some(level), assumptions: std::mem::take(&mut reader.recent) });
}

fn read_bounds(reader: &mut Reader<'_>, index: usize, outer: Scope, ends: &Ends) -> Option<()> {
    let (counter, rotated) = (Polynomial::counter(index), ends.exiting == ends.latch);
    let phis = reader.facts.function.phis(reader.nest.levels[index].header).iter();
    let found: Vec<_> =
        phis.filter_map(|&phi| Some((phi, reader.induction(phi, ends.latch, ends.entering, outer)?))).collect();

    // Where it can, the counter is the program's own variable or its negative, so triangles stay triangles.
    let lower = found.iter().find_map(|(_, induction)| {
        let step = induction.step.value.as_constant().filter(|step| step.abs() == 1)?;
        induction.start.value.scaled(step).filter(|lower| lower.is_affine() && induction.start.base.is_none())
    });
    let lower = lower.unwrap_or_default();
    let iterations = counter.plus(-1, &lower)?;
    let forms: Vec<_> = found.into_iter().filter_map(|(phi, found)| Some((phi, found.after(&iterations)?))).collect();
    forms.iter().for_each(|(_, form)| reader.rely_on(form, outer, false));
    reader.add_inductions(forms);

    let branch = &reader.facts.function[reader.facts.function.terminator(ends.exiting)];
    let condition = reader.condition(branch.operands[0], branch.blocks[0] == ends.onward, Some(index));
    let (gap, until_equal) = condition.filter(|(gap, _)| gap.value.is_affine())?;
    reader.rely_on(&gap, Some(index), !rotated);
    let mut test = gap.value;
    let slope = test.slope(index).as_constant().filter(|&slope| slope != 0)?;
    if until_equal {
        let distance = test.scaled(-slope.signum())?.divided(slope.abs())?;
        reader.assume_not_negative(distance.at(index, &lower)?, outer);
        test = distance.offset(-1)?;
    }
    if rotated {
        // The first iteration is not tested, so it is assumed to be one that would pass.
        test = test.at(index, &counter.offset(-1)?)?;
        reader.assume_not_negative(test.at(index, &lower)?, outer);
    }
    let descent = test.slope(index).as_constant().map(|slope| -slope).filter(|&descent| descent > 0)?;
    let room = test.at(index, &lower)?;
    let constant_trips = room.as_constant().map(|room| (room.div_euclid(descent) + 1).max(0));
    let nest = &mut reader.nest;
    let guess = Some(nest.estimate(&room) / descent as f64 + 1.0).filter(|&trips| trips > 1.0);
    let trips = constant_trips.map_or(guess.unwrap_or(nest.assumed_extent), |trips| trips as f64).max(1.0);
    let middle = nest.estimate(&lower) + (trips - 1.0) / 2.0;
    let level = &mut nest.levels[index];
    (level.lower, level.test, level.constant_trips, level.trips, level.middle) =
        (lower, test, constant_trips, trips, middle);
    Some(())
}

/// Cuts the body at its inner loops. Statements and loops alternate, with a statement at each end.
fn read_body(reader: &mut Reader<'_>, index: usize, ends: &Ends) -> Result<Vec<Item>, Refusal> {
    let facts = reader.facts;
    let Level { id, header, .. } = reader.nest.levels[index];
    let rotated = ends.exiting == ends.latch;
    let (mut body, mut blocks) = (Vec::new(), Vec::new());
    let mut close = |reader: &mut Reader<'_>, blocks: &mut Vec<BlockId>, inner: Option<usize>| {
        body.push(Item::Statement(reader.nest.statements.len()));
        body.extend(inner.map(Item::Level));
        reader.nest.statements.push(Statement {
            scope: Some(index),
            blocks: std::mem::take(blocks),
            ..Statement::default()
        });
    };
    // The edges that have been reached and not yet followed. At a loop boundary there must be just one.
    let mut open = vec![if rotated { (ends.entering, header) } else { (header, ends.onward) }];
    for &block in &facts.members[id][usize::from(!rotated)..] {
        let before = open.len();
        reader.edges.extend(open.extract_if(.., |&mut (_, to)| to == block));
        if open.len() == before {
            continue;
        }
        if let Some(inner) = facts.innermost(block).filter(|&inner| inner != id) {
            if before > 1 {
                return Err("an inner loop runs under a condition that is not affine");
            }
            close(reader, &mut blocks, Some(reader.nest.levels.len()));
            open.push(read_level(reader, inner, Some(index))?);
            continue;
        }
        blocks.push(block);
        if open.is_empty() {
            reader.certain.insert(block, (Some(index), reader.nest.statements.len()));
        }
        let failure = facts.function.successors(block).iter().find(|&&next| !facts.loops.contains(id, next));
        let decided = match failure {
            _ if block == ends.exiting => Some(header),
            Some(&failure) => Some(
                decide_check(reader, index, block, failure)
                    .ok_or("it has a check that cannot be made ahead of the loops")?,
            ),
            None => decide_guard(reader, index, block),
        };
        match decided {
            Some(next) => open.push((block, next)),
            None => open.extend(facts.function.successors(block).iter().map(|&next| (block, next))),
        }
    }
    close(reader, &mut blocks, None);
    if open == [(ends.latch, header)] { Ok(body) } else { Err(IRREGULAR) }
}

/// A rotated inner loop is skipped by a branch when it is empty. That is assumed never to happen.
fn decide_guard(reader: &mut Reader<'_>, index: usize, block: BlockId) -> Option<BlockId> {
    let facts = reader.facts;
    let Level { id, latch, .. } = reader.nest.levels[index];
    let branch = &facts.function[facts.function.terminator(block)];
    let (Op::Br, &[a, b]) = (&branch.op, &branch.blocks[..]) else { return None };
    let guards_a_loop = |&next: &BlockId| {
        let mut headers = facts.children(id).map(|inner| facts.loops.loops[inner].header);
        !facts.dominators.dominates(next, latch) && headers.any(|header| facts.dominators.dominates(next, header))
    };
    [a, b].into_iter().filter(guards_a_loop).find_map(|taken| decide(reader, index, block, taken))
}

/// A bounds check or an assertion is assumed to pass.
fn decide_check(reader: &mut Reader<'_>, index: usize, block: BlockId, failure: BlockId) -> Option<BlockId> {
    let branch = &reader.facts.function[reader.facts.function.terminator(block)];
    let (Op::Br, &[a, b]) = (&branch.op, &branch.blocks[..]) else { return None };
    reader.nest.failures.push((block, failure));
    decide(reader, index, block, if a == failure { b } else { a })
}

fn decide(reader: &mut Reader<'_>, index: usize, block: BlockId, taken: BlockId) -> Option<BlockId> {
    const MAX_TESTS: usize = 8;
    let branch = &reader.facts.function[reader.facts.function.terminator(block)];
    let holds = branch.blocks[0] == taken;
    let (mut tests, mut gaps) = (vec![branch.operands[0]], Vec::new());
    for _ in 0..MAX_TESTS {
        let Some(test) = tests.pop() else { break };
        let (no, yes) = (Value::int(Type::I1, 0), Value::int(Type::I1, 1));
        match reader.open(test).map(|inst| (inst.opcode(), &inst.operands[..])) {
            _ if test == if holds { yes } else { no } => {}
            Some((Some(Opcode::And), &[a, b])) if holds => tests.extend([a, b]),
            Some((Some(Opcode::Or), &[a, b])) if !holds => tests.extend([a, b]),
            Some((Some(Opcode::Select), &[a, b, other])) if holds && other == no => tests.extend([a, b]),
            Some((Some(Opcode::Select), &[a, other, b])) if !holds && other == yes => tests.extend([a, b]),
            _ => gaps.push(reader.condition(test, holds, Some(index))?),
        }
    }
    let is_single = gaps.len() == 1;
    for (gap, not_zero) in tests.is_empty().then_some(gaps)? {
        // Of `i != n`, the side to assume is `i < n`.
        let is_limit =
            |(monomial, factor): (&[Variable], i64)| matches!(monomial, [Variable::Parameter(_)]) && factor < 0;
        let is_below = not_zero && gap.value.counters().next().is_some() && gap.value.terms().any(is_limit);
        let margin = gap.value.scaled(if is_below { -1 } else { 1 })?.offset(-i64::from(not_zero))?;
        reader.rely_on(&gap, Some(index), false);
        reader.guards.extend(is_single.then(|| Guard { block, margin: margin.clone(), is_inequality: not_zero }));
        reader.assume_not_negative(margin, Some(index));
    }
    note_control(reader, Some(block), index);
    reader.nest.decided.insert(block, taken);
    Some(taken)
}
