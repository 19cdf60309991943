//! A chosen term as an isl schedule tree.

use std::collections::{BTreeMap, BTreeSet};

use egg::Id;

use super::super::dependences::Dependences;
use super::super::nest::{Cell, MAX_DEPTH};
use super::super::notation::{affine, all, counters, join};
use super::super::placement::Placed;
use super::super::terms::Node;
use super::super::work::{Mask, WHOLE, Work};
use super::choice::Choice;
use crate::analysis::polynomial::Polynomial;
use crate::isl::Schedule;

/// Marks on the loops whose cells go into registers, and on those that run only a few times.
pub const HELD: &str = "held";
pub const BRIEF: &str = "brief";

/// For each cell that needs a buffer, the block of its home's coordinates that the buffer holds.
pub type Buffers = BTreeMap<Cell, Vec<i64>>;

pub struct Tree<'a, 'i> {
    pub choice: &'a Choice<'a>,
    pub dependences: &'a Dependences<'a, 'i>,
    /// `None` for the order alone: nothing is peeled, and instances have no buffer slots.
    pub buffers: Option<&'a Buffers>,
}

/// How a subtree is to be written.
#[derive(Clone, Copy, Default)]
struct Manner {
    /// With loops in place of copies.
    rolled: bool,
    /// Coordinates that loops further out have taken over.
    settled: Mask,
}

impl<'a, 'i> Tree<'a, 'i> {
    pub fn schedule(&self) -> Schedule<'i> {
        let (polyhedra, work) = (self.dependences.polyhedra, self.choice.work(self.choice.code));
        let instances = self.choice.space.statements(work).map(|placed| {
            let slots = self.slots(placed).into_iter().enumerate().map(|(index, slot)| format!("s{index} = {slot}"));
            format!("{} : {} and {}", self.instance(placed), polyhedra.instances(placed.map.statement).1, all(slots))
        });
        let subtree = self.subtree(self.choice.code, Manner::default());
        polyhedra.isl.schedule(&format!("{{ domain: \"{}\"{subtree} }}", polyhedra.text(instances)))
    }

    /// An instance's place in each buffer that it uses. As a further dimension, isl restates it in the new counters.
    fn slots(&self, placed: &Placed) -> Vec<String> {
        let uses =
            |(cell, _): &(&Cell, _)| self.choice.space.touches.scalars[cell].statements.contains(&placed.map.statement);
        let slot = |(_, block): (_, &Vec<i64>)| {
            let offsets = block.iter().zip(&placed.map.axes).filter(|&(&size, _)| size > 1);
            offsets.fold("0".to_owned(), |outer, (size, axis)| {
                format!("{size}*({outer}) + ({} mod {size})", affine(&axis.value, 'i'))
            })
        };
        self.buffers.into_iter().flatten().filter(uses).map(slot).collect()
    }

    fn instance(&self, placed: &Placed) -> String {
        let (nest, statement) = (self.choice.space.nest, placed.map.statement);
        let slots: String = (0..self.slots(placed).len()).map(|index| format!(", s{index}")).collect();
        format!("S{statement}[{}{slots}]", counters(nest, nest.statements[statement].scope, 'i'))
    }

    /// The `child` entry of a node, or nothing for a leaf.
    fn subtree(&self, class: Id, manner: Manner) -> String {
        let work = self.choice.work(class);
        match self.choice.node(class) {
            Node::Statement => String::new(),
            Node::Steady(body) | Node::Held(body) | Node::Nest(body) => self.subtree(body, manner),
            Node::Seq(first, second) => {
                sequence([first, second].map(|part| {
                    self.filter(self.choice.work(part), |_| "true".to_owned(), &self.subtree(part, manner))
                }))
            }
            Node::Loop { coordinate, body, .. } if manner.settled >> coordinate & 1 == 1 => self.subtree(body, manner),
            Node::Loop { coordinate, body, .. } if self.buffers.is_some() && self.choice.work(body).steady => {
                self.peeled(work, coordinate, body)
            }
            Node::Loop { coordinate, step, body, unrolled, .. } => {
                let band = self.band(work, coordinate, step, unrolled && !manner.rolled, &self.subtree(body, manner));
                self.hold(body, band)
            }
        }
    }

    fn band(&self, work: Work, coordinate: usize, step: i64, unrolled: bool, child: &str) -> String {
        let time = |placed| format!("{} -> [({})]", self.instance(placed), corner(placed, coordinate, step));
        let band = join(self.choice.space.statements(work).map(time), "; ");
        // One loop around a domain of several pieces is less code, but its bounds may lose the edges of the block.
        let option = match (unrolled, work.block[coordinate]) {
            (true, _) => "unroll[x]",
            (false, WHOLE) => "atomic[x]",
            (false, _) => "",
        };
        let prefix = self.dependences.polyhedra.prefix();
        format!(", child: {{ schedule: \"{prefix}[{{ {band} }}]\", options: \"{{ {option} }}\"{child} }}")
    }

    fn filter(&self, work: Work, condition: impl Fn(&Placed) -> String, child: &str) -> String {
        let instances = self
            .choice
            .space
            .statements(work)
            .map(|placed| format!("{} : {}", self.instance(placed), condition(placed)));
        format!("{{ filter: \"{}\"{child} }}", self.dependences.polyhedra.text(instances))
    }

    fn hold(&self, body: Id, child: String) -> String {
        if self.choice.work(body).held { mark(HELD, &child) } else { child }
    }

    /// A loop in up to four parts: for blocks that never run all of the body, and for the others the
    /// iterations before, during and after which they do.
    fn peeled(&self, work: Work, coordinate: usize, body: Id) -> String {
        let block = self.choice.work(body).block;
        let edges = self.edges(self.choice.work(body));
        let side = |sign: i64| -> Vec<_> {
            edges
                .iter()
                .copied()
                .filter(|edge| edge.slope(coordinate).as_constant().map(i64::signum) == Some(sign))
                .collect()
        };
        let [full, lower, upper] = [0, 1, -1].map(side);
        let looped = |manner| self.band(work, coordinate, 1, false, &self.subtree(body, manner));
        let rolled = mark(BRIEF, &looped(Manner { rolled: true, settled: 0 }));
        let mut steady = self.hold(body, looped(Manner::default()));
        if let Some(gap) = self.choice.space.crossing(self.choice.work(body), coordinate) {
            let part =
                |relation| self.filter(work, |placed| format!("{} {relation} 0", least(&gap, placed, &block)), &steady);
            steady = sequence(["<", "=", ">"].map(part));
        }
        let parts = [
            (Some(&full), vec![], self.unjammed(work, coordinate, body).unwrap_or_else(|| rolled.clone())),
            (Some(&lower), vec![&full], rolled.clone()),
            (None, vec![&full, &lower, &upper], steady),
            (Some(&upper), vec![&full, &lower], rolled),
        ];
        let parts = parts.into_iter().filter(|(broken, ..)| broken.is_none_or(|edges| !edges.is_empty()));
        sequence(parts.map(|(broken, kept, child)| {
            let condition = |placed: &Placed| {
                let inside = |edges: &Vec<&Polynomial>| {
                    all(edges.iter().map(|edge| format!("{} >= 0", least(edge, placed, &block))))
                };
                all(kept.iter().copied().map(inside).chain(broken.map(|edges| format!("not ({})", inside(edges)))))
            };
            self.filter(work, condition, &child)
        }))
    }

    /// The bounds of the deepest statements that may cut through a block, or hold for only some statements.
    fn edges(&self, body: Work) -> BTreeSet<&'a Polynomial> {
        let space = self.choice.space;
        let may_cut = |bound: &&Polynomial| {
            bound.counters().all(|at| body.block[at] != WHOLE)
                && (bound.counters().any(|at| body.block[at] > 1)
                    || !space.statements(body).all(|other| other.bounds.contains(bound)))
        };
        space.deepest(body).flat_map(|placed| &placed.bounds).filter(may_cut).collect()
    }

    /// The loop inside those of its body, where it can still run in vectors, if that order is legal.
    fn unjammed(&self, whole: Work, coordinate: usize, body: Id) -> Option<String> {
        let block = self.choice.work(body).block;
        let order: Vec<_> = (0..MAX_DEPTH).filter(|&at| block[at] > 1).chain([coordinate]).collect();
        let mut work = whole;
        for &at in &order {
            self.dependences.allow_walk(self.choice.space, work, at).then_some(())?;
            work = work.with_block(at, 1);
        }
        // A buffer that holds one block of the body would be overwritten by the next.
        let splits_home = self
            .choice
            .space
            .own_cells(work)
            .any(|(_, home)| order.iter().any(|&at| at >= home) && order.iter().any(|&at| at < home));
        let inside = self.subtree(body, Manner { rolled: true, settled: work.fixed() });
        (!splits_home).then(|| order.iter().rfold(inside, |child, &at| self.band(whole, at, 1, false, &child)))
    }
}

fn sequence(filters: impl IntoIterator<Item = String>) -> String {
    format!(", child: {{ sequence: [ {} ] }}", join(filters, ", "))
}

fn mark(name: &str, child: &str) -> String {
    format!(", child: {{ mark: \"{name}\"{child} }}")
}

/// Where the block of `size` that holds an instance starts along a coordinate.
fn corner(placed: &Placed, coordinate: usize, size: i64) -> String {
    let value = affine(&placed.map.axes[coordinate].value, 'i');
    if size == 1 { value } else { format!("{size}*floor({value}/{size})") }
}

/// The least value of a form in coordinates, over the block that holds an instance.
fn least(form: &Polynomial, placed: &Placed, block: &[i64; MAX_DEPTH]) -> String {
    let term = |at: usize| {
        let slope = form.slope(at).as_constant().unwrap_or(0);
        let far = if slope < 0 { block[at] - 1 } else { 0 };
        format!(" {} {}*({} + {far})", if slope < 0 { '-' } else { '+' }, slope.abs(), corner(placed, at, block[at]))
    };
    let rest = form.substitute(|_| Some(Polynomial::default())).unwrap_or_default();
    affine(&rest, 'i') + &form.counters().map(term).collect::<String>()
}
