//! Systems of affine inequalities over the integers, solved by Fourier–Motzkin elimination.
//!
//! To remove `j` from `0 <= j`, `j < i` and `i <= 4t + 3`, each lower bound of `j` is paired with each upper one,
//! which leaves `1 <= i <= 4t + 3`. Removing `i` leaves `4t + 2 >= 0`, and over the integers that is `t >= 0`.
//!
//! The result may have points that the system lacks, but never lacks one that it has. So "empty" and "implied" are
//! proofs, and their opposites only mean "not shown". That is enough for searching schedules and generating loops, which
//! ask thousands of small questions, and it answers each some fifty times as fast as isl.

use smallvec::SmallVec;

use super::affine::Affine;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

/// An inequality past one of these limits is dropped, which can only add points.
const MAX_ROWS: usize = 128;
const MAX_COEFFICIENT: u64 = 1 << 24;

/// `constant + coefficients · variables >= 0`, with no factor common to the coefficients.
#[derive(Clone)]
struct Row {
    constant: i64,
    coefficients: SmallVec<[i64; 16]>,
}

/// The points at which some forms are not negative.
#[derive(Clone, Default)]
pub struct System {
    variables: Vec<Variable>,
    /// No two are parallel.
    rows: Vec<Row>,
    is_contradictory: bool,
}

/// The form that is not negative exactly where `form` is negative.
pub fn negated(form: &Polynomial) -> Option<Polynomial> {
    form.scaled(-1)?.offset(-1)
}

/// The two forms that are not negative exactly where `form` is zero.
pub fn equation(form: Option<Polynomial>) -> [Option<Polynomial>; 2] {
    [form.as_ref().and_then(|form| form.scaled(-1)), form]
}

/// Drops each form that follows from the others and from what is known, the earlier ones first.
pub fn irredundant(known: &System, mut forms: Vec<Polynomial>) -> Vec<Polynomial> {
    let mut index = 0;
    while index < forms.len() {
        let form = forms.remove(index);
        if !known.with(&forms).implies(&form) {
            forms.insert(index, form);
            index += 1;
        }
    }
    forms
}

impl System {
    /// The points at which `forms` are not negative either. A form that is not affine says nothing.
    pub fn with<'a>(&self, forms: impl IntoIterator<Item = &'a Polynomial>) -> Self {
        let mut system = self.clone();
        for form in forms.into_iter().filter(|form| form.is_affine()) {
            let constant = form.terms().next().filter(|(monomial, _)| monomial.is_empty()).map_or(0, |term| term.1);
            system.add(constant, form.terms().filter_map(|(monomial, factor)| Some((*monomial.first()?, factor))));
        }
        system
    }

    /// Keeps the points at which `form` is not negative. One with huge numbers says nothing.
    pub fn require(&mut self, form: &Affine) {
        if let Ok(constant) = i64::try_from(form.constant())
            && form.terms().all(|(_, factor)| factor.unsigned_abs() <= MAX_COEFFICIENT.into())
        {
            self.add(constant, form.terms().map(|(variable, factor)| (variable, factor as i64)));
        }
    }

    /// The shadow on the variables that are not hidden.
    pub fn without(mut self, is_hidden: impl Fn(Variable) -> bool) -> Self {
        let mut columns: Vec<_> = (0..self.variables.len()).filter(|&at| is_hidden(self.variables[at])).collect();
        while !self.is_contradictory && !self.rows.is_empty() {
            let Some(next) = (0..columns.len()).min_by_key(|&index| self.difficulty(columns[index])) else { break };
            self.eliminate(columns.swap_remove(next));
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.clone().without(|_| true).is_contradictory
    }

    pub fn implies(&self, form: &Polynomial) -> bool {
        negated(form).is_some_and(|opposite| self.with([&opposite]).without(|_| true).is_contradictory)
    }

    pub fn forms(&self) -> Vec<Polynomial> {
        let form = |row: &Row| {
            let mut terms = self.variables.iter().zip(&row.coefficients).filter(|&(_, &factor)| factor != 0);
            terms.try_fold(Polynomial::default().offset(row.constant)?, |sum, (&variable, &factor)| {
                sum.plus(factor, &Polynomial::term(1, &[variable]))
            })
        };
        if self.is_contradictory { vec![Polynomial::constant(-1)] } else { self.rows.iter().filter_map(form).collect() }
    }

    fn add(&mut self, constant: i64, terms: impl Iterator<Item = (Variable, i64)>) {
        let mut row = Row { constant, coefficients: SmallVec::from_elem(0, self.variables.len()) };
        for (variable, factor) in terms {
            if let Some(column) = self.variables.iter().position(|&known| known == variable) {
                row.coefficients[column] = factor;
                continue;
            }
            self.variables.push(variable);
            for other in &mut self.rows {
                other.coefficients.push(0);
            }
            row.coefficients.push(factor);
        }
        self.insert(row);
    }

    fn insert(&mut self, mut row: Row) {
        match row.coefficients.iter().fold(0, |divisor, &factor| num_integer::gcd(divisor, factor)) {
            0 => return self.is_contradictory |= row.constant < 0,
            1 => {}
            divisor => {
                for factor in &mut row.coefficients {
                    *factor /= divisor;
                }
                row.constant = row.constant.div_euclid(divisor);
            }
        }
        if row.coefficients.iter().any(|factor| factor.unsigned_abs() > MAX_COEFFICIENT) {
            return;
        }
        self.is_contradictory |= self.rows.iter().any(|other| other.slack(&row).is_some_and(|slack| slack < 0));
        if let Some(parallel) = self.rows.iter_mut().find(|other| other.coefficients.iter().eq(&row.coefficients)) {
            parallel.constant = parallel.constant.min(row.constant);
        } else if self.rows.len() < MAX_ROWS {
            self.rows.push(row);
        }
    }

    /// Whether eliminating a column may add points, and how many rows it adds.
    fn difficulty(&self, column: usize) -> (bool, isize) {
        let (mut counts, mut is_steep) = ([0, 0], [false; 2]);
        for factor in self.rows.iter().map(|row| row.coefficients[column]).filter(|&factor| factor != 0) {
            counts[usize::from(factor > 0)] += 1;
            is_steep[usize::from(factor > 0)] |= factor.abs() > 1;
        }
        (is_steep == [true; 2], counts[0] * counts[1] - counts[0] - counts[1])
    }

    fn eliminate(&mut self, column: usize) {
        let bounds: Vec<_> = self.rows.extract_if(.., |row| row.coefficients[column] != 0).collect();
        let side = |sign| bounds.iter().filter(move |row| row.coefficients[column].signum() == sign);
        let pairs = || side(1).flat_map(|lower| side(-1).map(move |upper| (lower, upper)));
        // Where an equation gives the variable's value, the pairs that do not substitute it are redundant.
        let equation = pairs().find(|(lower, upper)| lower.coefficients[column] == 1 && lower.slack(upper) == Some(0));
        for (lower, upper) in pairs() {
            let is_needed =
                equation.is_none_or(|(above, below)| std::ptr::eq(lower, above) || std::ptr::eq(upper, below));
            if is_needed && let Some(row) = lower.cancel(upper, column) {
                self.insert(row);
            }
        }
    }
}

impl Row {
    /// The width of the band between this and a row that faces it.
    fn slack(&self, other: &Self) -> Option<i64> {
        let faces = self.coefficients.iter().zip(&other.coefficients).all(|(a, b)| *a == -b);
        faces.then(|| self.constant.saturating_add(other.constant))
    }

    /// The sum of multiples of a lower and an upper bound of a column, in which that column cancels.
    fn cancel(&self, upper: &Self, column: usize) -> Option<Self> {
        let (ours, theirs) = (-upper.coefficients[column], self.coefficients[column]);
        let constant = self.constant.checked_mul(ours)?.checked_add(upper.constant.checked_mul(theirs)?)?;
        let coefficients = self.coefficients.iter().zip(&upper.coefficients).map(|(a, b)| a * ours + b * theirs);
        Some(Self { constant, coefficients: coefficients.collect() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn form([constant, factors @ ..]: [i64; 4]) -> Polynomial {
        (0..3).fold(Polynomial::constant(constant), |sum, at| sum.plus(factors[at], &Polynomial::counter(at)).unwrap())
    }

    fn holds(forms: &[Polynomial], point: [i64; 3]) -> bool {
        let value = |variable| if let Variable::Counter(at) = variable { point[at] as f64 } else { 0.0 };
        forms.iter().all(|form| form.evaluate(value) >= 0.0)
    }

    #[test]
    fn bounds_are_rounded_to_integers() {
        // 0 <= j < i <= 4t + 3
        let triangle = System::default().with(&[[0, 0, 0, 1], [-1, 0, 1, -1], [3, 4, -1, 0]].map(form));
        assert!(triangle.implies(&form([0, 1, 0, 0])) && !triangle.implies(&form([-1, 1, 0, 0])));
        assert_eq!(triangle.without(|variable| variable != Variable::Counter(0)).forms(), [form([0, 1, 0, 0])]);
        // 2i = 2j + 1
        assert!(System::default().with(equation(Some(form([1, 0, -2, 2]))).iter().flatten()).is_empty());
    }

    proptest! {
        #[test]
        fn no_point_is_lost(rows in prop::collection::vec(prop::array::uniform4(-4..5i64), 1..7), equal: bool, hidden in 0..8u8) {
            let mut forms: Vec<_> = rows.into_iter().map(form).collect();
            forms.extend(forms[0].scaled(-1).filter(|_| equal));
            let system = System::default().with(&forms);
            let shadow = system.clone().without(|variable| matches!(variable, Variable::Counter(at) if hidden >> at & 1 == 1));
            let (shadow, is_empty) = (shadow.forms(), system.is_empty());
            prop_assert!(shadow.iter().flat_map(Polynomial::counters).all(|at| hidden >> at & 1 == 0));
            for point in (0..729).map(|index| [index / 81 - 4, index / 9 % 9 - 4, index % 9 - 4]) {
                prop_assert!(!holds(&forms, point) || holds(&shadow, point) && !is_empty);
            }
        }
    }
}
