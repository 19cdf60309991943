//! Making a module's graphs under several cost models and rule sets.

use std::collections::BTreeSet;
use std::fmt;

use eqopt_extract::compare::{Case, Setting};
use indexmap::{IndexMap, IndexSet};
use inkwell::module::Module;

use super::choices::{Choices, Model};
use crate::driver::{Optimizer, RuleSet};
use crate::engine::options::Options;
use crate::error::Error;

/// The settings under which modules are compared.
///
/// ```
/// use eqopt::compare::Lineup;
/// use eqopt::{Options, RuleSet, inkwell::context::Context, llvm};
///
/// let context = Context::create();
/// let ir = "define i8 @f(i8 %a) {\n %b = add i8 %a, 0\n ret i8 %b\n }";
/// let module = llvm::read(&context, "f.ll", ir.as_bytes())?.module;
///
/// let mut lineup = Lineup::default();
/// lineup.add("speed", &Options::default(), [("shipped", &RuleSet::shipped()?), ("none", &RuleSet::new())])?;
/// let made = lineup.cases(&module, "f.ll", "examples")?;
/// assert!(made.cases.len() == 2 && made.cases.iter().all(|case| case.name == "f.ll:f:scalar"));
/// # Ok::<(), eqopt::Error>(())
/// ```
#[derive(Default)]
pub struct Lineup {
    groups: Vec<Group>,
}

/// What a [`Lineup`] makes of one module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModuleCases {
    /// By cost model, then by rule set.
    pub cases: Vec<Case>,
    /// The optimizer's hints, and a line for each rule set that has fewer graphs than others.
    pub hints: Vec<String>,
}

/// The rule sets under one cost model.
struct Group {
    entrants: Vec<Entrant>,
    /// Applies no rule, so that its scalar graphs are the module's own code.
    idle: Optimizer,
}

struct Entrant {
    setting: Setting,
    has_rules: bool,
    optimizer: Optimizer,
}

impl Lineup {
    /// Adds each of the named `rule_sets` under `options`, whose cost model is called `cost_model`.
    pub fn add<'a>(
        &mut self,
        cost_model: &str,
        options: &Options,
        rule_sets: impl IntoIterator<Item = (&'a str, &'a RuleSet)>,
    ) -> Result<(), Error> {
        let mut entrants = Vec::new();
        for (name, rules) in rule_sets {
            entrants.push(Entrant {
                setting: Setting { cost_model: cost_model.to_owned(), rules: name.to_owned() },
                has_rules: !rules.is_empty(),
                optimizer: Optimizer::new(rules, options.clone())?,
            });
        }
        let mut options = options.clone();
        options.max_rewrites = Some(0);
        self.groups.push(Group { entrants, idle: Optimizer::new(&RuleSet::select(["scalar"])?, options)? });
        Ok(())
    }

    /// The graphs of `module` under each setting, named as by [`Case::from_capture`]. The module is not changed.
    ///
    /// A family without rules makes no graph. So that rule sets can be compared, such a set gets the graphs of the
    /// unchanged code for those that another has.
    pub fn cases(&self, module: &Module<'_>, name: &str, suite: &str) -> Result<ModuleCases, Error> {
        let (mut cases, mut hints) = (Vec::new(), IndexSet::new());
        for group in &self.groups {
            cases.extend(group.cases(module, name, suite, &mut hints)?);
        }
        Ok(ModuleCases { cases, hints: hints.into_iter().collect() })
    }

    /// Optimizes a copy of `module` under each setting, and compares the cost models that have the same rules: whether
    /// their code differs, what it costs under each of them, and how large `llc` makes it.
    pub fn choices(&self, module: &Module<'_>, name: &str) -> Result<Choices, Error> {
        let mut by_rules: IndexMap<&str, Vec<Model<'_>>> = IndexMap::new();
        for group in &self.groups {
            for Entrant { setting, optimizer, .. } in &group.entrants {
                let model = Model { setting, chooser: optimizer, pricer: &group.idle };
                by_rules.entry(&setting.rules).or_default().push(model);
            }
        }
        let mut choices = Choices::default();
        by_rules.values().try_for_each(|models| choices.add(module, name, models))?;
        Ok(choices)
    }
}

impl fmt::Debug for Lineup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entrants = self.groups.iter().flat_map(|group| &group.entrants);
        f.debug_list().entries(entrants.map(|entrant| &entrant.setting)).finish()
    }
}

impl Group {
    fn cases(
        &self,
        module: &Module<'_>,
        name: &str,
        suite: &str,
        hints: &mut IndexSet<String>,
    ) -> Result<Vec<Case>, Error> {
        let mut sets = Vec::new();
        for entrant in &self.entrants {
            let capture = entrant.optimizer.capture(module, None)?;
            hints.extend(capture.report.hints.iter().cloned());
            sets.push(Case::from_capture(name, suite, &entrant.setting, capture));
        }
        let all: BTreeSet<_> = sets.iter().flatten().map(|case| case.name.clone()).collect();
        for (Entrant { setting, has_rules, .. }, cases) in self.entrants.iter().zip(&mut sets) {
            let mut missing = all.clone();
            for case in &*cases {
                missing.remove(&case.name);
            }
            if !has_rules || !missing.is_empty() {
                for unchanged in Case::from_capture(name, suite, setting, self.idle.capture(module, None)?) {
                    let was_missing = missing.remove(&unchanged.name);
                    if was_missing || !has_rules {
                        cases.push(unchanged);
                    }
                }
            }
            let rules = &setting.rules;
            let families = missing.iter().filter_map(|case| case.rsplit(':').next()?.split('#').next());
            for family in families.collect::<BTreeSet<_>>() {
                hints.insert(format!(
                    "the rules `{rules}` make fewer `{family}` graphs than others, so they have fewer rows"
                ));
            }
            if cases.is_empty() {
                hints.insert(format!("the rules `{rules}` make no graph of this module"));
            }
        }
        Ok(sets.into_iter().flatten().collect())
    }
}
