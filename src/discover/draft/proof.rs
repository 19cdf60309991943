//! Putting drafts to the prover, and learning from its counterexamples.

use super::Draft;
use crate::RuleSet;
use crate::discover::budget::{Budget, Halt, STEP};
use crate::discover::terms::eval::{Input, RuleInstance};
use crate::discover::terms::testing::gives;
use crate::discover::terms::{Form, Term, ValueType};
use crate::prove::{Counterexample, Coverage, DEFAULT_STEPS, Verdict, prove};

/// The prover gives a hard first question 200 times its steps. With these, that too ends in about a second.
const QUICK_STEPS: u32 = 10_000;
/// A proof over the reals is no such question, and needs more.
const QUICK_FLOAT_STEPS: u32 = 100_000;
/// The prover writes a side out once for each choice, and the solver's steps do not limit the time to read that.
const MAX_UNDEF_CHOICES: usize = 256;

pub enum Proof {
    Holds(Coverage),
    /// With a witness, if the counterexample is within reach of the tests.
    Refuted(Option<Witness>),
    Undecided,
}

pub struct Witness {
    pub instance: RuleInstance,
    /// With some value in place of undef and poison.
    pub input: Input,
    /// Those that would rule out the undef variables or, if there are none, the poison ones.
    guards: Vec<Term>,
}

/// With few steps, which show most faults.
pub fn quick(draft: &Draft, budget: &Budget) -> Result<Proof, Halt> {
    check(draft, if draft.left.ty.is_float() { QUICK_FLOAT_STEPS } else { QUICK_STEPS }, budget)
}

/// As `eqopt prove` does it. Only for what has passed [`quick`], since the rest can take minutes.
pub fn thorough(draft: &Draft, budget: &Budget) -> Result<Proof, Halt> {
    check(draft, DEFAULT_STEPS, budget)
}

fn check(draft: &Draft, steps: u32, budget: &Budget) -> Result<Proof, Halt> {
    budget.spend(0)?;
    let mut rules = RuleSet::new();
    if undef_choices(draft) > MAX_UNDEF_CHOICES
        || draft.text("draft").is_none_or(|text| rules.add_text("draft", &text).is_err())
    {
        return Ok(Proof::Undecided);
    }
    let verdict = prove(rules.get("draft")?, steps);
    let charge = if steps > QUICK_STEPS || matches!(verdict, Ok(Verdict::TimedOut { .. })) { 600 } else { 50 };
    // Ctrl-C reaches the solver too, so whatever it then says is thrown away.
    budget.spend((charge + 4 * undef_choices(draft)) * STEP)?;
    Ok(match verdict? {
        Verdict::Proved(coverage) => Proof::Holds(coverage),
        Verdict::Refuted(counterexample) => Proof::Refuted(Witness::new(draft, &counterexample)),
        _ => Proof::Undecided,
    })
}

/// A quick proof, for which the draft gets the guards against undef and poison that it needs.
pub fn settle(draft: &mut Draft, budget: &Budget) -> Result<Proof, Halt> {
    if undef_choices(draft) > MAX_UNDEF_CHOICES {
        *draft = without_undef(draft);
    }
    let (given, mut proof) = (draft.guards.len(), quick(draft, budget)?);
    while let Proof::Refuted(Some(witness)) = &proof
        && witness.plain_result(draft).is_none()
        && let Some(guard) = witness.guards.iter().find(|guard| !draft.guards.contains(guard))
    {
        draft.guards.push(guard.clone());
        proof = quick(draft, budget)?;
    }
    if matches!(proof, Proof::Refuted(_)) {
        draft.guards.truncate(given);
    }
    // The last guard made the difference, but an earlier one may have met an accident of the counterexample.
    for position in (given..draft.guards.len().saturating_sub(1)).rev() {
        let mut weaker = draft.clone();
        weaker.guards.remove(position);
        if let holds @ Proof::Holds(_) = quick(&weaker, budget)? {
            (*draft, proof) = (weaker, holds);
        }
    }
    Ok(proof)
}

/// With no undef variable that is used twice on the right, which the solver finds much easier.
pub fn without_undef(draft: &Draft) -> Draft {
    let is_free = |part: &Term| !draft.guards.iter().any(|guard| guard.contains(part));
    let repeated = draft
        .right
        .distinct(|part| matches!(part.form, Form::Variable(_)) && draft.right.uses(part.form) > 1 && is_free(part));
    let guards = repeated.into_iter().map(|variable| Term::new(ValueType::I1, Form::NotUndef, [variable.clone()]));
    Draft { guards: draft.guards.iter().cloned().chain(guards).collect(), ..draft.clone() }
}

/// How many ways the replaced side has to pick among the values that the other gives its undef variables.
fn undef_choices(draft: &Draft) -> usize {
    let variables = draft.left.distinct(|part| {
        matches!(part.form, Form::Variable(_)) && !draft.guards.iter().any(|guard| guard.contains(part))
    });
    let choices = |source: &Term, target: &Term| {
        let ways =
            |variable: &&Term| target.uses(variable.form).max(1).saturating_pow(source.uses(variable.form) as u32);
        variables.iter().map(ways).fold(1, usize::saturating_mul)
    };
    choices(&draft.left, &draft.right).max(if draft.is_equal { choices(&draft.right, &draft.left) } else { 1 })
}

impl Witness {
    fn new(draft: &Draft, counterexample: &Counterexample) -> Option<Self> {
        let mut instance =
            RuleInstance { widths: draft.cases.first().copied().unwrap_or_default(), ..RuleInstance::default() };
        let mut input = Input::default();
        let (mut undef, mut poison) = (Vec::new(), Vec::new());
        let mut widths = vec![(draft.left.ty, counterexample.width)];
        for (term, name) in draft.names() {
            let binding = counterexample.bindings.iter().find(|binding| binding.name == name)?;
            let value = binding.values.first().map_or(0, |&value| value as u64);
            let guard = |form| Term::new(ValueType::I1, form, [term.clone()]);
            match term.form {
                Form::Symbol(index) => instance.symbols[index] = value,
                Form::Variable(index) => input.variables[index] = value,
                _ => {}
            }
            match binding.values.len() {
                0 if draft.right.contains(term) => poison.push(guard(Form::Defined)),
                2.. => undef.push(guard(Form::NotUndef)),
                _ => {}
            }
            widths.push((term.ty, binding.width));
        }
        widths.retain(|&(ty, _)| !ty.is_float());
        // The prover may part types that were one where the rule was found.
        let agrees = |&(ty, width): &(ValueType, u32)| {
            widths.iter().all(|other| other.0.bits() != ty.bits() || other.1 == width)
        };
        instance.widths = widths.iter().fold(instance.widths, |all, &(ty, width)| all.with(ty, width));
        let is_in_reach = widths.iter().all(|pair| pair.1 <= 64 && agrees(pair));
        is_in_reach.then(|| Self { instance, input, guards: [undef, poison].concat() }.completed(draft, &widths))
    }

    /// A counterexample does not give the width of a type that only inner operations have, so that is searched for.
    fn completed(mut self, draft: &Draft, known: &[(ValueType, u32)]) -> Self {
        let is_inner = |ty: &ValueType| known.iter().all(|other| other.0.bits() != ty.bits());
        let Some(ty) = draft.open_types().into_iter().find(is_inner) else { return self };
        for width in 1..=64 {
            self.instance.widths = self.instance.widths.with(ty, width);
            let keeps_order = |other: &(ValueType, u32)| {
                other.0 == ValueType::I1 || other.0.bits().cmp(&ty.bits()) == other.1.cmp(&width)
            };
            if known.iter().all(keeps_order) && draft.admits(&self.instance) && self.plain_result(draft).is_some() {
                break;
            }
        }
        self
    }

    /// The left side's value, if the rule fails on this input even without undef and poison.
    pub fn plain_result(&self, draft: &Draft) -> Option<u64> {
        let wanted = self.instance.value(&draft.left, &self.input).filter(|_| !draft.left.ty.is_float())?;
        (!gives(&self.instance, &draft.right, &self.input, wanted)).then_some(wanted)
    }
}
