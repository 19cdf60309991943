//! How many of the random nests ran new code, for each idiom.

use std::collections::BTreeMap;
use std::fmt;

use super::generator::{Idiom, Nest};

/// What became of a nest whose results stayed the same.
#[derive(Clone, Copy)]
pub struct Fate {
    /// Whether new loops passed their run-time test on some call.
    pub ran: bool,
    /// Whether eqopt left none of its loops alone. If it did, what ran may be a plain loop inside the idiom.
    pub is_whole: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub nests: usize,
    pub ran: usize,
    pub ran_whole: usize,
}

#[derive(Default)]
pub struct Tally {
    pub all: Count,
    plain: Count,
    idioms: BTreeMap<Idiom, Count>,
}

impl Count {
    fn add(&mut self, fate: Fate) {
        self.nests += 1;
        self.ran += usize::from(fate.ran);
        self.ran_whole += usize::from(fate.ran && fate.is_whole);
    }
}

impl Tally {
    pub fn add(&mut self, nest: &Nest, fate: Fate) {
        self.all.add(fate);
        if nest.idioms.is_empty() {
            self.plain.add(fate);
        }
        for &idiom in &nest.idioms {
            self.idioms.entry(idiom).or_default().add(fate);
        }
    }

    pub fn of(&self, idiom: Idiom) -> Count {
        self.idioms.get(&idiom).copied().unwrap_or_default()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{:12}{:>7}{:>15}{:>20}", "idiom", "nests", "new code ran", "for the whole nest")?;
        let idioms = self.idioms.iter().map(|(idiom, &count)| (idiom.name(), count));
        for (name, count) in idioms.chain([("none".into(), self.plain), ("all".into(), self.all)]) {
            let [ran, whole] = [count.ran, count.ran_whole].map(|part| part * 100 / count.nests.max(1));
            writeln!(out, "{name:12}{:>7}{ran:>14}%{whole:>19}%", count.nests)?;
        }
        Ok(())
    }
}
