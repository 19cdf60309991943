//! Finding the left sides of rules. The search looks through flags and refinement edges, and tries
//! both orders of commutative operands. Below a `freeze` it overlooks nothing: the frozen value
//! is fixed for all its users, and need not be what a refinement of the operand would give.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::view::{
    ANY_LITERAL, CHOSEN_NAN, Mask, OPEN_VALUE, OPERATIONS, View, has_open_value, opcode_mask, sees_nan_bits,
    small_int_mask,
};
use crate::engine::journal::MatchRecord;
use crate::families::scalar::graph::language::{Node, Operation, ScalarGraph};
use crate::families::scalar::rules::head::{Head, untyped};
use crate::families::scalar::rules::number;
use crate::families::scalar::rules::term::{Form, Number, Rewrite, SCALAR, Shape, Term, TypeBound, TypeSlot};
use crate::ir::{Flags, InstId, Opcode, Type};
use crate::rules::{Expr, RuleKind};

/// The most matches at one class in one iteration.
const MAX_MATCHES: usize = 1024;

/// The loaded rules, indexed by the operation at their root.
#[derive(Default)]
pub struct Matcher {
    /// Every run of a compiler loads all the rules, and most files give few of them a chance to match.
    programs: Vec<LazyProgram>,
    by_root: FxHashMap<Opcode, Vec<Candidate>>,
    /// The most levels of operations in a left side.
    pub depth: usize,
}

/// Boxed, so that one which is never compiled takes little room.
type LazyProgram = LazyLock<Box<Program>, Box<dyn FnOnce() -> Box<Program> + Send>>;

/// A left side in the order in which it is tested. Each term has a register for the class that it faces.
struct Program {
    rewrite: Rewrite,
    /// Which of the rule's `:for` cases.
    case: usize,
    steps: Vec<Step>,
    /// An exact match may merge the two sides. If the right side lost a variable it may not, since
    /// the left could then be extracted where that variable does not exist.
    merges: bool,
    /// The step of [`Rewrite::witness`].
    witness: Option<usize>,
}

struct Step {
    form: Form,
    ty: TypeSlot,
    shape: Shape,
    mask: Mask,
    /// The register of the first operand; the others follow it.
    operands: usize,
    /// For a variable, whether an earlier step binds it.
    repeats: bool,
    /// The term is below a `freeze`, or is a variable that also occurs below one.
    is_frozen: bool,
    /// The operation above it, or above another use of its variable, can tell one NaN from another.
    /// See [`CHOSEN_NAN`].
    shows_nan_bits: bool,
}

struct Candidate {
    /// What the root's operands must show.
    masks: [Mask; 3],
    flags: Flags,
    program: usize,
}

pub struct Match<'m> {
    pub rewrite: &'m Rewrite,
    pub bindings: SmallVec<[Id; 8]>,
    /// By slot, the type of a lane.
    pub types: SmallVec<[Type; 4]>,
    /// By shape, a type with that many lanes.
    pub shapes: SmallVec<[Type; 3]>,
    /// What its phis are pinned to.
    pub merge: Option<InstId>,
    /// The optional flags that some operation lacks.
    pub missing: Flags,
    /// The two sides are true equals.
    pub merges: bool,
    /// The division that [`Rewrite::witness`] matched, if that may trap.
    pub witness: Option<InstId>,
    /// For the journal, if the graph keeps one.
    pub record: Option<Box<MatchRecord<Node>>>,
}

/// What a search tells the journal beside its matches.
#[derive(Default)]
pub struct MatchLog<'m> {
    /// Each with the index of the guard that failed.
    pub rejected: Vec<(Match<'m>, usize)>,
    pub times: Vec<(&'m Rewrite, Duration)>,
    /// By step, the operation that it last entered.
    entered: FxHashMap<usize, Operation>,
}

/// What the search has had to overlook so far.
#[derive(Clone, Copy, Default)]
struct Slack {
    /// It ignored a flag, crossed an edge or entered a pinned operation.
    inexact: bool,
    present: Flags,
    missing: Flags,
    /// What the phis that it entered are pinned to.
    merge: Option<InstId>,
}

impl Program {
    fn new(rewrite: Rewrite, case: usize) -> Self {
        // Breadth first, so that a step's index is its register.
        let mut terms: SmallVec<[_; 16]> = smallvec![(&rewrite.left, false)];
        let (mut steps, frozen) = (Vec::<Step>::with_capacity(8), Vec::from_iter(rewrite.left.frozen_parts()));
        while let Some(&(term, shows_nan_bits)) = terms.get(steps.len()) {
            let repeats = steps.iter().any(|step| step.form == term.form);
            let is_same = |part: &Term| std::ptr::eq(part, term) || matches!(term.form, Form::Var(_)) && part == term;
            steps.push(Step {
                form: term.form,
                ty: term.ty,
                shape: term.shape,
                mask: required_mask(&rewrite, term),
                operands: terms.len(),
                repeats,
                is_frozen: frozen.iter().copied().any(is_same),
                shows_nan_bits,
            });
            let sees_bits = matches!(term.form, Form::Op { opcode, .. } if sees_nan_bits(opcode));
            terms.extend(term.operands.iter().map(|operand| (operand, sees_bits)));
        }
        let witness = rewrite.witness().and_then(|done| terms.iter().position(|&(term, _)| std::ptr::eq(term, done)));
        drop(terms);
        let shown = Vec::from_iter(steps.iter().filter(|step| step.shows_nan_bits).map(|step| step.form));
        for step in steps.iter_mut().filter(|step| matches!(step.form, Form::Var(_))) {
            step.shows_nan_bits |= shown.contains(&step.form);
        }
        let is_kept = |index: usize| {
            rewrite.variables[index].constant || rewrite.right.parts().any(|part| part.form == Form::Var(index))
        };
        let merges = rewrite.kind == RuleKind::Equal && (0..rewrite.variables.len()).all(is_kept);
        Self { rewrite, case, steps, merges, witness }
    }
}

impl Matcher {
    /// Adds one of a rule's cases, whose left side is `left`. `compile` is called when it first might match.
    pub fn add(&mut self, left: &Expr, case: usize, compile: impl FnOnce() -> Rewrite + Send + 'static) {
        let Some(Head { opcode, flags, operands, .. }) = Head::of(left) else { return };
        let masks = std::array::from_fn(|index| operands.get(index).map_or(0, written_mask));
        self.by_root.entry(opcode).or_default().push(Candidate { masks, flags, program: self.programs.len() });
        self.programs.push(LazyLock::new(Box::new(move || Box::new(Program::new(compile(), case)))));
        self.depth = self.depth.max(depth(left));
    }

    /// Each case of each rule, in the order added.
    pub fn rewrites(&self) -> impl Iterator<Item = &Rewrite> {
        self.programs.iter().map(|program| &program.rewrite)
    }

    /// The matches at `root` whose guards hold. Each operation visited takes one of `steps`.
    pub fn search<'m>(
        &'m self,
        graph: &ScalarGraph,
        view: &View,
        root: Id,
        steps: &mut usize,
        log: Option<&mut MatchLog<'m>>,
    ) -> Vec<Match<'m>> {
        let mut search = Backtracker {
            graph,
            view,
            registers: smallvec![root],
            bindings: SmallVec::new(),
            is_strict: true,
            witness: None,
            steps,
            log,
            found: Vec::new(),
        };
        let operations = view.operations(root).iter().flat_map(|&operation| [Some(operation), operation.commuted()]);
        for operation in operations.flatten() {
            search.is_strict = !has_open_value(&operation);
            let mut shown = [0; 3];
            for (mask, &operand) in shown.iter_mut().zip(operation.operands()) {
                *mask = view[operand].mask;
            }
            for candidate in self.by_root.get(&operation.opcode).into_iter().flatten() {
                let lacking = (0..3).fold(0, |lacking, index| lacking | candidate.masks[index] & !shown[index]);
                if lacking == 0 && operation.flags.contains(candidate.flags) {
                    let program = &**self.programs[candidate.program];
                    // A decision procedure has nothing to say of a lone operation.
                    if program.rewrite.theory.is_some() && shown.iter().all(|mask| mask & OPERATIONS == 0) {
                        continue;
                    }
                    search.registers.resize(program.steps.len(), root);
                    search.bindings.resize(program.rewrite.variables.len(), root);
                    let start = search.log.is_some().then(Instant::now);
                    search.enter(program, 0, operation, Slack::default());
                    if let (Some(log), Some(start)) = (&mut search.log, start) {
                        log.times.push((&program.rewrite, start.elapsed()));
                    }
                }
            }
        }
        search.found
    }
}

/// The levels of operations in a left side.
fn depth(expr: &Expr) -> usize {
    let Expr::Apply(_, operands) = untyped(expr) else { return 0 };
    1 + operands.iter().map(depth).max().unwrap_or(0)
}

/// As much of [`required_mask`] as can be told without compiling the rule.
fn written_mask(expr: &Expr) -> Mask {
    match untyped(expr) {
        Expr::Apply(..) => Head::of(expr).map_or(0, |head| opcode_mask(head.opcode)),
        Expr::Word(word) if let Ok((Number::Int(value), _)) = number::read(word) => small_int_mask(value),
        Expr::Var(name) if !name.starts_with('#') => 0,
        _ => ANY_LITERAL,
    }
}

fn required_mask(rewrite: &Rewrite, term: &Term) -> Mask {
    match term.form {
        Form::Op { opcode, .. } => opcode_mask(opcode),
        Form::Number(Number::Int(value)) => small_int_mask(value),
        Form::Var(index) if !rewrite.variables[index].constant => 0,
        _ => ANY_LITERAL,
    }
}

struct Backtracker<'a, 'm> {
    graph: &'a ScalarGraph,
    view: &'a View,
    registers: SmallVec<[Id; 16]>,
    bindings: SmallVec<[Id; 8]>,
    /// The root has no flags that leave its value open.
    is_strict: bool,
    witness: Option<InstId>,
    steps: &'a mut usize,
    log: Option<&'a mut MatchLog<'m>>,
    found: Vec<Match<'m>>,
}

impl<'m> Backtracker<'_, 'm> {
    /// Runs the steps from `index` on, backtracking over every choice.
    fn run(&mut self, program: &'m Program, index: usize, slack: Slack) {
        let Some(step) = program.steps.get(index) else { return self.finish(program, slack) };
        let (view, class) = (self.view, self.registers[index]);
        let crossing_to = |other: Id| Slack { inexact: slack.inexact || other != class, ..slack };
        let stays_exact = |class: Id| step.is_frozen || step.shows_nan_bits && view[class].mask & CHOSEN_NAN != 0;
        let is_shown = |&id: &Id| !stays_exact(class) || self.graph.find(id) == class;
        let is_closed = self.is_strict && view[class].mask & OPEN_VALUE != 0;
        match step.form {
            _ if is_closed && step.mask != 0 => {}
            Form::Op { opcode, .. } => {
                for &shown in view[class].refinements.iter().filter(|&&shown| !stays_exact(class) || shown == class) {
                    for &operation in view.operations(shown) {
                        for operation in [Some(operation), operation.commuted()].into_iter().flatten() {
                            if operation.opcode == opcode {
                                self.enter(program, index, operation, crossing_to(shown));
                            }
                        }
                    }
                }
            }
            Form::Number(number) => {
                if let Some(id) = view[class]
                    .literal
                    .filter(is_shown)
                    .filter(|&id| self.graph.literal(id) == number.literal(view[class].ty))
                {
                    self.run(program, index + 1, crossing_to(id));
                }
            }
            Form::Var(variable) if step.mask == ANY_LITERAL => {
                if let Some(id) =
                    view[class].constant.filter(is_shown).filter(|&id| !step.repeats || self.bindings[variable] == id)
                {
                    self.bindings[variable] = id;
                    self.run(program, index + 1, crossing_to(id));
                }
            }
            Form::Var(variable) if !step.repeats => {
                self.bindings[variable] = class;
                self.run(program, index + 1, slack);
            }
            // Two classes count as one if something may replace both. The variable then stands for that.
            Form::Var(variable) => {
                let bound = self.bindings[variable];
                if bound != class
                    && (stays_exact(class)
                        || stays_exact(bound)
                        || is_closed
                        || self.is_strict && view[bound].mask & OPEN_VALUE != 0)
                {
                    return;
                }
                if let Some(&common) =
                    view[bound].refinements.iter().find(|common| view[class].refinements.contains(common))
                {
                    self.bindings[variable] = common;
                    self.run(program, index + 1, Slack { inexact: slack.inexact || bound != class, ..slack });
                    self.bindings[variable] = bound;
                }
            }
            _ => {}
        }
    }

    /// Matches the step at `index` with `operation`, which has its opcode, and goes on.
    fn enter(&mut self, program: &'m Program, index: usize, operation: Operation, slack: Slack) {
        let step = &program.steps[index];
        let Form::Op { flags, optional, .. } = step.form else { return };
        let Some(steps) = self.steps.checked_sub(1).filter(|_| self.found.len() < MAX_MATCHES) else { return };
        *self.steps = steps;
        let mut operands = operation.operands().iter().zip(&program.steps[step.operands..]);
        if !operation.flags.contains(flags) || operands.any(|(&class, step)| step.mask & !self.view[class].mask != 0) {
            return;
        }
        let overlooks = operation.pinned.is_some() || !(flags | optional).contains(operation.flags);
        let merge = operation.pinned.filter(|_| operation.opcode == Opcode::Phi).or(slack.merge);
        if overlooks && step.is_frozen || slack.merge.is_some_and(|earlier| merge != Some(earlier)) {
            return;
        }
        if let Some(log) = &mut self.log {
            log.entered.insert(index, operation);
        }
        if program.witness == Some(index) {
            self.witness = operation.pinned;
        }
        self.registers[step.operands..][..operation.operands().len()].copy_from_slice(operation.operands());
        let slack = Slack {
            inexact: slack.inexact || overlooks,
            present: slack.present | optional & operation.flags,
            missing: slack.missing | optional & !operation.flags,
            merge,
        };
        self.run(program, index + 1, slack);
    }

    fn finish(&mut self, program: &'m Program, slack: Slack) {
        let rewrite = &program.rewrite;
        let fixed = |bound: &TypeBound| if let TypeBound::Exactly(lane) = *bound { lane } else { Type::Void };
        let mut types: SmallVec<[Type; 4]> = rewrite.types.iter().map(fixed).collect();
        let mut shapes: SmallVec<[Type; 3]> = smallvec![Type::Void; rewrite.shapes];
        shapes[SCALAR] = Type::I1;
        for (step, &class) in program.steps.iter().zip(&self.registers) {
            let ty = self.view[class].ty;
            let (lane, shape) = (ty.lane(), ty.with_lane(Type::I1));
            if types[step.ty] != lane && (types[step.ty] != Type::Void || !rewrite.types[step.ty].admits(lane))
                || ![shape, Type::Void].contains(&shapes[step.shape])
            {
                return;
            }
            (types[step.ty], shapes[step.shape]) = (lane, shape);
        }
        let merges = program.merges && !slack.inexact && !slack.present.intersects(slack.missing);
        let record = self.log.as_ref().map(|log| Box::new(self.record(program, log)));
        let (bindings, witness) = (self.bindings.clone(), program.witness.and(self.witness));
        let found = Match {
            rewrite,
            bindings,
            types,
            shapes,
            merge: slack.merge,
            missing: slack.missing,
            merges,
            witness,
            record,
        };
        match (found.failed_guard(self.graph), &mut self.log) {
            (None, _) => self.found.push(found),
            (Some(guard), Some(log)) => log.rejected.push((found, guard)),
            (Some(_), None) => {}
        }
    }

    #[cold]
    fn record(&self, program: &Program, log: &MatchLog<'_>) -> MatchRecord<Node> {
        let node = |id: Id| *self.graph.egraph.id_to_node(id);
        let repeats = |form: Form| program.steps.iter().any(|step| step.repeats && step.form == form);
        let taken = |(index, (step, &class)): (usize, (&Step, &Id))| match step.form {
            Form::Op { .. } => Some((class, Node::Op(*log.entered.get(&index)?))),
            _ if step.mask != 0 => Some((class, node(self.view[class].constant?))),
            Form::Var(variable) if repeats(step.form) => Some((class, node(self.bindings[variable]))),
            _ => None,
        };
        let trail = program.steps.iter().zip(&self.registers).enumerate().filter_map(taken).collect();
        MatchRecord { case: program.case, trail, bindings: self.bindings.to_vec() }
    }
}
