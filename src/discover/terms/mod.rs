//! Expressions, as trees in which equal parts stand for one value, and the means to compute with them.

pub mod bank;
pub mod eval;
pub mod testing;
mod types;

pub use types::ValueType;

use crate::scalar::{Flags, Opcode};

/// The most variables in a term, and the most symbols.
pub const MAX_NAMES: usize = 8;
/// What floating-point operations need before their algebra is that of the reals.
pub const ALGEBRAIC: Flags = Flags::REASSOC.union(Flags::NSZ);

/// An expression at the types at which it was found.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub ty: ValueType,
    pub form: Form,
    pub operands: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Form {
    /// `spared` are flags that the operation may have, and that a rule does not depend on.
    Op {
        opcode: Opcode,
        flags: Flags,
        spared: Flags,
    },
    Variable(usize),
    /// Any constant.
    Symbol(usize),
    /// An integer or address, or the bits of a `double`.
    Number(i64),
    IntMin,
    IntMax,
    /// The number of bits in a type.
    Width(ValueType),
    Log2,
    // The rest occur only in guards.
    PowerOfTwo,
    Fits,
    NotUndef,
    Defined,
    WiderThan(ValueType, u32),
}

pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

pub fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

impl Term {
    pub fn new(ty: ValueType, form: Form, operands: impl IntoIterator<Item = Self>) -> Self {
        Self { ty, form, operands: operands.into_iter().collect() }
    }

    pub fn leaf(ty: ValueType, form: Form) -> Self {
        Self::new(ty, form, [])
    }

    pub fn op(opcode: Opcode, ty: ValueType, operands: impl IntoIterator<Item = Self>) -> Self {
        Self::flagged(opcode, Flags::empty(), ty, operands)
    }

    pub fn flagged(opcode: Opcode, flags: Flags, ty: ValueType, operands: impl IntoIterator<Item = Self>) -> Self {
        Self::new(ty, Form::Op { opcode, flags, spared: Flags::empty() }, operands)
    }

    pub fn number(ty: ValueType, value: u64) -> Self {
        let (bits, has_limits) = (ty.bits(), ty.is_integer() && ty.bits() >= 8);
        let form = match value & mask(bits) {
            value if has_limits && value == mask(bits) >> 1 => Form::IntMax,
            value if has_limits && value == 1 << (bits - 1) => Form::IntMin,
            value => Form::Number(signed(value, bits)),
        };
        Self::leaf(ty, form)
    }

    /// The bits of a plain number.
    pub fn as_number(&self) -> Option<u64> {
        let bits = self.ty.bits();
        match self.form {
            Form::Number(value) => Some(value as u64 & mask(bits)),
            Form::IntMin => Some(1 << (bits - 1)),
            Form::IntMax => Some(mask(bits) >> 1),
            _ => None,
        }
    }

    pub fn opcode(&self) -> Option<Opcode> {
        if let Form::Op { opcode, .. } = self.form { Some(opcode) } else { None }
    }

    /// The flags that an operation has, and those that it was spared.
    pub fn flags(&self) -> (Flags, Flags) {
        if let Form::Op { flags, spared, .. } = self.form { (flags, spared) } else { (Flags::empty(), Flags::empty()) }
    }

    pub fn with_flags(mut self, new: Flags, new_spared: Flags) -> Self {
        if let Form::Op { flags, spared, .. } = &mut self.form {
            (*flags, *spared) = (new, new_spared);
        }
        self
    }

    /// This term and all inside it, outermost first.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            pending.extend(term.operands.iter().rev());
            Some(term)
        })
    }

    /// The parts that `wanted` accepts, each once, whatever its flags.
    pub fn distinct(&self, wanted: impl Fn(&Self) -> bool) -> Vec<&Self> {
        let mut found: Vec<&Self> = Vec::new();
        for part in self.parts().filter(|part| wanted(part)) {
            if !found.iter().any(|known| known.resembles(part)) {
                found.push(part);
            }
        }
        found
    }

    pub fn operations(&self) -> Vec<&Self> {
        self.distinct(|part| part.opcode().is_some())
    }

    /// Each with its type, in the order of their first use.
    pub fn variables(&self) -> Vec<(usize, ValueType)> {
        let index = |part: &Self| if let Form::Variable(index) = part.form { Some((index, part.ty)) } else { None };
        self.distinct(|part| index(part).is_some()).into_iter().filter_map(index).collect()
    }

    /// In rising order.
    pub fn types(&self) -> Vec<ValueType> {
        self.parts().map(|part| part.ty).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    pub fn size(&self) -> usize {
        1 + self.operands.iter().map(Self::size).sum::<usize>()
    }

    pub fn uses(&self, form: Form) -> usize {
        usize::from(self.form == form) + self.operands.iter().map(|operand| operand.uses(form)).sum::<usize>()
    }

    pub fn is_constant(&self) -> bool {
        !matches!(self.form, Form::Variable(_)) && self.operands.iter().all(Self::is_constant)
    }

    /// Whether the two are the same but for flags.
    pub fn resembles(&self, other: &Self) -> bool {
        self.ty == other.ty
            && (self.form == other.form || self.opcode().is_some() && self.opcode() == other.opcode())
            && self.operands.iter().zip(&other.operands).all(|(a, b)| a.resembles(b))
    }

    pub fn contains(&self, part: &Self) -> bool {
        self.resembles(part) || self.operands.iter().any(|operand| operand.contains(part))
    }

    /// With each outermost part replaced for which `replace` has something.
    pub fn replaced(&self, replace: &mut impl FnMut(&Self) -> Option<Self>) -> Self {
        replace(self).unwrap_or_else(|| {
            Self::new(self.ty, self.form, self.operands.iter().map(|operand| operand.replaced(replace)))
        })
    }

    /// With every part changed, innermost first.
    pub fn mapped(&self, change: &impl Fn(Self) -> Self) -> Self {
        change(Self::new(self.ty, self.form, self.operands.iter().map(|operand| operand.mapped(change))))
    }

    /// The operations alone, which expressions share that one general rule may cover.
    pub fn outline(&self) -> Vec<Option<Opcode>> {
        self.parts().map(Self::opcode).collect()
    }
}
