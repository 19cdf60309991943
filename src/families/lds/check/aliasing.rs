//! Variables that overlap must not tell LLVM that they are apart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::body::variable_behind;
use super::run::KernelRun;
use crate::families::lds::program::{Program, Variable};
use crate::ir::{Inst, Metadata, MetadataNode};

/// What an access says about the memory that it touches.
#[derive(PartialEq)]
struct Promises<'a> {
    scopes: Option<&'a Arc<MetadataNode>>,
    apart_from: Option<&'a Arc<MetadataNode>>,
    type_tag: Option<&'a Arc<MetadataNode>>,
    is_invariant: bool,
}

pub(super) fn check(
    program: &Program<'_>,
    run: &KernelRun<'_>,
    overlays: &[(Variable, Variable)],
) -> Result<(), String> {
    if overlays.is_empty() {
        return Ok(());
    }
    let mut promises: BTreeMap<Variable, Vec<Promises<'_>>> = BTreeMap::new();
    // The pairs that one call receives, the first in a `noalias` parameter.
    let mut restricted = BTreeSet::new();
    for (id, body) in run.running() {
        let (before, after) = (&program.module[body.origin], &run.output[id]);
        for access in body.accesses.iter().filter(|access| run.runs_block(body, access.block)) {
            let (new, known) = (Promises::of(&after[access.inst]), promises.entry(access.variable).or_default());
            if !known.contains(&new) {
                known.push(new);
            }
        }
        let mut known = FxHashMap::default();
        for &(_, call) in body.calls.iter().filter(|&&(block, _)| run.runs_block(body, block)) {
            let Some(callee) = after[call].direct_callee().filter(|id| run.bodies.contains_key(id)) else {
                continue;
            };
            let variable = |(index, &value)| Some((index, variable_behind(program.module, before, value, &mut known)?));
            let passed: Vec<_> = before[call].arguments().iter().enumerate().filter_map(variable).collect();
            for &(_, first) in
                passed.iter().filter(|(index, _)| run.output[callee].attributes.param(*index).has("noalias"))
            {
                restricted.extend(passed.iter().map(|&(_, second)| (first, second)));
            }
        }
    }
    for (a, b) in overlays.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        let of = |variable| promises.get(&variable).into_iter().flatten();
        let means = (restricted.contains(&(a, b)).then_some("a `noalias` parameter"))
            .or_else(|| of(a).find_map(|first| of(b).find_map(|second| first.separation_from(second))));
        if let Some(means) = means {
            return Err(format!("{} and {} overlap, but are told apart by {means}", program.name(a), program.name(b)));
        }
    }
    Ok(())
}

impl<'a> Promises<'a> {
    fn of(inst: &'a Inst) -> Self {
        let [scopes, apart_from, type_tag, invariant] =
            ["alias.scope", "noalias", "tbaa", "invariant.load"].map(|kind| inst.metadata.get(kind));
        Self { scopes, apart_from, type_tag, is_invariant: invariant.is_some() }
    }

    fn separation_from(&self, other: &Self) -> Option<&'static str> {
        let list = |node: Option<&'a Arc<MetadataNode>>| node.map_or(&[][..], |node| &node.operands);
        let (scopes, excluded) = (list(self.scopes), list(other.apart_from));
        let domain = |scope: &Metadata| if let Metadata::Node(node) = scope { node.node(1).cloned() } else { None };
        // LLVM takes two accesses to be apart if one excludes all the scopes that the other has in some domain.
        let is_excluded_in = |home| scopes.iter().all(|scope| domain(scope) != home || excluded.contains(scope));
        (self.is_invariant.then_some("`!invariant.load`"))
            .or(self.type_tag.zip(other.type_tag).is_some_and(|(a, b)| a != b).then_some("`!tbaa`"))
            .or(scopes.iter().map(domain).any(is_excluded_in).then_some("`!noalias`"))
    }
}
