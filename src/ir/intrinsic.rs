//! The intrinsics that eqopt tells apart. Those without side effects are [`Opcode`](super::Opcode)s.

use super::{FloatKind, Function, Inst, Module, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// In any of their forms. See [`Module::transfer`].
    MemCpy,
    MemMove,
    MemSet,
    LifetimeStart,
    LifetimeEnd,
    Assume,
    /// `llvm.experimental.noalias.scope.decl`.
    ScopeDeclaration,
    StackSave,
    StackRestore,
    ObjectSize,
    LaunderInvariantGroup,
    /// `llvm.invariant.start` and `llvm.invariant.end`.
    Invariant,
    /// `llvm.annotation`, which returns its first argument.
    Annotation,
    PtrMask,
    Prefetch,
    FakeUse,
    DoNothing,
    SideEffect,
    Trap,
    /// One of a GPU's own.
    Gpu,
    Other,
}

/// The names after `llvm.`, without the types that may follow.
const STEMS: [(&str, Intrinsic); 22] = [
    ("memcpy", Intrinsic::MemCpy),
    ("memmove", Intrinsic::MemMove),
    ("memset", Intrinsic::MemSet),
    ("lifetime.start", Intrinsic::LifetimeStart),
    ("lifetime.end", Intrinsic::LifetimeEnd),
    ("assume", Intrinsic::Assume),
    ("experimental.noalias.scope.decl", Intrinsic::ScopeDeclaration),
    ("stacksave", Intrinsic::StackSave),
    ("stackrestore", Intrinsic::StackRestore),
    ("objectsize", Intrinsic::ObjectSize),
    ("launder.invariant.group", Intrinsic::LaunderInvariantGroup),
    ("invariant", Intrinsic::Invariant),
    ("annotation", Intrinsic::Annotation),
    ("ptrmask", Intrinsic::PtrMask),
    ("prefetch", Intrinsic::Prefetch),
    ("fake.use", Intrinsic::FakeUse),
    ("donothing", Intrinsic::DoNothing),
    ("sideeffect", Intrinsic::SideEffect),
    ("trap", Intrinsic::Trap),
    ("amdgcn", Intrinsic::Gpu),
    ("nvvm", Intrinsic::Gpu),
    ("r600", Intrinsic::Gpu),
];

/// A `memcpy`, `memmove` or `memset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transfer {
    pub destination: Value,
    /// `None` for a `memset`.
    pub source: Option<Value>,
    /// In bytes.
    pub length: Value,
    /// Neither volatile nor atomic.
    pub is_plain: bool,
}

impl Intrinsic {
    /// `None` if `name` is not that of an intrinsic.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.strip_prefix("llvm.")?;
        let is_stem = |stem| name.strip_prefix(stem).is_some_and(|rest: &str| rest.is_empty() || rest.starts_with('.'));
        Some(STEMS.iter().find(|&&(stem, _)| is_stem(stem)).map_or(Self::Other, |&(_, intrinsic)| intrinsic))
    }

    pub fn marks_lifetime(self) -> bool {
        matches!(self, Self::LifetimeStart | Self::LifetimeEnd)
    }

    /// Whether it only tells the optimizer something, so that code is still right without it.
    pub fn is_marker(self) -> bool {
        self.marks_lifetime() || matches!(self, Self::Assume | Self::ScopeDeclaration)
    }

    /// Its declaration, for pointers into `space`. `None` if it stands for many.
    pub fn declaration(self, space: u32) -> Option<Function> {
        let (pointer, flag) = (Type::Ptr(space), Type::I1);
        let (overloads, params, result): (&[Type], &[Type], _) = match self {
            Self::LifetimeStart | Self::LifetimeEnd | Self::StackRestore => (&[pointer], &[pointer], Type::Void),
            Self::StackSave => (&[pointer], &[], pointer),
            Self::LaunderInvariantGroup => (&[pointer], &[pointer], pointer),
            Self::ObjectSize => (&[Type::I64, pointer], &[pointer, flag, flag, flag], Type::I64),
            Self::Annotation => (&[flag, pointer], &[flag, pointer, pointer, Type::I32], flag),
            Self::Assume => (&[], &[flag], Type::Void),
            Self::DoNothing | Self::SideEffect | Self::Trap => (&[], &[], Type::Void),
            Self::MemCpy | Self::MemMove => {
                (&[pointer, pointer, Type::I64], &[pointer, pointer, Type::I64, flag], Type::Void)
            }
            Self::MemSet => (&[pointer, Type::I64], &[pointer, Type::I8, Type::I64, flag], Type::Void),
            Self::Invariant | Self::PtrMask | Self::Prefetch | Self::FakeUse => return None,
            Self::ScopeDeclaration | Self::Gpu | Self::Other => return None,
        };
        let &(stem, _) = STEMS.iter().find(|&&(_, intrinsic)| intrinsic == self)?;
        Some(Function::overloaded_intrinsic(stem, overloads, params, result))
    }
}

impl Function {
    /// The declaration of any intrinsic, such as `vector.reduce.add` or `masked.load`, at the types `overloads`.
    pub fn overloaded_intrinsic(stem: &str, overloads: &[Type], params: &[Type], result: Type) -> Self {
        let name = overloads.iter().fold(format!("llvm.{stem}"), |name, &ty| format!("{name}.{}", mangle(ty)));
        Self::declaration(&name, params, result)
    }

    pub fn intrinsic(&self) -> Option<Intrinsic> {
        Intrinsic::from_name(&self.name)
    }
}

fn mangle(ty: Type) -> String {
    match ty {
        Type::Ptr(space) => format!("p{space}"),
        Type::Float(FloatKind::BFloat) => "bf16".to_owned(),
        Type::Float(FloatKind::PpcFp128) => "ppcf128".to_owned(),
        Type::Float(kind) => format!("f{}", kind.bits()),
        Type::Vector(vector) => {
            format!("{}v{}{}", if vector.scalable { "nx" } else { "" }, vector.lanes, mangle(ty.lane()))
        }
        _ => ty.to_string(),
    }
}

impl Module {
    /// The intrinsic that `inst` calls.
    pub fn intrinsic(&self, inst: &Inst) -> Option<Intrinsic> {
        self[inst.direct_callee()?].intrinsic()
    }

    pub fn marks_lifetime(&self, inst: &Inst) -> bool {
        self.intrinsic(inst).is_some_and(Intrinsic::marks_lifetime)
    }

    pub fn transfer(&self, inst: &Inst) -> Option<Transfer> {
        let has_source = match self.intrinsic(inst)? {
            Intrinsic::MemCpy | Intrinsic::MemMove => true,
            Intrinsic::MemSet => false,
            _ => return None,
        };
        // The last argument says whether it is volatile. An atomic form has the size of an element there.
        let &[destination, source, length, last] = inst.arguments() else { return None };
        let is_plain = last == Value::int(Type::I1, 0) && inst.as_call()?.bundles.is_empty();
        Some(Transfer { destination, source: has_source.then_some(source), length, is_plain })
    }
}
