//! What must be tested at run time before new code may stand in for a nest.

use super::nest::{Grid, Input, Nest};
use super::polyhedra::Polyhedra;
use super::touches::{Place, Touches};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::{InstId, Value};
use crate::poly::isl::Expr;

pub struct Test {
    /// What makes the new code worth running. These come first, so that a tiny nest pays for nothing else.
    pub gates: Vec<Gate>,
    /// What must hold before each of the nest's stages.
    pub stages: Vec<Expr>,
    /// What must hold of the parameters.
    pub condition: Expr,
    /// Values that must lie between two numbers.
    pub limits: Vec<(Extent, i64, i64)>,
    /// The bytes that each array touches, if it may overlap another.
    pub arrays: Vec<Option<(Value, Extent)>>,
    pub disjoint: Vec<(usize, usize)>,
    /// Hoisted loads, each with an array that must not hold what it reads.
    pub watched: Vec<(InstId, usize)>,
}

/// A product of affine forms in the parameters, and its least value. Either answer is safe, so it may wrap.
pub struct Gate {
    pub factors: Vec<Polynomial>,
    pub least: i64,
}

/// An origin plus strides, each multiplied by a subscript between two bounds.
pub struct Extent {
    pub origin: Polynomial,
    pub strides: Vec<Polynomial>,
    pub bounds: Vec<[Expr; 2]>,
}

impl Extent {
    fn new(grid: &Grid, bounds: Vec<[Expr; 2]>) -> Self {
        Self { origin: grid.origin.clone(), strides: grid.strides.clone(), bounds }
    }
}

impl Test {
    /// `None` if isl's budget does not suffice.
    pub fn new(polyhedra: &Polyhedra<'_>, reordered: bool) -> Option<Self> {
        let (nest, context, ranges) = (polyhedra.nest, polyhedra.context(reordered), polyhedra.ranges());
        let mut limits = Vec::new();
        for (claim, grid) in &polyhedra.products {
            let bounds = polyhedra.box_of(grid, [(claim.scope, claim.through_exit)].into_iter(), context)?;
            limits.push((Extent::new(grid, bounds), claim.min, claim.max));
        }
        // Instances that keep their order may overlap as they please.
        let arrays = nest.arrays.iter().enumerate().filter(|_| reordered);
        let disjoint: Vec<_> =
            arrays.flat_map(|(index, array)| array.rivals.iter().map(move |&rival| (rival, index))).collect();
        let array_at = |base| nest.arrays.iter().position(|array| array.base == base);
        let watched: Vec<_> =
            nest.watched.iter().map(|&(load, base)| Some((load, array_at(base)?))).collect::<Option<_>>()?;
        let mut arrays = Vec::new();
        for (index, array) in nest.arrays.iter().enumerate() {
            let places = array.sites.iter().map(|&(statement, _)| (nest.statements[statement].scope, false));
            let is_watched = watched.iter().any(|&(_, array)| array == index);
            arrays.push(if is_watched || disjoint.iter().any(|&(a, b)| a == index || b == index) {
                let bounds = polyhedra.box_of(&array.grid, places, context)?;
                Some((array.base, Extent::new(&array.grid, bounds)))
            } else {
                None
            });
        }
        // Each test leaves out what the ones before it have shown.
        let (mut shown, mut stages) = (ranges, Vec::new());
        for stage in &nest.stages {
            let needed = polyhedra.context_of(stage);
            stages.push(needed.clone().gist(shown.clone()).test(&polyhedra.ranges())?);
            shown = shown.intersect(needed);
        }
        let condition = context.clone().gist(shown).test(&polyhedra.ranges())?;
        Some(Self { gates: Vec::new(), stages, condition, limits, arrays, disjoint, watched })
    }

    pub fn is_needed(&self) -> bool {
        self.stages.iter().chain([&self.condition]).any(|condition| *condition != Expr::Int(1))
            || !(self.limits.is_empty() && self.disjoint.is_empty() && self.watched.is_empty())
    }
}

/// Whether an access under a condition seems to rely on it to stay inside its row, as the taps of a padded filter do.
/// The run-time test knows nothing of conditions, and so would always fail.
pub fn tests_its_subscripts(nest: &Nest, touches: &Touches) -> bool {
    nest.scheduled().any(|statement| {
        let can_exceed = |form: Option<Polynomial>, limit: f64| {
            form.and_then(|form| greatest(nest, nest.loops_of(statement), &form))
                .is_some_and(|most| nest.estimate(&most) > limit)
        };
        let leaves = |(subscript, size): (&Polynomial, &Polynomial)| {
            can_exceed(subscript.scaled(-1), 0.0) || can_exceed(subscript.plus(-1, size), -1.0)
        };
        nest.statements[statement].inputs.iter().any(|(_, input)| *input == Input::Induction)
            && touches.of[statement].iter().filter(|touch| touch.conditional).any(|touch| match touch.place {
                Place::Array(array) => touch.subscripts[1..].iter().zip(&nest.arrays[array].grid.sizes).any(leaves),
                Place::Cell(_) => false,
            })
    })
}

/// An upper bound on an affine form inside the loops of `path`, in parameters alone.
pub fn greatest(nest: &Nest, path: &[usize], form: &Polynomial) -> Option<Polynomial> {
    path.iter().rev().try_fold(form.clone(), |form, &index| {
        let (level, slope) = (&nest.levels[index], form.slope(index).as_constant()?);
        if slope <= 0 {
            return form.at(index, &level.lower);
        }
        let descent = -level.test.slope(index).as_constant()?;
        form.without(index).plus((slope + descent - 1) / descent, &level.test.without(index))
    })
}
