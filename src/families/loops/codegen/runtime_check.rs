//! What must be tested at run time before new code may stand in for a nest.

use super::polyhedra::{Domain, Polyhedra};
use super::size_checks::SizeCheck;
use crate::analysis::recurrence::delinearization::Delinearization;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::refusal::Failure;
use crate::ir::{InstId, Value};
use crate::poly::expr::Expr;
use crate::poly::isl::Set;

pub struct RuntimeCheck {
    /// What makes the new code worth running. These come first, so that a tiny nest pays for nothing else.
    pub size_checks: Vec<SizeCheck>,
    /// What must hold before each of the nest's stages.
    pub stages: Vec<Expr>,
    /// What must hold of the parameters.
    pub condition: Expr,
    /// Values that must lie between two numbers.
    pub limits: Vec<(Span, i64, i64)>,
    /// The bytes that each array touches, if it may overlap another.
    pub arrays: Vec<Option<(Value, Span)>>,
    pub disjoint: Vec<(usize, usize)>,
    /// Hoisted loads, each with an array that must not hold what it reads.
    pub watched: Vec<(InstId, usize)>,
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
            let bounds = polyhedra.box_of(layout, domains, context)?;
            Ok::<_, Failure>(Span { origin: layout.origin.clone(), strides: layout.strides.clone(), bounds })
        };
        let mut limits = Vec::new();
        for (claim, layout) in &polyhedra.products {
            limits.push((span(layout, vec![polyhedra.domain_of_claim(claim)?])?, claim.min, claim.max));
        }
        // Instances that keep their order may overlap as they please.
        let arrays = nest.arrays.iter().enumerate().filter(|_| reordered);
        let disjoint: Vec<_> =
            arrays.flat_map(|(index, array)| array.may_alias.iter().map(move |&other| (other, index))).collect();
        let array_at = |base| nest.arrays.iter().position(|array| array.base == base).expect("each store has an array");
        let watched: Vec<_> = nest.hoisted.watched.iter().map(|&(load, base)| (load, array_at(base))).collect();
        let mut arrays = Vec::new();
        for (index, array) in nest.arrays.iter().enumerate() {
            let is_watched = watched.iter().any(|&(_, array)| array == index);
            arrays.push(if is_watched || disjoint.iter().any(|&(a, b)| a == index || b == index) {
                let domains = array.sites.iter().map(|&(statement, _)| polyhedra.domain_of(statement));
                Some((array.base, span(&array.layout, domains.collect::<Result<_, _>>()?)?))
            } else {
                None
            });
        }
        // Each test leaves out what the ones before it have shown.
        let (mut shown, mut stages) = (ranges.clone(), Vec::new());
        for stage in &nest.hoisted.stages {
            let needed = polyhedra.context_of(stage)?;
            stages.push(needed.clone().gist(shown.clone()).test(ranges)?);
            shown = shown.intersect(needed);
        }
        let condition = context.clone().gist(shown).test(ranges)?;
        Ok(Self { size_checks: Vec::new(), stages, condition, limits, arrays, disjoint, watched })
    }

    pub fn is_needed(&self) -> bool {
        self.stages.iter().chain([&self.condition]).any(|condition| *condition != Expr::Int(1))
            || !(self.limits.is_empty() && self.disjoint.is_empty() && self.watched.is_empty())
    }
}
