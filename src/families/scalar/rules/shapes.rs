//! Inferring which terms of a rule have equally many lanes.

use super::term::{Form, Rewrite, SCALAR, Shape, Term};
use crate::ir::Opcode;
use crate::rules::Fault;

/// A union-find forest in which the lesser shape is the root, so that [`SCALAR`] stays one.
struct Shapes {
    parents: Vec<Shape>,
    /// The shapes that must be vectors, each with the operator that needs it.
    vectors: Vec<(Shape, Opcode)>,
    /// By root, its number. Those of the left side come first.
    numbered: Vec<Shape>,
}

/// Gives each term and variable its shape.
pub fn infer(rewrite: &mut Rewrite) -> Result<(), Fault> {
    // After the scalar's come the variables' shapes, and then the root's.
    let root = 1 + rewrite.variables.len();
    let mut shapes = Shapes { parents: Vec::from_iter(0..=root), vectors: Vec::new(), numbered: vec![SCALAR] };
    shapes.visit(&mut rewrite.left, root);
    shapes.visit(&mut rewrite.right, root);
    for guard in &mut rewrite.guards {
        let own = shapes.fresh();
        shapes.visit(guard, own);
    }
    if let Some((_, opcode)) = shapes.vectors.iter().find(|&&(shape, _)| shapes.root(shape) == SCALAR) {
        return Err(Fault::at(opcode.name(), format!("`{opcode}` needs a vector, where the rule has a scalar")));
    }

    shapes.number(&mut rewrite.left);
    rewrite.shapes = shapes.numbered.len();
    for (index, variable) in rewrite.variables.iter_mut().enumerate() {
        variable.shape = shapes.number_of(1 + index);
    }
    for term in [&mut rewrite.right].into_iter().chain(&mut rewrite.guards) {
        // A guard on widths or numbers alone.
        if !shapes.numbered.contains(&shapes.root(term.shape)) && shapes.vectors.iter().all(|own| own.0 != term.shape) {
            shapes.unify(term.shape, SCALAR);
        }
        shapes.number(term);
    }
    match shapes.numbered.len() > rewrite.shapes {
        true => Err(Fault::at("", "a vector's number of lanes does not follow from the left side")),
        false => Ok(()),
    }
}

impl Shapes {
    fn fresh(&mut self) -> Shape {
        self.parents.push(self.parents.len());
        self.parents.len() - 1
    }

    fn root(&self, mut shape: Shape) -> Shape {
        while self.parents[shape] != shape {
            shape = self.parents[shape];
        }
        shape
    }

    fn unify(&mut self, a: Shape, b: Shape) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b);
    }

    fn visit(&mut self, term: &mut Term, own: Shape) {
        term.shape = own;
        let mut operands = [own; 3];
        match term.form {
            Form::Var(index) => self.unify(own, 1 + index),
            Form::Op { opcode, .. } if !opcode.is_lanewise() => {
                let (other, is_scalar) = (self.fresh(), matches!(opcode, Opcode::ExtractElement | Opcode::Store));
                operands = match opcode {
                    Opcode::ExtractElement | Opcode::Store => [other, SCALAR, SCALAR],
                    Opcode::InsertElement => [own, SCALAR, SCALAR],
                    Opcode::ShuffleVector => [other, other, own],
                    Opcode::Load => [SCALAR; 3],
                    _ => operands,
                };
                if is_scalar {
                    self.unify(own, SCALAR);
                }
                if opcode.moves_lanes() {
                    let vectors = [operands[0]].into_iter().chain((!is_scalar).then_some(own));
                    self.vectors.extend(vectors.map(|shape| (shape, opcode)));
                }
            }
            _ => {}
        }
        for (operand, shape) in term.operands.iter_mut().zip(operands) {
            self.visit(operand, shape);
        }
    }

    fn number(&mut self, term: &mut Term) {
        term.shape = self.number_of(term.shape);
        term.operands.iter_mut().for_each(|operand| self.number(operand));
    }

    fn number_of(&mut self, shape: Shape) -> Shape {
        let root = self.root(shape);
        self.numbered.iter().position(|&known| known == root).unwrap_or_else(|| {
            self.numbered.push(root);
            self.numbered.len() - 1
        })
    }
}
