//! A nest, or a run of consecutive nests.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Array, Scalar, ScalarSlot, Site};
use super::estimates::Estimates;
use super::statement::{Input, Statement};
use super::tree::LoopTree;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Assumption, CountedLoop, CountedLoops, Parameter, Recurrence, Scope, Uniform};
use crate::analysis::walk::reachable;
use crate::families::loops::refusal::Refusal;
use crate::ir::{BlockId, Function, InstId, Module, Type, Value};

pub struct Nest {
    pub loops: CountedLoops,
    /// Made of values from before the nest, or of `hoisted` ones.
    pub parameters: Vec<Parameter>,
    /// The model is true of the code where these hold, and where each statement has an instance.
    pub assumptions: BTreeSet<Assumption>,
    /// In program order. The first runs before the nest and the last after it; neither is scheduled.
    pub statements: Vec<Statement>,
    pub tree: LoopTree,
    pub arrays: Vec<Array>,
    pub scalars: BTreeMap<ScalarSlot, Scalar>,
    /// Why the instances must keep their order, if they must. There are then no arrays.
    pub ordered: Option<Refusal>,
    /// The operations of commuting updates. In another order their partial results may overflow.
    pub reductions: FxHashSet<InstId>,
    /// The header phis that are functions of the counters.
    pub inductions: FxHashMap<InstId, Recurrence>,
    /// What counters and the like are once their loops have ended.
    pub exit_values: Vec<Recurrence>,
    pub hoisted: Hoisted,
    pub origin: Origin,
    pub estimates: Estimates,
}

/// The invariant instructions that the run-time check runs in place of the statements.
pub struct Hoisted {
    /// Each with the first that equals it.
    pub firsts: FxHashMap<InstId, InstId>,
    /// The order in which those firsts run.
    pub stages: Vec<Stage>,
    /// Loads, each with an array that must be shown at run time not to hold what it reads.
    pub watched: BTreeSet<(InstId, usize)>,
    /// By their keys, which stand among the instructions of the stages.
    pub probes: BTreeMap<InstId, Probe>,
}

/// A value that must be the same in all iterations of `scope`, each of which loads it.
pub struct Probe {
    pub uniform: Uniform,
    pub scope: Scope,
}

/// Instructions that the run-time check may run once some loops are known to be entered.
#[derive(Default)]
pub struct Stage {
    pub levels: BTreeSet<usize>,
    /// Under these, the original gets as far as the loads. All are affine.
    pub assumptions: BTreeSet<Assumption>,
    /// Operands first.
    pub insts: Vec<InstId>,
}

/// The original code, and its ways out.
pub struct Origin {
    /// In reverse postorder.
    pub blocks: Vec<BlockId>,
    /// The edges within an iteration that can be taken, given the assumptions.
    pub edges: FxHashSet<(BlockId, BlockId)>,
    /// The edges by which a failed check leaves the nest, and the blocks that nothing else leads to.
    pub failures: Vec<(BlockId, BlockId)>,
    pub handlers: Vec<BlockId>,
    /// The values that are used after the nest.
    pub results: Vec<InstId>,
}

impl Nest {
    /// The outermost loops.
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = &CountedLoop> {
        self.loops.iter().filter(|own| own.outer().is_none())
    }

    /// Whether the overlap test looks at the address of a `static` scalar, or at a pointer that one holds. LLVM then
    /// stops assuming, in every function, that no other pointer leads there.
    pub fn exposes_private_globals(&self, module: &Module, function: &Function) -> bool {
        let is_private = |value: Value| {
            let address = function.definition(value).and_then(|inst| inst.address()).unwrap_or(value);
            let Value::Global(id) = address else { return false };
            module[id].linkage.is_local() && !matches!(module[id].value_type, Type::Other(_))
        };
        let mut compared = self
            .arrays
            .iter()
            .flat_map(|array| array.may_alias.iter().flat_map(move |&other| [array.base, self.arrays[other].base]));
        self.hoisted.watched.iter().any(|&(load, _)| is_private(load.into())) || compared.any(is_private)
    }

    /// The loops around a statement.
    pub fn loops_of(&self, statement: usize) -> &[usize] {
        self.loops.path(self.statements[statement].scope)
    }

    /// The statements inside the nest that do something.
    pub fn scheduled(&self) -> impl Iterator<Item = usize> {
        (1..self.statements.len() - 1).filter(|&index| !self.statements[index].is_idle())
    }

    /// Whether each outermost loop shares an array with another.
    pub fn shares_arrays(&self) -> bool {
        let root_of = |site: &Site| self.loops_of(site.statement).first().copied();
        let users = self.arrays.iter().map(|array| array.sites.iter().filter_map(root_of).collect::<BTreeSet<_>>());
        users.filter(|users| users.len() > 1).flatten().collect::<BTreeSet<_>>().len() == self.roots().count()
    }

    /// Whether even the original order needs a test that no store changes a bound, a base or a table.
    pub fn reads_ahead(&self) -> bool {
        let guards_table =
            |array: &Array| array.may_alias.iter().any(|&other| array.is_table || self.arrays[other].is_table);
        !self.hoisted.watched.is_empty() || self.arrays.iter().any(guards_table)
    }

    /// The parameters that domains, subscripts and assumptions mention, in order.
    pub fn bounded_parameters(&self) -> Vec<usize> {
        let mut forms = Vec::from_iter(self.loops.iter().flat_map(CountedLoop::bounds));
        for statement in &self.statements {
            forms.extend(statement.domain.iter().chain(&statement.interior));
            forms.extend(statement.accesses.iter().flat_map(|access| &access.subscripts));
        }
        for Array { layout, sites, .. } in &self.arrays {
            forms.extend(layout.strides.iter().chain([&layout.origin]).chain(layout.sizes.iter().flatten()));
            forms.extend(layout.references.iter().flat_map(|reference| &reference.subscripts));
            forms.extend(sites.iter().flat_map(|site| &site.domain));
        }
        for assumption in self.assumptions.iter().chain(self.hoisted.stages.iter().flat_map(|stage| &stage.assumptions))
        {
            forms.extend(assumption.conditions.iter().chain([&assumption.value]));
        }
        BTreeSet::from_iter(forms.into_iter().flat_map(Polynomial::parameters)).into_iter().collect()
    }

    /// Those, and the others that the new code computes with. Detection meets more.
    pub fn used_parameters(&self) -> BTreeSet<usize> {
        let mut forms = Vec::from_iter(&self.exit_values);
        for statement in &self.statements {
            let inductions = statement.inputs.iter().filter(|(_, input)| *input == Input::Induction);
            forms.extend(inductions.map(|(phi, _)| &self.inductions[phi]));
            forms.extend(statement.everywhere.addresses.values().chain(statement.in_interior.addresses.values()));
        }
        let probed =
            self.hoisted.probes.values().flat_map(|probe| probe.uniform.value.loads()).map(|(_, offset)| offset);
        let mentioned =
            forms.into_iter().flat_map(Recurrence::polynomials).chain(probed).flat_map(Polynomial::parameters);
        let all = reachable(mentioned.chain(self.bounded_parameters()), |index| self.parameters[index].operands());
        all.into_iter().collect()
    }

    /// Whether a statement's write of a slot matters only in the last iteration of its loop.
    pub fn is_partial_write(&self, statement: usize, slot: ScalarSlot) -> bool {
        let own = &self.statements[statement];
        let Some(level) = own.scope else { return false };
        let is_outside = |&other: &usize| other == statement || !self.loops_of(other).contains(&level);
        self.scalars[&slot].statements.iter().all(is_outside)
            && !own.reads().any(|read| read == slot)
            && self.loops[level].is_simple()
            && own.is_unconditional(&self.loops)
            && !matches!(slot, ScalarSlot::Array(_))
    }
}
