//! What floating-point operations mean in exact arithmetic. A quotient or root that does not exist is poison.

use super::float::compare;
use super::value::{Data, Outcome, SymbolicValue};
use crate::ir::Opcode;
use crate::smt::term::Bool;

/// A root is an unknown, which one more of the `axioms` defines.
pub fn apply<'t>(opcode: Opcode, operands: &[SymbolicValue<'t>], axioms: &mut Vec<Bool<'t>>) -> Option<Outcome<'t>> {
    use Opcode::*;
    let first = operands.first()?;
    let terms = first.poison.terms();
    let reals: Vec<_> = operands.iter().filter_map(|operand| operand.data.real()).collect();
    let mut poison = terms.truth(false);
    let result = match (opcode, &reals[..]) {
        (FAdd, &[a, b]) => a + b,
        (FSub, &[a, b]) => a - b,
        (FMul, &[a, b]) => a * b,
        (FDiv, &[a, b]) => {
            poison = b.equals(terms.real(0.0));
            a / b
        }
        (Fma | FMulAdd, &[a, b, c]) => a * b + c,
        (FNeg, &[a]) => -a,
        (FAbs, &[a]) => a.negated_if(a.is_negative()),
        (CopySign, &[a, b]) => a.negated_if(a.is_negative().differs(b.is_negative())),
        (MinNum | Minimum | MinimumNum, &[a, b]) => a.less(b).ite(a, b),
        (MaxNum | Maximum | MaximumNum, &[a, b]) => a.less(b).ite(b, a),
        (FPTrunc | FPExt, &[a]) => a,
        (Select, &[a, b]) => first.data.truth()?.ite(a, b),
        (Sqrt, &[a]) => {
            let root = terms.unknown_real();
            poison = a.is_negative();
            axioms.push(poison | !root.is_negative() & (root * root).equals(a));
            root
        }
        (FCmp(predicate), &[a, b]) => {
            let data = compare(predicate, [a.equals(b), b.less(a), a.less(b), terms.truth(false)]);
            return Some(Outcome { data, poison });
        }
        _ => return None,
    };
    Some(Outcome { data: Data::Real(result), poison })
}
