//! Trying every value of a formula's unknowns. Multiplication and division defeat the solver at
//! widths where this is still quick.

use super::circuit::{Circuit, Op};
use super::formula::{Formula, Smt};
use super::solver::Answer;

/// The most bits that the unknowns may have together.
const MAX_BITS: u32 = 18;

/// Like [`Solver::solve`](super::solver::Solver::solve), for a formula with few unknown bits. None may reach an
/// operation on floats, which are slow to compute.
pub fn solve(formula: &Formula, goal: &str, probes: &[Smt]) -> Option<Answer> {
    let widths: Vec<_> = formula.unknowns.iter().map(|sort| sort.bits()).collect::<Option<_>>()?;
    let bits = Some(widths.iter().sum::<u32>()).filter(|&bits| bits <= MAX_BITS)?;
    let mut circuit = Circuit::new(formula)?;
    let goal = circuit.read(goal)?;
    let probes: Vec<_> = probes.iter().map(|probe| circuit.read(probe)).collect::<Option<_>>()?;
    if bits > 0 && circuit.nodes.iter().any(|node| matches!(node.op, Op::Float(..))) {
        return None;
    }
    let starts = widths.iter().scan(0, |start, width| Some(std::mem::replace(start, *start + width)));
    let starts: Vec<_> = starts.collect();
    for counter in 0..1u128 << bits {
        // A carry seldom reaches beyond the first unknown.
        let changed = starts.iter().enumerate().take_while(|&(_, &start)| start <= counter.trailing_zeros());
        changed.for_each(|(unknown, start)| circuit.set(unknown, counter >> start));
        if circuit.value(goal) == 1 {
            return Some(Answer::Possible(probes.iter().map(|&probe| circuit.value(probe)).collect()));
        }
    }
    Some(Answer::Impossible)
}
