//! Small sets of constants, and what the pure operations do to them.

use smallvec::SmallVec;

use super::tables;
use crate::ir::eval::{Folded, fold};
use crate::ir::{ConstantKind, Flags, FuncId, GlobalId, IntPredicate, Linkage, Literal, Module, Opcode, Type, Value};

/// A larger set says nothing, and an operation is tried on no more combinations of operands.
const MAX_CHOICES: usize = 64;
/// The most values that a mask or a remainder may leave of an unknown number, for them to be listed.
const MAX_RESIDUES: u128 = 8;
/// The deepest constant expression that is evaluated.
const MAX_NESTING: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// An integer or a null pointer.
    Literal(Literal),
    Function(FuncId),
    /// An address in a global that never changes, with its offset if that is known.
    Table(GlobalId, Option<i64>),
    /// It steers nothing, since a branch on it or a call of it is undefined, until it is frozen.
    Poison,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Known {
    /// Sorted. With no atom, the value is never computed.
    OneOf(SmallVec<[Atom; 1]>),
    Any,
}

/// Whether values of the type are followed at all.
pub fn is_followed(ty: Type) -> bool {
    matches!(ty, Type::Int(..=128) | Type::Ptr(_))
}

impl Known {
    pub fn never() -> Self {
        Self::OneOf(SmallVec::new())
    }

    /// `None` among `atoms` is a value that could be anything.
    pub fn of(atoms: impl IntoIterator<Item = Option<Atom>>) -> Self {
        let Some(mut atoms) = atoms.into_iter().collect::<Option<SmallVec<_>>>() else { return Self::Any };
        atoms.sort_unstable();
        atoms.dedup();
        let truths = atoms.iter().filter(|atom| matches!(atom, Atom::Literal(literal) if literal.ty == Type::I1));
        if atoms.len() > MAX_CHOICES || truths.count() == 2 { Self::Any } else { Self::OneOf(atoms) }
    }

    pub fn of_constant(module: &Module, value: Value) -> Self {
        Self::of_nested(module, value, 0)
    }

    fn of_nested(module: &Module, value: Value, depth: u32) -> Self {
        match value {
            Value::Literal(literal) => Self::of([is_followed(literal.ty).then_some(Atom::Literal(literal))]),
            Value::Function(id) => Self::of([Some(Atom::Function(id))]),
            Value::Global(id) => Self::of([tables::is_table(&module[id]).then_some(Atom::Table(id, Some(0)))]),
            Value::Const(id) if depth < MAX_NESTING => match &module[id].kind {
                ConstantKind::Expr(opcode, flags, operands) => {
                    let known = operands.iter().map(|&operand| Self::of_nested(module, operand, depth + 1));
                    compute(module, *opcode, *flags, module[id].ty, &Vec::from_iter(known))
                }
                _ => Self::Any,
            },
            _ => Self::Any,
        }
    }

    pub fn atoms(&self) -> Option<&[Atom]> {
        if let Self::OneOf(atoms) = self { Some(atoms) } else { None }
    }

    pub fn join(&self, other: &Self) -> Self {
        let (Some(these), Some(those)) = (self.atoms(), other.atoms()) else { return Self::Any };
        Self::of(these.iter().chain(those).copied().map(Some))
    }

    pub fn or_poison(&self) -> Self {
        self.join(&Self::of([Some(Atom::Poison)]))
    }

    /// Whether it holds several integers or offsets, of which a loop could make ever more.
    pub fn may_count(&self) -> bool {
        let counts = |atom: &&Atom| matches!(atom, Atom::Literal(Literal { ty: Type::Int(_), .. }) | Atom::Table(..));
        self.atoms().is_some_and(|atoms| atoms.iter().filter(counts).count() > 1)
    }
}

/// The result of a pure operation.
pub fn compute(module: &Module, opcode: Opcode, flags: Flags, ty: Type, operands: &[Known]) -> Known {
    let below = |limit: u128| Known::of((0..limit).map(|bits| Some(Atom::Literal(Literal::new(ty, bits))))).or_poison();
    match (opcode, operands) {
        _ if !is_followed(ty) || flags.contains(Flags::ANNOTATED) => Known::Any,
        (Opcode::Select, [condition, yes, no]) => {
            let Some(atoms) = condition.atoms() else { return yes.join(no).or_poison() };
            atoms.iter().fold(Known::never(), |all, atom| match atom {
                Atom::Literal(truth) => all.join(if truth.bits() == 1 { yes } else { no }),
                _ => all.or_poison(),
            })
        }
        (Opcode::Freeze, [Known::OneOf(atoms)]) if !atoms.contains(&Atom::Poison) => operands[0].clone(),
        (Opcode::Freeze, _) => Known::Any,
        (Opcode::Gep, [base, steps @ ..]) => {
            steps.chunks(2).fold(base.clone(), |base, step| tables::advance(&base, &step[0], &step[1]))
        }
        (Opcode::And | Opcode::Or, [Known::Any, known] | [known, Known::Any]) => match (opcode, literal(known)) {
            (Opcode::And, Some(mask)) if mask.bits() < MAX_RESIDUES => below(mask.bits() + 1),
            (Opcode::Or, Some(mask)) if mask.signed() == -1 => known.or_poison(),
            _ => Known::Any,
        },
        (Opcode::URem, [Known::Any, divisor]) => match literal(divisor).map(Literal::bits) {
            Some(divisor @ 1..=MAX_RESIDUES) => below(divisor),
            _ => Known::Any,
        },
        _ => each_combination(operands, |atoms| apply(module, opcode, flags, ty, atoms)),
    }
}

/// The one value that `known` has unless it is poison.
fn literal(known: &Known) -> Option<Literal> {
    match *known.atoms()? {
        [Atom::Literal(literal)] | [Atom::Literal(literal), Atom::Poison] => Some(literal),
        _ => None,
    }
}

/// The results of an operation that is poison if any operand is.
pub fn each_combination(operands: &[Known], apply: impl Fn(&[Atom]) -> Option<Atom>) -> Known {
    let Some(sets) = operands.iter().map(Known::atoms).collect::<Option<SmallVec<[_; 3]>>>() else { return Known::Any };
    let count = sets.iter().fold(1, |count: usize, set| count.saturating_mul(set.len()));
    if count > MAX_CHOICES {
        return Known::Any;
    }
    Known::of((0..count).map(|mut rest| {
        let pick = |set: &&[Atom]| {
            let atom = set[rest % set.len()];
            rest /= set.len();
            atom
        };
        let atoms: SmallVec<[_; 3]> = sets.iter().map(pick).collect();
        if atoms.contains(&Atom::Poison) { Some(Atom::Poison) } else { apply(&atoms) }
    }))
}

fn apply(module: &Module, opcode: Opcode, flags: Flags, ty: Type, atoms: &[Atom]) -> Option<Atom> {
    let as_integer = |atom: &Atom| match *atom {
        Atom::Literal(literal @ Literal { ty: Type::Int(_), .. }) => Some(literal),
        _ => None,
    };
    if let Some(integers) = atoms.iter().map(as_integer).collect::<Option<SmallVec<[_; 3]>>>() {
        let Folded::Value(result) = fold(opcode, flags, ty, &integers)? else { return None };
        return Some(Atom::Literal(result));
    }
    let keeps_bits = |from: u32, to: u32| module.layout.pointer(from).bits == module.layout.pointer(to).bits;
    match (opcode, atoms, ty) {
        (Opcode::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)), &[a, b], _) if flags.is_empty() => {
            let holds = same_address(module, a.min(b), a.max(b))? == (predicate == IntPredicate::Eq);
            Some(Atom::Literal(Literal::new(ty, holds.into())))
        }
        (Opcode::AddrSpaceCast, &[table @ Atom::Table(id, _)], Type::Ptr(to)) => {
            keeps_bits(module[id].space, to).then_some(table)
        }
        _ => None,
    }
}

/// For `a <= b`.
fn same_address(module: &Module, a: Atom, b: Atom) -> Option<bool> {
    // Linking may merge a function whose address is insignificant, and a declared one may be an alias.
    let is_unique = |id: FuncId| {
        let function = &module[id];
        !(function.is_declaration() || function.linkage.is_interposable() || function.unnamed_addr)
    };
    match (a, b) {
        (Atom::Literal(_), Atom::Literal(_)) => Some(a == b),
        (Atom::Literal(_), Atom::Function(id)) => {
            (module[id].linkage != Linkage::ExternWeak && module[id].space == 0).then_some(false)
        }
        (Atom::Function(a), Atom::Function(b)) => (a == b || is_unique(a) && is_unique(b)).then_some(a == b),
        _ => None,
    }
}
