//! The new loops, with everything decided that lowering would need isl for.

use std::collections::BTreeMap;

use super::super::nest::Cell;
use super::super::notation::number_of;
use super::registers::{Innermost, Region};
use super::tree::{BRIEF, Buffers, HELD};
use crate::ir::InstId;
use crate::isl::{Ast, Expr};

pub enum Code {
    For(Box<Loop>),
    If {
        test: Expr,
        then: Box<Code>,
        otherwise: Box<Code>,
    },
    Block(Vec<Code>),
    Instance(Instance),
    /// Runs `body` with some cells in registers: they are loaded before it and stored after it.
    Hold {
        registers: Vec<Register>,
        body: Box<Code>,
    },
}

pub struct Loop {
    pub counter: String,
    pub start: Expr,
    pub test: Expr,
    pub step: Expr,
    pub body: Code,
    /// No iteration touches memory that another writes.
    pub is_parallel: bool,
    /// It runs too few times to be worth unrolling or vectorizing.
    pub is_brief: bool,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub statement: usize,
    /// The values of its old counters, outermost first.
    pub counters: Vec<Expr>,
    /// Its place in the buffer of each cell that has one.
    pub slots: BTreeMap<Cell, Expr>,
    /// The accesses that go to a register instead of memory.
    pub registers: BTreeMap<Site, usize>,
}

/// Where a statement touches memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Access(InstId),
    Buffer(Cell),
}

pub struct Register {
    pub number: usize,
    /// Whose address it stands for.
    pub instance: Instance,
    pub site: Site,
    pub is_loaded: bool,
    pub is_stored: bool,
}

/// Turns isl's tree into [`Code`].
pub struct Translator<'a, 'i> {
    pub buffers: &'a Buffers,
    pub region: Region<'a, 'i>,
    /// Whether the run-time test tells arrays apart, without which nothing is known of memory.
    pub reordered: bool,
}

impl Translator<'_, '_> {
    pub fn translate(&mut self, ast: &Ast, mark: &str) -> Option<Code> {
        Some(match ast {
            Ast::Mark(mark, inner) => self.translate(inner, mark)?,
            Ast::Block(parts) => {
                Code::Block(parts.iter().map(|part| self.translate(part, mark)).collect::<Option<_>>()?)
            }
            Ast::If { test, then, otherwise } => {
                let outside = self.region.depth();
                self.region.assume(test);
                let then = Box::new(self.translate(then, mark)?);
                self.region.forget(outside);
                Code::If { test: test.clone(), then, otherwise: Box::new(self.translate(otherwise, mark)?) }
            }
            Ast::Instance(name, arguments) => {
                let (statement, nest) = (number_of(name, 'S')?, self.region.polyhedra.nest);
                let (counters, slots) = arguments.split_at_checked(nest.loops_of(statement).len())?;
                let cells = self
                    .buffers
                    .keys()
                    .filter(|&cell| self.region.touches.scalars[cell].statements.contains(&statement));
                let slots = cells.copied().zip(slots.iter().cloned()).collect();
                Code::Instance(Instance { statement, counters: counters.to_vec(), slots, registers: BTreeMap::new() })
            }
            Ast::For { counter, start, test, step, body } => {
                let outside = self.region.depth();
                self.region.enter(counter, start, test);
                let (counter, start, test, step) = (counter.clone(), start.clone(), test.clone(), step.clone());
                let body = self.translate(body, mark)?;
                let mut own = Loop { counter, start, test, step, body, is_parallel: false, is_brief: mark == BRIEF };
                let is_open = self.reordered && !own.is_brief;
                let code = match is_open.then(|| Innermost::read(&mut self.region, &mut own)).flatten() {
                    Some(innermost) => innermost.improve(&mut self.region, own, mark == HELD),
                    None => Code::For(Box::new(own)),
                };
                self.region.forget(outside);
                code
            }
        })
    }
}
