//! Pointers and indices that step through an array, and that one loop hands to the next.
//!
//! ```c
//! float *walk = &c[0];
//! for (i < n) {
//!   for (j < m) { float *at = walk++; a[j * p + i] += at[0]; }
//!   walk += p - m;
//! }
//! ```

use super::arrays::{FIRST_READ, NAMES, Place, Storage};
use super::headers::Loop;
use super::idiom::Idiom;
use super::kernel::{Kernel, block, factor};

/// Where a walk starts that goes down, in elements.
const TOP: usize = 8192;

#[derive(Clone)]
pub struct Walk {
    array: usize,
    name: String,
    is_index: bool,
    /// The depth of the loops that step it, and the number of batches around them. No other loop does, or it would
    /// leave its region.
    depth: usize,
    batches: usize,
    /// Whether it is set outside the loop around those.
    is_handed_on: bool,
    stride: &'static str,
    /// Its value before the step, inside a loop that steps it.
    current: Option<String>,
}

/// What walks add to a loop.
#[derive(Default)]
struct Steps {
    before: String,
    top: String,
    bottom: String,
    after: String,
    /// Takes the place of the loop's own.
    header: Option<String>,
}

impl Kernel {
    /// The loop `level`. It may start a walk, and it steps those that are due.
    pub fn walking(&mut self, level: &Loop, body: impl FnOnce(&mut Self) -> String) -> String {
        let (outer, mut steps) = (self.walks.clone(), Steps::default());
        for _ in 0..2 {
            if self.may(Idiom::Walks, 45) {
                self.start_walk(&mut steps);
            }
        }
        for walk in 0..self.walks.len() {
            if (self.walks[walk].depth, self.walks[walk].batches) == (self.loops.len(), self.batches.open.len()) {
                self.step(walk, level, &mut steps);
            }
        }
        self.loops.push(level.clone());
        let body = body(self);
        self.loops.pop();
        self.walks = outer;

        let Steps { before, top, bottom, after, header } = steps;
        let body = format!("{top}{body}{bottom}");
        let text = match header {
            Some(header) => format!("{{\nint {} = 0;\n{}}}\n", level.counter, block(&header, &body)),
            None => block(&level.header, &body),
        };
        format!("{before}{text}{after}")
    }

    fn kind_of(&self, walk: &Walk) -> String {
        if walk.is_index { "int ".into() } else { format!("{} *", self.arrays[walk.array].element) }
    }

    fn start_walk(&mut self, steps: &mut Steps) {
        let array = self.random.usize(if self.is_threaded() { FIRST_READ } else { 0 }..NAMES.len());

        if self.arrays[array].storage != Storage::Flat || self.walks.iter().any(|walk| walk.array == array) {
            return;
        }
        (self.contract.takes_negatives, self.contract.takes_null) = (false, false);
        let is_handed_on = self.chance(80);
        let walk = Walk {
            array,
            name: self.fresh("walk"),
            is_index: self.chance(35),
            depth: self.loops.len() + usize::from(is_handed_on),
            batches: self.batches.open.len(),
            is_handed_on,
            stride: self.pick(&["1", "1", "1", "1", "2", "-1", "p", "p"]),
            current: None,
        };
        let (name, base) = (&walk.name, NAMES[array]);
        let row = if self.loops.is_empty() || self.chance(40) { "0" } else { self.any_counter() };
        let column = if walk.stride == "-1" { TOP } else { 0 };
        let offset = self.flat_offset(&Place::new(row, &column.to_string()));
        let start = if walk.is_index { offset } else { format!("&{base}[{offset}]") };
        steps.before += &format!("{}{name} = {start};\n", self.kind_of(&walk));
        if is_handed_on && walk.stride != "p" {
            steps.bottom += &self.pick(&["", "", "", "@ += 3;\n", "@ += p - m;\n", "@ += reach;\n"]).replace('@', name);
        }
        if self.chance(30) {
            self.live_out.insert("position");
            let position = if walk.is_index { name.clone() } else { format!("({name} - {base})") };
            steps.after += &format!("position = position * 3u + {position};\n");
        }
        self.walks.push(walk);
    }

    fn step(&mut self, index: usize, level: &Loop, steps: &mut Steps) {
        let walk = self.walks[index].clone();
        let (name, kind, at) = (&walk.name, self.kind_of(&walk), self.fresh("at"));
        // After a column it must go back up, which takes the trip count.
        let stride = match (walk.stride, &level.trips) {
            ("p", Some(trips)) if walk.is_handed_on && self.sizes_from.is_empty() => {
                steps.after.insert_str(0, &format!("{name} -= {} * p - 1;\n", factor(trips)));
                "p"
            }
            ("p", _) if walk.is_handed_on => "1",
            (stride, _) => stride,
        };
        steps.top += &match stride {
            // Whether it steps depends on data, as when a list is filtered.
            "1" if self.flaw(12) => format!("{kind}{at} = {name};\nif (keys[{}] & 3) {name}++;\n", level.counter),
            "1" => {
                if let Some(trips) = level.trips.as_ref().filter(|_| !walk.is_index && self.chance(40)) {
                    let (stop, test) = (self.fresh("stop"), self.pick(&["<", "!="]));
                    let counter = level.counter;
                    steps.header =
                        Some(format!("for ({kind}{stop} = {name} + {trips}; {name} {test} {stop}; {counter}++)"));
                }
                format!("{kind}{at} = {name}++;\n")
            }
            "-1" => format!("{kind}{at} = --{name};\n"),
            _ => format!("{kind}{at} = {name};\n{name} += {stride};\n"),
        };
        self.walks[index].current = Some(at);
    }

    /// The cell at which a walk through `array` stands, or one just after it.
    pub fn walked_cell(&mut self, array: usize) -> Option<String> {
        let walk = self.walks.iter().find(|walk| walk.array == array)?.clone();
        if self.chance(5) {
            return None;
        }
        if walk.is_handed_on && walk.current.is_some() {
            self.used.insert(Idiom::Walks);
        }
        let (at, ahead) = (walk.current.unwrap_or(walk.name), self.pick(&[0, 0, 0, 0, 0, 0, 1, 2]));
        Some(if walk.is_index { format!("{}[{at} + {ahead}]", NAMES[array]) } else { format!("{at}[{ahead}]") })
    }
}
