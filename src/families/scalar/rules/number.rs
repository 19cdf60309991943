//! Reading the numbers in rules.

use super::term::{Kinds, Number, TypeBound};
use crate::ir::Type;
use crate::rules::Fault;

/// The literal that `word` spells, and the types that it may have.
pub fn read(word: &str) -> Result<(Number, TypeBound), Fault> {
    let parsed = parse(word).transpose().map_err(|reason| Fault::at(word, format!("`{word}` {reason}")))?;
    Ok(match (word, parsed) {
        (_, Some(number @ Number::Float(_))) => (number, TypeBound::Any(Kinds::FLOAT)),
        (_, Some(number @ Number::Unsigned(_))) => (number, TypeBound::Any(Kinds::INT)),
        (_, Some(number)) => (number, TypeBound::Any(Kinds::INT | Kinds::FLOAT)),
        ("true" | "false", ..) => (Number::Int((word == "true").into()), TypeBound::Exactly(Type::I1)),
        ("int-min", ..) => (Number::IntMin, TypeBound::Any(Kinds::INT)),
        ("int-max", ..) => (Number::IntMax, TypeBound::Any(Kinds::INT)),
        ("null", ..) => (Number::Null, TypeBound::Any(Kinds::PTR)),
        _ => return Err(Fault::at(word, format!("unknown literal `{word}`; a variable starts with `?`"))),
    })
}

/// The number that `word` spells or why it is refused; `None` if it does not look like one.
pub fn parse(word: &str) -> Option<Result<Number, &'static str>> {
    let (is_negative, size) = word.strip_prefix('-').map_or((false, word), |size| (true, size));
    let (radix, digits) = size.strip_prefix("0x").map_or((10, size), |digits| (16, digits));
    if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
        return Some(integer(is_negative, u128::from_str_radix(digits, radix).ok()));
    }
    match word.parse::<f64>() {
        Ok(value) if !value.is_nan() && word.contains(['.', 'e', 'f']) => Some(float(word, value)),
        _ => size.starts_with(|first: char| first.is_ascii_digit()).then_some(Err("is not a number")),
    }
}

fn integer(is_negative: bool, size: Option<u128>) -> Result<Number, &'static str> {
    let number = match (is_negative, size) {
        (true, Some(0)) => return Err("is ambiguous; write `0` or `-0.0`"),
        (true, size) => size.and_then(|size| 0i128.checked_sub_unsigned(size)).map(Number::Int),
        (false, size) => size.map(|size| i128::try_from(size).map_or(Number::Unsigned(size), Number::Int)),
    };
    number.ok_or("is not a number of at most 128 bits")
}

fn float(word: &str, value: f64) -> Result<Number, &'static str> {
    let mut significand = word.chars().take_while(|letter| !matches!(letter, 'e' | 'E'));
    if significand.any(|digit| matches!(digit, '1'..='9')) && (value == 0.0 || value.is_infinite()) {
        return Err("is beyond the range of `double`");
    }
    Ok(Number::Float(value))
}
