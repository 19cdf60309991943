//! All the runs of one function at once, as terms.

use rustc_hash::FxHashMap;

use super::accesses::{Local, Touch};
use super::choices::{Choices, Key};
use super::claims::Claims;
use super::memory::Memory;
use super::program::{Modelled, Program, Unsupported};
use super::undef::Set;
use super::world::{Tag, World};
use crate::ir::{Function, InstId, Type, Value};
use crate::smt::semantics::{Data, Object, Pointer, Semantics, SymbolicValue, width};
use crate::smt::term::{Bits, Bool, TermId, Terms};

/// The scalars of a value, which may be a vector or an aggregate.
pub type Lanes<'t> = Vec<SymbolicValue<'t>>;

/// What a function does that others can see, and what was left out in working that out.
pub struct Run<'t> {
    pub undefined: Bool<'t>,
    /// It takes more jumps back than were followed.
    pub is_cut_off: Bool<'t>,
    pub returns: Bool<'t>,
    /// Two looks at the result, which differ if it depends on undef.
    pub result: [Lanes<'t>; 2],
    pub calls: Vec<Call<'t>>,
    pub memory: Memory<'t>,
    /// For a counterexample: what happens, in order, each under its condition.
    pub steps: Vec<(Bool<'t>, Step<'t>)>,
    /// Where the model allows more than LLVM does, so that a difference may not be real.
    pub doubts: Vec<(Bool<'t>, String)>,
    pub claims: Claims,
    /// The allocas whose addresses are seen.
    pub stack: Vec<Tag>,
}

/// A call with effects.
pub struct Call<'t> {
    pub happens: Bool<'t>,
    /// How many came before it.
    pub number: Bits<'t>,
    /// The callee and the types.
    pub signature: String,
    pub arguments: [Lanes<'t>; 2],
    /// How many writes came before it.
    pub time: usize,
}

pub enum Step<'t> {
    Load(Bits<'t>, Lanes<'t>),
    /// With two looks at the value.
    Store(Bits<'t>, [Lanes<'t>; 2]),
    /// What the next load finds in the byte at this address, or else what the next call gives, is undef.
    Undef(Option<Bits<'t>>, Type, Set<'t>),
    /// The callee, the arguments and the result.
    Call(String, Vec<Lanes<'t>>, Lanes<'t>),
    /// The run ends here, as the words say.
    End(String),
}

/// Makes a [`Run`], one instruction at a time.
pub struct Executor<'a, 't> {
    pub terms: &'t Terms,
    pub program: &'a Program,
    pub function: &'a Function,
    pub world: &'a mut World<'t>,
    pub semantics: Semantics<'t>,
    pub choices: Choices<'a, 't>,
    pub run: Run<'t>,
    pub arguments: Vec<Lanes<'t>>,
    pub result: Lanes<'t>,
    pub locals: Vec<Local<'t>>,
    pub touches: Vec<Touch<'t>>,
    /// The condition under which the present instruction runs, and what is known there.
    pub path: Bool<'t>,
    pub call_count: Bits<'t>,
    /// The claims of the present instruction that may be broken.
    pub breaches: Vec<String>,
    pub values: FxHashMap<InstId, Lanes<'t>>,
}

impl<'t> Executor<'_, 't> {
    pub fn undefined_if(&mut self, condition: Bool<'t>, reason: impl std::fmt::Display) {
        let happens = self.path & condition;
        if !happens.is_false() {
            self.run.undefined = self.run.undefined | happens;
            self.run.steps.push((happens, Step::End(format!("has undefined behaviour: {reason}"))));
        }
    }

    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.run.doubts.push((self.path, reason.into()));
    }

    /// An operand as it was defined.
    pub fn peek(&mut self, operand: Value) -> Modelled<Lanes<'t>> {
        match operand {
            Value::Inst(id) => self.values.get(&id).cloned().ok_or(Unsupported("a value has no definition".to_owned())),
            Value::Arg(index) => Ok(self.arguments[index as usize].clone()),
            constant => self.constant(constant),
        }
    }

    /// An operand for one use.
    pub fn read(&mut self, operand: Value) -> Modelled<Lanes<'t>> {
        let lanes = self.peek(operand)?;
        self.choices.renamed(&lanes)
    }

    /// A value that it is undefined behaviour to have poison or undef.
    pub fn definite(&mut self, sink: &'static str, lanes: &[SymbolicValue<'t>]) -> Modelled<Lanes<'t>> {
        let [first, second] = [self.choices.settled(sink, lanes)?, self.choices.settled(sink, lanes)?];
        let poison = self.terms.any(first.iter().chain(&second).map(|lane| lane.poison));
        self.undefined_if(poison, format_args!("{sink} is poison"));
        let varies = self.terms.any(first.iter().zip(&second).map(|(a, b)| !a.data.same(b.data)));
        self.undefined_if(varies, format_args!("{sink} depends on undef"));
        Ok(first.into_iter().map(|lane| SymbolicValue { poison: self.terms.truth(false), ..lane }).collect())
    }

    /// A condition that may depend on undef, for one look at it.
    pub fn settled_truth(&mut self, sink: &'static str, condition: Bool<'t>) -> Modelled<Bool<'t>> {
        let carrier = SymbolicValue { poison: condition, ..self.semantics.integer(self.terms.number(0, 1)) };
        Ok(self.choices.settled(sink, &[carrier])?[0].poison)
    }

    pub fn width(&self, lane: Type) -> u32 {
        width(lane, &|_| self.world.pointer_bits).unwrap_or(1)
    }

    /// A pointer among these gets no object.
    pub fn of_bits(&mut self, lane: Type, bits: Bits<'t>) -> SymbolicValue<'t> {
        match lane {
            Type::Ptr(_) => self.of_pointer(bits, self.world.no_object()),
            _ => self.semantics.reinterpret(lane, bits),
        }
    }

    pub fn of_pointer(&self, address: Bits<'t>, provenance: Object<'t>) -> SymbolicValue<'t> {
        SymbolicValue {
            ty: Type::Ptr(0),
            data: Data::Pointer(Pointer { address, provenance }),
            poison: self.terms.truth(false),
        }
    }

    pub fn undef(&mut self, lane: Type, origin: Key) -> SymbolicValue<'t> {
        let bits = self.choices.placeholder(origin, Set::everything(self.terms, self.width(lane)));
        self.of_bits(lane, bits)
    }

    pub fn poison(&mut self, lane: Type) -> SymbolicValue<'t> {
        SymbolicValue { poison: self.terms.truth(true), ..self.of_bits(lane, self.terms.number(0, self.width(lane))) }
    }

    /// What the world supplies under this name, be it poison or undef.
    pub fn input(&mut self, name: &str, place: &[Bits<'t>], lane: Type, tag: Tag) -> SymbolicValue<'t> {
        let mut bits = self.world.ask(name, place, self.width(lane));
        let [poison, is_undef] = self.world.defects(name, place);
        let origin = if place.is_empty() { super::choices::key(name) } else { self.choices.next("a result") };
        if !is_undef.is_false() {
            let set = self.world.set(name, place, bits);
            bits = is_undef.ite(self.choices.placeholder(origin, set), bits);
            if tag == Tag::None {
                self.run.steps.push((self.path & is_undef & !poison, Step::Undef(None, lane, set)));
            }
        }
        let value = match lane {
            Type::Ptr(_) => {
                let object = self.world.object(name, place, tag, tag != Tag::None);
                self.of_pointer(bits, object)
            }
            _ => self.of_bits(lane, bits),
        };
        SymbolicValue { poison, ..value }
    }
}

/// The bits of a scalar. The verifier has no reals, so each has some.
pub fn bits<'t>(lane: &SymbolicValue<'t>) -> Bits<'t> {
    lane.data.bits().expect("floats are modelled as in IEEE 754")
}

pub fn ids(lanes: &[SymbolicValue<'_>]) -> Vec<TermId> {
    lanes.iter().map(|lane| bits(lane).id()).collect()
}

pub fn pointer<'t>(lane: &SymbolicValue<'t>) -> Modelled<Pointer<'t>> {
    lane.data.pointer().ok_or(Unsupported("an address is no pointer".to_owned()))
}
