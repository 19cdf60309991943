//! The statements inside generated loops.
//!
//! In a form, `X` and `W` are written cells, `Y` and `Z` are read cells, and `@` and `#` are counters. The scalars
//! `s` and `t` are carried, `u` is private to an iteration, and `total`, `balance` and `single` are reductions.
//! `square`, `wide`, `narrow` and `tiny` are functions of the counters, and are read after the loops.
//! Most forms give another result if two instances that touch one cell change places.

use super::arrays::{FIRST_READ, Place};
use super::idiom::Idiom;
use super::kernel::{Kernel, mentions};
use super::nests::Axes;

pub struct Forms {
    /// For arrays of any type, in both languages.
    any: &'static [&'static str],
    /// For arrays of any type in C.
    c: &'static [&'static str],
    /// For arrays of integers, which only C has.
    integer: &'static [&'static str],
    real: &'static [&'static str],
}

const NONE: Forms = Forms { any: &[], c: &[], integer: &[], real: &[] };

const STORES: Forms = Forms {
    any: &["X = Y;", "X += Y;", "X = Y - Z;", "u = Y + Z; X -= u; W = u;"],
    c: &["{ scalar old = X; X = W; W = old + 1; }"],
    integer: &["X = X * 3u + Y + @;", "X = X * 5u + Y;", "X = Y * 7u + Z;", "X ^= Y >> 1; W = W * 3u + X;"],
    real: &["X = X * 0.75f + Y;", "X = (X + Y * Z) / 2;", "X = Y * 0.3f + @;", "X = sqrt(Y * Y + 1) - X / 2;"],
};

const CONDITIONALS: Forms = Forms {
    any: &[
        "if (Y < Z) X = Y;",
        "if (Y < X) X = Y;",
        "if (Y > Z) X -= Y; else W += Z;",
        "if (@ != #) X -= Y;",
        "if (@ + 2 < m) X = Y - X;",
        "if (@ == 0) X = Y; else X -= Z;",
        "if (Y < Z) continue; X += Y;",
        "if (Y < Z) u = Y; X += u;",
    ],
    c: &["X = Y < Z ? X + 1 : Z;", "if (@ & 1) X += Y;"],
    integer: &["if (Y & 3) X = X / (Y & 3) + 5; else W += 1;", "if (q) X += Y % (unsigned)q;"],
    // `fmax` may return either zero, and adding 0 makes them one.
    real: &["if (Y > 0) X = X / (1 + Y);", "X = fmax(X - 1, Y) + 0;"],
};

pub const CARRIED: Forms = Forms {
    any: &["X += t;", "X = s; s = Y;", "if (Y < s) s = Y; X = s;"],
    c: &["{ scalar old = t; t = s + Y; s = old; X = t; }"],
    integer: &["s = s * 3u + Y;", "s = s * 3u + Y; X = s;", "t += s; s ^= Y; X -= t;"],
    real: &["s = s * 0.5f + Y;", "s = s * 0.9f + Y; X = s;", "t = t * 0.5f + s; s = Y; X -= t;"],
};

pub const REDUCTIONS: Forms = Forms {
    any: &["s += Y;", "if (Y > s) s = Y;", "if (Y < Z) balance = @;", "if (Y < Z) balance += 1;"],
    c: &["total += Y < Z;"],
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
        "single += (Y & 255) * 0.37f;",
    ],
    real: &["s += Y * Z;", "single += Y;", "s *= 1 + Y / 64;"],
};

/// Conditional counts and running extrema. Among zeros, NaNs and ties, the order decides which one is kept.
pub const EXTREMA: Forms = Forms {
    any: &[
        "if (Y < Z) count += 1;",
        "if (Y != 0) count += 1; else balance -= 1;",
        "if (Y > Z) count += @; X += Y;",
        "if (Y < Z) count += 1; X = count;",
        "if (Y < low) low = Y;",
        "if (Y <= low) low = Y; X += Y;",
        "if (Y > high) high = Y; X -= Z;",
        "if (!(Y <= high)) high = Y;",
        "if (Y < low) low = Y; if (Y > high) high = Y;",
        "u = Y; if (u > high) best = @ * 64 + #; if (u > high) high = u;",
        "if (Y > X) X = Y;",
    ],
    c: &[
        "if (Y > Z) count++;",
        "low = low < Y ? low : Y;",
        "high = Y > high ? Y : high; X += Y;",
        "if (Y > high) { high = Y; best = @ * 64 + #; }",
        "if (Y <= low) { low = Y; best = @; } X -= Z;",
    ],
    integer: &["if (Y & 1) count += 2;", "if ((int)Y > best) best = Y; X += Z;", "high = max(high, Y); X += Y;"],
    real: &["peak = fmax(peak, Y + 0);", "if (Y * 0 <= low) low = Y * 0;", "if (Y * 0 > high) high = Y * 0;"],
};

/// On the scalars that a parallel loop lists in `reduction`.
const TEAM_REDUCTIONS: Forms = Forms {
    any: &["if (Y < Z) count += 1;", "count += @ - #; X += Y;"],
    integer: &["mask ^= Y;", "mask ^= Y + @; X -= Z;", "top = max(top, (unsigned)Y);", "count += Y & 15;"],
    ..NONE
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
        "wide += m; X += Y;",
    ],
    c: &[
        "wide = 100000000u * @ * #; X += Y;",
        "wide = (signed char)(@ * 7); X += Y;",
        "wide = (unsigned short)(# - @); X -= Y;",
        "narrow = @ * @ * 997 + #; X += narrow;",
        "narrow -= 9001; X += Y;",
        "tiny = @ * # + @; X += Y;",
        "tiny += 37; X += tiny;",
        "tiny = @ * @; wide = tiny; X += Y;",
    ],
    ..NONE
};

/// One step of a product's sum.
pub const PRODUCTS: Forms = Forms {
    integer: &["X += 1u * Y * Z;", "X -= 1u * Y * Z;", "X = X * 3u + 1u * Y * Z;", "if (Y + Z < X) X = Y + Z;"],
    real: &["X += Y * Z;", "X -= Y * Z;", "X += 0.3f * Y * Z;"],
    ..NONE
};

/// Statements that forbid most changes.
const OBSTACLES: Forms = Forms {
    any: &["if (Y == Z) break;"],
    c: &["if (*limit > 2) --*limit;", "X += *limit;", "keep_integer(@ * 64 + #);"],
    integer: &["X += s & 1 ? Y : Z; s = X;"],
    ..NONE
};

/// A variable that any statement may use.
pub struct Scalar {
    pub name: &'static str,
    /// Its type in C. `scalar` is that of the elements of `a`.
    pub kind: &'static str,
}

pub static SCALARS: [Scalar; 24] = {
    const fn scalar(kind: &'static str, name: &'static str) -> Scalar {
        Scalar { name, kind }
    }
    [
        scalar("scalar", "s"),
        scalar("scalar", "t"),
        scalar("scalar", "u"),
        scalar("scalar", "low"),
        scalar("scalar", "high"),
        scalar("scalar", "peak"),
        scalar("scalar", "factor"),
        scalar("float", "single"),
        scalar("unsigned", "total"),
        scalar("unsigned", "position"),
        scalar("unsigned", "mask"),
        scalar("unsigned", "top"),
        scalar("int", "balance"),
        scalar("int", "count"),
        scalar("int", "best"),
        scalar("int", "divisor"),
        scalar("int", "square"),
        scalar("long long", "wide"),
        scalar("unsigned short", "narrow"),
        scalar("signed char", "tiny"),
        scalar("int", "i"),
        scalar("int", "j"),
        scalar("int", "k"),
        scalar("int", "l"),
    ]
};

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    X,
    W,
    Y,
    Z,
}

impl Kernel {
    /// A value that a statement reads: mostly `cell`.
    pub fn operand(&mut self, cell: impl FnOnce(&mut Self) -> String) -> String {
        self.guarded_operand(|this| this.padded_operand(cell))
    }

    /// One of `forms`, with a `cell` for each operand that it has.
    fn fill(&mut self, forms: &Forms, mut cell: impl FnMut(&mut Self, Operand) -> String) -> String {
        let c = if self.is_c() { forms.c } else { &[] };
        let form = self.pick(&[forms.any, c, if self.is_real { forms.real } else { forms.integer }].concat());
        for word in form.split(|letter: char| !letter.is_alphabetic()) {
            if let Some(scalar) = SCALARS.iter().find(|scalar| scalar.name == word)
                && (word.len() > 1 || !form.contains('X') || self.chance(25))
            {
                self.live_out.insert(scalar.name);
            }
        }
        let mut text = form.replace('@', self.any_counter()).replace('#', self.any_counter());
        for (letter, operand) in [('X', Operand::X), ('W', Operand::W), ('Y', Operand::Y), ('Z', Operand::Z)] {
            if form.contains(letter) {
                let is_read = matches!(operand, Operand::Y | Operand::Z);
                let value = if is_read { self.operand(|this| cell(this, operand)) } else { cell(self, operand) };
                text = text.replace(letter, &value);
            }
        }
        text + "\n"
    }

    /// One of `forms`, with the idioms that go around a statement.
    pub fn assignment(&mut self, forms: &Forms, mut cell: impl FnMut(&mut Self, Operand) -> String) -> String {
        self.in_domain(|this| {
            this.on_local(|this, local| {
                this.padded_statement(|this| {
                    this.fill(forms, |this, operand| match &local {
                        Some(element) if operand == Operand::X => element.clone(),
                        _ => cell(this, operand),
                    })
                })
            })
        })
    }

    /// Mostly a cell that moves with both loops of `axes`, so that writing it leaves the loops free.
    fn cell_in(&mut self, array: usize, axes: Axes) -> String {
        let last = self.loops.len() - 1;
        let (mut row, mut column) = (axes.0.min(last), axes.1.min(last));
        if self.flaw(15) {
            (row, column) = (self.any_depth(), self.any_depth());
        }
        if self.flaw(3) {
            return self.cell(array, Place::new("0", "1"));
        }
        let has_row = row != column || self.chance(15);
        self.cell_along(array, has_row.then_some(row), column)
    }

    /// Cells whose row and column mostly follow `axes`.
    fn cells_on(&mut self, axes: Axes) -> impl FnMut(&mut Self, Operand) -> String + use<> {
        let written = self.random.usize(..FIRST_READ);
        move |this, operand| match operand {
            Operand::X => this.cell_in(written, axes),
            Operand::W => this.cell_in(1 - written, axes),
            Operand::Y | Operand::Z => {
                let array = this.pick(&[0, 1, 2, 2, 3, 3]);
                let is_transposed = array >= FIRST_READ && this.chance(20);
                this.cell_in(array, if is_transposed { (axes.1, axes.0) } else { axes })
            }
        }
    }

    pub fn statement_of(&mut self, forms: &Forms, axes: Axes) -> String {
        let cells = self.cells_on(axes);
        self.assignment(forms, cells)
    }

    /// A store with no condition of its own around it.
    pub fn lone_store(&mut self) -> String {
        let axes = self.axes(self.loops.len());
        let cells = self.cells_on(axes);
        self.padded_statement(|this| this.fill(&STORES, cells))
    }

    /// Perhaps the reductions that one of the kernel's idioms calls for.
    pub fn idiomatic_reductions(&mut self, percent: u32) -> Option<&'static Forms> {
        if self.writes(Idiom::Extrema, percent) {
            Some(&EXTREMA)
        } else {
            (self.team.is_some() && self.chance(percent)).then_some(&TEAM_REDUCTIONS)
        }
    }

    pub fn statement(&mut self, axes: Axes) -> String {
        // A walk that is cut short would not get back to the top of its column.
        let may_break = self.team.is_none() && self.walks.is_empty();
        let usual = match self.random.u8(..40) {
            0 if may_break => &OBSTACLES,
            1..4 if self.flaw(100) => &CARRIED,
            4..7 => &REDUCTIONS,
            7..15 => &CONDITIONALS,
            15..20 => &LAST_VALUES,
            _ => &STORES,
        };
        let forms = self.idiomatic_reductions(35).unwrap_or(usual);
        self.statement_of(forms, axes)
    }

    /// The scalars that a kernel with this body declares, each with its first value.
    pub fn declared_scalars(&self, body: &str) -> impl Iterator<Item = (&'static Scalar, usize)> {
        let scalars = SCALARS.iter().zip(1..);
        scalars.filter(move |(scalar, _)| mentions(body, scalar.name) || self.live_out.contains(scalar.name))
    }

    /// The scalars that are read after the nests, each with whether it is a floating-point number.
    pub fn kept_scalars(&self) -> impl Iterator<Item = (&'static str, bool)> {
        let kept = SCALARS.iter().filter(|scalar| self.live_out.contains(scalar.name));
        kept.map(|scalar| (scalar.name, scalar.kind == "float" || scalar.kind == "scalar" && self.is_real))
    }
}
