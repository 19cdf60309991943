//! Looking for a cheaper form of one cone, which passes its tests.
//!
//! Take the cone `(add (or ?x 48) -48)`. Its values on some `examples` are the goal. We `enumerate` small forms of `?x`
//! and of constants near the cone's into a bank, with their values on the same inputs. The `last_step` works back from
//! the goal: if it is an entry `and` a constant, the constant has just the bits that some wanted value has, which makes
//! it -49. The [`Judge`] tests `(and ?x -49)` on all the examples. Where a form fails, the next bank gets that input.

mod enumerate;
mod examples;
mod last_step;

use crate::discover::harvest::Cone;
use crate::discover::terms::bank::{Bank, LANES};
use crate::discover::terms::eval::{Input, RuleInstance};
use crate::discover::terms::{Form, Term};
use crate::scalar::{Flags, Opcode, Priced, Prices, Type};
use enumerate::Grammar;
use examples::Examples;
use last_step::Goal;

/// How often the bank is built, each time with the examples on which the last one's forms went wrong.
const MAX_ROUNDS: usize = 3;
/// The most forms that are tested in a round.
const MAX_OFFERS: usize = 200;
/// The least gain that is worth a rule, as a share of the price of an addition.
const MIN_GAIN: f64 = 0.3;
/// What a form must gain further, in the same unit, for each instruction that it has more than the cone.
const MIN_GAIN_TO_GROW: f64 = 0.5;
/// Costs that are this close count as equal.
const ROUNDING: f64 = 1e-6;

pub struct Synthesizer<'a> {
    cone: &'a Cone,
    prices: &'a Prices,
    examples: Examples,
    /// Forms that passed the tests, and still did not do.
    refused: Vec<Term>,
    /// How many forms have been computed.
    work: usize,
    /// The cone's operations and the free values, each with what it costs to keep it.
    given: Vec<(&'a Term, f64)>,
    /// The price of an addition.
    step: f64,
}

/// Takes the forms that agree with a cone on the lanes of a bank, and keeps the best that passes all tests.
struct Judge<'a> {
    synthesizer: &'a Synthesizer<'a>,
    /// Only a form that costs less is of interest.
    limit: f64,
    best: Option<(f64, Term)>,
    offers: usize,
    /// The examples on which forms went wrong.
    telling: Vec<usize>,
}

fn price(prices: &Prices, term: &Term) -> f64 {
    let Form::Op { opcode, flags, .. } = term.form else { return 0.0 };
    let number = |index: usize| Some(term.operands[index].ty.literal(term.operands[index].as_number()?));
    prices.of(&Priced::new(opcode, flags, term.ty.in_llvm(), term.operands[0].ty.in_llvm(), number))
}

impl<'a> Synthesizer<'a> {
    pub fn new(cone: &'a Cone, prices: &'a Prices) -> Self {
        let mut given: Vec<_> = cone.term.operations().into_iter().map(|part| (part, price(prices, part))).collect();
        for part in cone.free.iter().flat_map(Term::operations) {
            match given.iter_mut().find(|(known, _)| known.resembles(part)) {
                Some((_, price)) => *price = 0.0,
                None => given.push((part, 0.0)),
            }
        }
        let step = prices.of(&Priced::new(Opcode::Add, Flags::NSW, Type::I32, Type::I32, |_| None));
        Self {
            cone,
            prices,
            examples: Examples::new(&cone.term, cone.defined),
            refused: Vec::new(),
            work: 0,
            given,
            step,
        }
    }

    /// From now on a form must give `wanted` on `input`.
    pub fn add_example(&mut self, input: Input, wanted: u64) {
        self.examples.known.insert(0, (input, wanted));
    }

    /// Keeps `form` from being found again.
    pub fn refuse(&mut self, form: Term) {
        self.refused.push(form);
    }

    /// The work since the last call.
    pub fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.work)
    }

    /// The cheapest form that was found. It has no flags.
    pub fn run(&mut self) -> Option<Term> {
        for _ in 0..MAX_ROUNDS {
            let (Judge { best, telling, .. }, work) = self.round()?;
            self.work += work;
            if best.is_some() || telling.is_empty() {
                return best.map(|(_, term)| term);
            }
            for position in telling.into_iter().take(LANES / 3) {
                self.examples.known.swap(LANES - 1, position);
                self.examples.known[..LANES].rotate_right(1);
            }
        }
        None
    }

    fn round(&self) -> Option<(Judge<'_>, usize)> {
        let (term, known) = (&self.cone.term, &self.examples.known);
        let limit = self.paid(term).sum::<f64>() - MIN_GAIN * self.step;
        if known.is_empty() || limit <= 0.0 {
            return None;
        }
        let price = |operation: &Priced| self.prices.of(operation);
        let mut bank = Bank::new(limit, self.given.iter().map(|&(_, price)| price).collect(), &price);
        let variables = term.distinct(|part| matches!(part.form, Form::Variable(_)));
        for part in variables.into_iter().chain(self.given[1..].iter().map(|&(part, _)| part)) {
            // Without its flags a part has a value on more inputs, and so more uses.
            let plain = part.mapped(&|part| part.with_flags(Flags::empty(), Flags::empty()));
            let uses = self.given.iter().rev().fold(0, |uses, (given, _)| uses << 1 | u32::from(part.contains(given)));
            bank.give(plain.clone(), uses, |lane| RuleInstance::default().value(&plain, &known[lane % known.len()].0));
        }
        let grammar = Grammar::new(&mut bank, term);
        let goal = Goal { ty: term.ty, lanes: std::array::from_fn(|lane| known[lane % known.len()].1), cast: None };
        let mut judge = Judge { synthesizer: self, limit, best: None, offers: 0, telling: Vec::new() };
        goal.reach(&mut bank, &grammar, &mut judge);
        bank.limit = judge.limit;
        grammar.grow(&mut bank, 0.9 * self.step);
        goal.reach(&mut bank, &grammar, &mut judge);
        Some((judge, bank.work + bank.entries.len()))
    }

    /// The price of each operation in `term` that is not there anyway.
    fn paid(&self, term: &Term) -> impl Iterator<Item = f64> {
        let given = |part: &Term| self.given.iter().find(|(given, _)| given.resembles(part)).map(|&(_, price)| price);
        let prices =
            term.operations().into_iter().map(move |part| given(part).unwrap_or_else(|| price(self.prices, part)));
        prices.filter(|&price| price > 0.0)
    }

    fn cost(&self, term: &Term) -> f64 {
        let growth = self.paid(term).count().saturating_sub(self.paid(&self.cone.term).count());
        self.paid(term).sum::<f64>() + MIN_GAIN_TO_GROW * self.step * growth as f64
    }
}

impl Judge<'_> {
    fn examples(&self) -> &Examples {
        &self.synthesizer.examples
    }

    /// Of two forms at one cost the smaller wins, since it repeats less.
    fn offer(&mut self, term: Term) {
        let (synthesizer, cost) = (self.synthesizer, self.synthesizer.cost(&term));
        let is_better = |(least, best): &(f64, Term)| cost < least - ROUNDING || term.size() < best.size();
        if cost >= self.limit || !self.best.as_ref().is_none_or(is_better) || synthesizer.refused.contains(&term) {
            return;
        }
        self.offers += 1;
        match synthesizer.examples.counterexample(&term) {
            Some(position) if position >= LANES && !self.telling.contains(&position) => self.telling.push(position),
            None if !synthesizer.examples.lets_poison_through(&term) => {
                (self.limit, self.best) = (cost + ROUNDING, Some((cost, term)));
            }
            _ => {}
        }
        if self.offers >= MAX_OFFERS {
            self.limit = 0.0;
        }
    }
}
