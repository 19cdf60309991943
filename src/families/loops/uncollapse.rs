//! Giving a loop that stands for several, as under `collapse(2)`, its inner loop back.
//!
//! ```c
//! for (v = first; v <= last; v++)         for (s = first; s <= last; s = v) {
//!   body(v / n, v % n);                     q = s / n;
//!                                           for (v = s; v <= last && v - s < n - s % n; v++)
//!                                             body(q, v - q * n);
//!                                         }
//! ```
//!
//! A thread's share may begin and end in the middle of a row, so no pair of affine loops has the same iterations. But
//! within each *stretch* the quotients are invariant, and the inner loop is an ordinary nest.

use super::detect::Forest;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::LoopEdges;
use crate::ir::{BlockId, Builder, Flags, Function, InstId, IntPredicate, Op, Opcode, Type, Value, ValueMap};

/// A stretch of fewer iterations is not worth a test.
const LEAST_DIVISOR: i128 = 16;

/// A copy of a function, with a loop over stretches around some of its loops.
pub struct Uncollapsed {
    pub function: Function,
    /// The headers of those new loops.
    pub headers: Vec<BlockId>,
}

struct Collapsed {
    edges: LoopEdges,
    counter: InstId,
    /// The divisions of the counter at the start of its body, and those with the arithmetic before them, in order.
    divisions: Vec<InstId>,
    slice: Vec<InstId>,
}

/// How a value goes on in the next iteration of a stretch.
#[derive(Clone, Copy, PartialEq)]
enum Course {
    Stays,
    GainsOne,
}

/// `None` if no nest divides its counter.
pub fn uncollapse(analyses: &FunctionAnalyses<'_>) -> Option<Uncollapsed> {
    let forest = Forest::new(analyses);
    let mut found: Vec<Collapsed> = Vec::new();
    for id in forest.loops.loops.indices().filter(|&id| forest.children(id).next().is_some()) {
        let is_related = |other: &Collapsed| {
            forest.loops.contains(other.edges.id, forest.header(id)) || forest.loops.contains(id, other.edges.header)
        };
        if !found.iter().any(is_related) {
            found.extend(find(&forest, id));
        }
    }
    if found.is_empty() {
        return None;
    }
    let mut function = analyses.function.clone();
    let headers = found.iter().map(|collapsed| split(&forest, &mut function, collapsed)).collect();
    Some(Uncollapsed { function, headers })
}

fn find(forest: &Forest<'_>, id: LoopId) -> Option<Collapsed> {
    let (analyses, function) = (forest.analyses, forest.analyses.function);
    let edges =
        forest.edges(id).ok().filter(|edges| edges.exiting != edges.latch && forest.exiting(id).count() == 1)?;
    // The test will be made twice at the start of a stretch, and the divisions ahead of what comes before them.
    let is_quiet = |id: &InstId| !analyses.module.effects(function, &function[*id]).are_observable();
    let is_plain =
        |id: &InstId| is_quiet(id) && matches!(function[*id].op, Op::Phi | Op::Pure(_) | Op::Load(_) | Op::Br);
    // Were two such loops to meet in a block, the edits of one would upset those of the other.
    let borders_loop = forest.innermost(edges.entering) != forest.loops.loops[id].parent;
    if !function[edges.header].insts.iter().all(is_plain) || forest.innermost(edges.onward) != Some(id) || borders_loop
    {
        return None;
    }
    let counts = |&phi: &InstId| {
        let next = function[phi]
            .incoming()
            .find(|&(_, from)| from == edges.latch)
            .and_then(|(next, _)| function.definition(next));
        next.is_some_and(|next| {
            next.opcode() == Some(Opcode::Add) && next.operands[..] == [phi.into(), Value::int(next.ty, 1)]
        })
    };
    let counter = function
        .phis(edges.header)
        .iter()
        .copied()
        .filter(|&phi| function[phi].ty.int_bits() <= Some(64))
        .find(counts)?;

    let (mut courses, mut slice) = (vec![(counter, Course::GainsOne)], Vec::new());
    for &own in function[edges.onward].insts.iter().take_while(|id| is_quiet(id)) {
        let course = |value: &Value| match value.as_inst().and_then(|id| analyses.uses().position(id)) {
            Some((block, _)) if forest.loops.contains(id, block) => {
                courses.iter().find(|(other, _)| *value == (*other).into()).map(|&(_, course)| course)
            }
            _ => Some(Course::Stays),
        };
        let (inst, operands) = (&function[own], function[own].operands.iter().map(course).collect::<Option<Vec<_>>>());
        let is_long = || inst.operands[1].as_int().is_none_or(|divisor| divisor >= LEAST_DIVISOR);
        let found = match (inst.opcode(), operands.as_deref()) {
            (Some(Opcode::SDiv | Opcode::UDiv), Some([Course::GainsOne, Course::Stays])) if is_long() => Course::Stays,
            (Some(Opcode::SRem | Opcode::URem), Some([Course::GainsOne, Course::Stays])) if is_long() => {
                Course::GainsOne
            }
            (Some(Opcode::Add | Opcode::Sub), Some([Course::GainsOne, Course::Stays])) => Course::GainsOne,
            (Some(opcode), Some(all))
                if opcode != Opcode::Freeze && inst.ty.int_bits().is_some() && !all.contains(&Course::GainsOne) =>
            {
                Course::Stays
            }
            _ => continue,
        };
        courses.push((own, found));
        slice.push(own);
    }
    let varies = |value: Value| courses.iter().any(|&(id, course)| value == id.into() && course == Course::GainsOne);
    let is_wanted =
        |&id: &InstId| function[id].opcode().is_some_and(Opcode::is_division) && varies(function[id].operands[0]);
    slice.truncate(slice.iter().rposition(is_wanted)? + 1);
    let divisions = slice.iter().copied().filter(is_wanted).collect();
    Some(Collapsed { edges, counter, slice, divisions })
}

/// Returns the header of the new loop.
fn split(forest: &Forest<'_>, function: &mut Function, collapsed: &Collapsed) -> BlockId {
    let Collapsed { edges, counter, divisions, slice } = collapsed;
    let LoopEdges { header, entering, latch, onward, exit, .. } = *edges;
    let (inner_blocks, mut map) = (function.layout.len(), ValueMap::default());
    function.clone_blocks(&[header], &mut map, "stretch.test");
    let (outer, start) = (map.block(header), function.add_block("stretch"));
    let is_old = |block: BlockId| block < forest.analyses.function.blocks.next_idx();
    let is_outside = |block: BlockId| block != outer && !(is_old(block) && forest.loops.contains(edges.id, block));
    for block in Vec::from_iter(function.layout.iter().copied().filter(|&block| is_outside(block))) {
        for id in function[block].insts.clone() {
            map.apply_to_values(&mut function[id]);
        }
    }
    function.rename_predecessor(exit, header, outer);
    for (branch, old, new) in [(entering, header, outer), (outer, onward, start), (header, exit, outer)] {
        let branch = function.terminator(branch);
        for successor in function[branch].blocks.iter_mut().filter(|successor| **successor == old) {
            *successor = new;
        }
    }
    for (phi, copy) in function.phis(header).to_vec().into_iter().zip(function.phis(outer).to_vec()) {
        let [first, later] = if function[phi].blocks[0] == latch { [1, 0] } else { [0, 1] };
        (function[copy].operands[later], function[copy].blocks[later]) = (phi.into(), header);
        (function[phi].operands[first], function[phi].blocks[first]) = (copy.into(), start);
    }

    let (ty, mut builder) = (function[*counter].ty, Builder::at(function, start, 0));
    let (mut length, mut quotients) = (None, Vec::new());
    for &id in slice {
        let mut inst = builder.function[id].clone();
        map.apply(&mut inst);
        builder.locate_at(id);
        let (opcode, operands) = (inst.opcode(), inst.operands.clone());
        map.values.insert(id.into(), builder.insert(inst).into());
        let Some(opcode) = opcode.filter(|_| divisions.contains(&id)) else { continue };
        let (quotient, room) =
            divide(&mut builder, matches!(opcode, Opcode::SDiv | Opcode::SRem), ty, operands[0], operands[1]);
        length = Some(length.map_or(room, |other| builder.pure(Opcode::UMin, Flags::empty(), ty, &[other, room])));
        quotients.push((id, opcode, quotient, builder.pure(Opcode::Mul, Flags::empty(), ty, &[quotient, operands[1]])));
    }
    builder.jump(header);

    let branch = function.terminator(header);
    // If it has hints, they are for a loop further out, whose latch the copy now is.
    function[branch].metadata.remove("llvm.loop");
    let (test, goes_on) = (function[branch].operands[0], function[branch].blocks[0] == onward);
    let mut builder = Builder::before(function, branch);
    let done = builder.pure(Opcode::Sub, Flags::empty(), ty, &[(*counter).into(), map.value((*counter).into())]);
    let (predicate, join) = if goes_on { (IntPredicate::Ult, Opcode::And) } else { (IntPredicate::Uge, Opcode::Or) };
    let is_within = builder.pure(Opcode::ICmp(predicate), Flags::empty(), Type::I1, &[done, length.unwrap_or(done)]);
    builder.function[branch].operands[0] = builder.pure(join, Flags::empty(), Type::I1, &[test, is_within]);
    for (id, opcode, quotient, multiple) in quotients {
        let dividend = function[id].operands[0];
        let value = match opcode {
            Opcode::SDiv | Opcode::UDiv => quotient,
            _ => Builder::before(function, id).pure(Opcode::Sub, Flags::empty(), ty, &[dividend, multiple]),
        };
        function.replace(&[(id, value)]);
    }
    let added = function.layout.split_off(inner_blocks);
    let place = function.layout.iter().position(|&block| block == header).unwrap_or(inner_blocks);
    function.layout.splice(place..place, added);
    outer
}

/// A quotient, and for how many dividends from this one on it stays the same: at least one.
fn divide(builder: &mut Builder<'_>, is_signed: bool, ty: Type, dividend: Value, divisor: Value) -> (Value, Value) {
    let mut binary = |opcode, a, b| {
        let result = if let Opcode::ICmp(_) = opcode { Type::I1 } else { ty };
        builder.pure(opcode, Flags::empty(), result, &[a, b])
    };
    let quotient = binary(if is_signed { Opcode::SDiv } else { Opcode::UDiv }, dividend, divisor);
    let multiple = binary(Opcode::Mul, quotient, divisor);
    let next = binary(Opcode::Add, multiple, divisor);
    let room = binary(Opcode::Sub, next, dividend);
    // Only between zero and the greatest signed number do both kinds of division go in even steps, and nothing wraps.
    let signs = [divisor, next].into_iter().fold(dividend, |signs, value| binary(Opcode::Or, signs, value));
    let is_even = binary(Opcode::ICmp(IntPredicate::Sge), signs, Value::int(ty, 0));
    (quotient, builder.pure(Opcode::Select, Flags::empty(), ty, &[is_even, room, Value::int(ty, 1)]))
}
