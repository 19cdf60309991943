//! The rule families. None imports another.

pub mod enqueue;
pub mod globalize;
pub mod layout;
pub mod lds;
pub mod loops;
pub mod scalar;

use crate::engine::family::Family;

/// In the order of their names, which is that of the shipped rules.
pub const ALL: [&Family; 6] =
    [&enqueue::FAMILY, &globalize::FAMILY, &layout::FAMILY, &lds::FAMILY, &loops::FAMILY, &scalar::FAMILY];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    ALL.iter().map(|family| family.name)
}

/// Its place in [`ALL`].
pub fn index(family: &Family) -> usize {
    names().position(|name| name == family.name).expect("every family is listed")
}
