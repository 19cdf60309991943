//! The bounds of one new loop: from inequalities on its counter to its first and last value.

use super::code::Bound;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::poly::inequalities::{System, irredundant};

/// Which end of a loop a form bounds: the sign of the counter in it.
pub const LOWER: i64 = 1;
pub const UPPER: i64 = -1;

/// Forms of which at least one is not negative. All bound the same end of a loop.
pub type Clause = Vec<Polynomial>;

pub struct Bounds {
    pub counter: usize,
    /// Forms that are not negative in any iteration. One without the counter is a test around the loop.
    pub forms: Vec<Polynomial>,
    /// The other bounds, each with its end.
    loose: Vec<(i64, Bound)>,
}

impl Bounds {
    /// Bounds that admit only counters that satisfy `clauses`, and among those all that lie in one of `shadows`.
    pub fn new(counter: usize, known: &System, clauses: &[Clause], shadows: &[Vec<Polynomial>]) -> Option<Self> {
        let mut bounds = Self { counter, forms: Vec::new(), loose: Vec::new() };
        for clause in clauses {
            match &clause[..] {
                [form] => bounds.forms.push(form.clone()),
                _ => bounds.add_hull(bounds.side(clause.first()?), clause.iter().map(std::slice::from_ref))?,
            }
        }
        let inside = known.with(&bounds.forms);
        let systems: Vec<_> = shadows.iter().map(|shadow| inside.with(shadow)).collect();
        for form in shadows.iter().flatten() {
            let holds_in = |(shadow, system): (&Vec<_>, &System)| shadow.contains(form) || system.implies(form);
            if !bounds.forms.contains(form) && shadows.iter().zip(&systems).all(holds_in) {
                bounds.forms.push(form.clone());
            }
        }
        // Tests go first, since a loop that is empty anyway needs none.
        bounds.forms.sort_by_key(|form| form.counters().any(|own| own == counter));
        bounds.forms = irredundant(known, bounds.forms);
        let inside = known.with(&bounds.forms);
        for side in [LOWER, UPPER] {
            let own = |shadow: &Vec<Polynomial>| {
                Vec::from_iter(shadow.iter().filter(|form| bounds.side(form) == side && !inside.implies(form)).cloned())
            };
            let own: Vec<_> = shadows.iter().map(own).collect();
            if !own.iter().any(Vec::is_empty) {
                bounds.add_hull(side, own.iter().map(Vec::as_slice))?;
            }
        }
        Some(bounds)
    }

    /// [`LOWER`], [`UPPER`], or 0 for a form without the counter.
    pub fn side(&self, form: &Polynomial) -> i64 {
        form.slope(self.counter).as_constant().map_or(0, i64::signum)
    }

    pub fn tests(&self) -> Vec<Polynomial> {
        self.forms.iter().filter(|form| self.side(form) == 0).cloned().collect()
    }

    /// The first or last value of the counter.
    pub fn end(&self, side: i64) -> Option<Bound> {
        let exact = self.forms.iter().filter(|form| self.side(form) == side).map(|form| self.solve(form));
        let loose = self.loose.iter().filter(|(own, _)| *own == side).map(|(_, end)| Some(end.clone()));
        let ends: Vec<_> = exact.chain(loose).collect::<Option<_>>()?;
        (!ends.is_empty()).then(|| tightest(side, ends))
    }

    /// A first value, such that `count` values from it cover the loop.
    pub fn start_of_at_most(&self, count: i64, known: &System, hint: Option<&Polynomial>) -> Option<Polynomial> {
        let (counter, inside) = (Polynomial::counter(self.counter), known.with(&self.forms));
        let is_unit = |form: &&Polynomial| form.slope(self.counter).as_constant() == Some(1);
        let is_short = |form: &&Polynomial| {
            let room = Polynomial::constant(count - 1).plus(-1, form);
            room.is_some_and(|room| inside.implies(&room))
        };
        counter.plus(-1, hint.into_iter().chain(&self.forms).filter(is_unit).find(is_short)?)
    }

    /// The loosest of several ends, each of which is the tightest of some forms.
    fn add_hull<'f>(&mut self, side: i64, parts: impl Iterator<Item = &'f [Polynomial]>) -> Option<()> {
        let end = |forms: &[Polynomial]| {
            Some(tightest(side, forms.iter().map(|form| self.solve(form)).collect::<Option<_>>()?))
        };
        let hull = tightest(-side, parts.map(end).collect::<Option<_>>()?);
        self.loose.push((side, hull));
        Some(())
    }

    /// The counter's last value, going towards the end that `form` bounds, at which that is not negative.
    fn solve(&self, form: &Polynomial) -> Option<Bound> {
        let (slope, rest) = (form.slope(self.counter).as_constant()?, form.without(self.counter));
        let dividend = if slope > 0 { rest.scaled(-1)?.offset(slope - 1)? } else { rest };
        Some(Bound::Quotient(dividend, slope.abs()))
    }
}

fn tightest(side: i64, ends: Vec<Bound>) -> Bound {
    if side == LOWER { Bound::Greatest(ends) } else { Bound::Least(ends) }
}
