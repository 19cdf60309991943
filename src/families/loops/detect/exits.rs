//! The ways out of a nest: its results, and the failed checks that are assumed never to happen.

use super::forest::Forest;
use crate::analysis::recurrence::Region;
use crate::analysis::uses::Use;
use crate::analysis::walk::reachable;
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, InstId, Op};

/// The most blocks that may handle a nest's failed checks.
const MAX_HANDLERS: usize = 64;

pub struct Handlers {
    /// The blocks that a failed check may lead to.
    reached: Vec<BlockId>,
    /// Those that nothing else leads to.
    pub exclusive: Vec<BlockId>,
}

pub fn handlers(forest: &Forest<'_>, failures: &[(BlockId, BlockId)]) -> Result<Handlers, Refusal> {
    let (function, cfg) = (forest.analyses.function, forest.analyses.cfg());
    let mut visited = 0;
    let next = |block| {
        visited += 1;
        if visited > MAX_HANDLERS { &[] } else { function.successors(block) }.iter().copied()
    };
    let mut reached = Vec::from_iter(reachable(failures.iter().map(|&(_, to)| to), next));
    if reached.len() > MAX_HANDLERS || reached.iter().any(|&block| forest.innermost(block).is_some()) {
        return Err(forest.blame_branch(Reason::HandlerRejoins, failures[0].0));
    }
    reached.sort_by_key(|&block| cfg.rank(block));
    let mut exclusive = Vec::new();
    for &block in &reached {
        if cfg.predecessors(block).iter().all(|&from| exclusive.contains(&from) || failures.contains(&(from, block))) {
            exclusive.push(block);
        }
    }
    Ok(Handlers { reached, exclusive })
}

/// The values of `blocks` that are used once the nest has run to its end.
pub fn results(
    region: &Region<'_>,
    blocks: &[BlockId],
    failures: &[(BlockId, BlockId)],
    handlers: &Handlers,
) -> Result<Vec<InstId>, Refusal> {
    let (function, cfg, uses) = (region.analyses.function, region.analyses.cfg(), region.analyses.uses());
    let mut results = Vec::new();
    for &id in blocks.iter().flat_map(|&block| &function[block].insts) {
        for &Use { user, operand } in uses.of(id.into()) {
            let Some((block, _)) = uses.position(user) else { continue };
            if region.contains(block) || cfg.rank(block).is_none() {
                continue;
            }
            let place = if function[user].op == Op::Phi { function[user].blocks[operand] } else { block };
            if !handlers.reached.contains(&place) && !failures.contains(&(place, block)) {
                results.push(id);
            } else if handlers.reached.contains(&place) && !handlers.exclusive.contains(&place) {
                return Err(Reason::HandlerRejoins.at(user));
            }
        }
    }
    results.sort_unstable();
    results.dedup();
    Ok(results)
}
