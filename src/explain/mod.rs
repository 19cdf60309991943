//! Why a function came out as it did: the rules behind each change, the forms that lost, and what grew its graphs.
//!
//! ```
//! use eqopt::explain::{Explanation, Fate};
//! use eqopt::{Options, RuleSet, inkwell::context::Context, llvm};
//!
//! let ir = "define i32 @f(i32 %x) {
//!     %r = mul i32 %x, 7
//!     ret i32 %r
//! }";
//! let context = Context::create();
//! let module = llvm::read(&context, "example.ll", ir.as_bytes())?.module;
//! let mut rules = RuleSet::new();
//! rules.add_text("mine", "(equal shift (mul ?x ?c) (shl ?x (log2 ?c)) :if (power-of-two ?c))")?;
//!
//! let explanation = Explanation::new(&rules, Options::default(), &module, "f")?;
//! let fates = explanation.rule("shift")?.fates;
//! assert!(matches!(&fates[..], [Fate::GuardFailed { guard, .. }] if guard == "(power-of-two ?c)"));
//! # Ok::<(), eqopt::Error>(())
//! ```

mod collector;
mod nests;
mod text;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::driver::{Optimizer, RuleSet, require_definition};
use crate::engine::forced::ForcedSchedule;
use crate::engine::journal::Miss;
use crate::engine::observer::Subject;
use crate::engine::options::Options;
use crate::engine::trace::GraphTrace;
use crate::error::Error;
use crate::llvm;
use crate::report::{Note, Stop};
use crate::rules::Rule;
use collector::TraceCollector;

pub use crate::engine::journal::NearMiss;
pub use crate::engine::trace::{Alternative, Choice, Estimate, Nest, Proposal, Step};

/// One function's way through the optimizer. Its `Display` is what `eqopt explain` prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The function as it came, as LLVM prints it.
    pub before: String,
    /// The function as it was left, unless it no longer exists.
    pub after: Option<String>,
    /// Its loop nests, in program order.
    pub nests: Vec<Nest>,
    /// The rounds that looked at it, in order.
    pub rounds: Vec<Round>,
    /// The rules that matched, the one that added most nodes first.
    pub blame: Vec<Blame>,
    function: String,
    rules: RuleSet,
    traces: Vec<GraphTrace>,
}

/// What one family did to the function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Round {
    /// The family.
    pub family: String,
    /// The function's cost before and after, if the family prices it alone.
    pub costs: Option<(f64, f64)>,
    /// The budget that ended saturation, if one did.
    pub stop: Stop,
    /// What extraction chose for each term that had another form.
    pub choices: Vec<Choice>,
    /// The family's own remarks.
    pub notes: Vec<Note>,
}

/// One rule's share in the growth of the function's graphs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Blame {
    /// The rule's name.
    pub rule: String,
    /// The matches of its left side, whatever its guards said.
    pub matches: usize,
    /// The e-nodes that it added.
    pub nodes: usize,
    /// The time spent in finding and applying it.
    pub time: Duration,
}

/// What became of one rule. Its `Display` is what `eqopt explain --rule` prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleExplanation {
    /// The rule.
    pub rule: Rule,
    /// The ends that its matches came to, the furthest first. Never empty.
    pub fates: Vec<Fate>,
    /// For a loop rule that lost on cost, what forces its best form.
    pub schedule: Option<ForcedSchedule>,
    /// For a scalar rule that matched nothing, what came nearest.
    pub near_miss: Option<NearMiss>,
}

/// How far a rule got. An `example` is a matched term with what its variables stood for.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Fate {
    /// These `steps` are behind a change.
    Used { steps: Vec<Step> },
    /// Extraction chose its `step`, but the family kept the input for a `reason`.
    Dismissed { step: Step, reason: String },
    /// The best of its forms lost.
    Lost(Alternative),
    /// It applied, as in `step`, but no whole result that can be lowered holds what it gave.
    Unusable { step: Step },
    /// For `count` matches the graph already had its right side.
    NothingNew { count: usize, example: String },
    /// For `count` matches its right side was illegal or did not exist.
    Refused { count: usize, example: String },
    /// Like [`Refused`](Self::Refused), where the family gives the `reason` for the example.
    Illegal { count: usize, example: String, reason: String },
    /// A `guard`, as the rule spells it, stopped `count` matches.
    GuardFailed { guard: String, count: usize, example: String },
    /// Saturation came to a `stop` with `waiting` of its matches untried, and more may have followed.
    OutOfBudget { stop: Stop, waiting: usize },
    /// Its left side is not in any of the function's graphs.
    NoMatch,
    /// Its family built no graph for the function, with these `notes`.
    NoGraph { notes: Vec<String> },
}

impl Explanation {
    /// Optimizes `module` in place, exactly as [`Optimizer::run`] would, and follows the definition `function`.
    pub fn new(
        rules: &RuleSet,
        options: Options,
        module: &inkwell::module::Module<'_>,
        function: &str,
    ) -> Result<Self, Error> {
        let optimizer = Optimizer::new(rules, options)?;
        let snapshot = llvm::Snapshot::take(module);
        require_definition(snapshot.taken(), function)?;
        let listing = llvm::Listing::of(module, function).unwrap_or_default();
        let collector = TraceCollector::new(Subject { function: function.to_owned(), listing });
        let (copy, report) = optimizer.run_rounds(module, &snapshot, &collector)?;
        if snapshot.apply(&copy)? {
            llvm::verify(module)?;
        }

        let traces = std::mem::take(&mut *collector.traces());
        let mut rounds = Vec::new();
        for (index, round) in report.rounds.into_iter().enumerate() {
            let own = round.functions.iter().find(|report| report.name == function);
            let traces: Vec<_> = traces.iter().filter(|trace| trace.round == index).collect();
            let is_ours = |note: &Note| note.function.as_deref().map_or(!traces.is_empty(), |name| name == function);
            let notes: Vec<_> = round.notes.into_iter().filter(is_ours).collect();
            if !traces.is_empty() || !notes.is_empty() {
                rounds.push(Round {
                    family: round.family,
                    costs: own.map(|report| (report.cost_before, report.cost_after)),
                    stop: traces.iter().map(|trace| trace.stop).max().unwrap_or_default(),
                    choices: traces.iter().flat_map(|trace| trace.choices.iter().cloned()).collect(),
                    notes,
                });
            }
        }
        let after = llvm::Listing::of(module, function).map(|listing| listing.text);
        let nests = std::mem::take(&mut *collector.nests());
        Ok(Self {
            before: collector.subject.listing.text,
            after,
            nests,
            rounds,
            blame: blame(&traces),
            function: function.to_owned(),
            rules: rules.clone(),
            traces,
        })
    }

    /// What became of the loaded rule called `name`.
    pub fn rule(&self, name: &str) -> Result<RuleExplanation, Error> {
        let rule = self.rules.get(name)?;
        let traces: Vec<_> = self.traces.iter().filter(|trace| trace.family == rule.family()).collect();
        let rounds = || self.rounds.iter().filter(|round| round.family == rule.family());
        let records = || traces.iter().filter_map(|trace| trace.rules.get(name));

        let steps = rounds().flat_map(|round| &round.choices).flat_map(|choice| {
            choice.steps.iter().filter(|step| step.rule == name).map(|step| (step.clone(), choice.dismissed.clone()))
        });
        let (used, dismissed): (Vec<_>, Vec<_>) = steps.partition(|(_, dismissed)| dismissed.is_none());
        let bests = traces.iter().filter_map(|trace| Some((trace.rules.get(name)?.best.as_ref()?, trace)));
        let best = bests.min_by(|a, b| a.0.by_margin(b.0));
        let furthest = (!used.is_empty())
            .then(|| Fate::Used { steps: used.into_iter().map(|(step, _)| step).collect() })
            .or_else(|| {
                dismissed.into_iter().find_map(|(step, reason)| Some(Fate::Dismissed { step, reason: reason? }))
            })
            .or(best.map(|(best, _)| Fate::Lost(best.clone())))
            .or_else(|| records().find_map(|record| Some(Fate::Unusable { step: record.first.clone()? })));
        let lost = best.filter(|(_, trace)| matches!(furthest, Some(Fate::Lost(_))) && !trace.parts.is_empty());
        let schedule = lost.map(|(best, trace)| ForcedSchedule::new(&self.function, trace.parts.clone(), &best.whole));
        let objection =
            records().find(|record| record.misses.contains_key(&Miss::Refused)).map(|first| &first.objection);
        let mut fates = Vec::from_iter(furthest);

        let mut misses = BTreeMap::new();
        for (&miss, (count, example)) in records().flat_map(|record| &record.misses) {
            misses.entry(miss).or_insert((0, example)).0 += count;
        }
        let waiting = misses.get(&Miss::Starved).map_or(0, |&(count, _)| count);
        for (miss, (count, seen)) in misses {
            let (case, example) = (rule.case(seen.case), seen.spell(rule));
            fates.extend(match miss {
                Miss::Known => Some(Fate::NothingNew { count, example }),
                Miss::Refused => Some(match objection.cloned().flatten() {
                    Some(reason) => Fate::Illegal { count, example, reason },
                    None => Fate::Refused { count, example },
                }),
                Miss::Guard(index) => Some(Fate::GuardFailed { guard: case.guards[index].to_string(), count, example }),
                Miss::Starved => None,
            });
        }
        match traces.iter().map(|trace| trace.stop).max() {
            None => {
                let notes = rounds().flat_map(|round| &round.notes).map(|note| note.message.clone());
                fates.push(Fate::NoGraph { notes: notes.collect() });
            }
            Some(Stop::Saturated) => fates.extend(fates.is_empty().then_some(Fate::NoMatch)),
            Some(stop) => fates.push(Fate::OutOfBudget { stop, waiting }),
        }
        let is_unmatched = records().all(|record| record.matches == 0);
        let near_miss = records().find_map(|record| record.near_miss.clone()).filter(|_| is_unmatched);
        Ok(RuleExplanation { rule: rule.clone(), fates, schedule, near_miss })
    }
}

fn blame(traces: &[GraphTrace]) -> Vec<Blame> {
    let mut totals: BTreeMap<&str, Blame> = BTreeMap::new();
    for (rule, record) in traces.iter().flat_map(|trace| &trace.rules) {
        let total = totals.entry(rule).or_insert_with(|| Blame { rule: rule.clone(), ..Blame::default() });
        total.matches += record.matches;
        total.nodes += record.nodes;
        total.time += record.time;
    }
    let mut blame: Vec<_> = totals.into_values().filter(|blame| blame.matches > 0).collect();
    blame.sort_by_key(|blame| std::cmp::Reverse((blame.nodes, blame.matches)));
    blame
}
