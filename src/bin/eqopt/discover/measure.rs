//! The input functions, and what the optimizer gains on them with one more rule.

use std::path::PathBuf;

use eqopt::inkwell::context::Context;
use eqopt::scalar::{FunctionGraph, Prices, Snapshot};
use eqopt::{Error, Optimizer, Options, Rule, RuleSet};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::Budget;
use super::harvest::{Cone, Harvest};
use super::term::Term;
use crate::files;

/// How many of the smallest functions that have a cone are asked whether a rule for it pays.
const MAX_WITNESSES: usize = 3;
/// A gain below this is rounding.
const MIN_GAIN: f64 = 1e-6;
/// The work of the optimizer for each e-node, and of compiling a rule.
const WORK_PER_NODE: usize = 40;
const WORK_PER_RULE: usize = 60;

/// Scalar rules, compiled.
pub struct Rules {
    pub set: RuleSet,
    optimizer: Optimizer,
    options: Options,
}

impl Rules {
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

pub struct Function {
    pub file: String,
    pub graph: FunctionGraph,
    /// Each operation by name, alone and with those of its operands, before and after the loaded rules.
    links: FxHashSet<[&'static str; 2]>,
}

pub struct Inputs {
    pub functions: Vec<Function>,
    /// Those of the first module's target.
    pub prices: Prices,
    /// What the loaded rules leave, most frequent first.
    pub cones: Vec<Cone>,
}

#[derive(Clone, Copy, Default)]
pub struct Gain {
    pub cost: f64,
    /// How many got cheaper.
    pub functions: usize,
    /// The e-nodes that the rule added.
    pub nodes: usize,
}

impl Gain {
    pub fn is_real(&self) -> bool {
        self.cost > MIN_GAIN
    }
}

impl Inputs {
    pub fn read(paths: &[PathBuf], rules: &Rules) -> Result<Self, Error> {
        let (mut functions, mut harvest, mut prices) = (Vec::new(), Harvest::default(), None);
        for path in paths {
            let context = Context::create();
            let module = files::read_module(&context, path)?;
            let before = Snapshot::new(&module);
            prices.get_or_insert_with(|| before.prices(&rules.options));
            let graphs: Vec<_> = before.functions().map(|name| before.lift(name)).collect::<Result<_, _>>()?;
            rules.optimizer.run(&module)?;
            let (after, file) = (Snapshot::new(&module), path.file_name().unwrap_or_default().to_string_lossy());
            for graph in graphs {
                let left = after.lift(graph.name())?;
                harvest.add(functions.len(), &left);
                let links = links(&graph).into_iter().chain(links(&left)).collect();
                functions.push(Function { file: file.to_string(), graph, links });
            }
        }
        let mut cones = harvest.ranked();
        for cone in &mut cones {
            cone.origins.sort_by_key(|&origin| functions[origin].graph.egraph().number_of_classes());
            cone.origins.truncate(MAX_WITNESSES);
        }
        Ok(Self { functions, prices: prices.ok_or_else(|| Error::Internal("no input".into()))?, cones })
    }

    /// Whether the last rule of `new` gains anything over `old` where `cone` comes from.
    /// It does not if the other rules derive it, or if it looks better than it is.
    pub fn pays(&self, cone: &Cone, old: &Rules, new: &Rules, budget: &Budget) -> Result<bool, Error> {
        for &origin in &cone.origins {
            if self.functions[origin].gain(old, new, budget)?.is_real() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What the last rule of `new` gains over `old`, less what it loses, in the functions that may have its `left` side.
    pub fn gain(&self, left: &Term, old: &Rules, new: &Rules, budget: &Budget) -> Result<Gain, Error> {
        let name = |term: &Term| term.opcode().map_or("", |opcode| opcode.name());
        let needed: Vec<_> =
            left.parts().flat_map(|part| part.operands.iter().map(|operand| [name(part), name(operand)])).collect();
        let functions =
            self.functions.par_iter().filter(|function| needed.iter().all(|link| function.links.contains(link)));
        let gains: Vec<Gain> = functions.map(|function| function.gain(old, new, budget)).collect::<Result<_, _>>()?;
        let add = |a: Gain, b: Gain| Gain {
            cost: a.cost + b.cost,
            functions: a.functions + b.functions,
            nodes: a.nodes + b.nodes,
        };
        Ok(gains.into_iter().fold(Gain::default(), add))
    }
}

impl Function {
    fn gain(&self, old: &Rules, new: &Rules, budget: &Budget) -> Result<Gain, Error> {
        let saturated = |rules: &Rules| {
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
        Ok(Gain { cost, functions: (cost > MIN_GAIN).into(), nodes: growth.map_or(0, |growth| growth.nodes) })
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
