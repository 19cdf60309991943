//! The output as one kernel runs it: which functions, and what their addresses evaluate to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Bodies, Body};
use super::{AllocatedFrame, is_aligned};
use crate::analysis::calls::reach::Reach;
use crate::analysis::walk::reachable;
use crate::families::lds::contract::{KERNEL_ID, NO_KERNEL_ID};
use crate::families::lds::program::Program;
use crate::gpu::SHARED_SPACE;
use crate::ir::{BlockId, FuncId, Gep, InstId, Module, Op, Opcode, Type, Value};

/// Lowering builds an address from a few operations. One that takes more is made from itself.
const MOST_DEPTH: usize = 32;

pub(super) struct KernelRun<'a> {
    pub output: &'a Module,
    pub bodies: &'a Bodies,
    pub kernel: FuncId,
    pub frame: AllocatedFrame,
    reach: &'a Reach,
    /// Each function that runs, with the calls that enter it.
    callers: BTreeMap<FuncId, Vec<(FuncId, InstId)>>,
    id_readers: BTreeSet<FuncId>,
    /// What the kernel stores at each address on entry.
    slots: BTreeMap<u64, Value>,
    known: FxHashMap<(FuncId, Value), Number>,
}

/// An integer or an address, zero-extended.
#[derive(Clone, Copy, PartialEq)]
pub struct Number {
    pub bits: u64,
    /// Whether it counts from a global, and not from 0.
    pub from_global: bool,
}

impl<'a> KernelRun<'a> {
    pub fn new(
        program: &'a Program<'_>,
        output: &'a Module,
        bodies: &'a Bodies,
        kernel: FuncId,
        frame: AllocatedFrame,
    ) -> Self {
        let reach = program.reach(kernel);
        let (mut callers, mut pending) = (BTreeMap::from([(kernel, Vec::new())]), vec![kernel]);
        while let Some(caller) = pending.pop() {
            let body = &bodies[&caller];
            for &(_, call) in body.calls.iter().filter(|&&(block, _)| reach.runs_block(body.origin, block)) {
                let named = output[caller][call].direct_callee().filter(|callee| bodies.contains_key(callee));
                let targets = if named.is_some() { named.as_slice() } else { reach.targets(body.origin, call) };
                for &callee in targets.iter().filter(|callee| bodies.contains_key(callee)) {
                    if !callers.contains_key(&callee) {
                        pending.push(callee);
                    }
                    callers.entry(callee).or_default().push((caller, call));
                }
            }
        }
        Self {
            output,
            bodies,
            kernel,
            frame,
            reach,
            callers,
            id_readers: BTreeSet::new(),
            slots: BTreeMap::new(),
            known: FxHashMap::default(),
        }
    }

    pub fn running(&self) -> Vec<(FuncId, &'a Body)> {
        self.callers.keys().map(|&id| (id, &self.bodies[&id])).collect()
    }

    pub fn runs_block(&self, body: &Body, block: BlockId) -> bool {
        self.reach.runs_block(body.origin, block)
    }

    /// Carries out the stores that lowering added to the kernel, and returns the bytes of each.
    pub fn set_slots(&mut self) -> Result<Vec<Range<i64>>, String> {
        let (output, kernel, mut slots) = (self.output, &self.output[self.kernel], Vec::new());
        for &store in &self.bodies[&self.kernel].new_stores {
            let (value, address) =
                (kernel[store].operands[0], self.evaluate(self.kernel, kernel[store].operands[1])?.bits);
            let size = output.size_of(output.type_of(kernel, value)).unwrap_or(1);
            is_aligned(address as i64, size).map_err(|why| format!("a slot {why}"))?;
            self.slots.insert(address, value);
            slots.push(address as i64..(address + size) as i64);
        }
        Ok(slots)
    }

    /// The id must get through to every function in which evaluation has read it.
    pub fn check_kernel_id(&self) -> Result<(), String> {
        let callers = |id| self.callers[&id].iter().map(|&(caller, _)| caller);
        for id in reachable(self.id_readers.iter().copied(), callers) {
            let (function, calls) = (&self.output[id], &self.callers[&id]);
            let drops =
                |&(caller, call): &(FuncId, InstId)| self.output.call_has(&self.output[caller][call], NO_KERNEL_ID);
            if function.attributes.function.has(NO_KERNEL_ID) || calls.iter().any(drops) {
                return Err(format!("`{}` drops the kernel id", function.name));
            }
        }
        Ok(())
    }

    /// What `value` is whenever this kernel runs `function`.
    pub fn evaluate(&mut self, function: FuncId, value: Value) -> Result<Number, String> {
        self.number(function, value, MOST_DEPTH)
    }

    fn number(&mut self, id: FuncId, value: Value, depth: usize) -> Result<Number, String> {
        if let Some(&number) = self.known.get(&(id, value)) {
            return Ok(number);
        }
        let (output, function) = (self.output, &self.output[id]);
        let depth = depth.checked_sub(1).ok_or("its address is made from itself")?;
        let number = match (value, output.operation(function, value)) {
            (Value::Literal(literal), _) => Number::plain(literal.bits() as u64),
            (Value::Global(global), _) if output[global].space == SHARED_SPACE && id == self.kernel => {
                let is_dynamic = output.size_of(output[global].value_type) == Some(0);
                Number { bits: if is_dynamic { self.frame.size as u64 } else { 0 }, from_global: true }
            }
            (Value::Arg(index), _) => self.argument(id, index, depth)?,
            _ if let Some(gep) = output.gep(function, value) => {
                let base = self.number(id, gep.base, depth)?;
                Number { bits: base.bits.wrapping_add_signed(self.offset(id, gep, depth)?), ..base }
            }
            (_, Some((opcode, _, operands))) => self.compute(id, opcode, operands, depth)?,
            (Value::Inst(inst), _) if matches!(function[inst].op, Op::Load(_)) => self.load(id, inst, depth)?,
            (Value::Inst(inst), _) if output.callee_name(&function[inst]) == Some(KERNEL_ID) => {
                self.id_readers.insert(id);
                let stated = output[self.kernel].metadata.get(KERNEL_ID).and_then(|node| node.int(0));
                Number::plain(stated.ok_or("the kernel has no id")? as u64)
            }
            _ => return Err(format!("`{}` has no address for it", function.name)),
        };
        let number = Number { bits: number.bits & u64::MAX >> (64 - self.width(id, value)), ..number };
        self.known.insert((id, value), number);
        Ok(number)
    }

    fn width(&self, function: FuncId, value: Value) -> u32 {
        self.output.type_of(&self.output[function], value).int_bits().unwrap_or(32).min(64)
    }

    fn signed(&mut self, function: FuncId, value: Value, depth: usize) -> Result<i64, String> {
        let unused = 64 - self.width(function, value);
        Ok((self.number(function, value, depth)?.bits << unused) as i64 >> unused)
    }

    fn compute(&mut self, id: FuncId, opcode: Opcode, operands: &[Value], depth: usize) -> Result<Number, String> {
        let first = self.number(id, operands[0], depth)?;
        Ok(match opcode {
            Opcode::IntToPtr | Opcode::PtrToInt | Opcode::Trunc | Opcode::ZExt => Number::plain(first.bits),
            Opcode::SExt => Number::plain(self.signed(id, operands[0], depth)? as u64),
            Opcode::Add => Number::plain(first.bits.wrapping_add(self.number(id, operands[1], depth)?.bits)),
            _ => return Err(format!("`{}` computes its address in an unknown way", self.output[id].name)),
        })
    }

    /// How far `gep` moves.
    fn offset(&mut self, id: FuncId, gep: Gep<'_>, depth: usize) -> Result<i64, String> {
        let mut sum: i64 = 0;
        for step in gep.steps() {
            sum = sum.wrapping_add(self.signed(id, step.index, depth)?.wrapping_mul(step.scale as i64));
        }
        Ok(sum)
    }

    /// Every call that runs must pass the same address, or hand on a parameter that has it.
    fn argument(&mut self, function: FuncId, index: u32, depth: usize) -> Result<Number, String> {
        let (mut pending, mut seen, mut found) = (vec![(function, index)], FxHashSet::default(), None::<Number>);
        while let Some((callee, index)) = pending.pop() {
            for (caller, call) in self.callers[&callee].clone() {
                match self.output[caller][call].arguments().get(index as usize) {
                    None => return Err(format!("`{}` does not pass it", self.output[caller].name)),
                    Some(&Value::Arg(own))
                        if caller != self.kernel && !self.known.contains_key(&(caller, Value::Arg(own))) =>
                    {
                        if seen.insert((caller, own)) {
                            pending.push((caller, own));
                        }
                    }
                    Some(&value) => {
                        let passed = self.number(caller, value, depth)?;
                        if *found.get_or_insert(passed) != passed {
                            return Err(format!("`{}` passes a second address", self.output[caller].name));
                        }
                    }
                }
            }
        }
        found.ok_or_else(|| "no call passes it".to_owned())
    }

    fn load(&mut self, id: FuncId, inst: InstId, depth: usize) -> Result<Number, String> {
        let (output, function) = (self.output, &self.output[id]);
        let (address, ty) = (function[inst].operands[0], function[inst].ty);
        let size = output.size_of(ty).unwrap_or(1) as i64;
        let content = if output.type_of(function, address) == Type::Ptr(SHARED_SPACE) {
            let slot = self.number(id, address, depth)?.bits;
            let is_whole = |&value: &Value| output.type_of(&output[self.kernel], value) == ty;
            self.slots.get(&slot).copied().filter(is_whole).ok_or("the kernel does not set its slot")?
        } else {
            let (table, offset) = match output.gep(function, address) {
                Some(gep) => (gep.base, self.offset(id, gep, depth)?),
                None => (address, 0),
            };
            entry(output, table, offset, size).ok_or("a table has no entry for it")?
        };
        Ok(Number::plain(self.number(self.kernel, content, depth)?.bits))
    }
}

impl Number {
    fn plain(bits: u64) -> Self {
        Self { bits, from_global: false }
    }
}

/// The element of `size` bytes at `offset` in a constant array.
fn entry(module: &Module, table: Value, offset: i64, size: i64) -> Option<Value> {
    let Value::Global(table) = table else { return None };
    let Value::Const(elements) = module[table].initializer.filter(|_| module[table].constant)? else { return None };
    let index = usize::try_from(offset / size).ok().filter(|_| offset % size == 0)?;
    module[elements].operands().get(index).copied().filter(|element| !matches!(element, Value::Poison(_)))
}
