//! A nest as integer sets: the parameter values for which its model is true.
//!
//! Each assumption gives *faults*, conditions that must never be met, such as `j >= n` for `a[i][j]` with rows of `n`.
//! The *context* is what is left of the parameter values once those that allow a fault are taken away.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::delinearization::{Delinearization, Reference};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::analysis::recurrence::{Assumption, Parameter, Scope};
use crate::families::loops::model::{Array, Nest, Site, Stage};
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
/// A new order is for loops that can have at least so many iterations.
const LEAST_TRIPS: i64 = 3;

/// Some values of the counters of a scope.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Domain {
    scope: Scope,
    formula: Formula,
}

impl Domain {
    fn new(scope: Scope, forms: &[Polynomial]) -> Result<Self, NotAffine> {
        Ok(Self { scope, formula: Formula::none_negative(forms)? })
    }

    pub fn of_site(site: &Site) -> Result<Self, NotAffine> {
        Self::new(site.scope, &site.domain)
    }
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
            let bits = match self.nest.parameters[index] {
                Parameter::Value(value) => self.analyses.module.type_of(self.analyses.function, value).int_bits(),
                _ => None,
            };
            let (min, max) = if bits == Some(1) {
                (0, 1)
            } else {
                signed_limits(bits.unwrap_or(PARAMETER_BITS).min(PARAMETER_BITS))
            };
            Affine::from(Variable::Parameter(index)).among((min as i64).into(), (max - min + 1) as i64)
        };
        self.ranges.get_or_init(|| {
            let formula = Formula::All(self.universe.parameters().iter().map(range).collect());
            self.universe.set(&[Points { tuple: None, hidden: Vec::new(), formula }])
        })
    }

    /// The parameter values for which each statement has an instance and every affine assumption holds. With
    /// `reordered`, or where an overlap test guards what is loaded ahead, subscripts also stay within their dimensions.
    pub fn context(&self, reordered: bool) -> Result<Set<'a>, NotAffine> {
        let (nest, mut faults) = (self.nest, Faults::new());
        let mut inhabited = BTreeSet::new();
        for (claim, layout) in &self.products {
            let domain = self.domain_of_claim(claim)?;
            faults.entry(domain.clone()).or_default().extend(overflows(&layout.references[0])?);
            inhabited.extend((!claim.conditions.is_empty()).then(|| vec![domain]));
        }
        let mut context = self.where_true(0..nest.loops.len(), &nest.assumptions, faults)?;
        // That each loop runs says nothing of a narrower domain.
        let is_narrow = |scope, forms: &[Polynomial]| {
            let bounds = nest.loops.bounds(scope);
            forms.iter().any(|form| !bounds.contains(form))
        };
        for statement in nest.scheduled().map(|index| &nest.statements[index]) {
            let forms = [statement.extent(), statement.interior.clone()].concat();
            if is_narrow(statement.scope, &forms) {
                inhabited.insert(vec![Domain::new(statement.scope, &forms)?]);
            }
        }
        let mut faults = Faults::new();
        for array in nest.arrays.iter().filter(|_| reordered || nest.reads_ahead()) {
            for (reference, site) in array.layout.references.iter().zip(&array.sites) {
                faults.entry(Domain::of_site(site)?).or_default().extend(spills(array, reference)?);
            }
            if array.sites.iter().all(|site| is_narrow(site.scope, &site.domain)) {
                inhabited.insert(array.sites.iter().map(Domain::of_site).collect::<Result<_, _>>()?);
            }
        }
        for domains in inhabited {
            context = context.intersect(self.where_inhabited(domains));
        }
        Ok(self.without(context, faults))
    }

    /// Whether `context` lets each loop of unknown length run a few times. If not, the test is as good as sure to fail.
    pub fn leaves_room(&self, context: &Set<'a>) -> Result<bool, Failure> {
        let mut roomy = context.clone();
        for own in
            self.nest.loops.iter().filter(|own| own.room().is_some_and(|room| room.parameters().next().is_some()))
        {
            let mut forms = self.nest.loops.bounds(own.path.last().copied());
            forms.extend(own.elapsed.offset(1 - LEAST_TRIPS));
            roomy = roomy.intersect(self.where_inhabited(vec![Domain::new(own.path.last().copied(), &forms)?]));
        }
        Ok(!roomy.is_empty()?)
    }

    /// The parameter values for which one of `domains` has a point.
    fn where_inhabited(&self, domains: Vec<Domain>) -> Set<'a> {
        let piece =
            |Domain { scope, formula }| Points { tuple: None, hidden: self.nest.loops.path(scope).to_vec(), formula };
        self.universe.set(&Vec::from_iter(domains.into_iter().map(piece))).coalesce()
    }

    /// The parameter values for which a stage's instructions may run.
    pub fn context_of(&self, stage: &Stage) -> Result<Set<'a>, NotAffine> {
        self.where_true(stage.levels.iter().copied(), &stage.assumptions, Faults::new())
    }

    pub fn domain_of_claim(&self, claim: &Assumption) -> Result<Domain, NotAffine> {
        let loops = &self.nest.loops;
        let Some(level) = claim.scope.filter(|_| claim.through_exit) else {
            return Domain::new(claim.scope, &[loops.bounds(claim.scope), claim.conditions.clone()].concat());
        };
        // The test is evaluated in the first iteration, and after each that passed it.
        let mut parts =
            vec![self.iterations(loops[level].outer())?.formula, Formula::none_negative(&claim.conditions)?];
        let (mut is_first, mut has_passed) = (Vec::new(), Vec::new());
        for bound in loops[level].bounds() {
            let (form, slope) = (Affine::try_from(bound)?, bound.slope(level).constant_term());
            if slope > 0 {
                is_first.push(form.clone().equals(0));
                parts.push(form.at_least(0));
            } else {
                has_passed.push(form.at_least(slope));
            }
        }
        is_first.push(Formula::All(has_passed));
        parts.push(Formula::Any(is_first));
        Ok(Domain { scope: claim.scope, formula: Formula::All(parts) })
    }

    pub fn iterations(&self, scope: Scope) -> Result<Domain, NotAffine> {
        Domain::new(scope, &self.nest.loops.bounds(scope))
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
        references: &[Reference],
        domains: Vec<Domain>,
        context: &Set<'a>,
    ) -> Result<Vec<[Expr; 2]>, Failure> {
        let first = self.nest.loops.len();
        let mut pieces = Vec::new();
        for (Reference { subscripts, span }, domain) in references.iter().zip(domains) {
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

/// The ways in which a subscript can be too large to compute with.
fn overflows(reference: &Reference) -> Result<Vec<Formula>, NotAffine> {
    let varying =
        reference.subscripts.iter().filter(|subscript| subscript.as_constant().is_none_or(|own| own.abs() > MAX_INDEX));
    let each = varying.map(|subscript| Ok(outside(subscript.try_into()?, -MAX_INDEX, MAX_INDEX)));
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The ways in which a reference can leave its dimensions. Where nothing is written, it does no harm by that.
fn spills(array: &Array, reference: &Reference) -> Result<Vec<Formula>, NotAffine> {
    let (sizes, mut faults) = (&array.layout.sizes, Vec::new());
    for (index, subscript) in reference.subscripts.iter().enumerate() {
        let subscript = Affine::try_from(subscript)?;
        match index.checked_sub(1).and_then(|outer| sizes[outer].as_ref()).filter(|_| array.is_written()) {
            Some(size) => {
                let span = if index == sizes.len() { reference.span } else { 1 };
                faults.extend([!subscript.clone().at_least(0), !(subscript + span).at_most(Affine::try_from(size)?)]);
            }
            None => faults.extend(outside(subscript, -MAX_INDEX, MAX_INDEX)),
        }
    }
    faults.retain(|fault| !fault.is_plainly_false());
    Ok(faults)
}
