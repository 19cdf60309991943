//! Checking that a rule with phis uses each variable only where its value exists.
//!
//! All the phis of a rule are those of one block. In `(phi (add ?a ?c) (add ?b ?c))`, `?a` exists only on the first edge
//! into it, and `?b` on the second. `?c` exists on both, and so after the phi too.

use super::term::{Form, Rewrite, Term};
use crate::ir::Opcode;
use crate::rules::Fault;

/// The operand of a phi that a term is in, or `None` outside phis.
type Edge = Option<usize>;

/// Also notes the variables that exist on one edge only.
pub fn check(rewrite: &mut Rewrite) -> Result<(), Fault> {
    let is_phi = |term: &Term| term.opcode() == Some(Opcode::Phi);
    if !rewrite.has(|opcode| opcode == Opcode::Phi) {
        return Ok(());
    } else if !rewrite.left.parts().any(is_phi) || rewrite.guards.iter().flat_map(Term::parts).any(is_phi) {
        return Err(Fault::at("phi", "a `phi` must be on the left side, and may then be on the right too"));
    }
    let (left, right) = (places(&rewrite.left, None), places(&rewrite.right, None));
    for (index, variable) in rewrite.variables.iter_mut().enumerate().filter(|(_, variable)| !variable.constant) {
        let is_at = |places: &[(&Term, Edge)], edge| {
            places.iter().any(|&(term, own)| (term.form, own) == (Form::Var(index), edge))
        };
        let is_on_both = is_at(&left, Some(0)) && is_at(&left, Some(1));
        if !is_on_both && [None, Some(0), Some(1)].into_iter().any(|edge| is_at(&right, edge) && !is_at(&left, edge)) {
            let name = &variable.name;
            return Err(Fault::at(name, format!("`{name}` may not exist where the right side uses it")));
        }
        variable.edge = (0..2).find(|&edge| !is_on_both && is_at(&left, Some(edge)));
    }
    if left.iter().chain(&right).any(|&(term, edge)| edge.is_some() && is_phi(term)) {
        return Err(Fault::at("phi", "one `phi` cannot be inside another"));
    }
    Ok(())
}

fn places(term: &Term, edge: Edge) -> Vec<(&Term, Edge)> {
    let inner = |index| if term.opcode() == Some(Opcode::Phi) { Some(index) } else { edge };
    let operands = term.operands.iter().enumerate().flat_map(|(index, operand)| places(operand, inner(index)));
    [(term, edge)].into_iter().chain(operands).collect()
}
