//! From a chosen schedule to checked loops and a run-time check.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::code::{Buffers, Code};
use super::polyhedra::Polyhedra;
use super::runtime::{Heap, Runtime};
use super::runtime_check::RuntimeCheck;
use super::scan::Scanner;
use super::verify::{Claim, verify};
use crate::analysis::cache::FunctionAnalyses;
use crate::families::loops::cost::Machine;
use crate::families::loops::model::ScalarSlot;
use crate::families::loops::refusal::{Failure, Reason};
use crate::families::loops::schedule::{Dependences, Schedule};
use crate::ir::InstId;

/// Everything that lowering needs, with no isl object left in it.
pub struct Plan {
    pub code: Code,
    pub check: RuntimeCheck,
    pub is_reordered: bool,
    /// The elements in each slot's buffer, and the bytes of one.
    pub buffers: BTreeMap<ScalarSlot, [u64; 2]>,
    /// Where the buffers come from, unless they fit the stack.
    pub heap: Option<Heap>,
    /// The writes to buffers that only the last iteration of a statement's loop makes.
    pub partial_writes: BTreeSet<(usize, ScalarSlot)>,
    /// The operations that lose their promises not to overflow.
    pub reassociated: FxHashSet<InstId>,
    pub runtime: Runtime,
}

impl Plan {
    pub fn new(
        analyses: &FunctionAnalyses<'_>,
        machine: &Machine,
        runtime: &Runtime,
        polyhedra: &Polyhedra<'_>,
        dependences: &Dependences<'_>,
        schedule: &Schedule<'_>,
    ) -> Result<Self, Failure> {
        let (nest, is_reordered) = (polyhedra.nest, !schedule.keeps_order());
        let context = polyhedra.context(is_reordered)?;
        if context.is_empty()? || is_reordered && !schedule.is_forced && !polyhedra.leaves_room(&context)? {
            return Err(Reason::ImpossibleAssumptions.into());
        }
        let check = RuntimeCheck::new(polyhedra, &context, is_reordered)?;
        if !check.rows.is_empty() && runtime.rows_apart.is_none() {
            return Err(Reason::NotLowerable.into());
        } else if !is_reordered && check.is_needed() && nest.loops.len() > 1 && !schedule.is_forced {
            return Err(Reason::NotWorthACopy.into());
        }

        let blocks = buffers(schedule);
        let code = Scanner::scan(analyses, schedule, dependences, &blocks).ok_or(Reason::BoundsTooLarge)?;
        let (mut buffers, mut partial_writes) = (BTreeMap::new(), BTreeSet::new());
        for (&slot, block) in &blocks {
            let scalar = &nest.scalars[&slot];
            buffers.insert(slot, [block.iter().product::<i64>() as u64, scalar.bytes]);
            let writers = scalar.statements.iter().filter(|&&statement| nest.is_partial_write(statement, slot));
            partial_writes.extend(writers.map(|&statement| (statement, slot)));
        }
        for (&slot, scalar) in nest.scalars.iter().filter(|(slot, _)| matches!(slot, ScalarSlot::Array(_))) {
            buffers.entry(slot).or_insert([1, scalar.bytes]);
        }
        let fits_stack = buffers.values().map(|[count, bytes]| count * bytes).sum::<u64>() <= machine.stack_bytes;
        let heap = if fits_stack { None } else { Some(runtime.heap.ok_or(Reason::BuffersTooLarge)?) };

        let claim = Claim { nest, code: &code, maps: schedule.maps().collect(), buffers: &blocks, is_reordered };
        verify(&claim, &polyhedra.universe, &context)?;
        let reassociated = if is_reordered { nest.reductions.clone() } else { FxHashSet::default() };
        Ok(Self { code, check, is_reordered, buffers, heap, partial_writes, reassociated, runtime: runtime.clone() })
    }
}

/// A slot's buffer covers the block of the outermost node that needs several of its values at once.
pub(super) fn buffers(schedule: &Schedule<'_>) -> Buffers {
    let mut buffers = Buffers::new();
    for class in schedule.classes() {
        let tile = schedule.tile(class);
        for (slot, home) in
            schedule.node(class).expanded_scalars(schedule.table, tile, |part| Some(schedule.tile(part)))
        {
            buffers.entry(slot).or_insert_with(|| tile.block[..home].to_vec());
        }
    }
    buffers
}
