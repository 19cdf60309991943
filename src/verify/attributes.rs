//! Attributes and metadata.
//!
//! Most that promise something are modelled, so a target cannot add one that is false. Any other is a *claim*, which the
//! verdict names if the source does not make it too.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::calls::{is_pure, is_transparent};
use super::program::{Modelled, unsupported};
use super::run::{Executor, Lanes, bits, ids};
use super::world::{Tag, World};
use crate::ir::{
    AttributeSet, AttributeValue, Attributes, Inst, MemoryEffects, Metadata, MetadataNode, Module, Op, Opcode, Type,
    Value,
};
use crate::smt::semantics::{Pointer, SymbolicValue};
use crate::smt::term::{Bits, Bool};

const OF_VALUES: &[&str] = &["noundef", "nonnull", "align", "range", "dereferenceable", "dereferenceable_or_null"];
const OF_OWN_PARAMETERS: &[&str] = &["noalias", "readonly", "readnone", "writeonly", "returned"];
const OF_ENDINGS: &[&str] = &["nounwind", "willreturn", "noreturn"];
/// These are true of a function that calls nothing and ends.
const OF_CALLERS: &[&str] = &["nofree", "nosync", "norecurse", "nocallback", "mustprogress", "memory"];
/// These change how a function is compiled, and not what it may do.
const HINTS: &[&str] = &[
    "alwaysinline",
    "builtin",
    "cold",
    "hot",
    "immarg",
    "inlinehint",
    "minsize",
    "nobuiltin",
    "noimplicitfloat",
    "noinline",
    "nomerge",
    "nonlazybind",
    "noredzone",
    "optnone",
    "optsize",
    "ssp",
    "sspreq",
    "sspstrong",
    "uwtable",
];
/// Both functions must have the same, or they are called differently.
const OF_CONVENTIONS: &[&str] =
    &["zeroext", "signext", "inreg", "byval", "sret", "byref", "inalloca", "nest", "preallocated"];
/// With these, a source may do less than the model shows.
const RESTRICTIVE: &[&str] = &["byval", "sret", "writable", "nofpclass", "dead_on_unwind", "dead_on_return", "range"];
/// With these, a callee does.
const RESTRICTIVE_ON_CALLS: &[&str] = &[
    "memory",
    "readonly",
    "readnone",
    "writeonly",
    "noalias",
    "returned",
    "allockind",
    "allocsize",
    "captures",
    "nofree",
];
/// With these on a function that calls others, the callees do less.
const BINDING_ON_CALLEES: &[&str] = &["memory", "noalias", "readonly", "readnone", "writeonly"];
const MAX_METADATA_DEPTH: u32 = 2;
const MODELLED_METADATA: &[&str] = &["range", "nonnull", "align", "noundef"];
const HINT_METADATA: &[&str] = &[
    "prof",
    "unpredictable",
    "annotation",
    "nosanitize",
    "pcsections",
    "nontemporal",
    "DIAssignID",
    "srcloc",
    "llvm.access.group",
];
/// A target may have these anywhere if the source has them somewhere.
const ALIAS_METADATA: &[&str] = &["tbaa", "tbaa.struct", "alias.scope", "noalias"];

/// The attributes on which caller and callee must agree.
pub fn convention(set: &AttributeSet) -> Vec<&'static str> {
    OF_CONVENTIONS.iter().copied().filter(|name| set.has(name)).collect()
}

impl<'t> Executor<'_, 't> {
    /// Takes the arguments.
    pub fn enter(&mut self) -> Modelled<()> {
        let (function, attributes) = (self.function, &self.function.attributes);
        let modes =
            ["denormal-fp-math", "denormal-fp-math-f32"].into_iter().filter_map(|it| attributes.function.text(it));
        let flushes = modes.flat_map(|mode| mode.split(',')).any(|own| own != "ieee");
        if flushes || ["strictfp", "null_pointer_is_valid", "naked"].iter().any(|name| attributes.function.has(name)) {
            return unsupported("`strictfp`, flushing to zero, `naked` or `null_pointer_is_valid`");
        } else if function.params.len() > World::MAX_TAGS {
            return unsupported("a function with so many arguments");
        }
        let has_calls = function.instructions().any(|(_, inst)| !is_transparent(&self.program.module, inst));
        let (proved, binding) = if has_calls { (&[][..], BINDING_ON_CALLEES) } else { (OF_CALLERS, &[][..]) };
        self.claim_all("the function", &attributes.function, &[OF_ENDINGS, proved].concat(), binding, None);
        self.claim_all("the result", &attributes.result, OF_VALUES, &[], None);
        let mut modelled = [OF_VALUES, if has_calls { &["returned"] } else { OF_OWN_PARAMETERS }].concat();
        modelled.extend(
            (!has_calls && !function.instructions().any(|(_, inst)| self.may_capture(inst))).then_some("captures"),
        );
        // It is not known what a pointer from elsewhere is based on, and a callee may free an argument.
        let makes_pointer = |inst: &Inst| {
            !matches!(inst.ty.lane(), Type::Int(_) | Type::Float(_) | Type::Void)
                && matches!(inst.op, Op::Load(_) | Op::Call(_) | Op::Pure(Opcode::IntToPtr))
        };
        let has_strangers = function.instructions().any(|(_, inst)| makes_pointer(inst));
        modelled.retain(|name| {
            !(has_strangers && BINDING_ON_CALLEES.contains(name) || has_calls && *name == "dereferenceable")
        });
        for (index, &ty) in function.params.iter().enumerate() {
            let set = attributes.param(index);
            self.claim_all(&format!("parameter {}", index + 1), set, &modelled, binding, None);
            let types = self.program.lanes(ty)?;
            let lane =
                |(at, &lane): (usize, &Type)| self.input(&argument_name(index, at), &[], lane, Tag::Argument(index));
            let lanes = Vec::from_iter(types.iter().enumerate().map(lane));
            let lanes = self.constrained("an argument", set, lanes)?;
            self.arguments.push(lanes);
        }
        Ok(())
    }

    fn may_capture(&self, inst: &Inst) -> bool {
        let is_pointer =
            |&value| !matches!(self.program.module.type_of(self.function, value).lane(), Type::Int(_) | Type::Float(_));
        matches!(inst.op, Op::Store(_) | Op::Ret | Op::Pure(Opcode::ICmp(_) | Opcode::PtrToInt))
            && inst.operands.first().is_some_and(is_pointer)
    }

    /// Claims the attributes of `set` that are neither `modelled` nor hints. Those that are `binding` raise a doubt too.
    fn claim_all(&mut self, owner: &str, set: &AttributeSet, modelled: &[&str], binding: &[&str], site: Option<&str>) {
        for (name, value) in &set.0 {
            let is_known = modelled.contains(&&**name) && !matches!(value, AttributeValue::Opaque(_));
            let is_hint = match value {
                AttributeValue::Text(text) => !(name.ends_with("-fp-math") && &**text == "true"),
                _ => HINTS.contains(&&**name),
            };
            if is_known || is_hint {
                continue;
            }
            let value = match value {
                AttributeValue::Type(ty) => format!("{:?}", self.program.module.size_of(*ty)),
                other => format!("{other:?}"),
            };
            match site {
                Some(site) => self.claim_here(format!("`{name}` on {owner}"), (value, site)),
                None => self.claim(format!("`{name}` on {owner}"), value),
            }
            if name.ends_with("-fp-math") || RESTRICTIVE.contains(&&**name) || binding.contains(&&**name) {
                self.doubt(format!("`{name}` on {owner}"));
            }
        }
    }

    /// The attributes of a call and those of its callee.
    fn sets_of(&self, inst: &Inst) -> Vec<Arc<Attributes>> {
        if let Some(own) =
            inst.origin.and_then(|id| self.program.intrinsic_attributes.get(&(self.function.origin?, id)))
        {
            return vec![own.clone()];
        }
        let callee = inst.direct_callee().map(|id| self.program.module[id].attributes.clone());
        inst.as_call().map(|call| call.attributes.clone()).into_iter().chain(callee).collect()
    }

    /// For a call, or an intrinsic that is an operation.
    pub fn claim_for_call(&mut self, inst: &Inst, name: &str, arguments: &[SymbolicValue<'t>]) {
        let (owner, module) = (format!("a call of `@{name}`"), &self.program.module);
        let (is_known, has_effects) =
            (name.starts_with("llvm.") && is_transparent(module, inst), !is_transparent(module, inst));
        let place = if has_effects { format!("{:?}", self.call_count.id()) } else { format!("{:?}", ids(arguments)) };
        let endings = if has_effects { OF_ENDINGS } else { &["nounwind", "willreturn"] };
        let binding = if is_known || is_pure(module, inst) { &[] } else { RESTRICTIVE_ON_CALLS };
        // The call's own come first. What LLVM declares of an intrinsic is true.
        for (attributes, site) in
            self.sets_of(inst).into_iter().zip([Some(&*place), None]).take(if is_known { 1 } else { 2 })
        {
            self.claim_all(&owner, &attributes.function, endings, binding, site);
            self.claim_all(
                &format!("the result of {owner}"),
                &attributes.result,
                &[OF_VALUES, OF_CONVENTIONS].concat(),
                binding,
                site,
            );
            for (index, set) in attributes.params.iter().enumerate() {
                self.claim_all(&format!("argument {} of {owner}", index + 1), set, OF_VALUES, binding, site);
            }
        }
        let takes_pointer = arguments.iter().any(|lane| lane.data.pointer().is_some());
        let may_reach_allocas = !self.run.stack.is_empty() && has_effects || !self.locals.is_empty() && takes_pointer;
        if inst.as_call().is_some_and(|call| call.tail) && may_reach_allocas {
            self.claim_here(format!("`tail` on {owner}"), place);
        }
    }

    /// How a call passes its values, in words.
    pub fn convention_of(&mut self, inst: &Inst) -> String {
        let place = self.function.origin.zip(inst.origin);
        let number = place.and_then(|place| self.program.call_conventions.get(&place)).copied().unwrap_or(0);
        let is_foreign = inst.direct_callee().is_some_and(|id| self.program.module[id].convention != number);
        self.undefined_if(self.terms.truth(is_foreign), "a call has another convention than its callee");
        let sets = self.sets_of(inst);
        let of_value = |index: Option<usize>| {
            let own = sets.iter().map(|own| index.map_or(&own.result, |index| own.param(index)));
            BTreeSet::from_iter(own.flat_map(convention))
        };
        format!("{number} {:?}", Vec::from_iter((0..inst.arguments().len()).map(Some).chain([None]).map(of_value)))
    }

    /// The `operands` of an instruction, under its attributes if it is a call.
    pub fn operands_of(&mut self, inst: &Inst, operands: &[Value]) -> Modelled<Vec<Lanes<'t>>> {
        let (sets, mut arguments) = (self.sets_of(inst), Vec::new());
        for (index, &argument) in operands.iter().enumerate() {
            let lanes = self.read(argument)?;
            arguments.push(
                sets.iter().try_fold(lanes, |lanes, own| self.constrained("an argument", own.param(index), lanes))?,
            );
        }
        Ok(arguments)
    }

    /// The result of an instruction, under its attributes and metadata.
    pub fn annotated(&mut self, inst: &Inst, mut lanes: Lanes<'t>) -> Modelled<Lanes<'t>> {
        if let Some(opcode) = inst.opcode().filter(|opcode| opcode.is_intrinsic()) {
            self.claim_for_call(inst, &format!("llvm.{opcode}"), &lanes);
        }
        let metadata = &inst.metadata;
        for (kind, node) in
            metadata.iter().filter(|(kind, _)| !MODELLED_METADATA.contains(kind) && !HINT_METADATA.contains(kind))
        {
            if ALIAS_METADATA.contains(&kind) {
                self.claim(format!("`!{kind}`"), ());
            } else {
                let place = (ids(&lanes), self.run.memory.writes.len(), self.call_count.id());
                let value = spelled(&self.program.module, node, MAX_METADATA_DEPTH);
                self.claim_here(format!("`!{kind}`"), (value, place));
                self.doubt(format!("`!{kind}`"));
            }
        }
        lanes = self.spoiled(lanes);
        for lane in &mut lanes {
            if let Some(node) = metadata.get("range") {
                let pairs = (0..node.operands.len() / 2)
                    .filter_map(|pair| Some([node.int(2 * pair)?, node.int(2 * pair + 1)?]));
                *lane = lane
                    .or_poison_if(!self.terms.any(pairs.map(|[low, end]| is_in(bits(lane), low as u128, end as u128))));
            }
            if let Some(own) = lane.data.pointer() {
                let align = metadata.get("align").and_then(|node| node.int(0)).unwrap_or(1);
                let is_null = self.terms.truth(metadata.get("nonnull").is_some()) & own.address.is_zero();
                *lane = lane.or_poison_if(is_null | !self.is_aligned(own, align as u64));
            }
        }
        if metadata.get("noundef").is_some() {
            lanes = self.definite("a loaded value", &lanes)?;
        }
        self.sets_of(inst).iter().try_fold(lanes, |lanes, own| self.constrained("a result", &own.result, lanes))
    }

    /// The result of the function, likewise.
    pub fn returned(&mut self, result: Option<Value>) -> Modelled<Lanes<'t>> {
        let lanes = result.map_or(Ok(Vec::new()), |result| self.read(result))?;
        let attributes = &self.function.attributes;
        self.undefined_if(self.terms.truth(attributes.function.has("noreturn")), "it returns, in spite of `noreturn`");
        let promised = attributes.params.iter().position(|set| set.has("returned"));
        if let Some(index) = promised.filter(|&index| result != Some(Value::Arg(index as u32))) {
            // A caller may take the argument for the result, so that must refine it.
            let argument = self.arguments[index].clone();
            if self.choices.depends_on_undef(&argument) {
                return unsupported("`returned` on an argument that may be undef");
            }
            let pairs = lanes.iter().zip(&argument);
            let differs = self.terms.any(pairs.map(|(a, b)| !a.poison & (b.poison | bits(a).differs(bits(b)))));
            let differs = self.settled_truth("a returned argument", differs)?;
            self.undefined_if(differs, "it returns something else than its `returned` argument");
        }
        self.constrained("the result", &attributes.result, lanes)
    }

    fn constrained(&mut self, what: &'static str, set: &AttributeSet, mut lanes: Lanes<'t>) -> Modelled<Lanes<'t>> {
        for lane in &mut lanes {
            if let Some(&AttributeValue::Range(low, end)) = set.get("range") {
                *lane = lane.or_poison_if(!is_in(bits(lane), low.into(), end.into()));
            }
            if let Some(own) = lane.data.pointer() {
                let is_null = self.terms.truth(set.has("nonnull")) & own.address.is_zero();
                *lane = lane.or_poison_if(is_null | !self.is_aligned(own, set.number("align").unwrap_or(1)));
            }
        }
        let sizes = ["dereferenceable", "dereferenceable_or_null"].map(|name| set.number(name));
        if set.has("noundef") || sizes != [None; 2] {
            lanes = self.definite(what, &lanes)?;
        }
        for (size, may_be_null) in sizes.into_iter().zip([false, true]) {
            if let (Some(size), Some(own)) =
                (size, lanes.first().and_then(|lane: &SymbolicValue<'t>| lane.data.pointer()))
            {
                let is_valid = self.is_dereferenceable(own, self.world.address(size.into()));
                let is_excused = self.terms.truth(may_be_null) & own.address.is_zero();
                self.undefined_if(!is_valid & !is_excused, format_args!("{what} is not dereferenceable"));
            }
        }
        Ok(lanes)
    }

    /// Whether no call can free the object: it is a global, or an argument that is said to be dereferenceable.
    pub fn lasts(&mut self, pointer: Pointer<'t>) -> Bool<'t> {
        let (params, is_named) = (&self.function.attributes.params, self.is_named(pointer));
        let lasting = (0..params.len()).filter(|&index| params[index].has("dereferenceable"));
        lasting.fold(is_named, |lasts, index| lasts | self.is_based_on(pointer, Tag::Argument(index)))
    }

    /// What the function has promised of its own accesses.
    pub fn keep_promises(&mut self, pointer: Pointer<'t>, writes: bool) {
        let (attributes, no) = (&self.function.attributes, self.terms.truth(false));
        let (mut is_argument, verb) = (no, if writes { "stores" } else { "loads" });
        for index in 0..self.arguments.len() {
            let is_based = self.is_based_on(pointer, Tag::Argument(index));
            is_argument = is_argument | is_based;
            let mut broken = ["readnone", if writes { "readonly" } else { "writeonly" }].into_iter();
            if let Some(name) = broken.find(|name| attributes.param(index).has(name)) {
                self.undefined_if(is_based, format_args!("it {verb} through an argument that is `{name}`"));
            }
        }
        let own = self
            .locals
            .iter()
            .map(|local| local.pointer)
            .chain(self.run.memory.tables.iter().map(|table| table.pointer));
        let identities = Vec::from_iter(own.map(|own| own.provenance.identity));
        let is_own = self
            .terms
            .any(identities.into_iter().map(|identity| self.world.equal(identity, pointer.provenance.identity)));
        let forbids =
            |effects: MemoryEffects| self.terms.truth(if writes { effects.only_reads() } else { !effects.may_read() });
        let effects = attributes.function.memory();
        let is_forbidden = is_argument.ite(forbids(effects.on_arguments()), !is_own & forbids(effects.on_globals()));
        self.undefined_if(is_forbidden, format_args!("it {verb} in spite of its `memory` attribute"));
    }
}

/// The name under which the world supplies a lane of an argument.
pub fn argument_name(index: usize, lane: usize) -> String {
    format!("argument {index}.{lane}")
}

/// What a node says, in terms that hold in any module. A nameless symbol, or a node below `depth`, equals only itself.
fn spelled(module: &Module, node: &MetadataNode, depth: u32) -> Vec<String> {
    let symbol = |name: &String| if name.is_empty() { format!("{name:p}") } else { name.clone() };
    let operand = |operand: &Metadata| match operand {
        &Metadata::Value(Value::Function(id)) => symbol(&module[id].name),
        &Metadata::Value(Value::Global(id)) => symbol(&module[id].name),
        Metadata::Node(inner) if depth == 0 => format!("{inner:p}"),
        Metadata::Node(inner) => format!("{:?}", spelled(module, inner, depth - 1)),
        other => format!("{other:?}"),
    };
    node.operands.iter().map(operand).collect()
}

/// A range may wrap, and is empty if its ends meet.
fn is_in(value: Bits<'_>, low: u128, end: u128) -> Bool<'_> {
    (value - value.number(low)).unsigned_less(value.number(end.wrapping_sub(low)))
}
