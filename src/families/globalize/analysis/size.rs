//! The most bytes that a site may ask for.

use rustc_hash::FxHashMap;

use super::runtime::{DeviceRuntime, is_stack_marker};
use super::sites::Site;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::values::known::Seeds;
use crate::ir::{InstId, Op, Value};

/// For each of a function's `sites`: its size, or for an array of variable length a bound on that.
pub fn most_bytes(analyses: &FunctionAnalyses<'_>, runtime: &DeviceRuntime<'_>, sites: &[Site]) -> Vec<Option<u64>> {
    if sites.iter().all(|site| site.size.as_int().is_some()) {
        return sites.iter().map(|site| u64::try_from(site.size.as_int()?).ok()).collect();
    }
    let seeds = Seeds { copies: forwarded_loads(analyses, runtime), ignores_undef: true, ..Seeds::default() };
    let known = analyses.known_of(sites.iter().map(|site| site.size), seeds);
    let bound = |site: &Site| {
        let (least, most) = known.at(site.size, known.points.of_value(site.call.into()).start).bounds?.signed;
        u64::try_from(least).and(u64::try_from(most)).ok()
    };
    sites.iter().map(bound).collect()
}

/// The loads of a variable that read what was stored earlier in their block. A length that a region captures is itself
/// globalized, so no earlier pass has put it in a register.
fn forwarded_loads(analyses: &FunctionAnalyses<'_>, runtime: &DeviceRuntime<'_>) -> FxHashMap<InstId, Value> {
    let (module, function) = (analyses.module, analyses.function);
    let is_variable = |address| {
        function.definition(address).is_some_and(|inst| matches!(inst.op, Op::Alloca { .. }) || runtime.allocates(inst))
    };
    let mut loads = FxHashMap::default();
    for &block in &function.layout {
        let mut stored: FxHashMap<Value, Value> = FxHashMap::default();
        for &id in &function[block].insts {
            let inst = &function[id];
            match inst.op {
                Op::Store(access) if access.is_plain() && is_variable(inst.operands[1]) => {
                    stored.insert(inst.operands[1], inst.operands[0]);
                }
                Op::Load(access) if access.is_plain() => {
                    if let Some(&value) = stored.get(&inst.operands[0])
                        && module.type_of(function, value) == inst.ty
                    {
                        loads.insert(id, value);
                    }
                }
                Op::Pure(_) | Op::Alloca { .. } => {}
                _ if runtime.allocates(inst) || is_stack_marker(module, inst) => {}
                _ => stored.clear(),
            }
        }
    }
    loads
}
