//! Each statement's loads, stores and slots as accesses, and how the statements share each slot.

use std::collections::BTreeMap;

use super::addresses::Address;
use super::instructions::program_order;
use super::locals::LocalArray;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::CountedLoops;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::{Access, Array, Input, Scalar, ScalarSlot, Scatter, Statement, Storage, Zone};
use crate::ir::{InstId, Op};
use crate::poly::inequalities::System;

/// Fills in [`Statement::accesses`].
pub fn collect(
    analyses: &FunctionAnalyses<'_>,
    arrays: &[Array],
    locals: &[LocalArray],
    addresses: &BTreeMap<InstId, Address>,
    statements: &mut [Statement],
) {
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
        for guard in &statement.guards {
            merge(&mut statement.accesses, of(guard.slot)).read.push(guard.slot.inst());
        }
        for &(slot, value) in &statement.outputs {
            merge(&mut statement.accesses, of(slot)).written.push(value);
        }
    }
    for local in locals {
        let mut sites = Vec::from_iter(&local.sites);
        sites.sort_by_key(|&(&id, _)| program_order(analyses, id));
        for (&id, (subscript, span)) in sites {
            let Some(statement) = statements.iter_mut().find(|own| own.needed.contains(&id) && !own.is_idle()) else {
                continue;
            };
            let access = Access::new(Storage::Slot(ScalarSlot::Array(local.alloca)), vec![subscript.clone()], *span);
            add(analyses, statement, access, id);
        }
    }
    for (number, array) in arrays.iter().enumerate() {
        let mut sites: Vec<_> = array.sites.iter().zip(&array.layout.references).collect();
        sites.retain(|(site, _)| statements[site.statement].needed.contains(&site.inst));
        sites.sort_by_key(|(site, _)| program_order(analyses, site.inst));
        for (site, reference) in sites {
            let (statement, address, id) = (&mut statements[site.statement], &addresses[&site.inst], site.inst);
            let Some((zone, conditions)) = zone(statement, &site.domain) else { continue };
            let anywhere = || Scatter {
                pointer: function[id].address().unwrap_or(id.into()),
                levels: address.pieces.iter().flat_map(|piece| piece.value.counters()).collect(),
            };
            let scatter = address.scatter.clone().or(array.is_unbounded.then(anywhere));
            let access = Access::new(Storage::Array(number), reference.subscripts.clone(), reference.span);
            add(analyses, statement, Access { zone, conditions, scatter, ..access }, id);
        }
    }
}

/// Adds a load or a store that makes `access`.
fn add(analyses: &FunctionAnalyses<'_>, statement: &mut Statement, access: Access, id: InstId) {
    let live = statement.live_blocks(access.zone == Zone::Interior);
    let is_reached = analyses.uses().position(id).is_some_and(|(block, _)| live.contains(&(block, true)));
    let access = merge(&mut statement.accesses, access);
    match analyses.function[id].op {
        Op::Store(_) => access.written.push(analyses.function[id].operands[0]),
        _ => access.read.push(id),
    }
    access.sites.push(id);
    let is_partial = access.zone == Zone::Everywhere && !access.conditions.is_empty();
    access.is_may_access |= !is_reached || is_partial || access.scatter.is_some();
}

/// Where a statement's instances lie in `domain`, and the forms of that which not all of them satisfy. `None` if nowhere.
fn zone(statement: &Statement, domain: &[Polynomial]) -> Option<(Zone, Vec<Polynomial>)> {
    let whole = System::default().with(&statement.domain);
    let is_new = |form: &&Polynomial| !statement.domain.contains(form) && !whole.implies(form);
    let conditions = Vec::from_iter(domain.iter().filter(is_new).cloned());
    let interior = whole.with(&statement.interior);
    let zone = if conditions.is_empty() {
        Zone::Everywhere
    } else if whole.with(&conditions).is_empty() {
        return None;
    } else if conditions.iter().all(|condition| interior.implies(condition)) {
        Zone::Interior
    } else if interior.with(&conditions).is_empty() {
        Zone::Border
    } else {
        Zone::Everywhere
    };
    Some((zone, conditions))
}

fn merge(accesses: &mut Vec<Access>, new: Access) -> &mut Access {
    let is_same = |old: &Access| {
        (old.storage, &old.subscripts, old.span) == (new.storage, &new.subscripts, new.span)
            && (&old.conditions, &old.scatter) == (&new.conditions, &new.scatter)
    };
    let index = accesses.iter().position(is_same).unwrap_or_else(|| {
        accesses.push(new);
        accesses.len() - 1
    });
    &mut accesses[index]
}

pub fn scalars(
    analyses: &FunctionAnalyses<'_>,
    loops: &CountedLoops,
    locals: &[LocalArray],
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
    let is_box = |statement: usize| {
        let is_plain = |&level: &usize| loops[level].is_rectangular() && loops[level].is_simple();
        loops_of(statement).iter().all(is_plain) && statements[statement].is_unconditional(loops)
    };
    let describe = |(slot, users): (ScalarSlot, Vec<(usize, &Access)>)| {
        let is_shared = |level: &&usize| users.iter().all(|&(other, _)| loops_of(other).contains(level));
        let bytes = analyses.module.size_of(slot.ty(analyses.function)).map(u64::next_power_of_two);
        let home = loops_of(users[0].0).iter().rfind(is_shared).copied().filter(|_| bytes.is_some());
        let inside: Vec<_> = users.iter().filter(|&&(index, _)| index > 0 && index + 1 < statements.len()).collect();
        let final_only = matches!(inside[..], [&(statement, access)] if !access.reads() && is_box(statement));
        let mut statements = Vec::from_iter(users.iter().map(|&(statement, _)| statement));
        statements.dedup();
        let scalar = match locals.iter().find(|local| slot == ScalarSlot::Array(local.alloca)) {
            Some(&LocalArray { home, bytes, unit, .. }) => Scalar {
                statements,
                home: Some(home),
                bytes: bytes.next_power_of_two(),
                unit: unit as u64,
                final_only: false,
            },
            None => Scalar { statements, home, bytes: bytes.unwrap_or(0), unit: bytes.unwrap_or(0), final_only },
        };
        (slot, scalar)
    };
    users.into_iter().map(describe).collect()
}
