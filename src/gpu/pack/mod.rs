//! Packing cells into the frames of kernels, so that the sum of the frames is least.
//!
//! ```text
//! needs    a: 8 bytes    b: 4 bytes    c: 4 bytes    b and c may each overlay a, but not one another
//! frame    |a a a a a a a a|
//!          |b b b b|c c c c|
//! ```
//!
//! Kernels that common addresses tie together are one problem. First-fit in a few orders gives a
//! start, and unless that meets a lower bound, branch and bound improves it under a step budget.

mod exact;
mod first_fit;
mod frame;
mod llvm_layout;
mod need;
mod problem;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use frame::{Frame, Placement, WIDEST_ACCESS, useful_alignment};
pub use llvm_layout::llvm_layout;
pub use need::{Need, Sharing, Tie};

/// `K` names kernels, and `C` cells. Each kernel's needs must be sorted by cell. The work done is added to `steps`.
pub fn pack<K: Copy + Ord, C: Copy + Ord>(
    needs: &BTreeMap<K, Vec<Need<C>>>,
    ties: &[Tie<'_, K, C>],
    steps: &mut usize,
) -> BTreeMap<K, Frame<C>> {
    let (kernels, lists): (Vec<K>, Vec<&[Need<C>]>) = needs.iter().map(|(&kernel, list)| (kernel, &list[..])).unzip();
    let mut frames = BTreeMap::new();
    for problem in problem::problems(&kernels, &lists, ties) {
        let bound = exact::lower_bound(&problem);
        let start = first_fit::solve(&problem, bound, steps);
        let packing = exact::improve(&problem, start, bound, steps);
        frames.extend(problem.kernels.iter().map(|&index| kernels[index]).zip(problem.frames(&lists, &packing)));
    }
    frames
}
