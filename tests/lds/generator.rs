//! Random HIP programs: kernels and the functions that they share, all working on the same variables.
//!
//! A program never races and never reads a cell that it has not written. Each piece of code carries
//! its [`Effects`], and joining two pieces adds a barrier only where they would race. So accesses to
//! different variables are often separated by nothing, or by a barrier of the wrong kind.

use fastrand::Rng;

use super::effects::{Code, Effects, Variables};

const PRELUDE: &str = r#"#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(256, 256))) void
#define DEVICE __attribute__((device))
#define CALLED __attribute__((device, noinline))
#define SHARED __attribute__((shared))
#define t __builtin_amdgcn_workitem_id_x()
#define RELEASE(...) __builtin_amdgcn_fence(__ATOMIC_RELEASE, __VA_ARGS__)
#define ACQUIRE(...) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, __VA_ARGS__)
#define BARRIER __builtin_amdgcn_s_barrier()
#define SYNC (RELEASE("workgroup"), BARRIER, ACQUIRE("workgroup"))
#define PUT(cell, value) __scoped_atomic_store_n(&(cell), value, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)
typedef unsigned uint;
typedef uint (*Step)(uint x, uint n, uint mode);
template <class T> static CALLED void fill(T *p, uint count, uint x) { for (uint i = t; i < count; i += 256) p[i] = x + i; }
template <class T> static CALLED uint peek(const T *p, uint i) { return p[i]; }
template <class T> static CALLED T *same(T *p) { return p; }
template <class T> static DEVICE void put(T *__restrict p, uint i, uint x) { p[i] = x; }
static CALLED uint apply(Step step, uint x, uint n, uint mode) { return step(x, n, mode) + 1; }
extern SHARED uint launched[], launched_too[];
"#;

/// None of these orders LDS across the group.
const WEAK_BARRIERS: [&str; 6] = [
    "BARRIER;",
    "RELEASE(\"workgroup\"), BARRIER;",
    "BARRIER, ACQUIRE(\"workgroup\");",
    "RELEASE(\"wavefront\"), __builtin_amdgcn_wave_barrier(), ACQUIRE(\"wavefront\");",
    "RELEASE(\"wavefront\"), BARRIER, ACQUIRE(\"wavefront\");",
    "RELEASE(\"workgroup\", \"global\"), BARRIER, ACQUIRE(\"workgroup\", \"global\");",
];
const UNIFORM_CONDITIONS: [&str; 5] =
    ["n & 1", "n < 4", "n == 8", "n % 3", "n + __builtin_amdgcn_workgroup_id_x() > 2"];
const DIVERGENT_CONDITIONS: [&str; 5] = ["t < 128", "t / 64 == n % 4", "x & 4", "t == 255", "(t + n) & 1"];
const TRIP_COUNTS: [&str; 4] = ["n % 3", "n % 2 + 1", "2", "n / 3 + 1"];
const SHAPES: [(u32, u32); 4] = [(64, 4), (128, 2), (16, 16), (256, 1)];
/// Each maps the numbers below 256 onto themselves.
const PERMUTATIONS: [&str; 4] = ["t", "255 - t", "t ^ 128", "(t + 64) % 256"];

/// An array of which the program uses `count` cells from `first`.
#[derive(Clone)]
struct Array {
    name: String,
    ty: &'static str,
    first: u32,
    count: u32,
    is_read: bool,
    /// For a variable that holds a pointer, the array that it points to.
    target: Option<usize>,
}

/// A function, with the effects of calling it in modes 0 and 1.
#[derive(Clone)]
struct Function {
    name: String,
    modes: [Effects; 2],
}

struct Generator<'r> {
    random: &'r mut Rng,
    text: String,
    arrays: Vec<Array>,
    functions: Vec<Function>,
    /// The arrays that the code being written mostly uses. It drifts, which makes phases.
    focus: Vec<usize>,
}

pub fn program(random: &mut Rng, kernels: usize) -> String {
    let mut generator =
        Generator { random, text: PRELUDE.to_owned(), arrays: vec![], functions: vec![], focus: vec![] };
    (0..generator.random.usize(4..12)).for_each(|index| generator.add_array(index));
    (0..generator.random.usize(0..7)).for_each(|index| generator.add_function(index));
    for index in 0..kernels {
        if generator.one_in(8) { generator.add_folded_kernel(index) } else { generator.add_kernel(index) }
    }
    generator.text
}

impl Generator<'_> {
    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn add_array(&mut self, index: usize) {
        let ty = self.pick(&["uint", "uint", "uint", "unsigned char", "unsigned short", "unsigned long"]);
        let count = self.pick(&[1, 5, 64, 100, 256, 256, 256, 300, 512]);
        let mut array =
            Array { name: format!("v{index}"), ty, first: 0, count, is_read: !self.one_in(8), target: None };
        if index == 0 && self.one_in(3) {
            array = Array { name: "launched".to_owned(), ty: "uint", count: 256, ..array };
        } else if index > 1 && self.arrays[index - 1].target.is_none() && self.one_in(8) {
            array = Array { ty: self.arrays[index - 1].ty, target: Some(index - 1), ..array };
            self.text += &format!("static SHARED {} *v{index};\n", array.ty);
        } else {
            array.first = self.pick(&[0, 0, 0, 0, 3, 64]);
            let (length, align) = (array.first + count + self.pick(&[0, 0, 0, 1, 200]), self.pick(&[0, 0, 0, 16, 64]));
            let align = if align == 0 { String::new() } else { format!("__attribute__((aligned({align}))) ") };
            self.text += &format!("static SHARED {align}{ty} v{index}[{length}];\n");
        }
        self.arrays.push(array);
    }

    fn add_function(&mut self, index: usize) {
        self.focus.clear();
        let (name, fills_its_own) = (format!("f{index}"), !self.one_in(3));
        let mut sides = [self.block(1, fills_its_own), self.block(1, fills_its_own)];
        let mut body = format!("if (mode) {{\n{}}} else {{\n{}}}\n", sides[1].text, sides[0].text);
        if self.one_in(2) {
            let is_recursive = self.one_in(3);
            let only = if is_recursive { sides[0].clone().repeatable() } else { sides[0].clone() };
            let again = format!("if (n > 3) x = {name}(x, n - 4, mode) * x ^ n;\n");
            body = only.text.clone() + if is_recursive { &again } else { "" };
            sides = [only.clone(), only];
        }
        let kind = self.pick(&["static CALLED", "static CALLED", "CALLED", "static DEVICE"]);
        self.text += &format!("{kind} uint {name}(uint x, uint n, uint mode) {{\n{body}return x;\n}}\n");
        self.functions.push(Function { name, modes: sides.map(|side| side.effects) });
    }

    fn add_kernel(&mut self, index: usize) {
        self.focus.clear();
        let mut body = Code::default();
        for _ in 0..self.random.usize(1..5) {
            let phase = self.block(2, false);
            body = self.provide(body, phase.effects.needs).then(phase);
            if self.one_in(2) {
                body = body.then(Code::barrier());
                self.focus.clear();
            }
            if self.one_in(10) {
                body.text += self.pick(&["asm volatile(\"s_nop 0\");\n", "if (n > 99) __builtin_trap();\n"]);
            }
            if self.one_in(10) {
                body.text += "if (in[n] % 4 == 1) { out[t] = x; return; }\n";
            }
        }
        let start = format!("KERNEL k{index}(const uint *in, uint *out, uint n) {{\nuint x = in[t];\n");
        self.text += &format!("{start}{}out[t] = x;\n}}\n", body.text);
    }

    /// A kernel that reads only the x id, in a group of any shape. The work-items of a column make the same atomic
    /// stores, so a round rewrites all of an array only if the group is one row.
    fn add_folded_kernel(&mut self, index: usize) {
        let ((width, height), arrays) = (self.pick(&SHAPES), self.random.usize(2..4));
        let (mut start, mut round) = (String::new(), String::new());
        for array in 0..arrays {
            let [written, read, first] = [(); 3].map(|()| self.pick(&PERMUTATIONS));
            start += &format!("SHARED uint a{array}[256];\n");
            let read = if array == 0 { read } else { written };
            if array == 0 {
                start += &match self.one_in(2) || first != read {
                    true => "for (uint i = 0; i < 256; i++) PUT(a0[i], n + i);\n".to_owned(),
                    false => format!("PUT(a0[{first}], x);\n"),
                };
            }
            round += &format!("PUT(a{array}[{written}], x + k); SYNC; x = x * 3 + a{array}[{read}]; SYNC;\n");
        }
        self.text += &format!(
            "KERNEL k{index}_{width}x{height}(const uint *in, uint *out, uint n) {{\nuint x = in[t];\n{start}SYNC;\n\
             for (uint k = 0; k < n; k++) {{\n{round}}}\nPUT(out[t], x);\n}}\n"
        );
    }

    /// Appends code that fills those of `needs` that `code` may leave unwritten.
    fn provide(&mut self, code: Code, needs: Variables) -> Code {
        let missing = needs & !code.effects.fills;
        (0..self.arrays.len())
            .filter(|index| missing >> index & 1 == 1)
            .fold(code, |code, index| code.then(self.fill(index)))
    }

    fn block(&mut self, depth: u32, fills_its_own: bool) -> Code {
        (0..self.random.usize(1..4)).fold(Code::default(), |code, _| {
            let next = self.statement(depth);
            let code = if fills_its_own || self.one_in(3) { self.provide(code, next.effects.needs) } else { code };
            code.then(next)
        })
    }

    fn statement(&mut self, depth: u32) -> Code {
        let fills_its_own = self.one_in(2);
        match self.random.u32(..if depth == 0 { 14 } else { 19 }) {
            0 | 1 => Code::barrier(),
            2 => Code::new(self.pick(&WEAK_BARRIERS), Effects { waits: true, ..Effects::default() }),
            3 => self.divergent_branch(),
            4..=6 if !self.functions.is_empty() => self.call(),
            14..=16 => {
                let first = self.block(depth - 1, fills_its_own);
                self.focus.clear();
                let second = if self.one_in(3) { Code::default() } else { self.block(depth - 1, fills_its_own) };
                let text =
                    format!("if ({}) {{\n{}}} else {{\n{}}}", self.pick(&UNIFORM_CONDITIONS), first.text, second.text);
                Code::new(&text, first.effects.or(second.effects))
            }
            17 | 18 => {
                let first = self.block(depth - 1, fills_its_own).then(self.statement(0));
                self.focus.clear();
                let (body, trips) =
                    (first.then(self.block(depth - 1, fills_its_own)).repeatable(), self.pick(&TRIP_COUNTS));
                let text = format!("for (uint k = 0; k < {trips}; k++) {{\n{}}}", body.text);
                Code::new(
                    &text,
                    if trips == TRIP_COUNTS[0] { body.effects.or(Effects::default()) } else { body.effects },
                )
            }
            _ => self.access(),
        }
    }

    fn variable(&mut self) -> usize {
        if self.focus.is_empty() || self.one_in(6) {
            self.focus.push(self.random.usize(..self.arrays.len()));
        }
        self.pick(&self.focus.clone())
    }

    /// An expression for the first cell in use.
    fn start(&mut self, index: usize) -> String {
        let Array { name, first, .. } = self.arrays[index].clone();
        match self.random.u32(..12) {
            0 => format!("same({name} + {first})"),
            1..=5 if name == "launched" => "launched_too".to_owned(),
            _ => format!("({name} + {first})"),
        }
    }

    fn fill(&mut self, index: usize) -> Code {
        let Array { name, count, target, .. } = self.arrays[index].clone();
        let text = match (target, self.start(target.unwrap_or(index)), self.random.u32(..8)) {
            (Some(_), start, _) => format!("if (t == 9) {name} = {start};"),
            (_, start, 0) => format!("fill({start}, {count}, x);"),
            (_, start, 1) => format!("if (t == 70) __builtin_memset({start}, x, {count} * sizeof *{name});"),
            (_, start, 2) if count <= 256 => format!("if (t < {count}) put({start}, {count} - 1 - t, x);"),
            (_, start, 3..=5) if count <= 256 => format!("if (t < {count}) {start}[t] = x;"),
            (_, start, _) => format!("for (uint i = t; i < {count}; i += 256) {start}[i] = x ^ i;"),
        };
        Code::new(&text, Effects { fills: 1 << index, ..Effects::writing(1 << index) })
    }

    /// One statement without a barrier.
    fn access(&mut self) -> Code {
        let index = self.variable();
        let Array { name, ty, count, is_read, target, .. } = self.arrays[index].clone();
        if let Some(target) = target {
            let text = format!("x = x * 3 + {name}[x % {}];", self.arrays[target].count);
            return Code::new(&text, Effects::reading(1 << index | 1 << target));
        }
        let (start, bit) = (self.start(index), 1 << index);
        let cell = format!("({}) % {count}", self.pick(&["x", "255 - t", "t + 64", "t * 7 + n", "n", "t + 256"]));
        let update = Effects { needs: bit, ..Effects::writing(bit) };
        match self.random.u32(..if is_read { 16 } else { 5 }) {
            0 | 1 => self.fill(index),
            // These leave some cells as they were, so what was there stays live.
            2 => Code::new(
                &format!("for (uint i = t; i < {count} - 1; i += 256) {start}[i] = x;"),
                Effects::writing(bit),
            ),
            3 => Code::new(&format!("if (t < {count} && x & 2) {start}[t] = x;"), Effects::writing(bit)),
            4 => Code::new(
                &format!("__scoped_atomic_fetch_add(&{start}[{cell}], x, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);"),
                update,
            ),
            5 => Code::new(&format!("if (t < {count}) x += {start}[t], {start}[t] = x * 5;"), update),
            6 => Code::new(&format!("x = x * 3 + peek({start}, {cell});"), Effects::reading(bit)),
            7 if self.one_in(3) => {
                Code::new(&format!("x += ((volatile {ty} *){start})[{cell}];"), Effects::reading(bit))
            }
            8 | 9 => {
                let is_alike = |other: &usize| self.arrays[*other].ty == ty && self.arrays[*other].target.is_none();
                let other = self.pick(&(0..self.arrays.len()).filter(is_alike).collect::<Vec<_>>());
                let condition = self.pick(&[UNIFORM_CONDITIONS, DIVERGENT_CONDITIONS].concat());
                let (second, count) = (self.start(other), count.min(self.arrays[other].count));
                let text = format!("x = x * 3 + ({condition} ? {start} : {second})[x % {count}];");
                Code::new(&text, Effects::reading(bit | 1 << other))
            }
            _ => Code::new(&format!("x = x * 3 + {start}[{cell}];"), Effects::reading(bit)),
        }
    }

    /// Both sides run at once, so they must not race with each other, and neither fills anything.
    fn divergent_branch(&mut self) -> Code {
        let first = if self.functions.is_empty() || self.one_in(2) { self.access() } else { self.call() };
        self.focus.clear();
        let second = self.access();
        if first.effects.waits || first.effects.races_with(second.effects) {
            return second;
        }
        let text = format!("if ({}) {{\n{}}} else {{\n{}}}", self.pick(&DIVERGENT_CONDITIONS), first.text, second.text);
        Code::new(&text, Effects { fills: 0, ..first.effects.or(second.effects) })
    }

    fn call(&mut self) -> Code {
        let functions = self.functions.clone();
        let (first, second, mode) = (self.pick(&functions), self.pick(&functions), self.random.usize(..3));
        let effects =
            |function: &Function| function.modes.get(mode).copied().unwrap_or(function.modes[0].or(function.modes[1]));
        let (one, either) = (effects(&first), effects(&first).or(effects(&second)));
        let (a, b, arguments) = (&first.name, &second.name, format!("x, n, {}", ["0", "1", "n & 2"][mode]));
        match self.random.u32(..9) {
            0 => Code::new(&format!("x = apply({a}, {arguments});"), one),
            1 => Code::new(&format!("x = (n & 1 ? {a} : {b})({arguments});"), either),
            2 => {
                let table = format!("table{}", self.text.len());
                self.text +=
                    &format!("static DEVICE {} Step {table}[] = {{{a}, {b}}};\n", if mode == 0 { "" } else { "const" });
                let is_free = !either.waits && !either.races_with(either);
                Code::new(&format!("x = {table}[{} % 2]({arguments});", if is_free { "t" } else { "n" }), either)
            }
            _ => Code::new(&format!("x = {a}({arguments});"), one),
        }
    }
}
