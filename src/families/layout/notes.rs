//! What was done with each array and barrier, in the user's words.

use super::array::Array;
use super::choose::{Choice, Home, Verdict};
use super::cost::Model;
use super::kernel::Kernel;
use crate::engine::shapes::ShapeText;
use crate::gpu::launch::ItemId;
use crate::report::Note;

pub fn on_choice(kernel: &Kernel<'_>, arrays: &[Array], model: &Model<'_>, choice: &Choice) -> Vec<Note> {
    let function = kernel.function();
    let origin = if kernel.launch.shape().is_some() { "" } else { " (guessed)" };
    let block = format!("a block of {}{origin}", ShapeText(model.traces[0].guess.shape));
    let on_array = |(array, Verdict { home, before, after }): (&Array, &Verdict)| {
        let at = array.sites.first().and_then(|site| kernel.body[site.access.inst].users_location());
        let (name, cycles, least) = (&array.name, before[0].all_cycles(), before[0].least);
        let message = match home {
            Home::Registers(_) => format!("`{name}` kept in registers: each cell belongs to one thread"),
            Home::Banks(mapping) if !home.is_declared() => {
                format!("`{name}` {mapping}: {cycles:.0} -> {:.0} bank cycles for {block}", after[0].all_cycles())
            }
            Home::Banks(_) if before[0].has_conflicts() => {
                let cost = format!("{cycles:.0} bank cycles for {block} where {least:.0} would do");
                format!("`{name}` keeps its layout, with {cost}: {}", why_unchanged(array))
            }
            Home::Banks(_) => return None,
        };
        Some(Note::in_function(function, at, message).missed(home.is_declared()))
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
