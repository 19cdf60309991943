//! What LLVM leaves open: the bits of a NaN, the sign of a zero under `nsz`, and whether `fmuladd` fuses.
//!
//! A replacement must be right whatever it chooses, so the solver chooses for it. The original needs only some choice
//! that matches, which would take a quantifier. Its choices are few, so they are written out instead.

use super::value::Data;
use crate::smt::term::{Bits, Bool, Class, Float, FloatFormat, Terms};

/// Who settles a choice.
pub enum Chooser {
    /// The solver, in search of a counterexample.
    Solver,
    /// The caller, who goes through every combination.
    Each(Odometer),
    /// Nobody: the first option is taken, as the constant folder does.
    First,
}

/// Counts through the combinations of choices. Each digit has its number of options beside it.
#[derive(Default)]
pub struct Odometer {
    digits: Vec<(usize, usize)>,
    position: usize,
}

pub struct Choices<'t> {
    terms: &'t Terms,
    pub chooser: Chooser,
    /// The result that [`Chooser::Each`] tries to match. Of all NaNs, only this one can help it.
    pub wanted: Option<Data<'t>>,
    /// What [`Chooser::First`] takes while these last.
    pub truths: Vec<Bool<'t>>,
}

impl Odometer {
    pub fn choose(&mut self, options: usize) -> usize {
        if self.position == self.digits.len() {
            self.digits.push((0, options));
        }
        self.position += 1;
        self.digits[self.position - 1].0
    }

    /// Moves to the next combination, if there is one.
    pub fn advance(&mut self) -> bool {
        self.position = 0;
        while let Some((digit, options)) = self.digits.pop() {
            if digit + 1 < options {
                self.digits.push((digit + 1, options));
                return true;
            }
        }
        false
    }
}

impl<'t> Choices<'t> {
    pub(super) fn new(terms: &'t Terms) -> Self {
        Self { terms, chooser: Chooser::Solver, wanted: None, truths: Vec::new() }
    }

    pub fn some_truth(&mut self) -> Bool<'t> {
        match &mut self.chooser {
            Chooser::Solver => self.terms.unknown_bool(),
            Chooser::Each(odometer) => self.terms.truth(odometer.choose(2) == 1),
            Chooser::First => self.truths.pop().unwrap_or(self.terms.truth(false)),
        }
    }

    pub(super) fn some_nan(&mut self, format: FloatFormat) -> Bits<'t> {
        let bits = if matches!(self.chooser, Chooser::Solver) {
            self.terms.unknown_bits(format.width())
        } else {
            let wanted = match self.wanted {
                Some(Data::Float(float)) => Some(float.nan_bits),
                other => other.and_then(Data::bits),
            };
            wanted.filter(|bits| bits.width() == format.width()).unwrap_or(self.terms.number(0, format.width()))
        };
        Float::from_bits(bits, format).is(Class::NaN).ite(bits, bits.number(format.quiet_nan()))
    }
}
