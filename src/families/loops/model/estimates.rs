//! Typical values of a nest's counters. They steer guesses and prices, and never decide what is legal.

use crate::analysis::recurrence::CountedLoops;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

pub struct Estimates {
    /// What stands for a parameter.
    pub assumed_extent: f64,
    /// By loop: its trip count, and its counter halfway.
    pub trips: Vec<f64>,
    middles: Vec<f64>,
    /// The parameters that bound a loop.
    extents: Vec<usize>,
}

impl Estimates {
    pub fn new(loops: &CountedLoops, assumed_extent: f64) -> Self {
        let extents = loops.iter().flat_map(|own| own.bounds()).flat_map(Polynomial::parameters).collect();
        let mut estimates = Self { assumed_extent, trips: Vec::new(), middles: Vec::new(), extents };
        for own in loops.iter() {
            let guess = own.room().map(|room| estimates.of(&room) / own.descent as f64 + 1.0);
            let guess = guess.filter(|&trips| trips > 1.0).unwrap_or(assumed_extent);
            let trips = own.constant_trips.map_or(guess, |trips| trips as f64).max(1.0);
            estimates.middles.push(estimates.of(&own.lower) + (trips - 1.0) / 2.0);
            estimates.trips.push(trips);
        }
        estimates
    }

    /// What a subscript subtracts is small, like a padding or a Fortran array's lower bound, unless it bounds a loop.
    pub fn of_subscript(&self, form: &Polynomial) -> f64 {
        let is_offset =
            |index| !self.extents.contains(&index) && form.cofactor(&[Variable::Parameter(index)]).constant_term() < 0;
        form.evaluate(|variable| match variable {
            Variable::Parameter(index) if is_offset(index) => 1.0,
            _ => self.value(variable),
        })
    }

    pub fn of(&self, form: &Polynomial) -> f64 {
        form.evaluate(|variable| self.value(variable))
    }

    fn value(&self, variable: Variable) -> f64 {
        match variable {
            Variable::Parameter(_) => self.assumed_extent,
            Variable::Counter(level) => self.middles[level],
        }
    }
}
