//! A generated function: its arrays, its loop headers and its subscripts.
//!
//! No kernel has undefined behaviour. Counters stay in `0..=45` and subscripts are never negative, whatever their
//! type. The driver leaves room for 4 planes of 48 rows of 64 elements.

use fastrand::Rng;

const INTEGERS: [(&str, usize); 5] =
    [("unsigned", 4), ("unsigned", 4), ("unsigned char", 1), ("unsigned short", 2), ("unsigned long", 8)];
const REALS: [(&str, usize); 2] = [("float", 4), ("double", 8)];
const ARRAYS: [char; 4] = ['a', 'b', 'c', 'd'];
const COUNTERS: [&str; 4] = ["i", "j", "k", "l"];
const PLANES: usize = 4;

/// How an array is declared and indexed.
#[derive(Clone, Copy, PartialEq)]
enum Indexing {
    Flat,
    FlatWithFixedRows,
    VariableLength,
    Fixed,
}

/// A loop: its header, and what its subscripts may rely on.
#[derive(Clone)]
pub struct Loop {
    pub header: String,
    pub counter: &'static str,
    /// Whether it repeats a stencil, whose subscripts do not use the counter.
    pub is_time: bool,
    /// Whether the counter is at least 1.
    pub positive: bool,
    /// A value that the counter is below.
    pub below: Option<String>,
    /// Whether the counter is below [`PLANES`].
    pub short: bool,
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

pub struct Kernel {
    pub random: Rng,
    pub is_real: bool,
    /// The loops around the text that is being written, outermost first.
    pub loops: Vec<Loop>,
    /// Scalars that are read after the nests.
    pub live_out: Vec<&'static str>,
    elements: [(&'static str, usize); 4],
    indexing: [Indexing; 4],
    /// `shape->` if sizes are loaded from a struct.
    sizes_from: &'static str,
    counter_type: &'static str,
    takes_negatives: bool,
}

/// A C file of `count` kernels, with the table that the driver reads.
pub fn program(random: &mut Rng, count: usize) -> String {
    let (functions, table): (String, String) =
        (0..count).map(|index| Kernel::new(random.fork()).write(&format!("nest{index}"))).unzip();
    format!("{}\n{functions}const struct kernel kernels[] = {{\n{table}  {{0}}}};\n", include_str!("kernel.h"))
}

/// Mostly the same choice four times.
fn four_of<T: Copy>(random: &mut Rng, choices: &[T]) -> [T; 4] {
    let (usual, mixed) = (random.usize(..choices.len()), random.u8(..4) == 0);
    [(); 4].map(|()| choices[if mixed { random.usize(..choices.len()) } else { usual }])
}

impl Kernel {
    fn new(mut random: Rng) -> Self {
        use Indexing::*;
        let is_real = random.u8(..5) < 2;
        let elements = four_of(&mut random, if is_real { &REALS } else { &INTEGERS });
        let indexing = four_of(&mut random, &[Flat, Flat, FlatWithFixedRows, VariableLength, VariableLength, Fixed]);
        Self {
            is_real,
            loops: Vec::new(),
            live_out: Vec::new(),
            elements,
            indexing,
            sizes_from: if random.u8(..8) == 0 { "shape->" } else { "" },
            counter_type: random.choice(["int", "int", "int", "int", "long", "unsigned", "unsigned long"]).unwrap(),
            takes_negatives: !indexing.contains(&VariableLength),
            random,
        }
    }

    /// The function, and its row in the driver's table.
    fn write(mut self, name: &str) -> (String, String) {
        let body = indent(&self.nests());
        let is_restrict = self.chance(20);
        let restrict = if is_restrict { "restrict " } else { "" };
        let arrays = [0, 1, 2, 3].map(|array| {
            let (element, name) = (self.elements[array].0, ARRAYS[array]);
            match self.indexing[array] {
                Indexing::Flat | Indexing::FlatWithFixedRows => format!("{element} *{restrict}{name}"),
                Indexing::VariableLength => format!("{element} (*{restrict}{name})[p]"),
                Indexing::Fixed => format!("{element} (*{restrict}{name})[64]"),
            }
        });
        let (arrays, scalar) = (arrays.join(", "), self.elements[0].0);
        self.live_out.sort_unstable();
        self.live_out.dedup();
        let keep = |&name: &&str| {
            let is_real = name == "real" || self.is_real && ["s", "t", "u"].contains(&name);
            format!("  keep_{}({name});\n", if is_real { "real" } else { "integer" })
        };
        let kept: String = self.live_out.iter().map(keep).collect();
        let function = format!(
            "void {name}(int n, int m, int q, int p, int h, {arrays}, struct shape *shape, int *limit) {{
  typedef {scalar} scalar;
  scalar s = 1, t = 2, u = 3;
  unsigned total = 4;
  int balance = 5, i = 6, j = 7, k = 8, l = 9;
  float real = 0.1f;
  int square = 10;
  long wide = 11;
  unsigned short narrow = 12;
  signed char tiny = 13;
{body}{kept}}}\n\n"
        );
        let bytes = self.elements.map(|(_, bytes)| bytes.to_string()).join(", ");
        let traits = [self.is_real, is_restrict, self.takes_negatives].map(|flag| u8::from(flag).to_string());
        (function, format!("  {{\"{name}\", (entry *){name}, {{{bytes}}}, {}}},\n", traits.join(", ")))
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn any_range(&mut self) -> Range {
        let size = self.random.usize(..3);
        match self.random.u8(..10) {
            0 => Range::Short,
            1 | 2 => Range::Triangular,
            3 => Range::Interior(size),
            _ => Range::Whole(size),
        }
    }

    fn size(&self, index: usize) -> String {
        format!("{}{}", self.sizes_from, ["n", "m", "q"][index])
    }

    /// The first value, and the one after the last.
    fn bounds(&mut self, range: Range) -> (String, String) {
        match range {
            Range::Whole(size) => (if self.chance(8) { "1" } else { "0" }.into(), self.size(size)),
            Range::Interior(size) => ("1".into(), self.size(size)),
            Range::Short => {
                (self.pick(&["0", "0", "1"]).into(), self.pick(&["0", "1", "2", "3", "3", "4", "4"]).into())
            }
            Range::Triangular => {
                let size = self.random.usize(..3);
                if self.loops.is_empty() {
                    return self.bounds(Range::Whole(size));
                }
                let outer = self.loops[self.random.usize(..self.loops.len())].counter;
                let forms = [("0", "^"), ("0", "^ + 1"), ("^", "$"), ("^ + 1", "$"), ("0", "^"), ("^", "^ + 3")];
                let (first, end) = self.pick(&forms);
                (first.replace('^', outer), end.replace('^', outer).replace('$', &self.size(size)))
            }
        }
    }

    /// A loop that fits inside the current ones.
    pub fn new_loop(&mut self, range: Range) -> Loop {
        let counter = COUNTERS[self.loops.len()];
        let (first, end) = self.bounds(range);
        let mut declared =
            if self.chance(8) { self.pick(&["int", "long", "unsigned", "short"]) } else { self.counter_type };
        if matches!(range, Range::Short) && self.chance(20) {
            declared = "unsigned char";
        } else if self.chance(5) {
            declared = "";
            self.live_out.push(counter);
        }
        let is_unsigned = declared.starts_with("unsigned");
        self.takes_negatives &= !is_unsigned;
        // A signed counter that passes -1 must not be compared with an unsigned outer one.
        let signed_first = if first.contains(char::is_alphabetic) { format!("(int)({first})") } else { first.clone() };
        let form = match self.random.u8(..24) {
            0..3 if !is_unsigned => "@ = END - 1; @ >= SIGNED_FIRST; @--",
            3 if !is_unsigned => "@ = END - 1; @ >= SIGNED_FIRST; @ -= 2",
            0..4 => "@ = END; @-- > FIRST;",
            4 => "@ = FIRST; @ < END; @ += 2",
            5 => "@ = FIRST; @ < END; @ += 3",
            6 if !is_unsigned && !matches!(range, Range::Triangular) => "@ = FIRST; @ <= END - 1; @++",
            7 if first == "0" && self.sizes_from.is_empty() => {
                self.takes_negatives = false;
                "@ = FIRST; @ != END; @++"
            }
            _ => "@ = FIRST; @ < END; @++",
        };
        // With an unsigned outer counter, `END - 1` would wrap before it is widened.
        let form =
            if matches!(range, Range::Triangular) { form.replace("END - 1", "(int)(END) - 1") } else { form.into() };
        let control = form
            .replace('@', counter)
            .replace("SIGNED_FIRST", &signed_first)
            .replace("FIRST", &first)
            .replace("END", &end);
        Loop {
            header: format!("for ({})", format!("{declared} {control}").trim_start()),
            counter,
            is_time: false,
            positive: first == "1" || first.ends_with("+ 1"),
            short: end.parse().is_ok_and(|end: usize| end <= PLANES),
            below: ["n", "m", "q"].contains(&end.as_str()).then_some(end),
        }
    }

    /// The counter at `depth`, moved by up to two.
    pub fn near(&mut self, depth: usize) -> String {
        let Loop { counter, positive, .. } = self.loops[depth];
        let moves: &[&str] =
            if positive { &[" - 1", " - 1", "", " + 1", " + 1"] } else { &["", " + 1", " + 1", " + 2"] };
        format!("{counter}{}", self.pick(moves))
    }

    /// Mostly the counter at `depth` itself.
    pub fn subscript(&mut self, depth: usize, is_column: bool) -> String {
        let Loop { counter, below, .. } = self.loops[depth].clone();
        match (self.random.u8(..40), below) {
            (0..5, _) => self.near(depth),
            (5, Some(end)) => format!("{end} - 1 - {counter}"),
            (6, _) if is_column => format!("2 * {counter}"),
            (7, _) if is_column => format!("{counter} + {}", self.loops[self.random.usize(..self.loops.len())].counter),
            _ => counter.into(),
        }
    }

    pub fn cell(&self, array: usize, row: &str, column: &str) -> String {
        let name = ARRAYS[array];
        let factor = if row.contains(' ') { format!("({row})") } else { row.into() };
        match self.indexing[array] {
            Indexing::Flat | Indexing::FlatWithFixedRows if row == "0" => format!("{name}[{column}]"),
            Indexing::Flat => format!("{name}[{factor} * {}p + {column}]", self.sizes_from),
            Indexing::FlatWithFixedRows => format!("{name}[{factor} * 50 + {column}]"),
            Indexing::VariableLength | Indexing::Fixed => format!("{name}[{row}][{column}]"),
        }
    }

    /// A cell whose subscripts follow the counters at these depths. Without a row it is in a vector.
    pub fn cell_along(&mut self, array: usize, row: Option<usize>, column: usize) -> String {
        let plane =
            (0..self.loops.len()).find(|&depth| self.loops[depth].short && Some(depth) != row && depth != column);
        let row = match (row.map(|depth| self.subscript(depth, false)), plane) {
            (Some(row), Some(plane)) if self.chance(40) => format!("{} * h + {row}", self.loops[plane].counter),
            (row, _) => row.unwrap_or_else(|| "0".into()),
        };
        let column = self.subscript(column, true);
        self.cell(array, &row, &column)
    }
}

fn indent(text: &str) -> String {
    let (mut depth, mut indented) = (1, String::new());
    for line in text.lines().filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}'));
        indented += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    indented
}
