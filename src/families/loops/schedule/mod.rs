//! The schedules of a nest: the [terms] that spell them, and which of those keep the nest's [dependences].

mod bodies;
mod chosen;
mod dependences;
mod directions;
mod flaw;
mod focus;
mod forced;
mod hardware;
mod legality;
mod node;
#[cfg(test)]
mod parse;
mod placement;
mod reads;
mod remap;
mod shapes;
mod skewing;
mod terms;
mod tile;

pub use chosen::Schedule;
pub use dependences::{Dependence, Dependences, is_written, overlap};
pub use directions::Direction;
pub use focus::Specialty;
pub use hardware::Hardware;
pub use node::{LoopKind, ScheduleNode};
pub use placement::{Map, Placed};
pub use reads::Motion;
pub use terms::{Graph, Schedules};
pub use tile::{Mask, PlacedId, StatementTable, Tile, WHOLE};
