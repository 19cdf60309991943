//! One claim as two functions of the values that it does not look into.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copier::Copier;
use super::invariants::Invariants;
use super::premises::Premise;
use super::reads::Source;
use super::{Claim, Demand, Edit, computes};
use crate::ir::eval::mask;
use crate::ir::{
    AttributeSet, AttributeValue, BlockId, ConstantKind, Flags, Function, Inst, InstId, Op, Opcode, Type, Value,
};

const MAX_INSTRUCTIONS: usize = 400;
const MAX_PREMISES: usize = 16;

pub struct Slice {
    /// The source, which is undefined where a premise fails, and the target.
    pub functions: [Function; 2],
    pub names: Vec<String>,
    /// The phis that were taken for inputs.
    pub phis: Vec<InstId>,
    /// The arguments that have an invariant, and so are not undef.
    pub steady: Vec<usize>,
    /// No phi or computation was taken for an input, and no premise that may matter was left out.
    pub is_whole: bool,
    /// Some load is related to earlier accesses.
    pub reads_memory: bool,
}

/// The instructions that are looked into, and the other values that those use.
#[derive(Default)]
pub struct Extent {
    opened: FxHashSet<InstId>,
    inputs: IndexSet<Value>,
    /// The blocks of the phis that are looked into, and by phi its index among those.
    merges: IndexSet<BlockId>,
    phis: FxHashMap<InstId, usize>,
    /// Some of the inputs that are loads, each with its old address and what it may have read.
    pub reads: FxHashMap<InstId, (Value, Vec<Source>)>,
}

/// How far a slice looks into the instructions that stay.
#[derive(Clone, Copy)]
pub struct Reach {
    pub depth: u32,
    pub opens_phis: bool,
    pub opens_loads: bool,
}

impl Slice {
    /// `None` if it would be too large.
    pub fn new(
        edit: &Edit<'_>,
        claim: &Claim,
        premises: &[Premise],
        invariants: &Invariants,
        reach: Reach,
    ) -> Option<Self> {
        let mut extent = Extent::default();
        let own_depth = if claim.old.is_none() { reach.depth.max(1) } else { reach.depth };
        extent.open(edit, claim.old.into_iter().chain([claim.new]), Reach { depth: own_depth, ..reach })?;
        // A premise may matter only through another.
        let (mut wanted, mut rest) = (Vec::new(), Vec::new());
        for premise in premises {
            let mut own = Extent::default();
            rest.extend(own.open(edit, [premise.value()], reach).map(|()| (premise, own)));
        }
        while let Some(next) =
            rest.iter().position(|(_, own)| own.meets(&extent)).filter(|_| wanted.len() < MAX_PREMISES)
        {
            let (premise, _) = rest.remove(next);
            extent.open(edit, [premise.value()], reach)?;
            wanted.push(premise);
        }

        let module = &edit.program.module;
        extent.inputs.retain(|value| value.as_inst().is_none_or(|id| !extent.opened.contains(&id)));
        let (inputs, edges) = (&extent.inputs, || extent.merges.iter());
        let params = Vec::from_iter(
            inputs.iter().map(|&input| module.type_of(edit.old, input)).chain(edges().map(|_| Type::I1)),
        );
        let result = claim.old.map_or(Type::Void, |old| module.type_of(edit.old, old));
        let mut blank = Function::declaration("change", &params, result);
        blank.attributes_mut().params =
            inputs.iter().map(|&input| promises(edit, input, invariants)).chain(edges().map(|_| defined())).collect();

        let (mut source, mut target) = (blank.clone(), blank);
        let mut copier = Copier::new(&mut source, module, edit.old, &extent);
        wanted.into_iter().for_each(|premise| copier.assume(premise));
        let value = claim.old.map(|old| copier.copy(old));
        copier.builder.ret(value);
        match claim.demand {
            // A result outside the range is poison, which refines nothing else.
            Some(Demand::Within(phi)) => target.attributes_mut().result.set("range", invariants[&phi].attribute()),
            Some(Demand::Defined) => target.attributes_mut().result = defined(),
            None => {}
        }
        let mut copier = Copier::new(&mut target, module, edit.new, &extent);
        let value = match claim.demand {
            Some(Demand::Within(_)) => copier.looked_at_thrice(claim.new),
            _ => copier.copy(claim.new),
        };
        copier.builder.ret(claim.old.and(Some(value)));

        let is_cut = |inst: &Inst| computes(module, inst);
        let may_matter = |own: &Extent| {
            own.meets(&extent) || own.inputs.iter().filter_map(|&input| edit.old.definition(input)).any(is_cut)
        };
        let is_related = |id: InstId| matches!(edit.old[id].op, Op::Load(_)) && !edit.sources(id).is_empty();
        let is_whole = extent.merges.is_empty()
            && !inputs.iter().filter_map(|input| input.as_inst()).any(is_related)
            && !rest.iter().any(|(_, own)| may_matter(own))
            && !inputs
                .iter()
                .filter_map(|&input| edit.old.definition(input))
                .any(|inst| inst.op == Op::Phi || is_cut(inst));
        Some(Self {
            functions: [source, target],
            names: inputs
                .iter()
                .map(|&input| name(edit, input))
                .chain(edges().map(|block| format!("the edge into block {}", block.index())))
                .collect(),
            phis: inputs.iter().filter_map(|input| input.as_inst()).filter(|&id| edit.old[id].op == Op::Phi).collect(),
            steady: invariants.keys().filter_map(|&phi| inputs.get_index_of(&Value::from(phi))).collect(),
            is_whole,
            reads_memory: !extent.reads.is_empty(),
        })
    }
}

impl Extent {
    pub fn is_open(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|id| self.opened.contains(&id))
    }

    pub fn argument(&self, input: Value) -> Option<Value> {
        self.inputs.get_index_of(&input).map(|index| Value::Arg(index as u32))
    }

    /// The argument that says whether a phi takes the edge from the lesser block. These follow the inputs.
    pub fn edge(&self, phi: InstId) -> Value {
        Value::Arg((self.inputs.len() + self.phis[&phi]) as u32)
    }

    fn meets(&self, other: &Self) -> bool {
        let mut values = self.inputs.iter().copied().chain(self.opened.iter().map(|&id| id.into()));
        values.any(|value| other.inputs.contains(&value) || other.is_open(value))
    }

    fn open(&mut self, edit: &Edit<'_>, roots: impl IntoIterator<Item = Value>, reach: Reach) -> Option<()> {
        let module = &edit.program.module;
        // Each with the levels that are left, and whether it may not have run.
        let mut pending = VecDeque::from_iter(roots.into_iter().map(|root| (root, reach.depth, false)));
        while let Some((value, depth, is_conditional)) = pending.pop_front() {
            let id = match value {
                Value::Inst(id) => id,
                Value::Literal(_) | Value::Undef(_) | Value::Poison(_) => continue,
                Value::Const(id) if matches!(module[id].kind, ConstantKind::Aggregate(_)) => continue,
                _ => {
                    self.inputs.insert(value);
                    continue;
                }
            };
            let sides = [edit.old, edit.new].into_iter().zip(&edit.places);
            let (forms, blocks): (Vec<_>, Vec<_>) =
                sides.filter_map(|(side, places)| places.get(&id).map(|place| (&side[id], place.block))).unzip();
            let (inst, is_phi) = (forms[0], edit.joins(forms[0], blocks[0]));
            // All users of a `freeze` see one value, here and elsewhere, so the source is not free to choose it.
            let is_frozen = inst.opcode() == Some(Opcode::Freeze)
                && if edit.opens_freezes { edit.stays(id) } else { edit.places[0].contains_key(&id) };
            let is_beyond = depth == 0 && inst.as_call().is_none() || is_phi && !reach.opens_phis;
            let may_trap = inst.opcode().is_some_and(Opcode::is_division)
                && inst.operands[1].as_int().is_none_or(|divisor| matches!(divisor, -1 | 0));
            if is_frozen
                || edit.stays(id) && (inst.flags.contains(Flags::ANNOTATED) || is_beyond)
                || is_conditional && may_trap
                || !is_phi && !computes(module, inst)
            {
                edit.places[0].get(&id)?;
                if self.inputs.insert(value)
                    && matches!(inst.op, Op::Load(_))
                    && (reach.opens_loads || !edit.stays(id) && reach.depth > 0)
                {
                    let sources = edit.sources(id);
                    let values = sources.iter().flat_map(|source| [source.value, source.span.address]);
                    pending.extend(values.chain([inst.operands[0]]).map(|value| (value, depth, is_conditional)));
                    let stores = sources.last().into_iter().flat_map(|source| &source.stores);
                    pending.extend(stores.map(|store| (store.address, depth, true)));
                    self.reads.extend((!sources.is_empty()).then_some((id, (inst.operands[0], sources))));
                }
            } else if self.opened.insert(id) {
                if is_phi {
                    self.phis.insert(id, self.merges.insert_full(blocks[0]).0);
                }
                let operands = forms
                    .iter()
                    .flat_map(|form| if form.as_call().is_some() { form.arguments() } else { &form.operands });
                let depth = depth.saturating_sub(edit.stays(id).into());
                pending.extend(operands.map(|&operand| (operand, depth, is_conditional || is_phi)));
            }
        }
        (self.opened.len() <= MAX_INSTRUCTIONS).then_some(())
    }
}

fn defined() -> AttributeSet {
    let mut set = AttributeSet::default();
    set.set("noundef", AttributeValue::Builtin(0));
    set
}

/// What the IR itself, or an invariant, says of an input.
fn promises(edit: &Edit<'_>, input: Value, invariants: &Invariants) -> AttributeSet {
    let (module, inst) = (&edit.program.module, edit.old.definition(input));
    let stated = match (input, inst) {
        (Value::Arg(index), _) => vec![edit.old.attributes.param(index as usize)],
        (_, Some(inst)) => {
            let declared = inst.direct_callee().map(|callee| &module[callee].attributes.result);
            inst.as_call().map(|call| &call.attributes.result).into_iter().chain(declared).collect()
        }
        _ => Vec::new(),
    };
    let is_defined = |inst: &Inst| {
        matches!(inst.op, Op::Alloca { .. } | Op::Pure(Opcode::Freeze)) || inst.metadata.get("noundef").is_some()
    };
    let is_defined = stated.iter().any(|set| set.has("noundef"))
        || inst.is_some_and(is_defined)
        || matches!(input, Value::Global(_) | Value::Function(_));
    let mut promises = if is_defined { defined() } else { AttributeSet::default() };
    let of_metadata = || {
        let ranges = inst?.metadata.get("range").filter(|ranges| ranges.operands.len() == 2)?;
        let all = mask(inst?.ty.int_bits().filter(|&bits| bits <= 64)?) as u64;
        Some(AttributeValue::Range(ranges.int(0)? as u64 & all, ranges.int(1)? as u64 & all))
    };
    let invariant = || invariants.get(&input.as_inst()?).map(|range| range.attribute());
    if let Some(range) = stated.iter().find_map(|set| set.get("range").cloned()).or_else(of_metadata).or_else(invariant)
    {
        promises.set("range", range);
    }
    promises
}

fn name(edit: &Edit<'_>, input: Value) -> String {
    let module = &edit.program.module;
    match input {
        Value::Arg(index) => format!("argument {index}"),
        Value::Inst(id) => format!("{} {}", edit.old[id].op.name(), id.index()),
        Value::Global(id) => format!("@{}", module[id].name),
        Value::Function(id) => format!("@{}", module[id].name),
        _ => "a constant".to_owned(),
    }
}
