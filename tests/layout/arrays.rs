//! The arrays of a random kernel: how they are declared, and the other ways to name their cells.

use fastrand::Rng;

use super::generator::Kernel;
use super::indices::Index;
use crate::lds::effects::Variables;

/// Six of these fit in the static shared memory of either target.
const MOST_BYTES: u32 = 6144;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub size: u32,
    align: u32,
}

const fn ty(name: &'static str, size: u32, align: u32) -> Type {
    Type { name, size, align }
}

pub const WORD: Type = ty("U", 4, 4);
const VIEWS: [Type; 6] = [ty("U8", 1, 1), ty("U16", 2, 2), WORD, ty("U64", 8, 8), ty("Pair", 8, 8), ty("Quad", 16, 16)];
const STRUCTS: [Type; 2] = [ty("Triple", 12, 4), ty("Mixed", 8, 4)];

pub fn random_type(random: &mut Rng) -> Type {
    match random.u32(..8) {
        0..=3 => WORD,
        4 => random.choice(STRUCTS).unwrap(),
        _ => random.choice(VIEWS).unwrap(),
    }
}

/// What may be done with an array. Most are tame, so that many can have another layout.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Freedom {
    Indexed,
    Pointed,
    Escaping,
}

#[derive(Clone)]
pub enum Sharing {
    Free,
    /// Each thread keeps to its cells, but for a rare access between barriers if it is a `near_miss`.
    Own {
        index: Index,
        near_miss: bool,
    },
    /// Every access is at `x`, which looks private and is not when the block has rows.
    ByColumn,
}

#[derive(Clone)]
pub struct Array {
    pub ty: Type,
    /// An lvalue, with `ROW` and `COLUMN` for the indices.
    pub pattern: String,
    pub rows: u32,
    pub columns: u32,
    /// Whether each row follows the last with no gap.
    pub is_dense: bool,
    /// The alignments of the first row, and of every row.
    pub align: [u32; 2],
    pub variables: Variables,
    pub freedom: Freedom,
    pub sharing: Sharing,
    /// The cells that follow it for each unit of `n`, if it ends the dynamic memory.
    pub tail: u32,
}

impl Array {
    fn new(random: &mut Rng, ty: Type, [rows, columns]: [u32; 2]) -> Self {
        let freedoms = [[Freedom::Indexed; 4].as_slice(), &[Freedom::Pointed; 4], &[Freedom::Escaping]].concat();
        let (freedom, align) = (random.choice(freedoms).unwrap(), [ty.align; 2]);
        let (pattern, sharing) = (String::new(), Sharing::Free);
        Self { ty, pattern, rows, columns, is_dense: true, align, variables: 0, freedom, sharing, tail: 0 }
    }

    /// An array that several kernels use, and its declaration.
    pub fn common(random: &mut Rng, name: &str) -> (Self, String) {
        let ([rows, columns], pattern) = (random.choice([[32, 32], [16, 17], [64, 8]]).unwrap(), "[ROW][COLUMN]");
        let mut text = format!("static SHARED U {name}[{rows}][{columns}];\n");
        let mut array = Self { pattern: format!("{name}{pattern}"), ..Self::new(random, WORD, [rows, columns]) };
        if random.bool() {
            text += &format!("static CALLED U *{name}_row(int row) {{ return {name}[row]; }}\n");
            array.pattern = format!("{name}_row(ROW)[COLUMN]");
        }
        (array, text)
    }

    /// The same cells, reached another way.
    pub fn through(&self, pattern: String) -> Self {
        Self { pattern, ..self.clone() }
    }

    pub fn size(&self) -> [u32; 2] {
        [self.rows, self.columns]
    }

    pub fn at(&self, row: &str, column: &str) -> String {
        self.pattern.replace("ROW", &format!("({row})")).replace("COLUMN", &format!("({column})"))
    }

    /// A pointer to the start of row `ROW`.
    pub fn row_start(&self) -> String {
        format!("(&{})", self.pattern.replace("COLUMN", "0"))
    }

    /// A pointer to the first cell.
    pub fn start(&self) -> String {
        self.row_start().replace("ROW", "0")
    }

    /// As much of it as is contiguous, as one row.
    pub fn flat(&self) -> Self {
        let columns = if self.is_dense { self.rows * self.columns } else { self.columns };
        Self {
            pattern: format!("{}[COLUMN]", self.start()),
            rows: 1,
            columns,
            align: [self.align[0]; 2],
            ..self.clone()
        }
    }

    /// Its rows as cells of another width, aligned or not. Such a cell can only be read or assigned.
    pub fn view(&self, random: &mut Rng) -> Option<Self> {
        let (ty, skipped) = (random.choice(VIEWS).unwrap(), random.choice([0, 0, 0, 0, 1, 4, 6]).unwrap());
        let kind = if self.align[1] >= ty.align && skipped % ty.align == 0 { "View" } else { "Unaligned" };
        let pattern = format!("(({kind}<{}> *)((char *){} + {skipped}))[COLUMN].value", ty.name, self.row_start());
        let columns = (self.columns * self.ty.size).saturating_sub(skipped) / ty.size;
        (columns > 0).then(|| Self { ty, pattern, columns, ..self.clone() })
    }
}

impl Kernel<'_> {
    pub fn add_array(&mut self, usual: Type) {
        let ty = if self.one_in(3) { random_type(self.random) } else { usual };
        let (size, sharing) = self.private_cells(ty).unwrap_or_else(|| (self.grid(ty), Sharing::Free));
        let mut array = Array { sharing, variables: 1 << self.arrays.len(), ..Array::new(self.random, ty, size) };
        self.declare(&mut array);
        self.arrays.push(array);
    }

    fn grid(&mut self, ty: Type) -> [u32; 2] {
        let shape = self.block.shapes[0];
        let ([width, height, depth], threads) = (shape.0, shape.threads());
        let (few, odd) = (self.pick(&[2, 4, 8, 16]), self.random.u32(40..700));
        let [mut rows, mut columns] = self.pick(&[
            [width, width],
            [width, width],
            [width + 1, width + 1],
            [height * depth + 2, width + 2],
            [height * depth, 2 * width],
            [width, height * depth],
            [threads, few],
            [threads, few],
            [few, threads],
            [32, 32],
            [odd / 16, 24],
            [1, threads * few],
            [1, threads * 2],
            [1, odd],
        ]);
        while rows * columns * ty.size > MOST_BYTES {
            *if rows > columns { &mut rows } else { &mut columns } /= 2;
        }
        [rows, columns]
    }

    fn private_cells(&mut self, ty: Type) -> Option<([u32; 2], Sharing)> {
        let (trips, plane) = (self.pick(&[2, 3, 4]), format!("y + z * {}", self.block.extent("y")));
        let index = match self.random.u32(..24) {
            0 | 1 => Index::new("0", "t", 1),
            2 => Index::new("t", "k", trips),
            3 => Index::new("k", "t", trips),
            4 => Index::new(&plane, "x", 1),
            5 => Index::new("x", &plane, 1),
            6 => {
                return Some(([1, self.block.extent("x")], Sharing::ByColumn))
                    .filter(|(size, _)| size[1] * ty.size <= MOST_BYTES);
            }
            _ => return None,
        };
        let size = [&index.row, &index.column].map(|text| if text == "k" { trips } else { self.block.extent(text) });
        (size[0] * size[1] * ty.size <= MOST_BYTES).then_some((size, Sharing::Own { index, near_miss: self.one_in(3) }))
    }

    fn declare(&mut self, array: &mut Array) {
        let (Array { ty, rows, columns, .. }, number) = (array.clone(), self.arrays.len());
        let (name, element) = (format!("a{number}"), ty.name);
        let spare = if rows > 1 && rows * (columns + 2) * ty.size <= MOST_BYTES + 1024 {
            self.pick(&[0, 0, 0, 1, 1, 2])
        } else {
            0
        };
        let (pitch, mut align) = (columns + spare, if self.one_in(3) { 16 } else { ty.align });
        let (shared, cells) = (format!("SHARED __attribute__((aligned({align})))"), rows * pitch);
        let flat = |start: &str| format!("{start}[ROW * {pitch} + COLUMN]");
        let mut row_bytes = pitch * ty.size;
        let (declaration, pattern) = match self.random.u32(..16) {
            0..=2 if self.is_pool_open() => {
                let (gap, pool) = (self.pick(&[0, 0, 0, 0, 16, 128]), self.pick(&["pool", "pool", "pool_too"]));
                let [fixed, each] = [self.dynamic[0].next_multiple_of(align), self.dynamic[1] + gap];
                array.tail = if spare == 0 && self.one_in(3) { self.pick(&[5, 32, 40]) } else { 0 };
                self.dynamic = [fixed + cells * ty.size, each + array.tail * ty.size];
                (format!("{element} *{name} = ({element} *)({pool} + {fixed} + n * {each});"), flat(&name))
            }
            3 => (format!("{element} *{name} = ({element} *)(out + {});", 2048 * (number + 1)), flat(&name)),
            4..=6 => (format!("{shared} {element} {name}[{}];", cells + self.pick(&[0, 0, 0, 1, 7])), flat(&name)),
            7 => {
                let pattern = format!("({name} + {0})[(int)(ROW * {pitch} + COLUMN) - {0}]", cells / 2);
                (format!("{shared} {element} {name}[{cells}];"), pattern)
            }
            8 => {
                align = ty.align;
                let fields =
                    format!("U8 head[{}]; {element} cells[{rows}][{pitch}]; U last;", self.pick(&[3, 16, 128]));
                (
                    format!("struct S{number} {{ {fields} }}; SHARED S{number} {name};"),
                    format!("{name}.cells[ROW][COLUMN]"),
                )
            }
            9 if rows > 1 && rows <= 64 => {
                (align, row_bytes) = (ty.align, ty.align);
                let fields = format!("U8 tag; {element} cells[{pitch}];");
                (
                    format!("struct S{number} {{ {fields} }}; SHARED S{number} {name}[{rows}];"),
                    format!("{name}[ROW].cells[COLUMN]"),
                )
            }
            10 if rows % 4 == 0 => (
                format!("{shared} {element} {name}[{}][4][{pitch}];", rows / 4),
                format!("{name}[ROW / 4][ROW % 4][COLUMN]"),
            ),
            _ => (format!("{shared} {element} {name}[{rows}][{pitch}];"), format!("{name}[ROW][COLUMN]")),
        };
        self.declarations += &format!("{declaration}\n");
        // What looks like padding is sometimes in use.
        if matches!(array.sharing, Sharing::Free) && self.one_in(4) {
            array.columns = pitch;
        }
        array.is_dense = array.columns == pitch && !pattern.contains("].cells");
        (array.pattern, array.align) = (pattern, [align, align.min(1 << row_bytes.trailing_zeros())]);
    }

    fn is_pool_open(&self) -> bool {
        self.arrays.iter().all(|array| array.tail == 0)
    }
}
