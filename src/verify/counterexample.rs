//! Telling what two runs do under a model.

use super::attributes::argument_name;
use super::memory::Byte;
use super::program::Pair;
use super::refinement::Comparison;
use super::run::{Run, Step, bits};
use super::verdict::Counterexample;
use super::world::World;
use crate::ir::{Literal, Type};
use crate::smt::eval::Circuit;
use crate::smt::semantics::{SymbolicValue, width};
use crate::smt::term::{Bits, Bool};

struct Replay<'t>(Circuit<'t>);

pub fn describe<'t>(
    pair: &Pair<'_>,
    world: &mut World<'t>,
    runs: [&Run<'t>; 2],
    comparison: &Comparison<'t>,
    circuit: Circuit<'t>,
) -> Counterexample {
    let (mut replay, mut arguments) = (Replay(circuit), Vec::new());
    for (index, (&ty, name)) in pair.source.function.params.iter().zip(pair.argument_names).enumerate() {
        let types = pair.source.program.lanes(ty).unwrap_or_default();
        let lanes = types.iter().enumerate().map(|(at, &lane)| replay.argument(world, &argument_name(index, at), lane));
        arguments.push((name.clone(), grouped(lanes.collect())));
    }
    let [mut source, mut target] = runs.map(|run| replay.steps(run));
    let mut looks = comparison.looks.iter();
    if let Some(look) =
        looks.find(|own| replay.holds(own.happens & !runs[1].undefined & !own.bytes[0].is_refined_by(own.bytes[1])))
    {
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
        self.0.evaluate(condition) == Some(1)
    }

    fn number(&mut self, bits: Bits<'t>) -> u128 {
        self.0.evaluate(bits).unwrap_or(0)
    }

    fn argument(&mut self, world: &mut World<'t>, name: &str, ty: Type) -> String {
        let [poison, undef] = world.defects(name, &[]);
        let bits = world.ask(name, &[], width(ty, &|_| world.pointer_bits).unwrap_or(1));
        let value = spelled(ty, self.number(bits));
        match ty {
            _ if self.holds(poison) => format!("{ty} poison"),
            _ if self.holds(undef) => format!("{ty} undef"),
            Type::Ptr(_) => match world.bounds(name, &[]).map(|side| self.number(side)) {
                [0, _] => value,
                [start, end] => format!("{value} in {start:#x}..{end:#x}"),
            },
            _ => value,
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
            _ if self.holds(byte.undef) => "undef".to_owned(),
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
                Step::Store(address, lanes) => format!("stores {} at {:#x}", self.value(lanes), self.number(*address)),
                Step::Call(callee, arguments, result) => {
                    let arguments = Vec::from_iter(arguments.iter().map(|lanes| self.value(lanes))).join(", ");
                    let gives =
                        if result.is_empty() { String::new() } else { format!(", which gives {}", self.value(result)) };
                    format!("calls {callee}({arguments}){gives}")
                }
                Step::End(words) => return [lines, vec![words.clone()]].concat(),
            });
        }
        lines.push(match run.result.each_ref().map(|look| self.value(look)) {
            _ if run.result[0].is_empty() => "returns".to_owned(),
            [first, second] if first == second => format!("returns {first}"),
            [first, second] => format!("returns {first} to one use and {second} to another"),
        });
        lines
    }
}
