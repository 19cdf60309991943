//! The recurrence of a value, found by following its operands.

use rustc_hash::FxHashMap;

use super::extremes::{Extreme, as_extreme};
use super::form::{Recurrence, Scope};
use super::parameter::Parameter;
use super::polynomial::Polynomial;
use super::region::Region;
use super::tables::Uniform;
use crate::analysis::values::implied::implied;
use crate::ir::{BlockId, Flags, Gep, Inst, InstId, Op, Opcode, Type, Value};

/// The longest chain of instructions that is followed.
pub(super) const MAX_CHAIN: u32 = 32;

/// Says which values inside a region are the same throughout. That is for the caller to know: a load is, if it can
/// show that nothing stores there.
pub trait Invariants {
    /// What stands for `value` ahead of the region, looking at most `depth` instructions back.
    fn ahead(&mut self, region: &Region<'_>, value: Value, depth: u32) -> Option<Value>;

    /// Whether the caller can show that the table from which `load` reads never changes.
    fn may_read_table(&self, load: InstId) -> bool;
}

/// The recurrence of each operand of an instruction, on request.
pub type Operands<'o, E> = &'o mut dyn FnMut(&mut E, Value) -> Option<Recurrence>;

/// The recurrences of one region. Asking for one fills a cache and numbers the parameters that it meets.
pub struct ScalarEvolution<'a, I> {
    pub(super) region: Region<'a>,
    invariants: I,
    parameters: Vec<Parameter>,
    inductions: FxHashMap<InstId, Recurrence>,
    cache: FxHashMap<InstId, Option<Recurrence>>,
    /// By the number of their placeholders.
    pub(super) extremes: FxHashMap<usize, Extreme>,
    pub(super) uniforms: Vec<Uniform>,
    /// Whether a bound is being read, which may be taken to be uniform.
    pub(super) reads_bound: bool,
    /// The header phis that stand for themselves, and the steps that earlier readings have found.
    pub(super) open_phis: FxHashMap<InstId, Recurrence>,
    pub(super) steps: FxHashMap<InstId, Recurrence>,
    pub(super) has_learnt: bool,
    pub(super) provisional: Option<usize>,
}

impl<'a, I: Invariants> ScalarEvolution<'a, I> {
    pub fn new(region: Region<'a>, invariants: I) -> Self {
        Self {
            region,
            invariants,
            parameters: Vec::new(),
            inductions: FxHashMap::default(),
            cache: FxHashMap::default(),
            extremes: FxHashMap::default(),
            uniforms: Vec::new(),
            reads_bound: false,
            open_phis: FxHashMap::default(),
            steps: FxHashMap::default(),
            has_learnt: false,
            provisional: None,
        }
    }

    pub fn region(&self) -> &Region<'a> {
        &self.region
    }

    pub fn invariants(&self) -> &I {
        &self.invariants
    }

    /// The source must go on agreeing with the answers that it gave.
    pub fn invariants_mut(&mut self) -> &mut I {
        &mut self.invariants
    }

    /// Number `n` is `Variable::Parameter(n)`.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub fn uniforms(&self) -> &[Uniform] {
        &self.uniforms
    }

    /// The recurrence of a header phi that is a function of the counters.
    pub fn induction(&self, phi: InstId) -> Option<&Recurrence> {
        self.inductions.get(&phi).filter(|form| self.is_closed(form))
    }

    /// Notes that an edge within an iteration can be taken.
    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self.region.add_edge(from, to);
    }

    pub(super) fn add_inductions(&mut self, inductions: Vec<(InstId, Recurrence)>) {
        for (phi, _) in &inductions {
            self.open_phis.remove(phi);
        }
        self.inductions.extend(inductions);
        self.forget_failures();
    }

    /// Gives an instruction a recurrence that follows from the premises of its loop, and not from its operands.
    pub(super) fn settle(&mut self, id: InstId, form: Recurrence) {
        self.forget_failures();
        self.cache.insert(id, Some(form));
    }

    /// Keeps only the answers that more knowledge cannot improve.
    pub(super) fn forget_failures(&mut self) {
        let mut cache = std::mem::take(&mut self.cache);
        cache.retain(|_, form| form.as_ref().is_some_and(|form| self.is_closed(form)));
        self.cache = cache;
    }

    pub(super) fn forget_answers(&mut self) {
        self.cache.clear();
        self.inductions.clear();
        // Their offsets are in counters that the next reading may choose differently.
        self.uniforms.clear();
        self.open_phis.clear();
        self.provisional = None;
    }

    /// The recurrence of `value` where it is used in `scope`, after any loops that have ended by then.
    pub fn at(&mut self, value: Value, scope: Scope) -> Option<Recurrence> {
        self.open_at(value, scope).filter(|form| self.is_closed(form))
    }

    /// A parameter that is 1 where an invariant `condition` holds, and else 0.
    pub fn truth(&mut self, condition: Value) -> Option<Polynomial> {
        let known = self.ahead(condition, MAX_CHAIN)?;
        Some(self.symbol(Parameter::Value(known)))
    }

    /// The same number as an affine form, if no counter is multiplied by a variable.
    pub fn linearized(&mut self, form: &Polynomial) -> Option<Polynomial> {
        let mut sum = Polynomial::default();
        for (monomial, factor) in form.terms() {
            let product = Polynomial::term(1, monomial);
            let term = match monomial {
                [] | [_] => product,
                _ if product.has_counters() || self.has_placeholder(&product) => return None,
                _ => self.symbol(Parameter::Product(monomial.into())),
            };
            sum = sum.plus(factor, &term)?;
        }
        Some(sum).filter(Polynomial::is_affine)
    }

    /// Like [`Self::at`], but it may have placeholders.
    pub(super) fn open_at(&mut self, value: Value, scope: Scope) -> Option<Recurrence> {
        let own = self.form(value, MAX_CHAIN);
        let is_open_phi = value.as_inst().is_some_and(|id| self.open_phis.contains_key(&id));
        let last = if own.is_none() || is_open_phi { self.last_value(value, scope) } else { None };
        self.leave_loops(last.or(own)?, scope)
    }

    /// Whether it is a function of counters and invariants alone.
    pub(super) fn is_closed(&self, form: &Recurrence) -> bool {
        let is_phi = |id: InstId| self.region.loop_of_phi(id).is_some();
        !form.base.and_then(Value::as_inst).is_some_and(is_phi)
            && !form.polynomials().any(|own| self.has_placeholder(own))
    }

    pub(super) fn has_placeholder(&self, form: &Polynomial) -> bool {
        form.parameters().any(|index| matches!(self.parameters[index], Parameter::Placeholder(_)))
    }

    /// What a phi holds once its top-tested loop has ended: what the last iteration gave it.
    fn last_value(&mut self, value: Value, scope: Scope) -> Option<Recurrence> {
        let (phi, loops) = (value.as_inst()?, &self.region.loops);
        let level = self.region.loop_of_phi(phi)?;
        if loops.path(scope).contains(&level) || loops[level].is_rotated() {
            return None;
        }
        let next = self.incoming(phi, loops[level].latch)?;
        let form = self.at(next, Some(level))?;
        self.at_end(form, level, 0)
    }

    /// Replaces the counters of the loops that have ended by the time that `scope` is reached.
    pub fn leave_loops(&self, mut form: Recurrence, scope: Scope) -> Option<Recurrence> {
        let loops = &self.region.loops;
        let last_ended = |form: &Recurrence| form.counters().filter(|level| !loops.path(scope).contains(level)).max();
        while let Some(level) = last_ended(&form) {
            // Only the header of a top-tested loop has values that outlive it, and it runs once more.
            form = self.at_end(form, level, i64::from(!loops[level].is_rotated()))?;
            if last_ended(&form) == Some(level) {
                return None;
            }
        }
        // A placeholder is for the value in one iteration. After its loop it could cancel against another's.
        let has_ended = |id: InstId| {
            let analyses = self.region.analyses;
            let block = analyses.uses().position(id).map(|(block, _)| block);
            let is_inside = |level: usize| block.is_some_and(|block| analyses.loops().contains(loops[level].id, block));
            (0..loops.len()).any(|level| !loops.path(scope).contains(&level) && is_inside(level))
        };
        let mut placeholders = form.polynomials().flat_map(Polynomial::parameters);
        let is_stale =
            placeholders.any(|index| matches!(self.parameters[index], Parameter::Placeholder(id) if has_ended(id)));
        drop(placeholders);
        (!is_stale && (self.is_closed(&form) || !form.base.and_then(Value::as_inst).is_some_and(has_ended)))
            .then_some(form)
    }

    /// A form with the counter of a loop `beyond` steps past its last iteration.
    fn at_end(&self, form: Recurrence, level: usize, beyond: i64) -> Option<Recurrence> {
        let own = &self.region.loops[level];
        let steps = match own.constant_trips {
            Some(trips) => Polynomial::constant(trips - 1),
            None if own.descent > 0 && own.is_simple() => own.room()?.divided(own.descent)?,
            // The loop has several bounds, or is still being counted.
            None => return None,
        };
        form.after(level, &own.lower, steps.offset(beyond)?)
    }

    pub(super) fn incoming(&self, phi: InstId, from: BlockId) -> Option<Value> {
        self.region.analyses.function[phi].incoming().find(|&(_, block)| block == from).map(|(value, _)| value)
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.region.analyses.module.type_of(self.region.analyses.function, value)
    }

    /// The width of an integer that can have a recurrence.
    pub fn bits(&self, value: Value) -> Option<u32> {
        match self.type_of(value) {
            Type::Int(bits @ 2..=64) => Some(bits),
            _ => None,
        }
    }

    /// The width of a pointer that can have one.
    pub fn address_bits(&self, value: Value) -> Option<u32> {
        let Type::Ptr(space) = self.type_of(value) else { return None };
        let layout = self.region.analyses.module.layout.pointer(space);
        (layout.integral && matches!(layout.bits, 32 | 64) && layout.index_bits == layout.bits).then_some(layout.bits)
    }

    /// What stands for an invariant `value` ahead of the region.
    pub(super) fn ahead(&mut self, value: Value, chain: u32) -> Option<Value> {
        self.invariants.ahead(&self.region, value, chain)
    }

    pub(super) fn form(&mut self, value: Value, chain: u32) -> Option<Recurrence> {
        let inside = self.region.definition(value).is_some();
        match self.type_of(value) {
            Type::Ptr(_) if !inside => return self.invariant(value),
            Type::Ptr(_) | Type::Int(2..=64) => {}
            _ => return None,
        }
        if let Some(constant) = value.as_int() {
            return Polynomial::default().offset(constant as i64).map(Recurrence::exactly);
        }
        let Some(id) = value.as_inst() else { return self.invariant(value) };
        if let Some(form) = self.inductions.get(&id).or(self.open_phis.get(&id)) {
            return Some(form.clone());
        }
        if let Some(form) = self.cache.get(&id).filter(|form| form.is_some() || !self.reads_bound) {
            return form.clone();
        }
        let form = if inside { self.varying(id, chain) } else { self.unchanging(id, chain) };
        self.cache.insert(id, form.clone());
        form
    }

    /// An integer from ahead of the region.
    fn unchanging(&mut self, id: InstId, chain: u32) -> Option<Recurrence> {
        let is_simple = |form: &Recurrence| form.exact && form.value.terms().all(|(monomial, _)| monomial.len() <= 2);
        let seen = self.region.visible(id.into()).zip(chain.checked_sub(1));
        let form = seen.and_then(|(inst, chain)| self.combine(inst, &mut |this, operand| this.form(operand, chain)));
        form.filter(is_simple).or_else(|| self.invariant(id.into()))
    }

    /// A value from inside the region.
    fn varying(&mut self, id: InstId, chain: u32) -> Option<Recurrence> {
        let (inst, chain) = (&self.region.analyses.function[id], chain.checked_sub(1)?);
        if let Some(passed) = self.region.sole_value(id.into()).or_else(|| self.arm_inside_loop(id)) {
            return self.form(passed, chain);
        }
        // Each array in a struct is an array of its own.
        if is_field(inst)
            && let Some(field) = self.ahead(id.into(), chain)
        {
            return self.invariant(field);
        }
        // A stack slot that the region makes anew is at least the same throughout its life.
        if let Op::Alloca { .. } = inst.op {
            return self.invariant(id.into());
        }
        // An address is too large for a parameter, though the difference of two is not.
        if inst.opcode() == Some(Opcode::PtrToInt) {
            return None;
        } else if let Some(form) = self.combine(inst, &mut |this, operand| this.form(operand, chain)) {
            return Some(form);
        } else if let Some(known) = self.ahead(id.into(), chain) {
            return self.invariant(known);
        }
        match (&inst.op, inst.ty) {
            (Op::Load(_), Type::Ptr(_)) => self.form(inst.operands[0], chain).and_then(|entry| self.look_up(id, entry)),
            (_, Type::Ptr(_)) => None,
            _ if let Some(length) = self.chunk_length(inst, chain) => Some(length),
            _ if (inst.opcode() == Some(Opcode::Select) || as_extreme(inst).is_some())
                && let Some(form) = self.extreme(id, inst, chain) =>
            {
                Some(form)
            }
            _ if self.reads_bound => self.uniform(id, chain),
            _ => None,
        }
    }

    /// The arm that a `select` in a header gives whenever the body runs, if only the body uses it. `i > 0 && i--` has one.
    fn arm_inside_loop(&self, id: InstId) -> Option<Value> {
        let analyses = self.region.analyses;
        let function = analyses.function;
        let (Some(Opcode::Select), &[test, yes, no]) = (function[id].opcode(), &function[id].operands[..]) else {
            return None;
        };
        let (block, _) = analyses.uses().position(id)?;
        let own = self.region.loops.headed_by(block).map(|level| &self.region.loops[level])?;
        let is_in_body = |user: InstId| match analyses.uses().position(user) {
            Some((place, _)) if place == block => function[user].op == Op::Phi,
            place => place.is_some_and(|(place, _)| analyses.loops().contains(own.id, place)),
        };
        if own.is_rotated() || !analyses.uses().of(id.into()).iter().all(|used| is_in_body(used.user)) {
            return None;
        }
        let branch = &function[function.terminator(block)];
        let goes_on = analyses.loops().contains(own.id, branch.blocks[0]);
        let part =
            implied(branch.operands[0], goes_on, |value| self.region.visible(value)).find(|part| part.value == test)?;
        Some(if part.holds { yes } else { no })
    }

    /// A value that the region does not change, as a base or a parameter.
    fn invariant(&mut self, value: Value) -> Option<Recurrence> {
        if let Type::Ptr(_) = self.type_of(value) {
            return self.address_bits(value).map(|_| Recurrence::origin(Some(value)));
        }
        Some(Recurrence::exactly(self.symbol(Parameter::Value(value))))
    }

    pub(super) fn number(&mut self, parameter: Parameter) -> usize {
        self.parameters.iter().position(|known| *known == parameter).unwrap_or_else(|| {
            self.parameters.push(parameter);
            self.parameters.len() - 1
        })
    }

    pub(super) fn symbol(&mut self, parameter: Parameter) -> Polynomial {
        Polynomial::parameter(self.number(parameter))
    }

    /// The recurrence of an arithmetic instruction, from those of its operands.
    pub fn combine(&mut self, inst: &Inst, of: Operands<'_, Self>) -> Option<Recurrence> {
        if let Some(gep) = inst.as_gep() {
            let base = of(self, gep.base)?;
            return self.advance(base, gep, of);
        }
        let (opcode, no_wrap) = (inst.opcode()?, inst.flags.contains(Flags::NSW));
        let (bits, amount) = (self.bits(inst.operands[0]), inst.operands.get(1).and_then(|second| second.as_int()));
        let power = amount.filter(|shift| (0..32).contains(shift)).map(|shift| 1 << shift);
        if let (Opcode::Sub, Some([end, start])) = (opcode, self.as_addresses(inst)) {
            let (end, start) = (of(self, end)?, of(self, start)?);
            let is_exact = end.inbounds && start.inbounds;
            return self.share_base(&end, &start).then(|| end.based_on(None).plus(-1, start, is_exact))?;
        }
        let mut operand = |index: usize| of(self, inst.operands[index]);
        match opcode {
            Opcode::Add => operand(0)?.plus(1, operand(1)?, no_wrap),
            Opcode::Or if inst.flags.contains(Flags::DISJOINT) => operand(0)?.plus(1, operand(1)?, true),
            Opcode::Sub => operand(0)?.plus(-1, operand(1)?, no_wrap),
            Opcode::Mul => operand(0)?.times(operand(1)?, no_wrap),
            Opcode::Xor if amount == Some(-1) => operand(1)?.plus(-1, operand(0)?, true),
            Opcode::SDiv if amount == Some(-1) => operand(0)?.times(operand(1)?, true),
            Opcode::Shl => operand(0)?.times(Recurrence::exactly(Polynomial::constant(power?)), no_wrap),
            Opcode::AShr | Opcode::LShr | Opcode::SDiv | Opcode::UDiv => {
                let is_shift = matches!(opcode, Opcode::AShr | Opcode::LShr);
                let divisor =
                    if is_shift { power } else { amount.and_then(|own| own.try_into().ok()) }.filter(|&own| own > 0)?;
                let dividend = operand(0)?.unwrapped(bits?, matches!(opcode, Opcode::AShr | Opcode::SDiv));
                match dividend.value.divided(divisor).filter(|_| divisor > 1) {
                    Some(value) => Some(Recurrence { value, ..dividend }),
                    None if opcode == Opcode::AShr => self.in_elements(dividend, divisor),
                    None => None,
                }
            }
            Opcode::Trunc => {
                let mut form = operand(0)?;
                form.exact &= no_wrap;
                Some(form)
            }
            Opcode::SExt => Some(operand(0)?.unwrapped(bits?, true)),
            Opcode::ZExt => Some(operand(0)?.unwrapped(bits?, inst.flags.contains(Flags::NNEG))),
            _ => None,
        }
    }

    /// The pointers behind the two operands of an instruction, if both are whole addresses.
    fn as_addresses(&self, inst: &Inst) -> Option<[Value; 2]> {
        let pointer = |operand: Value| {
            let cast = self.region.visible(operand).filter(|cast| cast.opcode() == Some(Opcode::PtrToInt))?;
            Some(cast.operands[0]).filter(|&pointer| self.address_bits(pointer) == self.bits(operand))
        };
        let &[first, second] = &inst.operands[..] else { return None };
        Some([pointer(first)?, pointer(second)?])
    }

    /// Adds the steps of `gep` to `address`.
    pub(super) fn advance(
        &mut self,
        mut address: Recurrence,
        gep: Gep<'_>,
        of: Operands<'_, Self>,
    ) -> Option<Recurrence> {
        let (inbounds, width) = (gep.flags.contains(Flags::INBOUNDS), self.address_bits(gep.base)?);
        for step in gep.steps() {
            let (index, bits) = (of(self, step.index)?, self.bits(step.index)?);
            let index = if bits < width { index.unwrapped(bits, true) } else { index };
            address = address.plus(step.scale.try_into().ok()?, index, inbounds && bits <= width)?;
        }
        address.inbounds &= inbounds;
        Some(address)
    }
}

/// Whether it is the address of a later member of a struct.
fn is_field(inst: &Inst) -> bool {
    let is_member = |gep: Gep<'_>| gep.steps().len() > 1 && gep.steps().next_back().is_some_and(|step| step.scale == 1);
    inst.as_gep().is_some_and(|gep| is_member(gep) && gep.constant_offset().is_some_and(|offset| offset > 0))
}
