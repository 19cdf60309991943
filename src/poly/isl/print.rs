//! isl's notation. This is the only place that writes it. Parameter `n` is `pn`, and counter `n` is `in`.

use std::fmt::{Display, Formatter, Result};

use crate::analysis::recurrence::polynomial::Variable;
use crate::poly::affine::{Affine, Constraint, Formula};
use crate::poly::sets::{Name, Pairs, Points, Tuple};

/// A union of pieces, with the parameters that they may mention.
pub struct Union<'a, T>(pub &'a [usize], pub &'a [T]);

pub trait Print {
    fn print(&self, f: &mut Formatter<'_>) -> Result;
}

impl<T: Print> Display for Union<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if !self.0.is_empty() {
            f.write_str("[")?;
            list(f, self.0, ", ", |&index, f| Variable::Parameter(index).print(f))?;
            f.write_str("] -> ")?;
        }
        f.write_str("{ ")?;
        list(f, self.1, "; ", T::print)?;
        f.write_str(" }")
    }
}

fn list<T>(
    f: &mut Formatter<'_>,
    items: &[T],
    between: &str,
    print: impl Fn(&T, &mut Formatter<'_>) -> Result,
) -> Result {
    for (index, item) in items.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { between })?;
        print(item, f)?;
    }
    Ok(())
}

fn counters(f: &mut Formatter<'_>, counters: &[usize]) -> Result {
    list(f, counters, ", ", |&index, f| Variable::Counter(index).print(f))
}

impl Print for Variable {
    fn print(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Parameter(index) => write!(f, "p{index}"),
            Self::Counter(index) => write!(f, "i{index}"),
        }
    }
}

/// The terms of one sign, without it. isl's parser pays for each number and operator, so there are no idle ones.
fn side(f: &mut Formatter<'_>, form: &Affine, sign: i128) -> Result {
    let mut is_first = true;
    for (variable, factor) in form.terms().filter(|(_, factor)| factor.signum() == sign) {
        f.write_str(if is_first { "" } else { " + " })?;
        if factor != sign {
            write!(f, "{}*", factor.abs())?;
        }
        variable.print(f)?;
        is_first = false;
    }
    match (form.constant().signum() == sign, is_first) {
        (true, true) => write!(f, "{}", form.constant().abs()),
        (true, false) => write!(f, " + {}", form.constant().abs()),
        (false, true) => f.write_str("0"),
        (false, false) => Ok(()),
    }
}

impl Print for Constraint {
    fn print(&self, f: &mut Formatter<'_>) -> Result {
        let (form, relation) = match self {
            Self::NotNegative(form) => (form, " >= "),
            Self::Zero(form) => (form, " = "),
        };
        side(f, form, 1)?;
        f.write_str(relation)?;
        side(f, form, -1)
    }
}

impl Print for Formula {
    fn print(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Holds(constraint) => constraint.print(f),
            Self::All(parts) if parts.is_empty() => f.write_str("true"),
            Self::Any(parts) if parts.is_empty() => f.write_str("false"),
            Self::All(parts) => list(f, parts, " and ", Self::print),
            Self::Any(parts) => {
                f.write_str("(")?;
                list(f, parts, " or ", Self::print)?;
                f.write_str(")")
            }
        }
    }
}

impl Print for Tuple {
    fn print(&self, f: &mut Formatter<'_>) -> Result {
        match self.name {
            Name::None => f.write_str("[")?,
            Name::Statement(index) => write!(f, "S{index}[")?,
        }
        counters(f, &self.counters)?;
        f.write_str("]")
    }
}

impl Print for Points {
    fn print(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(tuple) = &self.tuple {
            tuple.print(f)?;
        }
        f.write_str(" : ")?;
        if self.hidden.is_empty() {
            return self.formula.print(f);
        }
        f.write_str("exists (")?;
        counters(f, &self.hidden)?;
        f.write_str(" : ")?;
        self.formula.print(f)?;
        f.write_str(")")
    }
}

impl Print for Pairs {
    fn print(&self, f: &mut Formatter<'_>) -> Result {
        self.from.print(f)?;
        f.write_str(" -> ")?;
        self.to.print(f)?;
        f.write_str(" : ")?;
        self.formula.print(f)
    }
}
