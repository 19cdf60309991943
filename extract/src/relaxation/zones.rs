//! Finding constraints that some fractions violate.
//!
//! Think of each class as a flow that its nodes split, and that each node demands of all its children. For a *bottleneck*
//! class, work upwards and find how much of each class's flow can *escape* it. If the rest is more than the bottleneck
//! carries, the classes on the ways down form a zone with too few exits.

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};

use super::program::{Constraint, of_class, of_node};
use crate::budget::Meter;
use crate::reduce::components;
use crate::{ClassId, NodeId, Problem};

/// A smaller fraction counts as none, and so does a smaller violation.
const NEGLIGIBLE: f32 = 1e-3;
const MIN_VIOLATION: f32 = 0.01;
/// The most classes that are visited above one bottleneck.
const MAX_VISITS: usize = 200;
/// One that is wholly chosen can only be short through a cycle, and long cycles are found in another way.
const MAX_VISITS_ABOVE_WHOLE: usize = 8;

pub(super) struct Separator {
    /// Infinite for a class that has not been seen to depend on the bottleneck.
    escapes: IndexVec<ClassId, f32>,
    in_zone: IndexVec<ClassId, bool>,
    is_queued: IndexVec<ClassId, bool>,
}

/// The nodes that are chosen at all.
struct Support<'a> {
    problem: &'a Problem,
    fractions: &'a IndexVec<NodeId, f32>,
    flows: IndexVec<ClassId, f32>,
    members: IndexVec<ClassId, Vec<NodeId>>,
    /// The classes that need each class, with how much they do.
    parents: IndexVec<ClassId, Vec<(ClassId, f32)>>,
}

impl<'a> Support<'a> {
    fn new(problem: &'a Problem, fractions: &'a IndexVec<NodeId, f32>) -> Self {
        let count = problem.class_count();
        let (flows, members, parents) = (index_vec![0.0; count], index_vec![vec![]; count], index_vec![vec![]; count]);
        let mut support = Self { problem, fractions, flows, members, parents };
        for class in problem.classes() {
            for &node in problem.members(class).iter().filter(|&&node| fractions[node] > NEGLIGIBLE) {
                support.flows[class] += fractions[node];
                support.members[class].push(node);
                for &child in problem.children(node) {
                    match support.parents[child].last_mut() {
                        Some((parent, demand)) if *parent == class => *demand += fractions[node],
                        _ => support.parents[child].push((class, fractions[node])),
                    }
                }
            }
        }
        support
    }

    fn edges(&self) -> impl Iterator<Item = (ClassId, ClassId)> {
        self.parents.iter_enumerated().flat_map(|(child, parents)| parents.iter().map(move |&(own, _)| (own, child)))
    }
}

impl Separator {
    pub fn new(problem: &Problem) -> Self {
        let count = problem.class_count();
        Self {
            escapes: index_vec![f32::INFINITY; count],
            in_zone: index_vec![false; count],
            is_queued: index_vec![false; count],
        }
    }

    pub fn violated(
        &mut self,
        problem: &Problem,
        fractions: &IndexVec<NodeId, f32>,
        meter: &mut Meter<'_>,
    ) -> Vec<Constraint> {
        let (support, mut found) = (Support::new(problem, fractions), Vec::new());
        meter.spend(16 * problem.node_count());
        for class in problem.classes() {
            if meter.is_late() {
                return found;
            }
            let mut is_short = false;
            for &(parent, demand) in &support.parents[class] {
                if demand > support.flows[class] + MIN_VIOLATION {
                    is_short = true;
                    found.extend(self.constraint(&support, vec![parent, class], meter));
                }
            }
            if !is_short && support.flows[class] > 0.0 {
                let zone = self.zone_above(&support, class, meter);
                found.extend(zone.and_then(|zone| self.constraint(&support, zone, meter)));
            }
        }
        for cycle in components(problem.class_count(), support.edges()).into_iter().filter(|own| own.len() > 2) {
            found.extend(self.constraint(&support, cycle, meter));
        }
        if problem.has_rewards() {
            found.extend(unearned(&support));
        }
        found
    }

    /// The flow of `class` that can avoid the bottleneck, as far as is known.
    fn escape(&self, support: &Support<'_>, class: ClassId) -> f32 {
        let of_node = |&node: &NodeId| {
            support
                .problem
                .children(node)
                .iter()
                .map(|&child| self.escapes[child])
                .fold(support.fractions[node], f32::min)
        };
        support.members[class].iter().map(of_node).sum()
    }

    fn zone_above(
        &mut self,
        support: &Support<'_>,
        bottleneck: ClassId,
        meter: &mut Meter<'_>,
    ) -> Option<Vec<ClassId>> {
        let (mut queue, mut seen, mut visits) = (VecDeque::from([bottleneck]), vec![bottleneck], 0);
        // The class with the most flow that must pass, and that flow.
        let mut top = (bottleneck, support.flows[bottleneck]);
        self.escapes[bottleneck] = 0.0;
        let limit = if top.1 > 1.0 - MIN_VIOLATION { MAX_VISITS_ABOVE_WHOLE } else { MAX_VISITS };
        while let Some(child) = queue.pop_front() {
            self.is_queued[child] = false;
            if visits >= limit {
                continue;
            }
            for &(class, _) in support.parents[child].iter().filter(|&&(class, _)| class != bottleneck) {
                visits += 1;
                meter.spend(4 + 2 * support.members[class].len());
                let escape = self.escape(support, class);
                if escape < self.escapes[class].min(support.flows[class]) - NEGLIGIBLE {
                    self.escapes[class] = escape;
                    seen.push(class);
                    if support.flows[class] - escape > top.1 + MIN_VIOLATION {
                        top = (class, support.flows[class] - escape);
                    }
                    if !std::mem::replace(&mut self.is_queued[class], true) {
                        queue.push_back(class);
                    }
                }
            }
        }
        let zone = (top.1 > self.escape(support, bottleneck) + MIN_VIOLATION).then(|| self.ways_down(support, top.0));
        for class in seen {
            self.escapes[class] = f32::INFINITY;
        }
        zone
    }

    /// `top`, and the classes through which its flow is held back.
    fn ways_down(&mut self, support: &Support<'_>, top: ClassId) -> Vec<ClassId> {
        let (mut zone, mut next) = (vec![top], 0);
        self.in_zone[top] = true;
        while let Some(&class) = zone.get(next) {
            next += 1;
            for &node in &support.members[class] {
                let children = support.problem.children(node).iter().copied();
                let narrowest = children.min_by(|&a, &b| self.escapes[a].total_cmp(&self.escapes[b]));
                if let Some(child) = narrowest.filter(|&child| self.escapes[child] < support.fractions[node])
                    && self.is_exit(support.problem, node)
                {
                    self.in_zone[child] = true;
                    zone.push(child);
                }
            }
        }
        zone.iter().for_each(|&class| self.in_zone[class] = false);
        zone
    }

    fn is_exit(&self, problem: &Problem, node: NodeId) -> bool {
        !problem.children(node).iter().any(|&child| self.in_zone[child])
    }

    /// That the exits of `zone` carry the flow of its most used class, if they do not.
    fn constraint(
        &mut self,
        support: &Support<'_>,
        mut zone: Vec<ClassId>,
        meter: &mut Meter<'_>,
    ) -> Option<Constraint> {
        let problem = support.problem;
        zone.sort_unstable();
        let top = zone.iter().copied().max_by(|&a, &b| support.flows[a].total_cmp(&support.flows[b]))?;
        zone.iter().for_each(|&class| self.in_zone[class] = true);
        let members = zone.iter().flat_map(|&class| &support.members[class]);
        let carried: f32 =
            members.filter(|&&node| self.is_exit(problem, node)).map(|&node| support.fractions[node]).sum();
        zone.iter().for_each(|&class| self.in_zone[class] = false);
        (carried + MIN_VIOLATION < support.flows[top]).then(|| self.row(problem, &zone, top, meter))
    }

    fn row(&mut self, problem: &Problem, zone: &[ClassId], top: ClassId, meter: &mut Meter<'_>) -> Constraint {
        zone.iter().for_each(|&class| self.in_zone[class] = true);
        let mut row = Constraint::default();
        for &class in zone {
            meter.spend(16 + 4 * problem.members(class).len());
            let (exits, inner): (Vec<_>, Vec<_>) =
                problem.members(class).iter().partition(|&&node| self.is_exit(problem, node));
            // The exits are the class less its other nodes, which may be shorter to say.
            if class == top {
                if inner.len() <= exits.len() + 1 {
                    row.less.extend(inner.into_iter().map(of_node));
                    continue;
                }
                row.less.push(of_class(problem, class));
            } else if inner.len() + 1 < exits.len() {
                row.more.push(of_class(problem, class));
                row.less.extend(inner.into_iter().map(of_node));
                continue;
            }
            row.more.extend(exits.into_iter().map(of_node));
        }
        zone.iter().for_each(|&class| self.in_zone[class] = false);
        row
    }
}

/// A class that is no root is chosen only as much as its users are. That matters where choosing it is a gain.
fn unearned<'a>(support: &'a Support<'_>) -> impl Iterator<Item = Constraint> + 'a {
    let problem = support.problem;
    let mut is_root: IndexVec<ClassId, bool> = index_vec![false; problem.class_count()];
    problem.roots().iter().for_each(|&root| is_root[root] = true);
    let demand = |class: ClassId| support.parents[class].iter().map(|&(_, demand)| demand).sum::<f32>();
    let excessive =
        problem.classes().filter(move |&class| !is_root[class] && support.flows[class] > demand(class) + MIN_VIOLATION);
    excessive.map(|class| Constraint {
        more: problem.users(class).iter().copied().map(of_node).collect(),
        less: vec![of_class(problem, class)],
    })
}
