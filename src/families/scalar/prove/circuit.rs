//! A formula as a graph of operations, which gives the value of any term once the unknowns have theirs.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint};
use rustc_hash::FxHashMap;
use symbolic_expressions::{Sexp, parser::parse_str};

use super::float::Format;
use super::formula::Formula;
use super::ieee::{self, Class, low_bits};

/// How many operations on machine words one on long numbers counts as.
const LONG_WORK: u64 = 16;

/// A Boolean is one bit, and a float is its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Unknown,
    Number(u128),
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    Equal,
    ULess,
    SLess,
    /// The bits from this position up, with zeros above them.
    Slice(u32),
    SignExtend,
    Concat,
    Choice,
    /// With the formats of the operands and of the result.
    Float(ieee::Operation, Format, Format),
}

#[derive(Clone, Copy)]
pub struct Node {
    pub op: Op,
    /// The first `arity` count, and the rest repeat the last of those.
    pub operands: [usize; 3],
    pub arity: usize,
    pub width: u32,
    /// Set for a float, and for bits that are read as one.
    pub format: Option<Format>,
    /// The width of the first operand, or 128 if it has more.
    operand_width: u32,
    /// It or an operand has more than 128 bits, as a product has that shows overflow.
    is_long: bool,
    /// The low 128 bits, and the last time at which they are right. An unknown has only zeros above them.
    value: u128,
    expires: u64,
}

#[derive(Default)]
pub struct Circuit {
    /// The unknowns come first, and each node after its operands.
    pub nodes: Vec<Node>,
    pub unknowns: usize,
    /// The operations computed so far.
    pub work: u64,
    /// The node of each shared term.
    terms: Vec<usize>,
    numbered: FxHashMap<(Op, [usize; 3], u32, Option<Format>), usize>,
    /// Advances when an unknown changes.
    time: u64,
}

pub fn mask(width: u32) -> u128 {
    if width < 128 { (1 << width) - 1 } else { u128::MAX }
}

pub fn signed(value: u128, width: u32) -> i128 {
    let spare = 128u32.saturating_sub(width);
    (value << spare) as i128 >> spare
}

impl Node {
    /// Its value on these operands. Only a guess if it is long.
    pub fn apply(&self, a: u128, b: u128, c: u128) -> u128 {
        let width = self.operand_width;
        let value = match self.op {
            Op::Unknown | Op::Number(_) => self.value,
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b).unwrap_or(u128::MAX),
            Op::URem => a.checked_rem(b).unwrap_or(a),
            Op::SDiv if b == 0 => (if signed(a, width) < 0 { 1 } else { -1i128 }) as u128,
            Op::SDiv => signed(a, width).wrapping_div(signed(b, width)) as u128,
            Op::SRem if b == 0 => a,
            Op::SRem => signed(a, width).wrapping_rem(signed(b, width)) as u128,
            Op::Shl => a.unbounded_shl(b.min(128) as u32),
            Op::LShr => a.unbounded_shr(b.min(128) as u32),
            Op::AShr => (signed(a, width) >> b.min(127)) as u128,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Equal => (a == b) as u128,
            Op::ULess => (a < b) as u128,
            Op::SLess => (signed(a, width) < signed(b, width)) as u128,
            Op::Slice(low) => a.unbounded_shr(low),
            Op::SignExtend => signed(a, width) as u128,
            Op::Concat => a.unbounded_shl(self.width - width) | b,
            Op::Choice if a == 1 => b,
            Op::Choice => c,
            Op::Float(operation @ ieee::Operation::FromSigned, from, to) => {
                operation.apply(from, to, [signed(a, width) as u128; 3])
            }
            Op::Float(operation, from, to) => operation.apply(from, to, [a, b, c]),
        };
        value & mask(self.width)
    }
}

/// The words of `(_ NAME INDEX ...)` after the underscore.
fn indexed(items: &[Sexp]) -> Option<Vec<&str>> {
    let words: Vec<_> = items.iter().map(|item| item.string().ok().map(String::as_str)).collect::<Option<_>>()?;
    Some(words.strip_prefix(&["_"])?.to_vec())
}

impl Circuit {
    /// `None` for a formula over the reals.
    pub fn new(formula: &Formula) -> Option<Self> {
        let mut circuit = Self { unknowns: formula.unknowns.len(), time: 1, ..Self::default() };
        for sort in &formula.unknowns {
            circuit.nodes.push(circuit.node(Op::Unknown, &[], sort.bits()?, None));
        }
        for (index, term) in formula.terms.iter().enumerate() {
            let node = circuit.read(formula.shortcuts.get(&index).unwrap_or(term))?;
            circuit.terms.push(node);
        }
        Some(circuit)
    }

    /// The node of a term of the formula.
    pub fn read(&mut self, term: &str) -> Option<usize> {
        self.compile(&parse_str(term).ok()?)
    }

    pub fn constant(&self, index: usize) -> Option<u128> {
        if let Op::Number(value) = self.nodes[index].op { Some(value) } else { None }
    }

    pub fn set(&mut self, unknown: usize, value: u128) {
        let node = &mut self.nodes[unknown];
        node.value = value & mask(node.width);
        self.time += 1;
    }

    pub fn value(&mut self, index: usize) -> u128 {
        let node = &self.nodes[index];
        if node.expires >= self.time {
            return node.value;
        }
        let (op, [a, b, c]) = (node.op, node.operands);
        let value = if node.is_long {
            low_bits(&self.long_value(index))
        } else {
            match (op, self.value(a)) {
                (Op::Choice, condition) => self.value(if condition == 1 { b } else { c }),
                (Op::And, 0) => 0,
                (Op::Or, 1) if self.nodes[index].width == 1 => 1,
                (Op::Float(..), first) => {
                    self.work += LONG_WORK;
                    let (second, third) = (self.value(b), self.value(c));
                    self.nodes[index].apply(first, second, third)
                }
                (_, first) => {
                    let second = self.value(b);
                    self.nodes[index].apply(first, second, 0)
                }
            }
        };
        let node = &mut self.nodes[index];
        (node.value, node.expires) = (value, self.time);
        self.work += 1;
        value
    }

    fn long_value(&mut self, index: usize) -> BigUint {
        let Node { op, operands: [a, b, c], width, is_long, .. } = self.nodes[index];
        if !is_long {
            return self.value(index).into();
        }
        self.work += LONG_WORK;
        let (one, first, first_width) = (BigUint::from(1u8), self.long_value(a), self.nodes[a].width);
        let is_negative = first.bit((first_width - 1).into());
        let value = match op {
            Op::Add => first + self.long_value(b),
            Op::Sub => first + (&one << width) - self.long_value(b),
            Op::Mul => first * self.long_value(b),
            Op::Shl => first << self.value(b).min(width.into()),
            Op::LShr => first >> self.value(b).min(width.into()),
            Op::Equal => (first == self.long_value(b)).into(),
            Op::Slice(low) => first >> low,
            Op::SignExtend if is_negative => first + (&one << width) - (&one << first_width),
            Op::SignExtend => first,
            Op::Concat => first << (width - first_width) | self.long_value(b),
            Op::Choice => self.long_value(if first == one { b } else { c }),
            Op::Float(ieee::Operation::FromSigned, _, to) => {
                to.round_integer(&(BigInt::from(first) - (BigInt::from(is_negative) << first_width))).into()
            }
            _ => unreachable!("no other operation is given long operands"),
        };
        value & ((one << width) - 1u8)
    }

    fn node(&self, op: Op, given: &[usize], width: u32, format: Option<Format>) -> Node {
        let operands = [0, 1, 2].map(|position| given.get(position).or(given.last()).copied().unwrap_or(0));
        let operand_width = given.first().map_or(0, |&first| self.nodes[first].width.min(128));
        let is_long = given.iter().any(|&operand| width.max(self.nodes[operand].width) > 128);
        let value = if let Op::Number(value) = op { value } else { 0 };
        let expires = if given.is_empty() { u64::MAX } else { 0 };
        Node { op, operands, arity: given.len(), width, format, operand_width, is_long, value, expires }
    }

    /// Folds constants, so that a guard which the types decide is one.
    fn add(&mut self, op: Op, operands: &[usize], width: u32, format: Option<Format>) -> usize {
        let node = self.node(op, operands, width, format);
        match (op, node.operands.map(|operand| if node.arity == 0 { None } else { self.constant(operand) })) {
            (_, [Some(a), Some(b), Some(c)]) if !node.is_long => {
                self.add(Op::Number(node.apply(a, b, c)), &[], width, format)
            }
            (Op::And, [Some(0), ..] | [_, Some(0), _]) => self.number(0, width),
            _ => *self.numbered.entry((op, node.operands, width, format)).or_insert_with(|| {
                self.nodes.push(node);
                self.nodes.len() - 1
            }),
        }
    }

    fn number(&mut self, value: u128, width: u32) -> usize {
        self.add(Op::Number(value), &[], width, None)
    }

    fn not(&mut self, operand: usize) -> usize {
        let width = self.nodes[operand].width;
        let ones = self.number(mask(width), width);
        self.add(Op::Xor, &[operand, ones], width, None)
    }

    /// As a balanced tree, since a connective may have thousands of operands.
    fn connect(&mut self, op: Op, operands: &[usize]) -> usize {
        let (first @ [_, ..], second) = operands.split_at(operands.len() / 2) else { return operands[0] };
        let halves = [self.connect(op, first), self.connect(op, second)];
        self.add(op, &halves, 1, None)
    }

    fn compile(&mut self, term: &Sexp) -> Option<usize> {
        let items = match term {
            Sexp::List(items) => items,
            Sexp::String(word) if let Ok(truth) = word.parse::<bool>() => return Some(self.number(truth.into(), 1)),
            Sexp::String(word) if word == "#b0" => return Some(self.number(0, 1)),
            Sexp::String(word) if let Some(index) = word.strip_prefix('u') => return index.parse().ok(),
            Sexp::String(word) => return self.terms.get(word.strip_prefix('t')?.parse::<usize>().ok()?).copied(),
            Sexp::Empty => return None,
        };
        if let Some([value, width]) = indexed(items).as_deref() {
            return Some(self.number(value.strip_prefix("bv")?.parse().ok()?, width.parse().ok()?));
        }
        // Each operation is only ever written with one rounding mode.
        let rounds = matches!(items.get(1)?, Sexp::String(word) if word == "RNE" || word == "RTZ");
        let operands = items[1 + usize::from(rounds)..].iter().map(|item| self.compile(item));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        match &items[0] {
            Sexp::List(head) => self.conversion(&indexed(head)?, rounds, operands[0]),
            Sexp::String(name) if let Some(name) = name.strip_prefix("fp.") => self.on_floats(name, &operands),
            name => self.on_bits(name.string().ok()?, &operands),
        }
    }

    fn conversion(&mut self, head: &[&str], rounds: bool, operand: usize) -> Option<usize> {
        let Node { width, format, .. } = self.nodes[operand];
        let indices: Vec<u32> = head[1..].iter().map(|index| index.parse().ok()).collect::<Option<_>>()?;
        let (op, width, format) = match (head[0], &indices[..]) {
            ("extract", &[high, low]) => (Op::Slice(low), high + 1 - low, None),
            ("zero_extend", &[by]) => (Op::Slice(0), width + by, None),
            ("sign_extend", &[by]) => (Op::SignExtend, width + by, None),
            // No more than 128 bits of the result are ever used.
            ("fp.to_sbv", &[bits]) => (Op::Float(ieee::Operation::ToSigned, format?, format?), bits.min(128), None),
            ("to_fp", &[exponent, significand]) => {
                let to = Format(exponent, significand);
                let op = match format {
                    _ if !rounds => Op::Float(ieee::Operation::Reinterpret, to, to),
                    Some(from) => Op::Float(ieee::Operation::Convert, from, to),
                    None => Op::Float(ieee::Operation::FromSigned, to, to),
                };
                if !rounds && operand < self.unknowns {
                    self.nodes[operand].format = Some(to);
                }
                (op, to.width(), Some(to))
            }
            _ => return None,
        };
        Some(self.add(op, &[operand], width, format))
    }

    fn on_bits(&mut self, name: &str, operands: &[usize]) -> Option<usize> {
        let (&a, &b) = (operands.first()?, operands.last()?);
        let Node { width, format, .. } = self.nodes[b];
        let op = match name {
            "and" => return Some(self.connect(Op::And, operands)),
            "or" => return Some(self.connect(Op::Or, operands)),
            "not" | "bvnot" => return Some(self.not(a)),
            "ite" => return Some(self.add(Op::Choice, operands, width, format)),
            "concat" => return Some(self.add(Op::Concat, operands, self.nodes[a].width + width, None)),
            "=" => return Some(self.add(Op::Equal, operands, 1, None)),
            "bvneg" => {
                let zero = self.number(0, width);
                return Some(self.add(Op::Sub, &[zero, a], width, None));
            }
            "fp" => {
                let format = Format(self.nodes[operands[1]].width, width + 1);
                let bits = self.constant(operands[1])? << width | self.constant(b)?;
                return Some(self.add(Op::Number(bits), &[], format.width(), Some(format)));
            }
            "bvadd" => Op::Add,
            "bvsub" => Op::Sub,
            "bvmul" => Op::Mul,
            "bvudiv" => Op::UDiv,
            "bvurem" => Op::URem,
            "bvsdiv" => Op::SDiv,
            "bvsrem" => Op::SRem,
            "bvshl" => Op::Shl,
            "bvlshr" => Op::LShr,
            "bvashr" => Op::AShr,
            "bvand" => Op::And,
            "bvor" => Op::Or,
            "bvxor" => Op::Xor,
            _ => {
                let (signedness, relation) = name.strip_prefix("bv")?.split_at_checked(1)?;
                let op = if signedness == "s" { Op::SLess } else { Op::ULess };
                let less = self.add(op, &if matches!(relation, "lt" | "ge") { [a, b] } else { [b, a] }, 1, None);
                return match relation {
                    "lt" | "gt" => Some(less),
                    "le" | "ge" => Some(self.not(less)),
                    _ => None,
                };
            }
        };
        Some(self.add(op, operands, width, None))
    }

    fn on_floats(&mut self, name: &str, operands: &[usize]) -> Option<usize> {
        use ieee::Operation::*;
        let (&a, &b) = (operands.first()?, operands.last()?);
        let format = self.nodes[a].format?;
        let operation = match name {
            "to_ieee_bv" => return Some(self.add(Op::Slice(0), operands, format.width(), None)),
            "sub" => {
                let negated = self.on_floats("neg", &[b])?;
                return self.on_floats("add", &[a, negated]);
            }
            "leq" => {
                let either = [self.on_floats("lt", operands)?, self.on_floats("eq", operands)?];
                return Some(self.connect(Op::Or, &either));
            }
            "neg" => Negate,
            "abs" => Magnitude,
            "add" => Add,
            "mul" => Multiply,
            "div" => Divide,
            "mod" => Remainder,
            "sqrt" => Root,
            "fma" => Fused,
            "roundToIntegral" => Truncate,
            "lt" => Compare(Ordering::Less),
            "eq" => Compare(Ordering::Equal),
            "gt" => Compare(Ordering::Greater),
            "isNaN" => Is(Class::NaN),
            "isInfinite" => Is(Class::Infinite),
            "isZero" => Is(Class::Zero),
            "isSubnormal" => Is(Class::Subnormal),
            "isNegative" => Is(Class::Negative),
            _ => return None,
        };
        let result = (!matches!(operation, Compare(_) | Is(_))).then_some(format);
        Some(self.add(Op::Float(operation, format, format), operands, result.map_or(1, Format::width), result))
    }
}
