//! What a discovery has found, as data and as the text of a rule file.

use std::fmt;

use super::pair::Pair;
use crate::prove::Coverage;

/// The rules that a [`Discovery`](super::Discovery) has found, and how far it got.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// By falling gain.
    pub rules: Vec<FoundRule>,
    /// The proved rules that were not kept, each as its text and the reason.
    pub rejected: Vec<(String, Objection)>,
    /// How many different expressions the modules have.
    pub expressions: usize,
    /// How many of those are done with.
    pub examined: usize,
    /// The steps spent.
    pub steps: u64,
    /// Why the run ended, if it has.
    pub ending: Option<Ending>,
}

/// Why a rule is not kept, though it is proved and lowers the cost of the searched functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objection {
    /// It adds more e-nodes than its gain is worth.
    Growth,
    /// `llc` makes more instructions of its own example, or of the searched functions. Where functions are held out, it
    /// must make fewer.
    MachineCode,
    /// The functions that were held out get a higher cost or more instructions. A rule that reuses a value cannot be judged
    /// alone, and so must save instructions there.
    HeldOut,
}

/// Why a discovery ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It examined every expression.
    Finished,
    /// Its steps or its time ran out.
    OutOfBudget,
    /// [`Limits::stop`](super::Limits::stop) was set.
    Interrupted,
}

/// A proved rule that makes some of the modules' functions cheaper. Its `Display` is its text under a comment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoundRule {
    /// No shipped, known or other found rule has it.
    pub name: String,
    /// For [`RuleSet::add_text`](crate::RuleSet::add_text).
    pub text: String,
    /// What it saves on the searched functions, beyond the known rules and those found before it.
    pub gain: Gain,
    /// The same on the functions that were held out.
    pub held_out: Gain,
    /// The expression that led to it.
    pub pair: Pair,
    /// How far it is proved.
    pub coverage: Coverage,
    /// The width at which it was found, if the proof ends below that. There it has only passed tests.
    pub unproved_width: Option<u32>,
    /// How often the modules have the expression that led to it.
    pub occurrences: usize,
    /// A function that has that expression.
    pub function: String,
    /// The name of that function's module.
    pub module: String,
}

/// What the optimizer really saves with one more rule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Gain {
    /// In the cost model's terms, less what the rule loses elsewhere.
    pub cost: f64,
    /// How many functions got cheaper.
    pub functions: usize,
    /// The e-nodes that the rule added, which are its price in compile time.
    pub nodes: usize,
    /// How many fewer instructions `llc` makes, unless it could not be asked.
    pub instructions: Option<i64>,
}

impl Findings {
    /// A rule file with all the rules.
    pub fn to_text(&self) -> String {
        let mut text = format!(
            "; Found by `eqopt discover`. {}\n\
             ; A gain is the cost that a rule saves on the inputs, beyond the loaded rules and those found before it.\n",
            self.extent()
        );
        for rule in &self.rules {
            text += &format!("\n{rule}\n");
        }
        text
    }

    /// A sentence on how far the run got.
    pub fn extent(&self) -> String {
        let ending = match self.ending {
            None => return "The search did not finish.".to_owned(),
            Some(Ending::Finished) => "",
            Some(Ending::OutOfBudget) => ", and ran out of budget",
            Some(Ending::Interrupted) => ", and was interrupted",
        };
        let (all, steps) = (plural(self.expressions, "expression"), plural(self.steps as usize, "step"));
        let [growth, machine_code, held_out] = [Objection::Growth, Objection::MachineCode, Objection::HeldOut]
            .map(|objection| self.rejected.iter().filter(|(_, own)| *own == objection).count());
        let rejected = match self.rejected.len() {
            0 => String::new(),
            count => format!(
                " It rejected {}: {growth} for growth, {machine_code} by llc, and {held_out} on held-out functions.",
                plural(count, "proved rule")
            ),
        };
        format!("It examined {} of {all} in {steps}{ending}.{rejected}", self.examined)
    }
}

impl fmt::Display for FoundRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (functions, nodes) = (plural(self.gain.functions, "function"), plural(self.gain.nodes, "e-node"));
        write!(f, "; Gains {:.2} in {functions}, for {nodes}.", self.gain.cost)?;
        // The user's names are escaped, so that they cannot end the line.
        let (function, module) = (self.function.escape_debug(), self.module.escape_debug());
        writeln!(f, " Seen {}, as in `{function}` of {module}.", plural(self.occurrences, "time"))?;
        let saved = |gain: Gain| gain.instructions.map_or("an unknown number".to_owned(), |count| count.to_string());
        write!(f, "; Machine instructions saved: {}.", saved(self.gain))?;
        if self.held_out.functions > 0 {
            let (functions, saved) = (plural(self.held_out.functions, "held-out function"), saved(self.held_out));
            write!(f, " It gains {:.2} more in {functions}, and saves {saved} there.", self.held_out.cost)?;
        }
        write!(f, "\n; It is {}.", self.coverage)?;
        if let Some(width) = self.unproved_width {
            write!(f, " At {width} bits, where it was found, this form is only tested.")?;
        }
        write!(f, "\n{}", self.text)
    }
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
