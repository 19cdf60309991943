//! What floating-point operations mean: in IEEE 754 with rounding to nearest, or over the reals.
//!
//! SMT-LIB has a single NaN, so a value carries beside it the bits that it has if it is one.

use super::formula::{FALSE, Smt, Sort, TRUE, all, any, bit_is_set, equal, extend, extract, ite, not, number, to_bit};
use super::semantics::{Effect, FlagSet, Semantics, Value};
use crate::ir::{Flags, FloatPredicate, Opcode, Type};

/// The bits of the exponent, and of the significand with its hidden bit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(pub u32, pub u32);

impl Format {
    pub fn of(ty: Type) -> Option<Self> {
        let Type::Float(kind) = ty else { return None };
        kind.ieee_fields().map(|(exponent, fraction)| Self(exponent, fraction + 1))
    }

    pub fn width(self) -> u32 {
        self.0 + self.1
    }

    pub fn fraction_bits(self) -> u32 {
        self.1 - 1
    }

    /// Reinterprets bits or, after a rounding mode, converts a number.
    pub fn convert(self, arguments: &str) -> Smt {
        format!("((_ to_fp {} {}) {arguments})", self.0, self.1)
    }

    /// `bits` if they are a NaN, and otherwise the usual one.
    pub fn as_nan(self, bits: &str) -> Smt {
        ite(&is("NaN", &self.convert(bits)), bits, &self.usual_nan())
    }

    fn usual_nan(self) -> Smt {
        number(((2 << self.0) - 1) << (self.1 - 2), self.width())
    }

    fn with_sign(self, bits: &str, negative: &str) -> Smt {
        format!("(concat {} {})", to_bit(negative), extract(bits, self.width() - 2, 0))
    }

    fn power_of_two(self, exponent: u32) -> Smt {
        let biased = (1 << (self.0 - 1)) - 1 + u128::from(exponent);
        format!("(fp #b0 {} {})", number(biased, self.0), number(0, self.1 - 1))
    }
}

pub fn is(class: &str, term: &str) -> Smt {
    format!("(fp.is{class} {term})")
}

pub fn bits_of(value: &Value) -> Smt {
    ite(&is("NaN", &value.bits), &value.extra, &format!("(fp.to_ieee_bv {})", value.bits))
}

fn negate_if(condition: &str, term: &str) -> Smt {
    ite(condition, &format!("(fp.neg {term})"), term)
}

/// C's `fmod`, in a format so wide that the quotient and the product are exact.
fn remainder(format: Format, a: &str, b: &str) -> Smt {
    let wide = Format(format.0 + 3, (1 << format.0) + 2 * format.1);
    let [x, y] = [a, b].map(|term| wide.convert(&format!("RNE (fp.abs {term})")));
    let rest =
        format.convert(&format!("RNE (fp.sub RNE {x} (fp.mul RNE {y} (fp.roundToIntegral RTZ (fp.div RTZ {x} {y}))))"));
    ite(&all([is("Infinite", b), not(is("Infinite", a))]), a, &negate_if(&is("Negative", a), &rest))
}

/// `outcomes` says whether the operands are equal, greater, less and unordered.
fn compare(predicate: FloatPredicate, outcomes: [Smt; 4]) -> Smt {
    let masks = [FloatPredicate::EQUAL, FloatPredicate::GREATER, FloatPredicate::LESS, FloatPredicate::UNORDERED];
    to_bit(&any(masks.iter().zip(outcomes).filter(|&(mask, _)| predicate.0 & mask != 0).map(|(_, outcome)| outcome)))
}

/// What `nnan` and `ninf` make of an operand or a result.
fn forbidden(flags: &FlagSet, term: &str) -> Smt {
    any([flags.and(Flags::NNAN, is("NaN", term)), flags.and(Flags::NINF, is("Infinite", term))])
}

fn to_integer(signed: bool, format: Format, width: u32, a: &str) -> Effect {
    let wide = Format(format.0.max(9), format.1);
    let whole = wide.convert(&format!("RNE (fp.roundToIntegral RTZ {a})"));
    let limit = wide.power_of_two(width - u32::from(signed));
    let least = if signed { format!("(fp.neg {limit})") } else { wide.convert(&number(0, wide.width())) };
    Effect {
        bits: extract(&format!("((_ fp.to_sbv {}) RTZ {a})", width + 2), width - 1, 0),
        extra: Smt::new(),
        poison: not(format!("(and (fp.leq {least} {whole}) (fp.lt {whole} {limit}))")),
    }
}

impl Semantics {
    pub fn ieee(&mut self, opcode: Opcode, flags: &FlagSet, ty: Type, operands: &[Value]) -> Option<Effect> {
        use Opcode::*;
        let [a, b, c] = Value::terms(operands);
        // A `select` does not look at the arm that it leaves.
        let inspected = operands.iter().filter(|operand| opcode != Select && matches!(operand.ty, Type::Float(_)));
        let mut poison = any(inspected.map(|operand| forbidden(flags, &operand.bits)));
        match opcode {
            FCmp(predicate) => {
                let on = |relation: &str| format!("(fp.{relation} {a} {b})");
                let bits = compare(predicate, [on("eq"), on("gt"), on("lt"), any([is("NaN", a), is("NaN", b)])]);
                return Some(Effect { bits, extra: Smt::new(), poison });
            }
            FPToUI | FPToSI => {
                return Some(to_integer(opcode == FPToSI, Format::of(operands[0].ty)?, ty.int_bits()?, a));
            }
            _ => {}
        }
        let format = Format::of(ty)?;
        let (payload, top) = (&operands[0].extra, format.width() - 1);
        let (bits, extra) = match opcode {
            FNeg => (negate_if(TRUE, a), format.with_sign(payload, &not(bit_is_set(payload, top)))),
            FAbs => (format!("(fp.abs {a})"), format.with_sign(payload, FALSE)),
            CopySign => {
                let sign = self.either_zero(flags, b);
                let negative = ite(&is("NaN", b), &bit_is_set(&operands[1].extra, top), &is("Negative", &sign));
                (negate_if(&negative, &format!("(fp.abs {a})")), format.with_sign(payload, &negative))
            }
            Select => {
                let first = bit_is_set(a, 0);
                (ite(&first, b, c), ite(&first, &operands[1].extra, &operands[2].extra))
            }
            _ => {
                let bits = match opcode {
                    FAdd => format!("(fp.add RNE {a} {b})"),
                    FSub => format!("(fp.sub RNE {a} {b})"),
                    FMul => self.on_magnitudes("fp.mul", a, b),
                    FDiv => {
                        let flipped = all([flags.and(Flags::NSZ, is("Zero", b)), self.choice_under(flags, Flags::NSZ)]);
                        negate_if(&flipped, &self.on_magnitudes("fp.div", a, b))
                    }
                    FRem => self.formula.share_with_shortcut(remainder(format, a, b), format!("(fp.mod {a} {b})")),
                    Sqrt => format!("(fp.sqrt RNE {a})"),
                    Fma => format!("(fp.fma RNE {a} {b} {c})"),
                    FMulAdd => {
                        let unfused = format!("(fp.add RNE (fp.mul RNE {a} {b}) {c})");
                        ite(&self.choice(), &unfused, &format!("(fp.fma RNE {a} {b} {c})"))
                    }
                    FPTrunc | FPExt => format.convert(&format!("RNE {a}")),
                    UIToFP | SIToFP => {
                        poison = flags.and(Flags::NNEG, bit_is_set(a, operands[0].ty.int_bits()? - 1));
                        format.convert(&format!("RNE {}", extend(a, opcode == SIToFP, 2)))
                    }
                    _ => return None,
                };
                // Only an operand that is a NaN can bring a payload.
                let floats = operands.iter().filter(|operand| matches!(operand.ty, Type::Float(_)));
                let is_inherited = any(floats.map(|operand| is("NaN", &operand.bits)));
                let (nan, negative) = (ite(&is_inherited, &self.some_nan(format), &format.usual_nan()), self.choice());
                (bits, format.with_sign(&nan, &negative))
            }
        };
        let bits = self.formula.share(bits);
        Some(Effect { poison: any([poison, forbidden(flags, &bits)]), bits: self.either_zero(flags, &bits), extra })
    }

    /// A product or quotient with its sign apart, so that two which differ only in signs share a circuit.
    fn on_magnitudes(&mut self, operator: &str, a: &str, b: &str) -> Smt {
        let [x, y] = [a, b].map(|term| {
            let negated = self.formula.expand(term).strip_prefix("(fp.neg ").and_then(|rest| rest.strip_suffix(')'));
            format!("(fp.abs {})", negated.unwrap_or(term))
        });
        let size = self.formula.share(format!("({operator} RNE {x} {y})"));
        self.formula.share(negate_if(&not(equal(&is("Negative", a), &is("Negative", b))), &size))
    }

    /// `term`, with either sign if it is a zero under `nsz`.
    fn either_zero(&mut self, flags: &FlagSet, term: &str) -> Smt {
        negate_if(&all([flags.and(Flags::NSZ, is("Zero", term)), self.choice_under(flags, Flags::NSZ)]), term)
    }

    fn choice_under(&mut self, flags: &FlagSet, flag: Flags) -> Smt {
        if flags.has(flag) == FALSE { FALSE.into() } else { self.choice() }
    }

    /// A quotient or root that does not exist is poison.
    pub fn real(&mut self, opcode: Opcode, operands: &[Value]) -> Option<Effect> {
        use Opcode::*;
        let [a, b, c] = Value::terms(operands);
        let on = |operator: &str| format!("({operator} {a} {b})");
        let is_negative = |term: &str| format!("(< {term} 0.0)");
        let negated_if = |condition: &str| ite(condition, &format!("(- {a})"), a);
        let bits = match opcode {
            FAdd => on("+"),
            FSub => on("-"),
            FMul => on("*"),
            FDiv => on("/"),
            Fma | FMulAdd => format!("(+ {} {c})", on("*")),
            FNeg => negated_if(TRUE),
            FAbs => negated_if(&is_negative(a)),
            CopySign => negated_if(&not(equal(&is_negative(a), &is_negative(b)))),
            FPTrunc | FPExt => a.to_owned(),
            Select => ite(&bit_is_set(a, 0), b, c),
            FCmp(predicate) => compare(predicate, [on("="), on(">"), on("<"), FALSE.into()]),
            Sqrt => {
                let root = self.formula.unknown(Sort::Real);
                self.axioms.push(format!("(or (< {a} 0.0) (and (>= {root} 0.0) (= (* {root} {root}) {a})))"));
                root
            }
            _ => return None,
        };
        let poison = match opcode {
            FDiv => equal(b, "0.0"),
            Sqrt => is_negative(a),
            _ => FALSE.into(),
        };
        Some(Effect { bits, extra: Smt::new(), poison })
    }
}
