//! The notes on a function's loops.

use super::detect::Forest;
use super::refusal::Refusal;
use super::study::Study;
use super::words::{Words, location_of, number_of};
use crate::analysis::control::loops::LoopId;
use crate::engine::context::Context;
use crate::engine::forced::{ForcedSchedule, nest_name};
use crate::engine::trace::Nest;
use crate::report::Note;

/// What became of a loop.
pub enum Verdict {
    LeftAlone(Refusal),
    Rescheduled { summary: String, schedule: ForcedSchedule, is_forced: bool },
    Joined,
}

pub struct Remark {
    pub id: LoopId,
    pub verdict: Verdict,
    pub study: Study,
}

impl Remark {
    pub fn new(id: LoopId, verdict: Verdict) -> Self {
        Self { id, verdict, study: Study::default() }
    }
}

/// In program order. If the function is being explained, the observer is told of each nest too.
pub fn notes(forest: &Forest<'_>, context: &Context<'_>, mut remarks: Vec<Remark>) -> Vec<Note> {
    let (analyses, function) = (forest.analyses, forest.analyses.function);
    let refusals: Vec<_> = remarks.iter().filter_map(refusal).collect();
    remarks.retain(|remark| refusal(remark).is_none() || is_news(forest, remark.id, &refusals));
    remarks.sort_by_key(|remark| forest.header(remark.id));

    let mut notes = Vec::new();
    for Remark { id, verdict, study: Study { original, best, forbidden } } in remarks {
        let note = |message: String| Note::in_function(function, location_of(analyses, id), message);
        let note = match &verdict {
            Verdict::LeftAlone(refusal) => {
                note(format!("loop left alone: {}", Words::new(analyses, id).refusal(*refusal))).missed(true)
            }
            Verdict::Rescheduled { summary, schedule, is_forced } => Note {
                schedule: Some(schedule.to_string()),
                ..note(format!("loop rescheduled{}: {summary}", if *is_forced { " as forced" } else { "" }))
            },
            Verdict::Joined => note("loop taken with the one before it".to_owned()),
        };
        let name = match &verdict {
            Verdict::Rescheduled { schedule, .. } => Some(schedule.nest()),
            Verdict::LeftAlone(_) if is_nest(forest, id) => Some(nest_name(&function.name, &[number_of(analyses, id)])),
            _ => None,
        };
        if let Some(name) = name.filter(|_| context.subject_among(&[&function.name]).is_some()) {
            context.observer.described(Nest { name, note: note.clone(), original, best, forbidden });
        }
        notes.push(note);
    }
    notes
}

fn refusal(remark: &Remark) -> Option<(LoopId, Refusal)> {
    if let Verdict::LeftAlone(refusal) = remark.verdict { Some((remark.id, refusal)) } else { None }
}

fn is_nest(forest: &Forest<'_>, id: LoopId) -> bool {
    forest.children(id).next().is_some()
}

/// A nest gets one refusal. A nest inside it gets its own only if the loop around it was stopped by something outside
/// it, as when a loop over time steps prints its progress.
fn is_news(forest: &Forest<'_>, id: LoopId, refusals: &[(LoopId, Refusal)]) -> bool {
    let Some(parent) = forest.loops.loops[id].parent else { return true };
    let Some((_, outer)) = refusals.iter().find(|&&(other, _)| other == parent) else { return is_nest(forest, id) };
    let culprit = outer.culprit.and_then(|culprit| forest.analyses.uses().position(culprit));
    is_nest(forest, id)
        && !outer.reason.is_verdict_of_search()
        && culprit.is_none_or(|(block, _)| !forest.loops.contains(id, block))
}
