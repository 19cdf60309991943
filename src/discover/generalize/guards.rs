//! Choosing the few conditions that shut out every failing instance and let the most others in.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::evidence::Evidence;
use crate::discover::terms::Term;
use crate::discover::terms::eval::RuleInstance;

const MAX_GUARDS: usize = 4;
/// The most conditions that are tried on all the evidence.
const MAX_CONDITIONS: usize = 600;
/// How many partial guards are followed.
const BEAM: usize = 16;
/// How many instances of each kind decide which conditions are tried.
const GLANCE: usize = 48;

/// What covering `instances` is worth if it takes terms of this size. A longer rule must do more to win.
pub fn worth(instances: usize, size: usize) -> f64 {
    instances as f64 * 0.97f64.powi(size as i32)
}

/// Some conditions, and by bit the instances that meet them all.
#[derive(Clone)]
struct Conjunction<'a> {
    conditions: Vec<&'a Term>,
    holding: Vec<u64>,
    failing: Vec<u64>,
}

fn members(instances: &[RuleInstance], conditions: &[&Term]) -> Vec<u64> {
    let is_in = |instance: &RuleInstance| conditions.iter().all(|condition| instance.satisfies(condition));
    instances
        .chunks(64)
        .map(|chunk| chunk.iter().fold(0, |bits, instance| bits << 1 | u64::from(is_in(instance))))
        .collect()
}

fn count_both(a: &[u64], b: &[u64]) -> usize {
    a.iter().zip(b).map(|(a, b)| (a & b).count_ones() as usize).sum()
}

impl<'a> Conjunction<'a> {
    fn new(conditions: Vec<&'a Term>, evidence: &Evidence) -> Self {
        Self {
            holding: members(&evidence.holding, &conditions),
            failing: members(&evidence.failing, &conditions),
            conditions,
        }
    }

    fn and(&self, other: &Self) -> Self {
        let both = |a: &[u64], b: &[u64]| a.iter().zip(b).map(|(a, b)| a & b).collect();
        let conditions = [&self.conditions[..], &other.conditions].concat();
        Self { conditions, holding: both(&self.holding, &other.holding), failing: both(&self.failing, &other.failing) }
    }

    fn size(&self) -> usize {
        self.conditions.iter().map(|condition| condition.size()).sum()
    }
}

/// The weakest guard that a beam search finds among `conditions`, which come smallest first.
pub fn weakest(conditions: &[Term], evidence: &Evidence) -> Option<Vec<Term>> {
    if evidence.failing.is_empty() {
        return Some(Vec::new());
    }
    let mut seen = FxHashSet::default();
    let singles = promising(conditions, evidence).map(|condition| Conjunction::new(vec![condition], evidence));
    let singles: Vec<_> =
        singles.filter(|single| seen.insert((single.holding.clone(), single.failing.clone()))).collect();
    let (mut beam, mut best, mut best_worth) = (vec![Conjunction::new(Vec::new(), evidence)], None, 0.0);
    for _ in 0..MAX_GUARDS {
        let mut partial = Vec::new();
        for (so_far, next) in beam.iter().flat_map(|so_far| singles.iter().map(move |next| (so_far, next))) {
            let (holding, failing) =
                (count_both(&so_far.holding, &next.holding), count_both(&so_far.failing, &next.failing));
            let worth = worth(holding, so_far.size() + next.size());
            if worth > best_worth && failing == 0 {
                (best, best_worth) = (Some(so_far.and(next)), worth);
            } else if worth > best_worth && failing < count_both(&so_far.failing, &so_far.failing) {
                partial.push((worth * holding as f64 / (holding + failing) as f64, so_far, next));
            }
        }
        partial.sort_by(|a, b| b.0.total_cmp(&a.0));
        partial.dedup_by_key(|&mut (promise, ..)| promise);
        beam = partial.into_iter().take(BEAM).map(|(_, so_far, next)| so_far.and(next)).collect();
    }
    let mut guards = best?.conditions;
    for position in (0..guards.len()).rev() {
        let rest = [&guards[..position], &guards[position + 1..]].concat();
        if members(&evidence.failing, &rest).iter().all(|&bits| bits == 0) {
            guards = rest;
        }
    }
    Some(guards.into_iter().cloned().collect())
}

/// The smallest conditions, and of the others those that seem at a glance to part the two kinds of instance.
fn promising<'a>(conditions: &'a [Term], evidence: &Evidence) -> impl Iterator<Item = &'a Term> + use<'a> {
    let (small, large) = conditions.split_at(conditions.partition_point(|condition| condition.size() <= 3));
    let count = |instances: &[RuleInstance], condition: &Term, wanted: bool| {
        let spread = instances.iter().step_by(instances.len() / GLANCE + 1);
        spread.filter(|instance| instance.satisfies(condition) == wanted).count()
    };
    let promise = |condition: &Term| {
        let kept = count(&evidence.holding, condition, true);
        worth(kept * kept * (1 + count(&evidence.failing, condition, false)), 4 * condition.size()) as usize
    };
    let mut ranked: Vec<_> = large.iter().collect();
    ranked.sort_by_cached_key(|condition| Reverse(promise(condition)));
    ranked.truncate(MAX_CONDITIONS);
    ranked.sort_by_cached_key(|condition| condition.size());
    small.iter().chain(ranked)
}
