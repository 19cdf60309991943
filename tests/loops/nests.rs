//! The shapes of generated nests. Most are modelled on code that some transformation suits, with random flaws.

use super::kernel::{Kernel, Loop, Range};
use super::statements::{CARRIED, LAST_VALUES, PRODUCTS, REDUCTIONS};

impl Kernel {
    /// The body of a kernel.
    pub fn nests(&mut self) -> String {
        let count = if self.chance(15) { 2 } else { 1 };
        (0..count).map(|_| self.nest()).collect()
    }

    fn nest(&mut self) -> String {
        match self.random.u8(..20) {
            0..4 => self.product(),
            4 => self.around(Range::Short, Self::product),
            5..8 => self.stencil(),
            8..10 => self.pipeline(),
            10..12 => self.scan(),
            12..15 => self.reduction(),
            _ => {
                let depth = self.pick(&[1, 2, 2, 2, 2, 3, 3, 3, 4]);
                let axes = self.axes(depth);
                self.irregular(depth, axes)
            }
        }
    }

    fn inside(&mut self, level: &Loop, body: impl FnOnce(&mut Self) -> String) -> String {
        self.loops.push(level.clone());
        let body = body(self);
        self.loops.pop();
        format!("{} {{\n{body}}}\n", level.header)
    }

    fn around(&mut self, range: Range, body: impl FnOnce(&mut Self) -> String) -> String {
        let level = self.new_loop(range);
        self.inside(&level, body)
    }

    /// Mostly `usual`.
    fn range_like(&mut self, usual: Range) -> Range {
        if self.chance(25) { self.any_range() } else { usual }
    }

    fn sometimes(&mut self, percent: u32, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.chance(percent) { text(self) } else { String::new() }
    }

    /// The depths of a row and a column. Mostly the innermost loop walks down a column, which is worth changing.
    fn axes(&mut self, depth: usize) -> (usize, usize) {
        let outer = self.random.usize(..(depth - 1).max(1));
        if self.chance(70) { (depth - 1, outer) } else { (outer, depth - 1) }
    }

    /// Loops down to `depth`, with siblings, statements between them, and tests around them.
    fn irregular(&mut self, depth: usize, axes: (usize, usize)) -> String {
        if self.loops.len() == depth {
            let count = self.pick(&[1, 1, 1, 2, 2, 3]);
            return (0..count).map(|_| self.statement(axes)).collect();
        }
        // Four long loops would run for too long.
        let range = if depth == 4 && self.loops.is_empty() { Range::Short } else { self.any_range() };
        let text = self.around(range, |this| {
            let mut parts = vec![this.irregular(depth, axes)];
            if this.loops.len() < depth {
                parts.push(this.sometimes(30, |this| this.statement(axes)));
                parts.push(this.sometimes(20, |this| this.irregular(depth, axes)));
                parts.push(this.sometimes(5, |this| {
                    let range = this.any_range();
                    this.around(range, |_| String::new())
                }));
            }
            this.random.shuffle(&mut parts);
            parts.concat()
        });
        if self.chance(5) { format!("if ({}) {{\n{text}}}\n", self.pick(&["q > 3", "n != m", "i > 1"])) } else { text }
    }

    /// A product of matrices. It is a solver or a factorization when an operand is the result itself.
    fn product(&mut self) -> String {
        let first = self.loops.len();
        let (row, column) = if self.chance(70) { (first, first + 1) } else { (first + 1, first) };
        let result = self.random.usize(..2);
        let (outer, middle) = (self.range_like(Range::Whole(0)), self.range_like(Range::Whole(1)));
        let inner = if self.chance(35) { Range::Triangular } else { self.range_like(Range::Whole(2)) };
        let summation = |this: &mut Self, sum: &str| {
            this.around(inner, |this| {
                let [y, z] = [(2, row, first + 2), (3, first + 2, column)].map(|(array, down, across)| {
                    let array = if this.chance(25) { this.random.usize(..2) } else { array };
                    let (down, across) = if this.chance(25) { (across, down) } else { (down, across) };
                    this.cell_along(array, Some(down), across)
                });
                this.fill(&PRODUCTS, [sum, "", &y, &z])
                    + &this.sometimes(12, |this| this.statement((first + 2, column)))
            })
        };
        self.around(outer, |this| {
            let sums = this.around(middle, |this| {
                let cell = this.cell_along(result, Some(row), column);
                let forms = [
                    ("", "X", ""),
                    ("X = 0;", "X", ""),
                    ("X *= 3u;", "X", "X /= 2;"),
                    ("scalar sum = 0;", "sum", "X = sum;"),
                    ("scalar sum = 0;", "sum", "X += sum;"),
                    ("scalar sum = X;", "sum", "X = sum / 3;"),
                    ("u = 1;", "u", "if (u > X) X = u;"),
                ];
                let (start, sum, finish) = this.pick(&forms);
                if sum == "u" && this.chance(50) {
                    this.live_out.push(sum);
                }
                let sums = summation(this, sum) + &this.sometimes(10, |this| summation(this, sum));
                format!("{start}\n{sums}{finish}\n").replace('X', &cell)
            });
            sums + &this.sometimes(15, |this| this.statement((row, column)))
        })
    }

    /// Sets each cell of `target` from nearby cells of `source`.
    fn sweep(&mut self, levels: &[Loop], transposed: bool, target: usize, source: usize) -> String {
        if let [level, rest @ ..] = levels {
            return self.inside(level, |this| this.sweep(rest, transposed, target, source));
        }
        let last = self.loops.len() - 1;
        let above = last.checked_sub(1).filter(|&depth| !self.loops[depth].is_time);
        let (row, column) = match above {
            Some(above) if transposed => (Some(last), above),
            _ => (above, last),
        };
        let count = self.random.usize(1..=4);
        let neighbour = |_| {
            let row = row.map_or_else(|| "0".into(), |depth| self.near(depth));
            let column = self.near(column);
            self.cell(source, &row, &column)
        };
        let sum = (0..count).map(neighbour).collect::<Vec<_>>().join(" + ");
        let cell = self.cell(target, row.map_or("0", |depth| self.loops[depth].counter), self.loops[column].counter);
        let operator = self.pick(&["=", "=", "=", "-="]);
        let scale = if self.is_real { "0.3f" } else { "3u" };
        let extra = self.sometimes(10, |this| this.statement((row.unwrap_or(column), column)));
        format!("{cell} {operator} ({sum}) * {scale};\n{extra}")
    }

    /// Sweeps that follow one another, each from a source to a target. Mostly they have the same loops.
    fn sweeps(&mut self, arrays: &[(usize, usize)]) -> String {
        let (dimensions, transposed) = (self.pick(&[1, 2, 2, 2]), self.chance(25));
        let (mut levels, mut text) = (Vec::new(), String::new());
        for &(source, target) in arrays {
            if levels.is_empty() || self.chance(20) {
                for size in 0..dimensions {
                    let range = if self.chance(10) { self.any_range() } else { Range::Interior(size) };
                    let level = self.new_loop(range);
                    self.loops.push(level);
                }
                levels = self.loops.split_off(self.loops.len() - dimensions);
            }
            let transposed = transposed ^ self.chance(10);
            text += &self.sweep(&levels, transposed, target, source);
        }
        text
    }

    /// Jacobi or Gauss-Seidel sweeps under a loop over time.
    fn stencil(&mut self) -> String {
        let arrays = self.pick::<&[_]>(&[&[(0, 0)], &[(0, 1), (1, 0)], &[(0, 1), (1, 0)], &[(0, 1), (0, 2), (1, 0)]]);
        let range = self.range_like(Range::Whole(2));
        let time = Loop { is_time: true, ..self.new_loop(range) };
        self.inside(&time, |this| this.sweeps(arrays) + &this.sometimes(10, |this| this.statement((0, 0))))
    }

    /// Consecutive nests, of which one reads what another writes.
    fn pipeline(&mut self) -> String {
        let arrays =
            self.pick::<&[_]>(&[&[(2, 1), (1, 0)], &[(0, 1), (1, 0)], &[(0, 1), (2, 0)], &[(3, 2), (2, 1), (1, 0)]]);
        self.sweeps(arrays)
    }

    /// Scalars that start anew in each column and are carried down it.
    fn scan(&mut self) -> String {
        let (outer, inner) = (self.range_like(Range::Whole(1)), self.range_like(Range::Whole(0)));
        self.around(outer, |this| {
            let start = this.pick(&["s = 0; t = 1;", "s = X; t = 0;", "s = i; t = X;", "s = X;"]);
            let start = start.replace('X', &this.cell_along(2, None, 0));
            let steps = this.around(inner, |this| {
                this.statement_of(&CARRIED, (1, 0)) + &this.sometimes(35, |this| this.statement((1, 0)))
            });
            let finish = this.sometimes(70, |this| format!("{} = s + t;\n", this.cell_along(3, None, 0)));
            format!("{start}\n{steps}{finish}")
        })
    }

    /// A perfect nest that folds its cells, or its counters, into scalars.
    fn reduction(&mut self) -> String {
        let depth = self.pick(&[2, 2, 3]);
        let axes = self.axes(depth);
        self.fold(depth, axes)
    }

    fn fold(&mut self, depth: usize, axes: (usize, usize)) -> String {
        if self.loops.len() == depth {
            let forms = if self.chance(40) { &LAST_VALUES } else { &REDUCTIONS };
            return self.statement_of(forms, axes) + &self.sometimes(35, |this| this.statement(axes));
        }
        let range = self.any_range();
        self.around(range, |this| this.fold(depth, axes))
    }
}
