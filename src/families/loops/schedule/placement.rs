//! Where a statement's instances lie in the coordinate space that schedules walk.

use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Nest, Scalar};
use crate::poly::inequalities::equation;

/// One coordinate of a statement's instances.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// The loop that it stands for. `None` where the statement was sunk into a loop that was beside it.
    pub level: Option<usize>,
    /// The counter of `level` or its negative, plus an affine form of the counters outside it.
    pub value: Polynomial,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Map {
    pub statement: usize,
    pub axes: Vec<Axis>,
    /// Each iteration of a slot's home loop has its own value of that slot.
    pub expanded: bool,
}

/// A map with its inverse. In the polynomials here, `Counter(d)` is coordinate `d`.
pub struct Placed {
    pub map: Map,
    /// The axes are the statement's own loops.
    pub is_original: bool,
    /// The forms that are not negative on the statement's instances.
    pub bounds: Vec<Polynomial>,
    /// Those of them that are no bounds of its loops, and the further ones of its interior.
    pub conditions: Vec<Polynomial>,
    pub interior: Vec<Polynomial>,
    /// Each level around the statement, with its counter.
    pub counters: Vec<(usize, Polynomial)>,
}

impl Map {
    pub fn original(nest: &Nest, statement: usize) -> Self {
        let axis = |&level: &usize| Axis { level: Some(level), value: Polynomial::counter(level) };
        Self { statement, axes: nest.loops_of(statement).iter().map(axis).collect(), expanded: false }
    }

    /// The coordinate that stands for a loop.
    pub fn coordinate(&self, level: usize) -> Option<usize> {
        self.axes.iter().position(|axis| axis.level == Some(level))
    }

    /// Whether instances that differ in a coordinate have different copies of a scalar.
    pub fn has_copies_along(&self, scalar: &Scalar, coordinate: usize) -> bool {
        scalar.home.filter(|_| self.expanded).and_then(|home| self.coordinate(home)) >= Some(coordinate)
    }

    /// Its coordinates, as in `[%L0,%L1+%L0]`, and then its [mark](Self::mark). Counters go by their depths, so that
    /// a schedule is spelled the same with and without debug info.
    pub fn spell(&self, nest: &Nest) -> String {
        let term = |(monomial, factor): (&[Variable], i64)| {
            let name = match monomial {
                [Variable::Counter(level)] => format!("%L{}", nest.loops[*level].path.len() - 1),
                [Variable::Parameter(index)] => format!("%p{index}"),
                _ => return format!("{factor:+}"),
            };
            match factor {
                1 => format!("+{name}"),
                -1 => format!("-{name}"),
                _ => format!("{factor:+}{name}"),
            }
        };
        let form =
            |axis: &Axis| axis.value.terms().rev().map(term).collect::<String>().trim_start_matches('+').to_owned();
        format!("[{}]{}", Vec::from_iter(self.axes.iter().map(form)).join(","), self.mark())
    }

    /// A prime if its scalars are expanded.
    pub fn mark(&self) -> &'static str {
        if self.expanded { "'" } else { "" }
    }

    pub fn is_sunk(&self) -> bool {
        self.axes.iter().any(|axis| axis.level.is_none())
    }

    pub fn is_skewed(&self) -> bool {
        self.axes.iter().any(|axis| axis.level.is_some() && axis.value.counters().count() > 1)
    }
}

impl Placed {
    /// `None` if its numbers grow too large.
    pub fn new(nest: &Nest, map: Map) -> Option<Self> {
        let is_original = map.axes == Map::original(nest, map.statement).axes;
        let (bounds, conditions, interior) = (Vec::new(), Vec::new(), Vec::new());
        let mut placed = Self { map, is_original, bounds, conditions, interior, counters: Vec::new() };
        for (coordinate, Axis { level, value }) in placed.map.axes.clone().into_iter().enumerate() {
            let Some(level) = level else { continue };
            let rest = placed.in_coordinates(&value.at(level, &Polynomial::default())?)?;
            let counter = Polynomial::counter(coordinate).plus(-1, &rest)?.times(&value.slope(level))?;
            placed.counters.push((level, counter));
        }
        let statement = &nest.statements[placed.map.statement];
        let restate =
            |forms: &[Polynomial]| forms.iter().map(|form| placed.in_coordinates(form)).collect::<Option<_>>();
        (placed.bounds, placed.interior) = (restate(&statement.domain)?, restate(&statement.interior)?);
        placed.conditions = placed.bounds[nest.loops.bounds(statement.scope).len()..].to_vec();
        Some(placed)
    }

    /// The forms that are not negative exactly at the coordinates of its instances.
    pub fn domain(&self) -> Option<Vec<Polynomial>> {
        let sunk = self.map.axes.iter().enumerate().filter(|(_, axis)| axis.level.is_none());
        let on_edge = |(at, axis): (usize, &Axis)| {
            equation(self.in_coordinates(&axis.value).and_then(|edge| edge.plus(-1, &Polynomial::counter(at))))
        };
        self.bounds.iter().cloned().map(Some).chain(sunk.flat_map(on_edge)).collect()
    }

    /// A form in the statement's counters, restated in coordinates.
    pub fn in_coordinates(&self, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|level| self.counters.iter().find(|&&(own, _)| own == level).map(|(_, value)| value.clone()))
    }
}
