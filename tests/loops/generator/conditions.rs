//! Conditions around statements and loops: affine ones, invariant ones, and ones on data.

use super::headers::{DEEPEST, Range};
use super::idiom::Idiom;
use super::kernel::{Kernel, block};

/// `@` and `#` are counters and `$` is a size. These hold in the same places if a counter is unsigned.
const AFFINE: [&str; 13] = [
    "@ < #",
    "@ >= #",
    "@ == #",
    "@ != #",
    "@ > 0",
    "@ != 0",
    "@ == 0",
    "@ + 1 < $",
    "@ + 1 != $",
    "@ + # < $",
    "@ + # >= 3",
    "2 * @ <= # + reach",
    "@ >= reach",
];
/// The first two wrap, to test both ends at once.
const AFFINE_IN_C: [&str; 3] = ["(unsigned)(@ - reach) < (unsigned)$", "(unsigned)(@ - # + 2) < 5", "@ % 2 == 0"];

const INVARIANT: [&str; 7] =
    ["flag == 0", "flag == 1", "beta == 0", "beta != 0", "beta != 1", "beta > 0 && flag != 3", "n > m || q == 3"];

/// Something that a statement may use because of a condition around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Guarded {
    /// The array `bias`, which is not null or absent.
    Bias,
    /// An integer that is not 0.
    Divisor(&'static str),
    /// The scalar `factor`, which was tested.
    Factor,
}

/// The head of an `if`, with what goes before and after it.
#[derive(Default)]
struct Test {
    before: String,
    condition: String,
    allows: Option<Guarded>,
    /// A scalar is set in each arm and used after them.
    has_result: bool,
}

impl Kernel {
    fn comparison(&mut self) -> String {
        let form = if self.is_c() && self.chance(20) { self.pick(&AFFINE_IN_C) } else { self.pick(&AFFINE) };
        let first = self.any_depth();
        let others: Vec<_> = (0..self.loops.len()).filter(|&depth| depth != first).collect();
        let second = self.random.choice(others).map_or("reach", |depth| self.loops[depth].counter);
        form.replace('@', self.loops[first].counter).replace('#', second).replace('$', &self.any_size())
    }

    fn affine_test(&mut self) -> Test {
        let mut condition = self.comparison();
        if self.chance(25) {
            condition = format!("{condition} {} {}", self.pick(&["&&", "&&", "||"]), self.comparison());
        }
        Test { condition, ..Test::default() }
    }

    fn invariant_test(&mut self) -> Test {
        let (condition, allows) = match self.random.u8(..10) {
            0..3 => (if self.is_c() { "bias" } else { "present(bias)" }, Some(Guarded::Bias)),
            3 | 4 => ("flag != 0", Some(Guarded::Divisor("flag"))),
            _ => (self.pick(&INVARIANT), None),
        };
        Test { condition: condition.into(), allows, has_result: self.flaw(15), ..Test::default() }
    }

    /// It may be in an array that the nest is likely to write.
    fn tested_cell(&mut self) -> String {
        let array = if self.flaw(50) { self.pick(&[0, 1]) } else { self.pick(&[2, 3]) };
        self.cell_here(array)
    }

    fn data_test(&mut self) -> Test {
        let is_free = |guarded| !self.guarded.contains(&guarded);
        let (has_divisor, has_factor) = (is_free(Guarded::Divisor("divisor")), is_free(Guarded::Factor));
        let (before, condition, allows) = match self.random.u8(..10) {
            0..2 if has_divisor => {
                let counter = self.any_counter();
                let before = format!("divisor = {};\n", self.key(counter, 3));
                (before, "divisor != 0".into(), Some(Guarded::Divisor("divisor")))
            }
            2..6 if has_factor => {
                (format!("factor = {};\n", self.tested_cell()), "factor != 0".into(), Some(Guarded::Factor))
            }
            6 => (String::new(), format!("{} != 0", self.tested_cell()), None),
            _ => (String::new(), format!("{} <= {}", self.tested_cell(), self.tested_cell()), None),
        };
        Test { before, condition, allows, has_result: self.flaw(40) }
    }

    /// A statement, perhaps under an affine condition.
    pub fn in_domain(&mut self, statement: impl FnOnce(&mut Self) -> String) -> String {
        if !self.writes(Idiom::Domains, 45) {
            return statement(self);
        }
        let test = self.affine_test();
        self.under(test, statement, Self::lone_store)
    }

    /// A loop, perhaps under conditions.
    pub fn under_conditions(&mut self, level: impl FnOnce(&mut Self) -> String) -> String {
        let is_inner = !self.loops.is_empty();
        let invariant = self.writes(Idiom::Versions, if is_inner { 40 } else { 10 }).then(|| self.invariant_test());
        let affine = (is_inner && self.writes(Idiom::Domains, 20)).then(|| self.affine_test());
        let data = (is_inner && self.writes(Idiom::Guards, 50)).then(|| self.data_test());
        let mut tests: Vec<_> = [invariant, affine, data].into_iter().flatten().collect();
        self.random.shuffle(&mut tests);
        self.under_all(tests, Box::new(level))
    }

    fn under_all(&mut self, mut tests: Vec<Test>, level: Box<dyn FnOnce(&mut Self) -> String + '_>) -> String {
        match tests.pop() {
            Some(test) => self.under(test, |this| this.under_all(tests, level), Self::other_arm),
            None => level(self),
        }
    }

    fn under(&mut self, test: Test, body: impl FnOnce(&mut Self) -> String, other: fn(&mut Self) -> String) -> String {
        let Test { before, condition, allows, has_result } = test;
        let held = self.guarded.len();
        self.guarded.extend(allows);
        let body = body(self);
        self.guarded.truncate(held);

        if has_result && !self.loops.is_empty() {
            let (yes, no, user) = (self.tested_cell(), self.pick(&["u = 1;\n", "u = s;\n", ""]), self.cell_here(1));
            self.live_out.extend(self.random.bool().then_some("u"));
            return format!("{before}if ({condition}) {{\n{body}u = {yes};\n}} else {{\n{no}}}\n{user} += u;\n");
        }
        match self.random.u8(..10) {
            0..2 if !self.loops.is_empty() => format!("{before}if (!({condition})) continue;\n{body}"),
            2..5 => format!("{before}if ({condition}) {{\n{body}}} else {{\n{}}}\n", other(self)),
            _ => before + &block(&format!("if ({condition})"), &body),
        }
    }

    /// What runs in place of a loop: another loop, or a statement.
    fn other_arm(&mut self) -> String {
        // A fourth long loop would run for too long.
        if self.loops.len() + 1 >= DEEPEST || !self.loops.is_empty() && self.chance(35) {
            return self.lone_store();
        }
        let range = self.range_like(Range::Whole(self.loops.len()));
        let level = self.new_loop(range);
        self.loops.push(level);
        let body = self.lone_store();
        block(&self.loops.pop().unwrap().header, &body)
    }

    /// `cell`, or often something that only a condition around it makes safe.
    pub fn guarded_operand(&mut self, cell: impl FnOnce(&mut Self) -> String) -> String {
        let guarded = self.random.choice(&self.guarded).copied().filter(|_| self.chance(50));
        match guarded {
            Some(Guarded::Bias) if self.is_c() => format!("bias[{}]", self.any_counter()),
            Some(Guarded::Bias) => format!("bias({})", self.any_counter()),
            Some(Guarded::Divisor(divisor)) => format!("({} + 12 / {divisor})", cell(self)),
            Some(Guarded::Factor) => "factor".into(),
            None => cell(self),
        }
    }
}
