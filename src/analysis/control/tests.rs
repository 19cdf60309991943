//! Each analysis against its definition, on random graphs.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::post_dominators::PostDominators;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::samples::control_flow;
use crate::ir::{BlockId, Function, Module};

type Blocks = BTreeSet<BlockId>;

fn on_random_graphs(mut check: impl FnMut(&FunctionAnalyses<'_>, &mut Rng)) {
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let (module, function) = (Module::default(), control_flow(&[], 10, &mut rng));
        check(&FunctionAnalyses::new(&module, &function), &mut rng);
    }
}

/// The blocks on paths from `start` that have only blocks which `is_open` accepts.
fn flood(function: &Function, start: BlockId, is_open: impl Fn(BlockId) -> bool) -> Blocks {
    let (mut found, mut pending) = (Blocks::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if is_open(block) && found.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    found
}

fn dominated(function: &Function, above: BlockId) -> Blocks {
    &flood(function, function.entry(), |_| true) - &flood(function, function.entry(), |block| block != above)
}

#[test]
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    on_random_graphs(|analyses, _| {
        let (function, dominators, points) = (analyses.function, analyses.dominators(), analyses.points());
        for &above in &function.layout {
            let (expected, text) = (dominated(function, above), analyses.module.display(function));
            let by_query = function.layout.iter().copied().filter(|&below| dominators.dominates(above, below));
            assert_eq!(Blocks::from_iter(by_query), expected, "{text}");
            let by_subtree = dominators.subtree(above).map(|index| dominators.preorder[index as usize]);
            assert_eq!(Blocks::from_iter(by_subtree), expected, "{text}");
            let is_inside = |&below: &BlockId| points.of_block(above).contains(points.of_block(below));
            assert_eq!(Blocks::from_iter(function.layout.iter().copied().filter(is_inside)), expected, "{text}");
            assert!(expected.iter().all(|&below| analyses.cfg().rank(above) <= analyses.cfg().rank(below)), "{text}");
        }
    });
}

#[test]
fn a_loop_is_what_reaches_a_back_edge_without_passing_its_header() {
    let mut deepest = 0;
    on_random_graphs(|analyses, _| {
        let (function, loops, text) = (analyses.function, analyses.loops(), analyses.module.display(analyses.function));
        let mut bodies = Vec::new();
        for &header in &function.layout {
            let below = dominated(function, header);
            let is_latch = |block: &BlockId| below.contains(block) && function.successors(*block).contains(&header);
            let repeats = |&block: &BlockId| flood(function, block, |next| next != header).iter().any(is_latch);
            let mut body = Blocks::from_iter(below.iter().copied().filter(repeats));
            let found = loops.loops.position(|found| found.header == header);
            assert_eq!(found.is_some(), below.iter().any(is_latch), "{text}");
            if let Some(id) = found {
                body.insert(header);
                let inside = function.layout.iter().copied().filter(|&block| loops.contains(id, block));
                assert_eq!(Blocks::from_iter(inside), body, "{text}");
                assert!(loops.loops[id].parent.is_none_or(|parent| id < parent), "{text}");
                bodies.push(body);
            }
        }
        for &block in &function.layout {
            let depth = bodies.iter().filter(|body| body.contains(&block)).count();
            assert_eq!(loops.depth(block) as usize, depth, "{text}");
            deepest = deepest.max(depth);
        }
    });
    assert!(deepest >= 3);
}

#[test]
fn the_immediate_post_dominator_is_the_nearest_block_on_every_way_to_an_end() {
    let (mut joins, mut endless) = (0, 0);
    on_random_graphs(|analyses, rng| {
        let (function, cfg, text) = (analyses.function, analyses.cfg(), analyses.module.display(analyses.function));
        let (goal, is_whole) = (cfg.order[rng.usize(..cfg.order.len())], rng.bool());
        let is_kept = |&block: &BlockId| is_whole || flood(function, block, |_| true).contains(&goal);
        let kept = Blocks::from_iter(cfg.order.iter().copied().filter(is_kept));
        let reached = |start, avoided| flood(function, start, |next| kept.contains(&next) && Some(next) != avoided);

        let stops = |&block: &BlockId| !function.successors(block).iter().any(|next| kept.contains(next));
        let mut ends = Blocks::from_iter(kept.iter().copied().filter(stops));
        for &block in cfg.order.iter().rev().filter(|block| kept.contains(block)) {
            if reached(block, None).is_disjoint(&ends) {
                ends.insert(block);
                endless += 1;
            }
        }
        let strict = |block: BlockId| {
            let is_unavoidable = |&other: &BlockId| other != block && reached(block, Some(other)).is_disjoint(&ends);
            Blocks::from_iter(kept.iter().copied().filter(is_unavoidable))
        };
        let tree = PostDominators::new(cfg, |block| kept.contains(&block));
        for &block in &function.layout {
            let all = if kept.contains(&block) { strict(block) } else { Blocks::new() };
            let nearest = all.into_iter().max_by_key(|&other| strict(other).len());
            assert_eq!(tree.immediate(block), nearest, "{block:?} in {text}");
            joins += usize::from(nearest.is_some());
        }
    });
    assert!(joins > 500 && endless > 50, "{joins}, {endless}");
}
