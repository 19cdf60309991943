//! Memory as a list of writes, each under the condition that it happens. A read goes back through them.

use super::undef::{Picks, Set};
use super::world::{Tag, World};
use crate::smt::semantics::{Object, Pointer};
use crate::smt::term::{Bits, Bool};

#[derive(Clone, Copy)]
pub struct Byte<'t> {
    /// Two looks at it. They differ if what was stored depends on undef.
    pub bits: [Bits<'t>; 2],
    pub poison: Bool<'t>,
    /// Whether each look may see any value of `set` instead.
    pub undef: Bool<'t>,
    pub set: Set<'t>,
    /// What a load gets, and whether that is poison. These still have their placeholders for undef.
    pub loaded: (Bits<'t>, Bool<'t>),
    /// Of the pointer that it is part of.
    pub object: Object<'t>,
}

pub enum Contents<'t> {
    Bytes(Vec<Byte<'t>>),
    Repeated(Byte<'t>),
    /// What is at this address just before.
    Copied(Pointer<'t>),
    /// Whatever the call with this number leaves, everywhere.
    LeftBy(Bits<'t>),
}

pub struct Write<'t> {
    pub happens: Bool<'t>,
    pub pointer: Pointer<'t>,
    pub length: Bits<'t>,
    pub contents: Contents<'t>,
}

/// A constant global.
pub struct Table<'t> {
    pub name: String,
    pub pointer: Pointer<'t>,
    /// `None` if they are not all plain numbers.
    pub bytes: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Memory<'t> {
    pub writes: Vec<Write<'t>>,
    pub tables: Vec<Table<'t>>,
    /// The allocas whose addresses nobody sees. Each is a memory of its own.
    pub private: usize,
}

impl<'t> Byte<'t> {
    pub fn of(world: &World<'t>, bits: Bits<'t>) -> Self {
        let (no, set) = (world.terms.truth(false), Set::everything(world.terms, 8));
        Self { bits: [bits; 2], poison: no, undef: no, set, loaded: (bits, no), object: world.no_object() }
    }

    pub fn undef(world: &World<'t>) -> Self {
        Self { undef: world.terms.truth(true), ..Self::of(world, world.terms.number(0, 8)) }
    }

    pub fn poison(world: &World<'t>) -> Self {
        let (byte, yes) = (Self::undef(world), world.terms.truth(true));
        Self { poison: yes, loaded: (byte.loaded.0, yes), ..byte }
    }

    fn ite(condition: Bool<'t>, then: Self, otherwise: Self) -> Self {
        Self {
            bits: [0, 1].map(|look| condition.ite(then.bits[look], otherwise.bits[look])),
            poison: condition.ite(then.poison, otherwise.poison),
            undef: condition.ite(then.undef, otherwise.undef),
            set: match (then.undef.is_false(), otherwise.undef.is_false()) {
                (true, _) => otherwise.set,
                (_, true) => then.set,
                _ => Set::ite(condition, then.set, otherwise.set),
            },
            loaded: (
                condition.ite(then.loaded.0, otherwise.loaded.0),
                condition.ite(then.loaded.1, otherwise.loaded.1),
            ),
            object: Object::ite(condition, then.object, otherwise.object),
        }
    }

    /// Apart from provenance.
    pub fn is_refined_by(self, target: Self, picks: &Picks<'t>) -> Bool<'t> {
        let agree = self.bits[0].equals(target.bits[0]) & self.bits[1].equals(target.bits[1]);
        let are_members = picks.has(self.set, target.bits[0]) & picks.has(self.set, target.bits[1]);
        let is_within = self.set.is_everything() | target.undef.ite(self.set.same(target.set), are_members);
        self.poison | !target.poison & self.undef.ite(is_within, !target.undef & agree)
    }
}

impl<'t> Memory<'t> {
    pub fn private_index(&self, world: &World<'t>, pointer: Pointer<'t>) -> Option<usize> {
        (0..self.private).find(|&index| pointer.provenance.identity == Tag::Private(index).term(world.terms))
    }

    /// The byte that `pointer` points to, after the first `time` writes.
    pub fn read(&self, world: &mut World<'t>, pointer: Pointer<'t>, time: usize) -> Byte<'t> {
        let mut layers = Vec::new();
        for table in &self.tables {
            let is_in = world.equal(pointer.provenance.identity, table.pointer.provenance.identity);
            if !is_in.is_false() {
                layers.push((is_in, table.read(world, pointer.address)));
            }
        }
        let space = self.private_index(world, pointer);
        for (earlier, write) in self.writes[..time].iter().enumerate().rev() {
            if layers.last().is_some_and(|(covers, _)| covers.is_true()) || world.require_room().is_err() {
                break;
            } else if self.private_index(world, write.pointer) != space {
                continue;
            }
            let offset = world.difference(pointer.address, write.pointer.address);
            let covers = match write.contents {
                Contents::LeftBy(_) => write.happens,
                _ => write.happens & is_below(offset, write.length),
            };
            if covers.is_false() {
                continue;
            }
            let byte = match write.contents {
                Contents::Bytes(ref bytes) => select(offset, bytes.len(), |index| bytes[index], Byte::ite),
                Contents::Repeated(byte) => byte,
                Contents::Copied(from) => self.read(world, Pointer { address: from.address + offset, ..from }, earlier),
                Contents::LeftBy(call) => unknown(world, "memory after a call", &[call, pointer.address], false),
            };
            layers.push((covers, byte));
        }
        let last = match layers.last() {
            Some(&(covers, byte)) if covers.is_true() => byte,
            _ if space.is_some() => Byte::undef(world),
            _ => unknown(world, "memory", &[pointer.address], true),
        };
        layers.into_iter().rfold(last, |rest, (covers, byte)| Byte::ite(covers, byte, rest))
    }
}

impl<'t> Table<'t> {
    fn read(&self, world: &mut World<'t>, address: Bits<'t>) -> Byte<'t> {
        let (offset, terms) = (world.difference(address, self.pointer.address), world.terms);
        match &self.bytes {
            Some(bytes) if !bytes.is_empty() => {
                Byte::of(world, select(offset, bytes.len(), |index| terms.number(bytes[index].into(), 8), Bool::ite))
            }
            _ => unknown(world, &format!("constant {}", self.name), &[offset], true),
        }
    }
}

fn unknown<'t>(world: &mut World<'t>, name: &str, place: &[Bits<'t>], is_old: bool) -> Byte<'t> {
    let (bits, [poison, undef]) = (world.ask(name, place, 8), world.defects(name, place));
    Byte {
        bits: [bits; 2],
        poison,
        undef,
        set: world.set(name, place, bits),
        loaded: (bits, poison),
        object: world.object(name, place, Tag::None, is_old),
    }
}

pub fn is_below<'t>(a: Bits<'t>, b: Bits<'t>) -> Bool<'t> {
    match (a.as_constant(), b.as_constant()) {
        (Some(a), Some(limit)) => b.terms().truth(a < limit),
        _ => a.unsigned_less(b),
    }
}

/// Item number `index` of `count`, by a tree of choices on its bits. Beyond the last it is any of them.
fn select<'t, T: Copy>(
    index: Bits<'t>,
    count: usize,
    item: impl Fn(usize) -> T,
    ite: impl Fn(Bool<'t>, T, T) -> T,
) -> T {
    if let Some(index) = index.as_constant() {
        return item(index.min(count as u128 - 1) as usize);
    }
    let mut level = Vec::from_iter((0..count).map(item));
    for bit in 0..count.next_power_of_two().ilog2() {
        level = level.chunks(2).map(|pair| ite(index.bit_is_set(bit), pair[pair.len() - 1], pair[0])).collect();
    }
    level[0]
}
