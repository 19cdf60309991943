//! The statements inside generated loops.
//!
//! In a form, `X` and `W` are written cells, `Y` and `Z` are read cells, and `@` and `#` are counters. The scalars
//! `s` and `t` are carried, `u` is private to an iteration, and `total`, `balance` and `real` are reductions.
//! `square`, `wide`, `narrow` and `tiny` are functions of the counters, and are read after the loops.
//! Most forms give another result if two instances that touch one cell change places.

use super::kernel::Kernel;

/// Forms for arrays of any type, of integers, and of floating-point numbers.
pub struct Forms {
    any: &'static [&'static str],
    integer: &'static [&'static str],
    real: &'static [&'static str],
}

pub const STORES: Forms = Forms {
    any: &["X = Y;", "X += Y;", "X = Y - Z;", "u = Y + Z; X -= u; W = u;", "{ scalar old = X; X = W; W = old + 1; }"],
    integer: &["X = X * 3u + Y + @;", "X = X * 5u + Y;", "X = Y * 7u + Z;", "X ^= Y >> 1; W = W * 3u + X;"],
    real: &[
        "X = X * 0.75f + Y;",
        "X = (X + Y * Z) / 2;",
        "X = Y * 0.3f + @;",
        "X = __builtin_sqrt(Y * Y + 1) - X / 2;",
    ],
};

pub const CONDITIONALS: Forms = Forms {
    any: &[
        "if (Y < Z) X = Y;",
        "if (Y < X) X = Y;",
        "X = Y < Z ? X + 1 : Z;",
        "if (Y > Z) X -= Y; else W += Z;",
        "if (@ != #) X -= Y;",
        "if (@ + 2 < m) X = Y - X;",
        "if (@ == 0) X = Y; else X -= Z;",
        "if (@ & 1) X += Y;",
        "if (Y < Z) continue; X += Y;",
        "if (Y < Z) u = Y; X += u;",
    ],
    integer: &["if (Y & 3) X = X / (Y & 3) + 5; else W += 1;", "if (q) X += Y % (unsigned)q;"],
    real: &["if (Y > 0) X = X / (1 + Y);", "X = __builtin_fmax(X - 1, Y);"],
};

pub const CARRIED: Forms = Forms {
    any: &["X += t;", "X = s; s = Y;", "{ scalar old = t; t = s + Y; s = old; X = t; }", "if (Y < s) s = Y; X = s;"],
    integer: &["s = s * 3u + Y;", "s = s * 3u + Y; X = s;", "t += s; s ^= Y; X -= t;"],
    real: &["s = s * 0.5f + Y;", "s = s * 0.9f + Y; X = s;", "t = t * 0.5f + s; s = Y; X -= t;"],
};

pub const REDUCTIONS: Forms = Forms {
    any: &["total += Y < Z;", "s += Y;", "if (Y > s) s = Y;", "if (Y < Z) balance = @;", "if (Y < Z) balance++;"],
    integer: &[
        "total += Y;",
        "total += 1u * Y * Z;",
        "total ^= Y + @;",
        "total *= Y | 1;",
        "total = Y - total;",
        "total += Y; X = total;",
        "total += Y; total ^= Z;",
        "total = total < Y ? total : Y;",
        "balance += (int)(Y & 255) - 128;",
        "real += (Y & 255) * 0.37f;",
    ],
    real: &["s += Y * Z;", "real += Y;", "s *= 1 + Y / 64;"],
};

/// Scalars whose last value may be computed afresh: of a higher degree, or in a type in which they wrap.
pub const LAST_VALUES: Forms = Forms {
    any: &[
        "square = @ * @; X += square;",
        "square = @ * #; X += Y;",
        "square = (@ + 1) * (# - 2) * @; X -= Y;",
        "square = @ * @ * # * # - @ * @; X += Y;",
        "square = @ * n - # * @ * m; X += square;",
        "square += @; X += Y;",
        "X += square; square = @ * @ + #;",
        "wide = @ * @ - #; X += Y;",
        "wide = 100000000u * @ * #; X += Y;",
        "wide = (signed char)(@ * 7); X += Y;",
        "wide = (unsigned short)(# - @); X -= Y;",
        "wide += m; X += Y;",
        "narrow = @ * @ * 997 + #; X += narrow;",
        "narrow -= 9001; X += Y;",
        "tiny = @ * # + @; X += Y;",
        "tiny += 37; X += tiny;",
        "tiny = @ * @; wide = tiny; X += Y;",
    ],
    integer: &[],
    real: &[],
};

/// One step of a product's sum.
pub const PRODUCTS: Forms = Forms {
    any: &[],
    integer: &["X += 1u * Y * Z;", "X -= 1u * Y * Z;", "X = X * 3u + 1u * Y * Z;", "if (Y + Z < X) X = Y + Z;"],
    real: &["X += Y * Z;", "X -= Y * Z;", "X += 0.3f * Y * Z;"],
};

/// Statements that forbid most changes.
const OBSTACLES: Forms = Forms {
    any: &["if (Y == Z) break;", "if (*limit > 2) --*limit;", "X += *limit;", "keep_integer(@ * 64 + #);"],
    integer: &["X += s & 1 ? Y : Z; s = X;"],
    real: &[],
};

const SCALARS: [&str; 10] = ["s", "t", "u", "total", "balance", "real", "square", "wide", "narrow", "tiny"];

impl Kernel {
    /// One of `forms`, with `cells` for `X`, `W`, `Y` and `Z`.
    pub fn fill(&mut self, forms: &Forms, cells: [&str; 4]) -> String {
        let form = self.pick(&[forms.any, if self.is_real { forms.real } else { forms.integer }].concat());
        for word in form.split(|letter: char| !letter.is_alphabetic()) {
            if let Some(scalar) = SCALARS.into_iter().find(|&scalar| scalar == word)
                && (scalar.len() > 1 || !form.contains('X') || self.chance(25))
            {
                self.live_out.push(scalar);
            }
        }
        let [first, second] = [(); 2].map(|()| self.loops[self.random.usize(..self.loops.len())].counter);
        let mut text = form.replace('@', first).replace('#', second);
        for (letter, cell) in "XWYZ".chars().zip(cells) {
            text = text.replace(letter, cell);
        }
        text + "\n"
    }

    /// Mostly a cell that moves with both loops of `axes`, so that writing it leaves the loops free.
    fn cell_in(&mut self, array: usize, axes: (usize, usize)) -> String {
        let depth = self.loops.len();
        let (mut row, mut column) = (axes.0.min(depth - 1), axes.1.min(depth - 1));
        if self.chance(15) {
            (row, column) = (self.random.usize(..depth), self.random.usize(..depth));
        }
        if self.chance(3) {
            return self.cell(array, "0", "1");
        }
        let has_row = row != column || self.chance(15);
        self.cell_along(array, has_row.then_some(row), column)
    }

    /// One of `forms`, on cells whose row and column mostly follow the loops at the depths `axes`.
    pub fn statement_of(&mut self, forms: &Forms, axes: (usize, usize)) -> String {
        let written = self.random.usize(..2);
        let [y, z] = [(); 2].map(|()| {
            let array = self.pick(&[0, 1, 2, 2, 3, 3]);
            let is_transposed = array >= 2 && self.chance(20);
            self.cell_in(array, if is_transposed { (axes.1, axes.0) } else { axes })
        });
        let (x, w) = (self.cell_in(written, axes), self.cell_in(1 - written, axes));
        self.fill(forms, [&x, &w, &y, &z])
    }

    pub fn statement(&mut self, axes: (usize, usize)) -> String {
        let forms = match self.random.u8(..40) {
            0 => &OBSTACLES,
            1..4 => &CARRIED,
            4..7 => &REDUCTIONS,
            7..15 => &CONDITIONALS,
            15..20 => &LAST_VALUES,
            _ => &STORES,
        };
        self.statement_of(forms, axes)
    }
}
