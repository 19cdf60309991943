//! What was done with each array and barrier, in the user's words.

use super::array::Array;
use super::choose::{Choice, Home, Verdict};
use super::cost::{Estimate, Model};
use super::kernel::Kernel;
use crate::engine::shapes::ShapeText;
use crate::gpu::launch::ItemId;
use crate::report::Note;

pub fn on_choice(kernel: &Kernel<'_>, arrays: &[Array], model: &Model<'_>, choice: &Choice) -> Vec<Note> {
    let function = kernel.function();
    let on_array = |(array, verdict): (&Array, &Verdict)| {
        let launch = verdict.before.iter().position(Estimate::has_conflicts);
        let at = array.sites.first().and_then(|site| kernel.body[site.access.inst].users_location());
        let (before, shape) =
            (&verdict.before[launch.unwrap_or(0)], ShapeText(model.traces[launch.unwrap_or(0)].guess.shape));
        let block = format!("a block of {shape}{}", if kernel.launch.shape().is_some() { "" } else { " (guessed)" });
        let (name, cycles) = (&array.name, before.all_cycles());
        let message = match &verdict.home {
            Home::Registers(_) => format!("`{name}` kept in registers: each cell belongs to one thread"),
            Home::Banks(mapping) if !mapping.steps.is_empty() => {
                let after = verdict.after[launch.unwrap_or(0)].all_cycles();
                format!("`{name}` {mapping}: {cycles:.0} -> {after:.0} bank cycles for {block}")
            }
            Home::Banks(_) => {
                let (least, why) = (launch.map(|_| before.least)?, why_unchanged(array));
                format!(
                    "`{name}` keeps its layout, with {cycles:.0} bank cycles for {block} where {least:.0} would do: {why}"
                )
            }
        };
        Some(Note::in_function(function, at, message).missed(verdict.home.is_declared()))
    };
    let barriers = choice.skipped.iter().map(|barrier| {
        let message = "barrier removed: no thread writes on one side of it what another touches on the other";
        Note::in_function(function, function[barrier.original].users_location(), message)
    });
    arrays.iter().zip(&choice.verdicts).filter_map(on_array).chain(barriers).collect()
}

pub fn why_unchanged(array: &Array) -> &str {
    array.obstacle.as_deref().unwrap_or("no layout that fits gains more than its addresses cost")
}

pub fn on_ignored_shape(kernel: &Kernel<'_>, declared: Option<ItemId>) -> Option<Note> {
    let shape = ShapeText(declared.filter(|&shape| kernel.launch.shape() != Some(shape))?);
    let message = format!("the block shape {shape} is ignored: the kernel's own attributes rule it out");
    Some(Note::in_function(kernel.function(), None, message).missed(true))
}
