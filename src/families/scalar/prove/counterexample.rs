//! From a model of a claim to values that a person can read.

use super::claim::Claim;
use super::formula::{Smt, to_bit};
use super::pointer;
use super::semantics::{Value, width};
use super::verdict::{Binding, Counterexample};
use crate::families::scalar::rules::term::Rewrite;
use crate::ir::{Flags, Literal, Type};

/// The terms whose values [`describe`] needs.
pub fn probes(rewrite: &Rewrite, claim: &Claim) -> Vec<Smt> {
    let mut probes = Vec::new();
    describe(rewrite, claim, &mut |term| {
        probes.push(term);
        0
    });
    probes
}

/// Asks `model` for the same terms in the same order, whatever it answers.
pub fn describe(rewrite: &Rewrite, claim: &Claim, model: &mut dyn FnMut(Smt) -> u128) -> Counterexample {
    let (mut inputs, mut bindings) = (Vec::new(), Vec::new());
    for (variable, picks) in rewrite.variables.iter().zip(&claim.inputs) {
        let mut shown: Vec<_> = picks.iter().map(|pick| show(pick, model)).collect();
        shown.sort_unstable();
        shown.dedup();
        let (shown, values): (Vec<_>, Vec<_>) = shown.into_iter().unzip();
        let (width, values) = (width(picks[0].ty).unwrap_or(0), values.into_iter().flatten().collect());
        bindings.push(Binding { name: variable.name.to_string(), width, values });
        let value =
            if let [only] = &shown[..] { only.clone() } else { format!("undef, one of {{{}}}", shown.join(", ")) };
        inputs.push((variable.name.to_string(), value));
    }
    for (opcode, flag, present) in &claim.optional {
        let flag = if *flag == Flags::INBOUNDS { *flag | Flags::NUSW } else { *flag };
        if model(to_bit(present)) == 1 {
            inputs.push((format!("{}? on {opcode}", flag.to_string().trim()), "present".into()));
        }
    }
    let [left, right] = claim.sides.each_ref().map(|(value, traps)| {
        let (shown, _) = show(value, model);
        if model(to_bit(traps)) == 1 { "undefined behaviour".into() } else { shown }
    });
    let width = width(claim.sides[0].0.ty).unwrap_or(0);
    Counterexample { case: String::new(), inputs, left, right, only_reverse: false, bindings, width }
}

/// A value as text, and its bits unless it is poison.
fn show(value: &Value, model: &mut dyn FnMut(Smt) -> u128) -> (String, Option<u128>) {
    let (ty, bits) = (value.ty, model(value.raw()));
    let literal = Literal::new(ty, bits);
    let shown = match ty {
        Type::I1 => (bits == 1).to_string(),
        Type::Ptr(width) => {
            let [identity, first, end] = pointer::object(&value.extra, width).map(&mut *model);
            format!("{bits:#x} of object {identity} at {first:#x}..{end:#x}")
        }
        Type::Float(kind) => {
            format!("{:?} ({bits:#x})", kind.ieee_fields().map_or(f64::NAN, |fields| decode(bits, fields)))
        }
        _ => literal.signed().to_string(),
    };
    let name = if let Type::Ptr(width) = ty { format!("{width}-bit ptr") } else { ty.to_string() };
    match model(to_bit(&value.poison)) {
        1 => (format!("{name} poison"), None),
        _ => (format!("{name} {shown}"), Some(bits)),
    }
}

fn decode(bits: u128, (exponent_bits, fraction_bits): (u32, u32)) -> f64 {
    let all_ones = (1 << exponent_bits) - 1;
    let exponent = (bits >> fraction_bits) as i32 & all_ones;
    let fraction = (bits & ((1 << fraction_bits) - 1)) as f64 / 2f64.powi(fraction_bits as i32);
    let size = match exponent {
        _ if exponent == all_ones && fraction != 0.0 => f64::NAN,
        _ if exponent == all_ones => f64::INFINITY,
        _ => (fraction + f64::from(exponent.min(1))) * 2f64.powi(exponent.max(1) - all_ones / 2),
    };
    if bits >> (exponent_bits + fraction_bits) == 1 { -size } else { size }
}
