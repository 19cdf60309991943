//! Symbolic values, and how poison, undefined behaviour and open choices pass through an operation.

use rustc_hash::FxHashMap;

use super::float::{self, Format};
use super::formula::{FALSE, Formula, Smt, Sort, TRUE, all, any, bit_is_set, equal, ite, not, number};
use super::{integer, pointer};
use crate::ir::{Flags, Literal, Opcode, Type};

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    /// An integer, an address or a floating-point number.
    pub bits: Smt,
    /// A pointer's provenance, or the bits of a float if it is a NaN. Otherwise empty.
    pub extra: Smt,
    pub poison: Smt,
}

/// The result of an operation whose operands are not poison.
pub struct Effect {
    pub bits: Smt,
    pub extra: Smt,
    pub poison: Smt,
}

pub struct Step {
    pub value: Value,
    /// The operation itself makes poison.
    pub makes_poison: Smt,
    pub traps: Smt,
}

/// The condition under which an operation has each flag.
pub struct FlagSet(pub Vec<(Flags, Smt)>);

/// Who settles what LLVM leaves open.
pub enum Chooser {
    /// The solver, in search of a counterexample.
    Solver,
    /// The caller, who goes through every combination.
    Each(Odometer),
    /// Nobody: the first option is taken, as the constant folder does.
    First,
}

/// Counts through the combinations of choices. Each digit has its number of options beside it.
#[derive(Default)]
pub struct Odometer {
    digits: Vec<(usize, usize)>,
    position: usize,
}

pub struct Semantics {
    pub formula: Formula,
    /// What is true of the unknowns by their construction.
    pub axioms: Vec<Smt>,
    pub over_reals: bool,
    pub chooser: Chooser,
    /// The result that [`Chooser::Each`] tries to match. Of all NaNs, only this one can help it.
    pub wanted: Option<Value>,
    /// The opcode, operands and result of each [`Self::opaque`] operation so far.
    opaque: Vec<(Opcode, Vec<Value>, Value)>,
    /// The provenance of `null` at each width. It is unknown, since some address spaces have an object there.
    nulls: FxHashMap<u32, Smt>,
}

/// The bits of an integer, float or address, if proofs can handle the type.
pub fn width(ty: Type) -> Option<u32> {
    match ty {
        Type::Ptr(width) => Some(width),
        Type::Int(width) => (width <= 128).then_some(width),
        _ => Format::of(ty).map(Format::width),
    }
}

impl Value {
    pub fn terms(operands: &[Self]) -> [&str; 3] {
        std::array::from_fn(|index| operands.get(index).map_or("", |operand| &operand.bits))
    }

    /// Whether the two are the same, poison aside.
    pub fn same(&self, other: &Self) -> Smt {
        let is_moot = match self.ty {
            Type::Float(_) if !self.extra.is_empty() => not(float::is("NaN", &self.bits)),
            _ => FALSE.into(),
        };
        all([equal(&self.bits, &other.bits), any([is_moot, equal(&self.extra, &other.extra)])])
    }

    /// As a vector of bits.
    pub fn raw(&self) -> Smt {
        if matches!(self.ty, Type::Float(_)) { float::bits_of(self) } else { self.bits.clone() }
    }
}

impl FlagSet {
    pub fn has(&self, flag: Flags) -> Smt {
        any(self.0.iter().filter(|(known, _)| known.intersects(flag)).map(|(_, condition)| condition))
    }

    pub fn and(&self, flag: Flags, condition: Smt) -> Smt {
        all([self.has(flag), condition])
    }
}

impl Odometer {
    pub fn choose(&mut self, options: usize) -> usize {
        if self.position == self.digits.len() {
            self.digits.push((0, options));
        }
        self.position += 1;
        self.digits[self.position - 1].0
    }

    /// Moves to the next combination, if there is one.
    pub fn advance(&mut self) -> bool {
        self.position = 0;
        while let Some((digit, options)) = self.digits.pop() {
            if digit + 1 < options {
                self.digits.push((digit + 1, options));
                return true;
            }
        }
        false
    }
}

impl Semantics {
    pub fn new(over_reals: bool) -> Self {
        let (formula, chooser) = (Formula::default(), Chooser::Solver);
        Self {
            formula,
            axioms: Vec::new(),
            over_reals,
            chooser,
            wanted: None,
            opaque: Vec::new(),
            nulls: FxHashMap::default(),
        }
    }

    pub fn choice(&mut self) -> Smt {
        match &mut self.chooser {
            Chooser::Solver => self.formula.unknown(Sort::Bool),
            Chooser::Each(odometer) => (odometer.choose(2) == 1).to_string(),
            Chooser::First => FALSE.into(),
        }
    }

    pub fn some_nan(&mut self, format: Format) -> Smt {
        let bits = match (&self.chooser, &self.wanted) {
            (Chooser::Solver, _) => self.formula.unknown(Sort::Bits(format.width())),
            (_, Some(wanted)) if width(wanted.ty) == Some(format.width()) => {
                if matches!(wanted.ty, Type::Float(_)) { &wanted.extra } else { &wanted.bits }.clone()
            }
            _ => number(0, format.width()),
        };
        self.formula.share(format.as_nan(&bits))
    }

    /// Any value of `ty` but poison.
    pub fn unknown(&mut self, ty: Type) -> Option<Value> {
        if self.over_reals && matches!(ty, Type::Float(_)) {
            return Some(Value { ty, bits: self.formula.unknown(Sort::Real), extra: Smt::new(), poison: FALSE.into() });
        }
        let bits = self.formula.unknown(Sort::Bits(width(ty)?));
        let Type::Ptr(width) = ty else { return Some(self.reinterpret(ty, bits)) };
        let extra = self.formula.unknown(Sort::Bits(pointer::provenance_bits(width)));
        Some(Value { ty, bits, extra, poison: FALSE.into() })
    }

    pub fn literal(&mut self, literal: Literal) -> Option<Value> {
        let mut value = self.reinterpret(literal.ty, number(literal.bits(), width(literal.ty)?));
        if self.over_reals && matches!(literal.ty, Type::Float(_)) {
            let real = literal.to_f64().filter(|real| real.is_finite() && real.to_bits() != (-0f64).to_bits())?;
            // A double has at most 1,074 decimal places.
            let digits = format!("{:.1074}", real.abs());
            value.bits = format!("({} 0.0 {}0)", if real < 0.0 { "-" } else { "+" }, digits.trim_end_matches('0'));
            value.extra.clear();
        }
        Some(value)
    }

    /// The value with these bits. A pointer gets the provenance of `null`.
    pub fn reinterpret(&mut self, ty: Type, bits: Smt) -> Value {
        let bits = self.formula.share(bits);
        let (bits, extra) = match (ty, Format::of(ty)) {
            (_, Some(format)) if !self.over_reals => (self.formula.share(format.convert(&bits)), bits),
            (Type::Ptr(width), _) => {
                let unknown = || self.formula.unknown(Sort::Bits(pointer::provenance_bits(width)));
                (bits, self.nulls.entry(width).or_insert_with(unknown).clone())
            }
            _ => (bits, Smt::new()),
        };
        Value { ty, bits, extra, poison: FALSE.into() }
    }

    /// `a` if `condition` holds, and otherwise `b`.
    pub fn either(&mut self, condition: &str, a: &Value, b: &Value) -> Value {
        let mut pick = |a: &str, b: &str| self.formula.share(ite(condition, a, b));
        Value {
            ty: a.ty,
            bits: pick(&a.bits, &b.bits),
            extra: pick(&a.extra, &b.extra),
            poison: pick(&a.poison, &b.poison),
        }
    }

    /// A well-typed operation, or `None` if it has no meaning here.
    pub fn apply(&mut self, opcode: Opcode, flags: &FlagSet, ty: Type, operands: &[Value]) -> Option<Step> {
        let effect = self.effect(opcode, flags, ty, operands)?;
        let inherited = match (opcode, operands) {
            (Opcode::Freeze, _) => FALSE.into(),
            (Opcode::Select, [condition, a, b]) => {
                any([&condition.poison, &ite(&bit_is_set(&condition.bits, 0), &a.poison, &b.poison)])
            }
            _ => any(operands.iter().map(|operand| &operand.poison)),
        };
        let traps = match operands {
            [a, b] if opcode.is_division() => {
                any([&b.poison, &integer::traps(opcode, width(ty)?, &a.bits, &a.poison, &b.bits)])
            }
            _ => FALSE.into(),
        };
        let [bits, extra, makes_poison, traps] =
            [effect.bits, effect.extra, effect.poison, traps].map(|term| self.formula.share(term));
        let poison = self.formula.share(any([&inherited, &makes_poison]));
        Some(Step { value: Value { ty, bits, extra, poison }, makes_poison, traps })
    }

    fn effect(&mut self, opcode: Opcode, flags: &FlagSet, ty: Type, operands: &[Value]) -> Option<Effect> {
        let (first, terms) = (&operands[0], Value::terms(operands));
        let (from, to) = (width(first.ty)?, width(ty)?);
        let has_floats = matches!(ty, Type::Float(_)) || matches!(first.ty, Type::Float(_));
        let value = match opcode {
            Opcode::Freeze => {
                let arbitrary = self.unknown(ty)?;
                self.either(&first.poison, &arbitrary, first)
            }
            _ if has_floats && self.over_reals => return self.real(opcode, operands),
            Opcode::BitCast if first.ty == ty => first.clone(),
            Opcode::BitCast => self.reinterpret(ty, first.raw()),
            _ if has_floats => return self.ieee(opcode, flags, ty, operands),
            Opcode::Select => self.either(&bit_is_set(&first.bits, 0), &operands[1], &operands[2]),
            Opcode::AddrSpaceCast => self.opaque(opcode, ty, operands)?,
            Opcode::Gep => return Some(pointer::gep(flags, to, first, terms[1], terms[2])),
            Opcode::PtrToInt => return Some(pointer::to_int(terms[0], from, to)),
            // The address decides the object, whose bounds are unknown.
            Opcode::IntToPtr => {
                let address = self.reinterpret(Type::Int(to), pointer::to_int(terms[0], from, to).bits);
                Value { bits: address.bits.clone(), ..self.opaque(opcode, ty, &[address])? }
            }
            _ => return integer::encode(opcode, flags, from, to, terms),
        };
        Some(Effect { bits: value.bits, extra: value.extra, poison: FALSE.into() })
    }

    /// A result of which all that is known is that equal operands give equal results.
    pub fn opaque(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Option<Value> {
        let commutes = matches!(opcode, Opcode::FAdd | Opcode::FMul | Opcode::Fma);
        let mut earlier = Vec::new();
        for (known, inputs, outcome) in &self.opaque {
            if (*known, inputs[0].ty, outcome.ty) != (opcode, operands[0].ty, ty) {
                continue;
            }
            let same = |order: [usize; 3]| all(operands.iter().zip(order).map(|(a, index)| a.same(&inputs[index])));
            match any([same([0, 1, 2]), if commutes { same([1, 0, 2]) } else { FALSE.into() }]) {
                agree if agree == TRUE => return Some(outcome.clone()),
                agree => earlier.push((agree, outcome.clone())),
            }
        }
        let result = self.unknown(ty)?;
        self.axioms.extend(earlier.iter().map(|(agree, outcome)| any([not(agree), outcome.same(&result)])));
        self.opaque.push((opcode, operands.to_vec(), result.clone()));
        Some(result)
    }

    /// The operands of the opaque operation that gave `result`.
    pub fn operands_of(&self, result: &Value) -> Option<&[Value]> {
        self.opaque.iter().find(|(.., outcome)| outcome.bits == result.bits).map(|(_, operands, _)| &operands[..])
    }
}
