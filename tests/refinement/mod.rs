//! The property of the whole pipeline: on every input tried, a random function's output refines it.
//!
//! `EQOPT_FUNCTIONS` sets the number of functions, and `EQOPT_SEED` chooses them. The interpreter
//! shares no code with eqopt. `scripts/planted-faults` shows that the test finds faults in the engine.

mod flow;
mod generator;
mod interpreter;
mod judge;
mod moves;
mod mutants;
mod operations;
mod patterns;
mod shrink;
mod syntax;
mod terms;
mod theories;
mod value;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use eqopt::inkwell::context::Context;
use eqopt::{CostModel, Optimizer, Options, Report, RuleSet, extract, llvm};
use fastrand::Rng;

use crate::support::setting;
use interpreter::{Verdict, compare};
use patterns::Patterns;
use syntax::{Function, definitions};

const DEFAULT_FUNCTIONS: u64 = 3000;
const FUNCTIONS_PER_MODULE: u64 = 125;
const INPUTS: u64 = 12;
/// An edit changes which inputs are drawn, so shrinking tries more of them.
const INPUTS_WHEN_SHRINKING: u64 = 200;
const CPUS: &[&str] = &["x86-64", "znver4", "neoverse-v2", "gfx90a", "sm_80"];
const PRELUDE: &str = "declare void @sink(...)\n";

#[derive(Default)]
struct Tally {
    changed: u64,
    /// Functions with an input on which the source is defined and the target refines it.
    compared: u64,
    refining_runs: u64,
    undefined_runs: u64,
    unknown_runs: u64,
    rules: BTreeSet<String>,
}

/// An optimizer with random options, and the seed of the inputs that its output is tried on.
struct Trial {
    optimizer: Optimizer,
    cost_file: String,
    arguments: String,
    seed: u64,
}

/// The index of the function at fault, if that is known, and what went wrong.
type Failure = (Option<usize>, String);

impl Trial {
    fn new(rules: &RuleSet, rng: &mut Rng) -> Self {
        let mut cost_file = format!("format = 1\nbase = \"{}\"\n[scalar]\n", if rng.bool() { "speed" } else { "size" });
        if rng.bool() {
            let shipped = CostModel::speed().to_text(None);
            let table = shipped.split_once("[scalar]\n").unwrap().1.lines().map_while(|line| line.split_once(" = "));
            for (key, _) in table.filter(|(key, _)| *key != "word-bits") {
                writeln!(cost_file, "{key} = {}", [0.0, 0.1, 1.0, 1.0, 2.0, 5.0, 30.0][rng.usize(..7)]).unwrap();
            }
        }
        let (extractor, cpu) = (rng.choice(extract::NAMES).unwrap(), rng.choice(CPUS).unwrap());
        let mut options = Options::default();
        options.costs = CostModel::from_text("random.toml", &cost_file).unwrap();
        options.extractor = extract::by_name(extractor).unwrap();
        options.cpu = Some((*cpu).to_owned());
        let arguments = format!("--extractor {extractor} --mcpu {cpu}");
        Self { optimizer: Optimizer::new(rules, options).unwrap(), cost_file, arguments, seed: rng.u64(..) }
    }

    /// The outer error says that `module` is not valid.
    fn optimize(&self, module: &str) -> Result<Result<(String, Report), String>, eqopt::Error> {
        let context = Context::create();
        let module = llvm::read(&context, "generated.ll", module.as_bytes())?.module;
        Ok(match catch_unwind(AssertUnwindSafe(|| self.optimizer.run(&module))) {
            Ok(Ok(report)) => Ok((module.to_string(), report)),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err("eqopt panicked".to_owned()),
        })
    }

    fn check(&self, functions: &str, inputs: u64, tally: &mut Tally) -> Result<Option<Failure>, eqopt::Error> {
        let module = format!("{PRELUDE}{functions}");
        let (output, report) = match self.optimize(&module)? {
            Ok(optimized) => optimized,
            Err(message) => return Ok(Some((None, message))),
        };
        tally.changed += report.changed_functions().count() as u64;
        let reports = report.rounds.into_iter().flat_map(|round| round.functions);
        tally.rules.extend(reports.flat_map(|function| function.saturation.rules.into_keys()));
        assert_eq!(definitions(&module).count(), definitions(&output).count());
        let mut rng = Rng::with_seed(self.seed);
        Ok(definitions(&module).zip(definitions(&output)).enumerate().find_map(|(index, (before, after))| {
            let mismatch = find_mismatch(before, after, inputs, &mut rng, tally)?;
            Some((Some(index), format!("{mismatch}\neqopt made it:\ndefine {after}\n}}")))
        }))
    }

    /// Shrinks the function behind `failure`, saves it, and says how to see the failure again.
    fn explain(&self, functions: &[String], (index, message): Failure, name: &str) -> String {
        let failure = |function: &str, inputs| self.check(function, inputs, &mut Tally::default()).ok().flatten();
        let culprit = index.or_else(|| functions.iter().position(|function| failure(function, 0).is_some()));
        let function = culprit.map_or_else(|| functions.concat(), |index| functions[index].clone());
        let fails = |function: &str| failure(function, INPUTS_WHEN_SHRINKING).is_some();
        let small = if culprit.is_some() { shrink::shrink(&function, fails) } else { function };
        let message = failure(&small, INPUTS_WHEN_SHRINKING).map_or(message, |failure| failure.1);
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension("ll");
        let costs = path.with_extension("toml");
        fs::write(&path, format!("{PRELUDE}{small}")).unwrap();
        fs::write(&costs, &self.cost_file).unwrap();
        let command = format!("eqopt -S {} {} --cost {}", path.display(), self.arguments, costs.display());
        format!("miscompiled: {command}\n{small}{message}")
    }
}

/// An input on which the definition `after` does not refine `before`, with what each does.
fn find_mismatch(before: &str, after: &str, inputs: u64, rng: &mut Rng, tally: &mut Tally) -> Option<String> {
    let (source, target, earlier) = (Function::parse(before), Function::parse(after), tally.refining_runs);
    for round in 0..inputs {
        let input = generator::input(&source.params, round % 3 != 2, rng);
        match compare(&source, &target, &input, rng.fork()) {
            Verdict::Refines => tally.refining_runs += 1,
            Verdict::SourceUndefined => tally.undefined_runs += 1,
            Verdict::Unknown => tally.unknown_runs += 1,
            Verdict::Differs(allowed, found) => {
                return Some(format!("on the input {input:?}\nbefore: {allowed}\nafter:  {found}"));
            }
        }
    }
    tally.compared += u64::from(tally.refining_runs > earlier);
    None
}

/// Stops at the first failure, and explains it.
fn campaign(rules: &RuleSet, seed: u64, count: u64) -> Result<Tally, String> {
    let patterns = Patterns::load();
    campaign_on(rules, seed, count, INPUTS, |count, rng| {
        let generate = |index| generator::function(&format!("f{index}"), &patterns, Rng::with_seed(rng.u64(..)));
        (0..count).map(generate).collect()
    })
}

fn campaign_on(
    rules: &RuleSet,
    seed: u64,
    count: u64,
    inputs: u64,
    generate: impl Fn(u64, &mut Rng) -> Vec<String>,
) -> Result<Tally, String> {
    let (mut rng, mut tally) = (Rng::with_seed(seed), Tally::default());
    for first in (0..count).step_by(FUNCTIONS_PER_MODULE as usize) {
        let trial = Trial::new(rules, &mut rng);
        let functions = generate(FUNCTIONS_PER_MODULE.min(count - first), &mut rng);
        let checked = trial.check(&functions.concat(), inputs, &mut tally);
        if let Some(failure) = checked.unwrap_or_else(|error| panic!("the generator wrote invalid IR: {error}")) {
            return Err(trial.explain(&functions, failure, &format!("refinement-{seed}-{first}")));
        }
    }
    Ok(tally)
}

#[test]
fn output_refines_input() {
    let (seed, count) = (setting("EQOPT_SEED", 0), setting("EQOPT_FUNCTIONS", DEFAULT_FUNCTIONS));
    let rules = RuleSet::shipped().unwrap();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let tally = one_thread.install(|| campaign(&rules, seed, count)).unwrap_or_else(|failure| panic!("{failure}"));

    let scalar = rules.iter().filter(|rule| rule.family() == "scalar").map(|rule| rule.name());
    let (fired, idle): (Vec<_>, Vec<_>) = scalar.partition(|&name| tally.rules.contains(name));
    let Tally { changed, compared, refining_runs, undefined_runs, unknown_runs, .. } = tally;
    println!("seed {seed}: {count} functions generated, {changed} changed, {compared} compared, none miscompiled");
    println!(
        "runs: {refining_runs} refine, {undefined_runs} refine until the input is undefined, {unknown_runs} undecided"
    );
    println!("{} of {} scalar rules fired; idle: {idle:?}", fired.len(), fired.len() + idle.len());
    if count >= DEFAULT_FUNCTIONS {
        assert!(changed * 2 > count, "too few functions change");
        assert!(compared * 5 > count * 4, "too few functions are ever defined");
        assert!(unknown_runs * 50 < refining_runs, "too many runs are undecided");
        assert!(fired.len() > idle.len() * 4, "too few rules fire");
    }
}

#[test]
fn facts_stay_where_they_hold() {
    let (seed, count) = (setting("EQOPT_SEED", 0), setting("EQOPT_FUNCTIONS", DEFAULT_FUNCTIONS) / 10);
    let tally = campaign_on(&RuleSet::shipped().unwrap(), seed, count, 3 * INPUTS, flow::functions);
    let Tally { changed, compared, .. } = tally.unwrap_or_else(|failure| panic!("{failure}"));
    println!(
        "seed {seed}: {count} functions with conditions, {changed} changed, {compared} compared, none miscompiled"
    );
    assert!(changed * 2 >= count && compared * 2 >= count, "too few functions change, or are ever defined");
}
