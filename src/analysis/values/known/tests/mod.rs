//! What the analysis claims of random functions holds in each of their runs. `EQOPT_FUNCTIONS` sets their number.

mod examples;
mod generator;
mod interpreter;

use fastrand::Rng;

use super::{Known, Seeds};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::implied::{Form, implied};
use crate::analysis::values::offsets::Offsets;
use crate::ir::eval::compare;
use crate::ir::{InstId, Op, Type, Value};
use generator::{OFFSET_BITS, Sample};
use interpreter::{Choices, Machine};

const RUNS: usize = 16;

fn samples() -> impl Iterator<Item = (Sample, Rng)> {
    let count = std::env::var("EQOPT_FUNCTIONS").map_or(600, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed).map(|mut rng| (Sample::new(&mut rng), rng))
}

/// What one value was before one instruction, over all runs.
#[derive(Clone)]
struct Observation {
    value: Value,
    choices: Choices,
    was_undef: bool,
}

/// By instruction, its operands. Before a terminator, all values that are available.
fn observe(analyses: &FunctionAnalyses<'_>, sample: &Sample, rng: &mut Rng) -> Vec<Vec<Observation>> {
    let (function, points) = (&sample.function, analyses.points());
    let mut observed = vec![Vec::new(); function.insts.len()];
    for &block in &analyses.cfg().order {
        for (id, before) in points.before_each(function, block) {
            let mut values = function[id].operands.clone();
            if function[id].is_terminator() {
                values.extend((0..function.params.len() as u32).map(Value::Arg));
                let results = function.insts.indices().filter(|&id| function[id].ty != Type::Void).map(Value::Inst);
                values.extend(results.filter(|&value| points.of_value(value).has(before.start)));
            }
            let blank = |value| Observation { value, choices: Choices::default(), was_undef: false };
            observed[id.index()] = values.into_iter().map(blank).collect();
        }
    }
    for _ in 0..RUNS {
        Machine::new(sample, rng.fork()).run(|machine, id| {
            for seen in &mut observed[id.index()] {
                let now = machine.get(seen.value);
                seen.choices = seen.choices.or(now);
                seen.was_undef |= now.count() > 1;
            }
        });
    }
    observed
}

/// How many observations the analysis bounded, or the first one that it got wrong.
fn judge(analyses: &FunctionAnalyses<'_>, known: Known<'_>, observed: &[Vec<Observation>]) -> Result<usize, String> {
    let (mut offsets, mut bounded) = (Offsets::new(known, analyses.uses(), OFFSET_BITS), 0);
    for (index, observations) in observed.iter().enumerate() {
        for &Observation { value, choices, was_undef } in observations.iter().filter(|seen| seen.choices.count() > 0) {
            let (block, place) = analyses.uses().position(InstId::new(index)).unwrap();
            let point = analyses.points().before(block, place);
            let facts = offsets.known().at(value, point);
            let bounds = facts.bounds.unwrap_or_else(|| offsets.at(value, point));
            let fits = |number| bounds.contains(number) && facts.constant.is_none_or(|only| only.bits() == number);
            if !choices.numbers().all(fits) || facts.not_undef && was_undef || facts.not_poison && choices.has_poison {
                let text = analyses.module.display(analyses.function);
                return Err(format!("before %{index}, {value:?} is {choices:x?}: not {facts:?} in {bounds:?}\n{text}"));
            }
            bounded += usize::from(value.as_inst().is_some() && bounds != Bounds::any(bounds.width));
        }
    }
    Ok(bounded)
}

fn some_results(sample: &Sample, rng: &mut Rng) -> Vec<Value> {
    sample.function.insts.indices().filter(|_| rng.bool()).map(Value::Inst).collect()
}

#[test]
fn every_run_stays_within_what_is_known() {
    let (mut count, mut quick, mut thorough) = (0, 0, 0);
    for (sample, mut rng) in samples() {
        let analyses = FunctionAnalyses::new(&sample.module, &sample.function);
        let observed = observe(&analyses, &sample, &mut rng);
        let bounded = |known| judge(&analyses, known, &observed).unwrap_or_else(|why| panic!("{why}"));
        quick += bounded(analyses.known());
        thorough += bounded(analyses.known_of(some_results(&sample, &mut rng), sample.seeds.clone()));
        count += 1;
    }
    assert!(quick > 10 * count && thorough > 10 * count, "too little is known: {quick} and {thorough} in {count}");
}

#[test]
fn the_runs_show_up_false_seeds() {
    let is_caught = |falsify: fn(&mut Seeds)| {
        samples().any(|(sample, mut rng)| {
            let (analyses, mut seeds) = (FunctionAnalyses::new(&sample.module, &sample.function), sample.seeds.clone());
            falsify(&mut seeds);
            let known = analyses.known_of(sample.function.insts.indices().map(Value::Inst), seeds);
            judge(&analyses, known, &observe(&analyses, &sample, &mut rng)).is_err()
        })
    };
    assert!(is_caught(|seeds| seeds.ignores_undef = true));
    assert!(is_caught(|seeds| {
        for (_, bounds) in &mut seeds.bounds {
            *bounds = Bounds::wrapping(bounds.width, bounds.unsigned.0 + 1, bounds.unsigned.1);
        }
    }));
}

#[test]
fn the_parts_of_a_condition_say_exactly_what_it_does() {
    let mut compounds = 0;
    for (sample, rng) in samples() {
        let function = &sample.function;
        Machine::new(&sample, rng).run(|machine, id| {
            let (Op::Br, &[condition]) = (&function[id].op, &function[id].operands[..]) else { return };
            let is = |value, truth: bool| machine.get(value) == Choices::only(truth.into());
            for holds in [false, true] {
                let mut all_hold = true;
                for part in implied(condition, holds, |value| function.definition(value)) {
                    match part.form {
                        Form::Compound => compounds += 1,
                        _ if !is(part.value, part.holds) => all_hold = false,
                        Form::Opaque => {}
                        Form::Comparison(it) => {
                            let width = sample.module.type_of(function, it.left).int_bits().unwrap();
                            let [a, b] = [it.left, it.right].map(|side| machine.get(side).numbers().next().unwrap());
                            assert!(compare(it.predicate, a, b, width));
                            assert!(!it.same_sign || compare(it.predicate.other_sign(), a, b, width));
                        }
                    }
                }
                assert_eq!(all_hold, is(condition, holds), "%{}\n{}", id.index(), sample.module.display(function));
            }
        });
    }
    assert!(compounds > 100, "{compounds}");
}
