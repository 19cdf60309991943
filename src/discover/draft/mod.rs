//! A rule in the making. The prover and the optimizer get it as `text`, as they get anybody's rule.

pub mod proof;
mod text;

use crate::discover::terms::eval::{RuleInstance, Widths};
use crate::discover::terms::{ALGEBRAIC, Form, MAX_NAMES, Term, ValueType, signed};
use crate::scalar::Flags;

const VARIABLES: [&str; MAX_NAMES] = ["?x", "?y", "?z", "?w", "?v", "?u", "?s", "?r"];
const SYMBOLS: [&str; MAX_NAMES] = ["#a", "#b", "#c", "#d", "#e", "#f", "#g", "#h"];

#[derive(Clone, PartialEq)]
pub struct Draft {
    pub left: Term,
    pub right: Term,
    pub guards: Vec<Term>,
    pub is_equal: bool,
    /// The spared flags that go over to the right side.
    pub carried: Flags,
    /// The widths that the rule is restricted to. If there are none, its integers have any width, but for `i1`.
    pub cases: Vec<Widths>,
}

impl Draft {
    /// The rule for just these types and constants.
    pub fn concrete(left: &Term, right: &Term) -> Self {
        let carried = if left.ty.is_float() { Flags::FAST } else { Flags::empty() };
        let side = |term: &Term| {
            if term.ty.is_float() { term.mapped(&|part| part.with_flags(ALGEBRAIC, carried)) } else { term.clone() }
        };
        let cases = vec![Widths::default()];
        Self { left: side(left), right: side(right), guards: Vec::new(), is_equal: false, carried, cases }
    }

    /// The variables and symbols with their names, in the order of their first use.
    pub fn names(&self) -> Vec<(&Term, &'static str)> {
        let variables = self.left.distinct(|part| matches!(part.form, Form::Variable(_))).into_iter().zip(VARIABLES);
        variables
            .chain(self.left.distinct(|part| matches!(part.form, Form::Symbol(_))).into_iter().zip(SYMBOLS))
            .collect()
    }

    pub fn admits(&self, instance: &RuleInstance) -> bool {
        self.guards.iter().all(|guard| instance.satisfies(guard))
    }

    /// The rule for one instance.
    pub fn at(&self, instance: &RuleInstance) -> Self {
        let number = |part: &Term| match part.form {
            Form::Symbol(index) => {
                Some(Term::leaf(part.ty, Form::Number(signed(instance.symbols[index], instance.widths.of(part.ty)))))
            }
            _ => None,
        };
        let [left, right] = [&self.left, &self.right].map(|side| side.replaced(&mut &number));
        let guards = self.guards.iter().filter(|guard| !guard.is_constant()).cloned().collect();
        Self { left, right, guards, cases: vec![instance.widths], ..*self }
    }

    /// The types whose widths are open, narrowest first.
    pub fn open_types(&self) -> Vec<ValueType> {
        if self.cases.is_empty() { integer_types(&self.left) } else { Vec::new() }
    }
}

/// The types of `term` whose width a rule may leave open, narrowest first. A pointer counts as its index.
pub fn integer_types(term: &Term) -> Vec<ValueType> {
    let integers = term
        .types()
        .into_iter()
        .filter(|&ty| !ty.is_float() && ty != ValueType::I1)
        .map(|ty| ValueType::Int(ty.bits()));
    integers.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// Each flag by itself, as a rule spells it.
pub fn words(flags: Flags) -> Vec<Flags> {
    flags.to_string().split_whitespace().filter_map(Flags::from_word).collect()
}
