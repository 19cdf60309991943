//! Loop headers: their bounds, directions, steps and counter types.

use super::idiom::Idiom;
use super::kernel::{Kernel, block, factor};

pub const COUNTERS: [&str; 4] = ["i", "j", "k", "l"];
pub const DEEPEST: usize = COUNTERS.len();
const SIZES: [&str; 3] = ["n", "m", "q"];
const PLANES: usize = 4;

/// A loop: its header, and what its body may rely on.
#[derive(Clone)]
pub struct Loop {
    pub header: String,
    pub counter: &'static str,
    pub is_unsigned: bool,
    /// Whether it repeats a stencil, whose subscripts do not use the counter.
    pub is_time: bool,
    /// Whether the counter is at least 1.
    pub positive: bool,
    /// The size that the counter is below.
    pub below: Option<String>,
    /// Whether the counter is below [`PLANES`].
    pub short: bool,
    /// The trip count, if the counter takes each value from 0 up to it.
    pub trips: Option<String>,
}

/// The values that a counter takes, before the choice of a direction, a step and a type.
#[derive(Clone, Copy)]
pub enum Range {
    /// From 0, or now and then from 1, up to the size with this index.
    Whole(usize),
    /// From 1 up to the size with this index.
    Interior(usize),
    /// On one side of an outer counter, or in a band along it.
    Triangular,
    /// A few values, or none.
    Short,
}

/// A loop over blocks of one size's values, as in code that was tiled by hand.
#[derive(Clone)]
pub struct Tile {
    counter: String,
    length: usize,
    is_used: bool,
}

/// The counter runs from `first` while it is below both `end` and `limit`.
struct Bounds {
    first: String,
    end: String,
    limit: Option<String>,
}

impl Kernel {
    pub fn any_range(&mut self) -> Range {
        let size = self.random.usize(..3);
        if self.flaw(40) {
            self.pick(&[Range::Short, Range::Triangular, Range::Triangular, Range::Interior(size)])
        } else {
            Range::Whole(size)
        }
    }

    /// Mostly `usual`.
    pub fn range_like(&mut self, usual: Range) -> Range {
        if self.flaw(25) { self.any_range() } else { usual }
    }

    pub fn size(&self, index: usize) -> String {
        format!("{}{}", self.sizes_from, SIZES[index])
    }

    pub fn any_size(&mut self) -> String {
        let index = self.random.usize(..SIZES.len());
        self.size(index)
    }

    fn bounds(&mut self, range: Range) -> Bounds {
        let (first, end) = match range {
            Range::Whole(size) => {
                let own = if self.chance(30) { self.own_size() } else { None };
                (if self.chance(8) { "1" } else { "0" }.into(), own.unwrap_or_else(|| self.size(size)))
            }
            Range::Interior(size) => ("1".into(), self.size(size)),
            Range::Short => {
                let ends = if self.flaw(50) { ["0", "1", "2"] } else { ["3", "3", "4"] };
                (self.pick(&["0", "0", "1"]).into(), self.pick(&ends).into())
            }
            Range::Triangular if self.loops.is_empty() => ("0".into(), self.any_size()),
            Range::Triangular => {
                let (outer, size) = (self.any_counter(), self.any_size());
                let forms = [("0", "^"), ("0", "^ + 1"), ("^", "$"), ("^ + 1", "$"), ("0", "^"), ("^", "^ + 3")];
                let (first, end) = self.pick(&forms);
                (first.replace('^', outer), end.replace('^', outer).replace('$', &size))
            }
        };
        Bounds { first, end, limit: None }
    }

    /// Keeps the loop in its tile, or now and then cuts off one end or both.
    fn narrow(&mut self, range: Range, bounds: &mut Bounds) {
        if let Range::Whole(size) | Range::Interior(size) = range
            && let Some(Tile { counter, length, is_used }) = &mut self.tiles[size]
        {
            *is_used = true;
            bounds.first = if bounds.first == "0" { counter.clone() } else { format!("max({counter}, 1)") };
            bounds.limit = Some(format!("{counter} + {length}"));
            self.used.insert(Idiom::Bounds);
        } else if self.writes(Idiom::Bounds, 40) {
            let width = self.pick(&["2", "3", "reach"]);
            let (low, high) = if self.loops.is_empty() || self.chance(35) {
                (format!("{} - 6", self.any_size()), if self.chance(70) { self.any_size() } else { "7".into() })
            } else {
                let outer = self.any_counter();
                let outer = self.signed(outer);
                (format!("{outer} - {width}"), format!("{outer} + {width} + 1"))
            };
            let (cuts_low, cuts_high) = self.pick(&[(false, true), (false, true), (true, false), (true, true)]);
            if cuts_low {
                bounds.first = format!("max({}, {low})", self.signed(&bounds.first));
            }
            bounds.limit = cuts_high.then_some(high);
        }
    }

    /// A nest, perhaps inside loops over tiles.
    pub fn in_tiles(&mut self, nest: impl FnOnce(&mut Self) -> String) -> String {
        if !self.may(Idiom::Bounds, 30) {
            return nest(self);
        }
        // A loop that is not tiled runs once for each tile.
        self.limit_sizes(18);
        self.tiles = [0, 1, 2].map(|size| {
            let tile = Tile { counter: format!("tile{size}"), length: self.pick(&[3, 4, 4, 8]), is_used: false };
            self.chance(if size < 2 { 80 } else { 30 }).then_some(tile)
        });
        let mut text = nest(self);
        for size in (0..SIZES.len()).rev() {
            if let Some(Tile { counter, length, is_used: true }) = self.tiles[size].take() {
                let end = self.size(size);
                let header = if self.is_c() {
                    format!("for (int {counter} = 0; {counter} < {end}; {counter} += {length})")
                } else {
                    format!("do {counter} = 0, {end} - 1, {length}")
                };
                text = block(&header, &text);
            }
        }
        text
    }

    /// The header of a loop from 0 up to `end`.
    pub fn counted_loop(&self, kind: &str, counter: &str, end: &str) -> String {
        if self.is_c() {
            format!("for ({kind} {counter} = 0; {counter} < {end}; {counter}++)")
        } else {
            format!("do {counter} = 0, {end} - 1")
        }
    }

    /// What is known of a loop within `bounds`. It has no header yet.
    fn loop_within(&self, Bounds { first, end, .. }: &Bounds) -> Loop {
        Loop {
            header: String::new(),
            counter: COUNTERS[self.loops.len()],
            is_unsigned: false,
            is_time: false,
            positive: first == "1" || first.ends_with("+ 1"),
            short: end.parse().is_ok_and(|end: usize| end <= PLANES),
            below: (0..SIZES.len()).map(|size| self.size(size)).find(|size| size == end),
            trips: None,
        }
    }

    /// A loop in the form that OpenMP requires, whose bounds depend on no counter.
    pub fn canonical_loop(&mut self, range: Range) -> Loop {
        let bounds = match range {
            Range::Whole(size) => Bounds { first: "0".into(), end: self.size(size), limit: None },
            _ => self.bounds(range),
        };
        let level = self.loop_within(&bounds);
        let is_unsigned = self.counter_type.starts_with("unsigned");
        self.contract.takes_negatives &= !is_unsigned;
        let step = if self.chance(10) { " += 2" } else { "++" };
        let (kind, counter, Bounds { first, end, .. }) = (self.counter_type, level.counter, bounds);
        Loop {
            header: format!("for ({kind} {counter} = {first}; {counter} < {end}; {counter}{step})"),
            is_unsigned,
            ..level
        }
    }

    /// A loop that fits inside the current ones.
    pub fn new_loop(&mut self, range: Range) -> Loop {
        let mut bounds = self.bounds(range);
        let level = self.loop_within(&bounds);
        self.narrow(range, &mut bounds);
        if self.is_c() { self.for_loop(level, &bounds) } else { self.do_loop(level, &bounds) }
    }

    fn do_loop(&mut self, level: Loop, Bounds { first, end, limit }: &Bounds) -> Loop {
        let last = limit.as_ref().map_or_else(|| format!("{end} - 1"), |limit| format!("min({end}, {limit}) - 1"));
        let control = match self.random.u8(..16) {
            0..3 => format!("{last}, {first}, -1"),
            3 => format!("{last}, {first}, -2"),
            4 => format!("{first}, {last}, 2"),
            _ => format!("{first}, {last}"),
        };
        if self.chance(5) {
            self.live_out.insert(level.counter);
        }
        Loop { header: format!("do {} = {control}", level.counter), ..level }
    }

    fn for_loop(&mut self, level: Loop, Bounds { first, end, limit }: &Bounds) -> Loop {
        let mut declared =
            if self.chance(8) { self.pick(&["int", "long", "unsigned", "short"]) } else { self.counter_type };
        let counts_down = self.writes(Idiom::Countdowns, 60);
        if level.short && self.chance(20) && !counts_down {
            declared = "unsigned char";
        } else if self.chance(5) && !counts_down {
            declared = "";
            self.live_out.insert(level.counter);
        }
        let is_unsigned = declared.starts_with("unsigned");
        self.contract.takes_negatives &= !is_unsigned;

        // A size in a struct may shrink while the loop runs, and so pass a counter that waits to meet it.
        let is_exact = first == "0" && self.sizes_from.is_empty();
        let form = match self.random.u8(..24) {
            0..8 if counts_down && is_exact => self.pick(&["@ = END; @--;", "left = END, @ = 0; left--; @++"]),
            // As Rust's `chunks` counts. The last chunk is short if `q` is odd.
            8..20 if counts_down && is_exact && is_unsigned => {
                "left = max((SIGNED_END) * (p + 2) - (q & 1), 0), @ = 0; left != 0; left -= chunk(p + 2, left), @++"
            }
            _ if counts_down && first == "0" => "left = END, @ = 0; left > 0; left--, @++",
            _ if counts_down && is_unsigned => "left = max(SIGNED_END - SIGNED_FIRST, 0), @ = FIRST; left; left--, @++",
            _ if counts_down => "left = SIGNED_END - SIGNED_FIRST, @ = FIRST; left > 0; left--, @++",
            0..12 if limit.is_some() => {
                self.pick(&["@ = FIRST; @ < OWN && @ < LIMIT; @++", "@ = FIRST; (@ < LIMIT) & (@ < OWN); @++"])
            }
            0..3 if !is_unsigned => "@ = SIGNED_END - 1; @ >= SIGNED_FIRST; @--",
            3 if !is_unsigned => "@ = SIGNED_END - 1; @ >= SIGNED_FIRST; @ -= 2",
            0..4 => "@ = END; @-- > FIRST;",
            4 => "@ = FIRST; @ < END; @ += 2",
            5 => "@ = FIRST; @ < END; @ += 3",
            6 if !is_unsigned => "@ = FIRST; @ <= SIGNED_END - 1; @++",
            7 if is_exact && !end.contains("length") => "@ = FIRST; @ != END; @++",
            8 if !is_unsigned && self.writes(Idiom::Bounds, 50) => "@ = FIRST; @ < min(SIGNED_END, 30 - @); @++",
            _ => "@ = FIRST; @ < END; @++",
        };
        // These would never meet a bound below 0.
        self.contract.takes_negatives &= !["@ != END", "; @--;", "; left--;"].iter().any(|test| form.contains(test));

        // A signed counter that passes -1 must not be compared with an unsigned bound.
        let signed_end = if end.contains("length") { format!("(int){end}") } else { self.signed(end) };
        let least = limit.as_ref().map(|limit| format!("min({signed_end}, {limit})"));
        let control = form
            .replace('@', level.counter)
            .replace("SIGNED_FIRST", &factor(&self.signed(first)))
            .replace("SIGNED_END", least.as_ref().unwrap_or(&signed_end))
            .replace("FIRST", first)
            .replace("END", least.as_ref().unwrap_or(end))
            .replace("OWN", end)
            .replace("LIMIT", limit.as_deref().unwrap_or_default());
        let takes_each =
            first == "0" && limit.is_none() && !["= 2", "= 3", "min("].iter().any(|part| form.contains(part));
        Loop {
            header: format!("for ({})", format!("{declared} {control}").trim_start()),
            is_unsigned,
            trips: (takes_each && !end.contains("length")).then_some(signed_end),
            ..level
        }
    }
}
