//! The operations that compute a value from their operands alone, and their flags.

use std::fmt;

bitflags::bitflags! {
    /// What an instruction promises beyond its opcode. Removing a flag is always a refinement.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct Flags: u32 {
        /// Poison on unsigned overflow.
        const NUW = 1;
        /// Poison on signed overflow.
        const NSW = 1 << 1;
        /// Poison if there is a remainder.
        const EXACT = 1 << 2;
        /// Poison if the operands share a bit.
        const DISJOINT = 1 << 3;
        /// Poison if the operand is negative.
        const NNEG = 1 << 4;
        /// Poison if the signs of the operands differ.
        const SAMESIGN = 1 << 5;
        /// Always comes with `NUSW`, which it implies.
        const INBOUNDS = 1 << 6;
        /// Poison if the signed offset wraps the address.
        const NUSW = 1 << 7;
        /// May be reassociated.
        const REASSOC = 1 << 8;
        /// Poison on a NaN.
        const NNAN = 1 << 9;
        /// Poison on an infinity.
        const NINF = 1 << 10;
        /// The sign of a zero is open.
        const NSZ = 1 << 11;
        /// May multiply by a reciprocal.
        const ARCP = 1 << 12;
        /// May be fused with its neighbours.
        const CONTRACT = 1 << 13;
        /// May be approximated.
        const AFN = 1 << 14;
        /// The `i1` argument of `ctlz` and `cttz`.
        const ZERO_POISON = 1 << 15;
        /// The `i1` argument of `abs`.
        const MIN_POISON = 1 << 16;
        /// Attributes or metadata, such as `range` or `!fpmath`, qualify the result. Read-only.
        const ANNOTATED = 1 << 17;

        /// All the fast-math flags.
        const FAST = 0x7f << 8;
        /// The fast-math flags that permit rewrites and say nothing about values.
        const REWRITING = Self::REASSOC.bits() | Self::ARCP.bits() | Self::CONTRACT.bits() | Self::AFN.bits();
    }
}

impl Flags {
    /// Each spelling, with the compound ones first.
    pub(crate) const WORDS: [(&str, Self); 18] = [
        ("fast", Self::FAST),
        ("inbounds", Self::INBOUNDS.union(Self::NUSW)),
        ("nusw", Self::NUSW),
        ("nuw", Self::NUW),
        ("nsw", Self::NSW),
        ("exact", Self::EXACT),
        ("disjoint", Self::DISJOINT),
        ("nneg", Self::NNEG),
        ("samesign", Self::SAMESIGN),
        ("reassoc", Self::REASSOC),
        ("nnan", Self::NNAN),
        ("ninf", Self::NINF),
        ("nsz", Self::NSZ),
        ("arcp", Self::ARCP),
        ("contract", Self::CONTRACT),
        ("afn", Self::AFN),
        ("zero-poison", Self::ZERO_POISON),
        ("min-poison", Self::MIN_POISON),
    ];

    /// The flags that a word such as `nsw` or `fast` stands for.
    pub fn from_word(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(name, _)| *name == word).map(|&(_, flags)| flags)
    }
}

/// Writes each flag after a space.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = *self;
        for (name, flags) in Self::WORDS {
            if rest.contains(flags) {
                rest -= flags;
                write!(f, " {name}")?;
            }
        }
        Ok(())
    }
}

/// The predicate of an `icmp`, in LLVM's order.
#[allow(missing_docs, reason = "named as in LLVM")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

impl IntPredicate {
    /// Every predicate.
    pub const ALL: [Self; 10] =
        [Self::Eq, Self::Ne, Self::Ugt, Self::Uge, Self::Ult, Self::Ule, Self::Sgt, Self::Sge, Self::Slt, Self::Sle];
    pub(crate) const NAMES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

    /// The predicate that LLVM calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|&known| known == name).map(|index| Self::ALL[index])
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The predicate that gives the opposite answer.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// Whether it reads its operands as signed.
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }

    /// The unsigned order for a signed one, and the reverse.
    pub(crate) fn other_sign(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }
}

/// The set of outcomes that make an `fcmp` true, numbered as LLVM numbers its predicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FloatPredicate(pub(crate) u8);

impl FloatPredicate {
    pub(crate) const EQUAL: u8 = 1;
    pub(crate) const GREATER: u8 = 2;
    pub(crate) const LESS: u8 = 4;
    pub(crate) const UNORDERED: u8 = 8;
    pub(crate) const NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];

    /// The predicate that LLVM calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|&known| known == name).map(|index| Self(index as u8))
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        let kept = self.0 & (Self::EQUAL | Self::UNORDERED);
        Self(kept | (self.0 & Self::GREATER) << 1 | (self.0 & Self::LESS) >> 1)
    }
}

/// An intrinsic that gives the result of an operation, and whether that overflowed.
#[allow(missing_docs, reason = "named as in LLVM")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Checked {
    UAdd,
    SAdd,
    USub,
    SSub,
    UMul,
    SMul,
}

impl Checked {
    /// Every such intrinsic.
    pub const ALL: [Self; 6] = [Self::UAdd, Self::SAdd, Self::USub, Self::SSub, Self::UMul, Self::SMul];

    /// Its name without `llvm.`.
    pub fn name(self) -> &'static str {
        match self {
            Self::UAdd => "uadd.with.overflow",
            Self::SAdd => "sadd.with.overflow",
            Self::USub => "usub.with.overflow",
            Self::SSub => "ssub.with.overflow",
            Self::UMul => "umul.with.overflow",
            Self::SMul => "smul.with.overflow",
        }
    }

    /// Its operation, and the flag that an overflow would break.
    pub fn plain(self) -> (Opcode, Flags) {
        ([Opcode::Add, Opcode::Sub, Opcode::Mul][self as usize / 2], [Flags::NUW, Flags::NSW][self as usize % 2])
    }
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $variant:ident $(($payload:ty = $example:expr))? $name:literal $arity:literal [$($flag:ident)*],)*) => {
        /// An instruction or intrinsic without side effects. Only division can be undefined behaviour.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "named as in LLVM")]
        pub enum Opcode { $($(#[$doc])* $variant $(($payload))?,)* }

        enum Ordinal { $($variant,)* }

        impl Opcode {
            /// Every opcode, with one predicate standing for each comparison.
            pub const ALL: &[Self] = &[$(Self::$variant $(($example))?,)*];

            /// The position in [`Self::ALL`].
            pub(crate) fn ordinal(self) -> usize {
                match self { $(Self::$variant { .. } => Ordinal::$variant as usize,)* }
            }

            /// Its name in rules, without a predicate.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant { .. } => $name,)* }
            }

            /// The member of [`Self::ALL`] that has this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant $(($example))?),)* _ => None }
            }

            /// The number of its operands.
            pub fn arity(self) -> usize {
                match self { $(Self::$variant { .. } => $arity,)* }
            }

            /// The flags that it can have.
            pub fn allowed_flags(self) -> Flags {
                match self { $(Self::$variant { .. } => Flags::empty() $(| Flags::$flag)*,)* }
            }
        }
    };
}

opcodes! {
    Add "add" 2 [NUW NSW],
    Sub "sub" 2 [NUW NSW],
    Mul "mul" 2 [NUW NSW],
    UDiv "udiv" 2 [EXACT],
    SDiv "sdiv" 2 [EXACT],
    URem "urem" 2 [],
    SRem "srem" 2 [],
    Shl "shl" 2 [NUW NSW],
    LShr "lshr" 2 [EXACT],
    AShr "ashr" 2 [EXACT],
    And "and" 2 [],
    Or "or" 2 [DISJOINT],
    Xor "xor" 2 [],
    ICmp(IntPredicate = IntPredicate::Eq) "icmp" 2 [SAMESIGN],
    FCmp(FloatPredicate = FloatPredicate(0)) "fcmp" 2 [FAST],
    Select "select" 3 [FAST],
    Freeze "freeze" 1 [],
    /// A base, then an index and its scale in bytes. In the snapshot further pairs may follow, and
    /// a struct field is its offset at scale 1. Scales are literals of the pointer's index type.
    Gep "getelementptr" 3 [INBOUNDS NUSW NUW],
    Trunc "trunc" 1 [NUW NSW],
    ZExt "zext" 1 [NNEG],
    SExt "sext" 1 [],
    FPTrunc "fptrunc" 1 [FAST],
    FPExt "fpext" 1 [FAST],
    FPToUI "fptoui" 1 [],
    FPToSI "fptosi" 1 [],
    UIToFP "uitofp" 1 [NNEG],
    SIToFP "sitofp" 1 [],
    PtrToInt "ptrtoint" 1 [],
    IntToPtr "inttoptr" 1 [],
    BitCast "bitcast" 1 [],
    AddrSpaceCast "addrspacecast" 1 [],
    FNeg "fneg" 1 [FAST],
    FAdd "fadd" 2 [FAST],
    FSub "fsub" 2 [FAST],
    FMul "fmul" 2 [FAST],
    FDiv "fdiv" 2 [FAST],
    FRem "frem" 2 [FAST],
    /// The flag that `extractvalue` takes from a call of the intrinsic on these operands. It can be matched, but not made.
    Overflow(Checked = Checked::UAdd) "extractvalue" 2 [],
    // The next six are terms of the scalar e-graph. A snapshot has other forms for them.
    /// A vector, then the index of a lane.
    ExtractElement "extractelement" 2 [],
    /// A vector, a value for one lane, then its index.
    InsertElement "insertelement" 3 [],
    /// Two vectors, then a constant of `i32` lanes that index the lanes of both.
    ShuffleVector "shufflevector" 3 [],
    /// The values on the two edges into a block, neither of which closes a loop.
    Phi "phi" 2 [],
    /// An address, then the memory that it sees. It can be matched, but not made.
    Load "load" 2 [],
    /// Memory in which a value lies at an address. Its type is [`Type::Void`]. It can be matched, but not made.
    Store "store" 2 [],
    // From here on: the intrinsics `llvm.<name>`.
    UMin "umin" 2 [],
    UMax "umax" 2 [],
    SMin "smin" 2 [],
    SMax "smax" 2 [],
    Abs "abs" 1 [MIN_POISON],
    CtPop "ctpop" 1 [],
    Ctlz "ctlz" 1 [ZERO_POISON],
    Cttz "cttz" 1 [ZERO_POISON],
    BSwap "bswap" 1 [],
    BitReverse "bitreverse" 1 [],
    FShl "fshl" 3 [],
    FShr "fshr" 3 [],
    UAddSat "uadd.sat" 2 [],
    USubSat "usub.sat" 2 [],
    SAddSat "sadd.sat" 2 [],
    SSubSat "ssub.sat" 2 [],
    UCmp "ucmp" 2 [],
    SCmp "scmp" 2 [],
    FAbs "fabs" 1 [FAST],
    CopySign "copysign" 2 [FAST],
    Sqrt "sqrt" 1 [FAST],
    Fma "fma" 3 [FAST],
    FMulAdd "fmuladd" 3 [FAST],
    MinNum "minnum" 2 [FAST],
    MaxNum "maxnum" 2 [FAST],
    Minimum "minimum" 2 [FAST],
    Maximum "maximum" 2 [FAST],
    MinimumNum "minimumnum" 2 [FAST],
    MaximumNum "maximumnum" 2 [FAST],
    Floor "floor" 1 [FAST],
    Ceil "ceil" 1 [FAST],
    /// `llvm.trunc`, whose name the cast has.
    FTrunc "ftrunc" 1 [FAST],
    Round "round" 1 [FAST],
    RoundEven "roundeven" 1 [FAST],
    Rint "rint" 1 [FAST],
    NearbyInt "nearbyint" 1 [FAST],
}

impl Opcode {
    /// Whether LLVM writes it as a call.
    pub fn is_intrinsic(self) -> bool {
        self.ordinal() >= Self::UMin.ordinal()
    }

    /// The name of its intrinsic without `llvm.`, or else that of its instruction.
    pub(crate) fn llvm_name(self) -> &'static str {
        if self == Self::FTrunc { "trunc" } else { self.name() }
    }

    pub(crate) fn of_intrinsic(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|opcode| opcode.is_intrinsic() && opcode.llvm_name() == name)
    }

    /// Whether each lane of its result follows from the same lane of its operands, and from nothing else.
    pub fn is_lanewise(self) -> bool {
        !(Self::ExtractElement.ordinal()..=Self::Store.ordinal()).contains(&self.ordinal())
    }

    pub(crate) fn moves_lanes(self) -> bool {
        matches!(self, Self::ExtractElement | Self::InsertElement | Self::ShuffleVector)
    }

    /// Whether it is a minimum or maximum of floats.
    pub(crate) fn is_float_extreme(self) -> bool {
        (Self::MinNum.ordinal()..=Self::MaximumNum.ordinal()).contains(&self.ordinal())
    }

    pub(crate) fn rounds_to_integer(self) -> bool {
        (Self::Floor.ordinal()..=Self::NearbyInt.ordinal()).contains(&self.ordinal())
    }

    /// Whether it converts its operand to another type.
    pub fn is_cast(self) -> bool {
        (Self::Trunc.ordinal()..=Self::AddrSpaceCast.ordinal()).contains(&self.ordinal())
    }

    /// Whether it is an integer division or remainder.
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    pub(crate) fn rounds(self) -> bool {
        use Opcode::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FRem | Sqrt | Fma | FMulAdd | FPTrunc)
    }

    /// Whether the sign and payload of a NaN that it gives are the target's choice.
    pub(crate) fn chooses_nan(self) -> bool {
        self.rounds() || self == Self::FPExt || self.is_float_extreme() || self.rounds_to_integer()
    }

    /// The opcode that gives the same result with the first two operands exchanged.
    pub fn commuted(self) -> Option<Self> {
        use Opcode::*;
        match self {
            Add | Mul | And | Or | Xor | FAdd | FMul | UMin | UMax | SMin | SMax | UAddSat | SAddSat | Fma
            | FMulAdd => Some(self),
            _ if self.is_float_extreme() => Some(self),
            ICmp(predicate) => Some(ICmp(predicate.swapped())),
            FCmp(predicate) => Some(FCmp(predicate.swapped())),
            Overflow(checked) => checked.plain().0.commuted().and(Some(self)),
            _ => None,
        }
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ICmp(predicate) => write!(f, "icmp {}", IntPredicate::NAMES[predicate as usize]),
            Self::FCmp(predicate) => write!(f, "fcmp {}", FloatPredicate::NAMES[usize::from(predicate.0)]),
            Self::Overflow(checked) => write!(f, "flag of {}", checked.name()),
            _ => f.write_str(self.name()),
        }
    }
}
