//! From an extracted term to loops and a run-time test, by way of an isl schedule tree.

use egg::Id;

use super::dependences::Dependences;
use super::nest::Refusal;
use super::notation::{affine, instance, join};
use super::polyhedra::Polyhedra;
use super::terms::{Atom, Node, Schedules};
use super::version::Test;
use crate::egraph::Extracted;
use crate::egraph::terms::{Term, TermGraph};
use crate::isl::Ast;

pub const OVER_BUDGET: Refusal = "its analysis ran over budget";

/// Everything that lowering needs, with no isl object left in it.
pub struct Plan {
    pub code: Ast,
    pub test: Test,
}

/// A chosen term.
pub struct Choice<'a, 'n, 'i> {
    pub graph: &'a TermGraph<Schedules<'n, 'i>>,
    pub extracted: Extracted<'a, Term<Atom>, ()>,
    pub root: Id,
}

impl Plan {
    pub fn new(dependences: &Dependences<'_, '_>, choice: &Choice<'_, '_, '_>) -> Result<Self, Refusal> {
        let polyhedra = dependences.polyhedra;
        let instances = polyhedra.nest.scheduled().map(|statement| polyhedra.instances(statement));
        let domain = polyhedra.text(instances.map(|(instance, domain)| format!("{instance} : {domain}")));
        let tree = format!("{{ domain: \"{domain}\"{} }}", choice.subtree(polyhedra, choice.root));
        let schedule = polyhedra.isl.schedule(&tree);
        let reordered = dependences.reorders(&schedule).ok_or(OVER_BUDGET)?;
        if polyhedra.context(reordered).is_empty().ok_or(OVER_BUDGET)? {
            return Err("its assumptions on bounds and subscripts can never hold");
        } else if reordered && dependences.is_broken_by(&schedule).ok_or(OVER_BUDGET)? {
            return Err("the chosen schedule failed the final dependence check");
        }
        let test = Test::new(polyhedra, reordered).ok_or(OVER_BUDGET)?;
        let plan = Self { code: schedule.generate(polyhedra.context(reordered)).ok_or(OVER_BUDGET)?, test };
        // Unrolling an inner loop is not worth a second copy of the loops around it.
        if !reordered && plan.test.is_needed() && polyhedra.nest.levels.len() > 1 {
            return Err("only its inner loops would change, so they are taken one by one");
        }
        Ok(plan)
    }
}

impl Choice<'_, '_, '_> {
    fn node(&self, class: Id) -> Node {
        Node::read(self.graph, self.extracted.node(class).1).expect("only well-formed terms are admitted")
    }

    /// The `child` entry of a schedule tree's node, or nothing for a leaf.
    fn subtree(&self, polyhedra: &Polyhedra<'_>, class: Id) -> String {
        let nest = polyhedra.nest;
        let statements = |class| self.graph.data(class).statements.iter();
        match self.node(class) {
            Node::Statement => String::new(),
            Node::Seq(first, second) => {
                let filter = |part| {
                    let filter = polyhedra.text(statements(part).map(|placed| instance(nest, placed.statement, 'i')));
                    format!("{{ filter: \"{filter}\"{} }}", self.subtree(polyhedra, part))
                };
                format!(", child: {{ sequence: [ {}, {} ] }}", filter(first), filter(second))
            }
            Node::Loop { coordinate, step, body, unrolled, .. } => {
                let times = statements(class).map(|placed| {
                    let (instance, value) =
                        (instance(nest, placed.statement, 'i'), affine(&placed.coordinates[coordinate], 'i'));
                    format!("{instance} -> [({step}*floor({value}/{step}))]")
                });
                let (band, kind) = (join(times, "; "), if unrolled { "unroll" } else { "atomic" });
                let (prefix, child) = (polyhedra.prefix(), self.subtree(polyhedra, body));
                format!(", child: {{ schedule: \"{prefix}[{{ {band} }}]\", options: \"{{ {kind}[x] }}\"{child} }}")
            }
        }
    }

    /// The term under `class` as a rule would spell it, without the statements' maps.
    pub fn spell(&self, class: Id) -> String {
        match self.node(class) {
            Node::Statement => format!("S{}", self.graph.data(class).statements[0].statement),
            Node::Seq(first, second) => format!("(seq {} {})", self.spell(first), self.spell(second)),
            Node::Loop { coordinate, block, body, unrolled: true, .. } => {
                format!("(copies {coordinate} {block} {})", self.spell(body))
            }
            Node::Loop { coordinate, block, step, body, .. } => {
                format!("(for {coordinate} {block} {step} {})", self.spell(body))
            }
        }
    }
}
