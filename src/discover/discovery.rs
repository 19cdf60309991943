//! The order of the work: batches of cones are searched in parallel, and their finds become rules one by one.

use std::fmt;

use inkwell::module::Module;
use rayon::prelude::*;

use super::budget::{Budget, Halt, Limits, STEP};
use super::draft::Draft;
use super::draft::proof::{self, Proof};
use super::findings::{Ending, Findings, FoundRule};
use super::generalize::{ConcreteRule, Proved, generalize};
use super::harvest::{Cone, Harvest};
use super::measure::{CompiledRules, Inputs};
use super::names::RuleNames;
use super::pair::Pair;
use super::synthesize::Synthesizer;
use super::transfer::Trial;
use crate::{Error, Options, RuleSet};

/// How many cones are searched at once, and how many finds generalized. Neither depends on the number of threads,
/// since each batch sees the rules of those before it.
const CONES_AT_ONCE: usize = 64;
const FINDS_AT_ONCE: usize = 6;
/// The most forms of one cone that go to the prover.
const MAX_FORMS: usize = 5;

/// The percentage of functions that a [`Discovery`] holds out, unless it is told another.
pub const DEFAULT_HELD_OUT: u8 = 20;

/// A search for the scalar rules that some modules lack. See the [module's example](super).
pub struct Discovery {
    /// The known rules, and those found so far.
    rules: CompiledRules,
    names: RuleNames,
    held_out: u8,
    inputs: Inputs,
    harvest: Harvest,
    findings: Findings,
}

/// Why the callback of [`Discovery::run_with`] is called.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// More expressions have been examined.
    Progress,
    /// This rule has just joined the findings.
    Found(&'a FoundRule),
}

type Callback<'a> = dyn FnMut(Event<'_>, &Findings) -> Result<(), Error> + 'a;

/// A cheaper form, and the cone that it is for.
type Find<'a> = (&'a Cone, ConcreteRule);

impl Discovery {
    /// What the scalar rules among `known` derive is not found again. `options` say what counts as cheaper.
    pub fn new(known: &RuleSet, options: Options) -> Result<Self, Error> {
        Ok(Self {
            names: RuleNames::new(known)?,
            rules: CompiledRules::new(known.clone(), options)?,
            held_out: DEFAULT_HELD_OUT,
            inputs: Inputs::default(),
            harvest: Harvest::default(),
            findings: Findings::default(),
        })
    }

    /// Keeps `percent` of the functions of each later module from the search, to judge rules by. A module of fewer than
    /// 50 functions is searched whole.
    pub fn hold_out(&mut self, percent: u8) {
        self.held_out = percent.min(100);
    }

    /// Optimizes `module` with the known rules, and collects the expressions that remain. Its context is not needed
    /// afterwards. The search uses the prices of the first module's target.
    pub fn add_module(&mut self, name: &str, module: Module<'_>) -> Result<(), Error> {
        self.inputs.add(name, &module, self.held_out, &self.rules, &mut self.harvest)
    }

    /// How many different expressions there are to examine.
    pub fn expressions(&self) -> usize {
        self.harvest.count()
    }

    /// Examines the expressions, the most frequent first, on the current rayon pool.
    pub fn run(self, limits: &Limits) -> Result<Findings, Error> {
        self.run_with(limits, |_, _| Ok(()))
    }

    /// Like [`run`](Self::run), and tells `callback` of each event with the findings so far. It is called on this
    /// thread, between pieces of work. If it fails, so does the run.
    pub fn run_with(
        mut self,
        limits: &Limits,
        mut callback: impl FnMut(Event<'_>, &Findings) -> Result<(), Error>,
    ) -> Result<Findings, Error> {
        let budget = Budget::new(limits);
        let mut cones = std::mem::take(&mut self.harvest).ranked();
        for cone in &mut cones {
            self.inputs.choose_witnesses(cone);
        }
        self.findings.expressions = cones.len();
        let ending = match self.examine_all(&cones, &budget, &mut callback) {
            // A signal reaches the solver too, whose failure then means nothing.
            _ if budget.is_interrupted() => Ending::Interrupted,
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Stopped) => Ending::OutOfBudget,
            Ok(()) => Ending::Finished,
        };
        Ok(Findings { steps: budget.steps_spent(), ending: Some(ending), ..self.findings })
    }

    fn examine_all(&mut self, cones: &[Cone], budget: &Budget, callback: &mut Callback<'_>) -> Result<(), Halt> {
        for batch in cones.chunks(CONES_AT_ONCE) {
            budget.require_steps()?;
            let examined = batch.par_iter().with_max_len(1).map(|cone| self.examine(cone, budget));
            let finds: Vec<Option<Find<'_>>> = examined.collect::<Result<_, Halt>>()?;
            let mut finds: Vec<_> = finds.into_iter().flatten().collect();
            self.findings.examined += batch.len() - finds.len();
            self.notify(Event::Progress, budget, callback)?;
            while !finds.is_empty() {
                budget.require_steps()?;
                self.make_rules(take_unrelated(&mut finds), budget, callback)?;
                self.notify(Event::Progress, budget, callback)?;
            }
        }
        Ok(())
    }

    fn notify(&mut self, event: Event<'_>, budget: &Budget, callback: &mut Callback<'_>) -> Result<(), Error> {
        self.findings.steps = budget.steps_spent();
        callback(event, &self.findings)
    }

    /// A cheaper form of `cone` that pays, and that the prover does not refute.
    fn examine<'a>(&self, cone: &'a Cone, budget: &Budget) -> Result<Option<Find<'a>>, Halt> {
        let Some(prices) = &self.inputs.prices else { return Ok(None) };
        let mut synthesizer = Synthesizer::new(cone, prices);
        for _ in 0..MAX_FORMS {
            let form = synthesizer.run();
            budget.spend(STEP / 8 + synthesizer.take_work())?;
            let Some(form) = form else { break };
            let mut draft = Draft::concrete(&cone.term, &form);
            if !self.pays(cone, &draft, budget)? {
                break;
            }
            match proof::settle(&mut draft, budget)? {
                Proof::Refuted(Some(witness)) if let Some(wanted) = witness.plain_result(&draft) => {
                    synthesizer.add_example(witness.input, wanted);
                }
                proof @ (Proof::Holds(_) | Proof::Undecided)
                    if draft.guards.is_empty() || self.pays(cone, &draft, budget)? =>
                {
                    return Ok(Some((cone, ConcreteRule { draft, is_proved: matches!(proof, Proof::Holds(_)) })));
                }
                _ => {}
            }
            synthesizer.refuse(form);
        }
        Ok(None)
    }

    fn pays(&self, cone: &Cone, draft: &Draft, budget: &Budget) -> Result<bool, Error> {
        let Some(text) = draft.text(&self.names.propose(draft)) else { return Ok(false) };
        self.inputs.pays(cone, &self.rules, &self.rules.with(&text, budget)?, budget)
    }

    /// What is proved by the time of a stop is still kept.
    fn make_rules(&mut self, finds: Vec<Find<'_>>, budget: &Budget, callback: &mut Callback<'_>) -> Result<(), Halt> {
        let results: Vec<_> = finds
            .into_par_iter()
            .with_max_len(1)
            .map(|(cone, find)| (cone, find.draft.clone(), self.general_rule(cone, find, budget)))
            .collect();
        let mut first_halt = None;
        for (cone, example, result) in results {
            match result {
                Ok(proved) => {
                    self.findings.examined += 1;
                    if let Some(proved) = proved {
                        self.adopt(cone, &example, proved, budget, callback)?;
                    }
                }
                Err(halt) => first_halt = first_halt.or(Some(halt)),
            }
        }
        first_halt.map_or(Ok(()), Err)
    }

    fn general_rule(&self, cone: &Cone, mut find: ConcreteRule, budget: &Budget) -> Result<Option<Proved>, Halt> {
        // A rule that was found since may cover it.
        if !self.pays(cone, &find.draft, budget)? {
            return Ok(None);
        }
        find.loosen(budget)?;
        generalize(&find, budget)
    }

    /// Adds the rule to the findings, if the inputs as a whole gain from it and nothing speaks against it.
    fn adopt(
        &mut self,
        cone: &Cone,
        example: &Draft,
        proved: Proved,
        budget: &Budget,
        callback: &mut Callback<'_>,
    ) -> Result<(), Error> {
        let name = self.names.propose(&proved.draft);
        let Some(text) = proved.draft.text(&name) else { return Ok(()) };
        let rules = self.rules.with(&text, budget)?;
        let effects = self.inputs.effects(&proved.draft.left, &self.rules, &rules, budget)?;
        let was_rejected = self.findings.rejected.iter().any(|(known, _)| *known == text);
        if !effects[0].gain.is_real() || was_rejected {
            return Ok(());
        }
        let origin = &self.inputs.functions[cone.origins[0]];
        let module = &self.inputs.modules[origin.module];
        let (pair, trial) =
            (Pair::new(example, &module.triple), Trial { inputs: &self.inputs, old: &self.rules, new: &rules, budget });
        let reuses_a_value = cone.free.iter().any(|free| example.right.contains(free));
        let [gain, held_out] = match trial.judge((!reuses_a_value).then_some(&pair), effects) {
            Ok(gains) => gains,
            Err(objection) => {
                self.findings.rejected.push((text, objection));
                return Ok(());
            }
        };
        self.rules = rules;
        self.names.take(&name);
        let rule = FoundRule {
            name,
            text,
            gain,
            held_out,
            pair,
            unproved_width: proved.unproved_width(),
            coverage: proved.coverage,
            occurrences: cone.count,
            function: origin.graph.name().to_owned(),
            module: module.name.clone(),
        };
        let rank = self.findings.rules.partition_point(|other| other.gain.cost >= gain.cost);
        self.findings.rules.insert(rank, rule.clone());
        self.notify(Event::Found(&rule), budget, callback)
    }
}

impl fmt::Debug for Discovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Discovery").field("expressions", &self.expressions()).finish_non_exhaustive()
    }
}

/// The first few finds, without those that a rule for an earlier one may well cover.
fn take_unrelated<'a>(finds: &mut Vec<Find<'a>>) -> Vec<Find<'a>> {
    let mut taken: Vec<Find<'a>> = Vec::new();
    for (cone, find) in std::mem::take(finds) {
        let is_related =
            |(other, _): &Find<'a>| other.origins[0] == cone.origins[0] || other.term.outline() == cone.term.outline();
        if taken.len() < FINDS_AT_ONCE && !taken.iter().any(is_related) {
            taken.push((cone, find));
        } else {
            finds.push((cone, find));
        }
    }
    taken
}
