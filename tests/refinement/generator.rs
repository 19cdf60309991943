//! Random valid functions: their control flow, their effects and their inputs.

use std::fmt::Write;

use fastrand::Rng;
use symbolic_expressions::Sexp;

use super::interpreter::OBJECTS;
use super::operations::{encode, pointer};
use super::patterns::{Patterns, head};
use super::syntax::{Inst, Kind, Type};
use super::theories;
use super::value::{Lane, Value, mask, signed};

/// The integer widths of one function. Few, so that values meet; often small, so that corner cases are common.
const WIDTHS: &[[u32; 4]] = &[
    [1, 2, 3, 4],
    [1, 3, 4, 5],
    [1, 2, 4, 8],
    [1, 4, 8, 16],
    [1, 8, 16, 32],
    [1, 16, 32, 64],
    [1, 8, 32, 64],
    [1, 32, 64, 128],
    [1, 7, 33, 65],
];
const FLOATS: &[f64] = &[0.0, 0.0, 1.0, 1.0, 2.0, 0.5, 3.0, 0.1, 256.0, 1e30, 1e-40, f64::INFINITY, f64::NAN];
const MAX_NESTING: usize = 2;

/// The values of a pattern's variables.
pub type Bindings = Vec<(String, Type, String)>;

pub struct Generator<'a> {
    pub rng: Rng,
    patterns: &'a Patterns,
    pub widths: [u32; 4],
    lanes: usize,
    /// The percentage of optional flags that are set.
    pub flag_rate: u32,
    /// The values that dominate the end of the text.
    pub scope: Vec<(Type, String)>,
    /// What was built so far, in any block, so that it can be built again elsewhere.
    history: Vec<(Sexp, Type, Bindings)>,
    params: Vec<(Type, String)>,
    body: String,
    block: String,
    names: usize,
}

/// The definition of a function `@name`, which may call `@sink`.
pub fn function(name: &str, patterns: &Patterns, mut rng: Rng) -> String {
    let mut generator = Generator {
        patterns,
        widths: WIDTHS[rng.usize(..WIDTHS.len())],
        lanes: [1, 1, 1, 1, 2, 3][rng.usize(..6)],
        flag_rate: [0, 10, 25, 50][rng.usize(..4)],
        rng,
        scope: Vec::new(),
        history: Vec::new(),
        params: Vec::new(),
        body: String::new(),
        block: "entry".to_owned(),
        names: 0,
    };
    for _ in 0..generator.rng.usize(2..6) {
        generator.statement(0);
    }
    let (ty, result) = generator.scope.last().cloned().unwrap_or((Type::int(1), "true".to_owned()));
    let params: Vec<_> =
        generator.params.iter().enumerate().map(|(at, (ty, attributes))| format!("{ty} {attributes}%a{at}")).collect();
    format!("define {ty} @{name}({}) {{\nentry:\n{}  ret {ty} {result}\n}}\n", params.join(", "), generator.body)
}

/// Arguments for `params`. Unless they are to be `plain`, some are undef, in whole or in part, or poison.
pub fn input(params: &[Inst<'_>], plain: bool, rng: &mut Rng) -> Vec<Value> {
    let mut last = 0;
    let mut lane = |param: &Inst<'_>| {
        let mut count = 1;
        if !plain && !param.has("noundef") {
            match rng.u32(..8) {
                0 => return Lane::Undef,
                1 => return Lane::Poison,
                2 => count = rng.usize(2..=3),
                _ => {}
            }
        }
        let value = |_| {
            last = bits(param.ty, last, rng);
            if let Some((low, end)) = param.range {
                last = low.wrapping_add(last % (end.wrapping_sub(low) & mask(param.ty.bits))) & mask(param.ty.bits);
            }
            last
        };
        Lane::any_of((0..count).map(value).collect())
    };
    params.iter().map(|param| (0..param.ty.lanes).map(|_| lane(param)).collect()).collect()
}

/// A value for one lane, likely to be a corner case or to be related to the `last` one.
pub fn bits(ty: Type, last: u128, rng: &mut Rng) -> u128 {
    let (width, bit) = (u128::from(ty.bits), 1u128 << rng.u32(..ty.bits));
    mask(if ty.kind == Kind::Ptr { 128 } else { ty.bits })
        & match (ty.kind, rng.u32(..20)) {
            (Kind::Ptr, _) => pointer(rng.u128(1..=OBJECTS), rng.u128(..5) * 8),
            (Kind::Float, 0..18) => {
                encode(FLOATS[rng.usize(..FLOATS.len())], ty.bits) | ((rng.u128(..3) / 2) << (width - 1))
            }
            (_, 0..4) => rng.u128(..4),
            (_, 4..6) => rng.u128(..width),
            (_, 6) => width - rng.u128(..2),
            (_, 7) => width.wrapping_sub(last),
            (_, 8) => !rng.u128(..3),
            (_, 9..11) => bit,
            (_, 11) => bit - 1,
            (_, 12) => bit.wrapping_neg(),
            (_, 13) => (1 << (width - 1)) - rng.u128(..2),
            (_, 14..16) => last,
            (_, 16) => !last,
            (_, 17) => last ^ bit,
            _ => rng.u128(..),
        }
}

impl Generator<'_> {
    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, text: &str) {
        writeln!(self.body, "  {text}").unwrap();
    }

    /// Adds an instruction that has a result, and returns its name.
    pub fn emit(&mut self, ty: Type, text: &str) -> String {
        let name = self.name("%v");
        self.line(&format!("{name} = {text}"));
        self.scope.push((ty, name.clone()));
        name
    }

    fn start(&mut self, block: &str) {
        writeln!(self.body, "{block}:").unwrap();
        block.clone_into(&mut self.block);
    }

    /// A `range` attribute for the integer type `ty`.
    pub fn range(&mut self, ty: Type) -> String {
        let (low, length) = (bits(ty, 0, &mut self.rng), bits(ty, 0, &mut self.rng).max(1));
        format!("range({} {}, {}) ", ty.times(1), signed(low, ty.bits), signed(low.wrapping_add(length), ty.bits))
    }

    pub fn param(&mut self, ty: Type) -> String {
        let known: Vec<_> = (0..self.params.len()).filter(|&index| self.params[index].0 == ty).collect();
        if self.rng.usize(..3) < known.len() {
            return format!("%a{}", self.pick(&known));
        }
        let noundef = if self.chance(25) { "noundef " } else { "" };
        let range = if ty.kind == Kind::Int && self.chance(12) { self.range(ty) } else { String::new() };
        self.params.push((ty, format!("{noundef}{range}")));
        format!("%a{}", self.params.len() - 1)
    }

    /// A value that is there already, or a parameter.
    pub fn value(&mut self, ty: Type) -> String {
        let known: Vec<_> = (0..self.scope.len()).filter(|&index| self.scope[index].0 == ty).collect();
        if known.is_empty() || self.chance(50) {
            return self.param(ty);
        }
        let index = self.pick(&known);
        self.scope[index].1.clone()
    }

    pub fn int_type(&mut self) -> Type {
        let step = self.pick(&[0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3]);
        Type::int(self.widths[step])
    }

    pub fn sink(&mut self, ty: Type, value: &str) {
        self.line(&format!("call void (...) @sink({ty} {value})"));
    }

    fn statement(&mut self, nesting: usize) {
        match self.rng.u32(if nesting < MAX_NESTING { 0..100 } else { 18..100 }) {
            0..9 => self.diamond(nesting),
            9..13 => self.repeat(nesting),
            13..18 => self.guarded_division(nesting),
            18..23 => self.access(),
            23..28 => self.moves(),
            28..46 if !self.history.is_empty() => self.echo(),
            46..58 => self.instantiate(false),
            58..68 => self.decidable(),
            _ => self.instantiate(true),
        }
    }

    fn instantiate(&mut self, is_rule: bool) {
        let patterns = if is_rule { &self.patterns.rules } else { &self.patterns.operations };
        let [left, right] = patterns[self.rng.usize(..patterns.len())].pick(&mut self.rng);
        if head(&right) == "normal-form" {
            return self.decidable();
        }
        let lanes = self.pick(&[1, self.lanes, self.lanes]);
        let (ty, mut bindings) = (self.type_for(&left, lanes, &[]), Bindings::new());
        self.show(&left, ty, &mut bindings);
        if is_rule && self.chance(25) {
            self.history.push((right, ty, bindings.clone()));
        }
        self.history.push((left, ty, bindings));
    }

    /// Few rules are about lanes, phis and loads, but much can go wrong with them.
    fn moves(&mut self) {
        let [left, _] = self.patterns.moves[self.rng.usize(..self.patterns.moves.len())].pick(&mut self.rng);
        let lanes = if matches!(head(&left), "load" | "extractelement") { 1 } else { self.lanes };
        let ty = self.type_for(&left, lanes, &[]);
        self.show(&left, ty, &mut Bindings::new());
    }

    /// A term for a decision procedure, and often the same in another order.
    fn decidable(&mut self) {
        let (expr, lanes) = (theories::term(&mut self.rng), self.pick(&[1, self.lanes]));
        let (ty, mut bindings) = (self.type_for(&expr, lanes, &[]), Bindings::new());
        self.show(&expr, ty, &mut bindings);
        if self.chance(40) {
            let other = theories::regrouped(&expr, &mut self.rng);
            self.show(&other, ty, &mut bindings);
        }
    }

    fn show(&mut self, expr: &Sexp, ty: Type, bindings: &mut Bindings) {
        let value = self.term(expr, ty, bindings);
        if self.chance(85) {
            self.sink(ty, &value);
        }
        // What is learnt of an expression must not leak to its operands, which a test of one would show.
        if let Some((_, ty, operand)) = bindings.first().filter(|bound| bound.1.kind == Kind::Int).cloned()
            && self.chance(15)
        {
            let test = self.test(ty, &operand);
            self.sink(Type::int(1).times(ty.lanes), &test);
        }
    }

    /// Builds something again, with other flags, from those of its operands that are still in scope.
    fn echo(&mut self) {
        let (expr, ty, mut bindings) = self.history[self.rng.usize(..self.history.len())].clone();
        bindings.retain(|(_, _, value)| !value.starts_with("%v") || self.scope.iter().any(|known| known.1 == *value));
        self.show(&expr, ty, &mut bindings);
    }

    fn test(&mut self, ty: Type, value: &str) -> String {
        let (predicate, bound) = (self.pick(&["eq", "ne", "ult", "ugt", "slt", "sgt"]), self.constant(ty, &[]));
        self.emit(Type::int(1).times(ty.lanes), &format!("icmp {predicate} {ty} {value}, {bound}"))
    }

    pub fn condition(&mut self) -> String {
        let (ty, bit) = (self.int_type(), Type::int(1));
        let value = self.value(ty);
        let test = if ty == bit { value } else { self.test(ty, &value) };
        if self.chance(50) { self.emit(bit, &format!("freeze i1 {test}")) } else { test }
    }

    /// Fills a block that goes on to `exit`, and returns its entry for a phi of type `ty` there.
    fn arm(&mut self, block: &str, exit: &str, ty: Type, fill: impl FnOnce(&mut Self) -> Option<String>) -> String {
        let outer = self.scope.len();
        self.start(block);
        let value = fill(self).unwrap_or_else(|| self.operand(ty));
        self.scope.truncate(outer);
        self.line(&format!("br label %{exit}"));
        format!("[ {value}, %{} ]", self.block)
    }

    fn statements(&mut self, nesting: usize) -> Option<String> {
        (0..self.rng.usize(..3)).for_each(|_| self.statement(nesting + 1));
        None
    }

    pub fn branch(
        &mut self,
        condition: &str,
        ty: Type,
        then: impl FnOnce(&mut Self) -> Option<String>,
        otherwise: impl FnOnce(&mut Self) -> Option<String>,
    ) -> String {
        let [yes, no, join] = ["then", "else", "join"].map(|prefix| self.name(prefix));
        self.line(&format!("br i1 {condition}, label %{yes}, label %{no}"));
        let first = self.arm(&yes, &join, ty, then);
        let second = self.arm(&no, &join, ty, otherwise);
        self.start(&join);
        // Two phis of one block may list their edges in different orders.
        let orders = [format!("phi {ty} {first}, {second}"), format!("phi {ty} {second}, {first}")];
        let phis = Vec::from_iter((0..self.pick(&[1, 1, 2])).map(|_| {
            let text = &orders[self.rng.usize(..2)];
            self.emit(ty, text)
        }));
        phis[1..].iter().for_each(|phi| self.sink(ty, phi));
        phis[0].clone()
    }

    fn diamond(&mut self, nesting: usize) {
        let (condition, ty) = (self.condition(), self.int_type());
        let phi = self.branch(&condition, ty, |this| this.statements(nesting), |this| this.statements(nesting));
        self.sink(ty, &phi);
    }

    fn guarded_division(&mut self, nesting: usize) {
        let (ty, op) = (self.int_type(), self.pick(&["udiv", "urem", "sdiv", "srem"]));
        let (dividend, divisor) = (self.value(ty), self.value(ty));
        let predicate = if op.starts_with('s') { "sgt" } else { "ne" };
        let safe = self.emit(Type::int(1), &format!("icmp {predicate} {ty} {divisor}, 0"));
        let divide = |this: &mut Self| {
            let quotient = this.emit(ty, &format!("{op} {ty} {dividend}, {divisor}"));
            // A rule of the division's type is likely to use it.
            let patterns = &this.patterns.rules;
            let [left, _] = patterns[this.rng.usize(..patterns.len())].pick(&mut this.rng);
            Some(this.term(&left, ty, &mut vec![("?x".to_owned(), ty, quotient)]))
        };
        let phi = self.branch(&safe, ty, divide, |this| this.statements(nesting));
        self.sink(ty, &phi);
    }

    /// A loop of a few rounds that carries one value.
    fn repeat(&mut self, nesting: usize) {
        let (ty, counter) = (self.int_type(), Type::int(self.widths[3]));
        let [head, latch, exit, next, carried] = ["loop", "latch", "exit", "%v", "%v"].map(|prefix| self.name(prefix));
        let (before, initial) = (self.block.clone(), self.operand(ty));
        self.line(&format!("br label %{head}"));
        self.start(&head);
        let index = self.emit(counter, &format!("phi {counter} [ 0, %{before} ], [ {next}, %{latch} ]"));
        let phi = self.emit(ty, &format!("phi {ty} [ {initial}, %{before} ], [ {carried}, %{latch} ]"));
        self.statement(nesting + 1);
        self.line(&format!("br label %{latch}"));
        self.start(&latch);
        let (op, step, rounds) = (self.pick(&["add", "xor", "mul", "sub nsw"]), self.operand(ty), self.rng.u32(1..4));
        self.line(&format!("{carried} = {op} {ty} {phi}, {step}"));
        self.line(&format!("{next} = add nuw {counter} {index}, 1"));
        let again = self.emit(Type::int(1), &format!("icmp ult {counter} {next}, {rounds}"));
        self.line(&format!("br i1 {again}, label %{head}, label %{exit}"));
        self.start(&exit);
        self.scope.push((ty, carried));
    }

    fn access(&mut self) {
        let widths: Vec<_> = self.widths.iter().copied().filter(|width| width % 8 == 0).chain([8]).collect();
        let (ty, mut address) = (Type::int(self.pick(&widths)), self.param(Type::PTR));
        for _ in 0..self.rng.usize(..3) {
            let (flags, mut index) = (self.flags("getelementptr", &[]), self.rng.i32(-1..4).to_string());
            if self.chance(30) {
                let wide = self.value(Type::int(64));
                index = self.emit(Type::int(64), &format!("and i64 {wide}, 3"));
            }
            let steps = self.pick(&["i8, ptr", "i32, ptr", "[2 x i16], ptr"]);
            let outer = if steps.starts_with('[') { self.pick(&["i64 0, ", "i64 1, ", "i32 -1, "]) } else { "" };
            address = self.emit(Type::PTR, &format!("getelementptr {flags}{steps} {address}, {outer}i64 {index}"));
        }
        if self.chance(50) {
            let value = self.operand(ty);
            self.line(&format!("store {ty} {value}, ptr {address}, align 1"));
        } else {
            let value = self.emit(ty, &format!("load {ty}, ptr {address}, align 1"));
            self.sink(ty, &value);
        }
    }
}
