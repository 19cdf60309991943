//! The schedules of a nest: the [terms] that spell them, and which of those keep the nest's [dependences].

mod chosen;
mod dependences;
mod flaw;
mod forced;
#[cfg(test)]
mod parse;
mod placement;
mod remap;
mod terms;
mod tile;

pub use chosen::Schedule;
pub use dependences::{Dependence, Dependences, Direction, overlap};
pub use placement::{Map, Placed};
pub use terms::{Graph, ScheduleNode, Schedules};
pub use tile::{Mask, PlacedId, StatementTable, Tile, WHOLE};
