//! Where each instruction stands, and what uses each value.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, InstId, Value};

/// A function's uses as they were when this was made.
pub struct Uses {
    users: FxHashMap<Value, Vec<Use>>,
    positions: IndexVec<InstId, Option<(BlockId, usize)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub user: InstId,
    pub operand: usize,
}

impl Uses {
    pub fn new(function: &Function) -> Self {
        let mut uses = Self { users: FxHashMap::default(), positions: index_vec![None; function.insts.len()] };
        for &block in &function.layout {
            for (index, &user) in function[block].insts.iter().enumerate() {
                uses.positions[user] = Some((block, index));
                for (operand, &value) in function[user].operands.iter().enumerate() {
                    if value.as_literal().is_none() {
                        uses.users.entry(value).or_default().push(Use { user, operand });
                    }
                }
            }
        }
        uses
    }

    /// The uses of anything but a literal, in layout order.
    pub fn of(&self, value: Value) -> &[Use] {
        self.users.get(&value).map_or(&[], Vec::as_slice)
    }

    /// The block of an instruction that is not erased, and its index there.
    pub fn position(&self, inst: InstId) -> Option<(BlockId, usize)> {
        self.positions.get(inst).copied().flatten()
    }
}
