//! Instructions.

use std::sync::Arc;

use super::{Attachments, Attributes, BlockId, Flags, FuncId, InstId, Opcode, SourceLocation, Type, Value};

/// An instruction. To copy one, opaque or not, add a clone of it to the same function.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    /// In LLVM's order, without the blocks.
    pub operands: Vec<Value>,
    /// A terminator's successors, or the block that each operand of a phi comes from.
    pub blocks: Vec<BlockId>,
    pub metadata: Attachments,
    /// The instruction of the input that this one is or copies. While the operation stays the same,
    /// it supplies everything that the snapshot leaves out.
    pub origin: Option<InstId>,
    /// The instruction of the input whose debug location this one has.
    pub location: Option<InstId>,
    /// What that debug location says.
    pub source: Option<Arc<SourceLocation>>,
    /// Read for allocas and calls only, from debug info if that declares a variable there, and given to new instructions.
    pub name: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Pure(Opcode),
    Phi,
    /// The operand counts elements of `size` bytes; a scalable type has no size.
    Alloca {
        size: Option<u64>,
        align: u64,
    },
    /// Operand: the address.
    Load(Access),
    /// Operands: the value, then the address.
    Store(Access),
    /// Operands: the address, then the value.
    AtomicRmw(Access, RmwOperation),
    /// Operands: the address, the expected value, the new value.
    CmpXchg(Access),
    Fence {
        ordering: Ordering,
        scope: Arc<str>,
    },
    /// A `call`, or with successors an `invoke` or `callbr`. Operands: the arguments, those of each
    /// bundle, then the callee.
    Call(Arc<Call>),
    /// `extractvalue` with one index.
    ExtractValue(u32),
    /// `insertvalue` with one index. Operands: the aggregate, then the member.
    InsertValue(u32),
    /// Operands: the vector, then the index.
    ExtractElement,
    /// Operands: the vector, the element, the index.
    InsertElement,
    /// For each lane of the result, its place among the lanes of both operands, or `None` for poison.
    ShuffleVector(Arc<[Option<u32>]>),
    /// With a condition, the first successor is taken when it holds.
    Br,
    /// The case values. The first successor is the default.
    Switch(Arc<[Value]>),
    Ret,
    Unreachable,
    /// Any other instruction, by its name in LLVM. It can be kept or copied, but not made.
    Other(&'static str),
}

/// What an `atomicrmw` does, by LLVM's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RmwOperation(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub align: u64,
    pub volatile: bool,
    pub ordering: Ordering,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ordering {
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub attributes: Arc<Attributes>,
    pub bundles: Vec<Bundle>,
    /// Marked `tail`: the callee does not touch the caller's allocas. Can be cleared, not set.
    pub tail: bool,
    pub must_tail: bool,
    /// Marked `notail`: no pass may mark it `tail`. Can be set, not cleared.
    pub no_tail: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    pub tag: Box<str>,
    pub operand_count: usize,
}

impl Access {
    pub fn plain(align: u64) -> Self {
        Self { align, volatile: false, ordering: Ordering::NotAtomic }
    }

    /// Neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }
}

impl Op {
    /// What LLVM calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pure(opcode) => opcode.llvm_name(),
            Self::Phi => "phi",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::CmpXchg(_) => "cmpxchg",
            Self::Fence { .. } => "fence",
            Self::Call(_) => "call",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector(_) => "shufflevector",
            Self::Br => "br",
            Self::Switch(_) => "switch",
            Self::Ret => "ret",
            Self::Unreachable => "unreachable",
            Self::Other(name) => name,
        }
    }

    /// Whether it only moves lanes or members between vectors and aggregates.
    pub fn rearranges(&self) -> bool {
        use Op::*;
        matches!(self, ExtractValue(_) | InsertValue(_) | ExtractElement | InsertElement | ShuffleVector(_))
            || matches!(self, Other("extractvalue" | "insertvalue"))
    }

    pub fn access(&self) -> Option<Access> {
        match *self {
            Self::Load(access) | Self::Store(access) | Self::AtomicRmw(access, _) | Self::CmpXchg(access) => {
                Some(access)
            }
            _ => None,
        }
    }

    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::AtomicRmw(access, _) | Self::CmpXchg(access) => {
                Some(access)
            }
            _ => None,
        }
    }
}

impl Inst {
    pub fn new(op: Op, ty: Type, operands: impl Into<Vec<Value>>) -> Self {
        Self {
            op,
            ty,
            flags: Flags::empty(),
            operands: operands.into(),
            blocks: Vec::new(),
            metadata: Attachments::default(),
            origin: None,
            location: None,
            source: None,
            name: None,
        }
    }

    pub fn locate_like(&mut self, other: &Inst) {
        (self.location, self.source) = (other.location, other.source.clone());
    }

    /// Where to tell the user that it is.
    pub fn users_location(&self) -> Option<&SourceLocation> {
        self.source.as_ref()?.users_frame()
    }

    pub fn is_terminator(&self) -> bool {
        match self.op {
            Op::Phi => false,
            Op::Ret | Op::Unreachable | Op::Other("resume" | "cleanupret" | "indirectbr") => true,
            _ => !self.blocks.is_empty(),
        }
    }

    pub fn opcode(&self) -> Option<Opcode> {
        match self.op {
            Op::Pure(opcode) => Some(opcode),
            _ => None,
        }
    }

    pub fn as_call(&self) -> Option<&Call> {
        match &self.op {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }

    /// What a call calls.
    pub fn callee(&self) -> Option<Value> {
        self.as_call().and(self.operands.last().copied())
    }

    pub fn direct_callee(&self) -> Option<FuncId> {
        match self.callee()? {
            Value::Function(id) => Some(id),
            _ => None,
        }
    }

    /// The arguments of a call; empty for any other instruction.
    pub fn arguments(&self) -> &[Value] {
        let Some(call) = self.as_call() else { return &[] };
        let bundled: usize = call.bundles.iter().map(|bundle| bundle.operand_count).sum();
        &self.operands[..self.operands.len() - 1 - bundled]
    }

    /// The position among the operands of the address that is loaded from or stored to.
    pub fn address_index(&self) -> Option<usize> {
        self.op.access().map(|_| usize::from(matches!(self.op, Op::Store(_))))
    }

    pub fn address(&self) -> Option<Value> {
        self.address_index().map(|index| self.operands[index])
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(&self) -> impl Iterator<Item = (Value, BlockId)> {
        self.operands.iter().copied().zip(self.blocks.iter().copied())
    }
}
