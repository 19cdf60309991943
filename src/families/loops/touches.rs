//! What each statement reads and writes, with arrays and scalar cells treated alike.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::nest::{Cell, Facts, Input, Nest, Statement};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::{Flags, Inst, InstId, IntPredicate, Op, Opcode, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Array(usize),
    Cell(Cell),
}

/// All of one statement's accesses to the same bytes.
pub struct Touch {
    pub place: Place,
    /// None for a cell.
    pub subscripts: Vec<Polynomial>,
    /// The elements that it covers in the last dimension.
    pub span: i64,
    /// The values that it reads, and those that it writes.
    pub read: Vec<InstId>,
    pub written: Vec<Value>,
    /// The loads and stores, in program order.
    pub sites: Vec<InstId>,
    /// Some instance may skip one of them.
    pub conditional: bool,
    /// It folds a value into the place, and the order of such updates does not matter.
    pub commutes: bool,
}

/// How the statements use a cell.
pub struct Scalar {
    pub statements: Vec<usize>,
    /// The innermost loop of which each iteration has its own value, if a buffer could hold those.
    pub home: Option<usize>,
    /// The size of a buffer's element.
    pub bytes: u64,
    /// Only the last instance of its only writer matters, and that is at the far corner of a box.
    pub final_only: bool,
}

pub struct Touches {
    pub of: Vec<Vec<Touch>>,
    pub scalars: BTreeMap<Cell, Scalar>,
    /// The operations of commuting updates. In another order their partial results may overflow.
    pub folds: FxHashSet<InstId>,
}

impl Touch {
    fn new(place: Place, subscripts: Vec<Polynomial>, span: i64) -> Self {
        let (read, written, sites) = Default::default();
        Self { place, subscripts, span, read, written, sites, conditional: false, commutes: false }
    }

    pub fn reads(&self) -> bool {
        !self.read.is_empty()
    }

    pub fn writes(&self) -> bool {
        !self.written.is_empty()
    }
}

impl Touches {
    pub fn new(facts: &Facts<'_>, nest: &Nest) -> Self {
        let mut of: Vec<_> = nest.statements.iter().map(cell_touches).collect();
        for (number, array) in nest.arrays.iter().enumerate() {
            let mut sites: Vec<_> = array.sites.iter().zip(&array.grid.references).collect();
            sites.retain(|&(&(index, id), _)| nest.statements[index].needed.contains(&id));
            sites.sort_by_key(|&(&(_, id), _)| facts.position(id).map(|(_, order)| order));
            for (&(index, id), reference) in sites {
                let touch = Touch::new(Place::Array(number), reference.subscripts.clone(), reference.span);
                let touch = merge(&mut of[index], touch);
                match facts.function[id].op {
                    Op::Store(_) => touch.written.push(facts.function[id].operands[0]),
                    _ => touch.read.push(id),
                }
                touch.sites.push(id);
                let ends = facts.position(id).zip(nest.statements[index].blocks.last());
                touch.conditional |= !ends.is_some_and(|((block, _), &last)| facts.dominators.dominates(block, last));
            }
        }
        let mut folds = FxHashSet::default();
        for (statement, touches) in nest.statements.iter().zip(&mut of) {
            for touch in touches {
                let chain = fold_chain(facts, statement, touch);
                touch.commutes = chain.is_some();
                folds.extend(chain.into_iter().flatten());
            }
        }
        Self { scalars: scalars(facts, nest, &of), of, folds }
    }

    /// Whether a statement's write of a cell matters only in the last iteration of its loop.
    pub fn is_partial(&self, nest: &Nest, statement: usize, cell: Cell) -> bool {
        let (Some(level), scalar) = (nest.statements[statement].scope, &self.scalars[&cell]) else { return false };
        let is_outside = |&other: &usize| other == statement || !nest.loops_of(other).contains(&level);
        scalar.statements.iter().all(is_outside) && !nest.statements[statement].reads().any(|read| read == cell)
    }
}

fn merge(touches: &mut Vec<Touch>, new: Touch) -> &mut Touch {
    let is_same = |old: &Touch| (old.place, &old.subscripts, old.span) == (new.place, &new.subscripts, new.span);
    let index = touches.iter().position(is_same).unwrap_or_else(|| {
        touches.push(new);
        touches.len() - 1
    });
    &mut touches[index]
}

fn cell_touches(statement: &Statement) -> Vec<Touch> {
    let mut touches = Vec::new();
    let of = |cell| Touch::new(Place::Cell(cell), Vec::new(), 1);
    for &(id, input) in &statement.inputs {
        if let Input::Read(cell) = input {
            merge(&mut touches, of(cell)).read.push(id);
        }
    }
    statement.outputs.iter().for_each(|&(cell, value)| merge(&mut touches, of(cell)).written.push(value));
    touches
}

fn scalars(facts: &Facts<'_>, nest: &Nest, touches: &[Vec<Touch>]) -> BTreeMap<Cell, Scalar> {
    let mut users: BTreeMap<Cell, Vec<(usize, &Touch)>> = BTreeMap::new();
    for (statement, touch) in
        touches.iter().enumerate().flat_map(|(index, all)| all.iter().map(move |one| (index, one)))
    {
        if let Place::Cell(cell) = touch.place {
            users.entry(cell).or_default().push((statement, touch));
        }
    }
    let is_box = |statement| nest.loops_of(statement).iter().all(|&level| nest.levels[level].is_rectangular());
    let describe = |(cell, users): (Cell, Vec<(usize, &Touch)>)| {
        let statements: Vec<_> = users.iter().map(|&(statement, _)| statement).collect();
        let is_shared = |level: &&usize| statements.iter().all(|&other| nest.loops_of(other).contains(level));
        let bytes = facts.module.size_of(facts.function[cell.inst()].ty).map(u64::next_power_of_two);
        let home = nest.loops_of(statements[0]).iter().rfind(is_shared).copied().filter(|_| bytes.is_some());
        let inside: Vec<_> = users.iter().filter(|&&(index, _)| index > 0 && index + 1 < touches.len()).collect();
        let final_only = matches!(inside[..], [&(statement, touch)] if !touch.reads() && is_box(statement));
        (cell, Scalar { statements, home, bytes: bytes.unwrap_or(0), final_only })
    };
    users.into_iter().map(describe).collect()
}

/// The instructions from a touch's read to its write, if they are of one associative and commutative
/// kind and nothing else sees their results.
fn fold_chain(facts: &Facts<'_>, statement: &Statement, touch: &Touch) -> Option<Vec<InstId>> {
    // Updates of bytes that overlap in part do not commute, since carries cross between them.
    let (&[read], &[written], false, 1) = (&touch.read[..], &touch.written[..], touch.conditional, touch.span) else {
        return None;
    };
    let function = facts.function;
    let recomputed = statement.inputs.iter().filter(|(_, input)| *input == Input::Recomputed).map(|&(id, _)| id);
    let branches = statement.blocks.iter().map(|&block| function.terminator(block));
    let users: Vec<_> = statement.needed.iter().copied().chain(recomputed).chain(branches).collect();
    // A write to a cell is a use by no instruction.
    let uses = |value: Value| -> Vec<Option<InstId>> {
        let operands =
            users.iter().flat_map(|&user| function[user].operands.iter().map(move |&operand| (Some(user), operand)));
        let all = operands.chain(statement.outputs.iter().map(|&(_, output)| (None, output)));
        all.filter(|&(_, operand)| operand == value).map(|(user, _)| user).collect()
    };
    let (mut value, mut chain, mut kind) = (Value::from(read), vec![read], None);
    while value != written {
        let own = match uses(value)[..] {
            [Some(user)] => {
                chain.push(user);
                fold_kind(&function[user], value)?
            }
            [Some(a), Some(b)] => {
                let [test, select] = if function[a].opcode() == Some(Opcode::Select) { [b, a] } else { [a, b] };
                chain.extend([test, select]);
                let is_private = uses(test.into()) == [Some(select)] && function[select].operands[0] == test.into();
                extreme_kind(&function[test], &function[select]).filter(|_| is_private)?
            }
            _ => return None,
        };
        (*kind.get_or_insert(own) == own).then_some(())?;
        value = (*chain.last()?).into();
    }
    (kind.is_some() && uses(value).len() == 1).then_some(chain)
}

/// The operation by which an instruction folds something into `value`.
fn fold_kind(inst: &Inst, value: Value) -> Option<Opcode> {
    let reassociates = inst.flags.contains(Flags::REASSOC);
    match (inst.opcode()?, inst.operands.iter().position(|&operand| operand == value)?) {
        _ if inst.flags.contains(Flags::ANNOTATED) => None,
        (Opcode::Sub, 0) => Some(Opcode::Add),
        (Opcode::FAdd, _) | (Opcode::FSub, 0) | (Opcode::FMulAdd, 2) if reassociates => Some(Opcode::FAdd),
        (Opcode::FMul, _) if reassociates => Some(Opcode::FMul),
        (own @ (Opcode::Add | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor), _) => Some(own),
        (own @ (Opcode::SMin | Opcode::SMax | Opcode::UMin | Opcode::UMax), _) => Some(own),
        _ => None,
    }
}

/// The minimum or maximum that a comparison of integers and a choice between them spell out.
fn extreme_kind(test: &Inst, select: &Inst) -> Option<Opcode> {
    use IntPredicate::*;
    let (Opcode::ICmp(predicate), Opcode::Select, Some(_)) = (test.opcode()?, select.opcode()?, select.ty.int_bits())
    else {
        return None;
    };
    let predicate = match (&test.operands[..], &select.operands[1..]) {
        ([a, b], [c, d]) if (a, b) == (c, d) => predicate,
        ([a, b], [c, d]) if (a, b) == (d, c) => predicate.swapped(),
        _ => return None,
    };
    match predicate {
        Eq | Ne => None,
        Ugt | Uge => Some(Opcode::UMax),
        Ult | Ule => Some(Opcode::UMin),
        Sgt | Sge => Some(Opcode::SMax),
        Slt | Sle => Some(Opcode::SMin),
    }
}
