//! Which instances must keep their order.

use std::cell::OnceCell;

use super::nest::Item;
use super::notation::{instance, join};
use super::polyhedra::{Polyhedra, cell};
use crate::isl::{Relation, Schedule};

pub struct Dependences<'a, 'i> {
    pub polyhedra: &'a Polyhedra<'i>,
    order: OnceCell<Relation<'i>>,
    dependences: OnceCell<Relation<'i>>,
}

impl<'p, 'a> Dependences<'p, 'a> {
    pub fn new(polyhedra: &'p Polyhedra<'a>) -> Self {
        Self { polyhedra, order: OnceCell::new(), dependences: OnceCell::new() }
    }

    /// Every pair of instances, the earlier first.
    fn order(&self) -> &Relation<'a> {
        self.order.get_or_init(|| {
            let nest = self.polyhedra.nest;
            let depth = nest.levels.iter().map(|level| level.path.len()).max().unwrap_or(0);
            // Statements are numbered in program order, so a loop's first one gives its place.
            let place = |level: usize| match nest.levels[level].body[0] {
                Item::Statement(first) => format!("{first}, i{level}"),
                Item::Level(_) => unreachable!("a body starts with a statement"),
            };
            let times = nest.scheduled().map(|statement| {
                let (loops, (instance, domain)) = (nest.loops_of(statement), self.polyhedra.instances(statement));
                let (places, padding) =
                    (join(loops.iter().map(|&level| place(level)), ", "), ", 0, 0".repeat(depth - loops.len()));
                let comma = if loops.is_empty() { "" } else { ", " };
                format!("{instance} -> [{places}{comma}{statement}{padding}] : {domain}")
            });
            let times = self.polyhedra.isl.relation(&self.polyhedra.text(times));
            times.clone().before(times)
        })
    }

    /// The pairs of instances that must keep their order: they touch one cell, and one of them writes it.
    fn dependences(&self) -> &Relation<'a> {
        self.dependences.get_or_init(|| {
            let nest = self.polyhedra.nest;
            if nest.ordered.is_some() {
                return self.order().clone();
            }
            let mut touches = [Vec::new(), Vec::new()];
            for (number, array) in nest.arrays.iter().enumerate() {
                for (index, &(statement, id)) in array.sites.iter().enumerate() {
                    let (cell, constraints) = cell(&array.grid, index);
                    let touch = format!("{} -> A{number}[{cell}] : {constraints}", instance(nest, statement, 'i'));
                    touches[usize::from(nest.statements[statement].accesses[&id].writes)].push(touch);
                }
            }
            for index in nest.scheduled() {
                let statement = &nest.statements[index];
                let touch = |cell| {
                    format!("{} -> {}[]", instance(nest, index, 'i'), format!("{cell:?}").replace(['(', ')'], "_"))
                };
                touches[0].extend(statement.reads().map(touch));
                touches[1].extend(statement.outputs.iter().map(|&(cell, _)| touch(cell)));
            }
            let [reads, writes] = touches.map(|touches| self.polyhedra.isl.relation(&self.polyhedra.text(touches)));
            let conflicts = writes.clone().then(reads.union(writes).reverse());
            let conflicts = conflicts.clone().union(conflicts.reverse());
            conflicts.intersect(self.order().clone()).intersect_params(self.polyhedra.context(true).clone())
        })
    }

    /// Whether no dependence is among these pairs of instances. False if the budget does not suffice to tell.
    pub fn are_independent(&self, pairs: impl IntoIterator<Item = String>) -> bool {
        self.dependences().clone().intersect(self.polyhedra.isl.relation(&self.polyhedra.text(pairs))).is_empty()
            == Some(true)
    }

    /// Whether a schedule runs some instance before one that used to precede it.
    pub fn reorders(&self, schedule: &Schedule<'a>) -> Option<bool> {
        self.inverts(schedule, self.order())
    }

    /// Whether a whole schedule breaks a dependence. This shares no reasoning with the tests on single terms.
    pub fn is_broken_by(&self, schedule: &Schedule<'a>) -> Option<bool> {
        self.inverts(schedule, self.dependences())
    }

    fn inverts(&self, schedule: &Schedule<'a>, pairs: &Relation<'a>) -> Option<bool> {
        let times = schedule.times();
        times.clone().before(times).reverse().intersect(pairs.clone()).is_empty().map(|none| !none)
    }
}
