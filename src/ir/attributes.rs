//! Attributes of functions and calls.

use std::collections::BTreeMap;

use super::Type;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub function: AttributeSet,
    pub result: AttributeSet,
    /// May be shorter than the list of parameters.
    pub params: Vec<AttributeSet>,
}

/// Attributes by name, as spelled in textual IR.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AttributeSet(pub BTreeMap<Box<str>, AttributeValue>);

#[derive(Clone, Debug, PartialEq)]
pub enum AttributeValue {
    /// One of LLVM's own attributes, with its number in LLVM's encoding, or 0 if it takes none.
    Builtin(u64),
    /// A quoted attribute.
    Text(Box<str>),
    Type(Type),
    /// A half-open range of at most 64 bits, which may wrap.
    Range(u64, u64),
    /// Any other, as LLVM prints it.
    Opaque(Box<str>),
}

/// What the `memory` attribute allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects(u64);

impl Attributes {
    pub fn param(&self, index: usize) -> &AttributeSet {
        static NONE: AttributeSet = AttributeSet(BTreeMap::new());
        self.params.get(index).unwrap_or(&NONE)
    }
}

impl AttributeSet {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&AttributeValue> {
        self.0.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            AttributeValue::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        match self.get(name)? {
            AttributeValue::Builtin(number) => Some(*number),
            _ => None,
        }
    }

    pub fn set(&mut self, name: &str, value: AttributeValue) {
        self.0.insert(name.into(), value);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Whether a parameter is `captures(none)`.
    pub fn captures_nothing(&self) -> bool {
        self.number("captures") == Some(0)
    }

    pub fn memory(&self) -> MemoryEffects {
        self.number("memory").map_or(MemoryEffects::ANY, MemoryEffects)
    }
}

/// LLVM gives each kind of memory two bits: read, then write.
impl MemoryEffects {
    pub const ANY: Self = Self(u64::MAX);
    const WRITES: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    const ARGUMENTS: u64 = 0b11;
    const OTHER: u64 = 0b11 << 6;

    /// What both allow, as for a call and its callee.
    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    pub fn only_reads(self) -> bool {
        self.0 & Self::WRITES == 0
    }

    pub fn may_read(self) -> bool {
        self.0 & !Self::WRITES != 0
    }

    pub fn on_arguments(self) -> Self {
        Self(self.0 & Self::ARGUMENTS)
    }

    /// What it allows of the memory that has no kind of its own, which is where globals are.
    pub fn on_globals(self) -> Self {
        Self(self.0 & Self::OTHER)
    }

    pub fn without_arguments(self) -> Self {
        Self(self.0 & !Self::ARGUMENTS)
    }
}
