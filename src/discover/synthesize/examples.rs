//! The inputs on which forms are compared with a cone.

use rustc_hash::FxHashMap;

use crate::discover::terms::eval::{Input, RuleInstance};
use crate::discover::terms::testing::{RuleTest, gives};
use crate::discover::terms::{Term, ValueType};
use crate::scalar::Opcode;

/// Inputs on which one term has a value, and those values. The most telling come first.
pub struct Examples {
    pub known: Vec<(Input, u64)>,
    /// Inputs with a poison variable that a `select` hides.
    hidden: Vec<(Input, u64)>,
}

impl Examples {
    const DRAWN: usize = 384;

    /// The variables in `defined`, by bit, are never poison.
    pub fn new(term: &Term, defined: u8) -> Self {
        let (found, test, operations) = (RuleInstance::default(), RuleTest::new(term, term), term.operations());
        let example = |input: Input| Some((input, found.value(term, &input)?));
        // Each way through the term's choices takes its turn, however rare it is.
        let choices: Vec<_> = operations.iter().filter(|part| is_choice(part)).collect();
        let (mut turns, mut known) = (FxHashMap::default(), Vec::new());
        for (input, value) in test.inputs(&found, Self::DRAWN).filter_map(example) {
            let taken = |choice: &Term| match found.value(choice, &input) {
                value if choice.ty == ValueType::I1 => value == Some(1),
                value => value == found.value(&choice.operands[0], &input),
            };
            let turn = turns.entry(choices.iter().fold(0, |way, part| way << 1 | u32::from(taken(part)))).or_insert(0);
            known.push((*turn, (input, value)));
            *turn += 1;
        }
        known.sort_by_key(|&(turn, _)| turn);
        let known: Vec<_> = known.into_iter().map(|(_, example)| example).collect();

        let selects = operations.iter().any(|part| part.opcode() == Some(Opcode::Select));
        let exposed = test.variables().iter().filter(|&&(index, _)| selects && defined >> index & 1 == 0);
        let poisoned = |&(index, _): &(usize, ValueType)| {
            known.iter().take(24).map(move |&(input, _)| Input { poison: Some(index), ..input })
        };
        Self { hidden: exposed.flat_map(poisoned).filter_map(example).collect(), known }
    }

    /// The position of an example on which `term` goes wrong.
    pub fn counterexample(&self, term: &Term) -> Option<usize> {
        self.known.iter().position(|(input, wanted)| !gives(&RuleInstance::default(), term, input, *wanted))
    }

    pub fn lets_poison_through(&self, term: &Term) -> bool {
        self.hidden.iter().any(|(input, wanted)| !gives(&RuleInstance::default(), term, input, *wanted))
    }
}

fn is_choice(part: &Term) -> bool {
    use Opcode::*;
    part.ty == ValueType::I1 || matches!(part.opcode(), Some(UMin | UMax | SMin | SMax | Abs))
}
