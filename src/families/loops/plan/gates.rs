//! The sizes below which a nest runs its original code, as the new code would not repay its test and set-up.

use super::super::cost::Machine;
use super::super::nest::Nest;
use super::super::terms::Node;
use super::super::version::Gate;
use super::choice::Choice;
use crate::analysis::polynomial::Polynomial;

/// For the statement with the most instances: enough of those, and a long enough innermost loop.
pub fn gates(machine: &Machine, choice: &Choice<'_>) -> Option<Vec<Gate>> {
    let (space, nest) = (choice.space, choice.space.nest);
    let instances = |statement| nest.loops_of(statement).iter().map(|&level| nest.levels[level].trips).product::<f64>();
    let maps = space.statements(choice.work(choice.code)).map(|placed| &placed.map);
    let main = maps.max_by(|a, b| instances(a.statement).total_cmp(&instances(b.statement)))?;
    let innermost = choice.classes().rev().find_map(|class| match choice.node(class) {
        Node::Loop { coordinate, unrolled: false, .. }
            if space.statements(choice.work(class)).any(|placed| placed.map == *main) =>
        {
            main.axes[coordinate].level
        }
        _ => None,
    });
    let gate = |levels: &[usize], least| {
        let factors: Vec<_> = levels.iter().map(|&level| most_trips(nest, level)).collect::<Option<_>>()?;
        (least > 1 && factors.iter().any(|factor| factor.as_constant().is_none())).then_some(Gate { factors, least })
    };
    let all = [
        gate(innermost.as_slice(), machine.least_inner_trips),
        gate(nest.loops_of(main.statement), machine.least_instances),
    ];
    Some(all.into_iter().flatten().collect())
}

/// An upper bound on a loop's trip count, in parameters alone.
fn most_trips(nest: &Nest, index: usize) -> Option<Polynomial> {
    let level = &nest.levels[index];
    let mut trips = level.test.at(index, &level.lower)?.offset(1)?;
    for &outer in level.path.iter().rev().skip(1) {
        let level = &nest.levels[outer];
        let last = level.test.at(outer, &Polynomial::default())?;
        trips = trips.at(outer, if trips.slope(outer).as_constant()? > 0 { &last } else { &level.lower })?;
    }
    Some(trips)
}
