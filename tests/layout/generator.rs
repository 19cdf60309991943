//! Random programs that compile as CUDA and as HIP: many kernels, each with a few arrays, and their launches.
//!
//! A kernel never races and never reads a cell that it has not written. As for LDS, each piece of code carries its
//! [`Effects`], and joining two pieces adds a barrier where they would race. Other barriers order nothing.

use fastrand::Rng;

use super::arrays::{Array, random_type};
use super::indices::{Block, MOST_N};
use crate::gpu_model::{Launch, Shape};
use crate::lds::effects::{Code, Effects, Variables};

/// The shared variable that holds a pointer.
pub const SLOT: Variables = 1 << 30;
/// The first words of `in`, in a launch where they are those of `out`.
const IN_PLACE: Variables = 1 << 31;

/// Every width is even.
const SHAPES: [[u32; 3]; 18] = [
    [32, 8, 1],
    [32, 4, 1],
    [16, 16, 1],
    [16, 8, 1],
    [8, 32, 1],
    [64, 4, 1],
    [16, 4, 1],
    [24, 4, 1],
    [256, 1, 1],
    [128, 1, 1],
    [100, 1, 1],
    [64, 1, 1],
    [32, 1, 1],
    [16, 1, 1],
    [8, 8, 8],
    [8, 4, 2],
    [4, 4, 4],
    [16, 2, 3],
];
const UNIFORM_CONDITIONS: [&str; 4] = ["n & 1", "n < 4", "n % 3", "in[1024 + n] & 2"];
const DIVERGENT_CONDITIONS: [&str; 5] = ["t < 32", "y == 0", "v & 4", "t == 5", "(x + n) & 1"];

/// How eqopt learns the shape of a kernel's blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Declared {
    InModule,
    ByOption,
    Not,
}

pub struct Entry {
    pub name: String,
    pub declared: Declared,
    /// The first has the shape that the kernel is written for.
    pub launches: Vec<Launch>,
}

pub struct Program {
    pub source: String,
    pub kernels: Vec<Entry>,
}

/// A kernel that is being written.
pub struct Kernel<'r> {
    pub random: &'r mut Rng,
    pub number: u32,
    pub block: Block,
    pub arrays: Vec<Array>,
    pub declarations: String,
    /// The bytes of dynamic memory: a fixed part, and those for each unit of `n`.
    pub dynamic: [u32; 2],
    pub uses_slot: bool,
    in_place: bool,
}

pub fn program(random: &mut Rng, kernels: u32) -> Program {
    let (common, declarations): (Vec<_>, String) =
        ["common0", "common1"].map(|name| Array::common(random, name)).into_iter().unzip();
    let mut program = Program { source: format!("{}\n{declarations}", include_str!("prelude.h")), kernels: vec![] };
    for number in 0..kernels {
        let declared = random.choice([Declared::InModule, Declared::ByOption, Declared::Not]).unwrap();
        let (block, in_place) = (block(random, declared), random.u32(..5) == 0);
        let (arrays, declarations) = (vec![], String::new());
        let mut kernel =
            Kernel { random, number, block, arrays, declarations, dynamic: [0; 2], uses_slot: false, in_place };
        kernel.add_arrays(&common);
        program.source += &kernel.definition(declared);
        program.kernels.push(Entry { name: format!("k{number}"), declared, launches: kernel.launches() });
    }
    program
}

/// A kernel that declares no shape must be right for any in which it does not race.
fn block(random: &mut Rng, declared: Declared) -> Block {
    let ([x, y, z], asks_shape) = (random.choice(SHAPES).unwrap(), random.u32(..4) == 0);
    let mut others = vec![[x / 2, y, z], [x, y / 2, z], [x - 2, y, 1]];
    if asks_shape {
        others.extend([[x / 2, y * 2, z], [x * 2, y / 2, z], [x * y * z, 1, 1], [x / 4, y * 4, z]]);
    }
    others.retain(|&other| other[0] % 2 == 0 && !other.contains(&0) && other != [x, y, z]);
    random.shuffle(&mut others);
    others.truncate(if declared == Declared::Not { 2 } else { 0 });
    Block { shapes: [[x, y, z]].into_iter().chain(others).map(Shape).collect(), asks_shape }
}

impl Kernel<'_> {
    pub fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn add_arrays(&mut self, common: &[Array]) {
        let usual = random_type(self.random);
        (0..self.pick(&[1, 1, 2, 2, 3, 4])).for_each(|_| self.add_array(usual));
        if self.one_in(5) {
            let mut array = self.pick(common);
            array.variables = 1 << self.arrays.len();
            self.arrays.push(array);
        }
    }

    fn launches(&mut self) -> Vec<Launch> {
        let spare = if self.dynamic[0] > 0 { self.pick(&[0, 0, 0, 4, 100, 4096]) } else { 0 };
        let arguments = [self.random.u32(5..=MOST_N), self.random.u32(1..5), self.random.u32(..=MOST_N)];
        let launch = |(n, &shape)| {
            let dynamic_bytes = self.dynamic[0] + self.dynamic[1] * n + spare;
            Launch { kernel: format!("k{}", self.number), shape, n, dynamic_bytes, in_place: self.in_place }
        };
        arguments.into_iter().zip(self.block.shapes.iter().cycle()).map(launch).collect()
    }

    fn definition(&mut self, declared: Declared) -> String {
        let (threads, shapes) = (self.block.shapes[0].threads(), self.block.shapes.clone());
        let bound = match self.random.u32(..4) {
            // NVPTX cannot have both a bound and a shape.
            _ if declared == Declared::InModule => String::new(),
            0 => String::new(),
            1 if shapes.iter().all(|shape| shape.threads() == threads) => format!(", EXACTLY({threads})"),
            _ => format!(", BOUND({threads})"),
        };
        let (ids, body) = (self.ids(), self.body());
        let body = body.replace("SYNC;", if self.one_in(10) { "wait();" } else { "BARRIER();" });
        let slot = if self.uses_slot { "SHARED void *slot;\n" } else { "" };
        format!(
            "\nextern \"C\" __attribute__((global{bound})) void k{}(const U *in, U *out, U n) {{\n\
             {ids}{}{slot}{body}}}\n",
            self.number, self.declarations
        )
    }

    /// Declares what indices name, and `rank`, which numbers `all` the threads without gaps.
    fn ids(&mut self) -> String {
        let (ty, uniform) =
            (self.pick(&["int", "int", "U", "U", "long", "U64"]), self.pick(&["n", "n", "in[1030] % 9"]));
        let (mut text, Block { shapes, asks_shape }) = (format!("typedef {ty} I;\n"), &self.block);
        for (axis, (id, size)) in [("x", "width"), ("y", "height"), ("z", "depth")].into_iter().enumerate() {
            let first = shapes[0].0[axis];
            let is_fixed = shapes.iter().all(|shape| shape.0[axis] == first);
            text += &match is_fixed {
                true if first == 1 => format!("I {id} = 0, {size} = 1;\n"),
                true if !asks_shape => format!("I {id} = ID({id}), {size} = {first};\n"),
                _ => format!("I {id} = ID({id}), {size} = DIM({id});\n"),
            };
        }
        let [width, height, _] = shapes[0].0;
        let own = if *asks_shape { "rank".to_owned() } else { format!("x + {width} * (y + {height} * z)") };
        text + &format!(
            "I rank = x + width * (y + height * z), all = width * height * depth, t = {own}, m = {uniform};\n"
        )
    }

    fn body(&mut self) -> String {
        let mut body = Code::new("U v = in[t];", Effects::default());
        for _ in 0..self.random.usize(2..4 + 2 * self.arrays.len()) {
            let next = self.statement(1);
            body = self.provide(body, next.effects.needs).then(next);
            if self.one_in(24) {
                let condition = self.pick(&UNIFORM_CONDITIONS);
                body = body.then(self.leave(condition));
            } else if self.one_in(40) {
                // Whole waves may leave before a barrier, once nothing waits for their share of a fill.
                let is_safe = self.arrays.iter().all(|array| array.tail == 0);
                body = self.provide(body, !0).then(self.leave(if is_safe { "rank >= 64" } else { "n == 2" }));
            }
        }
        // A write that nothing reads would prove nothing.
        for array in self.arrays.clone() {
            body = self.provide(body, array.variables).then(self.summary(&array));
        }
        if self.one_in(6) {
            body = body.then(Code::barrier());
        }
        body.then(self.leave("true")).text
    }

    fn leave(&self, condition: &str) -> Code {
        let effects = Effects::writing(if self.in_place { IN_PLACE } else { 0 });
        Code::new(&format!("if ({condition}) {{ out[t] = v; return; }}"), effects)
    }

    /// Appends code that fills those of `needs` that `code` may leave unwritten.
    fn provide(&mut self, code: Code, needs: Variables) -> Code {
        let (missing, arrays) = (needs & !code.effects.fills, self.arrays.clone());
        arrays
            .iter()
            .filter(|array| array.variables & missing != 0)
            .fold(code, |code, array| code.then(self.fill(array)))
    }

    fn statement(&mut self, depth: u32) -> Code {
        let array = self.pick(&self.arrays.clone());
        match self.random.u32(..if depth == 0 { 16 } else { 20 }) {
            0 | 1 => Code::barrier(),
            2 | 3 if self.in_place => {
                let text = format!("v = mix(v, in[(t + {}) % 64]);", self.pick(&[1, 32]));
                Code::new(&text, Effects { needs: 0, ..Effects::reading(IN_PLACE) })
            }
            4 => {
                let code = self.access(&array);
                let text = format!("if ({}) {{\n{}}}", self.pick(&DIVERGENT_CONDITIONS), code.text);
                if code.effects.waits { code } else { Code::new(&text, code.effects) }
            }
            16 | 17 => {
                let [first, second] = [(); 2].map(|()| self.sequence(depth - 1));
                let text =
                    format!("if ({}) {{\n{}}} else {{\n{}}}", self.pick(&UNIFORM_CONDITIONS), first.text, second.text);
                Code::new(&text, first.effects.or(second.effects))
            }
            18 | 19 => {
                let (body, trips) = (
                    self.sequence(depth - 1).then(self.statement(0)).repeatable(),
                    self.pick(&["n % 3", "2", "n / 2"]),
                );
                Code::new(
                    &format!("for (I m = 0; m < {trips}; m++) {{\n{}}}", body.text),
                    body.effects.or(Effects::default()),
                )
            }
            _ => self.access(&array),
        }
    }

    fn sequence(&mut self, depth: u32) -> Code {
        (0..self.random.usize(1..3)).fold(Code::default(), |code, _| code.then(self.statement(depth)))
    }
}
