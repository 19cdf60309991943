//! From a rule for one set of types and constants to the most general one that can be proved.
//!
//! Take `(add (or ?x 48) -48)` to `(and ?x -49)` at `i32`, from which we first `loosen` what the proof can spare. The
//! numbers on the left become symbols: `(add (or ?x #a) #b)`. The -49 is then a hole, for one of the `formulas` that
//! give -49 here, such as `(xor #a -1)`. Tests at many widths and constants are the `evidence` of where that rule holds.
//! Of the `guards` that shut out every failure, `(eq #a (sub 0 #b))` lets the most in. If the prover does not `confirm`
//! the rule, its counterexample joins the evidence; in the end fewer numbers become symbols, or the widths stay fixed.

mod confirm;
mod evidence;
mod formulas;
mod guards;
mod loosen;

pub use confirm::Proved;
pub use loosen::ConcreteRule;

use crate::discover::budget::{Budget, Halt, STEP};
use crate::discover::draft::Draft;
use crate::discover::terms::eval::RuleInstance;
use crate::discover::terms::testing::{Outcome, RuleTest};
use crate::discover::terms::{Form, MAX_NAMES, Term, ValueType};
use crate::scalar::{IntPredicate, Opcode};
use confirm::{Confirmation, confirm};
use evidence::{Evidence, InstanceSampler};
use formulas::Formulas;
use guards::{weakest, worth};

/// The instances that are drawn for a rule, and how many of them choose its right side's constants.
const INSTANCES: usize = 1500;
const FITTING_INSTANCES: usize = 500;
/// The most ways to explain those constants that are compared, compared more closely, and followed up.
const MAX_FITS: usize = 200;
const MAX_FINALISTS: usize = 8;
const MAX_FOLLOWED: usize = 2;
/// How much more a part counts in such an explanation than in a guard. A wrong one passes often by chance.
const FORMULA_WEIGHT: usize = 4;
/// How often a guard is chosen, each time with one more counterexample.
const MAX_REFUTATIONS: usize = 6;
/// The tests for each wide instance that a guard admits.
const WIDE_TESTS: usize = 256;

/// Which of the left side's numbers become symbols.
#[derive(Clone, Copy, PartialEq)]
enum Symbols {
    WithOne,
    Ordinary,
    None,
}

/// The most general first, each with whether its widths are open.
const ATTEMPTS: [(Symbols, bool); 5] = [
    (Symbols::WithOne, true),
    (Symbols::Ordinary, true),
    (Symbols::Ordinary, false),
    (Symbols::None, true),
    (Symbols::None, false),
];

pub fn generalize(find: &ConcreteRule, budget: &Budget) -> Result<Option<Proved>, Halt> {
    let mut tried = Vec::new();
    // A restricted rule is proved in full or not at all, and is no easier than the find itself.
    for (symbols, is_open) in ATTEMPTS.into_iter().filter(|&(_, is_open)| is_open || find.is_proved) {
        let attempt = Attempt::new(find, symbols, is_open);
        if !tried.contains(&attempt.draft)
            && let Some(proved) = attempt.run(budget)?
        {
            return proved.with_usual_widths(budget).map(Some);
        }
        tried.push(attempt.draft);
    }
    Ok(None)
}

struct Attempt {
    /// With symbols on the left, and in the parts that the right side keeps.
    draft: Draft,
    found: RuleInstance,
}

impl Attempt {
    fn new(find: &ConcreteRule, symbols: Symbols, is_open: bool) -> Self {
        let Draft { left, right, .. } = &find.draft;
        let mut numbers = left.distinct(|part| match part.form {
            _ if !part.ty.is_integer() || part.ty == ValueType::I1 => false,
            Form::Number(1) => symbols == Symbols::WithOne,
            Form::Number(..-1 | 2..) => symbols != Symbols::None,
            _ => false,
        });
        numbers.truncate(MAX_NAMES);
        let mut found = RuleInstance::default();
        for (value, number) in found.symbols.iter_mut().zip(&numbers) {
            *value = number.as_number().unwrap_or(0);
        }
        let symbolic = |term: &Term| {
            let symbol =
                |part: &Term| Some(Term::leaf(part.ty, Form::Symbol(numbers.iter().position(|&n| n == part)?)));
            term.replaced(&mut &symbol)
        };
        let right = right.replaced(&mut |part| (!part.is_constant() && left.contains(part)).then(|| symbolic(part)));
        let cases = if is_open { Vec::new() } else { find.draft.cases.clone() };
        Self { draft: Draft { left: symbolic(left), right, cases, ..find.draft.clone() }, found }
    }

    /// The right side, with what `fill` makes of each number that is its own.
    fn fill(&self, mut fill: impl FnMut(&Term) -> Term) -> Term {
        self.draft.right.replaced(&mut |part| match part.as_number() {
            Some(_) if part.ty.is_integer() && part.ty != ValueType::I1 => Some(fill(part)),
            _ => self.draft.left.contains(part).then(|| part.clone()),
        })
    }

    fn run(&self, budget: &Budget) -> Result<Option<Proved>, Halt> {
        let mut holes = Vec::new();
        self.fill(|hole| {
            holes.push(hole.clone());
            hole.clone()
        });
        let formulas = Formulas::new(&self.draft, &self.found, &holes);
        let mut sampler = InstanceSampler::new(self.draft.open_types(), &formulas);
        let drawn = [self.found].into_iter().chain((0..INSTANCES).map(|_| sampler.fresh()));
        let instances: Vec<_> = drawn.collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let conditions = formulas.conditions();
        for right in self.fits(&holes, &formulas, &instances, &mut sampler) {
            let test = RuleTest::new(&self.draft.left, &right);
            let mut evidence = Evidence::gather(&test, &instances, &mut sampler);
            for _ in 0..MAX_REFUTATIONS {
                budget.spend(STEP * (1 + instances.len() / 16))?;
                let Some(guards) = weakest(&conditions, &evidence) else { break };
                let guards = [guards, self.draft.guards.clone()].concat();
                let draft = Draft { right: right.clone(), guards, ..self.draft.clone() };
                let covered: Vec<_> =
                    evidence.holding.iter().copied().filter(|one| draft.admits(one)).take(64).collect();
                if self.depends_on_a_one(&covered) {
                    return Ok(None);
                }
                let wide = sampler.wide(&draft, self.found);
                let outcome = match wide.iter().find(|instance| test.run(instance, WIDE_TESTS) == Outcome::Fails) {
                    Some(&failing) => Confirmation::FailsAt(failing),
                    None => confirm(without_fixed_symbols(draft), &covered, &wide, budget)?,
                };
                match outcome {
                    Confirmation::Proved(proved) => return Ok(Some(*proved)),
                    Confirmation::FailsAt(failing) => evidence.refute(&test, failing, &mut sampler),
                    Confirmation::Unknown => return Ok(None),
                }
            }
        }
        Ok(None)
    }

    /// Whether a symbol that stands for 1 can hardly be anything else, so that the number reads better.
    fn depends_on_a_one(&self, covered: &[RuleInstance]) -> bool {
        let is_stuck =
            |index: usize| 2 * covered.iter().filter(|instance| instance.symbols[index] > 1).count() < covered.len();
        (0..MAX_NAMES).any(|index| self.found.symbols[index] == 1 && is_stuck(index))
    }

    /// The right sides that hold most often, with formulas in their `holes`.
    fn fits(
        &self,
        holes: &[Term],
        formulas: &Formulas,
        instances: &[RuleInstance],
        sampler: &mut InstanceSampler,
    ) -> Vec<Term> {
        let per_hole = (MAX_FITS as f64).powf(1.0 / holes.len().max(1) as f64).min(48.0) as usize;
        let mut fillings: Vec<Vec<&Term>> = vec![Vec::new()];
        for hole in holes {
            let choices = [hole].into_iter().chain(formulas.equal_to(hole).filter(|formula| *formula != hole));
            let choices: Vec<_> = choices.take(per_hole).collect();
            fillings = fillings
                .iter()
                .flat_map(|so_far| choices.iter().map(move |&next| [so_far, &[next][..]].concat()))
                .collect();
        }
        let filled = |filling: Vec<&Term>| {
            let mut formulas = filling.into_iter();
            self.fill(|hole| formulas.next().unwrap_or(hole).clone())
        };
        let mut instances = instances[..instances.len().min(FITTING_INSTANCES)].to_vec();
        let finalists = self.best(fillings.into_iter().map(filled).collect(), MAX_FINALISTS, &instances, sampler);
        // Where a rule seldom holds, only the neighbours of those instances tell close rivals apart.
        for right in finalists.iter().take(MAX_FOLLOWED) {
            let near = Evidence::gather(
                &RuleTest::new(&self.draft.left, right),
                &instances[..instances.len().min(FITTING_INSTANCES)],
                sampler,
            );
            instances.extend(near.holding.into_iter().take(FITTING_INSTANCES / 2).map(|holding| sampler.near(holding)));
        }
        self.best(finalists, MAX_FOLLOWED, &instances, sampler)
    }

    fn best(
        &self,
        rights: Vec<Term>,
        count: usize,
        instances: &[RuleInstance],
        sampler: &InstanceSampler,
    ) -> Vec<Term> {
        let rate = |right: Term| {
            let test = RuleTest::new(&self.draft.left, &right);
            let holding = instances.iter().filter(|instance| test.run(instance, 64) == Outcome::Holds);
            let score: usize = holding.map(|instance| if sampler.is_telling(instance) { 16 } else { 1 }).sum();
            (worth(score, FORMULA_WEIGHT * right.size()), right)
        };
        let mut rated: Vec<_> = rights.into_iter().map(rate).collect();
        rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        rated.into_iter().take(count).map(|(_, right)| right).collect()
    }
}

/// Writes a number for each symbol that a guard ties to it.
fn without_fixed_symbols(mut draft: Draft) -> Draft {
    let is_fixing = |guard: &Term| {
        guard.opcode() == Some(Opcode::ICmp(IntPredicate::Eq))
            && matches!(guard.operands[0].form, Form::Symbol(_))
            && guard.operands[1].as_number().is_some()
    };
    while let Some(position) = draft.guards.iter().position(is_fixing) {
        let guard = draft.guards.remove(position);
        for term in [&mut draft.left, &mut draft.right].into_iter().chain(&mut draft.guards) {
            *term =
                term.mapped(&|part| if part == guard.operands[0] { guard.operands[1].clone() } else { folded(part) });
        }
    }
    draft
}

fn folded(term: Term) -> Term {
    let is_of_numbers =
        term.opcode().is_some() && term.operands.iter().all(|operand| matches!(operand.form, Form::Number(_)));
    if is_of_numbers
        && term.ty != ValueType::I1
        && let Some(value) = RuleInstance::default().constant(&term)
    {
        return Term::number(term.ty, value);
    }
    term
}
