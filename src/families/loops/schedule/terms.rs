//! The language of schedules, and the test that every new term must pass.
//!
//! Coordinates are absolute and bounds are left out, so a term means "these statements, on one
//! aligned block of the coordinate space", wherever that block lies and whatever loops are around it.
//! Terms that mean the same [`Tile`] are one class, so the graph is also a memo table, as in a Cascades optimizer.

use egg::Id;
use rustc_hash::FxHashMap;

use super::dependences::Dependences;
use super::flaw::{Critic, Flaw, MAX_BLOCK};
use super::placement::Map;
use super::remap::Remapper;
use super::tile::{GroupId, Mask, PlacedId, SMALL_BLOCK, StatementTable, Tile, WHOLE};
use crate::engine::structural::Structure;
use crate::engine::terms::{INT, Signature, Term, TermGraph, Theory, Vocabulary};
use crate::families::loops::model::{MAX_DEPTH, ScalarSlot};
use crate::families::loops::words::NestWords;

/// Later ones are mostly the same dependences in other tiles.
const MAX_OBSTACLES: usize = 32;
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

/// A node with its numbers read.
#[derive(Clone, Copy)]
pub enum ScheduleNode {
    Statement,
    Seq(Id, Id),
    Loop { coordinate: usize, block: i64, step: i64, body: Id, unrolled: bool },
    Steady(Id),
    Held(Id),
    Nest(Id),
}

pub type Graph<'a> = TermGraph<Schedules<'a>>;

impl ScheduleNode {
    /// The node that was added under `id`.
    pub fn added_as(graph: &Graph<'_>, id: Id) -> Option<Self> {
        Self::read(graph, graph.egraph.id_to_node(id))
    }

    pub fn read(graph: &Graph<'_>, term: &Term<Atom>) -> Option<Self> {
        let walk = |coordinate, block, step, body, unrolled| {
            let coordinate = usize::try_from(graph.int(coordinate)?).ok().filter(|&index| index < MAX_DEPTH)?;
            Some(Self::Loop { coordinate, block: graph.int(block)?, step, body, unrolled })
        };
        match term.as_apply()? {
            ("stmt", _) => Some(Self::Statement),
            ("seq", &[first, second]) => Some(Self::Seq(first, second)),
            ("for", &[coordinate, block, step, body]) => walk(coordinate, block, graph.int(step)?, body, false),
            ("copies", &[coordinate, block, body]) => walk(coordinate, block, 1, body, true),
            ("steady", &[body]) => Some(Self::Steady(body)),
            ("held", &[body]) => Some(Self::Held(body)),
            ("nest", &[code]) => Some(Self::Nest(code)),
            _ => None,
        }
    }

    pub fn children(self) -> Vec<Id> {
        match self {
            Self::Statement => Vec::new(),
            Self::Seq(first, second) => vec![first, second],
            Self::Loop { body, .. } | Self::Steady(body) | Self::Held(body) | Self::Nest(body) => vec![body],
        }
    }

    /// The expanded slots whose values this node keeps for all of its block at once, because it runs the
    /// statements of a slot apart or repeats them. Each comes with the number of coordinates of its home.
    pub fn expanded_scalars(
        self,
        table: &StatementTable<'_>,
        tile: Tile,
        tile_of: impl Fn(Id) -> Option<Tile>,
    ) -> Vec<(ScalarSlot, usize)> {
        let owns =
            |part: Id, slot| tile_of(part).is_some_and(|part| table.private_slots(part).any(|(own, _)| own == slot));
        let is_torn = |&(slot, home): &(ScalarSlot, usize)| match self {
            Self::Seq(first, second) => !owns(first, slot) && !owns(second, slot),
            Self::Loop { coordinate, .. } => coordinate >= home,
            _ => false,
        };
        table
            .private_slots(tile)
            .filter(|&(_, home)| tile.block[..home].iter().any(|&size| size != 1))
            .filter(is_torn)
            .collect()
    }
}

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
    /// The most that the buffers of one term may take.
    buffer_bytes: u64,
    /// Whether the nest has a statement in several loops, and may be reordered.
    is_nested: bool,
    /// Whether a group, with some coordinates fixed, may be walked along another.
    walks: FxHashMap<(GroupId, Mask, usize), bool>,
    classes: FxHashMap<Meaning, Id>,
    /// The first refusals that were because of a dependence.
    pub obstacles: Vec<Flaw>,
}

impl<'a> Schedules<'a> {
    pub fn new(
        table: StatementTable<'a>,
        dependences: &'a Dependences<'a>,
        words: &'a NestWords<'a>,
        buffer_bytes: u64,
    ) -> Self {
        let nest = table.nest;
        let is_nested = nest.ordered.is_none() && nest.scheduled().any(|statement| nest.loops_of(statement).len() > 1);
        Self {
            table,
            dependences,
            words,
            buffer_bytes,
            is_nested,
            walks: FxHashMap::default(),
            classes: FxHashMap::default(),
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
            let term = if maps[0].axes.len() == coordinate {
                let atoms = [Atom::Statement(maps[0].statement), Atom::Map(self.table.place(maps[0].clone())?)];
                let [statement, map] = atoms.map(|atom| graph.add(self, Term::Atom(atom)));
                Term::apply("stmt", &[statement?, map?])
            } else {
                let [at, block, step] = [coordinate as i64, WHOLE, 1].map(|value| graph.add(self, Term::Int(value)));
                Term::apply("for", &[at?, block?, step?, self.arrange(graph, maps, coordinate + 1)?])
            };
            parts.push(graph.add(self, term)?);
        }
        let last = parts.pop()?;
        parts.into_iter().try_rfold(last, |rest, part| graph.add(self, Term::apply("seq", &[part, rest])))
    }

    fn require_order(&mut self, is_legal: bool, flaw: Flaw) -> Result<(), Flaw> {
        if !is_legal && self.obstacles.len() < MAX_OBSTACLES && !self.obstacles.contains(&flaw) {
            self.obstacles.push(flaw);
        }
        require(is_legal, flaw)
    }

    fn check_walk(&mut self, tile: Tile, coordinate: usize) -> Result<(), Flaw> {
        let known = self.walks.entry((tile.group, tile.fixed(), coordinate));
        let is_legal = *known.or_insert_with(|| self.dependences.allow_walk(&self.table, tile, coordinate));
        self.require_order(is_legal, Flaw::Walk(tile, coordinate))
    }

    fn check_sequence(&mut self, first: Tile, second: Tile) -> Result<(), Flaw> {
        let is_legal =
            self.table.follows_in_order(first, second) || !self.dependences.any(&self.table, [second, first], |_| true);
        self.require_order(is_legal, Flaw::Order(first, second.group))
    }

    fn has_room(&self, graph: &TermGraph<Self>, node: ScheduleNode, tile: Tile) -> bool {
        let bytes = |(slot, home): (ScalarSlot, usize)| {
            let mut sizes = tile.block[..home].iter().map(|&size| (size != WHOLE).then_some(size as u64));
            sizes.try_fold(self.table.nest.scalars[&slot].bytes, |bytes, size| bytes.checked_mul(size?))
        };
        let mut buffers =
            node.expanded_scalars(&self.table, tile, |part| graph.data(part).tile()).into_iter().map(bytes);
        buffers.try_fold(self.buffer_bytes, |room, bytes| room.checked_sub(bytes?)).is_some()
    }

    fn meaning(&mut self, graph: &TermGraph<Self>, term: &Term<Atom>) -> Result<Meaning, Flaw> {
        let Some((_, operands)) = term.as_apply() else { return Ok(Meaning::Leaf) };
        let node = ScheduleNode::read(graph, term).ok_or(Flaw::Operands)?;
        let tile = self.tile_of(graph, node, operands)?;
        require(self.has_room(graph, node, tile), Flaw::BuffersTooLarge)?;
        Ok(if let ScheduleNode::Nest(_) = node { Meaning::Nest } else { Meaning::Code(tile) })
    }

    fn tile_of(&mut self, graph: &TermGraph<Self>, node: ScheduleNode, operands: &[Id]) -> Result<Tile, Flaw> {
        let tile = |class: Id| graph.data(class).tile().ok_or(Flaw::Operands);
        match node {
            ScheduleNode::Statement => {
                let (Some(&Atom::Statement(statement)), Some(&Atom::Map(id))) =
                    (graph.atom(operands[0]), graph.atom(operands[1]))
                else {
                    return Err(Flaw::Operands);
                };
                let map = &self.table.placed[id].map;
                require(map.statement == statement, Flaw::Operands)?;
                let block = std::array::from_fn(|coordinate| if coordinate < map.axes.len() { 1 } else { WHOLE });
                Ok(Tile::new(self.table.group(vec![id]).ok_or(Flaw::RepeatedStatement)?, block))
            }
            ScheduleNode::Seq(first, second) => {
                let (first, second) = (tile(first)?, tile(second)?);
                if let Some(coordinate) = (0..MAX_DEPTH).find(|&at| first.block[at] != second.block[at]) {
                    let sizes = [first, second].map(|part| part.block[coordinate]);
                    return Err(Flaw::UnequalBlocks { coordinate, sizes });
                }
                require(first.is_bare() && second.is_bare(), Flaw::MisplacedMark)?;
                let members = [self.table.members(first), self.table.members(second)].concat();
                let group = self.table.group(members).ok_or(Flaw::RepeatedStatement)?;
                self.check_sequence(first, second)?;
                Ok(Tile::new(group, first.block))
            }
            ScheduleNode::Loop { coordinate, block, step, body, unrolled } => {
                let body = tile(body)?;
                let (tile, covered) = (body.with_block(coordinate, block), body.block[coordinate]);
                require(step > 0 && covered == step, Flaw::StepIsNotBlock { step, block: covered })?;
                let divides = block == WHOLE || step < block && block <= MAX_BLOCK && block % step == 0;
                require(divides, Flaw::StepDoesNotDivide { step, block })?;
                require(body.is_bare() || step == 1 && !unrolled && !self.table.is_small(tile), Flaw::MisplacedMark)?;
                let is_short = || self.table.trips(tile, coordinate).is_some_and(|trips| trips <= SMALL_BLOCK);
                require(!unrolled || is_short(), Flaw::TooManyCopies)?;
                self.check_walk(tile, coordinate)?;
                Ok(tile)
            }
            ScheduleNode::Steady(body) => {
                let body = self.markable(tile(body)?)?;
                require(body.is_bare(), Flaw::MisplacedMark)?;
                Ok(Tile { steady: true, ..body })
            }
            ScheduleNode::Held(body) => {
                let body = self.markable(tile(body)?)?;
                require(!body.held, Flaw::MisplacedMark)?;
                Ok(Tile { held: true, ..body })
            }
            ScheduleNode::Nest(code) => {
                let code = tile(code)?;
                require(self.table.is_complete(code), Flaw::Incomplete(code)).map(|()| code)
            }
        }
    }

    fn markable(&self, body: Tile) -> Result<Tile, Flaw> {
        require(self.table.nest.ordered.is_none(), Flaw::KeepsItsOrder)?;
        require(self.table.is_small(body), Flaw::MarkOnLargeBody).map(|()| body)
    }
}

fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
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
            Signature("steady", &[CODE], CODE),
            Signature("held", &[CODE], CODE),
            Signature("nest", &[CODE], "nest"),
        ],
        functions: &[
            Signature("expanded", &[CODE], CODE),
            Signature("sunk", &[CODE], CODE),
            Signature("shifted", &[CODE], CODE),
            Signature("skewed", &[CODE], CODE),
            Signature("reversed", &[CODE], CODE),
        ],
        guards: &[
            Signature("same", &[INT, INT], ""),
            Signature("trips-at-most", &[INT, INT, CODE, INT], ""),
            Signature("nested", &[CODE], ""),
            Signature("small", &[CODE], ""),
            Signature("ragged", &[CODE], ""),
            Signature("bordered", &[CODE], ""),
            Signature("crosses", &[INT, CODE], ""),
            Signature("feeds-back", &[INT, CODE, CODE], ""),
            Signature("on-an-edge", &[CODE], ""),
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

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool {
        let (table, tile) = (&self.table, |class: Id| graph.data(class).tile());
        let answer = || match (guard, operands) {
            ("same", &[a, b]) => Some(graph.int(a)? == graph.int(b)?),
            ("trips-at-most", &[coordinate, block, body, limit]) => {
                let coordinate = usize::try_from(graph.int(coordinate)?).ok().filter(|&at| at < MAX_DEPTH)?;
                Some(
                    table.trips(tile(body)?.with_block(coordinate, graph.int(block)?), coordinate)?
                        <= graph.int(limit)?,
                )
            }
            ("nested", &[_]) => Some(self.is_nested),
            ("small", &[body]) => Some(table.is_small(tile(body)?)),
            ("ragged", &[body]) => Some(table.is_ragged(tile(body)?)),
            ("bordered", &[body]) => Some(table.has_border(tile(body)?)),
            ("crosses", &[coordinate, body]) => {
                Some(table.crossing(tile(body)?, usize::try_from(graph.int(coordinate)?).ok()?).is_some())
            }
            ("feeds-back", &[coordinate, first, second]) => {
                let coordinate = usize::try_from(graph.int(coordinate)?).ok().filter(|&at| at < MAX_DEPTH)?;
                let [first, second] = [tile(first)?, tile(second)?].map(|tile| tile.with_block(coordinate, WHOLE));
                Some(self.dependences.any(table, [second, first], |_| true))
            }
            ("on-an-edge", &[body]) => Some(table.statements(tile(body)?).all(|placed| placed.map.is_sunk())),
            _ => None,
        };
        answer().unwrap_or(false)
    }

    fn compute(&mut self, graph: &mut TermGraph<Self>, function: &str, operands: &[Id]) -> Vec<Id> {
        let Some(tile) = graph.data(operands[0]).tile().filter(|&tile| self.table.is_complete(tile)) else {
            return Vec::new();
        };
        let results = Remapper::new(&self.table, self.dependences, tile).apply(function);
        results.iter().filter_map(|maps| self.arrange(graph, maps, 0)).collect()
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
