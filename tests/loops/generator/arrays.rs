//! The arrays of a kernel, and their cells. Most statements write `a` and `b`, and only read `c` and `d`.

use super::idiom::Idiom;
use super::kernel::{Kernel, factor};

const INTEGERS: [(&str, usize); 5] =
    [("unsigned", 4), ("unsigned", 4), ("unsigned char", 1), ("unsigned short", 2), ("unsigned long long", 8)];
const REALS: [(&str, usize); 2] = [("float", 4), ("double", 8)];
pub const NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// The arrays before this one are the ones that are mostly written.
pub const FIRST_READ: usize = 2;

/// How an array is declared and indexed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Storage {
    #[default]
    Flat,
    FlatWithFixedRows,
    VariableLength,
    Fixed,
    /// Flat, with its base loaded from a struct at each access.
    Loaded,
    /// An array of structs.
    Records,
    /// A member of one struct that has all four arrays.
    Field,
    /// `T **`.
    Table,
    /// `T ***`.
    Cube,
    /// Rows with a begin and an end, as in `vector<vector<T>>`.
    Spans,
    /// Rows with a begin and a length, as in `Vec<Vec<T>>`.
    Slices,
    // The rest are Fortran's.
    ExplicitShape,
    AssumedShape,
    Pointer,
    Allocatable,
}

impl Storage {
    /// The driver's name for how it lies in memory.
    pub fn layout(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Field => "field",
            Self::Table => "table",
            Self::Cube => "cube",
            Self::Spans => "spans",
            Self::Slices => "slices",
            _ => "flat",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Array {
    pub element: &'static str,
    pub bytes: usize,
    pub storage: Storage,
    /// Whether a subscript beyond the length of its row ends the call.
    pub is_checked: bool,
    /// In Fortran, the lower bound of each dimension.
    pub lower: i32,
}

/// The subscripts of a cell.
#[derive(Clone)]
pub struct Place {
    /// A counter below 4.
    pub plane: Option<&'static str>,
    pub row: String,
    pub column: String,
}

impl Place {
    pub fn new(row: &str, column: &str) -> Self {
        Self { plane: None, row: row.into(), column: column.into() }
    }

    fn row_among_planes(&self) -> String {
        self.plane.map_or_else(|| self.row.clone(), |plane| format!("{plane} * h + {}", self.row))
    }
}

fn offset(row: &str, pitch: &str, column: &str) -> String {
    if row == "0" { column.into() } else { format!("{} * {pitch} + {column}", factor(row)) }
}

fn plus(value: &str, amount: i32) -> String {
    match amount {
        0 => value.into(),
        ..0 => format!("{value} - {}", -amount),
        _ => format!("{value} + {amount}"),
    }
}

impl Kernel {
    /// Mostly the same choice four times.
    fn four_of<T: Copy>(&mut self, choices: &[T], percent_mixed: u32) -> [T; 4] {
        let (usual, mixed) = (self.pick(choices), self.chance(percent_mixed));
        [(); 4].map(|()| if mixed { self.pick(choices) } else { usual })
    }

    pub fn choose_arrays(&mut self) {
        use Storage::*;
        let mut choices = Vec::new();
        if self.wants(Idiom::Rows) {
            choices.extend([Table, Table, Table, Cube, Spans, Slices]);
        }
        if self.wants(Idiom::Structs) {
            choices.extend([Loaded, Loaded, Records, Records, Field, Field]);
        }
        if self.is_c() {
            let is_special = !choices.is_empty();
            if self.batches.ranks > 0 {
                choices.extend([Flat, Flat, VariableLength]);
            } else if is_special || self.wants(Idiom::Walks) {
                choices.extend([Flat, Flat]);
            } else {
                choices.extend([Flat, Flat, FlatWithFixedRows, VariableLength, VariableLength, Fixed]);
            }
        } else if self.batches.ranks > 0 {
            choices.push(ExplicitShape);
        } else {
            choices.extend([ExplicitShape, ExplicitShape, AssumedShape, AssumedShape, Pointer, Allocatable]);
        }
        let storages = self.four_of(&choices, 30);
        let elements = self.four_of(if self.is_real { &REALS } else { &INTEGERS }, 25);
        let lowers = self.four_of(&[1, 1, 0, 0, -2, 5], 25);
        // A failed check could not leave a parallel region.
        let is_checked = self.chance(50) && !self.wants(Idiom::Openmp);
        self.arrays = [0, 1, 2, 3].map(|array| {
            let (element, bytes) = elements[array];
            Array { element, bytes, storage: storages[array], is_checked, lower: lowers[array] }
        });
        if storages.contains(&VariableLength) {
            self.contract.takes_negatives = false;
            self.contract.takes_empty_batches = self.batches.ranks == 0;
        }
        if storages.contains(&Allocatable) {
            // Each call copies the whole array.
            self.limit_sizes(18);
        }
    }

    /// The counter at `depth`, moved by up to two.
    pub fn near(&mut self, depth: usize) -> String {
        if let Some(subscript) = self.across_border(depth, 70) {
            return subscript;
        }
        let moves: &[i32] = if self.loops[depth].positive { &[-1, -1, 0, 1, 1] } else { &[0, 1, 1, 2] };
        let amount = self.pick(moves);
        plus(self.loops[depth].counter, amount)
    }

    /// Mostly the counter at `depth` itself.
    fn subscript(&mut self, array: usize, depth: usize, is_column: bool) -> String {
        let is_read = array >= FIRST_READ;
        if self.writes(Idiom::Gathers, if is_read { 20 } else { 5 }) {
            return self.scattered(depth);
        }
        if let Some(subscript) = self.across_border(depth, if is_read { 30 } else { 6 }) {
            return subscript;
        }
        let counter = self.loops[depth].counter;
        // A size in a struct may shrink while the loop runs.
        let below = self.loops[depth].below.clone().filter(|_| self.sizes_from.is_empty());
        if !self.flaw(20) {
            return counter.into();
        }
        match (self.random.u8(..8), below) {
            (0..5, _) => self.near(depth),
            (5, Some(end)) => format!("{end} - 1 - {counter}"),
            (6, _) if is_column => format!("2 * {counter}"),
            (7, _) if is_column => format!("{counter} + {}", self.any_counter()),
            _ => counter.into(),
        }
    }

    /// The low bits of a byte that `counter`, and perhaps another counter, picks from `keys`.
    pub fn key(&mut self, counter: &str, mask: u8) -> String {
        let at = if self.chance(30) { format!("{} * 64 + {counter}", self.any_counter()) } else { counter.into() };
        if self.is_c() { format!("(keys[{at}] & {mask})") } else { format!("iand(int(keys({at})), {mask})") }
    }

    /// A subscript below 16 that is no affine function of the counter at `depth`.
    fn scattered(&mut self, depth: usize) -> String {
        let counter = self.loops[depth].counter;
        match self.random.u8(..6) {
            0 => {
                let product = format!("{counter} * {}", self.any_counter());
                self.remainder(&product, "13")
            }
            1 | 2 if !self.is_real => {
                let (array, row) = (self.pick(&[0, 2, 3, 3]), self.any_counter());
                format!("(int)({} & 15)", self.cell(array, Place::new(row, counter)))
            }
            _ => self.key(counter, 15),
        }
    }

    /// A cell whose subscripts follow the counters at these depths. Without a row it is in a vector.
    pub fn cell_along(&mut self, array: usize, row: Option<usize>, column: usize) -> String {
        if self.arrays[array].storage == Storage::Flat && self.writes(Idiom::Gathers, 12) {
            // A lookup table, or the bins of a histogram.
            let (row, column) = (self.loops[row.unwrap_or(column)].counter, self.loops[column].counter);
            return self.cell(array, Place::new("0", &format!("keys[{row} * p + {column}]")));
        }
        let is_plane = |&depth: &usize| self.loops[depth].short && Some(depth) != row && depth != column;
        let plane = (0..self.loops.len()).find(is_plane).map(|depth| self.loops[depth].counter);
        let has_planes = self.arrays[array].storage == Storage::Cube || self.chance(40);
        let place = Place {
            plane: plane.filter(|_| has_planes && row.is_some() && self.is_c() && self.batches.ranks == 0),
            row: row.map_or_else(|| "0".into(), |depth| self.subscript(array, depth, false)),
            column: self.subscript(array, column, true),
        };
        self.cell(array, place)
    }

    /// A cell that follows the two innermost loops, or the only one.
    pub fn cell_here(&mut self, array: usize) -> String {
        let last = self.loops.len() - 1;
        self.cell_along(array, last.checked_sub(1), last)
    }

    pub fn cell(&mut self, array: usize, mut place: Place) -> String {
        if let Some(cell) = self.walked_cell(array) {
            return cell;
        }
        if array < FIRST_READ {
            place = self.owned(place);
        } else if let Some(shift) = self.shift.clone().filter(|_| self.chance(60)) {
            let moved = if self.chance(50) { &mut place.row } else { &mut place.column };
            *moved = format!("{moved} + {shift}");
        }
        self.access(array, &place)
    }

    fn pitch(&self) -> String {
        format!("{}p", self.sizes_from)
    }

    pub fn flat_offset(&mut self, place: &Place) -> String {
        offset(&self.batched_row(&place.row_among_planes()), &self.pitch(), &place.column)
    }

    fn access(&mut self, array: usize, place: &Place) -> String {
        use Storage::*;
        let (name, Array { element, storage, is_checked, lower, .. }) = (NAMES[array], self.arrays[array]);
        let Place { plane, column, .. } = place;
        let row = place.row_among_planes();
        self.used.extend(match storage {
            Loaded | Records | Field => Some(Idiom::Structs),
            Table | Cube | Spans | Slices => Some(Idiom::Rows),
            _ => None,
        });
        match storage {
            Flat => format!("{name}[{}]", self.flat_offset(place)),
            FlatWithFixedRows => format!("{name}[{}]", offset(&row, "50", column)),
            VariableLength => {
                let batches: String = self.batch_subscripts().iter().map(|at| format!("[{at}]")).collect();
                format!("{name}{batches}[{row}][{column}]")
            }
            Fixed | Table => format!("{name}[{row}][{column}]"),
            Loaded => format!("(({element} *)shape->bases[{array}])[{}]", self.flat_offset(place)),
            Records => {
                format!("{name}[{}].{}", offset(&row, &self.pitch(), column), self.pick(&["x", "x", "x", "y", "z"]))
            }
            Field => format!("grid->{name}[{row}][{column}]"),
            Cube => format!("{name}[{}][{}][{column}]", plane.unwrap_or("0"), place.row),
            Spans if is_checked => format!("span_at({name}[{row}], {column})"),
            Slices if is_checked => format!("slice_at({name}[{row}], {column})"),
            Spans | Slices => format!("{name}[{row}].begin[{column}]"),
            ExplicitShape | AssumedShape | Pointer | Allocatable => {
                let batches: String = self.batch_subscripts().iter().rev().map(|at| format!(", {at}")).collect();
                format!("{name}({}, {}{batches})", plus(column, lower), plus(&row, lower))
            }
        }
    }

    /// A size that an array knows itself, if one does.
    pub fn own_size(&mut self) -> Option<String> {
        let array = self.random.usize(..4);
        let name = NAMES[array];
        let row = if self.loops.is_empty() || self.chance(30) { "0" } else { self.any_counter() };
        let row = if self.chance(15) { format!("{row} + (keys[0] & 1)") } else { row.into() };
        match self.arrays[array].storage {
            Storage::Spans => Some(format!("span_length({name}[{row}])")),
            Storage::Slices => Some(format!("{name}[{row}].length")),
            Storage::AssumedShape | Storage::Pointer | Storage::Allocatable => {
                self.contract.takes_null = false;
                Some(format!("(size({name}, 2) - 16)"))
            }
            _ => None,
        }
    }

    /// Now and then, a statement that exchanges two rows of a table, as pivoting does.
    pub fn row_swap(&mut self) -> String {
        let array = self.random.usize(..4);
        let Array { element, storage, .. } = self.arrays[array];
        if storage != Storage::Table || self.team.is_some() || !self.flaw(12) {
            return String::new();
        }
        let (name, row) = (NAMES[array], self.any_counter());
        let other = if self.chance(50) { format!("{row} + 1") } else { self.key(row, 3) };
        let (first, second) = (format!("{name}[{row}]"), format!("{name}[other]"));
        let swap = |first: &str| {
            format!("{{ int other = {other}; {element} *old = {first}; {first} = {second}; {second} = old; }}")
        };
        if self.chance(60) {
            return swap(&first) + "\n";
        }
        // It asks whether a row has moved.
        self.live_out.insert("position");
        format!("{{ {element} *was = {first}; {} if ({first} != was) position++; }}\n", swap(&format!("{name}[0]")))
    }

    /// Statements that bring the number of arrays to between 17 and 40. A kernel has them once.
    pub fn further_arrays(&mut self) -> String {
        if self.used.contains(&Idiom::Arrays) || self.is_threaded() || !self.writes(Idiom::Arrays, 100) {
            return String::new();
        }
        self.limit_sizes(9);
        let (count, are_fields) = (self.random.usize(17..=38), self.may(Idiom::Structs, 50) || self.chance(15));
        let each = |line: fn(usize) -> String| (0..count).map(line).collect::<String>();
        self.declarations += &if are_fields {
            format!("struct {{ {}}} *more = shape->more[0];\n", each(|number| format!("scalar x{number}[32][32]; ")))
        } else {
            each(|number| format!("scalar *x{number} = shape->more[{number}];\n"))
        };
        let (row, column) = self.axes(self.loops.len());
        let (mut text, mut first) = (String::new(), 0);
        while first < count {
            let end = count.min(first + self.random.usize(4..=12));
            // The last operand may be what another statement writes.
            let numbers = (first..end).chain([self.random.usize(..count)]);
            let cells = numbers.map(|number| {
                let [row, column] = [row, column]
                    .map(|depth| plus(self.loops[depth].counter, i32::from(number != first && self.chance(10))));
                if are_fields {
                    format!("more->x{number}[{row}][{column}]")
                } else {
                    format!("x{number}[{} * p + {column}]", factor(&row))
                }
            });
            let cells: Vec<_> = cells.collect();
            text += &format!("{} -= {};\n", cells[0], cells[1..].join(" + "));
            first = end;
        }
        text
    }
}
