//! The statements of a random kernel that touch its arrays.

use super::arrays::{Array, Freedom, Sharing, WORD};
use super::generator::{Kernel, SLOT};
use super::indices::{Index, MOST_N};
use crate::lds::effects::{Code, Effects, Variables};

const CONDITIONS: [&str; 5] = ["n & 1", "n > 4", "t & 1", "v & 4", "t < 32"];

fn reads(text: &str, variables: Variables) -> Code {
    Code::new(text, Effects::reading(variables))
}

fn updates(text: &str, variables: Variables) -> Code {
    Code::new(text, Effects { needs: variables, ..Effects::writing(variables) })
}

/// A loop whose `body` starts with a barrier, and writes.
fn in_rounds(head: &str, body: &str, variables: Variables) -> Code {
    let effects = Effects { orders: true, waits: true, needs: variables, ..Effects::writing(variables) };
    Code::new(&format!("{head} {{\nSYNC;\n{body}\n}}"), Effects { early: Default::default(), ..effects })
}

impl Kernel<'_> {
    /// Writes every cell that may be read.
    pub fn fill(&mut self, array: &Array) -> Code {
        let (Array { rows, columns, variables, .. }, element) = (array, array.ty.name);
        let put = |row, column, seed| format!("{} = make<{element}>(v + {seed});", array.at(row, column));
        let text = match (&array.sharing, self.random.u32(..6)) {
            (Sharing::Own { index, .. }, _) => {
                let text = index.around(&put(&index.row, &index.column, if index.trips > 1 { "k" } else { "1" }));
                return Code::new(&text, Effects { fills: *variables, ..Effects::default() });
            }
            (Sharing::ByColumn, _) => format!("if (y + z == 0) {}", put("0", "x", "1")),
            (_, 0..=2) if *rows > 1 => format!(
                "for (I i = y + z * height; i < {rows}; i += height * depth)\n\
                 for (I j = x; j < {columns}; j += width) {}",
                put("i", "j", "i * 77 + j")
            ),
            _ if array.flat().columns == rows * columns => format!(
                "for (I i = rank; i < {}; i += all) {} = make<{element}>(v + i);",
                rows * columns,
                array.flat().at("0", "i")
            ),
            _ => format!(
                "for (I i = rank; i < {}; i += all) {}",
                rows * columns,
                put(&format!("i / {columns}"), &format!("i % {columns}"), "i")
            ),
        };
        Code::new(&text, Effects { fills: *variables, ..Effects::writing(*variables) })
    }

    /// Reads all of an array by columns, or only a part, which leaves its accesses easier to follow.
    pub fn summary(&mut self, array: &Array) -> Code {
        let [rows, columns] = array.size();
        let (index, cell) = match &array.sharing {
            Sharing::Own { index, .. } => (index.clone(), array.at(&index.row, &index.column)),
            Sharing::ByColumn => (Index::new("0", "x", 1), array.at("0", "x")),
            Sharing::Free if self.one_in(3) => {
                let index = self.any(array);
                (index.clone(), array.at(&index.row, &index.column))
            }
            Sharing::Free => {
                let cell = array.at(&format!("i % {rows}"), &format!("i / {rows}"));
                return reads(
                    &format!("for (I i = rank; i < {}; i += all) v = mix(v, {cell});", rows * columns),
                    array.variables,
                );
            }
        };
        let is_own = matches!(array.sharing, Sharing::Own { .. });
        reads(&index.around(&format!("v = mix(v, {cell});")), if is_own { 0 } else { array.variables })
    }

    pub fn access(&mut self, array: &Array) -> Code {
        match &array.sharing {
            Sharing::Own { index, near_miss } => self.own_access(array, index.clone(), *near_miss),
            Sharing::ByColumn => self.column_access(array),
            Sharing::Free => {
                let (array, is_pointed) =
                    (if self.one_in(4) { array.flat() } else { array.clone() }, array.freedom > Freedom::Indexed);
                match self.random.u32(..if is_pointed { 26 } else { 14 }) {
                    _ if array.tail > 0 && self.one_in(3) => self.tail(&array.flat()),
                    _ if array.freedom == Freedom::Escaping && self.one_in(3) => self.escape(&array.flat()),
                    0 => self.tree(&array.flat()),
                    1 if array.rows > 1 && array.columns > 1 => self.wavefront(&array),
                    2 if ["U", "U64"].contains(&array.ty.name) => self.atomic(&array),
                    3 if array.ty.name == "Triple" => {
                        self.plain(&Array { ty: WORD, pattern: format!("{}.b", array.pattern), ..array })
                    }
                    14..=16 => match array.view(self.random) {
                        Some(view) => self.plain(&view),
                        None => self.plain(&array),
                    },
                    17 | 18 => self.copy(&array),
                    19..=21 => self.call(&array),
                    22 | 23 => self.two_arrays(&array.flat()),
                    24 | 25 => self.pointers(&array),
                    _ => self.plain(&array),
                }
            }
        }
    }

    /// Which instance of a function to call: one of this kernel's, or one that other kernels call too.
    fn tag(&mut self) -> u32 {
        if self.one_in(3) { self.random.u32(..2) } else { 2 + self.number }
    }

    fn exclusive(&mut self, array: &Array) -> Index {
        let index = self.block.index(self.random, array.size(), true);
        self.disguise(index)
    }

    /// An index at which threads may meet.
    fn any(&mut self, array: &Array) -> Index {
        let mut index = self.block.index(self.random, array.size(), false);
        match self.random.u32(..12) {
            0 => index.column = format!("(I)(v % {})", array.columns),
            1 => index.row = format!("(I)(in[1024 + t] % {})", array.rows),
            _ => {}
        }
        self.disguise(index)
    }

    /// Sometimes adds and subtracts a large number, so that a partial sum wraps.
    fn disguise(&mut self, mut index: Index) -> Index {
        if self.one_in(16) {
            index.column = format!("(I)((U)({}) + in[1025] - in[1025 + (n >> 8)])", index.column);
        }
        index
    }

    fn plain(&mut self, array: &Array) -> Code {
        let is_read = self.random.u32(..5) < 3;
        let index = if is_read { self.any(array) } else { self.exclusive(array) };
        let text = index.around(&self.touch(array, &index, is_read));
        if is_read { reads(&text, array.variables) } else { updates(&text, array.variables) }
    }

    fn touch(&mut self, array: &Array, index: &Index, is_read: bool) -> String {
        let (mut cell, element) = (array.at(&index.row, &index.column), array.ty.name);
        if self.one_in(16) && element.starts_with('U') && !cell.ends_with(".value") {
            cell = format!("*(volatile {element} *)&{cell}");
        }
        let seed = if index.trips > 1 { "v + k" } else { "v" };
        match is_read {
            true => format!("v = mix(v, {cell});"),
            false if self.one_in(2) => format!("{cell} = make<{element}>(mix(v, {cell}));"),
            false => format!("{cell} = make<{element}>({seed});"),
        }
    }

    fn atomic(&mut self, array: &Array) -> Code {
        let index = self.any(array);
        updates(&index.around(&format!("ADD({}, v);", array.at(&index.row, &index.column))), array.variables)
    }

    fn own_access(&mut self, array: &Array, mut index: Index, near_miss: bool) -> Code {
        let is_foreign = near_miss && self.one_in(2);
        let mut is_read = self.one_in(2);
        let mut changes = match self.random.u32(..3) {
            _ if !is_foreign => vec![],
            // Widths are even, so this neighbour exists.
            0 | 1 => vec![('x', "(x ^ 1)".to_owned()), ('t', "(t ^ 1)".to_owned())],
            _ => {
                is_read = true;
                self.pick(&["xyzt", "yt"]).chars().map(|id| (id, "0".to_owned())).collect()
            }
        };
        if index.trips > 1 && self.one_in(2) {
            changes.push(('k', format!("{} % {}", self.pick(&["1", "n", "v"]), index.trips)));
            index.trips = 1;
        }
        for (variable, value) in changes {
            [index.row, index.column] = [&index.row, &index.column].map(|text| text.replace(variable, &value));
        }
        let (cell, tag) = (array.at(&index.row, &index.column), self.tag());
        let statement = match self.random.u32(..6) {
            0 if array.freedom > Freedom::Indexed => format!("v += peek<{tag}>(&{cell}, 0);"),
            1 if array.freedom == Freedom::Escaping => format!("v += peek_weak(&{cell}, 0);"),
            2 if !is_read && array.ty == WORD => format!("v += ADD({cell}, 7);"),
            _ => self.touch(array, &index, is_read),
        };
        let code = Code::new(&index.around(&statement), Effects { needs: array.variables, ..Effects::default() });
        if is_foreign { Code::barrier().then(code).then(Code::barrier()) } else { code }
    }

    fn column_access(&mut self, array: &Array) -> Code {
        let index = Index::new("0", "x", 1);
        match self.random.u32(..4) {
            0 if array.ty == WORD => updates(&format!("ADD({}, v);", array.at("0", "x")), array.variables),
            1 => updates(&format!("if (y + z == 0) {}", self.touch(array, &index, false)), array.variables),
            _ => reads(&self.touch(array, &index, true), array.variables),
        }
    }

    /// A scan's sweep, whose stride doubles.
    fn tree(&mut self, array: &Array) -> Code {
        let (count, right, left) = (array.columns, array.at("0", "i"), array.at("0", "i - reach"));
        let body = format!(
            "I i = (t + 1) * 2 * reach - 1;\nif (i < {count}) {right} = make<{}>(mix(mix(v, {left}), {right}));",
            array.ty.name
        );
        let end = self.pick(&[4, 32, count.max(2)]);
        in_rounds(&format!("for (I reach = 1; reach < {end}; reach *= 2)"), &body, array.variables)
    }

    /// A sweep along antidiagonals.
    fn wavefront(&mut self, array: &Array) -> Code {
        let [cell, left, above] =
            [["t + 1", "j + 1"], ["t + 1", "j"], ["t", "j + 1"]].map(|[row, column]| array.at(row, column));
        let body = format!(
            "int j = front - (int)t;\nif (j >= 0 && j < {} && t < {}) {cell} = make<{}>(mix(mix(v, {left}), {above}));",
            array.columns - 1,
            array.rows - 1,
            array.ty.name
        );
        let fronts = (array.rows + array.columns).min(self.pick(&[12, 40]));
        in_rounds(&format!("for (int front = 0; front < {fronts}; front++)"), &body, array.variables)
    }

    /// Cells that exist only in launches with a large enough `n`.
    fn tail(&mut self, array: &Array) -> Code {
        let Array { ty, columns, tail, variables, .. } = array;
        let cell = |offset: &str| array.at("0", &format!("{columns} + {offset}"));
        let write = format!("for (I i = rank; i < n * {tail}; i += all) {} = make<{}>(v + i);", cell("i"), ty.name);
        let read = match self.one_in(2) {
            true => format!("if (n) v = mix(v, {});", cell(&format!("t * 8 % (n * {tail})"))),
            false => format!("if (n > 4) v = mix(v, {});", cell(&format!("t * 32 % {}", 5 * tail))),
        };
        updates(&write, *variables).then(reads(&read, *variables))
    }

    /// `memcpy` and its kin, on runs of cells.
    fn copy(&mut self, array: &Array) -> Code {
        let cells = self.pick(&[1, 2, 3, 4, 8, array.columns]).min(array.columns).min(256 / array.ty.size);
        let pattern = array.pattern.replace("COLUMN", &format!("(COLUMN * {cells})"));
        let (runs, bytes) = (Array { pattern, columns: array.columns / cells, ..array.clone() }, cells * array.ty.size);
        let (index, length) =
            (self.exclusive(&runs), if self.one_in(4) { format!("n * {bytes} / {MOST_N}") } else { bytes.to_string() });
        let (run, other) =
            (format!("&{}", runs.at(&index.row, &index.column)), self.other(array).map(|other| other.flat()));
        let (statement, source) = match (self.random.u32(..6), other) {
            (0, _) => (format!("__builtin_memset({run}, v, {length});"), 0),
            (1, _) if bytes > 1 => (format!("__builtin_memmove((char *){run} + 1, {run}, {bytes} - 1);"), 0),
            (2, _) => {
                let text =
                    format!("U8 held[{bytes}]; __builtin_memcpy(held, {run}, {bytes}); v = mix(v, held[v % {bytes}]);");
                return reads(&index.around(&text), array.variables);
            }
            (3 | 4, Some(other)) if other.columns >= cells => {
                let from = other.at("0", &format!("t * {cells} % {}", other.columns - cells + 1));
                let text = if cells == 1 {
                    format!("*{run} = {from};")
                } else {
                    format!("__builtin_memcpy({run}, &{from}, {length});")
                };
                (text, other.variables)
            }
            _ => (format!("__builtin_memcpy({run}, in + 1024 + t % 64, {length});"), 0),
        };
        Code::new(&index.around(&statement), updates("", array.variables).effects.or(Effects::reading(source)))
    }

    fn call(&mut self, array: &Array) -> Code {
        let (tag, start) = (self.tag(), array.row_start());
        let (is_read, function) =
            (self.one_in(2), self.pick(&["peek", "peek", "peek_deeper", "peek_back", "peek_exported"]));
        if self.one_in(3) {
            return self.plain(&array.through(format!("(*step<{tag}>({start}, COLUMN))")));
        }
        let index = if is_read { self.any(array) } else { self.exclusive(array) };
        let arguments = array.through(format!("{start}, COLUMN")).at(&index.row, &index.column);
        match is_read {
            true => reads(&index.around(&format!("v = mix(v, {function}<{tag}>({arguments}));")), array.variables),
            false => updates(&index.around(&format!("poke<{tag}>({arguments}, v);")), array.variables),
        }
    }

    /// Another array with cells of the same type.
    fn other(&mut self, array: &Array) -> Option<Array> {
        let fits = |other: &&Array| {
            other.ty == array.ty && other.variables != array.variables && matches!(other.sharing, Sharing::Free)
        };
        self.random.choice(Vec::from_iter(self.arrays.iter().filter(fits))).cloned()
    }

    /// A pointer to one of two arrays, or two that trade places.
    fn two_arrays(&mut self, array: &Array) -> Code {
        let Some(other) = self.other(array).map(|other| other.flat()) else { return self.pointers(array) };
        let (a, b, element) = (array.start(), other.start(), array.ty.name);
        let (columns, variables) = (array.columns.min(other.columns), array.variables | other.variables);
        let condition = self.pick(&CONDITIONS);
        let pattern = match self.random.u32(..4) {
            0 => {
                let head = "for (U left = n % 3 + 1; left--; held = from, from = to, to = held)";
                let body = format!("if (t < {columns}) to[t] = make<{element}>(mix(v, from[t * 8 % {columns}]));");
                let code = in_rounds(head, &body, variables);
                return Code::new(
                    &format!("{{ {element} *from = {a}, *to = {b}, *held;\n{}}}", code.text),
                    code.effects,
                );
            }
            1 => format!("either<{}>({condition}, {a}, {b})[COLUMN]", self.tag()),
            _ => format!("({condition} ? {a} : {b})[COLUMN]"),
        };
        self.plain(&Array { pattern, columns, variables, ..array.clone() })
    }

    /// Pointers that move, or are compared or subtracted.
    fn pointers(&mut self, array: &Array) -> Code {
        let (flat, index) = (array.flat(), self.any(array));
        let (start, count, cell) = (flat.start(), flat.columns, array.at(&index.row, &index.column));
        let (stride, other) =
            ((count / 8 + 1).next_power_of_two().min(count), flat.at("0", &format!("t * 3 % {count}")));
        let text = match self.random.u32(..5) {
            0 => format!(
                "for (auto p = {start} + t * 4 % {stride}; p < {start} + {}; p += {stride}) v = mix(v, *p);",
                count - stride
            ),
            1 => format!(
                "{{ auto p = {start} + t * 32 % {}; for (U left = n % {}; left--;) v = mix(v, *p++); }}",
                count.div_ceil(2),
                count / 2 + 1
            ),
            2 => index.around(&format!("v = mix(v, &{cell} {} &{other});", self.pick(&["<", ">=", "=="]))),
            3 => index.around(&format!("v = mix(v, (U)((char *)&{cell} - (char *){start}));")),
            _ => index.around(&format!("v = mix(v, *({} ? &{cell} : &{other}));", self.pick(&CONDITIONS))),
        };
        reads(&text, array.variables)
    }

    /// Lets the address go where it cannot be followed, and indexes what comes back.
    fn escape(&mut self, array: &Array) -> Code {
        let (start, element, size) = (array.start(), array.ty.name, array.ty.size);
        let mut before = Code::default();
        let pattern = match self.random.u32(..6) {
            0 => {
                let bytes = array.columns * size;
                return reads(&format!("v = mix(v, peek_weak({start}, t * 37 % {bytes}));"), array.variables);
            }
            1 => format!("(({element} *)leak({start}))[COLUMN]"),
            2 => format!("(*({element} *)((U64){start} + (U64)COLUMN * {size}))"),
            3 => format!("(({element} *)((U64){start} ^ n >> 8))[COLUMN]"),
            4 => {
                before.text = format!("global_slots[t] = {start};\n");
                format!("(({element} *)global_slots[t])[COLUMN]")
            }
            _ => {
                self.uses_slot = true;
                // The last barrier keeps the next store to the slot from these loads.
                let store = Code::new(&format!("if (t == 0) slot = {start};"), Effects::writing(SLOT));
                let access = self.plain(&array.through(format!("(({element} *)slot)[COLUMN]")));
                return store.then(Code::barrier()).then(access).then(Code::barrier());
            }
        };
        before.then(self.plain(&array.through(pattern)))
    }
}
