//! Sorting addresses into arrays, and finding which of those may overlap.

use std::collections::BTreeMap;

use super::addresses::Address;
use super::hoisting::Evolution;
use super::pieces::Piece;
use super::rows::{self, Table};
use super::shape::Shape;
use super::split::Owners;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::alias::{Alias, alias};
use crate::analysis::memory::tbaa::differ_in_type;
use crate::analysis::recurrence::Recurrence;
use crate::analysis::recurrence::delinearization::{Delinearization, Reference};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::{Array, Estimates, Site, Statement};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{InstId, Value};

const MAX_ARRAYS: usize = 128;

/// One piece of an address.
pub struct Use<'a> {
    pub inst: InstId,
    pub address: &'a Address,
    pub piece: &'a Piece<Recurrence>,
}

pub struct Grouper<'a> {
    pub shape: &'a Shape,
    pub owners: &'a Owners,
    pub statements: &'a [Statement],
    pub estimates: &'a Estimates,
    pub addresses: &'a BTreeMap<InstId, Address>,
    /// The loads that read rows or their lengths from tables.
    pub lookups: &'a [InstId],
}

impl Grouper<'_> {
    pub fn group(&self, evolution: &mut Evolution<'_>) -> Result<Vec<Array>, Refusal> {
        let analyses = evolution.region().analyses;
        let mut by_base: BTreeMap<(Value, usize), Vec<_>> = BTreeMap::new();
        for (&inst, address) in self.addresses {
            for piece in &address.pieces {
                let base = piece.value.base.ok_or(Reason::AddressNotAffine.at(inst))?;
                by_base.entry((base, piece.value.lookups.len())).or_default().push(Use { inst, address, piece });
            }
        }
        let mut arrays: Vec<Array> = Vec::new();
        for ((base, _), uses) in by_base {
            for (tables, uses) in rows::by_table(uses)? {
                if arrays.len() == MAX_ARRAYS {
                    return Err(Reason::TooManyArrays.at(uses[0].inst));
                }
                let mut array = self.array(evolution, base, &tables, &uses)?;
                for (index, other) in arrays.iter().enumerate() {
                    if may_overlap(analyses, &array, other)? {
                        array.may_alias.push(index);
                    }
                }
                arrays.push(array);
            }
        }
        Ok(arrays)
    }

    fn array(
        &self,
        evolution: &mut Evolution<'_>,
        base: Value,
        tables: &[Table],
        uses: &[Use<'_>],
    ) -> Result<Array, Refusal> {
        let function = evolution.region().analyses.function;
        let is_bounded = !uses.iter().any(|own| own.address.is_unbounded);
        let layout = if is_bounded { self.layout(evolution, uses) } else { None };
        let is_unbounded = layout.is_none();
        let layout = match layout {
            Some(layout) => rows::with_tables(layout, tables, uses),
            None if tables.is_empty() => Some(one_element(uses)),
            None => None,
        };
        let layout = layout.ok_or(Reason::SubscriptsNotAffine.at(uses[0].inst))?;
        for lookup in uses.iter().filter(|own| self.lookups.contains(&own.inst)) {
            let changes =
                |own: &Use<'_>| own.address.writes && !differ_in_type(&function[own.inst], &function[lookup.inst]);
            if uses.iter().any(changes) {
                return Err(Reason::UnsafeTable.at(lookup.inst));
            }
        }
        Ok(Array {
            base,
            tables: tables.iter().map(|table| table.origin).collect(),
            layout,
            sites: uses.iter().map(|own| self.site(evolution, own)).collect(),
            may_alias: Vec::new(),
            is_table: uses.iter().any(|own| self.lookups.contains(&own.inst)),
            is_unbounded,
        })
    }

    fn layout(&self, evolution: &mut Evolution<'_>, uses: &[Use<'_>]) -> Option<Delinearization> {
        let offsets = Vec::from_iter(uses.iter().map(|own| (&own.piece.value.value, own.address.bytes)));
        let estimate = |form: &Polynomial| {
            let strides = form.parameters().filter_map(|index| evolution.stride(index));
            self.estimates.of_subscript(form) * strides.map(|stride| stride.dimension).max().unwrap_or(1) as f64
        };
        let mut layout = Delinearization::recover(&estimate, &offsets)?;
        for subscript in layout.references.iter_mut().flat_map(|reference| &mut reference.subscripts) {
            *subscript = evolution.linearized(subscript)?;
        }
        Some(layout)
    }

    fn site(&self, evolution: &Evolution<'_>, own: &Use<'_>) -> Site {
        let (region, statement) = (evolution.region(), self.owners.statements[&own.inst]);
        let (mut scope, loops) = (self.statements[statement].scope, region.loops());
        // A header also runs where its loop is empty.
        let headed = region.definition(own.inst.into()).and_then(|(_, block)| loops.headed_by(block));
        let mut counters = own.piece.value.counters().chain(own.piece.conditions.iter().flat_map(Polynomial::counters));
        if let Some(level) =
            headed.filter(|&level| !loops[level].is_rotated() && counters.all(|counter| counter != level))
        {
            scope = loops[level].outer();
        }
        let around = self.shape.segments[self.owners.segments[statement]].conditions();
        let domain = [loops.bounds(scope), around, own.piece.conditions.clone()].concat();
        Site { statement, inst: own.inst, writes: own.address.writes, scope, domain }
    }
}

/// The layout in which all accesses meet.
fn one_element(uses: &[Use<'_>]) -> Delinearization {
    Delinearization {
        origin: Polynomial::default(),
        strides: vec![Polynomial::constant(1)],
        sizes: Vec::new(),
        references: uses.iter().map(|_| Reference { subscripts: vec![Polynomial::default()], span: 1 }).collect(),
    }
}

/// Whether the run-time check must tell two arrays apart. Types are trusted only where that would cost much or cannot be done.
fn may_overlap(analyses: &FunctionAnalyses<'_>, a: &Array, b: &Array) -> Result<bool, Refusal> {
    let FunctionAnalyses { module, function, .. } = *analyses;
    let is_direct = a.tables.is_empty() && b.tables.is_empty();
    let clashes = |x: &Site| {
        b.sites.iter().any(|y| (x.writes || y.writes) && !differ_in_type(&function[x.inst], &function[y.inst]))
    };
    let trusts_types = [a, b].iter().any(|array| array.is_table || array.is_unbounded);
    if !a.is_written() && !b.is_written()
        || is_direct && alias(module, function, a.base, b.base) == Alias::No
        || trusts_types && !a.sites.iter().any(clashes)
    {
        Ok(false)
    } else if let Some(array) = [a, b].into_iter().find(|array| array.is_unbounded) {
        Err(Reason::AddressNotAffine.at(array.sites[0].inst))
    } else if module.type_of(function, a.base) != module.type_of(function, b.base) {
        Err(Reason::MixedAddressSpaces.at(a.sites[0].inst))
    } else {
        Ok(true)
    }
}
