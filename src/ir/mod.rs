//! The snapshot: a plain, mutable, `Send` copy of an LLVM module.
//!
//! An LLVM context belongs to one thread, so everything between reading and writing works on this
//! copy. Edits are ordinary mutations. They reach LLVM when `llvm::apply` compares the result with
//! the snapshot as it was taken; whatever is not modelled here therefore comes through untouched.

mod attributes;
mod builder;
mod clone;
mod edit;
mod effects;
pub mod eval;
#[cfg(test)]
mod eval_tests;
mod function;
mod gep;
mod inst;
mod intrinsic;
mod metadata;
mod module;
mod opcode;
mod print;
mod requests;
#[cfg(test)]
pub mod samples;
mod source;
mod target;
#[cfg(test)]
mod tests;
mod types;
mod value;
mod verify;

pub use attributes::{AttributeSet, AttributeValue, Attributes, MemoryEffects};
pub use builder::Builder;
pub use clone::ValueMap;
pub use effects::{Effects, Location};
pub use function::{BlockId, Function, InstId, Outlined, Outlining};
pub use gep::{Gep, Step};
pub use inst::{Access, Bundle, Call, Inst, Op, Ordering, RmwOperation};
pub use intrinsic::Intrinsic;
pub use metadata::{Attachments, Metadata, MetadataNode};
pub use module::{FuncId, Global, GlobalId, GlobalKind, Layout, Linkage, Module, PointerLayout};
pub use opcode::{Checked, Flags, FloatPredicate, IntPredicate, Opcode};
pub use requests::{Contents, Requests};
pub use source::{SourceLocation, SourceName, SourceNames};
pub use target::Target;
pub use types::{FloatKind, Shape, Type, TypeId, TypeInfo, Vector};
pub use value::{ConstId, Constant, ConstantKind, Literal, Value};
pub use verify::verify;
