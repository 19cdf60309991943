//! Inferring the lane types of a rule by unification.

use super::term::{Kinds, MEMORY, TypeBound, TypeSlot, is_well_typed};
use crate::ir::{FloatKind, Opcode, Type};
use crate::rules::Fault;

/// The widths of integers that LLVM has.
const WIDTHS: std::ops::RangeInclusive<u32> = 1..=1 << 23;
const ADDRESS_SPACES: u32 = 1 << 24;

pub struct Types {
    /// A union-find forest. Only a root's bound counts.
    parents: Vec<TypeSlot>,
    bounds: Vec<TypeBound>,
}

impl Default for Types {
    /// With room for most rules, since every start compiles hundreds.
    fn default() -> Self {
        Self { parents: Vec::with_capacity(24), bounds: Vec::with_capacity(24) }
    }
}

impl Types {
    pub fn fresh(&mut self, bound: TypeBound) -> TypeSlot {
        self.parents.push(self.bounds.len());
        self.bounds.push(bound);
        self.bounds.len() - 1
    }

    pub fn any(&mut self, kinds: Kinds) -> TypeSlot {
        self.fresh(TypeBound::Any(kinds))
    }

    pub fn exactly(&mut self, ty: Type) -> TypeSlot {
        self.fresh(TypeBound::Exactly(ty))
    }

    pub fn root(&self, mut slot: TypeSlot) -> TypeSlot {
        while self.parents[slot] != slot {
            slot = self.parents[slot];
        }
        slot
    }

    pub fn bound(&self, slot: TypeSlot) -> TypeBound {
        self.bounds[self.root(slot)]
    }

    /// Makes the type of `token` the one that its place needs.
    pub fn unify(&mut self, token: &str, found: TypeSlot, wanted: TypeSlot) -> Result<(), Fault> {
        let (found, wanted) = (self.root(found), self.root(wanted));
        let (a, b) = (self.bounds[found], self.bounds[wanted]);
        self.bounds[wanted] = match (a, b) {
            (TypeBound::Any(a), TypeBound::Any(b)) if a.intersects(b) => TypeBound::Any(a & b),
            (TypeBound::Exactly(ty), other) | (other, TypeBound::Exactly(ty)) if other.admits(ty) => {
                TypeBound::Exactly(ty)
            }
            _ => {
                let message = format!("wrong type: `{token}` is {}, where {} is needed", describe(a), describe(b));
                return Err(Fault::at(token, message));
            }
        };
        self.parents[found] = wanted;
        Ok(())
    }

    /// The types of an operation's result and of its operands; only as many of those count as it has.
    pub fn signature(&mut self, opcode: Opcode) -> (TypeSlot, [TypeSlot; 3]) {
        use Opcode::*;
        let (result, operands) = match opcode {
            Select => {
                let arm = self.any(Kinds::all());
                return (arm, [self.exactly(Type::I1), arm, arm]);
            }
            Gep => {
                let (base, index) = (self.any(Kinds::PTR), self.any(Kinds::INT));
                return (base, [base, index, index]);
            }
            ICmp(_) => return (self.exactly(Type::I1), [self.any(Kinds::INT | Kinds::PTR); 3]),
            Overflow(_) => return (self.exactly(Type::I1), [self.any(Kinds::INT); 3]),
            FCmp(_) => return (self.exactly(Type::I1), [self.any(Kinds::FLOAT); 3]),
            ExtractElement | InsertElement | ShuffleVector | Phi => {
                let own = self.any(Kinds::all());
                let index = if opcode == ShuffleVector { self.exactly(Type::I32) } else { self.any(Kinds::INT) };
                return (own, [own, if opcode == ExtractElement { index } else { own }, index]);
            }
            Load => return (self.any(Kinds::all()), [self.any(Kinds::PTR), self.exactly(MEMORY), 0]),
            Store => return (self.exactly(MEMORY), [self.any(Kinds::all()), self.any(Kinds::PTR), 0]),
            _ => kinds(opcode),
        };
        let result = self.any(result);
        (result, [operands.map_or(result, |kinds| self.any(kinds)); 3])
    }
}

/// The kinds of a result, and of the operands unless they have its type, for all but the opcodes that
/// [`Types::signature`] names.
fn kinds(opcode: Opcode) -> (Kinds, Option<Kinds>) {
    use Opcode::*;
    match opcode {
        Trunc | ZExt | SExt | UCmp | SCmp => (Kinds::INT, Some(Kinds::INT)),
        FPTrunc | FPExt => (Kinds::FLOAT, Some(Kinds::FLOAT)),
        FPToUI | FPToSI => (Kinds::INT, Some(Kinds::FLOAT)),
        UIToFP | SIToFP => (Kinds::FLOAT, Some(Kinds::INT)),
        PtrToInt => (Kinds::INT, Some(Kinds::PTR)),
        IntToPtr => (Kinds::PTR, Some(Kinds::INT)),
        AddrSpaceCast => (Kinds::PTR, Some(Kinds::PTR)),
        BitCast => (Kinds::all(), Some(Kinds::all())),
        Freeze => (Kinds::all(), None),
        FNeg | FAdd | FSub | FMul | FDiv | FRem | FAbs | CopySign | Sqrt | Fma | FMulAdd => (Kinds::FLOAT, None),
        _ if opcode.is_float_extreme() || opcode.rounds_to_integer() => (Kinds::FLOAT, None),
        _ => (Kinds::INT, None),
    }
}

/// Whether `opcode` takes operands of these types, lane by lane, to a result of type `ty`.
pub fn has_signature(opcode: Opcode, ty: Type, operands: &[Type]) -> bool {
    let is = |ty: Type, kinds: Kinds| kinds.intersects(Kinds::of(ty));
    let fits = |other: &Type| {
        is(*other, Kinds::all())
            && !matches!(other.lane(), Type::Ptr(space) if space >= ADDRESS_SPACES)
            && other.int_bits().is_none_or(|width| WIDTHS.contains(&width))
            && ty.with_lane(other.lane()) == *other
            && !matches!(other, Type::Vector(vector) if vector.lanes == 0)
    };
    opcode.is_lanewise()
        && operands.len() == opcode.arity()
        && operands.iter().chain([&ty]).all(fits)
        && match (opcode, operands) {
            (Opcode::Select, &[condition, a, b]) => condition.lane() == Type::I1 && a == ty && b == ty,
            (Opcode::Gep, &[base, index, scale]) => {
                is(ty, Kinds::PTR) && base == ty && is(index, Kinds::INT) && index == scale
            }
            (Opcode::ICmp(_), &[a, b]) => ty.lane() == Type::I1 && a == b && is(a, Kinds::INT | Kinds::PTR),
            (Opcode::Overflow(_), &[a, b]) => ty.lane() == Type::I1 && a == b && is(a, Kinds::INT),
            (Opcode::FCmp(_), &[a, b]) => ty.lane() == Type::I1 && a == b && is(a, Kinds::FLOAT),
            _ => {
                let (result, operand) = kinds(opcode);
                is(ty, result)
                    && operands.iter().all(|&other| other == operands[0])
                    && operand.map_or(operands[0] == ty, |kinds| is(operands[0], kinds))
                    && is_well_typed(opcode, operands[0], ty)
            }
        }
}

/// A lane type by its name in LLVM. `ptr` is any pointer.
pub fn named_type(name: &str) -> Option<TypeBound> {
    let int = name.strip_prefix('i').and_then(|width| width.parse().ok()).filter(|width| WIDTHS.contains(width));
    let float = FloatKind::ALL.into_iter().find(|kind| kind.name() == name);
    let exact = int.map(Type::Int).or(float.map(Type::Float)).map(TypeBound::Exactly);
    exact.or((name == "ptr").then_some(TypeBound::Any(Kinds::PTR)))
}

fn describe(bound: TypeBound) -> String {
    match bound {
        TypeBound::Exactly(MEMORY) => "a `store`".to_owned(),
        TypeBound::Exactly(ty) => ty.to_string(),
        TypeBound::Any(kinds) => {
            let names = [(Kinds::INT, "an integer"), (Kinds::FLOAT, "a float"), (Kinds::PTR, "a pointer")];
            let names: Vec<_> = names.iter().filter(|(kind, _)| kinds.contains(*kind)).map(|(_, name)| *name).collect();
            names.join(" or ")
        }
    }
}
