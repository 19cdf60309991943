//! Arrays whose rows are reached through tables of pointers.
//!
//! `t[i][j]` is taken for an array of two dimensions. That is true once the run-time check has shown that its rows are
//! apart, for which it reads each entry from the first that the nest uses to the last. Here we show that it may.

use std::collections::BTreeMap;

use num_integer::gcd;

use super::addresses::Address;
use super::arrays::Use;
use super::branches::Branches;
use super::hoisting::Evolution;
use super::shape::Shape;
use super::split::Owners;
use crate::analysis::memory::tbaa::differ_in_type;
use crate::analysis::recurrence::delinearization::Delinearization;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Lookup, Recurrence};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::InstId;

/// Entry `k` lies at `origin + k * stride`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    pub origin: i64,
    stride: i64,
}

/// Tables, outermost first, and the uses that go through them.
type Group<'a> = (Vec<Table>, Vec<Use<'a>>);

/// Sorts the uses of one base, with one number of lookups, by the tables that they go through.
pub fn by_table(uses: Vec<Use<'_>>) -> Result<Vec<Group<'_>>, Refusal> {
    let stride = |depth: usize| {
        let terms = uses.iter().flat_map(|own| own.piece.value.lookups[depth].offset.terms());
        terms.filter(|(monomial, _)| !monomial.is_empty()).map(|term| term.1).fold(0, gcd)
    };
    let strides = Vec::from_iter((0..uses[0].piece.value.lookups.len()).map(stride));
    let mut groups: BTreeMap<_, Vec<Use<'_>>> = BTreeMap::new();
    for own in uses {
        let lookups = &own.piece.value.lookups;
        let table = |(lookup, &stride): (&Lookup, &i64)| match (lookup.offset.constant_term(), stride) {
            (origin, 0) => Table { origin, stride: 1 },
            (offset, stride) => Table { origin: offset.rem_euclid(stride), stride },
        };
        // The check follows the entries of an outer table, so it must read just those that the nest does.
        let offsets = Vec::from_iter(lookups.iter().filter(|_| lookups.len() > 1).map(|lookup| lookup.offset.clone()));
        let own_stride = |offset: &Polynomial| {
            offset.counters().next().map_or(0, |counter| offset.slope(counter).constant_term().abs())
        };
        let strides = if offsets.is_empty() { strides.clone() } else { offsets.iter().map(own_stride).collect() };
        groups.entry((Vec::from_iter(lookups.iter().zip(&strides).map(table)), offsets)).or_default().push(own);
    }
    // Split like that, the parts of a written cube would never be found apart.
    let is_split = groups.keys().zip(groups.keys().skip(1)).any(|(a, b)| a.0 == b.0);
    if let Some(write) = groups.values().flatten().find(|own| is_split && own.address.writes) {
        return Err(Reason::UnsafeTable.at(write.piece.value.lookups[0].load));
    }
    Ok(groups.into_iter().map(|((tables, _), uses)| (tables, uses)).collect())
}

/// The layout of one row, with a dimension for each table in front.
pub fn with_tables(mut layout: Delinearization, tables: &[Table], uses: &[Use<'_>]) -> Option<Delinearization> {
    for (depth, table) in tables.iter().enumerate() {
        layout.strides.insert(depth, Polynomial::constant(table.stride));
        layout.sizes.insert(0, None);
        for (reference, own) in layout.references.iter_mut().zip(uses) {
            let index = own.piece.value.lookups[depth].offset.offset(-table.origin)?.divided(table.stride)?;
            reference.subscripts.insert(depth, index);
        }
    }
    Some(layout)
}

pub struct Tables<'a> {
    pub evolution: &'a Evolution<'a>,
    pub shape: &'a Shape,
    pub owners: &'a Owners,
    pub branches: &'a Branches,
    pub addresses: &'a BTreeMap<InstId, Address>,
}

impl Tables<'_> {
    /// The loads from tables that the model rests on, if the nest is sure to make each wherever it is used.
    pub fn lookups(&self) -> Result<Vec<InstId>, Refusal> {
        let uniforms = self.evolution.uniforms().iter().flat_map(|uniform| uniform.value.loads());
        let mut loads = Vec::from_iter(uniforms.map(|(load, _)| load));
        for (&id, address) in self.addresses {
            for form in address.pieces.iter().map(|piece| &piece.value) {
                for &Lookup { load, .. } in &form.lookups {
                    // An access under a condition on data is taken to run everywhere, and so must its lookup.
                    let is_sure = self.is_unconditional(load) || self.is_affine(load) && self.is_affine(id);
                    if !is_sure || !form.inbounds || form.lookups.len() > 1 && !self.is_dense_cube(id, form) {
                        return Err(Reason::UnsafeTable.at(load));
                    }
                    loads.push(load);
                }
            }
        }
        let function = self.evolution.region().analyses.function;
        for phi in self.evolution.region().loops().iter().flat_map(|own| function.phis(own.header)) {
            loads
                .extend(self.evolution.induction(*phi).iter().flat_map(|form| &form.lookups).map(|lookup| lookup.load));
        }
        loads.sort_unstable();
        loads.dedup();
        match loads.iter().find(|load| !self.addresses.contains_key(load)) {
            Some(&unseen) => Err(Reason::UnsafeTable.at(unseen)),
            None => Ok(loads),
        }
    }

    fn is_unconditional(&self, id: InstId) -> bool {
        self.evolution.region().definition(id.into()).is_some_and(|(_, block)| self.shape.certain.contains_key(&block))
    }

    /// Whether the counters alone decide if it runs.
    fn is_affine(&self, id: InstId) -> bool {
        let Some((_, block)) = self.evolution.region().definition(id.into()) else { return false };
        let arms = &self.shape.segments[self.owners.segments[self.owners.statements[&id]]].arms;
        self.branches.blocks[&block].is_exact
            && arms.iter().all(|arm| arm.is_exact && arm.conditions.iter().all(Polynomial::has_counters))
    }

    /// Whether an access through two tables reads every pair of indices in a box, and no store can change either table.
    fn is_dense_cube(&self, id: InstId, form: &Recurrence) -> bool {
        let (region, segment) =
            (self.evolution.region(), &self.shape.segments[self.owners.segments[self.owners.statements[&id]]]);
        let (function, loops) = (region.analyses.function, region.loops());
        let counters = Vec::from_iter(form.lookups.iter().map(|lookup| Vec::from_iter(lookup.offset.counters())));
        let mut stores = self.addresses.iter().filter(|(_, address)| address.writes);
        loops.path(segment.scope).iter().all(|&level| loops[level].is_rectangular())
            && self.addresses[&id].form.is_some()
            && form.lookups.iter().all(|lookup| self.is_unconditional(lookup.load))
            && segment.arms.is_empty()
            && self.addresses[&id].pieces.iter().all(|piece| piece.conditions.is_empty())
            && counters.iter().all(|own| own.len() <= 1)
            && counters[0] != counters[1]
            && stores.all(|(&store, _)| {
                form.lookups.iter().all(|lookup| differ_in_type(&function[store], &function[lookup.load]))
            })
    }
}
