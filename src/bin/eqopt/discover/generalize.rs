//! From a rule for one set of types and constants to the most general one that can be proved.

use eqopt::prove::Coverage;
use eqopt::scalar::{Opcode, Type};

use super::budget::{Budget, Halt, STEP};
use super::draft::{Draft, integer_types};
use super::eval::{Instance, Widths};
use super::evidence::{Evidence, Sampler};
use super::formulas::Formulas;
use super::guards::{weakest, worth};
use super::loosen::{Find, polish};
use super::proof::{self, Proof};
use super::term::{Form, MAX_NAMES, Term, bits, is_integer};
use super::testing::{Outcome, Trial};

/// The instances that are drawn for a rule, and how many of them choose its right side's constants.
const INSTANCES: usize = 1500;
const FITTING_INSTANCES: usize = 500;
/// The most ways to explain those constants that are compared, and that are followed up.
const MAX_FITS: usize = 200;
const MAX_FOLLOWED: usize = 2;
/// How much more a part counts in such an explanation than in a guard. A wrong one passes often by chance.
const FORMULA_WEIGHT: usize = 4;
/// How often a guard is chosen, each time with one more counterexample.
const MAX_REFUTATIONS: usize = 6;
/// The widths at which a rule that must name its types is tried, and in how many combinations.
const USUAL_WIDTHS: [u32; 4] = [8, 16, 32, 64];
const MAX_CASES: usize = 6;

pub struct Proved {
    pub draft: Draft,
    pub coverage: Coverage,
}

/// Which of the left side's numbers become symbols.
#[derive(Clone, Copy, PartialEq)]
enum Symbols {
    WithOne,
    Ordinary,
    None,
}

/// Which types keep their widths.
#[derive(Clone, Copy, PartialEq)]
enum Listed {
    None,
    /// Those that no variable has, and that a guard could therefore not mention.
    Nameless,
    All,
}

/// The most general first.
const ATTEMPTS: [(Symbols, Listed); 6] = [
    (Symbols::WithOne, Listed::None),
    (Symbols::Ordinary, Listed::None),
    (Symbols::Ordinary, Listed::Nameless),
    (Symbols::Ordinary, Listed::All),
    (Symbols::None, Listed::None),
    (Symbols::None, Listed::All),
];

pub fn generalize(find: &Find, budget: &Budget) -> Result<Option<Proved>, Halt> {
    let mut attempts: Vec<Attempt> =
        ATTEMPTS.iter().map(|&(symbols, listed)| Attempt::new(find, symbols, listed)).collect();
    // Of attempts that come to the same, the later is the less demanding.
    attempts.reverse();
    attempts.dedup_by(|a, b| a.draft == b.draft);
    for (position, attempt) in attempts.iter().enumerate().rev() {
        let is_repeated = attempts[position + 1..].iter().any(|earlier| earlier.draft == attempt.draft);
        let is_hopeless = !find.is_proved && attempt.open_types().is_empty();
        if !is_repeated
            && !is_hopeless
            && let Some(proved) = attempt.run(budget)?
        {
            return add_cases(proved, budget).map(Some);
        }
    }
    Ok(None)
}

impl Proved {
    /// The widest open type where the rule was found, if the proof ends below it.
    pub fn unproved_width(&self) -> Option<u32> {
        let open = integer_types(&self.draft.left).into_iter().filter(|ty| !self.draft.listed.contains(ty));
        open.map(bits).max().filter(|&width| self.coverage.timed_out.is_some_and(|limit| limit <= width))
    }

    /// Narrow widths speak for wide ones only if no number in the rule changes its role between them.
    fn is_convincing(&self) -> bool {
        let Draft { left, right, guards, .. } = &self.draft;
        let mut parts = [left, right].into_iter().chain(guards).flat_map(Term::parts);
        let is_uniform = !parts.any(|part| matches!(part.form, Form::Number(..-2 | 3..)));
        self.unproved_width().is_none() || is_uniform && self.coverage.timed_out >= Some(6)
    }
}

struct Attempt {
    /// With symbols on the left, and in the parts that the right side keeps.
    draft: Draft,
    found: Instance,
}

impl Attempt {
    fn new(find: &Find, symbols: Symbols, listed: Listed) -> Self {
        let Draft { left, right, .. } = &find.draft;
        let mut numbers = left.distinct(|part| match part.form {
            _ if !is_integer(part.ty) || part.ty == Type::I1 => false,
            Form::Number(1) => symbols == Symbols::WithOne,
            Form::Number(..-1 | 2..) => symbols != Symbols::None,
            _ => false,
        });
        numbers.truncate(MAX_NAMES);
        let mut found = Instance::default();
        found.symbols.iter_mut().zip(&numbers).for_each(|(value, number)| *value = number.as_number().unwrap_or(0));
        let symbolic = |term: &Term| {
            let symbol =
                |part: &Term| Some(Term::leaf(part.ty, Form::Symbol(numbers.iter().position(|&n| n == part)?)));
            term.replaced(&mut &symbol)
        };
        let right = right.replaced(&mut |part| (!part.is_constant() && left.contains(part)).then(|| symbolic(part)));
        let mut draft = Draft { left: symbolic(left), right, listed: Vec::new(), ..find.draft.clone() };
        let is_listed =
            |&ty: &Type| listed == Listed::All || listed == Listed::Nameless && draft.type_name(ty).is_none();
        draft.listed = integer_types(left).into_iter().filter(is_listed).collect();
        Self { draft, found }
    }

    fn open_types(&self) -> Vec<Type> {
        integer_types(&self.draft.left).into_iter().filter(|ty| !self.draft.listed.contains(ty)).collect()
    }

    /// The right side, with what `fill` makes of each number that is its own.
    fn fill(&self, mut fill: impl FnMut(&Term) -> Term) -> Term {
        self.draft.right.replaced(&mut |part| match part.as_number() {
            Some(_) if is_integer(part.ty) && part.ty != Type::I1 => Some(fill(part)),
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
        // Listed types vary too, since the guard may have to relate them to the open ones.
        let varied = if self.open_types().is_empty() { Vec::new() } else { integer_types(&self.draft.left) };
        let mut sampler = Sampler::new(varied, &formulas);
        let drawn = [self.found].into_iter().chain((0..INSTANCES).map(|_| sampler.fresh()));
        let instances: Vec<_> = drawn.collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let conditions = formulas.conditions();
        for right in self.fits(&holes, &formulas, &instances, &sampler) {
            let trial = Trial::new(&self.draft.left, &right);
            let mut evidence = Evidence::gather(&trial, &instances, &mut sampler);
            for _ in 0..MAX_REFUTATIONS {
                budget.spend(STEP * (1 + instances.len() / 16))?;
                let Some(guards) = weakest(&conditions, &evidence) else { break };
                let is_covered = |instance: &Instance| guards.iter().all(|guard| instance.satisfies(guard));
                let covered: Vec<_> = evidence.holding.iter().copied().filter(is_covered).take(64).collect();
                if self.depends_on_a_one(&covered) {
                    return Ok(None);
                }
                let draft = Draft {
                    right: right.clone(),
                    guards: [guards, self.draft.guards.clone()].concat(),
                    ..self.draft.clone()
                };
                match confirm(draft, &covered, budget)? {
                    Ok(proved) => return Ok(Some(proved)),
                    Err(Some(failing)) => evidence.refute(&trial, failing, &mut sampler),
                    Err(None) => return Ok(None),
                }
            }
        }
        Ok(None)
    }

    /// Whether a symbol that stands for 1 can hardly be anything else, so that the number reads better.
    fn depends_on_a_one(&self, covered: &[Instance]) -> bool {
        let is_stuck =
            |index: usize| 2 * covered.iter().filter(|instance| instance.symbols[index] > 1).count() < covered.len();
        (0..MAX_NAMES).any(|index| self.found.symbols[index] == 1 && is_stuck(index))
    }

    /// The right sides that hold most often, with formulas in their `holes`.
    fn fits(&self, holes: &[Term], formulas: &Formulas, instances: &[Instance], sampler: &Sampler) -> Vec<Term> {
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
        let rate = |filling: Vec<&Term>| {
            let mut formulas = filling.into_iter();
            let right = self.fill(|hole| formulas.next().unwrap_or(hole).clone());
            let trial = Trial::new(&self.draft.left, &right);
            let holding =
                instances.iter().take(FITTING_INSTANCES).filter(|instance| trial.run(instance, 64) == Outcome::Holds);
            let score: usize = holding.map(|instance| if sampler.is_telling(instance) { 16 } else { 1 }).sum();
            (worth(score, FORMULA_WEIGHT * right.size()), right)
        };
        let mut rated: Vec<_> = fillings.into_iter().map(rate).collect();
        rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        rated.dedup_by_key(|(worth, _)| *worth);
        rated.into_iter().take(MAX_FOLLOWED).map(|(_, right)| right).collect()
    }
}

/// The proved rule, or else an instance in which it fails, if one is known.
fn confirm(mut draft: Draft, covered: &[Instance], budget: &Budget) -> Result<Result<Proved, Option<Instance>>, Halt> {
    let mut proof = proof::settle(&mut draft, budget)?;
    if let Proof::Holds(coverage) = &proof {
        let mut versions = vec![polish(draft.clone(), coverage, covered, budget)?, draft];
        versions.dedup();
        for draft in versions.into_iter().map(without_fixed_symbols) {
            proof = proof::thorough(&draft, budget)?;
            if let Proof::Holds(coverage) = &proof {
                let proved = Proved { draft, coverage: coverage.clone() };
                if proved.is_convincing() {
                    return Ok(Ok(proved));
                }
            }
        }
    }
    Ok(Err(if let Proof::Refuted(witness) = proof { witness.map(|witness| witness.instance) } else { None }))
}

/// Writes a number for each symbol that a guard ties to it.
fn without_fixed_symbols(mut draft: Draft) -> Draft {
    let is_fixing = |guard: &Term| {
        guard.opcode() == Some(Opcode::ICmp(eqopt::scalar::IntPredicate::Eq))
            && matches!(guard.operands[0].form, Form::Symbol(_))
            && guard.operands[1].as_number().is_some()
    };
    while let Some(position) = draft.guards.iter().position(is_fixing) {
        let guard = draft.guards.remove(position);
        for term in [&mut draft.left, &mut draft.right].into_iter().chain(&mut draft.guards) {
            *term = term.replaced(&mut |part| (*part == guard.operands[0]).then(|| guard.operands[1].clone()));
        }
    }
    draft
}

/// Extends a rule that names its types to the other usual widths at which it can be proved.
fn add_cases(proved: Proved, budget: &Budget) -> Result<Proved, Halt> {
    let mut others = vec![(Widths::default(), 0)];
    for &ty in &proved.draft.listed {
        let wider = |&(widths, last): &(Widths, u32)| {
            USUAL_WIDTHS
                .into_iter()
                .filter(move |&width| width > last)
                .map(move |width| (widths.with(ty, width), width))
        };
        others = others.iter().flat_map(wider).collect();
    }
    let mut draft = proved.draft.clone();
    for (widths, _) in others.into_iter().filter(|(widths, _)| *widths != Widths::default()).take(MAX_CASES) {
        let single = Draft { cases: vec![widths], ..proved.draft.clone() };
        if let Proof::Holds(_) = proof::quick(&single, budget)?
            && let Proof::Holds(coverage) = proof::thorough(&single, budget)?
            && (Proved { draft: single, coverage }).unproved_width().is_none()
        {
            draft.cases.push(widths);
        }
    }
    draft.cases.sort_by_key(|widths| proved.draft.listed.iter().map(|&ty| widths.of(ty)).collect::<Vec<_>>());
    Ok(match draft.cases.len() > 1 {
        true if let Proof::Holds(coverage) = proof::thorough(&draft, budget)? => Proved { draft, coverage },
        _ => proved,
    })
}
