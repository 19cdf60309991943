//! Subscripts that would leave the image, and what keeps them inside.

use super::idiom::Idiom;
use super::kernel::{Kernel, block, factor};

/// For a step of one from the counter `@`, which is below `$`: a condition, and the subscripts if it holds and if not.
const SINGLE_STEPS: [[&str; 3]; 8] = [
    ["@ > 0", "@ - 1", "@"],
    ["@ == 0", "0", "@ - 1"],
    ["@ < $ - 1", "@ + 1", "@"],
    ["@ + 1 >= $", "$ - 1", "@ + 1"],
    ["@ == 0", "$ - 1", "@ - 1"],
    ["@ == $ - 1", "0", "@ + 1"],
    ["@ + 1 < $", "@ + 1", "0"],
    ["@ == 0", "1", "@ - 1"],
];

impl Kernel {
    /// Perhaps a neighbour of the counter at `depth`. It may be further away than the image is wide.
    pub fn across_border(&mut self, depth: usize, percent: u32) -> Option<String> {
        let size = self.loops[depth].below.clone()?;
        if !self.writes(Idiom::Borders, percent) {
            return None;
        }
        let counter = self.loops[depth].counter;
        let fill = |form: &str| form.replace('@', counter).replace('$', &size);
        Some(match self.random.u8(..10) {
            0..4 => {
                let [condition, yes, no] = self.pick(&SINGLE_STEPS).map(fill);
                self.select(&condition, &yes, &no)
            }
            4 => {
                let moved = fill(self.pick(&["@ + 1", "@ + $ - 1", "@ + 2", "@ + reach"]));
                self.remainder(&moved, &size)
            }
            _ => {
                let step = self.pick(&["- 1", "+ 1", "- 2", "+ 3", "- reach", "+ reach"]);
                self.kept_inside(&format!("{} {step}", self.signed(counter)), &size)
            }
        })
    }

    /// `at`, which is signed and at most 10 outside `0..size`, as a subscript. The size is not 0.
    pub fn kept_inside(&mut self, at: &str, size: &str) -> String {
        let is_c = self.is_c();
        let choice = self.random.u8(..if self.padding.is_some() { 10 } else { 6 });
        match choice {
            0 | 1 => format!("min(max({at}, 0), {size} - 1)"),
            2 => {
                let upper = self.select(&format!("{at} >= {size}"), &format!("{size} - 1"), at);
                self.select(&format!("{at} < 0"), "0", &upper)
            }
            // One reflection is not enough for a narrow image, so this may go on beyond its end.
            3 => format!("abs({})", self.select(&format!("{at} >= {size}"), &format!("2 * {size} - 2 - ({at})"), at)),
            4 => self.remainder(&format!("{} + {size}", self.remainder(at, size)), size),
            5 => self.remainder(&format!("{at} + 10 * {size}"), size),
            _ => {
                let test = if is_c && choice == 6 {
                    format!("(unsigned){} < (unsigned){size}", factor(at))
                } else {
                    format!("{at} >= 0 && {at} < {size}")
                };
                self.padding.as_mut().unwrap().push(test);
                factor(at)
            }
        }
    }

    /// Some text, and the condition that it needs.
    fn with_padding(&mut self, text: impl FnOnce(&mut Self) -> String) -> (String, Option<String>) {
        let outer = self.padding.replace(Vec::new());
        let text = text(self);
        let tests = std::mem::replace(&mut self.padding, outer).unwrap();
        (text, (!tests.is_empty()).then(|| tests.join(" && ")))
    }

    /// A statement that is skipped if one of its cells is outside the image.
    pub fn padded_statement(&mut self, statement: impl FnOnce(&mut Self) -> String) -> String {
        match self.with_padding(statement) {
            (text, Some(inside)) => block(&format!("if ({inside})"), &text),
            (text, None) => text,
        }
    }

    /// A cell that may read as 0 outside the image.
    pub fn padded_operand(&mut self, cell: impl FnOnce(&mut Self) -> String) -> String {
        if !self.is_c() || self.chance(50) {
            return cell(self);
        }
        match self.with_padding(cell) {
            (text, Some(inside)) => self.select(&inside, &text, "0"),
            (text, None) => text,
        }
    }
}
