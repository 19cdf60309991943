//! The sizes below which a nest runs its original code, as the new code would be no faster.

use std::collections::BTreeMap;

use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::cost::Machine;
use crate::families::loops::model::Nest;
use crate::families::loops::schedule::{LoopKind, Schedule, ScheduleNode, Tile, WHOLE};

/// The trip counts that are tried. Most leave the longest remainder that a tile or a vector can have.
const LADDER: [i64; 13] = [255, 127, 63, 47, 31, 23, 15, 11, 7, 5, 3, 2, 1];
/// New code that is priced at this share with an innermost loop of three trips, as for a filter's taps, may have one.
const BEYOND_DOUBT: f64 = 0.2;

/// A product of affine forms in the parameters, and its least value. Either answer is safe, so it may wrap.
pub struct SizeCheck {
    pub factors: Vec<Polynomial>,
    pub least: i64,
}

/// Enough trips of each loop, and enough instances of the statement that has the most. The first is the hardest to
/// pass.
///
/// `typical` has a trip count for each level. With any counts, `share` gives the time of the new code over that of the
/// original, which must be below `wanted`.
pub fn size_checks(
    machine: &Machine,
    schedule: &Schedule<'_>,
    typical: &[f64],
    wanted: f64,
    mut share: impl FnMut(&[f64]) -> f64,
) -> Vec<SizeCheck> {
    let (table, nest) = (schedule.table, schedule.table.nest);
    let most: Vec<_> = (0..typical.len()).map(|level| most_trips(nest, level)).collect();
    let is_variable = |level: usize| most[level].as_ref().is_some_and(|trips| trips.as_constant().is_none());
    // A check sees the longest row of a triangle, and the model an average one.
    let stretch = |level: usize| {
        let longest = most[level].as_ref().map_or(0.0, |trips| nest.estimates.of(trips));
        (longest / nest.estimates.trips[level]).round().clamp(1.0, 4.0) as i64
    };
    let ladder = || LADDER.into_iter().filter(|&trips| trips < machine.break_even_trips);
    let with = |trips: &dyn Fn(usize) -> Option<i64>| {
        let own = |level: usize| trips(level).filter(|_| is_variable(level)).map_or(f64::MAX, |trips| trips as f64);
        Vec::from_iter((0..typical.len()).map(|level| typical[level].min(own(level))))
    };

    // Each loop is shortened alone, and then all together.
    let mut pays = |trips: &[f64]| share(trips) < wanted;
    let mut alone = |level: usize| {
        let mut shorter = ladder().filter(|&trips| is_variable(level) && (trips as f64) < typical[level]);
        shorter.find(|&trips| !pays(&with(&|other| (other == level).then_some(trips)))).map_or(1, |trips| trips + 1)
    };
    let mut least: Vec<_> = (0..typical.len()).map(&mut alone).collect();
    let side = ladder().find(|&side| !pays(&with(&|level| Some(side.max(least[level]))))).map_or(1, |side| side + 1);

    let instances = |statement| nest.loops_of(statement).iter().map(|&level| typical[level]).product::<f64>();
    let Some(main) = schedule.maps().max_by(|a, b| instances(a.statement).total_cmp(&instances(b.statement))) else {
        return Vec::new();
    };
    let (levels, smallest) = (nest.loops_of(main.statement), with(&|level| Some(side.max(least[level]))));
    let volume = levels.iter().map(|&level| smallest[level] * stretch(level) as f64).product::<f64>() as i64;
    let volume = machine.least_instances.max(if side > 1 { volume } else { 0 });
    for (level, trips) in least.iter_mut().enumerate().filter(|(_, trips)| **trips > 1) {
        *trips *= stretch(level);
    }
    let innermost = schedule.classes().rev().find_map(|class| match schedule.node(class) {
        ScheduleNode::Loop { coordinate, kind: LoopKind::For, .. }
            if table.statements(schedule.tile(class)).any(|placed| placed.map == *main) =>
        {
            main.axes[coordinate].level
        }
        _ => None,
    });
    let mut is_doubtful = |&level: &usize| share(&with(&|other| (other == level).then_some(3))) > BEYOND_DOUBT;
    if let Some(level) = innermost.filter(&mut is_doubtful) {
        least[level] = least[level].max(machine.least_inner_trips);
    }

    let check = |levels: &[usize], least| {
        let factors: Vec<_> = levels.iter().map(|&level| most[level].clone()).collect::<Option<_>>()?;
        (least > 1 && levels.iter().any(|&level| is_variable(level))).then_some(SizeCheck { factors, least })
    };
    let mut checks: Vec<_> = (0..least.len()).filter_map(|level| check(&[level], least[level])).collect();
    checks.sort_by_key(|check| std::cmp::Reverse(check.least));
    checks.extend(check(levels, volume));
    checks
}

/// The least instances of a statement for which a loop starts a team: a product of trip counts, each cut to its block.
pub struct TeamSize {
    pub factors: Vec<(Polynomial, Option<i64>)>,
    pub least: i64,
}

/// By the deepest statement of each loop over threads. `least` gives its instances that make a tile worth a team.
pub fn team_sizes(schedule: &Schedule<'_>, least: impl Fn(Tile) -> i64) -> BTreeMap<usize, TeamSize> {
    let is_team = |&class: &_| matches!(schedule.node(class), ScheduleNode::Loop { kind: LoopKind::Threads, .. });
    let size = |tile: Tile| {
        let map = &schedule.table.deepest(tile).next()?.map;
        let loops = map.axes.iter().zip(tile.block).filter_map(|(axis, block)| Some((axis.level?, block)));
        let factor =
            |(level, block)| Some((most_trips(schedule.table.nest, level)?, (block != WHOLE).then_some(block)));
        Some((map.statement, TeamSize { factors: loops.map(factor).collect::<Option<_>>()?, least: least(tile) }))
    };
    schedule.classes().filter(is_team).filter_map(|class| size(schedule.tile(class))).collect()
}

/// An upper bound on a loop's trip count, in parameters alone.
fn most_trips(nest: &Nest, index: usize) -> Option<Polynomial> {
    let level = &nest.loops[index];
    let room = level.room()?;
    nest.loops.greatest(level.outer(), &room.divided(level.descent).unwrap_or(room).offset(1)?)
}
