//! What all families run on: the e-graph, extraction from it, and the frame of a round.

pub mod context;
pub mod extraction;
pub mod family;
pub mod fault;
pub mod forced;
pub mod graph;
pub mod journal;
pub mod observer;
pub mod options;
pub mod plan;
pub mod shapes;
pub mod structural;
pub mod terms;
pub mod trace;
