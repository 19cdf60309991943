//! Each statement's loads, stores and slots as accesses, and how the statements share each slot.

use std::collections::BTreeMap;

use super::instructions::program_order;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::CountedLoops;
use crate::families::loops::model::{Access, Array, Input, Scalar, ScalarSlot, Statement, Storage};
use crate::ir::Op;

/// Fills in [`Statement::accesses`].
pub fn collect(analyses: &FunctionAnalyses<'_>, arrays: &[Array], statements: &mut [Statement]) {
    let (function, last) = (analyses.function, statements.len() - 1);
    for (index, statement) in statements.iter_mut().enumerate() {
        // It is never copied, so it reads nothing. Were it a user of a slot, no term would have all of that slot's
        // users, and none would be seen to need a buffer.
        if statement.is_idle() && index != last {
            continue;
        }
        let of = |slot| Access::new(Storage::Slot(slot), Vec::new(), 1);
        for &(id, input) in &statement.inputs {
            if let Input::Read(slot) = input {
                merge(&mut statement.accesses, of(slot)).read.push(id);
            }
        }
        for &(slot, value) in &statement.outputs {
            merge(&mut statement.accesses, of(slot)).written.push(value);
        }
    }
    for (number, array) in arrays.iter().enumerate() {
        let mut sites: Vec<_> = array.sites.iter().zip(&array.layout.references).collect();
        sites.retain(|&(&(index, id), _)| statements[index].needed.contains(&id));
        sites.sort_by_key(|&(&(_, id), _)| program_order(analyses, id));
        for (&(index, id), reference) in sites {
            let statement = &mut statements[index];
            let access = Access::new(Storage::Array(number), reference.subscripts.clone(), reference.span);
            let access = merge(&mut statement.accesses, access);
            match function[id].op {
                Op::Store(_) => access.written.push(function[id].operands[0]),
                _ => access.read.push(id),
            }
            access.sites.push(id);
            let ends = analyses.uses().position(id).zip(statement.blocks.last());
            access.is_may_access |=
                !ends.is_some_and(|((block, _), &last)| analyses.dominators().dominates(block, last));
        }
    }
}

fn merge(accesses: &mut Vec<Access>, new: Access) -> &mut Access {
    let is_same = |old: &Access| (old.storage, &old.subscripts, old.span) == (new.storage, &new.subscripts, new.span);
    let index = accesses.iter().position(is_same).unwrap_or_else(|| {
        accesses.push(new);
        accesses.len() - 1
    });
    &mut accesses[index]
}

pub fn scalars(
    analyses: &FunctionAnalyses<'_>,
    loops: &CountedLoops,
    statements: &[Statement],
) -> BTreeMap<ScalarSlot, Scalar> {
    let mut users: BTreeMap<ScalarSlot, Vec<(usize, &Access)>> = BTreeMap::new();
    for (index, statement) in statements.iter().enumerate() {
        for access in &statement.accesses {
            if let Storage::Slot(slot) = access.storage {
                users.entry(slot).or_default().push((index, access));
            }
        }
    }
    let loops_of = |statement: usize| loops.path(statements[statement].scope);
    let is_box = |statement| loops_of(statement).iter().all(|&level| loops[level].is_rectangular());
    let describe = |(slot, users): (ScalarSlot, Vec<(usize, &Access)>)| {
        let is_shared = |level: &&usize| users.iter().all(|&(other, _)| loops_of(other).contains(level));
        let bytes = analyses.module.size_of(analyses.function[slot.inst()].ty).map(u64::next_power_of_two);
        let home = loops_of(users[0].0).iter().rfind(is_shared).copied().filter(|_| bytes.is_some());
        let inside: Vec<_> = users.iter().filter(|&&(index, _)| index > 0 && index + 1 < statements.len()).collect();
        let final_only = matches!(inside[..], [&(statement, access)] if !access.reads() && is_box(statement));
        let statements = users.iter().map(|&(statement, _)| statement).collect();
        (slot, Scalar { statements, home, bytes: bytes.unwrap_or(0), final_only })
    };
    users.into_iter().map(describe).collect()
}
