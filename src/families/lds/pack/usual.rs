//! The layout that LLVM gives the variables of one kernel.
//!
//! llc merges accesses by their distance and alignment, so in this layout it merges the same ones as without eqopt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::useful_alignment;
use crate::families::lds::frame::{Cell, Frame, Place};
use crate::families::lds::program::{Extent, Variable};

/// `variables` are in the order of their names, which breaks ties.
pub fn usual(variables: impl Iterator<Item = (Variable, Extent)>) -> Frame {
    let (dynamic, mut fixed): (Vec<_>, _) = variables.partition(|&(variable, _)| variable == Variable::Dynamic);
    fixed.sort_by_key(|(_, extent)| Reverse(extent.size));
    // By alignment, with the next to be placed last.
    let mut queues: BTreeMap<u64, Vec<_>> = BTreeMap::new();
    for (variable, Extent { size, align }) in fixed.into_iter().rev() {
        queues.entry(useful_alignment(size, align)).or_default().push((variable, size));
    }
    let mut frame = Frame::default();
    let append = |frame: &mut Frame, variable, size: u64, align: u64| {
        let origin = frame.size.next_multiple_of(align);
        frame.size = origin + size;
        frame.places.insert(Cell::Variable(variable), Place::new(origin, origin..frame.size, align));
    };
    // The most aligned of those that need the least padding goes next.
    while let Some((align, (variable, size))) = (queues.iter_mut().filter(|(_, queue)| !queue.is_empty()))
        .min_by_key(|&(&align, _)| (frame.size.next_multiple_of(align), Reverse(align)))
        .and_then(|(&align, queue)| Some((align, queue.pop()?)))
    {
        append(&mut frame, variable, size, align);
    }
    dynamic.into_iter().for_each(|(variable, extent)| append(&mut frame, variable, 0, extent.align));
    frame
}
