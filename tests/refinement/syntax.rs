//! Reads the part of LLVM's text form that the generator writes and eqopt can make of it.
//! Anything else panics, so that nothing is passed over unseen.

use std::fmt;

use rustc_hash::FxHashMap;

use super::operations::address;
use super::value::{Lane, Value, mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float,
    Ptr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
    /// One for a scalar.
    pub lanes: usize,
}

impl Type {
    pub const PTR: Self = Self { kind: Kind::Ptr, bits: 64, lanes: 1 };

    pub const fn int(bits: u32) -> Self {
        Self { kind: Kind::Int, bits, lanes: 1 }
    }

    pub const fn float(bits: u32) -> Self {
        Self { kind: Kind::Float, bits, lanes: 1 }
    }

    pub fn times(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            _ if self.lanes > 1 => write!(f, "<{} x {}>", self.lanes, self.times(1)),
            Kind::Int => write!(f, "i{}", self.bits),
            Kind::Float => f.write_str(if self.bits == 32 { "float" } else { "double" }),
            Kind::Ptr => f.write_str("ptr"),
        }
    }
}

pub const FLAGS: &[&str] = &[
    "nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw", "nnan", "ninf", "nsz", "arcp",
    "reassoc", "noundef",
];

pub enum Operand {
    Slot(usize),
    Constant(Value),
}

/// An instruction, or a parameter with the operation `param`.
pub struct Inst<'a> {
    /// The slot of the result.
    pub result: Option<usize>,
    /// The opcode, or the callee without `llvm.` and types.
    pub op: &'a str,
    pub predicate: &'a str,
    pub flags: Vec<&'a str>,
    /// The bounds of a `range` attribute on the result.
    pub range: Option<(u128, u128)>,
    pub ty: Type,
    pub operands: Vec<(Type, Operand)>,
    /// The slots of a branch's targets or a phi's predecessors.
    pub labels: Vec<usize>,
    /// The bytes for each index of a GEP.
    pub scales: Vec<u128>,
}

impl<'a> Inst<'a> {
    fn new(result: Option<usize>, op: &'a str) -> Self {
        Self {
            result,
            op,
            predicate: "",
            flags: Vec::new(),
            range: None,
            ty: Type::PTR,
            operands: Vec::new(),
            labels: Vec::new(),
            scales: Vec::new(),
        }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }
}

#[derive(Default)]
pub struct Function<'a> {
    pub params: Vec<Inst<'a>>,
    /// With the slot of each one's label, the entry first.
    pub blocks: Vec<(usize, Vec<Inst<'a>>)>,
    /// Values and labels are numbered together.
    pub slots: FxHashMap<&'a str, usize>,
}

/// The definitions of a module, in order.
pub fn definitions(module: &str) -> impl Iterator<Item = &str> {
    module.split("\ndefine ").skip(1).map(|rest| rest.split_once("\n}").expect("a definition ends").0)
}

impl<'a> Function<'a> {
    /// Reads one of the [`definitions`]. Its entry block must have a label.
    pub fn parse(text: &'a str) -> Self {
        let mut function = Self::default();
        // The cases of a switch have lines of their own.
        let mut depth = 0;
        let mut lines = text.split(move |c| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            c == '\n' && depth == 0
        });
        let header = lines.next().and_then(|line| line.split_once('(')).expect("a header").1;
        for param in header.split_inclusive('%').collect::<Vec<_>>().windows(2).enumerate().map(|(index, pair)| {
            let name = pair[1].split([',', ')']).next().unwrap();
            (name, if index == 0 { pair[0] } else { pair[0].split_once(',').unwrap().1 }.trim_end_matches('%'))
        }) {
            let param = function.instruction(Some(param.0), "param", Tokens::new(param.1));
            function.params.push(param);
        }
        for line in lines.filter_map(|line| line.split(';').next()).map(str::trim).filter(|line| !line.is_empty()) {
            if let Some(label) = line.strip_suffix(':') {
                let label = function.slot(label);
                function.blocks.push((label, Vec::new()));
            } else {
                let (result, rest) = line.split_once(" = ").map_or((None, line), |(name, rest)| (Some(name), rest));
                let mut tokens = Tokens::new(rest.trim_start_matches("tail "));
                let inst = function.instruction(result, tokens.take(), tokens);
                function.blocks.last_mut().expect("a label").1.push(inst);
            }
        }
        function
    }

    fn slot(&mut self, name: &'a str) -> usize {
        let next = self.slots.len();
        *self.slots.entry(name.trim_start_matches('%')).or_insert(next)
    }

    fn instruction(&mut self, result: Option<&'a str>, op: &'a str, mut tokens: Tokens<'a>) -> Inst<'a> {
        let mut inst = Inst::new(result.map(|name| self.slot(name)), op);
        let (mut first, mut last) = (None, Type::PTR);
        while !tokens.peek(0).is_empty() {
            let word = tokens.peek(0);
            if FLAGS.contains(&word) {
                inst.flags.push(tokens.take());
            } else if op.ends_with("cmp") && inst.predicate.is_empty() {
                inst.predicate = tokens.take();
            } else if op == "getelementptr" && inst.scales.is_empty() {
                inst.scales = tokens.sizes();
            } else if let Some(ty) = tokens.ty() {
                (first, last) = (first.or(Some(ty)), ty);
            } else if let Some(constant) = tokens.constant(last) {
                inst.operands.push((last, Operand::Constant(constant)));
            } else {
                match tokens.take() {
                    "label" => inst.labels.push(self.slot(tokens.take())),
                    "range" => {
                        let ty = tokens.ty().unwrap();
                        inst.range = Some((number(tokens.take(), ty).unwrap(), number(tokens.take(), ty).unwrap()));
                    }
                    "to" => first = None,
                    "align" => _ = tokens.take(),
                    "void" | "..." | "[" | "{" | "}" => {}
                    _ if op == "phi" && inst.operands.len() > inst.labels.len() => inst.labels.push(self.slot(word)),
                    _ if word.starts_with('%') => inst.operands.push((last, Operand::Slot(self.slot(word)))),
                    _ if word.ends_with(".sat") || word.contains(".sat.") => inst.op = &word[6..14],
                    _ if word.starts_with('@') => {
                        inst.op = word[1..].trim_start_matches("llvm.").split('.').next().unwrap();
                    }
                    _ => panic!("the interpreter does not know `{word}` in a `{op}`"),
                }
            }
        }
        inst.ty = match op {
            "icmp" | "fcmp" => Type::int(1).times(last.lanes),
            "select" => last,
            "extractvalue" if matches!(&inst.operands[1].1, Operand::Constant(index) if index[0] == Lane::One(1)) => {
                last
            }
            "shufflevector" => inst.operands[0].0.times(last.lanes),
            "extractelement" => inst.operands[0].0.times(1),
            _ => first.unwrap_or(last),
        };
        inst
    }
}

/// Words and opening brackets, the next one last. Other punctuation tells nothing.
struct Tokens<'a>(Vec<&'a str>);

impl<'a> Tokens<'a> {
    fn new(text: &'a str) -> Self {
        let without_metadata = text.split(", !").next().unwrap();
        let words = without_metadata
            .split([' ', '\n', ',', '(', ')', ']', '>'])
            .flat_map(|word| word.split_inclusive(['[', '<']));
        Self(words.rev().filter(|word| !word.is_empty()).collect())
    }

    fn peek(&self, ahead: usize) -> &'a str {
        self.0.iter().rev().nth(ahead).copied().unwrap_or("")
    }

    fn take(&mut self) -> &'a str {
        self.0.pop().expect("a further token")
    }

    /// The length in `<N x` or `[N x`.
    fn length(&mut self, bracket: &str) -> Option<usize> {
        (self.peek(0) == bracket && self.peek(2) == "x")
            .then(|| [self.take(), self.take(), self.take()][1].parse().unwrap())
    }

    fn ty(&mut self) -> Option<Type> {
        if let Some(lanes) = self.length("<") {
            return Some(self.ty()?.times(lanes));
        }
        let ty = match self.peek(0) {
            "ptr" => Type::PTR,
            "float" => Type::float(32),
            "double" => Type::float(64),
            word => Type::int(word.strip_prefix('i')?.parse().ok()?),
        };
        self.take();
        Some(ty)
    }

    /// The size of a type, then those of the elements inside it.
    fn sizes(&mut self) -> Vec<u128> {
        let Some(length) = self.length("[") else { return vec![(self.ty().unwrap().bits / 8).into()] };
        let mut sizes = self.sizes();
        sizes.insert(0, sizes[0] * length as u128);
        sizes
    }

    /// A GEP of constants, which LLVM's builder makes an operand. It has a base and one index.
    fn address(&mut self) -> Lane {
        let mut inst = Inst::new(None, self.take());
        while FLAGS.contains(&self.peek(0)) {
            inst.flags.push(self.take());
        }
        inst.scales = self.sizes();
        let (mut operands, mut is_poison) = ([0; 3], false);
        for operand in &mut operands[..2] {
            let ty = self.ty().unwrap();
            let constant = self.constant(ty).unwrap();
            match constant[0] {
                Lane::One(value) => *operand = value,
                _ => is_poison = true,
            }
            inst.operands.push((ty, Operand::Constant(constant)));
        }
        address(&inst, operands).filter(|_| !is_poison).map_or(Lane::Poison, Lane::One)
    }

    fn constant(&mut self, ty: Type) -> Option<Value> {
        let lane = match self.peek(0) {
            opening @ ("<" | "splat") => {
                self.take();
                let mut lane = || self.ty().and_then(|ty| self.constant(ty)).unwrap().remove(0);
                return Some(match opening {
                    "<" => (0..ty.lanes).map(|_| lane()).collect(),
                    _ => Value::from_elem(lane(), ty.lanes),
                });
            }
            "getelementptr" => return Some(Value::from_elem(self.address(), 1)),
            "poison" => Lane::Poison,
            "undef" => Lane::Undef,
            "true" => Lane::One(1),
            "false" | "null" | "zeroinitializer" => Lane::One(0),
            word => Lane::One(number(word, ty)?),
        };
        self.take();
        Some(Value::from_elem(lane, ty.lanes))
    }
}

fn number(word: &str, ty: Type) -> Option<u128> {
    if ty.kind != Kind::Float {
        let int = word
            .parse::<i128>()
            .ok()
            .or_else(|| ["false", "true"].iter().position(|&name| name == word).map(|bit| bit as i128));
        return int.map(|value| value as u128 & mask(ty.bits));
    }
    let wide = match word.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => word.parse::<f64>().ok()?.to_bits(),
    };
    Some(match f64::from_bits(wide) {
        _ if ty.bits == 64 => wide.into(),
        // A conversion would not keep the payload.
        nan if nan.is_nan() => (wide >> 63 << 31 | 0xff << 23 | wide >> 29 & 0x7f_ffff).into(),
        float => (float as f32).to_bits().into(),
    })
}
