//! `omp parallel for` around the first loops of a shape.

use super::arrays::Place;
use super::headers::{COUNTERS, Range};
use super::idiom::Idiom;
use super::kernel::{Kernel, block, mentions};
use super::statements::SCALARS;

/// These are the same whichever thread's result is combined first.
const REDUCTIONS: [(&str, &str); 3] = [("+", "count"), ("^", "mask"), ("max", "top")];

pub struct Team {
    /// Whether it may have several threads. Each then writes only its own cells.
    is_threaded: bool,
    /// The counters of the parallel loops.
    counters: Vec<&'static str>,
    is_transposed: bool,
}

impl Kernel {
    /// A parallel nest. `shape` gets the depth of its first loop, and writes the loops that are still missing.
    pub fn parallel(&mut self, shape: fn(&mut Self, usize) -> String) -> String {
        self.used.insert(Idiom::Openmp);
        let ranges: &[Range] = match self.random.u8(..5) {
            0 | 1 => &[Range::Whole(0)],
            2 | 3 => &[Range::Whole(0), Range::Whole(1)],
            _ => &[Range::Short, Range::Whole(0), Range::Whole(1)],
        };
        for &range in ranges {
            let level = self.canonical_loop(range);
            self.loops.push(level);
        }
        // Rows run on into the next batch.
        let is_threaded = self.batches.ranks == 0 && self.chance(60);
        let counters: Vec<_> = self.loops.iter().map(|level| level.counter).collect();
        self.team = Some(Team { is_threaded, counters, is_transposed: self.chance(35) });
        let body = shape(self, ranges.len().saturating_sub(2));
        self.team = None;
        let nest = self.loops.drain(..).rfold(body, |body, level| block(&level.header, &body));

        let schedule = self.pick(&["", "", " schedule(static)", " schedule(static, 1)", " schedule(static, 4)"]);
        let is_reduced = |name: &str| REDUCTIONS.iter().any(|&(_, reduced)| reduced == name);
        // Most loops declare a counter of their own.
        let is_named =
            |name: &str| mentions(&nest, name) && (!COUNTERS.contains(&name) || self.live_out.contains(name));
        let mut clauses = format!("num_threads({})", if is_threaded { "shape->threads" } else { "1" });
        if ranges.len() > 1 {
            clauses += &format!(" collapse({})", ranges.len());
        }
        clauses += schedule;
        let private = SCALARS.iter().map(|scalar| scalar.name).filter(|name| is_named(name) && !is_reduced(name));
        clauses.extend(private.map(|name| format!(" firstprivate({name})")));
        for (operator, name) in REDUCTIONS.into_iter().filter(|&(_, name)| is_named(name)) {
            clauses += &format!(" reduction({operator} : {name})");
        }
        format!("#pragma omp parallel for {clauses}\n{nest}")
    }

    pub fn is_threaded(&self) -> bool {
        self.team.as_ref().is_some_and(|team| team.is_threaded)
    }

    /// `place`, or with several threads a place that no other thread touches.
    pub fn owned(&self, place: Place) -> Place {
        let Some(Team { is_threaded: true, counters, is_transposed }) = &self.team else { return place };
        let (plane, mut row, mut column) = match counters[..] {
            [plane, row, column] => (Some(plane), row, column),
            [row, column] => (None, row, column),
            _ => (None, counters[0], self.loops.get(1).map_or("0", |level| level.counter)),
        };
        if *is_transposed {
            (row, column) = (column, row);
        }
        Place { plane, ..Place::new(row, column) }
    }
}
