//! Checking a round of the scalar family, change by change. This is `--verify`.
//!
//! Such a round keeps control flow and effects. So the new function refines the old one if each instruction that stays has
//! operands that refine its old ones and no new flag, and if no new division can trap where the old code does not. Each of
//! those claims is cut out as a pair of small functions, with the conditions that hold there, for the verifier to judge.

mod copier;
mod freezes;
mod invariants;
mod premises;
mod reads;
mod slice;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::calls::is_pure;
use super::program::{Pair, Program, Side};
use super::search::{self, on_a_deep_stack};
use super::verdict::{Limits, Verdict};
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::error::Error;
use crate::ir::{BlockId, Flags, FuncId, Function, Inst, InstId, Module, Op, Opcode, Value};
use crate::report::{Note, Round, Verification};
use invariants::{Inference, Invariants};
use slice::{Reach, Slice};

/// How the note on a refuted change starts.
pub const REFUTED: &str = "a change is refuted";
const STEPS: u32 = 2_000_000;
/// Most claims need little, and are then quick to prove.
const REACHES: [Reach; 4] = [
    Reach { depth: 0, opens_phis: false, opens_loads: false },
    Reach { depth: 3, opens_phis: true, opens_loads: false },
    Reach { depth: 3, opens_phis: true, opens_loads: true },
    Reach { depth: 64, opens_phis: false, opens_loads: false },
];
/// How far two terms are compared as they are written.
const MAX_LIKENESS_DEPTH: u32 = 8;

/// A function before and after.
#[derive(Clone)]
struct Edit<'a> {
    program: &'a Program,
    old: &'a Function,
    new: &'a Function,
    /// Where the instructions of each are, in order.
    places: [Arc<IndexMap<InstId, Place>>; 2],
    cfg: Arc<Cfg>,
    dominators: Arc<Dominators>,
    /// Whether each claim may choose the value of a `freeze` that goes. That can refute, but not prove.
    opens_freezes: bool,
}

/// In a block, after so many of the instructions that have effects.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    block: BlockId,
    effects: usize,
}

impl Place {
    fn end_of(block: BlockId) -> Self {
        Self { block, effects: usize::MAX }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Claim {
    place: Place,
    /// For an operand of a phi, the block of the phi. The place is then at the end of a predecessor.
    towards: Option<BlockId>,
    /// The value that is replaced. Without one, the claim is that `new` does not trap.
    old: Option<Value>,
    new: Value,
    demand: Option<Demand>,
}

/// What a claim asks of the new value, beyond refining the old.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Demand {
    /// It keeps the invariant of this phi.
    Within(InstId),
    /// It is neither undef nor poison.
    Defined,
}

enum Finding {
    Proved,
    Undecided(String),
    /// Some values tell the two apart, but the rest of the function may rule those out.
    Doubtful(String),
    Refuted(String),
}

/// Checks each function that differs from its namesake `before`, and puts that back if values tell the two apart.
pub fn check_round(module: &mut Module, before: &[Arc<Function>], round: &mut Round) -> Result<(), Error> {
    let program = Program::of_module(module.clone());
    let changed = Vec::from_iter(module.definitions().map(|(id, _)| id).filter(|&id| module.has_changed(id, before)));
    let check = |&id: &FuncId| on_a_deep_stack(|| findings(&program, &before[id.index()], &program.module[id]));
    let findings = changed.par_iter().with_max_len(1).map(check).collect::<Result<Vec<_>, _>>()?;

    let mut counts = Verification::default();
    for (id, findings) in changed.into_iter().zip(findings) {
        let old = &before[id.index()];
        for (at, finding) in findings {
            let (count, is_undone, message) = match finding {
                Finding::Proved => {
                    counts.proved += 1;
                    continue;
                }
                Finding::Undecided(reason) => {
                    (&mut counts.undecided, false, format!("a change is not proved: {reason}"))
                }
                Finding::Doubtful(values) => (
                    &mut counts.undecided,
                    true,
                    format!("a change was undone, as this could not be ruled out; {values}"),
                ),
                Finding::Refuted(cause) => (&mut counts.refuted, true, format!("{REFUTED}, and was undone; {cause}")),
            };
            *count += 1;
            let note = Note::in_function(old, program.module[id][at].users_location(), message);
            if is_undone { undo(module, id, old, round, note) } else { round.notes.push(note) }
        }
    }
    round.verification = Some(counts);
    Ok(())
}

/// What was found of each change, with the instruction at which it shows.
fn findings(program: &Program, old: &Function, new: &Function) -> Result<Vec<(InstId, Finding)>, Error> {
    let edit = Edit::new(program, old, new);
    let thawed = edit.thawed()?;
    if thawed.is_empty() {
        return edit.findings();
    }
    let mut halfway = old.clone();
    halfway.replace(&thawed);
    let rest = Edit::new(program, &halfway, new).findings()?;
    Ok(thawed.iter().map(|&(id, _)| (id, Finding::Proved)).chain(rest).collect())
}

/// Puts a function back as it was, with a note that says why.
pub(super) fn undo(module: &mut Module, id: FuncId, old: &Arc<Function>, round: &mut Round, note: Note) {
    module.functions[id] = old.clone();
    for report in round.functions.iter_mut().filter(|own| Some(&own.name) == note.function.as_ref()) {
        (report.changed, report.cost_after) = (false, report.cost_before);
    }
    round.notes.push(note.missed(true));
}

/// Which values of one function may replace which, wherever they are used.
pub(super) struct Substitutions<'a>(Edit<'a>);

impl<'a> Substitutions<'a> {
    pub fn new(program: &'a Program, function: &'a Function) -> Self {
        Self(Edit::new(program, function, function))
    }

    pub fn allows(&self, old: Value, new: Value) -> Result<bool, Error> {
        // No premise holds yet at the start.
        let place = Place { block: self.0.old.entry(), effects: 0 };
        Ok(matches!(
            self.0.judge(&Claim { place, towards: None, old: Some(old), new, demand: None }, &mut None)?,
            Finding::Proved
        ))
    }
}

/// Whether an instruction only computes a value from its operands.
fn computes(module: &Module, inst: &Inst) -> bool {
    let is_checked = || module.callee_name(inst).is_some_and(|name| name.contains(".with.overflow."));
    matches!(inst.op, Op::Pure(_) | Op::ExtractValue(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_))
        || is_checked() && is_pure(module, inst)
}

fn places(module: &Module, function: &Function) -> IndexMap<InstId, Place> {
    let mut places = IndexMap::new();
    for &block in &function.layout {
        let mut effects = 0;
        for &id in &function[block].insts {
            places.insert(id, Place { block, effects });
            let is_silent =
                function[id].op == Op::Phi || matches!(function[id].op, Op::Load(access) if access.is_plain());
            effects += usize::from(!is_silent && !computes(module, &function[id]));
        }
    }
    places
}

impl<'a> Edit<'a> {
    fn new(program: &'a Program, old: &'a Function, new: &'a Function) -> Self {
        let (cfg, places) = (Cfg::new(old), [old, new].map(|function| Arc::new(places(&program.module, function))));
        let dominators = Arc::new(Dominators::new(&cfg));
        Self { program, old, new, places, cfg: Arc::new(cfg), dominators, opens_freezes: false }
    }

    /// From the old function to itself.
    fn unchanged(&self) -> Self {
        Self { new: self.old, places: [0, 0].map(|side| self.places[side].clone()), ..self.clone() }
    }

    fn stays(&self, id: InstId) -> bool {
        self.places.iter().all(|places| places.contains_key(&id))
    }

    /// Whether `inst` is a phi of two edges into `block`, neither of which closes a loop.
    fn joins(&self, inst: &Inst, block: BlockId) -> bool {
        let is_earlier = |&from: &BlockId| self.cfg.rank(from).is_some() && self.cfg.rank(from) < self.cfg.rank(block);
        inst.op == Op::Phi && matches!(&inst.blocks[..], [a, b] if a != b && is_earlier(a) && is_earlier(b))
    }

    fn findings(&self) -> Result<Vec<(InstId, Finding)>, Error> {
        if let Some(at) = self.other_change() {
            return Ok(vec![(at, Finding::Refuted("it does more than replace operands".to_owned()))]);
        }
        let mut inference = None;
        self.claims().into_iter().map(|(claim, at)| Ok((at, self.judge(&claim, &mut inference)?))).collect()
    }

    /// An instruction that has gained a flag, become another, or changed places with an effect.
    fn other_change(&self) -> Option<InstId> {
        let differs = |&(&id, place): &(&InstId, &Place)| {
            let (new, is_effect) = (&self.new[id], !computes(&self.program.module, &self.new[id]));
            let Some(old_place) = self.places[0].get(&id) else { return is_effect && !self.joins(new, place.block) };
            let old = &self.old[id];
            (&old.op, old.ty, &old.blocks, old.operands.len()) != (&new.op, new.ty, &new.blocks, new.operands.len())
                || !old.flags.contains(new.flags)
                || old_place != place && (is_effect || new.opcode() == Some(Opcode::Freeze))
        };
        self.places[1].iter().find(differs).map(|(&id, _)| id)
    }

    fn claims(&self) -> IndexMap<Claim, InstId> {
        let mut claims = IndexMap::new();
        for (&id, &place) in self.places[1].iter().filter(|(_, place)| self.cfg.rank(place.block).is_some()) {
            let inst = &self.new[id];
            let old_operands = if self.stays(id) { &self.old[id].operands[..] } else { &[] };
            for (index, (&old, &new)) in old_operands.iter().zip(&inst.operands).enumerate() {
                let (place, towards) = match inst.op {
                    Op::Phi => (Place::end_of(inst.blocks[index]), Some(place.block)),
                    _ => (place, None),
                };
                if old != new && self.cfg.rank(place.block).is_some() {
                    claims.entry(Claim { place, towards, old: Some(old), new, demand: None }).or_insert(id);
                }
            }
            if inst.opcode().is_some_and(Opcode::is_division) && self.places[0].get(&id) != Some(&place) {
                claims.insert(Claim { place, towards: None, old: None, new: id.into(), demand: None }, id);
            }
        }
        claims
    }

    /// Whether `new` is the operation that `old` was, with no more flags. An instruction that stays has its own claims.
    fn is_alike(&self, old: Value, new: Value, depth: u32) -> bool {
        let (Some(before), Some(after)) = (self.old.definition(old), self.new.definition(new)) else {
            return old == new;
        };
        let pairs = || before.operands.iter().zip(&after.operands);
        old == new
            || depth > 0
                && before.opcode().is_some_and(|opcode| opcode != Opcode::Freeze)
                && (&before.op, before.ty, before.operands.len()) == (&after.op, after.ty, after.operands.len())
                && (before.flags - Flags::ANNOTATED).contains(after.flags)
                && pairs().all(|(&old, &new)| self.is_alike(old, new, depth - 1))
    }

    fn judge(&self, claim: &Claim, inference: &mut Option<Inference<'a>>) -> Result<Finding, Error> {
        if claim.old.is_some_and(|old| self.is_alike(old, claim.new, MAX_LIKENESS_DEPTH)) {
            return Ok(Finding::Proved);
        }
        let (mut finding, phis) = self.solve(claim, &Invariants::default())?;
        if matches!(finding, Finding::Doubtful(_)) && self.loses_a_freeze() {
            // As an input, it may have got a value that its operand cannot give.
            let (closer, _) = Self { opens_freezes: true, ..self.clone() }.solve(claim, &Invariants::default())?;
            if matches!(closer, Finding::Doubtful(_) | Finding::Refuted(_)) {
                finding = closer;
            }
        }
        if matches!(finding, Finding::Proved | Finding::Refuted(_)) || phis.is_empty() {
            return Ok(finding);
        }
        let inference = inference.get_or_insert_with(|| Inference::new(self));
        inference.search(&phis)?;
        let may_help = phis.iter().any(|phi| inference.proved.contains_key(phi));
        let is_proved = may_help && matches!(self.solve(claim, &inference.proved)?.0, Finding::Proved);
        Ok(if is_proved { Finding::Proved } else { finding })
    }

    /// Tries wider and wider slices. Also gives the phis that were inputs of one that values tell apart.
    fn solve(&self, claim: &Claim, invariants: &Invariants) -> Result<(Finding, IndexSet<InstId>), Error> {
        let (premises, mut finding) = (self.premises(claim), Finding::Undecided("it is too large".to_owned()));
        let mut phis = IndexSet::new();
        for reach @ Reach { depth, .. } in REACHES {
            let premises = if depth == 0 { &[][..] } else { &premises };
            let Some(slice) = Slice::new(self, claim, premises, invariants, reach) else { continue };
            if reach.opens_loads && !slice.reads_memory {
                continue;
            }
            let [source, target] = slice.functions.each_ref().map(|function| Side { program: self.program, function });
            let pair = Pair { source, target, argument_names: &slice.names, steady: &slice.steady };
            let is_last = slice.is_whole && depth > 0;
            finding = match search::judge(&pair, Limits { steps: STEPS, ..Limits::default() })? {
                Verdict::Proved => Finding::Proved,
                Verdict::Refuted(values) if is_last => Finding::Refuted(values.to_string()),
                Verdict::Refuted(values) => {
                    phis.extend(slice.phis);
                    Finding::Doubtful(values.to_string())
                }
                Verdict::Bounded { limits } => Finding::Undecided(format!("it holds {}", limits.join(", and "))),
                Verdict::Undecided { reason } => Finding::Undecided(reason),
            };
            if is_last || matches!(finding, Finding::Proved) {
                break;
            }
        }
        Ok((finding, phis))
    }
}
