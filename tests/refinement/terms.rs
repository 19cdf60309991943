//! Instructions for a pattern, with random types, operands, constants and flags.
//! A part that does not fit the type that is wanted of it becomes a random value.

use symbolic_expressions::Sexp;

use super::generator::{Bindings, Generator, bits};
use super::patterns::{head, parts};
use super::syntax::{FLAGS, Kind, Type};
use super::value::{mask, signed};

const FLOAT_ARITHMETIC: &[&str] = &[
    "fadd",
    "fsub",
    "fmul",
    "fdiv",
    "frem",
    "fneg",
    "fabs",
    "sqrt",
    "copysign",
    "minnum",
    "maxnum",
    "minimum",
    "maximum",
    "minimumnum",
    "maximumnum",
    "floor",
    "ceil",
    "ftrunc",
    "round",
    "roundeven",
    "rint",
    "nearbyint",
];
const CASTS: &[&str] =
    &["zext", "sext", "trunc", "fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui", "bitcast", "ptrtoint"];
const INSTRUCTIONS: &[&str] = &[
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fsub",
    "fmul", "fdiv", "frem", "fneg", "freeze", "icmp", "fcmp",
];

type Bound = (String, Type, String);

/// An operation's flags, its predicate if it has one, and its operands.
fn split(expr: &Sexp) -> (Vec<&str>, &str, Vec<&Sexp>) {
    let is_flag = |word: &str| word.ends_with('?') || FLAGS.contains(&word) || word.ends_with("-poison");
    let (flags, mut operands): (Vec<_>, Vec<_>) = parts(expr).iter().skip(1).partition(|part| is_flag(head(part)));
    let predicate = if matches!(head(expr), "icmp" | "fcmp") { head(operands.remove(0)) } else { "" };
    (flags.into_iter().map(head).collect(), predicate, operands)
}

impl Generator<'_> {
    /// A type that `expr` can have.
    pub fn type_for(&mut self, expr: &Sexp, lanes: usize, bindings: &[Bound]) -> Type {
        let ty = self.required_type(expr, bindings).unwrap_or_else(|| match self.rng.u32(..10) {
            0 | 1 if matches!(head(expr), "select" | "freeze" | "bitcast") => self.float_type(),
            _ => self.int_type(),
        });
        ty.times(if ty.kind == Kind::Ptr { 1 } else { lanes })
    }

    fn float_type(&mut self) -> Type {
        Type::float(self.pick(&[32, 64]))
    }

    fn required_type(&mut self, expr: &Sexp, bindings: &[Bound]) -> Option<Type> {
        match head(expr) {
            "icmp" | "fcmp" | "true" | "false" => Some(Type::int(1)),
            "as" if head(&parts(expr)[1]) == "i1" => Some(Type::int(1)),
            "extractvalue" if head(&parts(expr)[2]) == "1" => Some(Type::int(1)),
            "getelementptr" => Some(Type::PTR),
            "load" | "extractelement" | "insertelement" | "shufflevector" => None,
            "fpext" => Some(Type::float(64)),
            "fptrunc" => Some(Type::float(32)),
            op if op.ends_with("tofp") || FLOAT_ARITHMETIC.contains(&op) => Some(self.float_type()),
            op if CASTS.contains(&op) || op.ends_with("cmp") => None,
            "bswap" => self.widths.into_iter().find(|width| width % 16 == 0).or(Some(16)).map(Type::int),
            name if parts(expr).is_empty() => bindings.iter().find(|bound| bound.0 == name).map(|bound| bound.1),
            op => {
                let operands = split(expr).2.into_iter().skip((op == "select").into());
                operands.filter_map(|operand| self.required_type(operand, bindings)).next()
            }
        }
    }

    /// The type of the first operand of `op`, if that can give a `ty`.
    fn operand_type(&mut self, op: &str, operands: &[&Sexp], ty: Type, bindings: &[Bound]) -> Option<Type> {
        let required = operands.iter().find_map(|operand| self.required_type(operand, bindings));
        let (mut widths, far) = (self.widths.into_iter(), self.chance(15));
        let from = match (op, ty.kind) {
            ("freeze" | "select", _) => ty,
            ("zext" | "sext", Kind::Int) => {
                let mut narrower = widths.filter(|&width| width < ty.bits).map(Type::int);
                let required = required.filter(|from| from.kind == Kind::Int && from.bits < ty.bits);
                required.or(if far { narrower.next() } else { narrower.next_back() })?
            }
            ("trunc", Kind::Int) if far && ty.bits < self.widths[3] => Type::int(self.widths[3]),
            ("trunc", Kind::Int) => Type::int(widths.find(|&width| width > ty.bits)?),
            ("fpext", Kind::Float) if ty.bits == 64 => Type::float(32),
            ("fptrunc", Kind::Float) if ty.bits == 32 => Type::float(64),
            ("sitofp" | "uitofp", Kind::Float) => self.int_type(),
            ("fptosi" | "fptoui", Kind::Int) => self.float_type(),
            ("bitcast", Kind::Float) => Type::int(ty.bits),
            ("bitcast", Kind::Int) if matches!(ty.bits, 32 | 64) => Type::float(ty.bits),
            ("ptrtoint", Kind::Int) => Type::PTR,
            ("icmp", Kind::Int) if ty.bits == 1 => {
                required.filter(|from| from.kind != Kind::Float).unwrap_or_else(|| self.int_type())
            }
            ("fcmp", Kind::Int) if ty.bits == 1 => {
                required.filter(|from| from.kind == Kind::Float).unwrap_or_else(|| self.float_type())
            }
            ("ucmp" | "scmp", Kind::Int) if ty.bits > 1 => self.int_type(),
            ("bswap", Kind::Int) if ty.bits.is_multiple_of(16) => ty,
            ("bswap" | "extractvalue" | "log2" | "width" | "getelementptr", _) => return None,
            _ if CASTS.contains(&op) || op.ends_with("cmp") => return None,
            (_, Kind::Float) if FLOAT_ARITHMETIC.contains(&op) => ty,
            (_, Kind::Int) if !FLOAT_ARITHMETIC.contains(&op) => ty,
            _ => return None,
        };
        (from.kind != Kind::Ptr || ty.lanes == 1).then_some(from.times(ty.lanes))
    }

    /// Emits `expr` as a value of `ty`.
    pub fn term(&mut self, expr: &Sexp, ty: Type, bindings: &mut Bindings) -> String {
        let (op, (wanted, predicate, operands)) = (head(expr), split(expr));
        match op {
            _ if parts(expr).is_empty() => return self.atom(op, ty, bindings),
            "as" => return self.term(operands[1], ty, bindings),
            "phi" => return self.phi(&operands, ty, bindings),
            "load" => return self.load(ty),
            "extractelement" | "insertelement" | "shufflevector" => {
                return self.move_lanes(op, &operands, ty, bindings);
            }
            "extractvalue" if ty.kind == Kind::Int => return self.member(operands[0], ty, bindings),
            "getelementptr" if ty == Type::PTR => return self.address(&wanted, &operands, bindings),
            _ => {}
        }
        let Some(from) = self.operand_type(op, &operands, ty, bindings) else { return self.value(ty) };
        let typed = |(index, operand): (usize, &&Sexp)| {
            let ty = if op == "select" && index == 0 { Type::int(1).times(ty.lanes) } else { from };
            (ty, self.term(operand, ty, bindings))
        };
        let values: Vec<_> = operands.iter().enumerate().map(typed).collect();
        let list = values.iter().map(|(ty, value)| format!("{ty} {value}")).collect::<Vec<_>>().join(", ");
        let flags = self.flags(if op == "select" && ty.kind == Kind::Float { "fadd" } else { op }, &wanted);
        let text = if CASTS.contains(&op) {
            format!("{op} {flags}{list} to {ty}")
        } else if op == "select" {
            // A profile can keep a select, and all that is grouped with it, as it is.
            let profile =
                if ty.lanes == 1 && self.chance(10) { r#", !prof !{!"branch_weights", i32 1, i32 9}"# } else { "" };
            format!("select {flags}{list}{profile}")
        } else if INSTRUCTIONS.contains(&op) {
            let mut names: Vec<_> = values.iter().map(|(_, value)| value.as_str()).collect();
            if matches!(op, "add" | "mul" | "and" | "or" | "xor" | "fadd" | "fmul") && self.chance(25) {
                names.reverse();
            }
            format!("{op} {flags}{predicate}{}{from} {}", if predicate.is_empty() { "" } else { " " }, names.join(", "))
        } else {
            let promise = match self.rng.u32(..16) {
                0 => "noundef ".to_owned(),
                1 if ty.kind == Kind::Int => self.range(ty),
                _ => String::new(),
            };
            let poisons =
                if matches!(op, "abs" | "ctlz" | "cttz") { self.pick(&[", i1 false", ", i1 true"]) } else { "" };
            format!("call {flags}{promise}{ty} @llvm.{}({list}{poisons})", op.replace("ftrunc", "trunc"))
        };
        self.emit(ty, &text)
    }

    /// The flag of a `call` with overflow, or its value if that is the type wanted. The other may be used too.
    fn member(&mut self, call: &Sexp, ty: Type, bindings: &mut Bindings) -> String {
        let types = [if ty.bits == 1 { self.int_type() } else { ty }, Type::int(1)].map(|own| own.times(ty.lanes));
        let [a, b] = [1, 2].map(|index| self.term(&parts(call)[index], types[0], bindings));
        let (pair, from) = (format!("{{ {}, {} }}", types[0], types[1]), types[0]);
        let both = self.emit(from, &format!("call {pair} @llvm.{}({from} {a}, {from} {b})", head(call)));
        self.scope.pop();
        let wanted = usize::from(ty.bits == 1);
        if self.chance(50) {
            let other = self.emit(types[1 - wanted], &format!("extractvalue {pair} {both}, {}", 1 - wanted));
            self.sink(types[1 - wanted], &other);
        }
        self.emit(ty, &format!("extractvalue {pair} {both}, {wanted}"))
    }

    fn address(&mut self, wanted: &[&str], operands: &[&Sexp], bindings: &mut Bindings) -> String {
        let base = self.term(operands[0], Type::PTR, bindings);
        let index = self.term(operands[1], Type::int(64), bindings);
        let scale = match operands.get(2).map(|scale| head(scale)) {
            None => "1".to_owned(),
            Some(name) => self.bind(name, Type::int(32), bindings, |this, _| this.pick(&[1, 2, 4, 8, 12]).to_string()),
        };
        let flags = self.flags("getelementptr", wanted);
        self.emit(Type::PTR, &format!("getelementptr {flags}[{scale} x i8], ptr {base}, i64 {index}"))
    }

    /// Nearly always those that are `wanted`, and some others that `op` can have.
    pub fn flags(&mut self, op: &str, wanted: &[&str]) -> String {
        let possible: &[&str] = match op {
            "add" | "sub" | "mul" | "shl" | "trunc" => &["nuw", "nsw"],
            "udiv" | "sdiv" | "lshr" | "ashr" => &["exact"],
            "or" => &["disjoint"],
            "zext" | "uitofp" => &["nneg"],
            "icmp" => &["samesign"],
            "getelementptr" => &["inbounds", "nusw", "nuw"],
            _ if op == "fcmp" || FLOAT_ARITHMETIC.contains(&op) => &["nnan", "ninf", "nsz", "arcp", "reassoc"],
            _ => &[],
        };
        let is_set = |flag: &&&str| match **flag {
            flag if wanted.contains(&flag) => self.chance(90),
            flag if wanted.iter().any(|wanted| wanted.strip_suffix('?') == Some(flag)) => self.chance(50),
            "arcp" | "reassoc" | "nusw" => self.chance(self.flag_rate / 5),
            _ => self.chance(self.flag_rate),
        };
        possible.iter().filter(is_set).flat_map(|flag| [flag, " "]).collect()
    }

    pub fn bind(
        &mut self,
        name: &str,
        ty: Type,
        bindings: &mut Bindings,
        make: impl FnOnce(&mut Self, &[Bound]) -> String,
    ) -> String {
        let known = bindings.iter().find(|bound| bound.0 == name && bound.1 == ty).map(|bound| bound.2.clone());
        known.unwrap_or_else(|| {
            let value = make(self, bindings);
            bindings.push((name.to_owned(), ty, value.clone()));
            value
        })
    }

    fn atom(&mut self, word: &str, ty: Type, bindings: &mut Bindings) -> String {
        let int = |value: u128| splat(ty, signed(value, ty.bits).to_string());
        match (word, ty.kind) {
            // A near miss, which a rule must tell from a match.
            _ if self.chance(2) => self.operand(ty),
            ("#w", Kind::Int) if self.chance(80) => int(ty.bits.into()),
            ("#top", Kind::Int) if self.chance(80) => int((ty.bits - 1).into()),
            _ if word.starts_with('#') || word == "?c" && ty.bits > 1 => {
                self.bind(word, ty, bindings, |this, bound| this.constant(ty, bound))
            }
            _ if word.starts_with('?') => self.bind(word, ty, bindings, |this, _| this.operand(ty)),
            ("true", Kind::Int) => int(1),
            ("false", Kind::Int) => int(0),
            ("int-min", Kind::Int) => int(1 << (ty.bits - 1)),
            ("int-max", Kind::Int) => int(mask(ty.bits) >> 1),
            (_, Kind::Int) if let Ok(value) = word.parse::<i128>() => int(value as u128),
            (_, Kind::Float) if let Ok(value) = word.parse() => splat(ty, float(value)),
            _ => self.operand(ty),
        }
    }

    pub fn operand(&mut self, ty: Type) -> String {
        match self.rng.u32(..100) {
            0 | 1 => "undef".to_owned(),
            2 => "poison".to_owned(),
            3..13 => self.constant(ty, &[]),
            _ => self.value(ty),
        }
    }

    /// Often related to the last constant in `bindings`, as guards ask.
    pub fn constant(&mut self, ty: Type, bindings: &[Bound]) -> String {
        let last = bindings.iter().rev().find_map(|bound| bound.2.parse::<i128>().ok()).unwrap_or(1);
        let lane = |this: &mut Self| match (ty.kind, bits(ty, last as u128, &mut this.rng)) {
            (Kind::Int, value) => signed(value, ty.bits).to_string(),
            (Kind::Float, value) if ty.bits == 32 => float(f32::from_bits(value as u32).into()),
            (Kind::Float, value) => float(f64::from_bits(value as u64)),
            (Kind::Ptr, _) => "null".to_owned(),
        };
        let common = lane(self);
        if ty.lanes == 1 || self.chance(65) {
            return splat(ty, common);
        }
        let other = lane(self);
        let lanes = &[&*common, &other, "undef", "poison"][..self.pick(&[2, 2, 4])];
        let mut pick = |_| format!("{} {}", ty.times(1), self.pick(lanes));
        format!("<{}>", (0..ty.lanes).map(&mut pick).collect::<Vec<_>>().join(", "))
    }
}

fn float(value: f64) -> String {
    format!("0x{:016X}", value.to_bits())
}

fn splat(ty: Type, lane: String) -> String {
    if ty.lanes == 1 { lane } else { format!("splat ({} {lane})", ty.times(1)) }
}
