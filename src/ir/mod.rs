//! The snapshot: a plain, mutable, `Send` copy of an LLVM module.
//!
//! An LLVM context belongs to one thread, so everything between reading and writing works on this
//! copy. Edits are ordinary mutations. They reach LLVM when `llvm::apply` compares the result with
//! the snapshot as it was taken; whatever is not modelled here therefore comes through untouched.

mod attributes;
mod builder;
pub mod eval;
#[cfg(test)]
mod eval_tests;
mod function;
mod inst;
mod metadata;
mod module;
mod opcode;
#[cfg(test)]
pub mod samples;
mod types;
mod value;

pub use attributes::{AttributeSet, AttributeValue, Attributes, MemoryEffects};
pub use builder::Builder;
pub use function::{BlockId, Function, InstId};
pub use inst::{Access, Bundle, Call, Inst, Op, Ordering};
pub use metadata::{Attachments, Metadata, MetadataNode};
pub use module::{FuncId, Global, GlobalId, GlobalKind, Layout, Linkage, Module, PointerLayout};
pub use opcode::{Flags, FloatPredicate, IntPredicate, Opcode};
pub use types::{FloatKind, Shape, Type, TypeId, TypeInfo, Vector};
pub use value::{ConstId, Constant, ConstantKind, Literal, Value};
