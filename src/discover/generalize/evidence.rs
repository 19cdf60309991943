//! Trying a general rule at many widths and constants, to see where it holds.

use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::formulas::Formulas;
use crate::discover::draft::Draft;
use crate::discover::terms::eval::{RuleInstance, Widths};
use crate::discover::terms::testing::{Outcome, RuleTest, draw, relative};
use crate::discover::terms::{Form, Term, ValueType, mask};

const WIDTHS: [u32; 14] = [2, 3, 4, 5, 6, 7, 8, 11, 16, 24, 32, 33, 47, 64];
/// The widest type of an instance is drawn from these. Narrow ones can be tested almost in full.
const TOPS: [u32; 16] = [2, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 8, 8, 16, 32, 64];
const WIDE_TOPS: [u32; 8] = [11, 16, 24, 32, 33, 47, 64, 64];
/// How many wide instances are drawn, and how many of them kept, to check a guard that was learnt on narrow ones.
const WIDE_DRAWS: usize = 20_000;
const WIDE_INSTANCES: usize = 500;
/// How many ways to tie a symbol to the others are drawn from.
const MAX_DEFINITIONS: usize = 12;
/// The tests for each instance.
const TESTS: usize = 256;

/// Draws instances. Many obey relations that hold where the rule was found, since chance would seldom meet those.
pub struct InstanceSampler {
    random: Rng,
    /// The types whose widths vary, narrowest first.
    open: Vec<ValueType>,
    /// Each symbol's index, type and definitions.
    symbols: Vec<(usize, ValueType, Vec<Term>)>,
}

impl InstanceSampler {
    pub fn new(open: Vec<ValueType>, formulas: &Formulas) -> Self {
        let symbol = |symbol: &Term| match symbol.form {
            Form::Symbol(index) => {
                Some((index, symbol.ty, formulas.definitions(symbol).take(MAX_DEFINITIONS).collect()))
            }
            _ => None,
        };
        Self { random: Rng::with_seed(3), open, symbols: formulas.symbols().iter().filter_map(symbol).collect() }
    }

    pub fn fresh(&mut self) -> RuleInstance {
        self.draw(&TOPS)
    }

    /// Distinct wide instances that `draft` admits: drawn anew, or near others, the first of which is `found`.
    pub fn wide(&mut self, draft: &Draft, found: RuleInstance) -> Vec<RuleInstance> {
        let mut admitted = IndexSet::from([found]);
        for _ in 0..if self.symbols.is_empty() { WIDE_INSTANCES } else { WIDE_DRAWS } {
            let known = admitted[self.random.usize(..admitted.len())];
            let instance = if self.random.bool() { self.draw(&WIDE_TOPS) } else { self.near(known) };
            if admitted.len() == WIDE_INSTANCES {
                break;
            } else if draft.admits(&instance) {
                admitted.insert(instance);
            }
        }
        admitted.into_iter().collect()
    }

    fn draw(&mut self, tops: &[u32]) -> RuleInstance {
        let top = tops[self.random.usize(..tops.len())];
        let below = WIDTHS.into_iter().take_while(|&width| width < top);
        let mut chosen = self.random.choose_multiple(below, self.open.len().saturating_sub(1));
        chosen.sort_unstable();
        chosen.push(top);
        let mut widths = Widths::default();
        if chosen.len() >= self.open.len() {
            for (&ty, width) in self.open.iter().zip(chosen) {
                widths = widths.with(ty, width);
            }
        }
        let mut instance = RuleInstance { widths, ..RuleInstance::default() };
        for &(index, ty, _) in &self.symbols {
            let width = widths.of(ty);
            instance.symbols[index] = match self.random.u8(..3) {
                0 => self.random.u64(..u64::from(width)),
                1 => self.random.u64(..) & mask(width),
                _ => draw(&mut self.random, width, &[]),
            };
        }
        self.tied(instance)
    }

    /// With one symbol changed a little, which often crosses the edge of where a rule holds.
    pub fn near(&mut self, mut instance: RuleInstance) -> RuleInstance {
        if let Some(&(index, ty, _)) = self.random.choice(&self.symbols) {
            let (width, old) = (instance.widths.of(ty), instance.symbols[index]);
            let new = if self.random.bool() {
                relative(&mut self.random, old)
            } else {
                draw(&mut self.random, width, &[old])
            };
            instance.symbols[index] = new & mask(width);
        }
        self.tied(instance)
    }

    fn tied(&mut self, mut instance: RuleInstance) -> RuleInstance {
        for _ in 0..self.random.usize(..=self.symbols.len()) {
            let (index, _, definitions) = &self.symbols[self.random.usize(..self.symbols.len())];
            let simplest = self.random.usize(..definitions.len());
            let value = instance.constant(&definitions[self.random.usize(..=simplest)]);
            instance.symbols[*index] = value.unwrap_or(instance.symbols[*index]);
        }
        instance
    }

    /// Whether passing the tests says much. Wide types hide faults, and much holds by accident in the narrowest ones
    /// and for the constant 0.
    pub fn is_telling(&self, instance: &RuleInstance) -> bool {
        self.open.last().is_none_or(|&ty| (4..=8).contains(&instance.widths.of(ty)))
            && self.symbols.iter().all(|&(index, ..)| instance.symbols[index] != 0)
    }
}

#[derive(Default)]
pub struct Evidence {
    pub holding: Vec<RuleInstance>,
    pub failing: Vec<RuleInstance>,
    seen: FxHashSet<RuleInstance>,
}

impl Evidence {
    /// Tests `instances`, and then the neighbours of those that pass.
    pub fn gather(test: &RuleTest<'_>, instances: &[RuleInstance], sampler: &mut InstanceSampler) -> Self {
        let mut evidence = Self::default();
        for &instance in instances {
            evidence.test(test, instance);
        }
        for _ in 0..instances.len() / 2 {
            if let Some(&holding) = sampler.random.choice(&evidence.holding) {
                evidence.test(test, sampler.near(holding));
            }
        }
        if evidence.holding.iter().any(|instance| sampler.is_telling(instance)) {
            evidence.holding.retain(|instance| sampler.is_telling(instance));
        }
        sampler.random.shuffle(&mut evidence.holding);
        evidence
    }

    /// Takes note of a failing instance, and of the neighbours that fail too.
    pub fn refute(&mut self, test: &RuleTest<'_>, instance: RuleInstance, sampler: &mut InstanceSampler) {
        self.holding.retain(|holding| *holding != instance);
        let neighbours = (0..64).map(|_| sampler.near(instance));
        let failing = neighbours.filter(|neighbour| test.run(neighbour, TESTS) == Outcome::Fails);
        self.failing.splice(..0, failing.take(8).chain([instance]));
    }

    fn test(&mut self, test: &RuleTest<'_>, instance: RuleInstance) {
        if !self.seen.insert(instance) {
            return;
        }
        match test.run(&instance, TESTS) {
            Outcome::Holds => self.holding.push(instance),
            Outcome::Fails => self.failing.push(instance),
            Outcome::Moot => {}
        }
    }
}
