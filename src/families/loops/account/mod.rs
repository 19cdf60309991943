//! Telling the user what became of a nest: in a remark, and at length in an explanation.

mod changes;
mod conditions;
mod pseudo_c;

use super::codegen::plan::Plan;
use super::schedule::Schedule;
use super::words::NestWords;
pub use pseudo_c::pseudo_c;

/// What a schedule changes, and when its code runs.
pub fn summary(words: &NestWords<'_>, schedule: &Schedule<'_>, plan: &Plan) -> String {
    let changes = changes::changes(words, schedule, plan);
    match conditions::conditions(words, plan) {
        Some(conditions) => format!("{changes}; runs if {conditions}"),
        None => changes,
    }
}
