//! The language of schedules.
//!
//! Coordinates are absolute and bounds are left out, so a term means "these statements, on one
//! aligned block of the coordinate space", wherever that block lies and whatever loops are around it.
//! Terms that mean the same [`Tile`] are one class, so the graph is also a memo table, as in a Cascades optimizer.

use egg::Id;
use rustc_hash::FxHashMap;

use super::dependences::Dependences;
use super::directions::Direction;
use super::flaw::{Critic, Flaw};
use super::focus::{Specialty, buffer_side, stencil_strips};
use super::hardware::Hardware;
use super::placement::Map;
use super::remap::Remapper;
use super::shapes::Axes;
use super::tile::{GroupId, Mask, PlacedId, StatementTable, Tile, WHOLE};
use crate::engine::structural::Structure;
use crate::engine::terms::{INT, Signature, Term, TermGraph, Theory, Vocabulary};
use crate::families::loops::model::MAX_DEPTH;
use crate::families::loops::words::NestWords;

const CODE: &str = "code";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Statement(usize),
    Map(PlacedId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// A number or an atom.
    Leaf,
    Code(Tile),
    /// What the whole nest does, under any maps.
    Nest,
}

pub type Graph<'a> = TermGraph<Schedules<'a>>;

impl Meaning {
    pub fn tile(self) -> Option<Tile> {
        if let Self::Code(tile) = self { Some(tile) } else { None }
    }
}

/// The theory of one nest's schedules.
pub struct Schedules<'a> {
    pub table: StatementTable<'a>,
    pub dependences: &'a Dependences<'a>,
    pub words: &'a NestWords<'a>,
    pub hardware: Hardware,
    pub specialty: Option<Specialty>,
    /// Whether the search keeps to the forms that suit the specialty.
    pub is_focused: bool,
    /// Whether the nest has a statement in several loops, and may be reordered.
    is_nested: bool,
    /// Whether a group, with some coordinates fixed, may be walked along another.
    pub(super) walks: FxHashMap<(GroupId, Mask, usize), bool>,
    classes: FxHashMap<Meaning, Id>,
    pub(super) register_tiles: FxHashMap<(Tile, Axes), Vec<Id>>,
    /// The first refusals that were because of a dependence.
    pub obstacles: Vec<Flaw>,
}

impl<'a> Schedules<'a> {
    pub fn new(
        table: StatementTable<'a>,
        dependences: &'a Dependences<'a>,
        words: &'a NestWords<'a>,
        hardware: Hardware,
    ) -> Self {
        let nest = table.nest;
        let is_nested = nest.ordered.is_none() && nest.scheduled().any(|statement| nest.loops_of(statement).len() > 1);
        Self {
            table,
            dependences,
            words,
            hardware,
            specialty: None,
            is_focused: false,
            is_nested,
            walks: FxHashMap::default(),
            classes: FxHashMap::default(),
            register_tiles: FxHashMap::default(),
            obstacles: Vec::new(),
        }
    }

    pub fn critic(&self) -> Critic<'_> {
        Critic { table: &self.table, dependences: self.dependences, words: self.words }
    }

    /// The statements in the program's own arrangement of loops, from a coordinate inwards.
    fn arrange(&mut self, graph: &mut TermGraph<Self>, maps: &[Map], coordinate: usize) -> Option<Id> {
        let share_a_loop =
            |a: &Map, b: &Map| a.axes.get(coordinate).is_some_and(|axis| b.axes.get(coordinate) == Some(axis));
        let mut parts = Vec::new();
        for maps in maps.chunk_by(share_a_loop) {
            parts.push(if maps[0].axes.len() == coordinate {
                let id = self.table.place(maps[0].clone())?;
                self.statement(graph, id)?
            } else {
                let body = self.arrange(graph, maps, coordinate + 1)?;
                self.apply(graph, "for", &[coordinate as i64, WHOLE, 1], body)?
            });
        }
        self.sequence(graph, parts)
    }

    fn values(&mut self, graph: &mut TermGraph<Self>, function: &str, operands: &[Id]) -> Option<Vec<Id>> {
        let (&last, first) = operands.split_last()?;
        let numbers: Vec<_> = first.iter().map(|&number| graph.int(number)).collect::<Option<_>>()?;
        let at = |index: usize| usize::try_from(numbers[index]).ok().filter(|&at| at < MAX_DEPTH);
        let tile = graph.data(last).tile()?;
        Some(match function {
            "jammed" => self.jammed(graph, tile, Axes { rows: at(0)?, columns: at(1)?, reduction: at(2)? }),
            "widened" => vec![self.widened(graph, tile, at(0)?)?],
            "strips" => vec![self.strips(graph, at(0)?, numbers[1], last)?],
            "panel-strips" | "buffer-strips" => {
                let Some(Specialty::Reduction { panel_side }) = self.specialty else { return None };
                let side = if function == "panel-strips" {
                    panel_side
                } else {
                    buffer_side(&self.table, tile, at(0)?, panel_side)?
                };
                vec![graph.add(self, Term::Int(side))?]
            }
            "stencil-strips" => {
                let sizes = stencil_strips(&self.table, &self.hardware, tile, at(0)?);
                sizes.into_iter().filter_map(|size| graph.add(self, Term::Int(size))).collect()
            }
            "strided-reads" => {
                let reads = self.worth_packing(tile, at(0)?);
                reads.into_iter().filter_map(|read| graph.add(self, Term::Int(read as i64))).collect()
            }
            _ if self.table.is_complete(tile) => {
                let results = Remapper::new(&self.table, self.dependences, tile).apply(function);
                results.iter().filter_map(|maps| self.arrange(graph, maps, 0)).collect()
            }
            _ => Vec::new(),
        })
    }

    /// Around register tiles, statements on an edge stay with the deepest once their loops are in strips.
    fn is_regroupable(&self, parts: [Tile; 2]) -> bool {
        let statements = |part| self.table.statements(part);
        let depth = |part| statements(part).map(|placed| placed.map.axes.len()).max();
        !self.is_focused
            || self.specialty == Some(Specialty::Stencil)
            || parts[0].block.iter().all(|&size| size <= 1)
            || depth(parts[0]) != depth(parts[1])
            || !parts.into_iter().flat_map(statements).any(|placed| placed.map.is_sunk())
    }
}

impl Theory for Schedules<'_> {
    type Atom = Atom;
    type Data = Meaning;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[
            Signature("stmt", &["statement", "map"], CODE),
            Signature("seq", &[CODE, CODE], CODE),
            Signature("for", &[INT, INT, INT, CODE], CODE),
            Signature("copies", &[INT, INT, CODE], CODE),
            Signature("vector", &[INT, INT, CODE], CODE),
            Signature("threads", &[INT, INT, INT, CODE], CODE),
            Signature("wavefront", &[INT, INT, INT, CODE], CODE),
            Signature("pack", &[INT, CODE], CODE),
            Signature("packed", &[INT, CODE], CODE),
            Signature("steady", &[CODE], CODE),
            Signature("held", &[CODE], CODE),
            Signature("nest", &[CODE], "nest"),
        ],
        functions: &[
            Signature("expanded", &[CODE], CODE),
            Signature("sunk", &[CODE], CODE),
            Signature("shifted", &[CODE], CODE),
            Signature("skewed", &[CODE], CODE),
            Signature("time-skewed", &[CODE], CODE),
            Signature("reversed", &[CODE], CODE),
            Signature("jammed", &[INT, INT, INT, CODE], CODE),
            Signature("widened", &[INT, CODE], CODE),
            Signature("strips", &[INT, INT, CODE], CODE),
            Signature("strided-reads", &[INT, CODE], INT),
            Signature("stencil-strips", &[INT, CODE], INT),
            Signature("panel-strips", &[CODE], INT),
            Signature("buffer-strips", &[INT, CODE], INT),
        ],
        guards: &[
            Signature("same", &[INT, INT], ""),
            Signature("trips-at-most", &[INT, INT, CODE, INT], ""),
            Signature("nested", &[CODE], ""),
            Signature("two-levels", &[CODE], ""),
            Signature("small", &[CODE], ""),
            Signature("ragged", &[CODE], ""),
            Signature("bordered", &[CODE], ""),
            Signature("crosses", &[INT, CODE], ""),
            Signature("feeds-back", &[INT, CODE, CODE], ""),
            Signature("on-an-edge", &[CODE], ""),
            Signature("regroupable", &[CODE, CODE], ""),
            Signature("seeks-register-tiles", &[CODE], ""),
            Signature("seeks-time-tiles", &[CODE], ""),
            Signature("seeks-anything", &[CODE], ""),
            Signature("parallel", &[CODE], ""),
            Signature("carries", &[INT, INT, CODE], ""),
        ],
    };

    fn admit(&mut self, graph: &TermGraph<Self>, term: &Term<Atom>) -> Option<Meaning> {
        self.meaning(graph, term).ok()
    }

    fn objection(&mut self, graph: &TermGraph<Self>, term: &Term<Atom>) -> Option<String> {
        self.meaning(graph, term).err().map(|flaw| self.critic().spell(flaw))
    }

    fn mismatch(&self, old: &Meaning, new: &Meaning) -> Option<String> {
        Some(self.critic().mismatch(old.tile()?, new.tile()?))
    }

    fn twin(&mut self, meaning: &Meaning, new: Id) -> Option<Id> {
        (*meaning != Meaning::Leaf).then(|| *self.classes.entry(*meaning).or_insert(new))
    }

    fn can_replace(&mut self, old: &Meaning, new: &Meaning) -> bool {
        old == new
    }

    fn settled(&self, guard: &str) -> Option<bool> {
        match guard {
            "nested" => Some(self.is_nested),
            "two-levels" => Some(self.table.nest.loops.iter().all(|own| own.path.len() <= 2)),
            "parallel" => Some(self.hardware.has_threads && self.is_nested),
            "seeks-register-tiles" => Some(self.is_focused && self.specialty != Some(Specialty::Stencil)),
            "seeks-time-tiles" => Some(self.is_focused && self.specialty == Some(Specialty::Stencil)),
            "seeks-anything" => Some(!self.is_focused),
            _ => None,
        }
    }

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool {
        let (table, tile) = (&self.table, |class: Id| graph.data(class).tile());
        let coordinate = |number: Id| usize::try_from(graph.int(number)?).ok().filter(|&at| at < MAX_DEPTH);
        let answer = || match (guard, operands) {
            ("same", &[a, b]) => Some(graph.int(a)? == graph.int(b)?),
            ("trips-at-most", &[at, block, body, limit]) => {
                let coordinate = coordinate(at)?;
                Some(
                    table.trips(tile(body)?.with_block(coordinate, graph.int(block)?), coordinate)?
                        <= graph.int(limit)?,
                )
            }
            ("small", &[body]) => Some(table.is_small(tile(body)?)),
            ("ragged", &[body]) => Some(table.is_ragged(tile(body)?)),
            ("bordered", &[body]) => Some(table.has_border(tile(body)?)),
            ("crosses", &[coordinate, body]) => {
                Some(table.crossing(tile(body)?, usize::try_from(graph.int(coordinate)?).ok()?).is_some())
            }
            ("feeds-back", &[at, first, second]) => {
                let coordinate = coordinate(at)?;
                let [first, second] = [tile(first)?, tile(second)?].map(|tile| tile.with_block(coordinate, WHOLE));
                Some(self.dependences.any(table, [second, first], |_| true))
            }
            ("on-an-edge", &[body]) => Some(table.statements(tile(body)?).all(|placed| placed.map.is_sunk())),
            ("regroupable", &[first, second]) => Some(self.is_regroupable([tile(first)?, tile(second)?])),
            ("carries", &[at, block, body]) => {
                let at = coordinate(at)?;
                let whole = tile(body).filter(|body| body.block[at] != WHOLE)?.with_block(at, graph.int(block)?);
                Some(self.dependences.any_meeting(table, whole, |all| all[at] != Direction::Level))
            }
            _ => None,
        };
        self.settled(guard).or_else(answer).unwrap_or(false)
    }

    fn compute(&mut self, graph: &mut TermGraph<Self>, function: &str, operands: &[Id]) -> Vec<Id> {
        self.values(graph, function, operands).unwrap_or_default()
    }
}

impl Structure for Schedules<'_> {
    /// Adds the nest as it stands. `None` if it does nothing.
    fn lift(&mut self, graph: &mut TermGraph<Self>) -> Option<Vec<Id>> {
        let nest = self.table.nest;
        let maps: Vec<_> = nest.scheduled().map(|statement| Map::original(nest, statement)).collect();
        let code = self.arrange(graph, &maps, 0)?;
        Some(vec![graph.add(self, Term::apply("nest", &[code]))?])
    }

    fn label(&self, atom: &Atom) -> String {
        match *atom {
            Atom::Statement(index) => format!("S{index}"),
            Atom::Map(id) => self.table.placed[id].map.spell(self.table.nest),
        }
    }
}
