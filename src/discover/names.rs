//! Naming new rules.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::draft::Draft;
use super::terms::{Form, Term};
use crate::scalar::Opcode;
use crate::{Error, RuleSet};

/// The most operations of a left side that a name mentions.
const NAME_LENGTH: usize = 3;

pub struct RuleNames {
    /// Those of the shipped, the known and the new rules, which can then all be loaded together.
    taken: FxHashSet<String>,
}

impl RuleNames {
    pub fn new(known: &RuleSet) -> Result<Self, Error> {
        Ok(Self { taken: RuleSet::shipped()?.iter().chain(known.iter()).map(|rule| rule.name().to_owned()).collect() })
    }

    pub fn take(&mut self, name: &str) {
        self.taken.insert(name.to_owned());
    }

    /// A name that is still free, such as `select-eq-umin-to-umin`.
    pub fn propose(&self, draft: &Draft) -> String {
        let word = |term: &Term| match term.form {
            Form::Op { opcode: Opcode::Gep, .. } if !term.is_constant() => "gep".to_owned(),
            Form::Op { opcode, .. } if !term.is_constant() => opcode.to_string().replace("icmp ", "").replace('.', "-"),
            Form::Variable(_) => "operand".to_owned(),
            _ => "constant".to_owned(),
        };
        let words: IndexSet<_> = draft.left.operations().into_iter().map(word).collect();
        let stem =
            format!("{}-to-{}", Vec::from_iter(words.into_iter().take(NAME_LENGTH)).join("-"), word(&draft.right));
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        [stem.clone()].into_iter().chain(numbered).find(|name| !self.taken.contains(name)).unwrap_or(stem)
    }
}
