//! Functions that a user offers in place of the module's own.
//!
//! One that is proved is taken apart. Its computations are restated over the values of the original, and random inputs show
//! which of them agree with which of the original's. Each such pair that the solver confirms becomes an edge in the graph. So
//! one candidate can give the left half of a result, and another the right.

use std::fmt;
use std::hash::BuildHasher;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::changes::Substitutions;
use super::program::{Pair, Program};
use super::search::{self, on_a_deep_stack};
use super::verdict::{Limits, Verdict};
use crate::analysis::control::cfg::reverse_postorder;
use crate::engine::context::Offer;
use crate::error::Error;
use crate::ir::eval::{Folded, fold};
use crate::ir::{Flags, FuncId, Function, Inst, InstId, Literal, Module, Op, Opcode, Value};

const TRIALS: u64 = 48;
/// The most values of the original that one computation is tried against.
const MAX_TRIES: usize = 4;

/// By trial, its result, unless that is poison or cannot be computed.
type Signature = Vec<Option<Literal>>;

/// The functions of a module, for [`Optimizer::add_candidates`](crate::Optimizer::add_candidates).
///
/// One called `NAME` or `NAME.ANYTHING` is a candidate for the function `NAME`.
pub struct Candidates(Program);

impl Candidates {
    /// Copies `module`, which must be valid.
    pub fn new(module: &inkwell::module::Module<'_>) -> Self {
        Self(Program::read(module))
    }

    /// For each candidate, what it adds to the graph of its function as `module` now has that, or why it adds nothing.
    pub(crate) fn offers(&self, input: &Program, module: &Module) -> Result<Vec<Result<Offer, String>>, Error> {
        let candidates = Vec::from_iter(self.0.module.definitions().map(|(_, candidate)| candidate));
        let offer = |candidate: &Function| {
            let outcome = on_a_deep_stack(|| self.offer(candidate, input, module))?;
            Ok(outcome.map_err(|reason| format!("the candidate `{}` {reason}", candidate.name)))
        };
        candidates.into_par_iter().with_max_len(1).map(offer).collect()
    }

    fn offer(&self, candidate: &Function, input: &Program, module: &Module) -> Result<Result<Offer, String>, Error> {
        let stems = candidate.name.rmatch_indices('.').map(|(dot, _)| &candidate.name[..dot]);
        let mut named =
            [&*candidate.name].into_iter().chain(stems).filter_map(|name| input.module.function_named(name));
        let Some(id) = named.find(|&id| !input.module[id].is_declaration()) else {
            return Ok(Err("is named after no function that the input defines".to_owned()));
        };
        let verdict = match Pair::with([input, &self.0], [&input.module[id], candidate]) {
            Ok(pair) => search::judge(&pair, Limits::default())?,
            Err(unsupported) => Verdict::Undecided { reason: unsupported.0 },
        };
        if verdict != Verdict::Proved {
            return Ok(Err(format!("is not used, as it is {verdict}")));
        }
        let mut restated = Restatement::new(module, id);
        restated.add(&self.0.module, candidate);
        let offer = restated.sweep()?;
        let lack = "is proved, but is not used: it has no new value that can always stand for one of the function's";
        let has_use = offer.edges.iter().any(|&(from, _)| from.as_inst().is_some_and(|id| id < offer.first));
        Ok(if has_use { Ok(offer) } else { Err(lack.to_owned()) })
    }
}

impl fmt::Debug for Candidates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Candidates").finish_non_exhaustive()
    }
}

/// A function with a candidate's computations added.
struct Restatement<'a> {
    module: &'a Module,
    id: FuncId,
    function: Function,
    /// The operands of the two that stand in the same place, such as what they return.
    rivals: Vec<(Value, Value)>,
}

fn in_order(function: &Function) -> impl Iterator<Item = InstId> {
    reverse_postorder(function).into_iter().flat_map(|block| function[block].insts.iter().copied())
}

impl<'a> Restatement<'a> {
    fn new(module: &'a Module, id: FuncId) -> Self {
        Self { module, id, function: module[id].clone(), rivals: Vec::new() }
    }

    /// Loads, calls and phis are paired in order with those of their kind. That is a guess, on which nothing rests.
    fn add(&mut self, theirs: &Module, candidate: &Function) {
        let (module, original) = (self.module, &self.module[self.id]);
        let (mut unpaired, mut values) = (Vec::from_iter(in_order(original)), FxHashMap::default());
        let translate = |values: &FxHashMap<InstId, Value>, value: Value| match value {
            Value::Inst(id) => values.get(&id).copied(),
            Value::Arg(_) | Value::Literal(_) => Some(value),
            Value::Global(id) => module.globals.position(|own| own.name == theirs[id].name).map(Value::Global),
            _ => None,
        };
        let mut effects = Vec::new();
        for id in in_order(candidate) {
            let inst = &candidate[id];
            let operands: Option<Vec<_>> = inst.operands.iter().map(|&operand| translate(&values, operand)).collect();
            let is_same = |own: &Inst| match inst.opcode() {
                Some(_) => {
                    (&own.op, own.ty, own.flags, Some(&own.operands))
                        == (&inst.op, inst.ty, inst.flags, operands.as_ref())
                }
                None => own.op.name() == inst.op.name() && (own.ty == inst.ty || inst.ty.lane_bits().is_none()),
            };
            if let Some(index) = unpaired.iter().position(|&own| is_same(&original[own])) {
                let own = unpaired.remove(index);
                values.insert(id, own.into());
                effects.extend(inst.opcode().is_none().then_some((own, id)));
            } else if let (Some(opcode), Some(operands)) = (inst.opcode(), operands) {
                let new =
                    Inst { flags: inst.flags - Flags::ANNOTATED, ..Inst::new(Op::Pure(opcode), inst.ty, operands) };
                let (new, entry) = (self.function.insts.push(new), original.entry());
                self.function[entry].insts.push(new);
                values.insert(id, new.into());
            }
        }
        for (own, id) in effects {
            let pairs = original[own].operands.iter().zip(&candidate[id].operands);
            self.rivals.extend(pairs.filter_map(|(&old, &new)| Some((old, translate(&values, new)?))));
        }
    }

    fn signature(&self, known: &FxHashMap<InstId, Signature>, value: Value) -> Signature {
        let ty = self.module.type_of(&self.function, value);
        let random = |trial: u64| {
            let bits = fastrand::Rng::with_seed(FxBuildHasher.hash_one((value, trial))).u128(..);
            // Small numbers meet each other, and overflow nothing.
            Literal::new(ty, bits % [u128::MAX, 4, 16, 256][trial as usize % 4])
        };
        let computed = value.as_inst().and_then(|id| known.get(&id)).cloned();
        computed.unwrap_or_else(|| (0..TRIALS).map(|trial| value.as_literal().or(Some(random(trial)))).collect())
    }

    fn signatures(&self, order: &[InstId]) -> FxHashMap<InstId, Signature> {
        let mut known = FxHashMap::default();
        for (&id, inst) in order.iter().map(|id| (id, &self.function[*id])) {
            let Some(opcode) = inst.opcode().filter(|&opcode| opcode != Opcode::Gep) else { continue };
            let operands = Vec::from_iter(inst.operands.iter().map(|&operand| self.signature(&known, operand)));
            let result = |trial: usize| {
                let literals: Vec<_> = operands.iter().map(|operand| operand[trial]).collect::<Option<_>>()?;
                if let Folded::Value(result) = fold(opcode, inst.flags, inst.ty, &literals)? {
                    Some(result)
                } else {
                    None
                }
            };
            known.insert(id, (0..TRIALS as usize).map(result).collect());
        }
        known
    }

    /// Finds the values of the two that may replace one another.
    fn sweep(self) -> Result<Offer, Error> {
        let (original, function) = (&self.module[self.id], &self.function);
        let olds = Vec::from_iter(in_order(original).filter(|&id| original[id].opcode().is_some()));
        let news = Vec::from_iter((original.insts.len()..function.insts.len()).map(InstId::new));
        let signatures = self.signatures(&[&olds[..], &news].concat());
        let mut pairs = self.rivals.clone();
        for (&new, own) in news.iter().filter_map(|new| Some((new, signatures.get(new)?))) {
            let agrees = |old: &&InstId| {
                let mut both =
                    signatures.get(old).into_iter().flatten().zip(own).filter_map(|(a, b)| a.zip(*b)).peekable();
                both.peek().is_some() && both.all(|(a, b)| a == b)
            };
            pairs.extend(olds.iter().filter(agrees).take(MAX_TRIES).map(|&old| (Value::from(old), Value::from(new))));
        }
        let type_of = |value| self.module.type_of(function, value);
        pairs.retain(|&(old, new)| old != new && type_of(old) == type_of(new));
        let pairs = IndexSet::<_>::from_iter(pairs.into_iter().flat_map(|(old, new)| [(old, new), (new, old)]));

        let (program, mut edges) = (Program::of_module(self.module.clone()), Vec::new());
        let substitutions = Substitutions::new(&program, function);
        for (from, to) in pairs {
            if function.definition(from).is_some_and(|inst| inst.opcode().is_some())
                && substitutions.allows(from, to)?
            {
                edges.push((from, to));
            }
        }
        Ok(Offer { id: self.id, first: InstId::new(original.insts.len()), function: self.function, edges })
    }
}
