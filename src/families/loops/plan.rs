//! From an extracted term to loops and a run-time test, by way of an isl schedule tree.

use egg::Id;

use super::nest::{Grid, Refusal};
use super::notation::{affine, instance, join};
use super::polyhedra::Polyhedra;
use super::terms::{Atom, Node, Schedules};
use crate::analysis::polynomial::Polynomial;
use crate::egraph::Extracted;
use crate::egraph::terms::{Term, TermGraph};
use crate::ir::Value;
use crate::isl::{Ast, Expr, Schedule};

pub const OVER_BUDGET: Refusal = "its analysis ran over budget";

/// Everything that lowering needs, with no isl object left in it.
pub struct Plan {
    pub code: Ast,
    /// What must hold of the parameters.
    pub condition: Expr,
    /// Values that must lie between two numbers.
    pub limits: Vec<(Extent, i64, i64)>,
    /// The bytes that each array touches, if it may overlap another.
    pub arrays: Vec<Option<(Value, Extent)>>,
    pub disjoint: Vec<(usize, usize)>,
}

/// An origin plus strides, each multiplied by a subscript between two bounds.
pub struct Extent {
    pub origin: Polynomial,
    pub strides: Vec<Polynomial>,
    pub bounds: Vec<[Expr; 2]>,
}

/// A chosen term.
pub struct Choice<'a, 'n, 'i> {
    pub graph: &'a TermGraph<Schedules<'n, 'i>>,
    pub extracted: Extracted<'a, Term<Atom>, ()>,
    pub root: Id,
}

impl Extent {
    fn new(grid: &Grid, bounds: Vec<[Expr; 2]>) -> Self {
        Self { origin: grid.origin.clone(), strides: grid.strides.clone(), bounds }
    }
}

impl Plan {
    pub fn new(polyhedra: &Polyhedra<'_>, choice: &Choice<'_, '_, '_>) -> Result<Self, Refusal> {
        let instances = polyhedra.nest.scheduled().map(|statement| polyhedra.instances(statement));
        let domain = polyhedra.text(instances.map(|(instance, domain)| format!("{instance} : {domain}")));
        let tree = format!("{{ domain: \"{domain}\"{} }}", choice.subtree(polyhedra, choice.root));
        let schedule = polyhedra.isl.schedule(&tree);
        let reordered = polyhedra.reorders(&schedule).ok_or(OVER_BUDGET)?;
        if polyhedra.context(reordered).is_empty().ok_or(OVER_BUDGET)? {
            return Err("its assumptions on bounds and subscripts can never hold");
        } else if reordered && polyhedra.is_broken_by(&schedule).ok_or(OVER_BUDGET)? {
            return Err("the chosen schedule failed the final dependence check");
        }
        let plan = Self::generate(polyhedra, schedule, reordered).ok_or(OVER_BUDGET)?;
        // Unrolling an inner loop is not worth a second copy of the loops around it.
        if !reordered && plan.needs_test() && polyhedra.nest.levels.len() > 1 {
            return Err("only its inner loops would change, so they are taken one by one");
        }
        Ok(plan)
    }

    fn generate<'a>(polyhedra: &Polyhedra<'a>, schedule: Schedule<'a>, reordered: bool) -> Option<Self> {
        let (nest, context, ranges) = (polyhedra.nest, polyhedra.context(reordered), polyhedra.ranges());
        let mut limits = Vec::new();
        for (claim, grid) in &polyhedra.products {
            let bounds = polyhedra.box_of(grid, [(claim.scope, claim.through_exit)].into_iter(), context)?;
            limits.push((Extent::new(grid, bounds), claim.min, claim.max));
        }
        // Instances that keep their order may overlap as they please.
        let arrays = nest.arrays.iter().enumerate().filter(|_| reordered);
        let disjoint: Vec<_> =
            arrays.flat_map(|(index, array)| array.rivals.iter().map(move |&rival| (rival, index))).collect();
        let mut arrays = Vec::new();
        for (index, array) in nest.arrays.iter().enumerate() {
            let places = array.sites.iter().map(|&(statement, _)| (nest.statements[statement].scope, false));
            arrays.push(if disjoint.iter().any(|&(a, b)| a == index || b == index) {
                let bounds = polyhedra.box_of(&array.grid, places, context)?;
                Some((array.base, Extent::new(&array.grid, bounds)))
            } else {
                None
            });
        }
        let condition = context.clone().gist(ranges.clone()).test(&ranges)?;
        Some(Self { code: schedule.generate(context)?, condition, limits, arrays, disjoint })
    }

    pub fn needs_test(&self) -> bool {
        self.condition != Expr::Int(1) || !self.limits.is_empty() || !self.disjoint.is_empty()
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
