//! Telling what two runs do under a model.

use std::collections::BTreeSet;

use super::attributes::argument_name;
use super::memory::Byte;
use super::program::Pair;
use super::refinement::Comparison;
use super::run::{Lanes, Run, Step, bits};
use super::undef::{Picks, Set};
use super::verdict::Counterexample;
use super::world::World;
use crate::ir::{Literal, Type};
use crate::smt::eval::Circuit;
use crate::smt::semantics::{SymbolicValue, width};
use crate::smt::term::{Bits, Bool};

struct Replay<'t> {
    circuit: Circuit<'t>,
    picks: Picks<'t>,
}

pub fn describe<'t>(
    pair: &Pair<'_>,
    world: &mut World<'t>,
    runs: [&Run<'t>; 2],
    comparison: &Comparison<'t>,
    circuit: Circuit<'t>,
) -> Counterexample {
    let (mut replay, mut arguments) =
        (Replay { circuit, picks: world.target_picks.clone().unwrap_or_default() }, Vec::new());
    for (index, (&ty, name)) in pair.source.function.params.iter().zip(pair.argument_names).enumerate() {
        let types = pair.source.program.lanes(ty).unwrap_or_default();
        let lanes = types.iter().enumerate().map(|(at, &lane)| replay.argument(world, &argument_name(index, at), lane));
        arguments.push((name.clone(), grouped(lanes.collect())));
    }
    let [mut source, mut target] = runs.map(|run| replay.steps(run));
    let mut looks = comparison.looks.iter();
    if let Some(look) = looks.find(|own| replay.holds(own.happens & !runs[1].undefined) && replay.differ(own.bytes)) {
        let (address, when) = (replay.number(look.address), if look.is_final { "the end" } else { "a call" });
        for (steps, byte) in [&mut source, &mut target].into_iter().zip(look.bytes) {
            steps.push(format!("has {} in the byte {address:#x} at {when}", replay.byte(byte)));
        }
    }
    Counterexample { arguments, source, target }
}

fn grouped(lanes: Vec<String>) -> String {
    if let [only] = &lanes[..] { only.clone() } else { format!("<{}>", lanes.join(", ")) }
}

fn spelled(ty: Type, bits: u128) -> String {
    match ty {
        Type::Ptr(_) if bits != 0 => format!("ptr {bits:#x}"),
        Type::Float(_) if Literal::new(ty, bits).to_f64().is_some_and(f64::is_nan) => format!("{ty} NaN({bits:#x})"),
        _ => format!("{ty} {}", Literal::new(ty, bits)),
    }
}

impl<'t> Replay<'t> {
    fn holds(&mut self, condition: Bool<'t>) -> bool {
        self.circuit.evaluate(condition) == Some(1)
    }

    fn number(&mut self, bits: Bits<'t>) -> u128 {
        self.circuit.evaluate(bits).unwrap_or(0)
    }

    fn argument(&mut self, world: &mut World<'t>, name: &str, ty: Type) -> String {
        let [poison, undef] = world.defects(name, &[]);
        let bits = world.ask(name, &[], width(ty, &|_| world.pointer_bits).unwrap_or(1));
        let value = spelled(ty, self.number(bits));
        match ty {
            _ if self.holds(poison) => format!("{ty} poison"),
            _ if self.holds(undef) => self.set(ty, world.set(name, &[], bits)),
            Type::Ptr(_) => match world.bounds(name, &[]).map(|side| self.number(side)) {
                [0, _] => value,
                [start, end] => format!("{value} in {start:#x}..{end:#x}"),
            },
            _ => value,
        }
    }

    fn set(&mut self, ty: Type, set: Set<'t>) -> String {
        let mut members = Vec::from_iter(self.picks.members(set));
        members.retain(|&(is_member, _)| self.holds(is_member));
        let values = BTreeSet::from_iter(members.into_iter().map(|(_, value)| self.number(value)));
        format!("undef, one of {{{}}}", Vec::from_iter(values.into_iter().map(|bits| spelled(ty, bits))).join(", "))
    }

    /// Whether the target's byte shows something that the source's does not, in either look.
    fn differ(&mut self, [source, target]: [Byte<'t>; 2]) -> bool {
        let orders = [[0, 1], [1, 0], [0, 0], [1, 1]];
        orders.into_iter().all(|order| {
            let reordered = Byte { bits: order.map(|look| source.bits[look]), ..source };
            !self.holds(reordered.is_refined_by(target, &self.picks))
        })
    }

    fn looks(&mut self, looks: &[Lanes<'t>; 2]) -> String {
        match looks.each_ref().map(|look| self.value(look)) {
            [first, second] if first == second => first,
            [first, second] => format!("{first} to one use and {second} to another"),
        }
    }

    fn value(&mut self, lanes: &[SymbolicValue<'t>]) -> String {
        let lane = |lane: &SymbolicValue<'t>| match self.holds(lane.poison) {
            true => format!("{} poison", lane.ty),
            false => spelled(lane.ty, self.number(bits(lane))),
        };
        grouped(lanes.iter().map(lane).collect())
    }

    fn byte(&mut self, byte: Byte<'t>) -> String {
        match byte.bits.map(|look| self.number(look)) {
            _ if self.holds(byte.poison) => "poison".to_owned(),
            _ if self.holds(byte.undef & byte.set.is_everything()) => "undef".to_owned(),
            _ if self.holds(byte.undef) => self.set(Type::Int(8), byte.set),
            [first, second] if first == second => format!("{first:#04x}"),
            [first, second] => format!("{first:#04x} or {second:#04x}"),
        }
    }

    fn steps(&mut self, run: &Run<'t>) -> Vec<String> {
        let mut lines = Vec::new();
        for (happens, step) in &run.steps {
            if !self.holds(*happens) {
                continue;
            }
            lines.push(match step {
                Step::Load(address, lanes) => format!("loads {} from {:#x}", self.value(lanes), self.number(*address)),
                Step::Store(address, looks) => format!("stores {} at {:#x}", self.looks(looks), self.number(*address)),
                &Step::Undef(Some(address), ty, set) => {
                    format!("finds that the byte {:#x} is {}", self.number(address), self.set(ty, set))
                }
                &Step::Undef(None, ty, set) => format!("finds that the next result is {}", self.set(ty, set)),
                Step::Call(callee, arguments, result) => {
                    let arguments = Vec::from_iter(arguments.iter().map(|lanes| self.value(lanes))).join(", ");
                    let gives =
                        if result.is_empty() { String::new() } else { format!(", which gives {}", self.value(result)) };
                    format!("calls {callee}({arguments}){gives}")
                }
                Step::End(words) => return [lines, vec![words.clone()]].concat(),
            });
        }
        let result = if run.result[0].is_empty() { String::new() } else { format!(" {}", self.looks(&run.result)) };
        lines.push(format!("returns{result}"));
        lines
    }
}
