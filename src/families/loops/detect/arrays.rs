//! Sorting addresses into arrays, and finding which of those may overlap.

use std::collections::BTreeMap;

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::alias::{Alias, alias};
use crate::analysis::recurrence::delinearization::Delinearization;
use crate::families::loops::model::{Array, Estimates, Statement};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{InstId, Value};

/// The run-time check grows with the square of this.
const MAX_ARRAYS: usize = 16;

pub fn group(
    analyses: &FunctionAnalyses<'_>,
    statements: &[Statement],
    estimates: &Estimates,
) -> Result<Vec<Array>, Refusal> {
    let FunctionAnalyses { module, function, .. } = *analyses;
    let mut by_base: BTreeMap<Value, Vec<_>> = BTreeMap::new();
    for (index, statement) in statements.iter().enumerate() {
        for (&id, address) in &statement.addresses {
            by_base.entry(address.form.base.ok_or(Reason::AddressWithoutBase.at(id))?).or_default().push((index, id));
        }
    }
    if let Some(sites) = by_base.values().nth(MAX_ARRAYS) {
        return Err(Reason::TooManyArrays.at(sites[0].1));
    }
    let address = |&(statement, id): &(usize, InstId)| &statements[statement].addresses[&id];
    let is_written = |sites: &[_]| sites.iter().any(|site| address(site).writes);
    let recover = |offsets: &[_]| Delinearization::recover(&|form| estimates.of(form), offsets);
    let mut arrays: Vec<Array> = Vec::new();
    for (base, sites) in by_base {
        let offsets: Vec<_> = sites.iter().map(|site| (&address(site).form.value, address(site).bytes)).collect();
        let Some(layout) = recover(&offsets) else {
            let alone = (0..sites.len()).find(|&index| recover(&offsets[index..=index]).is_none());
            return Err(Reason::SubscriptsNotAffine.at(sites[alone.unwrap_or(0)].1));
        };
        let may_clash = |other: &Array| {
            (is_written(&sites) || is_written(&other.sites)) && alias(module, function, base, other.base) == Alias::May
        };
        let may_alias: Vec<_> = (0..arrays.len()).filter(|&other| may_clash(&arrays[other])).collect();
        if may_alias.iter().any(|&other| module.type_of(function, arrays[other].base) != module.type_of(function, base))
        {
            return Err(Reason::MixedAddressSpaces.at(sites[0].1));
        }
        arrays.push(Array { base, layout, sites, may_alias });
    }
    Ok(arrays)
}
