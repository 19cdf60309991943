//! The test that every new term must pass, whichever rule made it.

use egg::Id;

use super::directions::Direction;
use super::flaw::{Flaw, MAX_BLOCK};
use super::node::{LoopKind, ScheduleNode};
use super::terms::{Atom, Meaning, Schedules};
use super::tile::{MAX_LANES, SMALL_BLOCK, Tile, WHOLE};
use crate::engine::terms::{Term, TermGraph};
use crate::families::loops::model::{MAX_DEPTH, ScalarSlot, Storage};

/// Later ones are mostly the same dependences in other tiles.
const MAX_OBSTACLES: usize = 32;

impl Schedules<'_> {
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
        buffers.try_fold(self.hardware.buffer_bytes, |room, bytes| room.checked_sub(bytes?)).is_some()
    }

    pub(super) fn meaning(&mut self, graph: &TermGraph<Self>, term: &Term<Atom>) -> Result<Meaning, Flaw> {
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
                let (lanes, packed) = (first.lanes | second.lanes, first.packed | second.packed);
                Ok(Tile { lanes, packed, ..Tile::new(group, first.block) })
            }
            ScheduleNode::Loop { coordinate, block, step, body, kind } => {
                let body = tile(body)?;
                let covered = body.block[coordinate];
                require(step > 0 && covered == step, Flaw::StepIsNotBlock { step, block: covered })?;
                let divides = block == WHOLE || step < block && block <= MAX_BLOCK && block % step == 0;
                require(divides, Flaw::StepDoesNotDivide { step, block })?;
                self.check_loop(body.with_block(coordinate, block), coordinate, body, kind)
            }
            ScheduleNode::Packed(read, body) => {
                let body = self.markable(tile(body)?)?;
                let reader = self.table.reader(body, read).ok_or(Flaw::NoSuchRead(read))?;
                require(reader.has_exact_shadows(), Flaw::IrregularReader(read))?;
                require(body.packed >> read & 1 == 0, Flaw::Unpaired(read))?;
                Ok(Tile { packed: body.packed | 1 << read, ..body })
            }
            ScheduleNode::Pack(read, code) => {
                let code = tile(code)?;
                self.table.reader(code, read).ok_or(Flaw::NoSuchRead(read))?;
                require(code.packed >> read & 1 == 1 && !self.table.is_small(code), Flaw::Unpaired(read))?;
                require(code.is_bare(), Flaw::MisplacedMark)?;
                let bytes = self.table.panel_bytes(code, read);
                require(bytes.is_some_and(|bytes| bytes <= self.hardware.buffer_bytes), Flaw::BuffersTooLarge)?;
                require(!self.dependences.may_overwrite(&self.table, code, read), Flaw::Overwritten(read))?;
                Ok(Tile { packed: code.packed & !(1 << read), ..code })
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

    /// `tile` is `body` with the loop's block.
    fn check_loop(&mut self, mut tile: Tile, coordinate: usize, body: Tile, kind: LoopKind) -> Result<Tile, Flaw> {
        let is_marked = body.steady || body.held;
        let is_innermost = (body.block[coordinate] == 1 || body.has_lanes(coordinate)) && !self.table.is_small(tile);
        require(!is_marked || kind == LoopKind::For && is_innermost, Flaw::MisplacedMark)?;
        require(body.front.is_none() || kind == LoopKind::Threads, Flaw::MisplacedFront)?;
        match kind {
            LoopKind::For => {}
            LoopKind::Copies => {
                let trips = self.table.trips(tile, coordinate);
                require(trips.is_some_and(|trips| trips <= SMALL_BLOCK), Flaw::TooManyCopies)?;
            }
            LoopKind::Vector => {
                self.check_vector(tile, coordinate, body)?;
                tile.lanes = 1 << coordinate;
            }
            LoopKind::Threads => self.check_threads(tile, coordinate, body)?,
            LoopKind::Wavefront => {
                require(!self.table.is_small(body), Flaw::TooFineForThreads)?;
                tile.front = Some(coordinate as u8);
            }
        }
        self.check_walk(tile, coordinate)?;
        Ok(if self.table.is_small(tile) { tile } else { Tile { lanes: 0, ..tile } })
    }

    fn check_vector(&self, tile: Tile, coordinate: usize, body: Tile) -> Result<(), Flaw> {
        require(self.hardware.vector_bytes > 0, Flaw::NoVectors)?;
        let (width, statements) = (tile.block[coordinate], Vec::from_iter(self.table.statements(body)));
        let is_single =
            matches!(statements[..], [only] if body.block[..only.map.axes.len()].iter().all(|&size| size == 1));
        require(is_single && width.count_ones() == 1 && width <= MAX_LANES, Flaw::MisshapenVector)?;
        let meet = self.dependences.any_meeting(&self.table, tile, |all| all[coordinate] != Direction::Level);
        require(!meet, Flaw::Carried(tile, coordinate))
    }

    fn check_threads(&self, tile: Tile, coordinate: usize, body: Tile) -> Result<(), Flaw> {
        let (table, nest) = (&self.table, self.table.nest);
        require(self.hardware.has_threads, Flaw::NoThreads)?;
        require(!table.is_small(body), Flaw::TooFineForThreads)?;
        require(body.front != Some(coordinate as u8), Flaw::MisplacedFront)?;
        for placed in table.statements(tile) {
            // A scalar that is in no buffer cannot pass from one thread to another.
            let statement = &nest.statements[placed.map.statement];
            let is_own = |slot| placed.map.has_copies_along(&nest.scalars[&slot], coordinate);
            let mut writes = statement.accesses.iter().filter(|access| access.writes());
            let shares_scalar = writes.any(|access| matches!(access.storage, Storage::Slot(slot) if !is_own(slot)));
            require(!statement.needs_its_thread && !shares_scalar, Flaw::TiedToThread(placed.map.statement))?;
        }
        let is_unordered = |all: &[Direction]| match body.front.map(|front| (all[coordinate], all[usize::from(front)]))
        {
            Some((Direction::Forward, Direction::Back(_)) | (Direction::Back(_), Direction::Forward)) => true,
            Some(_) => false,
            None => all[coordinate] != Direction::Level,
        };
        require(!self.dependences.any_meeting(table, tile, is_unordered), Flaw::Carried(tile, coordinate))
    }

    fn markable(&self, body: Tile) -> Result<Tile, Flaw> {
        require(self.table.nest.ordered.is_none(), Flaw::KeepsItsOrder)?;
        require(self.table.is_small(body), Flaw::MarkOnLargeBody).map(|()| body)
    }
}

fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
}
