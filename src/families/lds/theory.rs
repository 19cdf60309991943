//! The terms that `lds` rules rewrite: how a function finds a variable, and how a kernel keeps it.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use egg::Id;

use super::program::{Cluster, Program, Site, Variable};
use super::storage::{OptionsByInstance, VariableInstance};
use crate::analysis::calls::graph::is_kernel;
use crate::engine::structural::Structure;
use crate::engine::terms::{Signature, Term, TermGraph, Theory, Vocabulary};
use crate::ir::FuncId;

/// The operator of an address that is yet to be lowered.
const UNLOWERED: &str = "lds";
const STORED: &str = "stored";
const OVERLAID: &str = "overlaid";
const DROPPED: &str = "dropped";
const WHOLE: &str = "whole";
const TOUCHED: &str = "touched";

/// A way for a function to find a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Fixed,
    Table,
    Argument,
    Slot,
    Cloned,
}

impl Form {
    /// Its operator.
    pub const fn name(self) -> &'static str {
        ["fixed", "table", "argument", "slot", "cloned"][self as usize]
    }

    fn from_name(name: &str) -> Option<Self> {
        [Self::Fixed, Self::Table, Self::Argument, Self::Slot, Self::Cloned]
            .into_iter()
            .find(|form| form.name() == name)
    }
}

/// A way for a kernel to keep a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Kept { overlaid: bool, trimmed: bool },
    Dropped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Variable(Variable),
    Function(FuncId),
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Atom,
    Part {
        trimmed: bool,
    },
    /// Without a form, it is not lowered.
    Address(Site, Option<Form>),
    Storage(VariableInstance, Storage),
}

pub struct LdsTerms<'p> {
    program: &'p Program<'p>,
    cluster: &'p Cluster,
    storage_options: &'p OptionsByInstance,
    most_shared: OnceCell<BTreeSet<Variable>>,
}

const PAIR: &[&str] = &["variable", "function"];
const PART_OF_PAIR: &[&str] = &["variable", "function", "part"];

impl<'p> LdsTerms<'p> {
    pub fn new(program: &'p Program<'p>, cluster: &'p Cluster, storage_options: &'p OptionsByInstance) -> Self {
        Self { program, cluster, storage_options, most_shared: OnceCell::new() }
    }

    fn can_find(&self, site: Site, form: Option<Form>) -> bool {
        let (is_variable, is_direct) =
            (!self.program.needs_constant(site), self.program.is_called_directly(site.function));
        match form {
            None | Some(Form::Fixed) => true,
            Some(Form::Table) => is_variable,
            Some(Form::Slot) => is_variable && !is_kernel(&self.program.module[site.function]),
            Some(Form::Argument) => is_variable && is_direct,
            Some(Form::Cloned) => is_direct,
        }
    }

    fn can_keep(&self, instance: VariableInstance, storage: Storage) -> bool {
        self.storage_options.get(&instance).is_some_and(|options| match storage {
            Storage::Dropped => options.dead_writes.is_some(),
            Storage::Kept { overlaid, trimmed } => {
                (!overlaid || options.sharing.mates != 0) && (!trimmed || options.touched.is_some())
            }
        })
    }

    /// The variable that most kernels reach through calls, the smaller on a tie, and those with the same kernels.
    fn find_most_shared(&self) -> BTreeSet<Variable> {
        let mut reached: BTreeMap<Variable, (u64, BTreeSet<FuncId>)> = BTreeMap::new();
        for (&site, extent) in &self.program.sites {
            if site.variable != Variable::Dynamic && !is_kernel(&self.program.module[site.function]) {
                let (_, kernels) = reached.entry(site.variable).or_insert((extent.size, BTreeSet::new()));
                kernels.extend(self.program.kernels_of(site));
            }
        }
        let widest = reached.values().min_by_key(|(size, kernels)| (Reverse(kernels.len()), *size));
        let alike = reached.iter().filter(|(_, (_, kernels))| widest.is_some_and(|widest| widest.1 == *kernels));
        alike.map(|(&variable, _)| variable).collect()
    }
}

impl Theory for LdsTerms<'_> {
    type Atom = Atom;
    type Data = Meaning;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[
            Signature(UNLOWERED, PAIR, "address"),
            Signature(Form::Fixed.name(), PAIR, "address"),
            Signature(Form::Table.name(), PAIR, "address"),
            Signature(Form::Argument.name(), PAIR, "address"),
            Signature(Form::Slot.name(), PAIR, "address"),
            Signature(Form::Cloned.name(), PAIR, "address"),
            Signature(STORED, PART_OF_PAIR, "storage"),
            Signature(OVERLAID, PART_OF_PAIR, "storage"),
            Signature(DROPPED, PAIR, "storage"),
            Signature(WHOLE, &[], "part"),
            Signature(TOUCHED, &[], "part"),
        ],
        functions: &[],
        guards: &[
            Signature("kernel", &["function"], ""),
            Signature("one-kernel", &["function"], ""),
            Signature("called-directly", &["function"], ""),
            Signature("dynamic", &["variable"], ""),
            Signature("most-shared", &["variable"], ""),
            Signature("unread", PAIR, ""),
            Signature("partly-touched", PAIR, ""),
            Signature("takes-turns", PAIR, ""),
        ],
    };

    fn admit(&mut self, graph: &TermGraph<Self>, node: &Term<Atom>) -> Option<Meaning> {
        if let Term::Atom(_) = node {
            return Some(Meaning::Atom);
        }
        let (operator, operands) = node.as_apply()?;
        let &[variable, function, ref part @ ..] = operands else {
            return Some(Meaning::Part { trimmed: operator == TOUCHED });
        };
        let (&Atom::Variable(variable), &Atom::Function(function)) = (graph.atom(variable)?, graph.atom(function)?)
        else {
            return None;
        };
        let storage = match part.first().map(|&part| *graph.data(part)) {
            Some(Meaning::Part { trimmed }) => Storage::Kept { overlaid: operator == OVERLAID, trimmed },
            _ if operator == DROPPED => Storage::Dropped,
            _ => {
                let (site, form) = (Site { function, variable }, Form::from_name(operator));
                return self.can_find(site, form).then_some(Meaning::Address(site, form));
            }
        };
        let instance = VariableInstance { kernel: function, variable };
        self.can_keep(instance, storage).then_some(Meaning::Storage(instance, storage))
    }

    fn can_replace(&mut self, old: &Meaning, new: &Meaning) -> bool {
        match (old, new) {
            (Meaning::Address(old, _), Meaning::Address(new, _)) => old == new,
            (Meaning::Storage(old, _), Meaning::Storage(new, _)) => old == new,
            _ => false,
        }
    }

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool {
        let atom = |index: usize| operands.get(index).and_then(|&operand| graph.atom(operand)).copied();
        match (guard, atom(0), atom(1)) {
            ("kernel", Some(Atom::Function(id)), _) => is_kernel(&self.program.module[id]),
            ("one-kernel", Some(Atom::Function(id)), _) => self.program.kernels(id).len() == 1,
            ("called-directly", Some(Atom::Function(id)), _) => self.program.is_called_directly(id),
            ("dynamic", Some(Atom::Variable(variable)), _) => variable == Variable::Dynamic,
            ("most-shared", Some(Atom::Variable(variable)), _) => {
                self.most_shared.get_or_init(|| self.find_most_shared()).contains(&variable)
            }
            (_, Some(Atom::Variable(variable)), Some(Atom::Function(kernel))) => {
                let storage = match guard {
                    "unread" => Storage::Dropped,
                    _ => Storage::Kept { overlaid: guard == "takes-turns", trimmed: guard == "partly-touched" },
                };
                self.can_keep(VariableInstance { kernel, variable }, storage)
            }
            _ => false,
        }
    }
}

impl Structure for LdsTerms<'_> {
    /// Adds a root for each site, and for each instance that could be kept in another way.
    fn lift(&mut self, graph: &mut TermGraph<Self>) -> Option<Vec<Id>> {
        let whole = graph.add(self, Term::apply(WHOLE, &[]));
        let sites = self.cluster.sites.iter().map(|site| (UNLOWERED, site.variable, site.function, None));
        let instances = self.storage_options.keys().map(|instance| (STORED, instance.variable, instance.kernel, whole));
        let root = |(operator, variable, function, part): (_, _, _, Option<Id>)| {
            let variable = graph.add(self, Term::Atom(Atom::Variable(variable)))?;
            let function = graph.add(self, Term::Atom(Atom::Function(function)))?;
            graph.add(self, Term::Apply(operator, [variable, function].into_iter().chain(part).collect()))
        };
        Some(sites.chain(instances).filter_map(root).collect())
    }

    fn label(&self, atom: &Atom) -> String {
        match *atom {
            Atom::Variable(variable) => self.program.name(variable),
            Atom::Function(function) => format!("@{}", self.program.module[function].name),
        }
    }

    fn is_about(&self, atom: &Atom, function: &str) -> bool {
        matches!(*atom, Atom::Function(id) if self.program.module[id].name == function)
    }
}
