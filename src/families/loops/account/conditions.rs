//! The run-time test in words: "`n` >= 16 and `c` overlaps neither `a` nor `b`".
//!
//! What only guards against overflow or an empty loop is left out, as no real size fails it.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::codegen::plan::Plan;
use crate::families::loops::words::{Comparison, NestWords, Text, enumerate, quoted};
use crate::poly::expr::{Expr, Operator};
use crate::poly::inequalities::{System, irredundant};

/// A bound that leaves this much room is one against overflow.
const AMPLE: i64 = 1 << 20;
/// More bounds, or more arrays that are written, are summed up in a phrase.
const MAX_BOUNDS: usize = 4;
const MAX_WRITTEN: usize = 3;

/// `None` if the new code always runs.
pub fn conditions(words: &NestWords<'_>, plan: &Plan) -> Option<String> {
    let conditions = [sizes(words, plan), overlaps(words, plan), rows(words, plan)].concat();
    (!conditions.is_empty()).then(|| enumerate(conditions, "and"))
}

fn sizes(words: &NestWords<'_>, plan: &Plan) -> Vec<String> {
    let (check, name) = (&plan.check, |variable| words.variable(variable));
    let (lengths, volumes): (Vec<_>, Vec<_>) = check.size_checks.iter().partition(|size| size.factors.len() == 1);
    let mut bounds: Vec<_> = lengths.iter().filter_map(|size| size.factors[0].offset(-size.least)).collect();
    let mut is_exact = true;
    for condition in check.stages.iter().chain([&check.condition]) {
        is_exact &= conjuncts(condition, &mut bounds).is_some();
    }
    bounds.retain(|bound| !is_ample(bound));
    let mut bounds = irredundant(&System::default(), bounds);
    let known = System::default().with(&bounds);
    let all = bounds.clone();
    bounds.retain(|bound| !is_positivity(bound) || bound.scaled(-1).is_some_and(|opposite| all.contains(&opposite)));

    let compare = |Comparison { left, operator, right }| format!("{} {operator} {}", quoted(left), quoted(right));
    let opposite = |bound: &Polynomial| bounds.iter().position(|other| Some(other) == bound.scaled(-1).as_ref());
    let comparisons = Vec::from_iter(bounds.iter().enumerate().filter_map(|(index, bound)| match opposite(bound) {
        Some(other) if other < index => None,
        Some(_) => Comparison::not_negative(bound, &name).map(|own| Comparison { operator: "==", ..own }),
        None => Comparison::not_negative(bound, &name),
    }));
    let is_complete = is_exact && check.strides.is_empty() && comparisons.len() <= MAX_BOUNDS;
    let mut phrases: Vec<_> = comparisons.into_iter().take(MAX_BOUNDS).map(compare).collect();
    for volume in volumes {
        let least = |factor: &Polynomial| {
            let reaches = |least: i64| factor.offset(-least).is_some_and(|form| known.implies(&form));
            Vec::from_iter(1..=volume.least.min(1024)).partition_point(|&least| reaches(least)) as i64
        };
        if volume.factors.iter().map(least).fold(1, i64::saturating_mul) < volume.least {
            let factors = volume.factors.iter().map(|factor| Text::polynomial(factor, &name));
            let product = factors.reduce(|a, b| Text::binary(&a, "*", &b));
            phrases.extend(product.map(|product| format!("{} >= {}", quoted(product), volume.least)));
        }
    }
    if !is_complete {
        phrases.push("its bounds and subscripts are in range".to_owned());
    }
    phrases
}

fn is_ample(bound: &Polynomial) -> bool {
    bound.terms().any(|(monomial, constant)| monomial.is_empty() && constant >= AMPLE)
}

/// Whether it is as little as `n >= 0` or `n >= 1`.
fn is_positivity(bound: &Polynomial) -> bool {
    matches!(Vec::from_iter(bound.terms())[..], [([_], 1)] | [([], -1), ([_], 1)])
}

/// Adds the forms that `condition` wants not to be negative. `None` if it wants something else too.
fn conjuncts(condition: &Expr, bounds: &mut Vec<Polynomial>) -> Option<()> {
    let Expr::Apply(operator, operands) = condition else { return (*condition == Expr::Int(1)).then_some(()) };
    if *operator == Operator::And {
        // Every part is read, whatever comes of the others.
        return Vec::from_iter(operands.iter().map(|operand| conjuncts(operand, bounds))).into_iter().collect();
    }
    let [left, right] = &operands[..] else { return None };
    let excess = polynomial(left)?.plus(-1, &polynomial(right)?)?;
    match operator {
        Operator::Ge => bounds.push(excess),
        Operator::Gt => bounds.push(excess.offset(-1)?),
        Operator::Le => bounds.push(excess.scaled(-1)?),
        Operator::Lt => bounds.push(excess.scaled(-1)?.offset(-1)?),
        Operator::Eq => bounds.extend([excess.scaled(-1)?, excess]),
        _ => return None,
    }
    Some(())
}

fn polynomial(expr: &Expr) -> Option<Polynomial> {
    let (operator, operands) = match expr {
        Expr::Int(value) => return Polynomial::default().offset(*value),
        Expr::Parameter(index) => return Some(Polynomial::term(1, &[Variable::Parameter(*index)])),
        Expr::Counter(_) => return None,
        Expr::Apply(operator, operands) => (operator, operands),
    };
    let mut operands = operands.iter().map(polynomial);
    let first = operands.next()??;
    match operator {
        Operator::Negate => first.scaled(-1),
        Operator::Add => operands.try_fold(first, |sum, term| sum.plus(1, &term?)),
        Operator::Sub => operands.try_fold(first, |sum, term| sum.plus(-1, &term?)),
        Operator::Mul => operands.try_fold(first, |product, factor| product.times(&factor?)),
        _ => None,
    }
}

/// For each array that is written, what it must not overlap.
fn overlaps(words: &NestWords<'_>, plan: &Plan) -> Vec<String> {
    let mut apart: IndexMap<usize, IndexSet<String>> = IndexMap::new();
    for &(a, b) in &plan.check.disjoint {
        let (written, other) = if words.nest.arrays[a].is_written() { (a, b) } else { (b, a) };
        apart.entry(written).or_default().insert(quoted(words.array(other)));
    }
    for &(load, array) in &plan.check.watched {
        apart.entry(array).or_default().insert(quoted(words.words.value(load.into())));
    }
    if apart.len() > MAX_WRITTEN {
        let written = enumerate(apart.keys().map(|&array| quoted(words.array(array))), "or");
        return vec![format!("nothing overlaps {written}")];
    }
    let phrase = |(written, others): (usize, IndexSet<String>)| {
        let (verb, conjunction) = match others.len() {
            1 => ("does not overlap", ""),
            2 => ("overlaps neither", "nor"),
            _ => ("overlaps none of", "or"),
        };
        format!("{} {verb} {}", quoted(words.array(written)), enumerate(others, conjunction))
    };
    apart.into_iter().map(phrase).collect()
}

/// What is tested of tables of rows.
fn rows(words: &NestWords<'_>, plan: &Plan) -> Vec<String> {
    let written = plan.check.rows.iter().filter(|&&array| words.nest.arrays[array].is_written());
    let written = enumerate(IndexSet::<_>::from_iter(written.map(|&array| quoted(words.array(array)))), "or");
    let lengths = words.nest.hoisted.probes.keys().map(|&key| quoted(words.words.value(key.into())));
    let lengths = enumerate(IndexSet::<_>::from_iter(lengths), "and");
    let apart = (!written.is_empty()).then(|| format!("no row of {written} overlaps another"));
    apart.into_iter().chain((!lengths.is_empty()).then(|| format!("all rows agree in {lengths}"))).collect()
}
