//! What homes cost, and how the static ones are fitted into each kernel's shared memory.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::facts::Facts;
use super::forecast::Fate;
use super::theory::Home;
use super::variable::{Part, Side, Variable};
use crate::cost::Costs;
use crate::engine::plan::{Kind, Pricing};

pub fn price(costs: &Costs, variable: &Variable, home: Home) -> f64 {
    let allocation = || costs.get("globalize.allocation") * variable.frequency;
    let stack = || costs.get("globalize.stack") + costs.get("globalize.stack-byte") * variable.padded_bytes() as f64;
    let in_shared = |byte| costs.get("globalize.shared") + costs.get(byte) * static_bytes(variable, home) as f64;
    match home {
        Home::Local => costs.get("globalize.unreachable-local"),
        Home::Runtime if variable.fate == Fate::Removed => stack(),
        Home::Runtime => allocation(),
        Home::Field => allocation() * costs.get("globalize.record-share"),
        Home::Stack => stack(),
        Home::ByValue => stack() + costs.get("globalize.by-value"),
        Home::Overlaid => in_shared("globalize.overlaid-byte"),
        Home::Shared => in_shared("globalize.shared-byte"),
        Home::Slots => in_shared("globalize.slot-byte"),
        Home::Cloned => costs.get("globalize.clone"),
    }
}

pub fn static_bytes(variable: &Variable, home: Home) -> u64 {
    match home {
        Home::Slots => variable.padded_bytes().saturating_mul(variable.threads.unwrap_or(0)),
        _ => variable.bytes.unwrap_or(u64::MAX),
    }
}

/// A variable's claim on shared memory. Those that save most for each byte come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    /// The bits of a positive float, which sort as the float does.
    bytes_per_run: u64,
    pub part: Part,
    pub home: Home,
}

impl Claim {
    pub fn new(variable: &Variable, part: Part, home: Home) -> Self {
        Self { bytes_per_run: (static_bytes(variable, home) as f64 / variable.frequency).to_bits(), part, home }
    }
}

/// One shared global. Its members all start at its first byte, and the first is the largest.
pub struct Buffer {
    pub members: Vec<Claim>,
    pub bytes: u64,
    pub align: u64,
}

impl Buffer {
    /// Whether LLVM makes just this buffer of the allocation. After a change beside it, LLVM might take the stack
    /// instead, so a variable with a guarded store is not trusted to it.
    pub fn is_made_by_llvm(&self, facts: &Facts) -> bool {
        let [Claim { part, home, .. }] = self.members[..] else { return false };
        let variable = &facts.variables[part.variable];
        (variable.fate, part.side) == (Fate::Shared, Side::Whole)
            && home != Home::Slots
            && variable.guarded_store.is_none()
    }
}

pub struct SharedMemory<'f> {
    facts: &'f Facts,
    /// For each kernel, the bytes that it may gain.
    room: Vec<u64>,
    /// For each kernel, whether it could not grant every claim.
    contested: Vec<bool>,
    /// For each kernel, whether even the buffers that LLVM would make do not fit.
    overrun: Vec<bool>,
    steps: Cell<usize>,
}

impl<'f> SharedMemory<'f> {
    pub fn new(facts: &'f Facts, budget: u64, claims: impl Iterator<Item = Claim>) -> Self {
        let room: Vec<_> = facts.kernels.all.iter().map(|kernel| budget.saturating_sub(kernel.shared_bytes)).collect();
        let mut memory = Self { facts, room, contested: Vec::new(), overrun: Vec::new(), steps: Cell::new(0) };
        memory.contested = memory.overflows(claims.map(|claim| memory.alone(claim)));
        let llvms = facts.variables.iter().enumerate().filter(|(_, variable)| variable.fate == Fate::Shared);
        let llvms = llvms.map(|(index, it)| Claim::new(it, Part { variable: index, side: Side::Whole }, Home::Shared));
        memory.overrun = memory.overflows(llvms.map(|claim| memory.alone(claim)));
        memory
    }

    /// Whether room is short in the kernels of `variable` only because of homes that LLVM would not make.
    pub fn is_short_by_choice(&self, variable: &Variable) -> bool {
        let any = |flags: &[bool]| self.facts.kernels.reaching(variable.function).iter().any(|&kernel| flags[kernel]);
        any(&self.contested) && !any(&self.overrun)
    }

    /// Largest first, each overlaid variable joins the first buffer whose members it never meets.
    pub fn layout(&self, claims: &BTreeSet<Claim>) -> Vec<Buffer> {
        let mut singles: Vec<_> = claims.iter().map(|&claim| self.alone(claim)).collect();
        singles.sort_by_key(|buffer| Reverse(buffer.bytes));
        let mut buffers: Vec<Buffer> = Vec::new();
        for single in singles {
            let claim = single.members[0];
            match buffers.iter_mut().find(|buffer| claim.home == Home::Overlaid && self.can_join(claim, buffer)) {
                Some(buffer) => {
                    buffer.members.push(claim);
                    buffer.align = buffer.align.max(single.align);
                }
                None => buffers.push(single),
            }
        }
        buffers
    }

    fn variable(&self, claim: Claim) -> &'f Variable {
        &self.facts.variables[claim.part.variable]
    }

    fn kernels(&self, claim: Claim) -> &'f [usize] {
        self.facts.kernels.reaching(self.variable(claim).function)
    }

    fn alone(&self, claim: Claim) -> Buffer {
        let variable = self.variable(claim);
        Buffer { members: vec![claim], bytes: static_bytes(variable, claim.home), align: variable.align }
    }

    /// No kernel may come to pay for a larger variable that it does not use.
    fn can_join(&self, claim: Claim, buffer: &Buffer) -> bool {
        let apart = |&member: &Claim| {
            self.steps.set(self.steps.get() + 1);
            let ranges = self.variable(claim).live.as_ref().zip(self.variable(member).live.as_ref());
            member.home == Home::Overlaid && ranges.is_some_and(|(ours, theirs)| !ours.meets(theirs))
        };
        let paying = self.kernels(buffer.members[0]);
        self.kernels(claim).iter().all(|kernel| paying.binary_search(kernel).is_ok())
            && buffer.members.iter().all(apart)
    }

    fn overflows(&self, buffers: impl Iterator<Item = Buffer>) -> Vec<bool> {
        let mut used = vec![0u64; self.room.len()];
        for buffer in buffers {
            let bytes = buffer.bytes.checked_next_multiple_of(buffer.align).unwrap_or(u64::MAX);
            self.kernels(buffer.members[0])
                .iter()
                .for_each(|&kernel| used[kernel] = used[kernel].saturating_add(bytes));
        }
        used.iter().zip(&self.room).map(|(used, room)| used > room).collect()
    }
}

/// Bytes are priced in the nodes, so all that is left to say is whether they fit.
impl Pricing for SharedMemory<'_> {
    type Decision = Claim;

    fn kind(&self, claim: &Claim) -> Kind {
        if self.kernels(*claim).iter().any(|&kernel| self.contested[kernel]) { Kind::Scarce } else { Kind::Free }
    }

    fn price(&self, claims: &BTreeSet<Claim>) -> Option<f64> {
        let fits = !self.contested.contains(&true) || !self.overflows(self.layout(claims).into_iter()).contains(&true);
        fits.then_some(0.0)
    }

    fn steps(&self) -> usize {
        self.steps.get()
    }
}
