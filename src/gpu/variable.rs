//! The variables in shared memory.

use super::SHARED_SPACE;
use crate::ir::{GlobalId, Module, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variable {
    Static(GlobalId),
    /// The bytes that the launch adds after the frame. Every zero-sized global names them.
    Dynamic,
}

impl Variable {
    pub fn of(module: &Module, value: Value) -> Option<Self> {
        let Value::Global(id) = value else { return None };
        let is_dynamic = || module.size_of(module[id].value_type) == Some(0);
        (module[id].space == SHARED_SPACE).then(|| if is_dynamic() { Self::Dynamic } else { Self::Static(id) })
    }
}
