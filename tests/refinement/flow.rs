//! Random functions that test a few narrow variables again and again, along any shape of control flow.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::{Run, Scratch, tool};

const PREDICATES: &[&str] = &["eq", "ne", "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const OPERATIONS: &[&str] = &[
    "add", "add nsw", "add nsw", "add nuw", "add nuw", "sub", "sub nsw", "sub nuw", "and", "and", "or", "xor", "lshr",
    "ashr", "shl", "mul",
];
const VARIABLES: usize = 3;
const MAX_BLOCKS: usize = 12;

struct Flow {
    rng: Rng,
    text: String,
    names: usize,
    /// How many blocks have been named so far.
    blocks: usize,
    current: usize,
}

/// `count` definitions. Their variables are written as memory, and LLVM makes the phis.
pub fn functions(count: u64, rng: &mut Rng) -> Vec<String> {
    let mut module = format!("{}declare void @llvm.assume(i1)\n", super::PRELUDE);
    for index in 0..count {
        let mut flow = Flow { rng: rng.fork(), text: String::new(), names: 0, blocks: 1, current: 0 };
        let params: Vec<_> =
            (0..VARIABLES).map(|at| format!("i4 {}%a{at}", flow.pick(&["", "", "noundef "]))).collect();
        writeln!(module, "define i4 @f{index}({}) {{\nentry:\n{}}}", params.join(", "), flow.body()).unwrap();
    }
    let scratch = Scratch::new();
    let input = scratch.write("flow.ll", module);
    let output = tool("opt-22").args(["-S", "-passes=mem2reg,dce,instnamer"]).arg(input).succeeds();
    super::definitions(&output).map(|definition| format!("define {definition}\n}}\n")).collect()
}

impl Flow {
    fn body(mut self) -> String {
        for at in 0..VARIABLES {
            let start = if self.rng.u32(..5) == 0 { self.constant() } else { format!("%a{at}") };
            self.line(format!("%m{at} = alloca i4\n  store i4 {start}, ptr %m{at}"));
        }
        self.line("%flag = alloca i1\n  store i1 false, ptr %flag\n  br label %b0".to_owned());
        while self.current < self.blocks {
            writeln!(self.text, "b{}:", self.current).unwrap();
            (0..self.rng.u32(..5)).for_each(|_| self.statement());
            self.terminator();
            self.current += 1;
        }
        self.text
    }

    fn pick(&mut self, items: &[&'static str]) -> &'static str {
        items[self.rng.usize(..items.len())]
    }

    fn line(&mut self, text: String) {
        writeln!(self.text, "  {text}").unwrap();
    }

    fn emit(&mut self, text: String) -> String {
        self.names += 1;
        self.line(format!("%v{} = {text}", self.names));
        format!("%v{}", self.names)
    }

    fn constant(&mut self) -> String {
        if self.rng.bool() { self.rng.i32(-1..3) } else { self.rng.i32(-8..8) }.to_string()
    }

    fn variable(&mut self) -> String {
        let at = self.rng.usize(..VARIABLES);
        self.emit(format!("load i4, ptr %m{at}"))
    }

    fn operand(&mut self) -> String {
        if self.rng.bool() { self.constant() } else { self.variable() }
    }

    fn operation(&mut self, a: &str) -> String {
        let (op, pick, b) = (self.pick(OPERATIONS), self.pick(&["umin", "umax", "smin", "smax"]), self.operand());
        let text = match self.rng.u32(..20) {
            0..3 => format!("call i4 @llvm.{pick}(i4 {a}, i4 {b})"),
            3 => format!("call i4 @llvm.usub.sat(i4 {a}, i4 {b})"),
            4 => format!("{} i4 {a}, {b}", self.pick(&["udiv", "urem", "srem"])),
            5 => format!("freeze i4 {a}"),
            6 | 7 => format!("select i1 {}, i4 {a}, i4 {b}", self.condition(0)),
            _ => format!("{op} i4 {a}, {b}"),
        };
        self.emit(text)
    }

    fn term(&mut self) -> String {
        let variable = self.variable();
        if self.rng.u32(..3) == 0 { self.operation(&variable) } else { variable }
    }

    fn extended(&mut self) -> String {
        let (extension, value) = (self.pick(&["zext", "sext"]), self.term());
        self.emit(format!("{extension} i4 {value} to i8"))
    }

    fn condition(&mut self, depth: u32) -> String {
        let (sign, predicate) = (if self.rng.u32(..12) == 0 { "samesign " } else { "" }, self.pick(PREDICATES));
        let text = match self.rng.u32(if depth == 0 { 4..24 } else { 0..24 }) {
            choice @ 0..4 => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                match choice {
                    0 => format!("select i1 {a}, i1 {b}, i1 false"),
                    1 => format!("select i1 {a}, i1 true, i1 {b}"),
                    _ => format!("{} i1 {a}, {b}", self.pick(&["and", "or", "xor"])),
                }
            }
            4 | 5 => "load i1, ptr %flag".to_owned(),
            6 => format!("trunc {}i4 {} to i1", self.pick(&["", "nuw "]), self.term()),
            7 => format!("icmp {sign}{predicate} i8 {}, {}", self.extended(), self.rng.i32(-10..18)),
            8 | 9 => format!("icmp {sign}{predicate} i8 {}, {}", self.extended(), self.extended()),
            10..17 => format!("icmp {sign}{predicate} i4 {}, {}", self.term(), self.constant()),
            _ => format!("icmp {sign}{predicate} i4 {}, {}", self.term(), self.term()),
        };
        self.emit(text)
    }

    fn statement(&mut self) {
        let at = self.rng.usize(..VARIABLES);
        let text = match self.rng.u32(..24) {
            0..4 => {
                let old = self.emit(format!("load i4, ptr %m{at}"));
                format!("store i4 {}, ptr %m{at}", self.operation(&old))
            }
            4 => format!("store i4 {}, ptr %m{at}", self.term()),
            5 | 6 => format!("store i4 {}, ptr %m{at}", self.constant()),
            7 | 8 => format!("store i1 {}, ptr %flag", self.condition(1)),
            9 if self.rng.bool() => format!("call void @llvm.assume(i1 {})", self.condition(1)),
            10 => format!("call void (...) @sink(i8 {})", self.extended()),
            11..16 => {
                let value = self.term();
                format!("call void (...) @sink(i4 {})", self.operation(&value))
            }
            _ => format!("call void (...) @sink(i1 {})", self.condition(0)),
        };
        self.line(text);
    }

    /// Mostly a new block, so that conditions nest. Another later one makes a join.
    fn target(&mut self) -> String {
        let is_new = self.current + 1 == self.blocks || self.blocks < MAX_BLOCKS && self.rng.u32(..10) < 6;
        self.blocks += usize::from(is_new);
        format!("label %b{}", if is_new { self.blocks - 1 } else { self.rng.usize(self.current + 1..self.blocks) })
    }

    /// Steps a variable, and goes back while a test of it holds. The loop need not be reducible.
    fn latch(&mut self) -> String {
        let (at, flag, step) =
            (self.rng.usize(..VARIABLES), self.pick(&["", "nsw", "nuw"]), self.pick(&["1", "-1", "2", "3"]));
        let old = self.emit(format!("load i4, ptr %m{at}"));
        let new = self.emit(format!("add {flag} i4 {old}, {step}"));
        self.line(format!("store i4 {new}, ptr %m{at}"));
        let (tested, predicate, limit) =
            (if self.rng.bool() { old } else { new }, self.pick(PREDICATES), self.operand());
        let again = self.emit(format!("icmp {predicate} i4 {tested}, {limit}"));
        let head = self.current.saturating_sub(self.rng.usize(..4));
        format!("br i1 {again}, label %b{head}, {}", self.target())
    }

    fn terminator(&mut self) {
        let text = match if self.current >= MAX_BLOCKS { usize::MAX } else { self.rng.usize(..19 + self.current) } {
            0..8 => format!("br i1 {}, {}, {}", self.condition(2), self.target(), self.target()),
            8..12 => self.latch(),
            12 | 13 => {
                let (value, default) = (self.term(), self.target());
                let cases: Vec<_> = (-8..8).filter(|_| self.rng.u32(..6) == 0).collect();
                let cases: Vec<_> = cases.into_iter().map(|case| format!("i4 {case}, {}", self.target())).collect();
                format!("switch i4 {value}, {default} [{}]", cases.join(" "))
            }
            14..18 => format!("br {}", self.target()),
            _ => format!("ret i4 {}", self.term()),
        };
        self.line(text);
    }
}
