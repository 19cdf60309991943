//! The program's own arrangement of a nest's loops and statements.

use super::statement::Statement;
use crate::analysis::recurrence::{CountedLoops, Scope};

#[derive(Clone, Copy)]
pub enum Item {
    Statement(usize),
    Loop(usize),
}

pub struct LoopTree {
    /// The outermost loops, and the statements between them.
    top: Vec<Item>,
    /// By loop. Each starts and ends with a statement.
    bodies: Vec<Vec<Item>>,
}

impl LoopTree {
    /// `statements` are in program order, and the first and the last lie outside the nest.
    pub fn new(loops: &CountedLoops, statements: &[Statement]) -> Self {
        let mut tree = Self { top: Vec::new(), bodies: vec![Vec::new(); loops.len()] };
        for (index, statement) in statements.iter().enumerate().take(statements.len() - 1).skip(1) {
            if let Some(level) = statement.scope.filter(|&level| tree.bodies[level].is_empty()) {
                tree.push(loops[level].outer(), Item::Loop(level));
            }
            tree.push(statement.scope, Item::Statement(index));
        }
        tree
    }

    pub fn body(&self, scope: Scope) -> &[Item] {
        scope.map_or(&self.top, |level| &self.bodies[level])
    }

    /// The statements with which a loop's body starts and ends.
    pub fn ends(&self, level: usize) -> [usize; 2] {
        let body = &self.bodies[level];
        [body[0], body[body.len() - 1]].map(|item| match item {
            Item::Statement(index) => index,
            Item::Loop(_) => unreachable!("a body has a statement at each end"),
        })
    }

    fn push(&mut self, scope: Scope, item: Item) {
        scope.map_or(&mut self.top, |level| &mut self.bodies[level]).push(item);
    }
}
