//! A nest in isl's notation. Parameter `n` is `pn`, statement `n` is `Sn`, and counter `n` is `in`.

use std::collections::BTreeSet;

use super::nest::{Nest, Scope};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

pub fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().collect::<Vec<_>>().join(separator)
}

pub fn all(constraints: impl IntoIterator<Item = String>) -> String {
    join(["true".to_owned()].into_iter().chain(constraints), " and ")
}

pub fn affine(form: &Polynomial) -> String {
    let term = |(monomial, coefficient): (&[Variable], i64)| match monomial {
        [] => format!(" + {coefficient}"),
        [Variable::Parameter(index)] => format!(" + {coefficient}*p{index}"),
        [Variable::Counter(level)] => format!(" + {coefficient}*i{level}"),
        // Not affine: isl refuses this, and the nest is left alone.
        _ => " + ?".to_owned(),
    };
    format!("(0{})", form.terms().map(term).collect::<String>().replace("+ -", "- "))
}

pub fn counters(nest: &Nest, scope: Scope) -> String {
    join(nest.path(scope).iter().map(|level| format!("i{level}")), ", ")
}

pub fn instance(nest: &Nest, statement: usize) -> String {
    format!("S{statement}[{}]", counters(nest, nest.statements[statement].scope))
}

/// The constraints on the counters of `scope`; with `through_exit`, where its innermost test is evaluated.
pub fn domain(nest: &Nest, scope: Scope, through_exit: bool) -> String {
    all(nest.path(scope).iter().map(|&index| {
        let level = &nest.levels[index];
        let (lower, test) = (affine(&level.lower), affine(&level.test));
        if through_exit && Some(index) == scope {
            let slope = affine(&level.test.slope(index));
            format!("i{index} >= {lower} and (i{index} = {lower} or {test} >= {slope})")
        } else {
            format!("i{index} >= {lower} and {test} >= 0")
        }
    }))
}

/// The parameters that bounds, subscripts and assumptions mention.
pub fn parameters(nest: &Nest) -> BTreeSet<usize> {
    let bounds = nest.levels.iter().flat_map(|level| [&level.lower, &level.test]);
    let accesses = nest.statements.iter().flat_map(|statement| statement.accesses.values());
    let forms = bounds
        .chain(accesses.map(|access| &access.address.value))
        .chain(nest.assumptions.iter().map(|assumption| &assumption.value));
    let variables = forms.flat_map(Polynomial::terms).flat_map(|(monomial, _)| monomial);
    variables
        .filter_map(|&variable| if let Variable::Parameter(index) = variable { Some(index) } else { None })
        .collect()
}
