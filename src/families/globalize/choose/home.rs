//! Where a variable can live.

use crate::engine::terms::Signature;
use crate::families::globalize::analysis::variable::Variable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// An alloca as clang left it.
    Local,
    Runtime,
    /// In one runtime allocation with its neighbours.
    Field,
    Stack,
    /// On the stack, with a copy for each region that captures it.
    ByValue,
    /// In shared memory that it may have in common with others.
    Overlaid,
    Shared,
    Slots,
    /// To be decided again, in a copy of its function that only this module calls.
    Cloned,
}

impl Home {
    pub const ALL: [Self; 9] = {
        use Home::*;
        [Local, Runtime, Field, Stack, ByValue, Overlaid, Shared, Slots, Cloned]
    };

    pub const fn operator(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Runtime => "globalized",
            Self::Field => "record-field",
            Self::Stack => "stack",
            Self::ByValue => "by-value",
            Self::Overlaid => "overlaid",
            Self::Shared => "team-shared",
            Self::Slots => "thread-slots",
            Self::Cloned => "cloned",
        }
    }

    pub const fn signature(self) -> Signature {
        Signature(self.operator(), &["site"], "home")
    }

    pub fn is_on_stack(self) -> bool {
        matches!(self, Self::Stack | Self::ByValue)
    }

    pub fn is_static(self) -> bool {
        matches!(self, Self::Overlaid | Self::Shared | Self::Slots)
    }

    /// What `variable` takes of shared memory, if this is a static home.
    pub fn static_bytes(self, variable: &Variable) -> u64 {
        match self {
            Self::Slots => variable.padded_bytes().saturating_mul(variable.threads.unwrap_or(0)),
            _ => variable.bytes.unwrap_or(u64::MAX),
        }
    }
}
