//! Adding one's own expressions to a function's graph, and offering them in place of its values.

use egg::Id;

use super::{Flags, FunctionGraph, Literal, Opcode, Refusal, Type};
use crate::analysis::values::facts::Facts;
use crate::error::unknown_word;
use crate::families::scalar::{Binding, CANDIDATE, Editor};
use crate::rules::Expr;

impl FunctionGraph {
    /// Adds an expression in the syntax of a rule's right side, with the function's own names for values:
    /// `(add nsw (zext %a) (shl %b 2))`. A type that does not follow is given as in `(as i32 0)` or `(as %a 0)`.
    ///
    /// It replaces nothing until [`Self::equate`], [`Self::refine`] or a rule links it with a value.
    pub fn add(&mut self, text: &str) -> Result<Id, Refusal> {
        let (mut expr, mut bindings) = (Expr::parse(text).map_err(Refusal::Expression)?, Vec::new());
        let bound = self.bind(&mut expr, &mut bindings);
        self.edit(|editor| bound.and_then(|()| editor.expression(&expr, &bindings, None)))
    }

    /// Adds a literal.
    pub fn add_literal(&mut self, literal: Literal) -> Result<Id, Refusal> {
        self.edit(|editor| editor.literal(literal))
    }

    /// Adds one operation with a result of type `ty`, or the literal that it comes to if its operands are literals.
    pub fn add_operation(&mut self, opcode: Opcode, flags: Flags, ty: Type, operands: &[Id]) -> Result<Id, Refusal> {
        self.edit(|editor| editor.operation(opcode, flags, ty, operands))
    }

    /// Declares that `candidate` always has the same value as `value`, and is poison in the same cases.
    ///
    /// That is taken on trust. Otherwise it is refused as [`Self::refine`] is. The two classes are merged if they can
    /// be computed in the same places. If only the candidate can, only it is ever put in the place of the other.
    pub fn equate(&mut self, value: Id, candidate: Id) -> Result<(), Refusal> {
        self.edit(|editor| editor.link(value, candidate, true, &CANDIDATE.into()))?;
        if self.egraph().find(value) != self.egraph().find(candidate) {
            self.declared.push((candidate, value));
        }
        Ok(())
    }

    /// Declares that `candidate` may replace `value`: it is the same wherever that is neither poison nor undef.
    ///
    /// That is taken on trust, and must hold for all inputs, not only on the paths that lead to one instruction.
    /// A candidate of another type is refused, and so is one that is [unavailable](Refusal::Unavailable).
    pub fn refine(&mut self, value: Id, candidate: Id) -> Result<(), Refusal> {
        self.edit(|editor| editor.link(value, candidate, false, &CANDIDATE.into())).map(drop)
    }

    fn editor(&mut self) -> Editor<'_> {
        self.stages.editor(&self.module)
    }

    fn edit<T>(&mut self, change: impl FnOnce(&mut Editor<'_>) -> T) -> T {
        let result = change(&mut self.editor());
        if !self.egraph().clean {
            self.stages.lifted.graph.rebuild();
        }
        result
    }

    /// Turns the names of values into variables.
    fn bind(&mut self, expr: &mut Expr, bindings: &mut Vec<Binding>) -> Result<(), Refusal> {
        match expr {
            Expr::Apply(_, operands) => operands.iter_mut().try_for_each(|operand| self.bind(operand, bindings)),
            Expr::Word(word) if !word.starts_with('%') => Ok(()),
            Expr::Word(name) | Expr::Var(name) => {
                let unknown =
                    || Refusal::Expression(unknown_word("value", name, self.names.keys().map(String::as_str)));
                let &value = self.names.get(&**name).ok_or_else(unknown)?;
                let facts = Facts::of_opaque(&self.module, self.function(), value);
                let class = self.class_of(value).map_or_else(|| self.editor().leaf(value, facts), Ok)?;
                bindings.push(Binding { name: name.clone(), ty: facts.ty, class: Some(class) });
                *expr = Expr::Var(name.clone());
                Ok(())
            }
        }
    }
}
