//! Schedule trees: the order in which the instances of statements run.
//!
//! `for i { A(i); for j in strips of 4 { B(i, j) } }` is a band on `i`, around a sequence of the leaf `A` and a band
//! on `j` with a step of 4. Of two instances, the first node that tells them apart decides which runs first.

use super::affine::Affine;
use super::sets::Tuple;

#[derive(Clone, Debug, PartialEq)]
pub enum ScheduleTree {
    /// The instances of one statement.
    Leaf(Tuple),
    /// Instances run in the order of their statement's form, divided by `step` and rounded down.
    Band { forms: Vec<(Tuple, Affine)>, step: i64, child: Box<ScheduleTree> },
    /// No statement is in two children.
    Sequence(Vec<ScheduleTree>),
    /// Each time that it is reached, all its instances run in the order of one child. Which one is not said.
    Alternatives(Vec<ScheduleTree>),
}

impl ScheduleTree {
    /// Each once.
    pub fn statements(&self) -> Vec<&Tuple> {
        match self {
            Self::Leaf(statement) => vec![statement],
            Self::Band { child, .. } => child.statements(),
            Self::Sequence(children) | Self::Alternatives(children) => {
                let mut statements = Vec::new();
                for statement in children.iter().flat_map(Self::statements) {
                    if !statements.contains(&statement) {
                        statements.push(statement);
                    }
                }
                statements
            }
        }
    }
}
