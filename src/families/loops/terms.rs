//! The language of schedules, and the test that every new term must pass.
//!
//! Coordinates are absolute and bounds are left out, so a term means "these statements, on one
//! aligned block of the coordinate space", wherever that block lies and whatever loops are around it.

use egg::Id;
use rustc_hash::FxHashMap;

use super::dependences::Dependences;
use super::nest::{Item, MAX_DEPTH, Nest};
use super::notation::{affine, all, instance};
use super::polyhedra::Polyhedra;
use crate::analysis::polynomial::Polynomial;
use crate::egraph::terms::{INT, Signature, Term, TermGraph, Theory, Vocabulary};

/// The block size that stands for all of a coordinate.
pub const WHOLE: i64 = 0;
const MAX_BLOCK: i64 = 1 << 20;
/// The most copies that one `copies` may make.
const MAX_COPIES: i64 = 64;
const CODE: &str = "code";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Statement(usize),
    /// The coordinates of an instance, as affine functions of its statement's counters.
    Map(Vec<Polynomial>),
}

/// A statement with its map.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Placed {
    pub statement: usize,
    pub coordinates: Vec<Polynomial>,
}

/// What a term runs. All the terms of a class agree on it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Work {
    /// Sorted. Empty for a number or an atom.
    pub statements: Vec<Placed>,
    /// The size of the block in each coordinate.
    pub block: [i64; MAX_DEPTH],
}

/// A node with its numbers read.
#[derive(Clone, Copy)]
pub enum Node {
    Statement,
    Seq(Id, Id),
    Loop { coordinate: usize, block: i64, step: i64, body: Id, unrolled: bool },
}

impl Node {
    pub fn read(graph: &TermGraph<Schedules<'_, '_>>, term: &Term<Atom>) -> Option<Self> {
        let walk = |coordinate, block, step, body, unrolled| {
            let coordinate = usize::try_from(graph.int(coordinate)?).ok().filter(|&index| index < MAX_DEPTH)?;
            Some(Self::Loop { coordinate, block: graph.int(block)?, step, body, unrolled })
        };
        match term.as_apply()? {
            ("stmt", _) => Some(Self::Statement),
            ("seq", &[first, second]) => Some(Self::Seq(first, second)),
            ("for", &[coordinate, block, step, body]) => walk(coordinate, block, graph.int(step)?, body, false),
            ("copies", &[coordinate, block, body]) => walk(coordinate, block, 1, body, true),
            _ => None,
        }
    }
}

impl Work {
    /// Whether it is one instance of each statement, and so has no loop.
    pub fn is_point(&self) -> bool {
        self.statements.iter().all(|placed| self.block[..placed.coordinates.len()].iter().all(|&size| size == 1))
    }

    pub fn is_whole(&self) -> bool {
        self.block == [WHOLE; MAX_DEPTH]
    }

    /// The most values that a coordinate takes in one block, if that is a constant.
    pub fn trips(&self, nest: &Nest, coordinate: usize) -> Option<i64> {
        let trips = |placed: &Placed| {
            let loops = nest.loops_of(placed.statement);
            let level = &nest.levels[*loops.get(coordinate)?];
            let is_fixed = |outer: usize| self.block[nest.levels[outer].path.len() - 1] == 1;
            let is_original = placed.coordinates.iter().cloned().eq(loops.iter().copied().map(Polynomial::counter));
            level.constant_trips.filter(|_| is_original && level.lower.counters().all(is_fixed))
        };
        match *self.block.get(coordinate)? {
            WHOLE => self.statements.iter().try_fold(0, |most, placed| Some(most.max(trips(placed)?))),
            size => Some(size),
        }
    }
}

/// The theory of one nest's schedules.
pub struct Schedules<'a, 'i> {
    polyhedra: &'a Polyhedra<'i>,
    dependences: &'a Dependences<'a, 'i>,
    /// The program's own order is legal without a test.
    lifting: bool,
    /// Whether some work may be walked along a coordinate in steps of a size.
    walks: FxHashMap<(Work, usize, i64), bool>,
    /// Whether a term was refused because of a dependence.
    pub met_dependence: bool,
}

impl<'a, 'i> Schedules<'a, 'i> {
    pub fn new(dependences: &'a Dependences<'a, 'i>) -> Self {
        Self {
            polyhedra: dependences.polyhedra,
            dependences,
            lifting: false,
            walks: FxHashMap::default(),
            met_dependence: false,
        }
    }

    /// Adds the nest as it stands. `None` if it does nothing.
    pub fn lift(&mut self, graph: &mut TermGraph<Self>) -> Option<Id> {
        self.lifting = true;
        let root = self.lift_body(graph, &self.polyhedra.nest.body);
        self.lifting = false;
        root
    }

    fn lift_body(&mut self, graph: &mut TermGraph<Self>, items: &[Item]) -> Option<Id> {
        let mut parts: Vec<_> = items.iter().filter_map(|&item| self.lift_item(graph, item)).collect();
        let mut body = parts.pop()?;
        while let Some(part) = parts.pop() {
            body = graph.add(self, Term::apply("seq", &[part, body]))?;
        }
        Some(body)
    }

    fn lift_item(&mut self, graph: &mut TermGraph<Self>, item: Item) -> Option<Id> {
        let nest = self.polyhedra.nest;
        let (operator, operands) = match item {
            Item::Statement(index) if nest.statements[index].is_idle() => return None,
            Item::Statement(index) => {
                let map = Atom::Map(nest.loops_of(index).iter().copied().map(Polynomial::counter).collect());
                ("stmt", vec![graph.add(self, Term::Atom(Atom::Statement(index)))?, graph.add(self, Term::Atom(map))?])
            }
            Item::Level(index) => {
                let level = &nest.levels[index];
                let body = self.lift_body(graph, &level.body)?;
                let mut int = |value| graph.add(self, Term::Int(value));
                ("for", vec![int(level.path.len() as i64 - 1)?, int(WHOLE)?, int(1)?, body])
            }
        };
        graph.add(self, Term::apply(operator, &operands))
    }

    /// Whether no dependence runs from `sources` to `sinks` within one block while `extra` holds.
    fn is_free(
        &mut self,
        block: &[i64],
        [sources, sinks]: [&[Placed]; 2],
        extra: impl Fn(&Placed, &Placed) -> Option<String>,
    ) -> bool {
        let nest = self.polyhedra.nest;
        let pair = |source: &Placed, sink: &Placed| {
            let together =
                (0..MAX_DEPTH).filter(|&at| block[at] != WHOLE).map(|at| compare(source, "=", sink, at, block[at]));
            let (from, to) = (instance(nest, source.statement, 'i'), instance(nest, sink.statement, 'j'));
            format!("{from} -> {to} : {}", all(together.chain(extra(source, sink))))
        };
        let pairs = sources.iter().flat_map(|source| sinks.iter().map(|sink| pair(source, sink)));
        let is_free = self.lifting || self.dependences.are_independent(pairs);
        self.met_dependence |= !is_free;
        is_free
    }

    /// No dependence inside the block may run backwards across the steps.
    fn can_walk(&mut self, work: &Work, coordinate: usize, step: i64) -> bool {
        let key = (work.clone(), coordinate, step);
        self.walks.get(&key).copied().unwrap_or_else(|| {
            let backwards = |source: &Placed, sink: &Placed| Some(compare(source, ">", sink, coordinate, step));
            let is_legal = self.is_free(&work.block, [&work.statements; 2], backwards);
            self.walks.insert(key, is_legal);
            is_legal
        })
    }
}

/// Compares the blocks of `size` in which two instances lie along a coordinate.
fn compare(source: &Placed, relation: &str, sink: &Placed, coordinate: usize, size: i64) -> String {
    let block = |placed: &Placed, letter| format!("floor({}/{size})", affine(&placed.coordinates[coordinate], letter));
    format!("{} {relation} {}", block(source, 'i'), block(sink, 'j'))
}

impl Theory for Schedules<'_, '_> {
    type Atom = Atom;
    type Data = Work;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[
            Signature("stmt", &["statement", "map"], CODE),
            Signature("seq", &[CODE, CODE], CODE),
            Signature("for", &[INT, INT, INT, CODE], CODE),
            Signature("copies", &[INT, INT, CODE], CODE),
        ],
        functions: &[],
        guards: &[Signature("same", &[INT, INT], ""), Signature("trips-at-most", &[INT, INT, CODE, INT], "")],
    };

    fn admit(&mut self, graph: &TermGraph<Self>, term: &Term<Atom>) -> Option<Work> {
        let Some((_, operands)) = term.as_apply() else { return Some(Work::default()) };
        let nest = self.polyhedra.nest;
        match Node::read(graph, term)? {
            Node::Statement => {
                let (&Atom::Statement(statement), Atom::Map(map)) =
                    (graph.atom(operands[0])?, graph.atom(operands[1])?)
                else {
                    return None;
                };
                let loops = nest.loops_of(statement);
                let fits = map.len() == loops.len()
                    && map.iter().flat_map(Polynomial::counters).all(|level| loops.contains(&level));
                let block = std::array::from_fn(|coordinate| if coordinate < map.len() { 1 } else { WHOLE });
                fits.then(|| Work { statements: vec![Placed { statement, coordinates: map.clone() }], block })
            }
            Node::Seq(first, second) => {
                let (first, second) = (graph.data(first), graph.data(second));
                let mut statements = [&first.statements[..], &second.statements].concat();
                statements.sort_unstable();
                let is_legal = first.block == second.block
                    && statements.windows(2).all(|pair| pair[0].statement != pair[1].statement)
                    && self.is_free(&first.block, [&second.statements, &first.statements], |_, _| None);
                is_legal.then_some(Work { statements, block: first.block })
            }
            Node::Loop { coordinate, block, step, body, unrolled } => {
                let mut work = graph.data(body).clone();
                let is_legal = step > 0
                    && std::mem::replace(&mut work.block[coordinate], block) == step
                    && (block == WHOLE || step < block && block <= MAX_BLOCK && block % step == 0)
                    && (!unrolled || work.trips(nest, coordinate).is_some_and(|trips| trips <= MAX_COPIES))
                    && self.can_walk(&work, coordinate, step);
                is_legal.then_some(work)
            }
        }
    }

    fn can_replace(&mut self, old: &Work, new: &Work) -> bool {
        old == new
    }

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool {
        let answer = || match (guard, operands) {
            ("same", &[a, b]) => Some(graph.int(a)? == graph.int(b)?),
            ("trips-at-most", &[coordinate, block, body, limit]) => {
                let (mut work, coordinate) = (graph.data(body).clone(), usize::try_from(graph.int(coordinate)?).ok()?);
                *work.block.get_mut(coordinate)? = graph.int(block)?;
                Some(work.trips(self.polyhedra.nest, coordinate)? <= graph.int(limit)?)
            }
            _ => None,
        };
        answer().unwrap_or(false)
    }
}
