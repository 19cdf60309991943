//! Updates such as `sum += x` or `best = max(best, x)`, which give the same result in any order.

use rustc_hash::FxHashSet;

use crate::families::loops::model::{Access, Statement};
use crate::ir::{Flags, Function, Inst, InstId, IntPredicate, Opcode, Value};

/// Marks the accesses that commute, and returns their operations.
pub fn mark(function: &Function, statements: &mut [Statement]) -> FxHashSet<InstId> {
    let mut operations = FxHashSet::default();
    for statement in statements {
        for index in 0..statement.accesses.len() {
            if let Some(chain) = fold_chain(function, statement, &statement.accesses[index]) {
                statement.accesses[index].commutes = true;
                operations.extend(chain);
            }
        }
    }
    operations
}

/// The instructions from an access's read to its write, if they are of one associative and commutative
/// kind and nothing else sees their results.
fn fold_chain(function: &Function, statement: &Statement, access: &Access) -> Option<Vec<InstId>> {
    // Updates of bytes that overlap in part do not commute, since carries cross between them.
    let (&[read], &[written], false, 1) = (&access.read[..], &access.written[..], access.is_may_access, access.span)
    else {
        return None;
    };
    let branches = statement.blocks.iter().map(|&block| function.terminator(block));
    let users: Vec<_> = statement.needed.iter().copied().chain(statement.recomputed()).chain(branches).collect();
    // A write to a slot is a use by no instruction.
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
        if *kind.get_or_insert(own) != own {
            return None;
        }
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
