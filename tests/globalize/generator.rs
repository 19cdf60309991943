//! Random OpenMP offload programs in C, whose output does not depend on the number or order of threads.
//!
//! Code is generated in a [`Scope`], which says what it may read and write. A parallel loop narrows the
//! scope: iteration `i` owns cell `i` of some arrays, and may only read the rest. A function owns the
//! array that it is given, so it may be called anywhere.

use fastrand::Rng;

const PRELUDE: &str = r#"#include <omp.h>
#include <stdio.h>
#define CALLED __attribute__((noinline))
typedef unsigned U;
enum { N = 6, ROWS = 4, BOARD = 4 };
struct View { U tag; U *cells; };
struct Pair { U first, second; };
#pragma omp begin declare target
static const struct Pair BLANK = {3, 4};
static void assign(struct Pair *to, const struct Pair *from) { *to = *from; }
static void deposit(U *p, U x) { *p += x; }
static CALLED U *same(U *p) { return p; }
static CALLED U peek(const U *p) { return *p; }
static CALLED void bump(U *p, U x) { *p = *p * 3 + x; }
static CALLED void aim(struct View *view, U *p) { view->cells = p; }
__attribute__((weak)) U opaque(const U *p) { return *p + 1; }
#define EXCHANGE(board, cells, x) { \
  U me = omp_get_thread_num(), other = (me + 1) % omp_get_num_threads(), mine[N]; \
  for (int k = 0; k < N; k++) mine[k] = (x) * k + me; \
  board[me] = mine; \
  _Pragma("omp barrier") _Pragma("omp for") \
  for (int k = 0; k < N; k++) cells[k] += board[other][k] - other; }
static void exchange(U **board, U *cells, U x) EXCHANGE(board, cells, x)
"#;

const MAIN: &str = r#"int main(int argc, char **argv) {
  U grid[ROWS * N], check = 0, seed = argc + 4;
  for (int i = 0; i < ROWS * N; i++) grid[i] = i * 37 + 11;
"#;

const KERNELS: [&str; 3] = ["teams distribute", "teams distribute", "teams distribute parallel for"];
const SCALAR_TYPES: [&str; 8] = ["U", "U", "U", "U", "unsigned long", "unsigned char", "double", "float"];

#[derive(Clone)]
struct Variable {
    /// Expressions that all name it.
    names: Vec<String>,
    /// For an array, its number of cells, which is at least `N`.
    length: Option<String>,
    /// It or its cells have the type `U`.
    plain: bool,
    writable: bool,
}

impl Variable {
    fn scalar(name: &str, writable: bool) -> Self {
        Self { names: vec![name.to_owned()], length: None, plain: true, writable }
    }

    fn array(name: &str, length: &str) -> Self {
        Self { length: Some(length.to_owned()), ..Self::scalar(name, true) }
    }
}

#[derive(Clone)]
struct Scope {
    variables: Vec<Variable>,
    /// The function being written, unless this is a kernel.
    function: Option<usize>,
    /// How many regions and how many blocks of any kind lie around it in its function.
    regions: u32,
    blocks: u32,
}

struct Generator<'r> {
    random: &'r mut Rng,
    functions: usize,
    names: u32,
    /// Calls multiply the running time, so each body gets only a few.
    calls_left: u32,
    /// Without weak callees, atomics and the like, LLVM can often make a kernel SPMD.
    tame: bool,
    /// A tame program of few statements, in which one hazard is not hidden behind another.
    brief: bool,
    variable_lengths: bool,
}

pub fn generate(random: &mut Rng, variable_lengths: bool) -> String {
    let brief = random.u32(..3) == 0;
    let (functions, tame) = (random.usize(0..if brief { 2 } else { 4 }), brief || random.bool());
    Generator { random, functions, names: 0, calls_left: 0, tame, brief, variable_lengths }.program()
}

impl Generator<'_> {
    fn program(&mut self) -> String {
        let mut text = PRELUDE.to_owned();
        for index in 0..self.functions {
            let prefix = self.pick(&["static", "static", "static CALLED", "CALLED"]);
            text += &format!("{prefix} U f{index}(U *data, U x, int depth);\n");
        }
        for index in 0..self.functions {
            text += &format!("U f{index}(U *data, U x, int depth) {{\n{}return x;\n}}\n", self.body(Some(index)));
        }
        text += "#pragma omp end declare target\n";
        text += MAIN;
        for _ in 0..self.random.u32(1..3) {
            let (kernel, limit) =
                (self.pick(&KERNELS), self.pick(&["", " thread_limit(4)", " thread_limit(8)", " thread_limit(33)"]));
            text += &format!(
                "#pragma omp target {kernel} map(tofrom: grid){limit}\nfor (int row = 0; row < ROWS; row++) {{\n"
            );
            text += &format!(
                "U *data = grid + row * N, x = seed + row;\nint depth = seed - 3;\n{}data[0] += x;\n}}\n",
                self.body(None)
            );
        }
        text + "for (int i = 0; i < ROWS * N; i++) check = check * 31 + grid[i];\nprintf(\"%u\\n\", check);\n}\n"
    }

    fn body(&mut self, function: Option<usize>) -> String {
        self.calls_left = 2;
        let variables = vec![Variable::array("data", "N"), Variable::scalar("x", true)];
        self.block(&Scope { variables, function, regions: 0, blocks: 0 })
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn find(&mut self, scope: &Scope, wanted: impl Fn(&Variable) -> bool) -> Option<usize> {
        let found: Vec<usize> = (0..scope.variables.len()).filter(|&index| wanted(&scope.variables[index])).collect();
        self.random.choice(found)
    }

    fn writable_array(&mut self, scope: &Scope) -> Option<String> {
        let index = self.find(scope, |variable| variable.writable && variable.length.is_some())?;
        Some(self.pick(&scope.variables[index].names))
    }

    /// The scalar itself, or a cell of the array.
    fn cell(&mut self, scope: &Scope, variable: &Variable) -> String {
        let name = self.pick(&variable.names);
        let Some(length) = &variable.length else { return name };
        match self.find(scope, |variable| variable.length.is_none()) {
            Some(index) if !self.one_in(4) => format!("{name}[(U){} % {length}]", scope.variables[index].names[0]),
            _ => format!("{name}[{length} - {}]", self.random.u32(1..=6)),
        }
    }

    fn read(&mut self, scope: &Scope, variable: &Variable) -> String {
        let cell = self.cell(scope, variable);
        match self.random.u32(..16) {
            0 if variable.plain => format!("peek(&{cell})"),
            1 if variable.plain && !self.tame => format!("opaque(&{cell})"),
            _ => format!("(U){cell}"),
        }
    }

    fn value(&mut self, scope: &Scope) -> String {
        let [first, second] = [(); 2].map(|()| {
            let variable = self.pick(&scope.variables);
            self.read(scope, &variable)
        });
        format!("({first} * {} + {second})", self.random.u32(1..20) * 2 + 1)
    }

    /// Mixes `value` into something writable. Every scope has such a thing.
    fn mix_in(&mut self, scope: &Scope, value: &str) -> String {
        let index = self.find(scope, |variable| variable.writable).unwrap();
        let (cell, plain) = (self.cell(scope, &scope.variables[index]), scope.variables[index].plain);
        match plain {
            true if self.one_in(5) => format!("bump(&{cell}, {value});\n"),
            true => format!("{cell} = {cell} * 5 + {value};\n"),
            false => format!("{cell} = ((U){cell} + {value}) % 251;\n"),
        }
    }

    fn block(&mut self, outer: &Scope) -> String {
        let mut scope = Scope { blocks: outer.blocks + 1, ..outer.clone() };
        let count = if outer.blocks == 0 && !self.brief { self.random.u32(4..9) } else { self.random.u32(1..4) };
        let mut text: String = (0..count).map(|_| self.statement(&mut scope)).collect();
        // Most locals are read at the end, and the others die early.
        for variable in &scope.variables[outer.variables.len()..] {
            if !self.one_in(3) {
                let value = self.read(&scope, variable);
                text += &self.mix_in(outer, &value);
            }
        }
        text
    }

    fn statement(&mut self, scope: &mut Scope) -> String {
        let may_nest = scope.blocks < 4;
        let may_fork = may_nest && scope.regions < 2 - u32::from(self.tame);
        let kinds = if self.brief && self.random.bool() { 21..26 } else { 0..27 };
        let chosen = match self.random.u32(kinds) {
            0..3 => Some(self.declare_scalar(scope)),
            3..6 => Some(self.declare_array(scope, may_fork)),
            6..8 => self.declare_alias(scope),
            8..13 if may_fork => Some(self.region(scope)),
            13..16 => self.call(scope),
            16..19 if may_nest => Some(self.control(scope)),
            19 if may_fork && !self.tame => self.exchange(scope),
            20 if scope.function.is_some() && scope.regions == 0 => {
                Some(format!("if ({} % 5 == 0) return x;\n", self.value(scope)))
            }
            21 | 22 => Some(self.update_in_loop(scope)),
            23 | 24 => self.copy_struct(scope, may_fork),
            25 => Some(self.dead_call(scope)),
            _ => None,
        };
        chosen.unwrap_or_else(|| {
            let value = self.value(scope);
            self.mix_in(scope, &value)
        })
    }

    fn declare_scalar(&mut self, scope: &mut Scope) -> String {
        let (name, ty, value) = (self.fresh("s"), self.pick(&SCALAR_TYPES), self.value(scope));
        scope.variables.push(Variable { plain: ty == "U", ..Variable::scalar(&name, !self.one_in(3)) });
        format!("{ty} {name} = {value} % 251;\n")
    }

    /// A local that is read in a loop, and then updated by a helper.
    fn update_in_loop(&mut self, scope: &mut Scope) -> String {
        let (name, value, helper) = (self.fresh("s"), self.value(scope), self.pick(&["deposit", "bump"]));
        let address = if self.one_in(3) { format!("same(&{name})") } else { format!("&{name}") };
        scope.variables.push(Variable::scalar(&name, self.random.bool()));
        format!("U {name} = {value};\nfor (int k = 0; k < depth + 2; k++) {helper}({address}, {name} / 10);\n")
    }

    /// A call that keeps a kernel generic until some passes have shown that it never runs.
    fn dead_call(&mut self, scope: &Scope) -> String {
        let value = self.value(scope);
        format!("{{\nU pad = 0, n = {value}, room = n;\nif (pad) room += 8;\nif (room * 4 < n * 4) opaque(0);\n}}\n")
    }

    /// Keeps a cell, and overwrites it through a helper. A region that calls the helper too may then use the old value.
    fn copy_struct(&mut self, scope: &mut Scope, may_fork: bool) -> Option<String> {
        let (cells, name) = (self.writable_array(scope)?, self.fresh("s"));
        scope.variables.push(Variable::scalar(&name, false));
        let mut text = format!("U {name} = {cells}[1];\nassign((struct Pair *){cells}, &BLANK);\n");
        if may_fork && !self.one_in(4) {
            text += "#pragma omp parallel for\nfor (int k = 0; k < N; k++) {\nstruct Pair pair;\n";
            text += &format!("assign(&pair, &BLANK);\n{cells}[k] += {name} + pair.second;\n}}\n");
        }
        Some(text)
    }

    fn declare_array(&mut self, scope: &mut Scope, may_fork: bool) -> String {
        let (name, value) = (self.fresh("a"), self.value(scope));
        let (mut text, mut length) = (String::new(), self.pick(&["N", "N", "7", "16", "40"]).to_owned());
        if self.variable_lengths && scope.regions == 0 && self.one_in(3) {
            length = self.fresh("n");
            let extra = if self.one_in(2) { format!("{value} % 4") } else { "depth".to_owned() };
            text += &format!("U {length} = N + {extra};\n");
        }
        text += &format!("U {name}[{length}];\n");
        if may_fork && self.random.bool() {
            text += "#pragma omp parallel for\n";
        }
        text += &format!("for (int k = 0; k < (int){length}; k++) {name}[k] = {value} + k * 7;\n");
        scope.variables.push(Variable::array(&name, &length));
        text
    }

    fn declare_alias(&mut self, scope: &mut Scope) -> Option<String> {
        let index = self.find(scope, |variable| variable.plain)?;
        let (name, variable) = (self.fresh("p"), &mut scope.variables[index]);
        let address = format!("{}{}", if variable.length.is_some() { "" } else { "&" }, self.pick(&variable.names));
        let (text, pointer) = match self.random.u32(..5) {
            0 => (format!("U *{name} = same({address});\n"), name),
            1 => (format!("struct View {name};\naim(&{name}, {address});\n"), format!("{name}.cells")),
            2 => (format!("unsigned long {name} = (unsigned long){address};\n"), format!("((U *){name})")),
            _ => (format!("U *{name} = {address};\n"), name),
        };
        variable.names.push(if variable.length.is_some() { pointer } else { format!("(*{pointer})") });
        Some(text)
    }

    fn control(&mut self, scope: &Scope) -> String {
        let (value, trip) = (self.value(scope), self.fresh("t"));
        match self.random.u32(..4) {
            0 => format!("{{\n{}}}\n{{\n{}}}\n", self.block(scope), self.block(scope)),
            1 => format!("if ({value} & 2) {{\n{}}} else {{\n{}}}\n", self.block(scope), self.block(scope)),
            _ => format!("for (int {trip} = 0; {trip} < 2; {trip}++) {{\n{}}}\n", self.block(scope)),
        }
    }

    fn call(&mut self, scope: &Scope) -> Option<String> {
        let first = if self.one_in(3) { 0 } else { scope.function.map_or(0, |index| index + 1) };
        if first >= self.functions || self.calls_left == 0 || scope.regions > 1 {
            return None;
        }
        self.calls_left -= 1;
        let [one, another] = [(); 2].map(|()| self.random.usize(first..self.functions));
        let (value, result) = (self.value(scope), self.fresh("r"));
        let callee = if !self.tame && self.one_in(6) {
            format!("({value} & 1 ? f{one} : f{another})")
        } else {
            format!("f{one}")
        };
        let (setup, array) = match self.writable_array(scope) {
            Some(array) => (String::new(), array),
            None => (format!("U own[N] = {{{value}}};\n"), "own".to_owned()),
        };
        let mix = self.mix_in(scope, &result);
        Some(format!("if (depth > 0) {{\n{setup}U {result} = {callee}({array}, {value}, depth - 1);\n{mix}}}\n"))
    }

    /// Each thread shows an array of its own to its neighbour.
    fn exchange(&mut self, scope: &Scope) -> Option<String> {
        let (cells, value) = (self.writable_array(scope)?, self.value(scope));
        let how = self.pick(&["exchange", "EXCHANGE"]);
        Some(format!(
            "{{\nU *board[BOARD], shown = {value};\n#pragma omp parallel num_threads(BOARD)\n{how}(board, {cells}, shown);\n}}\n"
        ))
    }

    fn region(&mut self, scope: &Scope) -> String {
        let clause = match self.random.u32(..10) {
            0 => " if(0)".to_owned(),
            1 if !self.tame => format!(" if({} & 1)", self.value(scope)),
            2 => " num_threads(3)".to_owned(),
            _ => String::new(),
        };
        if self.one_in(4) {
            let [first, second] = [(); 2].map(|()| self.shared_loop(scope, "for"));
            format!("#pragma omp parallel{clause}\n{{\n{first}{second}}}\n")
        } else {
            self.shared_loop(scope, &format!("parallel for{clause}"))
        }
    }

    /// A loop whose iterations each work out `own` and hand it to one variable, which no other iteration reads.
    fn shared_loop(&mut self, outer: &Scope, directive: &str) -> String {
        let (index, own) = (self.fresh("i"), self.fresh("own"));
        let mut scope = Scope { regions: outer.regions + 1, ..outer.clone() };
        let written = self.find(outer, |variable| variable.writable).unwrap();
        let written = scope.variables.remove(written);
        scope.variables.iter_mut().for_each(|variable| variable.writable = false);
        scope.variables.push(Variable::scalar(&index, false));
        let start = self.value(&scope);
        scope.variables.push(Variable::scalar(&own, true));
        let (name, mut clause) = (self.pick(&written.names), String::new());
        let is_identifier = name.chars().all(char::is_alphanumeric);
        let finish = match self.random.u32(..3) {
            _ if written.length.is_some() => format!("{name}[{index}] = {name}[{index}] * 3 + {own};"),
            0 if written.plain && is_identifier && directive != "for" => {
                clause = format!(" reduction(+: {name})");
                format!("{name} += {own};")
            }
            1 if written.plain && !self.tame => format!("#pragma omp atomic\n{name} += {own};"),
            // The old value counts too. Overwriting it would hide whatever went wrong before.
            _ => format!("if ({index} == {}) {name} = ((U){name} + {own}) % 251;", self.random.u32(..6)),
        };
        let body = self.block(&scope);
        let header = format!("for (int counter = 0; counter < N; counter++) {{\nU {index} = counter, {own} = {start};");
        format!("#pragma omp {directive}{clause}\n{header}\n{body}{finish}\n}}\n")
    }
}
