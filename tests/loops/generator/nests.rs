//! The shapes of generated nests. Most are modelled on code that some transformation suits, with random flaws.

use super::arrays::Place;
use super::headers::{DEEPEST, Loop, Range};
use super::idiom::Idiom;
use super::kernel::{Kernel, block};
use super::statements::{CARRIED, EXTREMA, LAST_VALUES, Operand, PRODUCTS, REDUCTIONS};

/// The depths of the loops that a row and a column follow.
pub type Axes = (usize, usize);

impl Kernel {
    /// The body of a kernel.
    pub fn nests(&mut self) -> String {
        let count = if self.chance(15) { 2 } else { 1 };
        (0..count).map(|_| self.in_tiles(Self::nest)).collect()
    }

    fn nest(&mut self) -> String {
        if self.may(Idiom::Openmp, 90) {
            let shapes = [Self::product, Self::product, Self::filter, Self::reduction, Self::irregular];
            let shape = self.pick(&shapes);
            return self.parallel(shape);
        }
        if self.writes(Idiom::Dense, 90) {
            self.is_tidy = true;
            return match self.random.u8(..8) {
                0..3 => self.product(0),
                3..6 => self.factorization(),
                _ => self.stencil(),
            };
        }
        if self.may(Idiom::Borders, 25) {
            return self.filter(0);
        }
        match self.random.u8(..22) {
            0..5 => self.product(0),
            5 => self.around(Range::Short, |this| this.product(1)),
            6..9 => self.stencil(),
            9..11 => self.pipeline(),
            11..13 => self.scan(),
            13..16 => self.reduction(0),
            16 => self.filter(0),
            _ => self.irregular(0),
        }
    }

    /// Every loop of a shape is made here, with the idioms that go around it and in it.
    fn inside(&mut self, level: &Loop, body: impl FnOnce(&mut Self) -> String) -> String {
        let body = |this: &mut Self| body(this) + &this.further_arrays() + &this.row_swap();
        self.in_batches(|this| this.with_local(|this| this.under_conditions(|this| this.walking(level, body))))
    }

    fn around(&mut self, range: Range, body: impl FnOnce(&mut Self) -> String) -> String {
        let level = self.new_loop(range);
        self.inside(&level, body)
    }

    /// `body` inside loops over rows and columns at the depths `first` and `first + 1`, which may be there already.
    fn on_grid(&mut self, first: usize, axes: Axes, body: fn(&mut Self, Axes) -> String) -> String {
        match self.loops.len() - first {
            2 => body(self, axes),
            size => {
                let range = self.range_like(Range::Whole(size));
                self.around(range, |this| {
                    let beside = if size == 0 { 15 } else { 0 };
                    this.on_grid(first, axes, body) + &this.sometimes(beside, |this| this.statement(axes))
                })
            }
        }
    }

    /// Mostly the innermost loop walks down a column, which is worth changing.
    pub fn axes(&mut self, depth: usize) -> Axes {
        let outer = self.random.usize(..(depth - 1).max(1));
        if self.flaw(30) { (outer, depth - 1) } else { (depth - 1, outer) }
    }

    /// Loops with siblings, statements between them, and tests around them.
    fn irregular(&mut self, first: usize) -> String {
        // Four long loops would run for too long.
        let deepest = if first == 1 || self.loops.is_empty() { DEEPEST } else { DEEPEST - 1 };
        let depth = if self.flaw(11) { 1 } else { self.pick(&[2, 2, 2, 2, 3, 3, 3, 4]) };
        let depth = depth.clamp(self.loops.len() + 1, deepest);
        let axes = self.axes(depth);
        self.branches(depth, axes)
    }

    fn branches(&mut self, depth: usize, axes: Axes) -> String {
        if self.loops.len() == depth {
            let count = self.pick(&[1, 1, 1, 2, 2, 3]);
            return (0..count).map(|_| self.statement(axes)).collect();
        }
        let range = if depth == DEEPEST && self.loops.is_empty() { Range::Short } else { self.any_range() };
        let text = self.around(range, |this| {
            let mut parts = vec![this.branches(depth, axes)];
            if this.loops.len() < depth {
                parts.push(this.sometimes(30, |this| this.statement(axes)));
                parts.push(this.sometimes(20, |this| this.branches(depth, axes)));
                parts.push(this.sometimes(5, |this| {
                    let range = this.any_range();
                    this.around(range, |_| String::new())
                }));
            }
            this.random.shuffle(&mut parts);
            parts.concat()
        });
        if self.flaw(5) { block(self.pick(&["if (q > 3)", "if (n != m)", "if (i > 1)"]), &text) } else { text }
    }

    /// A product of matrices. It is a solver or a factorization when an operand is the result itself.
    fn product(&mut self, first: usize) -> String {
        let axes = if self.chance(70) { (first, first + 1) } else { (first + 1, first) };
        self.on_grid(first, axes, |this, axes| {
            let inner = if this.chance(35) { Range::Triangular } else { this.range_like(Range::Whole(2)) };
            this.summed(axes, |this, sum| {
                this.dot(inner, axes, sum, 0) + &this.sometimes(10, |this| this.dot(inner, axes, sum, 0))
            })
        })
    }

    /// Sets a cell of the result to the sum that `terms` add up.
    fn summed(&mut self, (row, column): Axes, terms: impl FnOnce(&mut Self, &str) -> String) -> String {
        let forms = [
            ("", "X", ""),
            ("X = 0;", "X", ""),
            ("X *= 3u;", "X", "X /= 2;"),
            ("scalar sum = 0;", "sum", "X = sum;"),
            ("scalar sum = 0;", "sum", "X += sum;"),
            ("scalar sum = X;", "sum", "X = sum / 3;"),
            ("u = 1;", "u", "if (u > X) X = u;"),
        ];
        let (start, sum, finish) = self.pick(&forms);
        if sum == "u" && self.chance(50) {
            self.live_out.insert(sum);
        }
        let result = self.random.usize(..2);
        let cell = self.cell_along(result, Some(row), column);
        let [start, sum, finish] = [start, sum, finish].map(|form| form.replace('X', &cell));
        format!("{start}\n{}{finish}\n", terms(self, &sum))
    }

    /// An operand is the result itself in `in_place` percent of the cases, and in some more.
    fn dot(&mut self, range: Range, (row, column): Axes, sum: &str, in_place: u32) -> String {
        let inner = self.loops.len();
        self.around(range, |this| {
            let step = this.assignment(&PRODUCTS, |this, operand| {
                let (array, down, across) = match operand {
                    Operand::X | Operand::W => return sum.into(),
                    Operand::Y => (2, row, inner),
                    Operand::Z => (3, inner, column),
                };
                let array = if this.flaw(25) || this.chance(in_place) { this.random.usize(..2) } else { array };
                let (down, across) = if this.chance(25) { (across, down) } else { (down, across) };
                this.cell_along(array, Some(down), across)
            });
            step + &this.sometimes(12, |this| this.statement((inner, column)))
        })
    }

    /// Each cell takes a sum over cells that are already finished, as in a solver, LU or Cholesky.
    fn factorization(&mut self) -> String {
        let (outer, axes) = (self.range_like(Range::Whole(0)), self.pick(&[(0, 1), (1, 0)]));
        self.around(outer, |this| {
            let part = |this: &mut Self| {
                let middle = if this.chance(70) { Range::Triangular } else { Range::Whole(0) };
                let sum = |this: &mut Self, sum: &str| this.dot(Range::Triangular, axes, sum, 60);
                this.around(middle, |this| this.summed(axes, sum))
            };
            part(this) + &this.sometimes(30, part)
        })
    }

    /// A convolution with a window of one or two dimensions. It works in place when the image is the result.
    fn filter(&mut self, first: usize) -> String {
        self.limit_sizes(18);
        let axes = if self.chance(60) { (first, first + 1) } else { (first + 1, first) };
        self.on_grid(first, axes, |this, axes| this.summed(axes, |this, sum| this.window(axes, sum)))
    }

    fn window(&mut self, (row, column): Axes, sum: &str) -> String {
        let (width, middle) = self.pick(&[("3", "1"), ("span", "span / 2"), ("span", "reach")]);
        let taps: [Option<&str>; 2] =
            self.pick(&[[Some("v"), Some("w")], [Some("v"), Some("w")], [Some("v"), None], [None, Some("w")]]);
        let image = if self.flaw(25) { self.random.usize(..2) } else { 2 };
        let step = self.assignment(&PRODUCTS, |this, operand| match operand {
            Operand::X | Operand::W => sum.into(),
            Operand::Y => {
                let [row, column] = [(row, taps[0]), (column, taps[1])].map(|(depth, tap)| {
                    let Loop { counter, below, .. } = this.loops[depth].clone();
                    match (tap, below) {
                        (Some(tap), Some(size)) if this.writes(Idiom::Borders, 90) => {
                            this.kept_inside(&format!("{} + {tap} - {middle}", this.signed(counter)), &size)
                        }
                        (Some(tap), _) => format!("{counter} + {tap}"),
                        (None, _) => counter.into(),
                    }
                });
                this.cell(image, Place::new(&row, &column))
            }
            Operand::Z => this.cell(3, Place::new(taps[0].unwrap_or("0"), taps[1].unwrap_or("0"))),
        });
        taps.iter().flatten().rfold(step, |body, tap| block(&self.counted_loop("int", tap, width), &body))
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
        let neighbour = |this: &mut Self| {
            let row = row.map_or_else(|| "0".into(), |depth| this.near(depth));
            let column = this.near(column);
            this.cell(source, Place::new(&row, &column))
        };
        let update = |this: &mut Self| {
            let count = this.random.usize(1..=4);
            let sum = (0..count).map(|_| this.operand(neighbour)).collect::<Vec<_>>().join(" + ");
            let place = Place::new(row.map_or("0", |depth| this.loops[depth].counter), this.loops[column].counter);
            let (cell, operator) = (this.cell(target, place), this.pick(&["=", "=", "=", "-="]));
            format!("{cell} {operator} ({sum}) * {};\n", if this.is_real { "0.3f" } else { "3u" })
        };
        let update = self.in_domain(|this| this.padded_statement(update));
        update + &self.sometimes(10, |this| this.statement((row.unwrap_or(column), column)))
    }

    /// Sweeps that follow one another, each from a source to a target. Mostly they have the same loops.
    fn sweeps(&mut self, arrays: &[(usize, usize)]) -> String {
        let (dimensions, transposed) = (if self.flaw(25) { 1 } else { 2 }, !self.flaw(75));
        let (mut levels, mut text) = (Vec::new(), String::new());
        for &(source, target) in arrays {
            if levels.is_empty() || self.chance(20) {
                for size in 0..dimensions {
                    let usual = if self.wants(Idiom::Borders) { Range::Whole(size) } else { Range::Interior(size) };
                    let range = if self.flaw(10) { self.any_range() } else { usual };
                    let level = self.new_loop(range);
                    self.loops.push(level);
                }
                levels = self.loops.split_off(self.loops.len() - dimensions);
            }
            let transposed = transposed ^ self.flaw(10);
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
        let (forms, starts, result): (_, &[&str], _) = if self.writes(Idiom::Extrema, 90) {
            let starts = &["low = X; high = X; peak = 0; count = 0; best = 0;", "low = 1; high = 0; count = 0;"];
            (&EXTREMA, starts, self.pick(&["low", "high", "low + high + count + best + peak"]))
        } else {
            (&CARRIED, &["s = 0; t = 1;", "s = X; t = 0;", "s = i; t = X;", "s = X;"], "s + t")
        };
        self.around(outer, |this| {
            let start = this.pick(starts).replace('X', &this.cell_along(2, None, 0));
            let steps = this.around(inner, |this| {
                this.statement_of(forms, (1, 0)) + &this.sometimes(35, |this| this.statement((1, 0)))
            });
            let finish = this.sometimes(70, |this| format!("{} = {result};\n", this.cell_along(3, None, 0)));
            format!("{start}\n{steps}{finish}")
        })
    }

    /// A perfect nest that folds its cells, or its counters, into scalars.
    fn reduction(&mut self, first: usize) -> String {
        let depth = first + self.pick(&[2, 2, 3]);
        let axes = self.axes(depth);
        self.fold(depth, axes)
    }

    fn fold(&mut self, depth: usize, axes: Axes) -> String {
        if self.loops.len() == depth {
            let usual = if self.chance(40) { &LAST_VALUES } else { &REDUCTIONS };
            let forms = self.idiomatic_reductions(80).unwrap_or(usual);
            return self.statement_of(forms, axes) + &self.sometimes(35, |this| this.statement(axes));
        }
        let range = self.any_range();
        self.around(range, |this| this.fold(depth, axes))
    }
}
