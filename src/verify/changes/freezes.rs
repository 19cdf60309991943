//! Two `freeze`s of one value may become one. No single claim shows that, as all users must make the same choice.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::control::cfg::{Cfg, reverse_postorder};
use crate::analysis::control::dominators::Dominators;
use crate::ir::{BlockId, Function, InstId, Opcode, Value};

/// A refinement of `old`, in which a `freeze` that `new` lacks takes the value of an earlier one that stays.
pub fn merged(old: &Function, new: &Function) -> Function {
    let staying = FxHashSet::from_iter(new.instructions().map(|(id, _)| id));
    let dominators = Dominators::new(&Cfg::new(old));
    let mut by_operand: FxHashMap<Value, Vec<(BlockId, InstId)>> = FxHashMap::default();
    let mut replacements = Vec::new();
    for block in reverse_postorder(old) {
        for &id in old[block].insts.iter().filter(|&&id| old[id].opcode() == Some(Opcode::Freeze)) {
            let earlier = by_operand.entry(old[id].operands[0]).or_default();
            if staying.contains(&id) {
                earlier.push((block, id));
            } else if let Some(&(_, twin)) = earlier.iter().find(|(above, _)| dominators.dominates(*above, block)) {
                replacements.push((id, twin.into()));
            }
        }
    }
    let mut merged = old.clone();
    merged.replace(&replacements);
    merged
}
