//! Runs a function with poison, undef and undefined behaviour, and judges whether one refines another.
//!
//! The target runs once, and does something that LLVM allows it. The source then runs under every
//! sequence of choices, and does at least all that LLVM allows it. So a mismatch is a real one.

use fastrand::Rng;
use smallvec::{SmallVec, smallvec};

use super::operations::{OBJECT_BYTES, evaluate, is_floating, locate, under_fast_math};
use super::syntax::{Function, Inst, Kind, Operand, Type};
use super::value::{Choices, Lane, Side, Undefined, Value, mask};

pub const OBJECTS: u128 = 2;
/// A run that enters more blocks counts as undefined from there on. The target gets more, as it may have more blocks.
const MAX_BLOCKS: usize = 200;
/// The most runs of the source for one input.
const MAX_RUNS: usize = 70;
/// The most combinations of operands that one operation tries.
const MAX_COMBINATIONS: usize = 256;

/// A call, a store or the return, with its operands.
type Event<'a> = (&'a str, SmallVec<[Value; 2]>);

#[derive(Debug)]
pub struct Trace<'a> {
    events: Vec<Event<'a>>,
    undefined: bool,
}

#[derive(Debug)]
pub enum Verdict<'a> {
    Refines,
    /// The target matches as far as the source is defined.
    SourceUndefined,
    /// No run of the source matched, but not all were tried.
    Unknown,
    /// With one run of the source, and the run of the target that none matches.
    Differs(Trace<'a>, Trace<'a>),
}

pub fn compare<'a>(source: &Function<'a>, target: &Function<'a>, input: &[Value], rng: Rng) -> Verdict<'a> {
    let found = run(target, input, &mut Side::Target(rng));
    let mut side = Side::Source(Choices::default());
    for _ in 0..MAX_RUNS {
        let allowed = run(source, input, &mut side);
        let Side::Source(choices) = &mut side else { unreachable!() };
        if found.refines(&allowed) {
            return if allowed.undefined { Verdict::SourceUndefined } else { Verdict::Refines };
        } else if !choices.advance() {
            return if choices.incomplete { Verdict::Unknown } else { Verdict::Differs(allowed, found) };
        }
    }
    Verdict::Unknown
}

impl Trace<'_> {
    fn refines(&self, source: &Self) -> bool {
        // A call might not return, so what leads up to it counts even if undefined behaviour follows.
        let binding = source.events.iter().rposition(|event| event.0 != "store").map_or(0, |last| last + 1);
        let matches = |(ours, theirs): (&Event<'_>, &Event<'_>)| {
            let mut lanes = ours.1.iter().flatten().zip(theirs.1.iter().flatten());
            ours.0 == theirs.0 && lanes.all(|(ours, theirs)| ours.refines(theirs))
        };
        self.events.len() >= binding && self.events.iter().zip(&source.events[..binding]).all(matches)
    }
}

impl std::fmt::Display for Trace<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.events.iter().try_for_each(|(name, operands)| write!(f, "{name} {operands:?}; "))?;
        f.write_str(if self.undefined { "undefined behaviour" } else { "end" })
    }
}

fn run<'a>(function: &Function<'a>, input: &[Value], side: &mut Side) -> Trace<'a> {
    let mut machine = Machine {
        side,
        slots: vec![Value::new(); function.slots.len()],
        memory: std::array::from_fn(|index| Some((index * index * 37 % 251) as u8)),
        events: Vec::new(),
    };
    let undefined = machine.run(function, input).is_err();
    Trace { events: machine.events, undefined }
}

struct Machine<'a, 's> {
    side: &'s mut Side,
    slots: Vec<Value>,
    /// `None` is poison.
    memory: [Option<u8>; (OBJECTS * OBJECT_BYTES) as usize],
    events: Vec<Event<'a>>,
}

impl<'a> Machine<'a, '_> {
    fn run(&mut self, function: &Function<'a>, input: &[Value]) -> Result<(), Undefined> {
        for (param, value) in function.params.iter().zip(input) {
            self.define(param, self.constant(value, param.ty))?;
        }
        let (mut from, mut block) = (0, &function.blocks[0]);
        for _ in 0..if self.side.is_source() { MAX_BLOCKS } else { 8 * MAX_BLOCKS } {
            let (phis, rest) = block.1.split_at(block.1.iter().take_while(|inst| inst.op == "phi").count());
            let edge = |phi: &Inst<'_>| phi.labels.iter().position(|&label| label == from).unwrap();
            let incoming: Vec<_> = phis.iter().map(|phi| self.read(&phi.operands[edge(phi)])).collect();
            phis.iter().zip(incoming).try_for_each(|(phi, value)| self.define(phi, value))?;
            let (last, body) = rest.split_last().unwrap();
            body.iter().try_for_each(|inst| self.execute(inst))?;
            let next = match (last.op, last.operands.first()) {
                ("br", None) => last.labels[0],
                ("br", Some(condition)) => last.labels[1 - plain(&self.read(condition)[0])? as usize],
                ("switch", Some(_)) => {
                    let values = last.operands.iter().map(|operand| plain(&self.read(operand)[0]));
                    let values: Vec<_> = values.collect::<Result<_, _>>()?;
                    last.labels[values.iter().rposition(|&case| case == values[0]).unwrap()]
                }
                _ => return self.execute(last),
            };
            (from, block) = (block.0, function.blocks.iter().find(|block| block.0 == next).unwrap());
        }
        Err(Undefined)
    }

    fn constant(&self, value: &Value, ty: Type) -> Value {
        value.iter().map(|lane| if *lane == Lane::Undef { self.side.undef(ty.bits) } else { lane.clone() }).collect()
    }

    fn read(&self, (ty, operand): &(Type, Operand)) -> Value {
        match operand {
            Operand::Slot(slot) => self.slots[*slot].clone(),
            Operand::Constant(value) => self.constant(value, *ty),
        }
    }

    fn define(&mut self, inst: &Inst<'_>, mut value: Value) -> Result<(), Undefined> {
        for lane in &mut value {
            let above = |value: u128, low: u128| value.wrapping_sub(low) & mask(inst.ty.bits);
            if inst.range.is_some_and(|(low, end)| lane.values().iter().any(|&it| above(it, low) >= above(end, low))) {
                *lane = Lane::Poison;
            }
            if inst.has("noundef") {
                plain(lane)?;
            }
        }
        self.slots[inst.result.unwrap()] = value;
        Ok(())
    }

    fn bytes(&mut self, address: &Lane, ty: Type) -> Result<&mut [Option<u8>], Undefined> {
        let length = ty.bits / 8;
        let (object, offset) = locate(plain(address)?, length.into()).ok_or(Undefined)?;
        Ok(&mut self.memory[((object - 1) * OBJECT_BYTES + offset) as usize..][..length as usize])
    }

    fn execute(&mut self, inst: &Inst<'a>) -> Result<(), Undefined> {
        let mut operands: SmallVec<[Value; 2]> = inst.operands.iter().map(|operand| self.read(operand)).collect();
        let value = match inst.op {
            "store" | "sink" | "ret" => {
                if inst.op == "store" {
                    let stored = match &operands[0][0] {
                        Lane::Many(_) if self.side.is_source() => None,
                        lane => lane.values().first().copied(),
                    };
                    for (index, byte) in self.bytes(&operands[1][0], inst.ty)?.iter_mut().enumerate() {
                        *byte = stored.map(|value| value.to_le_bytes()[index]);
                    }
                }
                self.events.push((inst.op, operands));
                return Ok(());
            }
            "assume" => return if plain(&operands[0][0])? == 1 { Ok(()) } else { Err(Undefined) },
            "load" => {
                let mut bytes = self.bytes(&operands[0][0], inst.ty)?.iter();
                let loaded = bytes.try_rfold(0, |high, byte| Some(high << 8 | u128::from((*byte)?)));
                smallvec![loaded.map_or(Lane::Poison, Lane::One)]
            }
            "freeze" => operands[0].iter().map(|lane| Lane::One(self.side.freeze(lane, inst.ty.bits))).collect(),
            // The lanes of the value, then those of the flag.
            "uadd" | "sadd" | "usub" | "ssub" | "umul" | "smul" => {
                let places = [0, 1].into_iter().flat_map(|member| (0..inst.ty.lanes).map(move |at| (member, at)));
                let lane = |(member, at): (_, usize)| {
                    self.lane(inst, &[&operands[0][at], &operands[1][at], &Lane::One(member)])
                };
                places.map(lane).collect::<Result<_, _>>()?
            }
            "extractvalue" => operands[0].chunks(inst.ty.lanes).nth(plain(&operands[1][0])? as usize).unwrap().into(),
            "extractelement" => {
                smallvec![self.index(&operands[1][0], &operands[0]).map_or(Lane::Poison, |at| operands[0][at].clone())]
            }
            "insertelement" => {
                let mut vector = std::mem::take(&mut operands[0]);
                match self.index(&operands[2][0], &vector) {
                    Some(at) => vector[at] = operands[1][0].clone(),
                    None => vector.fill(Lane::Poison),
                }
                vector
            }
            "shufflevector" => {
                let both = [&operands[0][..], &operands[1]].concat();
                let lane = |index: &Lane| plain(index).map_or(Lane::Poison, |at| both[at as usize].clone());
                operands[2].iter().map(lane).collect()
            }
            _ => (0..inst.ty.lanes)
                .map(|index| {
                    let lanes: SmallVec<[_; 3]> = operands.iter().map(|value| &value[index % value.len()]).collect();
                    self.lane(inst, &lanes)
                })
                .collect::<Result<_, _>>()?,
        };
        self.define(inst, value)
    }

    fn lane(&mut self, inst: &Inst<'_>, operands: &[&Lane]) -> Result<Lane, Undefined> {
        if inst.op == "select" {
            return Ok(self.select(inst, operands));
        } else if matches!(inst.op, "udiv" | "urem" | "sdiv" | "srem") {
            let may_be =
                |index: usize, value| operands[index].values().is_empty() || operands[index].values().contains(&value);
            let overflows = may_be(0, 1 << (inst.ty.bits - 1)) && may_be(1, mask(inst.ty.bits));
            if may_be(1, 0) || inst.op.starts_with('s') && overflows {
                return Err(Undefined);
            }
        }
        let [a, b, c] = std::array::from_fn(|index| operands.get(index).map_or(&[0][..], |lane| lane.values()));
        Ok(self.each(inst, a.len() * b.len() * c.len(), |index, side| {
            evaluate(inst, [a[index % a.len()], b[index / a.len() % b.len()], c[index / a.len() / b.len()]], side)
        }))
    }

    /// `None` for poison, which the source also gives for an undef index.
    fn index(&mut self, index: &Lane, vector: &Value) -> Option<usize> {
        let values = Some(index.values()).filter(|values| values.len() == 1 || !self.side.is_source())?;
        values.first().filter(|&&at| at < vector.len() as u128).map(|&at| at as usize)
    }

    fn select(&mut self, inst: &Inst<'_>, operands: &[&Lane]) -> Lane {
        let arms = || operands[0].values().iter().map(|&condition| operands[2 - condition as usize].values());
        if arms().any(<[_]>::is_empty) {
            return Lane::Poison;
        }
        let values: SmallVec<[u128; 2]> = arms().flatten().copied().collect();
        self.each(inst, values.len(), |index, side| match inst.ty.kind {
            Kind::Float => under_fast_math(inst, values[index], inst.ty.bits, side),
            _ => Some(values[index]),
        })
    }

    /// The results of `count` combinations of operands. A value that may be poison is as bad as poison.
    fn each(&mut self, inst: &Inst<'_>, count: usize, result: impl Fn(usize, &mut Side) -> Option<u128>) -> Lane {
        let lane = match count {
            0 => None,
            1 => result(0, self.side).map(Lane::One),
            _ if self.side.is_source() && (count > MAX_COMBINATIONS || is_floating(inst)) => None,
            _ => {
                let results = (0..count.min(MAX_COMBINATIONS)).map(|index| result(index, self.side));
                results.collect::<Option<_>>().map(Lane::any_of)
            }
        };
        lane.unwrap_or(Lane::Poison)
    }
}

/// The value of a lane that must be neither undef nor poison.
fn plain(lane: &Lane) -> Result<u128, Undefined> {
    if let Lane::One(value) = lane { Ok(*value) } else { Err(Undefined) }
}
