//! Index expressions. Each is evaluated for every thread of every launch, which tells whether it needs a guard and
//! whether two threads meet. So an index keeps its natural form, with no mask to hold it in range.
//!
//! An index may name the ids `x`, `y` and `z`, the thread's own number `t`, the counter `k` of the loop around the
//! access, and `m`, which is the same for all threads and at most [`MOST_N`].

use std::collections::HashMap;

use fastrand::Rng;

use crate::gpu_model::Shape;

pub const MOST_N: u32 = 8;

/// In these, `W`, `H` and `T` are the block's width, height and threads, `R` and `C` count rows and columns, and `S` is
/// a stride.
const IN_ROWS: [[&str; 2]; 24] = [
    ["y", "x"],
    ["x", "y"],
    ["y + H * k", "x"],
    ["x", "y + H * k"],
    ["x", "y + H * k"],
    ["t", "k"],
    ["t", "k"],
    ["k", "t"],
    ["y", "x + k"],
    ["y + k", "x + 1"],
    ["x + k - 1", "y"],
    ["t + 1", "k * 5 - t + S"],
    ["x", "(x + k) % C"],
    ["t / C", "t % C"],
    ["t % R", "t / R"],
    ["t % R", "t / R + m"],
    ["R - 1 - x", "y + m"],
    ["x", "C - 1"],
    ["x", "y ^ m"],
    ["y + z * H", "x"],
    ["x + z * W", "y"],
    ["z + k", "x * 2"],
    ["m", "t"],
    ["x", "k"],
];
const IN_ONE_ROW: [&str; 18] = [
    "t",
    "t + k",
    "t * S",
    "t * S + k",
    "t * S + k",
    "t * S + m",
    "k * T + t",
    "x * S + y + k * H",
    "y * S + x",
    "(t + 1) * (2 << k) - 1",
    "t << k",
    "t * m",
    "C - 1 - t * S",
    "t * S - 40 + k * 8",
    "t * 2 ^ m",
    "t / 4 * S + t % 4",
    "(t & 7) * 32 + (t >> 3)",
    "m + k",
];
const STRIDES: [u32; 12] = [2, 2, 3, 4, 4, 8, 8, 16, 17, 32, 33, 64];

/// The launches of one kernel.
pub struct Block {
    /// The first is the one that the kernel is written for.
    pub shapes: Vec<Shape>,
    /// Whether `t` comes from the shape at run time, and not from the first one.
    pub asks_shape: bool,
}

/// A cell for each thread and each value of `k`.
#[derive(Clone)]
pub struct Index {
    pub row: String,
    pub column: String,
    pub trips: u32,
    /// Expressions that must lie from 0 up to a bound.
    pub guards: Vec<(String, u32)>,
}

impl Index {
    pub fn new(row: &str, column: &str, trips: u32) -> Self {
        Self { row: row.to_owned(), column: column.to_owned(), trips, guards: vec![] }
    }

    /// Puts the loop and the guards around `statement`.
    pub fn around(&self, statement: &str) -> String {
        let head = if self.trips > 1 { format!("for (I k = 0; k < {}; k++) ", self.trips) } else { String::new() };
        let guards =
            String::from_iter(self.guards.iter().map(|(value, bound)| format!("if ((U)({value}) < {bound}) ")));
        format!("{head}{guards}{{ {statement} }}")
    }
}

/// The values of the variables, in the order of `VARIABLES`.
type Point = [i64; 6];
const VARIABLES: &str = "xyztkm";

impl Block {
    /// An index into `rows` by `columns` cells. If it `is_exclusive`, no two threads have a cell in common.
    pub fn index(&self, random: &mut Rng, [rows, columns]: [u32; 2], is_exclusive: bool) -> Index {
        let shape @ Shape([width, height, _]) = self.shapes[0];
        for _ in 0..12 {
            let template =
                if rows == 1 { ["0", random.choice(IN_ONE_ROW).unwrap()] } else { random.choice(IN_ROWS).unwrap() };
            let (stride, trips) = (random.choice(STRIDES).unwrap(), random.choice([1, 2, 3, 4, 4, 8]).unwrap());
            let numbers =
                [('W', width), ('H', height), ('T', shape.threads()), ('R', rows), ('C', columns), ('S', stride)];
            let [row, column] = template.map(|text| {
                let text = if trips == 1 { text.replace('k', "0") } else { text.to_owned() };
                numbers.iter().fold(text, |text, (letter, number)| text.replace(*letter, &number.to_string()))
            });
            let mut index = Index::new(&row, &column, if template.concat().contains('k') { trips } else { 1 });
            let points = self.points(&index);
            for (text, bound) in [(&mut index.row, rows), (&mut index.column, columns)] {
                let values = Vec::from_iter(points.iter().flatten().map(parse(text)));
                if values.iter().all(|value| (0..bound.into()).contains(value)) {
                } else if values.iter().all(|&value| value >= 0) && random.bool() {
                    *text = format!("({text}) % {bound}");
                } else {
                    index.guards.push((text.clone(), bound));
                }
            }
            if is_exclusive && !template.concat().contains(['y', 't']) {
                index.guards.push(("y + z".to_owned(), 1));
            }
            if is_usable(&index, &points, is_exclusive) {
                return index;
            }
        }
        let mut index = Index::new(&format!("t / {columns}"), &format!("t % {columns}"), 1);
        index.guards.push(("t".to_owned(), rows * columns));
        index
    }

    /// One more than the greatest value of `text`, which names only ids.
    pub fn extent(&self, text: &str) -> u32 {
        self.points(&Index::new("", "", 1)).iter().flatten().map(parse(text)).max().unwrap() as u32 + 1
    }

    /// For each shape and each value of `m`, the points that run together.
    fn points(&self, index: &Index) -> Vec<Vec<Point>> {
        let most = if index.row.contains('m') || index.column.contains('m') { MOST_N } else { 0 };
        let together = |shape: Shape, m| {
            let ([width, height, _], [pitch, rows, _]) =
                (shape.0, if self.asks_shape { shape.0 } else { self.shapes[0].0 });
            let ids = (0..shape.threads()).map(|i| [i % width, i / width % height, i / width / height]);
            let points =
                ids.flat_map(|[x, y, z]| (0..index.trips).map(move |k| [x, y, z, x + pitch * (y + rows * z), k, m]));
            points.map(|point| point.map(i64::from)).collect()
        };
        self.shapes.iter().flat_map(|&shape| (0..=most).map(move |m| together(shape, m))).collect()
    }
}

/// Whether enough threads pass the guards to matter, and, if it `is_exclusive`, no two of them meet.
fn is_usable(index: &Index, points: &[Vec<Point>], is_exclusive: bool) -> bool {
    let (row, column) = (parse(&index.row), parse(&index.column));
    let guards = Vec::from_iter(index.guards.iter().map(|(text, bound)| (parse(text), 0..i64::from(*bound))));
    let passes = |point: &&Point| guards.iter().all(|(value, range)| range.contains(&value(point)));
    let is_apart = |together: &Vec<Point>| {
        let mut owners = HashMap::new();
        together
            .iter()
            .filter(passes)
            .all(|point| *owners.entry((row(point), column(point))).or_insert(point[3]) == point[3])
    };
    points.iter().any(|together| together.iter().filter(passes).count() >= 8)
        && (!is_exclusive || points.iter().all(is_apart))
}

type Value = Box<dyn Fn(&Point) -> i64>;

/// From the loosest to the tightest, as in C.
const OPERATORS: [&[&str]; 5] = [&["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

fn parse(text: &str) -> Value {
    parse_words(&Vec::from_iter(text.replace('(', "( ").replace(')', " )").split(' ')))
}

fn parse_words(words: &[&str]) -> Value {
    let mut depth = 0;
    let outer = Vec::from_iter((0..words.len()).filter(|&at| {
        depth += i32::from(words[at] == "(") - i32::from(words[at] == ")");
        depth == 0
    }));
    let loosest = OPERATORS.iter().find_map(|level| outer.iter().rfind(|&&at| level.contains(&words[at])));
    let Some(&at) = loosest else {
        return match (words, VARIABLES.find(words[0])) {
            (["(", inner @ .., ")"], _) => parse_words(inner),
            (_, Some(variable)) => Box::new(move |point| point[variable]),
            _ => {
                let number = words[0].parse().unwrap();
                Box::new(move |_| number)
            }
        };
    };
    // Nothing negative is divided or shifted, so the C type of an index does not change its value.
    let operation: fn(i64, i64) -> i64 = match words[at] {
        "^" => |a, b| a ^ b,
        "&" => |a, b| a & b,
        "<<" => |a, b| a << b,
        ">>" => |a, b| a >> b,
        "+" => |a, b| a + b,
        "-" => |a, b| a - b,
        "*" => |a, b| a * b,
        "/" => |a, b| a / b,
        _ => |a, b| a % b,
    };
    let (left, right) = (parse_words(&words[..at]), parse_words(&words[at + 1..]));
    Box::new(move |point| operation(left(point), right(point)))
}
