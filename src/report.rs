//! The account of a run, as data. `--report` writes it as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ir::{Function, SourceLocation};

/// What a run did. Its `Display` is a one-line summary.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub format: u32,
    /// The target whose costs were used.
    pub target: String,
    /// The number of function definitions in the input.
    pub functions: usize,
    /// Advice on input that eqopt could do little with.
    pub hints: Vec<String>,
    /// The rounds, in the order in which they ran.
    pub rounds: Vec<Round>,
}

/// One family's pass over the module.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Round {
    /// The family.
    pub family: String,
    /// Wall time in milliseconds.
    pub ms: f64,
    /// The functions in which the family found something to lift.
    pub functions: Vec<FunctionReport>,
    /// What was decided or left alone, and why.
    pub notes: Vec<Note>,
    /// The LDS frames that were laid out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<FrameReport>,
    /// What [`Options::verify`](crate::Options::verify) found, if it checked this round.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

/// The changes of a round by their verdicts. Each that is undecided or refuted has a note.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// Right on every input.
    pub proved: usize,
    /// Loop nests whose new code ran on small sizes, and agreed with the old.
    #[serde(default)]
    pub tested: usize,
    /// Neither proved, tested nor refuted.
    pub undecided: usize,
    /// Wrong, and undone.
    pub refuted: usize,
}

/// The LDS of one AMDGPU kernel. Its `Display` is a one-line map.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameReport {
    /// The kernel's symbol.
    pub kernel: String,
    /// The size of the frame, without dynamic LDS.
    pub bytes: u64,
    /// The waves on each SIMD that the frame leaves room for.
    pub occupancy: u64,
    /// What the frame holds, by address.
    pub map: Vec<FrameEntry>,
    /// The variables that the kernel never reads, and so does not hold.
    pub dropped: Vec<String>,
}

/// Something in an LDS frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameEntry {
    /// A variable's symbol, `dynlds` for dynamic LDS, or either with `.slot` for its pointer slot.
    pub variable: String,
    /// Its first byte.
    pub address: u64,
    /// Its size, which for a trimmed variable is less than was declared.
    pub bytes: u64,
    /// The variables with which it shares bytes.
    pub overlays: Vec<String>,
}

/// What one round did to one function.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionReport {
    /// The function's symbol, or for one without a name `<function N>`, by its place in the module.
    pub name: String,
    /// Whether it was edited.
    pub changed: bool,
    /// Its cost as it came, in the units of the family's cost model.
    pub cost_before: f64,
    /// Its cost as it was left.
    pub cost_after: f64,
    /// How its e-graph grew.
    #[serde(flatten)]
    pub saturation: Saturation,
    /// Wall time in milliseconds.
    pub ms: f64,
}

/// How an e-graph grew.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Saturation {
    /// How often each rule added something to the graph, whether or not that was extracted.
    pub rules: BTreeMap<String, usize>,
    /// The rules that added e-nodes.
    #[serde(default)]
    pub growth: BTreeMap<String, Growth>,
    /// The final number of e-nodes.
    pub nodes: usize,
    /// The final number of e-classes.
    pub classes: usize,
    /// Why it stopped growing.
    pub stop: Stop,
    /// The rule that was applied last, if [`Stop::RewriteLimit`] ended it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_rule: Option<String>,
}

/// One rule's share in the growth of an e-graph.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Growth {
    /// Its matches whose guards held.
    pub matches: usize,
    /// The e-nodes that it added.
    pub nodes: usize,
}

impl std::ops::AddAssign for Growth {
    fn add_assign(&mut self, other: Self) {
        self.matches += other.matches;
        self.nodes += other.nodes;
    }
}

/// Why saturation ended. At a limit, the best form found so far is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// No rule had anything to add.
    #[default]
    Saturated,
    /// The budget of iterations ran out.
    IterationLimit,
    /// The budget of e-nodes ran out.
    NodeLimit,
    /// The budget of matching or solver steps ran out.
    StepLimit,
    /// [`Options::max_rewrites`](crate::Options::max_rewrites) was reached.
    RewriteLimit,
}

/// A remark on the module or on a place in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The function that it concerns.
    pub function: Option<String>,
    /// The source file, if the module has debug info.
    pub file: Option<String>,
    /// The source line, if the module has debug info.
    pub line: Option<u32>,
    /// The remark.
    pub message: String,
    /// Whether it tells of something that was left alone.
    #[serde(default)]
    pub missed: bool,
    /// The column in `line`, if debug info has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// For a rescheduled loop nest, its new schedule as [`ForcedSchedule`](crate::ForcedSchedule) spells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
}

impl Report {
    /// The names of the functions that some round edited, in order and each once.
    pub fn changed_functions(&self) -> impl Iterator<Item = &str> {
        self.names_where(|function| function.changed).into_iter()
    }

    fn names_where(&self, test: impl Fn(&FunctionReport) -> bool) -> BTreeSet<&str> {
        let functions = self.rounds.iter().flat_map(|round| &round.functions);
        functions.filter(|function| test(function)).map(|function| function.name.as_str()).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.functions == 1 { "" } else { "s" };
        write!(f, "changed {} of {} function{plural}", self.changed_functions().count(), self.functions)?;
        let mut families = BTreeSet::new();
        for round in self.rounds.iter().filter(|round| round.functions.iter().any(|function| function.changed)) {
            if families.insert(&round.family) {
                let sum = |cost: fn(&FunctionReport) -> f64| round.functions.iter().map(cost).sum::<f64>();
                let (before, after) = (sum(|function| function.cost_before), sum(|function| function.cost_after));
                write!(f, "; {} cost {before:.0} -> {after:.0}", round.family)?;
            }
        }
        match self.names_where(|function| function.saturation.stop != Stop::Saturated).len() {
            0 => Ok(()),
            stopped => write!(f, "; {stopped} stopped at a budget"),
        }
    }
}

impl fmt::Display for FrameReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LDS frame of {} bytes, occupancy {}", self.bytes, self.occupancy)?;
        for FrameEntry { variable, address, bytes, overlays } in &self.map {
            write!(f, "; `{variable}` at {address}..{}", address + bytes)?;
            if !overlays.is_empty() {
                write!(f, " over `{}`", overlays.join("`, `"))?;
            }
        }
        self.dropped.iter().try_for_each(|variable| write!(f, "; `{variable}` dropped"))
    }
}

impl FunctionReport {
    pub(crate) fn new(function: &Function) -> Self {
        Self { name: label(function), ..Self::default() }
    }
}

impl Saturation {
    /// Counts a further graph of the same function.
    pub(crate) fn absorb(&mut self, other: Self) {
        for (rule, count) in other.rules {
            *self.rules.entry(rule).or_default() += count;
        }
        for (rule, growth) in other.growth {
            *self.growth.entry(rule).or_default() += growth;
        }
        self.nodes += other.nodes;
        self.classes += other.classes;
        self.stop = self.stop.max(other.stop);
        self.last_rule = other.last_rule.or(self.last_rule.take());
    }
}

impl Note {
    pub(crate) fn on_module(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(crate) fn in_function(function: &Function, at: Option<&SourceLocation>, message: impl Into<String>) -> Self {
        Self {
            function: Some(label(function)),
            file: at.map(|at| &at.file).or(function.source_file.as_ref()).map(|file| file.to_string()),
            line: at.map(|at| at.line),
            column: at.map(|at| at.column).filter(|&column| column > 0),
            ..Self::on_module(message)
        }
    }

    pub(crate) fn missed(self, missed: bool) -> Self {
        Self { missed, ..self }
    }
}

fn label(function: &Function) -> String {
    match function.origin {
        Some(id) if function.name.is_empty() => format!("<function {}>", id.index()),
        _ => function.name.clone(),
    }
}
