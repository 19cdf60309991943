//! Allocas, loads and stores, and when they are undefined.

use std::sync::Arc;

use super::choices::{Key, key};
use super::memory::{Byte, Contents, Write, is_below};
use super::operations::resized;
use super::program::{Modelled, unsupported};
use super::run::{Executor, Lanes, Step, bits, pointer};
use super::undef::Set;
use super::world::{Tag, World};
use crate::ir::{Function, Inst, InstId, MetadataNode, Module, Op, Opcode, Type, Value};
use crate::smt::semantics::{Object, Pointer, SymbolicValue};
use crate::smt::term::{Bits, Bool};

/// An alloca that has run.
pub struct Local<'t> {
    pub pointer: Pointer<'t>,
    pub tag: Tag,
    size: u64,
    align: u64,
    is_alive: Bool<'t>,
    /// Its address has been passed to a call, or stored.
    pub has_escaped: Bool<'t>,
}

/// An access that has run, for the promises that two accesses do not overlap.
pub struct Touch<'t> {
    happens: Bool<'t>,
    pointer: Pointer<'t>,
    length: Bits<'t>,
    writes: bool,
    /// Its metadata for alias analysis.
    labels: [Option<Arc<MetadataNode>>; 3],
}

/// The alloca that an address is computed from.
fn base_of(function: &Function, mut address: Value) -> Option<InstId> {
    // An address in unreachable code may be its own base.
    for _ in 0..function.insts.len() {
        match function.definition(address)? {
            Inst { op: Op::Pure(Opcode::Gep), operands, .. } => address = operands[0],
            Inst { op: Op::Alloca { .. }, .. } => return address.as_inst(),
            _ => return None,
        }
    }
    None
}

/// Whether the address of `alloca` is used for anything but reaching its bytes.
fn is_seen(module: &Module, function: &Function, alloca: InstId) -> bool {
    function.instructions().any(|(_, inst)| {
        let is_harmless = |position| match inst.op {
            Op::Pure(Opcode::Gep) => !inst.ty.is_vector(),
            Op::Load(_) | Op::Store(_) => inst.address_index() == Some(position),
            _ => module.callee_name(inst).is_some_and(super::calls::only_reaches_bytes),
        };
        inst.operands
            .iter()
            .enumerate()
            .any(|(at, &operand)| base_of(function, operand) == Some(alloca) && !is_harmless(at))
    })
}

impl<'t> Executor<'_, 't> {
    pub fn allocate(&mut self, id: InstId) -> Modelled<SymbolicValue<'t>> {
        let (function, module, terms) = (self.function, &self.program.module, self.terms);
        let (&Op::Alloca { size: Some(size), align }, Some(count)) =
            (&function[id].op, function[id].operands[0].as_literal())
        else {
            return unsupported("an alloca of variable size");
        };
        let size = u128::from(size).checked_mul(count.bits()).filter(|size| size >> (self.world.pointer_bits - 3) == 0);
        let fits = function[function.entry()].insts.contains(&id)
            && self.locals.len() + self.world.named_count() < World::MAX_TAGS;
        let Some(size) = size.filter(|_| fits && function[id].ty == Type::Ptr(0)).map(|size| size as u64) else {
            return unsupported("an alloca that is huge, or outside the entry block,");
        };
        let (pointer, tag) = if is_seen(module, function, id) {
            // The source may put its n-th where the target has its n-th, if that is aligned well enough.
            let name = format!("alloca {} of {size} bytes", self.run.stack.len());
            let mut named = self.world.named(&name, Some(size), align, Tag::Stack);
            if named.align < align {
                named = self.world.named(&format!("{name}, aligned"), Some(size), align, Tag::Stack);
            }
            self.run.stack.push(named.tag);
            (named.pointer, named.tag)
        } else {
            let (tag, start) = (Tag::Private(self.run.memory.private), 1 << (self.world.pointer_bits - 2));
            self.run.memory.private += 1;
            let (start, end) = (self.world.address(start), self.world.address(start + u128::from(size)));
            (Pointer { address: start, provenance: Object { identity: tag.term(terms), start, end } }, tag)
        };
        let starts_it = |inst: &Inst| {
            module.callee_name(inst).is_some_and(|name| name.starts_with("llvm.lifetime.start"))
                && inst.arguments().contains(&id.into())
        };
        let is_alive = !function.instructions().any(|(_, inst)| starts_it(inst));
        self.locals.push(Local {
            pointer,
            tag,
            size,
            align,
            is_alive: terms.truth(false),
            has_escaped: terms.truth(false),
        });
        self.set_lifetime(pointer, is_alive);
        Ok(self.of_pointer(pointer.address, pointer.provenance))
    }

    /// Either way, the contents are lost.
    pub fn set_lifetime(&mut self, pointer: Pointer<'t>, is_alive: bool) {
        let Some(local) = self.locals.iter_mut().find(|local| local.pointer == pointer) else { return };
        local.is_alive = self.path.ite(self.terms.truth(is_alive), local.is_alive);
        let lost = if is_alive { Byte::undef(self.world) } else { Byte::poison(self.world) };
        let length = self.world.address(local.size.into());
        self.run.memory.writes.push(Write { happens: self.path, pointer, length, contents: Contents::Repeated(lost) });
    }

    pub fn let_escape(&mut self, lanes: &[SymbolicValue<'t>]) {
        for given in lanes.iter().filter_map(|lane| lane.data.pointer()) {
            for local in &mut self.locals {
                let is_it = self.world.equal(given.provenance.identity, local.pointer.provenance.identity);
                local.has_escaped = local.has_escaped | self.path & is_it;
            }
        }
    }

    pub fn is_aligned(&self, pointer: Pointer<'t>, align: u64) -> Bool<'t> {
        // A private alloca has a round address here, but is only sure of its own alignment.
        let is_private =
            |local: &&Local<'t>| matches!(local.tag, Tag::Private(_)) && local.pointer.provenance == pointer.provenance;
        if align <= 1 || self.locals.iter().find(is_private).is_some_and(|local| local.align < align) {
            return self.terms.truth(align <= 1);
        }
        (pointer.address & self.world.address(u128::from(align) - 1)).is_zero()
    }

    pub fn is_based_on(&mut self, pointer: Pointer<'t>, tag: Tag) -> Bool<'t> {
        self.world.equal(pointer.provenance.identity, tag.term(self.terms))
    }

    /// Whether `length` bytes from `pointer` lie in its object, and no call has freed that.
    pub fn is_dereferenceable(&mut self, pointer: Pointer<'t>, length: Bits<'t>) -> Bool<'t> {
        let Object { start, end, .. } = pointer.provenance;
        let (before, after) =
            (self.world.difference(pointer.address, start), self.world.difference(end, pointer.address));
        let size = self.world.difference(end, start);
        let fits = !start.is_zero() & !is_below(size, before) & !is_below(after, length);
        let (mut is_alive, mut lasts) = (self.terms.truth(true), self.lasts(pointer));
        for local in &self.locals {
            let own = local.pointer.provenance;
            let is_it = self.world.equal(pointer.provenance.identity, own.identity);
            // A pointer from memory or from a callee may lead to an alloca that is seen.
            let may_be_it =
                self.terms.truth(matches!(local.tag, Tag::Stack(_)) && !local.is_alive.is_true() && !is_it.is_true());
            let is_in_it = is_it | may_be_it & (pointer.address - own.start).unsigned_less(own.end - own.start);
            let is_public = self.terms.truth(self.run.memory.private_index(self.world, pointer).is_none());
            (is_alive, lasts) = (is_alive & (!(is_it | is_public & is_in_it) | local.is_alive), lasts | is_it);
        }
        if !lasts.is_true() && self.call_count.as_constant() != Some(0) {
            is_alive = is_alive
                & (lasts | self.call_count.is_zero() | !self.world.whether("is freed", &[self.call_count, start]));
        }
        fits & is_alive
    }

    /// The pointer for an access, after what makes that undefined.
    pub fn access(
        &mut self,
        inst: &Inst,
        address: &[SymbolicValue<'t>],
        length: Bits<'t>,
        align: u64,
        writes: bool,
    ) -> Modelled<Pointer<'t>> {
        let outer = self.path;
        // Moving no bytes needs no valid pointer.
        self.path = outer & is_below(length.number(0), length);
        let pointer = pointer(&self.definite("an address", address)?[0])?;
        let verb = if writes { "stores" } else { "loads" };
        let is_valid = self.is_dereferenceable(pointer, length);
        self.undefined_if(!is_valid, format_args!("it {verb} outside any live object"));
        self.undefined_if(
            !self.is_aligned(pointer, align),
            format_args!("it {verb} at an address that is not aligned to {align}"),
        );
        if self.run.memory.private_index(self.world, pointer).is_none() {
            if writes {
                let is_constant = self.is_constant(pointer);
                self.undefined_if(is_constant, "it stores to memory that may be constant or shared");
            }
            self.keep_promises(pointer, writes);
            let labels = ["tbaa", "alias.scope", "noalias"].map(|kind| inst.metadata.get(kind).cloned());
            self.touch(Touch { happens: self.path, pointer, length, writes, labels });
        }
        self.path = outer;
        Ok(pointer)
    }

    /// Another thread may be reading any object but an alloca, unless the source writes it too.
    fn is_constant(&mut self, pointer: Pointer<'t>) -> Bool<'t> {
        let mut is_among = |others: Vec<Pointer<'t>>| {
            let each = others
                .into_iter()
                .map(|other| self.world.equal(pointer.provenance.identity, other.provenance.identity));
            self.terms.any(each)
        };
        let is_table = is_among(self.run.memory.tables.iter().map(|table| table.pointer).collect());
        let is_local = is_among(self.locals.iter().map(|local| local.pointer).collect());
        is_table | !is_local & self.world.whether("is constant", &[pointer.provenance.start])
    }

    /// Whether it is based on a global or an alloca.
    pub fn is_named(&mut self, pointer: Pointer<'t>) -> Bool<'t> {
        let tags = (0..self.world.named_count()).flat_map(|index| [Tag::Global(index), Tag::Stack(index)]);
        self.terms.any(Vec::from_iter(tags.map(|tag| self.is_based_on(pointer, tag))))
    }

    fn touch(&mut self, new: Touch<'t>) {
        let attributes = &self.function.attributes;
        let exclusive =
            Vec::from_iter((0..self.arguments.len()).filter(|&index| attributes.param(index).has("noalias")));
        for table in &self.run.memory.tables {
            let own = table.pointer.provenance;
            let is_foreign = !self.world.equal(new.pointer.provenance.identity, own.identity);
            let is_inside = (new.pointer.address - own.start).unsigned_less(own.end - own.start);
            self.run.doubts.push((new.happens & is_foreign & is_inside, "another pointer to a constant".to_owned()));
        }
        let earlier = std::mem::take(&mut self.touches);
        for old in earlier.iter().filter(|old| old.writes || new.writes) {
            let has_labels = old.labels != new.labels || old.labels[1..].iter().any(Option::is_some);
            if exclusive.is_empty() && !has_labels {
                continue;
            }
            let [ahead, behind] = [(old, &new), (&new, old)]
                .map(|(a, b)| is_below(self.world.difference(b.pointer.address, a.pointer.address), a.length));
            let overlaps = old.happens & (ahead | behind);
            // A pointer from memory or from a callee may be based on any argument.
            let is_known = !self.is_based_on(old.pointer, Tag::None) & !self.is_based_on(new.pointer, Tag::None);
            for &index in &exclusive {
                let [a, b] = [old.pointer, new.pointer].map(|pointer| self.is_based_on(pointer, Tag::Argument(index)));
                let breaks = overlaps & (a & !b | !a & b);
                self.undefined_if(breaks & is_known, "two accesses overlap in spite of `noalias`");
                self.run.doubts.push((new.happens & breaks & !is_known, "`noalias`".to_owned()));
            }
            if has_labels {
                self.run.doubts.push((new.happens & overlaps, "metadata for alias analysis".to_owned()));
            }
        }
        self.touches = earlier;
        self.touches.push(new);
    }

    /// The lanes of a type in memory, and the bytes of each.
    fn in_memory(&self, ty: Type) -> Modelled<(Vec<Type>, u32)> {
        let lanes = self.program.lanes(ty)?;
        match lanes.first().map(|&lane| self.width(lane)) {
            Some(width) if !matches!(ty, Type::Other(_)) && (width % 8 == 0 || !ty.is_vector()) => {
                Ok((lanes, width.div_ceil(8)))
            }
            _ => unsupported("an aggregate, or a vector of bits, in memory"),
        }
    }

    pub fn load(&mut self, inst: &Inst, align: u64) -> Modelled<Lanes<'t>> {
        let (types, size) = self.in_memory(inst.ty)?;
        let length = self.world.address(u128::from(size) * types.len() as u128);
        let address = self.peek(inst.operands[0])?;
        let from = self.access(inst, &address, length, align, false)?;
        let origin = self.choices.next("a load");
        let (mut lanes, mut shown) = (Vec::new(), Vec::new());
        for (index, &ty) in types.iter().enumerate() {
            let offsets = (0..size).map(|byte| length.number(u128::from(size) * index as u128 + u128::from(byte)));
            let bytes = offsets.map(|offset| self.loaded_byte(Pointer { address: from.address + offset, ..from }));
            let bytes = Vec::from_iter(bytes);
            let looks =
                Vec::from_iter(bytes.iter().enumerate().map(|(at, byte)| self.look_at(byte, key((origin, index, at)))));
            lanes.push(self.assembled(ty, &bytes, &looks));
            shown.push(self.assembled(
                ty,
                &bytes,
                &Vec::from_iter(bytes.iter().map(|byte| (byte.bits[0], byte.poison))),
            ));
        }
        self.run.steps.push((self.path, Step::Load(from.address, shown)));
        Ok(lanes)
    }

    fn loaded_byte(&mut self, from: Pointer<'t>) -> Byte<'t> {
        let byte = self.run.memory.read(self.world, from, self.run.memory.writes.len());
        let is_undef_input = self.path & byte.undef & !byte.poison & !byte.set.is_everything();
        if !is_undef_input.is_false() {
            self.run.steps.push((is_undef_input, Step::Undef(Some(from.address), Type::Int(8), byte.set)));
        }
        byte
    }

    fn look_at(&mut self, byte: &Byte<'t>, origin: Key) -> (Bits<'t>, Bool<'t>) {
        let (bits, poison) = byte.loaded;
        (
            if byte.undef.is_false() { bits } else { byte.undef.ite(self.choices.placeholder(origin, byte.set), bits) },
            poison,
        )
    }

    fn assembled(&mut self, ty: Type, bytes: &[Byte<'t>], looks: &[(Bits<'t>, Bool<'t>)]) -> SymbolicValue<'t> {
        let (whole, width) = (looks[1..].iter().fold(looks[0].0, |low, high| high.0.concat(low)), self.width(ty));
        let value = match ty {
            Type::Ptr(_) => self.of_pointer(whole, bytes[0].object),
            _ => self.of_bits(ty, whole.extract(0, width)),
        };
        // Only a store of the same type is sure to leave the spare bits as a load expects them. Where claims may
        // be broken, even that one fills them with anything.
        let last = bytes[bytes.len() - 1];
        let is_foreign = self.terms.truth(!self.world.breaks_claims)
            & !(last.undef & last.set.is_everything())
            & whole.differs(resized(whole.extract(0, width), whole.width(), false));
        value.or_poison_if(is_foreign | self.terms.any(looks.iter().map(|&(_, poison)| poison)))
    }

    pub fn store(&mut self, inst: &Inst, align: u64) -> Modelled<()> {
        let (types, size) = self.in_memory(self.program.module.type_of(self.function, inst.operands[0]))?;
        let length = self.world.address(u128::from(size) * types.len() as u128);
        let (mut lanes, address) = (self.peek(inst.operands[0])?, self.peek(inst.operands[1])?);
        let pointer = self.access(inst, &address, length, align, true)?;
        let spare = 8 * size - self.width(types[0]);
        if spare > 0
            && let Some(name) =
                self.claim_breakable("a store that leaves spare bits open", (pointer.address.id(), types[0]))
        {
            let filling = self.world.ask(&name, &[], spare);
            for lane in &mut lanes {
                *lane = self.semantics.integer(filling.concat(bits(lane))).or_poison_if(lane.poison);
            }
        }
        let [first, second] = self.choices.twice("a store", &lanes)?;
        let places = (0..lanes.len()).flat_map(|lane| (0..size).map(move |at| (lane, at)));
        let bytes = Vec::from_iter(places.map(|(lane, at)| self.byte_of(lanes[lane], [first[lane], second[lane]], at)));
        self.let_escape(&first);
        self.run.memory.writes.push(Write { happens: self.path, pointer, length, contents: Contents::Bytes(bytes) });
        self.run.steps.push((self.path, Step::Store(pointer.address, [first, second])));
        Ok(())
    }

    /// Byte number `at` of a scalar, given two looks at it.
    pub fn byte_of(&self, value: SymbolicValue<'t>, looks: [SymbolicValue<'t>; 2], at: u32) -> Byte<'t> {
        let padded = |look| resized(bits(&look), bits(&look).width().next_multiple_of(8), false);
        Byte {
            bits: looks.map(|look| padded(look).extract(8 * at, 8)),
            poison: looks[0].poison | looks[1].poison,
            undef: self.terms.truth(false),
            set: Set::everything(self.terms, 8),
            loaded: (padded(value).extract(8 * at, 8), value.poison),
            object: looks[0].data.pointer().map_or(self.world.no_object(), |own| own.provenance),
        }
    }
}
