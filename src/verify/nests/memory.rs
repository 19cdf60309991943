//! Memory whose contents are made up when they are first read.
//!
//! Each object has a wide range of addresses to itself, with its start in the middle. Only a variable has a known size.

use std::fmt;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::machine::{Halt, Lane};
use crate::ir::{FloatKind, InstId, Literal, Type};

const PAGE: u64 = 64;
/// How far reassociated floats may differ.
const TOLERANCE: f64 = 1e-3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    Argument(u32),
    /// All the arguments that overlap.
    Shared,
    Symbol(String),
    /// An alloca, by its function if that is the run-time library's.
    Variable(Option<String>, InstId),
    /// What a pointer at this address leads to.
    Pointee(u64),
    /// What a call with this key returns.
    Result(u64),
}

#[derive(Clone, Copy, Default)]
pub struct Object {
    pub size: Option<u64>,
    /// An alloca that no other code can see. It starts as poison, and its last contents do not matter.
    pub is_private: bool,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    /// What it held before the function ran, once that has been asked.
    first: Option<u8>,
    /// The inner `None` is poison.
    stored: Option<Option<u8>>,
    /// The float that starts here, if one was stored last.
    float: Option<FloatKind>,
    /// The type of its accesses for alias analysis, or 0.
    tag: u32,
}

#[derive(Clone)]
pub struct Memory {
    /// The bits of an address within an object's range.
    span: u32,
    pointer_bits: u32,
    objects: IndexMap<Origin, Object, FxBuildHasher>,
    pages: FxHashMap<u64, Box<[Cell; PAGE as usize]>>,
}

impl Memory {
    pub fn new(pointer_bits: u32) -> Self {
        Self {
            span: (pointer_bits / 2 + 6).min(pointer_bits - 4),
            pointer_bits,
            objects: IndexMap::default(),
            pages: FxHashMap::default(),
        }
    }

    /// As it was before the run, with all that has been made up since.
    pub fn at_start(&self) -> Self {
        let mut memory = self.clone();
        for cell in memory.pages.values_mut().flat_map(|page| page.iter_mut()) {
            *cell = Cell { first: cell.first, ..Cell::default() };
        }
        memory
    }

    pub fn address(&mut self, origin: Origin, object: Object) -> Result<u64, Halt> {
        let entry = self.objects.entry(origin);
        let number = entry.index() as u64 + 1;
        let known = entry.or_insert(object);
        known.size = known.size.max(object.size);
        let has_room = number >> (self.pointer_bits - self.span) == 0 && object.size < Some(1 << (self.span - 1));
        has_room.then_some((2 * number + 1) << (self.span - 1)).ok_or(Halt::Unsupported("so much memory".to_owned()))
    }

    fn locate(&self, address: u64) -> Option<(usize, i64)> {
        let index =
            usize::try_from((address >> self.span).checked_sub(1)?).ok().filter(|&at| at < self.objects.len())?;
        Some((index, (address % (1 << self.span)) as i64 - (1 << (self.span - 1))))
    }

    /// Notes that other code may see the object at `address`.
    pub fn expose(&mut self, address: u64) {
        if let Some((index, _)) = self.locate(address) {
            self.objects[index].is_private = false;
        }
    }

    /// Gives the offset of `length` bytes in their object, and whether that is private.
    pub fn check(&self, address: u64, length: u64) -> Result<(i64, bool), Halt> {
        let inside = |&(index, offset): &(usize, i64)| {
            self.objects[index].size.is_none_or(|size| offset >= 0 && offset as u64 + length <= size)
        };
        let (index, offset) =
            self.locate(address).filter(inside).ok_or(Halt::Undefined("an access outside its object"))?;
        Ok((offset, self.objects[index].is_private))
    }

    fn cells(&mut self, address: u64, length: u64, mut visit: impl FnMut(u64, &mut Cell)) {
        let mut done = 0;
        while done < length {
            let (number, start) = ((address + done) / PAGE, (address + done) % PAGE);
            let page = self.pages.entry(number).or_insert_with(|| Box::new([Cell::default(); PAGE as usize]));
            for cell in page[start as usize..].iter_mut().take((length - done) as usize) {
                visit(done, cell);
                done += 1;
            }
        }
    }

    /// Accesses that the language's rules keep apart must not meet.
    pub fn claim(&mut self, address: u64, length: u64, tag: u32) -> Result<(), Halt> {
        let mut agrees = true;
        self.cells(address, length, |_, cell| agrees &= [0, tag].contains(&std::mem::replace(&mut cell.tag, tag)));
        agrees.then_some(()).ok_or(Halt::Undefined("accesses of different types meet"))
    }

    /// The outer `None` if some byte has yet to be made up.
    pub fn read(&mut self, address: u64, length: u64) -> Option<Lane> {
        let (mut bits, mut is_known, mut is_poison) = (0, true, false);
        self.cells(address, length, |index, cell| match cell.stored.or(cell.first.map(Some)) {
            Some(Some(byte)) => bits |= u128::from(byte) << (8 * index),
            Some(None) => is_poison = true,
            None => is_known = false,
        });
        is_known.then_some((!is_poison).then_some(bits))
    }

    pub fn make_up(&mut self, address: u64, length: u64, bits: u128) {
        self.cells(address, length, |index, cell| _ = cell.first.get_or_insert((bits >> (8 * index)) as u8));
    }

    pub fn write(&mut self, address: u64, length: u64, ty: Type, lane: Lane) {
        self.cells(address, length, |index, cell| {
            cell.stored = Some(lane.map(|bits| (bits >> (8 * index)) as u8));
            cell.float = if let (Type::Float(kind), 0) = (ty, index) { Some(kind) } else { None };
        });
    }

    fn cell(&self, address: u64) -> Cell {
        self.pages.get(&(address / PAGE)).map(|page| page[(address % PAGE) as usize]).unwrap_or_default()
    }

    fn float(&self, address: u64, kind: FloatKind) -> Option<u128> {
        let byte = |index| self.cell(address + index).stored?;
        (0..u64::from(kind.bits() / 8)).try_rfold(0, |high, index| Some(high << 8 | u128::from(byte(index)?)))
    }

    /// The first place where `new`, which started from this memory, has something that this does not allow.
    pub fn difference(&self, new: &Self, is_inexact: bool) -> Option<String> {
        let mut pages = Vec::from_iter(new.pages.keys());
        pages.sort_unstable();
        let mut next = 0;
        for address in pages.into_iter().flat_map(|page| page * PAGE..(page + 1) * PAGE) {
            let (ours, theirs) = (self.cell(address), new.cell(address));
            let (index, offset) = new.locate(address)?;
            let (origin, _) = new.objects.get_index(index)?;
            let is_seen = match self.objects.get(origin) {
                Some(object) => !object.is_private,
                None => matches!(origin, Origin::Argument(_) | Origin::Pointee(_)),
            };
            let cause = match (ours.stored, theirs.stored) {
                _ if !is_seen || address < next => continue,
                (None, None) | (Some(None), _) => continue,
                (None, Some(_)) => "only the new code stores",
                (Some(_), _) if let Some(kind) = ours.float.filter(|_| is_inexact) => {
                    next = address + u64::from(kind.bits() / 8);
                    let last = |memory: &Self| memory.float(address, kind);
                    if is_close(Type::Float(kind), last(self), last(new)) {
                        continue;
                    } else {
                        "the two leave different values"
                    }
                }
                (Some(byte), stored) if stored.unwrap_or(theirs.first) == byte => continue,
                _ => "the two leave different values",
            };
            return Some(format!("{cause} at byte {offset} of {origin}"));
        }
        None
    }
}

/// Whether `new` may be what reassociation has made of `old`.
pub fn is_close(ty: Type, old: Lane, new: Lane) -> bool {
    let real = |lane: Lane| Literal::new(ty, lane?).to_f64();
    match real(old).filter(|old| old.is_finite()) {
        Some(old) => real(new).is_some_and(|new| (old - new).abs() <= TOLERANCE * old.abs().max(1.0)),
        None => true,
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(index) => write!(f, "argument {index}"),
            Self::Shared => f.write_str("the memory that the arguments share"),
            Self::Symbol(name) => write!(f, "`{name}`"),
            Self::Variable(..) => f.write_str("a local variable"),
            Self::Pointee(_) => f.write_str("an array whose address is in memory"),
            Self::Result(_) => f.write_str("an array that a call returns"),
        }
    }
}
