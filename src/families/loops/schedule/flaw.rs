//! Why a term is refused, and how to tell the user.

use super::dependences::Dependences;
use super::directions::Direction;
use super::placement::Placed;
use super::tile::{GroupId, MAX_LANES, SMALL_BLOCK, SMALL_SIDE, StatementTable, Tile, WHOLE};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::{Access, MAX_DEPTH, Storage};
use crate::families::loops::words::{NestWords, Text, enumerate, quoted};
use crate::ir::InstId;

pub const MAX_BLOCK: i64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// An operand is of the wrong kind, or a coordinate is out of range.
    Operands,
    /// The parts of a `seq` have these sizes in a coordinate.
    UnequalBlocks {
        coordinate: usize,
        sizes: [i64; 2],
    },
    RepeatedStatement,
    /// The body of a loop covers `block` values of its coordinate.
    StepIsNotBlock {
        step: i64,
        block: i64,
    },
    StepDoesNotDivide {
        step: i64,
        block: i64,
    },
    /// `steady` or `held` is not directly inside a loop that could use it.
    MisplacedMark,
    MarkOnLargeBody,
    TooManyCopies,
    KeepsItsOrder,
    /// This is all that the root runs.
    Incomplete(Tile),
    BuffersTooLarge,
    /// A dependence inside the tile runs backwards along the coordinate.
    Walk(Tile, usize),
    /// A dependence leads from the group to the tile that would run before it.
    Order(Tile, GroupId),
    /// Instances of the tile that differ in the coordinate meet, and so cannot run at once.
    Carried(Tile, usize),
    NoVectors,
    MisshapenVector,
    /// Each of these is about the read with this number.
    NoSuchRead(usize),
    IrregularReader(usize),
    Unpaired(usize),
    Overwritten(usize),
    NoThreads,
    TooFineForThreads,
    MisplacedFront,
    TiedToThread(usize),
}

/// What puts flaws into words.
pub struct Critic<'a> {
    pub table: &'a StatementTable<'a>,
    pub dependences: &'a Dependences<'a>,
    pub words: &'a NestWords<'a>,
}

/// A dependence that a term would reverse.
struct Witness<'a> {
    /// The earlier instance and the later.
    ends: [(&'a Placed, &'a Access); 2],
    directions: Vec<Direction>,
}

impl<'a> Critic<'a> {
    pub fn spell(&self, flaw: Flaw) -> String {
        let block = |size: i64| if size == WHOLE { "all the values".to_owned() } else { format!("a block of {size}") };
        match flaw {
            Flaw::Operands => {
                format!("an operand is of the wrong kind, or a coordinate is not from 0 to {}", MAX_DEPTH - 1)
            }
            Flaw::UnequalBlocks { coordinate, sizes } => {
                let [first, second] = sizes.map(block);
                format!("one part of a `seq` covers {first} of coordinate {coordinate}, and the other {second}")
            }
            Flaw::RepeatedStatement => "a statement would run twice".to_owned(),
            Flaw::StepIsNotBlock { step, block: WHOLE } => {
                format!("a step of {step} holds a body that walks all of that coordinate itself, or lacks it")
            }
            Flaw::StepIsNotBlock { step, block } => format!("a step of {step} holds a block of {block}"),
            Flaw::StepDoesNotDivide { step, block } => {
                format!("a block of {block} is not two or more whole steps of {step}, or is larger than {MAX_BLOCK}")
            }
            Flaw::MisplacedMark => {
                "`held` and `steady` go, in that order, directly inside a long `for` with a step of 1 or of a vector"
                    .to_owned()
            }
            Flaw::MarkOnLargeBody => format!(
                "the body of `held`, `steady` or `packed` has more than {SMALL_SIDE} instances along a coordinate, or \
                 {SMALL_BLOCK} in all"
            ),
            Flaw::TooManyCopies => format!("`copies` needs a constant trip count of at most {SMALL_BLOCK}"),
            Flaw::Incomplete(tile) => self.omission(tile),
            Flaw::BuffersTooLarge => {
                "its buffers would exceed the cost model's `buffer-bytes`, or have no fixed size".to_owned()
            }
            Flaw::NoVectors => "the target has no vectors that round as its scalars do".to_owned(),
            Flaw::MisshapenVector => {
                format!("a `vector` has one statement for its body, and a power of two up to {MAX_LANES} for its width")
            }
            Flaw::NoSuchRead(read) => {
                let each = self.table.reads.iter().zip(0..).map(|(own, number)| {
                    format!("{number} for {} in S{}", quoted(self.words.access(own.access)), own.statement)
                });
                let known = Some(enumerate(each, "and")).filter(|known| !known.is_empty());
                format!("it makes no read {read}; those that can be packed are {}", known.as_deref().unwrap_or("none"))
            }
            Flaw::IrregularReader(read) => {
                format!("the bounds of its loops are too steep to tell which of {} are read", self.read(read))
            }
            Flaw::Unpaired(read) => {
                format!("`(pack {read} ...)` goes around a long loop with one `(packed {read} ...)` in it")
            }
            Flaw::Overwritten(read) => format!("it writes elements that it would pack for {}", self.read(read)),
            Flaw::NoThreads => {
                "threads need `--parallel`, 64-bit Linux, and a function that may call a library".to_owned()
            }
            Flaw::TooFineForThreads => "an iteration of `threads` or `wavefront` must hold a long loop".to_owned(),
            Flaw::MisplacedFront => "a `wavefront` goes directly inside `threads` over another coordinate".to_owned(),
            Flaw::TiedToThread(statement) => {
                format!("S{statement} sets a scalar that all iterations share, or depends on the thread that runs it")
            }
            Flaw::KeepsItsOrder | Flaw::Walk(..) | Flaw::Order(..) | Flaw::Carried(..) => match self.witness(flaw) {
                Some(witness) => format!("{}: {}", self.form(flaw, &witness), self.dependence(&witness)),
                None => {
                    let refusal = self.table.nest.ordered.map(|refusal| self.words.words.refusal(refusal));
                    format!("the nest must keep its order, as {}", refusal.unwrap_or_default())
                }
            },
        }
    }

    fn read(&self, read: usize) -> String {
        quoted(self.words.access(self.table.reads[read].access))
    }

    /// Why a rule may not put `new` in the place of `old`.
    pub fn mismatch(&self, old: Tile, new: Tile) -> String {
        let changed = (0..MAX_DEPTH).find(|&at| old.block[at] != new.block[at]);
        let size = |size: i64| if size == WHOLE { "all".to_owned() } else { size.to_string() };
        match changed {
            Some(at) => {
                let (old, new) = (size(old.block[at]), size(new.block[at]));
                format!("the left side covers {old} of the values of coordinate {at}, and the right side {new}")
            }
            None if old.group != new.group => "the two sides do not run the same statements".to_owned(),
            None => self.spell(Flaw::MisplacedMark),
        }
    }

    /// The access behind a flaw, if that is a dependence of the program's own loops which no buffer would remove.
    pub fn lasting_culprit(&self, flaw: Flaw) -> Option<InstId> {
        let Witness { ends, .. } = self.witness(flaw).filter(|witness| self.lasts(witness))?;
        let (_, writer) = ends.into_iter().find(|(_, access)| access.writes())?;
        self.words.site(writer).filter(|_| ends.iter().all(|(placed, _)| placed.is_original))
    }

    fn lasts(&self, Witness { ends: [(placed, access), _], .. }: &Witness<'_>) -> bool {
        match access.storage {
            Storage::Slot(slot) => placed.map.expanded || self.table.nest.scalars[&slot].home.is_none(),
            Storage::Array(_) => true,
        }
    }

    fn witness(&self, flaw: Flaw) -> Option<Witness<'a>> {
        let (sources, sinks, walked) = match flaw {
            _ if self.table.nest.ordered.is_some() => return None,
            Flaw::Walk(tile, coordinate) | Flaw::Carried(tile, coordinate) => (tile, tile, Some(coordinate)),
            Flaw::Order(first, second) => (Tile::new(second, first.block), first, None),
            _ => return None,
        };
        let (table, mut witnesses) = (self.table, Vec::new());
        for (&source, &sink) in
            table.members(sources).iter().flat_map(|a| table.members(sinks).iter().map(move |b| (a, b)))
        {
            for found in self.dependences.between(table, [source, sink]).iter() {
                let is_reversed = walked.is_none_or(|at| matches!(found.directions[at], Direction::Back(_)));
                let is_witness = match flaw {
                    Flaw::Carried(_, at) => found.directions[at] != Direction::Level,
                    _ => is_reversed && !found.commutes,
                };
                if is_witness && found.stays_within(sources.fixed()) {
                    let ends = [(source, found.accesses[0]), (sink, found.accesses[1])].map(|(id, access)| {
                        (&table.placed[id], &table.nest.statements[table.placed[id].map.statement].accesses[access])
                    });
                    witnesses.push(Witness { ends, directions: found.directions.to_vec() });
                }
            }
        }
        witnesses.into_iter().min_by_key(|witness| !self.lasts(witness))
    }

    /// What the term would have done.
    fn form(&self, flaw: Flaw, Witness { ends: [(source, _), (sink, _)], directions }: &Witness<'_>) -> String {
        let carrier = directions.iter().position(|&direction| direction == Direction::Forward);
        let name = |at| quoted(self.coordinate(sink, at).0);
        match (flaw, carrier) {
            (Flaw::Walk(_, walked), Some(carrier)) if carrier < walked => {
                format!("the loop over {} cannot go outside that over {}", name(walked), name(carrier))
            }
            (Flaw::Walk(_, walked), _) if source.map.axes[walked].level != sink.map.axes[walked].level => {
                format!("the two loops over {} cannot be fused", name(walked))
            }
            (Flaw::Carried(_, at), _) => format!("the iterations over {} cannot run at once", name(at)),
            (Flaw::Walk(_, walked), _) => format!("the loop cannot run in the order of {}", name(walked)),
            _ => format!("S{} cannot run ahead of S{}", sink.map.statement, source.map.statement),
        }
    }

    fn dependence(&self, Witness { ends: [source, sink], directions }: &Witness<'_>) -> String {
        let verbs = match (source.1.writes(), sink.1.reads()) {
            (true, true) => ["writes", "reads"],
            (true, false) => ["writes", "overwrites"],
            (false, _) => ["reads", "overwrites"],
        };
        let [first, second] = [(source, verbs[0]), (sink, verbs[1])].map(|((placed, access), verb)| {
            let line = self.words.site(access).and_then(|site| self.words.words.line(site));
            let (line, element) = (line.map(|line| format!(" at {line}")), quoted(self.words.access(access)));
            format!("S{} {verb} {element}{}", placed.map.statement, line.unwrap_or_default())
        });
        let moves = directions.iter().enumerate().filter(|&(_, &direction)| direction != Direction::Level);
        let moves = moves.map(|(at, &direction)| {
            let (name, rises) = self.coordinate(sink.0, at);
            format!(
                "a {} {}",
                if (direction == Direction::Forward) == rises { "greater" } else { "smaller" },
                quoted(name)
            )
        });
        let moves = Some(enumerate(moves, "and")).filter(|moves| !moves.is_empty());
        format!("{first}, and later{} {second}", moves.map(|moves| format!(", with {moves},")).unwrap_or_default())
    }

    /// The name of a statement's coordinate, and whether what it names rises with the coordinate.
    fn coordinate(&self, placed: &Placed, at: usize) -> (Text, bool) {
        let axis = &placed.map.axes[at];
        match axis.level.filter(|&level| axis.value == Polynomial::counter(level)) {
            Some(level) => (self.words.loop_name(level), self.words.counter(level).sign > 0),
            None => (self.words.form(&axis.value).unwrap_or_else(|| Text::atom("...")), true),
        }
    }

    fn omission(&self, tile: Tile) -> String {
        let is_run = |&statement: &usize| self.table.statements(tile).any(|placed| placed.map.statement == statement);
        let missing = self.table.nest.scheduled().filter(|statement| !is_run(statement));
        let missing = enumerate(missing.map(|statement| format!("S{statement}")), "and");
        match tile.block.iter().position(|&size| size != WHOLE) {
            _ if !missing.is_empty() => format!("it leaves out {missing}"),
            Some(at) => format!("no loop walks all of coordinate {at}, which takes a block of 0"),
            None if tile.packed != 0 => self.spell(Flaw::Unpaired(tile.packed.trailing_zeros() as usize)),
            None if tile.front.is_some() => self.spell(Flaw::MisplacedFront),
            None => self.spell(Flaw::MisplacedMark),
        }
    }
}
