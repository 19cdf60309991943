//! Edits of control flow. Each keeps the phis in step with the edges.

use super::{BlockId, Builder, Function, Inst, InstId};

impl Function {
    /// The block of an instruction that is not erased, and its index there. This searches the function.
    pub fn position(&self, inst: InstId) -> Option<(BlockId, usize)> {
        let index_in = |block: BlockId| self[block].insts.iter().position(|&id| id == inst);
        self.layout.iter().find_map(|&block| Some((block, index_in(block)?)))
    }

    /// Moves the instructions from `index` on to a new block, which is laid out next. `block` is left without
    /// a terminator.
    #[cfg_attr(not(test), expect(dead_code, reason = "no family splits a block"))]
    pub fn split_block(&mut self, block: BlockId, index: usize, name: &'static str) -> BlockId {
        let tail = self.add_block_after(block, name);
        self[tail].insts = self[block].insts.split_off(index);
        for successor in self.successors(tail).to_vec() {
            self.rename_predecessor(successor, block, tail);
        }
        tail
    }

    /// Puts a new block on the edges from `from` to `to`.
    #[cfg_attr(not(test), expect(dead_code, reason = "no family splits an edge"))]
    pub fn split_edge(&mut self, from: BlockId, to: BlockId, name: &'static str) -> BlockId {
        let (via, branch) = (self.add_block_after(from, name), self.terminator(from));
        self.reroute(from, to, via);
        let mut builder = Builder::at(self, via, 0);
        builder.locate_at(branch);
        builder.jump(to);
        via
    }

    /// Sends `from` to `via` instead of `to`, whose phis then expect one edge from `via` in place of those.
    pub fn reroute(&mut self, from: BlockId, to: BlockId, via: BlockId) {
        let branch = self.terminator(from);
        for successor in self[branch].blocks.iter_mut().filter(|successor| **successor == to) {
            *successor = via;
        }
        self.edit_phis(to, |phi| {
            let moved = phi.incoming().find(|&(_, block)| block == from).map(|(value, _)| (value, via));
            (phi.operands, phi.blocks) = phi.incoming().filter(|&(_, block)| block != from).chain(moved).unzip();
        });
    }

    /// Makes the phis of `block` expect from `new` what they expected from `old`.
    pub fn rename_predecessor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        self.edit_phis(block, |phi| {
            for from in phi.blocks.iter_mut().filter(|from| **from == old) {
                *from = new;
            }
        });
    }

    /// Makes the phis of `block` forget the edges from `from`, which are gone.
    #[cfg_attr(not(test), expect(dead_code, reason = "no family removes an edge"))]
    pub fn remove_predecessor(&mut self, block: BlockId, from: BlockId) {
        self.edit_phis(block, |phi| {
            (phi.operands, phi.blocks) = phi.incoming().filter(|&(_, other)| other != from).unzip();
        });
    }

    fn edit_phis(&mut self, block: BlockId, mut edit: impl FnMut(&mut Inst)) {
        for id in self.phis(block).to_vec() {
            edit(&mut self[id]);
        }
    }

    fn add_block_after(&mut self, block: BlockId, name: &'static str) -> BlockId {
        let new = self.add_block(name);
        if let Some(place) = self.layout.iter().position(|&other| other == block) {
            self.layout[place + 1..].rotate_right(1);
        }
        new
    }
}
