//! The folder against LLVM's own.

use inkwell::context::Context;
use proptest::prelude::*;
use proptest::sample::select;

use super::eval::{Folded, fold};
use super::samples::{bits, check, integer_operation, is_on_integers, opcodes};
use super::{Flags, FloatKind, Literal, Opcode, Type, Value};
use crate::llvm;

fn spell(literal: &Literal) -> String {
    match literal.to_f64() {
        Some(value) => format!("{} 0x{:016X}", literal.ty, value.to_bits()),
        None => format!("{} {literal}", literal.ty),
    }
}

/// What LLVM's folder makes of the operation.
fn llvm_fold(opcode: Opcode, flags: Flags, ty: Type, operands: &[Literal]) -> Value {
    let mut typed: Vec<_> = operands.iter().map(spell).collect();
    let inst = if let Opcode::Overflow(checked) = opcode {
        let pair = format!("{{{}, i1}}", operands[0].ty);
        format!("call {pair} @llvm.{}({})\n %flag = extractvalue {pair} %r, 1", checked.name(), typed.join(", "))
    } else if opcode.is_intrinsic() {
        let as_argument = opcode.allowed_flags() & (Flags::ZERO_POISON | Flags::MIN_POISON);
        typed.extend((!as_argument.is_empty()).then(|| format!("i1 {}", flags.contains(as_argument))));
        format!("call {ty} @llvm.{}({})", opcode.llvm_name(), typed.join(", "))
    } else {
        if opcode.arity() == 2 {
            typed[1] = typed[1].replacen(&operands[1].ty.to_string(), "", 1);
        }
        let (predicate, cast) = (opcode.to_string().replace(opcode.name(), ""), format!("to {ty}"));
        format!(
            "{}{flags}{predicate} {} {}",
            opcode.name(),
            typed.join(", "),
            if opcode.is_cast() { &cast } else { "" }
        )
    };
    let context = Context::create();
    let result = if let Opcode::Overflow(_) = opcode { "%flag" } else { "%r" };
    let text = format!("define {ty} @f() {{\n %r = {inst}\n ret {ty} {result}\n}}");
    let module = llvm::read(&context, "fold", text.as_bytes()).unwrap().module;
    llvm::prepare(&module).unwrap();
    let folded = llvm::Snapshot::take(&module).module();
    let (_, function) = folded.definitions().next().unwrap();
    function[function.terminator(function.entry())].operands[0]
}

/// LLVM may give a value where a broken flag allows poison, and for any division of single bits.
fn agrees(opcode: Opcode, flags: Flags, ty: Type, operands: &[Literal]) -> Result<(), TestCaseError> {
    let theirs = llvm_fold(opcode, flags, ty, operands);
    match fold(opcode, flags, ty, operands) {
        // LLVM leaves this one alone.
        Some(Folded::Value(ours)) if opcode == Opcode::Sqrt && ours.to_f64() == Some(f64::INFINITY) => {}
        Some(Folded::UndefinedBehaviour) if operands[0].ty == Type::I1 => {}
        Some(Folded::Value(ours)) => prop_assert_eq!(Value::Literal(ours), theirs),
        Some(_) => prop_assert!(!flags.is_empty() || theirs == Value::Poison(ty), "LLVM gives {theirs:?}"),
        None => prop_assert!(!is_on_integers(opcode), "not folded"),
    }
    Ok(())
}

#[test]
fn integers_fold_as_in_llvm() {
    check(4000, (integer_operation(), [bits(), bits(), bits()]), |((opcode, flags, from, to), values)| {
        let width = |index: usize| if opcode == Opcode::Select && index == 0 { 1 } else { from };
        let operands: Vec<_> =
            (0..opcode.arity()).map(|index| Literal::new(Type::Int(width(index)), values[index])).collect();
        agrees(opcode, flags, Type::Int(to), &operands)
    });
}

#[test]
fn floats_fold_as_in_llvm() {
    use Opcode::*;
    let [single, double] = [FloatKind::Float, FloatKind::Double].map(Type::Float);
    let on_floats = |&opcode: &Opcode| {
        !is_on_integers(opcode) && !matches!(opcode, Gep | PtrToInt | IntToPtr | BitCast | AddrSpaceCast)
    };
    let edges = select(&[0.0, -0.0, 1.0, -1.0, -0.5, 0.1, 255.5, 256.0, -129.0, 1e38, 1e-38, 1e308, f64::INFINITY][..]);
    let value = || prop_oneof![edges.clone(), -1e3..1e3, any::<f64>()];
    let operation = (
        select(opcodes().filter(on_floats).collect::<Vec<_>>()),
        select(vec![single, double]),
        select(&[1, 8, 32, 64, 128][..]),
    );
    check(2000, (operation, [value(), value(), value()], bits()), |((opcode, float, width), values, integer)| {
        let (from, to) = match opcode {
            FPExt => (single, double),
            FPTrunc => (double, single),
            FPToUI | FPToSI => (float, Type::Int(width)),
            UIToFP | SIToFP => (Type::Int(width), float),
            FCmp(_) => (float, Type::I1),
            _ => (float, float),
        };
        let operand = |value: &f64| match from {
            Type::Int(_) => Literal::new(from, integer),
            _ if from == single => Literal::new(from, (*value as f32).to_bits().into()),
            _ => Literal::new(from, value.to_bits().into()),
        };
        agrees(opcode, Flags::empty(), to, &values[..opcode.arity()].iter().map(operand).collect::<Vec<_>>())
    });
}
