//! Turning a cell that belongs to one work-item into values.
//!
//! Every block where ways meet gets a phi. Those that merge only one value, or that nothing uses, go afterwards.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::control::cfg::reverse_postorder;
use crate::families::layout::owners::Cell;
use crate::ir::{BlockId, Builder, Function, InstId, Op, Value};

/// Erases the cell's stores, and returns what each of its loads is to be replaced by.
pub fn promote(function: &mut Function, cell: &Cell) -> Vec<(InstId, Value)> {
    let mut edges: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); function.blocks.len()];
    for &from in &function.layout {
        function.successors(from).iter().for_each(|&to| edges[to].push(from));
    }
    let accesses = FxHashSet::from_iter(cell.accesses.iter().copied());
    let mut at_end: IndexVec<BlockId, Value> = index_vec![Value::Undef(cell.ty); function.blocks.len()];
    let (mut phis, mut replacements) = (Vec::new(), Vec::new());
    for block in reverse_postorder(function) {
        let mut value = match edges[block][..] {
            [] => Value::Undef(cell.ty),
            [only] => at_end[only],
            _ => {
                phis.push((block, Builder::at(function, block, 0).phi(cell.ty, &[])));
                phis[phis.len() - 1].1.into()
            }
        };
        for &id in function[block].insts.iter().filter(|id| accesses.contains(id)) {
            match function[id].op {
                Op::Load(_) => replacements.push((id, value)),
                _ => value = function[id].operands[0],
            }
        }
        at_end[block] = value;
    }
    for (block, phi) in phis {
        function[phi].operands = edges[block].iter().map(|&from| at_end[from]).collect();
        function[phi].blocks = edges[block].clone();
    }
    function.retain(|id| !accesses.contains(&id));
    replacements
}

/// Replaces each phi from `first_new` on that merges only one value beside itself.
pub fn simplify_phis(function: &mut Function, first_new: usize) {
    let is_new_phi = |&id: &InstId| id.index() >= first_new && function[id].op == Op::Phi;
    let phis = Vec::from_iter(
        reverse_postorder(function).iter().flat_map(|&block| function.phis(block)).copied().filter(is_new_phi),
    );
    let mut same: FxHashMap<InstId, Value> = FxHashMap::default();
    let mut replacements = Vec::new();
    loop {
        let known = replacements.len();
        for &phi in &phis {
            let resolve = |&value: &Value| {
                std::iter::successors(Some(value), |value| same.get(&value.as_inst()?).copied()).last()
            };
            let mut merged = function[phi].operands.iter().filter_map(resolve).filter(|&value| value != phi.into());
            let only = merged.next().filter(|&first| merged.all(|other| other == first));
            if let Some(only) = only.filter(|_| !same.contains_key(&phi)) {
                same.insert(phi, only);
                replacements.push((phi, only));
            }
        }
        if replacements.len() == known {
            return function.replace(&replacements);
        }
    }
}
