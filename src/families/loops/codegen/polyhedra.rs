//! A nest as integer sets: the parameter values for which its model is true.
//!
//! Each assumption gives *faults*, conditions that must never be met, such as `j >= n` for `a[i][j]` with rows of `n`.
//! The *context* is what is left of the parameter values once those that allow a fault are taken away.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::delinearization::{Delinearization, Reference};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::analysis::recurrence::{Assumption, Scope};
use crate::families::loops::model::{Array, Nest, Stage};
use crate::families::loops::refusal::{Failure, Reason};
use crate::ir::eval::signed_limits;
use crate::poly::affine::{Affine, Formula, NotAffine};
use crate::poly::expr::Expr;
use crate::poly::isl::{Isl, Set, Universe};
use crate::poly::sets::{Points, Tuple};

/// Parameters are assumed to fit this many bits, so that arithmetic on them cannot overflow.
pub const PARAMETER_BITS: u32 = 32;
/// Likewise the greatest magnitude of a counter or of a first subscript.
const MAX_INDEX: i64 = 1 << 36;

/// Some values of the counters of a scope.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Domain {
    scope: Scope,
    formula: Formula,
}

type Faults = BTreeMap<Domain, BTreeSet<Formula>>;

/// Nothing is computed until it is asked for.
pub struct Polyhedra<'a> {
    pub universe: Universe<'a>,
    pub nest: &'a Nest,
    analyses: &'a FunctionAnalyses<'a>,
    /// The assumptions that are not affine, each split into subscripts.
    pub products: Vec<(&'a Assumption, Delinearization)>,
    ranges: OnceCell<Set<'a>>,
}

impl<'a> Polyhedra<'a> {
    pub fn new(isl: &'a Isl, analyses: &'a FunctionAnalyses<'a>, nest: &'a Nest) -> Result<Self, Reason> {
        let mut products = Vec::new();
        for claim in nest.assumptions.iter().filter(|claim| !claim.value.is_affine()) {
            let layout = Delinearization::recover(&|form| nest.estimates.of(form), &[(&claim.value, 1)]);
            products.push((claim, layout.ok_or(Reason::UntestableWrap)?));
        }
        Ok(Self {
            universe: Universe::new(isl, nest.bounded_parameters()),
            nest,
            analyses,
            products,
            ranges: OnceCell::new(),
        })
    }

    /// The ranges of the parameters' types, cut to [`PARAMETER_BITS`].
    pub fn ranges(&self) -> &Set<'a> {
        let range = |&index: &usize| {
            let bits =
                self.analyses.module.type_of(self.analyses.function, self.nest.parameters[index].value).int_bits();
            let (min, max) = signed_limits(bits.unwrap_or(PARAMETER_BITS).min(PARAMETER_BITS));
            Affine::from(Variable::Parameter(index)).among((min as i64).into(), (max - min + 1) as i64)
        };
        self.ranges.get_or_init(|| {
            let formula = Formula::All(self.universe.parameters().iter().map(range).collect());
            self.universe.set(&[Points { tuple: None, hidden: Vec::new(), formula }])
        })
    }

    /// The parameter values for which each statement has an instance and every affine assumption holds.
    /// With `reordered`, or where an overlap test guards a hoisted load, subscripts also stay within their dimensions.
    pub fn context(&self, reordered: bool) -> Result<Set<'a>, NotAffine> {
        let (nest, mut faults) = (self.nest, Faults::new());
        for (claim, layout) in &self.products {
            faults.entry(self.domain_of_claim(claim)?).or_default().extend(overflows(layout)?);
        }
        let mut context = self.where_true(0..nest.loops.len(), &nest.assumptions, faults)?;
        for statement in nest.scheduled() {
            // That each loop runs says nothing of a statement whose domain is narrower.
            if nest.statements[statement].domain != nest.loops.bounds(nest.statements[statement].scope) {
                context = context.intersect(self.points(self.domain_of(statement)?, None).params());
            }
        }
        if !reordered && nest.hoisted.watched.is_empty() {
            return Ok(context);
        }
        let mut faults = Faults::new();
        for Array { layout, sites, .. } in &nest.arrays {
            for (reference, &(statement, _)) in layout.references.iter().zip(sites) {
                faults.entry(self.domain_of(statement)?).or_default().extend(spills(layout, reference)?);
            }
        }
        Ok(self.without(context, faults))
    }

    /// The parameter values for which a stage's instructions may run.
    pub fn context_of(&self, stage: &Stage) -> Result<Set<'a>, NotAffine> {
        self.where_true(stage.levels.iter().copied(), &stage.assumptions, Faults::new())
    }

    pub fn domain_of(&self, statement: usize) -> Result<Domain, NotAffine> {
        let statement = &self.nest.statements[statement];
        Ok(Domain { scope: statement.scope, formula: Formula::none_negative(&statement.domain)? })
    }

    pub fn domain_of_claim(&self, claim: &Assumption) -> Result<Domain, NotAffine> {
        let loops = &self.nest.loops;
        let Some(own) = claim.scope.filter(|_| claim.through_exit).map(|level| &loops[level]) else {
            return self.iterations(claim.scope);
        };
        // The test is evaluated in the first iteration, and after each that passed it.
        let (elapsed, test) = (Affine::try_from(&own.elapsed)?, Affine::try_from(&own.test)?);
        let is_tested = Formula::Any(vec![elapsed.clone().equals(0), test.at_least(-own.descent)]);
        let formula = Formula::All(vec![self.iterations(own.outer())?.formula, elapsed.at_least(0), is_tested]);
        Ok(Domain { scope: claim.scope, formula })
    }

    fn iterations(&self, scope: Scope) -> Result<Domain, NotAffine> {
        Ok(Domain { scope, formula: Formula::none_negative(&self.nest.loops.bounds(scope))? })
    }

    /// Where these loops are not empty, the affine ones of these claims hold, and there is no other fault.
    fn where_true(
        &self,
        levels: impl Iterator<Item = usize>,
        claims: &BTreeSet<Assumption>,
        mut faults: Faults,
    ) -> Result<Set<'a>, NotAffine> {
        let mut context = self.ranges().clone();
        for level in levels {
            let domain = self.iterations(Some(level))?;
            context = context.intersect(self.points(domain.clone(), None).params());
            faults.entry(domain).or_default().extend(outside(Affine::counter(level), -MAX_INDEX, MAX_INDEX));
        }
        for claim in claims.iter().filter(|claim| claim.value.is_affine()) {
            let found = outside(Affine::try_from(&claim.value)?, claim.min, claim.max);
            faults.entry(self.domain_of_claim(claim)?).or_default().extend(found);
        }
        Ok(self.without(context, faults))
    }

    fn without(&self, mut context: Set<'a>, faults: Faults) -> Set<'a> {
        for (domain, faults) in faults {
            let faulty = self.points(domain, Some(Formula::Any(faults.into_iter().collect())));
            context = context.clone().subtract(faulty.intersect_params(context).params().relaxed()).coalesce();
        }
        context
    }

    fn points(&self, domain: Domain, condition: Option<Formula>) -> Set<'a> {
        let tuple = Tuple::unnamed(self.nest.loops.path(domain.scope).iter().copied());
        self.universe.set(&[Points::new(tuple, Formula::All([domain.formula].into_iter().chain(condition).collect()))])
    }

    /// The least and greatest subscript in each dimension, given where each reference is made.
    pub fn box_of(
        &self,
        layout: &Delinearization,
        domains: Vec<Domain>,
        context: &Set<'a>,
    ) -> Result<Vec<[Expr; 2]>, Failure> {
        let first = self.nest.loops.len();
        let mut pieces = Vec::new();
        for (Reference { subscripts, span }, domain) in layout.references.iter().zip(domains) {
            pieces.push(Points {
                tuple: Some(Tuple::unnamed(first..first + subscripts.len())),
                hidden: self.nest.loops.path(domain.scope).to_vec(),
                formula: Formula::All(vec![covers(subscripts, *span, first)?, domain.formula]),
            });
        }
        Ok(self.universe.set(&pieces).intersect_params(context.clone()).coalesce().bounds(context)?)
    }
}

/// That the counters from `first` on are the subscripts of an element that a reference covers.
pub fn covers(subscripts: &[Polynomial], span: i64, first: usize) -> Result<Formula, NotAffine> {
    let each = subscripts.iter().enumerate().map(|(dimension, subscript)| {
        let span = if dimension + 1 == subscripts.len() { span } else { 1 };
        Ok(Affine::counter(first + dimension).among(subscript.try_into()?, span))
    });
    Ok(Formula::All(each.collect::<Result<_, _>>()?))
}

fn outside(value: Affine, min: i64, max: i64) -> [Formula; 2] {
    [!value.clone().at_least(min), !value.at_most(max)]
}

/// The ways in which the corners of a product's box can fail to bound it.
fn overflows(layout: &Delinearization) -> Result<Vec<Formula>, NotAffine> {
    let mut faults = Vec::new();
    for subscript in &layout.references[0].subscripts {
        faults.extend(outside(subscript.try_into()?, -MAX_INDEX, MAX_INDEX));
    }
    for size in &layout.sizes {
        faults.push(!Affine::try_from(size)?.at_least(0));
    }
    Ok(faults)
}

/// The ways in which a reference can leave its dimensions.
fn spills(layout: &Delinearization, reference: &Reference) -> Result<Vec<Formula>, NotAffine> {
    let mut faults = outside(Affine::try_from(&reference.subscripts[0])?, -MAX_INDEX, MAX_INDEX).to_vec();
    for (index, (subscript, size)) in reference.subscripts[1..].iter().zip(&layout.sizes).enumerate() {
        let span = if index + 1 == layout.sizes.len() { reference.span } else { 1 };
        let subscript = Affine::try_from(subscript)?;
        faults.extend([!subscript.clone().at_least(0), !(subscript + span).at_most(Affine::try_from(size)?)]);
    }
    Ok(faults)
}
