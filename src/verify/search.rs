//! Deciding refinement: is there an input and a run of the target that *no* run of the source allows?
//!
//! The solver has no quantifiers, so this is guided by counterexamples. It seeks an input that defeats a few policies for
//! the source's choices. If there is none, the target is proved. Otherwise it asks, for that input alone, whether any
//! choices would match. If none would, the target is refuted. If some do, they become one more policy: each choice is
//! replaced by a term of the target that has its value, which tends to match on other inputs too.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::attributes::{argument_name, convention};
use super::choices::{Key, Made, Policy};
use super::control::execute;
use super::counterexample::describe;
use super::program::{Pair, Unsupported};
use super::refinement::{Comparison, CutOff, compare};
use super::run::{Run, Step, bits};
use super::verdict::{Counterexample, Limits, Verdict};
use super::world::World;
use crate::error::Error;
use crate::smt::answer::{Answer, Model};
use crate::smt::eval::{Circuit, Sampler};
use crate::smt::solver::Solver;
use crate::smt::term::{Bits, Bool, Terms};

/// The policies that are learnt before giving up.
const MAX_POLICIES: usize = 12;
/// Short runs are tried first, since their counterexamples are quicker to find and to read.
const FIRST_UNROLLS: [usize; 2] = [2, 6];
/// Where the solver gives up, random inputs get this share of its steps.
const SAMPLING_SHARE: u32 = 4;

/// Terms are evaluated by recursion, and may be as deep as a function is long.
const STACK_BYTES: usize = 256 << 20;

/// Why nothing was proved.
enum Setback {
    Refuted(Counterexample),
    Undecided(String),
    Failed(Error),
}

impl From<Unsupported> for Setback {
    fn from(unsupported: Unsupported) -> Self {
        Self::Undecided(unsupported.0)
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What one question has proved.
struct Proof {
    /// No run was cut off.
    is_whole: bool,
    /// Some input could have been undef, and was not.
    lacks_undef: bool,
    /// The target's claims that the source does not make.
    trusted: BTreeSet<String>,
    /// Those that the target's instructions make.
    local_claims: BTreeSet<String>,
    /// The source may have made a lasting choice to suit the two looks at an undef of the target, and fail a third.
    has_hindsight: bool,
}

/// What a question allows beyond the plain model.
#[derive(Clone, Copy, PartialEq)]
enum Hardship {
    None,
    UndefInputs,
    BrokenClaims,
}

pub fn judge(pair: &Pair<'_>, limits: Limits) -> Result<Verdict, Error> {
    let conventions = [pair.source, pair.target].map(|side| {
        let attributes = &side.function.attributes;
        Vec::from_iter(
            (0..side.function.params.len())
                .map(|index| attributes.param(index))
                .chain([&attributes.result])
                .map(convention),
        )
    });
    if conventions[0] != conventions[1] {
        return Ok(Verdict::Undecided { reason: "the two differ in how values are passed".to_owned() });
    }
    match deepen(pair, limits, &mut Solver::start()?) {
        Ok(limits) if limits.is_empty() => Ok(Verdict::Proved),
        Ok(limits) => Ok(Verdict::Bounded { limits }),
        Err(Setback::Refuted(counterexample)) => Ok(Verdict::Refuted(counterexample)),
        Err(Setback::Undecided(reason)) => Ok(Verdict::Undecided { reason }),
        Err(Setback::Failed(error)) => Err(error),
    }
}

pub fn on_a_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|_| Err(Error::Internal("the verifier panicked".to_owned())))
    })
}

/// Follows ever more jumps back, and then lets inputs be undef or claims be false. Returns the limits of what was proved.
fn deepen(pair: &Pair<'_>, limits: Limits, solver: &mut Solver) -> Result<Vec<String>, Setback> {
    let mut ask = |unroll, hardship| {
        let terms = Terms::default();
        Question::new(pair, &terms, solver, limits.steps, unroll, hardship)?.prove()
    };
    let (mut deepest, mut setback) = (None, String::new());
    for unroll in FIRST_UNROLLS.into_iter().filter(|&own| own < limits.unroll).chain([limits.unroll]) {
        match ask(unroll, Hardship::None) {
            Ok(proof) => {
                deepest = proof.map(|proof| (unroll, proof)).or(deepest);
                setback = format!("no run ends within {unroll} jumps back");
            }
            Err(Setback::Undecided(reason)) => {
                setback = reason;
                break;
            }
            Err(other) => return Err(other),
        }
        if deepest.as_ref().is_some_and(|(_, proof)| proof.is_whole) {
            break;
        }
    }
    let (unroll, proof) = deepest.ok_or(Setback::Undecided(setback))?;
    let mut limits = Vec::from_iter((!proof.is_whole).then(|| format!("for runs with up to {unroll} jumps back")));
    let mut withstands = |hardship| match ask(unroll, hardship) {
        Ok(harder) => Ok(harder.is_some_and(|harder| harder.is_whole == proof.is_whole && !harder.has_hindsight)),
        Err(Setback::Undecided(_)) => Ok(false),
        Err(Setback::Refuted(_)) if hardship == Hardship::BrokenClaims => Ok(false),
        Err(other) => Err(other),
    };
    if proof.has_hindsight {
        limits.push("for up to two uses of a value that depends on undef".to_owned());
    }
    if proof.lacks_undef && !withstands(Hardship::UndefInputs)? {
        limits.push("where no input is undef".to_owned());
    }
    let listed = |claims: &BTreeSet<String>| Vec::from_iter(claims.iter().map(String::as_str)).join(", ");
    if !proof.trusted.is_empty() {
        limits.push(format!("if the target is right to add {}", listed(&proof.trusted)));
    } else if !proof.local_claims.is_empty() && !withstands(Hardship::BrokenClaims)? {
        limits.push(format!("if the target is right in where it has {}", listed(&proof.local_claims)));
    }
    Ok(limits)
}

/// The pair under one bound and one hardship.
struct Question<'a, 't> {
    pair: &'a Pair<'a>,
    solver: &'a mut Solver,
    steps: u32,
    unroll: usize,
    world: World<'t>,
    target: Run<'t>,
    target_choices: Made<'t>,
    /// The source under each policy so far, with a probe for each.
    sources: Vec<Run<'t>>,
    probes: Vec<Bits<'t>>,
    has_choices: bool,
    has_hindsight: bool,
}

impl<'a, 't> Question<'a, 't> {
    fn new(
        pair: &'a Pair<'a>,
        terms: &'t Terms,
        solver: &'a mut Solver,
        steps: u32,
        unroll: usize,
        hardship: Hardship,
    ) -> Result<Self, Setback> {
        let mut world = World::new(terms, pair.source.program.pointer_bits(), hardship == Hardship::UndefInputs);
        world.breaks_claims = hardship == Hardship::BrokenClaims;
        world.steady = pair.steady.iter().map(|&index| argument_name(index, 0)).collect();
        let (target, target_choices) = execute(pair.target, &mut world, Policy::Free, unroll)?;
        world.target_picks = Some(target_choices.picks.clone());
        world.target_claims = Some(target.claims.clone());
        let (source, made) = execute(pair.source, &mut world, Policy::Aligned(&target_choices), unroll)?;
        let (mut sources, has_choices) = (vec![source], !made.all.is_empty());
        let (uniform, other) = execute(pair.source, &mut world, Policy::Uniform(&target_choices, 0), unroll)?;
        sources.extend((other.all != made.all).then_some(uniform));
        let probes = sources.iter().map(|_| terms.unknown_bits(world.pointer_bits)).collect();
        Ok(Self {
            pair,
            solver,
            steps,
            unroll,
            world,
            target,
            target_choices,
            sources,
            probes,
            has_choices,
            has_hindsight: false,
        })
    }

    /// `None` if every run is cut off, so that nothing was looked at.
    fn prove(mut self) -> Result<Option<Proof>, Setback> {
        self.search(CutOff::IsExcused)?;
        let is_cut_off = self.sources[0].is_cut_off | self.target.is_cut_off;
        let is_whole = is_cut_off.is_false()
            || match self.search(CutOff::IsAFault) {
                Err(Setback::Failed(error)) => return Err(error.into()),
                outcome => outcome.is_ok(),
            };
        if !is_whole && self.solve(!is_cut_off & !self.sources[0].undefined)? == Answer::Unsatisfiable {
            return Ok(None);
        }
        Ok(Some(Proof {
            is_whole,
            lacks_undef: self.world.lacks_undef,
            trusted: self.target.claims.beyond(&self.sources[0].claims),
            local_claims: self.target.claims.local,
            has_hindsight: self.has_hindsight,
        }))
    }

    fn search(&mut self, cut_off: CutOff) -> Result<(), Setback> {
        let (terms, mut comparisons) = (self.world.terms, Vec::new());
        while self.sources.len() <= MAX_POLICIES {
            for (source, &probe) in self.sources.iter().zip(&self.probes).skip(comparisons.len()) {
                comparisons.push(compare(&mut self.world, [source, &self.target], &[probe], cut_off));
            }
            let goal = terms.all(comparisons.iter().map(|comparison| comparison.differs));
            let Some(mut model) = self.find(goal)? else { return Ok(()) };
            let doubts = self.doubts(&comparisons);
            let (is_sure, is_plain) =
                (!terms.any(doubts.iter().map(|doubt| doubt.0)), terms.all(self.world.plain.clone()));
            for wish in [is_sure & is_plain, is_sure].into_iter().filter(|_| cut_off == CutOff::IsExcused) {
                if holds(wish, &model) {
                    break;
                } else if let Answer::Satisfiable(better) = self.solve(goal & wish)? {
                    model = better;
                    break;
                }
            }
            if !holds(self.world.with_axioms(goal), &model) {
                return Err(Setback::Undecided("the solver's counterexample failed when it was replayed".to_owned()));
            } else if self.has_choices && self.learn(&model, cut_off)? {
                continue;
            }
            let mut doubt = doubts.into_iter().find(|doubt| holds(doubt.0, &model)).map(|(_, cause)| cause);
            if doubt.is_none() && self.has_choices && self.matching(Policy::Lenient, &model, cut_off)?.is_some() {
                doubt = Some("the NaNs and zeros that arithmetic on undef can give".to_owned());
            }
            return Err(match doubt {
                Some(cause) => Setback::Undecided(format!(
                    "they seem to differ, but that may come from {cause}, which is not modelled"
                )),
                None => Setback::Refuted(describe(
                    self.pair,
                    &mut self.world,
                    [&self.sources[0], &self.target],
                    &comparisons[0],
                    circuit(terms, &model),
                )),
            });
        }
        Err(Setback::Undecided("the source has too many ways to resolve undef, `freeze` or NaNs".to_owned()))
    }

    fn doubts(&self, comparisons: &[Comparison<'t>]) -> Vec<(Bool<'t>, String)> {
        let mut doubts = [&self.sources[0].doubts[..], &self.target.doubts].concat();
        let terms = self.world.terms;
        doubts.push((
            terms.any(comparisons.iter().map(|own| own.in_provenance)),
            "the provenance of stored integers".to_owned(),
        ));
        doubts.push((terms.any(comparisons.iter().map(|own| own.in_undef)), "a copy of undef".to_owned()));
        doubts.push((terms.truth(self.sources[0].stack != self.target.stack), "where allocas lie".to_owned()));
        doubts
    }

    /// Choices with which the source allows what the target does in `model`, and their values.
    fn matching(
        &mut self,
        policy: Policy<'_, 't>,
        model: &Model,
        cut_off: CutOff,
    ) -> Result<Option<(Made<'t>, Model)>, Setback> {
        let (source, made) = execute(self.pair.source, &mut self.world, policy, self.unroll)?;
        let differs = compare(&mut self.world, [&source, &self.target], &self.probes, cut_off).differs;
        match self.solve(self.world.terms.as_in(&model.0) & !differs)? {
            Answer::Satisfiable(values) => Ok(Some((made, values))),
            Answer::Unsatisfiable => Ok(None),
            Answer::OutOfSteps => Err(out_of_steps()),
        }
    }

    /// Adds a policy under which the source allows what the target does in `model`, and says whether there is one.
    fn learn(&mut self, model: &Model, cut_off: CutOff) -> Result<bool, Setback> {
        let terms = self.world.terms;
        let Some((mut made, mut matching)) = self.matching(Policy::Free, model, cut_off)? else { return Ok(false) };
        // A lasting choice should not follow what two looks at the target's undef have shown.
        let mut is_pinned = false;
        if !made.lasting.is_empty() && made.shows_undef && self.target_choices.shows_undef {
            let target = self.target_choices.clone();
            match self.matching(Policy::Pinned(&target), model, cut_off)? {
                Some(pinned) => ((made, matching), is_pinned) = (pinned, true),
                None => self.has_hindsight = true,
            }
        }
        let candidates = self.candidates();
        let mut circuit = circuit(terms, &matching);
        // The unknowns that the last goal did not mention have their values only in the first model.
        circuit.set_model(model);
        let mut by_value = FxHashMap::default();
        for candidate in candidates.into_iter().chain(made.picks.anchors()) {
            by_value.entry((candidate.width(), circuit.evaluate(candidate))).or_insert(candidate);
        }
        // Constants alone make progress where a term only happened to fit.
        let generalizes = !self.sources.len().is_multiple_of(3);
        let chosen = made.all.iter().map(|&(place, choice)| {
            if is_pinned && made.lasting.contains(&place) {
                return (place, choice);
            }
            let value = circuit.evaluate(choice);
            let term = by_value.get(&(choice.width(), value)).filter(|_| generalizes);
            (place, term.copied().unwrap_or(choice.number(value.unwrap_or(0))))
        });
        let chosen: FxHashMap<Key, Bits<'t>> = chosen.collect();
        self.sources.push(execute(self.pair.source, &mut self.world, Policy::Given(&chosen), self.unroll)?.0);
        self.probes.push(terms.unknown_bits(self.world.pointer_bits));
        Ok(true)
    }

    /// The terms that a choice of the source may follow: what the target gives away, and then what it chose.
    fn candidates(&self) -> Vec<Bits<'t>> {
        let stored = self
            .target
            .steps
            .iter()
            .filter_map(|(_, step)| if let Step::Store(_, [lanes, _]) = step { Some(lanes) } else { None });
        let seen =
            self.target.result.iter().chain(self.target.calls.iter().flat_map(|call| &call.arguments)).chain(stored);
        let floats = seen.clone().flatten().filter(|lane| lane.data.float().is_some());
        let signs = floats.map(|lane| bits(lane).is_negative().to_bit());
        seen.flatten().map(bits).chain(signs).chain(self.target_choices.all.iter().map(|&(_, choice)| choice)).collect()
    }

    fn solve(&mut self, goal: Bool<'t>) -> Result<Answer, Setback> {
        self.world.require_room()?;
        Ok(self.solver.solve(self.world.with_axioms(goal), self.steps)?)
    }

    /// A model of `goal`, unless there is none.
    fn find(&mut self, goal: Bool<'t>) -> Result<Option<Model>, Setback> {
        match self.solve(goal)? {
            Answer::Satisfiable(model) => Ok(Some(model)),
            Answer::Unsatisfiable => Ok(None),
            Answer::OutOfSteps => {
                let (premise, goal) = (goal.terms().truth(true), self.world.with_axioms(goal));
                let mut sampler = Sampler::new(premise, goal, 0).ok_or_else(out_of_steps)?;
                let is_found = sampler.search((self.steps / SAMPLING_SHARE).into());
                if is_found { Ok(Some(sampler.into_plain_model())) } else { Err(out_of_steps()) }
            }
        }
    }
}

fn out_of_steps() -> Setback {
    Setback::Undecided("the solver ran out of steps".to_owned())
}

fn circuit<'t>(terms: &'t Terms, model: &Model) -> Circuit<'t> {
    let mut circuit = Circuit::new(terms).expect("the verifier has no reals");
    circuit.set_model(model);
    circuit
}

/// By our own evaluator, which shares nothing with the solver.
fn holds(condition: Bool<'_>, model: &Model) -> bool {
    circuit(condition.terms(), model).evaluate(condition) == Some(1)
}
