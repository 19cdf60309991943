//! `eqopt discover`: a superoptimizer, written on the library's public API alone.
//!
//! The inputs' expressions are [`harvest`]ed. For each, a [`search`] looks for a cheaper form that passes its tests
//! and a [`proof`]. Such a find is made to [`loosen`] and to [`generalize`], and is written to the [`output`] if the
//! optimizer can [`measure`] a gain with it.

mod bank;
mod budget;
mod confirm;
mod draft;
mod enumerate;
mod eval;
mod evidence;
mod formulas;
mod generalize;
mod guards;
mod harvest;
mod last_step;
mod loosen;
mod measure;
mod output;
mod proof;
mod search;
mod term;
mod testing;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use eqopt::cli::{CostArgs, JobArgs, RuleArgs};
use eqopt::{Error, Options};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::clashes::Job;
use crate::terminal;
use budget::{Budget, Halt, INTERRUPTED, STEP};
use confirm::Proved;
use draft::Draft;
use generalize::generalize;
use harvest::Cone;
use loosen::Find;
use measure::{Inputs, Rules};
use output::{RuleFile, plural};
use proof::Proof;
use search::Search;

/// How many cones are searched at once, and how many finds generalized. Neither depends on the number of threads,
/// since each batch sees the rules of those before it.
const CONES_AT_ONCE: usize = 64;
const FINDS_AT_ONCE: usize = 6;
/// The most forms of one cone that go to the prover.
const MAX_FORMS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Optimized modules, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// The rule file to write, which is brought up to date after each find
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    costs: CostArgs,
    /// The work to do, in steps of roughly a millisecond on one core; the same budget gives the same rules
    #[arg(long, value_name = "STEPS", default_value_t = 300_000, value_parser = clap::value_parser!(u64).range(1..))]
    budget: u64,
    /// Also stop after this long, so that the result depends on the machine
    #[arg(long, value_name = "SECONDS", value_parser = crate::compare::seconds)]
    time_limit: Option<Duration>,
    #[command(flatten)]
    jobs: JobArgs,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    args.jobs.start_threads()?;
    let (budget, loaded, mut options) =
        (Budget::new(args.budget, args.time_limit), args.rules.load()?, Options::default());
    (options.costs, options.cpu) = (args.costs.load()?, args.costs.mcpu.clone());
    Job::default().reading(&args.inputs).using(&loaded, args.costs.file()).writing("-o", &args.output);
    let file = RuleFile::new(&args.output, &loaded)?;
    let (rules, bar) = (Rules::new(loaded, options)?, terminal::progress(0, "harvesting"));
    let inputs = Inputs::read(&args.inputs, &rules)?;
    bar.set_length(inputs.cones.len() as u64);

    budget.catch_signals()?;
    let mut discovery = Discovery { inputs: &inputs, budget: &budget, rules, file, examined: 0 };
    let ending = match discovery.run(&bar) {
        _ if budget.is_interrupted() => ", and was interrupted",
        Err(Halt::Failed(error)) => return Err(error),
        Err(Halt::Stopped) => ", and ran out of budget",
        Ok(()) => "",
    };
    drop(bar);
    let (all, steps) = (plural(inputs.cones.len(), "expression"), plural(budget.steps_spent() as usize, "step"));
    let extent = format!("It examined {} of {all} in {steps}{ending}.", discovery.examined);
    discovery.file.finish(&extent)?;
    if discovery.file.count() == 0 {
        terminal::hint(format_args!("discovery found no rule, and replaced no file. {extent}"));
    } else if io::stderr().is_terminal() {
        eprintln!("eqopt: discovery found {}. {extent}", plural(discovery.file.count(), "rule"));
    }
    Ok(if budget.is_interrupted() { INTERRUPTED.into() } else { ExitCode::SUCCESS })
}

struct Discovery<'a> {
    inputs: &'a Inputs,
    budget: &'a Budget,
    /// The loaded rules, and those found so far.
    rules: Rules,
    file: RuleFile,
    /// How many cones are done with.
    examined: usize,
}

impl Discovery<'_> {
    fn run(&mut self, bar: &ProgressBar) -> Result<(), Halt> {
        for cones in self.inputs.cones.chunks(CONES_AT_ONCE) {
            self.budget.require_steps()?;
            let examine = |cone| Ok(self.examine(cone)?.map(|find| (cone, find)));
            let finds: Vec<_> = cones.par_iter().with_max_len(1).map(examine).collect::<Result<_, Halt>>()?;
            let mut finds: Vec<_> = finds.into_iter().flatten().collect();
            self.examined += cones.len() - finds.len();
            loop {
                let (rules, steps) = (plural(self.file.count(), "rule"), self.budget.steps_spent());
                bar.set_message(format!("{rules} in {steps} steps"));
                bar.set_position(self.examined as u64);
                if finds.is_empty() {
                    break;
                }
                self.budget.require_steps()?;
                self.make_rules(take_unrelated(&mut finds))?;
            }
        }
        Ok(())
    }

    /// A cheaper form of `cone` that pays, and that the prover does not refute.
    fn examine(&self, cone: &Cone) -> Result<Option<Find>, Halt> {
        let mut search = Search::new(cone, &self.inputs.prices);
        for _ in 0..MAX_FORMS {
            let form = search.run();
            self.budget.spend(STEP / 8 + std::mem::take(&mut search.work))?;
            let Some(form) = form else { break };
            let mut draft = Draft::concrete(&cone.term, &form);
            if !self.pays(cone, &draft)? {
                break;
            }
            match proof::settle(&mut draft, self.budget)? {
                Proof::Refuted(Some(witness)) if let Some(wanted) = witness.plain_result(&draft) => {
                    search.examples.known.insert(0, (witness.input, wanted));
                }
                proof @ (Proof::Holds(_) | Proof::Undecided)
                    if draft.guards.is_empty() || self.pays(cone, &draft)? =>
                {
                    return Ok(Some(Find { draft, is_proved: matches!(proof, Proof::Holds(_)) }));
                }
                _ => {}
            }
            search.refused.push(form);
        }
        Ok(None)
    }

    fn pays(&self, cone: &Cone, draft: &Draft) -> Result<bool, Error> {
        let Some(text) = draft.text(&self.file.name_for(draft)) else { return Ok(false) };
        self.inputs.pays(cone, &self.rules, &self.rules.with(&text, self.budget)?, self.budget)
    }

    /// What is proved by the time of a stop is still kept.
    fn make_rules(&mut self, finds: Vec<(&Cone, Find)>) -> Result<(), Halt> {
        let prove = |(cone, mut find): (_, Find)| {
            if !self.pays(cone, &find.draft)? {
                return Ok(None);
            }
            find.loosen(self.budget)?;
            Ok(generalize(&find, self.budget)?.map(|proved| (cone, proved)))
        };
        let results: Vec<Result<_, Halt>> = finds.into_par_iter().with_max_len(1).map(prove).collect();
        for result in results.iter().flatten() {
            self.examined += 1;
            result.iter().try_for_each(|(cone, proved)| self.adopt(cone, proved))?;
        }
        results.into_iter().try_for_each(|result| result.map(drop))
    }

    fn adopt(&mut self, cone: &Cone, proved: &Proved) -> Result<(), Error> {
        let name = self.file.name_for(&proved.draft);
        let Some(text) = proved.draft.text(&name) else { return Ok(()) };
        let rules = self.rules.with(&text, self.budget)?;
        let gain = self.inputs.gain(&proved.draft.left, &self.rules, &rules, self.budget)?;
        if gain.is_real() {
            let comment = output::comment(proved, gain, cone, &self.inputs.functions[cone.origins[0]]);
            self.file.add(name, gain.cost, comment + &text)?;
            self.rules = rules;
        }
        Ok(())
    }
}

/// The first few finds, without those that a rule for an earlier one may well cover.
fn take_unrelated<'a>(finds: &mut Vec<(&'a Cone, Find)>) -> Vec<(&'a Cone, Find)> {
    let mut taken: Vec<&Cone> = Vec::new();
    let is_taken = |&mut (cone, _): &mut (&'a Cone, Find)| {
        let is_related =
            |other: &&Cone| other.origins[0] == cone.origins[0] || other.term.outline() == cone.term.outline();
        let is_taken = taken.len() < FINDS_AT_ONCE && !taken.iter().any(is_related);
        taken.extend(is_taken.then_some(cone));
        is_taken
    };
    finds.extract_if(.., is_taken).collect()
}
