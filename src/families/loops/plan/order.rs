//! The order of a chosen term as an isl schedule tree, for the final dependence check.

use egg::Id;

use super::super::notation::{affine, domain, instance, join};
use super::super::placement::Placed;
use super::super::polyhedra::Polyhedra;
use super::super::terms::Node;
use super::choice::Choice;
use crate::poly::isl::Schedule;

pub fn schedule<'i>(polyhedra: &Polyhedra<'i>, choice: &Choice<'_>) -> Schedule<'i> {
    let nest = polyhedra.nest;
    let instances = choice.space.statements(choice.work(choice.code)).map(|placed| {
        let statement = placed.map.statement;
        format!("{} : {}", instance(nest, statement), domain(nest, nest.statements[statement].scope, false))
    });
    let tree = format!("{{ domain: \"{}\"{} }}", polyhedra.text(instances), subtree(polyhedra, choice, choice.code));
    polyhedra.isl.schedule(&tree)
}

/// The `child` entry of a node, or nothing for a leaf.
fn subtree(polyhedra: &Polyhedra<'_>, choice: &Choice<'_>, class: Id) -> String {
    let statements = |class| choice.space.statements(choice.work(class));
    let name = |placed: &Placed| instance(polyhedra.nest, placed.map.statement);
    let child = |class| subtree(polyhedra, choice, class);
    match choice.node(class) {
        Node::Statement => String::new(),
        Node::Steady(body) | Node::Held(body) | Node::Nest(body) => child(body),
        Node::Seq(first, second) => {
            let filter =
                |part| format!("{{ filter: \"{}\"{} }}", polyhedra.text(statements(part).map(name)), child(part));
            format!(", child: {{ sequence: [ {}, {} ] }}", filter(first), filter(second))
        }
        Node::Loop { coordinate, step, body, .. } => {
            let time = |placed: &Placed| {
                format!("{} -> [(floor({}/{step}))]", name(placed), affine(&placed.map.axes[coordinate].value))
            };
            let band = join(statements(class).map(time), "; ");
            format!(", child: {{ schedule: \"{}[{{ {band} }}]\"{} }}", polyhedra.prefix(), child(body))
        }
    }
}
