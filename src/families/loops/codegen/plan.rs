//! From a chosen schedule to checked loops and a run-time check.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::code::Code;
use super::memory::Memory;
use super::polyhedra::Polyhedra;
use super::runtime::{Heap, Runtime};
use super::runtime_check::RuntimeCheck;
use super::scan::Scanner;
use super::size_checks::TeamSize;
use super::verify::{Claim, verify};
use crate::analysis::cache::FunctionAnalyses;
use crate::families::loops::cost::Machine;
use crate::families::loops::model::ScalarSlot;
use crate::families::loops::refusal::{Failure, Reason};
use crate::families::loops::schedule::{Dependences, Hardware, Schedule};
use crate::ir::{Flags, InstId};

/// Everything that lowering needs, with no isl object left in it.
pub struct Plan {
    pub code: Code,
    pub check: RuntimeCheck,
    pub is_reordered: bool,
    pub memory: Memory,
    /// The width of the registers that its vectors need, or 0 if it has none.
    pub vector_bytes: u64,
    /// What makes the threads of a statement worth a team. Without one, they always are.
    pub team_sizes: BTreeMap<usize, TeamSize>,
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

        let memory = Memory::of(schedule);
        // A trace has a line for each instance.
        let hardware = Hardware {
            vector_bytes: if runtime.tracer.is_some() { 0 } else { machine.hardware().vector_bytes },
            ..machine.hardware()
        };
        let code = Scanner::scan(analyses, schedule, dependences, &hardware, &memory).ok_or(Reason::BoundsTooLarge)?;
        let mut partial_writes = BTreeSet::new();
        for &slot in memory.buffers.keys() {
            let writers =
                nest.scalars[&slot].statements.iter().filter(|&&statement| nest.is_partial_write(statement, slot));
            partial_writes.extend(writers.map(|&statement| (statement, slot)));
        }
        let fits_stack = memory.sizes.values().map(|size| size.total()).sum::<u64>() <= machine.stack_bytes;
        let heap = if fits_stack { None } else { Some(runtime.heap.ok_or(Reason::BuffersTooLarge)?) };

        let claim = Claim { nest, code: &code, maps: schedule.maps().collect(), memory: &memory, is_reordered };
        verify(&claim, &polyhedra.universe, &context)?;
        let reassociated = if is_reordered { nest.reductions.clone() } else { FxHashSet::default() };
        let vector_bytes = if code.has_lanes() { hardware.vector_bytes } else { 0 };
        Ok(Self {
            code,
            check,
            is_reordered,
            memory,
            vector_bytes,
            team_sizes: BTreeMap::new(),
            heap,
            partial_writes,
            reassociated,
            runtime: runtime.clone(),
        })
    }

    /// What is left of the flags of an instruction in its copies.
    pub fn flags(&self, id: InstId, flags: Flags) -> Flags {
        let promises = Flags::NSW | Flags::NUW | Flags::DISJOINT | Flags::SAMESIGN | Flags::NNAN | Flags::NINF;
        if self.reassociated.contains(&id) { flags - promises } else { flags }
    }
}
