//! The input functions, and what the optimizer gains on them with one more rule.

use inkwell::module::Module;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::Budget;
use super::findings::Gain;
use super::harvest::{Cone, Harvest};
use super::terms::Term;
use crate::scalar::{FunctionGraph, Prices, Snapshot};
use crate::{Error, Optimizer, Options, Rule, RuleSet, llvm};

/// How many of the smallest functions that have a cone are asked whether a rule for it pays.
const MAX_WITNESSES: usize = 3;
/// A smaller module is taken for a list of cases, each of which is wanted.
const MIN_FUNCTIONS_TO_HOLD_OUT: usize = 50;
/// A gain below this is rounding.
const MIN_GAIN: f64 = 1e-6;
/// The work of the optimizer for each e-node, and of compiling a rule.
const WORK_PER_NODE: usize = 40;
const WORK_PER_RULE: usize = 60;

/// Scalar rules, compiled.
pub struct CompiledRules {
    set: RuleSet,
    pub optimizer: Optimizer,
    pub options: Options,
}

impl CompiledRules {
    pub fn new(mut set: RuleSet, options: Options) -> Result<Self, Error> {
        set.retain(|rule| rule.family() == "scalar");
        Ok(Self { optimizer: Optimizer::new(&set, options.clone())?, set, options })
    }

    pub fn with(&self, text: &str, budget: &Budget) -> Result<Self, Error> {
        let mut set = self.set.clone();
        set.add_text("discovered", text)?;
        budget.count(WORK_PER_RULE * set.iter().len());
        Self::new(set, self.options.clone())
    }
}

pub struct InputModule {
    pub name: String,
    pub triple: String,
    pub bitcode: Vec<u8>,
}

pub struct InputFunction {
    /// An index into [`Inputs::modules`].
    pub module: usize,
    /// The search does not see it, and it only judges rules.
    is_held_out: bool,
    pub graph: FunctionGraph,
    /// Each operation by name, alone and with those of its operands, before and after the loaded rules.
    links: FxHashSet<[&'static str; 2]>,
}

#[derive(Default)]
pub struct Inputs {
    pub modules: Vec<InputModule>,
    pub functions: Vec<InputFunction>,
    /// Those of the first module's target, once there is one.
    pub prices: Option<Prices>,
}

/// What a rule does to some functions.
#[derive(Default)]
pub struct Effect<'a> {
    pub gain: Gain,
    /// Those whose cost it changes.
    pub changed: Vec<&'a InputFunction>,
}

impl Gain {
    pub(super) fn is_loss(&self) -> bool {
        self.cost < -MIN_GAIN
    }

    pub(super) fn is_real(&self) -> bool {
        self.cost > MIN_GAIN
    }
}

impl Inputs {
    /// Keeps the functions of `module` as they are, and gives `harvest` what `rules` leave of all but `held_out` percent.
    pub fn add(
        &mut self,
        name: &str,
        module: &Module<'_>,
        held_out: u8,
        rules: &CompiledRules,
        harvest: &mut Harvest,
    ) -> Result<(), Error> {
        let before = Snapshot::new(module);
        self.prices.get_or_insert_with(|| before.prices(&rules.options));
        let graphs: Vec<_> = before.functions().map(|name| before.lift(name)).collect::<Result<_, _>>()?;
        let triple = module.get_triple().as_str().to_string_lossy().into_owned();
        self.modules.push(InputModule {
            name: name.to_owned(),
            triple,
            bitcode: llvm::write(module, llvm::Format::Bitcode),
        });
        rules.optimizer.run(module)?;
        let share = if graphs.len() < MIN_FUNCTIONS_TO_HOLD_OUT { 0 } else { usize::from(held_out) };
        let after = Snapshot::new(module);
        for (index, graph) in graphs.into_iter().enumerate() {
            let (left, is_held_out) = (after.lift(graph.name())?, index * share % 100 + share >= 100);
            if !is_held_out {
                harvest.add(self.functions.len(), &left);
            }
            let links = links(&graph).into_iter().chain(links(&left)).collect();
            self.functions.push(InputFunction { module: self.modules.len() - 1, is_held_out, graph, links });
        }
        Ok(())
    }

    pub fn holds_some_out(&self) -> bool {
        self.functions.iter().any(|function| function.is_held_out)
    }

    /// Leaves `cone` only the origins that are quickest to optimize.
    pub fn choose_witnesses(&self, cone: &mut Cone) {
        cone.origins.sort_by_key(|&origin| self.functions[origin].graph.egraph().number_of_classes());
        cone.origins.truncate(MAX_WITNESSES);
    }

    /// Whether the last rule of `new` gains anything over `old` where `cone` comes from.
    /// It does not if the other rules derive it, or if it looks better than it is.
    pub fn pays(&self, cone: &Cone, old: &CompiledRules, new: &CompiledRules, budget: &Budget) -> Result<bool, Error> {
        for &origin in &cone.origins {
            if self.functions[origin].gain(old, new, budget)?.is_real() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What the last rule of `new` does beyond `old`, in the functions that may have its `left` side: first in those that
    /// are searched, and then in those that are held out.
    pub fn effects(
        &self,
        left: &Term,
        old: &CompiledRules,
        new: &CompiledRules,
        budget: &Budget,
    ) -> Result<[Effect<'_>; 2], Error> {
        let name = |term: &Term| term.opcode().map_or("", |opcode| opcode.name());
        let needed: Vec<_> =
            left.parts().flat_map(|part| part.operands.iter().map(|operand| [name(part), name(operand)])).collect();
        let functions =
            self.functions.par_iter().filter(|function| needed.iter().all(|link| function.links.contains(link)));
        let gains = functions.map(|function| Ok((function, function.gain(old, new, budget)?)));
        let mut effects = <[Effect<'_>; 2]>::default();
        for (function, gain) in gains.collect::<Result<Vec<_>, Error>>()? {
            let Effect { gain: total, changed } = &mut effects[usize::from(function.is_held_out)];
            total.cost += gain.cost;
            total.functions += gain.functions;
            total.nodes += gain.nodes;
            changed.extend((gain.is_real() || gain.is_loss()).then_some(function));
        }
        Ok(effects)
    }
}

impl InputFunction {
    fn gain(&self, old: &CompiledRules, new: &CompiledRules, budget: &Budget) -> Result<Gain, Error> {
        let saturated = |rules: &CompiledRules| {
            let mut graph = self.graph.afresh();
            let saturation = graph.saturate(&rules.optimizer);
            budget.count(WORK_PER_NODE * saturation.nodes);
            (graph, saturation)
        };
        let cost = |graph: FunctionGraph| graph.lower(&new.options).map(|lowered| lowered.report().cost_after);
        let (graph, saturation) = saturated(new);
        let name = new.set.iter().last().map(Rule::name);
        let Some(name) = name.filter(|&name| saturation.rules.contains_key(name)) else { return Ok(Gain::default()) };
        let (cost, growth) = (cost(saturated(old).0)? - cost(graph)?, saturation.growth.get(name));
        Ok(Gain {
            cost,
            functions: (cost > MIN_GAIN).into(),
            nodes: growth.map_or(0, |growth| growth.nodes),
            instructions: None,
        })
    }
}

fn links(graph: &FunctionGraph) -> Vec<[&'static str; 2]> {
    let operations: FxHashMap<_, _> = graph.instructions().map(|site| (site.class, site.operation)).collect();
    let mut links = Vec::new();
    for operation in operations.values() {
        let operands = operation.operands().iter().filter_map(|operand| operations.get(operand));
        links.extend(
            operands.map(|operand| operand.opcode.name()).chain([""]).map(|name| [operation.opcode.name(), name]),
        );
    }
    links
}
