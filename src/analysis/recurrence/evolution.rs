//! The recurrence of a value, found by following its operands.

use rustc_hash::FxHashMap;

use super::form::{Recurrence, Scope};
use super::polynomial::{Polynomial, Variable};
use super::region::Region;
use crate::ir::{BlockId, Flags, Gep, Inst, InstId, Opcode, Type, Value};

/// The longest chain of instructions that is followed.
pub(super) const MAX_CHAIN: u32 = 32;

/// Says which values inside a region are the same throughout. That is for the caller to know: a load is, if it can
/// show that nothing stores there.
pub trait Invariants {
    /// What stands for `value` ahead of the region, looking at most `depth` instructions back.
    fn ahead(&mut self, region: &Region<'_>, value: Value, depth: u32) -> Option<Value>;
}

/// An invariant integer, read as signed, or the distance to an invariant pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub value: Value,
    pub distance: Option<Distance>,
}

/// A count of steps of some bytes from a pointer. The caller must show that it is a whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    pub from: Value,
    pub step: i64,
}

/// The recurrences of one region. Asking for one fills a cache and numbers the parameters that it meets.
pub struct ScalarEvolution<'a, I> {
    pub(super) region: Region<'a>,
    invariants: I,
    parameters: Vec<Parameter>,
    inductions: FxHashMap<InstId, Recurrence>,
    cache: FxHashMap<InstId, Option<Recurrence>>,
}

impl Parameter {
    /// The instructions from whose values it is made.
    pub fn sources(self) -> impl Iterator<Item = InstId> {
        self.distance.map(|distance| distance.from).into_iter().chain([self.value]).filter_map(Value::as_inst)
    }
}

impl<'a, I: Invariants> ScalarEvolution<'a, I> {
    pub fn new(region: Region<'a>, invariants: I) -> Self {
        Self {
            region,
            invariants,
            parameters: Vec::new(),
            inductions: FxHashMap::default(),
            cache: FxHashMap::default(),
        }
    }

    /// Goes on with another source of invariants, which must agree with the answers that the old one gave.
    pub fn map_invariants<J>(self, convert: impl FnOnce(I) -> J) -> ScalarEvolution<'a, J> {
        let Self { region, invariants, parameters, inductions, cache } = self;
        ScalarEvolution { region, invariants: convert(invariants), parameters, inductions, cache }
    }

    pub fn region(&self) -> &Region<'a> {
        &self.region
    }

    pub fn invariants(&self) -> &I {
        &self.invariants
    }

    /// Number `n` is `Variable::Parameter(n)`.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The header phis that are functions of the counters.
    pub fn inductions(&self) -> &FxHashMap<InstId, Recurrence> {
        &self.inductions
    }

    /// Notes that an edge within an iteration can be taken.
    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self.region.add_edge(from, to);
    }

    pub(super) fn add_inductions(&mut self, inductions: Vec<(InstId, Recurrence)>) {
        self.inductions.extend(inductions);
        self.cache.retain(|_, form| form.is_some());
    }

    /// The recurrence of `value` where it is used in `scope`, after any loops that have ended by then.
    pub fn at(&mut self, value: Value, scope: Scope) -> Option<Recurrence> {
        let form = self.of(value).or_else(|| self.last_value(value, scope))?;
        self.leave_loops(form, scope)
    }

    /// The recurrence of `value` where it is defined.
    pub fn of(&mut self, value: Value) -> Option<Recurrence> {
        self.form(value, MAX_CHAIN)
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
    fn leave_loops(&self, mut form: Recurrence, scope: Scope) -> Option<Recurrence> {
        let loops = &self.region.loops;
        let last_ended = |form: &Recurrence| form.counters().filter(|level| !loops.path(scope).contains(level)).max();
        while let Some(level) = last_ended(&form) {
            // Only the header of a top-tested loop has values that outlive it, and it runs once more.
            form = self.at_end(form, level, i64::from(!loops[level].is_rotated()))?;
            if last_ended(&form) == Some(level) {
                return None;
            }
        }
        Some(form)
    }

    /// A form with the counter of a loop `beyond` steps past its last iteration.
    fn at_end(&self, form: Recurrence, level: usize, beyond: i64) -> Option<Recurrence> {
        let own = &self.region.loops[level];
        let steps = match own.constant_trips {
            Some(trips) => Polynomial::constant(trips - 1),
            None if own.descent > 0 => own.room()?.divided(own.descent)?,
            // The loop is still being counted.
            None => return None,
        };
        form.after(level, &own.lower, steps.offset(beyond)?)
    }

    pub(super) fn incoming(&self, phi: InstId, from: BlockId) -> Option<Value> {
        self.region.analyses.function[phi].incoming().find(|&(_, block)| block == from).map(|(value, _)| value)
    }

    fn type_of(&self, value: Value) -> Type {
        self.region.analyses.module.type_of(self.region.analyses.function, value)
    }

    /// The width of an integer that can have a recurrence.
    pub(super) fn bits(&self, value: Value) -> Option<u32> {
        match self.type_of(value) {
            Type::Int(bits @ 2..=64) => Some(bits),
            _ => None,
        }
    }

    fn form(&mut self, value: Value, chain: u32) -> Option<Recurrence> {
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
        if let Some(form) = self.inductions.get(&id) {
            return Some(form.clone());
        }
        if let Some(form) = self.cache.get(&id) {
            return form.clone();
        }
        let form = chain.checked_sub(1).and_then(|chain| match self.region.sole_value(value) {
            Some(passed) => self.form(passed, chain),
            None => self.compute(self.region.visible(value)?, chain),
        });
        let is_simple = |form: &Recurrence| form.exact && form.value.terms().all(|(monomial, _)| monomial.len() <= 2);
        let form = match form {
            // An address is too large for a parameter, though the difference of two is not.
            None if inside && self.region.analyses.function[id].opcode() == Some(Opcode::PtrToInt) => None,
            None if inside => self.invariants.ahead(&self.region, value, chain).and_then(|value| self.invariant(value)),
            Some(form) if inside || is_simple(&form) => Some(form),
            _ => self.invariant(value),
        };
        self.cache.insert(id, form.clone());
        form
    }

    /// A value that the region does not change, as a base or a parameter.
    fn invariant(&mut self, value: Value) -> Option<Recurrence> {
        if let Type::Ptr(space) = self.type_of(value) {
            let layout = self.region.analyses.module.layout.pointer(space);
            let is_plain = layout.integral && layout.bits == 64 && layout.index_bits == 64;
            return is_plain.then(|| Recurrence::origin(Some(value)));
        }
        Some(Recurrence::exactly(self.symbol(Parameter { value, distance: None })))
    }

    pub(super) fn symbol(&mut self, parameter: Parameter) -> Polynomial {
        let index = self.parameters.iter().position(|&known| known == parameter).unwrap_or_else(|| {
            self.parameters.push(parameter);
            self.parameters.len() - 1
        });
        Polynomial::term(1, &[Variable::Parameter(index)])
    }

    fn compute(&mut self, inst: &Inst, chain: u32) -> Option<Recurrence> {
        if let Some(gep) = inst.as_gep() {
            let base = self.form(gep.base, chain)?;
            return self.advance(base, gep, chain);
        }
        let (opcode, no_wrap) = (inst.opcode()?, inst.flags.contains(Flags::NSW));
        let bits = self.bits(inst.operands[0]);
        let mut operand = |index: usize| self.form(inst.operands[index], chain);
        match opcode {
            Opcode::Add => operand(0)?.plus(1, operand(1)?, no_wrap),
            Opcode::Or if inst.flags.contains(Flags::DISJOINT) => operand(0)?.plus(1, operand(1)?, true),
            Opcode::Sub => operand(0)?.plus(-1, operand(1)?, no_wrap),
            Opcode::Mul => operand(0)?.times(operand(1)?, no_wrap),
            Opcode::Xor if inst.operands[1].as_int() == Some(-1) => operand(1)?.plus(-1, operand(0)?, true),
            Opcode::Shl => {
                let shift = inst.operands[1].as_int().filter(|shift| (0..32).contains(shift))?;
                operand(0)?.times(Recurrence::exactly(Polynomial::constant(1 << shift)), no_wrap)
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

    /// Adds the steps of `gep` to `address`.
    pub(super) fn advance(&mut self, mut address: Recurrence, gep: Gep<'_>, chain: u32) -> Option<Recurrence> {
        let inbounds = gep.flags.contains(Flags::INBOUNDS);
        for step in gep.steps() {
            let (index, bits) = (self.form(step.index, chain)?, self.bits(step.index)?);
            let index = if bits < 64 { index.unwrapped(bits, true) } else { index };
            address = address.plus(step.scale.try_into().ok()?, index, inbounds)?;
        }
        address.inbounds &= inbounds;
        Some(address)
    }
}
