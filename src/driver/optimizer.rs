//! Snapshot, rounds, apply.

use std::any::Any;
use std::cell::LazyCell;
use std::sync::OnceLock;
use std::time::Instant;

use super::rounds::{ROUNDS, Stage};
use super::{RuleSet, hints, inspect};
use crate::engine::context::{Context, Offer};
use crate::engine::family::{Family, Rewriter};
use crate::engine::observer::Observer;
use crate::engine::options::Options;
use crate::engine::{fault, forced, shapes};
use crate::error::Error;
use crate::families::{self, globalize, loops, scalar};
use crate::ir::Module;
use crate::report::{self, Report};
use crate::{llvm, verify};

/// Compiled rules and settings, for any number of modules.
pub struct Optimizer {
    pub(crate) rules: RuleSet,
    /// By family, compiled when a module first needs them.
    rewriters: [OnceLock<Box<dyn Rewriter>>; families::ALL.len()],
    pub(crate) options: Options,
    candidates: Vec<verify::Candidates>,
}

impl Optimizer {
    /// An optimizer with these rules. Fails if `options` name a round that does not exist.
    pub fn new(rules: &RuleSet, options: Options) -> Result<Self, Error> {
        inspect::require_known_rounds(&options.inspection)?;
        Ok(Self { rules: rules.clone(), rewriters: Default::default(), options, candidates: Vec::new() })
    }

    /// Has each run verify these functions, and choose among the parts of those that are proved.
    /// [`Report::hints`] says why any is not used.
    pub fn add_candidates(&mut self, candidates: verify::Candidates) {
        self.candidates.push(candidates);
    }

    /// Optimizes `module` in place, on the current rayon pool, and verifies the result.
    ///
    /// The module must be valid, as [`llvm::read`] ensures. The result does not depend on the number
    /// of threads. After an [`Error::Internal`] the module may be half edited; other errors leave it as it was.
    /// A panic in a round becomes such an error, which names the round and the function.
    pub fn run(&self, module: &inkwell::module::Module<'_>) -> Result<Report, Error> {
        self.run_announced(module, |_| ())
    }

    /// Like [`run`](Self::run), but calls `before_edit` just before `module` is first edited, if it is.
    ///
    /// A host that must survive an internal error can make its backup there. It may add to `module`, but no more.
    pub fn run_announced(
        &self,
        module: &inkwell::module::Module<'_>,
        before_edit: impl FnOnce(&Report),
    ) -> Result<Report, Error> {
        let snapshot = llvm::Snapshot::take(module);
        let (copy, report) = self.run_rounds(module, &snapshot, &())?;
        if snapshot.differs_from(&copy) {
            before_edit(&report);
            snapshot.apply(&copy)?;
            llvm::verify(module)?;
        }
        Ok(report)
    }

    /// Returns the edited copy of the snapshot of `input`.
    pub(crate) fn run_rounds(
        &self,
        input: &inkwell::module::Module<'_>,
        snapshot: &llvm::Snapshot<'_>,
        observer: &dyn Observer,
    ) -> Result<(Module, Report), Error> {
        let (options, mut module) = (&self.options, snapshot.module());
        options.only_functions.iter().try_for_each(|name| require_definition(&module, name))?;
        let options = &Options {
            schedules: forced::with_symbols(&options.schedules, input)?,
            block_shapes: shapes::with_symbols(&options.block_shapes, input)?,
            ..options.clone()
        };
        let rehearsal = llvm::Rehearsal::of_openmp_device(input);
        let costs = options.costs.resolve(&module, options.cpu.as_deref());
        let (target, hints) = (costs.target.name().to_owned(), hints::hints(&module));
        let mut report =
            Report { format: 1, target, functions: module.definitions().count(), hints, rounds: Vec::new() };
        let (mut settled, mut undecided) = (families::ALL.map(|_| Vec::new()), Vec::new());
        let is_forced = |family| {
            family == loops::FAMILY.name && !options.schedules.is_empty()
                || family == scalar::FAMILY.name && !self.candidates.is_empty()
        };
        let has_work = |family| self.rules.has_family(family) || is_forced(family);
        for (position, round) in ROUNDS.iter().enumerate().filter(|(_, round)| has_work(round.family())) {
            let (start, family) = (Instant::now(), round.family);
            if rehearsal.is_some() && !round.rehearses {
                undecided = globalize::undecided(&module);
            }
            let offers = match round.stage {
                Stage::Scalar => self.offers(input, &module, &mut report.hints)?,
                _ => Vec::new(),
            };
            let context = Context {
                offers: &offers,
                round: report.rounds.len(),
                observer,
                settled: &settled[families::index(family)],
                rehearsal: rehearsal.as_ref(),
                reserved: if round.rehearses { &[] } else { &undecided },
                ..Context::new(options, &costs, family.name)
            };
            let account = fault::within(format_args!("round `{}`", round.name), || {
                let check = verify::check_of(family).filter(|_| options.verify);
                let before = check.map(|check| (check, module.functions.raw.clone()));
                let mut account = match (family.concerns)(&module) {
                    true => self.rewriter(family).run(&mut module, &context)?,
                    false => report::Round::default(),
                };
                let ms = start.elapsed().as_secs_f64() * 1e3;
                if let Some((check, before)) = before {
                    check(&mut module, &before, &mut account)?;
                }
                inspect::after_round(round, options, snapshot, &module)?;
                Ok(report::Round { family: family.name.to_owned(), ms, ..account })
            })?;
            report.rounds.push(account);
            if ROUNDS[position + 1..].iter().any(|later| later.family() == family.name) {
                settled[families::index(family)] = module.functions.raw.clone();
            }
        }
        if !undecided.is_empty() {
            report.hints.push(hints::on_undecided(undecided.len()));
        }
        report.hints.extend(hints::on_verification(&report.rounds));
        Ok((module, report))
    }

    fn offers(
        &self,
        input: &inkwell::module::Module<'_>,
        module: &Module,
        hints: &mut Vec<String>,
    ) -> Result<Vec<Offer>, Error> {
        let (mut offers, input) = (Vec::new(), LazyCell::new(|| verify::Program::read(input)));
        for candidates in &self.candidates {
            for outcome in candidates.offers(&input, module)? {
                outcome.map_or_else(|reason| hints.push(reason), |offer| offers.push(offer));
            }
        }
        Ok(offers)
    }

    fn rewriter(&self, family: &Family) -> &dyn Rewriter {
        let compile = || {
            let mut rewriter = (family.new)();
            for rule in self.rules.of_family(family.name) {
                rewriter.add_checked_rule(rule);
            }
            rewriter
        };
        self.rewriters[families::index(family)].get_or_init(compile).as_ref()
    }

    pub(crate) fn scalar_rules(&self) -> &scalar::Scalar {
        (self.rewriter(&scalar::FAMILY) as &dyn Any).downcast_ref().expect("the scalar family makes no other")
    }
}

pub(crate) fn require_definition(module: &Module, wanted: &str) -> Result<(), Error> {
    let names = || module.definitions().map(|(_, function)| function.name.as_str());
    if names().any(|name| name == wanted) {
        Ok(())
    } else {
        Err(Error::unknown("function definition", wanted, names()))
    }
}

impl std::fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Optimizer").field("options", &self.options).finish_non_exhaustive()
    }
}
