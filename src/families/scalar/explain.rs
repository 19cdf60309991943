//! What an explanation needs to know of a function beside its graph.

use egg::Id;
use rustc_hash::FxHashSet;

use super::graph::language::Node;
use super::lift::Lifted;
use super::lower::inherit::is_at_stake;
use crate::engine::context::Context;
use crate::ir::Function;
use crate::llvm::Listing;

impl Lifted {
    /// Starts a journal in which values go by their names in the input.
    pub fn start_journal(&mut self, listing: &Listing) {
        let egraph = &self.graph.egraph;
        let leaves = egraph.nodes().iter().enumerate().filter_map(|(id, node)| match *node {
            Node::Leaf(index) => Some((Id::from(id), egraph.analysis.leaves[index as usize].0)),
            _ => None,
        });
        // Backwards, so that a node which several instructions compute is named after the first.
        let sites = self.instructions().rev().map(|(_, site, node)| (node, site.inst.into()));
        let names = sites.chain(leaves).filter_map(|(id, value)| Some((id, listing.name(value)?))).collect();
        self.graph.start_journal(|_| true).names = names;
    }

    /// Lowering replaces a group of instructions only if it gets cheaper once placed.
    pub fn tell_what_stayed(&self, context: &Context<'_>, input: &Function, result: &Function) {
        let left: FxHashSet<_> = result.instructions().map(|(id, _)| id).collect();
        let gone = self.sites.iter().filter(|site| !left.contains(&site.inst));
        let changed = self.uses.iter().filter(|it| input[it.user].operands != result[it.user].operands);
        let replaced: FxHashSet<_> = gone.filter_map(|site| site.node).chain(changed.map(|it| it.node)).collect();
        let reason = match self.sites.iter().any(|site| is_at_stake(&input[site.inst])) {
            true => "the other form is no cheaper once it is placed, or would lose !prof, !unpredictable or !fpmath",
            false => "the other form is no cheaper once it is placed",
        };
        context.observer.dismissed(context.round, reason, &|node| !replaced.contains(&node));
    }
}
