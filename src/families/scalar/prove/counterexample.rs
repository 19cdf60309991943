//! From a model of a claim to values that a person can read.

use super::claim::{Claim, Evaluation, Input};
use super::verdict::{Binding, Counterexample};
use super::widths::width;
use crate::error::Error;
use crate::families::scalar::rules::term::Rewrite;
use crate::ir::{Flags, Literal, Type};
use crate::smt::answer::Model;
use crate::smt::eval::Circuit;
use crate::smt::semantics::{Data, SymbolicValue};

/// `claim` must be about floats as they are, and not over the reals.
pub fn describe(rewrite: &Rewrite, claim: &Claim<'_>, model: &Model) -> Result<Counterexample, Error> {
    read(rewrite, claim, model).ok_or_else(|| Error::Internal("a counterexample cannot be evaluated".into()))
}

fn read(rewrite: &Rewrite, claim: &Claim<'_>, model: &Model) -> Option<Counterexample> {
    let mut circuit = Circuit::new(claim.fails.terms())?;
    circuit.set_model(model);
    let (mut inputs, mut bindings) = (Vec::new(), Vec::new());
    for Input { variable, lane, exists, picks } in &claim.inputs {
        if circuit.evaluate(*exists)? == 0 {
            continue;
        }
        let name = &rewrite.variables[*variable].name;
        let name = lane.map_or_else(|| name.to_string(), |lane| format!("{name}[{lane}]"));
        let mut shown: Vec<_> = picks.iter().map(|&pick| show(pick, &mut circuit)).collect::<Option<_>>()?;
        shown.sort_unstable();
        shown.dedup();
        let (shown, values): (Vec<_>, Vec<_>) = shown.into_iter().unzip();
        let values = values.into_iter().flatten().collect();
        bindings.push(Binding { name: name.clone(), width: width(picks[0].ty)?, values });
        let value =
            if let [only] = &shown[..] { only.clone() } else { format!("undef, one of {{{}}}", shown.join(", ")) };
        inputs.push((name, value));
    }
    if let Some(lane) = claim.lane {
        inputs.push(("the lane of the result".into(), circuit.evaluate(lane)?.to_string()));
    }
    if let Some(second) = claim.second_edge {
        inputs.push(("the edge taken".into(), ["first", "second"][circuit.evaluate(second)? as usize].into()));
    }
    for optional in &claim.optional_flags {
        let flag = if optional.flag == Flags::INBOUNDS { optional.flag | Flags::NUSW } else { optional.flag };
        if circuit.evaluate(optional.is_present)? == 1 {
            inputs.push((format!("{}? on {}", flag.to_string().trim(), optional.opcode), "present".into()));
        }
    }
    let (left, right) = (show_side(claim.left, &mut circuit)?, show_side(claim.right, &mut circuit)?);
    let width = width(claim.left.value.ty)?;
    Some(Counterexample { case: String::new(), inputs, left, right, only_reverse: false, bindings, width })
}

fn show_side<'t>(side: Evaluation<'t>, circuit: &mut Circuit<'t>) -> Option<String> {
    Some(if circuit.evaluate(side.faults)? == 1 { "undefined behaviour".into() } else { show(side.value, circuit)?.0 })
}

/// A value as text, and its bits unless it is poison.
fn show<'t>(value: SymbolicValue<'t>, circuit: &mut Circuit<'t>) -> Option<(String, Option<u128>)> {
    let ty = value.ty;
    let name = if let Type::Ptr(_) = ty { format!("{}-bit ptr", width(ty)?) } else { ty.to_string() };
    if circuit.evaluate(value.poison)? == 1 {
        return Some((format!("{name} poison"), None));
    }
    let bits = circuit.evaluate(value.data.bits()?)?;
    let shown = match (ty, value.data) {
        (Type::I1, _) => (bits == 1).to_string(),
        (Type::Float(kind), _) => format!("{:?} ({bits:#x})", decode(bits, kind.ieee_fields()?)),
        (_, Data::Pointer(pointer)) => {
            let object = pointer.provenance;
            let [identity, start, end] = [object.identity, object.start, object.end].map(|it| circuit.evaluate(it));
            format!("{bits:#x} of object {} at {:#x}..{:#x}", identity?, start?, end?)
        }
        _ => Literal::new(ty, bits).signed().to_string(),
    };
    Some((format!("{name} {shown}"), Some(bits)))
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
