//! Explanations as the command prints them.

use std::fmt::{self, Display, Formatter};

use indexmap::IndexSet;

use super::nests::Flag;
use super::{Alternative, Choice, Explanation, Fate, Round, RuleExplanation, Step};
use crate::report::Stop;

/// Longer lists end with a count of the rest.
const MAX_STEPS: usize = 24;
const MAX_BLAMED: usize = 15;
const MAX_KEPT: usize = 10;

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.nests.iter().try_for_each(|nest| writeln!(f, "{nest}"))?;
        writeln!(f, "== before\n{}\n", self.before.trim())?;
        match &self.after {
            Some(after) if *after == self.before => writeln!(f, "== after: the same")?,
            Some(after) => writeln!(f, "== after\n{}", after.trim())?,
            None => writeln!(f, "== after: removed")?,
        }
        self.rounds.iter().try_for_each(|round| write!(f, "\n{round}"))?;
        if !self.blame.is_empty() {
            writeln!(f, "\n== growth\n{:>8} {:>9} {:>9}  rule", "nodes", "matches", "ms")?;
        }
        list(f, &self.blame, MAX_BLAMED, "rules", |f, blame| {
            let ms = blame.time.as_secs_f64() * 1e3;
            writeln!(f, "{:>8} {:>9} {ms:>9.2}  {}", blame.nodes, blame.matches, blame.rule)
        })
    }
}

impl Display for Round {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "== {}", self.family)?;
        if let Some((before, after)) = self.costs {
            write!(f, ": cost {} -> {}", number(before), number(after))?;
        }
        if self.stop != Stop::Saturated {
            write!(f, ", stopped at {}", budget(self.stop))?;
        }
        writeln!(f)?;
        let (changed, kept): (Vec<_>, Vec<_>) = self.choices.iter().partition(|choice| choice.after.is_some());
        changed.iter().try_for_each(|choice| choice.fmt(f))?;
        list(f, &kept, MAX_KEPT, "terms kept", |f, choice| choice.fmt(f))?;
        for note in &self.notes {
            let place = note.file.as_ref().zip(note.line).map(|(file, line)| format!("{file}:{line}: "));
            writeln!(f, "note: {}{}", place.unwrap_or_default(), note.message)?;
        }
        Ok(())
    }
}

impl Display for Choice {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.before)?;
        match (&self.after, &self.dismissed) {
            (Some(after), None) => writeln!(f, "  became {after}")?,
            (Some(after), Some(reason)) => writeln!(f, "  stays, as {reason}; the best form was {after}")?,
            (None, _) => writeln!(f, "  stays")?,
        }
        if self.steps.len() > MAX_STEPS {
            let rules: IndexSet<_> = self.steps.iter().map(|step| step.rule.as_str()).collect();
            writeln!(f, "  rules: {}", Vec::from_iter(rules).join(", "))?;
        }
        list(f, &self.steps, MAX_STEPS, "steps", |f, step| writeln!(f, "  by {step}"))?;
        self.alternatives.iter().try_for_each(|alternative| writeln!(f, "  not {alternative}"))
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} => {}", self.rule, self.from, self.to)
    }
}

impl Display for Alternative {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (cost, chosen) = (number(self.cost), number(self.chosen_cost));
        write!(f, "{} from {}: cost {cost} against {chosen}", self.term, self.rule.as_deref().unwrap_or("the input"))?;
        match self.cost - self.chosen_cost {
            _ if self.against_plan => write!(f, ", but what it needs of the module does not fit or does not pay"),
            _ if cost == chosen => write!(f, ", a tie"),
            margin if margin > 0.0 => write!(f, ", {} more", number(margin)),
            _ => write!(f, ", which the extractor missed"),
        }
    }
}

impl Display for RuleExplanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}:{}: {}", self.rule.file(), self.rule.line(), self.rule)?;
        self.fates.iter().try_for_each(|fate| fate.fmt(f))?;
        if let Some(miss) = &self.near_miss {
            writeln!(f, "  the nearest miss is {}: {}", miss.value, miss.differences.join("; "))?;
        }
        self.schedule.iter().try_for_each(|schedule| writeln!(f, "to force its best form: {}", Flag(schedule)))
    }
}

impl Display for Fate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let matches = |count: usize| format!("{count} match{}", if count == 1 { "" } else { "es" });
        match self {
            Self::Used { steps } => {
                writeln!(f, "used:")?;
                list(f, steps, MAX_STEPS, "steps", |f, step| writeln!(f, "  {} => {}", step.from, step.to))
            }
            Self::Dismissed { step, reason } => {
                writeln!(f, "chosen but not applied, as {reason}:\n  {} => {}", step.from, step.to)
            }
            Self::Lost(best) => writeln!(f, "lost on cost; its best form was\n  {best}"),
            Self::Unusable { step } => {
                writeln!(f, "applied, but no complete result can use what it gave:\n  {} => {}", step.from, step.to)
            }
            Self::NothingNew { count, example } => {
                writeln!(
                    f,
                    "nothing new: the graph already had the right side of {}, such as\n  {example}",
                    matches(*count)
                )
            }
            Self::Refused { count, example } => {
                writeln!(
                    f,
                    "refused: the right side was illegal or did not exist for {}, such as\n  {example}",
                    matches(*count)
                )
            }
            Self::Illegal { count, example, reason } => {
                writeln!(f, "refused: the right side was illegal for {}, such as\n  {example}", matches(*count))?;
                writeln!(f, "  because {reason}")
            }
            Self::GuardFailed { guard, count, example } => {
                writeln!(f, "guard failed: {guard} stopped {}, such as\n  {example}", matches(*count))
            }
            Self::OutOfBudget { stop, waiting } => {
                writeln!(f, "out of budget: the graph stopped at {}, with {} waiting", budget(*stop), matches(*waiting))
            }
            Self::NoMatch => {
                writeln!(f, "no match: nothing in the function, or that other rules made of it, fits the left side")
            }
            Self::NoGraph { notes } => {
                writeln!(f, "no match: its family found nothing to work on in the function")?;
                notes.iter().try_for_each(|note| writeln!(f, "  {note}"))
            }
        }
    }
}

fn list<T>(
    f: &mut Formatter<'_>,
    items: &[T],
    limit: usize,
    noun: &str,
    write: impl Fn(&mut Formatter<'_>, &T) -> fmt::Result,
) -> fmt::Result {
    items.iter().take(limit).try_for_each(|item| write(f, item))?;
    if items.len() > limit { writeln!(f, "  ... and {} more {noun}", items.len() - limit) } else { Ok(()) }
}

fn number(value: f64) -> String {
    format!("{value:.3}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn budget(stop: Stop) -> &'static str {
    match stop {
        Stop::Saturated => "saturation",
        Stop::IterationLimit => "its budget of iterations",
        Stop::NodeLimit => "its budget of nodes",
        Stop::StepLimit => "its budget of steps",
        Stop::RewriteLimit => "the limit on rewrites",
    }
}
