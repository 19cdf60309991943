//! Decision procedures, which a rule calls with the right side `(normal-form NAME)`.
//!
//! Rules for associativity would fill the graph with every order of a sum. Here each class gets a normal form instead, as
//! an analysis that is computed on demand. Classes with one form meet, and a cheaper way to write the form is offered.

mod boolean;
mod cone;
mod few_bits;
mod forms;
mod polynomial;
mod sketch;
mod synthesis;

use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::graph::language::ScalarGraph;
use super::rules::term::{Algebra, Theory};
use crate::engine::graph::Link;
use forms::Forms;

/// The classes that may replace a root.
pub type Offers = SmallVec<[(Id, Link); 2]>;

/// What the procedures remember during one saturation.
pub struct Theories {
    forms: [Forms; 4],
    decided: FxHashSet<(Theory, Id)>,
    /// Ids below this were there before the rules ran. What rules make of those seldom holds anything new.
    input_nodes: usize,
    /// Their own, so that a long normal form does not starve the other rules.
    steps: usize,
}

impl Theories {
    pub fn new(graph: &ScalarGraph, steps: usize) -> Self {
        Self { forms: Algebra::ALL.map(Forms::new), decided: FxHashSet::default(), input_nodes: graph.size(), steps }
    }

    /// Decides each class once.
    pub fn decide(&mut self, theory: Theory, graph: &mut ScalarGraph, root: Id) -> Offers {
        let (is_input, mut work) = (usize::from(root) < self.input_nodes, 0);
        let offers = match theory {
            _ if self.steps == 0 || !self.decided.insert((theory, root)) => Offers::new(),
            Theory::Normal(Algebra::Polynomial | Algebra::Mixed)
                if self.forms[Algebra::Sum as usize].is_all_there_is(graph, root) =>
            {
                Offers::new()
            }
            Theory::Normal(algebra) => self.forms[algebra as usize].offers(graph, root, is_input, &mut work),
            Theory::FewBits => {
                let found = is_input.then(|| few_bits::cheapest(graph, root, &mut work)).flatten();
                found.into_iter().map(|sketch| (sketch.add_to(graph), Link::Edge)).collect()
            }
        };
        self.steps = self.steps.saturating_sub(work);
        offers
    }
}
