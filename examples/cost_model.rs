//! Price operations with a function of one's own, here for a machine that shifts one bit at a time.

use eqopt::inkwell::context::Context;
use eqopt::scalar::Opcode;
use eqopt::{CostModel, Error, Optimizer, Options, RuleSet, llvm};

const IR: &str = "define i32 @f(i32 %a, i32 %b) {
    %near = mul i32 %a, 2
    %far = mul i32 %b, 65536
    %both = xor i32 %near, %far
    ret i32 %both
}";

fn main() -> Result<(), Error> {
    let mut options = Options::default();
    options.costs =
        CostModel::speed().with_prices(|operation, usual| match (operation.opcode, operation.literals[1]) {
            (Opcode::Shl, Some(amount)) => amount.bits() as f64,
            (Opcode::Mul, _) => 8.0,
            _ => usual,
        });
    let mut rules = RuleSet::new();
    rules.add_text("mine.rules", "(equal shift (mul ?x ?c) (shl ?x (log2 ?c)) :if (power-of-two ?c))")?;

    let context = Context::create();
    let module = llvm::read(&context, "example.ll", IR.as_bytes())?.module;
    Optimizer::new(&rules, options)?.run(&module)?;

    let text = module.to_string();
    println!("{text}");
    assert!(text.contains("shl i32 %a, 1") && text.contains("mul i32 %b, 65536"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
