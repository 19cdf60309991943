//! One claim as two functions of the values that it does not look into.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::premises::Premise;
use super::{Claim, Edit, computes};
use crate::ir::eval::mask;
use crate::ir::{
    AttributeSet, AttributeValue, BlockId, Builder, ConstantKind, Flags, Function, Inst, InstId, IntPredicate, Op,
    Opcode, Type, Value,
};

const MAX_INSTRUCTIONS: usize = 400;
const MAX_PREMISES: usize = 16;

pub struct Slice {
    /// The source, which is undefined where a premise fails, and the target.
    pub functions: [Function; 2],
    pub names: Vec<String>,
    /// No phi or computation was taken for an input, and no premise that may matter was left out.
    pub is_whole: bool,
}

/// The instructions that are looked into, and the other values that those use.
#[derive(Default)]
struct Extent {
    opened: FxHashSet<InstId>,
    inputs: IndexSet<Value>,
}

impl Slice {
    /// `depth` is the most levels of instructions that stay. `None` if that would be too large.
    pub fn new(edit: &Edit<'_>, claim: &Claim, premises: &[Premise], depth: u32) -> Option<Self> {
        let mut extent = Extent::default();
        let own_depth = if claim.old.is_none() { depth.max(1) } else { depth };
        extent.open(edit, claim.old.into_iter().chain([claim.new]), own_depth)?;
        // A premise may matter only through another.
        let (mut wanted, mut rest) = (Vec::new(), Vec::new());
        for premise in premises {
            let mut own = Extent::default();
            rest.extend(own.open(edit, [premise.value()], depth).map(|()| (premise, own)));
        }
        while let Some(next) =
            rest.iter().position(|(_, own)| own.meets(&extent)).filter(|_| wanted.len() < MAX_PREMISES)
        {
            let (premise, _) = rest.remove(next);
            extent.open(edit, [premise.value()], depth)?;
            wanted.push(premise);
        }

        let module = &edit.program.module;
        let inputs = Vec::from_iter(extent.inputs.iter().copied().filter(|value| !extent.is_open(*value)));
        let params = Vec::from_iter(inputs.iter().map(|&input| module.type_of(edit.old, input)));
        let result = claim.old.map_or(Type::Void, |old| module.type_of(edit.old, old));
        let mut blank = Function::declaration("change", &params, result);
        blank.attributes_mut().params = inputs.iter().map(|&input| promises(edit, input)).collect();
        let arguments = FxHashMap::from_iter(inputs.iter().zip(0..).map(|(&input, index)| (input, Value::Arg(index))));

        let (mut source, mut target) = (blank.clone(), blank);
        let mut copier = Copier::new(&mut source, edit.old, &extent, &arguments);
        wanted.into_iter().for_each(|premise| copier.assume(premise));
        let value = claim.old.map(|old| copier.copy(old));
        copier.builder.ret(value);
        let mut copier = Copier::new(&mut target, edit.new, &extent, &arguments);
        let value = copier.copy(claim.new);
        copier.builder.ret(claim.old.and(Some(value)));

        let is_cut = |inst: &Inst| computes(module, inst) && inst.opcode() != Some(Opcode::Freeze);
        let may_matter = |own: &Extent| {
            own.meets(&extent) || own.inputs.iter().filter_map(|&input| edit.old.definition(input)).any(is_cut)
        };
        let is_whole = !rest.iter().any(|(_, own)| may_matter(own))
            && !inputs
                .iter()
                .filter_map(|&input| edit.old.definition(input))
                .any(|inst| inst.op == Op::Phi || is_cut(inst));
        Some(Self {
            functions: [source, target],
            names: inputs.iter().map(|&input| name(edit, input)).collect(),
            is_whole,
        })
    }
}

impl Extent {
    fn is_open(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|id| self.opened.contains(&id))
    }

    fn meets(&self, other: &Self) -> bool {
        let mut values = self.inputs.iter().copied().chain(self.opened.iter().map(|&id| id.into()));
        values.any(|value| other.inputs.contains(&value) || other.is_open(value))
    }

    fn open(&mut self, edit: &Edit<'_>, roots: impl IntoIterator<Item = Value>, depth: u32) -> Option<()> {
        let (module, mut pending) =
            (&edit.program.module, VecDeque::from_iter(roots.into_iter().map(|root| (root, depth))));
        while let Some((value, depth)) = pending.pop_front() {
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
            let forms = Vec::from_iter(sides.filter(|(_, places)| places.contains_key(&id)).map(|(side, _)| &side[id]));
            // All users of a `freeze` that stays see one value, here and elsewhere.
            let is_opaque =
                |inst: &Inst| inst.opcode() == Some(Opcode::Freeze) || inst.flags.contains(Flags::ANNOTATED);
            let is_cut = edit.stays(id) && (is_opaque(forms[0]) || depth == 0 && forms[0].as_call().is_none());
            if is_cut || !computes(module, forms[0]) {
                self.inputs.insert(value);
            } else if self.opened.insert(id) {
                let operands = forms
                    .iter()
                    .flat_map(|form| if form.as_call().is_some() { form.arguments() } else { &form.operands });
                pending.extend(operands.map(|&operand| (operand, depth.saturating_sub(edit.stays(id).into()))));
            }
        }
        (self.opened.len() <= MAX_INSTRUCTIONS).then_some(())
    }
}

struct Copier<'a> {
    builder: Builder<'a>,
    from: &'a Function,
    extent: &'a Extent,
    copies: FxHashMap<Value, Value>,
    never: BlockId,
}

impl<'a> Copier<'a> {
    fn new(to: &'a mut Function, from: &'a Function, extent: &'a Extent, inputs: &FxHashMap<Value, Value>) -> Self {
        let (entry, never) = (to.add_block(""), to.add_block(""));
        Builder::at(to, never, 0).unreachable();
        Self { builder: Builder::at(to, entry, 0), from, extent, copies: inputs.clone(), never }
    }

    fn copy(&mut self, value: Value) -> Value {
        let id = match (self.copies.get(&value), value) {
            (Some(&copy), _) => return copy,
            (None, Value::Inst(id)) if self.extent.is_open(value) => id,
            _ => return value,
        };
        let inst = &self.from[id];
        let mut operands = Vec::from_iter(inst.operands.iter().map(|&operand| self.copy(operand)));
        if let Some((last, callee)) = operands.last_mut().zip(inst.callee()) {
            *last = callee;
        }
        let copy = self
            .builder
            .insert(Inst { flags: inst.flags - Flags::ANNOTATED, ..Inst::new(inst.op.clone(), inst.ty, operands) });
        self.copies.insert(value, copy.into());
        copy.into()
    }

    fn assume(&mut self, premise: &Premise) {
        let value = self.copy(premise.value());
        let Premise::Among { literals, holds, .. } = premise else { return };
        let (builder, plain) = (&mut self.builder, Flags::empty());
        let is_among = literals.iter().fold(Value::int(Type::I1, 0), |any, &literal| {
            let is_equal = builder.pure(Opcode::ICmp(IntPredicate::Eq), plain, Type::I1, &[value, literal]);
            builder.pure(Opcode::Or, plain, Type::I1, &[any, is_equal])
        });
        let next = builder.function.add_block("");
        let (yes, no) = if *holds { (next, self.never) } else { (self.never, next) };
        builder.branch(is_among, yes, no);
        builder.switch_to(next);
    }
}

/// What the IR itself says of an input.
fn promises(edit: &Edit<'_>, input: Value) -> AttributeSet {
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
    let mut promises = AttributeSet::default();
    if stated.iter().any(|set| set.has("noundef"))
        || inst.is_some_and(is_defined)
        || matches!(input, Value::Global(_) | Value::Function(_))
    {
        promises.set("noundef", AttributeValue::Builtin(0));
    }
    let of_metadata = || {
        let ranges = inst?.metadata.get("range").filter(|ranges| ranges.operands.len() == 2)?;
        let all = mask(inst?.ty.int_bits().filter(|&bits| bits <= 64)?) as u64;
        Some(AttributeValue::Range(ranges.int(0)? as u64 & all, ranges.int(1)? as u64 & all))
    };
    if let Some(range) = stated.iter().find_map(|set| set.get("range").cloned()).or_else(of_metadata) {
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
