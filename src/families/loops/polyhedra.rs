//! A nest as integer sets: the parameter values for which its description holds.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::nest::{Assumption, Facts, Grid, Nest, Scope, Stage};
use super::notation::{self, affine, all, counters, domain, join};
use crate::ir::eval::signed_limits;
use crate::poly::isl::{Expr, Isl, Set};

/// Parameters are assumed to fit this many bits, so that arithmetic on them cannot overflow.
pub const PARAMETER_BITS: u32 = 32;
/// Likewise the greatest magnitude of a counter or of a first subscript.
const MAX_INDEX: i64 = 1 << 36;

/// Conditions that must never be met, by the arguments of [`domain`] for their place.
type Faults = BTreeMap<(Scope, bool), Vec<String>>;

/// Nothing is computed until it is asked for.
pub struct Polyhedra<'a> {
    pub isl: &'a Isl,
    pub nest: &'a Nest,
    facts: &'a Facts<'a>,
    /// The start of every set's text.
    prefix: String,
    /// The assumptions that are not affine, each split into subscripts.
    pub products: Vec<(&'a Assumption, Grid)>,
    /// Without and with what reordering needs.
    contexts: [OnceCell<Set<'a>>; 2],
}

impl<'a> Polyhedra<'a> {
    /// `None` if an assumption cannot be tested.
    pub fn new(isl: &'a Isl, facts: &'a Facts<'a>, nest: &'a Nest) -> Option<Self> {
        let names = join(notation::parameters(nest).iter().map(|index| format!("p{index}")), ", ");
        let prefix = if names.is_empty() { names } else { format!("[{names}] -> ") };
        let products = nest.assumptions.iter().filter(|assumption| !assumption.value.is_affine());
        let split = |assumption: &'a Assumption| Some((assumption, Grid::recover(nest, &[(&assumption.value, 1)])?));
        let products = products.map(split).collect::<Option<_>>()?;
        Some(Self { isl, nest, facts, prefix, products, contexts: Default::default() })
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn text(&self, parts: impl IntoIterator<Item = String>) -> String {
        format!("{}{{ {} }}", self.prefix, join(parts, "; "))
    }

    /// The ranges of the parameters' types, cut to [`PARAMETER_BITS`].
    pub fn ranges(&self) -> Set<'a> {
        let range = |index: usize| {
            let bits = self.facts.module.type_of(self.facts.function, self.nest.parameters[index]).int_bits();
            let (min, max) = signed_limits(bits.unwrap_or(PARAMETER_BITS).min(PARAMETER_BITS));
            format!("{min} <= p{index} <= {max}")
        };
        self.isl.set(&self.text([format!(": {}", all(notation::parameters(self.nest).into_iter().map(range)))]))
    }

    /// The parameter values for which no loop is empty and every affine assumption holds.
    /// With `reordered`, or where an overlap test guards a hoisted load, subscripts also stay within their dimensions.
    pub fn context(&self, reordered: bool) -> &Set<'a> {
        let nest = self.nest;
        let loose = self.contexts[0].get_or_init(|| {
            let mut faults = Faults::new();
            for (claim, grid) in &self.products {
                faults.entry((claim.scope, claim.through_exit)).or_default().extend(overflows(grid));
            }
            self.where_true(0..nest.levels.len(), &nest.assumptions, faults)
        });
        if !reordered && nest.watched.is_empty() {
            return loose;
        }
        self.contexts[1].get_or_init(|| {
            let mut faults = Faults::new();
            for array in &nest.arrays {
                for (index, &(statement, _)) in array.sites.iter().enumerate() {
                    let place = (nest.statements[statement].scope, false);
                    faults.entry(place).or_default().extend(spills(&array.grid, index));
                }
            }
            self.without(loose.clone(), faults)
        })
    }

    /// The parameter values for which a stage's instructions may run.
    pub fn context_of(&self, stage: &Stage) -> Set<'a> {
        self.where_true(stage.levels.iter().copied(), &stage.assumptions, Faults::new())
    }

    /// Where these levels are not empty, the affine ones of these claims hold, and there is no other fault.
    fn where_true(
        &self,
        levels: impl Iterator<Item = usize>,
        claims: &BTreeSet<Assumption>,
        mut faults: Faults,
    ) -> Set<'a> {
        let mut context = self.ranges();
        for level in levels {
            context = context.intersect(self.points(Some(level), false, "true").params());
            let found = outside(&format!("i{level}"), -MAX_INDEX, MAX_INDEX);
            faults.entry((Some(level), false)).or_default().extend(found);
        }
        for claim in claims.iter().filter(|claim| claim.value.is_affine()) {
            let found = outside(&affine(&claim.value), claim.min, claim.max);
            faults.entry((claim.scope, claim.through_exit)).or_default().extend(found);
        }
        self.without(context, faults)
    }

    fn without(&self, mut context: Set<'a>, faults: Faults) -> Set<'a> {
        for ((scope, through_exit), mut faults) in faults {
            faults.sort_unstable();
            faults.dedup();
            let faulty = self.points(scope, through_exit, &faults.join(" or "));
            context = context.clone().subtract(faulty.intersect_params(context).params().relaxed()).coalesce();
        }
        context
    }

    fn points(&self, scope: Scope, through_exit: bool, condition: &str) -> Set<'a> {
        let (counters, domain) = (counters(self.nest, scope), domain(self.nest, scope, through_exit));
        self.isl.set(&self.text([format!("[{counters}] : {domain} and ({condition})")]))
    }

    /// The least and greatest subscript in each dimension of a grid, given where each reference is made.
    pub fn box_of(
        &self,
        grid: &Grid,
        places: impl Iterator<Item = (Scope, bool)>,
        context: &Set<'a>,
    ) -> Option<Vec<[Expr; 2]>> {
        let cells = places.enumerate().map(|(index, (scope, through_exit))| {
            let (cell, constraints) = cell(grid, index);
            let constraints = format!("{constraints} and {}", domain(self.nest, scope, through_exit));
            match scope {
                Some(_) => format!("[{cell}] : exists ({} : {constraints})", counters(self.nest, scope)),
                None => format!("[{cell}] : {constraints}"),
            }
        });
        self.isl.set(&self.text(cells)).intersect_params(context.clone()).coalesce().bounds(context)
    }
}

/// The cells of a reference: their coordinates, and the constraints on those.
pub fn cell(grid: &Grid, reference: usize) -> (String, String) {
    let reference = &grid.references[reference];
    let constraint = |(dimension, subscript)| {
        let span = if dimension + 1 == reference.subscripts.len() { reference.span } else { 1 };
        format!("0 <= x{dimension} - {} < {span}", affine(subscript))
    };
    let coordinates = join((0..reference.subscripts.len()).map(|dimension| format!("x{dimension}")), ", ");
    (coordinates, all(reference.subscripts.iter().enumerate().map(constraint)))
}

fn outside(value: &str, min: i64, max: i64) -> [String; 2] {
    [format!("{value} < {min}"), format!("{value} > {max}")]
}

/// The ways in which the corners of a product's box can fail to bound it.
fn overflows(grid: &Grid) -> Vec<String> {
    let subscripts = grid.references[0].subscripts.iter();
    let large = subscripts.flat_map(|subscript| outside(&affine(subscript), -MAX_INDEX, MAX_INDEX));
    large.chain(grid.sizes.iter().map(|size| format!("{} < 0", affine(size)))).collect()
}

/// The ways in which a reference can leave its dimensions.
fn spills(grid: &Grid, reference: usize) -> Vec<String> {
    let reference = &grid.references[reference];
    let mut faults = outside(&affine(&reference.subscripts[0]), -MAX_INDEX, MAX_INDEX).to_vec();
    for (index, (subscript, size)) in reference.subscripts[1..].iter().zip(&grid.sizes).enumerate() {
        let span = if index + 1 == grid.sizes.len() { reference.span } else { 1 };
        let subscript = affine(subscript);
        faults.extend([format!("{subscript} < 0"), format!("{subscript} + {span} > {}", affine(size))]);
    }
    faults
}
