//! Whether a region writes all of a captured array and reads none of it.
//!
//! Clang gives globalized variables no lifetime markers. So in a loop, only such a write shows that
//! an array carries nothing over from the last iteration. The shape that is recognised is a statically
//! scheduled worksharing loop from 0 to a constant, which stores element `i` in every iteration `i`.

use super::device::DeviceModule;
use super::runtime::{RuntimeCall, STATIC_LOOP};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::uses::Uses;
use crate::analysis::walk::reachable;
use crate::ir::{BlockId, FuncId, Function, Inst, InstId, IntPredicate, Op, Opcode, Step, Value};

/// The runtime's numbers for static schedules: in chunks that threads take in turn, or one for each.
const CHUNKED: i128 = 33;
const UNCHUNKED: i128 = 34;

/// The bytes from the start of parameter `param` that the team surely writes in `body`, if it reads none.
pub fn written_bytes(device: &DeviceModule<'_>, body: FuncId, param: u32) -> Option<u64> {
    let (body, param) = forwarded(device, body, param).unwrap_or((body, param));
    let (module, analyses) = (device.module, &device.analyses[body]);
    let (body, uses) = (analyses.function, analyses.uses());
    let mut stores = Vec::new();
    for element in uses.of(Value::Arg(param)) {
        let address = body[element.user].as_gep()?;
        for used in uses.of(element.user.into()) {
            if !matches!(body[used.user].op, Op::Store(_)) || used.operand != 1 {
                return None;
            }
            stores.push((used.user, address));
        }
    }
    let is_start = |inst: &Inst| module.callee_name(inst).is_some_and(|name| name.starts_with(STATIC_LOOP));
    let (start, call) = body.instructions().find(|(_, inst)| is_start(inst))?;
    if !matches!(device.runtime.classify(call)?, RuntimeCall::Schedule) || body.linkage.is_interposable() {
        return None;
    }
    let shared = SharedLoop::new(analyses, start)?;
    let covered = stores.into_iter().filter_map(|(store, address)| {
        let size = module.size_of(module.type_of(body, body[store].operands[0]))?;
        let mut steps = address.steps().filter(|step| step.index.as_int() != Some(0));
        let (Some(Step { index, scale }), None) = (steps.next(), steps.next()) else { return None };
        if scale != size.into() || !shared.always_runs(uses.position(store)?.0, index) {
            return None;
        }
        u64::try_from(shared.last).ok()?.checked_add(1)?.checked_mul(size)
    });
    covered.max()
}

/// With debug info, the outlined function only hands its parameters to the real body.
fn forwarded(device: &DeviceModule<'_>, body: FuncId, param: u32) -> Option<(FuncId, u32)> {
    let module = device.module;
    if module[body].layout.len() != 1 {
        return None;
    }
    let [only] = device.analyses[body].uses().of(Value::Arg(param)) else { return None };
    let callee = module[body][only.user].direct_callee()?;
    let is_parameter = !module[callee].is_declaration() && only.operand < module[callee].params.len();
    is_parameter.then_some((callee, only.operand as u32))
}

/// A worksharing loop over `0..=last`. The runtime puts a thread's bounds and stride in three cells.
struct SharedLoop<'f> {
    function: &'f Function,
    uses: &'f Uses,
    lower: Value,
    upper: Value,
    stride: Value,
    last: i128,
    /// The block that moves both bounds on to the thread's next chunk.
    advance: Option<BlockId>,
}

impl<'f> SharedLoop<'f> {
    fn new(analyses: &'f FunctionAnalyses<'_>, start: InstId) -> Option<Self> {
        let (module, function, uses) = (analyses.module, analyses.function, analyses.uses());
        let &[_, _, schedule, _, lower, upper, stride, step, _] = function[start].arguments() else { return None };
        let (block, position) = uses.position(start)?;
        let stored = |id: InstId, cell| {
            (matches!(function[id].op, Op::Store(_)) && function[id].operands[1] == cell)
                .then(|| function[id].operands[0])
        };
        let before = &function[block].insts[..position];
        let initial = |cell| before.iter().rev().find_map(|&id| stored(id, cell))?.as_int();
        if block != function.entry() || step.as_int() != Some(1) || initial(lower) != Some(0) {
            return None;
        }
        let mut shared = Self { function, uses, lower, upper, stride, last: initial(upper)?, advance: None };

        let mut advances = Vec::new();
        for cell in [lower, upper, stride] {
            // On AMDGPU the cell is a cast of its slot.
            let slot = shared.operands(cell, &[Opcode::AddrSpaceCast]).first().copied().unwrap_or(cell);
            if !matches!(function.definition(slot)?.op, Op::Alloca { .. }) {
                return None;
            }
            let of_slot = uses.of(slot).iter().filter(|used| slot != cell && cell != used.user.into());
            for user in uses.of(cell).iter().chain(of_slot).map(|used| used.user) {
                let marks = module.marks_lifetime(&function[user]);
                match stored(user, cell) {
                    Some(_) if before.contains(&user) => {}
                    Some(value) if cell == upper && shared.is_clamped(value) => {}
                    Some(value) if shared.is_advanced(value, cell) => advances.push((cell, uses.position(user)?.0)),
                    None if user == start || marks || matches!(function[user].op, Op::Load(_)) => {}
                    _ => return None,
                }
            }
        }
        shared.advance = match (schedule.as_int()?, &advances[..]) {
            (UNCHUNKED, []) => None,
            (CHUNKED, &[(first, block), (second, same)]) if [first, second] == [lower, upper] && block == same => {
                Some(block)
            }
            _ => return None,
        };
        Some(shared)
    }

    fn operands(&self, value: Value, opcodes: &[Opcode]) -> &'f [Value] {
        let inst = self.function.definition(value).filter(|inst| inst.opcode().is_some_and(|op| opcodes.contains(&op)));
        inst.map_or(&[], |inst| &inst.operands)
    }

    fn loads(&self, value: Value, cell: Value) -> bool {
        self.function.definition(value).is_some_and(|inst| matches!(inst.op, Op::Load(_)) && inst.operands[0] == cell)
    }

    /// `upper > last ? last : upper`
    fn is_clamped(&self, value: Value) -> bool {
        let &[test, limit, bound] = self.operands(value, &[Opcode::Select]) else { return false };
        self.operands(test, &[IntPredicate::Sgt, IntPredicate::Ugt].map(Opcode::ICmp)) == [bound, limit]
            && limit.as_int() == Some(self.last)
            && self.loads(bound, self.upper)
    }

    fn is_advanced(&self, value: Value, cell: Value) -> bool {
        let &[old, by] = self.operands(value, &[Opcode::Add]) else { return false };
        self.loads(old, cell) && self.loads(by, self.stride)
    }

    /// The value that `block` tests against the upper bound, going to its first successor if within.
    fn tested(&self, block: BlockId) -> Option<Value> {
        let end = &self.function[self.function.terminator(block)];
        let test = *end.operands.first().filter(|_| end.op == Op::Br)?;
        let at_most = [IntPredicate::Sle, IntPredicate::Ule].map(Opcode::ICmp);
        let &[value, bound] = self.operands(test, &at_most) else { return None };
        (self.loads(bound, self.upper) || self.is_clamped(bound)).then_some(value)
    }

    /// Whether `index` is the loop's counter and `block` runs once for each of its values.
    fn always_runs(&self, block: BlockId, index: Value) -> bool {
        let counter = self.operands(index, &[Opcode::SExt, Opcode::ZExt]).first().copied().unwrap_or(index);
        let Some(header) = self.header_of(counter) else { return false };
        let &[inside, after] = self.function.successors(header) else { return false };
        let (entry, advance) = (self.function.entry(), self.advance.unwrap_or(header));
        let repeats =
            self.advance.is_none() || self.leads(after, advance, &[header]) && self.leads(advance, header, &[]);
        repeats
            && self.leads(entry, header, &[advance])
            && self.leads(inside, block, &[header, advance])
            && self.leads(block, header, &[advance])
    }

    /// The block of `counter`, if that is a phi which counts up from the lower bound and is tested there.
    fn header_of(&self, counter: Value) -> Option<BlockId> {
        let (phi, (header, _)) = (self.function.definition(counter)?, self.uses.position(counter.as_inst()?)?);
        let is_next = |value| match self.operands(value, &[Opcode::Add]) {
            &[old, by] => old == counter && by.as_int() == Some(1),
            _ => false,
        };
        let counts =
            phi.op == Op::Phi && phi.operands.iter().all(|&value| self.loads(value, self.lower) || is_next(value));
        (counts && self.tested(header) == Some(counter)).then_some(header)
    }

    /// Whether a thread with work left gets from `from` to `goal` before it returns or meets one of `avoided`.
    fn leads(&self, from: BlockId, goal: BlockId, avoided: &[BlockId]) -> bool {
        let is_lost = |block| block != goal && (self.function.successors(block).is_empty() || avoided.contains(&block));
        let passed = reachable([from], |block| {
            let successors = if block == goal || is_lost(block) { &[] } else { self.function.successors(block) };
            let tests_for_work = self.tested(block).is_some_and(|value| self.loads(value, self.lower));
            successors.iter().copied().take(if tests_for_work { 1 } else { usize::MAX })
        });
        !passed.into_iter().any(is_lost)
    }
}
