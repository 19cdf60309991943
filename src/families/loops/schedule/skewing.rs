//! Maps under which a stencil can be tiled in time and in all of space.
//!
//! ```c
//! for (t) {
//!   for (i) b[i] = a[i - 1] + a[i + 1];     // at i + 2t
//!   for (i) a[i] = b[i];                    // at i + 2t + 1
//! }
//! ```
//!
//! The second sweep must trail the first by one, and the next step must trail that by one more. In general each
//! coordinate, outermost first, gets the least slopes for which there are such delays that no dependence runs backwards.

use super::dependences::Dependences;
use super::directions::Direction;
use super::placement::{Axis, Map};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::Nest;

/// The steepest slopes in time, and in the coordinate before.
const MAX_SLOPES: [i64; 2] = [4, 2];

/// A dependence between two statements, by their positions, with the least distance along each coordinate.
struct Lag {
    ends: [usize; 2],
    distances: Vec<i64>,
}

/// `maps` are the program's own. `None` unless they all lie in one loop, and some coordinate needs a slope.
pub fn time_skewed(nest: &Nest, dependences: &Dependences<'_>, maps: &[Map]) -> Option<Vec<Map>> {
    let depth = maps.iter().map(|map| map.axes.len()).max().filter(|&depth| depth > 2 && nest.roots().count() == 1)?;
    let mut maps: Vec<_> = maps.iter().map(|map| embedded(nest, map, maps, depth)).collect::<Option<_>>()?;
    let mut lags = Vec::new();
    for ends in (0..maps.len()).flat_map(|source| (0..maps.len()).map(move |sink| [source, sink])) {
        for found in dependences.find(ends.map(|end| &maps[end])).iter().filter(|found| !found.commutes) {
            let least = |direction: &Direction| match *direction {
                Direction::Back(reach) => reach.map(|reach| -i64::from(reach)),
                Direction::Level => Some(0),
                Direction::Forward => Some(1),
            };
            lags.push(Lag { ends, distances: found.directions.iter().map(least).collect::<Option<_>>()? });
        }
    }
    for at in 1..depth {
        let slopes = (0..=MAX_SLOPES[1]).flat_map(|space| (0..=MAX_SLOPES[0]).map(move |time| [time, space]));
        let mut solutions = slopes.filter_map(|slopes| Some((slopes, delays(&lags, maps.len(), at, slopes)?)));
        let ([time, space], delays) = solutions.next()?;
        for (map, &delay) in maps.iter_mut().zip(&delays) {
            let slanted = map.axes[at].value.plus(time, &map.axes[0].value)?.plus(space, &map.axes[at - 1].value)?;
            map.axes[at].value = slanted.offset(delay)?;
        }
        for lag in &mut lags {
            lag.distances[at] = lag.slanted(at, [time, space]) + delays[lag.ends[1]] - delays[lag.ends[0]];
        }
    }
    maps.iter().any(Map::is_skewed).then_some(maps)
}

impl Lag {
    fn slanted(&self, at: usize, [time, space]: [i64; 2]) -> i64 {
        self.distances[at] + time * self.distances[0] + space * self.distances[at - 1]
    }
}

/// The least delays that leave no distance negative, as longest paths. `None` if a cycle has no end of them.
fn delays(lags: &[Lag], statements: usize, at: usize, slopes: [i64; 2]) -> Option<Vec<i64>> {
    let mut delays = vec![0; statements];
    for _ in 0..=statements {
        let before = delays.clone();
        for lag @ &Lag { ends: [source, sink], .. } in lags {
            delays[sink] = delays[sink].max(delays[source] - lag.slanted(at, slopes));
        }
        if delays == before {
            return Some(delays);
        }
    }
    None
}

/// A statement that sets a boundary has fewer loops than the sweeps. It goes where a sweep would write the same cells.
fn embedded(nest: &Nest, map: &Map, all: &[Map], depth: usize) -> Option<Map> {
    if map.axes.len() == depth {
        return Some(map.clone());
    }
    let accesses = |map: &Map| nest.statements[map.statement].accesses.iter();
    let own = accesses(map).find(|access| access.writes())?;
    let sweeps = all.iter().filter(|other| other.axes.len() == depth);
    let mut meetings = sweeps.flat_map(|sweep| accesses(sweep).map(move |access| (sweep, access)));
    let (sweep, theirs) = meetings.find(|(_, access)| access.storage == own.storage)?;

    let (mut axes, mut loops) = (vec![map.axes.first()?.clone()], map.axes[1..].iter());
    for axis in &sweep.axes[1..] {
        let is_walked =
            |subscript: &Polynomial| subscript.plus(-1, &axis.value).is_some_and(|rest| !rest.has_counters());
        let subscript = own.subscripts.get(theirs.subscripts.iter().position(is_walked)?)?;
        axes.push(match subscript.has_counters() {
            true => loops.next()?.clone(),
            false => Axis { level: None, value: subscript.clone() },
        });
    }
    loops.next().is_none().then(|| Map { axes, ..map.clone() })
}
