//! The layout checker. llc checks nothing inside a frame, so this runs on every output.
//!
//! It knows nothing of forms, plans or frames. Lowering keeps the ids of instructions, so wherever
//! the input names a variable, the output has some value in the same place. The checker evaluates
//! each of those for each kernel, through tables, slots and parameters, and judges the addresses
//! that come out. It takes on trust only what each kernel runs, and the plan's [`Claims`].

mod aliasing;
mod body;
mod run;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;

use super::program::{Program, Site, Variable};
use crate::analysis::calls::graph::is_kernel;
use crate::ir::{FuncId, GlobalId, Module};
use body::{Bodies, Body};
use run::KernelRun;

/// Where one kernel's frame departs from giving each variable all its bytes to itself.
#[derive(Default)]
pub struct Claims {
    /// The pairs that may overlap, in either order.
    pub overlays: BTreeSet<(Variable, Variable)>,
    /// The variables of which only these bytes have a place.
    pub trimmed: BTreeMap<Variable, Range<u64>>,
    /// The variables without a place. No access to them may be left.
    pub dropped: BTreeSet<Variable>,
}

/// Judges `output`, which is `program` lowered. A kernel that claims nothing needs no entry.
pub fn check(program: &Program<'_>, output: &Module, claims: &BTreeMap<FuncId, Claims>) -> Result<(), String> {
    let input = program.module;
    let bodies: Bodies = output.definitions().map(|(id, _)| (id, Body::new(input, output, id))).collect();
    // llc would put such a variable in front of the frames.
    let names_variable = |id: FuncId| !bodies[&id].globals.is_empty() && !program.is_open(id);
    if let Some((_, function)) = output.definitions().find(|&(id, it)| !is_kernel(it) && names_variable(id)) {
        return Err(format!("`{}` still names a variable", function.name));
    }
    let kernels: Vec<_> = input.definitions().filter(|(_, function)| is_kernel(function)).collect();
    let nothing = Claims::default();
    let complaint = kernels.par_iter().find_map_first(|&(kernel, function)| {
        let run = AllocatedFrame::of(output, &bodies[&kernel])
            .map(|frame| KernelRun::new(program, output, &bodies, kernel, frame));
        let why = run.and_then(|run| check_kernel(program, run, claims.get(&kernel).unwrap_or(&nothing))).err()?;
        Some(format!("in `{}`, {why}", function.name))
    });
    complaint.map_or(Ok(()), Err)
}

/// The bytes of a variable, or with none those of a pointer slot.
struct Tenant {
    bytes: Range<i64>,
    variable: Option<Variable>,
}

fn check_kernel(program: &Program<'_>, mut run: KernelRun<'_>, claims: &Claims) -> Result<(), String> {
    let frame = run.frame;
    let mut tenants: Vec<_> = run.set_slots()?.into_iter().map(|bytes| Tenant { bytes, variable: None }).collect();
    let locations = locate(program, &mut run, claims)?;
    run.check_kernel_id()?;

    for (&variable, &address) in &locations {
        let size = if let Variable::Static(id) = variable {
            program.module.size_of(program.module[id].value_type)
        } else {
            None
        };
        let kept = claims.trimmed.get(&variable).cloned().unwrap_or(0..size.unwrap_or(0));
        if variable == Variable::Dynamic || !kept.is_empty() {
            tenants.push(Tenant {
                bytes: address + kept.start as i64..address + kept.end as i64,
                variable: Some(variable),
            });
        }
    }
    tenants.sort_by_key(|tenant| tenant.bytes.start);
    let name = |tenant: &Tenant| tenant.variable.map_or("a slot".to_owned(), |variable| program.name(variable));
    let mut overlays = Vec::new();
    for (index, first) in tenants.iter().enumerate() {
        frame.holds(first.bytes.clone()).map_err(|why| format!("{} {why}", name(first)))?;
        for second in tenants[index + 1..].iter().take_while(|second| second.bytes.start < first.bytes.end) {
            let is_claimed = |&(a, b): &_| claims.overlays.contains(&(a, b)) || claims.overlays.contains(&(b, a));
            let pair = first.variable.zip(second.variable).filter(is_claimed);
            overlays.push(pair.ok_or_else(|| format!("{} overlaps {}", name(first), name(second)))?);
        }
    }
    aliasing::check(program, &run, &overlays)
}

/// Evaluates every use of a variable that the kernel may execute, to the address of its first byte.
fn locate(program: &Program<'_>, run: &mut KernelRun<'_>, claims: &Claims) -> Result<BTreeMap<Variable, i64>, String> {
    let (mut locations, mut from_global) = (BTreeMap::new(), None);
    for (function, body) in run.running() {
        let mut accesses = body.accesses.iter().filter(|access| run.runs_block(body, access.block));
        if let Some(access) = accesses.find(|access| claims.dropped.contains(&access.variable)) {
            return Err(format!("{} is dropped and still accessed", program.name(access.variable)));
        }
        for usage in body.uses.iter().filter(|usage| !claims.dropped.contains(&usage.variable)) {
            let site = Site { function: body.origin, variable: usage.variable };
            if !run.runs_block(body, usage.block) || program.kernels_of(site).binary_search(&run.kernel).is_err() {
                continue;
            }
            let complain = |why: String| format!("{} {why}", program.name(usage.variable));
            let found = run.evaluate(function, usage.value).map_err(|why| complain(format!("has no place: {why}")))?;
            let address = i64::from(found.bits as i32);
            is_aligned(address, usage.align).map_err(complain)?;
            if *locations.entry(usage.variable).or_insert(address) != address {
                return Err(complain("has a second address".to_owned()));
            }
            // Linking may move the global away from address 0.
            if *from_global.get_or_insert(found.from_global) != found.from_global {
                return Err(complain("has another base than the rest".to_owned()));
            }
        }
    }
    Ok(locations)
}

/// What llc makes of the globals that a kernel names.
#[derive(Clone, Copy)]
struct AllocatedFrame {
    size: i64,
    /// Whether llc is barred from adding to it.
    is_closed: bool,
}

impl AllocatedFrame {
    fn of(output: &Module, kernel: &Body) -> Result<Self, String> {
        let size = |id: GlobalId| output.size_of(output[id].value_type).unwrap_or_default() as i64;
        let (dynamic, fixed): (Vec<GlobalId>, _) = kernel.globals.iter().partition(|&&id| size(id) == 0);
        if fixed.len() > 1 {
            return Err("llc has several variables to place".to_owned());
        }
        let frame = Self { size: fixed.into_iter().map(size).sum(), is_closed: !dynamic.is_empty() };
        let starts = dynamic.iter().try_for_each(|&id| is_aligned(frame.size, output[id].align));
        starts.map(|()| frame).map_err(|why| format!("dynamic LDS {why}"))
    }

    /// An empty range stands for dynamic LDS.
    fn holds(&self, bytes: Range<i64>) -> Result<(), String> {
        if bytes.is_empty() && (bytes.start != self.size || !self.is_closed) {
            Err("does not start where a closed frame ends".to_owned())
        } else if bytes.start < 0 || bytes.end > self.size {
            Err("lies outside the frame".to_owned())
        } else {
            Ok(())
        }
    }
}

fn is_aligned(address: i64, align: u64) -> Result<(), String> {
    if address.unsigned_abs().is_multiple_of(align) { Ok(()) } else { Err("is misaligned".to_owned()) }
}
