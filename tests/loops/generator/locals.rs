//! Small arrays that are declared around a loop, as in code that keeps a few sums apart by hand.
//!
//! ```c
//! scalar sums[4];
//! for (lane < 3) sums[lane] = 0;
//! for (k < q) for (lane < 3) sums[lane] += c[(i + lane) * p + k];
//! for (lane < 3) a[i * p + j + lane] = sums[lane];
//! ```

use super::arrays::Place;
use super::idiom::Idiom;
use super::kernel::{Kernel, block};

#[derive(Clone)]
pub struct Local {
    name: String,
    /// The elements that have a value. The array may be longer.
    lanes: usize,
    /// A constant for `lanes`, or the name of one.
    bound: String,
}

impl Kernel {
    /// A loop, perhaps with a local array that is set before it and stored after it.
    pub fn with_local(&mut self, level: impl FnOnce(&mut Self) -> String) -> String {
        if self.local.is_some() || self.loops.is_empty() || !self.writes(Idiom::Locals, 50) {
            return level(self);
        }
        let (name, lanes, spare) = (self.fresh("sums"), self.random.usize(2..=4), self.pick(&[0, 0, 0, 1, 4]));
        let mut declaration = String::new();
        // In C this makes an array of variable length.
        let bound = if self.chance(35) {
            let constant = self.fresh("lanes");
            declaration += &format!("const int {constant} = {lanes};\n");
            constant
        } else {
            lanes.to_string()
        };
        let length = if spare == 0 { bound.clone() } else { format!("{bound} + {spare}") };
        declaration += &format!("scalar {name}[{length}];\n");

        let each_lane =
            |end: &str, statement: String| block(&format!("for (int lane = 0; lane < {end}; lane++)"), &statement);
        let last = self.loops.len() - 1;
        let start = if self.chance(60) { "0".into() } else { self.cell_here(2) };
        let set = format!("{name}[lane] = {start};\n");
        // Threads would share an array that is declared outside their region.
        let before = if !self.is_threaded() && self.flaw(40) {
            self.declarations += &(declaration + &each_lane(&bound, format!("{name}[lane] = lane;\n")));
            each_lane(&self.random.usize(..=lanes).to_string(), set)
        } else {
            declaration + &each_lane(&bound, set)
        };

        self.local = Some(Local { name: name.clone(), lanes, bound: bound.clone() });
        let body = level(self);
        self.local = None;

        let row = last.checked_sub(1).map_or("0", |depth| self.loops[depth].counter);
        let column = self.loops[last].counter;
        let place = match self.random.u8(..3) {
            0 => Place::new(row, &format!("{column} + lane")),
            1 => Place::new(&format!("{row} + lane"), column),
            _ => Place::new(row, column),
        };
        let store = format!("{} {} {name}[lane];\n", self.cell(1, place), self.pick(&["=", "+=", "-="]));
        before + &body + &each_lane(&bound, store)
    }

    /// A statement. If there is a local array, it mostly gets an element of that to write.
    pub fn on_local(&mut self, statement: impl FnOnce(&mut Self, Option<String>) -> String) -> String {
        let Some(Local { name, lanes, bound }) = self.local.clone().filter(|_| self.chance(75)) else {
            return statement(self, None);
        };
        if self.chance(30) {
            let lane = match self.random.u8(..3) {
                0 => format!("{} % {bound}", self.any_counter()),
                _ => self.random.usize(..lanes).to_string(),
            };
            return statement(self, Some(format!("{name}[{lane}]")));
        }
        let shift = self.shift.replace("lane".into());
        let body = statement(self, Some(format!("{name}[lane]")));
        self.shift = shift;
        block(&self.counted_loop("int", "lane", &bound), &body)
    }
}
