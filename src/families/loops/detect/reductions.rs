//! Updates such as `sum += x` or `best = max(best, x)`, which give the same result in any order.

use rustc_hash::FxHashSet;

use crate::families::loops::model::{Access, Statement};
use crate::ir::{Flags, FloatPredicate, Function, Inst, InstId, IntPredicate, Op, Opcode, Value};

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

/// The instructions between an access's read and its write, if they are of one associative and commutative kind and
/// nothing else sees their results. A choice between such results is one too, as in `if (c) n++`.
fn fold_chain(function: &Function, statement: &Statement, access: &Access) -> Option<Vec<InstId>> {
    let (&[read], &[written]) = (&access.read[..], &access.written[..]) else { return None };
    // Updates of bytes that overlap in part do not commute, since carries cross between them.
    let is_aligned = |&site: &InstId| {
        function[site]
            .op
            .access()
            .zip(function[read].ty.lane_bits())
            .is_some_and(|(own, bits)| own.align * 8 >= bits.into())
    };
    let is_whole = if access.scatter.is_some() {
        access.sites.iter().all(is_aligned) && !function[read].ty.is_vector()
    } else {
        access.span == 1
    };
    if !is_whole {
        return None;
    }
    let own = statement.blocks.iter().flat_map(|&block| &function[block].insts).copied();
    let needed = own
        .filter(|id| statement.needed.contains(id) || !function[*id].blocks.is_empty() && function[*id].op != Op::Phi);
    let users = Vec::from_iter(statement.recomputed().chain(needed));
    let (mut chain, mut tests, mut kind) = (vec![read], Vec::new(), None);
    for &id in users.iter().filter(|id| !access.sites.contains(id)) {
        let inst = &function[id];
        let is_among = |ids: &[InstId], value: &Value| value.as_inst().is_some_and(|id| ids.contains(&id));
        let partial = Vec::from_iter(inst.operands.iter().copied().filter(|operand| is_among(&chain, operand)));
        let test = inst.operands.iter().position(|operand| is_among(&tests, operand));
        let folds = match (&inst.op, &partial[..], test) {
            (_, [], None) => continue,
            (Op::Pure(Opcode::ICmp(_) | Opcode::FCmp(_)), [_], None) => {
                tests.push(id);
                continue;
            }
            (Op::Pure(Opcode::Select), [_], Some(0)) => {
                Some(extreme_kind(function.definition(inst.operands[0])?, inst)?)
            }
            (Op::Pure(Opcode::Select), _, None)
                if partial[..] == inst.operands[1..] && !is_among(&chain, &inst.operands[0]) =>
            {
                None
            }
            (Op::Phi, _, None) if partial.len() == inst.operands.len() => None,
            (_, &[value], None) => Some(fold_kind(inst, value)?),
            _ => return None,
        };
        if folds.is_some_and(|own| *kind.get_or_insert(own) != own) {
            return None;
        }
        chain.push(id);
    }
    chain.extend(&tests);
    let is_partial = |value: Value| value.as_inst().is_some_and(|id| chain.contains(&id));
    let exported = statement.outputs.iter().filter(|&&(_, value)| is_partial(value)).count();
    let is_private = exported == usize::from(access.sites.is_empty())
        && !access.sites.iter().filter_map(|&site| function[site].address()).any(is_partial);
    let is_result = is_partial(written) && !tests.iter().any(|&test| written == test.into());
    (kind.is_some() && is_result && is_private).then_some(chain)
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

/// The minimum or maximum that a comparison and a choice between them spell out.
fn extreme_kind(test: &Inst, select: &Inst) -> Option<Opcode> {
    use IntPredicate::*;
    let predicate = match test.opcode()? {
        Opcode::ICmp(predicate) if select.ty.int_bits().is_some() => predicate,
        // Without these promises, the order decides between zeros and between NaNs.
        Opcode::FCmp(predicate) if test.flags.contains(Flags::NNAN) && select.flags.contains(Flags::NSZ) => {
            match predicate.0 & (FloatPredicate::GREATER | FloatPredicate::LESS) {
                FloatPredicate::GREATER => Sgt,
                FloatPredicate::LESS => Slt,
                _ => return None,
            }
        }
        _ => return None,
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
