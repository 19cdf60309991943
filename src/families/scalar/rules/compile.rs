//! From the shared rule syntax to a checked [`Rewrite`].

use std::sync::Arc;

use super::head::Head;
use super::term::{Algebra, Form, Kinds, Rewrite, Term, Test, Theory, TypeBound, TypeSlot, Variable};
use super::typing::{Types, named_type};
use super::{edges, number, shapes};
use crate::ir::{Flags, IntPredicate, Opcode, Type};
use crate::rules::{Case, Expr, Fault, Rule};

const TESTS: [(&str, Test); 5] = [
    ("constant", Test::Constant),
    ("power-of-two", Test::PowerOfTwo),
    ("defined", Test::Defined),
    ("not-undef", Test::NotUndef),
    ("fits", Test::Fits),
];
const THEORIES: [(&str, Theory); 5] = [
    ("sum", Theory::Normal(Algebra::Sum)),
    ("polynomial", Theory::Normal(Algebra::Polynomial)),
    ("bitwise", Theory::Normal(Algebra::Bitwise)),
    ("mixed", Theory::Normal(Algebra::Mixed)),
    ("few-bits", Theory::FewBits),
];
const NORMAL_FORM: &str = "normal-form";
/// Guards that are short for an operation with a fixed second operand.
const SHORTHANDS: [(&str, Opcode, i128); 3] = [
    ("not", Opcode::Xor, -1),
    ("non-negative", Opcode::ICmp(IntPredicate::Sge), 0),
    ("non-zero", Opcode::ICmp(IntPredicate::Ne), 0),
];

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
    Guard,
}

struct Compiler {
    types: Types,
    variables: Vec<Variable>,
    /// The names that the left side gives to types.
    type_names: Vec<(Arc<str>, TypeSlot)>,
    side: Side,
    /// The optional flags that the left side lists.
    optional: Flags,
}

pub fn compile(rule: &Rule, case: &Case) -> Result<Rewrite, Fault> {
    let (NORMAL_FORM, Expr::Apply(_, operands)) = (case.right.head(), &case.right) else {
        return compile_with(rule, case, Side::Right);
    };
    Fault::check_arity(NORMAL_FORM, 1, operands.len())?;
    let known = THEORIES.iter().find(|(name, _)| operands[0] == Expr::Word((*name).into()));
    let &(_, theory) = known.ok_or_else(|| Fault::unknown("theory", operands[0].head(), THEORIES.map(|own| own.0)))?;
    let search = compile_with(rule, &Case { right: case.left.clone(), ..case.clone() }, Side::Left)?;
    Ok(Rewrite { theory: Some(theory), ..search })
}

/// A rule that finds `left` and gives it back, for a caller that makes its own right side.
pub fn search_for(rule: &Rule, left: &Expr) -> Result<Rewrite, Fault> {
    compile_with(rule, &Case { left: left.clone(), right: left.clone(), guards: Vec::new() }, Side::Left)
}

/// A right side alone, over variables of known types, with the lane type of each slot.
pub fn expression(
    expr: &Expr,
    variables: impl Iterator<Item = (Arc<str>, Type)>,
    wanted: Option<Type>,
) -> Result<(Term, Vec<Type>), Fault> {
    let mut compiler = Compiler::new(Side::Right);
    for (name, ty) in variables {
        compiler.variables.push(Variable::new(name, compiler.types.exactly(ty), false));
    }
    let root = compiler.types.fresh(wanted.map_or(TypeBound::Any(Kinds::all()), TypeBound::Exactly));
    let mut term = compiler.term(expr, root)?;
    let mut slots = Slots { types: &compiler.types, roots: Vec::new(), bounds: Vec::new() };
    slots.number(&mut term, Side::Left)?;
    let exact = |bound| if let TypeBound::Exactly(ty) = bound { Some(ty) } else { None };
    let types: Option<_> = slots.bounds.into_iter().map(exact).collect();
    Ok((term, types.ok_or_else(|| Fault::at("", "a type is open; give it with `(as TYPE ...)`"))?))
}

fn compile_with(rule: &Rule, case: &Case, second: Side) -> Result<Rewrite, Fault> {
    let mut compiler = Compiler::new(Side::Left);
    let (root, truth) = (compiler.types.any(Kinds::all()), compiler.types.exactly(Type::I1));
    let mut left = compiler.term(&case.left, root)?;
    if !matches!(left.form, Form::Op { .. }) {
        return Err(Fault::at(case.left.head(), "the left side must be an operation"));
    }
    compiler.side = second;
    let mut right = compiler.term(&case.right, root)?;
    compiler.side = Side::Guard;
    let mut guards: Vec<_> = case.guards.iter().map(|guard| compiler.term(guard, truth)).collect::<Result<_, _>>()?;

    let mut slots = Slots { types: &compiler.types, roots: Vec::new(), bounds: Vec::new() };
    slots.number(&mut left, Side::Left)?;
    slots.number(&mut right, second)?;
    guards.iter_mut().try_for_each(|guard| slots.number(guard, Side::Guard))?;
    let mut variables = compiler.variables;
    for variable in &mut variables {
        variable.ty = slots.slot(variable.ty, Side::Left)?;
    }
    let mut rewrite = Rewrite {
        name: rule.shared_name(),
        kind: rule.kind(),
        left,
        right,
        theory: None,
        guards,
        variables,
        types: slots.bounds,
        shapes: 0,
    };
    shapes::infer(&mut rewrite)?;
    edges::check(&mut rewrite)?;
    Ok(rewrite)
}

/// Numbers the distinct types of a rule from 0.
struct Slots<'a> {
    types: &'a Types,
    roots: Vec<TypeSlot>,
    bounds: Vec<TypeBound>,
}

impl Slots<'_> {
    fn number(&mut self, term: &mut Term, side: Side) -> Result<(), Fault> {
        term.ty = self.slot(term.ty, side)?;
        if let Form::Width(measured) = &mut term.form {
            *measured = self.slot(*measured, side)?;
        }
        term.operands.iter_mut().try_for_each(|operand| self.number(operand, side))
    }

    fn slot(&mut self, slot: TypeSlot, side: Side) -> Result<TypeSlot, Fault> {
        let root = self.types.root(slot);
        if let Some(known) = self.roots.iter().position(|&known| known == root) {
            return Ok(known);
        }
        self.bounds.push(match (self.types.bound(root), side) {
            (bound @ TypeBound::Exactly(_), _) | (bound, Side::Left) => bound,
            // Widths and plain numbers, compared with one another.
            (bound, Side::Guard) if bound.admits(Type::I64) => TypeBound::Exactly(Type::I64),
            _ => return Err(Fault::at("", "a type does not follow from the left side; give it with `(as TYPE ...)`")),
        });
        self.roots.push(root);
        Ok(self.roots.len() - 1)
    }
}

impl Compiler {
    fn new(side: Side) -> Self {
        Self { types: Types::default(), variables: Vec::new(), type_names: Vec::new(), side, optional: Flags::empty() }
    }

    fn term(&mut self, expr: &Expr, wanted: TypeSlot) -> Result<Term, Fault> {
        let term = match expr {
            Expr::Var(name) if self.type_names.iter().any(|(known, _)| known == name) => {
                return Err(Fault::at(
                    name,
                    format!("`{name}` first comes after `as`, so it names a type and has no value"),
                ));
            }
            Expr::Var(name) => {
                let index = self.variable(name);
                leaf(self.variables[index].ty, Form::Var(index))
            }
            Expr::Word(word) => self.number(word)?,
            Expr::Apply(name, operands) => match Opcode::from_name(name) {
                Some(opcode) => self.operation(opcode, operands, wanted)?,
                None => self.function(name, operands)?,
            },
        };
        self.types.unify(expr.head(), term.ty, wanted)?;
        Ok(term)
    }

    fn variable(&mut self, name: &Arc<str>) -> usize {
        self.variables.iter().position(|known| known.name == *name).unwrap_or_else(|| {
            self.variables.push(Variable::new(name.clone(), self.types.any(Kinds::all()), name.starts_with('#')));
            self.variables.len() - 1
        })
    }

    fn number(&mut self, word: &str) -> Result<Term, Fault> {
        let (number, bound) = number::read(word)?;
        Ok(leaf(self.types.fresh(bound), Form::Number(number)))
    }

    fn operation(&mut self, opcode: Opcode, words: &[Expr], wanted: TypeSlot) -> Result<Term, Fault> {
        let (name, Head { opcode, flags, optional, operands }) = (opcode.name(), Head::read(opcode, words)?);
        match self.side {
            Side::Left => self.optional |= optional,
            _ if matches!(opcode, Opcode::Freeze | Opcode::Load | Opcode::Store) => {
                return Err(Fault::at(name, format!("`{name}` can be matched, but not made")));
            }
            _ if let Opcode::Overflow(_) = opcode => {
                return Err(Fault::at(name, "the flag of an overflow can be matched, but not made"));
            }
            _ if !self.optional.contains(optional) => {
                return Err(Fault::at(
                    name,
                    format!("the left side does not list{} as optional", optional - self.optional),
                ));
            }
            _ => {}
        }
        let unit_scale = (opcode == Opcode::Gep && operands.len() == 2).then(|| Expr::Word("1".into()));
        let implied = unit_scale.as_slice();
        Fault::check_arity(name, opcode.arity(), operands.len() + implied.len())?;
        let (ty, operand_types) = self.types.signature(opcode);
        // First, so that a mismatch is blamed on the innermost term.
        self.types.unify(name, ty, wanted)?;
        let operands = operands.iter().chain(implied).zip(operand_types).map(|(operand, ty)| self.term(operand, ty));
        Ok(Term::new(ty, Form::Op { opcode, flags, optional: optional - flags }, operands.collect::<Result<_, _>>()?))
    }

    fn function(&mut self, name: &str, operands: &[Expr]) -> Result<Term, Fault> {
        let only = || Fault::check_arity(name, 1, operands.len()).map(|()| &operands[0]);
        match (name, operands) {
            ("as", [ty, operand]) => {
                let ty = self.type_of(ty)?;
                self.term(operand, ty)
            }
            ("as", _) => Err(Fault::at(name, "expected `(as TYPE OPERAND)`")),
            (NORMAL_FORM, _) => Err(Fault::at(name, "`normal-form` must be the whole right side")),
            ("log2" | "width" | "lane" | "lanes", _) if self.side == Side::Left => Err(Fault::at(
                name,
                format!("`{name}` is computed, so the left side cannot match it; use `#c` and a guard"),
            )),
            ("log2", _) => {
                let ty = self.types.any(Kinds::INT);
                Ok(Term::new(ty, Form::Log2, vec![self.constant(only()?, ty)?]))
            }
            ("width", _) => {
                let ty = self.types.any(Kinds::INT);
                Ok(leaf(ty, Form::Width(if operands.is_empty() { ty } else { self.type_of(only()?)? })))
            }
            ("lane", _) => {
                Fault::check_arity(name, 0, operands.len()).map(|()| leaf(self.types.any(Kinds::INT), Form::Lane))
            }
            ("lanes", [Expr::Var(vector)])
                if let Some(index) = self.variables.iter().position(|own| own.name == *vector) =>
            {
                Ok(leaf(self.types.any(Kinds::INT), Form::Lanes(index)))
            }
            ("lanes", _) => Err(Fault::at(name, "expected `(lanes ?v)`, with a variable of the left side")),
            _ if self.side == Side::Guard => self.guard(name, operands),
            _ => Err(Fault::unknown("operator", name, operator_names())),
        }
    }

    fn guard(&mut self, name: &str, operands: &[Expr]) -> Result<Term, Fault> {
        let only = || Fault::check_arity(name, 1, operands.len()).map(|()| &operands[0]);
        let truth = self.types.exactly(Type::I1);
        if let Some(&(_, test)) = TESTS.iter().find(|(known, _)| *known == name) {
            let ty = self.types.any(if test == Test::PowerOfTwo { Kinds::INT } else { Kinds::all() });
            let operand = if test == Test::PowerOfTwo { self.constant(only()?, ty) } else { self.term(only()?, ty) };
            return Ok(Term::new(truth, Form::Test(test), vec![operand?]));
        }
        let (opcode, a, b) = match (SHORTHANDS.iter().find(|(known, ..)| *known == name), IntPredicate::from_name(name))
        {
            (Some(&(_, opcode, second)), _) => (opcode, only()?, &Expr::Word(second.to_string().into())),
            (_, Some(predicate)) => {
                Fault::check_arity(name, 2, operands.len())?;
                (Opcode::ICmp(predicate), &operands[0], &operands[1])
            }
            _ => {
                let guards = TESTS.map(|(name, _)| name).into_iter().chain(SHORTHANDS.map(|(name, ..)| name));
                return Err(Fault::unknown("guard", name, guards.chain(IntPredicate::NAMES).chain(operator_names())));
            }
        };
        let (ty, [operand_type, ..]) = self.types.signature(opcode);
        let form = Form::Op { opcode, flags: Flags::empty(), optional: Flags::empty() };
        Ok(Term::new(ty, form, vec![self.term(a, operand_type)?, self.term(b, operand_type)?]))
    }

    /// A term whose variables must then all be literals.
    fn constant(&mut self, expr: &Expr, ty: TypeSlot) -> Result<Term, Fault> {
        let term = self.term(expr, ty)?;
        for part in term.parts() {
            if let Form::Var(index) = part.form {
                self.variables[index].constant = true;
            }
        }
        Ok(term)
    }

    /// A type by its name, or by a variable that has it. On the left, a new variable stands for the type alone.
    fn type_of(&mut self, expr: &Expr) -> Result<TypeSlot, Fault> {
        match (expr, named_type(expr.head())) {
            (Expr::Word(_), Some(bound)) => Ok(self.types.fresh(bound)),
            (Expr::Var(name), _) if let Some(known) = self.variables.iter().find(|known| known.name == *name) => {
                Ok(known.ty)
            }
            (Expr::Var(name), _) if let Some(&(_, ty)) = self.type_names.iter().find(|(known, _)| known == name) => {
                Ok(ty)
            }
            (Expr::Var(name), _) if self.side == Side::Left => {
                let ty = self.types.any(Kinds::all());
                self.type_names.push((name.clone(), ty));
                Ok(ty)
            }
            _ => Err(Fault::at(expr.head(), "expected a type such as `i32`, or a variable that came earlier")),
        }
    }
}

fn leaf(ty: TypeSlot, form: Form) -> Term {
    Term::new(ty, form, Vec::new())
}

pub fn operator_names<'a>() -> impl Iterator<Item = &'a str> {
    Opcode::ALL.iter().map(|opcode| opcode.name()).chain(["as", "log2", "width", "lane", "lanes"])
}
