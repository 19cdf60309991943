//! What floating-point operations mean in IEEE 754, with rounding to nearest.

use std::cmp::Ordering;

use super::choice::Choices;
use super::flags::SymbolicFlags;
use super::value::{Data, FloatData, Outcome, SymbolicValue, format_of};
use crate::ir::{Flags, FloatPredicate, Opcode, Type};
use crate::smt::term::{Bits, Bool, Class, Float, FloatFormat, Rounding};

/// An exponent of this many bits has room for the limits of `i128`.
const INTEGER_EXPONENT_BITS: u32 = 9;

/// One operation, as far as its operands do not matter.
pub struct FloatOperation<'a, 't> {
    pub opcode: Opcode,
    pub flags: &'a SymbolicFlags<'t>,
    pub ty: Type,
    pub choices: &'a mut Choices<'t>,
}

/// `outcomes` says whether the operands are equal, greater, less and unordered.
pub fn compare<'t>(predicate: FloatPredicate, outcomes: [Bool<'t>; 4]) -> Data<'t> {
    let masks = [FloatPredicate::EQUAL, FloatPredicate::GREATER, FloatPredicate::LESS, FloatPredicate::UNORDERED];
    let accepted = masks.iter().zip(outcomes).filter(|&(mask, _)| predicate.0 & mask != 0);
    Data::Int(outcomes[0].terms().any(accepted.map(|(_, outcome)| outcome)).to_bit())
}

impl<'t> FloatOperation<'_, 't> {
    pub fn apply(mut self, operands: &[SymbolicValue<'t>]) -> Option<Outcome<'t>> {
        use Opcode::*;
        let first = operands.first()?;
        let terms = first.poison.terms();
        let floats: Vec<_> = operands.iter().filter_map(|operand| operand.data.float()).collect();
        let numbers: Vec<_> = floats.iter().map(|float| float.number).collect();
        let mut poison = match self.opcode {
            // It does not look at the arm that it leaves.
            Select => terms.truth(false),
            _ => terms.any(numbers.iter().map(|&number| self.forbids(number))),
        };
        let result = match (self.opcode, &floats[..]) {
            (FCmp(predicate), &[a, b]) => {
                let (a, b) = (a.number, b.number);
                let [equal, greater, less] =
                    [Ordering::Equal, Ordering::Greater, Ordering::Less].map(|ordering| a.compares(ordering, b));
                let data = compare(predicate, [equal, greater, less, a.is(Class::NaN) | b.is(Class::NaN)]);
                return Some(Outcome { data, poison });
            }
            (FPToUI | FPToSI, &[a]) => return Some(to_integer(a.number, self.opcode == FPToSI, self.ty.int_bits()?)),
            (FNeg, &[a]) => FloatData { number: -a.number, nan_bits: with_sign(a.nan_bits, !a.nan_bits.is_negative()) },
            (FAbs, &[a]) => FloatData { number: a.number.abs(), nan_bits: with_sign(a.nan_bits, terms.truth(false)) },
            (CopySign, &[a, b]) => {
                let sign = self.with_either_zero(b.number);
                let is_negative = b.number.is(Class::NaN).ite(b.nan_bits.is_negative(), sign.is(Class::Negative));
                FloatData {
                    number: a.number.abs().negated_if(is_negative),
                    nan_bits: with_sign(a.nan_bits, is_negative),
                }
            }
            (Select, &[a, b]) => Data::ite(first.data.truth()?, Data::Float(a), Data::Float(b)).float()?,
            (UIToFP | SIToFP, []) => {
                let integer = first.data.int()?;
                poison = self.flags.and(Flags::NNEG, || integer.is_negative());
                let signed = if self.opcode == SIToFP { integer.sign_extend(2) } else { integer.zero_extend(2) };
                self.computed(Float::from_signed(signed, format_of(self.ty)?), &[])
            }
            (_, &[a, b]) if self.opcode.is_float_extreme() => {
                let number = self.extreme(a, b);
                self.computed(number, &numbers)
            }
            _ => {
                let number = self.arithmetic(&numbers)?;
                self.computed(number, &numbers)
            }
        };
        let poison = poison | self.forbids(result.number);
        let number = self.with_either_zero(result.number);
        Some(Outcome { data: Data::Float(FloatData { number, ..result }), poison })
    }

    fn arithmetic(&mut self, operands: &[Float<'t>]) -> Option<Float<'t>> {
        use Opcode::*;
        // With its sign apart, a product or quotient shares its circuit with those that differ only in signs.
        let signs_differ = |a: Float<'t>, b: Float<'t>| a.is(Class::Negative).differs(b.is(Class::Negative));
        Some(match (self.opcode, operands) {
            (FAdd, &[a, b]) => a + b,
            (FSub, &[a, b]) => a - b,
            (FMul, &[a, b]) => (a.abs() * b.abs()).negated_if(signs_differ(a, b)),
            (FDiv, &[a, b]) => (a.abs() / b.abs()).negated_if(signs_differ(a, b)).negated_if(self.flips_zero(b)),
            (FRem, &[a, b]) => a.remainder(b),
            (Sqrt, &[a]) => a.sqrt(),
            (Fma, &[a, b, c]) => a.fma(b, c),
            (FMulAdd, &[a, b, c]) => self.choices.some_truth().ite(a * b + c, a.fma(b, c)),
            (FPTrunc | FPExt, &[a]) => a.convert(format_of(self.ty)?),
            (Floor, &[a]) => a.integral(Rounding::Down),
            (Ceil, &[a]) => a.integral(Rounding::Up),
            (FTrunc, &[a]) => a.integral(Rounding::TowardsZero),
            (Round, &[a]) => a.integral(Rounding::TiesAway),
            (RoundEven | Rint | NearbyInt, &[a]) => a.integral(Rounding::TiesToEven),
            _ => return None,
        })
    }

    /// `minnum` and `maxnum` may give either of two zeros, as some back ends do, and may pass on a signalling NaN.
    fn extreme(&mut self, first: FloatData<'t>, second: FloatData<'t>) -> Float<'t> {
        use Opcode::*;
        let (a, b, terms) = (first.number, second.number, first.number.terms());
        let (mut tie, mut passes_nan) = (a.is(Class::Negative), terms.truth(matches!(self.opcode, Minimum | Maximum)));
        if matches!(self.opcode, MinNum | MaxNum) {
            let quiet_bit = a.format().fraction_bits() - 1;
            let signals = |own: FloatData<'t>| own.number.is(Class::NaN) & !own.nan_bits.bit_is_set(quiet_bit);
            tie = self.choices.some_truth();
            passes_nan = tie & (signals(first) | signals(second));
        }
        let is_less = a.compares(Ordering::Less, b) | a.compares(Ordering::Equal, b) & tie;
        let takes_first = if matches!(self.opcode, MinNum | Minimum | MinimumNum) { is_less } else { !is_less };
        a.is(Class::NaN).ite(passes_nan, b.is(Class::NaN).ite(!passes_nan, takes_first)).ite(a, b)
    }

    /// If `number` is a NaN it has either sign, and a payload only if one of `operands` is a NaN to bring one.
    fn computed(&mut self, number: Float<'t>, operands: &[Float<'t>]) -> FloatData<'t> {
        let is_inherited = number.terms().any(operands.iter().map(|operand| operand.is(Class::NaN)));
        let any_nan = self.choices.some_nan(number.format());
        let nan = is_inherited.ite(any_nan, any_nan.number(number.format().quiet_nan()));
        FloatData { number, nan_bits: with_sign(nan, self.choices.some_truth()) }
    }

    /// Whether `nnan` or `ninf` makes poison of this operand or result.
    fn forbids(&self, number: Float<'t>) -> Bool<'t> {
        self.flags.and(Flags::NNAN, || number.is(Class::NaN))
            | self.flags.and(Flags::NINF, || number.is(Class::Infinite))
    }

    fn with_either_zero(&mut self, number: Float<'t>) -> Float<'t> {
        number.negated_if(self.flips_zero(number))
    }

    /// Whether `number` is a zero that `nsz` gives the other sign.
    fn flips_zero(&mut self, number: Float<'t>) -> Bool<'t> {
        self.flags.and(Flags::NSZ, || number.is(Class::Zero) & self.choices.some_truth())
    }
}

fn with_sign<'t>(bits: Bits<'t>, is_negative: Bool<'t>) -> Bits<'t> {
    is_negative.to_bit().concat(bits.extract(0, bits.width() - 1))
}

fn to_integer(number: Float<'_>, is_signed: bool, width: u32) -> Outcome<'_> {
    let format = number.format();
    let wide = FloatFormat { exponent_bits: format.exponent_bits.max(INTEGER_EXPONENT_BITS), ..format };
    let constant = |bits| Float::from_bits(number.terms().number(bits, wide.width()), wide);
    let whole = number.integral(Rounding::TowardsZero).convert(wide);
    let limit = constant(wide.power_of_two(width - u32::from(is_signed)));
    let least = if is_signed { -limit } else { constant(0) };
    let is_at_least = least.compares(Ordering::Less, whole) | least.compares(Ordering::Equal, whole);
    Outcome {
        data: Data::Int(number.to_signed(width + 2).extract(0, width)),
        poison: !(is_at_least & whole.compares(Ordering::Less, limit)),
    }
}
