//! The metadata that new instructions take from those that they replace.
//!
//! `!prof` and `!unpredictable` decide whether a select becomes a branch, and `!fpmath` permits a quicker division or
//! root. Losing one can cost more than any rule gains, so a group of instructions that would lose one is not replaced.

use std::sync::Arc;

use egg::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::place::Placement;
use crate::families::scalar::graph::language::{Node, Operation, ScalarGraph};
use crate::families::scalar::lift::Lifted;
use crate::ir::{Attachments, FloatPredicate, Function, Inst, MetadataNode, Opcode};

/// What a select tells of its condition.
const HINTS: [&str; 2] = ["prof", "unpredictable"];
/// What tells of a place in the program, whatever is computed there.
const MARKS: [&str; 3] = ["annotation", "nosanitize", "pcsections"];
/// The most forms of one condition that are looked at.
const MAX_FORMS: usize = 32;

#[derive(Default)]
pub struct Inheritance {
    /// By instance, what it gains.
    pub metadata: FxHashMap<usize, Attachments>,
    /// The groups that would lose something.
    pub losers: FxHashSet<usize>,
}

/// One way to write a condition, apart from negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Class(Id),
    Comparison(Opcode, Id, Id),
}

struct Estate<'a> {
    function: &'a Function,
    lifted: &'a Lifted,
    placement: &'a Placement<'a>,
    /// The group of each site, and of each instance.
    groups: (&'a [usize], &'a [usize]),
    /// The sites whose instructions go.
    gone: Vec<usize>,
}

pub fn is_at_stake(inst: &Inst) -> bool {
    has_hints(inst) || inst.metadata.get("fpmath").is_some()
}

fn has_hints(inst: &Inst) -> bool {
    inst.opcode() == Some(Opcode::Select) && HINTS.iter().any(|kind| inst.metadata.get(kind).is_some())
}

impl Inheritance {
    pub fn new(function: &Function, lifted: &Lifted, placement: &Placement<'_>, groups: (&[usize], &[usize])) -> Self {
        let mut inheritance = Self::default();
        if lifted.sites.iter().all(|site| function[site.inst].metadata.iter().next().is_none()) {
            return inheritance;
        }
        let kept: FxHashSet<_> = placement.instances.iter().filter(|it| it.keeps_site).map(|it| it.position).collect();
        let gone = lifted.instructions().map(|(site, ..)| site).filter(|site| !kept.contains(site)).collect();
        let estate = Estate { function, lifted, placement, groups, gone };
        estate.pass_on_marks(&mut inheritance);
        estate.pass_on_hints(&mut inheritance);
        estate.pass_on_accuracy(&mut inheritance);
        inheritance
    }

    fn give(&mut self, instance: usize, kind: &str, node: Arc<MetadataNode>) {
        self.metadata.entry(instance).or_default().set(kind, node);
    }
}

impl Estate<'_> {
    fn old(&self, site: usize) -> &Inst {
        &self.function[self.lifted.sites[site].inst]
    }

    fn new_instances(&self) -> impl Iterator<Item = usize> {
        (0..self.placement.instances.len()).filter(|&index| !self.placement.instances[index].keeps_site)
    }

    fn pass_on_marks(&self, inheritance: &mut Inheritance) {
        for index in self.new_instances() {
            let metadata = self.old(self.placement.instances[index].position).metadata.iter();
            for (kind, node) in metadata.filter(|(kind, _)| MARKS.contains(kind)) {
                inheritance.give(index, kind, node.clone());
            }
        }
    }

    /// A select's heirs ask its question or the opposite, and stand where its value is computed, if that still is.
    fn pass_on_hints(&self, inheritance: &mut Inheritance) {
        let (graph, placement) = (&self.lifted.graph, self.placement);
        let mut askers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let selects = placement.instances.iter().enumerate().filter(|(_, it)| it.operation.opcode == Opcode::Select);
        for (index, instance) in selects {
            let places = [placement.computing(instance.position), None];
            for (question, negated) in questions(graph, instance.operation.operands()[0]) {
                for place in &places[..if instance.keeps_site { 1 } else { 2 }] {
                    askers.entry((self.groups.1[index], *place, question)).or_default().push((index, negated));
                }
            }
        }
        let rewritten: FxHashSet<_> = self.new_instances().map(|index| self.groups.1[index]).collect();
        for &site in self.gone.iter().filter(|&&site| has_hints(self.old(site))) {
            let (group, place, mut has_heir) = (self.groups.0[site], placement.computing(site), false);
            for (question, negated) in questions(graph, self.lifted.operation(site).operands()[0]) {
                for &(heir, is_negated) in askers.get(&(group, place, question)).into_iter().flatten() {
                    has_heir = true;
                    for (kind, node) in self.old(site).metadata.iter().filter(|(kind, _)| HINTS.contains(kind)) {
                        let swaps = kind == "prof" && negated != is_negated;
                        inheritance.give(heir, kind, if swaps { swapped(node) } else { node.clone() });
                    }
                }
            }
            if !has_heir && rewritten.contains(&group) && !self.chooses_nothing(site) {
                inheritance.losers.insert(group);
            }
        }
    }

    /// Whether a select is replaced by one of its arms, or by a literal.
    fn chooses_nothing(&self, site: usize) -> bool {
        let graph = &self.lifted.graph;
        let forms = graph.refinements(self.lifted.node(site), MAX_FORMS);
        let arms = &self.lifted.operation(site).operands()[1..];
        forms.iter().any(|&form| graph.literal(form).is_some() || arms.iter().any(|&arm| graph.stands_for(arm, form)))
    }

    /// A new operation may be inexact only if all of its kind that the group loses were equally so.
    fn pass_on_accuracy(&self, inheritance: &mut Inheritance) {
        let mut accuracies: FxHashMap<_, SmallVec<[_; 2]>> = FxHashMap::default();
        for &site in &self.gone {
            let key = (self.groups.0[site], self.lifted.operation(site).opcode);
            let (known, accuracy) = (accuracies.entry(key).or_default(), self.old(site).metadata.get("fpmath"));
            if !known.contains(&accuracy) {
                known.push(accuracy);
            }
        }
        for index in self.new_instances() {
            let (instance, group) = (&self.placement.instances[index], self.groups.1[index]);
            let (old, Operation { opcode, ty, .. }) = (self.old(instance.position), instance.operation);
            match accuracies.get(&(group, opcode)).map(|known| &known[..]) {
                None | Some([None]) => {}
                Some(&[Some(accuracy)]) if old.metadata.get("fpmath") == Some(accuracy) && old.ty == ty => {
                    inheritance.give(index, "fpmath", accuracy.clone());
                }
                Some(_) => _ = inheritance.losers.insert(group),
            }
        }
    }
}

/// The forms of a condition, each with whether the condition is its negation.
fn questions(graph: &ScalarGraph, condition: Id) -> Vec<(Question, bool)> {
    let (mut found, mut pending) = (Vec::new(), vec![(condition, false)]);
    while let Some((class, negated)) = pending.pop().filter(|_| found.len() < MAX_FORMS) {
        let class = graph.find(class);
        // A literal may replace any condition that is known, and says nothing of which.
        if graph.literal(class).is_some() || found.iter().any(|&(known, _)| known == Question::Class(class)) {
            continue;
        }
        found.push((Question::Class(class), negated));
        pending.extend(graph.edges_from(class).chain([graph.plain(class)]).map(|form| (form, negated)));
        for node in graph.egraph[class].iter() {
            let Node::Op(operation) = *node else { continue };
            for form in [operation].into_iter().chain(operation.commuted()) {
                let &[a, b] = form.operands() else { continue };
                let inverse = match form.opcode {
                    Opcode::ICmp(predicate) => Opcode::ICmp(predicate.inverse()),
                    Opcode::FCmp(predicate) => Opcode::FCmp(FloatPredicate(predicate.0 ^ 0b1111)),
                    Opcode::Xor if graph.literal(b).is_some_and(|literal| literal.bits() == 1) => {
                        pending.push((a, !negated));
                        continue;
                    }
                    _ => continue,
                };
                let question = Question::Comparison(form.opcode.min(inverse), graph.plain(a), graph.plain(b));
                found.push((question, negated != (inverse < form.opcode)));
            }
        }
    }
    found
}

/// The two weights come last, after one or two names.
fn swapped(profile: &MetadataNode) -> Arc<MetadataNode> {
    let mut operands = profile.operands.clone();
    if let [_, .., first, second] = &mut operands[..] {
        std::mem::swap(first, second);
    }
    MetadataNode::new(operands)
}
