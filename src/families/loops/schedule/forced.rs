//! A schedule from the user's text. Each of its nodes is admitted as a rule's would be.

use egg::Id;
use symbolic_expressions::Sexp;

use super::placement::{Axis, Map};
use super::terms::{Atom, Schedules};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::engine::terms::{INT, Signature, Term, TermGraph, Theory};
use crate::error::unknown_word;
use crate::families::loops::model::{MAX_DEPTH, Nest};
use crate::families::loops::words::enumerate;

/// The parser recurses.
const MAX_NESTING: usize = 200;
/// isl counts operations but not the size of their numbers.
const MAX_SLOPE: u64 = 16;
/// A shift is by few iterations, and an edge is a bound, which the run-time test keeps to 32 bits.
const MAX_OFFSET: u64 = 1 << 32;

impl Schedules<'_> {
    /// Adds a term, spelled as in notes and explanations, to an empty graph. Returns its root, or what is wrong.
    pub fn read(&mut self, graph: &mut TermGraph<Self>, text: &str) -> Result<Id, String> {
        let term = parse(text)?;
        let code = match &term {
            Sexp::List(parts) if parts.len() == 2 && word(&parts[0]) == Some("nest") => &parts[1],
            code => code,
        };
        let code = self.read_code(graph, code)?;
        self.check_primes()?;
        self.insert(graph, Term::apply("nest", &[code]))
    }

    fn insert(&mut self, graph: &mut TermGraph<Self>, node: Term<Atom>) -> Result<Id, String> {
        graph.add(self, node.clone()).ok_or_else(|| self.objection(graph, &node).unwrap_or_default())
    }

    fn read_code(&mut self, graph: &mut TermGraph<Self>, term: &Sexp) -> Result<Id, String> {
        let (operator, operands) = match term {
            Sexp::String(statement) => return self.read_statement(graph, statement),
            Sexp::List(parts) if !parts.is_empty() => (word(&parts[0]).unwrap_or("("), &parts[1..]),
            _ => return Err("a term is empty".to_owned()),
        };
        let known = Self::VOCABULARY.operators;
        let Some(&Signature(operator, sorts, _)) = known.iter().find(|signature| signature.0 == operator) else {
            return Err(unknown_word("operator", operator, known.iter().map(|signature| signature.0)));
        };
        if operands.len() != sorts.len() {
            return Err(format!("`{operator}` takes {} operands, but has {}", sorts.len(), operands.len()));
        } else if operator == "stmt" {
            return self
                .read_statement(graph, &String::from_iter(operands.iter().map(|part| word(part).unwrap_or("("))));
        }
        let mut classes = Vec::new();
        for (operand, &sort) in operands.iter().zip(sorts) {
            classes.push(match word(operand).and_then(|number| number.parse().ok()) {
                Some(number) if sort == INT => self.insert(graph, Term::Int(number))?,
                None if sort == INT => return Err(format!("`{operator}` has `{operand}` where it needs a number")),
                _ => self.read_code(graph, operand)?,
            });
        }
        let numbers =
            String::from_iter(operands.iter().filter_map(word).take(sorts.len() - 1).map(|own| format!(" {own}")));
        let node = Term::apply(operator, &classes);
        self.insert(graph, node).map_err(|objection| format!("in `({operator}{numbers} ...)`, {objection}"))
    }

    /// `S3`, perhaps with its coordinates in brackets and with a prime.
    fn read_statement(&mut self, graph: &mut TermGraph<Self>, text: &str) -> Result<Id, String> {
        let (nest, unmarked) = (self.table.nest, text.strip_suffix('\'').unwrap_or(text));
        let (name, coordinates) = unmarked.split_once('[').map_or((unmarked, None), |(name, rest)| (name, Some(rest)));
        let Some(statement) = nest.scheduled().find(|statement| name == format!("S{statement}")) else {
            let known = enumerate(nest.scheduled().map(|statement| format!("S{statement}")), "and");
            return Err(format!("there is no statement `{name}`; the nest has {known}"));
        };
        let mut map = Map { expanded: unmarked != text, ..Map::original(nest, statement) };
        if let Some(coordinates) = coordinates {
            let axes = coordinates.strip_suffix(']').and_then(|list| axes(nest, statement, list));
            map.axes = axes.ok_or_else(|| {
                format!(
                    "the coordinates of `{text}` must be as in `{name}{}`: each counter or its negative in turn, plus \
                     a number and at most {MAX_SLOPE} times the counters before it",
                    Map::original(nest, statement).spell(nest)
                )
            })?;
        }
        let placed = self.table.place(map).ok_or_else(|| format!("the numbers in `{text}` are too large"))?;
        let statement = self.insert(graph, Term::Atom(Atom::Statement(statement)))?;
        let map = self.insert(graph, Term::Atom(Atom::Map(placed)))?;
        self.insert(graph, Term::apply("stmt", &[statement, map]))
    }

    /// The statements that share a scalar must agree on whether it is expanded, and on where its copies lie. The maps
    /// that rules make always do.
    fn check_primes(&self) -> Result<(), String> {
        for scalar in self.table.nest.scalars.values() {
            let Some(home) = scalar.home else { continue };
            let maps = self.table.placed.iter().map(|placed| &placed.map);
            let users: Vec<_> = maps.filter(|map| scalar.statements.contains(&map.statement)).collect();
            let copies = |map: &Map| map.coordinate(home).filter(|_| map.expanded).map(|at| map.axes[..=at].to_vec());
            if let Some(pair) = users.windows(2).find(|pair| copies(pair[0]) != copies(pair[1])) {
                let (a, b) = (pair[0].statement, pair[1].statement);
                return Err(format!(
                    "S{a} and S{b} share a scalar, so both need a prime and the same outer coordinates, or \
                     neither a prime"
                ));
            }
        }
        Ok(())
    }
}

fn parse(text: &str) -> Result<Sexp, String> {
    let mut depth = 0_usize;
    for letter in text.chars() {
        match letter {
            '(' if depth == MAX_NESTING => return Err("the term is nested too deeply".to_owned()),
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or("the term has a `)` too many")?,
            '"' => return Err("the term has a quote in it".to_owned()),
            _ => {}
        }
    }
    // The parser stops after one term, and so would not notice a second.
    let spaced = Vec::from_iter(text.split_whitespace()).join(" ");
    match symbolic_expressions::parser::parse_str(&format!("({spaced})")) {
        Ok(Sexp::List(mut terms)) if terms.len() == 1 => Ok(terms.remove(0)),
        Ok(_) => Err("there must be exactly one term".to_owned()),
        Err(_) => Err("the term lacks a `)`".to_owned()),
    }
}

fn word(term: &Sexp) -> Option<&str> {
    if let Sexp::String(word) = term { Some(word) } else { None }
}

/// The inverse of [`Map::spell`]. A coordinate without the next counter is one in which the statement is sunk.
fn axes(nest: &Nest, statement: usize, list: &str) -> Option<Vec<Axis>> {
    let (levels, mut placed, mut axes) = (nest.loops_of(statement), 0, Vec::new());
    for text in list.split(',').filter(|_| !list.is_empty()) {
        let value = form(nest, levels, text)?;
        let level = levels.get(placed).copied().filter(|&next| value.counters().any(|own| own == next));
        placed += usize::from(level.is_some());
        let is_allowed = |counter: usize| {
            let limit = if Some(counter) == level { 1 } else { MAX_SLOPE };
            let slope = value.slope(counter).as_constant();
            levels[..placed].contains(&counter) && slope.is_some_and(|slope| slope.unsigned_abs() <= limit)
        };
        let has_parameter = value.terms().any(|(monomial, _)| matches!(monomial, [Variable::Parameter(_)]));
        if !(value.is_affine() && value.counters().all(is_allowed)) || has_parameter && level.is_some() {
            return None;
        }
        axes.push(Axis { level, value });
    }
    (placed == levels.len() && axes.len() <= MAX_DEPTH).then_some(axes)
}

/// A sum such as `%L1+2%L0-1`.
fn form(nest: &Nest, levels: &[usize], text: &str) -> Option<Polynomial> {
    let terms = text.replace('-', "+-");
    terms.strip_prefix('+').unwrap_or(&terms).split('+').try_fold(Polynomial::default(), |sum, term| {
        let Some((factor, name)) = term.split_once('%') else {
            return sum.offset(term.parse().ok().filter(|offset: &i64| offset.unsigned_abs() <= MAX_OFFSET)?);
        };
        let factor = if matches!(factor, "" | "-") { format!("{factor}1").parse() } else { factor.parse() };
        let variable = match name.split_at_checked(1)? {
            ("L", depth) => Variable::Counter(*levels.get(depth.parse::<usize>().ok()?)?),
            ("p", index) => {
                Variable::Parameter(index.parse().ok().filter(|own| nest.bounded_parameters().contains(own))?)
            }
            _ => return None,
        };
        sum.plus(factor.ok()?, &Polynomial::term(1, &[variable]))
    })
}
