//! What must be tested at run time before new code may stand in for a nest.

use std::collections::{BTreeMap, BTreeSet};

use super::polyhedra::{Domain, Polyhedra};
use super::size_checks::SizeCheck;
use crate::analysis::recurrence::delinearization::{Delinearization, Reference};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::refusal::{Failure, Reason};
use crate::ir::InstId;
use crate::poly::expr::Expr;
use crate::poly::isl::Set;

/// The most arrays and hoisted loads in a test of rows, whose descriptions take stack.
const MAX_DESCRIPTIONS: usize = 20;

pub struct RuntimeCheck {
    /// What makes the new code worth running. These come first, so that a tiny nest pays for nothing else.
    pub size_checks: Vec<SizeCheck>,
    /// What must hold before each of the nest's stages.
    pub stages: Vec<Expr>,
    /// For each probe, the first and the last value of the counter that picks its entry.
    pub probes: BTreeMap<InstId, [Expr; 2]>,
    /// What must hold of the parameters.
    pub condition: Expr,
    /// Values that must lie between two numbers.
    pub limits: Vec<(Span, i64, i64)>,
    /// By array: the elements that it touches, if a test needs those.
    pub spans: BTreeMap<usize, Span>,
    /// Dimensions of written arrays whose strides must step over all that lies in the later ones.
    pub strides: Vec<(usize, usize)>,
    /// Plain arrays that must not overlap.
    pub disjoint: Vec<(usize, usize)>,
    /// Hoisted loads, each with a plain array that must not hold what it reads.
    pub watched: Vec<(InstId, usize)>,
    /// Arrays, some of them with tables, no written row of which may overlap another or hold what one of `cells` reads.
    pub rows: BTreeSet<usize>,
    pub cells: BTreeSet<InstId>,
}

/// An origin plus strides, each multiplied by a subscript between two bounds.
pub struct Span {
    pub origin: Polynomial,
    pub strides: Vec<Polynomial>,
    pub bounds: Vec<[Expr; 2]>,
}

impl RuntimeCheck {
    /// A test for `context`, and for what cannot be said in one.
    pub fn new<'a>(polyhedra: &Polyhedra<'a>, context: &Set<'a>, reordered: bool) -> Result<Self, Failure> {
        let (nest, ranges) = (polyhedra.nest, polyhedra.ranges());
        let span = |layout: &Delinearization, domains: Vec<Domain>| {
            let bounds = polyhedra.box_of(&layout.references, domains, context)?;
            Ok::<_, Failure>(Span { origin: layout.origin.clone(), strides: layout.strides.clone(), bounds })
        };
        let mut limits = Vec::new();
        for (claim, layout) in &polyhedra.products {
            limits.push((span(layout, vec![polyhedra.domain_of_claim(claim)?])?, claim.min, claim.max));
        }

        let has_tables = |index: usize| !nest.arrays[index].tables.is_empty();
        let (mut strides, mut disjoint, mut rows) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (index, array) in nest.arrays.iter().enumerate() {
            // Instances that keep their order may overlap as they please.
            for &other in
                array.may_alias.iter().filter(|&&other| reordered || array.is_table || nest.arrays[other].is_table)
            {
                if has_tables(index) || has_tables(other) {
                    rows.extend([other, index])
                } else {
                    disjoint.push((other, index))
                }
            }
            if reordered && array.is_written() {
                rows.extend(has_tables(index).then_some(index));
                let unsized_rows =
                    (array.tables.len()..array.layout.sizes.len()).filter(|&at| array.layout.sizes[at].is_none());
                strides.extend(unsized_rows.map(|dimension| (index, dimension)));
            }
        }
        let (in_rows, watched): (Vec<_>, Vec<_>) =
            nest.hoisted.watched.iter().copied().partition(|&(_, array)| has_tables(array));
        rows.extend(in_rows.iter().map(|&(_, array)| array));
        let cells = BTreeSet::from_iter(in_rows.iter().map(|&(load, _)| load));
        if rows.len() + cells.len() > MAX_DESCRIPTIONS {
            return Err(Reason::TooManyArrays.into());
        }
        let mut tested = rows.clone();
        tested.extend(disjoint.iter().flat_map(|&(a, b)| [a, b]));
        tested.extend(watched.iter().map(|&(_, array)| array).chain(strides.iter().map(|&(array, _)| array)));
        let mut spans = BTreeMap::new();
        for index in tested {
            let array = &nest.arrays[index];
            spans.insert(
                index,
                span(&array.layout, array.sites.iter().map(Domain::of_site).collect::<Result<_, _>>()?)?,
            );
        }

        // Each test leaves out what the ones before it have shown.
        let (mut shown, mut stages, mut probes) = (ranges.clone(), Vec::new(), BTreeMap::new());
        for stage in &nest.hoisted.stages {
            let needed = polyhedra.context_of(stage)?;
            for (&key, probe) in stage.insts.iter().filter_map(|id| nest.hoisted.probes.get_key_value(id)) {
                let entry = Reference { subscripts: vec![Polynomial::counter(probe.uniform.level)], span: 1 };
                probes.insert(
                    key,
                    polyhedra.box_of(&[entry], vec![polyhedra.iterations(probe.scope)?], &needed)?.remove(0),
                );
            }
            stages.push(needed.clone().gist(shown.clone()).test(ranges)?);
            shown = shown.intersect(needed);
        }
        let condition = context.clone().gist(shown).test(ranges)?;
        Ok(Self {
            size_checks: Vec::new(),
            stages,
            probes,
            condition,
            limits,
            spans,
            strides,
            disjoint,
            watched,
            rows,
            cells,
        })
    }

    pub fn is_needed(&self) -> bool {
        self.stages.iter().chain([&self.condition]).any(|condition| *condition != Expr::Int(1))
            || !(self.limits.is_empty() && self.spans.is_empty() && self.probes.is_empty())
    }
}
