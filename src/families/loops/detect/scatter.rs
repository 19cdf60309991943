//! What can be said of an address that is not affine: the object that it lies in, and perhaps a part of that.
//!
//! `histogram[c][pixel]`, with a byte for `pixel`, lies somewhere in the 256 elements from `histogram[c][0]` on.

use super::hoisting::Evolution;
use crate::analysis::memory::alias::underlying_object;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Recurrence, Scope};
use crate::analysis::walk::reachable;
use crate::ir::{Op, Value};

/// A test for overlap with more than this around an array would seldom pass.
const MAX_WIDTH: i64 = 1 << 20;

/// The least address that `pointer` can be, and how far it can be past that.
pub fn bounded(evolution: &mut Evolution<'_>, pointer: Value, scope: Scope) -> Option<(Recurrence, i64)> {
    if let Some(form) = evolution.at(pointer, scope) {
        return Some((form, 0));
    }
    let analyses = evolution.region().analyses;
    let gep = analyses.function.definition(pointer)?.as_gep()?;
    let (mut least, mut width) = bounded(evolution, gep.base, scope)?;
    for step in gep.steps() {
        let (scale, bits) = (
            i64::try_from(step.scale).ok().filter(|scale| (0..MAX_WIDTH).contains(scale))?,
            evolution.bits(step.index)?,
        );
        let index = match evolution.at(step.index, scope) {
            Some(form) => form.unwrapped(bits, true),
            None => {
                let (min, max) = analyses.known().everywhere(step.index).bounds?.signed;
                width += i64::try_from(max - min).ok().filter(|&count| count <= MAX_WIDTH)? * scale;
                Recurrence::exactly(Polynomial::default().offset(min.try_into().ok()?)?)
            }
        };
        least = least.plus(scale, index, false)?;
    }
    (width <= MAX_WIDTH && least.lookups.is_empty()).then_some((least, width))
}

/// The start of whatever `pointer` points into.
pub fn object(evolution: &mut Evolution<'_>, pointer: Value, scope: Scope) -> Recurrence {
    let analyses = evolution.region().analyses;
    let object = underlying_object(analyses.module, analyses.function, pointer);
    let known = evolution.at(object, scope).filter(|form| form.lookups.is_empty());
    Recurrence::origin(known.map_or(Some(object), |form| form.base))
}

/// The loops of `scope` with which `pointer` may change.
pub fn levels(evolution: &Evolution<'_>, pointer: Value, scope: Scope) -> Vec<usize> {
    let region = evolution.region();
    let operands = |value| {
        let inst = region.definition(value).map(|(id, _)| &region.analyses.function[id]);
        inst.filter(|inst| inst.op != Op::Phi).into_iter().flat_map(|inst| &inst.operands).copied()
    };
    let mut levels = Vec::new();
    for (id, block) in reachable([pointer], operands).into_iter().filter_map(|value| region.definition(value)) {
        match evolution.induction(id) {
            Some(form) => levels.extend(form.counters()),
            None if region.analyses.function[id].op == Op::Phi => {
                let is_around = |level: &usize| region.analyses.loops().contains(region.loops()[*level].id, block);
                levels.extend((0..region.loops().len()).filter(is_around));
            }
            None => {}
        }
    }
    region.loops().path(scope).iter().copied().filter(|level| levels.contains(level)).collect()
}
