//! The layout that LLVM gives the variables of one kernel.
//!
//! llc merges accesses by their distance and alignment, so in this layout it merges the same ones as without eqopt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::frame::{Frame, useful_alignment};
use super::need::Need;

/// Gives each cell all its bytes, and no others. `needs` are in the order of their names, which breaks ties.
pub fn llvm_layout<C: Copy + Ord>(needs: impl Iterator<Item = Need<C>>) -> Frame<C> {
    let (dynamic, mut fixed): (Vec<_>, _) = needs.partition(|need| need.is_dynamic);
    fixed.sort_by_key(|need| Reverse(need.bytes.end));
    // By alignment, with the next to be placed last.
    let mut queues: BTreeMap<u64, Vec<_>> = BTreeMap::new();
    for need in fixed.into_iter().rev() {
        queues.entry(useful_alignment(need.bytes.end, need.align)).or_default().push(need);
    }
    let mut frame = Frame::default();
    // The most aligned of those that need the least padding goes next.
    while let Some((&align, queue)) = (queues.iter_mut().filter(|(_, queue)| !queue.is_empty()))
        .min_by_key(|&(&align, _)| (frame.size.next_multiple_of(align), Reverse(align)))
        && let Some(need) = queue.pop()
    {
        append(&mut frame, &need, align);
    }
    for need in dynamic {
        append(&mut frame, &need, need.align);
    }
    frame
}

fn append<C: Copy + Ord>(frame: &mut Frame<C>, need: &Need<C>, align: u64) {
    let origin = frame.size.next_multiple_of(align);
    frame.insert(need.cell, origin, origin..origin + need.bytes.end, align);
}
