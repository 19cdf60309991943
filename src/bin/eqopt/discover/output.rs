//! The rule file: names, comments, and replacing it after each find.

use std::path::{Path, PathBuf};

use eqopt::scalar::Opcode;
use eqopt::{Error, RuleSet};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::confirm::Proved;
use super::draft::Draft;
use super::harvest::Cone;
use super::measure::{Function, Gain};
use super::term::{Form, Term};
use crate::files::{self, Pending};

/// The most operations of a left side that a name mentions.
const NAME_LENGTH: usize = 3;

pub struct RuleFile {
    path: PathBuf,
    /// The names of the shipped, the loaded and the new rules.
    taken: FxHashSet<String>,
    /// Each with its comment, by falling gain.
    rules: Vec<(f64, String)>,
}

impl RuleFile {
    /// Fails now if `path` cannot be written.
    pub fn new(path: &Path, loaded: &RuleSet) -> Result<Self, Error> {
        Pending::new(path, Vec::new())?;
        let taken = RuleSet::shipped()?.iter().chain(loaded.iter()).map(|rule| rule.name().to_owned()).collect();
        Ok(Self { path: path.to_owned(), taken, rules: Vec::new() })
    }

    pub fn count(&self) -> usize {
        self.rules.len()
    }

    /// A name that is still free, such as `select-eq-umin-to-umin`.
    pub fn name_for(&self, draft: &Draft) -> String {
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

    /// Unless the output is a stream, the rule is on disk when this returns.
    pub fn add(&mut self, name: String, gain: f64, entry: String) -> Result<(), Error> {
        self.taken.insert(name);
        self.rules.insert(self.rules.partition_point(|&(other, _)| other >= gain), (gain, entry));
        if files::is_sink(&self.path) { Ok(()) } else { self.write("The search did not finish.") }
    }

    /// With no rule to write, an existing file stays as it is.
    pub fn finish(&self, extent: &str) -> Result<(), Error> {
        if self.rules.is_empty() && self.path.is_file() { Ok(()) } else { self.write(extent) }
    }

    fn write(&self, extent: &str) -> Result<(), Error> {
        let head = format!(
            "; Found by `eqopt discover`. {extent}\n\
             ; A gain is the cost that a rule saves on the inputs, beyond the loaded rules and those found before it.\n"
        );
        let text = self.rules.iter().fold(head, |text, (_, entry)| format!("{text}\n{entry}\n"));
        Pending::new(&self.path, text.into())?.commit()
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What goes above a rule. The user's names are escaped, so that they cannot end a line.
pub fn comment(proved: &Proved, gain: Gain, cone: &Cone, origin: &Function) -> String {
    let (function, file) = (origin.graph.name().escape_debug(), origin.file.escape_debug());
    let [functions, nodes, times] =
        [plural(gain.functions, "function"), plural(gain.nodes, "e-node"), plural(cone.count, "time")];
    let caveat =
        proved.unproved_width().map(|width| format!(" At {width} bits, where it was found, this form is only tested."));
    format!(
        "; Gains {:.2} in {functions}, for {nodes}. Seen {times}, as in `{function}` of {file}.\n; It is {}.{}\n",
        gain.cost,
        proved.coverage,
        caveat.unwrap_or_default()
    )
}
