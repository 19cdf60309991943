//! Calls. A few intrinsics have their meaning. Any other callee is opaque, and must be called alike by both functions.

use super::memory::{Contents, Write, is_below};
use super::operations::resized;
use super::program::{Modelled, unsupported};
use super::run::{Call, Executor, Lanes, Step, bits, ids, pointer};
use super::world::Tag;
use crate::ir::{Flags, Inst, Module, Opcode, Type};
use crate::smt::semantics::{Pointer, SymbolicValue};
use crate::smt::term::Bits;

/// Whether a callee uses its pointers only for the bytes behind them.
pub fn only_reaches_bytes(name: &str) -> bool {
    let stems = ["llvm.lifetime.", "llvm.memset.p", "llvm.memcpy.p", "llvm.memmove.p"];
    stems.iter().any(|stem| name.starts_with(stem))
}

/// Whether a call is a function of its arguments.
pub fn is_pure(module: &Module, call: &Inst) -> bool {
    module.call_memory(call).is_some_and(|own| own.is_none())
        && ["willreturn", "nounwind"].iter().all(|own| module.call_has(call, own))
}

/// Whether all that an instruction does to memory and to control is modelled.
pub fn is_transparent(module: &Module, inst: &Inst) -> bool {
    let is_known =
        |name: &str| only_reaches_bytes(name) || name == "llvm.assume" || name.starts_with("llvm.experimental.noalias");
    inst.as_call().is_none() || is_pure(module, inst) || module.callee_name(inst).is_some_and(is_known)
}

impl<'t> Executor<'_, 't> {
    pub fn call(&mut self, inst: &Inst) -> Modelled<Lanes<'t>> {
        let module = &self.program.module;
        if inst.as_call().is_some_and(|call| !call.bundles.is_empty()) || module.call_has(inst, "returns_twice") {
            return unsupported("an operand bundle, or a call that returns twice,");
        }
        let name = module.callee_name(inst).unwrap_or_default();
        let words = Vec::from_iter(name.split('.'));
        match words[..] {
            ["llvm", "dbg" | "donothing", ..] | ["llvm", "experimental", "noalias", ..] => return Ok(Vec::new()),
            ["llvm", "lifetime", marker, ..] => {
                let lanes = self.peek(inst.arguments()[inst.arguments().len() - 1])?;
                self.set_lifetime(pointer(&lanes[0])?, marker == "start");
                return Ok(Vec::new());
            }
            _ => {}
        }
        let arguments = self.operands_of(inst, inst.arguments())?;
        self.claim_for_call(inst, name, &arguments.concat());
        let lanes = match words[..] {
            _ if only_reaches_bytes(name) => self.transfer(inst, words[1], &arguments).map(|()| Vec::new())?,
            ["llvm", "assume"] => {
                let holds = bits(&self.definite("an assumption", &arguments[0])?[0]).bit_is_set(0);
                self.undefined_if(!holds, "an assumption is false");
                Vec::new()
            }
            ["llvm", "expect", ..] => arguments[0].clone(),
            ["llvm", name, "with", "overflow", ..] => self.with_overflow(name, &arguments)?,
            ["llvm", "vector", "reduce", name, ..] if !name.starts_with('f') => {
                let Some(opcode) = Opcode::from_name(name) else {
                    return unsupported(format_args!("the reduction `{name}`"));
                };
                let mut step = |sum: SymbolicValue<'t>, &lane| self.apply(opcode, Flags::empty(), sum.ty, &[sum, lane]);
                vec![arguments[0][1..].iter().try_fold(arguments[0][0], &mut step)?]
            }
            _ => self.opaque(inst, name, &arguments)?,
        };
        self.under_fast_math(inst, lanes)
    }

    fn with_overflow(&mut self, name: &str, arguments: &[Lanes<'t>]) -> Modelled<Lanes<'t>> {
        let (sign, operation) = name.split_at(1);
        let Some(opcode) = Opcode::from_name(operation) else {
            return unsupported(format_args!("`{name}.with.overflow`"));
        };
        let (mut results, mut overflows) = (Vec::new(), Vec::new());
        for (&a, &b) in arguments[0].iter().zip(&arguments[1]) {
            let plain = [a, b].map(|lane| self.semantics.integer(bits(&lane)));
            let checked = self.apply(opcode, if sign == "s" { Flags::NSW } else { Flags::NUW }, a.ty, &plain)?;
            results.push(SymbolicValue { poison: a.poison | b.poison, ..checked });
            overflows.push(self.semantics.integer(checked.poison.to_bit()).or_poison_if(a.poison | b.poison));
        }
        Ok([results, overflows].concat())
    }

    /// `memset`, `memcpy` or `memmove`.
    fn transfer(&mut self, inst: &Inst, kind: &str, arguments: &[Lanes<'t>]) -> Modelled<()> {
        if inst.arguments()[3].as_int() != Some(0) {
            return unsupported("a volatile access");
        }
        let length = resized(bits(&self.definite("a length", &arguments[2])?[0]), self.world.pointer_bits, false);
        let access = |this: &mut Self, index: usize| this.access(inst, &arguments[index], length, 1, index == 0);
        let (to, contents) = if kind == "memset" {
            let [first, second] = self.choices.twice("a store", &arguments[1])?;
            (access(self, 0)?, Contents::Repeated(self.byte_of(arguments[1][0], [first[0], second[0]], 0)))
        } else {
            let (from, to) = (access(self, 1)?, access(self, 0)?);
            let spaces = [from, to].map(|pointer| self.run.memory.private_index(self.world, pointer));
            if kind == "memcpy" && spaces[0] == spaces[1] {
                let distances = [(from, to), (to, from)].map(|(a, b)| self.world.difference(a.address, b.address));
                let overlaps =
                    !distances[0].is_zero() & (is_below(distances[0], length) | is_below(distances[1], length));
                self.undefined_if(overlaps, "the two sides of `memcpy` overlap");
            }
            (to, Contents::Copied(from))
        };
        self.run.memory.writes.push(Write { happens: self.path, pointer: to, length, contents });
        let shown =
            arguments[..3].iter().map(|lanes| self.choices.settled("a step", lanes)).collect::<Modelled<_>>()?;
        self.run.steps.push((self.path, Step::Call(kind.to_owned(), shown, Vec::new())));
        Ok(())
    }

    fn opaque(&mut self, inst: &Inst, name: &str, arguments: &[Lanes<'t>]) -> Modelled<Lanes<'t>> {
        let (module, mut operands) = (&self.program.module, arguments.concat());
        if name.is_empty() {
            let callee = self.peek(inst.operands[inst.operands.len() - 1])?;
            operands.extend(self.definite("a callee", &callee)?);
        } else if name.starts_with("llvm.") {
            self.doubt(format!("the meaning of `{name}`"));
        }
        let (looks, results) = (self.choices.twice("an argument", &operands)?, self.program.lanes(inst.ty)?);
        let types = Vec::from_iter(arguments.iter().map(|lanes| Vec::from_iter(lanes.iter().map(|lane| lane.ty))));
        let signature = format!("{name} {types:?} {results:?} {}", self.convention_of(inst));
        let (effects, is_pure) = (module.call_memory(inst), is_pure(module, inst));
        if inst.direct_callee().is_some_and(|id| module[id].linkage.is_local()) {
            self.doubt(format!("the body of `@{name}`"));
        }

        let (title, place) = if is_pure {
            let place = Vec::from_iter(looks[0].iter().flat_map(|lane| self.as_arguments(lane)));
            let is_open = looks[0].iter().zip(&looks[1]).map(|(a, b)| a.poison | !a.data.same(b.data));
            self.run
                .doubts
                .push((self.path & self.terms.any(is_open), format!("what `@{name}` makes of poison or undef")));
            // The result is that for one look, though it may vary with the argument.
            if ids(&looks[0]) != ids(&looks[1]) {
                self.claim(format!("a use of undef by `@{name}`"), ids(&looks.concat()));
            }
            if !module.call_has(inst, "speculatable") {
                let traps = self.world.whether(&format!("{signature} traps"), &place);
                self.undefined_if(traps, format_args!("`@{name}` has, for these arguments"));
            }
            (signature.clone(), place)
        } else {
            ("a call".to_owned(), vec![self.call_count])
        };
        let result =
            |(index, &lane): (usize, &Type)| self.input(&format!("result {index} of {title}"), &place, lane, Tag::None);
        let lanes = Vec::from_iter(results.iter().enumerate().map(result));

        let mut rest = &looks[0][..];
        let shown =
            Vec::from_iter(arguments.iter().map(|lanes| rest.split_off(..lanes.len()).unwrap_or_default().to_vec()));
        let callee = if name.is_empty() { "a pointer".to_owned() } else { format!("@{name}") };
        let shown_result = self.choices.settled("a step", &lanes)?;
        self.run.steps.push((self.path, Step::Call(callee, shown, shown_result)));
        if !is_pure {
            self.have_effects(inst, signature, looks, effects.is_none_or(|own| !own.only_reads()));
        }
        Ok(lanes)
    }

    /// All that a pure callee can tell of a value.
    fn as_arguments(&self, lane: &SymbolicValue<'t>) -> Vec<Bits<'t>> {
        let object = lane.data.pointer().map(|own| [own.provenance.identity, own.provenance.start, own.provenance.end]);
        let parts = [bits(lane)].into_iter().chain(object.into_iter().flatten());
        parts.map(|part| lane.poison.ite(part.number(0), part)).chain([lane.poison.to_bit()]).collect()
    }

    /// The call may write any memory that is seen, unwind, or never come back.
    fn have_effects(&mut self, inst: &Inst, signature: String, arguments: [Lanes<'t>; 2], writes: bool) {
        let (module, number) = (&self.program.module, self.call_count);
        self.let_escape(&arguments[0]);
        let hidden =
            self.locals.iter().filter(|local| matches!(local.tag, Tag::Stack(_))).map(|local| !local.has_escaped);
        self.run
            .doubts
            .push((self.path & self.terms.any(hidden), "a call before an alloca's address is given away".to_owned()));
        self.run.calls.push(Call {
            happens: self.path,
            number,
            signature,
            arguments,
            time: self.run.memory.writes.len(),
        });
        if writes {
            let pointer = Pointer { address: self.world.address(0), provenance: self.world.no_object() };
            let contents = Contents::LeftBy(number);
            self.run.memory.writes.push(Write { happens: self.path, pointer, length: pointer.address, contents });
        }
        self.call_count = number.as_constant().map_or(number + number.number(1), |count| number.number(count + 1));
        for (way, promise) in [("unwinds", "nounwind"), ("does not come back", "willreturn")] {
            let leaves = self.world.whether(way, &[number]);
            self.world.plain.push(!leaves);
            if module.call_has(inst, promise) || self.function.attributes.function.has(promise) {
                self.undefined_if(leaves, format_args!("that call {way}, in spite of `{promise}`"));
            }
            self.run.steps.push((self.path & leaves, Step::End(format!("ends, since that call {way}"))));
            self.path = self.path & !leaves;
        }
        if module.call_has(inst, "noreturn") {
            self.undefined_if(self.terms.truth(true), "a call returns, in spite of `noreturn`");
        }
    }
}
