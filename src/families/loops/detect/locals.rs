//! Small arrays that live for one iteration of a loop, such as the sums of a product that was blocked by hand.
//!
//! Each is a slot, as a scalar is, so `scalar-to-array` can give every iteration its own.

use std::collections::BTreeMap;

use num_integer::gcd;

use super::addresses::Address;
use super::hoisting::Evolution;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::walk::reachable;
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, Function, InstId, Intrinsic, Op, Value};

const MAX_BYTES: u64 = 1024;
/// That of a buffer.
const MAX_ALIGN: u64 = 64;

pub struct LocalArray {
    pub alloca: InstId,
    /// The loop in each iteration of which it starts afresh.
    pub home: usize,
    pub bytes: u64,
    /// Its loads and stores, each with its subscript and the elements that it covers.
    pub sites: BTreeMap<InstId, (Polynomial, i64)>,
    /// The bytes from one subscript to the next.
    pub unit: i64,
}

/// The size of a stack slot that is small enough.
pub fn small_size(function: &Function, id: InstId) -> Option<u64> {
    let Op::Alloca { size, align } = function[id].op else { return None };
    let bytes = size?.checked_mul(function[id].operands[0].as_int()?.try_into().ok()?)?;
    Some(bytes).filter(|&bytes| (1..=MAX_BYTES).contains(&bytes) && align <= MAX_ALIGN.min(bytes.next_power_of_two()))
}

/// Whether `id` saves the stack pointer only to restore it within a loop, or is such a restore. With all of the loop's
/// stack slots in buffers, a copy needs neither.
pub fn only_frees_slots(analyses: &FunctionAnalyses<'_>, id: InstId, scope: LoopId) -> bool {
    let (function, uses) = (analyses.function, analyses.uses());
    let is = |id: InstId, intrinsic| {
        analyses.module.intrinsic(&function[id]) == Some(intrinsic)
            && uses.position(id).is_some_and(|(block, _)| analyses.loops().contains(scope, block))
    };
    let save = if is(id, Intrinsic::StackRestore) { function[id].operands[0].as_inst() } else { Some(id) };
    save.is_some_and(|save| {
        is(save, Intrinsic::StackSave) && uses.of(save.into()).iter().all(|used| is(used.user, Intrinsic::StackRestore))
    })
}

/// Those of a nest. One that the nest itself allocates must be among them.
pub fn find(
    evolution: &Evolution<'_>,
    blocks: &[BlockId],
    addresses: &BTreeMap<InstId, Address>,
) -> Result<Vec<LocalArray>, Refusal> {
    let analyses = evolution.region().analyses;
    let (function, mut found) = (analyses.function, Vec::<LocalArray>::new());
    for &id in blocks.iter().flat_map(|&block| &function[block].insts) {
        let inst = &function[id];
        if let Op::Alloca { .. } = inst.op {
            found.push(describe(evolution, id, id, addresses).ok_or(Reason::NotCopyable.at(id))?);
        } else if analyses.module.intrinsic(inst) == Some(Intrinsic::LifetimeStart)
            && let Some(alloca) = inst.arguments().last().and_then(|&slot| slot.as_inst())
            && found.iter().all(|other| other.alloca != alloca)
        {
            found.extend(describe(evolution, alloca, id, addresses));
        }
    }
    Ok(found)
}

/// `start` is where its life begins.
fn describe(
    evolution: &Evolution<'_>,
    alloca: InstId,
    start: InstId,
    addresses: &BTreeMap<InstId, Address>,
) -> Option<LocalArray> {
    let (region, analyses) = (evolution.region(), evolution.region().analyses);
    let (function, uses) = (analyses.function, analyses.uses());
    let innermost = analyses.loops().around(uses.position(start)?.0).next()?;
    let (home, bytes) = (region.loops().iter().position(|own| own.id == innermost)?, small_size(function, alloca)?);
    let users = |pointer: Value| uses.of(pointer).iter().map(|used| used.user);
    let pointers = reachable([alloca.into()], |pointer| {
        users(pointer).filter(|&user| function[user].as_gep().is_some()).map(Value::from)
    });
    let mut offsets = BTreeMap::new();
    for &pointer in &pointers {
        for user in users(pointer)
            .filter(|&user| !pointers.contains(&Value::from(user)) && !analyses.module.marks_lifetime(&function[user]))
        {
            let address = addresses.get(&user).filter(|_| function[user].address() == Some(pointer))?;
            let form =
                address.form.as_ref().filter(|form| form.base == Some(alloca.into()) && form.value.is_affine())?;
            let is_inside =
                analyses.loops().contains(innermost, uses.position(user)?.0) && analyses.runs_before(start, user);
            let is_stored = matches!(function[user].op, Op::Store(_)) && pointers.contains(&function[user].operands[0]);
            if !is_inside || is_stored || !form.lookups.is_empty() {
                return None;
            }
            offsets.insert(user, (form.value.clone(), address.bytes));
        }
    }
    let numbers = offsets.values().flat_map(|(offset, bytes)| offset.terms().map(|term| term.1).chain([*bytes]));
    let unit = numbers.fold(0, gcd).max(1);
    let sites = offsets.into_iter().map(|(id, (offset, bytes))| Some((id, (offset.divided(unit)?, bytes / unit))));
    Some(LocalArray { alloca, home, bytes, sites: sites.collect::<Option<_>>()?, unit })
}
