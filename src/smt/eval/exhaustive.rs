//! Trying every value of the unknowns. Multiplication and division defeat the solver at widths where this is quick.

use super::circuit::Circuit;
use crate::smt::answer::Answer;
use crate::smt::term::{Bool, Op};

/// The most bits that the unknowns may have together.
const MAX_BITS: u32 = 18;

/// Decides `goal` if there are few unknown bits, and it has no operation on unknown floats, which is slow to compute.
pub fn try_every_input(goal: Bool<'_>) -> Answer {
    let Some(mut circuit) = Circuit::new(goal.terms()) else { return Answer::OutOfSteps };
    // The unknowns are the fields of one counter.
    let mut starts = Vec::new();
    let mut bits = 0;
    for unknown in &circuit.gates {
        starts.push(bits);
        bits += unknown.width;
    }
    if bits > MAX_BITS {
        return Answer::OutOfSteps;
    }
    let Some(goal) = circuit.compile(goal) else { return Answer::OutOfSteps };
    if bits > 0 && circuit.gates.iter().any(|gate| matches!(gate.op, Op::Float(_))) {
        return Answer::OutOfSteps;
    }
    for counter in 0..1u128 << bits {
        // A carry seldom reaches beyond the first unknown.
        for (unknown, &start) in starts.iter().enumerate() {
            if start > counter.trailing_zeros() {
                break;
            }
            circuit.set(unknown, counter >> start);
        }
        if circuit.value(goal) == 1 {
            return Answer::Satisfiable(circuit.model());
        }
    }
    Answer::Unsatisfiable
}
