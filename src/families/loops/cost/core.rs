//! The cycles that a core spends on a small block of instances, run as straight code.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Pricer;
use super::profile::{Dimension, Extents, Profile, Stream, latency};
use crate::families::loops::model::{MAX_DEPTH, ScalarSlot, Storage};
use crate::families::loops::schedule::{Dependence, Direction, Mask, Placed, PlacedId, Tile, WHOLE};

/// Tests between the copies keep them from being scheduled together.
const TESTED_FACTOR: f64 = 1.5;
/// A guard that the program tests once for a whole loop may be there because it seldom holds.
const GUARDED_FACTOR: f64 = 16.0;
/// For the peeled iterations, and so that a gain must be clear to be worth their code.
const PEELED_FACTOR: f64 = 1.15;

/// To work out a mask from the bounds.
const MASK_OPERATIONS: f64 = 12.0;
/// The cycles by which each load delays the arithmetic of a register tile, and one with the widest vectors.
const LOAD_DELAYS: [f64; 2] = [0.1, 0.4];
/// Stores to different lines cannot be combined.
const SCATTERED_STORE: f64 = 2.0;

/// What one run of a block does.
#[derive(Default)]
struct Tally {
    loads: f64,
    stores: f64,
    arithmetic: f64,
    /// The operations on the widest vectors, of which fewer may start in a cycle.
    wide: f64,
    /// Operations that any unit can take.
    bookkeeping: f64,
    /// Elements that stay in registers for the whole loop.
    resident: f64,
    /// The rows that the loop walks, each of which needs a pointer.
    rows: f64,
}

/// How the copies of a block use one element.
#[derive(Default)]
struct Usage {
    loads: f64,
    stores: f64,
    moves: bool,
    jumps: bool,
    is_packed: bool,
    /// It cannot go into a register.
    in_place: bool,
    /// It is an element of a local array, which LLVM keeps in registers once it has unrolled the loops over it.
    is_promoted: bool,
    /// The pointers that each iteration loads on the way to it.
    lookups: usize,
    /// In a vector, the loads that each use takes, and the registers. Any excess costs a store twice as much.
    transfers: f64,
    registers: f64,
}

/// A small block, as the body of a loop or on its own.
#[derive(Clone, Copy)]
pub struct Body {
    /// For one run, without vectors.
    cycles: f64,
    /// How many runs fit one vector, if they are independent.
    lanes: f64,
    resident: f64,
    rows: f64,
}

impl Pricer<'_> {
    /// The cycles for one run of a small block that is not the body of a loop.
    pub(super) fn straight(&self, body: Tile) -> f64 {
        self.body(body, None).cycles
    }

    /// The cycles to enter a loop around a small block, and for each iteration.
    pub(super) fn innermost(&self, body: Tile, coordinate: usize, trips: f64) -> (f64, f64) {
        let Body { cycles, lanes, resident, rows } = self.body(body, Some(coordinate));
        let entry = self.machine.loop_entry + resident + rows;
        if body.has_lanes(coordinate) {
            // The ends of a row seldom fill their vectors.
            return (entry + cycles, cycles.max(1.0));
        } else if lanes <= 1.0 || trips < lanes.min(4.0) {
            return (entry, cycles.max(1.0));
        }
        let lanes = lanes.min(trips);
        // The iterations that do not fill a vector run one by one.
        match self.table.trips(body.with_block(coordinate, WHOLE), coordinate).map(|all| all as f64) {
            // LLVM leaves no loop where one or two vectors cover all the iterations.
            Some(all) if all <= 2.0 * lanes => (resident + cycles * (all % lanes), cycles / lanes),
            _ => (entry + cycles * lanes / 2.0, cycles / lanes),
        }
    }

    /// The cycles for an iteration without vectors, if it had nothing to wait for and nothing to test.
    pub(super) fn unhindered(&self, body: Tile, coordinate: usize) -> f64 {
        self.throughput(&self.tally(body, Some(coordinate)))
    }

    /// The iterations that a vector could hold. A gather is slower than the loads that it replaces on most
    /// processors, so outlined code is compiled without, and a loop with a stride counts as scalar.
    pub(super) fn lanes(&self, body: Tile, coordinate: usize) -> f64 {
        let is_regular = |profile: &Profile<'_>| {
            let statement = &self.table.nest.statements[profile.placed.map.statement];
            let rebuilt = &statement.shortcuts(body.steady).addresses;
            let fits = |stream: &Stream<'_>| {
                let is_clamped = stream.access.scatter.is_none()
                    && !stream.access.sites.iter().all(|site| rebuilt.contains_key(site));
                let is_masked = !stream.access.is_certain(body.steady) && stream.access.scatter.is_none();
                stream.is_contiguous(coordinate) && !is_clamped && (self.machine.has_masks || !is_masked)
            };
            profile.arithmetic(body).scalar_only >> coordinate & 1 == 0 && profile.main_streams().all(fits)
        };
        let can_be_vector = self.table.nest.ordered.is_none() && self.profiles(body).all(is_regular);
        let bytes = self.profiles(body).map(|profile| profile.lane_bytes(coordinate)).fold(1.0, f64::max);
        if can_be_vector { (self.machine.vector_bytes / bytes).max(1.0) } else { 1.0 }
    }

    fn body(&self, body: Tile, coordinate: Option<usize>) -> Body {
        let copies: f64 = self.profiles(body).map(|profile| volume(profile.extents(body), Mask::MAX)).sum();
        *self.bodies.borrow_mut().entry((body, copies.to_bits(), coordinate)).or_insert_with(|| {
            let (machine, mut tally) = (self.machine, self.tally(body, coordinate));
            let has_rivals = body.lanes != 0 && coordinate.is_some_and(|at| self.table.has_rivals(body, at));
            let versions = if has_rivals { self.table.deepest(body).count() as f64 } else { 1.0 };
            let Tally { resident, rows, .. } = tally;
            let Some(coordinate) = coordinate else {
                return Body { cycles: self.throughput(&tally), lanes: 1.0, resident, rows };
            };
            // A few registers are needed for what passes through.
            let passing = if body.lanes == 0 { 4.0 } else { 2.0 };
            tally.loads += (resident / versions + passing - machine.registers).max(0.0).min(resident);
            tally.loads += (rows / versions - machine.address_registers).max(0.0);
            let tests_guards = self.tests_guards(body, coordinate);
            let is_masked = self.table.masked(&self.hardware, body, coordinate).is_some();
            let tested = if is_masked { Tile { steady: body.steady, ..body.with_block(coordinate, 1) } } else { body };
            let (has_tests, recurrence) = (
                tests_guards || !(has_rivals && body.steady) && self.has_tests(tested, coordinate),
                self.recurrence(body, coordinate),
            );
            tally.bookkeeping = if is_masked { MASK_OPERATIONS } else { 0.0 };
            let overhead = if has_tests {
                tally.arithmetic += 2.0 * copies;
                if tests_guards { GUARDED_FACTOR } else { TESTED_FACTOR }
            } else if body.steady
                && (body.lanes == 0 || self.has_register_tiles && body.has_lanes(coordinate) && !is_masked)
            {
                PEELED_FACTOR
            } else {
                1.0
            };
            let lanes =
                if recurrence.is_none() && !has_tests && body.lanes == 0 { self.lanes(body, coordinate) } else { 1.0 };
            let delay = if body.lanes == 0 { 0.0 } else { LOAD_DELAYS[usize::from(tally.wide > 0.0)] * tally.loads };
            Body {
                cycles: (self.throughput(&tally) + delay).max(recurrence.unwrap_or(0.0)) * overhead,
                lanes,
                resident,
                rows,
            }
        })
    }

    fn throughput(&self, tally: &Tally) -> f64 {
        let all = tally.loads + tally.stores + tally.arithmetic + tally.bookkeeping;
        let uses = [tally.loads, tally.stores, tally.arithmetic, tally.wide, all];
        uses.iter().zip(self.machine.per_cycle()).map(|(count, rate)| count / rate).fold(0.0, f64::max)
    }

    /// Whether each iteration must test a guard that the program tests outside that statement's loop.
    fn tests_guards(&self, body: Tile, coordinate: usize) -> bool {
        let (table, nest) = (self.table, self.table.nest);
        let can_unjam =
            || self.dependences.unjammed_order(table, body.with_block(coordinate, WHOLE), coordinate, body).is_some();
        table.statements(body).any(|placed| {
            table.guards(placed).iter().any(|&guard| {
                let home = nest.scalars[&guard.slot].home;
                let coordinates =
                    Vec::from_iter(nest.loops.path(home).iter().filter_map(|&level| placed.map.coordinate(level)));
                let is_shared = table.statements(body).all(|other| table.guards(other).contains(&guard))
                    && coordinates.iter().all(|&at| body.block[at] == 1);
                let is_hoisted = !coordinates.contains(&coordinate)
                    && !table.sets(body, guard)
                    && (is_shared || body.steady && can_unjam());
                !is_hoisted && home != nest.statements[placed.map.statement].scope
            })
        })
    }

    /// Whether most iterations must test which instances exist.
    fn has_tests(&self, body: Tile, coordinate: usize) -> bool {
        let shape = |placed: &Placed| {
            let own = placed
                .bounds
                .iter()
                .filter(|bound| !bound.has_counters() || bound.counters().any(|at| at == coordinate));
            own.map(|bound| {
                bound
                    .terms()
                    .filter(|(monomial, _)| !monomial.is_empty())
                    .map(|(monomial, factor)| (monomial.to_vec(), factor))
                    .collect::<Vec<_>>()
            })
            .collect::<Vec<_>>()
        };
        // Peeling helps only if the statements share all but a few iterations.
        let shapes: Vec<_> = self.table.deepest(body).map(shape).collect();
        let is_guarded = |placed: &Placed| {
            self.table.guards(placed).iter().any(|guard| {
                let home = self.table.nest.loops.path(self.table.nest.scalars[&guard.slot].home);
                home.iter().any(|&level| placed.map.coordinate(level) == Some(coordinate))
            })
        };
        self.table.statements(body).any(is_guarded)
            || self.table.is_ragged(body) && (!body.steady || shapes.windows(2).any(|pair| pair[0] != pair[1]))
    }

    fn tally(&self, body: Tile, coordinate: Option<usize>) -> Tally {
        let moving: Mask = coordinate.map_or(Mask::MAX, |at| 1 << at);
        let (mut tally, mut elements) = (Tally::default(), BTreeMap::<_, Usage>::new());
        let regular: Vec<_> = self.table.regular(body).map(|placed| placed.map.statement).collect();
        for profile in
            self.profiles(body).filter(|profile| !body.steady || regular.contains(&profile.placed.map.statement))
        {
            let (mut extents, spread) = (profile.extents(body), self.spread(profile, body));
            let mut registers = extents;
            if let Some(spread) = spread {
                (extents[spread.coordinate], registers[spread.coordinate]) = (1.0, spread.registers);
            }
            let repeated = profile.arithmetic(body).operations.iter().filter(|&&(mask, _)| mask & moving != 0);
            // A result that is the same in all lanes takes one more operation to get into them.
            let turns = |mask: Mask| if spread.is_some_and(|own| mask >> own.coordinate & 1 == 0) { 2.0 } else { 1.0 };
            let arithmetic: f64 = repeated.map(|&(mask, weight)| weight * turns(mask) * volume(registers, mask)).sum();
            tally.arithmetic += arithmetic;
            tally.wide += if spread.is_some() && self.hardware.is_wider_than_llvm { arithmetic } else { 0.0 };
            let is_made = |stream: &&Stream<'_>| {
                self.is_in_memory(body, stream, moving) && !(spread.is_some() && stream.is_lookup)
            };
            for stream in profile.main_streams().filter(is_made) {
                let (transfers, registers) = spread.map_or((1.0, 1.0), |spread| self.transfers(stream, body, spread));
                let in_place =
                    !stream.access.is_certain(body.steady) || body.held && self.is_overrun(body, coordinate, stream);
                let is_unrolled = (0..MAX_DEPTH).all(|at| stream.mask() >> at & 1 == 0 || body.block[at] == WHOLE);
                let is_promoted = is_unrolled
                    && spread.is_none()
                    && matches!(stream.access.storage, Storage::Slot(ScalarSlot::Array(_)));
                for point in points(extents) {
                    let index = |dimension: &Dimension| {
                        let shift: i64 =
                            dimension.slopes.iter().zip(&point).map(|(slope, &at)| slope.saturating_mul(at)).sum();
                        (dimension.slopes, dimension.offset.1, dimension.offset.0.saturating_add(shift))
                    };
                    let element = (stream.access.storage, stream.dimensions.iter().map(index).collect::<Vec<_>>());
                    let usage = elements.entry(element).or_default();
                    usage.loads += stream.access.read.len() as f64;
                    usage.stores += stream.access.written.len() as f64;
                    usage.moves = coordinate.is_none() || stream.mask() & moving != 0;
                    usage.jumps = spread.is_none() && coordinate.is_some_and(|at| !stream.is_contiguous(at));
                    (usage.transfers, usage.registers, usage.is_packed) =
                        (transfers, registers, stream.is_packed(body));
                    usage.in_place |= in_place;
                    usage.is_promoted = is_promoted;
                    usage.lookups = coordinate.filter(|_| !usage.is_packed).map_or(0, |at| {
                        stream.dimensions[..stream.tables].iter().filter(|table| table.slopes[at] != 0).count()
                    });
                }
            }
        }
        let mut rows: Vec<_> = elements
            .iter()
            .filter(|(_, usage)| usage.moves && !usage.is_packed)
            .map(|((place, index), _)| (place, index.split_last().map(|(_, row)| row)))
            .collect();
        rows.dedup();
        tally.rows = rows.len() as f64;
        for usage in elements.values() {
            let is_held = body.held && !usage.in_place || usage.is_promoted;
            let most = if !is_held {
                f64::MAX
            } else if usage.moves {
                1.0
            } else {
                0.0
            };
            tally.loads += usage.loads.min(most) * usage.transfers + usage.lookups as f64;
            tally.stores += usage.stores.min(most)
                * (2.0 * usage.transfers - usage.registers)
                * if usage.jumps { SCATTERED_STORE } else { 1.0 };
            tally.resident += if is_held && !usage.moves { usage.registers } else { 0.0 };
        }
        tally
    }

    /// A slot is in a buffer if the block needs several of its values, or passes them to other code.
    fn is_in_memory(&self, body: Tile, stream: &Stream<'_>, moving: Mask) -> bool {
        let Storage::Slot(slot) = stream.access.storage else { return true };
        if let ScalarSlot::Array(_) = slot {
            return true;
        }
        let is_own = self.table.private_slots(body).any(|(own, _)| own == slot);
        stream.mask() & !body.fixed() != 0 || !is_own && stream.mask() & moving != 0
    }

    /// Whether another reference runs across a stream inside the loop, rather than only meeting it at an edge.
    /// Dependences between the two then go both ways.
    fn is_overrun(&self, body: Tile, coordinate: Option<usize>, stream: &Stream<'_>) -> bool {
        let Some(coordinate) = coordinate else { return false };
        if body.steady && self.table.crossing(body, coordinate).is_some() {
            return false;
        }
        let (members, mut ways) = (self.table.members(body), [false; 2]);
        for pair in members.iter().flat_map(|&source| members.iter().map(move |&sink| [source, sink])) {
            let found = self.dependences.between(self.table, pair);
            for found in found.iter().filter(|found| found.stays_within(body.fixed() & !(1 << coordinate))) {
                let ends = [0, 1].map(|end| &self.profiles[pair[end]].streams[found.accesses[end]]);
                if let Some(end) = ends.iter().position(|&end| std::ptr::eq(end, stream)) {
                    ways[end] |= !ends[0].moves_with(ends[1]);
                }
            }
        }
        ways == [true; 2]
    }

    /// If iterations along a coordinate are tied to one another, the cycles that each must then take.
    pub(super) fn recurrence(&self, body: Tile, coordinate: usize) -> Option<f64> {
        if self.table.nest.ordered.is_some() {
            return None;
        }
        let members = self.table.members(body);
        let mut slowest = None;
        for pair in members.iter().flat_map(|&source| members.iter().map(move |&sink| [source, sink])) {
            for found in self.dependences.between(self.table, pair).iter() {
                if found.stays_within(body.fixed() & !(1 << coordinate))
                    && found.directions.get(coordinate).is_some_and(|&direction| direction != Direction::Level)
                {
                    let delay = self.delay(pair, found, coordinate, body);
                    slowest = slowest.into_iter().chain(delay).reduce(f64::max);
                }
            }
        }
        slowest
    }

    /// What one carried dependence costs an iteration. `None` if it does not even stop the vectorizer.
    fn delay(&self, pair: [PlacedId; 2], found: &Dependence, coordinate: usize, body: Tile) -> Option<f64> {
        let [from, to] = [0, 1].map(|end| &self.profiles[pair[end]].streams[found.accesses[end]]);
        let is_direct = found.stays_within(!(1 << coordinate));
        let is_uniform = from.moves_with(to);
        let is_flow = from.access.writes() && to.access.reads();
        let [source, sink] = pair.map(|id| self.table.placed[id].map.statement);
        let chain = match is_flow && is_direct && is_uniform {
            true if source == sink => {
                latency(self.machine, self.analyses, self.table.nest, source, [to.access, from.access])
            }
            true if source > sink => Some(self.machine.float_latency),
            _ => None,
        };
        match from.access.storage {
            _ if found.commutes && from.mask() >> coordinate & 1 == 0 => None,
            // Slots are SSA values, so only a true cycle matters.
            Storage::Slot(_) if from.access.sites.is_empty() => chain,
            // Where a row meets a column, the copies clash only near the edge, which is peeled.
            _ if body.steady
                && !is_uniform
                && ![from, to].iter().any(|end| self.is_overrun(body, Some(coordinate), end)) =>
            {
                None
            }
            // At best a cycle more, for the way through memory.
            _ => Some(chain.map_or(0.0, |chain| chain + 1.0)),
        }
    }
}

/// The number of distinct values in a block of something that depends on some coordinates.
pub fn volume(extents: Extents, mask: Mask) -> f64 {
    (0..MAX_DEPTH).filter(|at| mask >> at & 1 == 1).map(|at| extents[at]).product()
}

fn points(extents: Extents) -> Vec<SmallVec<[i64; MAX_DEPTH]>> {
    extents.iter().fold(vec![SmallVec::new()], |points, &extent| {
        let extend = |point: &SmallVec<_>, at| point.iter().copied().chain([at]).collect();
        points.iter().flat_map(|point| (0..extent.ceil() as i64).map(move |at| extend(point, at))).collect()
    })
}
