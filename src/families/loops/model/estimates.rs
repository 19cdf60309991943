//! Typical values of a nest's counters. They steer guesses and prices, and never decide what is legal.

use crate::analysis::recurrence::CountedLoops;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

pub struct Estimates {
    /// What stands for a parameter.
    pub assumed_extent: f64,
    /// By loop: its trip count, and its counter halfway.
    pub trips: Vec<f64>,
    middles: Vec<f64>,
}

impl Estimates {
    pub fn new(loops: &CountedLoops, assumed_extent: f64) -> Self {
        let mut estimates = Self { assumed_extent, trips: Vec::new(), middles: Vec::new() };
        for own in loops.iter() {
            let guess = own.room().map(|room| estimates.of(&room) / own.descent as f64 + 1.0);
            let guess = guess.filter(|&trips| trips > 1.0).unwrap_or(assumed_extent);
            let trips = own.constant_trips.map_or(guess, |trips| trips as f64).max(1.0);
            estimates.middles.push(estimates.of(&own.lower) + (trips - 1.0) / 2.0);
            estimates.trips.push(trips);
        }
        estimates
    }

    pub fn of(&self, form: &Polynomial) -> f64 {
        form.evaluate(|variable| match variable {
            Variable::Parameter(_) => self.assumed_extent,
            Variable::Counter(level) => self.middles[level],
        })
    }
}
