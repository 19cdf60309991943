//! How many of the random nests ran new code, for each idiom and each form of schedule.

use std::collections::BTreeMap;
use std::fmt;

use eqopt::report::Note;

use super::generator::{Idiom, Nest};

/// Each form has a name, and a piece of text by which a note's schedule or message gives it away.
const FORMS: [(&str, &str); 7] = [
    ("copies", "(copies "),
    ("held", "(held "),
    ("vector", "(vector "),
    ("pack", "(pack "),
    ("skewed", "skewed"),
    ("threads", "(threads "),
    ("wavefront", "(wavefront "),
];

/// What became of a nest whose results stayed the same.
pub struct Fate {
    /// Whether new loops passed their run-time test on some call.
    pub ran: bool,
    /// Whether eqopt left none of its loops alone. If it did, what ran may be a plain loop inside the idiom.
    pub is_whole: bool,
    forms: Vec<&'static str>,
}

impl Fate {
    pub fn new(ran: bool, notes: &[&Note]) -> Self {
        let applied = notes.iter().filter_map(|note| Some(format!("{} {}", note.schedule.as_ref()?, note.message)));
        let applied: String = applied.collect();
        let forms = FORMS.into_iter().filter(|(_, text)| applied.contains(text)).map(|(name, _)| name).collect();
        Self { ran, is_whole: notes.iter().all(|note| !note.missed), forms }
    }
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
    forms: BTreeMap<&'static str, Count>,
}

impl Count {
    fn add(&mut self, fate: &Fate) {
        self.nests += 1;
        self.ran += usize::from(fate.ran);
        self.ran_whole += usize::from(fate.ran && fate.is_whole);
    }
}

impl Tally {
    pub fn add(&mut self, nest: &Nest, fate: &Fate) {
        self.all.add(fate);
        if nest.idioms.is_empty() {
            self.plain.add(fate);
        }
        for &idiom in &nest.idioms {
            self.idioms.entry(idiom).or_default().add(fate);
        }
        for form in &fate.forms {
            self.forms.entry(form).or_default().add(fate);
        }
    }

    pub fn idle_forms(&self) -> Vec<&'static str> {
        let names = FORMS.into_iter().map(|(name, _)| name);
        names.filter(|name| self.forms.get(name).is_none_or(|count| count.ran == 0)).collect()
    }

    pub fn of(&self, idiom: Idiom) -> Count {
        self.idioms.get(&idiom).copied().unwrap_or_default()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{:12}{:>7}{:>15}{:>20}", "idiom", "nests", "new code ran", "for the whole nest")?;
        let idioms = self.idioms.iter().map(|(idiom, &count)| (idiom.name(), count));
        let forms = self.forms.iter().map(|(name, &count)| (format!("({name})"), count));
        for (name, count) in idioms.chain([("none".into(), self.plain), ("all".into(), self.all)]).chain(forms) {
            let [ran, whole] = [count.ran, count.ran_whole].map(|part| part * 100 / count.nests.max(1));
            writeln!(out, "{name:12}{:>7}{ran:>14}%{whole:>19}%", count.nests)?;
        }
        Ok(())
    }
}
