//! What the old function has established by the time that it reaches a place.

use super::{Claim, Edit};
use crate::ir::{BlockId, InstId, Intrinsic, Op, Opcode, Type, Value};

pub enum Premise {
    /// A value was neither undef nor poison, and it was, or was not, one of these literals.
    Among { value: Value, literals: Vec<Value>, holds: bool },
    /// A division did not trap.
    Divided(InstId),
}

impl Premise {
    pub fn value(&self) -> Value {
        match *self {
            Self::Among { value, .. } => value,
            Self::Divided(id) => id.into(),
        }
    }

    fn truth(value: Value, holds: bool) -> Self {
        Self::Among { value, literals: vec![Value::int(Type::I1, 1)], holds }
    }
}

impl Edit<'_> {
    /// The nearest come first.
    pub(super) fn premises(&self, claim: &Claim) -> Vec<Premise> {
        let (old, here, mut premises) = (self.old, claim.place.block, Vec::new());
        for &block in self.dominators.preorder.iter().filter(|&&block| self.dominators.dominates(block, here)) {
            let mut entering =
                self.cfg.predecessors(block).iter().filter(|&&from| !self.dominators.dominates(block, from));
            if let Some(&from) = entering.next().filter(|&first| entering.all(|other| other == first)) {
                premises.extend(self.of_edge(from, block));
            }
            for &id in &old[block].insts {
                let effects = (block == here).then(|| self.places[0][&id].effects);
                // Nothing can be seen between a division and the place, if no effect lies there.
                if old[id].opcode().is_some_and(Opcode::is_division) && effects <= Some(claim.place.effects) {
                    premises.extend(claim.old.is_none().then_some(Premise::Divided(id)));
                } else if self.program.module.intrinsic(&old[id]) == Some(Intrinsic::Assume)
                    && effects < Some(claim.place.effects)
                {
                    premises.push(Premise::truth(old[id].operands[0], true));
                }
            }
        }
        premises.extend(claim.towards.and_then(|to| self.of_edge(here, to)));
        premises.reverse();
        premises
    }

    fn of_edge(&self, from: BlockId, to: BlockId) -> Option<Premise> {
        let branch = &self.old[self.old.terminator(from)];
        let value = *branch.operands.first()?;
        match &branch.op {
            Op::Br if branch.blocks[0] != branch.blocks[1] => Some(Premise::truth(value, branch.blocks[0] == to)),
            Op::Switch(cases) => {
                let holds = branch.blocks[0] != to;
                let literals = cases.iter().zip(&branch.blocks[1..]).filter(|&(_, &block)| (block == to) == holds);
                Some(Premise::Among { value, literals: literals.map(|(&case, _)| case).collect(), holds })
            }
            _ => None,
        }
    }
}
