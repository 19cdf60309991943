//! Operands of the skeleton for which a condition offers something cheaper.

use std::collections::BTreeSet;

use egg::Id;
use smallvec::SmallVec;

use super::Lifter;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::control::points::{Point, Scope};
use crate::analysis::values::facts::Facts;
use crate::families::scalar::graph::given::{Given, Role};
use crate::ir::{BlockId, Inst, InstId, IntPredicate, Literal, Op, Opcode, Type, Value};

/// How many of a phi's values are tried in place of each of its literals.
const MAX_RIVALS: usize = 32;
/// In a longer function, the moves saved at phis are fewer than those that a new allocation of registers may add.
pub const MAX_INSTRUCTIONS: usize = 1000;

/// One use of a value. Its node has a price, and is extracted as a root of its own.
pub struct Use {
    pub user: InstId,
    pub block: BlockId,
    /// For a phi, the block that the value comes from. Otherwise it is the first operand.
    pub from: Option<BlockId>,
    pub node: Id,
    /// A value that is known to equal the literal here, with its class.
    pub equal: Option<(Value, Id)>,
}

impl Lifter<'_> {
    pub fn uses(&mut self, dominators: &Dominators) -> Vec<Use> {
        let (function, mut uses) = (self.function, Vec::new());
        for &block in &dominators.preorder {
            uses.extend(self.decided_test(block));
            for &user in function.phis(block) {
                for (from, literal, point, value) in self.equal_values(&function[user], block) {
                    let plain = self.graph.add_literal(literal);
                    let node = self.add_use(plain, point, Facts::unknown(literal.ty), Role::Incoming);
                    let equal = Some((value, self.value(value)));
                    uses.push(Use { user, block: from, from: Some(from), node, equal });
                }
            }
        }
        uses
    }

    fn add_use(&mut self, plain: Id, point: Point, facts: Facts, role: Role) -> Id {
        self.graph.add_given(Given { plain, scope: Scope::only(point), facts, orders: SmallVec::new(), role })
    }

    /// The test at the end of `block`, if its outcome is known.
    fn decided_test(&mut self, block: BlockId) -> Option<Use> {
        let (user, before) = self.known.points.before_each(self.function, block).last()?;
        let (Op::Br | Op::Switch(_), &[tested]) = (&self.function[user].op, &self.function[user].operands[..]) else {
            return None;
        };
        let facts = self.known.at(tested, before.start);
        facts.constant.filter(|_| tested.as_literal().is_none())?;
        let plain = self.value(tested);
        Some(Use { user, block, from: None, node: self.add_use(plain, before.start, facts, Role::Test), equal: None })
    }

    /// The literals of `phi` that equal a value which can share its register, and so needs no move.
    pub(super) fn equal_values(&self, phi: &Inst, block: BlockId) -> Vec<(BlockId, Literal, Point, Value)> {
        if !self.is_short || phi.operands.iter().all(|value| value.as_literal().is_none()) {
            return Vec::new();
        }
        let on_edge = |from| self.known.conditions.on_edge(from, block);
        let literals = phi.incoming().filter_map(|(value, from)| Some((from, value.as_literal()?, on_edge(from)?)));
        let literals: BTreeSet<_> = literals.collect();
        let results = literals.iter().filter_map(|&(from, literal, point)| {
            self.tested_result(from).filter(|&result| self.is_equal(result, literal, point))
        });
        let rivals: BTreeSet<_> =
            phi.operands.iter().copied().filter(|value| value.as_literal().is_none()).chain(results).collect();
        let with_rival = |&(from, literal, point)| {
            let &value = rivals.iter().take(MAX_RIVALS).find(|&&value| self.is_equal(value, literal, point))?;
            Some((from, literal, point, value))
        };
        literals.iter().filter_map(with_rival).collect()
    }

    /// The result of a call in `block` that its branch compares, which is in a register already.
    fn tested_result(&self, block: BlockId) -> Option<Value> {
        let function = self.function;
        let test = function.definition(*function[function.terminator(block)].operands.first()?)?;
        let tested = test.operands.first().copied().filter(|_| matches!(test.opcode(), Some(Opcode::ICmp(_))))?;
        let is_local = self.known.points.of_block(block).contains(self.known.points.of_value(tested));
        (is_local && function.definition(tested)?.as_call().is_some()).then_some(tested)
    }

    fn is_equal(&self, value: Value, literal: Literal, point: Point) -> bool {
        // Only a condition on the value itself shows that it is available, and not poison.
        let is_tested = self.known.conditions.at(value, point).next().is_some();
        is_tested
            && self.module.type_of(self.function, value) == literal.ty
            && match literal.ty {
                Type::Int(2..) => self.known.at(value, point).constant == Some(literal),
                // Nothing can be reached through this null, so a pointer with an object can do no less.
                Type::Ptr(0) if !self.function.attributes.function.has("null_pointer_is_valid") => {
                    self.known.stated(value, Value::Literal(literal), point).decide(IntPredicate::Eq) == Some(true)
                }
                _ => false,
            }
    }
}
