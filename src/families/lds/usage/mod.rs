//! What one kernel does with its variables: when they are live, and which bytes it reads and writes.

use std::ops::Range;

use super::program::{Program, Variable};
use crate::ir::{FuncId, InstId};

#[derive(Default)]
pub struct Usage {}

impl Usage {
    pub fn new(_program: &Program<'_>, _kernel: FuncId) -> Self {
        Self::default()
    }

    /// Whether the two may overlap in this kernel's frame. Symmetric.
    pub fn may_share(&self, _a: Variable, _b: Variable) -> bool {
        false
    }

    /// Whether the kernel neither reads the variable nor observes its address.
    pub fn is_unread(&self, _variable: Variable) -> bool {
        false
    }

    /// The instructions that write an unread variable. In this kernel they touch nothing else, and have no used result.
    pub fn writes(&self, _variable: Variable) -> &[(FuncId, InstId)] {
        &[]
    }

    /// The bytes that the kernel can access, if those are fewer than all.
    pub fn touched(&self, _variable: Variable) -> Option<Range<u64>> {
        None
    }
}
