//! What a search for a model comes to.

#[derive(Debug, PartialEq)]
pub enum Answer {
    Satisfiable(Model),
    Unsatisfiable,
    OutOfSteps,
}

/// The bits of each unknown, in the order in which they were made. A real one has 0, whatever its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Model(pub Vec<u128>);
