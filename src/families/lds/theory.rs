//! The terms that `lds` rules rewrite.

use egg::Id;

use super::program::{Program, Site, Variable};
use crate::analysis::calls::is_kernel;
use crate::egraph::terms::{Signature, Term, TermGraph, Theory, Vocabulary};
use crate::ir::FuncId;

/// The operator of an address that is yet to be lowered.
pub const UNLOWERED: &str = "lds";

/// A way for a function to find a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Fixed,
    Table,
    Argument,
}

impl Form {
    /// Both its operator and the name of its cost.
    pub const fn name(self) -> &'static str {
        ["fixed", "table", "argument"][self as usize]
    }

    fn from_name(name: &str) -> Option<Self> {
        [Self::Fixed, Self::Table, Self::Argument].into_iter().find(|form| form.name() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Variable(Variable),
    Function(FuncId),
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Atom(Atom),
    /// Without a form, it is not lowered.
    Address(Site, Option<Form>),
}

pub struct Addresses<'p>(pub &'p Program<'p>);

const SITE: &[&str] = &["variable", "function"];

impl Theory for Addresses<'_> {
    type Atom = Atom;
    type Data = Meaning;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[
            Signature(UNLOWERED, SITE, "address"),
            Signature(Form::Fixed.name(), SITE, "address"),
            Signature(Form::Table.name(), SITE, "address"),
            Signature(Form::Argument.name(), SITE, "address"),
        ],
        functions: &[],
        guards: &[
            Signature("kernel", &["function"], ""),
            Signature("one-kernel", &["function"], ""),
            Signature("called-directly", &["function"], ""),
            Signature("dynamic", &["variable"], ""),
        ],
    };

    fn admit(&mut self, graph: &TermGraph<Self>, node: &Term<Atom>) -> Option<Meaning> {
        if let Term::Atom(atom) = node {
            return Some(Meaning::Atom(*atom));
        }
        let (operator, &[variable, function]) = node.as_apply()? else { return None };
        let (&Atom::Variable(variable), &Atom::Function(function)) = (graph.atom(variable)?, graph.atom(function)?)
        else {
            return None;
        };
        let (site, form) = (Site { function, variable }, Form::from_name(operator));
        let is_legal = match form {
            None | Some(Form::Fixed) => true,
            Some(Form::Table) => !self.0.needs_constant(site),
            Some(Form::Argument) => !self.0.needs_constant(site) && self.0.is_called_directly(function),
        };
        is_legal.then_some(Meaning::Address(site, form))
    }

    fn can_replace(&mut self, old: &Meaning, new: &Meaning) -> bool {
        matches!((old, new), (Meaning::Address(old, _), Meaning::Address(new, _)) if old == new)
    }

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool {
        let &Meaning::Atom(atom) = graph.data(operands[0]) else { return false };
        match (guard, atom) {
            ("kernel", Atom::Function(id)) => is_kernel(&self.0.module[id]),
            ("one-kernel", Atom::Function(id)) => self.0.kernels(id).len() == 1,
            ("called-directly", Atom::Function(id)) => self.0.is_called_directly(id),
            ("dynamic", Atom::Variable(variable)) => variable == Variable::Dynamic,
            _ => false,
        }
    }
}
